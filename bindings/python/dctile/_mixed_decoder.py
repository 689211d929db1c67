"""The part of a decoder that takes frames of different shapes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native, _signed, _tensors
from ._arrays import HOST, Array, Memory, named
from ._batches import Frames, host_results, parts
from ._contexts import Coder, Pool, refuse_capture
from ._errors import RESULT, Status
from ._graphs import hold_if_captured
from ._layouts import copy
from ._outputs import Output
from ._pending import new_results


class Outcome(NamedTuple):
    """Of a call that has waited, its results are on the host, and otherwise on the device."""

    pixels: Array
    results: Array
    status: int = Status.OK
    cause: str = ""


class MixedDecoder(Coder):
    """With `queued` the frames lie on the device and the work is only queued, in parts of at most
    so many pixels."""

    def _configure(self, options: dict[str, Any], pool: Pool) -> None:
        self._to: str = options.pop("to", "numpy")
        super()._configure(options, pool)
        self._wanted = self._layout, self._order, tuple(options.items())

    def _own_memory(self) -> Memory:
        return named(self._to, self._device, self._backend in ("cpu", "reference"))

    def _call(
        self,
        memory: Memory,
        frames: Frames,
        queued: int,
        call: Callable[["_native._Turn", int, int, slice], int],
        *used: object,
    ) -> Outcome:
        """`call` takes the addresses of a part's frames and shapes, and which part that is."""
        count, stream = len(frames.places), memory.stream()[0]
        places = HOST.address(frames.places)
        if not queued:
            if stream:
                refuse_capture(stream, "a call that waits: use decode_async()")
            results = host_results(count)
            with self._pool.lock:
                context = self._context(memory, stream)
                status = call(
                    (context.handle, HOST.address(results), stream, False),
                    places,
                    0,
                    slice(0, count),
                )
                return Outcome(None, results, status, context.cause(status))
        results, shapes = new_results(memory, count), np.ascontiguousarray(frames.headers["shape"])
        each = list(parts(frames.sizes(), queued))
        with self._pool.lock:
            context = self._context_within(
                memory, stream, count, max(pixels for *_, pixels in each)
            )
            for first, end, _ in each:
                turn = context.handle, memory.address(results) + first * RESULT.size, stream, True
                if status := call(
                    turn,
                    places + first * frames.places.strides[0],
                    HOST.address(shapes) + first * shapes.strides[0],
                    slice(first, end),
                ):
                    raise context.error(status)
        hold_if_captured(memory, stream, context, results, *used)
        return Outcome(None, results)

    def _to_outputs(
        self, memory: Memory, frames: Frames, outputs: list[Output], queued: int = 0
    ) -> Outcome:
        """The outputs have a picture for each frame between them."""
        pictures = [picture for output in outputs for picture in output.pictures()]
        outcome = self._call(
            memory,
            frames,
            queued,
            lambda turn, places, shapes, part: _native.decode_pictures(
                turn, places, shapes, self._options, pictures[part]
            ),
            outputs,
        )
        return outcome._replace(pixels=[output.finish() for output in outputs])

    def _to_list(self, memory: Memory, frames: Frames, queued: int = 0) -> Outcome:
        headers = zip(
            frames.headers["shape"].tolist(), frames.headers["signed"].tolist(), strict=True
        )
        outputs = [
            Output(memory, [], tuple(shape), signed, 1, False, self._wanted)
            for shape, signed in headers
        ]
        return self._to_outputs(memory, frames, outputs, queued)

    def _to_tensor(
        self,
        memory: Memory | None,
        frames: Frames,
        options: Mapping[str, Any],
        out: Array = None,
        queued: int = 0,
        whole: Sequence[int] = (),
    ) -> Outcome:
        """Without a memory, `out` or else the decoder's options choose it."""
        if out is not None:
            options = {"dtype": getattr(out, "dtype", None), **options}
            found, array = _tensors.adopt_tensor(out)
            if memory not in (None, found):
                raise ValueError(f"the arrays must lie together, not in {memory} and in {found}")
            memory = found
        memory = memory or self._own_memory()
        crops = _tensors.crops_of(frames, options, whole)
        form = _tensors.form_of(
            frames, crops, options, self._layout, self._order, self._options, whole
        )
        if out is None:
            for_torch = memory.name == "PyTorch" or (memory is HOST and self._to == "torch")
            array, out = _tensors.new_tensor(memory, form, for_torch)
            room = array
        else:
            room = _tensors.room_in(memory, array, out, form)
        address, step = memory.address(room), form.picture_bytes

        def call(turn: "_native._Turn", places: int, shapes: int, part: slice) -> int:
            own, tensor = crops[part], (address + part.start * step, *form.members)
            return _native.decode_tensor(
                turn, places, shapes, HOST.address(own), len(own), form.options, tensor
            )

        outcome = self._call(memory, frames, queued, call, room, array)
        if room is not array:
            copy(memory, [array], [room])
        if form.dtype == "int16":
            _signed.lowered(memory, array)
        return outcome._replace(pixels=out)
