"""The loader: epochs of batches, made ahead by a few threads."""

import collections
import concurrent.futures
import dataclasses
import errno
import functools
import itertools
import os
import queue
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from .. import _native
from .._arrays import HOST, Array, Memory, as_tensors, name_of_type
from .._batches import Frames
from .._decoder import Decoder
from .._info import choice, integer
from .._layouts import MAX_BATCH, Order
from .._options import Device
from .._tensors import Numbers, crops_of, form_of, given_options, new_tensor
from ._crops import CenterCrop, Crop, RandomCrop
from ._folder import Folder
from ._order import Share, own_rank
from ._sources import Indices, Path, Samples
from ._worker import Made, Worker

_CROPS: dict[str, Crop] = {"random": RandomCrop(), "center": CenterCrop()}
_MAX_NUMBER = 2**64 - 1


@dataclasses.dataclass(frozen=True)
class Batch:
    """It unpacks as `images, labels`."""

    images: Any
    labels: Any
    """int64, where the images are."""
    indices: Indices
    """Of the samples, on the host."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))


class Loader:
    """Gives batches of upright pictures that are cropped, resized, flipped and normalised.

    `samples` is a Folder, Shards or Clips, or the path of a tree. Each pass is the next epoch. The
    seed, the epoch and the rank decide the order, the crops and the flips. `size`, `mean`, `std`
    and `dtype` are those of Decoder.decode_batch(). The images are PyTorch tensors on `device`, by
    default the current GPU if there is one, or with to="numpy" arrays on the host.

    Under torch.distributed each rank takes its share, in the same number of batches; `rank` and
    `world_size` override that. A damaged sample raises an error that names it, or with
    `skip_damaged` is left out of its batch and entered in `skipped`.
    """

    def __init__(
        self,
        samples: Samples | Path,
        batch_size: int,
        *,
        size: tuple[int, int] | None = None,
        crop: Literal["random", "center"] | Crop | None = None,
        flip: bool = False,
        mean: float | Numbers | None = None,
        std: float | Numbers | None = None,
        dtype: object = "float32",
        layout: Literal["gray", "gray_alpha", "rgb", "bgr", "rgba", "bgra"] = "rgb",
        order: Order = "chw",
        to: Literal["torch", "numpy"] = "torch",
        device: Device | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
        skip_damaged: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        workers: int = 3,
        threads: int | None = None,
        max_pixels: int = _native.MAX_PIXELS,
    ) -> None:
        self.samples = samples if isinstance(samples, Samples) else Folder(samples)
        self.epoch = 0
        """Of the next pass."""
        self.skipped: dict[str, Exception] = {}
        """The samples that the latest pass has left out, by name."""
        self._batch_size = integer("batch_size", batch_size, 1, MAX_BATCH)
        self._seed = integer("seed", seed, 0, _MAX_NUMBER)
        self._workers = integer("workers", workers, 1, 64)
        if crop is not None and size is None:
            raise ValueError("a crop needs a size")
        if isinstance(crop, str):
            choice("crop", crop, tuple(_CROPS))
        self._crop = _CROPS[crop] if isinstance(crop, str) else crop
        if (rank is None) != (world_size is None):
            raise ValueError("rank and world_size go together")
        self._rank = None
        if world_size is not None:
            ranks = integer("world_size", world_size, 1, 2**31)
            self._rank = integer("rank", rank, 0, ranks - 1), ranks
        self._flip, self._shuffle, self._drop_last, self._skips = (
            flip,
            shuffle,
            drop_last,
            skip_damaged,
        )
        self._asked = given_options(
            {"size": size, "mean": mean, "std": std, "dtype": dtype, "upright": True}
        )
        self._max_pixels, self._to = (
            max_pixels,
            ("torch", "numpy")[choice("to", to, ("torch", "numpy"))],
        )
        cores = -(-len(os.sched_getaffinity(0)) // self._workers)
        self._decoding: dict[str, Any] = {
            "layout": layout,
            "order": order,
            "to": to,
            "device": device,
            "max_pixels": max_pixels,
            "threads": threads or cores,
        }
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        self._empty(HOST)  # checks the options

    def set_epoch(self, epoch: int) -> None:
        """For the next pass, as when training resumes."""
        self.epoch = integer("epoch", epoch, 0, _MAX_NUMBER)

    def __len__(self) -> int:
        return len(self._share())

    def close(self) -> None:
        """Frees the workers' memory, which otherwise stays for the next pass."""
        self._idle = queue.SimpleQueue()

    def __iter__(self) -> Iterator[Batch]:
        epoch, self.epoch, self.skipped = self.epoch, self.epoch + 1, {}
        # The current device is the calling thread's own, so it is asked for here.
        memory = Decoder(**self._decoding)._own_memory()
        return self._pass(memory, epoch, self._share())

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as in a spawned process, makes workers of its own."""
        return {name: value for name, value in vars(self).items() if name != "_idle"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _idle=queue.SimpleQueue())

    def _share(self) -> Share:
        return Share(
            len(self.samples), self._batch_size, self._drop_last, *(self._rank or own_rank())
        )

    def _empty(self, memory: Memory) -> Array:
        """A batch of no pictures."""
        decoder: Decoder = Decoder(**self._decoding)
        frames = Frames.described(
            np.zeros((1, 2), np.uint64),
            [(1, 1, 8, 1, 0)],
            [name_of_type(self._asked.get("dtype")) == "int16"],
        )
        form = form_of(
            frames, crops_of(frames, {}), self._asked, decoder._layout, decoder._order, {}
        )
        return new_tensor(memory, form._replace(shape=(0, *form.shape[1:])), self._to == "torch")[1]

    def _ask(
        self, key: tuple[int, ...], count: int, frames: Frames, places: Indices
    ) -> dict[str, Any]:
        chance, asked = (
            np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=key)),
            dict(self._asked),
        )
        if self._flip:
            asked["flips"] = (chance.random(count) < 0.5)[places]
        if self._crop:
            asked["crops"] = self._crop(frames.sizes(upright=True), asked["size"], chance)
        return asked

    def _make(self, memory: Memory, indices: Indices, key: tuple[int, ...]) -> tuple[Made, Array]:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = None
        if not worker or worker.memory is not memory:
            worker = Worker(Decoder(**self._decoding), memory, self._max_pixels)
        made = worker.make(self.samples, indices, functools.partial(self._ask, key, len(indices)))
        labels = worker.send(self.samples.labels[made.indices])
        self._idle.put(worker)
        return made, as_tensors(labels) if memory is HOST and self._to == "torch" else labels

    def _pass(self, memory: Memory, epoch: int, share: Share) -> Iterator[Batch]:
        count = len(self.samples)
        shuffler = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(epoch,)))
        order = shuffler.permutation(count) if self._shuffle else np.arange(count)
        threads = concurrent.futures.ThreadPoolExecutor(self._workers, "dctile.data")
        jobs = (
            threads.submit(self._make, memory, indices, (epoch, share.rank, step))
            for step, indices in enumerate(share.batches(order))
        )
        try:
            ahead = collections.deque(itertools.islice(jobs, self._workers))
            while ahead:
                ahead.extend(itertools.islice(jobs, 1))
                (images, indices, failures), labels = ahead.popleft().result()
                self._note(failures)
                # A rank that left out a step would keep the others waiting.
                if images is None and share.ranks == 1:
                    continue
                images = self._empty(memory) if images is None else images
                if memory is not HOST:  # they were made on a worker's stream
                    images.record_stream(stream := memory.stream()[1])
                    labels.record_stream(stream)
                yield Batch(images, labels, indices)
        finally:
            threads.shutdown(cancel_futures=True)

    def _note(self, failures: dict[int, Exception]) -> None:
        for index, failure in failures.items():
            # Running out of descriptors or memory says nothing against a sample.
            is_ours = getattr(failure, "errno", 0) in (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
            if is_ours or not self._skips:
                raise failure
            self.skipped[self.samples.name(index)] = failure
