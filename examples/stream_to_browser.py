#!/usr/bin/env python3
"""Streams PyTorch tensors from a GPU to the viewer in a browser, over a WebSocket.

    python3 stream_to_browser.py viewer.html

Only coded bytes leave the GPU. From another machine, come through `ssh -L 8765:localhost:8765`.
It needs PyTorch, and websockets 15 or later.
"""

import argparse
import contextlib
import threading
import time
from collections.abc import Iterator
from fractions import Fraction
from http import HTTPStatus
from pathlib import Path

import torch
from websockets import ConnectionClosed, Origin, Request, Response
from websockets.sync.server import ServerConnection, serve

import dctile


class Newest:
    """The last frame that was coded. There is no queue, so a slow client misses those between."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._frame: bytes | None = b""

    def put(self, frame: bytes | None) -> None:
        """None ends the stream."""
        with self._changed:
            self._frame = frame
            self._changed.notify_all()

    def feed(self, client: ServerConnection) -> None:
        """Answers each message of the page with a frame that it has not had."""
        sent: bytes | None = b""
        with contextlib.suppress(ConnectionClosed):
            for _ in client:
                with self._changed:
                    while self._frame is sent:
                        self._changed.wait()
                    sent = self._frame
                if sent is None:
                    return
                client.send(sent)


@contextlib.contextmanager
def broadcast(page: str, host: str, port: int, origins: list[str]) -> Iterator[Newest]:
    """Serves the page, and frames to pages that came from this machine or from these origins."""

    def answer(client: ServerConnection, request: Request) -> Response | None:
        if request.path == "/frames":
            return None
        response = client.respond(HTTPStatus.OK, page)
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = "text/html; charset=utf-8"
        return response

    # Without this check, any site that the user has open could watch.
    local = [f"http://{name}:{port}" for name in ("localhost", "127.0.0.1", "[::1]")]
    allowed = [Origin(origin) for origin in local + origins]
    newest = Newest()
    with serve(
        newest.feed,
        host,
        port,
        origins=allowed,
        process_request=answer,
        compression=None,  # frames are compressed already
        max_size=64,
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield newest
        finally:
            newest.put(None)


def render(seconds: float, width: int, height: int, device: str) -> torch.Tensor:
    """Ripples from wandering points, as (3, height, width) bytes. Put your own frames here."""
    y = torch.linspace(-1, 1, height, device=device)[:, None]
    x = torch.linspace(-width / height, width / height, width, device=device)
    angle = seconds / 2 + torch.tensor([0, 2.1, 4.2], device=device)[:, None, None]
    distance = torch.hypot(x - angle.cos(), y - 0.6 * (1.3 * angle).sin())
    return (128 + 127 * torch.sin(24 * distance - 6 * seconds) / (1 + distance)).to(torch.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("page", type=Path, help="viewer.html, which bindings/web/build makes")
    parser.add_argument("--host", default="127.0.0.1", help="whoever can reach it can watch")
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--origin", action="append", default=[], help="such as http://gpu7:8765")
    parser.add_argument("--size", type=int, nargs=2, default=[1920, 1080], metavar=("W", "H"))
    parser.add_argument("--rate", type=int, default=60, help="frames a second")
    parser.add_argument("--megabits", type=float, default=100, help="the most for a second")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()

    encoder = dctile.Encoder(
        order="chw",
        quality=90,
        max_bytes=int(options.megabits * 1e6 / 8 / options.rate),
        metadata=dctile.Metadata(frame_rate=options.rate, time_base=Fraction(1, 1000)),
    )
    page = options.page.read_text(encoding="utf-8")
    with broadcast(page, options.host, options.port, options.origin) as newest:
        print(f"On {options.device}. Open http://localhost:{options.port}/?live", flush=True)
        start = time.monotonic()
        while True:
            seconds = time.monotonic() - start
            pixels = render(seconds, options.size[0], options.size[1], options.device)
            newest.put(encoder.encode(pixels, timestamp=round(1000 * seconds)))
            time.sleep((start - time.monotonic()) % (1 / options.rate))


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
