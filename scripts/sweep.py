"""Codes one picture or clip at one setting, with dctile or an anchor, and scores the result."""

import json
import math
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

Row = dict[str, str | int]

PICTURE_COLUMNS = "codec,image,setting,bytes,pixels,psnr_rgb,psnr_y,ssimulacra2"
CLIP_COLUMNS = "codec,format,image,setting,bytes,pixels,psnr_y,psnr_u,psnr_v,psnr_yuv"

JPEG = "jpeg444"
PRORES = "prores_ks_q"
ANCHOR_SETTINGS = {JPEG: [20, 35, 50, 65, 75, 85, 90, 95, 98], PRORES: [2, 3, 4, 6, 9, 14, 22, 32]}

BT601_LUMA = (0.299, 0.587, 0.114)
TO_BT709 = "scale=out_color_matrix=bt709:out_range=tv:flags=lanczos+accurate_rnd+full_chroma_inp"
# ffmpeg writes Y4M of more than 8 bits only when told to leave the standard.
WRITE_Y4M = ("-strict", "-1", "-f", "yuv4mpegpipe")
FFMPEG = ("ffmpeg", "-nostdin", "-v", "error")


@dataclass(frozen=True)
class Programs:
    dctile: str
    ssimulacra2: str | None


@dataclass(frozen=True)
class Source:
    """An 8-bit RGB PNG file without metadata, or a Y4M clip and its format."""

    name: str
    path: Path
    pixels: int
    clip_format: str | None = None


@dataclass(frozen=True)
class Codec:
    """An anchor, or dctile with these options."""

    name: str
    options: tuple[str, ...] = ()


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        raise ValueError(
            f"{command[0]} failed with status {done.returncode}: {done.stderr.strip()}"
        )
    return done.stdout


def picture_source(original: Path, path: Path) -> Source:
    """Copies the samples alone to `path`. SSIMULACRA2 obeys colour tags, which JPEG would lose."""
    with Image.open(original) as image:
        deep_grey = image.mode == "I;16"  # which Pillow would clip instead of scaling
        shallow = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if deep_grey else image
        Image.fromarray(np.asarray(shallow.convert("RGB"))).save(path, compress_level=1)
        return Source(original.stem, path, image.width * image.height)


def clip_source(original: Path, path: Path, clip_format: str | None) -> Source:
    """Converts to `path` if a format is given, and otherwise takes the clip as it is."""
    if clip_format:
        run(*FFMPEG, "-i", original, "-vf", TO_BT709, "-pix_fmt", clip_format, *WRITE_Y4M, path)
    else:
        path = original
    wanted = ("-count_packets", "-show_entries", "stream=width,height,pix_fmt,nb_read_packets")
    clip = json.loads(run("ffprobe", "-v", "error", "-of", "json", *wanted, path))["streams"][0]
    pixels = clip["width"] * clip["height"] * int(clip["nb_read_packets"])
    return Source(original.stem, path, pixels, clip["pix_fmt"])


def round_trip(dctile: str, codec: Codec, setting: float, source: Source, decoded: Path) -> int:
    """Writes the decoded pixels, and returns the size of the coded file beside them."""
    coded = decoded.with_name("coded")
    if codec.name == JPEG:
        with Image.open(source.path) as image:
            image.save(coded, "JPEG", quality=int(setting), subsampling="4:4:4", optimize=True)
        with Image.open(coded) as image:
            image.save(decoded, compress_level=1)
    elif codec.name == PRORES:
        prores = ("-c:v", "prores_ks", "-profile:v", "hq", "-qscale:v", f"{setting:g}")
        movie = coded.with_suffix(".mov")
        run(*FFMPEG, "-i", source.path, *prores, movie)
        run(*FFMPEG, "-i", movie, "-pix_fmt", str(source.clip_format), *WRITE_Y4M, decoded)
        # The frames alone: the container should not count against the anchor.
        run(*FFMPEG, "-i", movie, "-c", "copy", "-f", "rawvideo", coded)
    else:
        run(dctile, "encode", *codec.options, "--quality", f"{setting:g}", source.path, coded)
        run(dctile, "decode", coded, decoded)
    return coded.stat().st_size


def psnr(error: np.typing.NDArray[np.float64]) -> float:
    mean_square = float(np.mean(error**2))
    return 10 * math.log10(255**2 / mean_square) if mean_square else math.inf


def picture_scores(programs: Programs, source: Source, decoded: Path) -> dict[str, float]:
    with Image.open(source.path) as before, Image.open(decoded) as after:
        error = np.asarray(after, dtype=np.float64) - np.asarray(before)
    scores = {"psnr_rgb": psnr(error), "psnr_y": psnr(error @ BT601_LUMA)}
    if programs.ssimulacra2:
        scores["ssimulacra2"] = float(run(programs.ssimulacra2, source.path, decoded))
    return scores


def clip_scores(programs: Programs, source: Source, decoded: Path) -> dict[str, float]:
    report = json.loads(run(programs.dctile, "psnr", "--json", source.path, decoded))
    scores = report["planes"] | {"yuv": report["average"]}
    return {f"psnr_{key}": float(scores[key]) for key in ("y", "u", "v", "yuv") if key in scores}


def measure(programs: Programs, codec: Codec, setting: float, source: Source) -> Row:
    """One row of the CSV file."""
    row: Row = {"codec": codec.name, "image": source.name, "setting": f"{setting:g}"}
    with tempfile.TemporaryDirectory() as folder:
        decoded = Path(folder, "decoded.y4m" if source.clip_format else "decoded.png")
        row["bytes"] = round_trip(programs.dctile, codec, setting, source, decoded)
        row["pixels"] = source.pixels
        if source.clip_format:
            row["format"] = source.clip_format
        scores = (clip_scores if source.clip_format else picture_scores)(programs, source, decoded)
    return row | {column: f"{score:.4f}" for column, score in scores.items()}
