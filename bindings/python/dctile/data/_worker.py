"""From some samples' files to their tensor. A worker makes one batch at a time."""

import contextlib
import dataclasses
import importlib
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arrays import HOST, Array, Memory
from .._batches import Frames
from .._decoder import Decoder
from .._errors import Error, Status, error, statuses_of
from .._mixed_decoder import Outcome
from ._sources import Indices, Samples

# Each worker has a workspace for so many, and goes through a larger batch in parts.
_QUEUED_PIXELS = 2**24
# These say nothing against a sample.
_OWN_FAILURES = Status.MEMORY, Status.CUDA, Status.NO_CUDA, Status.POINTER


class Made(NamedTuple):
    images: Array
    """None if no sample was left."""
    indices: Indices
    failures: dict[int, Exception]
    """By sample, of those that were left out."""


@dataclasses.dataclass
class Worker:
    """On a GPU it has pinned memory and a stream of its own, so that one worker's upload overlaps
    another's decoding, and both the caller's work."""

    decoder: Decoder
    memory: Memory
    max_pixels: int

    def __post_init__(self) -> None:
        self._room: NDArray[np.uint8] = np.empty(0, np.uint8)
        self._pinned: Any = None
        self._on_own_stream: Callable[[], contextlib.AbstractContextManager[object]] = (
            contextlib.nullcontext
        )
        if self.memory is not HOST:
            cuda = self.memory.module.cuda
            stream = cuda.Stream(self.memory.device)
            self._on_own_stream = lambda: cuda.stream(stream)

    def _grow(self, size: int, kept: int) -> None:
        if self.memory is HOST:
            room = np.empty(size, np.uint8)
        else:
            torch = importlib.import_module("torch")
            self._pinned = torch.empty(size, dtype=torch.uint8, pin_memory=True)
            room = self._pinned.numpy()
        room[:kept] = self._room[:kept]
        self._room = room

    def _read(self, samples: Samples, indices: Indices) -> tuple[Frames, NDArray[np.int64]]:
        """Also gives each sample's errno."""
        paths, pieces = samples._locate(indices)
        done = used = 0
        while (done := done + _native.read_pieces(paths, pieces[done:], self._room, used)) < len(
            pieces
        ):
            used = int(pieces["size"][:done].sum())
            self._grow(max(used + int(pieces["size"][done]), 2 * len(self._room), 1 << 20), used)
        places = np.stack([pieces["offset"] + self._room.ctypes.data, pieces["size"]], 1)
        return Frames.on_host(places.view(np.uint64)), pieces["error"]

    def _decode(self, frames: Frames, options: dict[str, Any]) -> Outcome:
        """Frames that zlib has packed need the host."""
        if self.memory is HOST or not frames.headers["indexed"].all():
            return self.decoder._to_tensor(self.memory, frames, options)
        start = self._room.ctypes.data
        coded = self.memory.empty((int(frames.places[-1].sum()) - start,), "uint8")
        coded.copy_(self._pinned[: len(coded)], non_blocking=True)
        places = frames.places.copy()
        places[:, 0] += np.uint64((self.memory.address(coded) - start) % 2**64)
        outcome = self.decoder._to_tensor(
            self.memory, Frames(places, frames.headers), options, queued=_QUEUED_PIXELS
        )
        return outcome._replace(results=self.memory.to_numpy(outcome.results))

    def send(self, labels: NDArray[np.int64]) -> Array:
        """To where the images are. They have arrived when this returns."""
        with self._on_own_stream():
            return self.memory.asarray(labels, "int64")

    def make(
        self, samples: Samples, indices: Indices, ask: Callable[[Frames, Indices], dict[str, Any]]
    ) -> Made:
        """`ask` gives the TensorOptions for the frames that have good headers, and their places in
        the batch. The images are complete when this returns."""
        with self._on_own_stream():
            frames, errnos = self._read(samples, indices)
            headers = frames.headers
            statuses = np.where(
                headers["whole"] | (headers["status"] != 0), headers["status"], Status.TRUNCATED
            )
            statuses[frames.sizes().prod(1) > self.max_pixels] = Status.LIMIT
            images, good = None, np.flatnonzero(statuses == 0)
            if len(good):
                frames = frames if len(good) == len(indices) else frames.only(good)
                try:
                    images, results, status, cause = self._decode(frames, ask(frames, good))
                except Error as failure:
                    raise (
                        failure
                        if failure.frame is None
                        else _named(failure, samples.name(indices[good[failure.frame]]))
                    ) from None
                statuses[good] = decoded = statuses_of(results.tobytes())
                if status in _OWN_FAILURES or (status and not decoded.any()):
                    raise error(status, cause)
                if decoded.any():
                    images = images[np.flatnonzero(decoded == 0)]
                    if self.memory is not HOST:
                        self.memory.stream()[1].synchronize()
        failures: dict[int, Exception] = {}
        for at in np.flatnonzero(statuses).tolist():
            index, number = int(indices[at]), int(errnos[at])
            if statuses[at] in _OWN_FAILURES:
                raise error(statuses[at])
            name = samples.name(index)
            failures[index] = (
                OSError(number, os.strerror(number), name) if number else error(statuses[at], name)
            )
        kept = indices[statuses == 0]
        return Made(images if len(kept) else None, kept, failures)


def _named(failure: Error, name: str) -> Error:
    """In place of its frame's index in the batch."""
    detail = str(failure).partition(" (")[2].removesuffix(")")
    return error(failure.status, f"{name}: {detail}")
