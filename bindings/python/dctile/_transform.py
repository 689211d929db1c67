"""The block DCT on its own."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _native, _options
from ._arrays import Array, Form, SupportsDLPack, adopt, type_name
from ._contexts import THREAD, context_key
from ._graphs import hold_if_captured
from ._info import choice, integer
from ._options import BLOCKS, BackendOptions

_Weights: TypeAlias = SupportsDLPack | Sequence[Sequence[float]] | None
_FLOAT_BYTES = 4


@functools.lru_cache
def _planes(form: Form) -> tuple[int, int] | None:
    """The pitch and stride, if these are floats in rows without gaps and in even planes."""
    kind, (*leading, height, width), (*steps, pitch, step) = form
    pitch = pitch if height > 1 else width * _FLOAT_BYTES
    axes = [(size, each) for size, each in zip(leading, steps, strict=True) if size > 1]
    stride = axes[-1][1] if axes else 0
    suits = (
        kind == "f"
        and (width == 1 or step == _FLOAT_BYTES)
        and pitch >= width * _FLOAT_BYTES
        and stride >= 0
        and (pitch | stride) % _FLOAT_BYTES == 0
        and all(outer == size * inner for (_, outer), (size, inner) in itertools.pairwise(axes))
    )
    return (pitch, stride) if suits else None


@functools.lru_cache
def _sizes(
    shape: tuple[int, ...], block: int, inverse: bool, size: tuple[int, int] | None
) -> tuple[tuple[int, int, int, int, bool], tuple[int, ...]]:
    """The transform's options, and the shape of its output."""
    block = BLOCKS[choice("block", block, BLOCKS)]
    if len(shape) < 2 or 0 in shape:
        raise ValueError(f"expected planes of the shape (..., H, W), not {shape}")
    height, width = (integer("a side", side, 1, _native.MAX_SIDE) for side in size or shape[-2:])
    whole = -(-height // block) * block, -(-width // block) * block
    if inverse and shape[-2:] != whole:
        raise ValueError(
            f"{(height, width)} samples have {whole} coefficients in blocks of {block}, "
            f"not {shape[-2:]}"
        )
    planes = integer("the number of planes", math.prod(shape[:-2]), 1, 2**32 - 1)
    output = shape[:-2] + ((height, width) if inverse else whole)
    return (width, height, planes, block, inverse), output


def _transform(
    array: Array,
    block: int,
    inverse: bool,
    size: tuple[int, int] | None,
    weights: Any,
    chosen: BackendOptions,
) -> Array:
    where = _options.checked(chosen, _options.BACKEND)
    memory, array = adopt(array)
    address, form = memory.view(array)
    options, shape = _sizes(form[1], block, inverse, size)
    steps = _planes(form)
    if steps is None or address % _FLOAT_BYTES:
        if type_name(array).startswith("complex"):
            raise TypeError("the DCT takes real numbers")
        array = memory.asarray(array, "float32")
        address, pitch = memory.address(array), form[1][-1] * _FLOAT_BYTES
        steps = pitch, pitch * form[1][-2]
    factors = 0
    if weights is not None:
        weights = memory.asarray(weights, "float32")
        if tuple(weights.shape) != (block, block):
            raise ValueError(f"weights must be {block} by {block}, not {tuple(weights.shape)}")
        factors = memory.address(weights)

    output, pitch = memory.empty(shape, "float32"), shape[-1] * _FLOAT_BYTES
    stream, _ = memory.stream()
    context = THREAD.transforms.get(context_key(memory, **where), stream)
    status = _native.transform(
        context.handle,
        options,
        factors,
        (address, *steps),
        (memory.address(output), pitch, pitch * shape[-2]),
        stream,
    )
    if status:
        raise context.error(status)
    hold_if_captured(memory, stream, None, array, weights, output)
    return output


@overload
def dct(
    samples: NDArray[Any],
    block: int = 8,
    *,
    weights: _Weights = None,
    **options: Unpack[BackendOptions],
) -> NDArray[np.float32]: ...
@overload
def dct(
    samples: SupportsDLPack,
    block: int = 8,
    *,
    weights: _Weights = None,
    **options: Unpack[BackendOptions],
) -> Any: ...
def dct(
    samples: SupportsDLPack,
    block: int = 8,
    *,
    weights: _Weights = None,
    **options: Unpack[BackendOptions],
) -> Array:
    """The orthonormal DCT-II of each block of planes (..., H, W), as float32.

    The size rounds up to whole blocks, which the last sample fills. Coefficient (u, v) lies u to
    the right of its block's corner and v below. `weights`, block by block, multiply the result.
    On a GPU this queues work on the current stream and returns.
    """
    return _transform(samples, block, False, None, weights, options)


@overload
def idct(
    coefficients: NDArray[Any],
    block: int = 8,
    *,
    size: tuple[int, int] | None = None,
    weights: _Weights = None,
    **options: Unpack[BackendOptions],
) -> NDArray[np.float32]: ...
@overload
def idct(
    coefficients: SupportsDLPack,
    block: int = 8,
    *,
    size: tuple[int, int] | None = None,
    weights: _Weights = None,
    **options: Unpack[BackendOptions],
) -> Any: ...
def idct(
    coefficients: SupportsDLPack,
    block: int = 8,
    *,
    size: tuple[int, int] | None = None,
    weights: _Weights = None,
    **options: Unpack[BackendOptions],
) -> Array:
    """The inverse of dct(), after multiplying by `weights`. `size` is the samples' (H, W)."""
    sides = None if size is None else (size[-2], size[-1])
    return _transform(coefficients, block, True, sides, weights, options)
