"""Importing this module teaches Pillow to open and save .dcti files.

save() takes the options of dctile.encode(), and Pillow's usual icc_profile, exif, xmp, dpi,
pnginfo, save_all, append_images and duration. Pillow's colour modes have 8 bits, so deeper colour
is rounded to that.
"""

import dataclasses
import functools
import io
import math
import os
from collections.abc import Iterator
from fractions import Fraction
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageSequence

from . import _options, _png_chunks
from ._decoder import decode
from ._encoder import encode
from ._errors import Error, Status, error
from ._frames import MAGIC, Reader
from ._info import Info, Metadata, info

FORMAT = "DCTILE"
_EXIF_PREFIX = b"Exif\0\0"  # Pillow's Exif begins with this, as in JPEG
_BT601 = 6
_MAX_RATE_TERM = 1_000_000
# The modes that are saved as they are, and the nearest of those for others.
_KEPT = ("L", "LA", "RGB", "RGBA", "YCbCr", "I;16", "I;16L", "I;16B", "I;16N", "I")
_CONVERTED = {"1": "L", "La": "LA", "P": "RGB", "PA": "RGBA", "RGBX": "RGB", "RGBa": "RGBA"}
# Their pixels are labels, so they are kept exactly unless an option asks for less.
_EXACT = ("1", "P", "PA")
_LOSSY_OPTIONS = (
    "quality",
    "psnr",
    "max_bytes",
    "sampling",
    "lossy_alpha",
    "lossless",
    "max_error",
)
_WITH_ALPHA = {"1": "LA", "L": "LA", "P": "RGBA", "RGB": "RGBA"}
# The mode decides these, or they have Pillow's names.
_SAVE_OPTIONS = _options.ENCODING.keys() - {"layout", "order", "metadata"}


def _mode(header: Info) -> str:
    if header.sampling != "gray":
        return "RGBA" if header.alpha else "RGB"
    return "LA" if header.alpha else "L" if header.depth == 8 else "I;16"


