"""The codec "dctile" of Zarr's format 3, a serializer of arrays. Zarr finds it by itself."""

import asyncio
import dataclasses
from typing import Any, Self

from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from ._chunks import check_options, check_type, decode_array, describe, encode_array
from ._errors import Status, error


@dataclasses.dataclass(frozen=True)
class DctileCodec(ArrayBytesCodec):
    """For integers of 8 or 16 bits, in any shape. It is lossless by default."""

    is_fixed_size = False
    quality: float | None = None
    psnr: float | None = None
    effort: int | None = None
    tune: str | None = None
    max_error: int | None = None

    def __post_init__(self) -> None:
        check_options(self._options())

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "dctile", "configuration": self._options()}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        check_type(array_spec.dtype.to_native_dtype())
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size depends on the samples")

    async def _encode_single(self, chunk_array: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        coded = await asyncio.to_thread(encode_array, chunk_array.as_numpy_array(), self._options())
        return chunk_spec.prototype.buffer.from_bytes(coded)

    async def _decode_single(self, chunk_bytes: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        data = chunk_bytes.as_numpy_array()
        shape, dtype, _ = describe(data)
        wanted = chunk_spec.dtype.to_native_dtype()
        if shape != tuple(chunk_spec.shape) or dtype.str[1:] != wanted.str[1:]:
            raise error(Status.SHAPE, f"the chunk is {shape} of {dtype}")
        array = await asyncio.to_thread(decode_array, data)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(array.astype(wanted, copy=False))
