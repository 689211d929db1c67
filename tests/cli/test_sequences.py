"""Many frames and many files: --frames, numbered names, folders, order and memory."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from support import (
    GRAY,
    CommandTest,
    Png,
    backends,
    chunk,
    clip_frames,
    make_clip,
    make_png,
    make_y4m,
    noise,
    pack,
)


def numbered_picture(value, width=4, **options):
    return make_png(width, 4, [value] * width * 4, GRAY, **options)


class Frames(CommandTest):
    def test_parts_join_into_the_whole(self):
        self.write("in.y4m", make_clip(7))
        self.write("in.yuv", b"".join(clip_frames(7)))
        raw = ["--size", "32x16", "--pix-fmt", "yuv420p", "in.yuv"]
        for source in ["in.y4m"], ["--max-bytes", 300, "in.y4m"], raw, ["-"]:
            with self.subTest(source):
                whole, *parts = (
                    self.dctile("encode", "--frames", part, *source, "-", input=make_clip(7)).stdout
                    for part in (":", ":2", "2", "3:6", "6:100")
                )
                self.assert_same(b"".join(parts), whole)
                self.assertEqual(self.info(whole)["frame_count"], 7)

    def test_decoding_skips_frames_without_looking_at_them(self):
        coded = bytearray(self.encode(make_clip(5), "--lossless"))
        coded[self.info(coded)["frames"][1]["offset"] - 9] ^= 1
        options = ["--frames", "1:3", "--format", "raw"]
        expected = b"".join(clip_frames(5)[1:3])
        self.assert_same(self.decode(coded, *options), expected)
        self.assert_same(
            self.dctile("decode", *options, self.write("c", coded), "-").stdout, expected
        )

    def test_range_past_the_end_and_truncation_while_skipping(self):
        options = ["encode", "--frames", "3:"]
        self.refused("last frame is 2", *options, self.write("in", make_clip(3)), "out")
        self.refused("inside frame 2", *options, self.write("in", make_clip(3)[:-1]), "out")

    def test_order_holds_on_every_back_end_with_many_threads(self):
        source = make_y4m("W8 H8 F25:1 Ip A1:1 Cmono", [pack(noise(64, 8, i)) for i in range(300)])
        expected = self.encode(source, "--lossless", "--threads", 1)
        for backend in backends():
            with self.subTest(backend):
                options = ["--backend", backend, "--threads", 9]
                self.assert_same(self.encode(source, "--lossless", *options), expected)
                self.assert_same(self.decode(expected, *options), source)

    def test_frames_come_out_while_the_input_is_still_open(self):
        expected = self.encode(make_clip(3))
        process = self.start("encode", "-", "-", stdout=subprocess.PIPE)
        process.stdin.write(make_clip(3))
        with open(process.stdout.fileno(), "rb", closefd=False) as output:
            self.assert_same(output.read(len(expected)), expected)

    def test_memory_does_not_grow_with_length(self):
        frame = b"FRAME\n" + bytes(range(256)) * 256
        # A sanitizer would otherwise hold on to all that is freed.
        environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        options = ["--backend", "cpu", "--threads", 2, "--effort", 1]
        process = self.start("encode", *options, "-", os.devnull, env=environment)
        process.stdin.write(make_y4m("W256 H256 Cmono", []))
        peaks = []
        for count in 64, 256:
            for _ in range(count):
                process.stdin.write(frame)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(re.search(r"(?:VmHWM|VmRSS):\s*(\d+)", status)[1]) * 1024)
        self.assertLess(peaks[1] - peaks[0], 256 * len(frame) // 4)


class Numbered(CommandTest):
    def test_pictures_code_and_decode_in_order_of_number(self):
        for number in range(998, 1002):
            self.write(f"s%x {number:03}.png", numbered_picture(number % 256))
        self.write("s%x 0997.png", b"another pattern's")
        self.dctile("encode", "--lossless", "s%x %03d.png", "all.dcti")
        self.dctile("decode", "--frames", "1:", "all.dcti", "o%02d.png")
        self.assertEqual(
            [n for n in self.files() if n[0] == "o"], ["o01.png", "o02.png", "o03.png"]
        )
        for number in 1, 2, 3:
            samples = Png(self.read(f"o{number:02}.png")).samples
            self.assertEqual(samples, [(998 + number) % 256] * 16)
        part = self.dctile("encode", "--lossless", "--frames", "3", "s%x %03d.png", "-").stdout
        self.assertEqual(Png(self.decode(part)).samples[0], 1001 % 256)

    def test_each_picture_keeps_its_own_size_and_metadata(self):
        pictures = [
            numbered_picture(1, before=chunk(b"sRGB", b"\0")),
            numbered_picture(2, before=chunk(b"sRGB", b"\1")),
            numbered_picture(3, width=9),
        ]
        for number, picture in enumerate(pictures):
            self.write(f"{number}.png", picture)
        expected = b"".join(map(self.encode, pictures))
        self.assert_same(self.dctile("encode", "--threads", 1, "%d.png", "-").stdout, expected)
        self.assert_same(self.encode(b"".join(pictures)), expected)
        self.assert_same(
            self.decode(expected), b"".join(self.decode(self.encode(p)) for p in pictures)
        )

    def test_gap_and_no_match_are_errors(self):
        self.write("f1.png", numbered_picture(1))
        self.write("f3.png", numbered_picture(3))
        self.refused("f2.png: No such file", "encode", "f%d.png", "out")
        self.refused("no file has such a numbered name", "encode", "g%d.png", "out")

    def test_a_number_that_is_padded_otherwise_is_not_passed_over(self):
        for name in "f08.png", "f09.png", "f10.png":
            self.write(name, numbered_picture(1))
        self.refused("f0[89].png.*padded", "encode", "f%d.png", "out")

    def test_numbered_files_keep_their_numbers_there_and_back(self):
        for number in 1001, 1002:
            self.write(f"a{number}.png", numbered_picture(number % 256))
        self.dctile("encode", "--lossless", "a%d.png", "b%d.dcti")
        self.dctile("decode", "b%d.dcti", "c%d.png")
        self.assertEqual(Png(self.read("c1002.png")).samples, [1002 % 256] * 16)
        self.assertIn("1001", self.dctile("encode", "a%d.png", "all.dcti").stderr)

    def test_one_png_does_not_silently_lose_frames(self):
        self.write("in.dcti", self.encode(make_clip(2)))
        self.refused("out.png: a PNG holds one frame", "decode", "in.dcti", "out.png")


class Folders(CommandTest):
    def test_a_bad_input_does_not_stop_the_others(self):
        inputs = {"a.b.PNG": numbered_picture(5), "bad.png": b"", "clip": make_clip(2)}
        for name, data in inputs.items():
            self.write(name, data)
        done = self.dctile("encode", "--lossless", *inputs, "coded/", status=1)
        self.assertRegex(done.stderr, "(?s)bad.png: the input is empty.*1 of 3 inputs failed")
        self.assertEqual(self.files("coded"), ["a.b.dcti", "clip.dcti"])
        self.dctile("decode", "coded/a.b.dcti", "coded/clip.dcti", "coded")
        self.assertEqual(Png(self.read("coded/a.b.png")).samples, [5] * 16)
        self.assert_same(self.read("coded/clip.y4m"), make_clip(2))
        self.dctile("decode", "--format", "png", "coded/clip.dcti", "frames/")
        self.assertEqual(self.files("frames"), ["clip-0000.png", "clip-0001.png"])

    def test_a_percent_sign_in_a_name_is_text(self):
        self.write("50%discount.dcti", self.encode(numbered_picture(1)))
        self.write("%d0%b0.dcti", self.encode(make_clip(2)))
        self.dctile("decode", "--format", "png", "50%discount.dcti", "%d0%b0.dcti", "o/")
        self.assertEqual(self.files("o"), ["%d0%b0-0000.png", "%d0%b0-0001.png", "50%discount.png"])
        self.dctile("decode", "%d0%b0.dcti", "clips/")
        self.assertEqual(self.files("clips"), ["%d0%b0.y4m"])

    def test_bytes_after_a_png_do_not_change_its_name(self):
        self.dctile(
            "filter", "--lowpass", 1, self.write("a.png", numbered_picture(5) + b"\n"), "o/"
        )
        self.assertEqual(self.files("o"), ["a.png"])

    def test_commands_that_would_lose_a_file_are_refused(self):
        for name in "a.png", "b.png", "a.y4m":
            self.write(name, numbered_picture(1))
        self.refused("name is that of a picture", "encode", "a.png", "b.png", status=2)
        self.refused("must be a folder", "encode", "a.png", "b.png", "c", status=2)
        self.refused("the same name", "encode", "a.png", "b.png", "a.y4m", "out/", status=2)
        self.refused("not a folder", "encode", "-", "out/", status=2)
        self.assertEqual(self.read("b.png"), numbered_picture(1))


if __name__ == "__main__":
    unittest.main()
