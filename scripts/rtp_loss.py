#!/usr/bin/env python3
"""Streams 1080p60 at 120 Mbit/s over UDP on 127.0.0.1, and prints the table of docs/rtp.md.

It needs dctile on PATH, the plugin on GST_PLUGIN_PATH, and GStreamer's good and bad plugins. The
clip is coded beforehand and sent in real time. The receiver drops packets at random as they leave
its socket, and decodes as it goes. Both ends run in this process, so they share a clock.
"""

import argparse
import ctypes as c
import os
import subprocess
import tempfile
import time
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

WIDTH, HEIGHT, RATE = 1920, 1080, 60
FRAME_BYTES = 120_000_000 // 8 // RATE
# A frame is known by its first bytes, which hold its timecode, and a row by some of its samples.
NAME_BYTES, COLUMN_STEP = 64, 30
SETTLING_SECONDS = 0.5  # longer than the jitter buffer holds a packet
HANG_SECONDS = 60
NULL, PLAYING, EOS, ERROR, SECOND = 1, 4, 1, 2, 10**9  # GStreamer's constants
Rows = NDArray[np.uint8]


@dataclass(frozen=True)
class Case:
    name: str
    loss: float = 0.01
    pay: str = "rtpdctilepay"
    before_depay: str = ""
    socket_bytes: int = 4_000_000
    slice_rows: int = 0


# As an SDP file would give them. Caps within the stream would be lost as often as frames are.
GST_CAPS = b64encode(b"video/x-dctile, parsed=true").decode()
RECEIVERS = {
    "rtpdctilepay": ("rtpdctiledepay", "media=video,encoding-name=DCTILE"),
    "rtpgstpay": ("rtpgstdepay", f"media=application,encoding-name=X-GST,caps={GST_CAPS}"),
}
CASES = [
    Case("Defaults"),
    Case("Defaults", loss=0),
    Case("Defaults", loss=0.05),
    Case("With `rtpjitterbuffer`", before_depay="rtpjitterbuffer !"),
    Case("The usual socket buffer", socket_bytes=0),
    Case("That, with `rtpjitterbuffer`", before_depay="rtpjitterbuffer !", socket_bytes=0),
    Case("`slice-rows=64`", slice_rows=64),
    Case("`slice-rows=1024`", slice_rows=1024),
    Case("`parity=0`", pay="rtpdctilepay parity=0"),
    Case("`parity=0`, `slice-rows=64`", pay="rtpdctilepay parity=0", slice_rows=64),
    Case("`parity=4`, `slice-rows=64`", 0.05, "rtpdctilepay parity=4", slice_rows=64),
    Case("`rtpgstpay`", pay="rtpgstpay"),
    Case("`rtpgstpay`", loss=0, pay="rtpgstpay"),
]

P = c.c_void_p
HANDOFF = c.CFUNCTYPE(None, P, P, P)
gst = c.CDLL("libgstreamer-1.0.so.0")
gst.gst_bin_get_by_name.restype = gst.gst_bus_timed_pop_filtered.restype = P
gst.gst_element_get_bus.restype = gst.gst_message_get_structure.restype = P
gst.gst_parse_launch.restype = P


class GError(c.Structure):
    _fields_ = (("domain", c.c_uint32), ("code", c.c_int), ("message", c.c_char_p))


class Pipeline:
    """A description as for gst-launch-1.0. It calls the C library, so it needs no bindings."""

    def __init__(self, description: str) -> None:
        error = c.POINTER(GError)()
        self.pointer = P(gst.gst_parse_launch(description.encode(), c.byref(error)))
        if error:
            raise SystemExit(f"rtp_loss.py: {error[0].message.decode()}")
        self.callbacks: list[object] = []  # they must outlive the pipeline

    def element(self, name: str) -> P:
        return P(gst.gst_bin_get_by_name(self.pointer, name.encode()))

    def number(self, element: str, name: str) -> int:
        value = c.c_uint64()  # GObject writes narrower integers to its low end
        gst.g_object_get(self.element(element), name.encode(), c.byref(value), None)
        return value.value

    def watch(self, element: str, size: int, see: Callable[[memoryview], None]) -> None:
        """Shows `see` the first bytes of each buffer that passes an identity."""
        start = c.create_string_buffer(size)

        def handoff(_element: int, buffer: int, _user: int) -> None:
            gst.gst_buffer_extract(P(buffer), c.c_size_t(0), start, c.c_size_t(size))
            see(memoryview(start))

        self.callbacks.append(HANDOFF(handoff))
        signal = self.element(element), b"handoff", self.callbacks[-1]
        gst.g_signal_connect_data(*signal, None, None, 0)

    def set_state(self, state: int) -> None:
        gst.gst_element_set_state(self.pointer, state)

    def run(self, seconds: float) -> None:
        """Waits for so long, or until it ends."""
        bus = P(gst.gst_element_get_bus(self.pointer))
        limit = c.c_uint64(int(seconds * SECOND))
        message = P(gst.gst_bus_timed_pop_filtered(bus, limit, EOS | ERROR))
        # The end has no details, and an error always has.
        if message and gst.gst_message_get_structure(message):
            error = c.POINTER(GError)()
            gst.gst_message_parse_error(message, c.byref(error), None)
            raise SystemExit(f"rtp_loss.py: {error[0].message.decode()}")


def dctile(arguments: str, given: bytes = b"") -> bytes:
    return subprocess.check_output(["dctile", *arguments.split()], input=given)


def sample_rows(luma: bytes | memoryview) -> Rows:
    plane = np.frombuffer(luma, np.uint8, WIDTH * HEIGHT).reshape(HEIGHT, WIDTH)
    return plane[:, ::COLUMN_STEP].copy()


