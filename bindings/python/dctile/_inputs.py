"""What an encoder is given: its options, its pictures, and the values for each frame."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _native, _signed
from ._arrays import HOST, Array, Memory, adopt_all, adopt_in, type_name
from ._contexts import Coder, Pool, refuse_capture
from ._errors import Status, error
from ._info import SAMPLINGS, Metadata, integer
from ._layouts import CHANNELS, Placement, Shape, copy, place

NO_METADATA = Metadata()._fields


class Input(NamedTuple):
    """Whoever has it holds on to the arrays, which may be copies, until the library has them."""

    memory: Memory
    arrays: list[Array]
    addresses: list[int]
    placement: Placement
    signed: bool

    def picture(self, timestamp: int | None) -> "_native._Picture":
        return self.placement.format, (self.addresses, self.placement.planes), timestamp


def checked_timestamp(name: str, value: Any) -> int:
    return integer(name, value, -(2**63), 2**63 - 1)


def per_frame(
    memory: Memory, count: int, name: str, values: Any, check: Callable[[str, Any], float]
) -> Any:
    """A number for all frames, or one for each: a sequence on the host, an array on a device."""
    if isinstance(values, np.generic | str) or not hasattr(values, "__len__"):
        return check(name, values)
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} values for {count} frames")
    return [check(name, each) for each in values] if memory is HOST else adopt_in(memory, values)


def room_for_frames(memory: Memory, out: Array, count: int, batched: bool) -> tuple[int, int]:
    """The address of an array for coded frames, and the bytes that it has for each."""
    address, (kind, shape, strides) = memory.view(out)
    suits = kind == "B" and shape[:-1] == (count,) * batched and len(shape) == 1 + batched
    if not suits or (shape[-1] > 1 and strides[-1] != 1) or (count > 1 and strides[0] != shape[1]):
        wanted = f"({count}, N)" if batched else "(N,)"
        raise ValueError(f"out must be contiguous uint8 of the shape {wanted}")
    return address, shape[-1]


def stream_to_wait_for(memory: Memory) -> int:
    if stream := memory.stream()[0]:
        refuse_capture(stream, "a call that waits: use encode_async()")
    return stream


def _stack(memory: Memory, frames: list[Array]) -> Array:
    stack = memory.empty((len(frames), *memory.view(frames[0])[1][1]), type_name(frames[0]))
    copy(memory, list(stack), frames)
    return stack


class InputTaker(Coder):
    """The part of an encoder that all its calls share."""

    def _configure(self, options: dict[str, Any], pool: Pool) -> None:
        self._depth: int | None = options.pop("depth", None)
        self._width: int | None = options.pop("width", None)
        if (self._width is None) == (options.get("layout") == "v210"):
            raise ValueError(
                "v210 needs the width, which its padded rows hide; no other layout does"
            )
        options["whole_range"] = self._depth is not None
        if "max_error" in options:
            for other in "lossless", "quality", "psnr", "sampling":
                if options.get(other, False) is not False:
                    raise ValueError(f"max_error and {other} exclude each other")
            options["lossless"] = options["max_error"] == 0
        if options.get("lossless") and "psnr" in options:
            raise ValueError("lossless and psnr exclude each other")
        if "metadata" in options:
            options["metadata"] = _signed.marked(options["metadata"], False)
        super()._configure(options, pool)

    def _take(self, image: Array, batched: bool) -> Input:
        memory, arrays = adopt_all(image)
        layout = self._layout
        if batched and isinstance(image, list | tuple) and (layout is None or layout in CHANNELS):
            arrays = [_stack(memory, arrays)]
        if signed := _signed.are_signed(arrays):
            if self._depth not in (None, 16) or layout in ("p010", "p210"):
                raise TypeError(
                    "int16 is coded with its sign, in 16 bits: view fewer bits as uint16"
                )
            arrays = [_signed.raised(memory, each) for each in arrays]
        used, addresses, placement = place(
            memory, arrays, layout, self._order, self._depth, batched, self._width
        )
        if used is not arrays:
            copy(memory, used, arrays)
        return Input(memory, used, addresses, placement, signed)

    def _options_for(self, signed: bool) -> dict[str, Any]:
        if not signed:
            return self._options
        return self._options | {
            "metadata": _signed.marked(self._options.get("metadata", NO_METADATA), True)
        }

    def _coded_shape(self, placement: Placement) -> Shape:
        width, height, depth, sampling, alpha = placement.shape
        return width, height, depth, self._options.get("sampling", sampling), alpha

    def _refuse_sampling(self, status: int) -> None:
        if status == Status.LAYOUT:
            needs = "RGB input, lossy coding, and a matrix of 1, 4, 5, 6, 7 or 9 if any"
            raise error(status, f"sampling={SAMPLINGS[self._options['sampling']]!r} needs {needs}")

    def _refuse_to_queue(self, memory: Memory) -> None:
        if memory is HOST:
            raise TypeError("the asynchronous calls take arrays on a GPU")
        if self._options.get("pack"):
            raise ValueError("pack='zlib' runs on the host, so only the blocking calls offer it")
