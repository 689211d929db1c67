"""dctile: a block-DCT image and intra-frame video codec for the CPU and CUDA.

    data = dctile.encode(image, quality=85)
    pixels = dctile.decode(data)

Images are NumPy arrays, or PyTorch or CuPy arrays, which stay on their GPU. `import dctile.pillow`
teaches Pillow the format, and `dctile.data` feeds training loops.
"""

from . import _native
from ._arrays import SupportsDLPack
from ._contexts import devices
from ._decoder import Decoder, decode
from ._encoder import Encoder, encode
from ._errors import CudaError, DamageWarning, Error, FormatError, LimitError, Status
from ._frames import frames
from ._info import Info, Metadata, info
from ._layouts import Layout, Order
from ._options import BackendOptions, DecodeOptions, EncodeOptions
from ._pending import Decoded, Encoded
from ._psnr import psnr
from ._tensors import TensorOptions
from ._transform import dct, idct

__version__: str = _native.version()
__all__ = [
    "BackendOptions",
    "CudaError",
    "DamageWarning",
    "DecodeOptions",
    "Decoded",
    "Decoder",
    "EncodeOptions",
    "Encoded",
    "Encoder",
    "Error",
    "FormatError",
    "Info",
    "Layout",
    "LimitError",
    "Metadata",
    "Order",
    "Status",
    "SupportsDLPack",
    "TensorOptions",
    "dct",
    "decode",
    "devices",
    "encode",
    "frames",
    "idct",
    "info",
    "psnr",
]
