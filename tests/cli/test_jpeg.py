#!/usr/bin/env python3
"""JPEG as input, against what Pillow shows."""

import io
import itertools
import os
import struct
import unittest

from support import CommandTest, psnr, skip_file

try:
    from PIL import Image, ImageCms
except ImportError:
    skip_file("Pillow is not installed")

PHOTO = (
    Image.open(f"{os.environ['DCTILE_SOURCE']}/data/sample.png").convert("RGB").resize((203, 131))
)


def jpeg(image=PHOTO, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def shown(data):
    return Image.open(io.BytesIO(data)).convert("RGB").tobytes()


def ink_profile():
    """A printer's, whose only colour is a darkness that follows the cyan ink."""
    table = bytes(
        value
        for cyan, *_ in itertools.product((0, 1), repeat=4)
        for value in (255 - 200 * cyan, 128, 128)
    )
    identity = struct.pack(">9i", 65536, 0, 0, 0, 65536, 0, 0, 0, 65536)
    ramp = bytes(range(256))
    body = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + identity + ramp * 4 + table + ramp * 3
    head = struct.pack(
        ">I4xI4s4s4s12x4s", 144 + len(body), 0x02100000, b"prtr", b"CMYK", b"Lab ", b"acsp"
    )
    return head.ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(body)) + body


class Jpeg(CommandTest):
    def rgb(self, coded):
        return self.decode(coded, "--pix-fmt", "rgb24")

    def test_by_default_it_keeps_its_sampling_and_is_no_larger(self):
        for (sampling, name), quality in itertools.product(
            enumerate(["444", "422", "420"]), (20, 75, 98)
        ):
            data = jpeg(
                subsampling=sampling, quality=quality, progressive=quality == 75, optimize=True
            )
            coded = self.encode(data)
            self.assertEqual(self.info(coded)["sampling"], name)
            self.assertLessEqual(len(coded), len(data))
            self.assertGreater(psnr(self.rgb(coded), shown(data)), 31)
            self.assertEqual(
                coded == self.encode(data, "-q", "90"),
                len(self.encode(data, "-q", "90")) <= len(data),
            )
        for size in (1, 1), (7, 300):
            data = jpeg(PHOTO.resize(size).convert("L"), quality=5, optimize=True)
            self.assertLessEqual(len(self.encode(data)), len(data))

    def test_lossless_and_psnr_are_of_the_picture_as_it_is_shown(self):
        for image in PHOTO, PHOTO.convert("L"):
            data = jpeg(image)
            self.assert_same(self.rgb(self.encode(data, "--lossless")), shown(data))
            self.dctile("encode", "--psnr", "42", self.write("a.jpg", data), "a.dcti")
            self.dctile("psnr", "--min", "42", "a.jpg", "a.dcti")

    def test_inks_become_rgb_by_their_profile_if_they_have_one(self):
        inks = PHOTO.convert("CMYK")
        self.assertGreater(
            psnr(self.rgb(self.encode(jpeg(inks), "-q", "100")), shown(jpeg(inks))), 48
        )
        data = jpeg(inks, icc_profile=ink_profile())
        screen = ImageCms.createProfile("sRGB")
        wanted = ImageCms.profileToProfile(
            Image.open(io.BytesIO(data)), io.BytesIO(ink_profile()), screen, outputMode="RGB"
        )
        coded = self.encode(data, "-q", "100")
        self.assertGreater(psnr(self.rgb(coded), wanted.tobytes()), 45)
        self.assertNotIn("icc_bytes", self.info(coded))
        self.refused("CMYK", "encode", "--lossless", "-", "-", input=data)

    def test_its_metadata_reaches_a_png(self):
        exif = Image.Exif()
        exif.update({274: 6, 271: "A camera"})
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        data = jpeg(exif=exif, icc_profile=profile, dpi=(300, 300), comment="A note", xmp=b"<x/>")
        png = Image.open(io.BytesIO(self.decode(self.encode(data), "--format", "png")))
        self.assertEqual((png.info["icc_profile"], dict(png.getexif())), (profile, dict(exif)))
        self.assertEqual(
            (png.info["Comment"], png.info["xmp"], round(png.info["dpi"][0])),
            ("A note", b"<x/>", 300),
        )
        png = Image.open(io.BytesIO(self.decode(self.encode(data, "--strip"), "--format", "png")))
        self.assertEqual((dict(png.getexif()), png.text), ({274: 6}, {}))

    def test_files_as_cameras_save_them_give_one_clean_frame(self):
        data = jpeg()
        wanted = self.encode(data, "-q", "80")
        table = data.index(b"\xff\xdb")
        pair = jpeg(kind="MPO", save_all=True, append_images=[PHOTO.resize((50, 30))])
        for odd in data[:-2], data + b"a movie", data[:table] + b"\0\0" + data[table:], pair:
            self.assertEqual(self.encode(odd, "-q", "80"), wanted)
        self.assertEqual(self.encode(data * 3, "-q", "80"), wanted * 3)
        self.assertEqual(self.encode(data * 3, "-q", "80", "--frames", "2"), wanted)
        self.refused("not a JPEG", "encode", "-", "-", input=data * 2 + b"x" + data)

    def test_a_cut_file_is_refused_unless_it_is_to_be_concealed(self):
        for data in jpeg(), jpeg(progressive=True):
            for end in 3, 100, len(data) // 2, data.rindex(b"\xff\xda"):
                self.refused(
                    "a.jpg: cannot read this JPEG: .*truncated",
                    "encode",
                    self.write("a.jpg", data[:end]),
                    "a.dcti",
                )
            self.assertIn(
                "warning",
                self.dctile("encode", "--conceal", "-", "-", input=data[: len(data) // 2]).stderr,
            )
        self.refused("limit of 1000 pixels", "encode", "--max-pixels", "1k", "-", "-", input=jpeg())


if __name__ == "__main__":
    unittest.main(verbosity=2)
