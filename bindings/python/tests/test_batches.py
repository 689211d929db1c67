"""Batches of pictures that differ, and bringing them to one size and type."""

import io

import numpy as np
import pytest
from pictures import assert_same, exif_of, flipped, picture, planes
from PIL import Image, ImageOps

import dctile
from dctile import Status

IMAGES = [picture(45, 70), picture(90, 33, 0), picture(64, 64, 4), picture(40, 50, 3, 16)]
FRAMES = [dctile.encode(image) for image in IMAGES]
FRAMES.append(dctile.encode(planes(), layout="yuv420"))
BOXES = [(3, 5, 60, 31), (0, 0, 33, 90), (40, 40, 9, 11), (1, 2, 49, 30), (33, 1, 30, 45)]
FLIPS = [True, False, True, False, True]
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def by_pillow(frame, box, size, flip):
    x, y, width, height = box
    image = Image.fromarray(dctile.decode(frame, layout="rgb", depth=8))
    image = image.crop((x, y, x + width, y + height)).resize(size[::-1], Image.Resampling.BILINEAR)
    return np.asarray(ImageOps.mirror(image) if flip else image)


def test_a_list_of_any_pictures_is_coded_as_each_alone():
    assert dctile.Encoder().encode_batch(IMAGES) == FRAMES[:4]
    qualities, stamps = [30, 90, 30, 55], [5, 6, 7, -8]
    assert dctile.Encoder().encode_batch(IMAGES, quality=qualities, timestamp=stamps) == [
        dctile.encode(image, quality=quality, timestamp=stamp)
        for image, quality, stamp in zip(IMAGES, qualities, stamps, strict=True)
    ]
    videos = [planes(), planes(20, 31)]
    coded = dctile.Encoder(layout="yuv420").encode_batch(videos)
    assert coded == [dctile.encode(each, layout="yuv420") for each in videos]
    for options in {}, {"order": "chw", "scale": 1 / 2}, {"layout": "nv12"}:
        decoded = dctile.Decoder(**options).decode_list(FRAMES)
        assert_same(tuple(decoded), tuple(dctile.decode(each, **options) for each in FRAMES))


def test_frames_of_one_size_take_the_layout_and_depth_that_lose_nothing():
    frames = [
        dctile.encode(picture(channels=count, depth=bits))
        for count, bits in ((0, 8), (3, 16), (2, 8))
    ]
    expected = [dctile.decode(each, layout="rgba", depth=16) for each in frames]
    assert_same(dctile.Decoder().decode_batch(frames), np.stack(expected))


def test_a_mismatch_is_not_reported_as_damage():
    for options in {}, {"dtype": "float32"}:
        for conceal in False, True:
            with pytest.raises(ValueError, match=r"frame 1: .*33x90.*give a size") as caught:
                dctile.Decoder(conceal=conceal).decode_batch(FRAMES, **options)
            assert caught.value.status == Status.SHAPE
            assert not isinstance(caught.value, dctile.FormatError)


@pytest.mark.parametrize("size", [(24, 24), (7, 100), (224, 224)])
def test_crops_are_within_a_level_or_two_of_pillows(size):
    batch = dctile.Decoder(layout="rgb").decode_batch(
        FRAMES, size=size, crops=BOXES, flips=FLIPS, dtype="uint8"
    )
    for found, *asked in zip(batch, FRAMES, BOXES, FLIPS, strict=True):
        assert dctile.psnr(found, by_pillow(asked[0], asked[1], size, asked[2])) > 48


