#!/usr/bin/env python3
"""Measures how the dctile command keeps its limits, and prints the tables of docs/limits.md.

It exits with 1 if bad input is not refused, or if memory passes its bound. Times are only printed.
"""

import argparse
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

MB = 10**6
ALLOWANCE = 64 * MB
WIDEST_USUAL = 16384  # beyond this, each sample of a slice of 64 rows may add so many bytes:
SLICE_ALLOWANCE = 16
METADATA_LIMIT = 1 << 22
SAMPLE = Path(__file__).resolve().parent.parent / "data" / "sample.png"
SIZES = ["3840x2160", "12144x6830", "16384x256", "65535x256"]

# A name: the content of each frame, and the options.
CASES = {
    "photo": (["photo"], []),
    "photo-filtered": (["photo"], ["--effort", "3"]),
    "photo-lossless": (["photo"], ["--lossless"]),
    "noise-lossless": (["noise"], ["--lossless"]),
    "noise-filtered": (["noise"], ["--quality", "100", "--effort", "3"]),
    "noise-psnr": (["noise"], ["--psnr", "45", "--sampling", "444", "--effort", "3"]),
    "noise-zlib": (["noise"], ["--lossless", "--pack", "zlib"]),
    "mixed-clip": (["blank"] * 3 + ["photo"] * 3 + ["noise"] * 3 + ["photo"], ["--quality", "100"]),
}


class Run(NamedTuple):
    status: int
    seconds: float
    peak: int
    message: str


def launch(*arguments: object) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(["dctile", *map(str, arguments)], stderr=subprocess.PIPE) as child:
        message = child.stderr.read().decode() if child.stderr else ""
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    return Run(child.returncode, time.perf_counter() - start, usage.ru_maxrss * 1024, message)


# A command's peak is never below that of the process that starts it, so one that stays small does.
LAUNCHER = ProcessPoolExecutor(1)


def dctile(*arguments: object) -> Run:
    return LAUNCHER.submit(launch, *arguments).result()


def succeed(*arguments: object) -> Run:
    run = dctile(*arguments)
    if run.status:
        sys.exit(run.message)
    return run


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(width: int, height: int, before: bytes = b"") -> bytes:
    """Whatever size it claims, it has the data of a few pixels."""
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 16, 6, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(9)))
    return b"\x89PNG\r\n\x1a\n" + head + before + pixels + chunk(b"IEND", b"")


