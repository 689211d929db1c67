"""The codecs of Zarr and numcodecs, as those find them by name."""

import numcodecs
import numpy as np
import pytest
import zarr

import dctile

SHAPES = [(), (0, 5), (1,), (3000,), (9, 2), (3, 20, 30), (20, 30, 3), (20, 30, 4), (4, 20, 30)]
SHAPES += [(3, 3, 3), (2, 3, 7, 9), (2, 5, 9, 2), (2, 70000), (70000, 5), (1, 1, 1, 6, 1)]


def noise(shape, dtype):
    limits = np.iinfo(dtype)
    return np.asarray(np.random.default_rng(1).integers(limits.min, limits.max + 1, shape), dtype)


def slopes(shape):
    return (np.indices(shape).sum(0) * 9 - 500).astype("i2")


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", ["u1", "i1", "<u2", "<i2", ">i2"])
def test_any_chunk_comes_back_in_its_own_shape(shape, dtype):
    codec = numcodecs.get_codec({"id": "dctile"})
    for array in noise(shape, dtype), np.array(noise(shape, dtype), order="F"):
        back = codec.decode(codec.encode(array))
        assert (back.shape, back.dtype) == (array.shape, array.dtype)
        assert np.array_equal(back, array)
        assert back.flags.f_contiguous == array.flags.f_contiguous


@pytest.mark.parametrize(
    "settings",
    [
        {"serializer": {"name": "dctile"}, "compressors": None},
        {"serializer": {"name": "dctile"}, "compressors": None, "shards": (3, 64, 80)},
        {"compressors": {"id": "dctile"}, "zarr_format": 2},
        {"compressors": {"id": "dctile"}, "zarr_format": 2, "order": "F"},
    ],
)
def test_a_store_is_exact_and_small_when_it_is_opened_again(tmp_path, settings):
    array = slopes((6, 50, 70))
    made = zarr.create_array(
        tmp_path, shape=array.shape, dtype="i2", chunks=(3, 32, 40), **settings
    )
    made[:] = array
    assert np.array_equal(zarr.open_array(tmp_path)[:], array)
    assert (
        sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file())
        < array.nbytes / 3
    )


def test_a_psnr_is_kept_across_zero(tmp_path):
    array = slopes((64, 64)) + noise((64, 64), "i1")
    serializer = {"name": "dctile", "configuration": {"psnr": 70}}
    zarr.create_array(tmp_path, data=array, serializer=serializer, compressors=None)
    error = np.mean((zarr.open_array(tmp_path)[:] - array.astype(float)) ** 2)
    assert 70 <= 10 * np.log10(65535**2 / error) < 72


def test_wrong_types_options_and_bytes_name_their_cause():
    with pytest.raises(TypeError, match="8 or 16 bits, not float32"):
        zarr.create_array({}, shape=(8, 8), dtype="f4", serializer={"name": "dctile"})
    with pytest.raises(ValueError, match="0 to 100"):
        numcodecs.get_codec({"id": "dctile", "quality": 101})
    codec = numcodecs.get_codec({"id": "dctile"})
    tall = codec.encode(noise((70000, 5), "u1"))
    with pytest.raises(dctile.FormatError, match="make up the shape"):
        codec.decode(next(dctile.frames(tall)))
    with pytest.raises(dctile.FormatError, match="describe an array"):
        codec.decode(dctile.encode(noise((8, 8), "u1")))
