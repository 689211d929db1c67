"""Splitting a file into its frames.

Nothing is allocated on a frame's word alone: the buffer grows only as bytes arrive.
"""

import io
import os
import warnings
from collections.abc import Iterator
from typing import IO, Any

from . import _native
from ._errors import Status, damage, error
from ._info import Bytes

MAGIC = _native.MAGIC.encode()
_PIECE = 1 << 20
_SEARCH_WINDOW = 1 << 12  # small, so that a search on a live pipe waits for little


class Reader:
    """The bytes ahead in a file, of which it reads no more than it is asked for."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._wasted = 0
        self.ahead = bytearray()
        self.position = 0

    def fill(self, size: int) -> bool:
        while len(self.ahead) < size:
            piece = self._file.read(min(size - len(self.ahead), _PIECE))
            if not piece:
                return False
            self.ahead += piece
        return True

    def take(self, size: int) -> bytes:
        taken = bytes(memoryview(self.ahead)[:size])
        del self.ahead[:size]
        self.position += len(taken)
        return taken

    def header(self) -> tuple[int, int, int]:
        """The status of the next header, its size and its frame's."""
        self.fill(_native.PEEK_SIZE)
        status, size = _native.peek(self.ahead)
        if status:
            return status, 0, 0
        self.fill(size)
        status, _, frame_size, *_ = _native.read_shape(self.ahead)
        return status, size, frame_size

    def find_header(self, at: int, end: int) -> int:
        """The first place from `at` on where a good header begins, or else `end`."""
        while True:
            status, at, needed, self._wasted = _native.find_frame(self.ahead, at, end, self._wasted)
            if status != Status.TRUNCATED:
                return at
            if not self.fill(needed):
                at += 1

    def reach(self, size: int) -> int:
        """The size of the next frame, which is more than it claims if bytes were repeated."""
        if not _native.frame_extent(self.ahead, size)[0]:
            return size
        end = window = size
        while end == window < 2 * size:
            window = min(window + _SEARCH_WINDOW, 2 * size)
            self.fill(window)
            end = self.find_header(end, min(window, len(self.ahead)))
        return max(size, _native.frame_extent(self.ahead, end)[1])

    def skip_to_header(self) -> None:
        self.take(1)
        while self.fill(_SEARCH_WINDOW) or self.ahead:
            window = min(len(self.ahead), _SEARCH_WINDOW)
            if len(self.take(self.find_header(0, window))) < window:
                break


def is_growing(file: IO[bytes]) -> bool:
    """At the end of a file: whether the command is recording into it, or has just added to it."""
    try:
        descriptor, position = file.fileno(), file.tell()
    except (AttributeError, OSError):
        return False
    try:
        os.lockf(descriptor, os.F_TEST, 0)
    except OSError as failure:
        return isinstance(failure, PermissionError | BlockingIOError)
    return (
        isinstance(file, io.BufferedReader | io.FileIO) and os.fstat(descriptor).st_size > position
    )


def _pass_damage(reader: Reader, status: int, index: int, before: bytes) -> int:
    """Moves on to the next good header with a warning, and returns how many frames were lost."""
    offset, start = reader.position, bytes(reader.ahead[: _native.PEEK_SIZE])
    reader.skip_to_header()
    size = reader.position - offset
    count = _native.count_lost(before, reader.ahead, start, size)
    lost = {0: f"stray bytes lie before frame {index}", 1: f"frame {index} is lost"}.get(
        count, f"frames {index} to {index + count - 1} are taken as lost"
    )
    skipped = f"skipped {size} bytes at offset {offset}"
    warnings.warn(damage(f"{lost}: {_native.status_text(status)}; {skipped}", index), stacklevel=4)
    return count


def _split(file: IO[bytes], conceal: bool) -> Iterator[bytes]:
    reader, index, frame = Reader(file), 0, b""
    while reader.fill(1) or reader.position == 0:
        offset = reader.position
        status, header_size, size = reader.header()
        cut = status == Status.TRUNCATED or not (status or reader.fill(size))
        if cut and offset and is_growing(file):
            return
        if status and conceal and reader.ahead:
            index += _pass_damage(reader, status, index, frame)
            continue
        if status:
            raise error(status, f"at offset {offset}", index)
        if conceal:  # if bytes were lost, the next header comes early
            end = reader.find_header(header_size, min(size, len(reader.ahead)))
            size = end if end < size else reader.reach(size)
        elif cut:
            raise error(Status.TRUNCATED, f"it has {len(reader.ahead)} of its {size} bytes", index)
        frame = reader.take(size)
        yield frame
        index += 1


def frames(
    source: str | os.PathLike[str] | IO[bytes] | Bytes, *, conceal: bool = False
) -> Iterator[bytes]:
    """Yields the bytes of each frame of a path, an open file or pipe, or bytes in memory.

    With `conceal`, a frame whose header is damaged is left out with a DamageWarning, and one that
    is cut short is passed on, for decode(conceal=True). A file that the command is still recording
    ends with its last whole frame.
    """
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            yield from _split(file, conceal)
    elif isinstance(source, io.TextIOBase):
        raise TypeError("the file must be open in binary mode")
    else:
        stream: Any = source
        yield from _split(stream if hasattr(stream, "read") else io.BytesIO(stream), conceal)
