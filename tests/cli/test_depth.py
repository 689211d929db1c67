"""Deep samples: those that use a part of 16 bits, and those that overflow their depth."""

import unittest

from support import GRAY, CommandTest, Png, chunk, make_png, make_y4m, pack, psnr, scene

SCAN = scene(64, 48, depth=11)
OVERFLOWING = make_y4m("W6 H1 Cmono10", [pack([1, 2, 3, 4, 1024, 65535], 10)] * 2)


def grey(samples, **chunks):
    return make_png(64, 48, samples, GRAY, 16, **chunks)


class Depth(CommandTest):
    def score(self, *options):
        return psnr(SCAN, Png(self.decode(self.encode(grey(SCAN), *options))).samples, 11)

    def test_quality_counts_against_the_range_in_use_unless_the_depth_is_stated(self):
        stated = self.score("--depth", 11)
        self.assertGreater(stated, 37)
        self.assertGreater(self.score(), stated - 1)
        self.assertLess(self.score("--depth", 16), stated - 6)

    def test_a_png_comes_back_as_it_was_stored(self):
        scaled = [value << 5 | value >> 6 for value in SCAN]
        for samples, before in (SCAN, b""), (scaled, chunk(b"sBIT", b"\x0b")):
            coded = self.encode(grey(samples, before=before), "--lossless", "--depth", 11)
            self.assertEqual(self.info(coded)["depth"], 11)
            self.assert_same(Png(self.decode(coded)).samples, samples)
            self.assert_same(self.decode(coded, "--format", "raw"), pack(SCAN, 16))
        self.write("in.png", grey(SCAN))
        self.write("in.dcti", self.encode(grey(SCAN), "--depth", 11))
        measured = self.json("psnr", "in.png", "in.dcti")["average"]
        self.assertAlmostEqual(measured, self.score("--depth", 11), 5)

    def test_a_wrong_depth_is_refused(self):
        self.refused("do not fit in the 10", "encode", "--depth", 10, "-", "-", input=grey(SCAN))
        self.refused("the file says 10", "encode", "--depth", 12, "-", "-", input=OVERFLOWING)

    def test_samples_above_the_depth_are_refused_where_they_would_be_lost(self):
        self.write("in.y4m", OVERFLOWING)
        for options in ["--lossless"], ["--psnr", 40]:
            self.refused("frame 0.*depth", "encode", *options, "in.y4m", "out")
        low_bit = pack([64, 64, 64, 65, 64, 64], 16)
        raw = "--size", "2x2", "--pix-fmt", "p010"
        self.refused("frame 0.*depth", "encode", "--lossless", *raw, "-", "-", input=low_bit)

    def test_a_quality_lowers_them_with_one_warning_and_psnr_does_not(self):
        done = self.dctile("encode", "-", "-", input=OVERFLOWING)
        self.assertEqual(done.stderr.count("do not fit in 10 bits"), 1)
        lowered = make_y4m("W6 H1 Cmono10", [pack([1, 2, 3, 4, 1023, 1023], 10)] * 2)
        self.assertEqual(done.stdout, self.encode(lowered))
        measured = self.json("psnr", self.write("a", lowered), "-", input=OVERFLOWING)["average"]
        self.assertAlmostEqual(measured, psnr([0] * 6, [0, 0, 0, 0, 1, 64512], 10), 5)


if __name__ == "__main__":
    unittest.main()
