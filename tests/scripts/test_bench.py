"""dctile-bench without a GPU: its mosaic, its choice of quality and its output, never its times."""

import json
import unittest

from script_case import SOURCE, ScriptCase, read_csv, require_modules

DATA = SOURCE / "data"
SMALL = ("--size", "322x202", "--iterations", "1")


class Bench(ScriptCase):
    def bench(self, *arguments, status=0):
        return self.run_program("dctile-bench", *arguments, status=status)

    def rows(self, *arguments):
        self.bench(*SMALL, "--csv", "out.csv", DATA, *arguments)
        return read_csv(self.folder / "out.csv")

    def round_trip(self, picture, quality):
        options = ("--tune", "psnr", "--effort", "1", "-q", f"{quality:.1f}")
        self.run_program("dctile", "encode", *options, picture, "a.dcti")
        report = self.run_program("dctile", "psnr", "--json", picture, "a.dcti").stdout
        return json.loads(report)["average"]

    def test_the_mosaic_is_in_numeric_order_turned_repeated_and_cropped(self):
        import numpy as np
        from PIL import Image

        random = np.random.default_rng(1)
        (self.folder / "in").mkdir()
        shapes = {"1.png": (4, 6, 3), "2.PNG": (6, 4, 3), "9.png": (5, 7, 4), "10.png": (4, 6)}
        cells = []
        for name, shape in shapes.items():
            image = Image.fromarray(random.integers(256, size=shape, dtype=np.uint8))
            image.save(self.folder / "in" / name)
            cell = np.asarray(image.convert("RGB"))
            cells.append((np.rot90(cell) if shape[0] > shape[1] else cell)[:4, :6])
        rows = [np.hstack([cells[(3 * y + x) % 4] for x in range(3)]) for y in range(3)]

        self.bench("--size", "17x11", "--write", "mosaic.png", "in")
        with Image.open(self.folder / "mosaic.png") as mosaic:
            np.testing.assert_array_equal(mosaic, np.vstack(rows)[:11, :17])

    def test_the_quality_is_the_lowest_that_reaches_the_psnr(self):
        for kind, picture in (("rgb", "a.png"), ("yuv420p", "a.y4m"), ("p010", "a.y4m")):
            with self.subTest(kind):
                row = self.rows("--format", kind, "--effort", "1", "--psnr", "43", "cpu")[0]
                self.bench(*SMALL, "--format", kind, "--write", picture, DATA)
                quality = float(row["quality"])
                self.assertAlmostEqual(self.round_trip(picture, quality), float(row["psnr"]), 3)
                self.assertGreaterEqual(float(row["psnr"]), 43)
                self.assertLess(self.round_trip(picture, quality - 0.1), 43)

    def test_dctile_matches_the_psnr_of_jpeg(self):
        if "libjpeg-turbo" not in self.bench("--help").stdout:
            self.skipTest("built without libjpeg-turbo")
        rows = self.rows("cpu")
        jpeg = {row["format"]: float(row["psnr"]) for row in rows if row["codec"] == "turbojpeg"}
        self.assertEqual(set(jpeg), {"rgb", "rgb420", "yuv420p"})
        for row in rows:
            self.assertTrue(0 <= float(row["psnr"]) - jpeg[row["format"]] < 0.3, row)

    def test_every_thread_count_codes_alike(self):
        rows = self.rows("--quality", "80", "threads")
        self.assertEqual(rows[0]["setting"], "psnr e2 threads=1")
        self.assertEqual(len({(row["quality"], row["bpp"], row["psnr"]) for row in rows}), 1)

    def test_wrong_usage_names_the_value(self):
        wrong = {"--size": "0x9", "--format": "cmyk", "--effort": "4", "--tune": "ear"}
        for option, value in (wrong | {"--iterations": "0", "--quality": "nan"}).items():
            self.assertIn(f'"{value}"', self.bench(option, value, DATA, "cpu", status=2).stderr)
        self.assertIn('"warp"', self.bench(DATA, "warp", status=2).stderr)

    def test_bad_files_are_named(self):
        self.assertIn("no PNG file", self.bench(".", "cpu", status=1).stderr)
        (self.folder / "cut.png").write_bytes((DATA / "sample.png").read_bytes()[:1000])
        self.assertIn("cut.png", self.bench(".", "cpu", status=1).stderr)
        self.assertIn("no/a.csv", self.bench("--csv", "no/a.csv", DATA, "cpu", status=1).stderr)


if __name__ == "__main__":
    require_modules("numpy", "PIL")
    unittest.main()
