"""Damaged .dcti files: an error that names the frame or, with --conceal, all that survives."""

import random
import unittest

from support import (
    CommandTest,
    backends,
    chunk,
    clip_frames,
    flipped,
    make_clip,
    make_png,
    make_y4m,
    noise,
    resealed,
)

FRAMES = clip_frames(4)


class Damage(CommandTest):
    def setUp(self):
        super().setUp()
        self.parts = self.split(self.encode(make_clip(4), "--lossless"))

    def replaced(self, number, data):
        return b"".join(data if i == number else part for i, part in enumerate(self.parts))

    def conceal(self, data, *options):
        return self.dctile("decode", "--conceal", "--format", "raw", *options, "-", "-", input=data)

    def test_without_conceal_the_frame_is_named_and_nothing_is_written(self):
        part = self.parts[2]
        cases = [
            (self.replaced(2, flipped(part, -20)), "frame 2: .*(damaged|checksum)"),
            (self.replaced(2, flipped(part, 17)), r"frame 2, at offset \d+: .*(damaged|checksum)"),
            (self.replaced(2, flipped(part, 4)), "frame 2, .*newer"),
            (b"".join(self.parts)[:-1], "inside frame 3"),
            (b"".join(self.parts) + b"DC", "frame 4"),
            (b"no frame at all, only some text", "frame 0"),
        ]
        for data, cause in cases:
            with self.subTest(cause):
                self.refused(f"in: .*{cause}", "decode", self.write("in", data), "out.y4m")

    def test_a_cut_anywhere_in_a_header_or_near_the_end_is_an_error(self):
        part = self.parts[1]
        for size in [*range(1, 64, 3), len(part) // 2, *range(len(part) - 5, len(part))]:
            with self.subTest(size):
                self.write("cut", self.parts[0] + part[:size])
                self.refused("truncated.*frame 1|frame 1.*truncated", "decode", "cut", "o")

    def test_a_pipe_gets_every_frame_before_the_bad_one(self):
        data = self.replaced(2, flipped(self.parts[2], -20))
        done = self.dctile(
            "decode", "--threads", 4, "--format", "raw", "-", "-", input=data, status=1
        )
        self.assert_same(done.stdout, FRAMES[0] + FRAMES[1])

    def test_conceal_picks_up_at_the_next_good_frame(self):
        cases = [
            ("slice", 1, lambda part: flipped(part, -20), FRAMES[0]),
            ("header", 1, lambda part: flipped(part, 17), FRAMES[0]),
            ("length", 1, lambda part: flipped(part, 11), FRAMES[0]),
            ("first magic", 0, lambda part: flipped(part, 0), FRAMES[1]),
            ("joined late", 0, lambda part: part[100:], FRAMES[1]),
            ("bytes lost", 1, lambda part: part[:100] + part[200:], FRAMES[0]),
            ("two bytes lost", 2, lambda part: part[:-2], FRAMES[1]),
            ("end lost", 3, lambda part: part[:-50], FRAMES[2]),
            ("false headers", 2, lambda part: (part[:20] + bytes(noise(60))) * 10, FRAMES[1]),
        ]
        for name, number, damage, stand_in in cases:
            with self.subTest(name):
                done = self.conceal(self.replaced(number, damage(self.parts[number])))
                expected = [stand_in if i == number else frame for i, frame in enumerate(FRAMES)]
                self.assert_same(done.stdout, b"".join(expected))
                self.assertRegex(done.stderr, f"warning: frame {number}")

    def test_a_stretch_over_several_frames_keeps_the_later_numbers(self):
        self.write("in", self.parts[0] + bytes(len(self.parts[1] + self.parts[2])) + self.parts[3])
        done = self.dctile("decode", "--conceal", "in", "%d.raw")
        self.assertIn("frames 1 to 2", done.stderr)
        self.assertEqual((self.files(), self.read("3.raw")), (["0.raw", "3.raw", "in"], FRAMES[3]))
        self.assert_same(self.conceal(self.read("in")).stdout, FRAMES[0] * 3 + FRAMES[3])
        once = self.conceal(self.read("in"), "--ignore-times").stdout
        self.assert_same(once, FRAMES[0] + FRAMES[3])
        self.write("clip", make_clip(4))
        self.refused("a frame is lost", "psnr", "--conceal", "--min-frame", 1, "clip", "in")

    def test_conceal_is_silent_on_a_good_file_and_fails_on_a_hopeless_one(self):
        done = self.conceal(b"".join(self.parts), "--quiet")
        self.assertEqual((done.stdout, done.stderr), (b"".join(FRAMES), ""))
        long_claims = (b"DCTI\1" + b"\0\0\x40" + b"\0\0\0\1\0\0\0\0") * 400_000
        self.refused("no frame survives", "decode", "--conceal", "-", "o.y4m", input=long_claims)

    def test_frames_keep_their_numbers_after_a_loss(self):
        self.write("in", self.replaced(1, flipped(self.parts[1], 17)))
        self.dctile("decode", "--conceal", "in", "%d.png")
        self.assertEqual(self.files(), ["0.png", "2.png", "3.png", "in"])
        scores = self.json("psnr", "--conceal", self.write("y", make_clip(4)), "in")
        self.assertEqual((scores["average"], len(scores["frames"])), ("inf", 3))
        self.assertEqual(
            [f["frame"] for f in self.json("info", "--conceal", "in")["frames"]], [0, 2, 3]
        )
        stopped = self.json("info", "in", status=1)
        self.assertEqual(stopped["frame_count"], 1)
        self.assertIn("frame 1", stopped["error"])

    def test_a_frame_of_megabytes_ends_where_the_next_begins(self):
        frame = random.Random(1).randbytes(2048 * 1088)
        big = self.encode(make_y4m("W2048 H1088 Cmono", [frame]), "--lossless")
        done = self.conceal(big[:-1] + self.parts[0], "--frames", 1)
        self.assertEqual(done.stdout, FRAMES[0])
        self.assertIn(f"it has {len(big) - 1} of its {len(big)} bytes", done.stderr)
        self.assert_same(self.conceal(big).stdout, frame)

    def test_a_damaged_slice_costs_only_its_rows(self):
        width, height = 2048, 1088
        frame = bytes(range(0, 128, 2)) * (width * height // 64)
        coded = self.encode(make_y4m(f"W{width} H{height} Cmono", [frame]), "--lossless")
        info = self.info(coded)
        top = (info["slices"] - 1) * info["slice_rows"]
        self.assertGreater(top, 0)
        for backend in backends()[1:]:
            done = self.conceal(flipped(coded, -1), "--backend", backend)
            self.assert_same(done.stdout, frame[: top * width].ljust(len(frame), b"\x80"))
            self.assertIn(f"1 damaged slice in rows {top} to {height - 1}", done.stderr)


class Metadata(CommandTest):
    def test_crafted_chunks_stay_text_and_reach_no_png(self):
        coded = self.encode(make_png(1, 1, [1, 2, 3], before=chunk(b"gAMA", b"\0\1\0\0")))
        crafted = resealed(coded.replace(b"gAMA", b'\x1b"\\\xff'))
        self.assertEqual(self.info(crafted)["png_chunks"], '\x1b"\\\ufffd')
        self.assertIn(rb'\x1b"\\xff', self.dctile("info", "-", input=crafted).stdout)
        self.assertNotIn(b"acTL", self.decode(resealed(coded.replace(b"gAMA", b"acTL"))))


if __name__ == "__main__":
    unittest.main()
