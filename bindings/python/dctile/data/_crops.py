"""Choosing what a loader takes of each picture."""

import dataclasses
import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Numbers: TypeAlias = NDArray[np.int64]
Crop: TypeAlias = Callable[[_Numbers, tuple[int, int], np.random.Generator], _Numbers]
"""Takes each upright picture's (width, height), the batch's (height, width), and the batch's source
of chance. Gives each picture's (x, y, width, height)."""

_TRIES = 10


def _largest(sizes: _Numbers, ratios: NDArray[np.float64] | float) -> NDArray[np.float64]:
    """The sides of the largest box of each ratio of width to height."""
    width = np.minimum(sizes[:, 0], sizes[:, 1] * ratios)
    return np.stack([width, width / ratios], 1)


def _whole(sides: NDArray[np.float64], sizes: _Numbers) -> _Numbers:
    return np.clip(np.rint(sides).astype(np.int64), 1, sizes)


@dataclasses.dataclass(frozen=True)
class RandomCrop:
    """A box anywhere, whose share of the area is uniform within `scale`, and whose ratio of width
    to height is log-uniform within `ratio`. A picture that ten such boxes do not fit gives its
    largest.
    """

    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)

    def __post_init__(self) -> None:
        if not (
            0 < self.scale[0] <= self.scale[1] <= 1
            and 0 < self.ratio[0] <= self.ratio[1] < math.inf
        ):
            raise ValueError(f"scale must rise within 0 to 1, and ratio rise from above 0: {self}")

    def __call__(
        self, sizes: _Numbers, size: tuple[int, int], chance: np.random.Generator
    ) -> _Numbers:
        count = len(sizes)
        areas = sizes.prod(1) * chance.uniform(*self.scale, (_TRIES, count))
        ratios = np.exp(
            chance.uniform(math.log(self.ratio[0]), math.log(self.ratio[1]), (_TRIES, count))
        )
        widths, heights = np.sqrt(areas * ratios), np.sqrt(areas / ratios)
        fits = (widths < sizes[:, 0] + 0.5) & (heights < sizes[:, 1] + 0.5)
        first = fits.argmax(0), np.arange(count)
        drawn = np.stack([widths[first], heights[first]], 1)
        largest = _largest(sizes, np.clip(sizes[:, 0] / sizes[:, 1], *self.ratio))
        sides = _whole(np.where(fits[first][:, None], drawn, largest), sizes)
        return np.hstack([chance.integers(sizes - sides + 1), sides])


@dataclasses.dataclass(frozen=True)
class CenterCrop:
    """The middle, in the batch's proportions: `share` of the sides of the largest such box. The
    default is the usual 224 of 256."""

    share: float = 224 / 256

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1:
            raise ValueError(f"share must be above 0 and at most 1, not {self.share}")

    def __call__(
        self, sizes: _Numbers, size: tuple[int, int], chance: np.random.Generator
    ) -> _Numbers:
        sides = _whole(self.share * _largest(sizes, size[1] / size[0]), sizes)
        return np.hstack([(sizes - sides) // 2, sides])
