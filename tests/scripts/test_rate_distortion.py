"""rate_distortion.py: BD-rates of curves with known answers, and sweeps of the real codec."""

import json
import math
import shutil
import sys
import unittest

from script_case import SAMPLE, SOURCE, ScriptCase, read_csv, require_modules

HEADER = "codec,image,bytes,pixels,psnr_rgb\n"


def curve(codec, size_at, scores=range(30, 46, 2), image="a"):
    return "".join(f"{codec},{image},{size_at(score)},1000,{score}\n" for score in scores)


def anchor_size(score):
    return 2 ** (score / 4)


ANCHOR = curve("jpeg444", anchor_size)
HALF = curve("half", lambda score: anchor_size(score) / 2, scores=range(31, 45, 3))


class RateDistortion(ScriptCase):
    def script(self, *arguments, status=0):
        script = SOURCE / "scripts" / "rate_distortion.py"
        return self.run_program(sys.executable, script, *arguments, status=status)

    def table(self, *arguments):
        lines = self.script("compare", *arguments).stdout.splitlines()[2:]
        return {line.split()[0]: line.split()[1:] for line in lines}


class Compare(RateDistortion):
    def compare(self, text, *options):
        (self.folder / "a.csv").write_bytes(text.encode())
        return self.table("a.csv", *options)

    def test_half_the_bytes_is_minus_50_percent(self):
        self.assertEqual(self.compare(HEADER + ANCHOR + HALF)["half"][0], "-50.0")

    def test_only_the_range_that_both_curves_cover_counts(self):
        def size(score):
            return anchor_size(score) * math.exp((score - 36) / 10)

        text = HEADER + ANCHOR + curve("steep", size, scores=range(36, 46))
        self.assertEqual(self.compare(text)["steep"][0], f"{100 * math.expm1(0.3):+.1f}")
        narrow = self.compare(text, "--range", "36", "38")
        self.assertEqual(narrow["steep"][0], f"{100 * math.expm1(0.1):+.1f}")

    def test_pictures_are_averaged_and_those_without_overlap_are_counted_out(self):
        text = HEADER + ANCHOR + HALF
        text += curve("jpeg444", anchor_size, image="b") + curve("half", anchor_size, image="b")
        text += curve("jpeg444", anchor_size, image="c")
        text += curve("half", anchor_size, scores=(50, 60), image="c")
        self.assertEqual(self.compare(text)["half"], ["-25.0", "-50.0", "+0.0", "2", "of", "3"])

    def test_beaten_lossless_and_unscored_points_are_left_out(self):
        extra = "half,a,99999,1000,35\nhalf,a,99999,1000,37\nhalf,a,9,1000,inf\nhalf,a,9,1000,\n"
        self.assertEqual(self.compare(HEADER + ANCHOR + extra + HALF)["half"][0], "-50.0")

    def test_a_file_as_a_spreadsheet_saves_it(self):
        text = "\ufeff" + (HEADER + ANCHOR + HALF + ",,,,\n\n").replace("\n", "\r\n")
        self.assertEqual(self.compare(text)["half"][0], "-50.0")

    def test_the_plot_names_the_chosen_codecs(self):
        text = HEADER + ANCHOR + HALF + curve("other", anchor_size)
        self.compare(text, "--codecs", "half", "--plot", "curves.svg")
        plot = (self.folder / "curves.svg").read_text()
        self.assertEqual([name in plot for name in ("jpeg444", "half", "other")], [1, 1, 0])

    def test_errors_name_the_cause(self):
        cases = {
            "no column psnr_rgb": "codec,image,bytes,pixels\n",
            "line 2": HEADER + "jpeg444,a,many,1000,30\n",
            "line 3": HEADER + "jpeg444,a,5,1000,30\njpeg444,a,0,1000,31\n",
            "no psnr_rgb curve of jpeg444; found: half": HEADER + HALF,
        }
        for message, text in cases.items():
            (self.folder / "a.csv").write_text(text)
            self.assertIn(message, self.script("compare", "a.csv", status=1).stderr)


class Measure(RateDistortion):
    def measure(self, *options):
        self.script("measure", *options)
        return read_csv(self.folder / "out.csv")

    def test_pictures_give_what_dctile_gives_and_beat_jpeg(self):
        shutil.copy(SAMPLE, self.folder / 'a, "b".PNG')
        scorer = self.shell_script("scorer", 'cmp -s "$1" "$2" || echo 71.5')
        options = ("--tune", "psnr", "--with-anchor", "--ssimulacra2", scorer)
        rows = self.measure(".", "out.csv", *options, "--quality", "50", "75", "90")

        self.run_program("dctile", "encode", "--tune", "psnr", "-q", "50", SAMPLE, "a.dcti")
        report = json.loads(self.run_program("dctile", "psnr", "--json", SAMPLE, "a.dcti").stdout)
        first = rows[0]
        self.assertEqual((first["codec"], first["image"]), ("dctile_psnr_e2", 'a, "b"'))
        self.assertEqual(int(first["bytes"]), (self.folder / "a.dcti").stat().st_size)
        self.assertAlmostEqual(float(first["psnr_rgb"]), report["average"], places=3)
        self.assertEqual((first["pixels"], first["ssimulacra2"]), ("170000", "71.5000"))
        self.assertLess(float(self.table("out.csv")["dctile_psnr_e2"][0]), 0)

    @unittest.skipUnless(shutil.which("ffmpeg"), "needs ffmpeg")
    def test_a_picture_as_video_beats_prores(self):
        options = ("--pix-fmt", "yuv422p10le", "--tune", "psnr", "--with-anchor")
        rows = self.measure(SAMPLE, "out.csv", *options, "--quality", "85", "95", "99")
        self.assertEqual({row["format"] for row in rows}, {"yuv422p10le"})
        for row in rows:
            y, u, v, pooled = (10 ** (-float(row[f"psnr_{p}"]) / 10) for p in (*"yuv", "yuv"))
            self.assertAlmostEqual((2 * y + u + v) / 4 / pooled, 1, places=3)
        table = self.table("out.csv", "--metric", "psnr_yuv")
        self.assertLess(float(table["dctile_psnr_e2"][0]), 0)

    @unittest.skipUnless(shutil.which("ffprobe"), "needs ffprobe")
    def test_a_clip_counts_the_pixels_of_all_frames(self):
        frame = b"FRAME\n" + bytes(i * 7 % 256 for i in range(16 * 16 * 3 // 2))
        (self.folder / "clip.y4m").write_bytes(b"YUV4MPEG2 W16 H16 F25:1\n" + 3 * frame)
        (row,) = self.measure("clip.y4m", "out.csv", "--quality", "50")
        self.assertEqual((row["format"], row["image"], row["pixels"]), ("yuv420p", "clip", "768"))

    def test_a_failure_names_the_cause_and_keeps_the_old_figures(self):
        (self.folder / "out.csv").write_text("old")
        (self.folder / "empty").mkdir()
        (self.folder / "cut.png").write_bytes(SAMPLE.read_bytes()[:1000])
        cases = {
            "no PNG or Y4M file": ("empty", "out.csv"),
            "No such file": ("missing", "out.csv"),
            "cut.png": (".", "out.csv"),
            "quality": (SAMPLE, "out.csv", "--quality", "101"),
            "must be a .csv file": (SAMPLE, "cut.png"),
        }
        for message, arguments in cases.items():
            self.assertIn(message, self.script("measure", *arguments, status=1).stderr)
        self.assertEqual((self.folder / "out.csv").read_text(), "old")


if __name__ == "__main__":
    require_modules("matplotlib", "numpy", "PIL", "scipy")
    unittest.main()
