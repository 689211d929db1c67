"""The elements give the command's bytes and pixels, for every format, property and description."""

import os
import re
import struct
import subprocess
import unittest
from pathlib import Path

from gstreamer import HANG_SECONDS, INTERLACED, TOP_FIRST, Pipeline
from plugin_case import SOURCE, PluginCase, camera, noise

# GStreamer's formats, and the command's names for them.
FORMATS = dict(
    pair.split(":")
    for pair in """
    I420:yuv420p I420_10LE:yuv420p10 I420_12LE:yuv420p12 Y42B:yuv422p I422_10LE:yuv422p10
    I422_12LE:yuv422p12 Y444:yuv444p Y444_10LE:yuv444p10 Y444_12LE:yuv444p12 Y444_16LE:yuv444p16
    A420:yuva420p A420_10LE:yuva420p10 A422_10LE:yuva422p10 A444_10LE:yuva444p10 NV12:nv12 NV16:nv16
    P010_10LE:p010 P012_LE:p012 P016_LE:p016 YUY2:yuyv422 UYVY:uyvy422 Y210:y210 Y212_LE:y212
    RGB:rgb24 BGR:bgr24 RGBA:rgba BGRA:bgra RGBA64_LE:rgba64 BGRA64_LE:bgra64 GBR:gbrp
    GBR_10LE:gbrp10 GBR_12LE:gbrp12 GBRA:gbrap GBRA_10LE:gbrap10 GBRA_12LE:gbrap12 GRAY8:gray
    GRAY16_LE:gray16 ARGB:argb ABGR:abgr RGBx:rgb0 BGRx:bgr0 xRGB:0rgb xBGR:0bgr v210:v210
    """.split()  # noqa: SIM905
)
REPACKED = ["AYUV", "ARGB64", "BGR10A2_LE", "r210", "NV21", "Y410", "I422_10BE"]
DECODER = "dctileparse ! dctiledec"


def words(samples):
    return struct.pack(f"<{len(samples)}H", *samples)


def pixels(frames):
    return b"".join(frame.data for frame in frames)


def fed(caps):
    return f"appsrc name=source format=time caps=video/x-raw,framerate=25/1,{caps}"


