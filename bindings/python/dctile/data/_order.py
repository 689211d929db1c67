"""Which samples a rank takes in an epoch, and in which batches."""

import dataclasses
import os
import sys
from collections.abc import Iterator

import numpy as np

from ._sources import Indices


def own_rank() -> tuple[int, int]:
    """The rank and the number of ranks: torch.distributed's, or until that starts torchrun's."""
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        return group.get_rank(), group.get_world_size()
    if "RANK" in os.environ and "WORLD_SIZE" in os.environ:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1


@dataclasses.dataclass(frozen=True)
class Share:
    """Every rank has the same number of batches, or some would wait for ever for the others."""

    samples: int
    batch_size: int
    drop_last: bool
    rank: int
    ranks: int

    def __len__(self) -> int:
        together = self.batch_size * self.ranks
        return self.samples // together if self.drop_last else -(-self.samples // together)

    def batches(self, order: Indices) -> Iterator[Indices]:
        """A rank that runs out a batch early moves one sample on to a last batch. Only where it has
        none to spare is a sample repeated."""
        own, size, count = order[self.rank :: self.ranks], self.batch_size, len(self)
        runs_out = count > 0 and len(own) == (count - 1) * size
        if runs_out and (size == 1 or not len(own)):
            own, runs_out = np.append(own, order[self.rank % len(order)]), False
        for step in range(count):
            if runs_out and step >= count - 2:
                yield own[step * size : -1] if step == count - 2 else own[-1:]
            else:
                yield own[step * size : (step + 1) * size]
