"""WebDataset's tar shards."""

import array
import bisect
import itertools
import posixpath
import tarfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from ._sources import NO_LABEL, Path, Samples, find_files, make_pieces


def _key_and_field(member: tarfile.TarInfo) -> tuple[str, str]:
    """The name is cut at the first dot after the last slash."""
    folder, name = posixpath.split(member.name)
    stem, _, field = name.partition(".")
    return posixpath.join(folder, stem), field.lower()


def _files_of(path: str, file: IO[bytes]) -> Iterator[tarfile.TarInfo]:
    """A hard link stands for its target. Hidden files, such as macOS adds, are passed over."""
    targets: dict[str, tarfile.TarInfo] = {}
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for member in archive:
                if member.islnk() and member.linkname in targets:
                    target = targets[member.linkname]
                    member.offset_data, member.size = target.offset_data, target.size
                elif not member.isfile():
                    continue
                targets[member.name] = member
                if not posixpath.basename(member.name).startswith("."):
                    yield member
            # tarfile takes a header that is damaged or missing for the end.
            file.seek(archive.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError(f"no header and no end at offset {archive.offset}")
    except tarfile.ReadError as cause:
        raise ValueError(f"{path}: it is no whole, uncompressed tar file ({cause})") from None


def _read(file: IO[bytes], member: tarfile.TarInfo) -> bytes:
    file.seek(member.offset_data)
    return file.read(member.size)


def _label(text: bytes, name: str) -> int:
    try:
        return int(np.int64(text.decode("utf-8-sig").strip()))
    except (ValueError, OverflowError):
        raise ValueError(f"{name}: it holds no number of a class") from None


class Shards(Samples):
    """The samples of WebDataset shards: plain tar files, in which a sample's files follow each
    other and differ only in their extension.

    `paths` are files, folders, wildcards or ranges such as "train-{000..127}.tar". The picture is
    the file with the extension `field`, and the label the number in the one with `label`, or else
    -1.
    """

    def __init__(
        self, paths: Path | Iterable[Path], field: str = "dcti", label: str = "cls"
    ) -> None:
        files, rows = find_files(paths, ".tar"), array.array("q")
        field, label = field.lower(), label.lower()
        self.keys: list[str] = []
        """Each sample's name without an extension."""
        self._members: dict[str, array.array[int]] = {}  # by extension: sample, offset and size
        for number, path in enumerate(files):
            with open(path, "rb") as file:
                for key, group in itertools.groupby(
                    _files_of(path, file), lambda each: _key_and_field(each)[0]
                ):
                    fields = {_key_and_field(member)[1]: member for member in group}
                    if field not in fields and label not in fields:
                        continue  # such as a README
                    for name, member in fields.items():
                        self._members.setdefault(name, array.array("q")).extend(
                            (len(self.keys), member.offset_data, member.size)
                        )
                    # A sample without its picture has one of no bytes, which a loader reports.
                    picture = fields.get(field, tarfile.TarInfo())
                    value = (
                        _label(_read(file, fields[label]), f"{path}: {key}.{label}")
                        if label in fields
                        else NO_LABEL
                    )
                    rows.extend((number, picture.offset_data, picture.size, value))
                    self.keys.append(key)
        if field not in self._members:
            raise ValueError(f"{paths}: no sample has a .{field} file")
        numbers, offsets, sizes, labels = np.frombuffer(rows, np.int64).reshape(-1, 4).T
        super().__init__(files, make_pieces(numbers, offsets, sizes), labels.copy())

    def _path(self, index: int) -> str:
        return self.files[int(self._pieces["file"][index])]

    def read(self, index: int, field: str) -> bytes:
        """Another of a sample's files, such as its caption, by its extension."""
        members = np.frombuffer(self._members.get(field.lower(), b""), np.int64).reshape(-1, 3)
        at = bisect.bisect_left(members[:, 0], index)
        if at == len(members) or members[at, 0] != index:
            raise KeyError(f"{self.name(index)} has no .{field} file")
        with open(self._path(index), "rb") as file:
            file.seek(members[at, 1])
            return file.read(members[at, 2])

    def name(self, index: int) -> str:
        return f"{self._path(index)}: {self.keys[index]}"
