"""The part of an encoder that takes pictures of different shapes."""

from typing import Any

import numpy as np

from . import _native, _options
from ._arrays import HOST, Array, adopt_in, type_name
from ._batches import QUEUED_PIXELS, host_results, parts
from ._errors import RESULT, check_results, error
from ._graphs import hold_if_captured
from ._inputs import (
    NO_METADATA,
    Input,
    InputTaker,
    checked_timestamp,
    per_frame,
    room_for_frames,
    stream_to_wait_for,
)
from ._layouts import CHANNELS, check_count
from ._pending import Encoded, new_results


class MixedEncoder(InputTaker):
    def _take_mixed(self, images: Any) -> list[Input]:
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
        self, inputs: list[Input], timestamp: Any
    ) -> tuple[list["_native._Picture"], list[int]]:
        """The pictures, and the most bytes that each takes."""
        stamps = (
            None
            if timestamp is None
            else per_frame(HOST, len(inputs), "timestamp", timestamp, checked_timestamp)
        )
        stamps = stamps if isinstance(stamps, list) else [stamps] * len(inputs)
        pictures, bounds = list(map(Input.picture, inputs, stamps)), list[int]()
        for taken, picture in zip(inputs, pictures, strict=True):
            status, bound = _native.picture_bound(picture, self._options_for(taken.signed))
            self._refuse_sampling(status)
            if status:
                raise error(status, frame=len(bounds))
            bounds.append(min(bound, self._options.get("max_bytes", bound)))
        return pictures, bounds

    def _encode_mixed(self, inputs: list[Input], quality: Any, timestamp: Any) -> list[bytes]:
        """The pictures of a call share their options, so it takes a call for each quality and
        sign."""
        memory, count = inputs[0].memory, len(inputs)
        pictures, bounds = self._plan_mixed(inputs, timestamp)
        qualities = (
            None
            if quality is None
            else per_frame(HOST, count, "quality", quality, _options.quality)
        )
        calls: dict[tuple[float | None, bool], list[int]] = {}
        for i, taken in enumerate(inputs):
            calls.setdefault(
                (qualities[i] if isinstance(qualities, list) else qualities, taken.signed), []
            ).append(i)
        stream, results = stream_to_wait_for(memory), host_results(count)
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
        self, inputs: list[Input], out: Array, quality: Any, timestamp: Any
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
        address, capacity = room_for_frames(memory, adopt_in(memory, out, True), count, True)
        rooms = np.stack([address + capacity * np.arange(count), np.full(count, capacity)], 1)
        shapes = [self._coded_shape(each.placement) for each in inputs]
        each = list(parts(np.array(shapes)[:, :2], QUEUED_PIXELS))
        metadata = count * sum(map(len, options.get("metadata", NO_METADATA)[:3]))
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
