"""PNG files of every kind: their samples, their metadata, and what is wrong with bad ones."""

import os
import struct
import unittest
import zlib

from support import (
    CHANNELS,
    GRAY,
    GRAY_ALPHA,
    PALETTE,
    RGB,
    RGBA,
    CommandTest,
    Png,
    chunk,
    make_png,
    make_y4m,
    noise,
    pack,
    png_header,
    scene,
)

SAMPLES = scene(9, 7, 3)


def picture(**chunks):
    return make_png(9, 7, SAMPLES, **chunks)


def profile(space=b"RGB ", size=400):
    head = struct.pack(">I12x4s16x4s", size, space, b"acsp")
    return head.ljust(132, b"\0") + b"p" * (size - 132)


def profile_chunk(data):
    return chunk(b"iCCP", b"name\0\0" + zlib.compress(data))


class Samples(CommandTest):
    def test_every_colour_type_and_depth_keeps_its_samples(self):
        for kind in GRAY, GRAY_ALPHA, RGB, RGBA:
            for depth in 8, 16:
                with self.subTest(kind=kind, depth=depth):
                    samples = noise(13 * 11 * CHANNELS[kind], depth)
                    source = make_png(13, 11, samples, kind, depth, interlaced=kind == RGB)
                    result = Png(self.round_trip(source))
                    self.assertEqual((result.kind, result.depth), (kind, depth))
                    self.assert_same(result.samples, samples)

    def test_16_bit_samples_have_their_value_and_ignore_sbit(self):
        source = make_png(2, 1, [0x1234, 0xFF01], GRAY, 16, before=chunk(b"sBIT", b"\x0c"))
        self.assertEqual(self.round_trip(source, "--format", "raw"), b"\x34\x12\x01\xff")
        self.assertEqual(Png(self.round_trip(source)).chunks[b"sBIT"], b"\x0c")

    def test_shallow_grey_expands_to_full_range(self):
        for depth, factor in (1, 255), (2, 85), (4, 17):
            with self.subTest(depth=depth):
                samples = noise(11 * 9, depth)
                source = make_png(11, 9, samples, GRAY, depth, interlaced=depth == 2)
                result = Png(self.round_trip(source))
                self.assert_same(result.samples, [value * factor for value in samples])

    def test_palette_keeps_its_transparency(self):
        tables = chunk(b"PLTE", bytes(range(1, 10))) + chunk(b"tRNS", b"\x00\x80")
        result = Png(self.round_trip(make_png(3, 1, [0, 1, 2], PALETTE, 2, before=tables)))
        self.assertEqual(result.samples, [1, 2, 3, 0, 4, 5, 6, 128, 7, 8, 9, 255])

    def test_colour_key_becomes_alpha(self):
        source = make_png(2, 1, [7, 8], GRAY, before=chunk(b"tRNS", b"\0\7"))
        self.assertEqual(Png(self.round_trip(source)).samples, [7, 0, 8, 255])

    def test_alpha_is_exact_unless_asked_otherwise(self):
        samples = noise(16 * 16 * 4)
        source = make_png(16, 16, samples, RGBA)
        exact = Png(self.decode(self.encode(source, "-q", 30))).samples
        lossy = Png(self.decode(self.encode(source, "-q", 30, "--lossy-alpha"))).samples
        self.assertEqual(exact[3::4], samples[3::4])
        self.assertNotEqual(lossy[3::4], samples[3::4])

    def test_limited_range_video_reaches_black_and_white(self):
        cases = [
            ("C444", pack([16, 235] + [128] * 4), 255),
            ("C420 XCOLORRANGE=LIMITED", pack([16, 235, 128, 128]), 255),
            ("Cmono XCOLORRANGE=LIMITED", pack([16, 235]), 255),
            ("C444 XCOLORRANGE=FULL", pack([0, 255] + [128] * 4), 255),
            ("C422p10", pack([64, 940, 512, 512], 10), 65535),
        ]
        for tags, frame, white in cases:
            with self.subTest(tags):
                source = make_y4m(f"W2 H1 {tags}", [frame])
                result = Png(self.round_trip(source, "--format", "png"))
                self.assertEqual(result.samples, [0] * 3 + [white] * 3)

    def test_ten_bits_are_scaled_and_declared(self):
        source = make_y4m("W3 H1 Cmono10", [pack([0, 0x201, 1023], 10)])
        result = Png(self.round_trip(source, "--format", "png"))
        self.assertEqual(result.samples, [0, 0x8060, 0xFFFF])
        self.assertEqual(result.chunks[b"sBIT"], b"\x0a")