def deflated_zeros(megabytes: int) -> bytes:
    """The start of a zlib stream. After a full flush, each megabyte packs to the same bytes."""
    packer = zlib.compressobj()
    first, other = (packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + other * (megabytes - 1)


def frame_header(side: int, slices: int, tags: bytes = b"") -> bytes:
    """A lossless grey frame's, with the right checksum: see docs/format.md."""
    size, slice_bytes = 27 + len(tags) + 4 * slices + 4, 1 << 20
    sizes = size.to_bytes(3, "little") + (size + slices * slice_bytes).to_bytes(6, "little")
    fields = struct.pack("<HHHBBBBHB", 2, side, side, 8, 1, 1, 7, 0, 0)
    header = b"DCTI\1" + sizes + fields + tags + struct.pack("<I", slice_bytes) * slices
    return header + struct.pack("<I", zlib.crc32(header))


def bad_inputs() -> Iterator[tuple[str, str, str, bytes]]:
    """What it is, the subcommand, a word of the right message, and the file."""
    y4m, long = b"YUV4MPEG2 W%d H%d C444p16", b" X" * 40000
    yield "PNG, 65536 wide", "encode", "a side", png(65536, 1)
    yield "PNG, 4 gigapixels", "encode", "--max-pixels", png(65535, 65535)
    yield "PNG, 1 gigapixel claimed", "encode", "image data", png(32768, 32768)
    bomb = chunk(b"iCCP", b"a\0\0" + deflated_zeros(1000))
    yield "PNG, a profile that inflates to 1 GB", "encode", "4 MiB", png(1, 1, bomb)
    exif = chunk(b"eXIf", bytes(METADATA_LIMIT + 1))
    yield "PNG, Exif over 4 MiB", "encode", "4 MiB", png(1, 1, exif)
    yield "Y4M, 65536 high", "encode", "a side", y4m % (1, 65536) + b"\n"
    yield "Y4M, 4 gigapixels", "encode", "--max-pixels", y4m % (65535, 65535) + b"\n"
    yield "Y4M, 1 gigapixel claimed", "encode", "truncated", y4m % (32768, 32768) + b"\nFRAME\nabc"
    yield "Y4M, header over 64 KiB", "encode", "65536 bytes", y4m % (1, 1) + long
    yield "Y4M, FRAME line over 64 KiB", "encode", "65536 bytes", y4m % (1, 1) + b"\nFRAME" + long
    yield ".dcti, 4 gigapixels", "decode", "--max-pixels", frame_header(65535, 1024)
    yield ".dcti, 4 gigapixels in 300 bytes", "decode", "corrupt", frame_header(65535, 67) + b"0"
    yield ".dcti, 1 gigapixel claimed", "decode", "truncated", frame_header(32768, 512)
    profile = b"\5\x81\x80\x80\2" + bytes(METADATA_LIMIT + 1)
    yield ".dcti, profile over 4 MiB", "decode", "corrupt", frame_header(1, 1, profile)


def measure_refusals(folder: Path) -> bool:
    print("| Input | Bytes | Seconds | MB |\n|---|---|---|---|")
    good = True
    for name, command, word, data in bad_inputs():
        (folder / "bad").write_bytes(data)
        run = dctile(command, "--backend", "cpu", folder / "bad", os.devnull)
        right = run.status == 1 and word in run.message and run.peak <= ALLOWANCE
        fault = "" if right else f" WRONG: {run.message.strip()}"
        print(f"| {name} | {len(data)} | {run.seconds:.3f} | {run.peak / MB:.0f} |{fault}")
        good &= right
    return good


def write_frames(path: Path, contents: list[str], width: int, height: int) -> None:
    """In 8-bit RGB. The photo is the sample picture, repeated."""
    succeed("filter", "--lowpass", 1, "--format", "raw", SAMPLE, path)
    sample, generator = path.read_bytes(), random.Random(1)
    across, down = struct.unpack_from(">II", SAMPLE.read_bytes(), 16)
    with path.open("wb") as file:
        for content in contents:
            for y in range(height):
                if content == "noise":
                    file.write(generator.randbytes(3 * width))
                elif content == "photo":
                    row = sample[3 * across * (y % down) :][: 3 * across]
                    file.write((row * (width // across + 1))[: 3 * width])
                else:
                    file.write(bytes(3 * width))


def measure_cases(folder: Path, size: str, names: list[str], threads: list[int]) -> bool:
    width, height = map(int, size.split("x"))
    bound = 3 * 3 * width * height + ALLOWANCE
    if width > WIDEST_USUAL:
        bound += SLICE_ALLOWANCE * 3 * width * 64
    print(f"\n| {size}, bound {bound / MB:.0f} MB | Threads | Encode s | MB | Decode s | MB |")
    print("|---|---|---|---|---|---|")
    raw, coded, made, good = folder / "in.rgb", folder / "out.dcti", None, True
    for name in names:
        contents, options = CASES[name]
        if contents != made:
            write_frames(raw, made := contents, width, height)
        for count in threads:
            common = ["--backend", "cpu", "--threads", count, "--pix-fmt", "rgb24"]
            runs = [
                succeed("encode", *common, "--size", size, *options, raw, coded),
                succeed("decode", *common, coded, os.devnull),
            ]
            right = all(run.peak <= bound for run in runs)
            cells = "".join(f" {run.seconds:.2f} | {run.peak / MB:.0f} |" for run in runs)
            print(f"| {name} | {count} |{cells}{'' if right else ' OVER'}", flush=True)
            good &= right
    return good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="*", default=SIZES, metavar="WxH")
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 16], metavar="N")
    chosen = parser.parse_args()
    with LAUNCHER, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        good = measure_refusals(folder)
        for size in chosen.sizes:
            good &= measure_cases(folder, size, chosen.cases, chosen.threads)
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
