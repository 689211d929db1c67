"""Encoding."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from . import _native, _options
from ._arrays import HOST, Array, Memory, adopt_all, adopt_in, type_name
from ._contexts import THREAD, Coder, Context, Pool, refuse_capture
from ._errors import RESULT, Status, check_results, error
from ._graphs import hold_if_captured
from ._info import SAMPLINGS, integer
from ._layouts import CHANNELS, Placement, copy, place
from ._options import EncodeOptions
from ._pending import Encoded, new_results

_KEEP_QUALITY = -1.0


def _timestamp(name: str, value: Any) -> int:
    return integer(name, value, -(2**63), 2**63 - 1)


def _per_frame(
    memory: Memory, count: int, name: str, values: Any, check: Callable[[str, Any], float]
) -> Any:
    """A number for all frames, or one for each: a sequence on the host, an array on a device."""
    if isinstance(values, np.generic | str) or not hasattr(values, "__len__"):
        return check(name, values)
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} values for {count} frames")
    return [check(name, each) for each in values] if memory is HOST else adopt_in(memory, values)


def _controls(memory: Memory, count: int, quality: Any, timestamp: Any) -> Array:
    """dctile_controls for each frame: the timestamp, and the quality in the next four bytes."""
    controls = memory.empty((count, 2), "int64")
    with memory.current():
        controls[...] = 0
        if timestamp is not None:
            controls[:, 0] = _per_frame(memory, count, "timestamp", timestamp, _timestamp)
        controls.view(memory.module.float32)[:, 2] = (
            _KEEP_QUALITY
            if quality is None
            else _per_frame(memory, count, "quality", quality, _options.quality)
        )
    return controls


def _room(memory: Memory, out: Array, count: int, batched: bool) -> tuple[int, int]:
    """The address of an array for coded frames, and the bytes that it has for each."""
    address, (kind, shape, strides) = memory.view(out)
    suits = kind == "B" and shape[:-1] == (count,) * batched and len(shape) == 1 + batched
    if not suits or (shape[-1] > 1 and strides[-1] != 1) or (count > 1 and strides[0] != shape[1]):
        wanted = f"({count}, N)" if batched else "(N,)"
        raise ValueError(f"out must be contiguous uint8 of the shape {wanted}")
    return address, shape[-1]


class Encoder(Coder):
    """Encodes with fixed options, and keeps its workspace from call to call.

    Pictures may change in size and type. Threads and streams may share an encoder, and then take
    turns. `quality` and `timestamp` of a call are a number, or in a batch also one for each frame.
    """

    def __init__(self, **options: Unpack[EncodeOptions]) -> None:
        self._configure(_options.checked(options, _options.ENCODING), Pool())

    def _configure(self, options: dict[str, Any], pool: Pool) -> None:
        self._depth: int | None = options.pop("depth", None)
        self._width: int | None = options.pop("width", None)
        if (self._width is None) == (options.get("layout") == "v210"):
            raise ValueError(
                "v210 needs the width, which its padded rows hide; no other layout does"
            )
        options["whole_range"] = self._depth is not None
        if options.get("lossless") and "psnr" in options:
            raise ValueError("lossless and psnr exclude each other")
        super()._configure(options, pool)

    def encode(
        self, image: Array, *, quality: float | None = None, timestamp: int | None = None
    ) -> bytes:
        """One frame."""
        return self._encode(image, False, quality, timestamp)[0]

    def encode_batch(
        self, images: Array, *, quality: Any = None, timestamp: Any = None
    ) -> list[bytes]:
        """A frame for each entry of the first axis, or of a list of equal arrays."""
        return self._encode(images, True, quality, timestamp)

    def encode_into(
        self,
        image: Array,
        out: bytearray | memoryview | Array,
        *,
        quality: float | None = None,
        timestamp: int | None = None,
    ) -> int:
        """Writes one frame to host memory, which spares a copy, and returns its size."""
        buffer = memoryview(out)
        if buffer.readonly:
            raise ValueError("out is read-only")
        memory, _arrays, addresses, placement = self._take(image, False)
        address, capacity = _room(HOST, buffer, 1, False)
        with self._pool.lock:
            context, stream = self._prepare_to_wait(memory, placement, timestamp)
            results = self._run(
                context, stream, addresses, placement, quality, timestamp, address, capacity, False
            )
        return int(RESULT.unpack(results)[0])

    def encode_async(
        self, image: Array, *, out: Array = None, quality: Any = None, timestamp: Any = None
    ) -> Encoded:
        """Queues the encoding of a GPU array on the current stream. The bytes stay on the GPU."""
        return self._enqueue(image, False, out, quality, timestamp)

    def encode_batch_async(
        self, images: Array, *, out: Array = None, quality: Any = None, timestamp: Any = None
    ) -> Encoded:
        """The same for a batch. Values for each frame are arrays on the GPU."""
        return self._enqueue(images, True, out, quality, timestamp)

    def _take(
        self, image: Array, batched: bool
    ) -> tuple[Memory, list[Array], list[int], Placement]:
        """The caller holds on to the arrays, which may be copies, until the library has them."""
        memory, arrays = adopt_all(image)
        layout = self._layout
        if batched and isinstance(image, list | tuple) and (layout is None or layout in CHANNELS):
            arrays = [_stack(memory, arrays)]
        used, addresses, placement = place(
            memory, arrays, layout, self._order, self._depth, batched, self._width
        )
        if used is not arrays:
            copy(memory, used, arrays)
        return memory, used, addresses, placement

    def _prepare(self, memory: Memory, stream: int, placement: Placement, stamps: bool) -> Context:
        context = self._context(memory, stream)
        setup = placement.format, self._options, stamps
        if setup == context.setup and placement.count <= context.batch:
            return context
        context = self._pool.for_setup(context, stream)
        options = self._options | {"timestamps": stamps}
        status, bound = _native.encode_setup(
            context.handle, placement.format, options, placement.count
        )
        if status == Status.LAYOUT:
            needs = "RGB input, lossy coding, and a matrix of 1, 4, 5, 6, 7 or 9 if any"
            raise error(status, f"sampling={SAMPLINGS[options['sampling']]!r} needs {needs}")
        if status:
            raise context.error(status)
        context.setup, context.batch = setup, placement.count
        context.capacity = min(bound, options.get("max_bytes", bound))
        return context

    def _prepare_to_wait(
        self, memory: Memory, placement: Placement, timestamp: Any
    ) -> tuple[Context, int]:
        if stream := memory.stream()[0]:
            refuse_capture(stream, "a call that waits: use encode_async()")
        return self._prepare(memory, stream, placement, timestamp is not None), stream

    @staticmethod
    def _run(
        context: Context,
        stream: int,
        addresses: list[int],
        placement: Placement,
        quality: Any,
        timestamp: Any,
        output: int,
        capacity: int,
        batched: bool,
    ) -> bytes:
        count, steering = placement.count, 0
        if quality is not None or timestamp is not None:
            controls = _controls(HOST, count, quality, timestamp)
            steering = HOST.address(controls)
        pixels = addresses, placement.planes
        status, results = _native.encode(
            context.handle, pixels, steering, count, output, capacity, stream
        )
        if status:
            check_results(results, batched, 1, status, context.cause(status))
        return results

    def _encode(self, image: Array, batched: bool, quality: Any, timestamp: Any) -> list[bytes]:
        memory, _arrays, addresses, placement = self._take(image, batched)
        with self._pool.lock:
            context, stream = self._prepare_to_wait(memory, placement, timestamp)
            room = context.capacity
            scratch, address = context.scratch(placement.count * room)
            results = self._run(
                context, stream, addresses, placement, quality, timestamp, address, room, batched
            )
            return [
                scratch[i * room : i * room + result[0]].tobytes()
                for i, result in enumerate(RESULT.iter_unpack(results))
            ]

    def _enqueue(
        self, image: Array, batched: bool, out: Array, quality: Any, timestamp: Any
    ) -> Encoded:
        """Temporary arrays come from the current stream's allocator, so dropping them is safe."""
        memory, arrays, addresses, placement = self._take(image, batched)
        if memory is HOST:
            raise TypeError("the asynchronous calls take arrays on a GPU")
        if self._options.get("pack"):
            raise ValueError("pack='zlib' runs on the host, so only the blocking calls offer it")
        count, (stream, queue), steering = placement.count, memory.stream(), 0
        results, controls = new_results(memory, count), None
        if quality is not None or timestamp is not None:
            controls = _controls(memory, count, quality, timestamp)
            steering = memory.address(controls)
        with self._pool.lock:
            context = self._prepare(memory, stream, placement, timestamp is not None)
            if out is None:
                capacity = context.capacity
                out = memory.empty((count, capacity) if batched else (capacity,), "uint8")
                output = memory.address(out)
            else:
                output, capacity = _room(memory, adopt_in(memory, out, True), count, batched)
            status = _native.encode_async(
                context.handle,
                (addresses, placement.planes),
                steering,
                count,
                output,
                capacity,
                memory.address(results),
                stream,
            )
            if status:
                raise context.error(status)
        hold_if_captured(
            memory, stream, context, image, arrays, controls, quality, timestamp, out, results
        )
        width, height, depth, sampling, alpha = placement.shape
        shape = width, height, depth, self._options.get("sampling", sampling), alpha
        return Encoded(memory, queue, results, batched, out, shape)


def _stack(memory: Memory, frames: list[Array]) -> Array:
    forms = {(memory.view(frame)[1][1], type_name(frame)) for frame in frames}
    if len(forms) > 1:
        raise ValueError(f"a batch's pictures must have one shape and type, not {sorted(forms)}")
    shape, dtype = forms.pop()
    stack = memory.empty((len(frames), *shape), dtype)
    copy(memory, list(stack), frames)
    return stack


def encode(
    image: Array, *, timestamp: int | None = None, **options: Unpack[EncodeOptions]
) -> bytes:
    """Encodes one picture. A GPU array is coded on its GPU, after the current stream's work.

    `image` is uint8 or uint16 of the shape (H, W), (H, W, C) or (C, H, W), or with a video
    `layout` a tuple of planes. The default quality is 90. EncodeOptions lists the options.
    """
    encoder = Encoder.__new__(Encoder)
    encoder._configure(_options.checked(options, _options.ENCODING), THREAD.encoding)
    return encoder._encode(image, False, None, timestamp)[0]
