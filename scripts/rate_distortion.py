#!/usr/bin/env python3
"""Measures size against quality on pictures or clips, and compares codecs by BD-rate.

rate_distortion.py measure photos/ photos.csv --tune psnr --effort 1 2 3 --with-anchor
rate_distortion.py compare photos.csv --plot photos.png
"""

import argparse
import csv
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import curves
import sweep

# Wide enough to span the default ranges below, on smooth and on busy pictures.
QUALITIES = [5, 20, 35, 50, 65, 75, 85, 90, 94, 97, 98.5, 99.5]
DEFAULT_RANGES = {"psnr_yuv": (42.0, 54.0), "ssimulacra2": (50.0, 90.0)}
DEFAULT_PSNR_RANGE = (32.0, 42.0)


@contextmanager
def naming(original: Path) -> Iterator[None]:
    """Errors otherwise name a temporary copy, or no file at all."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise ValueError(f"{original}: {error}") from error


def find_originals(source: Path) -> list[Path]:
    if not source.is_dir():
        source.stat()  # names the cause if there is no such file
        return [source.absolute()]
    paths = sorted(source.absolute().glob("[!.]*"))
    paths = [path for path in paths if path.suffix.lower() in (".png", ".y4m")]
    if not paths:
        raise ValueError(f"{source}: no PNG or Y4M file in this folder")
    if len({path.suffix.lower() for path in paths}) > 1:
        raise ValueError(f"{source}: pictures and clips have different columns; keep them apart")
    if len({path.stem for path in paths}) < len(paths):
        raise ValueError(f"{source}: two files differ only in their extension")
    return paths


def measure(arguments: argparse.Namespace) -> None:
    originals = find_originals(arguments.source)
    clips = bool(arguments.pix_fmt) or originals[0].suffix.lower() == ".y4m"
    if clips and arguments.ssimulacra2:
        raise ValueError("SSIMULACRA2 scores pictures, not clips")
    if arguments.csv.suffix.lower() != ".csv" or not arguments.csv.parent.is_dir():
        raise ValueError(f"{arguments.csv}: the output must be a .csv file in a folder that exists")
    programs = sweep.Programs(arguments.dctile, arguments.ssimulacra2)
    settings = {
        sweep.Codec(f"dctile_{tune}_e{effort}", ("--tune", tune, "--effort", effort)): (
            arguments.quality
        )
        for tune in arguments.tune
        for effort in arguments.effort
    }
    if arguments.with_anchor:
        anchor = sweep.PRORES if clips else sweep.JPEG
        settings[sweep.Codec(anchor)] = sweep.ANCHOR_SETTINGS[anchor]

    def measure_original(original: Path) -> list[sweep.Row]:
        with tempfile.TemporaryDirectory() as folder, naming(original):
            if clips:
                source = sweep.clip_source(original, Path(folder, "source.y4m"), arguments.pix_fmt)
            else:
                source = sweep.picture_source(original, Path(folder, "source.png"))
            return [
                sweep.measure(programs, codec, setting, source)
                for codec, values in settings.items()
                for setting in values
            ]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rows = [row for measured in pool.map(measure_original, originals) for row in measured]
    columns = sweep.CLIP_COLUMNS if clips else sweep.PICTURE_COLUMNS
    with arguments.csv.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.DictWriter(file, columns.split(","), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def compare(arguments: argparse.Namespace) -> None:
    metric = arguments.metric
    low, high = arguments.range or DEFAULT_RANGES.get(metric, DEFAULT_PSNR_RANGE)
    span = (low, high)
    anchor = arguments.anchor or (sweep.PRORES if metric == "psnr_yuv" else sweep.JPEG)
    codecs = curves.read_curves(arguments.csv, metric)
    names = list(dict.fromkeys([anchor, *(arguments.codecs or codecs)]))
    for name in names:
        if name not in codecs:
            raise ValueError(f"no {metric} curve of {name}; found: {', '.join(codecs) or 'none'}")

    print(f"BD-rate against {anchor} for {metric} from {low:g} to {high:g}, in percent")
    print(f"{'codec':20} {'mean':>7} {'best':>7} {'worst':>7}  pictures")
    for name in names[1:]:
        rates = curves.bd_rates(codecs[anchor], codecs[name], span)
        summary = [f"{f(rates):+.1f}" if rates else "-" for f in (statistics.fmean, min, max)]
        columns = " ".join(f"{text:>7}" for text in summary)
        print(f"{name:20} {columns}  {len(rates)} of {len(codecs[name])}")
    if arguments.plot:
        curves.draw({name: codecs[name] for name in names}, metric, span, arguments.plot)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True, dest="command")

    command = commands.add_parser("measure", help="sweep the qualities and write a CSV file")
    command.set_defaults(run=measure)
    command.add_argument("source", type=Path, help="a PNG or Y4M file, or a folder of either")
    command.add_argument("csv", type=Path)
    command.add_argument("--tune", nargs="+", choices=["visual", "psnr"], default=["visual"])
    command.add_argument("--effort", nargs="+", choices=["1", "2", "3"], default=["2"])
    command.add_argument("--quality", nargs="+", type=float, default=QUALITIES, metavar="Q")
    command.add_argument(
        "--pix-fmt", metavar="NAME", help="convert to BT.709 video first, such as yuv422p10le"
    )
    command.add_argument(
        "--with-anchor", action="store_true", help="also sweep JPEG 4:4:4, or ProRes for video"
    )
    command.add_argument("--ssimulacra2", metavar="PROGRAM", help="also score pictures with this")
    command.add_argument("--dctile", default="dctile", metavar="PROGRAM")

    command = commands.add_parser("compare", help="print BD-rates and draw the curves")
    command.set_defaults(run=compare)
    command.add_argument("csv", type=Path, nargs="+")
    command.add_argument("--metric", default="psnr_rgb", help="a column; default: psnr_rgb")
    command.add_argument("--anchor", help=f"default: {sweep.JPEG}, or {sweep.PRORES} for psnr_yuv")
    command.add_argument("--range", type=float, nargs=2, metavar=("LOW", "HIGH"))
    command.add_argument("--codecs", nargs="+", metavar="NAME", help="default: all")
    command.add_argument("--plot", type=Path, metavar="PICTURE", help="a PNG or SVG file to draw")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    try:
        arguments.run(arguments)
    except (OSError, ValueError) as error:
        sys.exit(f"rate_distortion.py: {error}")


if __name__ == "__main__":
    main()
