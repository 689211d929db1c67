"""The decoder that follows docs/format.md gives the same samples as the dctile command."""

import math
import random
import struct
import subprocess
import unittest

import bitstream
import samples
from binary32 import Float, fma
from bitstream import ANY_ZLIB, ONE_STREAM, Frame, Refused

# For each family of raw formats: how many times narrower and shorter its planes are.
FULL = (1, 1)
PLANES = {
    "gray": [FULL],
    "gbrp": [FULL] * 3,
    "gbrap": [FULL] * 4,
    "yuv444p": [FULL] * 3,
    "yuv422p": [FULL, (2, 1), (2, 1)],
    "yuv420p": [FULL, (2, 2), (2, 2)],
    "yuva420p": [FULL, (2, 2), (2, 2), FULL],
}


def dctile(*arguments, data):
    command = ["dctile", *map(str, arguments), "--quiet", "-", "-"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def format_name(family, depth):
    return family if depth == 8 else f"{family}{depth}le"


def pack(values, depth):
    return bytes(values) if depth == 8 else struct.pack(f"<{len(values)}H", *values)


def paint(width, height, depth, seed):
    """Slopes with patches of stripes, grain and edges, which call for every size and scan."""
    generator = random.Random(seed)
    textures = [
        lambda x, y: 0,
        lambda x, y: 0,
        lambda x, y: 0.2 * math.sin(x * 1.3),
        lambda x, y: 0.2 * math.sin(y * 1.1),
        lambda x, y: 0.3 * generator.random() ** 4,
        lambda x, y: 0.6 * (x % 16 > y % 16),
    ]
    patches = [generator.choice(textures) for _ in range(31)]

    def texture(x, y):
        # One row of tiles has a single texture in each, and elsewhere patches straddle the tiles.
        if y // 32 == 1:
            return textures[x // 32 % len(textures)](x, y)
        return patches[(x // 21 + 5 * (y // 19)) % len(patches)](x, y)

    values = (
        0.4 + 0.2 * math.sin(x / 23 + y / 31 + seed) + texture(x, y)
        for y in range(height)
        for x in range(width)
    )
    return [round(min(max(value, 0), 1) * (2**depth - 1)) for value in values]


def encode(family, width, height, *options, depth=8):
    values = [
        value
        for seed, (across, down) in enumerate(PLANES[family])
        for value in paint(-(-width // across), -(-height // down), depth, seed)
    ]
    shape = ["--size", f"{width}x{height}", "--pix-fmt", format_name(family, depth)]
    return dctile("encode", *shape, *options, data=pack(values, depth))


def units_of(frame):
    return [unit for piece in frame.slices for unit in piece.units.values()]


class Decoder(unittest.TestCase):
    def check(self, data, family, scale=1, conceal=False):
        frame = Frame(data, conceal)
        depth, as_rgb = frame.header.depth, family.startswith("gbr")
        channels = samples.decode(frame, scale, as_rgb)
        if as_rgb:
            channels[:3] = channels[1], channels[2], channels[0]
        ours = pack([value for channel in channels for value in channel], depth)

        options = ["--format", "raw", "--pix-fmt", format_name(family, depth)]
        options += ["--scale", f"1/{scale}"] * (scale > 1) + ["--conceal"] * conceal
        theirs = dctile("decode", *options, data=data)
        self.assertEqual(len(ours), len(theirs))
        self.assertEqual([i for i, byte in enumerate(ours) if byte != theirs[i]][:10], [])
        return frame

    def test_fma_rounds_once(self):
        # The sum is a hair under a tie, and a double alone would round it to that tie.
        a, b, c = Float(2**-24 + 2**-47), Float(1 - 2**-23), Float(1 + 2**-23)
        self.assertEqual(fma(a, b, c), c)
        self.assertNotEqual(Float(float(a) * float(b) + float(c)), c)

    def test_every_sampling(self):
        for family in PLANES:
            for options in (["--effort", 2], ["--lossless"]):
                with self.subTest(family=family, options=options):
                    self.check(encode(family, 37, 19, *options), family)

    def test_sixteen_bits_show_the_order_of_operations(self):
        for family, options in [
            ("gbrp", ["--effort", 3]),
            ("gbrp", ["--tune", "psnr", "--effort", 1]),
            ("gray", ["--block", 32]),
            ("gray", ["--block", 8, "--quality", 100]),
            ("gbrap", ["--lossless"]),
        ]:
            with self.subTest(family=family, options=options):
                self.check(encode(family, 45, 32, *options, depth=16), family)

    def test_partitions_scans_offsets_and_filter(self):
        frame = self.check(encode("gray", 150, 90, "--effort", 3, "-q", 80, depth=16), "gray")
        units = units_of(frame)
        self.assertTrue(frame.header.planes[0].strength)
        self.assertEqual({unit.scan for unit in units}, {0, 1, 2})
        self.assertEqual({block.side for unit in units for block in unit.blocks}, {8, 16, 32})
        self.assertGreater(len({unit.partition for unit in units}), 3)
        self.assertGreater(len({unit.offset for unit in units}), 2)

    def test_token_streams_of_every_size_and_count(self):
        # A wrong stream leaves the sections out of step, which the smallest scale shows as well.
        for side in bitstream.SEGMENT_STREAMS:
            for quality in (5, 50, 95, 100):
                with self.subTest(side=side, quality=quality):
                    data = encode("yuv444p", 128, 128, "--block", side, "--quality", quality)
                    self.assertFalse(self.check(data, "yuv444p", 8).header.features & ONE_STREAM)

    def test_lossless_token_streams(self):
        frame = self.check(encode("gbrp", 128, 128, "--lossless"), "gbrp")
        self.assertGreater(sum(bool(section.data) for section in frame.slices[0].sections[:5]), 3)

    def test_lossy_alpha(self):
        self.check(encode("gbrap", 20, 33, "--lossy-alpha", "--effort", 3, depth=12), "gbrap")

    def test_streams_packed_by_zlib(self):
        frame = self.check(encode("gray", 64, 64, "--lossless", "--pack", "zlib"), "gray")
        self.assertTrue(frame.header.features & ANY_ZLIB)
        self.assertTrue(any(frame.slices[0].unindexed))

    def test_smaller_scales(self):
        for family, output, options in [
            ("gbrap", "gbrap", ["--effort", 3]),
            ("gbrp", "gbrp", ["--lossless"]),
            ("yuv420p", "gbrp", []),
        ]:
            data = encode(family, 51, 35, *options, depth=16)
            for scale in (2, 4, 8):
                with self.subTest(family=family, scale=scale):
                    self.check(data, output, scale)

    def test_conversion_to_rgb(self):
        for family, options in [
            ("gray", []),
            ("gray", ["--range", "limited"]),
            ("yuv444p", ["--matrix", "bt2020"]),
            ("yuv422p", ["--matrix", "bt709", "--range", "full"]),
            ("yuv420p", []),
            ("gbrp", ["--sampling", 422]),
        ]:
            for depth in (8, 16):
                with self.subTest(family=family, options=options, depth=depth):
                    self.check(encode(family, 31, 22, *options, depth=depth), "gbrp")

    def test_chroma_siting(self):
        picture = pack(paint(18, 21, 8, 1), 8)
        for space, siting in [("420jpeg", 1), ("420mpeg2", 2), ("420paldv", 3)]:
            with self.subTest(space=space):
                clip = f"YUV4MPEG2 W18 H14 F25:1 C{space}\nFRAME\n".encode() + picture
                frame = self.check(dctile("encode", data=clip), "gbrp")
                self.assertEqual(frame.header.siting, siting)
                self.assertEqual(frame.header.tags[2], struct.pack("<II", 25, 1))

    def test_borders_of_slices_intact_and_damaged(self):
        data = encode("yuva420p", 4, 1030, "--effort", 3, "--quality", 60)
        header = self.check(data, "gbrap").header
        self.assertEqual(len(header.lengths), 2)
        flipped = bytearray(data)
        flipped[header.size + 50] ^= 1
        for damaged, lost in [(bytes(flipped), 0), (data[:-1], 1)]:
            with self.subTest(lost=lost):
                self.assertRaises(Refused, Frame, damaged)
                self.assertIsNone(self.check(damaged, "gbrap", conceal=True).slices[lost])


if __name__ == "__main__":
    unittest.main()
