"""The limits on input and on memory, and a shortage of memory. See short_of_memory.c."""

import itertools
import os
import random
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from support import CommandTest, chunk, make_clip, make_png, make_y4m, scene

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "limits.py"


class Limits(CommandTest):
    def assert_bound(self, size, *cases):
        if b"__asan" in Path(shutil.which("dctile")).read_bytes():
            self.skipTest("ASan adds memory")
        arguments = ["--sizes", size, "--cases", *cases, "--threads", "16"]
        done = subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_input_past_a_limit_is_refused_and_4k_noise_keeps_the_bound(self):
        self.assert_bound("3840x2160", "noise-lossless")

    def test_a_few_slices_of_16k_keep_the_bound(self):
        self.assert_bound("16384x192", "noise-lossless", "noise-filtered", "mixed-clip")

    def test_the_widest_slice_of_noise_keeps_its_bound(self):
        self.assert_bound("65535x64", "noise-lossless", "noise-filtered")

    def test_a_clip_that_outgrows_its_budget_keeps_its_frames_in_order(self):
        generator = random.Random(1)
        sizes = [16] * 5 + [96] * 5 + [32] * 5
        frames = [
            generator.randbytes(n * n) if i % 5 > 2 else bytes(n * n) for i, n in enumerate(sizes)
        ]
        parts = [make_y4m(f"W{n} H{n} Cmono", [f]) for n, f in zip(sizes, frames, strict=True)]
        for number, part in enumerate(parts):
            self.write(f"in{number}.y4m", part)
        self.dctile("encode", "--lossless", "--threads", 4, "in%d.y4m", "all.dcti")
        self.dctile("decode", "--threads", 4, "all.dcti", "out%d.raw")
        self.assert_same([self.read(f"out{i}.raw") for i in range(len(frames))], frames)

    def test_threads_that_share_a_read_find_the_same_bytes_and_the_same_end(self):
        frames = [(bytes(range(251 - i)) * 20000)[: 2049 * 2101] for i in range(2)]
        clip = make_y4m("W2049 H2101 Cmono", frames)
        self.write("in.y4m", clip)
        done = self.dctile("psnr", "--threads", 3, "in.y4m", "-", input=clip)
        self.assertIn(b"PSNR y:inf", done.stdout)
        self.write("cut.y4m", clip[:-1000])
        ending = f"inside frame 1, after {len(frames[1]) - 1000} of"
        self.refused(ending, "psnr", "--threads", 3, "in.y4m", "cut.y4m")


@unittest.skipUnless(shutil.which("dctile-short-of-memory"), "it is not on PATH")
class Shortage(CommandTest):
    def fail_each_request(self, *arguments):
        """The command writes `out`, or fails with the cause and leaves the old file."""
        self.write("out", b"old")
        printed = self.dctile(*arguments).stdout
        expected, files = self.read("out"), self.files()
        for granted in itertools.count():
            self.write("out", b"old")
            done = subprocess.run(
                ["dctile-short-of-memory", *arguments],
                env=os.environ | {"DCTILE_GRANTED": str(granted)},
                capture_output=True,
            )
            message = f"{arguments[0]}, request {granted}: {done.stderr}"
            self.assertRegex(done.stderr, b", 0 blocks left\n$", message)
            self.assertEqual(self.files(), files, message)
            if done.returncode:
                self.assertEqual((done.returncode, self.read("out")), (1, b"old"), message)
                self.assertRegex(done.stderr, b"memory\n", message)
            else:
                self.assertEqual((done.stdout, self.read("out")), (printed, expected), message)
            if b"granted" in done.stderr:
                return self.assertGreater(granted, 5)

    def test_each_failure_is_reported_or_harmless(self):
        cpu = "--backend", "cpu", "--threads", "1"
        self.write("in.png", make_png(4, 4, scene(4, 4, 3), before=chunk(b"gAMA", b"\0\1\0\0")))
        self.write("in.dcti", self.encode(make_clip(2), "--lossless"))
        self.fail_each_request("encode", *cpu, "in.png", "out")
        self.fail_each_request("decode", *cpu, "--conceal", "in.dcti", "out")
        self.fail_each_request("filter", *cpu, "--lowpass", "0.5", "in.png", "out")
        self.fail_each_request("psnr", *cpu, "--map", "out", "in.png", "in.png")
        self.fail_each_request("info", "--map", "out", "in.dcti")


if __name__ == "__main__":
    unittest.main()
