"""The layouts with alpha first, an unused channel or packed words, and conversion to any."""

import numpy as np
import pytest
from pictures import assert_same, picture, planes

import dctile


@pytest.mark.parametrize("layout", ["argb", "abgr", "rgbx", "bgrx", "xrgb", "xbgr"])
@pytest.mark.parametrize("order", ["hwc", "chw"])
def test_channels_lie_as_the_name_says(layout, order):
    rgba = picture(channels=4)
    usual = rgba if "a" in layout else rgba[..., :3]
    given = np.stack([rgba[..., "rgba".find(c)] for c in layout], -1 if order == "hwc" else 0)
    data = dctile.encode(given, layout=layout, order=order, lossless=True)
    assert data == dctile.encode(usual, lossless=True)
    restored = dctile.decode(data, layout=layout, order=order)
    if "x" in layout:
        assert order == "chw" or dctile.psnr(given, restored, layout=layout) == np.inf
        np.moveaxis(given, order.index("c"), 0)[layout.index("x")] = 255
    assert_same(restored, given)


def test_packed_rgb_is_a_word_for_each_pixel():
    rgb = picture(depth=10)
    r, g, b = np.moveaxis(rgb.astype(np.uint32), -1, 0)
    data = dctile.encode(rgb, depth=10, lossless=True)
    for layout, words in ("x2rgb10", r << 20 | g << 10 | b), ("x2bgr10", b << 20 | g << 10 | r):
        assert dctile.encode(words, layout=layout, lossless=True) == data
        assert_same(dctile.decode(data, layout=layout), words | np.uint32(3 << 30))
    with pytest.raises(TypeError, match="uint32"):
        dctile.encode(rgb, layout="x2rgb10")


def test_v210_needs_its_width():
    source = picture(6, 50, 0, 10), picture(6, 25, 0, 10, 1), picture(6, 25, 0, 10, 2)
    data = dctile.encode(source, layout="yuv422", depth=10, lossless=True)
    words = dctile.decode(data, layout="v210")
    assert (words.shape, words.dtype) == ((6, 64), np.uint32)
    assert_same((words[:, 0] >> 10 & 1023).astype(np.uint16), source[0][:, 0])
    encoder = dctile.Encoder(layout="v210", width=50, lossless=True)
    assert encoder.encode_batch([words, np.asfortranarray(words)]) == [data, data]
    with pytest.raises(ValueError, match="width"):
        dctile.encode(words, layout="v210")
    with pytest.raises(ValueError, match="32 words"):
        dctile.encode(words, layout="v210", width=48)


def test_any_frame_decodes_to_any_layout_and_depth():
    rgb = picture(46, depth=10)
    data = dctile.encode(rgb, depth=10, lossless=True)
    assert_same(dctile.decode(data, depth=8), np.rint(rgb * (255 / 1023)).astype(np.uint8))
    luma = rgb @ np.array([0.299, 0.587, 0.114])
    assert np.abs(dctile.decode(data, layout="gray") - luma).max() <= 0.501
    y, chroma = dctile.decode(data, layout="nv12")
    assert (y.dtype, chroma.shape) == (np.uint8, (23, 35, 2))
    assert np.abs(y - (16 + 219 * luma / 1023)).max() <= 0.501
    assert (
        np.abs(dctile.decode(data, layout="nv12", range="full")[0] - luma * 255 / 1023).max()
        <= 0.501
    )
    with pytest.raises(dctile.Error, match="nv12 cannot hold 10-bit"):
        dctile.decode(data, layout="nv12", depth=10)


def test_conversions_and_words_are_the_same_on_a_gpu(gpu):
    data = dctile.encode(planes(depth=10), layout="yuv420", depth=10)
    for options in {"layout": "v210"}, {"layout": "x2bgr10"}, {"layout": "xrgb", "depth": 8}:
        expected = dctile.decode(data, backend="cpu", **options)
        found = dctile.decode(data, to=gpu.name, **options)
        assert_same(gpu.get(found), expected)
        options |= {"width": 70} if options["layout"] == "v210" else {}
        assert dctile.encode(found, **options) == dctile.encode(expected, backend="cpu", **options)
