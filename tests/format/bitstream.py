"""From the bytes of a frame to its units: sections 2 to 6 of docs/format.md."""

import functools
import zlib
from collections import namedtuple

GREY, RGB, YUV444, YUV422, YUV420 = range(1, 6)
ALPHA, LOSSLESS_COLOUR, LOSSLESS_ALPHA, TIMESTAMP, ANY_ZLIB, ONE_STREAM = (1 << i for i in range(6))
DEFLATE_ORDER = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1]
LENGTH_CODE = [4, 7, 7, 6, 5, 5, 4, 4, 3, 3, 3, 2, 0, 0, 0, 0, 0, 4, 5]
# For each side: the streams of a lossy block's segments, from the class given on.
SEGMENT_STREAMS = {
    8: {0: "0040", 2: "0410", 3: "0411", 4: "4210", 5: "4310", 9: "4320", 10: "4321", 11: "4432"},
    16: {0: "0030", 2: "0410", 3: "0411", 4: "4210", 5: "4310", 13: "4320", 14: "4321", 15: "4432"},
    32: {0: "0010", 2: "0210", 4: "2310", 5: "3310", 7: "4310", 17: "4320", 18: "4321", 19: "4432"},
}

Block = namedtuple("Block", "cell side levels")
Unit = namedtuple("Unit", "partition scan offset blocks")


class Refused(Exception):
    """The frame breaks a rule."""


def require(condition, rule):
    if not condition:
        raise Refused(rule)


