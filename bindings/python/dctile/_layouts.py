"""From arrays' shapes and strides to the library's pixel formats and planes, and back.

What is worked out from shapes alone is cached, which keeps a call within microseconds.
"""

import functools
import math
from typing import Literal, NamedTuple, TypeAlias, get_args

from . import _native
from ._arrays import Array, Form, Memory, type_name
from ._errors import error

Layout: TypeAlias = Literal[
    "gray",
    "gray_alpha",
    "rgb",
    "bgr",
    "rgba",
    "bgra",
    "yuv420",
    "yuv422",
    "yuv444",
    "yuva420",
    "yuva422",
    "yuva444",
    "nv12",
    "nv16",
    "p010",
    "p210",
    "uyvy",
    "yuyv",
    "argb",
    "abgr",
    "rgbx",
    "bgrx",
    "xrgb",
    "xbgr",
    "x2rgb10",
    "x2bgr10",
    "v210",
]
OneArray: TypeAlias = Literal[
    "gray", "gray_alpha", "rgb", "bgr", "rgba", "bgra", "uyvy", "yuyv", "argb", "abgr",
    "rgbx", "bgrx", "xrgb", "xbgr", "x2rgb10", "x2bgr10", "v210",
]  # fmt: skip
"""The layouts that are one array, and not a tuple of planes."""
Order: TypeAlias = Literal["hwc", "chw"]
Shape: TypeAlias = tuple[int, int, int, int, int]
"""dctile_shape: width, height, depth, sampling and alpha."""
Planes: TypeAlias = tuple[tuple[int, int, int, int], ...]
"""For each plane the index of its array, and its offset, pitch and stride in bytes."""

NAMES: tuple[Layout, ...] = get_args(Layout)
# dctile_layout. Its two planar RGB layouts have no name here: strides choose them.
_PLANAR_CODES = {3: 7, 4: 8}
CODES: dict[Layout, int] = dict(zip(NAMES, [*range(1, 7), *range(9, 30)], strict=True))
MAX_BATCH = 65535

_USUAL: dict[int, Layout] = {1: "gray", 2: "gray_alpha", 3: "rgb", 4: "rgba"}
_PAIRED = ("uyvy", "yuyv")
_SEMI_PLANAR = ("nv12", "nv16", "p010", "p210")
_WORDS: tuple[Layout, ...] = ("x2rgb10", "x2bgr10", "v210")
CHANNELS: dict[Layout, int] = {"gray": 1, "gray_alpha": 2, "uyvy": 2, "yuyv": 2}
CHANNELS |= {
    name: 1 if name in _WORDS else len(name)
    for name in NAMES
    if "rgb" in name or "bgr" in name or name in _WORDS
}
"""Of the layouts that are one array. The others are an array for each plane."""
_REVERSED: dict[Layout, Layout] = {"rgb": "bgr", "bgr": "rgb"}
_SAMPLE_BYTES = {"B": 1, "H": 2, "I": 4}
_CACHED = 256


class Placement(NamedTuple):
    format: tuple[int, int, int, int]  # width, height, depth, layout
    count: int  # type: ignore[assignment]
    planes: Planes  # none, if the library cannot follow these strides
    shape: Shape
    channels_first: bool


class _Axes(NamedTuple):
    """The sizes, or the strides, of the four axes that every plane is seen to have."""

    frames: int
    rows: int
    columns: int
    channels: int


class _SampleTypeError(TypeError):
    pass


def describe(
    width: int, height: int, depth: int, layout: Layout
) -> tuple[Shape, int, tuple[tuple[int, int], ...]]:
    """The shape, the unused low bits of a sample, and each plane's rows and samples in a row."""
    if not (1 <= width <= _native.MAX_SIDE and 1 <= height <= _native.MAX_SIDE):
        raise ValueError(f"a side must be 1 to {_native.MAX_SIDE} pixels, not {width}x{height}")
    status, shape, shift, planes = _native.describe((width, height, depth, CODES[layout]))
    if status:
        raise error(status, f"{layout} cannot hold {depth}-bit samples")
    if layout in _PAIRED and width % 2:
        raise ValueError(f"an array in {layout} needs an even width, not {width}")
    return shape, shift, planes


def usual_depth(sample_bytes: int, layout: Layout | None, depth: int | None) -> int:
    if layout in _WORDS:
        if sample_bytes != 4:
            raise TypeError(f"an array in {layout} must be uint32")
        return depth or 10
    if depth is None:
        return 10 if sample_bytes == 2 and layout in ("p010", "p210") else 8 * sample_bytes
    if (depth > 8) != (sample_bytes == 2):
        raise TypeError(f"{depth}-bit samples must be {sample_type(depth, layout)}")
    return depth


def sample_type(depth: int, layout: Layout | None) -> str:
    return "uint32" if layout in _WORDS else "uint16" if depth > 8 else "uint8"


