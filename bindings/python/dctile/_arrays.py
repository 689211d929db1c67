"""The array libraries behind one interface. PyTorch and CuPy are imported only when asked for."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from . import _native


class SupportsDLPack(Protocol):
    """An array that dctile takes: NumPy's, PyTorch's, CuPy's or any other that speaks DLPack."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


Image: TypeAlias = SupportsDLPack | Sequence[SupportsDLPack]
"""One array, or one for each plane."""
Array: TypeAlias = Any
"""Inside the package: an array of whichever library its Memory is."""
Form: TypeAlias = tuple[str, tuple[int, ...], tuple[int, ...]]
"""An array's type as the buffer protocol's letter, its shape, and its strides in bytes."""

# CUDA's and DLPack's name for the default stream. Its other name, 0, here means no stream.
_DEFAULT_STREAM = 1
_DLPACK_NO_WAIT = -1
_DLPACK_HOST = (1, 3)  # plain and pinned
_DLPACK_CUDA = (2, 13)  # plain and managed


class Memory:
    """Where arrays lie, and whose they are. This base is NumPy's; each has a single instance."""

    name = "NumPy"
    device: int | None = None
    module: Any = np
    graphs_keep_arrays = False
    """The library itself keeps a graph's temporary arrays from being used for others."""

    def __str__(self) -> str:
        return self.name if self.device is None else f"{self.name} on CUDA device {self.device}"

    def stream(self) -> tuple[int, Any]:
        """The calling thread's current stream: its handle, and the library's object for it."""
        return 0, None

    def view(self, array: Array) -> tuple[int, Form]:
        return _native.view(array)

    def address(self, array: Array) -> int:
        """Quicker than view(), for an array whose form is known."""
        return _native.view(array)[0]

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.empty(shape, dtype)

    def asarray(self, values: object, dtype: str) -> Array:
        """A contiguous and aligned array of these values, copied only if need be."""
        return np.require(values, dtype, ["C_CONTIGUOUS", "ALIGNED"])

    def to_numpy(self, array: Array) -> Any:
        """Waits for the current stream, and copies."""
        return array

    def current(self) -> contextlib.AbstractContextManager[object]:
        """Inside this, the library's own operations work on these arrays."""
        return contextlib.nullcontext()


class _Torch(Memory):
    name = "PyTorch"
    graphs_keep_arrays = True

    def __init__(self, device: int) -> None:
        self.device = device
        self.module = importlib.import_module("torch")
        self._place = self.module.device("cuda", device)
        self._export = importlib.import_module("torch.utils.dlpack").to_dlpack

    def stream(self) -> tuple[int, Any]:
        stream = self.module.cuda.current_stream(self.device)
        return stream.cuda_stream or _DEFAULT_STREAM, stream

    def view(self, array: Array) -> tuple[int, Form]:
        # Tensor.__dlpack__() takes ten times as long, and refuses a device that is not current.
        return _native.view(self._export(array))

    def address(self, array: Array) -> Any:
        return array.data_ptr()

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.module.empty(shape, dtype=getattr(self.module, dtype), device=self._place)

    def asarray(self, values: object, dtype: str) -> Array:
        kind = getattr(self.module, dtype)
        return self.module.as_tensor(values, dtype=kind, device=self._place).contiguous()

    def to_numpy(self, array: Array) -> Any:
        return array.cpu().numpy()


class _Cupy(Memory):
    name = "CuPy"

    def __init__(self, device: int) -> None:
        self.device = device
        self.module = importlib.import_module("cupy")

    def stream(self) -> tuple[int, Any]:
        stream = self.module.cuda.get_current_stream(self.device)
        return stream.ptr or _DEFAULT_STREAM, stream

    def view(self, array: Array) -> tuple[int, Form]:
        return _native.view(array.__dlpack__(stream=_DLPACK_NO_WAIT))

    def address(self, array: Array) -> Any:
        return array.data.ptr

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        if self.module.cuda.runtime.getDevice() == self.device:
            return self.module.ndarray(shape, dtype)
        with self.current():
            return self.module.ndarray(shape, dtype)

    def asarray(self, values: object, dtype: str) -> Array:
        with self.current():
            return self.module.asarray(values, dtype, order="C")

    def to_numpy(self, array: Array) -> Any:
        with self.current():
            return array.get()

    def current(self) -> Any:
        return self.module.cuda.Device(self.device)


