"""examples/stream_to_browser.py, on a GPU if PyTorch has one."""

import signal
import socket
import subprocess
import sys

import pytest
from conftest import DIST, SOURCE
from playwright.sync_api import expect
from websockets import InvalidStatus
from websockets.sync.client import connect

import dctile


@pytest.fixture(scope="module")
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # A test that runs in the background would pass on its ignoring of interrupts.
    command = ["env", "--default-signal=INT", sys.executable]
    command += [SOURCE / "examples/stream_to_browser.py", DIST / "viewer.html"]
    command += ["--port", str(port), "--size", "320", "180", "--rate", "50"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"http://localhost:{port}/?live" in server.stdout.readline()
            yield port
            # A page that is still open must not keep it running.
            with watch(port):
                server.send_signal(signal.SIGINT)
                assert server.wait(60) == 0
        finally:
            server.kill()


def watch(port):
    return connect(f"ws://127.0.0.1:{port}/frames", origin=f"http://localhost:{port}", proxy=None)


def next_time(client):
    client.send("")
    return dctile.info(client.recv()).timestamp


def test_the_page_shows_the_stream_and_pauses(page, port):
    page.goto(f"http://127.0.0.1:{port}/?live")
    stamp = page.locator("dt:text('Timestamp') + dd")
    expect(stamp).not_to_have_text(stamp.inner_text())
    page.click("#play")
    page.select_option("#overlay", "blocks")
    expect(page.locator("#legend")).to_be_visible()
    paused = stamp.inner_text()
    page.wait_for_timeout(200)
    assert stamp.inner_text() == paused
    page.click("#play")
    expect(stamp).not_to_have_text(paused)


@pytest.mark.parametrize("origin", [None, "null", "http://example.test", "http://localhost:1"])
def test_other_origins_are_refused(port, origin):
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{port}/frames", origin=origin, proxy=None)


def test_it_listens_on_loopback_alone(port):
    with open("/proc/net/tcp") as table:
        rows = [line.split() for line in table]
    listening = [row[1] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]
    assert listening == [f"0100007F:{port:04X}"]


def test_a_slow_client_skips_to_the_newest_frame_and_holds_up_no_other(port):
    with watch(port) as slow, watch(port) as quick:
        next_time(slow)
        times = [next_time(quick) for _ in range(10)]
        assert times == sorted(set(times))
        assert next_time(slow) >= times[-1]
