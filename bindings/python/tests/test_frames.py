"""Files of several frames."""

import io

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
