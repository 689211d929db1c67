"""Runs the dctile command, and makes and reads the files that the tests give it."""

import functools
import json
import math
import os
import random
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path

PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
GRAY, RGB, PALETTE, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GRAY: 1, RGB: 3, PALETTE: 1, GRAY_ALPHA: 2, RGBA: 4}
# Adam7: where each pass begins, and its steps across and down.
PASSES = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
PASSES += [(0, 1, 1, 2)]
HANG_SECONDS = 120


def skip_file(reason):
    print(f"skipped: {reason}")
    sys.exit(77)


@functools.cache
def has_gpu():
    return b"CUDA device 0" in subprocess.check_output(["dctile", "--version"])


def backends():
    return ["reference", "cpu", *(["cuda"] if has_gpu() else [])]


def noise(count, depth=8, seed=1):
    generator = random.Random(seed)
    return [generator.getrandbits(depth) for _ in range(count)]


def scene(width, height, channels=1, depth=8, seed=1):
    """Interleaved samples with gradients, waves and grain, so that quality matters."""
    generator = random.Random(seed)
    peak = (1 << depth) - 1
    return [
        round(peak * (0.45 + 0.3 * wave + 0.04 * generator.random() + 0.1 * (x > y)))
        for y in range(height)
        for x in range(width)
        for c in range(channels)
        for wave in [math.sin(x / (5 + c) + seed) * math.cos(y / 7)]
    ]


def pack(samples, depth=8, order="<"):
    return bytes(samples) if depth == 8 else struct.pack(f"{order}{len(samples)}H", *samples)


def unpack(data, depth=8, order="<"):
    return list(data if depth == 8 else struct.unpack(f"{order}{len(data) // 2}H", data))


def psnr(first, second, depth=8):
    error = sum((a - b) ** 2 for a, b in zip(first, second, strict=True)) / len(first)
    return 10 * math.log10(((1 << depth) - 1) ** 2 / error) if error else math.inf


def chunk(kind, data=b""):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_header(width, height, kind=RGB, depth=8, interlaced=False):
    fields = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, interlaced)
    return PNG_MAGIC + chunk(b"IHDR", fields)


