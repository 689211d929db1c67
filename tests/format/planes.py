"""From the units of a run of slices to filtered planes: sections 2 and 8 of docs/format.md."""

import numpy as np
from floats import Float, Floats, fma
from header import TILE, Header, Plane
from numpy.typing import NDArray
from reading import ceil_div
from tiles import quantisers, tiles_of_planes
from units import Unit

# How far the filter reads from the sample that it changes.
REACH = 2


def join(tiles: Floats, width: int, height: int) -> Floats:
    """Lays tiles out in raster order and drops their overhang."""
    side = tiles.shape[-1]
    across = ceil_div(width, side)
    rows = tiles.reshape(-1, across, side, side).swapaxes(1, 2)
    return rows.reshape(-1, across * side)[:height, :width]


def smooth(plane: Floats, r: Floats) -> Floats:
    """The filter. Each inner function gives its value for all samples, shifted by (x, y)."""
    height, width = plane.shape
    padded = np.pad(plane, REACH, mode="edge")

    def S(x: int, y: int) -> Floats:
        return padded[REACH + y : REACH + y + height, REACH + x : REACH + x + width]

    def H(x: int, y: int) -> Floats:
        return S(x + 1, y) - S(x, y)

    def V(x: int, y: int) -> Floats:
        return S(x, y + 1) - S(x, y)

    def L(y: int) -> Floats:
        return abs(H(-1, y)) + abs(H(0, y)) + abs(H(-2, y))

    def R(y: int) -> Floats:
        return abs(H(-1, y)) + abs(H(0, y)) + abs(H(1, y))

    def T(y: int) -> Floats:
        return abs(V(-1, y)) + abs(V(0, y)) + abs(V(1, y))

    def flux(d: Floats, patch: Floats, border: NDArray[np.bool_]) -> Floats:
        slope = np.where(border, Float(-0.7) * r, -r)
        return d * np.maximum(fma(patch, slope, Float(1)), Float(0))

    row, column = np.indices(plane.shape) % TILE
    left = flux(H(-1, 0), L(-1) + L(0) + L(1), column == 0)
    right = flux(H(0, 0), R(-1) + R(0) + R(1), column == TILE - 1)
    above = flux(V(0, -1), T(-2) + T(-1) + T(0), row == 0)
    below = flux(V(0, 0), T(-1) + T(0) + T(1), row == TILE - 1)
    return fma((right - left) + (below - above), Float(0.25), plane)


def finish(tiles: Floats, units: list[Unit], step: int, plane: Plane, rows: int) -> Floats:
    scale = TILE // tiles.shape[-1]
    width, height = ceil_div(plane.width, scale), ceil_div(rows, scale)
    values = join(tiles, width, height)
    if plane.strength == 0 or scale > 1:
        return values

    def spread(of_units: Floats) -> Floats:
        return join(of_units.repeat(TILE * TILE).reshape(-1, TILE, TILE), width, height)

    q = np.array([quantisers(step, plane, unit.offset)[0] for unit in units])
    r = Float(1) / (q * (Float(plane.strength) * Float(0.28125)))
    direct = spread(np.array([unit.direct for unit in units], Float))
    return np.where(direct, values, smooth(values, spread(r)))


def restore(header: Header, units: list[list[Unit]], rows: list[int], scale: int) -> list[Floats]:
    """Returns the centred, unrounded values of each plane, in the rows that its units cover."""
    joint = 3 if header.is_joint(0) else 1
    tiles = list(tiles_of_planes(header, 0, units[:joint], scale))
    tiles += [tiles_of_planes(header, p, [units[p]], scale)[0] for p in range(joint, len(units))]
    return [
        finish(tiles[p], units[p], header.step, plane, rows[p])
        for p, plane in enumerate(header.planes)
    ]
