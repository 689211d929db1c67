"""A headless Chromium, and a plain server of the installed package and of the tests' own files."""

import functools
import http.server
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

SOURCE = Path(os.environ["DCTILE_SOURCE"])
DIST = Path("node_modules/dctile/dist").resolve()


def shell(command, folder):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "dist").symlink_to(DIST)
    (folder / "vectors").symlink_to(SOURCE / "data/vectors")
    (folder / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    shutil.copy(SOURCE / "bindings/web/tests/vectors.js", folder)
    shutil.copy(SOURCE / "data/sample.png", folder / "photo.png")
    shell(
        """set -e
        dctile encode -q 60 photo.png photo.dcti
        ffmpeg -f lavfi -i testsrc2=320x192:25 -frames 12 -pix_fmt yuv420p clip.y4m
        dctile encode --slice-rows 64 clip.y4m clip.dcti
        dctile decode --pix-fmt rgba clip.dcti clip.raw""",
        folder,
    )
    return folder


@pytest.fixture(scope="session")
def site(files):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=files)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails the test if the page has thrown, or has broken its own policy."""
    page, errors = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", errors.append)
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    yield page
    page.close()
    assert not errors
