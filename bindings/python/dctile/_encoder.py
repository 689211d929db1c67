"""Encoding."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native, _options, _signed
from ._arrays import HOST, Array, Image, Memory, SupportsDLPack, adopt_all, adopt_in, type_name
from ._batches import QUEUED_PIXELS, host_results, parts
from ._contexts import THREAD, Coder, Context, Pool, refuse_capture
from ._errors import RESULT, Status, check_results, error
from ._graphs import hold_if_captured
from ._info import SAMPLINGS, Metadata, integer
from ._layouts import CHANNELS, Placement, Shape, check_count, copy, place
from ._options import EncodeOptions
from ._pending import Encoded, new_results

Images: TypeAlias = Image | Sequence[Image]
"""An image whose arrays have a first axis of frames, or a list of images."""
_Qualities: TypeAlias = float | Sequence[float] | SupportsDLPack | None
_Timestamps: TypeAlias = int | Sequence[int] | SupportsDLPack | None
_KEEP_QUALITY = -1.0
_NO_METADATA = Metadata()._fields


class _Input(NamedTuple):
    """Whoever has it holds on to the arrays, which may be copies, until the library has them."""

    memory: Memory
    arrays: list[Array]
    addresses: list[int]
    placement: Placement
    signed: bool

    def picture(self, timestamp: int | None) -> "_native._Picture":
        return self.placement.format, (self.addresses, self.placement.planes), timestamp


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
        if "metadata" in options:
            options["metadata"] = _signed.marked(options["metadata"], False)
        super()._configure(options, pool)

    def encode(
        self, image: Image, *, quality: float | None = None, timestamp: int | None = None
    ) -> bytes:
        """One frame."""
        return self._encode(image, False, quality, timestamp)[0]

    def encode_batch(
        self, images: Images, *, quality: _Qualities = None, timestamp: _Timestamps = None
    ) -> list[bytes]:
        """A frame for each entry of the first axis, or for each of a list of any pictures."""
        if inputs := self._take_mixed(images):
            return self._encode_mixed(inputs, quality, timestamp)
        return self._encode(images, True, quality, timestamp)

    def encode_into(
        self,
        image: Image,
        out: bytearray | memoryview | NDArray[np.uint8],
        *,
        quality: float | None = None,
        timestamp: int | None = None,
    ) -> int:
        """Writes one frame to host memory, which spares a copy, and returns its size."""
        buffer = memoryview(out)  # type: ignore[arg-type,unused-ignore]
        if buffer.readonly:
            raise ValueError("out is read-only")
        taken = self._take(image, False)
        address, capacity = _room(HOST, buffer, 1, False)
        with self._pool.lock:
            context, stream = self._prepare_to_wait(taken, timestamp)
            results = self._run(
                context, stream, taken, quality, timestamp, address, capacity, False
            )
        return int(RESULT.unpack(results)[0])

    def encode_async(
        self,
        image: Image,
        *,
        out: SupportsDLPack | None = None,
        quality: _Qualities = None,
        timestamp: _Timestamps = None,
    ) -> Encoded:
        """Queues the encoding of a GPU array on the current stream. The bytes stay on the GPU."""
        return self._enqueue(image, False, out, quality, timestamp)

    def encode_batch_async(
        self,
        images: Images,
        *,
        out: SupportsDLPack | None = None,
        quality: _Qualities = None,
        timestamp: _Timestamps = None,
    ) -> Encoded:
        """The same for a batch. Values for each frame are arrays on the GPU. Pictures that differ
        have one quality, and their timestamps on the host."""
        if inputs := self._take_mixed(images):
            return self._enqueue_mixed(inputs, out, quality, timestamp)
        return self._enqueue(images, True, out, quality, timestamp)

    def _take(self, image: Array, batched: bool) -> _Input:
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
        return _Input(memory, used, addresses, placement, signed)

    def _options_for(self, signed: bool) -> dict[str, Any]:
        if not signed:
            return self._options
        return self._options | {
            "metadata": _signed.marked(self._options.get("metadata", _NO_METADATA), True)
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

    # ---- Pictures that are alike ----

    def _prepare(self, taken: _Input, stream: int, stamps: bool) -> Context:
        context, placement = self._context(taken.memory, stream), taken.placement
        setup = placement.format, self._options, stamps, taken.signed
        if setup == context.setup and placement.count <= context.batch:
            return context
        context = self._pool.for_setup(context, stream)
        options = self._options_for(taken.signed) | {"timestamps": stamps}
        status, bound = _native.encode_setup(
            context.handle, placement.format, options, placement.count
        )
        self._refuse_sampling(status)
        if status:
            raise context.error(status)
        context.setup, context.batch = setup, placement.count
        context.capacity = min(bound, options.get("max_bytes", bound))
        return context

    def _prepare_to_wait(self, taken: _Input, timestamp: Any) -> tuple[Context, int]:
        stream = _stream_to_wait_for(taken.memory)
        return self._prepare(taken, stream, timestamp is not None), stream

    @staticmethod
    def _run(
        context: Context,
        stream: int,
        taken: _Input,
        quality: Any,
        timestamp: Any,
        output: int,
        capacity: int,
        batched: bool,
    ) -> bytes:
        count, steering = taken.placement.count, 0
        if quality is not None or timestamp is not None:
            controls = _controls(HOST, count, quality, timestamp)
            steering = HOST.address(controls)
        pixels = taken.addresses, taken.placement.planes
        status, results = _native.encode(
            context.handle, pixels, steering, count, output, capacity, stream
        )
        if status:
            check_results(results, batched, 1, status, context.cause(status))
        return results

    def _encode(self, image: Array, batched: bool, quality: Any, timestamp: Any) -> list[bytes]:
        taken = self._take(image, batched)
        with self._pool.lock:
            context, stream = self._prepare_to_wait(taken, timestamp)
            room = context.capacity
            scratch, address = context.scratch(taken.placement.count * room)
            results = self._run(context, stream, taken, quality, timestamp, address, room, batched)
            return [
                scratch[i * room : i * room + result[0]].tobytes()
                for i, result in enumerate(RESULT.iter_unpack(results))
            ]

    def _enqueue(
        self, image: Array, batched: bool, out: Array, quality: Any, timestamp: Any
    ) -> Encoded:
        """Temporary arrays come from the current stream's allocator, so dropping them is safe."""
        memory, arrays, addresses, placement, signed = taken = self._take(image, batched)
        self._refuse_to_queue(memory)
        count, (stream, queue), steering = placement.count, memory.stream(), 0
        results, controls = new_results(memory, count), None
        if quality is not None or timestamp is not None:
            controls = _controls(memory, count, quality, timestamp)
            steering = memory.address(controls)
        with self._pool.lock:
            context = self._prepare(taken, stream, timestamp is not None)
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
        return Encoded(memory, queue, results, batched, out, [self._coded_shape(placement)], signed)

    # ---- Pictures that differ ----

    def _take_mixed(self, images: Any) -> list[_Input]:
        """None, unless this is a list of arrays that differ, or of tuples of planes."""
        if not isinstance(images, list | tuple) or not images:
            return []
        if not isinstance(images[0], list | tuple):
            forms = {(tuple(getattr(each, "shape", ())), type_name(each)) for each in images}
            if len(forms) == 1 or not (self._layout is None or self._layout in CHANNELS):
                return []
        check_count(len(images))
        inputs = [self._take(image, False) for image in images]
        if len(memories := {str(each.memory) for each in inputs}) > 1:
            raise ValueError(
                f"the arrays must lie together, not in {' and in '.join(sorted(memories))}"
            )
        return inputs

    def _plan_mixed(
        self, inputs: list[_Input], timestamp: Any
    ) -> tuple[list["_native._Picture"], list[int]]:
        """The pictures, and the most bytes that each takes."""
        stamps = (
            None
            if timestamp is None
            else _per_frame(HOST, len(inputs), "timestamp", timestamp, _timestamp)
        )
        stamps = stamps if isinstance(stamps, list) else [stamps] * len(inputs)
        pictures, bounds = list(map(_Input.picture, inputs, stamps)), list[int]()
        for taken, picture in zip(inputs, pictures, strict=True):
            status, bound = _native.picture_bound(picture, self._options_for(taken.signed))
            self._refuse_sampling(status)
            if status:
                raise error(status, frame=len(bounds))
            bounds.append(min(bound, self._options.get("max_bytes", bound)))
        return pictures, bounds

    def _encode_mixed(self, inputs: list[_Input], quality: Any, timestamp: Any) -> list[bytes]:
        """The pictures of a call share their options, so it takes a call for each quality and
        sign."""
        memory, count = inputs[0].memory, len(inputs)
        pictures, bounds = self._plan_mixed(inputs, timestamp)
        qualities = (
            None
            if quality is None
            else _per_frame(HOST, count, "quality", quality, _options.quality)
        )
        calls: dict[tuple[float | None, bool], list[int]] = {}
        for i, taken in enumerate(inputs):
            calls.setdefault(
                (qualities[i] if isinstance(qualities, list) else qualities, taken.signed), []
            ).append(i)
        stream, results = _stream_to_wait_for(memory), host_results(count)
        with self._pool.lock:
            context = self._context(memory, stream)
            scratch, address = context.scratch(sum(bounds))
            starts = np.cumsum(bounds) - bounds
            rooms = np.stack([starts + address, bounds], 1)
            for (own, signed), which in calls.items():
                options = self._options_for(signed) | ({} if own is None else {"quality": own})
                outputs, part = rooms[which], host_results(len(which))
                turn = context.handle, HOST.address(part), stream, False
                status = _native.encode_pictures(
                    turn, [pictures[i] for i in which], options, HOST.address(outputs)
                )
                results[which] = part
                if status:
                    check_results(results.tobytes(), True, 1, status, context.cause(status))
            return [
                scratch[at : at + size].tobytes()
                for at, size in zip(starts.tolist(), results[:, 0].tolist(), strict=True)
            ]

    def _enqueue_mixed(
        self, inputs: list[_Input], out: Array, quality: Any, timestamp: Any
    ) -> Encoded:
        memory, count, signed = inputs[0].memory, len(inputs), inputs[0].signed
        self._refuse_to_queue(memory)
        if any(each.signed != signed for each in inputs):
            raise TypeError("a batch that is queued cannot have both int16 and unsigned pictures")
        options = self._options_for(signed) | (
            {} if quality is None else {"quality": _options.quality("quality", quality)}
        )
        pictures, bounds = self._plan_mixed(inputs, timestamp)
        out = memory.empty((count, max(bounds)), "uint8") if out is None else out
        address, capacity = _room(memory, adopt_in(memory, out, True), count, True)
        rooms = np.stack([address + capacity * np.arange(count), np.full(count, capacity)], 1)
        shapes = [self._coded_shape(each.placement) for each in inputs]
        each = list(parts(np.array(shapes)[:, :2], QUEUED_PIXELS))
        metadata = count * sum(map(len, options.get("metadata", _NO_METADATA)[:3]))
        results, (stream, queue) = new_results(memory, count), memory.stream()
        with self._pool.lock:
            context = self._context_within(
                memory, stream, count, max(pixels for *_, pixels in each), metadata, options
            )
            for first, end, _ in each:
                turn = context.handle, memory.address(results) + first * RESULT.size, stream, True
                if status := _native.encode_pictures(
                    turn, pictures[first:end], options, HOST.address(rooms[first:end])
                ):
                    raise context.error(status)
        hold_if_captured(memory, stream, context, inputs, out, results)
        return Encoded(memory, queue, results, True, out, shapes, signed)


def _stream_to_wait_for(memory: Memory) -> int:
    if stream := memory.stream()[0]:
        refuse_capture(stream, "a call that waits: use encode_async()")
    return stream


def _stack(memory: Memory, frames: list[Array]) -> Array:
    stack = memory.empty((len(frames), *memory.view(frames[0])[1][1]), type_name(frames[0]))
    copy(memory, list(stack), frames)
    return stack


def encode(
    image: Image, *, timestamp: int | None = None, **options: Unpack[EncodeOptions]
) -> bytes:
    """Encodes one picture. A GPU array is coded on its GPU, after the current stream's work.

    `image` is uint8, uint16 or int16 of the shape (H, W), (H, W, C) or (C, H, W), or with a video
    `layout` a tuple of planes. The default quality is 90. EncodeOptions lists the options.
    """
    encoder = Encoder.__new__(Encoder)
    encoder._configure(_options.checked(options, _options.ENCODING), THREAD.encoding)
    return encoder._encode(image, False, None, timestamp)[0]
