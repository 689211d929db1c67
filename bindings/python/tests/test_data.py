"""The loader and its sources, with NumPy arrays."""

import gzip
import io
import itertools
import pickle
import tarfile
import threading

import numpy as np
import pytest
from pictures import assert_same, exif_of, flipped, picture, write_tree

import dctile
from dctile.data import CenterCrop, Clips, Folder, Loader, RandomCrop, Shards

COUNT = 23


@pytest.fixture
def tree(tmp_path):
    return write_tree(tmp_path / "tree", COUNT)


def load(samples, batch_size=4, **options):
    return Loader(
        samples, batch_size, **{"size": (6, 5), "dtype": "uint8", "to": "numpy"} | options
    )


def numbers(loader):
    return [(images[:, 0, 0, 0] // 10).tolist() for images, _ in loader]


def flat(loader):
    return list(itertools.chain(*numbers(loader)))


def grey(number):
    return dctile.encode(np.full((9 + number, 12), 10 * number, np.uint8), lossless=True)


def write_shard(path, files, **options):
    with tarfile.open(path, "w", **options) as shard:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            shard.addfile(member, io.BytesIO(data))


def test_an_epoch_has_each_picture_once_with_its_label(tree):
    (tree / "a/._00.dcti").write_bytes(b"what macOS leaves")
    (tree / "a/notes.txt").write_text("no picture")
    (tree / "a/loop").symlink_to(tree)
    loader = load(tree)
    assert loader.samples.classes == ["a", "b", "c"] and len(loader) == 6
    batches = list(loader)
    assert [each.images.shape for each in batches] == [(4, 3, 6, 5)] * 5 + [(3, 3, 6, 5)]
    for batch in batches:
        found = batch.images[:, 0, 0, 0] // 10
        assert_same(batch.labels, found.astype(np.int64) % 3)
        assert [loader.samples.name(i)[-7:] for i in batch.indices] == [
            f"{n:02}.dcti" for n in found
        ]
    assert sorted(flat(loader)) == list(range(COUNT))
    assert len(flat(load(tree, drop_last=True))) == 20
    assert Folder(tree, ["c", "other", "b", "a"]).labels[0] == 3


def test_the_seed_and_the_epoch_decide_everything(tmp_path):
    for i in range(9):
        (tmp_path / f"{i}.dcti").write_bytes(dctile.encode(picture(40 + i, seed=i)))

    def epoch(loader):
        return np.concatenate([images for images, _ in loader]).tobytes()

    options = {"crop": "random", "flip": True, "seed": 5}
    loader = load(tmp_path, **options)
    first, second = epoch(loader), epoch(loader)
    assert first != second and first != epoch(load(tmp_path, **options | {"seed": 6}))
    other = pickle.loads(pickle.dumps(load(tmp_path, workers=1, **options)))
    other.set_epoch(1)
    assert epoch(other) == second
    in_order = load(tmp_path, shuffle=False, crop="center")
    assert epoch(in_order) == epoch(in_order)


@pytest.mark.parametrize(
    ("ranks", "size"), [(2, 4), (2, 11), (3, 7), (4, 5), (11, 2), (5, 1), (30, 2)]
)
def test_ranks_share_the_samples_in_equally_many_batches(tree, ranks, size):
    loaders = [load(tree, size, rank=rank, world_size=ranks) for rank in range(ranks)]
    shares = list(map(numbers, loaders))
    assert {len(share) for share in shares} == {len(loaders[0])}
    assert all(1 <= len(batch) <= size for share in shares for batch in share)
    seen = [number for share in shares for batch in share for number in batch]
    assert set(seen) == set(range(COUNT))
    assert len(seen) == max(COUNT, ranks * len(loaders[0]))


def test_exif_is_applied(tmp_path):
    image = picture(30, 50)
    metadata = dctile.Metadata(exif=exif_of(6))
    (tmp_path / "a.dcti").write_bytes(dctile.encode(image, lossless=True, metadata=metadata))
    [(images, labels)] = load(tmp_path, size=(30, 30), crop=CenterCrop(1), order="hwc")
    assert_same(images[0], np.rot90(image, -1)[10:40])
    assert labels.tolist() == [-1]


@pytest.mark.parametrize("fault", ["slice", "header", "cut", "empty", "text", "gone", "vast"])
def test_a_damaged_sample_is_named_or_skipped_and_counted(tree, fault):
    samples, path = Folder(tree), tree / "b/07.dcti"
    data = path.read_bytes()
    wrong = {
        "slice": flipped(data, -6),
        "header": flipped(data, 17),
        "cut": data[:-1],
        "empty": b"",
    }
    wrong |= {"text": b"<html>404: no such picture</html>", "vast": dctile.encode(picture(99, 99))}
    path.unlink() if fault == "gone" else path.write_bytes(wrong[fault])
    kind = {"gone": FileNotFoundError, "vast": dctile.LimitError}.get(fault, dctile.FormatError)
    with pytest.raises(kind, match=r"b/07\.dcti"):
        list(load(samples, max_pixels=5000))
    for size in 1, 4:
        loader = load(samples, size, skip_damaged=True, max_pixels=5000)
        for images, labels in loader:
            assert_same(labels, images[:, 0, 0, 0].astype(np.int64) // 10 % 3)
        assert sorted(flat(loader)) == [each for each in range(COUNT) if each != 7]
        assert list(loader.skipped) == [str(path)] and isinstance(loader.skipped[str(path)], kind)
    ranks = [
        load(samples, 1, skip_damaged=True, max_pixels=5000, rank=i, world_size=2) for i in (0, 1)
    ]
    assert [len(numbers(each)) for each in ranks] == [12, 12]


def test_pictures_that_differ_need_a_size_even_if_damage_is_skipped(tree):
    with pytest.raises(ValueError, match=r"\.dcti: it is .*give a size"):
        list(load(tree, size=None, skip_damaged=True))


def test_leaving_a_pass_early_ends_its_threads(tree):
    before = threading.active_count()
    for _ in load(tree, 1):
        assert threading.active_count() > before
        break
    assert threading.active_count() == before


def test_frames_larger_than_the_buffer_are_read_whole(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(5, 400, 500, 3), dtype=np.uint8)
    for i, frame in enumerate(dctile.Encoder(lossless=True).encode_batch(noise)):
        (tmp_path / f"{i}.dcti").write_bytes(frame + grey(1))
    [(images, _)] = load(tmp_path, 5, size=None, shuffle=False, order="hwc")
    assert_same(images, noise)


@pytest.mark.parametrize("kind", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_shards_give_their_samples(tmp_path, kind):
    for shard in range(3):
        files = {"README": b"no sample"}
        for i in range(4 * shard, 4 * shard + 4):
            key = f"./v1.0/{'é' * 70}/{i}"
            files |= {f"{key}.cls": b"%d\r\n" % (i + 100), f"{key}.dcti": grey(i)}
            files |= {f"./._{i}.dcti": b"macOS", f"{key}.a.txt": b"caption %d" % i}
        write_shard(tmp_path / f"train-{shard:03}.tar", files, format=kind)
    for paths in tmp_path / "train-{000..002}.tar", tmp_path / "*.tar", tmp_path:
        shards = Shards(paths)
        assert len(shards) == 12 and shards.read(5, "a.txt") == b"caption 5"
    for images, labels in load(shards):
        assert_same(labels - 100, images[:, 0, 0, 0].astype(np.int64) // 10)
    with pytest.raises(KeyError, match=r"no \.json"):
        shards.read(5, "json")


def test_wrong_shards_name_the_cause(tmp_path):
    path = tmp_path / "shard.tar"
    write_shard(path, {"a.dcti": grey(1), "b.dcti": flipped(grey(2), -6), "c.cls": b"3"})
    with pytest.raises(dctile.FormatError, match=r"damaged.*shard\.tar: b"):
        list(load(Shards(path), shuffle=False))
    loader = load(Shards(path), skip_damaged=True)
    assert flat(loader) == [1] and sorted(loader.skipped) == [f"{path}: b", f"{path}: c"]
    whole = path.read_bytes()
    for data in whole[:1024], whole[:1550], flipped(whole, 1030), gzip.compress(whole), b"":
        path.write_bytes(data)
        with pytest.raises(ValueError, match=r"shard\.tar: it is no whole, uncompressed tar"):
            Shards(path)
    for files, cause in (
        ({"a.jpg": b""}, "no sample has a .dcti"),
        ({"a.cls": b"cat"}, "a.cls: it holds no"),
    ):
        write_shard(path, files)
        with pytest.raises(ValueError, match=cause):
            Shards(path)
    with pytest.raises(FileNotFoundError, match=r"shard-1\.tar"):
        Shards(tmp_path / "shard-{1..2}.tar")


def test_clips_give_random_frames_that_keep_their_numbers_after_damage(tmp_path):
    frames = [grey(i) for i in range(12)]
    (tmp_path / "0.dcti").write_bytes(b"".join(frames[:5]))
    frames[6], frames[8], frames[11] = flipped(frames[6], 17), frames[8][:-3], frames[11][:-3]
    (tmp_path / "1.dcti").write_bytes(b"".join(frames[5:]))
    clips = Clips(tmp_path)
    loader = load(clips, skip_damaged=True)
    for batch in loader:
        found = batch.images[:, 0, 0, 0].astype(np.int64) // 10
        assert_same(5 * batch.labels + clips.frame_numbers(batch.indices), found)
    assert sorted(loader.skipped) == [f"{tmp_path}/1.dcti: frame {i}" for i in (1, 3, 6)]


def test_random_crops_keep_to_their_ranges():
    sizes = np.array([(500, 375)] * 4000 + [(1, 1), (3000, 2), (2, 3000)])
    boxes = RandomCrop()(sizes, (224, 224), np.random.default_rng(0))
    assert (boxes[:, :2] >= 0).all() and (boxes[:, 2:] >= 1).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= sizes).all()
    shares, ratios = boxes[:4000, 2:].prod(1) / 500 / 375, boxes[:4000, 2] / boxes[:4000, 3]
    assert 0.078 < shares.min() < 0.085 and shares.max() > 0.95
    assert 0.74 < ratios.min() < 0.76 and 1.32 < ratios.max() < 1.35
    assert abs((boxes[:4000, 0] + boxes[:4000, 2] / 2).mean() - 250) < 5
    assert CenterCrop()(np.array([(512, 256)]), (224, 224), None).tolist() == [[144, 16, 224, 224]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"crop": "centre"}, "crop must be one of"),
        ({"crop": "random", "size": None}, "needs a size"),
        ({"rank": 1}, "go together"),
        ({"rank": 2, "world_size": 2}, "rank must be 0 to 1"),
        ({"mean": 0.5}, "floats"),
        ({"device": "tpu"}, "device must be"),
    ],
)
def test_wrong_options_are_refused_at_once(tree, options, cause):
    with pytest.raises(ValueError, match=cause):
        load(tree, **options)
