#!/usr/bin/env python3
"""Decodes .dcti frames by docs/format.md alone, and writes raw samples to standard output.

The output is each frame's planes in turn: Y', Cb and Cr, or R, G and B, or grey, and then alpha.
A sample takes one byte at depth 8, and otherwise two, little-endian.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from floats import Float
from header import Header, Sampling
from pixels import Samples, luma_weights, samples, shrink
from planes import restore
from reading import Refused, ceil_div, must
from units import Unit, read_units

# libdctile's default, which section 13 allows.
MAX_PIXELS = 2**30


@dataclass
class Frame:
    header: Header
    planes: list[Samples]
    # The numbers of the slices that were concealed.
    damaged: list[int]

    def crop(self, width: int, height: int, x: int, y: int) -> None:
        """Keeps a region. A plane that is smaller than the first is a halved one."""
        full_height, full_width = self.planes[0].shape
        for p, plane in enumerate(self.planes):
            down, across = 1 + (plane.shape[0] < full_height), 1 + (plane.shape[1] < full_width)
            rows = slice(y // down, ceil_div(y + height, down))
            self.planes[p] = plane[rows, x // across : ceil_div(x + width, across)]

    def raw(self) -> bytes:
        kind = "u1" if self.header.depth == 8 else "<u2"
        return b"".join(plane.astype(kind).tobytes() for plane in self.planes)


def moved_end(header: Header, data: memoryview, number: int, listed: int) -> int:
    """Where a slice ends, by its seal: section 11."""
    seal = header.seals[number]
    if data[listed - 4 : listed] == seal:
        return listed
    found = bytes(data[: 2 * header.frame_size]).find(seal, header.size) + 4
    return found if found >= header.size + header.slice_sizes[number] else listed


def read_slices(header: Header, data: memoryview, conceal: bool) -> dict[int, list[list[Unit]]]:
    """Returns the units of each slice that is not damaged, by the slice's number."""
    must(conceal or len(data) >= header.frame_size, "the frame must be whole", "TRUNCATED")
    good, listed = {}, header.size
    for number, size in enumerate(header.slice_sizes):
        listed += size
        end = moved_end(header, data, number, listed) if conceal and header.seals else listed
        try:
            must(end <= len(data), "a slice must be whole", "TRUNCATED")
            good[number] = read_units(header, number, bytes(data[end - size : end]))
        except Refused:
            if not conceal:
                raise
    return good


def decode_frame(data: memoryview, scale: int, rgb: bool, conceal: bool) -> Frame:
    header = Header(data)
    must(header.width * header.height <= MAX_PIXELS, "the frame must not be too large", "LIMIT")
    if rgb and header.sampling != Sampling.RGB:
        luma_weights(header)  # refuses an unknown matrix before any slice is read
    if scale > 1 and header.planes[-1].alpha:
        frame = decode_frame(data, 1, rgb, conceal)
        return Frame(header, shrink(header, frame.planes, rgb, scale), frame.damaged)
    good = read_slices(header, data, conceal)
    numbers = range(len(header.slice_sizes))
    # No value crosses the border of a damaged slice, so each run of slices is a picture of its own.
    parts = []
    for intact, group in groupby(numbers, good.__contains__):
        run = list(group)
        rows = [sum(len(plane.rows(number)) for number in run) for plane in header.planes]
        if intact:
            units = [[unit for n in run for unit in good[n][p]] for p in range(len(rows))]
            planes = restore(header, units, rows, scale)
        else:
            planes = [
                np.full(
                    (ceil_div(height, scale), ceil_div(plane.width, scale)),
                    header.half - 1 if plane.alpha else 0,
                    Float,
                )
                for plane, height in zip(header.planes, rows, strict=True)
            ]
        parts.append(samples(header, planes, rgb, scale))
    whole = [np.concatenate(plane) for plane in zip(*parts, strict=True)]
    return Frame(header, whole, [number for number in numbers if number not in good])


def decode(
    data: bytes, scale: int = 1, rgb: bool = False, conceal: bool = False
) -> Iterator[Frame]:
    """Yields the frames of a file at 1/scale of their size, and raises Refused at a bad one."""
    rest = memoryview(data)
    while True:
        frame = decode_frame(rest, scale, rgb, conceal)
        yield frame
        rest = rest[frame.header.frame_size :]
        if not rest:
            return


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", nargs="?", default="-", help="by default standard input")
    parser.add_argument("--scale", choices=["1", "1/2", "1/4", "1/8"], default="1")
    parser.add_argument("--rgb", action="store_true", help="convert grey and Y'CbCr to RGB")
    parser.add_argument("--conceal", action="store_true", help="conceal damaged slices")
    options = parser.parse_args()
    scale = int(options.scale.removeprefix("1/"))
    done = 0
    try:
        data = sys.stdin.buffer.read() if options.input == "-" else Path(options.input).read_bytes()
        for frame in decode(data, scale, options.rgb, options.conceal):
            for number in frame.damaged:
                print(f"frame {done}: slice {number} is damaged", file=sys.stderr)
            sys.stdout.buffer.write(frame.raw())
            done += 1
    except Refused as refusal:
        sys.exit(f"frame {done}: {refusal}")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
