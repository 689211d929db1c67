"""What a frame's header says."""

import dataclasses
import functools
import operator
import os
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import Status, error
from ._layouts import CODES, Layout, Shape

Bytes: TypeAlias = bytes | bytearray | memoryview | NDArray[np.uint8]
Source: TypeAlias = Bytes | str | os.PathLike[str]
"""Coded bytes, or the path of a file."""
_PIECE = 1 << 24
Sampling: TypeAlias = Literal["gray", "rgb", "444", "422", "420"]
Range: TypeAlias = Literal["limited", "full"]
Siting: TypeAlias = Literal["center", "left", "top_left"]
Interlacing: TypeAlias = Literal["progressive", "top_first", "bottom_first", "mixed"]

# A name's index is its value in the C API.
SAMPLINGS: tuple[Any, ...] = (None, *get_args(Sampling))
_RANGES: tuple[Any, ...] = (None, *get_args(Range))
_SITINGS: tuple[Any, ...] = (None, *get_args(Siting))
_INTERLACINGS: tuple[Any, ...] = (None, *get_args(Interlacing))
_LAYOUT_NAMES = {code: name for name, code in CODES.items()}
_MAX_TERM = 2**32 - 1


def choice(name: str, value: object, choices: Sequence[object]) -> int:
    """The index of an option's value."""
    if value not in choices:
        listed = ", ".join(repr(each) for each in choices if each is not None)
        raise ValueError(f"{name} must be one of {listed}, not {value!r}")
    return choices.index(value)


def integer(name: str, value: Any, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{name} must be {least} to {most}, not {number}")
    return number


def _terms(name: str, ratio: Fraction | int | None) -> tuple[int, int]:
    if ratio is None:
        return 0, 0
    if not isinstance(ratio, Fraction | int):
        raise TypeError(f"{name} must be a Fraction or an int, not {ratio!r}")
    if not (0 < ratio.numerator <= _MAX_TERM and ratio.denominator <= _MAX_TERM):
        raise ValueError(f"{name} must be positive, with terms of 32 bits, not {ratio}")
    return ratio.numerator, ratio.denominator


def _block(name: str, data: bytes) -> bytes:
    data = data if isinstance(data, bytes) else bytes(memoryview(data))
    if len(data) > _native.MAX_METADATA:
        raise error(Status.LIMIT, f"{name} has {len(data)} bytes, of {_native.MAX_METADATA}")
    return data


@dataclasses.dataclass(frozen=True)
class Metadata:
    """Travels with each frame. Range, siting, interlacing and matrix apply to converting Y'CbCr."""

    icc: bytes = b""
    exif: bytes = b""
    """As in a PNG file: from the TIFF header on."""
    png_chunks: bytes = b""
    """Ancillary chunks such as gAMA, each without its CRC."""
    range: Range | None = None
    siting: Siting | None = None
    interlacing: Interlacing | None = None
    matrix: int = 0
    """This and the next two are ITU-T H.273 code points; 0 is unspecified."""
    primaries: int = 0
    transfer: int = 0
    frame_rate: Fraction | int | None = None
    aspect: Fraction | int | None = None
    """A pixel's width to its height."""
    time_base: Fraction | int | None = None
    """Seconds per unit of the timestamp."""

    @functools.cached_property
    def _fields(self) -> tuple[Any, ...]:
        """Checked, and as the extension module takes them."""
        return (
            _block("icc", self.icc),
            _block("exif", self.exif),
            _block("png_chunks", self.png_chunks),
            choice("range", self.range, _RANGES),
            choice("siting", self.siting, _SITINGS),
            choice("interlacing", self.interlacing, _INTERLACINGS),
            integer("matrix", self.matrix, 0, 255),
            integer("primaries", self.primaries, 0, 255),
            integer("transfer", self.transfer, 0, 255),
            _terms("frame_rate", self.frame_rate),
            _terms("aspect", self.aspect),
            _terms("time_base", self.time_base),
        )


def _metadata(fields: tuple[Any, ...]) -> Metadata:
    icc, exif, chunks, levels, siting, interlacing, matrix, primaries, transfer, *ratios = fields
    names = _RANGES[levels], _SITINGS[siting], _INTERLACINGS[interlacing]
    rate, aspect, base = (Fraction(*terms) if terms[1] else None for terms in ratios)
    return Metadata(icc, exif, chunks, *names, matrix, primaries, transfer, rate, aspect, base)


@dataclasses.dataclass(frozen=True)
class Info:
    """A frame's header."""

    width: int
    height: int
    depth: int
    sampling: Sampling
    alpha: bool
    layout: Layout
    """The layout that gives the samples as they are coded."""
    metadata: Metadata
    size: int
    """The bytes of the whole frame."""
    slices: int
    slice_rows: int
    lossless: bool
    """Every plane is."""
    lossless_alpha: bool
    filtered: bool
    indexed: bool
    """Decoder.decode_async() takes this frame."""
    step: float
    """The quantiser's step in sample values; 0 if lossless, or with a max_error."""
    timestamp: int | None
    signed: bool
    """It was coded from int16, and decodes to that."""
    version: int
    """Of the format."""
    max_error: int
    """The bound that the frame was coded with, or 0."""

    @property
    def _shape(self) -> Shape:
        return self.width, self.height, self.depth, SAMPLINGS.index(self.sampling), self.alpha


def read_start(path: str | os.PathLike[str], whole: bool) -> bytes:
    """The first header of a file, or its first frame, as far as that is there."""
    with open(path, "rb") as file:
        data = file.read(_native.PEEK_SIZE)
        status, header_size = _native.peek(data)
        data += b"" if status else file.read(header_size - len(data))
        status, _, size, *_ = _native.read_shape(data)
        pieces, missing = [data], size - len(data) if whole and not status else 0
        # The frame's own word for its size is no reason to allocate.
        while missing and (piece := file.read(min(missing, _PIECE))):
            pieces.append(piece)
            missing -= len(piece)
        return b"".join(pieces)


def info(data: Source) -> Info:
    """Checks and describes the first header of bytes or a file. The rest need not be there."""
    if isinstance(data, str | os.PathLike):
        data = read_start(data, False)
    status, (width, height, depth, sampling, alpha), layout, rest, fields = _native.read_info(data)
    if status:
        raise error(status)
    names = SAMPLINGS[sampling], bool(alpha), _LAYOUT_NAMES[layout]
    return Info(width, height, depth, *names, _metadata(fields), *rest)
