"""Makes and examines MOV and Matroska files with stock ffmpeg."""

import array
import json
import shutil
import subprocess

from support import HANG_SECONDS, CommandTest, skip_file

RATE = 48000
HDR_TAGS = "-color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc -color_range tv"
PRORES = f"-c:v prores_ks -pix_fmt yuv422p10le {HDR_TAGS}"
NOISE = f"anoisesrc=r={RATE}:seed=1:a=0.5"
SWEEP = f"aevalsrc=0.5*sin(2*PI*t*(200+300*t)):s={RATE}"


def need_ffmpeg():
    if not shutil.which("ffmpeg"):
        skip_file("ffmpeg is not installed")
    answer = subprocess.run(["dctile", "info", "-"], input=b"\x1aE\xdf\xa3", capture_output=True)
    if b"built with FFmpeg" in answer.stderr:
        skip_file("dctile is built without FFmpeg")


def ffmpeg(line, **options):
    command = ["ffmpeg", "-nostdin", "-y", "-v", "error", *line.split()]
    return subprocess.check_output(command, timeout=HANG_SECONDS, **options)


def probe(path, what="-show_streams -show_format -show_chapters"):
    command = ["ffprobe", "-v", "error", "-of", "json", *what.split(), path]
    return json.loads(subprocess.check_output(command))


def stream(path, kind="video"):
    return next(each for each in probe(path)["streams"] if each["codec_type"] == kind)


def tag(described, name):
    return {key.lower(): value for key, value in described.get("tags", {}).items()}.get(name)


def side_data(described):
    return {
        key: value for each in described.get("side_data_list", []) for key, value in each.items()
    }


def packets(path, kind="v"):
    what = f"-select_streams {kind} -show_packets -show_data_hash md5"
    return probe(path, what)["packets"]


def hashes(path, kind="v"):
    return [each["data_hash"] for each in packets(path, kind)]


def times(path):
    return [float(each.get("pts_time", each.get("dts_time"))) for each in packets(path)]


def sound(path):
    return array.array("h", ffmpeg(f"-i {path} -map 0:a:0 -f s16le -"))


def pixels(path, pix_fmt, options=""):
    return ffmpeg(
        f"-i {path} -map 0:v:0 -vsync passthrough {options} -pix_fmt {pix_fmt} -f rawvideo -"
    )


def make_movie(path, video=PRORES, audio="-c:a pcm_s16le", rate="25", seconds=2, signal=NOISE):
    inputs = f"-f lavfi -i testsrc2=s=96x64:r={rate}:d={seconds}"
    inputs += f" -f lavfi -t {seconds} -i {signal}" if audio else ""
    ffmpeg(f"{inputs} {video} {audio} {path}")
    return path


class MovieTest(CommandTest):
    def master(self, name="master.mov", **options):
        """Codes a new camera.mov, which has a timecode."""
        options.setdefault("video", f"{PRORES} -timecode 10:00:00:00")
        self.dctile("encode", make_movie("camera.mov", **options), name)
        return name

    def decoded(self, path, *options):
        return self.dctile(
            "decode", "--format", "raw", "--ignore-times", *options, path, "-"
        ).stdout

    def assert_near(self, first, second, tolerance):
        self.assertEqual(len(first), len(second))
        self.assertLessEqual(max(abs(a - b) for a, b in zip(first, second, strict=True)), tolerance)
