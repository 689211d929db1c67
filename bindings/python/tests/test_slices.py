"""A bound on the error, the height of slices, and what concealment does with them."""

import numpy as np
import pytest

import dctile

ROWS = 64


def noise(dtype, seed=0):
    return np.random.default_rng(seed).integers(0, 120, (3 * ROWS, 16, 3)).astype(dtype)


def test_max_error_holds_and_excludes_a_quality():
    image = noise("u2")
    data = dctile.encode(image, max_error=5)
    assert np.abs(dctile.decode(data).astype(int) - image).max() == 5
    assert (dctile.info(data).max_error, dctile.info(data).version) == (5, 2)
    assert dctile.info(dctile.encode(image, max_error=0)).lossless
    with pytest.raises(ValueError, match="exclude"):
        dctile.encode(image, max_error=1, quality=0)


@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_damaged_rows_keep_what_out_has(dtype):
    image, before = noise(dtype), noise(dtype, 1)
    data = dctile.encode(image, lossless=True, slice_rows=ROWS)
    damaged, out = data[: len(data) // 2] + data[len(data) // 2 + 9 :], before.copy()
    with pytest.warns(dctile.DamageWarning):
        dctile.decode(damaged, conceal=True, keep_damaged=True, out=out)
    image[ROWS : 2 * ROWS] = before[ROWS : 2 * ROWS]
    assert np.array_equal(out, image)
    with pytest.raises(ValueError, match="needs `out`"):
        dctile.decode(damaged, conceal=True, keep_damaged=True)


def test_frames_keeps_repeated_bytes_with_their_frame():
    image = noise("u1")
    data = dctile.encode(image, lossless=True, slice_rows=ROWS)
    longer = data[: len(data) // 2] + data[100:]
    assert list(dctile.frames(longer + data, conceal=True)) == [longer, data]
    assert np.array_equal(dctile.decode(longer, conceal=True), image)
