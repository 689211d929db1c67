"""Samples of int16. They are coded raised by 32768, and a PNG calibration chunk says so."""

import struct
from typing import Any

from . import _png_chunks
from ._arrays import Array, Memory, type_name

_LOWEST = -(2**15)
_NAME = b"dctile signed\0"  # as the format has it
# pCAL: the values of the lowest and highest sample; a linear equation of two terms, with no unit.
_MARK = b"pCAL", _NAME + struct.pack(">iiBB", _LOWEST, -1 - _LOWEST, 0, 2) + b"\x000\x0065535"
_CHUNKS = 2  # the place of png_chunks among a Metadata's fields


def are_signed(arrays: list[Array]) -> bool:
    return type_name(arrays[0]) == "int16" and all(type_name(each) == "int16" for each in arrays)


def raised(memory: Memory, array: Array) -> Array:
    """A copy as uint16."""
    with memory.current():
        return (array ^ _LOWEST).view(memory.module.uint16)


def lowered(memory: Memory, array: Array) -> Array:
    """The reverse, in place."""
    with memory.current():
        signed = array.view(memory.module.int16)
        signed ^= _LOWEST
    return signed


def marked(metadata: tuple[Any, ...], signed: bool) -> tuple[Any, ...]:
    """A Metadata's fields with the mark, or without it: the samples' type alone decides."""
    chunks = metadata[_CHUNKS]
    if signed or _NAME in chunks:
        others = [each for each in _png_chunks.split(chunks) if each[0] != _MARK[0]]
        chunks = _png_chunks.join([_MARK] * signed + others)
    return *metadata[:_CHUNKS], chunks, *metadata[_CHUNKS + 1 :]
