"""The options of encode and decode reach the codec; verify and info tell the truth."""

import os
import re
import unittest

from support import (
    GRAY,
    CommandTest,
    Png,
    backends,
    has_gpu,
    make_clip,
    make_png,
    make_y4m,
    psnr,
    scene,
)

WIDTH, HEIGHT = 100, 72
SAMPLES = scene(WIDTH, HEIGHT, 3)
PICTURE = make_png(WIDTH, HEIGHT, SAMPLES)


class Encode(CommandTest):
    def fidelity(self, coded):
        return psnr(SAMPLES, list(self.decode(coded, "--pix-fmt", "rgb24")))

    def test_quality_raises_size_and_fidelity(self):
        files = [self.encode(PICTURE, "-q", quality) for quality in (0, 30, 89.5, 90, 100)]
        sizes, scores = [len(file) for file in files], [self.fidelity(file) for file in files]
        self.assertEqual(sizes, sorted(set(sizes)))
        self.assertEqual(scores, sorted(scores))
        self.assertGreater(scores[-1], 50)
        self.assertEqual(self.encode(PICTURE), files[3])

    def test_each_option_changes_the_coding(self):
        variants = [[], ["--tune", "psnr"], ["--effort", 1], ["--effort", 3], ["--block", 8]]
        variants += [["--block", "32,8"], ["--sampling", 444]]
        files = [self.encode(PICTURE, *options) for options in variants]
        self.assertEqual(len(set(files)), len(files))
        for file in files:
            self.assertGreater(self.fidelity(file), 33)

    def test_pack_zlib_finds_repeats_and_keeps_the_samples(self):
        tile = scene(32, 32)
        frame = bytes(tile[y % 32 * 32 + x % 32] for y in range(128) for x in range(256))
        source = make_y4m("W256 H128 Cmono", [frame])
        plain, packed = self.encode(source), self.encode(source, "--pack", "zlib")
        self.assertLess(len(packed), len(plain))
        self.assertFalse(self.info(packed)["indexed"])
        for backend in backends():
            self.assert_same(self.decode(packed, "--backend", backend), self.decode(plain))

    def test_max_bytes_holds_for_each_frame(self):
        coded = self.encode(make_clip(3, 64, 64), "--max-bytes", 1000)
        for frame in self.info(coded)["frames"]:
            self.assertIn(frame["bytes"], range(800, 1001))

    def test_a_budget_too_small_names_one_that_works(self):
        options = ["encode", self.write("in.png", PICTURE), "out", "--max-bytes"]
        message = self.refused("in.png: frame 0: .*at least", *options, 20).stderr
        smallest = int(re.search(r"at least (\d+)", message)[1])
        self.dctile(*options, smallest)
        self.assertLessEqual(len(self.read("out")), smallest)

    def test_psnr_target(self):
        self.assertAlmostEqual(self.fidelity(self.encode(PICTURE, "--psnr", 42)), 42.25, delta=0.25)

    def test_sampling(self):
        for sampling in "444", "422", "420":
            coded = self.encode(PICTURE, "--sampling", sampling)
            self.assertEqual(self.info(coded)["pix_fmt"], f"yuv{sampling}p")
        self.refused("is for RGB", "encode", "--sampling", 444, "-", "out", input=make_clip(1))

    def test_summary_gives_size_rate_and_speed(self):
        done = self.dctile("encode", "-", "out.dcti", input=PICTURE)
        size = len(self.read("out.dcti"))
        expected = f"{size} bytes, {8 * size / (WIDTH * HEIGHT):.3f} bits/pixel"
        self.assertRegex(
            done.stderr, rf"\Adctile: out.dcti: 1 frame, 100x72 rgb24, {expected}, .*/s on cpu\n\Z"
        )
        self.assertEqual(self.dctile("encode", "--quiet", "-", "-", input=PICTURE).stderr, "")


