"""Files of several frames."""

import io
import traceback

import numpy as np
import pytest
from pictures import flipped, picture

import dctile

FRAMES = [dctile.encode(picture(20 + seed, 30, seed=seed)) for seed in range(3)]
FILE = b"".join(FRAMES)


class Trickle(io.RawIOBase):
    """A pipe that gives a few bytes at a time."""

    def __init__(self, data):
        self.source = io.BytesIO(data)

    def read(self, size):
        return self.source.read(min(size, 7))


def test_paths_pipes_and_bytes(tmp_path):
    path = tmp_path / "two words"
    path.write_bytes(FILE)
    for source in path, str(path), FILE, memoryview(FILE), Trickle(FILE):
        assert list(dctile.frames(source)) == FRAMES
    with open(path) as text, pytest.raises(TypeError, match="binary"):
        next(dctile.frames(text))


def test_a_frame_comes_before_the_next_is_read():
    pipe = Trickle(FILE)
    assert next(dctile.frames(pipe)) == FRAMES[0]
    assert pipe.source.tell() == len(FRAMES[0])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "frame 0"),
        (FILE[:-1], "frame 2: .*truncated"),
        (FILE + b"rubbish at the end", f"frame 3: not a dctile frame .*{len(FILE)}"),
        (flipped(FILE, len(FRAMES[0]) + 20), "frame 1: .*checksum"),
    ],
    ids=["empty", "cut short", "rubbish", "bad header"],
)
def test_damage_names_the_frame(data, cause):
    with pytest.raises(dctile.FormatError, match=cause):
        list(dctile.frames(data))


@pytest.mark.parametrize("gap", [0, 1, *range(4090, 4102), 20000])
def test_concealment_picks_up_at_the_next_header(gap):
    lost = (b"DCTI" * gap)[:gap] or flipped(FRAMES[1], 20)
    count = round(2 * len(lost) / len(FRAMES[0] + FRAMES[2]))
    which = ["stray bytes", "frame 1 is"][count] if count < 2 else f"frames 1 to {count} are"
    with pytest.warns(dctile.DamageWarning, match=f"{which}.*skipped {len(lost)} bytes"):
        found = list(dctile.frames(FRAMES[0] + lost + FRAMES[2], conceal=True))
    assert found == FRAMES[::2]


def test_concealment_passes_on_frames_that_lost_bytes():
    parts = [FRAMES[0][:-2], FRAMES[1][:-100], FRAMES[2], FRAMES[0][:-5]]
    assert list(dctile.frames(b"".join(parts), conceal=True)) == parts


def test_a_path_stands_for_its_first_frame(tmp_path):
    first, second = (dctile.encode(np.full((8, 8), value, "u1")) for value in (10, 200))
    path = tmp_path / "clip.dcti"
    path.write_bytes(first + second)
    assert dctile.info(path) == dctile.info(first)
    assert np.array_equal(dctile.decode(str(path)), dctile.decode(first))
    assert np.array_equal(dctile.Decoder().decode_batch([path, second])[0], dctile.decode(first))
    for end in 0, 20, len(first) - 1:
        path.write_bytes(first[:end])
        with pytest.raises(dctile.FormatError):
            dctile.decode(path)


def test_an_error_keeps_its_status_when_it_is_made_anew_from_its_traceback():
    """As PyTorch's DataLoader does with that of a worker."""
    good = dctile.encode(np.zeros((8, 8), "u1"))
    for fail in (
        lambda: dctile.Decoder().decode_batch([good, good[:-1] + bytes([good[-1] ^ 1])]),
        lambda: dctile.encode(np.zeros((8, 8), "u1"), max_bytes=5),
    ):
        with pytest.raises(dctile.Error) as caught:
            fail()
        own = caught.value
        again = type(own)("Caught in a worker.\n" + "".join(traceback.format_exception(own)))
        assert (again.status, again.frame, again.size) == (own.status, own.frame, own.size)
