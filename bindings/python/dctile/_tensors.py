"""Decoding a batch to one size: what is asked for, and the array that holds it."""

import contextlib
import functools
import importlib
import itertools
import math
import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import HOST, Array, Memory, SupportsDLPack, adopt, as_tensors, name_of_type, type_name
from ._batches import Frames
from ._errors import Status, error
from ._info import choice, integer
from ._layouts import CHANNELS, CODES, NAMES, Layout, Order

Numbers: TypeAlias = Sequence[float] | SupportsDLPack
# dctile_type. Signed samples are lowered afterwards.
_TYPES = {"uint8": 1, "uint16": 2, "int16": 2, "float16": 3, "bfloat16": 4, "float32": 5}
_LAYOUTS = NAMES[:6]


class TensorOptions(TypedDict, total=False):
    """The keywords that bring a batch to one size and type. None stands for the default."""

    size: tuple[int, int] | None
    """(height, width). By default that of the crops, which must then be equal."""
    crops: Sequence[Sequence[int]] | SupportsDLPack | None
    """(x, y, width, height) for each frame."""
    flips: Sequence[bool] | SupportsDLPack | None
    """For each frame, whether to swap left and right."""
    mean: float | Numbers | None
    std: float | Numbers | None
    """These two apply by channel to samples scaled to 0..1."""
    dtype: object
    """uint8, uint16, float16, bfloat16 or float32: a name, or any library's type."""
    upright: bool | None
    """Turn each frame as its Exif says, before the crop."""


def given_options(options: Mapping[str, object]) -> dict[str, Any]:
    if unknown := options.keys() - TensorOptions.__optional_keys__:
        known = ", ".join(sorted(TensorOptions.__optional_keys__))
        raise TypeError(f"{min(unknown)!r} is not an option; they are out, {known}")
    return {name: value for name, value in options.items() if value is not None}


def _on_host(values: Any) -> NDArray[Any]:
    if hasattr(values, "__dlpack__"):
        memory, array = adopt(values)
        values = memory.to_numpy(array)
    return np.asarray(values)


def _boxes(crops: Any) -> NDArray[Any]:
    """NumPy takes three times as long over a list of rows."""
    with contextlib.suppress(TypeError, struct.error):
        if type(crops) is list and set(map(len, crops)) == {4}:
            numbers = struct.pack(f"{4 * len(crops)}q", *itertools.chain.from_iterable(crops))
            return np.frombuffer(numbers, np.int64).reshape(-1, 4)
    return _on_host(crops)


def _by_channel(name: str, values: Any, default: float) -> tuple[float, ...]:
    numbers = _on_host(default if values is None else values)
    if numbers.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be a number or one for each channel, not {values!r}")
    found = tuple(numbers.ravel().tolist())
    if not all(abs(each) < 1e17 and (name == "mean" or abs(each) > 1e-17) for each in found):
        raise ValueError(
            f"{name} must be finite{'' if name == 'mean' else ' and not 0'}, not {values}"
        )
    return found


def crops_of(
    frames: Frames, options: Mapping[str, Any], whole: Sequence[int] = ()
) -> NDArray[np.uint32]:
    """A dctile_crop for each frame. Those listed in `whole` take no crop."""
    count, upright = len(frames.places), bool(options.get("upright"))
    sizes, crops = frames.sizes(upright), np.zeros((count, 6), np.uint32)
    if "crops" in options:
        boxes = _boxes(options["crops"])
        if boxes.shape != (count, 4):
            raise ValueError(
                f"crops must be {count} of (x, y, width, height), not of the shape {boxes.shape}"
            )
        if boxes.dtype.kind not in "iu":
            raise TypeError(f"crops must be integers, not {boxes.dtype}")
        boxes = boxes.astype(np.int64)
        if len(whole):
            boxes[whole, :2], boxes[whole, 2:] = 0, sizes[whole]
        corners, sides = boxes[:, :2], boxes[:, 2:]
        if (outside := (corners < 0) | (sides < 1) | (sides > sizes - corners)).any():
            frame = int(outside.any(1).argmax())
            detail = "the crop is {}, and the frame {}x{}".format(
                tuple(boxes[frame].tolist()), *sizes[frame]
            )
            raise error(Status.REGION, detail, frame)
        crops[:, :4] = boxes
    else:
        crops[:, 2:4] = sizes
    if "flips" in options:
        flips = _on_host(options["flips"])
        if flips.shape != (count,) or flips.dtype.kind not in "biu":
            raise ValueError(f"flips must be true or false for each of {count} frames")
        crops[:, 4] = flips != 0
    if upright:
        crops[:, 5] = frames.headers["orientation"]
    return crops


def _size_of(crops: NDArray[np.uint32], size: Any, whole: Sequence[int]) -> tuple[int, int]:
    if size is None:
        known = np.delete(np.arange(len(crops)), whole)
        sides = crops[known, 2:4]
        if (differ := (sides != sides[0]).any(1)).any():
            detail = "it is {}x{} and the first {}x{}: give a size".format(
                *sides[differ.argmax()], *sides[0]
            )
            raise error(Status.SHAPE, detail, int(known[differ.argmax()]))
        size = sides[0, ::-1]
    if not hasattr(size, "__len__") or len(size) != 2:
        raise TypeError(f"size must be (height, width), not {size!r}")
    return integer("the height", size[0], 1, _native.MAX_SIDE), integer(
        "the width", size[1], 1, _native.MAX_SIDE
    )


