"""A tree of pictures."""

import os
from collections.abc import Sequence

import numpy as np

from ._sources import FIRST_FRAME, NO_LABEL, Path, Samples, make_pieces, walk


class Folder(Samples):
    """The .dcti files of a tree, such as `dctile encode photos/ coded/` makes.

    A file's label is the index, in `classes`, of the folder under the root that holds it, or -1 in
    the root itself. The classes are by default those folders' sorted names; give a training set's
    to a validation set that may lack some.
    """

    def __init__(self, root: Path, classes: Sequence[str] | None = None) -> None:
        root = os.path.join(os.path.abspath(root), "")
        if not (files := walk(root, ".dcti")):
            raise ValueError(f"{root}: there is no .dcti file; `dctile encode` converts a tree")
        folders = [os.path.dirname(file[len(root) :]).partition(os.sep)[0] for file in files]
        if classes is None:
            classes = sorted(
                name for name in os.listdir(root) if name[0] != "." and os.path.isdir(root + name)
            )
        self.classes = list(classes)
        labels = {"": NO_LABEL} | {name: label for label, name in enumerate(self.classes)}
        if unknown := set(folders) - labels.keys():
            raise ValueError(f"{root}{min(unknown)}: the folder is none of the classes")
        pieces = make_pieces(np.arange(len(files)), 0, FIRST_FRAME)
        super().__init__(files, pieces, np.array([labels[folder] for folder in folders], np.int64))

    def name(self, index: int) -> str:
        return self.files[index]