class _Foreign(Memory):
    """Another library's arrays, as DLPack capsules that are ready on the default stream."""

    name = "another library"

    def __init__(self, device: int) -> None:
        self.device = device

    def stream(self) -> tuple[int, Any]:
        return _DEFAULT_STREAM, None

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        raise TypeError("this needs a PyTorch or CuPy array: convert yours with from_dlpack()")

    def asarray(self, values: object, dtype: str) -> Array:
        return self.empty((), dtype)


HOST = Memory()
_torch = functools.cache(_Torch)
_cupy = functools.cache(_Cupy)
_foreign = functools.cache(_Foreign)


def named(library: str, device: int | None, on_cpu: bool) -> Memory:
    """Where the arrays of "numpy", "torch" or "cupy" are made, by default on that library's current
    device. PyTorch's on the host are NumPy's until as_tensors()."""
    if library == "numpy" or (
        library == "torch" and device is None and (on_cpu or not _torch_has_gpu())
    ):
        return HOST
    cuda = (sys.modules.get(library) or importlib.import_module(library)).cuda
    if library == "torch":
        return _torch(cuda.current_device() if device is None else device)
    return _cupy(cuda.runtime.getDevice() if device is None else device)


def _torch_has_gpu() -> bool:
    torch = sys.modules.get("torch") or importlib.import_module("torch")
    return bool(torch.cuda.is_initialized() or torch.cuda.is_available())


def as_tensors(arrays: Any) -> Any:
    """PyTorch's views of a NumPy array, or of each of a tuple or list."""
    if isinstance(arrays, tuple | list):
        return type(arrays)(map(as_tensors, arrays))
    return importlib.import_module("torch").from_numpy(arrays)


def adopt(array: Any, writes: bool = False) -> tuple[Memory, Array]:
    """An array's memory, and the array as that takes it. Host arrays all become NumPy's."""
    if isinstance(array, np.ndarray):
        if writes and not array.flags.writeable:
            raise ValueError("out is read-only")
        if writes or array.dtype.isnative:
            return HOST, array
        return HOST, array.astype(array.dtype.newbyteorder("="))
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        if array.requires_grad:
            raise ValueError("dctile has no gradients: detach() the tensor")
        return (_torch(array.get_device()), array) if array.is_cuda else (HOST, array.numpy())
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return _cupy(array.device.id), array
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"expected a NumPy or DLPack array, not {type(array).__name__}")
    if writes:
        raise TypeError("out must be a NumPy, PyTorch or CuPy array")
    kind, device = array.__dlpack_device__()
    if kind in _DLPACK_HOST:
        return HOST, np.from_dlpack(array)
    if kind in _DLPACK_CUDA:
        return _foreign(device), array.__dlpack__(stream=_DEFAULT_STREAM)
    raise TypeError(f"the array is on neither the host nor a CUDA device (DLPack type {kind})")


def adopt_all(arrays: Any, writes: bool = False) -> tuple[Memory, list[Array]]:
    """The same for an array, or for a list or tuple of arrays that lie together."""
    if not isinstance(arrays, tuple | list):
        memory, array = adopt(arrays, writes)
        return memory, [array]
    if not arrays:
        raise ValueError("expected arrays, and got none")
    memory, first = adopt(arrays[0], writes)
    return memory, [first, *(adopt_in(memory, array, writes) for array in arrays[1:])]


def adopt_in(memory: Memory, array: Any, writes: bool = False) -> Array:
    found, array = adopt(array, writes)
    if found is not memory:
        raise ValueError(f"the arrays must lie together, not in {memory} and in {found}")
    return array


def type_name(array: Array) -> str:
    return name_of_type(getattr(array, "dtype", "another type"))


@functools.lru_cache
def name_of_type(dtype: object) -> str:
    """Of a name, or of any library's type."""
    return str(np.dtype(dtype) if isinstance(dtype, type) else dtype).removeprefix("torch.")
