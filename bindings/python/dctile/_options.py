"""The options of encoding and decoding, and the checks that name the one at fault."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from . import _native
from ._info import SAMPLINGS, Metadata, Range, choice, integer
from ._layouts import NAMES, Layout, Order

Backend: TypeAlias = Literal["auto", "cuda", "cpu", "reference"]
BACKENDS: tuple[Backend, ...] = ("auto", "cuda", "cpu", "reference")  # as dctile_backend
BLOCKS = (8, 16, 32)
_MAX_INT = 2**31 - 1
_MAX_SIZE = 2**63 - 1


class _TorchDevice(Protocol):
    @property
    def type(self) -> str: ...


Device: TypeAlias = int | str | _TorchDevice
"""A CUDA device's number, a torch.device, or the name of one, such as "cuda:1" or "cpu"."""


class BackendOptions(TypedDict, total=False):
    """Where to work."""

    backend: Backend | None
    device: Device | None
    threads: int | None


class _CommonOptions(BackendOptions, total=False):
    order: Order | None


class EncodeOptions(_CommonOptions, total=False):
    """The keywords of encode() and Encoder(). None stands for the default."""

    layout: Layout | None
    quality: float | None
    lossless: bool | None
    max_error: int | None
    psnr: float | None
    max_bytes: int | None
    tune: Literal["visual", "psnr"] | None
    effort: int | None
    blocks: Iterable[int] | None
    sampling: Literal["444", "422", "420"] | None
    lossy_alpha: bool | None
    slice_rows: int | None
    pack: Literal["huffman", "zlib"] | None
    depth: int | None
    width: int | None
    metadata: Metadata | None


class UntypedDecodeOptions(_CommonOptions, total=False):
    """The options of decoding that have no part in the type of its result."""

    scale: float | None
    region: tuple[int, int, int, int] | None
    conceal: bool | None
    keep_damaged: bool | None
    max_pixels: int | None
    depth: int | None
    range: Range | None


class DecodeOptions(UntypedDecodeOptions, total=False):
    """The keywords of decode() and Decoder(). None stands for the default."""

    to: Literal["numpy", "torch", "cupy"] | None
    layout: Layout | None


_Check: TypeAlias = Callable[[str, Any], Any]


def _number(name: str, value: Any) -> float:
    if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def quality(name: str, value: Any) -> float:
    if not 0 <= (number := _number(name, value)) <= 100:
        raise ValueError(f"{name} must be 0 to 100, not {value}")
    return number


def _decibels(name: str, value: Any) -> float:
    if not 0 < (number := _number(name, value)) < math.inf:
        raise ValueError(f"{name} must be a positive number of decibels, not {value}")
    return number


def _blocks(name: str, value: Any) -> int:
    if not isinstance(value, Iterable):
        raise TypeError(f"{name} must be sizes such as (8, 32), not {value!r}")
    sizes = {BLOCKS[choice(f"each of {name}", size, BLOCKS)] for size in value}
    if not sizes:
        raise ValueError(f"{name} names no size")
    return sum(sizes)


def _metadata(name: str, value: Any) -> tuple[Any, ...]:
    if not isinstance(value, Metadata):
        raise TypeError(f"{name} must be a dctile.Metadata, not {type(value).__name__}")
    return value._fields


def _scale(name: str, value: Any) -> int:
    if value not in (1, 1 / 2, 1 / 4, 1 / 8):
        raise ValueError(f"{name} must be 1, 1/2, 1/4 or 1/8, not {value!r}")
    return int(1 / value)


def _region(name: str, value: Any) -> tuple[int, ...]:
    if not hasattr(value, "__len__") or len(value) != 4:
        raise TypeError(f"{name} must be (x, y, width, height), not {value!r}")
    x, y, width, height = value
    return (
        integer("the region's x", x, 0, _native.MAX_SIDE),
        integer("the region's y", y, 0, _native.MAX_SIDE),
        integer("the region's width", width, 1, _native.MAX_SIDE),
        integer("the region's height", height, 1, _native.MAX_SIDE),
    )


def _device(name: str, value: Any) -> int | Backend:
    """A number, or a back end for a device that has none."""
    if isinstance(value, str) or hasattr(value, "type"):
        if not (found := re.fullmatch(r"(cpu|cuda)(?::([0-9]+))?", str(value))):
            raise ValueError(
                f"{name} must be a number, 'cpu', 'cuda' or such as 'cuda:1', not {value!r}"
            )
        if found[1] == "cpu" or not found[2]:
            return "cpu" if found[1] == "cpu" else "cuda"
        value = int(found[2])
    return integer(name, value, 0, _MAX_INT)


def _flag(name: str, value: Any) -> bool:
    return bool(choice(name, value, (False, True)))


def _between(least: int, most: int) -> _Check:
    return lambda name, value: integer(name, value, least, most)


def _index_in(*choices: object) -> _Check:
    return lambda name, value: choice(name, value, choices)


def _one_of(*choices: object) -> _Check:
    return lambda name, value: choices[choice(name, value, choices)]


BACKEND: dict[str, _Check] = {
    "backend": _one_of(*BACKENDS),
    "device": _device,
    "threads": _between(0, _MAX_INT),
}
_COMMON = BACKEND | {"layout": _one_of(*NAMES), "order": _one_of("hwc", "chw")}
ENCODING: dict[str, _Check] = _COMMON | {
    "quality": quality,
    "lossless": _flag,
    "max_error": _between(0, 2**16 - 1),
    "psnr": _decibels,
    "max_bytes": _between(1, _MAX_SIZE),
    "tune": _index_in("visual", "psnr"),
    "effort": _between(1, 3),
    "blocks": _blocks,
    "sampling": _index_in(*SAMPLINGS),
    "lossy_alpha": _flag,
    "slice_rows": lambda name, value: 64 * (1 + choice(name, value, range(64, 1025, 64))),
    "pack": _index_in("huffman", "zlib"),
    "depth": _between(8, 16),
    "width": _between(1, _native.MAX_SIDE),
    "metadata": _metadata,
}
DECODING: dict[str, _Check] = _COMMON | {
    "to": _one_of("numpy", "torch", "cupy"),
    "scale": _scale,
    "region": _region,
    "conceal": _flag,
    "keep_damaged": _flag,
    "max_pixels": _between(1, _MAX_SIZE),
    "depth": _between(8, 16),
    "range": lambda name, value: 1 + choice(name, value, ("limited", "full")),
}


def checked(options: Mapping[str, object], checks: Mapping[str, _Check]) -> dict[str, Any]:
    """The options that are set, with the values that the extension module takes."""
    result = {}
    for name, value in options.items():
        if name not in checks:
            raise TypeError(f"{name!r} is not an option; they are {', '.join(sorted(checks))}")
        if value is not None:
            result[name] = checks[name](name, value)
    if isinstance(device := result.get("device"), str):
        backend = result.get("backend", "auto")
        if backend != "auto" and (backend == "cuda") != (device == "cuda"):
            raise ValueError(f"{backend=} cannot work on {device=}")
        result["backend"] = device if backend == "auto" else backend
        del result["device"]
    return result
