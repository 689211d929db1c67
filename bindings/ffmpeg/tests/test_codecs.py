#!/usr/bin/env python3
"""libdctile in a patched ffmpeg gives the dctile command's bytes and samples."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.insert(0, f"{os.environ['DCTILE_SOURCE']}/tests/cli")
from support import (
    GRAY,
    HANG_SECONDS,
    CommandTest,
    chunk,
    flipped,
    has_gpu,
    make_clip,
    make_png,
    noise,
    pack,
    scene,
    skip_file,
)

PROGRAMS = Path(os.environ["DCTILE_FFMPEG"])
CLIP = make_clip(7, 256, 160)
RAW = "-f rawvideo -"
CUDA = "-init_hw_device cuda=gpu -filter_hw_device gpu"
FROM_CUDA = "-hwaccel cuda -hwaccel_output_format cuda"


class Case(CommandTest):
    def ffmpeg(self, line, given=b"", good=True, program="ffmpeg"):
        command = [
            PROGRAMS / program,
            "-v",
            "error",
            *["-y"] * (program == "ffmpeg"),
            *line.split(),
        ]
        done = subprocess.run(command, input=given, capture_output=True, timeout=HANG_SECONDS)
        self.assertEqual(done.returncode == 0, good, f"{line}: {done.stderr.decode()}")
        self.logged = done.stderr.decode()
        return done.stdout

    def samples(self, path, *options):
        return self.dctile("decode", "--format", "raw", *options, path, "-").stdout

    def raw_frames(self, name, size, count=2):
        """A frame of a pixel format whose samples fit its depth."""
        grey = self.encode(
            pack(noise(size[0] * size[1] * 4 * count)),
            "--size",
            "{}x{}".format(*size),
            "--pix-fmt",
            "rgba",
        )
        return self.decode(grey, "--format", "raw", "--pix-fmt", name)


class Codecs(Case):
    def test_the_options_give_the_commands_bytes(self):
        pairs = {
            "": "",
            "-quality 62.5 -effort 3": "-q 62.5 --effort 3",
            "-q:v 70 -compression_level 1": "-q 70 --effort 1",
            "-lossless 1": "--lossless",
            "-target_psnr 38 -tune psnr": "--psnr 38 --tune psnr",
            "-b:v 1M": "--bitrate 1M",
            "-max_bytes 3k -block 8+32": "--max-bytes 3k --block 8,32",
            "-pack zlib -threads 1": "--pack zlib",
            "-threads 3 -thread_type slice": "",
            "-threads 5 -backend reference": "",
        }
        for theirs, ours in pairs.items():
            coded = self.ffmpeg(f"-i pipe:0 -c:v libdctile {theirs} {RAW}", CLIP)
            self.assert_same(coded, self.encode(CLIP, *ours.split()))

    def test_every_pixel_format_is_read_where_it_lies(self):
        names = "yuv420p yuv422p10le yuva444p12le gray gray16le ya8 rgb24 bgr24 rgba argb bgr0 0bgr"
        names += " gbrp gbrp10le gbrap12le rgb48le nv12 p010le p210le uyvy422 y210le x2rgb10le"
        for name in names.split():
            raw = self.raw_frames(name, (38, 21))
            given = f"-f rawvideo -s 38x21 -pix_fmt {name} -i pipe:0"
            self.ffmpeg(f"{given} -c:v libdctile -lossless 1 a.mov", raw)
            self.assert_same(self.samples("a.mov", "--pix-fmt", name), raw)
            self.assert_same(self.ffmpeg(f"-i a.mov {RAW}"), self.samples("a.mov"))

    def test_rows_may_run_upwards(self):
        raw = pack(scene(40, 20))
        given = "-f rawvideo -s 40x20 -pix_fmt gray -i pipe:0"
        self.ffmpeg(f"{given} -vf vflip -c:v libdctile -lossless 1 a.mkv", raw)
        self.assert_same(
            self.samples("a.mkv"), b"".join(raw[y * 40 :][:40] for y in range(19, -1, -1))
        )

    def test_the_commands_files_decode_at_every_scale_and_thread_count(self):
        for name in "a.mov", "a.mkv":
            self.dctile("encode", "--effort", "3", self.write("in.y4m", CLIP), name)
            for lowres, threads in (0, 1), (0, 4), (1, 2), (2, 3), (3, 1):
                wanted = self.samples(name, "--scale", ["1", "1/2", "1/4", "1/8"][lowres])
                self.assert_same(
                    self.ffmpeg(f"-lowres {lowres} -threads {threads} -i {name} {RAW}"), wanted
                )

    def test_a_clip_may_change_its_size(self):
        self.write("a.dcti", self.encode(make_clip(3, 64, 32)) + self.encode(make_clip(3, 32, 48)))
        self.dctile("copy", "a.dcti", "a.mov")
        parts = self.samples("a.mov", "--frames", ":3") + self.samples("a.mov", "--frames", "3:")
        self.assert_same(self.ffmpeg(f"-threads 4 -i a.mov -noautoscale {RAW}"), parts)

    def test_tags_travel_both_ways(self):
        display = bytes.fromhex("84d03e80 33c286c4 1d4c0bb8 3d134042 00989680 00000032")
        hdr = chunk(b"mDCV", display) + chunk(b"cLLI", bytes.fromhex("00989680 003d0900"))
        self.write("a.png", make_png(32, 16, scene(32, 16), GRAY, before=hdr))
        options = "--frame-rate 50 --timecode 01:02:03:45 --transfer pq --primaries bt2020"
        options += " --aspect 4:3 --interlacing top-first --range full"
        self.dctile("encode", *options.split(), "a.png", "a.mkv")
        frame = json.loads(self.ffmpeg("-of json -show_frames a.mkv", program="ffprobe"))["frames"][
            0
        ]
        self.assertEqual(
            (frame["color_transfer"], frame["tags"]["timecode"]), ("smpte2084", "01:02:03:45")
        )
        self.ffmpeg("-i a.mkv -c:v libdctile -f rawvideo b.dcti")
        before, after = self.json("info", "a.mkv"), self.json("info", "b.dcti")
        keys = "timecode transfer primaries aspect interlacing range frame_rate max_luminance"
        for key in [*keys.split(), "min_luminance", "max_cll", "max_fall"]:
            self.assertEqual(after[key], before[key], key)

    def test_damage_is_concealed_and_logged_or_else_an_error(self):
        self.dctile("encode", self.write("in.y4m", CLIP), "a.mov")
        self.write(
            "a.mov",
            flipped(self.read("a.mov"), self.json("info", "a.mov")["frames"][2]["offset"] + 500),
        )
        # The command conceals with the frame before, and with grey only where it has none.
        parts = [self.samples("a.mov", "--conceal", "--frames", part) for part in ("0:2", "2:7")]
        self.assert_same(self.ffmpeg(f"-i a.mov {RAW}"), b"".join(parts))
        self.assertIn("concealed", self.logged)
        self.ffmpeg(f"-xerror -err_detect explode -i a.mov {RAW}", good=False)
        self.assertIn("damaged", self.logged)

    def test_wrong_options_name_their_cause(self):
        cases = {"-max_bytes 10": "at least", "-sampling 422": "for RGB", "-q:v 200": "0 to 100"}
        for options, cause in cases.items():
            self.ffmpeg(f"-i pipe:0 -c:v libdctile {options} {RAW}", CLIP, good=False)
            self.assertIn(cause, self.logged)


class OnCuda(Case):
    def setUp(self):
        if not has_gpu():
            self.skipTest("no GPU")
        super().setUp()

    def test_cuda_frames_give_the_cpus_bytes_and_samples(self):
        for name in "nv12", "p010le", "yuv444p", "yuv444p16le", "bgr0", "bgra", "yuva420p":
            raw, given = (
                self.raw_frames(name, (322, 182), 9),
                f"-f rawvideo -s 322x182 -pix_fmt {name} -i pipe:0",
            )
            wanted = self.ffmpeg(f"{given} -c:v libdctile {RAW}", raw)
            self.assert_same(
                self.ffmpeg(f"{given} -c:v libdctile -backend cuda {RAW}", raw), wanted
            )
            self.ffmpeg(f"{CUDA} {given} -vf hwupload -c:v libdctile a.mov", raw)
            self.assert_same(self.ffmpeg(f"-i a.mov -c copy {RAW}"), wanted)
            samples = self.decode(wanted, "--format", "raw")
            self.assert_same(self.ffmpeg(f"-backend cuda -i a.mov {RAW}"), samples)
            again = self.ffmpeg(f"{FROM_CUDA} -i a.mov -c:v libdctile -lossless 1 {RAW}")
            self.assert_same(self.decode(again, "--format", "raw"), samples)

    def test_cuda_frames_are_of_two_planes_and_may_be_smaller(self):
        coded = self.encode(CLIP)
        self.ffmpeg(f"{CUDA} -i pipe:0 -vf hwupload -c:v libdctile a.mov", CLIP)
        self.assert_same(self.ffmpeg(f"-i a.mov -c copy {RAW}"), coded)
        for lowres, scale in (0, "1"), (2, "1/4"):
            got = self.ffmpeg(
                f"{FROM_CUDA} -lowres {lowres} -i a.mov -vf hwdownload,format=nv12 {RAW}"
            )
            self.assert_same(got, self.decode(coded, "--pix-fmt", "nv12", "--scale", scale))


if __name__ == "__main__":
    if not (PROGRAMS / "ffmpeg").exists():
        skip_file("bindings/ffmpeg/build has not run")
    unittest.main(verbosity=2)