@pytest.mark.parametrize("sampling", [None, "420"])
@pytest.mark.parametrize("side", [200, 100, 50, 25])
def test_sharp_pictures_that_are_reduced_far_stay_within_38_db_of_pillow(sampling, side):
    chance = np.random.default_rng(side)
    for cell in 1, 2, 3, 8, 13:
        cells = chance.integers(2, size=(420 // cell + 1, 420 // cell + 1, 3), dtype=np.uint8) * 255
        frame = dctile.encode(cells.repeat(cell, 0).repeat(cell, 1), sampling=sampling)
        box, size = (7, 3, 405, 411), (side, side)
        [found] = dctile.Decoder().decode_batch([frame], size=size, crops=[box])
        assert dctile.psnr(found, by_pillow(frame, box, size, False)) > 38


@pytest.mark.parametrize("dtype", ["float32", np.float16, None])
@pytest.mark.parametrize("order", ["hwc", "chw"])
def test_mean_and_std_apply_to_samples_scaled_to_one(dtype, order):
    boxes = [(1, 2, 30, 20)] * len(FRAMES)
    batch = dctile.Decoder(order=order).decode_batch(
        FRAMES, crops=np.array(boxes), mean=MEAN, std=STD, dtype=dtype
    )
    assert batch.dtype == (dtype or "float32")
    for found, frame in zip(batch, FRAMES, strict=True):
        samples = dctile.decode(frame, layout="rgb", region=boxes[0])
        expected = (samples / np.iinfo(samples.dtype).max - MEAN) / STD
        found = found if order == "hwc" else found.transpose(1, 2, 0)
        np.testing.assert_allclose(found, expected, atol=2 * np.finfo(batch.dtype).eps + 1e-6)


def test_deep_frames_keep_their_depth_by_default():
    samples = picture(channels=0, depth=12)
    frame = dctile.encode(samples, depth=12, lossless=True)
    assert_same(dctile.Decoder().decode_batch([frame], flips=[True])[0], samples[:, ::-1])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_upright_turns_as_pillow_does(orientation):
    exif = exif_of(orientation)
    frame = dctile.encode(IMAGES[0], lossless=True, metadata=dctile.Metadata(exif=exif))
    file = io.BytesIO()
    Image.fromarray(IMAGES[0]).save(file, "png", exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert_same(dctile.Decoder().decode_batch([frame], upright=True)[0], expected)
    [part] = dctile.Decoder().decode_batch([frame], upright=True, crops=[(2, 9, 40, 21)])
    assert_same(part, expected[9:30, 2:42])


def test_out_may_have_any_strides_and_a_damaged_frame_spoils_no_other():
    decoder = dctile.Decoder(layout="rgb")
    expected = decoder.decode_batch(FRAMES, size=(8, 9), dtype="float16")
    for out in np.zeros_like(expected), np.zeros((5, 3, 8, 9), np.float16).transpose(0, 2, 3, 1):
        with pytest.raises(dctile.FormatError, match="frame 0: the frame is damaged"):
            decoder.decode_batch([flipped(FRAMES[0], -9), *FRAMES[1:]], size=(8, 9), out=out)
        assert_same(out[1:], expected[1:])
        assert decoder.decode_batch(FRAMES, size=(8, 9), out=out) is out
        assert_same(out, expected)


def test_a_lost_frame_is_concealed_whatever_its_crop():
    frames = [FRAMES[0], flipped(FRAMES[1], 17)]
    with pytest.warns(dctile.DamageWarning, match="frame 1 is lost"):
        batch = dctile.Decoder(conceal=True).decode_batch(frames, size=(4, 4), crops=BOXES[:2])
    assert (batch[1] == 128).all() and batch[0].std() > 5


@pytest.mark.parametrize(
    ("decoding", "options", "kind", "cause"),
    [
        ({}, {"size": 224}, TypeError, "height, width"),
        ({}, {"size": (0, 5)}, ValueError, "height must be 1 to"),
        ({}, {"sise": (5, 5)}, TypeError, "'sise' is not an option"),
        ({}, {"crops": BOXES[:1]}, ValueError, "crops must be 2 of"),
        ({}, {"crops": [(0.5, 0, 3, 3)] * 2}, TypeError, "integers"),
        ({}, {"crops": [(0, 0, 34, 3)] * 2}, ValueError, r"frame 1: .*\(0, 0, 34, 3\).*33x90"),
        ({}, {"crops": [(0, 0, 0, 0)] * 2}, ValueError, "frame 0: the region"),
        ({}, {"crops": [(2**32, 0, 3, 3)] * 2}, ValueError, "frame 0: the region"),
        ({}, {"flips": [True]}, ValueError, "each of 2 frames"),
        ({}, {"std": (1, 0, 1)}, ValueError, "not 0"),
        ({}, {"mean": float("nan")}, ValueError, "finite"),
        ({}, {"mean": (1, 2)}, ValueError, "one value, or 3"),
        ({}, {"mean": MEAN, "dtype": "uint8"}, ValueError, "floats"),
        ({}, {"dtype": "float64"}, ValueError, "dtype must be one of"),
        ({}, {"dtype": "bfloat16"}, TypeError, "only PyTorch"),
        ({}, {"out": np.zeros((2, 5, 6, 3), np.uint8)}, ValueError, r"shape \(2, 5, 5, 3\)"),
        ({"layout": "nv12"}, {}, ValueError, "layout"),
        ({"scale": 1 / 2}, {}, ValueError, "with a scale"),
        ({"max_pixels": 3000}, {}, dctile.LimitError, "frame 0"),
    ],
)
def test_wrong_requests_name_the_cause(decoding, options, kind, cause):
    with pytest.raises(kind, match=cause):
        dctile.Decoder(**decoding).decode_batch(FRAMES[:2], **{"size": (5, 5)} | options)


def test_int16_comes_back_with_its_sign():
    scan = (picture(channels=0, depth=12).astype(np.int16) - 1024)[:, ::-1]
    scan[0, :2] = -32768, 32767
    frame = dctile.encode(scan, lossless=True)
    assert dctile.info(frame).signed and not dctile.info(FRAMES[3]).signed
    assert_same(dctile.decode(frame), scan)
    assert_same(dctile.decode(frame, out=np.zeros_like(scan)), scan)
    decoder = dctile.Decoder()
    assert_same(decoder.decode_batch([frame] * 2)[1], scan)
    assert_same(decoder.decode_batch([frame], flips=[True])[0], scan[:, ::-1])
    both = dctile.Encoder(lossless=True).encode_batch([scan, scan.view(np.uint16)])
    assert_same(tuple(decoder.decode_list(both)), (scan, scan.view(np.uint16)))
    assert dctile.psnr(scan[1:], dctile.decode(dctile.encode(scan[1:]))) > 55
    with pytest.raises(ValueError, match="signed and unsigned"):
        decoder.decode_batch(both)
    with pytest.raises(TypeError, match="out must be int16"):
        dctile.decode(frame, out=np.zeros(scan.shape, np.uint16))
    with pytest.raises(TypeError, match="with its sign"):
        dctile.encode(scan, depth=12)
    copied = dctile.encode(scan.view(np.uint16), metadata=dctile.info(frame).metadata)
    assert dctile.decode(copied).dtype == np.uint16


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_the_gpu_gives_the_cpus_bits(gpu, dtype):
    asked = {"size": (33, 40), "crops": BOXES, "flips": FLIPS, "dtype": dtype}
    asked |= {} if dtype == "uint8" else {"mean": MEAN, "std": STD}
    expected = dctile.Decoder(layout="rgb", order="chw").decode_batch(FRAMES, **asked)
    decoder = dctile.Decoder(layout="rgb", order="chw", to=gpu.name)
    assert_same(gpu.get(decoder.decode_batch(FRAMES, **asked)), expected)
    data = gpu.put(np.frombuffer(b"".join(FRAMES), np.uint8).copy())
    queued = decoder.decode_async(data, list(map(dctile.info, FRAMES)), **asked)
    queued.check()
    assert_same(gpu.get(queued.pixels), expected)
    on_host = dctile.Decoder(layout="rgb", order="chw", device="cuda")
    assert_same(on_host.decode_batch(FRAMES, **asked), expected)


def test_pictures_that_differ_stay_on_the_gpu_and_in_a_graph(gpu):
    images = [gpu.put(image) for image in IMAGES]
    encoder, decoder = dctile.Encoder(), dctile.Decoder()
    assert encoder.encode_batch(images) == FRAMES[:4]
    assert encoder.encode_batch_async(images).tolist() == FRAMES[:4]
    decoder.decode_async(encoder.encode_batch_async(images)).check()
    replay, decoded = gpu.capture(lambda: decoder.decode_async(encoder.encode_batch_async(images)))
    images[0][...] = 77
    gpu.settle()
    replay()
    gpu.settle()
    decoded.check()
    assert (abs(gpu.get(decoded.pixels[0]).astype(int) - 77) <= 1).all()
    for found, frame in zip(decoded.pixels[1:], FRAMES[1:4], strict=True):
        assert_same(gpu.get(found), dctile.decode(frame))


def test_int16_on_the_gpu(gpu):
    scan = picture(channels=0, depth=12).astype(np.int16) - 1024
    coded = dctile.Encoder(lossless=True).encode_async(gpu.put(scan))
    assert_same(gpu.get(dctile.Decoder().decode_async(coded).pixels), scan)
    assert_same(gpu.get(dctile.decode(coded.tobytes(), to=gpu.name)), scan)
