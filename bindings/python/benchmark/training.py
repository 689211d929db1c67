"""Times the way from coded bytes on the host to a normalised batch, beside JPEG's.

docs/training.md has the method and the figures. It needs PyTorch, torchvision and Pillow, and uses
nvImageCodec if that is installed.
"""

import argparse
import concurrent.futures
import contextlib
import io
import os
import subprocess
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import jpeg_peers
import numpy as np
import torch
from jpeg_peers import BATCH, MEAN, SIZE, STD, Pipeline, Work
from PIL import Image

import dctile
import dctile.data

BATCHES = 4  # taken in turn, so that no cache holds the input
CORES = sorted(os.sched_getaffinity(0))
OWN_CORES = 4


def make_pictures(photographs: Path) -> list[Image.Image]:
    """Parts of the photographs, reduced to between 400x300 and 600x450."""
    sources = [Image.open(path).convert("RGB") for path in sorted(photographs.glob("*.png"))]
    sources = [
        each.transpose(Image.Transpose.ROTATE_90) if each.height > each.width else each
        for each in sources
    ]
    chance, pictures = np.random.default_rng(0), []
    for i in range(BATCH * BATCHES):
        source = sources[i % len(sources)]
        width, height = int(chance.integers(400, 601)), int(chance.integers(300, 451))
        scale = chance.uniform(1, min(source.width / width, source.height / height))
        x, y = chance.random(2) * (source.width - width * scale, source.height - height * scale)
        box = x, y, x + width * scale, y + height * scale
        pictures.append(source.resize((width, height), Image.Resampling.LANCZOS, box))
    return pictures


def code(pictures: list[Image.Image], folder: Path) -> dict[str, list[bytes]]:
    """The files of each side. The converted ones also stay in folder/coded."""
    (folder / "jpeg").mkdir()
    for i, picture in enumerate(pictures):
        picture.save(folder / f"jpeg/{i:04}.jpg", quality=90, subsampling="4:2:0")
    subprocess.run(["dctile", "encode", "--quiet", folder / "jpeg", folder / "coded"], check=True)
    return {
        "JPEG 90, 4:2:0": [path.read_bytes() for path in sorted(folder.glob("jpeg/*"))],
        "dctile, converted from those": [
            path.read_bytes() for path in sorted(folder.glob("coded/*"))
        ],
        "dctile, from the originals": dctile.Encoder().encode_batch(
            list(map(np.asarray, pictures))
        ),
    }


def describe(name: str, files: list[bytes], pictures: list[Image.Image]) -> None:
    decoded = (
        [np.asarray(Image.open(io.BytesIO(each))) for each in files]
        if name.startswith("JPEG")
        else dctile.Decoder().decode_list(files)
    )
    psnr = dctile.psnr(list(map(np.asarray, pictures)), decoded)
    print(f"{name:34}{sum(map(len, files)) / len(files) / 1e3:6.1f} kB {psnr:6.2f} dB")


def make_work(files: list[bytes], pictures: list[Image.Image], crops: bool) -> list[Work]:
    sizes, chance = np.array([each.size for each in pictures]), np.random.default_rng(1)
    boxes = (
        dctile.data.RandomCrop()(sizes, SIZE, chance) if crops else np.hstack([0 * sizes, sizes])
    )
    flips = chance.random(len(files)) < 0.5
    return [
        Work(files[part], sizes[part].tolist(), boxes[part].tolist(), flips[part].tolist())
        for part in (slice(first, first + BATCH) for first in range(0, len(files), BATCH))
    ]


def dctile_pipeline(device: str, threads: int) -> Pipeline:
    decoder = dctile.Decoder(layout="rgb", order="chw", to="torch", device=device, threads=threads)
    return lambda work: decoder.decode_batch(
        work.files,
        size=SIZE,
        crops=work.boxes,
        flips=work.flips,
        mean=MEAN,
        std=STD,
        dtype="float16",
    )


def confine(cores: Sequence[int]) -> None:
    """Every thread of the process, and so all that those start."""
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