def _rescale(
    samples: NDArray[Any], depth: int, dtype: type[np.uint8 | np.uint16], limited: bool = False
) -> NDArray[Any]:
    """Stretches samples, of the full range or a limited one, over the whole of a type."""
    black, span = (16 << depth - 8, 219 << depth - 8) if limited else (0, 2**depth - 1)
    wanted = np.iinfo(dtype).max
    if span == wanted:
        return samples
    levels = (np.arange(2**depth) - black).clip(0, span)
    return np.asarray(((levels * wanted + span // 2) // span).astype(dtype)[samples])


def _read_samples(file: IO[bytes], header: Info, conceal: bool, divisor: int = 1) -> NDArray[Any]:
    reader = Reader(file)
    reader.fill(header.size)
    pixels = header.width * header.height  # Pillow's own limit has applied
    try:
        return np.asarray(
            decode(reader.ahead, conceal=conceal, max_pixels=pixels, scale=1 / divisor)
        )
    except Error as failure:
        raise OSError(str(failure)) from failure


class _FrameDecoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        assert self.fd is not None
        header: Info = self.args[0]
        samples = _read_samples(self.fd, header, ImageFile.LOAD_TRUNCATED_IMAGES, self.args[1])
        dtype = np.uint16 if self.mode == "I;16" else np.uint8
        if dtype is np.uint8 or not _png_chunks.is_unscaled(header.metadata.png_chunks):
            # Pillow's modes have the full range, which Y'CbCr has been given already.
            limited = header.sampling in ("gray", "rgb") and header.metadata.range == "limited"
            alpha = _rescale(samples[..., -1], header.depth, dtype) if header.alpha else None
            samples = _rescale(samples, header.depth, dtype, limited)
            if alpha is not None:
                samples[..., -1] = alpha
        self.set_as_raw(samples.tobytes())
        return -1, 0


class DctileImageFile(ImageFile.ImageFile):
    """A .dcti file. info has "icc_profile", "exif", "xmp", "dpi" and "duration" where it does."""

    text: dict[str, str]
    """By keyword, as in a PNG file."""

    format = FORMAT
    format_description = "dctile"
    _close_exclusive_fp_after_loading = False

    def _open(self) -> None:
        assert self.fp is not None
        self._fp = self.fp
        self._offsets = [self.fp.tell()]  # of the frames found so far
        self._end = self.fp.seek(0, os.SEEK_END)
        self._show(0)
        self.is_animated = len(self._offsets) > 1
        self._close_exclusive_fp_after_loading = not self.is_animated

    def _file(self) -> IO[bytes]:
        """Once the image is closed, this is a stand-in that raises when it is used."""
        return cast(IO[bytes], self._fp)

    def _header(self, frame: int) -> Info:
        """Reads the header of a frame that has been found, which finds the next."""
        file = self._file()
        file.seek(self._offsets[frame])
        reader = Reader(file)
        status, *_ = reader.header()
        if status:
            failure = error(status, frame=frame or None)
            raise (SyntaxError if status == Status.NOT_DCTILE and not frame else OSError)(
                str(failure)
            ) from failure
        header = info(reader.ahead)
        following = self._offsets[frame] + header.size
        if frame == len(self._offsets) - 1 and following < self._end:
            self._offsets.append(following)
        return header

    def _find(self, frame: float) -> None:
        while self.is_animated and (known := len(self._offsets)) <= frame:
            self._header(known - 1)
            if len(self._offsets) == known:
                break

    def _show(self, frame: int) -> None:
        header = self._header(frame)
        if frame:  # Image.open() checks the first
            Image._decompression_bomb_check((header.width, header.height))
        self._frame = frame
        self._mode, self._size = _mode(header), (header.width, header.height)
        self._im = self._exif = None
        self.fp = self._file()
        self.tile = [ImageFile._Tile(FORMAT, (0, 0, *self.size), self._offsets[frame], (header, 1))]
        metadata = header.metadata
        found = {
            "icc_profile": metadata.icc,
            "exif": metadata.exif and _EXIF_PREFIX + metadata.exif.removeprefix(_EXIF_PREFIX),
            "duration": metadata.frame_rate and float(1000 / metadata.frame_rate),
            "aspect": metadata.aspect not in (None, 1)
            and Fraction(metadata.aspect or 1).as_integer_ratio()[::-1],
        }
        carried = dict(_png_chunks.to_info(metadata.png_chunks))
        self.text = carried.pop("text", {})
        self.info = {name: value for name, value in (found | carried).items() if value}

    def draft(
        self, mode: str | None, size: tuple[int, int] | None
    ) -> tuple[str, tuple[int, int, float, float]] | None:
        """Has the frame decoded at 1/2, 1/4 or 1/8, as small as still covers `size`.

        thumbnail() calls this. As for JPEG, it works once, and only before the frame is loaded.
        """
        if not size or len(self.tile) != 1:
            return None
        header, earlier = cast(tuple[Info, int], self.tile[0].args)
        if earlier != 1:
            return None
        room = min(header.width // max(size[0], 1), header.height // max(size[1], 1))
        divisor = next(each for each in (8, 4, 2, 1) if each <= max(room, 1))
        self._size = -(-header.width // divisor), -(-header.height // divisor)
        self.tile = [self.tile[0]._replace(extents=(0, 0, *self.size), args=(header, divisor))]
        return self.mode, (0, 0, header.width / divisor, header.height / divisor)

    def verify(self) -> None:
        """Decodes every frame, and raises OSError at the first that is damaged."""
        try:
            for frame in range(self.n_frames):
                header = self._header(frame)
                Image._decompression_bomb_check((header.width, header.height))
                self._file().seek(self._offsets[frame])
                _read_samples(self._file(), header, False)
        finally:
            super().verify()

    def __getstate__(self) -> list[Any]:
        return [super().__getstate__(), self.text]

    def __setstate__(self, state: list[Any]) -> None:
        """A copy is the frame that was shown, alone and without the file."""
        super().__setstate__(state[0])
        self.text, self.fp, self._exclusive_fp = state[1], None, False
        self._frame, self._offsets, self.is_animated = 0, [0], False

    @functools.cached_property
    def n_frames(self) -> int:
        self._find(math.inf)
        return len(self._offsets)

    def seek(self, frame: int) -> None:
        self._find(frame)
        if not 0 <= frame < len(self._offsets):
            raise EOFError("attempt to seek outside sequence")
        if frame != self._frame:
            self._show(frame)

    def tell(self) -> int:
        return self._frame


def _from_cmyk(image: Image.Image, profile: bytes) -> Image.Image:
    """sRGB, by the inks' profile if there is one."""
    if not profile:
        return image.convert("RGB")
    from PIL import ImageCms  # not every build of Pillow has it

    try:
        converted = ImageCms.profileToProfile(
            image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    except ImageCms.PyCMSError as failure:
        raise OSError(f"cannot convert CMYK by its ICC profile: {failure}") from failure
    return cast(Image.Image, converted)


def _chunks(image: Image.Image, given: dict[str, Any], carried: bytes) -> bytes:
    """The options' chunks replace those of their kind in the metadata."""
    added = [
        (kind, bytes(content)) for kind, content, *_ in getattr(given.get("pnginfo"), "chunks", ())
    ]
    if xmp := given.get("xmp"):
        added.append(
            _png_chunks.of_text(
                _png_chunks.XMP_KEYWORD, xmp.encode() if isinstance(xmp, str) else xmp
            )
        )
    kept = list(_png_chunks.split(carried))
    if dpi := given.get("dpi", None if b"pHYs" in dict(kept + added) else image.info.get("dpi")):
        added.append(_png_chunks.of_dpi(dpi))
    if (given.get("depth") or 8) % 8:
        added.append(_png_chunks.UNSCALED)
    replaced = {kind for kind, _ in added} - set(_png_chunks.TEXT_TYPES)
    return _png_chunks.join([chunk for chunk in kept if chunk[0] not in replaced] + added)


def _samples(image: Image.Image) -> NDArray[Any]:
    mode = _CONVERTED.get(image.mode, image.mode)
    if image.has_transparency_data:
        mode = _WITH_ALPHA.get(image.mode, mode)
    if mode not in _KEPT:
        raise OSError(f"cannot write mode {image.mode} as {FORMAT}")
    samples = np.asarray(image if mode == image.mode else image.convert(mode))
    if mode != "I":
        return samples
    if not np.array_equal(narrow := samples.astype(np.uint16), samples):
        raise OSError(f"cannot write mode I as {FORMAT} with samples outside 0 to 65535")
    return narrow


def _encode(image: Image.Image, given: dict[str, Any], duration: float | None) -> bytes:
    options = {name: given[name] for name in _SAVE_OPTIONS & given.keys()}
    if image.mode in _EXACT and all(options.get(name) is None for name in _LOSSY_OPTIONS):
        options["lossless"] = True
    metadata: Metadata = given.get("metadata") or Metadata()
    exif = given.get("exif") or metadata.exif
    exif = exif.tobytes() if isinstance(exif, Image.Exif) else exif
    changes: dict[str, Any] = {
        "icc": given.get("icc_profile", metadata.icc or image.info.get("icc_profile")) or b"",
        "exif": exif.removeprefix(_EXIF_PREFIX),
        "png_chunks": _chunks(image, given, metadata.png_chunks),
    }
    if image.mode == "CMYK":
        if options.get("lossless"):
            raise OSError(f"{FORMAT} cannot keep CMYK exactly: convert the image to RGB first")
        image, changes["icc"] = _from_cmyk(image, changes["icc"]), b""
    samples: Any = _samples(image)
    if duration:
        changes["frame_rate"] = (1000 / Fraction(duration)).limit_denominator(_MAX_RATE_TERM)
    if image.mode == "YCbCr":  # as in JPEG
        samples, options["layout"] = tuple(np.moveaxis(samples, -1, 0)), "yuv444"
        changes |= {"range": "full", "matrix": _BT601}
    return encode(samples, metadata=dataclasses.replace(metadata, **changes), **options)


def _save(image: Image.Image, file: IO[bytes], name: str | bytes) -> None:
    file.write(_encode(image, image.encoderinfo, None))


def _all_frames(images: list[Image.Image]) -> Iterator[Image.Image]:
    for image in images:
        shown = image.tell()
        try:
            yield from ImageSequence.Iterator(image)
        finally:
            image.seek(shown)


def _save_all(image: Image.Image, file: IO[bytes], name: str | bytes) -> None:
    given = dict(image.encoderinfo)
    for index, frame in enumerate(_all_frames([image, *given.get("append_images", ())])):
        frame.load()  # some formats give the duration only then
        duration = given.get("duration", frame.info.get("duration"))
        if isinstance(duration, list | tuple):
            duration = duration[index]
        file.write(_encode(frame, given, duration))


Image.register_open(FORMAT, DctileImageFile, lambda start: start.startswith(MAGIC))
Image.register_decoder(FORMAT, _FrameDecoder)
Image.register_save(FORMAT, _save)
Image.register_save_all(FORMAT, _save_all)
Image.register_extension(FORMAT, ".dcti")
