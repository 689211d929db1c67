"""From direct units to their samples, in integers: section 7 of docs/format.md."""

from collections.abc import Callable

import numpy as np
from header import TILE, Header
from numpy.typing import NDArray
from units import BOUNDED, PALETTE, Unit

Integers = NDArray[np.int64]
# The quarters of W, C, N and E, for the predictors from 2 on.
BLENDS = [(4, 0, 0, 0), (0, 0, 4, 0), (2, 0, 1, 1), (3, -2, 3, 0), (3, 0, 1, 0), (3, -2, 2, 1)]


def limit(value: int, bits: int) -> int:
    return min(max(value, -(1 << bits)), 1 << bits)


def scale(code: int) -> int:
    return code + 1 if code < 247 else 1 << (code - 239) if code < 255 else 257


def unfold(level: int) -> int:
    return 2 * level - 1 if level > 0 else -2 * level


def by_position(unit: Unit) -> list[int]:
    return [int(level) for block in unit.blocks.values() for level in block.levels.flat]


def predict(predictor: int, near: tuple[int, int, int, int]) -> int:
    left, corner, above, _ = near
    if predictor == 0:
        return sorted((left, above, left + above - corner))[1]
    if predictor == 1:
        return above if left == corner else left
    return round(sum(w * v for w, v in zip(BLENDS[predictor - 2], near, strict=True)) / 4)


def sweep(unit: Unit, origin: int, kinds: int, make: Callable[[int, int, int], int]) -> Integers:
    """make(level, P, predictor) gives a value. P goes by `predictor % kinds`."""
    levels, blocks = by_position(unit), list(unit.blocks.values())
    # Each row has what lies beside it at both ends.
    rows: list[list[int]] = []
    for y in range(TILE):
        predictor, row = blocks[y * len(blocks) // TILE].predictor, [rows[-1][1] if y else origin]
        for x in range(TILE):
            guess = row[x]
            if y:
                above = rows[-1]
                guess = predict(predictor % kinds, (row[x], above[x], above[x + 1], above[x + 2]))
            row.append(make(levels[TILE * y + x], guess, predictor))
        rows.append([*row, row[-1]])
    return np.array(rows)[:, 1:-1]


def share(detail: int, g: Integers, r: Integers | int) -> Integers:
    return np.array(np.rint(((detail % 16 ^ 8) * g + detail // 16 * r) / 8), np.int64)


def predicted(header: Header, units: list[Unit]) -> list[Integers]:
    k = 2 * header.max_error + 1 if units[0].way == BOUNDED else 1
    values = [sweep(unit, 0, 8, lambda level, p, _: limit(p + level * k, 19)) for unit in units]
    if len(units) == 3:
        values[1] = np.clip(values[1] + share(units[1].detail, values[0], 0), -(2**19), 2**19)
        values[2] += share(units[2].detail, values[0], values[1])
    return [
        np.clip(unit.dc + scale(units[0].detail) * v, -(2**17), 2**17)
        for unit, v in zip(units, values, strict=True)
    ]


def colours(units: list[Unit]) -> Integers:
    """G, R and B of each entry of a palette."""
    n, steps, rest = units[0].detail + 1, by_position(units[1]), by_position(units[2])
    sign, factor = -1 if unfold(rest[n]) % 2 else 1, scale(unfold(rest[2 * n]) % 256)
    green, departures, entries = 0, [0, 0], []
    for i in range(n):
        if i:
            green = min(green + unfold(steps[i]), 2**17)
            departures = [departures[0] + rest[i], departures[1] + rest[n + i]]
        values = [sign * green] + [
            departure + (((32 + (unit.detail ^ 128) - 128) * sign * green + 16) >> 5)
            for departure, unit in zip(departures, units[1:], strict=True)
        ]
        entries.append([u.dc + factor * limit(v, 19) for u, v in zip(units, values, strict=True)])
    return np.array(np.clip(entries, -(2**15), 2**15 - 1), np.int64)


def palette(units: list[Unit]) -> list[Integers]:
    last = units[0].detail

    def index(level: int, p: int, predictor: int) -> int:
        if level == 0:
            return p
        if predictor > 3:
            found = {1: 0, -1: last}.get(level, p + level - 1 if level > 0 else p + level + 1)
        else:
            skipped = 2 * p if 2 * p <= last else 2 * (last - p) + 1
            m = unfold(level) - (unfold(level) <= skipped)
            found = last - m // 2 if m % 2 else m // 2
        return min(max(found, 0), last)

    origin = min(unfold(by_position(units[2])[last + 1]) // 2, last)
    return list(np.moveaxis(colours(units)[sweep(units[0], origin, 4, index)], -1, 0))


def direct_samples(header: Header, units: list[Unit]) -> list[Integers]:
    """Of a unit on its own, or the R, G and B of joint ones."""
    values = palette(units) if units[0].way == PALETTE else predicted(header, units)
    return [values[1], values[0], values[2]] if len(units) == 3 else values
