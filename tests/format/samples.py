"""From the units of a frame to its samples: sections 7 to 11 of docs/format.md."""

import functools
import math

from binary32 import Float, fma, from_bits
from bitstream import GREY, RGB, YUV422, ceil_div

C = [Float(math.cos(k * math.pi / 64)) for k in range(32)]
LUMA_WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    6: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}
LIMITED = 1
LEFT, TOP_LEFT = 2, 3


def clamp(value, low, high):
    return min(max(value, low), high)


def corner_of(cell):
    quarter, within = divmod(cell, 4)
    return 16 * (quarter % 2) + 8 * (within % 2), 16 * (quarter // 2) + 8 * (within // 2)


# ---- Tiles, as dictionaries by (x, y) ----


def lossless_tile(unit, k):
    residuals = {
        (x + u, y + v): level
        for block in unit.blocks
        for x, y in [corner_of(block.cell)]
        for (u, v), level in block.levels.items()
    }
    tile = {}
    for y in range(32):
        for x in range(32):
            left, above = tile.get((x - 1, y), 0), tile.get((x, y - 1), 0)
            median = sorted((left, above, left + above - tile.get((x - 1, y - 1), 0)))[1]
            tile[x, y] = clamp(residuals.get((x, y), 0) + median, -(2**17), 2**17)

    def mean(x, y):
        total = sum(tile[k * x + i, k * y + j] for i in range(k) for j in range(k))
        return (total + k * k // 2) // (k * k)

    return {(x, y): mean(x, y) for x in range(32 // k) for y in range(32 // k)}


def power(e):
    return from_bits((e + 32512) * 32768 - (e % 256) * (256 - e % 256) * 44)


def step_of(header, plane, offset, band):
    return power(header.step - 1024 + 16 * offset) * power(16 * plane.weight[band])


def idct(x):
    if len(x) == 1:
        return x
    if len(x) == 2:
        return [fma(x[1], C[16], x[0]), fma(x[1], -C[16], x[0])]
    pairs = list(zip(idct(x[::2]), dct4(x[1::2]), strict=True))
    return [e + o for e, o in pairs] + [e - o for e, o in reversed(pairs)]


def dct4(x):
    n, m, a, b = len(x), len(x) // 2, [], []
    for i in range(m):
        k, sign = (2 * i + 1) * 16 // n, -1 if i % 2 else 1
        a.append(fma(x[i], C[k], x[n - 1 - i] * C[32 - k]))
        b.append(fma(x[i], -sign * C[32 - k], x[n - 1 - i] * (sign * C[k])))
    a, b = dct(a), dct(b)
    return [a[0], *(y for j in range(1, m) for y in (a[j] - b[m - j], a[j] + b[m - j])), -b[0]]


def dct(x):
    if len(x) == 1:
        return x
    if len(x) == 2:
        return [x[0] + x[1], (x[0] - x[1]) * C[16]]
    half = range(len(x) // 2)
    sums, differences = [x[i] + x[-1 - i] for i in half], [x[i] - x[-1 - i] for i in half]
    return [y for pair in zip(dct(sums), dct4(differences), strict=True) for y in pair]


def haar(dcs, cells):
    a, b, c, d = (dcs[cell] for cell in cells)
    sums = (a + b) + (c + d), (a - b) + (c - d), (a + b) - (c + d), (a - b) - (c - d)
    dcs.update((cell, total * 0.5) for cell, total in zip(cells, sums, strict=True))


def dequantise(header, plane, unit, block, u, v):
    band = min(math.isqrt((u * u + v * v) * (32 // block.side) ** 2) // 2, 15)
    offset = 0 if block.cell == u == v == 0 else unit.offset
    norm = 1 if u == v == 0 else C[16] * (2 / block.side) if u * v == 0 else 2 / block.side
    level = block.levels.get((u, v))
    return level * step_of(header, plane, offset, band) * norm if level else Float(0)


def lossy_tile(header, plane, unit, k):
    dcs = {block.cell: dequantise(header, plane, unit, block, 0, 0) for block in unit.blocks}
    if unit.partition:
        haar(dcs, range(0, 16, 4))
    for first in range(0, 16, 4):
        if first + 1 in dcs:
            haar(dcs, range(first, first + 4))

    tile = {}
    for block in unit.blocks:
        kept, (left, top) = range(block.side // k), corner_of(block.cell)
        rows = [[dequantise(header, plane, unit, block, u, v) for u in kept] for v in kept]
        rows[0][0] = dcs[block.cell] * (1 / block.side)
        for x, column in enumerate(zip(*map(idct, rows), strict=True)):
            for y, value in enumerate(idct(column)):
                tile[left // k + x, top // k + y] = value
    return tile


# ---- Planes ----


class Samples:
    """A plane's centred values at scale 1 / k."""

    def __init__(self, frame, plane, k):
        self.frame, self.plane, self.values = frame, plane, {}
        self.width, self.height = ceil_div(plane.width, k), ceil_div(plane.height, k)
        self.slice_rows = plane.slice_rows // k
        for s, piece in enumerate(frame.slices):
            for left, top in plane.tiles(s):
                for (x, y), value in self.tile(piece, (left, top), k).items():
                    self.values[left // k + x, top // k + y] = value
        if plane.strength and k == 1:
            self.values = self.filtered()

    def tile(self, piece, corner, k):
        header, plane = self.frame.header, self.plane
        if not piece:
            fill = 2**header.depth if plane.is_alpha else 0
            return {(x, y): fill for x in range(32 // k) for y in range(32 // k)}
        unit = piece.units[plane.index, corner]
        return lossless_tile(unit, k) if plane.lossless else lossy_tile(header, plane, unit, k)

    def points(self):
        return [(x, y) for y in range(self.height) for x in range(self.width)]

    def near(self, s, x, y):
        """The value at (x, y) as slice s sees it: clamped to the plane, and at damage."""
        y = clamp(y, 0, self.height - 1)
        if not (self.frame.slices[s] and self.frame.slices[y // self.slice_rows]):
            y = clamp(y, s * self.slice_rows, (s + 1) * self.slice_rows - 1)
        return self.values[clamp(x, 0, self.width - 1), y]

    def filtered(self):
        filters = [piece and self.filter_for(s) for s, piece in enumerate(self.frame.slices)]
        return {
            (x, y): own(x, y) if own else self.values[x, y]
            for x, y in self.points()
            for own in [filters[y // self.slice_rows]]
        }

    def filter_for(self, s):
        at = functools.partial(self.near, s)
        h = functools.cache(lambda x, y: at(x + 1, y) - at(x, y))
        v = functools.cache(lambda x, y: at(x, y + 1) - at(x, y))
        el = functools.cache(lambda x, y: abs(h(x - 1, y)) + abs(h(x, y)) + abs(h(x - 2, y)))
        ar = functools.cache(lambda x, y: abs(h(x - 1, y)) + abs(h(x, y)) + abs(h(x + 1, y)))
        t = functools.cache(lambda x, y: abs(v(x - 1, y)) + abs(v(x, y)) + abs(v(x + 1, y)))

        def apply(x, y):
            unit = self.frame.slices[s].units[self.plane.index, (x - x % 32, y - y % 32)]
            step = step_of(self.frame.header, self.plane, unit.offset, 0)
            r = 1 / (step * (self.plane.strength * Float(0.28125)))

            def flux(d, patch, border):
                return d * max(fma(patch, -0.7 * r if border else -r, 1), 0)

            left = flux(h(x - 1, y), el(x, y - 1) + el(x, y) + el(x, y + 1), x % 32 == 0)
            right = flux(h(x, y), ar(x, y - 1) + ar(x, y) + ar(x, y + 1), x % 32 == 31)
            above = flux(v(x, y - 1), t(x, y - 2) + t(x, y - 1) + t(x, y), y % 32 == 0)
            below = flux(v(x, y), t(x, y - 1) + t(x, y) + t(x, y + 1), y % 32 == 31)
            return fma((right - left) + (below - above), 0.25, at(x, y))

        return apply


# ---- Pixels ----


def rounded(header, value):
    """sample(), less half."""
    half = 2 ** (header.depth - 1)
    return round(clamp(value, -half, half - 1))


def mix(matrix, a, b, c):
    return [fma(c, row[2], fma(b, row[1], a * row[0])) for row in matrix]


def lossless_rgb(p0, p1, p2):
    middle = p0 - (p2 >> 1)
    blue = middle - (p1 >> 1)
    return blue + p1, p2 + middle, blue


def axes_matrix(header):
    scales = [
        Float(math.sqrt(sum(a * a for a in axis))) / header.determinant for axis in header.axes
    ]
    return [[header.cross[p][c] * scales[p] for p in range(3)] for c in range(3)]


def ycbcr_matrix(header):
    """M, and the level of black."""
    grey = header.sampling == GREY
    by_height = 1 if header.height > 576 else 6
    kr, kb = map(
        Float, LUMA_WEIGHTS[by_height if grey or header.matrix in (0, 2) else header.matrix]
    )
    unit, peak = Float(2 ** (header.depth - 8)), 2**header.depth - 1
    luma, chroma, black = Float(1), Float(1), Float(0)
    if header.range == LIMITED or not (header.range or grey):
        luma, chroma = 219 * unit / peak, 224 * unit / peak
        black = 2 ** (header.depth - 1) * luma - 112 * unit
    kg = 1 - kr - kb
    y, r, b = 1 / luma, 1 / (chroma / (2 - 2 * kr)), 1 / (chroma / (2 - 2 * kb))
    return [(y, 0, r), (y, -b * kb / kg, -r * kr / kg), (y, b, 0)], black


def taps(i, divisor, cosited):
    if divisor == 1 or (cosited and i % 2 == 0):
        return [(4, i // divisor)]
    if cosited:
        return [(2, i // 2), (2, i // 2 + 1)]
    return [(3, i // 2), (1, i // 2 + (1 if i % 2 else -1))]


def upsampled(header, chroma, x, y):
    cosited = header.siting in (LEFT, TOP_LEFT) or (not header.siting and header.sampling == YUV422)
    s = y // chroma.plane.down // chroma.slice_rows
    total = sum(
        across * down * rounded(header, chroma.near(s, column, row))
        for across, column in taps(x, chroma.plane.across, cosited)
        for down, row in taps(y, chroma.plane.down, header.siting == TOP_LEFT)
    )
    return total / 16


def rgb_pixels(header, planes):
    luma = planes[0]
    if header.sampling == RGB:
        pixels = ([plane.values[point] for plane in planes] for point in luma.points())
        if luma.plane.lossless:
            return [lossless_rgb(*pixel) for pixel in pixels]
        matrix = axes_matrix(header)
        return [mix(matrix, *pixel) for pixel in pixels]
    matrix, black = ycbcr_matrix(header)
    return [
        mix(matrix, rounded(header, luma.values[point]) - black, cb, cr)
        for point in luma.points()
        for cb, cr in [[upsampled(header, chroma, *point) for chroma in planes[1:]] or (0, 0)]
    ]


def decode(frame, k=1, as_rgb=False):
    """A list of samples in raster order for each of grey, R G B or Y' Cb Cr, and then for alpha."""
    header = frame.header
    planes = [Samples(frame, plane, k) for plane in header.planes]
    channels = [[plane.values[point] for point in plane.points()] for plane in planes]
    if as_rgb or header.sampling == RGB:
        pixels = rgb_pixels(header, planes[: header.colour_planes])
        channels[: header.colour_planes] = zip(*pixels, strict=True)
    half = 2 ** (header.depth - 1)
    return [[rounded(header, value) + half for value in channel] for channel in channels]
