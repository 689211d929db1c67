"""Shapes, strides, types and layouts of host arrays."""

import tracemalloc

import numpy as np
import pytest
from pictures import Foreign, assert_same, batch, picture, planes

import dctile


@pytest.mark.parametrize("depth", [8, 10, 16])
@pytest.mark.parametrize("channels", [0, 2, 3, 4])
@pytest.mark.parametrize("size", [(45, 70), (1, 1), (1, 9), (9, 1), (3, 3)])
def test_lossless_round_trip(size, channels, depth):
    image = picture(*size, channels, depth)
    data = dctile.encode(image, lossless=True, depth=depth)
    assert dctile.info(data).depth == depth
    assert_same(dctile.decode(data), image)


def unaligned(array):
    return np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1).reshape(
        array.shape
    )


VIEWS = {
    "crop": lambda a: a[3:-2, 5:-4],
    "every other": lambda a: a[::2, ::2],
    "every other row": lambda a: a[::2],
    "upside down": lambda a: a[::-1],
    "mirrored": lambda a: a[:, ::-1],
    "reversed channels": lambda a: a[..., ::-1],
    "fewer channels": lambda a: a[..., :-1] if a.shape[2] > 1 else a[..., 0],
    "transposed": lambda a: a.swapaxes(0, 1),
    "fortran": np.asfortranarray,
    "planar": lambda a: np.moveaxis(np.moveaxis(a, 2, 0).copy(), 0, 2),
    "planar reversed": lambda a: np.moveaxis(np.moveaxis(a, 2, 0).copy(), 0, 2)[..., ::-1],
    "unaligned": unaligned,
}


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("name", VIEWS)
def test_any_strides_in_and_out(name, channels, depth):
    whole = picture(21, 26, channels, depth)
    view = VIEWS[name](whole)
    plain = np.array(view, whole.dtype, order="C")
    data = dctile.encode(view, lossless=True)
    assert data == dctile.encode(plain, lossless=True)

    canvas = np.zeros_like(whole)
    out = VIEWS[name](canvas)
    assert dctile.decode(data, out=out) is out
    assert np.array_equal(out, plain)
    out[...] = 0
    assert not canvas.any(), "samples outside the view were written"


def test_big_endian_input():
    image = picture(depth=16)
    assert dctile.encode(image.astype(">u2")) == dctile.encode(image)


def test_broadcast_and_read_only_input():
    view = np.broadcast_to(picture(1, 40), (30, 40, 3))
    assert dctile.encode(view) == dctile.encode(view.copy())
    with pytest.raises(ValueError, match="read-only"):
        dctile.decode(dctile.encode(view), out=view)


@pytest.mark.parametrize("name", ["crop", "planar", "reversed channels", "planar reversed"])
def test_usual_views_are_not_copied(name):
    view, room = VIEWS[name](picture(200, 200)), bytearray(200_000)
    tracemalloc.start()
    dctile.Encoder().encode_into(view, room)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < view.size / 4


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_channels_first(channels):
    image = picture(channels=channels)
    first = np.moveaxis(image, 2, 0).copy()
    data = dctile.encode(image)
    assert dctile.encode(first) == dctile.encode(first, order="chw") == data
    decoded = dctile.decode(data, order="chw")
    assert decoded.flags.c_contiguous
    assert_same(decoded, np.moveaxis(dctile.decode(data, order="hwc"), 2, 0))
    assert_same(dctile.decode(data, out=np.empty_like(first)), decoded)


def test_order_settles_a_narrow_picture():
    image = picture(3, 20, 4)
    assert dctile.info(dctile.encode(image)).height == 3
    assert dctile.info(dctile.encode(image, order="chw")).height == 20


@pytest.mark.parametrize(("layout", "channels"), [("bgr", [2, 1, 0]), ("bgra", [2, 1, 0, 3])])
def test_blue_first(layout, channels):
    image = picture(channels=len(channels))
    data, swapped = dctile.encode(image, lossless=True), image[..., channels].copy()
    for array in swapped, np.moveaxis(swapped, 2, 0).copy():
        assert dctile.encode(array, layout=layout, lossless=True) == data
        assert_same(dctile.decode(data, layout=layout, out=np.empty_like(array)), array)


@pytest.mark.parametrize("size", [(46, 70), (45, 69), (1, 1)])
@pytest.mark.parametrize(("layout", "depth", "shift"), [("nv12", 8, 0), ("p010", 10, 6)])
def test_420_layouts_agree(layout, depth, shift, size):
    y, u, v = planes(*size, depth)
    data = dctile.encode((y, u, v), layout="yuv420", depth=depth, lossless=True)
    two = y << shift, np.dstack([u, v]) << shift
    assert dctile.encode(two, layout=layout, lossless=True) == data
    flat = [two[0], two[1].reshape(len(u), -1)]
    assert dctile.encode(flat, layout=layout, lossless=True) == data
    assert_same(dctile.decode(data, layout=layout), two)
    assert_same(dctile.decode(data, layout=dctile.info(data).layout), (y, u, v))
    assert dctile.decode(data).shape == (*size, 3)


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("layout", ["nv12", "yuv420"])
def test_stacked_planes(layout, padding):
    y, u, v = planes()
    chroma = np.dstack([u, v]) if layout == "nv12" else np.stack([u, v])
    stack = np.vstack([y, chroma.reshape(-1, y.shape[1])])
    padded = np.pad(stack, ((0, 0), (0, padding)))[:, : y.shape[1]]
    data = dctile.encode(padded, layout=layout, lossless=True)
    assert data == dctile.encode((y, u, v), layout="yuv420", lossless=True)
    padded[...] = 0
    assert_same(dctile.decode(data, layout=layout, out=padded), stack)


