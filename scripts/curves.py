"""Rate-distortion curves: reading them, their Bjontegaard delta rates, and drawing them."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy.interpolate import PchipInterpolator

# The logarithm of the bits per pixel, as a function of the score.
Curve: TypeAlias = PchipInterpolator
# One codec's curve for each picture.
Curves = dict[str, Curve]
Span = tuple[float, float]

PLOT_POINTS = 50


def curve_through(points: Iterable[tuple[float, float]]) -> Curve | None:
    """Interpolates (score, rate) points, except those that another beats in both. Needs two."""
    kept: dict[float, float] = {}
    cheapest = math.inf
    for score, rate in sorted(points, key=lambda point: (-point[0], point[1])):
        if rate < cheapest:
            kept[score] = cheapest = rate
    scores = sorted(kept)
    return Curve(scores, np.log([kept[score] for score in scores])) if len(kept) > 1 else None


def read_curves(paths: Iterable[Path], metric: str) -> dict[str, Curves]:
    """The curves of every codec in the files. Rows without a finite score are left out."""
    points: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for path in paths:
        with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
            rows = csv.DictReader(file, restval="")
            for column in ("codec", "image", "bytes", "pixels", metric):
                if column not in (rows.fieldnames or ()):
                    raise ValueError(f"{path}: there is no column {column}")
            for row in rows:
                try:
                    if math.isfinite(score := float(row[metric] or "nan")):
                        rate = 8 * float(row["bytes"]) / float(row["pixels"])
                        if not 0 < rate < math.inf:
                            raise ValueError("bytes and pixels must be positive")
                        points.setdefault((row["codec"], row["image"]), []).append((score, rate))
                except (ValueError, ZeroDivisionError) as error:
                    raise ValueError(f"{path}, line {rows.line_num}: {error}") from None
    codecs: dict[str, Curves] = {}
    for (codec, image), measured in points.items():
        if curve := curve_through(measured):
            codecs.setdefault(codec, {})[image] = curve
    return codecs


def shared_span(curves: Iterable[Curve], span: Span) -> Span | None:
    """The part of the span that every curve covers: none is ever extrapolated."""
    low, high = span
    for curve in curves:
        low, high = max(low, curve.x[0]), min(high, curve.x[-1])
    return (low, high) if low < high else None


def bd_rates(anchor: Curves, codec: Curves, span: Span) -> list[float]:
    """For each picture that both have, by how many percent the codec is larger at equal score."""
    rates = []
    for image in anchor.keys() & codec.keys():
        if shared := shared_span((anchor[image], codec[image]), span):
            area = codec[image].integrate(*shared) - anchor[image].integrate(*shared)
            rates.append(100 * (math.exp(area / (shared[1] - shared[0])) - 1))
    return rates


def draw(codecs: dict[str, Curves], metric: str, span: Span, path: Path) -> None:
    """Draws each codec's geometric mean rate over its pictures, where all of them have a score."""
    # Imported here, because that takes longer than everything else that this module does.
    from matplotlib.figure import Figure
    from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="bits per pixel", ylabel=metric)
    for codec, curves in codecs.items():
        if shared := shared_span(curves.values(), span):
            scores = np.linspace(*shared, PLOT_POINTS)
            rates = np.exp(np.mean([curve(scores) for curve in curves.values()], axis=0))
            style = "-" if codec.startswith("dctile") else "--"
            axes.plot(rates, scores, style, label=codec.replace("$", r"\$"))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)
