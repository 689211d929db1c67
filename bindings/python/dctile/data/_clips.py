"""The frames of clips."""

import array
import mmap
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._errors import Status, error
from .._frames import is_growing
from ._sources import Indices, Path, Samples, find_files, make_pieces


def _next_header(data: memoryview, at: int, wasted: int) -> tuple[int, int]:
    while True:
        status, at, _, wasted = _native.find_frame(data, at, len(data), wasted)
        if status != Status.TRUNCATED:
            return at, wasted
        at += 1


def _extents(data: memoryview, growing: bool) -> Iterator[tuple[int, int]]:
    """The offset and size of each frame, from the headers alone. Frames whose headers are damaged
    keep their numbers, and have the start of the damage."""
    at = before = wasted = 0
    while at < len(data):
        status, _, size, whole, _ = _native.read_shape(data[at:])
        if growing and (status == Status.TRUNCATED or not (status or whole)):
            return
        if status:
            end, wasted = _next_header(data, at + 1, wasted)
            lost = _native.count_lost(
                data[before:at], data[end:], data[at : at + _native.PEEK_SIZE], end - at
            )
            yield from [(at, min(end - at, 1 << 16))] * lost
            at = end
            continue
        end = min(at + size, len(data))
        if end < len(data) and _native.read_shape(data[end:])[0]:
            # If the frame has lost bytes, the next header comes early.
            following, wasted = _next_header(data, at + _native.peek(data[at:])[1], wasted)
            end = min(end, following)
        yield at, end - at
        before, at = at, end


class Clips(Samples):
    """Every frame of some .dcti clips. `paths` are files, folders, wildcards or ranges such as
    "camera-{0..7}.dcti". A frame's label is the index of its clip in `files`.
    """

    def __init__(self, paths: Path | Iterable[Path]) -> None:
        files, rows = find_files(paths, ".dcti"), array.array("q")
        for number, path in enumerate(files):
            with open(path, "rb") as file:
                start = file.read(_native.PEEK_SIZE)
                if start[4:8] == b"ftyp" or start[:4] == b"\x1a\x45\xdf\xa3":
                    raise error(
                        Status.NOT_DCTILE,
                        f"{path}: `dctile copy` makes a .dcti clip of MOV or Matroska",
                    )
                before, growing = len(rows), file.seek(0, os.SEEK_END) > 0 and is_growing(file)
                if start:
                    with (
                        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as pages,
                        memoryview(pages) as data,
                    ):
                        pages.madvise(mmap.MADV_RANDOM)
                        for extent in _extents(data, growing):
                            rows.extend((number, *extent))
                if len(rows) == before and not growing:
                    rows.extend((number, 0, len(start)))  # no frame, which a loader reports
        numbers, offsets, sizes = np.frombuffer(rows, np.int64).reshape(-1, 3).T
        super().__init__(files, make_pieces(numbers, offsets, sizes), numbers.copy())

    def frame_numbers(self, indices: Indices | int) -> NDArray[Any]:
        """Where these samples lie within their clips, counted from 0."""
        return np.asarray(indices - self.labels.searchsorted(self.labels[indices]))

    def name(self, index: int) -> str:
        return f"{self.files[self.labels[index]]}: frame {self.frame_numbers(index)}"
