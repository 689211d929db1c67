#!/usr/bin/env python3
"""Draws the times and sizes of the 4K RGB frame from a CSV file of dctile-bench.

The run must include the suite `latency`. Each peer in it is shown at its best setting for each
figure.
"""

import argparse
import csv
import sys
from dataclasses import dataclass
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

FRAME = {"width": "3840", "height": "2160", "format": "rgb"}
TITLES = ("Encode, ms", "Decode, ms", "Bits per pixel")
OWN_COLOUR, PEER_COLOUR = "#1f6fb4", "#9aa0a6"
OFF_SCALE = 5  # a bar this many times the shortest would flatten the others, so it is cut short


@dataclass(frozen=True)
class Entrant:
    label: str
    suite: str
    setting: str | None = None
    figures: tuple[str, str] = ("enc_ms", "dec_ms")


ENTRANTS = (
    Entrant("dctile, effort 1", "latency", "psnr e1"),
    Entrant("dctile, effort 2", "latency", "psnr e2"),
    Entrant("GPUJPEG, its kernels alone", "kernels", figures=("enc_kernels_ms", "dec_kernels_ms")),
    Entrant("nvJPEG", "nvjpeg"),
    Entrant("nvJPEG2000, HTJ2K", "nvjpeg2k"),
)


def best_figures(rows: list[dict[str, str]], entrant: Entrant) -> list[float]:
    """A number for each of TITLES, or none if the run lacks any."""
    own = [
        r for r in rows if r["suite"] == entrant.suite and entrant.setting in (None, r["setting"])
    ]
    columns = [[r["value"] for r in own if r["figure"] == name] for name in entrant.figures]
    columns.append([r["bpp"] for r in own if r["bpp"]])
    return [min(map(float, column)) for column in columns] if all(columns) else []


def read_results(path: Path) -> dict[Entrant, list[float]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        table = csv.DictReader(file, restval="")
        for column in (*FRAME, "suite", "setting", "bpp", "figure", "value"):
            if column not in (table.fieldnames or ()):
                raise ValueError(f"there is no column {column}")
        rows = [row for row in table if FRAME.items() <= row.items()]
    results = {entrant: best for entrant in ENTRANTS if (best := best_figures(rows, entrant))}
    if not any(entrant.suite == "latency" for entrant in results):
        raise ValueError("there is no latency of the 4K RGB frame with --tune psnr")
    return results


def draw_panel(axes: Axes, title: str, values: dict[Entrant, float]) -> None:
    largest = max(values.values())
    on_scale = max(v for v in values.values() if v <= OFF_SCALE * min(values.values()))
    limit = min(1.5 * on_scale, largest)
    bars = axes.barh(
        [entrant.label for entrant in values],
        [min(value, limit) for value in values.values()],
        color=[OWN_COLOUR if entrant.suite == "latency" else PEER_COLOUR for entrant in values],
        hatch=["//" if value > limit else "" for value in values.values()],
        edgecolor="white",
    )
    labels = [f"{v:.{3 if v < 1 else 2}f}" + ", off scale" * (v > limit) for v in values.values()]
    axes.bar_label(bars, labels, padding=3)
    axes.set(title=title, xticks=[], xlim=(0, limit * (1.7 if largest > limit else 1.3)))
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.tick_params(length=0)


def draw(results: dict[Entrant, list[float]], path: Path) -> None:
    figure = Figure(figsize=(9, 2.2), layout="constrained")
    panels = figure.subplots(1, len(TITLES), sharey=True, squeeze=False)[0]
    for i, (axes, title) in enumerate(zip(panels, TITLES, strict=True)):
        draw_panel(axes, title, {entrant: best[i] for entrant, best in results.items()})
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("picture", type=Path, help="a PNG or SVG file to draw")
    arguments = parser.parse_args()
    try:
        draw(read_results(arguments.csv), arguments.picture)
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"speed_chart.py: {arguments.csv}: {error}")


if __name__ == "__main__":
    main()
