"""What the asynchronous calls return: arrays on the device that a stream will fill."""

from typing import Any

from ._arrays import Array, Memory
from ._errors import RESULT, check_results
from ._layouts import Shape

_RESULT_WORDS = RESULT.size // 8


def new_results(memory: Memory, count: int) -> Array:
    return memory.empty((count, _RESULT_WORDS), "int64")


class _Pending:
    """Like any array on a GPU, its contents are ready on the stream that made it."""

    def __init__(self, memory: Memory, stream: Any, results: Array, batched: bool) -> None:
        self._memory, self._stream, self._results, self._batched = memory, stream, results, batched

    @property
    def statuses(self) -> Array:
        """Each frame's Status, as int32 on the device."""
        return self._results.view(self._memory.module.int32)[:, 2]

    def _check(self, stacklevel: int) -> bytes:
        # The copy then waits for the current stream, on which a graph may be replaying.
        with self._memory.current():
            self._stream.synchronize()
        results: bytes = self._memory.to_numpy(self._results).tobytes()
        check_results(results, self._batched, stacklevel + 1)
        return results


class Encoded(_Pending):
    """Coded frames on the device."""

    data: Array
    """uint8 on the device: a frame and unused room after it, or a row like that for each frame."""

    def __init__(
        self,
        memory: Memory,
        stream: Any,
        results: Array,
        batched: bool,
        data: Array,
        shapes: list[Shape],
        signed: bool,
    ) -> None:
        super().__init__(memory, stream, results, batched)
        self.data, self._signed = data, signed
        self._shapes = shapes  # one for all frames, or one for each

    @property
    def sizes(self) -> Array:
        """Each frame's bytes, as int64 on the device."""
        return self._results[:, 0]

    def check(self) -> None:
        """Waits for the work, and raises the first frame's error."""
        self._check(2)

    def tolist(self) -> list[bytes]:
        """Does check(), and copies each frame's bytes to the host."""
        sizes = [size for size, *_ in RESULT.iter_unpack(self._check(2))]
        rows = self.data if self._batched else self.data[None]
        frames = self._memory.to_numpy(rows[:, : max(sizes)])
        return [frame[:size].tobytes() for frame, size in zip(frames, sizes, strict=True)]

    def tobytes(self) -> bytes:
        """The same, joined as in a file."""
        return b"".join(self.tolist())


class Decoded(_Pending):
    """Decoded pixels on the device."""

    pixels: Array
    """The array, the tuple of planes, or a list of those. A frame that failed has any pixels."""

    def __init__(
        self,
        memory: Memory,
        stream: Any,
        results: Array,
        batched: bool,
        pixels: Array,
        source: Encoded | None,
    ) -> None:
        super().__init__(memory, stream, results, batched)
        self.pixels = pixels
        self._source = source

    def check(self) -> None:
        """Waits for the work, and raises the first error in encoding or decoding."""
        # A frame that failed to encode leaves whatever was in its room, perhaps an older frame.
        if self._source:
            self._source._check(2)
        self._check(2)
