"""The Pillow plugin."""

import io
import pickle

import numpy as np
import pytest
from pictures import assert_same, flipped, picture, planes
from PIL import Image, ImageFile, ImageOps, ImageSequence, PngImagePlugin

import dctile
import dctile.pillow

RGB = Image.fromarray(picture())


def saved(image, **options):
    file = io.BytesIO()
    image.save(file, "DCTILE", **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.mark.parametrize(("channels", "depth"), [(0, 8), (2, 8), (3, 8), (4, 8), (0, 16)])
def test_modes_survive(channels, depth, tmp_path):
    samples = picture(channels=channels, depth=depth)
    image, path = Image.fromarray(samples), tmp_path / "a picture.DCTI"
    image.save(path, lossless=True)
    assert path.read_bytes() == dctile.encode(samples, lossless=True)
    with Image.open(path.rename(tmp_path / "no extension")) as found:
        assert (found.format, found.mode, found.n_frames) == ("DCTILE", image.mode, 1)
        assert_same(np.asarray(found), samples)


@pytest.mark.parametrize(
    ("mode", "transparency", "becomes"),
    [
        ("1", None, "L"),
        ("P", None, "RGB"),
        ("P", 0, "RGBA"),
        ("L", 128, "LA"),
        ("RGBX", None, "RGB"),
    ],
)
def test_other_modes_are_expanded(mode, transparency, becomes):
    image = RGB.convert(mode)
    if transparency is not None:
        image.info["transparency"] = transparency
    found = opened(saved(image, lossless=True))
    assert (found.mode, found.tobytes()) == (becomes, image.convert(becomes).tobytes())


def test_wide_and_big_endian_grey():
    samples = picture(channels=0, depth=16)
    for dtype in ">u2", np.int32:
        assert saved(Image.fromarray(samples.astype(dtype))) == dctile.encode(samples)
    with pytest.raises(OSError, match="outside 0 to 65535"):
        saved(Image.new("I", (4, 4), -1))


def test_cmyk_becomes_rgb_and_cannot_be_lossless():
    assert dctile.psnr(np.asarray(opened(saved(RGB.convert("CMYK"), quality=100))), picture()) > 45
    with pytest.raises(OSError, match="CMYK exactly"):
        saved(RGB.convert("CMYK"), lossless=True)


@pytest.mark.parametrize("mode", ["1", "P"])
def test_labels_are_kept_exactly(mode):
    image = RGB.convert(mode)
    assert opened(saved(image)).convert("RGB").tobytes() == image.convert("RGB").tobytes()


def test_text_xmp_and_dpi_come_back_and_survive_pickling():
    words = PngImagePlugin.PngInfo()
    words.add_text("Author", "Zoë 雪")
    words.add_text("Comment", "long " * 99, zip=True)
    image = opened(saved(RGB, pnginfo=words, xmp=b"<x/>", dpi=(300, 150)))
    for each in image, pickle.loads(pickle.dumps(image)):
        assert (each.text["Author"], each.text["Comment"]) == ("Zoë 雪", "long " * 99)
        assert each.info["xmp"] == b"<x/>"
        assert each.info["dpi"] == pytest.approx((300, 150), abs=0.02)


def test_a_stated_depth_keeps_the_values():
    samples = picture(channels=0, depth=11)
    image = opened(saved(Image.fromarray(samples), depth=11, lossless=True))
    assert_same(np.asarray(image), samples)


def test_verify_finds_damage_in_any_frame():
    data = saved(RGB)
    opened(data * 2).verify()
    with pytest.raises(OSError, match="checksum"):
        opened(data + flipped(data, -10)).verify()


def test_video_and_deep_frames_open_at_full_range():
    assert (
        dctile.psnr(np.asarray(opened(saved(RGB.convert("YCbCr"), lossless=True))), picture()) > 40
    )
    video = dctile.encode(planes(), layout="yuv420")
    assert_same(np.asarray(opened(video)), dctile.decode(video))
    ends = np.array([[0, 1023]], np.uint16)
    assert opened(dctile.encode(ends, depth=10, lossless=True)).getpixel((1, 0)) == 65535
    colour = dctile.encode(np.dstack([ends] * 3), depth=10, lossless=True)
    assert opened(colour).tobytes() == bytes([0] * 3 + [255] * 3)
    limited = dctile.Metadata(range="limited")
    grey = dctile.encode(np.array([[16, 235]], np.uint8), lossless=True, metadata=limited)
    assert opened(grey).tobytes() == bytes([0, 255])


def test_icc_and_exif():
    exif, orientation = Image.Exif(), 0x0112
    exif[orientation] = 6
    data = saved(RGB, icc_profile=b"profile", exif=exif, quality=50)
    assert dctile.info(data).metadata.exif[:2] in (b"II", b"MM")
    image = opened(data)
    assert image.info["icc_profile"] == b"profile"
    assert ImageOps.exif_transpose(image).size == RGB.size[::-1]
    assert dctile.info(saved(image, exif=image.info["exif"])).metadata == dctile.info(data).metadata
    assert not dctile.info(saved(image, icc_profile=None)).metadata.icc


def test_frames_of_any_size_in_any_order(tmp_path):
    images, path = [RGB, RGB.resize((20, 30)).convert("L"), RGB.rotate(180)], tmp_path / "a.dcti"
    RGB.save(path, save_all=True, append_images=images[1:], duration=[40, 40, 12.5], lossless=True)
    assert dctile.info(path.read_bytes()).metadata.frame_rate == 25
    with Image.open(path) as clip:
        for number in 2, 0, 1, 1, 2:
            clip.seek(number)
            assert (clip.tell(), clip.tobytes()) == (number, images[number].tobytes())
        assert (clip.is_animated, clip.n_frames, clip.info["duration"]) == (True, 3, 12.5)
        with pytest.raises(EOFError):
            clip.seek(3)
        assert [frame.size for frame in ImageSequence.Iterator(clip)] == [i.size for i in images]
        clip.seek(1)
        assert saved(clip, save_all=True, lossless=True) == path.read_bytes()
        assert clip.tell() == 1
    with pytest.raises(ValueError, match="closed"):
        clip.seek(0)


def test_an_opened_image_can_be_changed_and_saved_over_itself(tmp_path):
    path = tmp_path / "a.dcti"
    RGB.save(path, lossless=True)
    with Image.open(path) as image:
        image.putpixel((0, 0), (1, 2, 3))
        image.save(path, lossless=True)
    assert dctile.decode(path.read_bytes())[0, 0].tolist() == [1, 2, 3]


def test_damage_is_an_oserror_that_names_the_cause(monkeypatch):
    data = saved(RGB)
    with pytest.raises(OSError, match="checksum"):
        opened(flipped(data, 20))
    with pytest.raises(OSError, match="truncated"):
        opened(data[:-1]).load()
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.warns(dctile.DamageWarning):
        opened(data[:-1]).load()


def test_pillows_pixel_limit_holds_for_later_frames(monkeypatch):
    clip = opened(saved(RGB.resize((4, 4)), save_all=True, append_images=[RGB]))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(Image.DecompressionBombError):
        clip.seek(1)


def test_a_draft_is_decoded_small():
    y, x = np.mgrid[:203, :301]
    data = dctile.encode(np.dstack([x // 2, y, x // 3]).astype("u1"))
    for size, scale in ((37, 25), 1 / 8), ((38, 25), 1 / 4), ((100, 100), 1 / 2), ((400, 1), 1):
        image = Image.open(io.BytesIO(data))
        image.draft("RGB", size)
        assert np.array_equal(image, dctile.decode(data, scale=scale))
        assert image.draft("RGB", (1, 1)) is None
    small, whole = Image.open(io.BytesIO(data)), Image.fromarray(dctile.decode(data))
    for image in small, whole:
        image.thumbnail((30, 30))
    assert dctile.psnr(np.asarray(small), np.asarray(whole)) > 40
