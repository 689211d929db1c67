"""Feeds training loops from trees of pictures, WebDataset shards, or the frames of clips.

loader = dctile.data.Loader("coded/", batch_size=256, size=(224, 224), crop="random", flip=True)
for images, labels in loader:
    ...
"""

from ._clips import Clips
from ._crops import CenterCrop, Crop, RandomCrop
from ._folder import Folder
from ._loader import Batch, Loader
from ._shards import Shards
from ._sources import Samples

__all__ = [
    "Batch",
    "CenterCrop",
    "Clips",
    "Crop",
    "Folder",
    "Loader",
    "RandomCrop",
    "Samples",
    "Shards",
]
