"""The header, and the planes and slices that it implies: sections 2, 3 and 13 of docs/format.md."""

from dataclasses import dataclass, field
from enum import IntEnum, IntFlag

from reading import Reader, ceil_div, must, without_crc

MAGIC = b"DCTI"
VERSION = 2
TILE = 32
BANDS = 16
# The bytes that say how long the header is, and so are checked before its CRC.
PREFIX_SIZE = 16
HEADER_SIZES = range(35, 12_648_448 + 1)
SLICE_SIZES = range(41, 2**27 - 16 + 1)
MAX_STEP = 7680
MAX_SLICE_AREA = 2**22
MAX_BLOB_SIZE = 2**22
COLOUR_TAG, RATIO_TAGS, BLOB_TAGS = 1, (2, 3, 4), (5, 6, 7)

Sampling = IntEnum("Sampling", ["GREY", "RGB", "YUV444", "YUV422", "YUV420"])
Range = IntEnum("Range", ["UNSPECIFIED", "LIMITED", "FULL"], start=0)
Siting = IntEnum("Siting", ["UNSPECIFIED", "CENTRE", "LEFT", "TOP_LEFT"], start=0)
MAX_INTERLACING = 4
IDENTITY_MATRIX, UNSPECIFIED_MATRIX = 0, 2
LONG_STREAM, MAX_INDEX_SHIFT = 16_384, 10
USUAL_AXES = [[38, 75, 15], [-43, -84, 127], [127, -106, -21]]
USUAL_WEIGHTS = [
    [-3, -1, 4, 10, 15, 18, 21, 23, 25, 26, 28, 29, 30, 31, 32, 32],
    [11, 19, 26, 31, 34, 35] + [36] * 10,
    [10, 18, 22, 26] + [28] * 12,
]


class Feature(IntFlag):
    ALPHA = 1
    LOSSLESS_COLOUR = 2
    LOSSLESS_ALPHA = 4
    TIMESTAMP = 8
    ANY_ZLIB = 16
    ONE_STREAM = 32
    BOUNDED = 64
    USUAL = 128
    SLOPES = 256


@dataclass
class Plane:
    width: int
    height: int
    slice_rows: int
    lossless: bool
    alpha: bool = False
    strength: int = 0
    weights: list[int] = field(default_factory=list)

    def rows(self, slice_number: int) -> range:
        top = slice_number * self.slice_rows
        return range(top, min(top + self.slice_rows, self.height))

    def tiles(self, slice_number: int) -> tuple[int, int]:
        """How many tiles a slice has, down and across."""
        return ceil_div(len(self.rows(slice_number)), TILE), ceil_div(self.width, TILE)


