"""Batches of frames of any shapes, as the arrays that the library takes, and their calls."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import HOST
from ._errors import RESULT, Status, error
from ._info import SAMPLINGS, Bytes, Source, read_start
from ._layouts import Layout, Shape, check_count

_T = TypeVar("_T")
_TILE = 32
_GRAY = SAMPLINGS.index("gray")

HEADER = np.dtype(
    [
        ("shape", np.uint32, 5),  # dctile_shape; zeros unless the status is OK
        ("status", np.int32),
        ("size", np.uint32),
        ("orientation", np.uint8),
        ("whole", np.bool_),  # all of the frame is there
        ("indexed", np.bool_),
        ("signed", np.bool_),
    ]
)

QUEUED_PIXELS = 2**26
"""A batch of more is queued in parts, which bounds the workspace."""


def bytes_of(data: Source) -> Bytes:
    """The test for bytes comes first because it is many times quicker."""
    if type(data) is not bytes and isinstance(data, str | os.PathLike):
        return read_start(data, True)
    return data


def listed(frames: Iterable[Source]) -> tuple[Bytes, ...]:
    if isinstance(frames, bytes | bytearray | memoryview | str | os.PathLike):
        raise TypeError("expected several frames: dctile.frames() splits a file's bytes")
    found: tuple[Any, ...] = tuple(frames)
    if set(map(type, found)) != {bytes}:
        found = tuple(map(bytes_of, found))
    check_count(len(found))
    return found


class Frames(NamedTuple):
    """Where frames lie, and what they are. Whoever makes one keeps their memory alive."""

    places: NDArray[np.uint64]
    """dctile_bytes: a row of an address and a size for each."""
    headers: NDArray[Any]

    @classmethod
    def on_host(cls, places: NDArray[np.uint64]) -> Self:
        return cls(
            places, np.frombuffer(_native.read_headers(HOST.address(places), len(places)), HEADER)
        )

    @classmethod
    def described(
        cls, places: NDArray[np.uint64], shapes: Sequence[Shape], signed: Sequence[bool]
    ) -> Self:
        headers = np.zeros(len(places), HEADER)
        headers["shape"], headers["whole"], headers["signed"] = shapes, True, signed
        return cls(places, headers)

    def only(self, which: Any) -> "Frames":
        return Frames(self.places[which], self.headers[which])

    def sizes(self, upright: bool = False) -> NDArray[np.int64]:
        """The width and height of each."""
        sizes: NDArray[np.int64] = self.headers["shape"][:, :2].astype(np.int64)
        if upright and (sideways := self.headers["orientation"] >= 5).any():
            sizes[sideways] = sizes[sideways, ::-1]
        return sizes

    def common_layout(self) -> Layout:
        """The one that loses nothing of any frame."""
        *_, sampling, alpha = self.headers["shape"].max(0)
        return usual_layout(sampling, alpha)

    def deepest(self) -> int:
        return int(self.headers["shape"][:, 2].max())

    def are_signed(self) -> bool:
        signed = self.headers["signed"]
        if (count := np.count_nonzero(signed)) and count < np.count_nonzero(
            self.headers["status"] == 0
        ):
            raise error(
                Status.SHAPE, "the batch has signed and unsigned frames", int(signed.argmax())
            )
        return bool(count)

    def refuse_unread(self, cut_too: bool) -> None:
        """Raises for the first frame without a header. Whatever size a frame claims, nothing should
        be allocated for it unless its bytes are there."""
        wrong = ~self.headers["whole"] if cut_too else self.headers["status"]
        if wrong.any():
            frame = int(wrong.nonzero()[0][0])
            raise error(self.headers["status"][frame] or Status.TRUNCATED, frame=frame)

    def with_stand_ins(self) -> tuple["Frames", dict[int, int]]:
        """Puts a header without slices, which is concealed whole, in place of each frame that has
        no good one. Also gives those frames' statuses."""
        statuses = self.headers["status"]
        lost = np.flatnonzero((statuses != Status.OK) & (statuses != Status.VERSION))
        if not len(lost) or statuses.all():
            return self, {}
        places, good = self.places.copy(), int(statuses.argmin())
        places[lost] = places[good, 0], self.headers["size"][good]
        return Frames.on_host(places), dict(
            zip(lost.tolist(), statuses[lost].tolist(), strict=True)
        )


def usual_layout(sampling: int, alpha: int) -> Layout:
    if sampling == _GRAY:
        return "gray_alpha" if alpha else "gray"
    return "rgba" if alpha else "rgb"


def with_frames(frames: tuple[Bytes, ...], work: Callable[[Frames], _T]) -> _T:
    return _native.with_frames(
        frames, lambda places: work(Frames.on_host(np.frombuffer(places, np.uint64).reshape(-1, 2)))
    )


def host_results(count: int) -> NDArray[np.int64]:
    return np.zeros((count, RESULT.size // 8), np.int64)


def parts(sizes: NDArray[np.int64], most: int) -> Iterator[tuple[int, int, int]]:
    """The first and the end of each part of at most so many pixels, or else of one picture, and its
    pixels as a set-up counts them."""
    ends = np.cumsum((-(-sizes // _TILE) * _TILE).prod(1))
    first = before = 0
    while first < len(ends):
        end = max(int(ends.searchsorted(before + most, "right")), first + 1)
        yield first, end, max(int(ends[end - 1]) - before, 1)
        first, before = end, int(ends[end - 1])
