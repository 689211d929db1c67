"""--slice-rows, what --conceal makes of slices that are lost or have moved, and --max-error."""

import unittest

from support import CommandTest, make_y4m

WIDTH, ROWS, SLICES = 8, 64, 3
SLICE = WIDTH * ROWS


def frame(seed):
    return bytes((i * i // 7 + 40 * seed) % 251 for i in range(SLICES * SLICE))


class Slices(CommandTest):
    def setUp(self):
        super().setUp()
        self.frames = [frame(seed) for seed in range(3)]
        self.source = make_y4m(f"W{WIDTH} H{SLICES * ROWS} F25:1 Cmono", self.frames)
        self.coded = self.split(self.encode(self.source, "--lossless", "--slice-rows", ROWS))

    def shown(self, frames, *options):
        return self.decode(b"".join(frames), "--conceal", "--format", "raw", *options)

    def test_lost_bytes_cost_one_slice_which_shows_the_frame_before(self):
        first, second, third = self.coded
        middle = len(second) // 2
        damaged = [first, second[:middle] + second[middle + 20 :], third]
        before, own, after = self.frames
        expected = before + own[:SLICE] + before[SLICE : 2 * SLICE] + own[2 * SLICE :] + after
        self.assertEqual(self.shown(damaged), expected)
        self.assertEqual(self.shown(damaged, "--ignore-times"), expected)

    def test_the_first_frame_shows_grey(self):
        shown = self.shown([self.coded[0][:-1]])
        self.assertEqual(shown, self.frames[0][: 2 * SLICE] + b"\x80" * SLICE)

    def test_a_repeated_stretch_with_whole_slices_costs_nothing(self):
        first, second, third = self.coded
        header_size = int.from_bytes(second[5:8], "little")
        repeated = second[: len(second) // 2] + second[header_size:]
        self.assertEqual(self.shown([first, repeated, third]), b"".join(self.frames))

    def test_no_sample_passes_the_largest_error(self):
        for bound in 0, 3:
            shown = self.decode(self.encode(self.source, "--max-error", bound), "--format", "raw")
            errors = [abs(a - b) for a, b in zip(shown, b"".join(self.frames), strict=True)]
            self.assertEqual(max(errors), bound)


if __name__ == "__main__":
    unittest.main()
