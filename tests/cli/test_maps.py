"""The pictures of `psnr --map` and `info --map`."""

import unittest

from support import CommandTest, make_clip, make_y4m, noise, pack

BLACK, WHITE, BACKGROUND = (0, 0, 0), (255, 255, 255), (48, 48, 48)
AT_40_DB, BLUE, ORANGE = (205, 50, 90), (90, 170, 255), (255, 120, 40)
LOWER_PANEL = 4  # rows after the upper one


class MapTest(CommandTest):
    def look(self, name):
        """The colour of a map's pixel, by x and y."""
        coded = self.encode(self.read(name), "--lossless")
        width, data = self.info(coded)["width"], self.decode(coded, "--format", "raw")
        return lambda x, y: tuple(data[3 * (y * width + x) :][:3])

    def assert_colour(self, found, expected):
        self.assertLessEqual(max(abs(a - b) for a, b in zip(found, expected, strict=True)), 3)


class Errors(MapTest):
    def clips(self, space, frames):
        for name, side in ("a.y4m", 0), ("b.y4m", 1):
            self.write(name, make_y4m(f"W16 H16 C{space}", [pair[side] for pair in frames]))

    def test_the_colour_is_the_psnr_and_a_clip_gives_the_mean(self):
        # One frame in four is off by a fiftieth of the peak in its lower half: 40 dB in all.
        zero, wrong = pack([0] * 256, 16), pack([0] * 128 + [1311] * 128, 16)
        self.clips("mono16", [(zero, zero)] * 3 + [(zero, wrong)])
        plain = self.dctile("psnr", "a.y4m", "b.y4m").stdout
        self.assertEqual(self.dctile("psnr", "--map", "m.png", "a.y4m", "b.y4m").stdout, plain)
        at = self.look("m.png")
        self.assertEqual([at(5, 6), at(16, 12)], [BLACK, BACKGROUND])
        self.assert_colour(at(15, 15), AT_40_DB)

        self.dctile("psnr", "--map", "m%d.png", "--frames", "2:", "a.y4m", "b.y4m")
        self.assertEqual(self.look("m2.png")(15, 15), BLACK)
        self.assertGreater(sum(self.look("m3.png")(15, 15)), sum(AT_40_DB))

    def test_the_least_error_in_chroma_shows_where_it_lies(self):
        wrong = [0] * 384
        wrong[256 + 5 * 8 + 2] = 1
        self.clips("420p16", [(pack([0] * 384, 16), pack(wrong, 16))])
        self.dctile("psnr", "--map", "m.png", "a.y4m", "b.y4m")
        at = self.look("m.png")
        lit = {(x, y) for x in range(16) for y in range(16) if at(x, y) != BLACK}
        self.assertEqual(lit, {(x, y) for x in range(3, 7) for y in range(9, 13)})

    def test_the_map_is_kept_below_the_minimum_but_not_after_a_failure(self):
        self.write("a.dcti", self.encode(make_clip(1)) + self.encode(make_clip(1, 16, 16)))
        self.refused("frame 1 differs in size", "psnr", "--map", "m.png", "a.dcti", "a.dcti")
        self.write("a.y4m", make_clip(1))
        below = "--frames", 0, "--min", 99, "a.y4m", "a.dcti"
        self.dctile("psnr", "--map", "m.png", *below, status=1)
        self.assertIn("m.png", self.files())

    def test_names_that_would_lose_something_are_refused(self):
        self.write("a.png", self.decode(self.encode(make_clip(1)), "--format", "png"))
        self.refused("same file", "psnr", "--map", "a.png", "a.png", "a.png")
        for name in "-", "a.dcti", "":
            self.refused("--map takes", "psnr", "--map", name, "a.png", "a.png", status=2)


class Tiles(MapTest):
    def setUp(self):
        super().setUp()
        # Only the right half has detail, and only in chroma.
        plane = pack([128 if i % 64 < 32 else value for i, value in enumerate(noise(64 * 20))])
        self.clip = make_y4m("W128 H40 C420", [b"\x80" * (128 * 40) + plane * 2])

    def test_blocks_and_bits_are_drawn_where_they_lie(self):
        for side, colour in (8, ORANGE), (32, BLUE):
            self.write("a.dcti", self.encode(self.clip, "--block", side))
            self.assertEqual(
                self.json("info", "--map", "m.png", "a.dcti"), self.json("info", "a.dcti")
            )
            at = self.look("m.png")
            self.assertEqual([x for x in range(128) if at(x, 3) == colour], [*range(0, 128, side)])
            heat = [sum(at(x, 40 + LOWER_PANEL + 39)) for x in (0, 63, 64, 127)]
            self.assertGreater(min(heat[2:]), max(heat[:2]) + 100)

    def test_a_clip_gives_its_first_frame_or_each(self):
        self.write("a.dcti", self.encode(self.clip) + self.encode(self.clip, "--lossless"))
        self.assertEqual(self.json("info", "--map", "first.png", "a.dcti")["frame_count"], 2)
        self.dctile("info", "--map", "m%d.png", "a.dcti")
        self.assertEqual(self.read("first.png"), self.read("m0.png"))
        self.assertEqual(self.look("m1.png")(32, 3), WHITE)

    def test_damage_is_an_error_or_grey(self):
        self.write("a.dcti", self.encode(self.clip)[:-5] + bytes(5))
        self.refused("frame 0: the frame is damaged", "info", "--map", "m.png", "a.dcti")
        self.refused("--max-pixels", "info", "--max-pixels", 99, "--map", "m.png", "a.dcti")
        self.dctile("info", "--conceal", "--map", "m.png", "a.dcti")
        self.assertEqual(self.look("m.png")(100, 60), BACKGROUND)


if __name__ == "__main__":
    unittest.main()