def ceil_div(a, b):
    return -(-a // b)


class Bits:
    def __init__(self, data):
        self.data, self.at = data, 0

    def left(self):
        return 8 * len(self.data) - self.at

    def take(self, count):
        require(count <= self.left(), "the bits run out")
        window = self.data[self.at // 8 : ceil_div(self.at + count, 8)]
        value = int.from_bytes(window, "little") >> self.at % 8
        self.at += count
        return value % (1 << count)

    def signed(self, count=8):
        value = self.take(count)
        return value - (value >> (count - 1) << count)

    def bytes(self, count):
        require(8 * count <= self.left(), "the bytes run out")
        self.at += 8 * count
        return self.data[self.at // 8 - count : self.at // 8]


def unsealed(data):
    require(zlib.crc32(data[:-4]).to_bytes(4, "little") == data[-4:], "CRC")
    return data[:-4]


class Plane:
    def __init__(self, header, index):
        chroma = 0 < index < header.colour_planes
        self.index, self.is_alpha = index, index == header.colour_planes
        self.across = 2 if chroma and header.sampling in (YUV422, YUV420) else 1
        self.down = 2 if chroma and header.sampling == YUV420 else 1
        self.width = ceil_div(header.width, self.across)
        self.height = ceil_div(header.height, self.down)
        self.slice_rows = header.slice_rows // self.down
        self.lossless = header.features & (LOSSLESS_ALPHA if self.is_alpha else LOSSLESS_COLOUR)
        self.strength, self.weight = 0, None

    def tiles(self, s):
        """The corners of the plane's tiles in slice s."""
        rows = range(s * self.slice_rows, min((s + 1) * self.slice_rows, self.height), 32)
        return [(x, y) for y in rows for x in range(0, self.width, 32)]


class Header:
    def __init__(self, data):
        start = Bits(data)
        require(start.bytes(4) == b"DCTI" and start.take(8) == 1, "magic and version")
        self.size, frame_size = start.take(24), start.take(48)
        require(35 <= self.size <= min(12_648_448, len(data)), "header_size")
        fields = Bits(unsealed(data[: self.size]))
        fields.at = start.at
        weighted = self.read_fixed_fields(fields)
        self.timestamp = fields.signed(64) if self.features & TIMESTAMP else None
        if self.sampling == RGB and not self.features & LOSSLESS_COLOUR:
            self.read_axes(fields)
        self.read_plane_settings(fields, weighted)
        slices = ceil_div(self.height, self.slice_rows)
        require(fields.left() >= 32 * slices, "room for the slice table")
        self.read_tags(Bits(fields.bytes(fields.left() // 8 - 4 * slices)))
        self.lengths = [fields.take(32) for _ in range(slices)]
        require(all(41 <= length <= 2**27 - 16 for length in self.lengths), "slice lengths")
        require(frame_size == self.size + sum(self.lengths), "frame_size")

    def read_fixed_fields(self, fields):
        self.features, self.width, self.height = (fields.take(16) for _ in range(3))
        self.depth, self.sampling, rows, self.index_shift = fields.bytes(4)
        self.slice_rows, self.step = 64 * rows, fields.take(16)
        require(self.features < 64, "known features")
        require(self.features & ALPHA or not self.features & LOSSLESS_ALPHA, "lossless alpha")
        require(self.width and self.height and 8 <= self.depth <= 16, "size and depth")
        require(GREY <= self.sampling <= YUV420, "sampling")
        require(1 <= rows <= 16, "slice_rows")
        require(self.slice_rows * 64 * ceil_div(self.width, 64) <= 2**22, "pixels in a slice")
        require(7 <= self.index_shift <= 10 and self.step <= 7680, "index_shift and step")
        self.colour_planes = 1 if self.sampling == GREY else 3
        self.planes = [Plane(self, p) for p in range(self.colour_planes + (self.features & ALPHA))]
        return fields.take(8)

    def read_axes(self, fields):
        self.axes = [[fields.signed() for _ in range(3)] for _ in range(3)]
        self.cross = [
            [a[c - 2] * b[c - 1] - a[c - 1] * b[c - 2] for c in range(3)]
            for a, b in ((self.axes[p - 2], self.axes[p - 1]) for p in range(3))
        ]
        self.determinant = sum(a * b for a, b in zip(self.axes[0], self.cross[0], strict=True))
        require(self.determinant, "independent axes")

    def read_plane_settings(self, fields, weighted):
        for plane in self.planes:
            if not plane.lossless:
                plane.strength = fields.take(8)
                count = 16 if weighted >> plane.index & 1 else 1
                plane.weight = [fields.signed() for _ in range(count)] * (16 // count)
                weighted &= ~(1 << plane.index)
        require(not weighted, "weighted")

    def read_tags(self, fields):
        self.tags = {}
        while fields.left():
            tag, size = fields.take(8), 0
            require(tag > max(self.tags, default=0), "rising tags")
            for shift in range(0, 28, 7):
                size += fields.take(7) << shift
                if not fields.take(1):
                    break
            else:
                raise Refused("a tag's size")
            self.tags[tag] = fields.bytes(size)
        colour = self.tags.get(1, bytes(6))
        require(len(colour) == 6, "the colour tag's size")
        self.range, self.siting, interlacing, self.matrix = colour[:4]
        require(self.range <= 2 and self.siting <= 3 and interlacing <= 4, "the colour tag")
        for ratio in (self.tags.get(tag, bytes(8)) for tag in (2, 3, 4)):
            require(len(ratio) == 8 and any(ratio[:4]) == any(ratio[4:]), "a ratio")
        require(all(len(self.tags.get(tag, b"")) <= 2**22 for tag in (5, 6, 7)), "metadata")


# ---- Streams ----


def inflate(data, count):
    inflater = zlib.decompressobj()
    try:
        symbols = inflater.decompress(data, count + 1)
    except zlib.error as error:
        raise Refused(error) from error
    require(inflater.eof and not inflater.unused_data and len(symbols) == count, "a stream's size")
    return symbols


def read_length_symbol(bits):
    code = 0
    for length in range(1, 8):
        code = 2 * code + bits.take(1)
        symbols = [symbol for symbol, own in enumerate(LENGTH_CODE) if own == length]
        if code < len(symbols):
            break
        code -= len(symbols)
    return symbols[code]


def read_code_lengths(bits):
    prologue = [(0x0178, 16), (1, 1), (2, 2), (0, 5), (1, 5), (14, 4)]
    prologue += [(LENGTH_CODE[symbol], 3) for symbol in DEFLATE_ORDER]
    require(all(bits.take(count) == value for value, count in prologue), "the constant bits")
    lengths = []
    while len(lengths) < 259:
        symbol = read_length_symbol(bits)
        if symbol < 17:
            lengths.append(symbol)
        else:
            lengths += [0] * (3 + bits.take(3) if symbol == 17 else 11 + bits.take(7))
    require(lengths[256] and lengths[257:] == [1, 1], "the last lengths")
    require(sum(2**-length for length in lengths[:257] if length) == 1, "a complete code")
    return lengths


def read_indexed(data, count, index_shift):
    entries, size = (count - 1) >> index_shift, len(data)
    base, width = int.from_bytes(data[-3:-1], "little"), data[-1]
    if entries:
        size -= 3 + ceil_div(entries * width, 8)
        require(width <= 14 and size > 0, "the index's width")
    lengths, symbols = read_code_lengths(Bits(data[:size])), inflate(data[:size], count)
    index = Bits(data[size:])
    for i in range(entries):
        chunk = symbols[i << index_shift : (i + 1) << index_shift]
        require(base + index.take(width) == sum(lengths[s] for s in chunk), "an index entry")
    return symbols


def read_stream(header, data, count, unindexed):
    if count == 0:
        require(not data and not unindexed, "an empty stream")
        return b""
    require(data, "a stream's bytes")
    if unindexed:
        require(header.features & ANY_ZLIB, "unindexed streams")
        return inflate(data, count)
    return data * count if len(data) == 1 else read_indexed(data, count, header.index_shift)


# ---- Slices and units ----


@functools.cache
def scan_order(scan, side):
    def key(frequency):
        u, v = frequency
        strip = ((u + v) // 2, (u + 4 * v) // 4, (4 * u + v) // 4)[scan]
        return frequency != (0, 0), strip, v - u if strip % 2 else u - v, u, v

    return sorted(((u, v) for u in range(side) for v in range(side)), key=key)


def block_places(partition):
    """The first cell and the side of each block."""
    if partition == 0:
        return [(0, 32)]
    return [
        (cell, 8 if split else 16)
        for q in range(4)
        for split in [(partition - 1) >> q & 1]
        for cell in range(4 * q, 4 * q + (4 if split else 1))
    ]


class Slice:
    """`units` maps a plane's index and a tile's corner to its unit."""

    def __init__(self, header, s, data):
        self.header, self.dc = header, 0
        places = [(plane, corner) for plane in header.planes for corner in plane.tiles(s)]
        self.read_sections(Bits(unsealed(data)), len(places))
        self.units = {(plane.index, corner): self.read_unit(plane) for plane, corner in places}
        require(all(section.left() < 8 for section in self.sections), "sections are used up")

    def read_sections(self, bits, units):
        fields = [bits.take(units.bit_length() + 13) for _ in range(23)]
        bits.take(-bits.at % 8)
        self.unindexed, counts = [field % 2 for field in fields[:10]], fields[13:]
        require(counts[7] == counts[9] == units >= counts[8], "a symbol for each unit")
        require(sum(counts) <= 1043 * units, "symbols in a slice")
        self.sections = [
            Bits(read_stream(self.header, bits.bytes(fields[i] // 2), counts[i], self.unindexed[i]))
            for i in range(10)
        ]
        self.sections += [Bits(bits.bytes(size)) for size in fields[10:13]]
        require(bits.left() == 0, "sections fill the slice")

    def symbol(self, stream, limit):
        value = self.sections[stream].take(8)
        require(value < limit, "a symbol's range")
        return value

    def half_octave(self, kind, section):
        if kind < 4:
            return kind
        extra = kind // 2 - 1
        return (2 + kind % 2) * 2**extra + self.sections[section].take(extra)

    def token_value(self, kind):
        if kind < 8:
            return self.half_octave(kind, 10)
        if kind < 17:
            return 2 ** (kind - 4) + self.sections[10].take(kind - 4)
        return self.sections[10].take(21)

    def token_stream(self, plane, side, kind, count, i):
        if self.header.features & ONE_STREAM:
            return 0
        if plane.lossless:
            return sum(count // (side * side // 64) > bound for bound in (34, 44, 52, 58))
        rows = SEGMENT_STREAMS[side]
        segment = sum(i >= (count * k + 8) >> 4 for k in (2, 7, 13))
        return int(rows[max(first for first in rows if first <= kind)][segment])

    def read_block(self, plane, scan, cell, side):
        kind = self.symbol(6 if plane.index else 5, 21)
        count = self.half_octave(kind, 11)
        levels, at = {}, int(cell == 0)
        for i in range(count):
            token = self.symbol(self.token_stream(plane, side, kind, count, i), 252)
            at += self.token_value(token % 14)
            require(at < side * side, "a run stays in its block")
            sign = -1 if self.sections[10].take(1) else 1
            levels[scan_order(scan, side)[at]] = sign * (self.token_value(token // 14) + 1)
            at += 1
        return Block(cell, side, levels)

    def read_unit(self, plane):
        scan, partition = divmod(self.symbol(7, 51), 17)
        offset = self.sections[8].signed() if self.sections[8].left() else 0
        kind = self.symbol(9, 23)
        raw = self.sections[12].take(kind)
        magnitude = (2**kind + raw) >> 1
        self.dc = (self.dc + (-magnitude if raw % 2 else magnitude) + 2**21) % 2**22 - 2**21
        blocks = [self.read_block(plane, scan, *place) for place in block_places(partition)]
        blocks[0].levels[0, 0] = self.dc
        return Unit(partition, scan, offset, blocks)


class Frame:
    """With `conceal`, a damaged slice is None."""

    def __init__(self, data, conceal=False):
        self.header, self.slices = Header(data), []
        at = self.header.size
        for s, length in enumerate(self.header.lengths):
            try:
                require(at + length <= len(data), "the whole slice is there")
                self.slices.append(Slice(self.header, s, data[at : at + length]))
            except Refused:
                if not conceal:
                    raise
                self.slices.append(None)
            at += length
