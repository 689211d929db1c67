#!/usr/bin/env python3
"""MOV and Matroska: what comes through encode and decode, as stock ffmpeg sees it."""

import unittest

from movies import (
    HDR_TAGS,
    PRORES,
    RATE,
    SWEEP,
    MovieTest,
    ffmpeg,
    hashes,
    make_movie,
    need_ffmpeg,
    pixels,
    probe,
    side_data,
    sound,
    stream,
    tag,
    times,
)
from support import make_clip, noise, pack

MASTERING = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
HEVC = f"-c:v libx265 -pix_fmt yuv422p10le {HDR_TAGS} -x265-params log-level=none"
HEVC += f":master-display={MASTERING}:max-cll=1000,400"
DROPPING = r"-vf select=not(between(n\,10\,14)) -vsync passthrough"


def value(fraction):
    over, under = fraction.split("/")
    return int(over) / int(under)


class Containers(MovieTest):
    def assert_hdr(self, path):
        video = stream(path)
        colour = [video[f"color_{key}"] for key in ("primaries", "transfer", "space")]
        self.assertEqual(colour, ["bt2020", "smpte2084", "bt2020nc"], path)
        data = side_data(video)
        self.assertEqual((data["max_content"], data["max_average"]), (1000, 400))
        numbers = [
            value(data[key]) for key in ("red_x", "green_y", "max_luminance", "min_luminance")
        ]
        self.assert_near(numbers, [0.68, 0.69, 1000, 0.005], 1e-6)

    def test_an_hdr_clip_is_coded_cut_and_delivered_in_step_with_its_tags(self):
        make_movie("camera.mov", f"{HEVC} -timecode 10:00:00:00")
        for end in "mov", "mkv":
            self.dctile("encode", "--lossless", "camera.mov", f"master.{end}")
            self.dctile("copy", "--frames", "10:35", f"master.{end}", f"cut.{end}")
            piped = self.dctile("decode", "--format", "mkv", f"cut.{end}", "-").stdout
            ffmpeg("-i pipe:0 -c:v ffv1 -c:a copy out.mkv", input=piped)
            ffmpeg("-i pipe:0 out.mp4", input=piped)
            self.assertEqual(stream(f"master.{end}")["codec_tag_string"], "DCTI")
            for path in f"cut.{end}", "out.mkv", "out.mp4":
                self.assert_hdr(path)
                self.assertEqual(tag(stream(path), "timecode"), "10:00:00:10", path)
                self.assert_near(sorted(times(path)), [i / 25 for i in range(25)], 1e-6)
            cut = pixels("camera.mov", "yuv422p10le", "-vf trim=start_frame=10:end_frame=35")
            self.assert_same(pixels("out.mkv", "yuv422p10le"), cut)
            self.assert_same(
                sound("out.mkv"), sound("camera.mov")[RATE * 10 // 25 : RATE * 35 // 25]
            )

    def test_every_subcommand_reads_them(self):
        for name in self.master("a.mov"), self.master("a.mkv"):
            info = self.json("info", name)
            found = [info[key] for key in ("frame_count", "timecode", "other_streams", "transfer")]
            self.assertEqual(found, [50, "10:00:00:00", ["stream 1 (audio, pcm_s16le)"], 16])
            frame = info["frames"][7]
            self.assertEqual(self.read(name)[frame["offset"] :][:4], b"DCTI")
            self.assertGreater(self.json("psnr", "camera.mov", name)["average"], 40)
            self.dctile("verify", "--frames", "3", name)
            self.dctile("filter", "--lowpass", "0.5", name, "soft.mkv")
            self.dctile("encode", "--max-bytes", "1k", name, "proxy.mov")
            for made in "soft.mkv", "proxy.mov":
                self.assert_same(sound(made), sound("camera.mov"))

    def test_any_frame_is_reached_through_the_index(self):
        for name in "a.mov", "a.mkv":
            for rate in "25", "60000/1001":
                self.master(name, rate=rate, seconds=3)
                whole, size = self.decoded(name), 96 * 64 * 4
                for first in 1, 2, 30, 74:
                    part = self.decoded(name, "--frames", f"{first}:{first + 2}")
                    self.assert_same(part, whole[first * size :][: 2 * size])
        # The frames between are not read, so damage to their clusters does not matter.
        frames, data = self.json("info", "a.mkv")["frames"], bytearray(self.read("a.mkv"))
        data[frames[70]["offset"] - 30 : frames[80]["offset"]] = bytes(
            30 + frames[80]["offset"] - frames[70]["offset"]
        )
        self.write("a.mkv", data)
        self.assert_same(self.decoded("a.mkv", "--frames", "170"), whole[170 * size :][:size])

    def test_an_index_that_ends_at_the_first_frame_is_no_help_and_no_harm(self):
        self.master(
            "a.mkv",
            video=rf"{PRORES} -vf select=not(between(n\,1\,9)) -vsync passthrough",
            audio="",
        )
        self.assert_same(
            self.decoded("a.mkv", "--frames", "40"), self.decoded("a.mkv")[-96 * 64 * 4 :]
        )
        self.dctile("copy", "--frames", "0", "a.mkv", "one.mov")
        self.refused("the last frame is 0", "info", "--frames", "5", "one.mov")

    def test_irregular_times_come_through_every_type(self):
        make_movie("camera.mov", f"{PRORES} {DROPPING}", rate="30000/1001")
        for end in "mov", "mkv", "dcti":
            self.dctile("encode", "camera.mov", f"a.{end}")
            self.dctile("decode", f"a.{end}", "out.mkv")
            self.assert_near(times("out.mkv"), times("camera.mov"), 0.0006)
            self.dctile("copy", f"a.{end}", "back.mov")
            self.assert_near(times("back.mov"), times("camera.mov"), 1e-6)
            self.assertIn("5 repeated", self.dctile("decode", f"a.{end}", "out.y4m").stderr)
            size = 96 * 64 * 4
            self.assert_same(
                self.decoded(f"a.{end}", "--frames", "40"),
                self.decoded(f"a.{end}")[40 * size :][:size],
            )
        self.write("piped.mov", self.dctile("copy", "--format", "mov", "a.mov", "-").stdout)
        self.assert_near(times("piped.mov"), times("camera.mov"), 1e-6)

    def test_rotation_comes_through_every_type(self):
        make_movie("flat.mov", "-c:v ffv1 -pix_fmt yuv420p", audio="", seconds=0.1)
        for degrees in 90, 180, 270:
            self.dctile("encode", "--lossless", "--rotation", degrees, "flat.mov", "a.mov")
            self.assertEqual(-side_data(stream("a.mov"))["rotation"] % 360, degrees)
            turn = {90: "transpose=clock", 180: "hflip,vflip", 270: "transpose=cclock"}[degrees]
            for end in "mov", "mkv", "dcti":
                self.dctile("encode", "--lossless", "a.mov", f"b.{end}")
                self.assertEqual(self.json("info", f"b.{end}")["rotation"], degrees)
                self.dctile("decode", f"b.{end}", "out.mkv")
                self.assert_same(
                    pixels("out.mkv", "yuv420p"), pixels("flat.mov", "yuv420p", f"-vf {turn}")
                )
        self.assertIn("turned", self.dctile("decode", "a.mov", "out.y4m").stderr)

    def test_ffmpeg_reads_every_shape_from_decoded_matroska(self):
        names = "gray gray10le gray16le ya8 rgb24 rgba gbrp10le gbrap12le rgb48le rgba64le yuv420p"
        names += " yuv422p yuv444p yuva420p yuv420p10le yuv422p12le yuv444p16le yuva444p10le"
        for name in names.split():
            raw = ffmpeg(f"-f lavfi -i testsrc=s=37x21:d=0.08 -pix_fmt {name} -f rawvideo -")
            coded = self.encode(raw, "--lossless", "--size", "37x21", "--pix-fmt", name)
            self.write("out.mkv", self.decode(coded, "--format", "mkv"))
            self.assertEqual(stream("out.mkv")["pix_fmt"], name)
            self.assert_same(pixels("out.mkv", name), raw)

    def test_raw_input_states_its_fields_and_aspect_and_colours_have_names(self):
        options = "--size 32x16 --pix-fmt yuv420p --interlacing bottom-first --aspect 64:45"
        options += " --transfer hlg --primaries P3 --timecode 00:00:59;29 --frame-rate 30000/1001"
        self.write("in.yuv", pack(noise(2 * 32 * 24)))
        self.dctile("encode", *options.split(), "in.yuv", "a.mov")
        video = stream("a.mov")
        keys = "field_order", "sample_aspect_ratio", "color_transfer", "color_primaries"
        self.assertEqual([video[key] for key in keys], ["bb", "64:45", "arib-std-b67", "smpte432"])
        self.assertEqual(self.json("info", "a.mov")["frames"][1]["timecode"], "00:01:00;02")
        self.refused("--transfer takes", "encode", "--transfer", "p", "a.mov", "b.mov", status=2)

    def test_a_bitrate_is_shared_among_the_frames(self):
        clip = make_clip(2, 128, 64)
        self.assertEqual(
            self.encode(clip, "--bitrate", "0.4M"), self.encode(clip, "--max-bytes", "2k")
        )
        self.assertEqual(
            self.encode(clip, "--max-bytes", "1Ki"), self.encode(clip, "--max-bytes", 1024)
        )
        self.refused(
            "--bitrate must be at least", "encode", "--bitrate", "1k", "-", "-", input=clip
        )
        raw = "--size", "4x4", "--pix-fmt", "gray", "-", "-"
        self.refused("needs a --frame-rate", "encode", "--bitrate", "1M", *raw, input=bytes(16))
        for wrong in "0", "1.5", "M", "2Mx", "1e3k", "99999999T":
            self.refused("--bitrate takes", "encode", "--bitrate", wrong, "-", "-", status=2)

    def test_compressed_sound_keeps_its_packets_or_else_its_samples(self):
        for end, codec, kept in (
            ("mp4", "aac", "mov mkv"),
            ("mkv", "libopus", "mkv"),
            ("mkv", "flac", "mkv"),
        ):
            camera = make_movie(f"camera.{end}", "-c:v mpeg4", f"-c:a {codec}", signal=SWEEP)
            for kind in "mov", "mkv":
                self.dctile("encode", camera, f"a.{kind}")
                if kind in kept:
                    self.assertEqual(hashes(f"a.{kind}", "a"), hashes(camera, "a"))
                self.dctile("decode", f"a.{kind}", "out.mkv")
                self.assertEqual(times("out.mkv")[0], 0)
                heard = probe(camera, "-select_streams a -show_frames")["frames"][0]
                early = round((min(times(camera)) - float(heard["pts_time"])) * RATE)
                # Matroska's milliseconds may move the sound by one.
                ours, theirs = sound("out.mkv"), sound(camera)
                errors = [
                    max(abs(ours[i + shift] - theirs[i + early]) for i in range(RATE, RATE + 200))
                    for shift in range(-48, 49)
                ]
                self.assertLess(min(errors), 3, (codec, kind))

    def test_sound_that_begins_early_or_late_or_lasts_longer_is_kept_in_step(self):
        make_movie("plain.mov")
        for late in 0, 1:
            inputs = ["-i plain.mov", "-itsoffset 0.4 -i plain.mov"]
            ffmpeg(f"{' '.join(inputs)} -map {late}:v -map {1 - late}:a -c copy camera.mkv")
            self.dctile("encode", "camera.mkv", "a.mov")
            self.dctile("decode", "a.mov", "out.mkv")
            self.assertEqual(times("out.mkv")[0], 0.4 * late)
            silence = [] if late else [0] * (RATE * 4 // 10)
            self.assert_same(list(sound("out.mkv")), silence + list(sound("plain.mov")))

    def test_subtitles_chapters_and_text_are_kept_and_other_streams_named(self):
        self.write("s.srt", b"1\n00:00:00,500 --> 00:00:01,500\nHello\n")
        chapter = "[CHAPTER]\nTIMEBASE=1/1000\nSTART={}\nEND={}\ntitle={}\n"
        text = (
            ";FFMETADATA1\ntitle=Take\nreel=A1\n"
            + chapter.format(0, 1000, "a")
            + chapter.format(1000, 2000, "b")
        )
        self.write("tags.txt", text.encode())
        inputs = f"-i {make_movie('plain.mov')} -i s.srt -i tags.txt"
        ffmpeg(f"{inputs} -map 0:v -map 0:a -map 1 -map 0:v -map_metadata 2 -c copy camera.mkv")
        said = self.dctile("encode", "--frames", "5:", "camera.mkv", "a.mkv").stderr
        self.assertRegex(said, r"stream 3 \(video, prores\) is left out")
        self.assertIn(b"00:00:00,300 --> 00:00:01,300", ffmpeg("-i a.mkv -map 0:s -f srt -"))
        said = self.dctile("copy", "a.mkv", "a.mov").stderr
        self.assertRegex(said, r"stream 2 \(subtitle, subrip\) is left out")
        for path in "a.mkv", "a.mov":
            found = probe(path)
            self.assertEqual(
                [tag(found["format"], key) for key in ("title", "reel")], ["Take", "A1"]
            )
            self.assertEqual([float(each["start_time"]) for each in found["chapters"]], [0, 0.8])
        self.assertRegex(
            self.dctile("copy", "a.mov", "a.dcti").stderr, r"audio, pcm_s16le\) is left"
        )
        self.assertEqual(self.dctile("copy", "--no-sound", "--quiet", "a.mov", "a.dcti").stderr, "")

    def test_a_cameras_file_is_never_replaced_by_a_slip(self):
        self.master()
        self.write("other.mov", self.read("camera.mov"))
        self.refused("other video.*--force", "encode", "camera.mov", "other.mov")
        self.dctile("encode", "camera.mov", "master.mov")
        self.dctile("copy", "master.mov", "master.mkv")
        self.refused("other video.*--force", "decode", "master.mov", "master.mkv")
        self.refused(".dcti, .mov or .mkv", "encode", "camera.mov", "a.mp4", status=2)
        self.refused("not dctile's", "decode", "camera.mov", "out.mkv")
        self.dctile("encode", "camera.mov", "other.mov", "coded/")
        self.assertEqual(self.files("coded"), ["camera.mov", "other.mov"])
        self.assertEqual(self.read("coded/other.mov"), self.read("master.mov"))


if __name__ == "__main__":
    need_ffmpeg()
    unittest.main(verbosity=2)