class Metadata(CommandTest):
    def test_colour_chunks_are_carried_and_never_applied(self):
        chunks = {
            b"gAMA": struct.pack(">I", 100000),
            b"cHRM": bytes(range(32)),
            b"sRGB": b"\1",
            b"cICP": bytes([9, 16, 0, 1]),
            b"pHYs": struct.pack(">IIB", 2835, 2835, 1),
            b"eXIf": b"MM\0*\0\0\0\x08\0\0",
        }
        coded = self.encode(picture(before=b"".join(map(chunk, chunks, chunks.values()))))
        result = Png(self.decode(coded))
        self.assertEqual({kind: result.chunks.get(kind) for kind in chunks}, chunks)
        self.assert_same(result.samples, Png(self.decode(self.encode(picture()))).samples)
        self.assertEqual((self.info(coded)["primaries"], self.info(coded)["transfer"]), (9, 16))

    def test_profile_and_late_exif_are_carried(self):
        source = picture(before=profile_chunk(profile()), after=chunk(b"eXIf", b"II*\0late"))
        chunks = Png(self.round_trip(source)).chunks
        self.assertEqual(zlib.decompress(chunks[b"iCCP"].split(b"\0\0", 1)[1]), profile())
        self.assertEqual(chunks[b"eXIf"], b"II*\0late")

    def test_code_points_of_video_become_cicp(self):
        source = make_y4m("W1 H1 C444", [b"abc"])
        coded = self.encode(source, "--primaries", 9, "--transfer", 18)
        self.assertEqual(Png(self.decode(coded, "--format", "png")).chunks[b"cICP"], b"\t\x12\0\1")

    def test_options_replace_the_code_points_of_cicp(self):
        source = picture(before=chunk(b"cICP", bytes([9, 16, 0, 1])))
        for option, expected in ("--primaries", [1, 16, 0, 1]), ("--transfer", [9, 1, 0, 1]):
            result = Png(self.decode(self.encode(source, option, 1)))
            self.assertEqual(list(result.chunks[b"cICP"]), expected)

    def test_bad_metadata_is_a_warning(self):
        cases = [
            (profile_chunk(b"short"), "no ICC header"),
            (profile_chunk(profile(b"CMYK")), "colour space"),
            (profile_chunk(profile()[:300]), "shorter"),
            (chunk(b"iCCP", b"name\0\0not zlib"), "damaged"),
            (chunk(b"iCCP", b"name"), "malformed"),
            (chunk(b"gAMA", b"\0\1\0\0")[:-1] + b"?", "gAMA: CRC"),
        ]
        clean = self.encode(picture())
        for bad, cause in cases:
            with self.subTest(cause):
                done = self.dctile("encode", "-", "-", input=picture(before=bad))
                self.assertRegex(done.stderr, f"warning: .*{cause}")
                self.assert_same(done.stdout, clean)

    def test_text_and_xmp_come_back_unless_they_are_stripped(self):
        chunks = {
            b"tEXt": b"Author\0caf\xe9",
            b"zTXt": b"Comment\0\0" + zlib.compress(b"words " * 99),
            b"iTXt": b"XML:com.adobe.xmp\0\0\0\0\0<x:xmpmeta/>",
        }
        first, *later = map(chunk, chunks, chunks.values())
        source = picture(before=first, after=b"".join(later))
        result = Png(self.round_trip(source))
        self.assertEqual({kind: result.chunks.get(kind) for kind in chunks}, chunks)
        self.assert_same(self.encode(source, "--strip"), self.encode(picture()))

    def test_long_text_is_compressed_to_fit(self):
        source = picture(before=chunk(b"tEXt", b"Comment\0" + b"x" * 9_000_000))
        packed = Png(self.round_trip(source)).chunks[b"zTXt"].removeprefix(b"Comment\0\0")
        self.assert_same(zlib.decompress(packed), b"x" * 9_000_000)

    def test_trailing_bytes_change_nothing(self):
        self.assert_same(self.encode(picture() + b"\r\ntail"), self.encode(picture()))

    def test_aspect_and_density_follow_the_picture(self):
        wide = self.round_trip(make_y4m("W1 H1 A16:11 C444", [b"abc"]), "--format", "png")
        self.assertEqual(Png(wide).chunks[b"pHYs"], struct.pack(">IIB", 11, 16, 0))
        self.assertIn(b" A16:11 ", self.decode(self.encode(wide, "--sampling", 444)))
        dense = picture(before=chunk(b"pHYs", struct.pack(">IIB", 4000, 2000, 1)))
        half = Png(self.round_trip(dense, "--scale", "1/2"))
        self.assertEqual(half.chunks[b"pHYs"], struct.pack(">IIB", 2000, 1000, 1))

    def test_narrow_range_rgb_is_marked_or_stretched(self):
        samples = [16] * 3 + [235] * 3
        marked = make_png(2, 1, samples, before=chunk(b"cICP", bytes([1, 1, 0, 0])))
        result = Png(self.round_trip(marked))
        self.assertEqual((result.samples, result.chunks[b"cICP"]), (samples, bytes([1, 1, 0, 0])))
        self.assertEqual(self.info(self.encode(marked))["range"], "limited")
        coded = self.encode(make_png(2, 1, samples), "--lossless", "--range", "limited")
        self.assertEqual(Png(self.decode(coded)).samples, [0] * 3 + [255] * 3)


