"""Damaged, truncated and lying input is reported, and concealed as the command conceals it."""

import resource
import struct
import unittest
import zlib
from statistics import mean

from gstreamer import CORRUPTED, SECOND, Pipeline
from plugin_case import PIPED, PULLED, PUSHED, PluginCase, noise

FRAME = SECOND // 25
DECODER = "dctileparse ! dctiledec"


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def start_of_header(header_size, frame_size):
    return (
        b"DCTI\1" + header_size.to_bytes(3, "little") + frame_size.to_bytes(6, "little") + b"\0\0"
    )


class Damage(PluginCase):
    def setUp(self):
        super().setUp()
        self.raw, self.coded = self.grey_clip(5)
        self.offsets = [header["offset"] for header in self.headers(self.coded)]

    def check(self, damaged, cause, numbers):
        """Without conceal the error names frame 2 and `cause`; with it, frames `numbers` play."""
        concealed = self.dctile("decode --conceal --ignore-times --format raw - -", damaged)
        for source in PULLED, PUSHED, PIPED:
            with self.subTest(source):
                error = self.failure(f"{self.reading(damaged, source)} ! decodebin")
                self.assertRegex(error, f"^Frame at offset {self.offsets[2]}: .*{cause}")
                reading = self.reading(damaged, source)
                with Pipeline(f"{reading} ! {DECODER} conceal=true") as pipeline:
                    frames = pipeline.play()
                self.assertEqual((pipeline.errors, len(pipeline.warnings)), ([], 1))
                self.assertIn(f"offset {self.offsets[2]}", pipeline.warnings[0])
                self.assertEqual(b"".join(frame.data for frame in frames), concealed)
                self.assertEqual([frame.time for frame in frames], [n * FRAME for n in numbers])
                # These frames have one slice, so a concealed one is the frame before.
                for before, frame in zip([None, *frames], frames, strict=False):
                    repeats = before is not None and frame.data == before.data
                    self.assertIn(frame.data, self.raw)
                    self.assertEqual(bool(frame.flags & CORRUPTED), repeats)

    def test_a_damaged_slice(self):
        self.check(flip(self.coded, self.offsets[3] - 20), "checksum", range(5))

    def test_a_damaged_header(self):
        self.check(flip(self.coded, self.offsets[2] + 17), "checksum", [0, 1, 3, 4])

    def test_a_damaged_length(self):
        self.check(flip(self.coded, self.offsets[2] + 13), "checksum", [0, 1, 3, 4])

    def test_a_newer_version(self):
        at = self.offsets[2] + 4
        self.check(self.coded[:at] + b"\xff" + self.coded[at + 1 :], "newer version", [0, 1, 3, 4])

    def test_the_end_inside_a_frame(self):
        self.check(self.coded[: self.offsets[3] - 1], r"truncated: it has \d+ of its", range(3))

    def test_the_end_inside_a_header(self):
        self.check(self.coded[: self.offsets[2] + 5], "truncated", range(2))

    def test_lost_bytes(self):
        for count in 2, 200:
            end = self.offsets[3]
            self.check(self.coded[: end - count] + self.coded[end:], "truncated", range(5))

    def test_a_stretch_of_megabytes(self):
        """The base class would give up after skipping two. It has room for many frames."""
        damaged = self.coded[: self.offsets[2]] + noise(3 << 20) + self.coded[self.offsets[3] :]
        lost = round((3 << 20) / mean(self.headers(self.coded)[n]["bytes"] for n in (1, 3)))
        self.check(damaged, "not a dctile frame", [0, 1, lost + 2, lost + 3])

    def test_a_seek_past_damage(self):
        damaged = flip(self.coded, self.offsets[2] + 17) + self.coded
        with Pipeline(f"{self.reading(damaged)} ! {DECODER} conceal=true") as pipeline:
            for index in 8, 3:
                pipeline.seek(index * FRAME)
                self.assertEqual(pipeline.shown().data, self.raw[index % 5])
            self.assertEqual(pipeline.duration(), 10 * FRAME)

    def test_a_damaged_first_frame(self):
        reading = self.reading(flip(self.coded, 17))
        self.assertIn("checksum", self.failure(f"{reading} ! decodebin"))
        with Pipeline(f"{reading} ! {DECODER} conceal=true") as pipeline:
            self.assertEqual([frame.data for frame in pipeline.play()], self.raw[1:])

    def test_nothing_but_damage_is_an_error_even_with_conceal(self):
        for source in PULLED, PUSHED:
            reading = self.reading(noise(5000), source)
            self.assertIn("No valid frames", self.failure(f"{reading} ! {DECODER} conceal=true"))

    def test_the_parser_loses_no_bytes(self):
        damaged = flip(self.coded, self.offsets[2] + 17)[:-9]
        self.assertEqual(self.encode(f"{self.reading(damaged)} ! dctileparse"), damaged)

    def test_the_decoder_asks_for_the_parser(self):
        self.assertIn("put dctileparse", self.failure(f"{self.reading(self.coded)} ! dctiledec"))
        with Pipeline("appsrc name=source caps=video/x-dctile,parsed=true ! dctiledec") as pipeline:
            pipeline.push(self.coded)
            pipeline.play()
        self.assertIn("more than a frame; put dctileparse", pipeline.errors[0])

    def test_claims_cost_no_memory(self):
        side, slices, slice_bytes = 32768, 512, 2**26
        size = 27 + 4 * slices + 4
        header = start_of_header(size, size + slices * slice_bytes)[:14]
        header += struct.pack("<3H4BHB", 2, side, side, 8, 1, 1, 7, 0, 0)  # lossless grey
        header += struct.pack("<I", slice_bytes) * slices
        header += struct.pack("<I", zlib.crc32(header))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for source in PULLED, PUSHED, PIPED:
            error = self.failure(f"{self.reading(header + bytes(100000), source)} ! decodebin")
            self.assertIn(f"of its {size + slices * slice_bytes} bytes", error)
        self.assertLess(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before, 64 << 10)

    def test_false_headers_do_not_hide_a_frame(self):
        """Checking each of them in full would take hours."""
        damaged = start_of_header(1 << 20, 1 << 30) * 200000 + self.coded
        with Pipeline(f"{self.reading(damaged)} ! {DECODER} conceal=true") as pipeline:
            self.assertEqual([frame.data for frame in pipeline.play()], self.raw)


if __name__ == "__main__":
    unittest.main()
