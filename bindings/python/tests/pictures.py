"""Pictures for the tests, and the checks that several files share."""

import struct
from pathlib import Path

import numpy as np

import dctile

SOURCE = Path(__file__).resolve().parents[3]


def picture(height=45, width=70, channels=3, depth=8, seed=0):
    """Waves and a little noise, different in each channel. No channels gives two axes."""
    y, x, c = np.ogrid[:height, :width, : channels or 1]
    noise = np.random.default_rng(seed).uniform(-0.02, 0.02, (height, width, channels or 1))
    waves = 0.5 + 0.4 * np.sin(x / (5 + c) + y / (7 + 2 * c) + seed + c) + noise
    samples = np.rint(waves * (2**depth - 1)).astype(np.uint16 if depth > 8 else np.uint8)
    return samples if channels else samples[..., 0].copy()


def planes(height=46, width=70, depth=8):
    """Y', Cb and Cr in 4:2:0."""
    half = (height + 1) // 2, (width + 1) // 2
    sizes = (height, width), half, half
    return tuple(picture(*size, 0, depth, seed) for seed, size in enumerate(sizes))


def batch(count=3, **sizes):
    return np.stack([picture(seed=seed, **sizes) for seed in range(count)])


def exif_of(orientation):
    return b"II*\0" + struct.pack("<IHHHIII", 8, 1, 274, 3, 1, orientation, 0)


def write_tree(root, count):
    """Flat pictures of many sizes in three classes. The grey of each is ten times its number."""
    for i in range(count):
        path = root / "abc"[i % 3] / f"{i:02}.dcti"
        path.parent.mkdir(exist_ok=True, parents=True)
        shape = (20 + i, 50 - i, 3)[: 2 + i % 2]
        path.write_bytes(dctile.encode(np.full(shape, 10 * i, np.uint8), lossless=True))
    return root


def flipped(data, at):
    damaged = bytearray(data)
    damaged[at] ^= 0x10
    return bytes(damaged)


class Foreign:
    """The array of some other library, which offers DLPack and no more."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def assert_same(found, expected):
    if isinstance(expected, tuple):
        assert isinstance(found, tuple)
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)
