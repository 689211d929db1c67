"""The PNG chunks that travel in Metadata.png_chunks, in the terms of Pillow's `info`."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from . import _native

Chunk: TypeAlias = tuple[bytes, bytes]
"""A type and the content."""

TEXT_TYPES = (b"tEXt", b"zTXt", b"iTXt")
XMP_KEYWORD = "XML:com.adobe.xmp"
UNSCALED: Chunk = (b"sBIT", b"\x10")
"""In a frame of 9 to 15 bits: its samples came in words of 16 as they are, and go back likewise."""

_HEAD = struct.Struct(">I4s")
_DENSITY = struct.Struct(">II?")  # pixels to the unit across and down; whether that is the metre
_METRES_PER_INCH = 0.0254


def split(chunks: bytes) -> Iterator[Chunk]:
    at = 0
    while at + _HEAD.size <= len(chunks):
        size, kind = _HEAD.unpack_from(chunks, at)
        at += _HEAD.size + size
        if at <= len(chunks):
            yield kind, chunks[at - size : at]


def join(chunks: Iterable[Chunk]) -> bytes:
    return b"".join(_HEAD.pack(len(content), kind) + content for kind, content in chunks)


def is_unscaled(chunks: bytes) -> bool:
    return any((kind, content[:1]) == UNSCALED for kind, content in split(chunks))


def of_dpi(dpi: tuple[float, float]) -> Chunk:
    across, down = (round(float(each) / _METRES_PER_INCH) for each in dpi)
    return b"pHYs", _DENSITY.pack(across, down, True)


def of_text(keyword: str, text: bytes) -> Chunk:
    """`text` is UTF-8."""
    return b"iTXt", keyword.encode("latin-1") + bytes(5) + text


def _text(kind: bytes, content: bytes, most: int) -> tuple[str, bytes]:
    """The keyword, and at most so many bytes of the text."""
    keyword, _, body = content.partition(b"\0")
    compressed = kind == b"zTXt" or (kind == b"iTXt" and body[:1] == b"\1")
    if kind == b"iTXt":  # a flag, a method, a language and a translated keyword
        body = body[2:].split(b"\0", 2)[-1]
    elif compressed:
        body = body[1:]
    return keyword.decode("latin-1"), zlib.decompressobj().decompress(
        body, most
    ) if compressed else body[:most]


def to_info(chunks: bytes) -> Mapping[str, Any]:
    """ "dpi" or "aspect", "xmp", and "text" by keyword, as far as the chunks have them."""
    found: dict[str, Any] = {}
    room = _native.MAX_METADATA
    for kind, content in split(chunks):
        if kind == b"pHYs" and len(content) == _DENSITY.size:
            across, down, metric = _DENSITY.unpack(content)
            if metric:
                found["dpi"] = across * _METRES_PER_INCH, down * _METRES_PER_INCH
            else:
                found["aspect"] = across, down
        elif kind in TEXT_TYPES and room > 0:
            try:
                keyword, text = _text(kind, content, room)
            except zlib.error:
                continue
            room -= len(text)
            if keyword == XMP_KEYWORD:
                found["xmp"] = text
            encoding = "utf-8" if kind == b"iTXt" else "latin-1"
            found.setdefault("text", {})[keyword] = text.decode(encoding, "replace")
    return found
