#!/usr/bin/env python3
"""Records the colour and the 16-bit depth of many simulated cameras, and then samples their frames.

    python3 record_cameras.py recording/

The pixels never reach the host. Each step codes all cameras in two calls, and adds a frame to each
camera's two clips. Depth is lossless. It needs a GPU and PyTorch 2.3 or later.
"""

import argparse
import contextlib
import time
from fractions import Fraction
from pathlib import Path

import torch

import dctile
from dctile.data import Clips, Loader

HEIGHT, WIDTH, RATE = 240, 320, 30


def render(cameras: torch.Tensor, steps: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """A ball circles over a tiled floor. Gives colour, and depth in millimetres, channels first."""
    y = torch.linspace(-1, 1, HEIGHT, device="cuda")[:, None]
    x = torch.linspace(-4 / 3, 4 / 3, WIDTH, device="cuda")
    angle = (cameras + steps / RATE)[:, None, None, None]
    bulge = (0.16 - (x - 0.7 * angle.cos()) ** 2 - (y - 0.5 * angle.sin()) ** 2).clamp(0).sqrt()
    floor = 0.4 + 0.2 * (torch.sin(9 * x) * torch.sin(9 * y)).sign()
    tint = torch.tensor([2.4, 1.2, 0.6], device="cuda")[:, None, None]
    colour = 255 * torch.where(bulge > 0, bulge * tint, floor)
    depth = 1000 * torch.where(bulge > 0, 2 - bulge, 4 - y)
    return colour.to(torch.uint8), depth.to(torch.int32).to(torch.uint16)


def record(folder: Path, count: int, steps: int) -> None:
    metadata = dctile.Metadata(frame_rate=RATE, time_base=Fraction(1, RATE))
    colour_encoder = dctile.Encoder(order="chw", metadata=metadata, quality=90)
    depth_encoder = dctile.Encoder(order="chw", metadata=metadata, lossless=True)
    paths = [folder / f"{kind}-{i:03}.dcti" for kind in ("colour", "depth") for i in range(count)]
    cameras, start = torch.arange(count, device="cuda"), time.perf_counter()
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(path.open("xb")) for path in paths]
        for step in range(steps):
            colour, depth = render(cameras, torch.full_like(cameras, step))
            coded = (
                colour_encoder.encode_batch_async(colour, timestamp=step),
                depth_encoder.encode_batch_async(depth, timestamp=step),
            )
            for file, frame in zip(files, coded[0].tolist() + coded[1].tolist(), strict=True):
                file.write(frame)
    speed, size = (
        count * steps / (time.perf_counter() - start),
        sum(each.stat().st_size for each in paths),
    )
    print(f"recorded {count * steps} views at {speed:,.0f} a second, in {size / 1e6:.1f} MB")
    print(f"raw, they would take {count * steps * HEIGHT * WIDTH * (3 + 2) / 1e6:.1f} MB")


def sample(folder: Path) -> None:
    """Loaders with one seed and equally many samples take them in the same order."""
    colours, depths = (Clips(folder / f"{kind}-*.dcti") for kind in ("colour", "depth"))
    worst = float("inf")
    for colour, depth in zip(
        Loader(colours, 64, dtype="uint8", seed=1),
        Loader(depths, 64, dtype="uint16", layout="gray", seed=1),
        strict=True,
    ):
        steps = torch.from_numpy(colours.frame_numbers(colour.indices)).cuda()
        true_colour, true_depth = render(colour.labels, steps)
        if dctile.psnr(depth.images, true_depth) != float("inf"):
            raise SystemExit("the depth is not the one that was recorded")
        worst = min(worst, dctile.psnr(colour.images, true_colour))
    print(f"sampled {len(colours)} views at random: depth exact, colour at {worst:.1f} dB or more")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cameras", type=int, default=64)
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    record(arguments.folder, arguments.cameras, arguments.steps)
    sample(arguments.folder)


if __name__ == "__main__":
    main()