@dataclass
class Clip:
    """The pictures in turn, so that no frame looks like the one before."""

    path: Path
    rows: list[Rows]  # of each picture, as it decodes without loss
    frames: int


def make_clip(photos: list[Path], slice_rows: int, frames: int, folder: Path) -> Clip:
    coding = f"--size {WIDTH}x{HEIGHT} --pix-fmt rgb24 --sampling 420 --frame-rate {RATE}"
    coding += f" --max-bytes {FRAME_BYTES}" + (f" --slice-rows {slice_rows}" if slice_rows else "")
    pictures = (ImageOps.fit(Image.open(photo).convert("RGB"), (WIDTH, HEIGHT)) for photo in photos)
    coded = [dctile(f"encode --quiet {coding} - -", picture.tobytes()) for picture in pictures]
    path = folder / f"{slice_rows}.dcti"
    dctile(f"copy --quiet --timecode 00:00:00:00 - {path}", b"".join(islice(cycle(coded), frames)))
    rows = [sample_rows(dctile("decode --quiet --format raw - -", frame)) for frame in coded]
    return Clip(path, rows, frames)


@dataclass
class Observer:
    """Follows each frame from before the payloader to after the decoder."""

    clip: Clip
    sent: dict[bytes, tuple[int, float]] = field(default_factory=dict)  # its number and time
    delays: list[float] = field(default_factory=list)
    decoding: int = 0  # the number of the frame that is in the decoder
    decoded: set[int] = field(default_factory=set)
    shown: Rows = field(default_factory=lambda: np.zeros((1, 1), np.uint8))
    old_rows: int = 0

    def see_sent(self, start: memoryview) -> None:
        self.sent[bytes(start)] = len(self.sent), time.perf_counter()

    def see_received(self, start: memoryview) -> None:
        self.decoding, since = self.sent[bytes(start)]
        self.delays.append(time.perf_counter() - since)

    def see_decoded(self, luma: memoryview) -> None:
        rows, right = sample_rows(luma), self.clip.rows[self.decoding % len(self.clip.rows)]
        self.old_rows += int(((rows == self.shown).all(1) & (rows != right).any(1)).sum())
        self.decoded.add(self.decoding)
        self.shown = rows


def socket_drops(port: int) -> int:
    """The packets that found the socket's buffer full."""
    sockets = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()]
    return sum(int(words[-1]) for words in sockets if words[1].endswith(f":{port:04X}"))


def measure(case: Case, clip: Clip) -> str:
    depay, media = RECEIVERS[case.pay.split()[0]]
    receiver = Pipeline(
        f"udpsrc name=socket address=127.0.0.1 port=0 buffer-size={case.socket_bytes}"
        f" caps=application/x-rtp,{media},clock-rate=90000 ! netsim drop-probability={case.loss}"
        f" ! {case.before_depay} {depay} ! identity name=received"
        " ! dctiledec ! identity name=decoded ! fakesink async=false"
    )
    observer = Observer(clip)
    receiver.watch("received", NAME_BYTES, observer.see_received)
    receiver.watch("decoded", WIDTH * HEIGHT, observer.see_decoded)
    receiver.set_state(PLAYING)
    port = receiver.number("socket", "port")
    # The sink's deadline would hold every frame for a time that is no part of the elements' delay.
    sender = Pipeline(
        f"filesrc location={clip.path} ! dctileparse ! clocksync ! identity name=sent ! {case.pay}"
        f" ! udpsink name=socket host=127.0.0.1 port={port} async=false processing-deadline=0"
    )
    sender.watch("sent", NAME_BYTES, observer.see_sent)
    sender.set_state(PLAYING)
    sender.run(clip.frames / RATE + HANG_SECONDS)
    receiver.run(SETTLING_SECONDS)
    megabits = sender.number("socket", "bytes-served") * 8 * RATE / clip.frames / 1e6
    drops = socket_drops(port)
    sender.set_state(NULL)
    receiver.set_state(NULL)

    if len(observer.sent) != clip.frames:
        raise SystemExit(f"rtp_loss.py: sent {len(observer.sent)} of {clip.frames} frames")
    # In place of a frame that never comes, a screen goes on showing the one before.
    old_rows = observer.old_rows + (clip.frames - len(observer.decoded)) * HEIGHT
    delays = np.percentile(observer.delays or [np.nan], [50, 99, 100]) * 1e3
    cells = [case.name, f"{case.loss:.0%}", f"{megabits:.0f}", f"{len(observer.decoded):,}"]
    cells += [f"{old_rows / clip.frames / HEIGHT:.1%}", " / ".join(f"{ms:.1f}" for ms in delays)]
    return f"| {' | '.join(cells)} | {drops:,} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of two or more PNG files")
    parser.add_argument("--frames", type=int, default=1800, help="of each row; default 1800")
    parser.add_argument("--only", default="", metavar="TEXT", help="the rows whose name has this")
    chosen = parser.parse_args()
    photos = sorted(chosen.photos.glob("*.png"))
    if len(photos) < 2:
        parser.error(f"{chosen.photos} has fewer than two PNG files")
    if chosen.frames < 1:
        parser.error("--frames must be 1 or more")
    cases = [case for case in CASES if chosen.only in case.name]
    gst.gst_init(None, None)
    print(
        f"| | Loss | Mbit/s sent | Frames of {chosen.frames:,} | Rows from before"
        " | Delay, ms: median / 99% / most | Socket drops |\n|---|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        clips = {
            rows: make_clip(photos, rows, chosen.frames, Path(folder))
            for rows in {case.slice_rows for case in cases}
        }
        for case in cases:
            print(measure(case, clips[case.slice_rows]), flush=True)
    print(f"\nLoad at the end: {os.getloadavg()[0]:.1f} on {os.cpu_count()} processors")


if __name__ == "__main__":
    main()
