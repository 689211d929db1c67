"""scripts/rtp_loss.py runs, and prints its table."""

import shutil
import subprocess
import sys
import unittest
from importlib.util import find_spec

from gstreamer import HANG_SECONDS
from plugin_case import SOURCE, PluginCase


@unittest.skipUnless(find_spec("numpy") and find_spec("PIL"), "Python has no numpy or no Pillow")
class Script(PluginCase):
    def run_script(self, *arguments):
        command = [sys.executable, SOURCE / "scripts/rtp_loss.py", ".", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)

    def test_it_prints_a_row_for_each_case(self):
        """The counts depend on chance and on the machine's load, so only their sense is checked."""
        shutil.copy(SOURCE / "data/sample.png", "a.png")
        self.assertIn("fewer than two PNG files", self.run_script().stderr)
        shutil.copy(SOURCE / "docs/map.png", "b.png")
        done = self.run_script("--frames", "6", "--only", "Defaults")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        rows = [line.split(" | ") for line in done.stdout.splitlines() if "Defaults" in line]
        self.assertEqual([row[1] for row in rows], ["1%", "0%", "5%"])
        for _, _, megabits, frames, old_rows, _, _ in rows:
            self.assertTrue(0 < int(megabits) < 140)
            self.assertLessEqual(int(frames), 6)
            self.assertGreaterEqual(float(old_rows[:-1]), (6 - int(frames)) / 6 * 100 - 0.1)


if __name__ == "__main__":
    unittest.main()