def make_png(width, height, samples, kind=RGB, depth=8, interlaced=False, before=b"", after=b""):
    channels = CHANNELS[kind]
    rows = []
    for left, top, across, down in PASSES if interlaced else [(0, 0, 1, 1)]:
        for y in range(top, height if left < width else 0, down):
            starts = [(y * width + x) * channels for x in range(left, width, across)]
            bits = "".join(f"{samples[at + c]:0{depth}b}" for at in starts for c in range(channels))
            bits += "0" * (-len(bits) % 8)
            rows.append(b"\0" + int(bits, 2).to_bytes(len(bits) // 8, "big"))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(rows)))
    head = png_header(width, height, kind, depth, interlaced)
    return head + before + pixels + after + chunk(b"IEND")


def unfilter(method, line, above, step):
    for i in range(len(line) if method else 0):
        a, b, c = line[i - step] if i >= step else 0, above[i], above[i - step] if i >= step else 0
        to_a, to_b, to_c = abs(b - c), abs(a - c), abs(a + b - 2 * c)
        paeth = a if to_a <= min(to_b, to_c) else b if to_b <= to_c else c
        line[i] = (line[i] + (0, a, b, (a + b) // 2, paeth)[method]) & 255
    return line


class Png:
    """Any PNG, decoded without libpng. `samples` are expanded as the tool promises to."""

    def __init__(self, data):
        self.chunks, at = {}, len(PNG_MAGIC)
        while at < len(data):
            size, kind = struct.unpack_from(">I4s", data, at)
            self.chunks[kind] = self.chunks.get(kind, b"") + data[at + 8 : at + 8 + size]
            at += size + 12
        fields = struct.unpack(">IIBBBBB", self.chunks[b"IHDR"])
        self.width, self.height, self.depth, self.kind = fields[:4]
        pixels = self.read_pixels(PASSES if fields[6] else [(0, 0, 1, 1)])
        self.samples = [sample for pixel in pixels for sample in self.expand(pixel)]

    def read_pixels(self, passes):
        data, at = zlib.decompress(self.chunks[b"IDAT"]), 0
        channels, depth = CHANNELS[self.kind], self.depth
        pixels = [None] * (self.width * self.height)
        for left, top, across, down in passes:
            columns = range(left, self.width, across)
            size = (len(columns) * channels * depth + 7) // 8
            line = bytes(size)
            for y in range(top, self.height if columns else 0, down):
                stored = bytearray(data[at + 1 : at + 1 + size])
                line = unfilter(data[at], stored, line, max(1, channels * depth // 8))
                at += size + 1
                bits = "".join(f"{byte:08b}" for byte in line)
                values = [int(bits[i : i + depth], 2) for i in range(0, len(bits), depth)]
                for i, x in enumerate(columns):
                    pixels[y * self.width + x] = values[i * channels : (i + 1) * channels]
        return pixels

    def expand(self, pixel):
        clear = self.chunks.get(b"tRNS")
        if self.kind == PALETTE:
            colour = list(self.chunks[b"PLTE"][3 * pixel[0] : 3 * pixel[0] + 3])
            return [*colour, (clear + b"\xff" * 256)[pixel[0]]] if clear else colour
        peak = (1 << self.depth) - 1
        alpha = [0 if pixel == unpack(clear, 16, ">") else peak] if clear else []
        return [value * max(1, 255 // peak) for value in pixel + alpha]


def plane_sizes(width, height, space):
    """The samples in each plane of a Y4M colour space."""
    if space.startswith("mono"):
        return [width * height]
    across = width if space.startswith("444") else (width + 1) // 2
    down = (height + 1) // 2 if space.startswith("420") else height
    return [width * height, across * down, across * down] + [width * height] * ("alpha" in space)


def make_y4m(tags, frames, line=b"FRAME\n"):
    return f"YUV4MPEG2 {tags}\n".encode() + b"".join(line + frame for frame in frames)


def clip_frames(count, width=32, height=16):
    """Frames of 8-bit 4:2:0, all different."""
    return [pack(scene(width, height * 3 // 2, seed=i)) for i in range(count)]


def make_clip(count, width=32, height=16):
    tags = f"W{width} H{height} F25:1 Ip A1:1 C420jpeg"
    return make_y4m(tags, clip_frames(count, width, height))


def flipped(data, at):
    result = bytearray(data)
    result[at] ^= 0x10
    return bytes(result)


def resealed(frame):
    """Repairs the CRC that ends the header."""
    end = int.from_bytes(frame[5:8], "little") - 4
    return frame[:end] + struct.pack("<I", zlib.crc32(frame[:end])) + frame[end + 4 :]


class CommandTest(unittest.TestCase):
    """Each test runs in a folder of its own."""

    program = "dctile"

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def write(self, name, data):
        Path(name).write_bytes(data)
        return name

    def read(self, name):
        return Path(name).read_bytes()

    def files(self, folder="."):
        return sorted(os.listdir(folder))

    def dctile(self, *arguments, status=0, **options):
        """Runs the command and checks its exit status. `stderr` of the result is text."""
        options.setdefault("stdout", subprocess.PIPE)
        if "stdin" not in options:
            options.setdefault("input", b"")
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(command, stderr=subprocess.PIPE, timeout=HANG_SECONDS, **options)
        done.stderr = done.stderr.decode()
        self.assertEqual(done.returncode, status, f"{command}: {done.stderr}")
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error")
        return done

    def start(self, *arguments, **options):
        """Starts the command, with a pipe to its input that the test keeps open."""
        options = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen([self.program, *map(str, arguments)], bufsize=0, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def refused(self, pattern, *arguments, status=1, **options):
        """Checks the failure, its message, and that it leaves no file behind."""
        before = self.files()
        done = self.dctile(*arguments, status=status, **options)
        self.assertRegex(done.stderr, pattern)
        self.assertEqual(self.files(), before)
        return done

    def encode(self, data, *options):
        return self.dctile("encode", *options, "-", "-", input=data).stdout

    def decode(self, data, *options):
        return self.dctile("decode", *options, "-", "-", input=data).stdout

    def round_trip(self, data, *decode_options):
        return self.decode(self.encode(data, "--lossless"), *decode_options)

    def json(self, command, *arguments, **options):
        return json.loads(self.dctile(command, "--json", *arguments, **options).stdout)

    def info(self, data):
        return self.json("info", "-", input=data)

    def split(self, coded):
        return [coded[frame["offset"] :][: frame["bytes"]] for frame in self.info(coded)["frames"]]

    def assert_same(self, first, second):
        """assertEqual would spend minutes on a diff of long sequences."""
        if first != second:
            at = next((i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), 0)
            self.fail(
                f"lengths {len(first)} and {len(second)}; "
                f"at {at}: {first[at : at + 12]} and {second[at : at + 12]}"
            )