class Header:
    """The header at the start of `data`, checked in the order of section 12."""

    def __init__(self, data: memoryview) -> None:
        must(MAGIC.startswith(data[:4]), "a frame must begin with DCTI", "NOT_DCTILE")
        must(len(data) >= PREFIX_SIZE, "the header must be whole", "TRUNCATED")
        prefix = Reader(bytes(data[len(MAGIC) : PREFIX_SIZE]), "the header")
        version, self.size, self.frame_size, features = map(prefix.bits, (8, 24, 48, 16))
        must(version <= VERSION, "the version must be known", "VERSION")
        must(version > 0, "the version must not be 0")
        must(self.size in HEADER_SIZES, "the header's size must be in range")
        must(self.frame_size > self.size, "the frame must be larger than its header")
        must(len(data) >= self.size, "the header must be whole", "TRUNCATED")
        body = without_crc(bytes(data[: self.size]), "the header")
        known = sum(Feature) if version > 1 else Feature.BOUNDED - 1
        must(features & ~known == 0, "the features must be known", "VERSION")
        self.version = version
        self.features = Feature(features)

        reader = Reader(body[PREFIX_SIZE:], "the header")
        self._read_picture(reader)
        self.timestamp = reader.signed(64) if Feature.TIMESTAMP in self.features else None
        self.max_error = reader.bits(16) if Feature.BOUNDED in self.features else 0
        self._read_axes(reader)
        must(bool(self.axes) or Feature.SLOPES not in self.features, "slopes must have axes")
        self._read_plane_settings(reader)
        slices = ceil_div(self.height, self.slice_rows)
        seals = slices if version > 1 else 0
        tags_size = reader.bits_left() // 8 - 4 * (slices + seals)
        must(tags_size >= 0, "the header must have room for its slice table")
        self._read_tags(Reader(reader.take(tags_size), "the tags"))
        self.slice_sizes = [reader.bits(32) for _ in range(slices)]
        self.seals = [reader.take(4) for _ in range(seals)]
        must(all(n in SLICE_SIZES for n in self.slice_sizes), "a slice's size must be in range")
        must(self.size + sum(self.slice_sizes) == self.frame_size, "the sizes must add up")

    def chunk_shift(self, symbols: int) -> int:
        sparse = self.version > 1 and self.planes[0].lossless and symbols > LONG_STREAM
        return min(self.index_shift + sparse, MAX_INDEX_SHIFT)

    def is_joint(self, p: int) -> bool:
        return self.sampling == Sampling.RGB and p < 3

    def _read_picture(self, reader: Reader) -> None:
        self.width, self.height, self.depth, sampling = map(reader.bits, (16, 16, 8, 8))
        bands, self.index_shift, self.step, self.weighted = map(reader.bits, (8, 8, 16, 8))
        self.slice_rows = 64 * bands
        must(self.width > 0 and self.height > 0, "the picture must not be empty")
        must(8 <= self.depth <= 16, "the depth must be 8..16")
        must(sampling in list(Sampling), "the sampling must be known")
        must(1 <= bands <= 16, "a slice must have 64..1024 rows")
        area = self.slice_rows * 64 * ceil_div(self.width, 64)
        must(area <= MAX_SLICE_AREA, "a slice's area must be within the limit")
        must(7 <= self.index_shift <= 10, "the index shift must be 7..10")
        must(self.step <= MAX_STEP, "the step must be in range")

        self.sampling = Sampling(sampling)
        self.half: int = 2 ** (self.depth - 1)
        self.halved_x = self.sampling in (Sampling.YUV422, Sampling.YUV420)
        self.halved_y = self.sampling == Sampling.YUV420
        lossless = Feature.LOSSLESS_COLOUR in self.features
        self.planes = [Plane(self.width, self.height, self.slice_rows, lossless)]
        if self.sampling != Sampling.GREY:
            width = ceil_div(self.width, 1 + self.halved_x)
            height = ceil_div(self.height, 1 + self.halved_y)
            rows = self.slice_rows >> self.halved_y
            self.planes += [Plane(width, height, rows, lossless) for _ in range(2)]
        lossless = Feature.LOSSLESS_ALPHA in self.features
        if Feature.ALPHA in self.features:
            self.planes.append(Plane(self.width, self.height, self.slice_rows, lossless, True))
        else:
            must(not lossless, "a frame with lossless alpha must have alpha")

    def _read_axes(self, reader: Reader) -> None:
        self.axes: list[list[int]] = []
        if self.sampling == Sampling.RGB and not self.planes[0].lossless:
            usual = Feature.USUAL in self.features
            self.axes = USUAL_AXES if usual else [[reader.signed(8) for _ in "RGB"] for _ in "012"]
            must(self.determinant() != 0, "the axes must be independent")

    def cross(self, p: int) -> list[int]:
        a, b = self.axes[(p + 1) % 3], self.axes[(p + 2) % 3]
        return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]

    def determinant(self) -> int:
        return sum(a * b for a, b in zip(self.axes[0], self.cross(0), strict=True))

    def _read_plane_settings(self, reader: Reader) -> None:
        if Feature.USUAL in self.features:
            must(self.weighted == 0, "usual planes must not be weighted")
            for p, plane in enumerate(self.planes):
                chroma = {Sampling.YUV444: 3, Sampling.YUV422: -5}.get(self.sampling, -10)
                shifted = [w + (chroma if p and not plane.alpha else -10) for w in USUAL_WEIGHTS[0]]
                plane.weights = USUAL_WEIGHTS[p] if self.is_joint(p) else shifted
            return
        lossy = {1 << p: plane for p, plane in enumerate(self.planes) if not plane.lossless}
        must(self.weighted & ~sum(lossy) == 0, "only lossy planes may be weighted")
        for bit, plane in lossy.items():
            plane.strength = reader.bits(8)
            if self.weighted & bit:
                plane.weights = [reader.signed(8) for _ in range(BANDS)]
            else:
                plane.weights = [reader.signed(8)] * BANDS

    def _read_tags(self, reader: Reader) -> None:
        self.tags: dict[int, bytes] = {}
        while reader.bits_left():
            identifier = reader.bits(8)
            must(identifier > max(self.tags, default=0), "tag identifiers must rise")
            body = self.tags[identifier] = reader.take(read_tag_size(reader))
            if identifier in RATIO_TAGS:
                must(len(body) == 8, "a ratio must be 8 bytes")
                must(any(body[:4]) == any(body[4:]), "a ratio must have two zeros or none")
            if identifier in BLOB_TAGS:
                must(len(body) <= MAX_BLOB_SIZE, "a tag must be within the limit")
        colour = self.tags.get(COLOUR_TAG, bytes(6))
        must(len(colour) == 6, "the colour tag must be 6 bytes")
        self.range, self.siting, self.interlacing, self.matrix = colour[:4]
        if self.matrix == IDENTITY_MATRIX and (self.version == 1 or COLOUR_TAG not in self.tags):
            self.matrix = UNSPECIFIED_MATRIX
        must(self.range <= max(Range), "the range must be known")
        must(self.siting <= max(Siting), "the siting must be known")
        must(self.interlacing <= MAX_INTERLACING, "the interlacing must be known")


def read_tag_size(reader: Reader) -> int:
    size, shift, more = 0, 0, 1
    while more:
        must(shift < 4 * 7, "a tag's size must end within 4 bytes")
        size += reader.bits(7) << shift
        more = reader.bits(1)
        shift += 7
    return size
