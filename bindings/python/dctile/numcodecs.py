"""The codec "dctile" of numcodecs, and so of Zarr's format 2. numcodecs finds it by itself."""

from typing import Any

from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ensure_ndarray, ndarray_copy

from ._chunks import check_options, decode_array, encode_array


class Dctile(Codec):  # type: ignore[misc]
    """For integers of 8 or 16 bits, in any shape. It is lossless by default."""

    codec_id = "dctile"

    def __init__(
        self,
        quality: float | None = None,
        psnr: float | None = None,
        effort: int | None = None,
        tune: str | None = None,
        max_error: int | None = None,
    ) -> None:
        self.quality, self.psnr, self.effort, self.tune = quality, psnr, effort, tune
        self.max_error = max_error
        check_options(dict(vars(self)))

    def encode(self, buf: Any) -> bytes:
        return encode_array(ensure_ndarray(buf), dict(vars(self)))

    def decode(self, buf: Any, out: Any = None) -> Any:
        return ndarray_copy(decode_array(ensure_contiguous_ndarray(buf).view("u1")), out)
