"""From the library's statuses and results to exceptions and warnings."""

import enum
import re
import struct
import warnings
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from . import _native


class Status(enum.IntEnum):
    """dctile_status of the C API."""

    OK = 0
    CONCEALED = 1
    ARGUMENT = 2
    LAYOUT = 3
    REGION = 4
    MEMORY = 5
    BUFFER = 6
    BUDGET = 7
    PSNR = 8
    NOT_DCTILE = 9
    VERSION = 10
    TRUNCATED = 11
    CHECKSUM = 12
    CORRUPT = 13
    LIMIT = 14
    SHAPE = 15
    UNINDEXED = 16
    SETUP = 17
    NO_CUDA = 18
    POINTER = 19
    CUDA = 20
    SAMPLES = 21


class Error(Exception):
    """The library refused a call or a frame."""

    __module__ = "dctile"
    status: Status
    frame: int | None = None
    """The frame's index in a batch or a file."""
    size: int | None = None
    """The bytes needed, with Status.BUFFER and Status.BUDGET."""

    def __init__(self, *args: object) -> None:
        """PyTorch's DataLoader raises a worker's error anew from the text of its traceback alone,
        so the attributes are read back from the last message in that."""
        super().__init__(*args)
        statuses = {_native.status_text(status): status for status in Status}
        texts = "|".join(map(re.escape, sorted(statuses, key=len, reverse=True)))
        pattern = rf"Error: (?:frame (\d+): )?({texts})(?: \(it needs (\d+) bytes\))?"
        for frame, text, size in re.findall(pattern, str(args[0]) if args else "")[-1:]:
            self.status = statuses[text]
            self.frame, self.size = (int(each) if each else None for each in (frame, size))


class FormatError(Error, ValueError):
    """The bytes are not a frame, or are damaged, cut short or of a newer version."""

    __module__ = "dctile"


class LimitError(Error, ValueError):
    """A limit on pixels or bytes, or a PSNR target, cannot be met."""

    __module__ = "dctile"


class CudaError(Error, RuntimeError):
    """There is no CUDA device, or it failed."""

    __module__ = "dctile"


class _ArgumentError(Error, ValueError):
    """The options do not suit the frame or its samples."""


class _MemoryError(Error, MemoryError):
    """The host or the device is out of memory."""


class DamageWarning(UserWarning):
    """Damage was concealed."""

    __module__ = "dctile"
    frame: int | None = None
    """The frame's index in a batch or a file."""
    rows: range | None = None
    """From the first damaged row to the last, at full size; None if the whole frame is lost."""


_KINDS: dict[type[Error], tuple[Status, ...]] = {
    _ArgumentError: (
        Status.ARGUMENT,
        Status.LAYOUT,
        Status.REGION,
        Status.SHAPE,
        Status.SETUP,
        Status.SAMPLES,
    ),
    _MemoryError: (Status.MEMORY,),
    LimitError: (Status.BUFFER, Status.BUDGET, Status.PSNR, Status.LIMIT),
    CudaError: (Status.NO_CUDA, Status.POINTER, Status.CUDA),
}

# dctile_result: the size, the status, the damaged slices, and their top and bottom.
RESULT = struct.Struct("=QiIII8x")


def _message(status: int, detail: str, frame: int | None) -> str:
    place = "" if frame is None else f"frame {frame}: "
    return place + _native.status_text(status) + (f" ({detail})" if detail else "")


def error(status: int, detail: str = "", frame: int | None = None) -> Error:
    kind = next((kind for kind, statuses in _KINDS.items() if status in statuses), FormatError)
    made = kind(_message(status, detail, frame))
    made.status, made.frame = Status(status), frame
    return made


def damage(message: str, frame: int | None, rows: range | None = None) -> DamageWarning:
    made = DamageWarning(message)
    made.frame, made.rows = frame, rows
    return made


def statuses_of(results: bytes) -> NDArray[np.int32]:
    return np.frombuffer(results, np.int32)[2 :: RESULT.size // 4]


def check_results(
    results: bytes,
    batched: bool,
    stacklevel: int,
    status: int = Status.OK,
    cause: str = "",
    lost: Mapping[int, int] | None = None,
) -> None:
    """Raises the first frame's error, or else the call's, or else warns of what was concealed.

    `lost` has the statuses of the frames that were concealed whole, for want of a header.
    """
    if not status and len(results) > RESULT.size and not statuses_of(results).any():
        return
    concealed = []
    for index, (size, outcome, _, top, bottom) in enumerate(RESULT.iter_unpack(results)):
        frame = index if batched else None
        if outcome == Status.CONCEALED and lost and index in lost:
            concealed.append(
                damage(f"frame {index} is lost: {_native.status_text(lost[index])}", index)
            )
        elif outcome == Status.CONCEALED:
            message = _message(outcome, f"within rows {top} to {bottom - 1}", frame)
            concealed.append(damage(message, frame, range(top, bottom)))
        elif outcome in (Status.BUFFER, Status.BUDGET):
            failure = error(outcome, f"it needs {size} bytes", frame)
            failure.size = size
            raise failure
        elif outcome != Status.OK:
            raise error(outcome, cause if outcome == status else "", frame)
    if status > Status.CONCEALED:
        raise error(status, cause)
    for warning in concealed:
        warnings.warn(warning, stacklevel=stacklevel + 1)
