"""dctile-check: its table, and each reason for its exit status."""

import json
import shutil
import unittest

from script_case import SAMPLE, SOURCE, ScriptCase

CHECK = SOURCE / "tools" / "dctile-check"
TINY_CLIP = b"YUV4MPEG2 W8 H8 F25:1 Cmono\nFRAME\n" + bytes(range(64))


class Check(ScriptCase):
    def setUp(self):
        super().setUp()
        self.pictures = self.folder / "my pictures"
        self.pictures.mkdir()

    def check(self, *options, status=0, script=CHECK):
        done = self.run_program(script, *options, self.pictures, status=status)
        self.errors = done.stderr
        return [line.rsplit(maxsplit=4) for line in done.stdout.splitlines()[1:-1]]

    def test_table_has_the_size_and_psnr_of_dctile(self):
        shutil.copy(SAMPLE, self.pictures)
        rows = self.check("-q", "60,92.5", "--tune", "psnr", "--effort", "1")
        expected = []
        for quality in ("60", "92.5"):
            options = ("-q", quality, "--tune", "psnr", "--effort", "1")
            self.run_program("dctile", "encode", *options, SAMPLE, "a.dcti")
            report = self.run_program("dctile", "psnr", "--json", SAMPLE, "a.dcti").stdout
            size, psnr = (self.folder / "a.dcti").stat().st_size, json.loads(report)["average"]
            expected.append(["sample.png", quality, str(size), f"{psnr:.2f}", "ok"])
        self.assertEqual(rows, expected)

    def test_one_row_below_the_threshold_fails(self):
        shutil.copy(SAMPLE, self.pictures)
        rows = self.check("-q", "20,100", "--min-psnr", "45", status=1)
        self.assertEqual([row[-1] for row in rows], ["LOW", "ok"])

    def test_an_exact_round_trip_passes_any_threshold(self):
        flat = b"YUV4MPEG2 W8 H8 F25:1 Cmono\nFRAME\n" + bytes([128] * 64)
        (self.pictures / "flat.y4m").write_bytes(flat)
        self.assertEqual(self.check("--min-psnr", "200")[0][-2:], ["inf", "ok"])

    def test_pictures_are_found_under_any_name_and_other_files_are_left(self):
        for name in ("-q", "A B.Y4M", "no extension", "red\x1b[31m.y4m", "été.y4m"):
            (self.pictures / name).write_bytes(TINY_CLIP)
        (self.pictures / "notes.txt").write_text("not a picture")
        (self.pictures / "._A B.Y4M").write_text("what macOS leaves on other file systems")
        (self.pictures / "folder.png").mkdir()
        names = [row[0] for row in self.check()]
        self.assertEqual(names, ["-q", "A B.Y4M", "no extension", r"red\x1b[31m.y4m", "été.y4m"])

    def test_a_damaged_picture_fails_and_the_rest_are_still_checked(self):
        (self.pictures / "a.png").write_bytes(SAMPLE.read_bytes()[:1000])
        (self.pictures / "b.png").write_bytes(b"")
        (self.pictures / "c.y4m").write_bytes(TINY_CLIP)
        self.assertEqual([row[-1] for row in self.check(status=1)], ["FAILED", "FAILED", "ok"])
        self.assertIn("a.png", self.errors)
        self.assertIn("empty", self.errors)

    def test_back_ends_that_disagree_fail(self):
        (self.pictures / "a.y4m").write_bytes(TINY_CLIP)
        differ = '[ "$1" = verify ] && echo "the back ends differ" >&2 && exit 1'
        self.shell_script("dctile", f'{differ}\nexec "{shutil.which("dctile")}" "$@"')
        rows = self.check(status=1, script=shutil.copy(CHECK, self.folder))
        self.assertEqual(rows[0][-1], "DISAGREE")
        self.assertIn("the back ends differ", self.errors)

    def test_the_summary_says_whether_cuda_was_left_out(self):
        (self.pictures / "a.y4m").write_bytes(TINY_CLIP)
        verified = self.run_program("dctile", "verify", self.pictures / "a.y4m").stdout
        summary = self.run_program(CHECK, self.pictures).stdout.splitlines()[-1]
        self.assertTrue(summary.startswith("1 of 1 reach 30 dB"), summary)
        self.assertEqual("CUDA was not tried" in summary, "reference/CUDA" not in verified)

    def test_nothing_to_check_is_a_failure(self):
        self.check(status=1)
        self.assertIn("no PNG or Y4M file", self.errors)
        self.pictures.rmdir()
        self.check(status=1)
        self.assertIn("my pictures: No such file", self.errors)

    def test_wrong_usage(self):
        for options in (("-q", "101"), ("-q", "90,"), ("-q", "nan"), ("--min-psnr", "nan")):
            with self.subTest(options):
                self.check(*options, status=2)
                self.assertIn(options[1], self.errors)


if __name__ == "__main__":
    unittest.main()
