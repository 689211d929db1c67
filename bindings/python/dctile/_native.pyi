"""The extension module, whose source is in native/. A first or only int in a result is a status.

Addresses and streams are ints. A stream of 0 means none.
"""

from collections.abc import Callable
from typing import Any, NewType, TypeAlias, TypeVar

from numpy.typing import NDArray

from ._info import Bytes

_Context = NewType("_Context", object)
_Graph = NewType("_Graph", object)
_Format: TypeAlias = tuple[int, int, int, int]  # width, height, depth, layout
_Shape: TypeAlias = tuple[int, int, int, int, int]  # width, height, depth, sampling, alpha
# The arrays' addresses, and for each plane its array's index, its offset, pitch and stride.
_Pixels: TypeAlias = tuple[list[int], tuple[tuple[int, int, int, int], ...]]
_Floats: TypeAlias = tuple[int, int, int]  # address, pitch, stride
_Options: TypeAlias = dict[str, Any]  # members of the struct by name
_Picture: TypeAlias = tuple[_Format, _Pixels, int | None]  # last, the timestamp
_Turn: TypeAlias = tuple[_Context, int, int, bool]  # the results, the stream, and whether to queue
# The address, width, height and type; whether channels come first; four means and deviations.
_Tensor: TypeAlias = tuple[int, int, int, int, bool, tuple[float, ...], tuple[float, ...]]
_T = TypeVar("_T")

MAGIC: str
MAX_METADATA: int
MAX_PIXELS: int
MAX_SIDE: int
PEEK_SIZE: int

def version() -> str: ...
def status_text(status: int, /) -> str: ...
def device_count() -> int: ...
def device_name(device: int, /) -> tuple[int, str]: ...
def view(array: object, /) -> tuple[int, tuple[str, tuple[int, ...], tuple[int, ...]]]:
    """The address; then the type's letter, the shape and the strides in bytes."""

def describe(format: _Format, /) -> tuple[int, _Shape, int, tuple[tuple[int, int], ...]]:
    """The shape, the unused low bits, and each plane's rows and samples in a row."""

def peek(data: Bytes, /) -> tuple[int, int]:
    """The header's size."""

def find_frame(data: Bytes, at: int, end: int, wasted: int, /) -> tuple[int, int, int, int]:
    """The search's `at`, `needed` and `wasted`."""

def frame_extent(data: Bytes, size: int, /) -> tuple[int, int]:
    """The status, and how far the frame in the first `size` bytes reaches."""

def count_lost(before: Bytes, after: Bytes, start: Bytes, size: int, /) -> int:
    """`before` and `after` begin with the frames beside the stretch, if there are any."""

def read_shape(data: Bytes, /) -> tuple[int, _Shape, int, bool, bool]:
    """The shape, the frame's size, whether the data holds that much, and whether it is signed."""

def read_info(data: Bytes, /) -> tuple[int, _Shape, int, tuple[Any, ...], tuple[Any, ...]]:
    """The shape, the usual layout, the further fields of Info, and those of Metadata."""

def decode_format(shape: _Shape, options: _Options, /) -> tuple[int, int, int, int]:
    """The width, height and depth."""

def open(backend: int, device: int, threads: int, /) -> tuple[int, _Context]: ...
def cause(context: _Context, /) -> str:
    """CUDA's words for the failure of the context's opening or last call, or none."""

def watch_graph(stream: int, /) -> _Graph:
    """The graph that the stream is capturing."""

def graph_lives(graph: _Graph, /) -> bool: ...
def capturing(stream: int, /) -> bool: ...
def captured(context: _Context, /) -> bool: ...
def encode_setup(
    context: _Context, format: _Format, options: _Options, batch: int, /
) -> tuple[int, int]:
    """The most bytes that a frame takes."""

def decode_setup(context: _Context, shape: _Shape, batch: int, /) -> int: ...
def encode(
    context: _Context,
    pixels: _Pixels,
    controls: int,
    count: int,
    output: int,
    capacity: int,
    stream: int,
    /,
) -> tuple[int, bytes]:
    """The results."""

def decode(
    context: _Context,
    frames: tuple[Bytes, ...],
    options: _Options,
    layout: int,
    pixels: _Pixels,
    stream: int,
    /,
) -> tuple[int, bytes]:
    """The results."""

def encode_async(
    context: _Context,
    pixels: _Pixels,
    controls: int,
    count: int,
    output: int,
    capacity: int,
    results: int,
    stream: int,
    /,
) -> int: ...
def decode_async(
    context: _Context,
    input: int,
    capacity: int,
    offsets: int,
    count: int,
    options: _Options,
    layout: int,
    pixels: _Pixels,
    results: int,
    stream: int,
    /,
) -> int: ...
def transform(
    context: _Context,
    options: tuple[int, int, int, int, bool],  # width, height, planes, block, inverse
    weights: int,
    input: _Floats,
    output: _Floats,
    stream: int,
    /,
) -> int: ...
def with_frames(frames: tuple[Bytes, ...], work: Callable[[bytes], _T], /) -> _T:
    """Holds the frames' memory while `work` runs, and gives that a dctile_bytes for each."""

def read_headers(frames: int, count: int, /) -> bytes: ...
def read_pieces(
    paths: tuple[bytes, ...], pieces: NDArray[Any], room: NDArray[Any], at: int, /
) -> int:
    """How many fitted in the room from `at` on. The next one has its size."""

def picture_bound(picture: _Picture, options: _Options, /) -> tuple[int, int]: ...
def pictures_setup(
    context: _Context, count: int, pixels: int, metadata: int = ..., options: _Options = ..., /
) -> int:
    """For encoding if there are options, and otherwise for decoding."""

def encode_pictures(
    turn: _Turn, pictures: list[_Picture], options: _Options, outputs: int, /
) -> int: ...
def decode_pictures(
    turn: _Turn, frames: int, shapes: int, options: _Options, pictures: list[_Picture], /
) -> int: ...
def decode_tensor(
    turn: _Turn,
    frames: int,
    shapes: int,
    crops: int,
    count: int,
    options: _Options,
    tensor: _Tensor,
    /,
) -> int: ...
