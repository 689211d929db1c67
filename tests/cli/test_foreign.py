#!/usr/bin/env python3
"""Other programs' video and pictures as input."""

import struct
import unittest

from movies import MovieTest, ffmpeg, make_movie, need_ffmpeg, pixels, sound, times
from support import Png, noise, pack

PATTERN = "-f lavfi -i testsrc=s=38x22:r=10:d=0.3"


def make_tiff(pages, order="<", bits=16, extra=()):
    """Grey pages of 4x2. `extra` is further fields, as (tag, value)."""
    data = bytearray({"<": b"II*\0", ">": b"MM\0*"}[order] + bytes(4))
    link = 4
    for samples in pages:
        fields = {256: 4, 257: 2, 258: bits, 259: 1, 262: 1, 273: len(data), 277: 1, 278: 2}
        fields |= {279: len(samples), **dict(extra)}
        data += samples
        struct.pack_into(f"{order}I", data, link, len(data))
        data += struct.pack(f"{order}H", len(fields))
        for tag, value in sorted(fields.items()):
            data += struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0)
        link = len(data)
        data += bytes(4)
    return bytes(data)


class Foreign(MovieTest):
    def test_samples_keep_their_depth_and_sampling(self):
        cases = [
            ("a.mp4", "libx264", "yuv420p", "yuv420p"),
            ("a.ts", "mpeg2video", "yuv422p", "yuv422p"),
            ("a.h264", "libx264", "yuv444p10le", "yuv444p10le"),
            ("a.mov", "v210", "yuv422p10le", "yuv422p10le"),
            ("a.mkv", "ffv1", "yuva420p16le", "yuva420p16le"),
            ("a.avi", "rawvideo", "uyvy422", "yuv422p"),
            ("a.nut", "rawvideo", "nv21", "yuv420p"),
            ("b.nut", "rawvideo", "bgra", "rgba"),
            ("c.nut", "rawvideo", "gray12be", "gray12le"),
            ("d.nut", "rawvideo", "monow", "gray"),
            ("e.nut", "rawvideo", "monob", "gray"),
            ("a.gif", "gif", "rgb8", "rgba"),
            ("a.apng", "apng", "rgb24", "rgb24"),
            ("%d.dpx", "dpx", "gbrp10le", "gbrp10le"),
            ("%d.tif", "tiff", "rgb48le", "rgb48le"),
            ("p%d.tif", "tiff", "pal8", "rgb24"),
        ]
        for name, codec, stored, kept in cases:
            ffmpeg(f"{PATTERN} -c:v {codec} -pix_fmt {stored} {name}")
            self.dctile("encode", "--lossless", name, "a.dcti")
            self.assertEqual(self.json("info", "a.dcti")["pix_fmt"], kept, name)
            self.assert_same(self.decoded("a.dcti", "--pix-fmt", kept), pixels(name, kept))
            self.assertEqual(self.json("psnr", name, "a.dcti")["average"], "inf")
        self.dctile("verify", "a.mp4")

    def test_webm_keeps_its_alpha(self):
        ffmpeg(f"{PATTERN} -c:v libvpx-vp9 -pix_fmt yuva420p a.webm")
        self.dctile("encode", "a.webm", "a.mov")
        self.assertTrue(self.json("info", "a.mov")["alpha"])

    def test_sparse_chroma_is_repeated(self):
        for name, across, down in ("yuv411p", 2, 1), ("yuv410p", 2, 2), ("yuv440p", 1, 2):
            ffmpeg(f"-f lavfi -i testsrc=s=40x24:d=0.04 -c:v rawvideo -pix_fmt {name} a.nut")
            self.assertIn("repeated", self.dctile("encode", "--lossless", "a.nut", "a.dcti").stderr)
            ours, theirs = self.decoded("a.dcti")[960:], pixels("a.nut", name)[960:]
            width = 40 // across
            rows = [ours[at : at + width : across] for at in range(0, len(ours), width * down)]
            self.assert_same(b"".join(rows), theirs)

    def test_frames_are_counted_in_the_order_that_they_are_shown(self):
        make_movie("a.mp4", "-c:v libx264 -bf 3 -g 12", audio="")
        self.dctile("encode", "--lossless", "--frames", "17:20", "a.mp4", "a.mov")
        wanted = pixels("a.mp4", "yuv420p", "-vf trim=start_frame=17:end_frame=20")
        self.assert_same(self.decoded("a.mov"), wanted)

    def test_a_broadcast_whose_clock_begins_again_stays_in_step(self):
        part = self.read(make_movie("a.ts", "-c:v mpeg2video", "-c:a mp2", seconds=4))
        self.dctile("encode", "--conceal", self.write("b.ts", part * 2), "a.mkv")
        self.dctile("decode", "a.mkv", "out.mkv")
        self.assertAlmostEqual(times("out.mkv")[-1], 8, delta=0.3)
        self.assertAlmostEqual(len(sound("out.mkv")) / 48000, 8, delta=0.3)

    def test_pictures_come_through_a_pipe(self):
        for codec, count in ("tiff", 1), ("dpx", 3):
            data = ffmpeg(
                f"-f lavfi -i testsrc=s=320x200 -frames {count} -c:v {codec} -f image2pipe -"
            )
            coded = self.encode(data)
            self.assertEqual(len(self.split(coded)), count)
            first = self.write("a", data[: len(data) // count])
            self.assertEqual(self.split(coded)[0], self.dctile("encode", first, "-").stdout)
        self.refused("several pictures", "encode", self.write("a", data), "a.dcti")

    def test_a_sequence_keeps_its_numbers(self):
        ffmpeg(f"{PATTERN} -start_number 1001 shot.%04d.dpx")
        self.dctile("encode", "shot.%04d.dpx", "coded.%04d.dcti")
        self.assertEqual(self.files()[:3], [f"coded.{i}.dcti" for i in (1001, 1002, 1003)])
        self.assertNotIn("frame_rate", self.json("info", "coded.1001.dcti"))

    def test_every_page_of_a_tiff_is_a_frame_and_its_orientation_is_kept(self):
        pages = [noise(8, 16, seed) for seed in range(3)]
        for order in "<", ">":
            data = make_tiff([pack(page, 16, order) for page in pages], order, extra=[(274, 6)])
            self.dctile("encode", "--lossless", self.write("a.tif", data), "a.dcti")
            self.assertEqual(self.decoded("a.dcti"), b"".join(pack(page, 16) for page in pages))
        self.dctile("decode", "--frames", "0", "a.dcti", "a.png")
        self.assertIn(struct.pack("<HHIH", 274, 3, 1, 6), Png(self.read("a.png")).chunks[b"eXIf"])
        circle = data[:-4] + data[4:8]
        self.dctile("encode", self.write("a.tif", circle), "a.dcti")
        self.assertLess(self.json("info", "a.dcti")["frame_count"], 10)

    def test_what_cannot_be_coded_is_refused_with_its_cause(self):
        ffmpeg(f"{PATTERN} -frames 1 -pix_fmt gbrpf32le a.exr -frames 1 -pix_fmt grayf32le a.pfm")
        self.write("a.tif", make_tiff([bytes(32)], bits=32, extra=[(339, 3)]))
        for name in "a.exr", "a.pfm", "a.tif":
            self.refused("floating-point", "encode", name, "a.dcti")
        ffmpeg("-f lavfi -i sine=d=0.1 a.wav")
        self.refused("holds no video", "encode", "a.wav", "a.dcti")
        self.refused(
            "limit of 1000 pixels", "encode", "--max-pixels", "1k", make_movie("a.mov"), "a.dcti"
        )

    def test_a_playlist_opens_no_other_file(self):
        make_movie("a.mov")
        self.write("list.txt", b"ffconcat version 1.0\nfile a.mov\n")
        self.refused("list.txt", "encode", "list.txt", "a.dcti")


if __name__ == "__main__":
    need_ffmpeg()
    unittest.main(verbosity=2)