class Formats(PluginCase):
    def test_each_format_agrees_with_the_command(self):
        for name, pix_fmt in FORMATS.items():
            with self.subTest(name):
                coded = self.encode(f"{camera(2, name)} ! dctileenc")
                raw = self.dctile(f"decode --format raw --pix-fmt {pix_fmt} - -", coded)
                decoded = self.decode(coded, f"{DECODER} ! video/x-raw,format={name}")
                self.assertEqual(pixels(decoded), raw)

    def test_each_format_survives_lossless_at_an_odd_size(self):
        """GStreamer pads such rows, and its own converter says what the samples are."""
        for name in [*FORMATS, "YV12", "v216", "RGBP", "BGRP", *REPACKED]:
            with self.subTest(name):
                source = camera(1, name, (37, 19))
                common = "videoconvert dither=none chroma-mode=none ! video/x-raw,format=AYUV64"
                # The source has codes that SDI reserves, which only planes give back.
                back = "I422_10LE" if name == "v210" else name
                both = (
                    f"videoconvert ! dctileenc lossless=1 ! dctiledec ! video/x-raw,format={back}"
                )
                self.assertEqual(
                    pixels(self.run_pipeline(f"{source} ! {both} ! {common}")),
                    pixels(self.run_pipeline(f"{source} ! {common}")),
                )

    def test_planes_in_another_order_code_alike(self):
        for name, usual in [("YV12", "I420"), ("RGBP", "RGB"), ("BGRP", "RGB")]:
            coded = [self.encode(f"{camera(1, each)} ! dctileenc") for each in (name, usual)]
            self.assertEqual(*coded, name)

    def test_v216_is_uyvy(self):
        coded = self.encode(f"{camera(1, 'v216')} ! dctileenc lossless=true")
        raw = self.run_pipeline(camera(1, "v216"))[0].data
        planes = self.dctile("decode --format raw --pix-fmt yuv422p16 - -", coded)
        samples = struct.unpack(f"<{len(raw) // 2}H", raw)
        self.assertEqual(planes, words(samples[1::2] + samples[::4] + samples[2::4]))

    def test_strides_and_offsets_of_a_video_meta(self):
        packed = noise(20 * 10 * 3 // 2)
        rows = [packed[at : at + 20] for at in range(0, len(packed), 20)]
        padded = b"\xff" * 7 + b"".join(row.ljust(50, b"\xff") for row in rows[10:])
        padded += b"".join(row.ljust(33, b"\xff") for row in rows[:10])
        with Pipeline(f"{fed('format=NV12,width=20,height=10')} ! dctileenc lossless=1") as p:
            p.push(padded, planes=("NV12", 20, 10, [257, 7], [33, 50]))
            coded = p.play(1)[0].data
        self.assertEqual(self.dctile("decode --format raw --pix-fmt nv12 - -", coded), packed)

    def test_the_decoder_prefers_what_keeps_most(self):
        cases = [("yuv420p", "I420"), ("yuv422p10", "I422_10LE"), ("rgb24", "RGB")]
        cases += [("bgra", "RGBA"), ("ya8", "RGBA"), ("gray", "GRAY8"), ("yuv420p16", "P016_LE")]
        for pix_fmt, name in cases:
            coded = self.dctile(f"encode --size 2x2 --pix-fmt {pix_fmt} - -", bytes(48))
            self.assertEqual(self.decode(coded)[0].caps["format"], name)

    def test_ycbcr_decodes_to_rgb_on_request(self):
        coded = self.encode(f"{camera(1)} ! dctileenc")
        frame = self.decode(coded, f"{DECODER} ! video/x-raw,format=BGRx")[0]
        self.assertEqual(frame.data, self.dctile("decode --format raw --pix-fmt bgra - -", coded))
        self.assertRegex(frame.caps["colorimetry"], "^1:1:")  # full range, no matrix

    def test_any_frame_decodes_to_the_format_asked_for_and_says_what_it_is(self):
        for source, name, colorimetry in [
            ("I422_10LE", "NV12", "bt601"),
            ("I422_10LE", "GRAY8", "^1:"),
            ("I420", "I420_12LE", "bt601"),
            ("RGB", "v210", "^2:4:"),  # limited range, BT.601
            ("RGBA64_LE", "xRGB", "sRGB"),
        ]:
            coded = self.encode(f"{camera(1, source)} ! dctileenc")
            frame = self.decode(coded, f"{DECODER} ! video/x-raw,format={name}")[0]
            raw = self.dctile(f"decode --format raw --pix-fmt {FORMATS[name]} - -", coded)
            self.assertEqual(frame.data, raw, name)
            self.assertRegex(frame.caps["colorimetry"], colorimetry, name)

    def test_of_formats_that_lose_the_decoder_takes_the_one_that_loses_least(self):
        coded = self.encode(f"{camera(1, 'I422_10LE')} ! dctileenc")
        for offered, name in ("GRAY16_LE,NV12,P010_10LE", "P010_10LE"), ("NV12,UYVY", "UYVY"):
            frame = self.decode(coded, f"{DECODER} ! video/x-raw,format={{{offered}}}")[0]
            self.assertEqual(frame.caps["format"], name)

    def test_a_source_with_a_choice_gives_what_y4m_holds(self):
        coded = self.encode("videotestsrc num-buffers=1 ! dctileenc")
        self.assertEqual(self.headers(coded)[0]["pix_fmt"], "yuv420p")

    def test_buffers_that_contradict_their_caps_are_refused(self):
        for size, planes, cause in [
            (63, None, "too short"),
            (64, ("GRAY8", 8, 8, [0], [4]), "layout"),
        ]:
            with Pipeline(f"{fed('format=GRAY8,width=8,height=8')} ! dctileenc") as pipeline:
                pipeline.push(bytes(size), planes=planes)
                pipeline.play()
            self.assertIn(cause, pipeline.errors[0])

    def test_depths_that_gstreamer_lacks_are_widened(self):
        for pix_fmt, name, given, wanted in [
            ("gray12", "GRAY16_LE", [0, 1, 0x800, 0xFFF], [0, 0x10, 0x8008, 0xFFFF]),
            ("yuv444p9", "Y444_10LE", [32, 470, 256, 511] * 3, [64, 940, 512, 1022] * 3),
        ]:
            coded = self.dctile(
                f"encode --lossless --size 4x1 --pix-fmt {pix_fmt} - -", words(given)
            )
            frame = self.decode(coded)[0]
            self.assertEqual((frame.caps["format"], frame.data), (name, words(wanted)))

    def test_size_and_format_change_in_mid_stream(self):
        parts = [camera(2), camera(2, size=(128, 32)), camera(2, "RGB", (16, 200))]
        inputs = " ".join(f"{part} ! joined." for part in parts)
        coded = self.encode(f"{inputs} concat name=joined ! dctileenc lossless=true")
        frames, wanted = self.decode(coded), self.run_pipeline(f"{inputs} concat name=joined")
        self.assertEqual([frame.data for frame in frames], [frame.data for frame in wanted])
        shapes = [(frame.caps["format"], frame.caps["width"]) for frame in frames[::2]]
        self.assertEqual(shapes, [("I420", "64"), ("I420", "128"), ("RGB", "16")])
        for i, frame in enumerate(frames):
            self.assertAlmostEqual(frame.time, i * 10**9 // 30, delta=2)


class Descriptions(PluginCase):
    def test_caps_come_back(self):
        for fields in [
            "colorimetry=bt709,chroma-site=mpeg2,pixel-aspect-ratio=16/11,framerate=30000/1001",
            "colorimetry=bt2100-pq,chroma-site=cosited,interlace-mode=progressive",
            "colorimetry=1:4:7:1,chroma-site=jpeg",
            "interlace-mode=interleaved,field-order=top-field-first",
            "interlace-mode=interleaved,field-order=bottom-field-first",
        ]:
            with Pipeline(f"{fed('format=I420,width=8,height=8,' + fields)} ! dctileenc") as p:
                p.push(bytes(96), 0)
                coded = p.play(1)[0].data
            frame = self.decode(coded)[0]
            wanted = dict(field.split("=") for field in fields.split(","))
            self.assertEqual({name: frame.caps[name] for name in wanted}, wanted)
            self.assertEqual(bool(frame.flags & INTERLACED), "field-order" in fields)
            self.assertEqual(bool(frame.flags & TOP_FIRST), "top" in fields)

    def test_the_command_reads_the_description_and_the_order_of_a_buffer(self):
        caps = "format=I420,width=8,height=8,interlace-mode=interleaved,chroma-site=mpeg2,"
        with Pipeline(
            f"{fed(caps + 'colorimetry=1:3:5:1,pixel-aspect-ratio=4/3')} ! dctileenc"
        ) as p:
            p.push(bytes(96), 0, TOP_FIRST)
            header = self.dctile("decode --format y4m - -", p.play(1)[0].data).split(b"\n")[0]
        self.assertEqual(
            header, b"YUV4MPEG2 W8 H8 F25:1 It A4:3 C420mpeg2 XCOLORRANGE=FULL XDCTI=m1p1t1"
        )

    def test_each_buffer_of_mixed_interlacing_keeps_its_flags(self):
        given = [INTERLACED | TOP_FIRST, 0, INTERLACED, 0]
        caps = "format=I420,width=8,height=8,interlace-mode=mixed"
        with Pipeline(f"{fed(caps)} ! dctileenc ! dctiledec") as pipeline:
            for number, flags in enumerate(given):
                pipeline.push(bytes(96), number, flags)
            frames = pipeline.play(len(given))
        self.assertEqual([frame.flags & (INTERLACED | TOP_FIRST) for frame in frames], given)
        self.assertEqual(frames[-1].caps["interlace-mode"], "mixed")

    def test_what_is_unspecified_goes_by_the_coded_size(self):
        for height, colorimetry in [(576, "bt601"), (580, "bt709")]:
            coded = self.dctile(f"encode --size 8x{height} --pix-fmt nv12 - -", bytes(12 * height))
            caps = self.decode(coded, f"{DECODER} scale=1/2")[0].caps
            self.assertEqual((caps["colorimetry"], caps["chroma-site"]), (colorimetry, "jpeg"))


class Properties(PluginCase):
    def test_the_encoder_writes_the_bytes_of_the_command(self):
        source = camera(2, size=(96, 64), more=",framerate=25/1,chroma-site=jpeg,colorimetry=bt709")
        y4m = b"YUV4MPEG2 W96 H64 F25:1 Ip A1:1 C420jpeg XCOLORRANGE=LIMITED\n"
        y4m += b"".join(b"FRAME\n" + frame.data for frame in self.run_pipeline(source))
        seen = set()
        for given in [
            *("backend=reference threads=1", "quality=42.5", "lossless=true", "psnr=35"),
            *("max-bytes=900", "tune=psnr", "effort=1", "effort=3", "block=8+32", "block=16"),
            *("lossless=true pack=zlib", "range=full matrix=bt2020 primaries=9 transfer=16"),
            "frame-rate=30000/1001",
        ]:
            with self.subTest(given):
                options = re.sub(r"(\S+)=", r"--\1 ", given).replace(" true", "").replace("+", ",")
                wanted = self.dctile(
                    f"encode --matrix bt709 --primaries 1 --transfer 1 {options} - -", y4m
                )
                coded = self.encode(f"{source} ! dctileenc timestamps=false {given}")
                self.assertEqual(coded, wanted)
                self.assertNotIn(coded, seen)
                seen.add(coded)

    def test_sampling_and_lossy_alpha(self):
        source = camera(1, "RGBA").replace(
            "videotestsrc", "videotestsrc pattern=ball background-color=0x40123456"
        )
        raw = pixels(self.run_pipeline(source))
        for given, options in [
            ("sampling=420", "--sampling 420"),
            (
                "sampling=422 range=limited matrix=bt709",
                "--sampling 422 --range limited --matrix bt709",
            ),
            ("lossy-alpha=true quality=0", "--lossy-alpha -q 0"),
        ]:
            wanted = self.dctile(f"encode --size 64x48 --pix-fmt rgba {options} - -", raw)
            coded = self.encode(f"{source} ! dctileenc {given}")
            self.assertEqual(self.samples(coded), self.samples(wanted))

    def test_properties_change_while_playing(self):
        caps, raw = fed("format=GRAY8,width=64,height=64"), noise(64 * 64)
        with Pipeline(f"{caps} ! dctileenc name=encoder quality=95") as pipeline:
            for name, value, options in [
                ("quality", 95, "-q 95"),
                ("quality", 20, "-q 20"),
                ("quality", -1, ""),
                ("lossless", "true", "--lossless"),
            ]:
                pipeline.set("encoder", name, value)
                pipeline.push(raw)
                coded = pipeline.play(1)[0].data
                wanted = self.dctile(f"encode --size 64x64 --pix-fmt gray {options} - -", raw)
                self.assertEqual(self.samples(coded), self.samples(wanted))

    def test_scale_and_region(self):
        coded = self.encode(f"{camera(2, size=(256, 128))} ! dctileenc")
        for given in ["scale=1/2", "scale=1/8", "region=32x10+6+4", "scale=1/4 region=16x8+2+2"]:
            options = re.sub(r"(\S+)=", r"--\1 ", given)
            raw = self.dctile(f"decode --format raw {options} - -", coded)
            self.assertEqual(pixels(self.decode(coded, f"{DECODER} {given}")), raw, given)

    def test_gst_inspect_shows_every_property(self):
        for element in "dctileenc", "dctiledec":
            listing = subprocess.check_output(["gst-inspect-1.0", element], text=True)
            self.assertIn("threads", listing)
            self.assertNotIn("Unknown type", listing)

    def test_wrong_settings_name_the_cause(self):
        for given, cause in [
            ("lossless=true psnr=40", "lossless excludes psnr"),
            ("sampling=444", "64x48 I420: sampling is for RGB"),
            ("max-bytes=10", r"max-bytes must be at least \d+"),
            ("backend=cuda device=999", "CUDA|out of range"),
            ("! dctiledec region=8x8", r"must be WxH\+X\+Y, not '8x8'"),
            ("! dctiledec region=8x8+60+0", "region leaves the frame.*64x48"),
            ("! dctiledec max-pixels=3071", "64x48; see max-pixels"),
        ]:
            self.assertRegex(self.failure(f"{camera(1)} ! dctileenc {given}"), cause)


class Manual(PluginCase):
    def test_the_pipelines_run_and_leak_nothing(self):
        page = (SOURCE / "docs/pipelines.md").read_text()
        (script,) = re.findall(r"```sh\n(gst-launch.*?)```", page, re.DOTALL)
        script = script.replace("autovideosink", "fakesink")
        tracing = {"GST_TRACERS": "leaks", "GST_DEBUG": "GST_TRACER:7"}
        done = subprocess.run(
            ["bash", "-ec", script],
            env=os.environ | tracing,
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("object-alive.class", done.stderr)  # the tracer ran
        self.assertEqual(re.findall(r"object-alive, type-name=\(string\)(\w+)", done.stderr), [])
        self.assertEqual(len(self.headers(Path("clip.dcti").read_bytes())), 30)
        self.assertEqual(len(self.headers(Path("small.dcti").read_bytes())), 30)


if __name__ == "__main__":
    unittest.main()
