"""The peak signal-to-noise ratio, computed where the arrays lie."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from . import _options
from ._arrays import Array, Image, Memory, adopt, adopt_in, type_name
from ._layouts import Layout, describe, usual_depth

# The samples of one step. It bounds the temporary arrays, and keeps a sum within 64 bits.
_HOST_STEP = 1 << 16
_DEVICE_STEP = 1 << 24
_SAMPLE_BYTES = {"uint8": 1, "uint16": 2, "int16": 2}


def _pairs(a: Any, b: Any) -> Iterator[tuple[Memory, Array, Array]]:
    counts = [len(each) if isinstance(each, list | tuple) else None for each in (a, b)]
    if counts[0] != counts[1]:
        found = " and ".join("an array" if count is None else str(count) for count in counts)
        raise ValueError(f"the numbers of frames or planes differ: {found}")
    if counts[0] is None:
        memory, a = adopt(a)
        yield memory, a, adopt_in(memory, b)
    else:
        for first, second in zip(a, b, strict=True):
            yield from _pairs(first, second)


def _pieces(array: Array, step: int) -> Iterator[Array]:
    size = math.prod(array.shape)
    if size <= step:
        yield array
    elif (rows := step * len(array) // size) > 0:
        yield from (array[top : top + rows] for top in range(0, len(array), rows))
    else:
        for row in array:
            yield from _pieces(row, step)


def _squared_error(memory: Memory, a: Array, b: Array, shift: int) -> int:
    def samples(piece: Array) -> Array:
        wide = memory.asarray(piece, "int64")
        return wide >> shift if shift else wide

    total, step = 0, _HOST_STEP if memory.device is None else _DEVICE_STEP
    with memory.current():
        for first, second in zip(_pieces(a, step), _pieces(b, step), strict=True):
            difference = samples(first)
            difference -= samples(second)
            difference *= difference
            total += int(difference.sum())
    return total


def psnr(
    a: Image | Sequence[Image],
    b: Image | Sequence[Image],
    *,
    depth: int | None = None,
    layout: Layout | None = None,
) -> float:
    """The PSNR in decibels over all samples, or inf if they are equal.

    `a` and `b` are arrays, or lists or tuples of frames or planes. The peak is 2**depth - 1, by
    default that of the type. `layout` matters only where samples lie in the high bits, as in p010,
    or beside an unused channel.
    """
    given = _options.checked({"depth": depth, "layout": layout}, _options.ENCODING)
    error, samples, peaks = 0, 0, set()
    for memory, first, second in _pairs(a, b):
        if layout and "x" in layout and first.shape[-1] == second.shape[-1] == 4:
            colours = slice(1, 4) if layout.startswith("x") else slice(3)
            first, second = first[..., colours], second[..., colours]
        forms = [(memory.view(each)[1][1], type_name(each)) for each in (first, second)]
        shape, dtype = forms[0]
        if forms[0] != forms[1]:
            raise ValueError(f"the shapes or types differ: {forms[0]} and {forms[1]}")
        if dtype not in _SAMPLE_BYTES:
            raise TypeError(f"samples must be uint8, uint16 or int16, not {dtype}")
        bits = usual_depth(_SAMPLE_BYTES[dtype], layout, given.get("depth"))
        _, shift, _ = describe(2, 2, bits, layout or "gray")
        peaks.add(2**bits - 1)
        error += _squared_error(memory, first, second, shift)
        samples += math.prod(shape)
    if not samples:
        raise ValueError("there are no samples to compare")
    if len(peaks) > 1:
        raise TypeError("samples must be all uint8 or all uint16")
    return 10 * math.log10(peaks.pop() ** 2 * samples / error) if error else math.inf
