"""Options, metadata, errors and threads."""

import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from pictures import assert_same, batch, flipped, picture

import dctile
from dctile import Status

IMAGE = picture()
DATA = dctile.encode(IMAGE)


def test_each_option_reaches_the_library():
    image = picture(64, 96, 4)
    options = [
        {},
        {"quality": 50},
        {"lossless": True},
        {"psnr": 30},
        {"tune": "psnr"},
        {"effort": 1},
        {"blocks": [16]},
        {"sampling": "420"},
        {"lossy_alpha": True},
        {"timestamp": 0},
    ]
    assert len({dctile.encode(image, **each) for each in options}) == len(options)
    assert dctile.encode(IMAGE, quality=None, metadata=None) == DATA
    assert dctile.encode(IMAGE, backend="reference", threads=1) == DATA
    stripes = np.tile(picture(8, 8), (16, 16, 1))
    assert not dctile.info(dctile.encode(stripes, pack="zlib", lossless=True)).indexed


def test_targets_are_met():
    assert 35 <= dctile.psnr(IMAGE, dctile.decode(dctile.encode(IMAGE, psnr=35))) < 36
    assert 700 < len(dctile.encode(IMAGE, max_bytes=900)) <= 900


def test_info_gives_the_header_and_metadata():
    metadata = dctile.Metadata(
        icc=b"profile",
        exif=b"MM\0*",
        png_chunks=b"\0\0\0\4gAMA\0\0\xb1\x8f",
        range="limited",
        siting="center",
        interlacing="bottom_first",
        matrix=9,
        primaries=12,
        transfer=16,
        frame_rate=Fraction(30000, 1001),
        aspect=Fraction(4, 3),
        time_base=Fraction(1, 90000),
    )
    data = dctile.encode(picture(channels=4), sampling="422", metadata=metadata, timestamp=-(2**40))
    info = dctile.info(data[:-1])
    assert (info.width, info.height, info.depth, info.size) == (70, 45, 8, len(data))
    assert (info.sampling, info.alpha, info.layout) == ("422", True, "yuva422")
    assert (info.lossless, info.lossless_alpha, info.indexed) == (False, True, True)
    assert info.step > 0 and info.slices * info.slice_rows >= 45
    assert (info.metadata, info.timestamp) == (metadata, -(2**40))
    assert (dctile.info(DATA).metadata, dctile.info(DATA).timestamp) == (dctile.Metadata(), None)


def test_quality_and_timestamp_for_each_frame():
    images, encoder = batch(), dctile.Encoder(quality=70)
    coded = encoder.encode_batch(images, quality=[20, 50, 95.5], timestamp=np.arange(3))
    for number, quality in enumerate([20, 50, 95.5]):
        assert coded[number] == dctile.encode(images[number], quality=quality, timestamp=number)
    assert encoder.encode(IMAGE, timestamp=7) == dctile.encode(IMAGE, quality=70, timestamp=7)
    assert encoder.encode(IMAGE, quality=90) == DATA
    with pytest.raises(ValueError, match="2 values for 3 frames"):
        encoder.encode_batch(images, quality=[20, 50])
    with pytest.raises(ValueError, match="0 to 100"):
        encoder.encode(IMAGE, quality=-1)


def test_region_and_scale():
    assert_same(dctile.decode(DATA, region=(33, 5, 20, 30)), dctile.decode(DATA)[5:35, 33:53])
    assert dctile.decode(DATA, scale=Fraction(1, 8)).shape == (6, 9, 3)
    assert (dctile.decode(DATA, layout="rgba")[..., 3] == 255).all()


@pytest.mark.parametrize("kind", [bytearray, memoryview, lambda b: np.frombuffer(b, np.uint8)])
def test_any_buffer_decodes(kind):
    assert_same(dctile.decode(kind(DATA)), dctile.decode(DATA))


def test_encode_into():
    encoder, room = dctile.Encoder(), bytearray(len(DATA))
    assert encoder.encode_into(IMAGE, room) == len(DATA) and room == DATA
    with pytest.raises(dctile.LimitError) as caught:
        encoder.encode_into(IMAGE, memoryview(room)[1:])
    assert (caught.value.status, caught.value.size) == (Status.BUFFER, len(DATA))
    with pytest.raises(ValueError, match="read-only"):
        encoder.encode_into(IMAGE, bytes(room))
    with pytest.raises(ValueError, match="contiguous"):
        encoder.encode_into(IMAGE, memoryview(room)[::2])


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"qualty": 5}, TypeError, "'qualty' is not an option"),
        ({"quality": 101}, ValueError, "quality must be 0 to 100"),
        ({"quality": float("nan")}, ValueError, "quality must be 0 to 100"),
        ({"quality": "90"}, TypeError, "quality must be a number"),
        ({"effort": 2**32 + 1}, ValueError, "effort must be 1 to 3"),
        ({"max_bytes": 1.5}, TypeError, "max_bytes must be an integer"),
        ({"max_bytes": 10}, dctile.LimitError, r"byte limit.*needs \d+ bytes"),
        ({"psnr": 200}, dctile.LimitError, "PSNR target"),
        ({"psnr": 40, "lossless": True}, ValueError, "lossless and psnr"),
        ({"lossless": "no"}, ValueError, "lossless must be"),
        ({"sampling": "420", "lossless": True}, ValueError, "sampling='420' needs"),
        ({"blocks": [4]}, ValueError, "8, 16, 32"),
        ({"blocks": 8}, TypeError, "blocks must be"),
        ({"layout": "RGB"}, ValueError, "layout must be one of"),
        ({"metadata": {"icc": b""}}, TypeError, "dctile.Metadata"),
        ({"metadata": dctile.Metadata(frame_rate=29.97)}, TypeError, "frame_rate must be a Fr"),
        ({"metadata": dctile.Metadata(icc=bytes(2**22 + 1))}, dctile.LimitError, "icc has"),
        ({"device": 1000}, dctile.CudaError, "no CUDA device"),
    ],
)
def test_wrong_encoding_options_name_the_cause(options, kind, cause):
    with pytest.raises(kind, match=cause):
        dctile.encode(IMAGE, **options)
    assert dctile.encode(IMAGE) == DATA


