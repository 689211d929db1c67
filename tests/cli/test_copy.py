#!/usr/bin/env python3
"""dctile copy: trims, joins, retags and moves frames without coding them again."""

import unittest
from itertools import pairwise

from movies import (
    HDR_TAGS,
    PRORES,
    RATE,
    SWEEP,
    MovieTest,
    ffmpeg,
    hashes,
    need_ffmpeg,
    sound,
    stream,
    tag,
    times,
)
from support import flipped, make_clip


class Copy(MovieTest):
    def test_frames_pass_through_every_type_unchanged(self):
        coded = self.encode(make_clip(5))
        names = [self.write("a.dcti", coded), "b.mov", "c.mkv", "d.mov", "e.dcti"]
        for before, after in pairwise(names):
            self.dctile("copy", before, after)
        self.assertEqual(self.read("e.dcti"), coded)
        self.dctile("copy", "c.mkv", "f%02d.dcti")
        self.assertEqual([self.read(f"f{i:02}.dcti") for i in range(5)], self.split(coded))
        part = self.dctile("copy", "--frames", "3:7", "a.dcti", "b.mov", "-").stdout
        self.assertEqual(self.split(part), (self.split(coded) * 2)[3:7])

    def test_a_clip_that_is_cut_in_two_and_joined_is_the_same(self):
        for end in "mov", "mkv":
            video = f"{PRORES} -timecode 00:00:59;20"
            master = self.master(f"master.{end}", video=video, rate="30000/1001", seconds=3)
            self.dctile("copy", "--frames", ":47", master, f"one.{end}")
            self.dctile("copy", "--frames", "47:", master, f"two.{end}")
            self.assertEqual(tag(stream(f"two.{end}"), "timecode"), "00:01:01;09")
            self.dctile("copy", f"one.{end}", f"two.{end}", f"both.{end}")
            self.assertEqual(hashes(f"both.{end}"), hashes(master))
            self.assertEqual(times(f"both.{end}"), times(master))
            self.assert_same(sound(f"both.{end}"), sound("camera.mov"))
            self.assertEqual(tag(stream(f"both.{end}"), "timecode"), "00:00:59;20")
        self.refused("--force", "copy", "one.mov", "two.mov", "both.mov")

    def test_compressed_sound_follows_a_cut_and_a_join(self):
        self.master(audio="-c:a aac", signal=SWEEP, seconds=4)
        wanted = sound("camera.mov")[2 * RATE : 3 * RATE]
        self.dctile("copy", "--frames", "50:75", "master.mov", "cut.mov")
        self.assertLessEqual(set(hashes("cut.mov", "a")), set(hashes("camera.mov", "a")))
        self.assert_near(sound("cut.mov")[:RATE], wanted, 100)
        self.assertAlmostEqual(float(stream("cut.mov", "audio")["duration"]), 1, delta=0.001)
        self.dctile("copy", "cut.mov", "cut.mov", "twice.mov")
        self.assert_near(sound("twice.mov")[: 2 * RATE], wanted * 2, 100)
        self.dctile("copy", "--frames", "50:75", "master.mov", "cut.mkv")
        self.assertEqual(stream("cut.mkv", "audio")["codec_name"], "aac")
        self.dctile("decode", "cut.mkv", "out.mkv")
        ours = sound("out.mkv")
        errors = [
            max(abs(ours[i + by] - wanted[i]) for i in range(9000, 9200)) for by in range(-48, 49)
        ]
        self.assertLess(min(errors), 100)

    def test_a_part_without_sound_is_silent_and_other_sound_is_refused(self):
        self.master("mute.mov", audio="")
        self.master("other.mov", audio="-c:a pcm_s16le -ar 44100")
        self.master("loud.mov")
        self.dctile("copy", "loud.mov", "mute.mov", "loud.mov", "all.mov")
        loud = list(sound("loud.mov"))
        self.assert_same(list(sound("all.mov")), loud + [0] * len(loud) + loud)
        self.refused("another rate.*--no-sound", "copy", "loud.mov", "other.mov", "no.mov")
        said = self.dctile("copy", "mute.mov", "loud.mov", "no.mov").stderr
        self.assertIn("is left out", said)

    def test_tags_change_and_samples_do_not(self):
        master = self.master()
        options = "--transfer hlg --matrix bt709 --aspect 2:1 --timecode 01:02:03:04 --rotation 90"
        for name in "a.dcti", "a.mov", "a.mkv":
            self.dctile("copy", *options.split(), master, name)
            last = self.json("info", name)["frames"][-1]
            keys = "transfer", "matrix", "primaries", "aspect", "timecode", "rotation"
            self.assertEqual([last[key] for key in keys], [18, 1, 9, "2/1", "01:02:05:03", 90])
            self.assertEqual(self.decoded(name), self.decoded(master))
        self.assertEqual(stream("a.mov")["color_transfer"], "arib-std-b67")
        self.dctile("copy", "--rotation", "0", "a.dcti", "b.mov")
        self.assertNotIn("rotation", self.json("info", "b.mov"))
        self.refused("out of step", "copy", "--frame-rate", "50", master, "c.mov")
        self.dctile("copy", "--frame-rate", "50", "--no-sound", master, "c.mov")
        self.assert_near(times("c.mov"), [i / 50 for i in range(50)], 1e-6)
        self.refused("does not suit", "copy", "--timecode", "00:00:00:25", master, "d.mov")

    def test_what_stock_ffmpeg_has_edited_is_read_as_it_means(self):
        self.write("a.dcti", self.encode(make_clip(50)))
        self.dctile("copy", "a.dcti", "a.mov")
        ffmpeg(f"-ss 1 -i a.mov -c copy {HDR_TAGS} b.mov")
        self.assertEqual(self.decoded("b.mov"), self.decoded("a.dcti", "--frames", "25:"))
        self.assertEqual(
            [self.json("info", "b.mov")[key] for key in ("transfer", "matrix")], [16, 9]
        )

    def test_a_torn_end_is_repaired_and_damage_within_is_not_passed_over(self):
        frames = self.split(self.encode(make_clip(4)))
        whole = b"".join(frames[:3])
        for tail in frames[3][:10], frames[3][:-5], frames[3][:-40] + bytes(4000), bytes(4000):
            done = self.dctile("copy", "-", "-", input=whole + tail)
            self.assertEqual(done.stdout, whole)
            self.assertIn("warning", done.stderr)
        for at, kept in (20, frames[0] + frames[2]), (len(frames[1]) - 9, None):
            damaged = frames[0] + flipped(frames[1], at) + frames[2]
            self.refused("frame 1", "copy", self.write("bad.dcti", damaged), "out.dcti")
            self.assertEqual(
                self.dctile("copy", "--conceal", "bad.dcti", "-").stdout, kept or damaged
            )


if __name__ == "__main__":
    need_ffmpeg()
    unittest.main(verbosity=2)
