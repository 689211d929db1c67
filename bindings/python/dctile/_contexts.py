"""The library's contexts: opened when first needed, and used by one thread at a time."""

import functools
import os
import threading
import weakref
from types import TracebackType
from typing import Any, Self

import numpy as np

from . import _native
from ._arrays import Memory
from ._errors import Error, Status, error
from ._graphs import release_unused
from ._layouts import Layout, Order
from ._options import BACKENDS, Backend

_CURRENT_DEVICE = -1


def devices() -> list[str]:
    """The names of the CUDA devices; none without a driver, or in a package built without CUDA."""
    names = []
    for device in range(_native.device_count()):
        status, name = _native.device_name(device)
        if status:
            Context("cuda", device, 0)  # fails likewise, and gives the cause
            raise error(status)
        names.append(name)
    return names


def refuse_capture(stream: int, what: str) -> None:
    """Raises before a wait or an allocation would spoil the graph that `stream` is capturing."""
    if _native.capturing(stream):
        raise error(Status.SETUP, f"a CUDA graph cannot capture {what}")


class Context:
    """A dctile_context, and what it is set up for."""

    def __init__(self, backend: Backend, device: int, threads: int) -> None:
        self.key = backend, device, threads
        self.cuda = backend == "cuda"
        release_unused()
        status, self.handle = _native.open(BACKENDS.index(backend), device, threads)
        if status:
            raise self.error(status)
        self.setup: object = None
        self.batch = 0
        self.capacity = 0  # of an encoded frame
        self.limits = 0, 0, 0  # of the set-up for any sizes: pictures, pixels, and metadata
        self._scratch = memoryview(b"")
        self._scratch_address = 0

    def error(self, status: int) -> Error:
        """For the status of the last call."""
        return error(status, self.cause(status))

    def cause(self, status: int) -> str:
        failed = status in (Status.CUDA, Status.NO_CUDA, Status.MEMORY)
        return _native.cause(self.handle) if failed else ""

    def scratch(self, size: int) -> tuple[memoryview, int]:
        """Host memory and its address. Only the pages that get written take up room."""
        if size > len(self._scratch):
            self._scratch = np.empty(size, np.uint8).data
            self._scratch_address, _ = _native.view(self._scratch)
        return self._scratch, self._scratch_address


class Pool:
    """The contexts of one encoder or decoder: one for each device that it meets."""

    def __init__(self) -> None:
        self.start_afresh()
        _POOLS.add(self)

    def start_afresh(self) -> None:
        self.lock = threading.Lock()
        self._open: dict[tuple[Backend, int, int], Context] = {}

    def get(self, key: tuple[Backend, int, int], stream: int) -> Context:
        context = self._open.get(key)
        if context is None:
            refuse_capture(stream, "the first call: make one like it beforehand")
            context = self._open[key] = Context(*key)
        return context

    def for_setup(self, context: Context, stream: int) -> Context:
        """A context that may be set up anew. One that a graph refers to stays as it is."""
        refuse_capture(stream, "the first call with this size: make one like it beforehand")
        if _native.captured(context.handle):
            del self._open[context.key]
            context = self.get(context.key, stream)
        context.setup, context.batch = None, 0
        return context

    def clear(self) -> None:
        with self.lock:
            self._open.clear()
        release_unused()


_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()


def _after_fork() -> None:
    """The threads that held locks, or were in the midst of calls, have not come along."""
    for pool in _POOLS:
        pool.start_afresh()


os.register_at_fork(after_in_child=_after_fork)


class _ThreadPools(threading.local):
    """The plain functions' contexts, which last as long as their thread."""

    def __init__(self) -> None:
        self.encoding, self.decoding, self.transforms = Pool(), Pool(), Pool()


THREAD = _ThreadPools()


@functools.lru_cache
def context_key(
    memory: Memory, backend: Backend = "auto", device: int | None = None, threads: int = 0
) -> tuple[Backend, int, int]:
    """The back end, device and threads for these arrays. "auto" works where they lie."""
    if memory.device is not None:
        if backend not in ("auto", "cuda") or device not in (None, memory.device):
            chosen = f"backend={backend!r}" if device in (None, memory.device) else f"{device=}"
            raise ValueError(f"{chosen} cannot work on arrays of {memory}")
        return "cuda", memory.device, threads
    if backend == "cuda" or (backend == "auto" and device is not None):
        return "cuda", _CURRENT_DEVICE if device is None else device, threads
    return "cpu" if backend == "auto" else backend, _CURRENT_DEVICE, threads


class Coder:
    """What Encoder and Decoder share."""

    def _configure(self, options: dict[str, Any], pool: Pool) -> None:
        """Takes checked options. What it leaves of them goes to the library."""
        self._layout: Layout | None = options.pop("layout", None)
        self._order: Order | None = options.pop("order", None)
        self._backend: Backend = options.pop("backend", "auto")
        self._device: int | None = options.pop("device", None)
        self._threads: int = options.pop("threads", 0)
        self._options = options
        self._pool = pool

    def _context(self, memory: Memory, stream: int) -> Context:
        key = context_key(memory, self._backend, self._device, self._threads)
        return self._pool.get(key, stream)

    def _context_within(
        self,
        memory: Memory,
        stream: int,
        count: int,
        pixels: int,
        metadata: int = 0,
        encoding: dict[str, Any] | None = None,
    ) -> Context:
        """One that can queue so many pictures of any sizes. It leaves room for a few more
        pixels."""
        context = self._context(memory, stream)
        had = context.limits
        if count <= had[0] and pixels <= had[1] and metadata <= had[2]:
            return context
        context = self._pool.for_setup(context, stream)
        context.limits = 0, 0, 0
        limits = max(count, had[0]), max(pixels + pixels // 16, had[1]), max(metadata, had[2])
        if encoding is None:
            status = _native.pictures_setup(context.handle, *limits[:2])
        else:
            status = _native.pictures_setup(context.handle, *limits, encoding)
        if status:
            raise context.error(status)
        context.limits = limits
        return context

    def close(self) -> None:
        """Waits for queued work and frees the workspace, unless a graph still refers to it."""
        self._pool.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        value: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as in a worker process, has the options and opens contexts of its own."""
        return {name: value for name, value in vars(self).items() if name != "_pool"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _pool=Pool())
