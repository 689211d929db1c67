"""Encoding."""

from collections.abc import Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native, _options
from ._arrays import HOST, Array, Image, Memory, SupportsDLPack, adopt_in
from ._contexts import THREAD, Context, Pool
from ._errors import RESULT, check_results
from ._graphs import hold_if_captured
from ._inputs import Input, checked_timestamp, per_frame, room_for_frames, stream_to_wait_for
from ._mixed_encoder import MixedEncoder
from ._options import EncodeOptions
from ._pending import Encoded, new_results

Images: TypeAlias = Image | Sequence[Image]
"""An image whose arrays have a first axis of frames, or a list of images."""
_Qualities: TypeAlias = float | Sequence[float] | SupportsDLPack | None
_Timestamps: TypeAlias = int | Sequence[int] | SupportsDLPack | None
_KEEP_QUALITY = -1.0


def _controls(memory: Memory, count: int, quality: Any, timestamp: Any) -> Array:
    """dctile_controls for each frame: the timestamp, and the quality in the next four bytes."""
    controls = memory.empty((count, 2), "int64")
    with memory.current():
        controls[...] = 0
        if timestamp is not None:
            controls[:, 0] = per_frame(memory, count, "timestamp", timestamp, checked_timestamp)
        controls.view(memory.module.float32)[:, 2] = (
            _KEEP_QUALITY
            if quality is None
            else per_frame(memory, count, "quality", quality, _options.quality)
        )
    return controls


class Encoder(MixedEncoder):
    """Encodes with fixed options, and keeps its workspace from call to call.

    Pictures may change in size and type. Threads and streams may share an encoder, and then take
    turns. `quality` and `timestamp` of a call are a number, or in a batch also one for each frame.
    """

    def __init__(self, **options: Unpack[EncodeOptions]) -> None:
        self._configure(_options.checked(options, _options.ENCODING), Pool())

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
        address, capacity = room_for_frames(HOST, buffer, 1, False)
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

    def _prepare(self, taken: Input, stream: int, stamps: bool) -> Context:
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

    def _prepare_to_wait(self, taken: Input, timestamp: Any) -> tuple[Context, int]:
        stream = stream_to_wait_for(taken.memory)
        return self._prepare(taken, stream, timestamp is not None), stream

    @staticmethod
    def _run(
        context: Context,
        stream: int,
        taken: Input,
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
                output, capacity = room_for_frames(
                    memory, adopt_in(memory, out, True), count, batched
                )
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