def test_422_layouts_agree():
    y, u, v = picture(9, 20, 0), picture(9, 10, 0, seed=1), picture(9, 10, 0, seed=2)
    chroma = np.dstack([u, v]).reshape(9, 20)
    data = dctile.encode((y, u, v), layout="yuv422", lossless=True)
    for layout, array in [
        ("uyvy", np.dstack([chroma, y])),
        ("yuyv", np.dstack([y, chroma])),
        ("nv16", np.vstack([y, chroma])),
    ]:
        assert dctile.encode(array, layout=layout, lossless=True) == data
        assert_same(dctile.decode(data, layout=layout, out=np.empty_like(array)), array)
    with pytest.raises(ValueError, match="even width"):
        dctile.decode(data, layout="uyvy", region=(0, 0, 5, 5))


def test_planes_with_alpha_and_strides():
    four = tuple(np.moveaxis(picture(channels=4), 2, 0))
    data = dctile.encode(four, layout="yuva444", lossless=True)
    assert_same(dctile.decode(data, layout="yuva444"), four)


@pytest.mark.parametrize("channels", [0, 2, 3])
def test_batches_equal_single_frames(channels):
    images = batch(channels=channels)
    singles = [dctile.encode(image) for image in images]
    encoder, decoder = dctile.Encoder(), dctile.Decoder()
    assert encoder.encode_batch(images[:1]) == singles[:1]
    assert encoder.encode_batch(images) == encoder.encode_batch(list(images)) == singles
    assert encoder.encode_batch(images[::-1]) == singles[::-1]
    decoded = np.stack([dctile.decode(data) for data in singles])
    assert_same(decoder.decode_batch(singles), decoded)
    if channels:
        first = dctile.Decoder(order="chw").decode_batch(singles)
        assert_same(first, np.moveaxis(decoded, 3, 1))
        assert encoder.encode_batch(np.moveaxis(images, 3, 1).copy()) == singles


def test_batch_of_planes():
    stacks = tuple(np.stack([plane, plane[::-1]]) for plane in planes())
    coded = dctile.Encoder(layout="yuv420", lossless=True).encode_batch(stacks)
    assert coded[0] == dctile.encode(planes(), layout="yuv420", lossless=True)
    assert_same(dctile.Decoder(layout="yuv420").decode_batch(coded), stacks)


def test_another_library_on_the_host():
    assert dctile.encode(Foreign(picture())) == dctile.encode(picture())


@pytest.mark.parametrize(
    ("image", "options", "kind", "cause"),
    [
        (np.zeros((8, 8), np.float32), {}, TypeError, "not float32"),
        (np.zeros((8, 8), np.int8), {}, TypeError, "not int8"),
        (np.zeros((8, 8), bool), {}, TypeError, "not bool"),
        ("photo.png", {}, TypeError, "not str"),
        ([], {}, ValueError, "none"),
        (np.zeros(8, np.uint8), {}, ValueError, "2 or 3 axes"),
        (batch(), {}, ValueError, "2 or 3 axes"),
        (np.zeros((8, 8, 5), np.uint8), {}, ValueError, "1 to 4 channels"),
        (np.zeros((0, 8), np.uint8), {}, ValueError, "not 8x0"),
        (np.zeros((1, 65536), np.uint8), {}, ValueError, "not 65536x1"),
        (picture(), {"layout": "rgba"}, ValueError, "rgba has 4 channels"),
        (picture(), {"order": "chw"}, ValueError, "channels, first"),
        (picture(), {"depth": 10}, TypeError, "must be uint16"),
        (planes(), {}, ValueError, "need a layout"),
        (planes(), {"layout": "yuv422"}, ValueError, r"\(46, 35\).*not.*\(23, 35\)"),
        (planes()[:2], {"layout": "yuv420"}, ValueError, "tuple of planes"),
        (planes(depth=16)[0], {"layout": "nv12"}, ValueError, "cannot hold 16-bit"),
        (picture(46, 70, 0), {"layout": "nv12"}, ValueError, "stacked nv12"),
        ((planes()[0], *planes(depth=16)[1:]), {"layout": "yuv420"}, TypeError, "uint16 and uint8"),
    ],
)
def test_wrong_arrays_name_the_cause(image, options, kind, cause):
    with pytest.raises(kind, match=cause):
        dctile.encode(image, **options)


def test_wrong_batches_and_outputs_name_the_cause():
    data = dctile.encode(picture())
    with pytest.raises(ValueError, match="frames, not 0"):
        dctile.Encoder().encode_batch(batch()[:0])
    with pytest.raises(ValueError, match=r"shape \(45, 70, 3\), not \(44, 70, 3\)"):
        dctile.decode(data, out=picture(44))
    with pytest.raises(ValueError, match=r"shape \(2, 45, 70, 3\)"):
        dctile.Decoder().decode_batch([data, data], out=batch(1))
    with pytest.raises(TypeError, match="must be uint8"):
        dctile.decode(data, out=picture(depth=16))
    with pytest.raises(TypeError, match="splits"):
        dctile.Decoder().decode_batch(data)