class Decode(CommandTest):
    def test_region_is_the_crop_at_every_scale(self):
        coded = self.encode(PICTURE)
        for divisor in 1, 2, 4, 8:
            scale = ["--scale", f"1/{divisor}" if divisor > 1 else "1"]
            whole = Png(self.decode(coded, *scale))
            self.assertEqual((whole.width, whole.height), (-(-WIDTH // divisor), HEIGHT // divisor))
            starts = [(y * whole.width + 5) * 3 for y in range(3, 7)]
            crop = [value for at in starts for value in whole.samples[at : at + 7 * 3]]
            self.assertEqual(Png(self.decode(coded, *scale, "--region", "7x4+5+3")).samples, crop)
        self.refused("100x72", "decode", "--region", "9x9+95+0", "-", "o.png", input=coded)

    def test_max_pixels(self):
        coded = self.encode(PICTURE, "--max-pixels", 7200)
        self.decode(coded, "--max-pixels", 7200)
        for command, data in ("encode", PICTURE), ("decode", coded):
            self.refused(
                "limit of 7199 pixels", command, "--max-pixels", 7199, "-", "o", input=data
            )


class Backends(CommandTest):
    def test_all_write_the_same_bytes_and_samples(self):
        coded = self.encode(PICTURE)
        for backend in backends():
            with self.subTest(backend):
                done = self.dctile("encode", "--backend", backend, "-", "-", input=PICTURE)
                self.assertRegex(done.stderr, f"on {backend}$")
                self.assert_same(done.stdout, coded)
                self.assert_same(self.decode(coded, "--backend", backend), self.decode(coded))

    def test_cuda_without_a_gpu_is_an_error(self):
        hidden = {"env": os.environ | {"CUDA_VISIBLE_DEVICES": ""}, "input": PICTURE}
        self.refused("cannot start the cuda", "encode", "--backend", "cuda", "-", "out", **hidden)
        self.refused("cannot start the cuda", "verify", "--backend", "cuda", "-", **hidden)
        self.assertIn(b"CUDA was not tried", self.dctile("verify", "-", **hidden).stdout)

    def test_device_is_checked(self):
        if not has_gpu():
            self.skipTest("no GPU")
        options = ["encode", "--backend", "cuda", "-", "out", "--device"]
        self.refused("no CUDA device 99", *options, 99, input=PICTURE)
        self.dctile(*options, 0, input=PICTURE)

    def test_verify_prints_the_true_size_and_psnr(self):
        self.write("in.y4m", make_clip(3))
        coded = self.encode(make_clip(3), "-q", 40)
        score = self.json("psnr", "in.y4m", "-", input=coded)["average"]
        report = self.dctile("verify", "-q", 40, "in.y4m").stdout.decode()
        for name in ["reference", "CPU", "CUDA"][: len(backends())]:
            self.assertRegex(report, rf"\n{name} +{len(coded)} +\d+\.\d+ +\d+\.\d+\n")
            self.assertRegex(report, f"original/{name} +PSNR {score:.3f} dB")
        self.assertRegex(report, "reference/CPU +PSNR inf")
        self.assertRegex(report, "reference/CUDA +PSNR inf" if has_gpu() else "CUDA was not tried")


class Info(CommandTest):
    def test_frames_and_totals(self):
        parts = [self.encode(PICTURE), self.encode(make_png(3, 2, [0] * 6, GRAY, 16), "--lossless")]
        sizes = [len(part) for part in parts]
        info = self.json("info", self.write("two.dcti", b"".join(parts)))
        keys = "frame", "offset", "bytes", "width", "height", "depth", "sampling", "lossless"
        self.assertEqual(
            [[frame[key] for key in keys] for frame in info["frames"]],
            [
                [0, 0, sizes[0], 100, 72, 8, "rgb", False],
                [1, sizes[0], sizes[1], 3, 2, 16, "gray", True],
            ],
        )
        self.assertEqual(
            (info["width"], info["bytes"], info["shape_changes"]), (100, sum(sizes), 1)
        )
        self.assertAlmostEqual(info["bits_per_pixel"], 8 * sum(sizes) / 7206, 3)
        lines = self.dctile("info", "--frames", 1, "two.dcti").stdout.decode().splitlines()
        text = dict(line.split(maxsplit=1) for line in lines)
        self.assertEqual((text["pix_fmt"], text["bytes"]), ("gray16le", str(sizes[1])))


if __name__ == "__main__":
    unittest.main()