def rate(
    make: Callable[[], Pipeline],
    works: list[Work],
    threads: int,
    seconds: float,
    gpu: bool,
) -> float:
    """Pictures a second. Each thread has a pipeline and a stream of its own, and warms it up."""
    ready = threading.Barrier(threads)

    def run() -> tuple[int, float, float]:
        with torch.cuda.stream(torch.cuda.Stream()) if gpu else contextlib.nullcontext():
            wait = torch.cuda.current_stream().synchronize if gpu else lambda: None
            try:
                pipeline = make()
                for work in works:
                    pipeline(work)
                    wait()
            except BaseException:
                ready.abort()
                raise
            ready.wait()
            start, batches = time.perf_counter(), 0
            while time.perf_counter() < start + seconds:
                pipeline(works[batches % len(works)])
                wait()
                batches += 1
            return batches, start, time.perf_counter()

    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        batches, starts, ends = zip(*pool.map(lambda _: run(), range(threads)), strict=True)
    return float(sum(batches) * BATCH / (max(ends) - min(starts)))


def compare(
    sides: dict[str, list[bytes]], pictures: list[Image.Image], device: str, seconds: float
) -> None:
    """A peer is given all cores, and its best number of threads."""
    gpu, (jpeg, *ours) = device == "cuda", sides
    rows: list[tuple[str, str, Callable[[], Pipeline], tuple[int, ...], bool]] = []
    for name in ours:
        if gpu:
            rows += [
                (
                    f"{name}, one caller",
                    name,
                    partial(dctile_pipeline, device, OWN_CORES),
                    (1,),
                    True,
                )
            ]
        rows += [
            (name, name, partial(dctile_pipeline, device, 1), (4, 6, 8) if gpu else (1,), True)
        ]
    for name, make, counts, resizes in jpeg_peers.pipelines(device):
        rows += [(name, jpeg, make, counts, resizes)]
    print(
        f"\nPictures a second on {torch.cuda.get_device_name() if gpu else 'one core'}, and threads"
    )
    print(f"{'':58}{'random crops':>16}{'whole pictures':>16}")
    for name, side, make, counts, resizes in rows:
        confine(CORES[:1] if not gpu else CORES if side == jpeg else CORES[:OWN_CORES])
        cells = []
        for crops in (True, False) if resizes else (False,):
            works = make_work(sides[side], pictures, crops)
            cells.append(
                "{:,.0f} ({})".format(
                    *max((rate(make, works, count, seconds, gpu), count) for count in counts)
                )
            )
        print(f"{name:58}{cells[0] if resizes else '':>16}{cells[-1]:>16}", flush=True)
    confine(CORES)


def memory_in_use() -> tuple[int, int]:
    free, total = torch.cuda.mem_get_info()
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return resident // 10**6, (total - free) // 10**6


def sources(folder: Path, repeats: int) -> Iterator[tuple[str, dctile.data.Samples]]:
    """Each lists the converted files many times over."""
    (folder / "tree").mkdir()
    for i in range(repeats):
        (folder / f"tree/{i}").symlink_to(folder / "coded")
    yield "a tree", dctile.data.Folder(folder / "tree")
    with tarfile.open(folder / "shard.tar", "w", format=tarfile.GNU_FORMAT) as shard:
        shard.add(folder / "coded", "")
    yield "shards", dctile.data.Shards([folder / "shard.tar"] * repeats)


def run_loaders(folder: Path, samples: int) -> None:
    confine(CORES[:OWN_CORES])
    print(f"\nThe loader with random crops, from the page cache, over {samples:,} samples")
    for name, source in sources(folder, 100):
        loader = dctile.data.Loader(
            source, BATCH, size=SIZE, crop="random", flip=True, mean=MEAN, std=STD, dtype="float16"
        )
        for _ in loader:
            pass
        memory, start, seen = [memory_in_use()], time.perf_counter(), 0
        while seen < samples:
            seen += sum(len(labels) for _, labels in loader)
            memory.append(memory_in_use())
        print(f"{name}: {seen / (time.perf_counter() - start):,.0f} a second")
        for place, each in zip(
            ("on the host", "on the GPU"), zip(*memory, strict=True), strict=True
        ):
            print(f"  MB {place} after each epoch:", *each, flush=True)
        loader.close()
        torch.cuda.empty_cache()
    confine(CORES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, help="a folder of PNG files, such as Kodak's")
    parser.add_argument("--seconds", type=float, default=2, help="for each figure")
    parser.add_argument("--samples", type=int, default=1_000_000, help="for the loader")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    pictures = make_pictures(arguments.photographs)
    with tempfile.TemporaryDirectory() as folder:
        sides = code(pictures, Path(folder))
        for name, files in sides.items():
            describe(name, files, pictures)
        if torch.cuda.is_available():
            run_loaders(Path(folder), arguments.samples)
            compare(sides, pictures, "cuda", arguments.seconds)
        compare(sides, pictures, "cpu", arguments.seconds)


if __name__ == "__main__":
    main()
