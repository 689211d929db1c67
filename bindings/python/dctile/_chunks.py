"""Arrays of any shape, of 8 or 16-bit integers, as the frames of a .dcti file.

The last axes are taken for a picture, and the axes before them stack such pictures from top to
bottom. The first frame has the array's shape and type in a text chunk.
"""

import dataclasses
import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _options, _png_chunks
from ._decoder import decode
from ._encoder import encode
from ._errors import Status, error
from ._frames import frames
from ._info import Bytes, Metadata, info

_KEYWORD = b"dctile array\0"
_FRAME_PIXELS = 2**26
_FLAT_WIDTH = 1024  # for an array that has no rows that a frame could hold
_OPTIONS = ("quality", "psnr", "effort", "tune", "max_error")


def check_options(options: dict[str, Any]) -> None:
    _options.checked(options, {name: _options.ENCODING[name] for name in _OPTIONS})
    given = [name for name in ("quality", "psnr", "max_error") if options.get(name) is not None]
    if len(given) > 1:
        raise ValueError(f"{' and '.join(given)} exclude each other")


def check_type(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "iu" or dtype.itemsize > 2:
        raise TypeError(f"dctile codes integers of 8 or 16 bits, not {dtype}")


@dataclasses.dataclass(frozen=True)
class _Sheet:
    """How an array lies in one tall picture."""

    rows: int
    width: int
    channels: int = 1
    planar: bool = False  # the channels are the third axis from the end, not the last

    @staticmethod
    def of(shape: tuple[int, ...]) -> "_Sheet":
        size, deep = math.prod(shape), len(shape) >= 3
        if size and deep and 2 <= shape[-1] <= 4 < shape[-2] <= _native.MAX_SIDE:
            return _Sheet(size // shape[-1] // shape[-2], shape[-2], shape[-1])
        if size and len(shape) >= 2 and 4 < shape[-1] <= _native.MAX_SIDE:
            channels = 3 if deep and shape[-3] == 3 else 1
            return _Sheet(size // shape[-1] // channels, shape[-1], channels, channels > 1)
        width = min(max(size, 1), _FLAT_WIDTH)
        return _Sheet(max(-(-size // width), 1), width)

    def fill(self, samples: NDArray[Any]) -> NDArray[Any]:
        flat = (np.moveaxis(samples, -3, -1) if self.planar else samples).reshape(-1)
        if missing := self.rows * self.width * self.channels - flat.size:
            flat = np.pad(flat, (0, missing), "edge" if flat.size else "constant")
        return flat.reshape(self.rows, self.width, self.channels)

    def empty_into(self, picture: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
        if self.planar:
            return np.moveaxis(picture.reshape(*shape[:-3], *shape[-2:], self.channels), -1, -3)
        return picture.reshape(-1)[: math.prod(shape)].reshape(shape)


def _flip_sign(samples: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Between signed samples and unsigned ones in the same order, as native unsigned words."""
    words = samples.view(f"u{dtype.itemsize}")
    return words ^ words.dtype.type(1 << 8 * dtype.itemsize - 1) if dtype.kind == "i" else words


def encode_array(array: NDArray[Any], options: dict[str, Any]) -> bytes:
    """Lossless, unless the options have a quality, a psnr or a max_error."""
    check_type(array.dtype)
    order = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
    description = {"shape": array.shape, "dtype": array.dtype.str, "order": order}
    text = _png_chunks.join([(b"tEXt", _KEYWORD + json.dumps(description).encode())])
    samples = _flip_sign(array.astype(array.dtype.newbyteorder("="), copy=False), array.dtype)
    sheet = _Sheet.of(array.shape)
    picture, step = sheet.fill(samples), min(_FRAME_PIXELS // sheet.width, _native.MAX_SIDE)
    lossless = all(options.get(name) is None for name in ("quality", "psnr", "max_error"))
    return b"".join(
        encode(
            picture[top : top + step],
            order="hwc",
            lossless=lossless,
            threads=1,  # stores code their chunks on threads of their own
            metadata=Metadata(png_chunks=b"" if top else text),
            **options,
        )
        for top in range(0, sheet.rows, step)
    )


def describe(data: Bytes) -> tuple[tuple[int, ...], np.dtype[Any], str]:
    """The shape, type and order of a coded array."""
    chunks = dict(_png_chunks.split(info(data).metadata.png_chunks))
    try:
        found = json.loads(chunks[b"tEXt"].removeprefix(_KEYWORD))
        shape, dtype = tuple(found["shape"]), np.dtype(found["dtype"])
        check_type(dtype)
        if all(type(side) is int and side >= 0 for side in shape) and found["order"] in ("C", "F"):
            return shape, dtype, found["order"]
    except (KeyError, TypeError, ValueError):
        pass
    raise error(Status.CORRUPT, "it does not describe an array")


def decode_array(data: Bytes) -> NDArray[Any]:
    shape, dtype, order = describe(data)
    sheet, coded = _Sheet.of(shape), list(frames(data))
    headers = [info(frame) for frame in coded]
    # Nothing is allocated for the shape unless the frames are there.
    if sum(header.height for header in headers) != sheet.rows:
        raise error(Status.TRUNCATED, f"its frames do not make up the shape {shape}")
    picture, top = np.empty((sheet.rows, sheet.width, sheet.channels), f"u{dtype.itemsize}"), 0
    for frame, header in zip(coded, headers, strict=True):
        decode(frame, out=picture[top : top + header.height], order="hwc", threads=1)
        top += header.height
    samples = _flip_sign(sheet.empty_into(picture, shape), dtype).view(dtype.newbyteorder("="))
    return np.asarray(samples, dtype, "F" if order == "F" else "C")
