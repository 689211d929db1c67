#!/usr/bin/env python3
"""Trains a small classifier on a tree of .dcti pictures that has a folder for each class.

    dctile encode photos/ coded/
    python3 train_classifier.py coded/
    torchrun --nproc-per-node 8 train_classifier.py coded/

Without a tree it draws one, of rows, columns and checks.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch import distributed, nn

import dctile
from dctile.data import Folder, Loader, RandomCrop

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def draw_tree(root: Path, count: int) -> None:
    """Pictures of many sizes, whose class a flip does not change."""
    chance = np.random.default_rng(0)
    for i in range(count):
        y, x = np.ogrid[: chance.integers(96, 160), : chance.integers(96, 160)]
        across, down = (np.sin(each / chance.uniform(2, 4)) for each in (x, y))
        kinds = {"columns": across + 0 * down, "rows": down + 0 * across, "checks": across * down}
        name, pattern = list(kinds.items())[i % len(kinds)]
        colour = 128 + pattern[..., None] * chance.uniform(40, 100, 3)
        picture = (colour + chance.normal(0, 4, colour.shape)).astype(np.uint8)
        (root / name).mkdir(exist_ok=True)
        (root / name / f"{i}.dcti").write_bytes(dctile.encode(picture))


def make_model(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in (3, 16), (16, 32), (32, 64):
        layers += [nn.Conv2d(before, after, 3, stride=2), nn.GroupNorm(4, after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def train(tree: Path, epochs: int, batch_size: int, side: int, device: torch.device) -> None:
    samples = Folder(tree)
    loader = Loader(
        samples,
        batch_size,
        size=(side, side),
        crop=RandomCrop(scale=(0.3, 1)),
        flip=True,
        mean=MEAN,
        std=STD,
        device=device,
    )
    model = make_model(len(samples.classes)).to(device)
    if distributed.is_initialized():
        model = nn.parallel.DistributedDataParallel(model)
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for epoch in range(epochs):
        start, seen, right = time.perf_counter(), 0, torch.zeros((), device=device)
        for images, labels in loader:
            scores = model(images)
            optimiser.zero_grad()
            nn.functional.cross_entropy(scores, labels).backward()
            optimiser.step()
            seen += len(labels)
            right += (scores.argmax(1) == labels).sum()
        share, speed = right.item() / seen, seen / (time.perf_counter() - start)
        print(f"epoch {epoch}: {share:.1%} of {seen} right, at {speed:,.0f} a second on {device}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tree", nargs="?", type=Path)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--side", type=int, default=64)
    arguments = parser.parse_args()
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if "WORLD_SIZE" in os.environ:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as drawn:
        if not arguments.tree:
            draw_tree(Path(drawn), 600)
        tree = arguments.tree or Path(drawn)
        train(tree, arguments.epochs, arguments.batch_size, arguments.side, device)
    if distributed.is_initialized():
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
