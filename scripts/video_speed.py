#!/usr/bin/env python3
"""Measures dctile within FFmpeg and GStreamer, and prints the tables of docs/video.md.

It needs dctile, dctile-bench, and the ffmpeg of bindings/ffmpeg/build on PATH. The rows for a GPU
need one, and those for GStreamer its nvcodec plugin. Each rate comes from the difference between a
long and a short run, which leaves the start out, and is the median of three.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

RUNS = 3
FFMPEG = "ffmpeg -nostdin -y -v error"
CUDA_CAPS = "video/x-raw(memory:CUDAMemory)"
CPU_CODECS = {
    "ProRes 422 HQ, `prores_ks`": "prores_ks -profile:v 3",
    "ProRes 422 HQ, `prores_aw`": "prores_aw -profile:v 3",
    "DNxHR HQX": "dnxhd -profile:v dnxhr_hqx",
    "`libdctile`": "libdctile",
    "`libdctile -b:v 184M -tune psnr`": "libdctile -b:v 184M -tune psnr",
}


def run(line: str) -> bytes:
    return subprocess.check_output(line.split())


def rate(command: Callable[[int], str], frames: int) -> str:
    def seconds(count: int) -> float:
        start = time.perf_counter()
        run(command(count))
        return time.perf_counter() - start

    few = max(frames // 10, 1)
    spans = [seconds(frames) - seconds(few) for _ in range(RUNS)]
    return f"{(frames - few) / max(statistics.median(spans), 1e-9):,.0f}"


def encoding(source: str, codec: str, before: str = "") -> Callable[[int], str]:
    return lambda count: f"{FFMPEG} {source} -vf {before}loop={count - 1}:1 -c:v {codec} -f null -"


def decoding(options: str, clip: Path) -> Callable[[int], str]:
    return lambda count: f"{FFMPEG} {options} -i {clip} -frames:v {count} -f null -"


def repeat(still: Path, count: int, clip: Path) -> Path:
    run(f"{FFMPEG} -stream_loop {count - 1} -i {still} -c copy {clip}")
    return clip


def measure_gstreamer(raw: Path, clip: Path, frames: int) -> None:
    source = f"gst-launch-1.0 -q filesrc location={raw}"
    source += " ! rawvideoparse format=nv12 width=3840 height=2160"

    def row(name: str, upload: str, caps: str, count: int) -> None:
        encode = f"{source} {upload} ! imagefreeze num-buffers={{}} ! dctileenc ! fakesink"
        decode = f"gst-launch-1.0 -q filesrc location={clip} ! qtdemux ! queue max-size-bytes=0"
        decode += (
            f" max-size-buffers=4 ! dctiledec ! {caps},format=NV12 ! fakesink num-buffers={{}}"
        )
        print(
            f"| GStreamer, {name} | {rate(encode.format, count)} | {rate(decode.format, count)} |"
        )

    row("CUDA memory", f"! cudaupload ! {CUDA_CAPS}", CUDA_CAPS, frames)
    row("host memory, on the GPU", "", "video/x-raw", frames // 5)


def measure_gpu(photos: str, folder: Path, frames: int) -> None:
    mosaic, raw, still = folder / "4k.y4m", folder / "4k.nv12", folder / "4k.mov"
    run(f"dctile-bench --size 3840x2160 --format yuv420p --write {mosaic} {photos}")
    run(f"{FFMPEG} -i {mosaic} -pix_fmt nv12 -f rawvideo {raw} -c:v libdctile {still}")
    clip = repeat(still, frames, folder / "clip.mov")
    source = f"-f rawvideo -s 3840x2160 -pix_fmt nv12 -i {raw}"
    print(f"| 4K NV12 in {still.stat().st_size / 1e6:.1f} MB: frames a second | Encode | Decode |")
    print("|---|---|---|")
    upload = encoding(f"-init_hw_device cuda {source}", "libdctile", "hwupload,")
    download = decoding("-hwaccel cuda -hwaccel_output_format cuda", clip)
    print(f"| FFmpeg, CUDA frames | {rate(upload, frames)} | {rate(download, frames)} |")
    for backend in "cuda", "cpu":
        encode = rate(encoding(source, f"libdctile -backend {backend}"), frames // 5)
        decode = rate(decoding(f"-backend {backend}", clip), frames // 5)
        print(f"| FFmpeg, host memory, `-backend {backend}` | {encode} | {decode} |")
    if subprocess.run(["gst-inspect-1.0", "--exists", "cudaupload"]).returncode == 0:
        measure_gstreamer(raw, clip, frames)
    print()


def measure_cpu(photos: str, folder: Path, frames: int) -> None:
    mosaic, still = folder / "hd.y4m", folder / "hd.mov"
    run(f"dctile-bench --size 1920x1080 --format rgb --write {folder}/hd.png {photos}")
    run(f"dctile encode --quiet --lossless {folder}/hd.png {folder}/hd.dcti")
    run(f"dctile decode --quiet --pix-fmt yuv422p10le {folder}/hd.dcti {mosaic}")
    print("| 1080p 10-bit 4:2:2 on one core | kB | dB | Encode, frames a second | Decode |")
    print("|---|---|---|---|---|")
    for name, codec in CPU_CODECS.items():
        run(f"{FFMPEG} -r 25 -i {mosaic} -c:v {codec} {still}")
        run(f"{FFMPEG} -i {still} -strict -1 {folder}/back.y4m")
        decibels = json.loads(run(f"dctile psnr --json {mosaic} {folder}/back.y4m"))["average"]
        encode = rate(encoding(f"-r 25 -i {mosaic}", f"{codec} -threads 1"), max(frames // 10, 2))
        decode = rate(decoding("-threads 1", repeat(still, frames, folder / "clip.mov")), frames)
        print(
            f"| {name} | {still.stat().st_size / 1e3:.0f} | {decibels:.1f} | {encode} | {decode} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder of PNG files, for the mosaics")
    parser.add_argument("--frames", type=int, default=2000, help="of the longest run")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        if b"CUDA device 0" in run("dctile --version"):
            measure_gpu(chosen.photos, Path(folder), chosen.frames)
        measure_cpu(chosen.photos, Path(folder), max(chosen.frames // 25, 2))


if __name__ == "__main__":
    main()