def array_shapes(
    width: int, height: int, depth: int, layout: Layout, order: Order | None
) -> tuple[tuple[int, ...], ...]:
    """The shapes of the arrays that hold one such frame."""
    *_, planes = describe(width, height, depth, layout)
    if layout in _SEMI_PLANAR:
        return planes[0], (planes[1][0], planes[1][1] // 2, 2)
    if layout not in CHANNELS or layout in _WORDS:
        return planes
    if order == "chw":
        return ((CHANNELS[layout], height, width),)
    return ((height, width, CHANNELS[layout])[: 2 if layout == "gray" and not order else 3],)


def _axes(form: Form, batched: bool, channels_first: bool = False) -> tuple[_Axes, _Axes]:
    def arrange(values: tuple[int, ...], absent: int) -> _Axes:
        frames, *rest = values if batched else (absent, *values)
        if len(rest) == 2:
            return _Axes(frames, *rest, absent)  # type: ignore[call-arg]
        return _Axes(frames, *(rest[1:] + rest[:1] if channels_first else rest))

    _, shape, strides = form
    if len(shape) - batched not in (2, 3):
        wanted = "a batch has 3 or 4" if batched else "a picture has 2 or 3"
        raise ValueError(f"{wanted} axes, and this array has the shape {shape}")
    return arrange(shape, 1), arrange(strides, 0)


def _plane(
    array: int, offset: int, size: _Axes, step: _Axes, item: int
) -> tuple[int, int, int, int] | None:
    """A plane whose samples lie side by side in each row. The stride of a lone entry is moot."""
    row = size.columns * size.channels * item
    pitch = step.rows if size.rows > 1 else row
    stride = step.frames if size.frames > 1 else 0
    suits = (
        (size.channels == 1 or step.channels == item)
        and (size.columns == 1 or step.columns == size.channels * item)
        and pitch >= row
        and stride >= 0
    )
    return (array, offset, pitch, stride) if suits else None


def _place_channels(
    form: Form, layout: Layout | None, order: Order | None, depth: int, batched: bool
) -> Placement:
    """One array, with the channels first or last."""
    item, picture = _SAMPLE_BYTES[form[0]], form[1][batched:]
    counts = (CHANNELS[layout],) if layout else tuple(_USUAL)
    first = len(picture) == 3 and (order == "chw" if order else picture[2] not in counts)
    size, step = _axes(form, batched, first)
    if size.channels not in counts:
        wanted = f"{layout} has {counts[0]}" if layout else "a picture has 1 to 4"
        where = {"hwc": "last", "chw": "first", None: "first or last"}[order]
        raise ValueError(f"{wanted} channels, {where}, and this array has the shape {form[1]}")
    layout = layout or _USUAL[size.channels]
    shape, *_ = describe(size.columns, size.rows, depth, layout)

    code, planes = CODES[layout], [_plane(0, 0, size, step, item)]
    if None in planes and layout in _REVERSED and step.channels == -item:
        code = CODES[_REVERSED[layout]]
        planes = [_plane(0, -2 * item, size, step._replace(channels=item), item)]
    if None in planes and size.channels in _PLANAR_CODES and "x" not in layout:
        code, single = _PLANAR_CODES[size.channels], size._replace(channels=1)
        channels = map(layout.index, "rgba"[: size.channels])
        planes = [_plane(0, c * step.channels, single, step, item) for c in channels]
    return Placement(
        (size.columns, size.rows, depth, code), size.frames, _all(planes), shape, first
    )


def _place_words(
    form: Form, layout: Layout, depth: int, batched: bool, width: int | None
) -> Placement:
    """One array of 32-bit words. A row of v210 has more of them than its width needs."""
    size, step = _axes(form, batched)
    width = width if layout == "v210" and width else size.columns
    shape, _, [(_, words)] = describe(width, size.rows, depth, layout)
    if (size.columns, size.channels) != (words, 1):
        raise ValueError(f"{width} pixels in {layout} are rows of {words} words, not {form[1]}")
    planes = _all([_plane(0, 0, size, step, 4)])
    return Placement((width, size.rows, depth, CODES[layout]), size.frames, planes, shape, False)


def _place_stacked(form: Form, layout: Layout, depth: int, batched: bool) -> Placement:
    """One array with the chroma rows below the luma rows, as video decoders and OpenCV give."""
    item, (size, step) = _SAMPLE_BYTES[form[0]], _axes(form, batched)
    height = size.rows // 2 if layout in ("nv16", "p210") else size.rows * 2 // 3
    shape, _, sizes = describe(size.columns, height, depth, layout)
    whole = sum(rows * samples for rows, samples in sizes) == size.rows * size.columns
    if size.channels != 1 or size.columns % 2 or not whole:
        raise ValueError(f"the shape {form[1]} is not that of stacked {layout} planes of even size")
    planes: Planes = ()
    if stack := _plane(0, 0, size, step, item):
        _, _, pitch, stride = stack
        if layout in _SEMI_PLANAR:
            planes = stack, (0, height * pitch, pitch, stride)
        elif pitch == size.columns * item:
            luma, chroma = height * pitch, sizes[1][0] * pitch // 2
            planes = stack, (0, luma, pitch // 2, stride), (0, luma + chroma, pitch // 2, stride)
    format = (size.columns, height, depth, CODES[layout])
    return Placement(format, size.frames, planes, shape, False)


def _place_planes(forms: tuple[Form, ...], layout: Layout, depth: int, batched: bool) -> Placement:
    """An array for each plane. The rows of interleaved chroma may be flat, or pairs."""
    item, axes = _SAMPLE_BYTES[forms[0][0]], [_axes(form, batched) for form in forms]
    count, height, width, _ = axes[0][0]
    shape, _, sizes = describe(width, height, depth, layout)
    found = [(size.frames, size.rows, size.columns * size.channels) for size, _ in axes]
    if found != [(count, *size) for size in sizes]:
        wanted = array_shapes(width, height, depth, layout, None)
        raise ValueError(
            f"{layout} at {width}x{height} is a tuple of planes of the shapes "
            f"{', '.join(str((count,) * batched + shape) for shape in wanted)}, "
            f"not {', '.join(str(form[1]) for form in forms)}"
        )
    planes = [_plane(i, 0, size, step, item) for i, (size, step) in enumerate(axes)]
    return Placement((width, height, depth, CODES[layout]), count, _all(planes), shape, False)


def _all(planes: list[tuple[int, int, int, int] | None]) -> Planes:
    return () if None in planes else tuple(filter(None, planes))


@functools.lru_cache(_CACHED)
def _place(
    forms: tuple[Form, ...],
    layout: Layout | None,
    order: Order | None,
    depth: int | None,
    batched: bool,
    width: int | None,
) -> Placement:
    kinds = tuple(_SAMPLE_BYTES) if layout in _WORDS else ("B", "H")
    if forms[0][0] not in kinds or any(form[0] != forms[0][0] for form in forms):
        raise _SampleTypeError
    depth = usual_depth(_SAMPLE_BYTES[forms[0][0]], layout, depth)
    if layout is None or layout in CHANNELS:
        if len(forms) > 1:
            raise ValueError("separate planes need a layout that has them, such as 'yuv420'")
        if layout in _WORDS:
            placement = _place_words(forms[0], layout, depth, batched, width)
        else:
            placement = _place_channels(forms[0], layout, order, depth, batched)
    elif len(forms) == 1 and layout in (*_SEMI_PLANAR, "yuv420"):
        placement = _place_stacked(forms[0], layout, depth, batched)
    else:
        placement = _place_planes(forms, layout, depth, batched)
    check_count(placement.count)
    return placement


def place_packed(
    shapes: tuple[tuple[int, ...], ...],
    layout: Layout,
    order: Order | None,
    depth: int,
    batched: bool,
    width: int,
) -> Placement:
    """Where the planes will lie in new arrays of these shapes."""
    kind = "I" if layout in _WORDS else "H" if depth > 8 else "B"
    forms = tuple(
        (
            kind,
            shape,
            tuple(_SAMPLE_BYTES[kind] * math.prod(shape[i + 1 :]) for i in range(len(shape))),
        )
        for shape in shapes
    )
    return _place(forms, layout, order, depth, batched, width)


def check_count(count: int) -> None:
    if not 1 <= count <= MAX_BATCH:
        raise ValueError(f"a batch has 1 to {MAX_BATCH} frames, not {count}")


def place(
    memory: Memory,
    arrays: list[Array],
    layout: Layout | None,
    order: Order | None,
    depth: int | None,
    batched: bool,
    width: int | None,
) -> tuple[list[Array], list[int], Placement]:
    """The arrays that the library will use, their addresses, and where the planes lie in them.

    Those are the arrays given, or else empty ones of the same shapes whose strides suit.
    """
    addresses, forms = [], []
    for array in arrays:
        address, form = memory.view(array)
        addresses.append(address)
        forms.append(form)
    try:
        placement = _place(tuple(forms), layout, order, depth, batched, width)
    except _SampleTypeError:
        found = " and ".join(sorted({type_name(array) for array in arrays}))
        wanted = "uint32" if layout in _WORDS else "all uint8, all uint16 or all int16"
        raise TypeError(f"samples must be {wanted}, not {found}") from None
    if placement.planes:
        return arrays, addresses, placement

    dtype = sample_type(placement.format[2], layout)
    if placement.channels_first:  # two channels, or an unused one, have no planar layout
        *frames, channels, rows, columns = forms[0][1]
        last = memory.empty((*frames, rows, columns, channels), dtype)
        staged = [last.swapaxes(-1, -2).swapaxes(-2, -3)]
    else:
        staged = [memory.empty(shape, dtype) for _, shape, _ in forms]
    return place(memory, staged, layout, order, depth, batched, width)


def copy(memory: Memory, to: list[Array], arrays: list[Array]) -> None:
    with memory.current():
        for target, array in zip(to, arrays, strict=True):
            target[...] = array
