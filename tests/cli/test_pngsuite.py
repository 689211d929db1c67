"""PngSuite, from the corpus: valid files keep their samples, and invalid ones are refused."""

import os
import unittest
from pathlib import Path

from support import CommandTest, Png, skip_file

SUITE = Path(os.environ.get("DCTILE_CORPUS", "/nonexistent"), "pngsuite").absolute()
CAUSES = {
    "xc1": "color type",
    "xc9": "color type",
    "xcr": "signature",
    "xcs": "IDAT: CRC",
    "xd0": "bit depth",
    "xd3": "bit depth",
    "xd9": "bit depth",
    "xdt": "no image data",
    "xhd": "IHDR: CRC",
    "xlf": "signature",
    "xs1": "signature",
    "xs2": "signature",
    "xs4": "signature",
    "xs7": "signature",
}


class PngSuite(CommandTest):
    def setUp(self):
        super().setUp()
        self.valid = sorted(SUITE.glob("[!x]*.png"))
        self.assertGreater(len(self.valid), 150)

    def test_lossless_keeps_every_sample(self):
        self.dctile("encode", "--lossless", *self.valid, "coded/")
        self.dctile("decode", *Path("coded").iterdir(), "decoded/")
        for path in self.valid:
            with self.subTest(path.name):
                before, after = Png(path.read_bytes()), Png(self.read(Path("decoded", path.name)))
                self.assert_same(after.samples, before.samples)
                for kind in b"gAMA", b"cHRM", b"eXIf":
                    self.assertEqual(after.chunks.get(kind), before.chunks.get(kind))

    def test_lossy_coding_has_no_complaint(self):
        self.assertEqual(self.dctile("encode", "--quiet", *self.valid, "coded/").stderr, "")
        self.assertEqual(
            self.dctile("decode", "--quiet", *Path("coded").iterdir(), "o/").stderr, ""
        )
        self.assertEqual(len(self.files("o")), len(self.valid))

    def test_invalid_files_are_refused_with_their_cause(self):
        invalid = sorted(SUITE.glob("x*.png"))
        self.assertEqual([path.name[:3] for path in invalid], list(CAUSES))
        for path in invalid:
            with self.subTest(path.name):
                self.refused(f"{path.name}: .*{CAUSES[path.name[:3]]}", "encode", path, "out")


if __name__ == "__main__":
    if not SUITE.is_dir():
        skip_file("DCTILE_CORPUS does not name a folder with pngsuite in it")
    unittest.main()
