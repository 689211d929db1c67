"""make_pictures.py still draws the pictures that data/ holds."""

import sys
import unittest

from script_case import SOURCE, ScriptCase, require_modules


class MakePictures(ScriptCase):
    def test_it_draws_the_pictures_in_data(self):
        self.run_program(sys.executable, SOURCE / "scripts" / "make_pictures.py", "new")
        # Releases of FreeType draw text a little differently, so the screenshot is only alike.
        for name, psnr in (("sample.png", "50"), ("screenshot.png", "15")):
            self.run_program("dctile", "psnr", "--min", psnr, SOURCE / "data" / name, f"new/{name}")


if __name__ == "__main__":
    require_modules("matplotlib", "numpy", "PIL")
    unittest.main()
