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
                self.dctile("encode", "-q", 50, before, "coded")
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
            "rgb24": ["bgr24", "gbrp"],
            "rgba": ["bgra", "gbrap"],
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
