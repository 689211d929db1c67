"""The arrays that frames decode to at their own size: new ones, or the caller's."""

import functools
from typing import Any, NamedTuple, TypeAlias

from . import _native, _signed
from ._arrays import Array, Memory, type_name
from ._batches import usual_layout
from ._errors import Status, error
from ._info import SAMPLINGS
from ._layouts import (
    CHANNELS,
    CODES,
    Layout,
    Order,
    Placement,
    Shape,
    array_shapes,
    check_count,
    copy,
    place,
    place_packed,
    sample_type,
)

Settings: TypeAlias = tuple[tuple[str, Any], ...]
"""A decoder's options, as a key for a cache."""


class _Form(NamedTuple):
    """What frames decode to, in new arrays."""

    layout: Layout
    shapes: tuple[tuple[int, ...], ...]
    dtype: str
    placement: Placement


@functools.lru_cache(1024)
def _form(
    shape: Shape,
    count: int,
    batched: bool,
    layout: Layout | None,
    order: Order | None,
    options: Settings,
) -> _Form:
    check_count(count)
    width, height, depth, sampling, alpha = shape
    layout = layout or usual_layout(sampling, alpha)
    settings = dict(options, layout=CODES[layout])
    status, columns, rows, bits = _native.decode_format(shape, settings)
    if status:
        frame = f"the frame is {width}x{height}, {depth}-bit {SAMPLINGS[sampling]}"
        details = {
            Status.LAYOUT: f"and {layout} cannot hold {settings.get('depth')}-bit samples",
            Status.REGION: f"at scale 1/{settings.get('scale', 1)}",
            Status.LIMIT: f"and max_pixels is {settings.get('max_pixels', _native.MAX_PIXELS)}",
        }
        raise error(status, f"{frame}, {details.get(Status(status), 'which no frame can be')}")
    shapes = array_shapes(columns, rows, bits, layout, order)
    shapes = tuple((count,) * batched + each for each in shapes)
    placement = place_packed(shapes, layout, order, bits, batched, columns)
    return _Form(layout, shapes, sample_type(bits, layout), placement)


class Output:
    """Where the library writes frames of one size. `arrays` are the caller's, or none."""

    __slots__ = ("_arrays", "_layout", "_memory", "_signed", "addresses", "placement", "used")

    def __init__(
        self,
        memory: Memory,
        arrays: list[Array],
        shape: Shape,
        signed: bool,
        count: int,
        batched: bool,
        wanted: tuple[Layout | None, Order | None, Settings],
    ) -> None:
        layout, shapes, dtype, packed = _form(shape, count, batched, *wanted)
        signed = signed and dtype == "uint16" and all(name != "depth" for name, _ in wanted[2])
        self._memory, self._layout, self._signed = memory, layout, signed
        width, _, depth, _ = packed.format
        keeps = ("keep_damaged", True) in wanted[2]
        if not arrays:
            if keeps:
                raise ValueError("keep_damaged needs `out`, with the pixels to keep")
            arrays = [memory.empty(each, dtype) for each in shapes]
            if packed.planes:
                self._arrays = self.used = arrays
                self.addresses, self.placement = list(map(memory.address, arrays)), packed
                return
        elif signed:
            if not _signed.are_signed(arrays):
                raise TypeError(
                    f"the frame is signed, so out must be int16, not {type_name(arrays[0])}"
                )
            arrays = [each.view(memory.module.uint16) for each in arrays]
            for each in arrays if keeps else ():
                _signed.lowered(memory, each)  # which is its own reverse
        elif dtype == "uint16" and type_name(arrays[0]) == "int16":
            raise TypeError("the frame is not signed, so out must be uint16, not int16")
        self._arrays = arrays
        self.used, self.addresses, self.placement = place(
            memory, arrays, layout, wanted[1], depth, batched, width
        )
        if self.placement.format[:2] != packed.format[:2] or self.placement.count != count:
            found = ", ".join(str(tuple(array.shape)) for array in arrays)
            raise ValueError(f"out must have the shape {', '.join(map(str, shapes))}, not {found}")
        if keeps and self.used is not arrays:
            copy(memory, self.used, arrays)

    def pictures(self) -> list["_native._Picture"]:
        planes = self.placement.planes
        return [
            (
                self.placement.format,
                (
                    self.addresses,
                    tuple(
                        (array, at + i * stride, pitch, 0) for array, at, pitch, stride in planes
                    ),
                ),
                None,
            )
            for i in range(self.placement.count)
        ]

    def finish(self) -> Array:
        """After the library's call. Gives the array, or the tuple of planes."""
        arrays = self._arrays
        if self.used is not arrays:
            copy(self._memory, arrays, self.used)
        if self._signed:
            arrays = [_signed.lowered(self._memory, each) for each in arrays]
        return arrays[0] if self._layout in CHANNELS else tuple(arrays)
