"""The promises about size and quality, on the project's own pictures."""

import io
import itertools
import os
import unittest
from pathlib import Path

from support import CommandTest, skip_file

try:
    import numpy as np
    from PIL import Image
except ImportError as missing:
    skip_file(missing)

DATA = Path(os.environ["DCTILE_SOURCE"], "data")
MODES = [
    ("--tune", tune, "--effort", effort) for tune in ("visual", "psnr") for effort in (1, 2, 3)
]


def load(file):
    with Image.open(file) as image:
        return np.asarray(image.convert("RGB"))


def sample():
    """A part with edges, texture and sky, small enough to code a hundred times."""
    return load(DATA / "sample.png")[128:320, 192:448]


def deepen(pixels, depth):
    return np.rint(pixels * (((1 << depth) - 1) / 255)).astype("<u2") if depth > 8 else pixels


def psnr(first, second, depth=8):
    error = np.mean((first.astype(float) - second) ** 2)
    return 10 * np.log10(((1 << depth) - 1) ** 2 / error)


class Compression(CommandTest):
    def code(self, pixels, *options, depth=8):
        """Gives the size of the file and the decoded pixels."""
        height, width, _ = pixels.shape
        layout = "--pix-fmt", f"gbrp{depth}le" if depth > 8 else "gbrp"
        planes = np.roll(pixels.transpose(2, 0, 1), -1, axis=0)
        coded = self.encode(planes.tobytes(), "--size", f"{width}x{height}", *layout, *options)
        decoded = np.frombuffer(self.decode(coded, "--format", "raw", *layout), pixels.dtype)
        return len(coded), np.roll(decoded.reshape(planes.shape), 1, axis=0).transpose(1, 2, 0)

    def test_the_screenshot_is_smaller_than_jpeg_at_equal_psnr(self):
        original = load(DATA / "screenshot.png")
        for quality in 30, 60, 90, 98:
            jpeg = io.BytesIO()
            Image.fromarray(original).save(
                jpeg, "JPEG", quality=quality, subsampling="4:4:4", optimize=True
            )
            target = psnr(original, load(jpeg))
            for mode in MODES:
                with self.subTest(quality=quality, mode=mode):
                    size, decoded = self.code(original, *mode, "--psnr", target)
                    self.assertGreaterEqual(psnr(original, decoded), target)
                    self.assertLess(size, len(jpeg.getvalue()))

    def test_size_and_psnr_rise_with_quality(self):
        original = sample()
        for mode in MODES:
            with self.subTest(mode):
                results = [self.code(original, *mode, "-q", q) for q in range(0, 101, 5)]
                points = [(size, psnr(original, decoded)) for size, decoded in results]
                for lower, higher in itertools.pairwise(points):
                    self.assertLess(lower[0], higher[0])
                    self.assertLess(lower[1], higher[1])

    def test_quality_means_the_same_at_every_depth(self):
        original = sample()
        for mode, quality in itertools.product(MODES, (30, 90)):
            expected_size, decoded = self.code(original, *mode, "-q", quality)
            expected = psnr(original, decoded)
            for depth in 10, 16:
                with self.subTest(mode=mode, quality=quality, depth=depth):
                    deep = deepen(original, depth)
                    size, decoded = self.code(deep, *mode, "-q", quality, depth=depth)
                    self.assertAlmostEqual(psnr(deep, decoded, depth), expected, delta=0.2)
                    self.assertAlmostEqual(size / expected_size, 1, delta=0.02)

    def test_top_quality_exceeds_50_db_on_noise(self):
        generator = np.random.default_rng(1)
        for depth, mode in itertools.product((8, 16), MODES):
            with self.subTest(depth=depth, mode=mode):
                original = deepen(generator.integers(0, 256, (96, 96, 3), np.uint8), depth)
                _, decoded = self.code(original, *mode, "-q", 100, depth=depth)
                self.assertGreater(psnr(original, decoded, depth), 50)

    def test_step_offsets_keep_the_mean_level(self):
        original = load(DATA / "screenshot.png")
        for quality in np.arange(97, 100, 0.5):
            with self.subTest(quality):
                _, decoded = self.code(original, "--effort", 3, "-q", quality)
                self.assertAlmostEqual(decoded.mean(), original.mean(), delta=0.1)

    def test_ten_generations_lose_at_most_a_decibel(self):
        original = sample()
        for mode in MODES:
            with self.subTest(mode):
                copy, scores = original, []
                for _ in range(10):
                    _, copy = self.code(copy, *mode, "-q", 90)
                    scores.append(psnr(original, copy))
                self.assertLessEqual(scores[0] - scores[-1], 1)


if __name__ == "__main__":
    unittest.main()
