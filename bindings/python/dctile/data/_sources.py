"""What a loader needs to know of its samples."""

import abc
import glob
import os
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Path: TypeAlias = str | os.PathLike[str]
Indices: TypeAlias = NDArray[np.int64]

PIECE = np.dtype(
    [("file", np.int64), ("offset", np.int64), ("size", np.int64), ("error", np.int64)]
)
"""A frame's place in a file, as native/files.c takes it."""
FIRST_FRAME = -1
"""As a size."""
NO_LABEL = -1


class Samples(abc.ABC):
    """Frames in files, numbered from 0 in an order that is the same on every machine."""

    labels: NDArray[np.int64]
    """Of each sample."""

    def __init__(self, files: list[str], pieces: NDArray[Any], labels: NDArray[np.int64]) -> None:
        self.files, self._pieces, self.labels = files, pieces, labels

    def __len__(self) -> int:
        return len(self._pieces)

    @abc.abstractmethod
    def name(self, index: int) -> str:
        """Says where a sample lies."""

    def _locate(self, indices: Indices) -> tuple[tuple[bytes, ...], NDArray[Any]]:
        """The paths of these samples' files, and their pieces of those."""
        pieces = self._pieces[indices]
        files, pieces["file"] = np.unique(pieces["file"], return_inverse=True)
        return tuple([os.fsencode(self.files[file]) for file in files.tolist()]), pieces


def make_pieces(files: Any, offsets: Any, sizes: Any) -> NDArray[Any]:
    pieces = np.zeros(len(files), PIECE)
    pieces["file"], pieces["offset"], pieces["size"] = files, offsets, sizes
    return pieces


def _expand(pattern: str) -> list[str]:
    if os.path.lexists(pattern):
        return [pattern]
    if numbers := re.search(r"\{([0-9]+)\.\.([0-9]+)\}", pattern):
        before, after = pattern[: numbers.start()], pattern[numbers.end() :]
        digits, span = len(numbers[1]), range(int(numbers[1]), int(numbers[2]) + 1)
        return [path for each in span for path in _expand(f"{before}{each:0{digits}}{after}")]
    if not (found := sorted(glob.glob(pattern))):
        raise FileNotFoundError(f"{pattern}: no such file")
    return found


def find_files(paths: Path | Iterable[Path], suffix: str) -> list[str]:
    """Takes files, folders of them, wildcards, and ranges such as {000..127}."""
    files = []
    for pattern in [paths] if isinstance(paths, str | os.PathLike) else paths:
        for path in map(os.path.abspath, _expand(os.fspath(pattern))):
            files += walk(path, suffix) if os.path.isdir(path) else [path]
    if not files:
        raise ValueError(f"{paths}: there is no {suffix} file")
    return files


def walk(folder: str, suffix: str, above: tuple[str, ...] = ()) -> list[str]:
    """The tree's files in sorted order. It follows links, and passes over hidden names."""
    if (real := os.path.realpath(folder)) in above:
        return []
    files = []
    with os.scandir(folder) as entries:
        visible = sorted(
            (each.name, each.path, each.is_dir()) for each in entries if each.name[0] != "."
        )
    for name, path, is_folder in visible:
        if is_folder:
            files += walk(path, suffix, (*above, real))
        elif name.lower().endswith(suffix):
            files.append(path)
    return files