class TensorForm(NamedTuple):
    """All but the address of a dctile_tensor, and the decode options that go with it."""

    shape: tuple[int, ...]
    dtype: str
    members: tuple[int, int, int, bool, tuple[float, ...], tuple[float, ...]]
    options: dict[str, Any]

    @property
    def picture_bytes(self) -> int:
        return math.prod(self.shape[1:]) * {"uint8": 1, "float32": 4}.get(self.dtype, 2)


def form_of(
    frames: Frames,
    crops: NDArray[np.uint32],
    options: Mapping[str, Any],
    layout: Layout | None,
    order: Order | None,
    decoding: dict[str, Any],
    whole: Sequence[int] = (),
) -> TensorForm:
    """`layout`, `order` and `decoding` are the decoder's own."""
    if clashing := decoding.keys() & {"scale", "region", "range"}:
        raise ValueError(f"a decoder with a {min(clashing)} cannot also crop, resize or normalise")
    height, width = _size_of(crops, options.get("size"), whole)
    mean, std = (
        _by_channel("mean", options.get("mean"), 0),
        _by_channel("std", options.get("std"), 1),
    )
    layout = layout or ("rgb" if 3 in (len(mean), len(std)) else frames.common_layout())
    channels = CHANNELS[_LAYOUTS[choice("layout, to crop, resize or normalise,", layout, _LAYOUTS)]]
    if not {len(mean), len(std)} <= {1, channels}:
        raise ValueError(f"mean and std must have one value, or {channels} for {layout}")

    normalises, depth = "mean" in options or "std" in options, decoding.get("depth")
    if "dtype" in options or normalises:
        dtype = name_of_type(options.get("dtype", "float32"))
        choice("dtype", dtype, tuple(_TYPES))
    else:
        dtype = (
            "uint8"
            if (depth or frames.deepest()) == 8
            else "int16"
            if not depth and frames.are_signed()
            else "uint16"
        )
    if "int" in dtype:
        if normalises:
            raise ValueError(f"mean and std need a dtype of floats, not {dtype}")
        if dtype != "uint8" and (dtype == "int16") != (not depth and frames.are_signed()):
            raise TypeError("frames that were coded from int16 decode to that, and no others do")
        depth = depth or (
            8 if dtype == "uint8" else frames.deepest() if frames.deepest() > 8 else 16
        )
        if (depth == 8) != (dtype == "uint8"):
            raise TypeError(f"{depth}-bit samples cannot be {dtype}")
    shape = (channels, height, width) if order == "chw" else (height, width, channels)
    return TensorForm(
        (len(crops), *shape[: 2 if layout == "gray" and not order else 3]),
        dtype,
        (width, height, _TYPES[dtype], order == "chw", (mean * 4)[:4], (std * 4)[:4]),
        decoding | {"layout": CODES[layout], "depth": depth if "int" in dtype else 0},
    )


def _bfloat16() -> Any:
    return importlib.import_module("torch").bfloat16


def new_tensor(memory: Memory, form: TensorForm, for_torch: bool) -> tuple[Array, Array]:
    """The array as its memory takes it, and as the caller gets it."""
    if form.dtype == "bfloat16" and not for_torch:
        raise TypeError("only PyTorch has bfloat16: give to='torch'")
    if memory is not HOST or not for_torch:
        array = memory.empty(form.shape, form.dtype)
        return array, array
    array = memory.empty(form.shape, "int16" if form.dtype == "bfloat16" else form.dtype)
    return array, as_tensors(array).view(_bfloat16()) if form.dtype == "bfloat16" else as_tensors(
        array
    )


def adopt_tensor(out: Any) -> tuple[Memory, Array]:
    """NumPy has no bfloat16, so such a tensor on the host is seen as words."""
    if type_name(out) == "bfloat16" and not getattr(out, "is_cuda", True):
        out = out.view(importlib.import_module("torch").int16)
    return adopt(out, True)


@functools.lru_cache
def _is_dense(shape: tuple[int, ...], strides: tuple[int, ...], item: int) -> bool:
    return all(
        size == 1 or stride == item * math.prod(shape[axis + 1 :])
        for axis, (size, stride) in enumerate(zip(shape, strides, strict=True))
    )


def room_in(memory: Memory, array: Array, given: Any, form: TensorForm) -> Array:
    """The array itself if the library can write there, and otherwise a new one like it."""
    address, (_, shape, strides) = memory.view(array)
    if (shape, type_name(given)) != (form.shape, form.dtype):
        raise ValueError(
            f"out must be {form.dtype} of the shape {form.shape}, not {type_name(given)} of {shape}"
        )
    item = form.picture_bytes // math.prod(shape[1:])
    suits = address % item == 0 and _is_dense(shape, strides, item)
    return array if suits else memory.empty(shape, type_name(array))
