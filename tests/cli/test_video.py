"""Y4M and raw video, through files and pipes."""

import unittest

from support import (
    CommandTest,
    Png,
    clip_frames,
    make_clip,
    make_png,
    make_y4m,
    noise,
    pack,
    plane_sizes,
    psnr,
    unpack,
)

FRAME = pack(noise(4 * 4 * 3 // 2))


class Y4m(CommandTest):
    def test_every_colour_space_comes_back_at_an_odd_size(self):
        spaces = dict.fromkeys(["420jpeg", "420mpeg2", "420paldv", "420", "422", "444"], 8)
        spaces |= {"444alpha": 8, "mono": 8}
        for stem in "420p", "422p", "444p", "mono":
            spaces |= {f"{stem}{depth}": depth for depth in (9, 10, 12, 14, 16)}
        del spaces["mono14"]
        for space, depth in spaces.items():
            with self.subTest(space):
                count = sum(plane_sizes(7, 5, space))
                frames = [pack(noise(count, depth, seed), depth) for seed in (1, 2)]
                source = make_y4m(f"W7 H5 F25:1 Ip A1:1 C{space}", frames)
                self.assert_same(self.round_trip(source), source)

    def test_other_depths_are_read_exactly_and_written_wider(self):
        for space, depth, wider in ("444p", 11, 12), ("444p", 15, 16), ("mono", 14, 16):
            samples = noise(sum(plane_sizes(3, 2, space)), depth)
            source = make_y4m(f"W3 H2 C{space}{depth}", [pack(samples, depth)])
            self.assertEqual(self.round_trip(source, "--format", "raw"), pack(samples, depth))
            header, _, data = self.round_trip(source, "--format", "y4m").split(b"\n", 2)
            self.assertIn(f"C{space}{wider}".encode(), header)
            self.assertEqual([value >> wider - depth for value in unpack(data, 16)], samples)

    def test_colours_survive_at_any_scale_or_region(self):
        red = make_png(1280, 16, [200, 30, 40] * 1280 * 16)
        for options in [], ["--matrix", "bt2020", "--primaries", 9], ["--matrix", "bt601"]:
            coded = self.encode(red, "--sampling", 420, *options)
            for view in [], ["--scale", "1/2"], ["--region", "8x8+2+2"]:
                again = self.encode(self.decode(coded, "--format", "y4m", *view), "--lossless")
                self.assertEqual(self.info(again)["matrix"], self.info(coded)["matrix"])
                self.assertEqual(self.info(again).get("primaries"), 9 if 9 in options else None)
                pixel = Png(self.decode(again, "--format", "png", "--region", "1x1+0+0")).samples
                self.assertGreater(psnr(pixel, [200, 30, 40]), 43)
        self.assertEqual(self.info(self.encode(red, "--sampling", 444))["matrix"], 1)

    def test_a_guessed_matrix_is_reported(self):
        for width, matrix in (1279, "bt601"), (1280, "bt709"):
            coded = self.encode(make_y4m(f"W{width} H1 C444", [bytes(3 * width)]))
            summary = self.dctile("decode", "--format", "png", "-", "-", input=coded).stderr
            self.assertIn(f"{matrix} is a guess", summary)

    def test_a_smaller_scale_is_progressive(self):
        source = make_y4m("W4 H4 It", [FRAME])
        self.assertIn(b" Ip ", self.round_trip(source, "--scale", "1/2"))

    def test_rate_aspect_interlacing_and_range_come_back(self):
        for tags in (
            "F30000:1001 It A128:117 C420mpeg2 XCOLORRANGE=LIMITED",
            "F50:1 Ib A0:0 C420paldv XCOLORRANGE=FULL",
            "F1:3 I? A4:3 C420 XDCTI=m9p9t16i4",
            "F24:1 I? A1:1 C420jpeg",
        ):
            with self.subTest(tags):
                source = make_y4m(f"W4 H4 {tags}", [FRAME])
                self.assertEqual(self.round_trip(source), source)

    def test_spellings_of_one_header_give_the_same_frames(self):
        clean = self.encode(make_y4m("W4 H4 F25:1 Ip C420jpeg", [FRAME] * 2))
        cases = [
            ("W4 H4 F25:1 Ip", b"FRAME\n"),
            ("Ip C420jpeg F25:1 H4 W4", b"FRAME\n"),
            ("W4 H4 F25:1 Ip XYSCSS=420JPEG XOTHER=1 X" + "x" * 20000, b"FRAME\n"),
            ("W4  H4\tF25:1 Ip A0:0 \r", b"FRAME\r\n"),
            ("W4 H4 F25:1 Ip", b"FRAME Ip XTIME=12\n"),
        ]
        for tags, line in cases:
            with self.subTest(tags[:40]):
                self.assert_same(self.encode(make_y4m(tags, [FRAME] * 2, line)), clean)

    def test_blank_lines_at_the_end_change_nothing(self):
        clip = make_y4m("W4 H4", [FRAME])
        self.assertEqual(self.encode(clip + b"\r\n\n"), self.encode(clip))

    def test_old_colour_space_tag(self):
        coded = self.encode(make_y4m("W2 H2 XYSCSS=422P10", [bytes(16)]))
        self.assertEqual(self.info(coded)["pix_fmt"], "yuv422p10le")

    def test_bad_input_names_the_cause(self):
        clip = make_y4m("W4 H4", [FRAME] * 3)
        cases = [
            (clip[:-1], "inside frame 2, after 23 of its 24 bytes"),
            (clip[: -len(FRAME)], "inside frame 2"),
            (clip[: -len(FRAME) - 3], "FRAME line of frame 2"),
            (clip.replace(b"W4", b"W2"), "frame 1 does not begin with FRAME"),
            (b"YUV4MPEG2 W4 H4", "inside the Y4M header"),
            (make_y4m("W4 H4", []), "holds no frames"),
            (make_y4m("W4", [FRAME]), "lacks .*height"),
            (make_y4m("W0 H4", []), "'W0' is not a width"),
            (make_y4m("W4 H-4", []), "'H-4'"),
            (make_y4m("W4294967300 H4", []), "'W4294967300'"),
            (make_y4m("W4 H4 F29.97", []), "'F29.97' is not a frame rate"),
            (make_y4m("W4 H4 C411", []), "'C411' is not a supported colour space"),
            (make_y4m("W4 H4 C420p17", []), "'C420p17'"),
            (make_y4m("W4 H4 XDCTI=m999", []), "XDCTI=m999"),
            (make_y4m("W4 H4 \0C444", []), "zero byte"),
            (make_y4m("W70000 H4", []), "outside the limit"),
            (make_y4m("W65535 H65535", [b"x"]), "--max-pixels"),
            (
                make_y4m("W4 H4 X" + "x" * 65536, []),
                "header has no line feed within the limit of 65536",
            ),
        ]
        for data, cause in cases:
            with self.subTest(cause):
                self.refused(f"in.y4m: .*{cause}", "encode", self.write("in.y4m", data), "out")
        self.refused("standard input: .*inside frame 2", "encode", "-", "-", input=clip[:-1])

    def test_what_y4m_cannot_hold_is_refused(self):
        self.write("rgb.dcti", self.encode(make_png(1, 1, [1, 2, 3])))
        self.refused("Y4M cannot hold rgb24", "decode", "rgb.dcti", "out.y4m")
        self.write("two.dcti", self.encode(make_clip(1)) + self.encode(make_clip(1, 16, 16)))
        self.refused("frame 1 differs in size", "decode", "two.dcti", "out.y4m")
        parts = [self.encode(make_clip(1), "--matrix", name) for name in ("bt601", "bt709")]
        self.write("two.dcti", b"".join(parts))
        self.refused("changes at frame 1", "decode", "two.dcti", "out.y4m")

    def test_options_supply_metadata(self):
        options = ["--frame-rate", "30000/1001", "--range", "full", "--matrix", "bt2020"]
        info = self.info(self.encode(make_clip(1), *options))
        self.assertEqual(
            (info["frame_rate"], info["range"], info["matrix"]), ("30000/1001", "full", 9)
        )


class Raw(CommandTest):
    def lossless(self, data, size, name):
        return self.encode(data, "--lossless", "--size", size, "--pix-fmt", name)

    def test_layouts_of_two_pixels_hold_the_same_samples(self):
        groups = {
            "rgb24": (
                [1, 2, 3, 4, 5, 6],
                {"bgr24": [3, 2, 1, 6, 5, 4], "gbrp": [2, 5, 3, 6, 1, 4]},
            ),
            "rgba": (
                [1, 2, 3, 4, 5, 6, 7, 8],
                {"bgra": [3, 2, 1, 4, 7, 6, 5, 8], "gbrap": [2, 6, 3, 7, 1, 5, 4, 8]},
            ),
            "yuv422p": (
                [1, 2, 3, 4],
                {"uyvy422": [3, 1, 4, 2], "yuyv422": [1, 3, 2, 4], "nv16": [1, 2, 3, 4]},
            ),
        }
        for usual, (samples, others) in groups.items():
            coded = self.lossless(bytes(samples), "2x1", usual)
            self.assertEqual(list(self.decode(coded, "--format", "raw")), samples)
            for name, arranged in others.items():
                with self.subTest(name):
                    self.assertEqual(list(self.decode(coded, "--pix-fmt", name)), arranged)
                    self.assertEqual(self.lossless(bytes(arranged), "2x1", name), coded)

    def test_high_bits_and_byte_order(self):
        planar = [1, 2, 3, 4, 5, 6, 7, 1023, 100, 101, 200, 201]
        high = [value << 6 for value in [*planar[:8], 100, 200, 101, 201]]
        coded = self.lossless(pack(planar, 10), "4x2", "yuv420p10")
        for name, data in ("p010le", pack(high, 16)), ("yuv420p10be", pack(planar, 10, ">")):
            with self.subTest(name):
                self.assertEqual(self.lossless(data, "4x2", name), coded)
                self.assertEqual(self.decode(coded, "--pix-fmt", name), data)

    def test_odd_width_of_packed_422_writes_no_stray_byte(self):
        coded = self.lossless(bytes([1, 2, 3, 4, 5, 6, 7]), "3x1", "yuv422p")
        self.assertEqual(list(self.decode(coded, "--pix-fmt", "yuyv422")[:6]), [1, 4, 2, 6, 3, 5])
        self.assertIn(self.decode(coded, "--pix-fmt", "yuyv422")[6], (0, 3))

    def test_yuvj_is_full_range(self):
        coded = self.lossless(bytes([16, 128, 128]), "1x1", "yuvj444p")
        self.assertEqual(Png(self.decode(coded, "--format", "png")).samples, [16] * 3)

    def test_samples_that_spell_a_magic_number_are_still_raw(self):
        for data in b"DCTI" + bytes(20), b"\xff\xd8\xff" + bytes(21):
            self.assertEqual(
                self.decode(self.lossless(data, "24x1", "gray"), "--format", "raw"), data
            )

    def test_partial_frame_is_named(self):
        data = b"".join(clip_frames(3))[:-5]
        raw = ["encode", "--size", "32x16", "--pix-fmt", "yuv420p"]
        self.refused("whole number.*frame 2 has 763 of", *raw, self.write("in.yuv", data), "out")
        self.refused("inside frame 2, after 763 of", *raw, "-", "-", input=data)
        self.refused("needs --size and --pix-fmt", "encode", "in.yuv", "out")

    def test_pix_fmt_converts_for_every_type_of_output(self):
        white = bytes([235] * 8 + [128] * 4)
        self.write("in.dcti", self.encode(make_y4m("W4 H2 C420", [white]), "--lossless"))
        for name, start in ("p010", b"\0\xeb"), ("yuv444p", b"\xeb"), ("yuvj420p", b"\xff"):
            self.dctile("decode", "--pix-fmt", name, "in.dcti", "out.raw")
            self.assertTrue(self.read("out.raw").startswith(start * 8), name)
        self.dctile("decode", "--pix-fmt", "v210", "in.dcti", "out.y4m")
        self.assertIn(b"C422p10", self.read("out.y4m"))
        self.dctile("decode", "--pix-fmt", "gray16", "in.dcti", "out.png")
        self.assertEqual(self.read("out.png")[24:26], b"\x10\0")  # the depth and colour type
        self.refused("PNG cannot hold Y'CbCr", "decode", "--pix-fmt", "nv12", "in.dcti", "new.png")

    def test_the_summary_names_a_matrix_that_raw_video_cannot(self):
        coded = self.encode(bytes(12), "--size", "2x2", "--pix-fmt", "rgb24")
        done = self.dctile("decode", "--pix-fmt", "nv12", "-", "-", input=coded)
        self.assertIn("matrix bt601, limited range", done.stderr)


if __name__ == "__main__":
    unittest.main()
