"""From a slice's symbols and raw bits to the levels of its units: section 6 of docs/format.md."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache

import numpy as np
from header import TILE, Feature, Header
from numpy.typing import NDArray
from reading import Reader, must
from slices import (
    COUNT_BITS,
    COUNTS,
    DC_BITS,
    DC_CLASSES,
    MODES,
    OFFSETS,
    OTHER_COUNTS,
    TOKEN_BITS,
    read_sections,
)

PARTITIONS, SCANS, WAYS, ROUTES = 17, 3, 6, 6
PREDICTED, BOUNDED, PALETTE = 3, 4, 5
DC_CLASS_LIMIT, COUNT_CLASS_LIMIT = 23, 21
RUN_CLASSES, MAGNITUDE_CLASSES = 14, 18
VALUE_BITS = 21
DENSITY_STEPS = (34, 44, 52, 58)
SEGMENT_SIXTEENTHS = (2, 7, 13)
# For each side of block: the streams of the four segments, by the last class of count to use them.
SEGMENT_STREAMS = {
    8: {1: "0040", 2: "0410", 3: "0411", 4: "4210", 8: "4310", 9: "4320", 10: "4321", 20: "4432"},
    16: {
        1: "0030",
        2: "0410",
        3: "0411",
        4: "4210",
        12: "4310",
        13: "4320",
        14: "4321",
        20: "4432",
    },
    32: {
        1: "0010",
        3: "0210",
        4: "2310",
        6: "3310",
        16: "4310",
        17: "4320",
        18: "4321",
        20: "4432",
    },
}


@dataclass
class Block:
    """A block whose corner lies at (x, y) in its tile. `levels` is indexed [v, u].

    In a direct unit, the levels in raster order are those of the block's positions.
    """

    x: int
    y: int
    side: int
    levels: NDArray[np.int64]
    predictor: int


@dataclass
class Unit:
    offset: int
    slope: int
    way: int
    fields: bool
    dc: int
    detail: int
    # By first cell.
    blocks: dict[int, Block]

    @property
    def direct(self) -> bool:
        return self.way >= PREDICTED


def block_sides(partition: int) -> dict[int, int]:
    """Maps the first cell of each block to its side."""
    if partition == 0:
        return {0: TILE}
    sides = {}
    for quarter in range(4):
        if (partition - 1) >> quarter & 1:
            sides.update({4 * quarter + i: 8 for i in range(4)})
        else:
            sides[4 * quarter] = 16
    return sides


def cell_corner(cell: int) -> tuple[int, int]:
    quarter, within = divmod(cell, 4)
    return 16 * (quarter % 2) + 8 * (within % 2), 16 * (quarter // 2) + 8 * (within // 2)


@cache
def scan_order(scan: int, side: int) -> list[tuple[int, int]]:
    if scan >= PREDICTED:
        return [(u, v) for v in range(side) for u in range(side)]

    def key(u: int, v: int) -> tuple[int, int, int, int]:
        strip = ((u + v) // 2, (u + 4 * v) // 4, (4 * u + v) // 4)[scan]
        return strip, v - u if strip % 2 else u - v, u, v

    keys = sorted(key(u, v) for u in range(side) for v in range(side) if u or v)
    return [(0, 0)] + [(u, v) for _, _, u, v in keys]


def half_octave(kind: int, raw: Reader) -> int:
    if kind < 4:
        return kind
    extra = kind // 2 - 1
    return ((2 + kind % 2) << extra) + raw.bits(extra)


def token_value(kind: int, raw: Reader) -> int:
    if kind < 8:
        return half_octave(kind, raw)
    if kind < 17:
        return (1 << (kind - 4)) + raw.bits(kind - 4)
    return raw.bits(VALUE_BITS)


class UnitReader:
    """Reads the units of one slice, in order."""

    def __init__(self, header: Header, sections: list[Reader]) -> None:
        self.header = header
        self.sections = sections
        self.dc = 0

    def symbol(self, stream: int, limit: int) -> int:
        symbol = self.sections[stream].bits(8)
        must(symbol < limit, "a symbol must be in range")
        return symbol

    def unit(self, p: int) -> Unit:
        first_version = self.header.version == 1
        mode = self.symbol(MODES, PARTITIONS * (SCANS if first_version else 2 * WAYS))
        partition, way, fields = mode % PARTITIONS, mode // PARTITIONS % WAYS, mode // 102 == 1
        direct = way >= PREDICTED
        lossless = self.header.planes[p].lossless
        must(first_version or direct or not lossless, "a lossless unit must be direct")
        must(not direct or partition <= 1, "a direct unit must have one block or four")
        must(way != PALETTE or self.header.is_joint(p), "a palette must have joint units")
        offsets = self.sections[OFFSETS]
        offset, slope = offsets.signed(8) if offsets.bits_left() else 0, 0
        if Feature.SLOPES in self.header.features and p in (1, 2):
            offset, slope = 0, offset
        symbol = self.symbol(DC_CLASSES, DC_CLASS_LIMIT * (1 + direct))
        has_detail, dc_class = divmod(symbol, DC_CLASS_LIMIT)
        raw = self.sections[DC_BITS].bits(dc_class)
        detail = self.sections[DC_BITS].bits(8 * has_detail)
        magnitude = ((1 << dc_class) + raw) >> 1
        self.dc += -magnitude if raw % 2 else magnitude
        self.dc = (self.dc + (1 << VALUE_BITS)) % (2 << VALUE_BITS) - (1 << VALUE_BITS)
        blocks = {
            cell: Block(*cell_corner(cell), side, *self.block(p, side, way, first=cell == 0))
            for cell, side in block_sides(partition).items()
        }
        blocks[0].levels[0, 0] = 0 if direct else self.dc
        return Unit(offset, slope, way, fields, self.dc, detail, blocks)

    def block(self, p: int, side: int, scan: int, first: bool) -> tuple[NDArray[np.int64], int]:
        """Its levels and its predictor."""
        limit = COUNT_CLASS_LIMIT * (ROUTES if scan >= PREDICTED else 1)
        symbol = self.symbol(OTHER_COUNTS if p else COUNTS, limit)
        route, count_class = divmod(symbol, COUNT_CLASS_LIMIT)
        count = half_octave(count_class, self.sections[COUNT_BITS])
        predictor = self.sections[COUNT_BITS].bits(3 if route else 0)
        levels = np.zeros((side, side), np.int64)
        order, raw = scan_order(scan, side), self.sections[TOKEN_BITS]
        at = int(first)
        for stream in self.token_streams(p, side, route, count_class, count):
            token = self.symbol(stream, RUN_CLASSES * MAGNITUDE_CLASSES)
            at += token_value(token % RUN_CLASSES, raw)
            must(at < side * side, "a level must lie within its block")
            negative = raw.bits(1)
            magnitude = token_value(token // RUN_CLASSES, raw) + 1
            u, v = order[at]
            levels[v, u] = -magnitude if negative else magnitude
            at += 1
        return levels, predictor

    def token_streams(
        self, p: int, side: int, route: int, count_class: int, count: int
    ) -> list[int]:
        if Feature.ONE_STREAM in self.header.features:
            return [0] * count
        if route:
            return [route - 1] * count
        if self.header.planes[p].lossless:
            density = count // (side * side // 64)
            return [sum(density > step for step in DENSITY_STEPS)] * count
        digits = next(d for last, d in SEGMENT_STREAMS[side].items() if count_class <= last)
        starts = [(count * k + 8) >> 4 for k in SEGMENT_SIXTEENTHS]
        return [int(digits[bisect_right(starts, i)]) for i in range(count)]


def read_units(header: Header, number: int, data: bytes) -> list[list[Unit]]:
    """Returns the units of slice `number`, whose bytes are `data`, for each plane."""
    tiles = [math.prod(plane.tiles(number)) for plane in header.planes]
    sections = read_sections(header, number, data, sum(tiles))
    reader = UnitReader(header, sections)
    units = [[reader.unit(p) for _ in range(count)] for p, count in enumerate(tiles)]
    must(all(section.bits_left() < 8 for section in sections), "each section must be used up")
    for joint in zip(*units[:3], strict=True) if header.is_joint(0) else ():
        alike = len({(unit.way, unit.fields) for unit in joint}) == 1
        must(alike or not any(unit.direct for unit in joint), "joint direct units must be alike")
    return units