class Refusals(CommandTest):
    def test_each_names_the_file_and_the_cause(self):
        too_long = (4 << 20) + 1
        cases = [
            (b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(40), "JPEG"),
            (b"", "empty"),
            (b"just some text, nothing more", "not a PNG, Y4M or .dcti"),
            (picture(before=chunk(b"acTL", struct.pack(">II", 2, 0))), "animated"),
            (picture()[:5], "truncated"),
            (picture()[:-30], "truncated"),
            (picture()[:-1], "truncated"),
            (picture().replace(b"\r\n", b"\n", 1), "signature"),
            (picture()[:-13] + b"?" + chunk(b"IEND"), "CRC"),
            (png_header(65536, 1) + chunk(b"IDAT"), "65536x1 is outside the limit"),
            (png_header(60000, 60000) + chunk(b"IDAT"), "--max-pixels"),
            (picture(before=chunk(b"eXIf", bytes(too_long))), "limit of 4 MiB"),
            (picture(before=profile_chunk(profile(size=too_long))), "limit of 4 MiB"),
            (self.encode(picture()), "this is a .dcti file"),
        ]
        for data, cause in cases:
            with self.subTest(cause):
                self.refused(f"in.png: .*{cause}", "encode", self.write("in.png", data), "out")

    def test_damage_in_a_stream_of_pictures_is_not_its_end(self):
        for second in b"?" + picture()[1:], picture()[40:], b"junk" * 9999 + picture():
            self.write("in", picture() + second + picture())
            self.refused("frame 1.*damaged", "encode", "in", "out")

    def test_directory_and_missing_file(self):
        os.mkdir("folder.png")
        self.refused("folder.png: the folder holds no file", "encode", "folder.png", "out")
        self.refused("folder.png: is a directory", "verify", "folder.png")
        self.refused("none.png: No such file", "encode", "none.png", "out")

    def test_content_decides_the_type(self):
        coded = self.encode(picture())
        for name in "A PICTURE.PNG", "bare", "wrong.y4m", "100%d.png":
            self.assert_same(self.dctile("encode", self.write(name, picture()), "-").stdout, coded)
        self.dctile("decode", self.write("coded.png", coded), "OUT FILE.PNG")
        self.assertEqual(Png(self.read("OUT FILE.PNG")).width, 9)
        self.refused("this is a PNG file, not a .dcti", "decode", "bare", "out.png")


if __name__ == "__main__":
    unittest.main()
