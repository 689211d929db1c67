#!/usr/bin/env python3
"""Times one thread of the npm package beside one of the native library, and compares their pixels.

    bindings/web/build && pip install . pillow
    bindings/web/benchmark/speed.py photo.png screenshot.png --engines chromium firefox node

Both decode the pictures' top left 1920x1080 to 8-bit RGBA. A time is the least of 60 calls.
"""

import argparse
import hashlib
import http.server
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import timeit
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import dctile

PACKAGE = Path(__file__).resolve().parents[1]
SCRIPT = "import('{}/benchmark/measure.js').then((module) => module.measure('{}'))"
ENGINES = {
    "chromium": "chromium --headless --no-sandbox --user-data-dir={home} {url}",
    "firefox": "firefox-esr --headless --profile {home} {url}",
    "node": "node -e {script}",
    "node-relaxed": "node --experimental-wasm-relaxed-simd -e {script}",
}


def make_frames(photo: Path, screenshot: Path) -> dict[str, bytes]:
    rgb, screen = (
        np.array(Image.open(path).convert("RGB"))[:1080, :1920] for path in (photo, screenshot)
    )
    return {
        "rgb": dctile.encode(rgb),
        "420": dctile.encode(rgb, sampling="420"),
        "422-10bit": dctile.encode(rgb.astype(np.uint16) << 2, depth=10, sampling="422"),
        "effort-3": dctile.encode(rgb, effort=3),
        "lossless": dctile.encode(rgb, lossless=True),
        "screen": dctile.encode(screen),
    }


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, frames: dict[str, bytes]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.frames = frames
        self.decoder = dctile.Decoder(layout="rgba", depth=8, backend="cpu", threads=1)
        self.reports: queue.Queue[Any] = queue.Queue()

    def native_milliseconds(self, frame: bytes) -> float:
        out = self.decoder.decode(frame)
        times = timeit.repeat(lambda: self.decoder.decode(frame, out=out), number=1, repeat=2)
        return 1000 * min(times)


class Handler(http.server.SimpleHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        kind, _, name = self.path[1:].partition("/")
        frames = self.server.frames
        if kind == "":
            self.reply(f"<script>{SCRIPT.format('.', self.server.url)}</script>".encode())
        elif kind == "names":
            self.reply(json.dumps(list(frames)).encode())
        elif kind == "frame":
            self.reply(frames[name])
        elif kind == "native":
            self.reply(str(self.server.native_milliseconds(frames[name])).encode())
        else:
            self.directory = str(PACKAGE)
            super().do_GET()

    def do_POST(self) -> None:
        self.server.reports.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.reply(b"")

    def reply(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        # Only for the finer clock that browsers then give.
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def run(engine: str, server: Server) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        script = SCRIPT.format(PACKAGE.as_uri(), server.url)
        words = [
            w.format(home=home, url=server.url, script=script) for w in ENGINES[engine].split()
        ]
        with subprocess.Popen(words, stderr=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                report = server.reports.get(timeout=600)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
    print(f"{engine}, {'with' if report['fuses'] else 'without'} a fused multiply-add")
    for row in report["rows"]:
        name, native = row["name"], row["native"]
        pixels = server.decoder.decode(server.frames[name])
        if hashlib.sha256(pixels.tobytes()).digest() != bytes(row["digest"]):
            raise SystemExit(f"{name}: the pixels differ")
        times = (
            f"{way} {row[way]:5.1f} ms, {row[way] / native:.1f}x" for way in ("reused", "fresh")
        )
        print(f"  {name:10} native {native:5.1f} ms", *times, sep="; ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", type=Path)
    parser.add_argument("screenshot", type=Path)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=["chromium", "node"])
    options = parser.parse_args()
    server = Server(make_frames(options.photo, options.screenshot))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for engine in options.engines:
        run(engine, server)


if __name__ == "__main__":
    main()
