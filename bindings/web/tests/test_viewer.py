"""The viewer, opened as a file and used through its controls."""

import json
import urllib.request

import numpy as np
import pytest
from conftest import DIST, shell
from PIL import Image, ImageOps, PngImagePlugin
from playwright.sync_api import expect

TYPES = {".png": "image/png"}
DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [bytes, name, type] of files)
        dataTransfer.items.add(new File([Uint8Array.fromHex(bytes)], name, {type}));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


class Viewer:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        page.goto((DIST / "viewer.html").as_uri())

    def __getitem__(self, name):
        return expect(self.page.locator(f"#{name}"))

    def drop(self, *names):
        paths = [self.folder / name for name in names]
        dropped = [[path.read_bytes().hex(), path.name, TYPES.get(path.suffix)] for path in paths]
        self.page.evaluate(DROP, dropped)

    def pixels(self):
        """The part of the canvas that has been drawn on."""
        address = self.page.evaluate("document.getElementById('canvas').toDataURL()")
        image = Image.open(urllib.request.urlopen(address))
        return np.array(image.crop(image.getbbox()).convert("RGB"))

    def shows(self, expected):
        for _ in range(200):
            if np.array_equal(self.pixels(), expected):
                return
            self.page.wait_for_timeout(50)
        np.testing.assert_array_equal(self.pixels(), expected)


@pytest.fixture
def viewer(page, files):
    return Viewer(page, files)


@pytest.fixture(scope="module")
def clip(files):
    return np.fromfile(files / "clip.raw", np.uint8).reshape(-1, 192, 320, 4)[..., :3]


def decoded(files, name):
    shell(f"dctile decode --force {name} decoded.png", files)
    return np.array(Image.open(files / "decoded.png").convert("RGB"))


def test_a_picture_is_shown_exactly_with_its_header(viewer, files):
    viewer.drop("photo.dcti")
    picture = decoded(files, "photo.dcti")
    viewer.shows(picture)
    viewer["fields"].to_contain_text(f"{picture.shape[1]} × {picture.shape[0]}")  # noqa: RUF001
    viewer["play"].to_be_disabled()
    viewer["message"].to_be_hidden()


@pytest.mark.parametrize("name", ["clip.dcti", "clip.mov", "clip.mkv"])
def test_a_clip_steps_seeks_and_plays(viewer, page, files, clip, name):
    shell(f"test -e {name} || dctile copy clip.dcti {name}", files)
    page.set_input_files("#clip-file", files / name)
    viewer["place"].to_have_text("frame 0 (0 to 11)")
    viewer.shows(clip[0])
    for key in "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft":
        page.keyboard.press(key)
    viewer.shows(clip[2])
    page.fill("#seek", "11")
    viewer.shows(clip[11])
    page.click("#play")
    page.wait_for_selector("#place:not(:has-text('frame 11'))")
    page.keyboard.press(" ")
    viewer["play"].to_have_text("Play")
    viewer.shows(clip[int(page.input_value("#seek"))])
    viewer["message"].to_be_hidden()


def test_zooming_repeats_pixels(viewer, page, clip):
    viewer.drop("clip.dcti")
    viewer.shows(clip[0])
    page.click("#zoom-in")
    viewer["zoom"].to_have_text("200%")
    viewer.shows(clip[0].repeat(2, 0).repeat(2, 1))
    page.keyboard.press("0")
    viewer.shows(clip[0])


def test_the_block_map_outlines_the_blocks(viewer, page, files):
    shell("dctile encode --force --block 16 photo.png blocks.dcti", files)
    viewer.drop("blocks.dcti")
    page.select_option("#overlay", "blocks")
    viewer["legend"].to_contain_text("palette")
    green = (viewer.pixels() == (70, 220, 110)).all(2)
    assert green[::16].mean() > 0.8 and not green[8::16, 8::16].any()
    page.select_option("#overlay", "bits")
    viewer["legend"].to_contain_text("bits a pixel")


def test_the_wipe_shows_both_and_the_psnr_is_the_commands(viewer, page, files):
    viewer.drop("photo.png", "photo.dcti")
    decibels = json.loads(shell("dctile psnr --json photo.png photo.dcti", files))["average"]
    viewer["psnr"].to_have_text(f"PSNR {decibels:.2f} dB")
    original, ours = np.array(Image.open(files / "photo.png")), decoded(files, "photo.dcti")
    half = ours.shape[1] // 2
    viewer.shows(np.hstack([original[:, :half], ours[:, half:]]))
    page.hover("#wipe")
    page.mouse.down()
    page.mouse.move(1270, 400)
    viewer.shows(original)


def test_a_clip_compares_with_another_frame_by_frame(viewer, page, files):
    viewer.drop("clip.dcti")
    page.set_input_files("#original-file", files / "clip.dcti")
    page.fill("#seek", "7")
    viewer["place"].to_have_text("frame 7 (0 to 11)")
    viewer["psnr"].to_contain_text("Identical")
    viewer.drop("photo.png")
    viewer["message"].to_contain_text("No PSNR: the original is")


@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_turns_the_picture(viewer, files, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.open(files / "photo.png").crop((0, 0, 70, 40)).save(files / "turned.png", exif=exif)
    shell("dctile encode --force --lossless turned.png turned.dcti", files)
    viewer.drop("turned.dcti")
    viewer.shows(np.array(ImageOps.exif_transpose(Image.open(files / "turned.png"))))


def test_text_from_a_file_stays_text(viewer, page, files):
    words, name = "<img src=x onerror=alert(1)> &amp; \u65e5\u672c", "<b>bold<b>.dcti"
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("<i>Title", "<script>caf\xe9")
    chunks.add_itxt("Comment", words, "en", "Remark")
    Image.new("RGB", (8, 8)).save(files / "text.png", pnginfo=chunks)
    shell(f"dctile encode text.png '{name}'", files)
    viewer.drop(name)
    viewer["name"].to_have_text(name)
    viewer["fields"].to_contain_text(f"<i>Title<script>caf\xe9Comment{words}")
    assert page.locator("#name *, #fields * *").count() == 0


def test_bad_files_get_the_librarys_message_and_leave_no_old_picture(viewer, files):
    (files / "empty.dcti").touch()
    (files / "text.dcti").write_text("These are words, and not a picture.")
    for name, words in ("empty.dcti", "truncated"), ("text.dcti", "not a dctile frame"):
        viewer.drop("photo.dcti")
        viewer["fields"].to_contain_text("Size")
        viewer.drop(name)
        viewer["message"].to_contain_text(words)
        viewer["fields"].to_be_empty()


def test_damage_is_shown_and_named(viewer, page, files, clip):
    (files / "cut.dcti").write_bytes((files / "clip.dcti").read_bytes()[:-50])
    viewer.drop("cut.dcti")
    viewer["place"].to_have_text("frame 0 (0 to 11)")
    page.fill("#seek", "11")
    viewer["message"].to_contain_text("the lost rows were filled in (rows 128 to 192 of frame 11)")
    page.click("#back")
    viewer.shows(clip[10])
    viewer["message"].to_be_hidden()
