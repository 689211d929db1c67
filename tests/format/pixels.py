"""From planes to samples and to RGB: section 9 of docs/format.md."""

import numpy as np
from floats import Float, Floats, fma
from header import IDENTITY_MATRIX, UNSPECIFIED_MATRIX, Header, Range, Sampling, Siting
from numpy.typing import NDArray
from reading import must

Samples = NDArray[np.uint16]
Integers = NDArray[np.int64]

# Kr and Kb, by the H.273 code of the matrix.
LUMA_WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    6: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}
BT709, BT601 = 1, 6
MAX_BT601_WIDTH, MAX_BT601_HEIGHT = 1279, 576
FIELD_ORDERS = (2, 3)


def rounded(values: Floats, half: int) -> Floats:
    """`sample()`, but still centred."""
    return np.rint(np.clip(values, Float(-half), Float(half - 1)))


def mix(matrix: list[list[Float]], a: Floats, b: Floats, c: Floats) -> list[Floats]:
    return [fma(c, row[2], fma(b, row[1], a * row[0])) for row in matrix]


def lossless_rgb(p0: Floats, p1: Floats, p2: Floats) -> list[Floats]:
    middle = p0 - p2 // 2
    blue = middle - p1 // 2
    return [blue + p1, p2 + middle, blue]


def lossy_rgb(header: Header, p0: Floats, p1: Floats, p2: Floats) -> list[Floats]:
    determinant = Float(header.determinant())
    factors = [np.sqrt(Float(sum(a * a for a in axis))) / determinant for axis in header.axes]
    matrix = [[Float(header.cross(p)[c]) * factors[p] for p in range(3)] for c in range(3)]
    return mix(matrix, p0, p1, p2)


def taps(
    count: int, samples: int, cosited: bool, scale: int, fields: bool
) -> tuple[Integers, Integers, Integers]:
    """For each pixel along a halved axis: its own sample, the other, and the other's weight."""
    i = np.arange(count)
    own, second, apart = i // 2, i % 2, 1
    phase = np.full(count, 8 - 8 // scale if cosited else 8)
    if fields:
        own, second, apart = i // 4 * 2 + i % 2, i // 2 % 2, 2
        own = np.where(own < samples, own, np.maximum(own - 2, 0))
        phase = np.full(count, 0) if cosited else 4 + 8 * (i % 2)
    other = np.where(second, own + apart, own - apart)
    other = np.where((other >= 0) & (other < samples), other, own)
    return own, other, np.where(second, 16 - phase, phase)


def upsample(header: Header, chroma: Floats, height: int, width: int, scale: int) -> Floats:
    siting = header.siting
    if siting == Siting.UNSPECIFIED:
        siting = Siting.LEFT if header.sampling == Sampling.YUV422 else Siting.CENTRE
    if header.halved_x:
        own, other, far = taps(width, chroma.shape[1], siting != Siting.CENTRE, scale, False)
        chroma = np.array(((32 - far) * chroma[:, own] + far * chroma[:, other]) / 32, Float)
    if header.halved_y:
        fields = scale == 1 and header.interlacing in FIELD_ORDERS
        own, other, far = taps(height, len(chroma), siting == Siting.TOP_LEFT, scale, fields)
        share = np.array(far[:, np.newaxis] / 32, Float)
        chroma = fma(chroma[own], 1 - share, chroma[other] * share)
    return chroma


def luma_weights(header: Header) -> tuple[Float, Float]:
    matrix = header.matrix
    if matrix in (IDENTITY_MATRIX, UNSPECIFIED_MATRIX) or header.sampling == Sampling.GREY:
        small = header.width <= MAX_BT601_WIDTH and header.height <= MAX_BT601_HEIGHT
        matrix = BT601 if small else BT709
    must(matrix in LUMA_WEIGHTS, "the matrix must have a conversion to RGB", "LAYOUT")
    kr, kb = LUMA_WEIGHTS[matrix]
    return Float(kr), Float(kb)


def converted_rgb(header: Header, planes: list[Floats], scale: int) -> list[Floats]:
    """Converts grey or Y'CbCr."""
    grey = header.sampling == Sampling.GREY
    luma_plane, *chroma_planes = (rounded(plane, header.half) for plane in planes)
    if grey:
        cb = cr = np.zeros_like(luma_plane)
    else:
        cb, cr = (
            upsample(header, plane, len(luma_plane), luma_plane.shape[1], scale)
            for plane in chroma_planes
        )

    zero, one, two = Float(0), Float(1), Float(2)
    luma, chroma, black = one, one, zero
    if header.range == Range.LIMITED or (header.range == Range.UNSPECIFIED and not grey):
        factor, peak = header.half // 128, Float(2 * header.half - 1)
        luma, chroma = Float(219 * factor) / peak, Float(224 * factor) / peak
        black = Float(header.half) * luma - Float(112 * factor)
    kr, kb = luma_weights(header)
    kg = one - kr - kb
    y = one / luma
    if header.matrix == IDENTITY_MATRIX and not grey:
        matrix = [[zero, zero, y], [y, zero, zero], [zero, y, zero]]
        return mix(matrix, luma_plane - black, cb - black, cr - black)
    r = one / (chroma / (two - two * kr))
    b = one / (chroma / (two - two * kb))
    matrix = [[y, zero, r], [y, -b * kb / kg, -r * kr / kg], [y, b, zero]]
    return mix(matrix, luma_plane - black, cb, cr)


def samples(header: Header, planes: list[Floats], rgb: bool, scale: int) -> list[Samples]:
    colours = sum(not plane.alpha for plane in header.planes)
    colour, alpha = planes[:colours], planes[colours:]
    if header.axes:
        colour = lossy_rgb(header, *colour)
    elif header.sampling == Sampling.RGB:
        colour = lossless_rgb(*colour) if header.version == 1 else colour
    elif rgb:
        colour = converted_rgb(header, colour, scale)
    return [(rounded(p, header.half) + header.half).astype(np.uint16) for p in colour + alpha]


def squares(plane: NDArray[np.uint16] | Integers, down: int, across: int) -> Integers:
    """The sums of so many samples each. Past the edges the last one repeats."""
    height, width = plane.shape
    padded = np.pad(plane.astype(np.int64), ((0, -height % down), (0, -width % across)), "edge")
    return np.asarray(padded.reshape(len(padded) // down, down, -1, across).sum((1, 3)))


def shrink(header: Header, planes: list[Samples], rgb: bool, scale: int) -> list[Samples]:
    """Section 10, for a frame with alpha, from its samples at full size."""
    result = []
    for p, plane in enumerate(planes):
        mean = (squares(plane, scale, scale) + scale**2 // 2) // scale**2
        if p < len(planes) - 1:
            halved = p > 0 and not rgb
            weight = squares(
                planes[-1], 1 + (halved and header.halved_y), 1 + (halved and header.halved_x)
            )
            total = squares(weight, scale, scale)
            weighted = (squares(weight * plane, scale, scale) + total // 2) // np.maximum(total, 1)
            mean = np.where(total > 0, weighted, mean)
        result.append(mean.astype(np.uint16))
    return result
