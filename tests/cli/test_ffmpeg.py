"""Agreement with ffmpeg: its PSNR, its pixel formats, and pipes in both directions."""

import re
import shutil
import subprocess
import unittest

from support import CommandTest, make_y4m, noise, pack, plane_sizes, skip_file

SIZE = "64x36"
SOURCE = ["-f", "lavfi", "-i", f"testsrc2=size={SIZE}:rate=30000/1001", "-frames:v", "3"]


def ffmpeg(*arguments, data=b""):
    command = ["ffmpeg", "-hide_banner", "-nostdin", *arguments]
    return subprocess.run(command, input=data, capture_output=True, check=True)


class Ffmpeg(CommandTest):
    def test_psnr_agrees_with_the_psnr_filter(self):
        for name, pixels in ("y4m", "yuv420p"), ("y4m", "yuv422p10le"), ("%d.png", "rgb24"):
            with self.subTest(pixels):
                before, after = f"a{pixels}.{name}", f"b{pixels}.{name}"
                ffmpeg(*SOURCE, "-pix_fmt", pixels, "-strict", "-1", before)
                self.dctile("encode", "-q", 50, "--block", "8,16", before, "coded")
                self.dctile("decode", "coded", after)
                log = ffmpeg("-i", before, "-i", after, "-lavfi", "psnr", "-f", "null", "-").stderr
                theirs = re.findall(r"(\w+):([\d.]+)", re.search("PSNR (.*) min", log.decode())[1])
                ours = self.json("psnr", before, "coded")
                scores = ours["planes"] | {"average": ours["average"]}
                self.assertEqual(sorted(scores), sorted(dict(theirs)))
                for plane, score in theirs:
                    self.assertAlmostEqual(scores[plane], float(score), delta=0.001)

    def test_pixel_format_names_mean_what_they_do_in_ffmpeg(self):
        families = {
            "rgb24": ["bgr24", "gbrp", "rgb0", "bgr0", "0rgb", "0bgr"],
            "rgba": ["bgra", "gbrap", "argb", "abgr"],
            "rgb48le": ["rgb48be", "bgr48le", "gbrp16le"],
            "gbrp10le": ["gbrp10be"],
            "yuv420p": ["nv12"],
            "yuv422p": ["uyvy422", "yuyv422"],
            "yuv420p10le": ["p010le", "yuv420p10be"],
        }
        for usual, others in families.items():
            data = ffmpeg(*SOURCE, "-pix_fmt", usual, "-f", "rawvideo", "-").stdout
            coded = self.encode(data, "--lossless", "--size", SIZE, "--pix-fmt", usual)
            outputs = [word for o in others for word in ("-pix_fmt", o, "-f", "rawvideo", o)]
            ffmpeg("-f", "rawvideo", "-s", SIZE, "-pix_fmt", usual, "-i", "-", *outputs, data=data)
            for other in others:
                with self.subTest(other):
                    self.assert_same(self.decode(coded, "--pix-fmt", other), self.read(other))

    def test_v210_is_what_its_codec_writes(self):
        planes = ffmpeg(*SOURCE, "-pix_fmt", "yuv422p10le", "-f", "rawvideo", "-").stdout
        raw = "-f", "rawvideo", "-s", SIZE, "-pix_fmt", "yuv422p10le", "-i", "-"
        words = ffmpeg(*raw, "-c:v", "v210", "-f", "rawvideo", "-", data=planes).stdout
        coded = self.encode(words, "--lossless", "--size", SIZE, "--pix-fmt", "v210")
        self.assert_same(self.decode(coded, "--pix-fmt", "yuv422p10le"), planes)
        self.assert_same(self.decode(coded, "--pix-fmt", "v210"), words)
        both = self.write("in.v210", words), self.write("in.dcti", coded)
        self.assertIn(
            b"average:inf", self.dctile("psnr", "--size", SIZE, "--pix-fmt", "v210", *both).stdout
        )

    def test_conversions_agree_with_its_scaler(self):
        smooth = (
            "-f",
            "lavfi",
            "-i",
            f"gradients=size={SIZE}:seed=1:c0=red:c1=teal",
            "-frames:v",
            "1",
        )
        for source, targets in [
            ("yuv422p10le", ["nv12", "rgb24", "x2rgb10le", "yuv444p16le", "gray"]),
            ("rgb24", ["yuv420p", "yuvj444p", "x2bgr10le", "gray16le"]),
        ]:
            data = ffmpeg(*smooth, "-pix_fmt", source, "-f", "rawvideo", "-").stdout
            coded = self.encode(data, "--lossless", "--size", SIZE, "--pix-fmt", source)
            raw = "-f", "rawvideo", "-s", SIZE, "-pix_fmt", source, "-i", "-"
            for target in targets:
                exact = "-sws_flags", "bilinear+accurate_rnd+full_chroma_int", "-pix_fmt", target
                theirs = ffmpeg(*raw, *exact, "-f", "rawvideo", "-", data=data).stdout
                both = (
                    self.write("a", theirs),
                    self.write("b", self.decode(coded, "--pix-fmt", target)),
                )
                score = self.json("psnr", "--size", SIZE, "--pix-fmt", target, *both)["average"]
                self.assertGreater(float(score), 42, target)

    def test_it_reads_every_y4m_that_we_write(self):
        spaces = [(stem, depth) for stem in ("420p", "mono") for depth in range(9, 17)]
        for stem, depth in spaces:
            frame = pack(noise(sum(plane_sizes(6, 4, stem)), depth), depth)
            source = make_y4m(
                f"W6 H4 F30000:1001 Im C{stem}{depth} XCOLORRANGE=LIMITED", [frame] * 2
            )
            coded = self.encode(source, "--matrix", "bt2020", "--primaries", 9, "--transfer", 16)
            y4m = self.decode(coded, "--format", "y4m")
            theirs = ffmpeg("-f", "yuv4mpegpipe", "-i", "-", "-f", "rawvideo", "-", data=y4m).stdout
            self.assertEqual(theirs, y4m[-len(frame) :] * 2, (stem, depth))

    def test_pipes_work_both_ways(self):
        for pixels, container in (
            ("yuv420p", ["-f", "yuv4mpegpipe"]),
            ("yuv444p12le", ["-strict", "-1", "-f", "yuv4mpegpipe"]),
            ("rgba", ["-c:v", "png", "-f", "image2pipe"]),
        ):
            with self.subTest(pixels):
                source = ffmpeg(*SOURCE, "-pix_fmt", pixels, *container, "-").stdout
                before, after = (
                    ffmpeg("-i", "-", "-f", "framecrc", "-", data=data).stdout
                    for data in (source, self.round_trip(source))
                )
                self.assertEqual(after, before)


if __name__ == "__main__":
    if not shutil.which("ffmpeg"):
        skip_file("ffmpeg is not installed")
    unittest.main()
