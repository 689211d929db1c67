"""PSNR and the block DCT, against their definitions."""

import math

import numpy as np
import pytest
from pictures import picture, planes

import dctile


def test_psnr_pools_planes_and_frames():
    frame = tuple(np.full((side, side), 100, np.uint8) for side in (16, 8, 8))
    a, b = [frame, frame], [frame, (frame[0] + 10, frame[1] - 2, frame[2] + 2)]
    assert dctile.psnr(a, b) == pytest.approx(32.816014, abs=1e-6)
    for plane, expected in enumerate([31.141104, 45.120504, 45.120504]):
        found = dctile.psnr([each[plane] for each in a], [each[plane] for each in b])
        assert found == pytest.approx(expected, abs=1e-6)
    assert dctile.psnr(a, a) == math.inf


def test_psnr_peak_follows_the_depth():
    zeros = np.zeros((3, 300, 300), np.uint16)
    assert dctile.psnr(zeros, zeros + 65535) == 0
    assert dctile.psnr(zeros, zeros + 1, depth=10) == pytest.approx(20 * math.log10(1023))
    assert dctile.psnr(zeros, zeros + 64, layout="p010") == pytest.approx(20 * math.log10(1023))
    assert dctile.psnr(zeros, zeros + 10230, depth=10) == pytest.approx(-20)


def test_psnr_counts_every_sample_of_a_large_array():
    a, b = picture(300, 301), picture(300, 301, seed=1)[::-1]
    expected = 10 * math.log10(255**2 / np.mean((a.astype(float) - b) ** 2))
    assert dctile.psnr(a, b) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        (picture(), picture(1), "shapes or types differ"),
        (picture(), picture(depth=16), "shapes or types differ"),
        (planes(), planes()[:2], "3 and 2"),
        (picture(), [picture()], "an array and 1"),
        (picture() / 255, picture() / 255, "not float64"),
        ([], [], "no samples"),
    ],
)
def test_psnr_refuses_unequal_inputs(a, b, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        dctile.psnr(a, b)


def by_definition(samples, block):
    height, width = samples.shape[-2:]
    padding = [(0, 0)] * (samples.ndim - 2) + [(0, -height % block), (0, -width % block)]
    whole = np.pad(samples.astype(float), padding, "edge")
    k, n = np.ogrid[:block, :block]
    basis = np.cos(np.pi * k * (2 * n + 1) / (2 * block)) * np.sqrt(np.where(k, 2, 1) / block)
    blocks = whole.reshape(*whole.shape[:-2], -1, block, whole.shape[-1] // block, block)
    return np.einsum("vy,...iyju->...ivju", basis, blocks @ basis.T).reshape(whole.shape)


def assert_near(found, expected):
    assert (found.dtype, found.shape) == (np.float32, expected.shape)
    assert np.linalg.norm(found - expected) <= 1e-6 * np.linalg.norm(expected)


FLOATS = np.random.default_rng(0).normal(size=(2, 3, 45, 70)).astype(np.float32)


@pytest.mark.parametrize("block", [8, 16, 32])
@pytest.mark.parametrize(
    "samples",
    [
        FLOATS,
        FLOATS[0, 0],
        FLOATS[:, 1, 2:40, 3:60],
        FLOATS[:, :2],
        FLOATS[::-1, :, ::-1, ::2],
        FLOATS[0, 0, :1, :1],
        np.broadcast_to(FLOATS[0, 0], (2, 45, 70)),
        FLOATS.astype(float),
        picture(channels=0),
    ],
)
def test_dct_and_its_inverse(samples, block):
    coefficients = dctile.dct(samples, block)
    assert_near(coefficients, by_definition(samples, block))
    assert_near(dctile.idct(coefficients, block, size=samples.shape[-2:]), samples.astype(float))


def test_weights_apply_to_every_plane():
    weights = np.arange(64).reshape(8, 8)
    weighted = by_definition(FLOATS, 8) * np.tile(weights, (6, 9))
    assert_near(dctile.dct(FLOATS, weights=weights), weighted)
    back = dctile.idct(dctile.dct(FLOATS), weights=weights.tolist())
    assert_near(back, dctile.idct(weighted).astype(float))


def test_wrong_transforms_name_the_cause():
    with pytest.raises(ValueError, match="block must be one of"):
        dctile.dct(FLOATS, 4)
    with pytest.raises(ValueError, match=r"\(\.\.\., H, W\)"):
        dctile.dct(FLOATS[0, 0, 0])
    with pytest.raises(ValueError, match=r"\(48, 72\) coefficients"):
        dctile.idct(FLOATS)
    with pytest.raises(ValueError, match="weights must be 16 by 16"):
        dctile.dct(FLOATS, 16, weights=np.ones((8, 8)))
    with pytest.raises(TypeError, match="real"):
        dctile.dct(FLOATS * 1j)