@pytest.mark.parametrize(
    ("data", "options", "kind", "cause"),
    [
        (b"", {}, dctile.FormatError, "truncated|not a dctile"),
        (b"\x89PNG" + bytes(40), {}, dctile.FormatError, "not a dctile frame"),
        (DATA[:-1], {}, dctile.FormatError, "truncated"),
        (flipped(DATA, -10), {}, dctile.FormatError, "checksum"),
        (12, {}, TypeError, "bytes-like"),
        (DATA, {"max_pixels": 3149}, dctile.LimitError, "70x45.*max_pixels is 3149"),
        (DATA, {"region": (60, 0, 11, 1)}, ValueError, "region leaves.*70x45"),
        (DATA, {"region": (0, 0, 0, 0)}, ValueError, "region's width"),
        (DATA, {"scale": 2}, ValueError, "1/2"),
        (DATA, {"layout": "nv12", "depth": 9}, ValueError, "8-bit rgb.*nv12 cannot hold 9"),
    ],
    ids=lambda value: "data" if isinstance(value, bytes) else None,
)
def test_wrong_frames_and_options_name_the_cause(data, options, kind, cause):
    with pytest.raises(kind, match=cause):
        dctile.decode(data, **options)


def test_a_batch_names_its_bad_frame_and_the_error_pickles():
    with pytest.raises(dctile.FormatError, match=r"frame 2: .*truncated") as caught:
        dctile.Decoder().decode_batch([DATA, DATA, DATA[:-1]])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.status, copy.frame) == (dctile.FormatError, Status.TRUNCATED, 2)
    with pytest.raises(TypeError, match="bytes-like"):
        dctile.Decoder().decode_batch([DATA, None])


def test_concealment_warns_and_keeps_the_other_rows():
    data = dctile.encode(picture(600, 1024, 0), effort=1)
    with pytest.warns(dctile.DamageWarning, match="rows") as caught:
        pixels = dctile.decode(flipped(data, -10), conceal=True)
    rows = caught[0].message.rows
    assert caught[0].filename == __file__
    assert rows.start > 0 and rows.stop == 600
    assert (pixels[rows] == 128).all()
    assert_same(pixels[: rows.start - 8], dctile.decode(data)[: rows.start - 8])


def test_a_bad_first_header_costs_a_batch_only_that_frame():
    with pytest.warns(dctile.DamageWarning, match="frame 0"):
        pixels = dctile.Decoder(conceal=True).decode_batch([flipped(DATA, 20), DATA])
    assert (pixels[0] == 128).all()
    assert_same(pixels[1], dctile.decode(DATA))


def test_deep_samples_count_against_their_range_and_are_never_cut_by_lossless():
    scan = picture(channels=0, depth=11)

    def score(**options):
        return dctile.psnr(scan, dctile.decode(dctile.encode(scan, **options)), depth=11)

    assert score() > score(depth=11) - 1 > score(depth=16) + 5
    with pytest.raises(ValueError, match="depth"):
        dctile.encode(scan, depth=10, lossless=True)


def test_objects_pickle_and_survive_closing():
    with dctile.Encoder(quality=40) as encoder, dctile.Decoder(scale=0.5) as decoder:
        data = encoder.encode(IMAGE)
        half = decoder.decode(data)
        copies = pickle.loads(pickle.dumps((encoder, decoder)))
    assert copies[0].encode(IMAGE) == encoder.encode(IMAGE) == data
    assert_same(copies[1].decode(data), half)


def test_asynchronous_calls_refuse_host_arrays():
    with pytest.raises(TypeError, match="on a GPU"):
        dctile.Encoder().encode_async(IMAGE)
    with pytest.raises(TypeError, match="on a GPU"):
        dctile.Decoder().decode_async(np.frombuffer(DATA, np.uint8), dctile.info(DATA))


def test_threads_share_objects_and_functions():
    images = [picture(30 + 7 * seed, 50, seed=seed) for seed in range(8)] * 4
    encoder, decoder = dctile.Encoder(lossless=True), dctile.Decoder()

    def round_trips(image):
        assert_same(decoder.decode(encoder.encode(image)), image)
        assert_same(dctile.decode(dctile.encode(image, lossless=True)), image)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(round_trips, images))


@pytest.mark.parametrize("call", ["encode", "decode", "dct"])
def test_the_gil_is_released(call):
    """With switching put off, another thread gets to run only if a call lets go of the GIL."""
    plane = np.zeros((64, 64), np.float32)
    argument = {"encode": IMAGE, "decode": DATA, "dct": plane}[call]
    getattr(dctile, call)(argument)
    gate, ran = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        for _ in range(5000):
            getattr(dctile, call)(argument)
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()
