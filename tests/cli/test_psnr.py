"""dctile psnr gives the figures that its definition does."""

import unittest

from support import (
    GRAY,
    RGBA,
    CommandTest,
    Png,
    clip_frames,
    make_clip,
    make_png,
    make_y4m,
    noise,
    pack,
    psnr,
    scene,
)


class Psnr(CommandTest):
    def write_pair(self):
        """Two frames of 4:2:0: one equal, and one off by 10 in luma and by 2 in chroma."""
        plain, off = bytes([100] * 384), bytes([110] * 256 + [102] * 128)
        self.write("a.y4m", make_y4m("W16 H16", [plain, plain]))
        self.write("b.y4m", make_y4m("W16 H16", [plain, off]))
        return "a.y4m", "b.y4m"

    def test_a_sequence_pools_the_squared_error(self):
        result = self.json("psnr", *self.write_pair())
        self.assertEqual(result["average"], 32.816014)
        self.assertEqual(result["planes"], {"y": 31.141104, "u": 45.120504, "v": 45.120504})
        equal, unequal = result["frames"]
        self.assertEqual(
            equal, {"frame": 0, "average": "inf", "planes": dict.fromkeys("yuv", "inf")}
        )
        self.assertEqual(result["worst"], unequal)
        self.assertEqual((unequal["frame"], unequal["planes"]["y"]), (1, 28.130804))

    def test_text_gives_each_frame_and_the_total(self):
        self.assertEqual(
            self.dctile("psnr", *self.write_pair()).stdout.decode().splitlines(),
            [
                "frame 0 y:inf u:inf v:inf average:inf",
                "frame 1 y:28.130804 u:42.110204 v:42.110204 average:29.805714",
                "worst frame 1 y:28.130804 u:42.110204 v:42.110204 average:29.805714",
                "PSNR y:31.141104 u:45.120504 v:45.120504 average:32.816014",
            ],
        )
        lone = self.dctile("psnr", "--frames", 0, "a.y4m", "b.y4m").stdout
        self.assertEqual(lone, b"PSNR y:inf u:inf v:inf average:inf\n")

    def test_min_sets_the_exit_status(self):
        self.dctile("psnr", "--min", 32.8, *self.write_pair())
        self.refused("32.816014 dB is below", "psnr", "--min", 32.9, "a.y4m", "b.y4m")
        self.dctile("psnr", "--min", "inf", "a.y4m", "a.y4m")

    def test_min_frame_fails_on_what_the_average_hides(self):
        self.dctile("psnr", "--min-frame", 29.8, *self.write_pair())
        self.refused("frame 1.*29.805714", "psnr", "--min", 30, "--min-frame", 30, "a.y4m", "b.y4m")

    def test_peak_follows_the_depth_and_sums_do_not_overflow(self):
        for depth in 10, 16:
            for name, value in ("black", 0), ("white", (1 << depth) - 1):
                self.write(name, make_y4m(f"W300 H300 Cmono{depth}", [pack([value] * 90000, 16)]))
            self.assertEqual(self.json("psnr", "black", "white")["average"], 0)

    def test_planes_of_rgba(self):
        first, second = noise(6 * 5 * 4, 16, 1), noise(6 * 5 * 4, 16, 2)
        self.write("a", make_png(6, 5, first, RGBA, 16))
        result = self.json("psnr", "a", "-", input=make_png(6, 5, second, RGBA, 16))
        self.assertAlmostEqual(result["average"], psnr(first, second, 16), 5)
        for place, plane in enumerate("rgba"):
            expected = psnr(first[place::4], second[place::4], 16)
            self.assertAlmostEqual(result["planes"][plane], expected, 5)

    def test_a_coded_file_scores_as_what_it_decodes_to(self):
        samples = scene(40, 24, 3)
        source = make_png(40, 24, samples)
        self.write("in.png", source)
        for options in [], ["--sampling", 420]:
            coded = self.encode(source, "-q", 50, *options)
            expected = psnr(samples, Png(self.decode(coded, "--format", "png")).samples)
            self.write("in.dcti", coded)
            self.assertAlmostEqual(self.json("psnr", "in.png", "in.dcti")["average"], expected, 5)
            self.assertAlmostEqual(self.json("psnr", "in.dcti", "in.png")["average"], expected, 5)
        self.assertEqual(self.json("psnr", "in.dcti", "in.dcti")["average"], "inf")

    def test_raw_in_another_layout_equals_its_y4m(self):
        nv12 = b""
        for frame in clip_frames(2):
            nv12 += frame[:512] + bytes(frame[512 + i // 2 + i % 2 * 128] for i in range(256))
        inputs = self.write("a.yuv", nv12), self.write("b.y4m", make_clip(2))
        result = self.json("psnr", "--size", "32x16", "--pix-fmt", "nv12", *inputs)
        self.assertEqual((result["average"], len(result["frames"])), ("inf", 2))

    def test_unequal_inputs_are_errors(self):
        self.write("a", make_clip(2))
        cases = [
            (make_clip(2, 16, 32), "a is 32x16 yuv420p, b is 16x32 yuv420p"),
            (make_y4m("W32 H16 C420p10", [bytes(1536)] * 2), "b is 32x16 yuv420p10le"),
            (make_png(32, 16, [0] * 512, GRAY), "b is 32x16 gray"),
            (make_clip(1), "counts differ: b has 1, and a has more"),
            (make_clip(3), "counts differ: a has 2, and b has more"),
        ]
        for data, cause in cases:
            with self.subTest(cause):
                self.assertNotIn(
                    b"PSNR", self.refused(cause, "psnr", "a", self.write("b", data)).stdout
                )
        result = self.json("psnr", "a", "b", status=1)
        self.assertEqual(sorted(result), ["error", "frames", "worst"])


if __name__ == "__main__":
    unittest.main()
