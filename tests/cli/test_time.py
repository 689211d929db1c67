"""Output at a constant rate follows the stored timestamps."""

import struct
import unittest

from support import CommandTest, make_y4m, resealed

TIMESTAMP_FEATURE, TIME_BASE_TAG, FIXED_BYTES = 8, 4, 27


def stamped(frame, milliseconds):
    """Adds a time to a lossless frame of one slice, whose tags all come before the time base."""
    header_size = int.from_bytes(frame[5:8], "little")
    tags_end = header_size - 12
    parts = struct.pack("<q", milliseconds) + frame[FIXED_BYTES:tags_end]
    parts += struct.pack("<BBII", TIME_BASE_TAG, 8, 1, 1000)
    more = len(parts) - (tags_end - FIXED_BYTES)
    sizes = (header_size + more).to_bytes(3, "little") + (len(frame) + more).to_bytes(6, "little")
    features = bytes([frame[14] | TIMESTAMP_FEATURE])
    return resealed(frame[:5] + sizes + features + frame[15:FIXED_BYTES] + parts + frame[tags_end:])


class Time(CommandTest):
    def clip(self, *times, rate="F25:1"):
        """Frame i is the one sample i."""
        source = make_y4m(f"W1 H1 {rate} Cmono", [bytes([i]) for i in range(len(times))])
        return b"".join(map(stamped, self.split(self.encode(source, "--lossless")), times))

    def shown(self, coded, *options):
        return list(self.decode(coded, "--format", "raw", *options))

    def test_dropped_frames_are_repeated_and_counted(self):
        coded = self.clip(5000, 5040, 5161, 5199)
        self.assertEqual(self.shown(coded), [0, 1, 1, 1, 2, 3])
        self.assertEqual(self.shown(coded, "--ignore-times"), [0, 1, 2, 3])
        self.assertEqual(self.shown(coded, "--frames", "2:"), [2, 3])
        self.assertEqual(self.shown(coded, "--frame-rate", 50), [0, 0, *[1] * 6, 2, 2, 3, 3])
        self.assertRegex(self.dctile("decode", "-", "-", input=coded).stderr, "2 .*repeat")
        self.dctile("decode", "-", "%d.raw", input=coded)
        self.assertEqual(self.files(), ["0.raw", "1.raw", "2.raw", "3.raw"])

    def test_jitter_repeats_and_drops_nothing(self):
        times = [40 * i + (-9, 9, 0)[i % 3] for i in range(30)]
        self.assertEqual(self.shown(self.clip(*times)), list(range(30)))

    def test_joined_parts_play_in_turn(self):
        self.assertEqual(self.shown(self.clip(0, 80) * 2), [0, 0, 1] * 2)

    def test_a_missing_rate_comes_from_the_times(self):
        coded = self.clip(0, 20, 40, 80, 100, rate="")
        y4m = self.decode(coded, "--format", "y4m")
        self.assertEqual((b" F50:1 " in y4m, y4m.count(b"FRAME")), (True, 6))

    def test_a_gap_past_the_limit_and_a_flood_are_errors(self):
        self.write("gap", self.clip(0, 61_000))
        self.refused("gap of 60.96 s .*--max-gap", "decode", "gap", "out.y4m")
        self.assertEqual(len(self.shown(self.read("gap"), "--max-gap", 61)), 61 * 25 + 1)
        self.refused("gap", "decode", self.write("far", self.clip(-(2**63), 2**63 - 1)), "out.y4m")
        self.refused("faster than 25", "decode", self.write("f", self.clip(*range(20))), "out.y4m")


if __name__ == "__main__":
    unittest.main()
