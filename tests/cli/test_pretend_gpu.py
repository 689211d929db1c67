"""What the command does when a GPU is there, is full, or is wrong. See pretend_gpu.c."""

import os
import shutil
import unittest

from support import CommandTest, make_clip, make_y4m, skip_file


class PretendGpu(CommandTest):
    program = "dctile-pretend-gpu"

    def behaving(self, way):
        return {"env": os.environ | {"DCTILE_PRETEND": way}}

    def test_version_names_the_device(self):
        text = self.dctile("--version").stdout
        self.assertIn(b"back ends: reference, cpu, cuda\nCUDA device 0: Pretended 0\n", text)

    def test_verify_fails_on_any_difference(self):
        self.write("in.y4m", make_clip(2))
        self.assertRegex(self.dctile("verify", "in.y4m").stdout, b"reference/CUDA +PSNR inf")
        for way, counts in ("bytes", "2 frames.* 0"), ("samples", "0 frames.* 2"):
            done = self.refused(
                f"CUDA differs .* {counts}", "verify", "in.y4m", **self.behaving(way)
            )
            self.assertNotIn(b"agree", done.stdout)

    def test_frames_that_pin_their_memory_still_take_a_larger_frame(self):
        clips = [
            make_y4m(f"W1024 H{rows} Cmono", [bytes(1024 * rows)] * count)
            for rows, count in ((1024, 3), (1030, 2), (1024, 20))
        ]
        coded = b"".join(self.encode(clip, "--backend", "cpu") for clip in clips)
        for backend in "cpu", "cuda":
            self.dctile("decode", "--backend", backend, "-", f"{backend}%d.raw", input=coded)
        for number in range(25):
            self.assert_same(self.read(f"cuda{number}.raw"), self.read(f"cpu{number}.raw"))

    def test_auto_leaves_a_small_job_to_the_cpu(self):
        done = self.dctile("encode", "-", "-", input=make_clip(1))
        self.assertRegex(done.stderr, "on cpu$")

    def test_auto_takes_a_long_job_to_the_gpu_and_comes_back_if_it_is_full(self):
        # The range promises a long clip, though the pipe then ends early.
        clip = make_y4m("W1024 H512 Cmono", [bytes(range(256)) * 2048] * 2)
        arguments = "encode", "--threads", 1, "--frames", ":1000000", "-", "-"
        expected = self.dctile(*arguments, "--backend", "cpu", input=clip).stdout
        for way, backend in ("well", "cuda"), ("full", "cpu"):
            done = self.dctile(*arguments, input=clip, **self.behaving(way))
            self.assertRegex(done.stderr, f"on {backend}$")
            self.assertEqual("without the GPU" in done.stderr, way == "full")
            self.assert_same(done.stdout, expected)
        self.refused("memory", *arguments, "--backend", "cuda", input=clip, **self.behaving("full"))


if __name__ == "__main__":
    if not shutil.which(PretendGpu.program):
        skip_file(f"{PretendGpu.program} is not on PATH")
    unittest.main()
