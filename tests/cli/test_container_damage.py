#!/usr/bin/env python3
"""MOV and Matroska files that are cut, damaged, or still being recorded."""

import os
import random
import signal
import subprocess
import time
import unittest

from movies import PRORES, MovieTest, ffmpeg, make_movie, need_ffmpeg, sound, times
from support import HANG_SECONDS, flipped, make_clip

FRAME_BYTES = 96 * 64 * 4


class Damage(MovieTest):
    def offsets(self, path):
        return [frame["offset"] for frame in self.json("info", path)["frames"]]

    def test_a_cut_file_names_the_frame_and_gives_those_before(self):
        self.master("a.mov")
        self.dctile("copy", "a.mov", "a.mkv")
        ffmpeg("-i a.mov -c copy -movflags faststart front.mov")
        self.write("pieces.mov", self.dctile("copy", "--format", "mov", "a.mov", "-").stdout)
        whole = self.decoded("a.mov")
        for name in "a.mov", "a.mkv", "front.mov", "pieces.mov":
            for frame in 1, 30:
                cut = self.write(
                    "cut" + name[-4:], self.read(name)[: self.offsets(name)[frame] + 300]
                )
                self.refused(rf"frame {frame}\b", "decode", cut, "out.mkv")
                saved = self.decoded(cut, "--conceal")
                self.assert_same(saved[: frame * FRAME_BYTES], whole[: frame * FRAME_BYTES])
                self.assertIn("warning", self.dctile("copy", cut, "repaired.mov").stderr)
                self.assert_same(self.decoded("repaired.mov"), whole[: frame * FRAME_BYTES])
            if name != "a.mov":
                heard = sound("repaired.mov")
                self.assertGreater(len(heard), 40000)
                self.assert_same(heard, sound("camera.mov")[: len(heard)])

    def test_damage_costs_its_own_frame_and_the_others_keep_their_times(self):
        for name, before in ("a.mov", 0), ("a.mkv", 0), ("a.mkv", 16):
            data, at = bytearray(self.read(self.master(name))), self.offsets(name)[20]
            data[at - before : at + 20] = bytes(before + 20)
            bad = self.write("bad" + name[-4:], data)
            self.refused(r"frame 20\b", "decode", bad, "out.y4m")
            self.refused(r"frame 20\b", "copy", bad, "out.mov")
            self.dctile("decode", "--conceal", bad, "out.mkv")
            self.assertEqual(times("out.mkv"), times(name)[:20] + times(name)[21:])
            frames = self.json("info", "--conceal", bad)["frames"]
            self.assertEqual([frame["frame"] for frame in frames], [*range(20), *range(21, 50)])
            os.remove("out.mkv")

    def test_a_cameras_cut_or_damaged_file_is_an_error_too(self):
        make_movie("a.mov", f"{PRORES} -movflags faststart")
        make_movie("a.mkv", "-c:v libx264")
        for name in "a.mov", "a.mkv":
            cut = self.write("cut" + name[-4:], self.read(name)[: len(self.read(name)) // 2])
            self.refused(r"cut short or damaged at frame \d", "encode", cut, "out.dcti")
            self.dctile("encode", "--conceal", cut, "saved.mov")
            self.assertGreater(len(times("saved.mov")), 10)

    def test_no_damage_crashes(self):
        generator = random.Random(1)
        for name in self.master("a.mov", seconds=0.2), self.master("a.mkv", seconds=0.2):
            data = self.read(name)
            for _ in range(12):
                bad = data
                for _ in range(8):  # the header and the index lie at the ends
                    bad = flipped(bad, generator.randrange(-1200, 800))
                command = [
                    "dctile",
                    "decode",
                    "--conceal",
                    self.write("bad", bad),
                    "--format=mkv",
                    "-",
                ]
                done = subprocess.run(command, capture_output=True, timeout=HANG_SECONDS)
                self.assertIn(done.returncode, (0, 1), done.stderr)
                self.assertNotRegex(done.stderr, b"Sanitizer|runtime error")

    def test_a_full_disk_is_an_error(self):
        for kind in "mov", "mkv":
            self.refused("No space left", "copy", "--format", kind, self.master(), "/dev/full")

    def test_a_pipe_explains_an_index_at_the_end(self):
        data = self.read(make_movie("a.mov", seconds=8))
        self.refused("index at its end", "encode", "-", "out.dcti", input=data)


class Recordings(MovieTest):
    def wait_for_frames(self, name, count):
        deadline = time.monotonic() + HANG_SECONDS
        while subprocess.run(
            ["dctile", "info", f"--frames={count - 1}", name], capture_output=True
        ).returncode:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def test_every_frame_survives_a_signal(self):
        wanted = self.decode(self.encode(make_clip(3)), "--format", "raw")
        for name in "a.mov", "a.mkv":
            for number in signal.SIGKILL, signal.SIGTERM:
                process = self.start("encode", "-", name)
                process.stdin.write(make_clip(4)[:-100])
                self.wait_for_frames(name, 3)
                process.send_signal(number)
                self.assertEqual(process.wait(HANG_SECONDS), -number)
                self.assertEqual((self.files(), self.decoded(name)), ([name], wanted))
                self.assertEqual(times(name), [0, 0.04, 0.08])
                os.remove(name)

    def test_sound_survives_a_kill(self):
        make_movie("camera.mkv", seconds=4)
        live = ffmpeg("-i camera.mkv -c copy -f matroska -")
        for name in "a.mov", "a.mkv":
            process = self.start("encode", "-", name)
            process.stdin.write(live[: len(live) * 3 // 4])
            self.wait_for_frames(name, 60)
            process.kill()
            process.wait(HANG_SECONDS)
            heard = sound(name)
            self.assertGreater(len(heard), 100000)
            self.assert_same(heard, sound("camera.mkv")[: len(heard)])


if __name__ == "__main__":
    need_ffmpeg()
    unittest.main(verbosity=2)
