"""Keeps alive what a CUDA graph reads and writes, for as long as the graph can be replayed."""

from . import _native
from ._arrays import Memory

_held: dict[int, tuple["_native._Graph", tuple[object, ...]]] = {}


def release_unused() -> None:
    """Lets go of what only destroyed graphs needed."""
    for key, (graph, _) in list(_held.items()):
        if not _native.graph_lives(graph):
            _held.pop(key, None)


def hold_if_captured(memory: Memory, stream: int, context: object, *arrays: object) -> None:
    """Call it after work has been queued with this context and these arrays."""
    if _native.capturing(stream):
        release_unused()
        graph = _native.watch_graph(stream)
        _held[id(graph)] = graph, (context, *(() if memory.graphs_keep_arrays else arrays))
