"""From units to tiles of samples, at any scale: sections 7 and 10 of docs/format.md."""

import math
from collections import defaultdict
from functools import cache

import numpy as np
from direct import direct_samples
from floats import Float, Floats, fma
from header import BANDS, TILE, Header, Plane
from numpy.typing import NDArray
from units import Unit

LOSSLESS_LIMIT = 2**17
C = np.array([math.cos(k * math.pi / 64) for k in range(32)], Float)


ROWS_IN_FIELDS = [TILE - 1 - y // 2 if y % 2 else y // 2 for y in range(TILE)]


def rounded_means(samples: NDArray[np.int64], scale: int) -> Floats:
    """They are integers, which binary32 holds exactly."""
    squares = samples.reshape(TILE // scale, scale, TILE // scale, scale)
    return np.array((squares.sum(axis=(1, 3)) + scale**2 // 2) // scale**2, Float)


def lossless_tile(unit: Unit, scale: int) -> Floats:
    """Of version 1."""
    residuals = np.zeros((TILE, TILE), np.int64)
    for block in unit.blocks.values():
        residuals[block.y : block.y + block.side, block.x : block.x + block.side] = block.levels
    # A row above and a column to the left hold the zeros outside the tile.
    rows = [[0] * (1 + TILE)]
    for line in residuals.tolist():
        row = [0]
        for x, residual in enumerate(line):
            left, corner, above = row[x], rows[-1][x], rows[-1][x + 1]
            median = sorted((left, above, left + above - corner))[1]
            row.append(min(max(residual + median, -LOSSLESS_LIMIT), LOSSLESS_LIMIT))
        rows.append(row)
    return rounded_means(np.array(rows)[1:, 1:], scale)


def power(e: int | NDArray[np.int64]) -> Floats:
    return np.array((e + 32512) * 32768 - (e % 256) * (256 - e % 256) * 44, np.int32).view(Float)


def quantisers(step: int, plane: Plane, offset: int) -> Floats:
    """Q(offset, band) for every band."""
    return power(step - 1024 + 16 * offset) * power(16 * np.array(plane.weights))


@cache
def bands(side: int) -> NDArray[np.int64]:
    axis = range(0, TILE, TILE // side)
    return np.minimum([[math.isqrt(u * u + v * v) // 2 for u in axis] for v in axis], BANDS - 1)


@cache
def norms(side: int) -> Floats:
    norm = np.full((side, side), 2 / side, Float)
    norm[0, :] = norm[:, 0] = C[16] * Float(2 / side)
    norm[0, 0] = 1
    return norm


def haar(blocks: list[Floats]) -> None:
    a, b, c, d = (block[0, 0] for block in blocks)
    sums = (a + b) + (c + d), (a - b) + (c - d), (a + b) - (c + d), (a - b) - (c - d)
    for block, value in zip(blocks, sums, strict=True):
        block[0, 0] = value * Float(0.5)


def frequencies(unit: Unit, step: int, plane: Plane) -> dict[int, Floats]:
    """Steps 1 and 2: each block's F, by its first cell."""
    q = quantisers(step, plane, unit.offset)
    f = {
        cell: block.levels.astype(Float) * q[bands(block.side)] * norms(block.side)
        for cell, block in unit.blocks.items()
    }
    f[0][0, 0] = Float(unit.blocks[0].levels[0, 0]) * quantisers(step, plane, 0)[0]
    quarters = range(0, 16, 4)
    if len(f) > 1:
        haar([f[first] for first in quarters])
    for first in quarters:
        if first + 1 in f:
            haar([f[first + i] for i in range(4)])
    for cell, block in unit.blocks.items():
        f[cell][0, 0] *= Float(1 / block.side)
    return f


# The three transforms take many lists at once: each column of x is one.


def idct(x: Floats) -> Floats:
    if len(x) == 1:
        return x
    if len(x) == 2:
        return np.stack([fma(x[1], C[16], x[0]), fma(x[1], -C[16], x[0])])
    e, o = idct(x[0::2]), dct4(x[1::2])
    return np.concatenate([e + o, (e - o)[::-1]])


def dct4(x: Floats) -> Floats:
    n, m = len(x), len(x) // 2
    i = np.arange(m)[:, np.newaxis]
    k = (2 * i + 1) * 16 // n
    sign = np.where(i % 2, -1, 1).astype(Float)
    front, back = x[:m], x[::-1][:m]
    a = dct(fma(front, C[k], back * C[32 - k]))
    b = dct(fma(front, -sign * C[32 - k], back * (sign * C[k])))
    y = np.empty_like(x)
    y[0], y[-1] = a[0], -b[0]
    y[1:-1:2] = a[1:] - b[:0:-1]
    y[2:-1:2] = a[1:] + b[:0:-1]
    return y


def dct(x: Floats) -> Floats:
    if len(x) == 1:
        return x
    if len(x) == 2:
        return np.stack([x[0] + x[1], (x[0] - x[1]) * C[16]])
    front, back = x[: len(x) // 2], x[::-1][: len(x) // 2]
    y = np.empty_like(x)
    y[0::2], y[1::2] = dct(front + back), dct4(front - back)
    return y


def transform(blocks: Floats) -> Floats:
    """Step 3, for a stack of blocks of one size."""
    n = blocks.shape[-1]
    # Each pass transforms the rows and leaves them as columns.
    for _ in range(2):
        blocks = idct(blocks.reshape(-1, n).T).T.reshape(-1, n, n).swapaxes(1, 2)
    return blocks


def lossy_tiles(units: list[Unit], step: int, plane: Plane, scale: int) -> Floats:
    tiles = np.empty((len(units), TILE // scale, TILE // scale), Float)
    # NumPy is slow on small arrays, so all blocks of one size are transformed together.
    places, kept = defaultdict(list), defaultdict(list)
    for tile, unit in zip(tiles, units, strict=True):
        for cell, f in frequencies(unit, step, plane).items():
            block = unit.blocks[cell]
            x, y, n = block.x // scale, block.y // scale, block.side // scale
            places[n].append(tile[y : y + n, x : x + n])
            kept[n].append(f[:n, :n])
    for n, blocks in kept.items():
        for place, samples in zip(places[n], transform(np.stack(blocks)), strict=True):
            place[:] = samples
    return tiles


def tile_in_fields(unit: Unit, step: int, plane: Plane, scale: int) -> Floats:
    tile, total = lossy_tiles([unit], step, plane, 1)[0][ROWS_IN_FIELDS], Float(0)
    parts = [tile[y::scale, x::scale] for y in range(scale) for x in range(scale)]
    return np.asarray(sum(parts, total) / Float(scale**2))


def direct_tiles(header: Header, units: list[Unit], scale: int) -> list[Floats]:
    rows = ROWS_IN_FIELDS if units[0].fields else list(range(TILE))
    tiles = [rounded_means(tile[rows], scale) for tile in direct_samples(header, units)]
    if len(units) == 1 or not header.axes:
        return tiles
    red, green, blue = tiles
    return [
        fma(blue, Float(axis[2]), fma(green, Float(axis[1]), red * Float(axis[0])))
        * (Float(1) / np.sqrt(Float(sum(a * a for a in axis))))
        for axis in header.axes
    ]


def tiles_of_planes(header: Header, first: int, units: list[list[Unit]], scale: int) -> Floats:
    """The tiles of one plane, or of three joint ones, indexed by plane and then by tile."""
    planes, step = header.planes[first : first + len(units)], header.step
    tiles = np.empty((len(units), len(units[0]), TILE // scale, TILE // scale), Float)
    for stack, plane, own in zip(tiles, planes, units, strict=True):
        if not plane.lossless:
            chosen = [i for i, unit in enumerate(own) if not unit.direct and not unit.fields]
            stack[chosen] = lossy_tiles([own[i] for i in chosen], step, plane, scale)
    for i, joint in enumerate(zip(*units, strict=True)):
        if joint[0].direct:
            tiles[:, i] = direct_tiles(header, list(joint), scale)
            continue
        for p, (plane, unit) in enumerate(zip(planes, joint, strict=True)):
            if plane.lossless:
                tiles[p, i] = lossless_tile(unit, scale)
            elif unit.fields:
                tiles[p, i] = tile_in_fields(unit, step, plane, scale)
            if unit.slope:
                mean = Float(joint[0].dc) * quantisers(step, planes[0], 0)[0] * Float(1 / 32)
                tiles[p, i] = fma(tiles[0, i] - mean, Float(unit.slope / 32), tiles[p, i])
    return tiles
