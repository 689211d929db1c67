"""dctile-bench on a GPU: every suite runs, and codes what the CPU codes. No time is judged."""

import subprocess
import unittest

from script_case import SOURCE, ScriptCase, read_csv, skip_all

BENCH = ("dctile-bench", "--size", "640x352", "--iterations", "2", "--effort", "1", SOURCE / "data")
CODING_SUITES = {"latency", "stages", "graph", "depth", "max-bytes", "noise", "partial"}
CODING_SUITES |= {"streams", "batch", "pinned", "cpu", "threads"}


class BenchOnGpu(ScriptCase):
    def test_every_suite_begins_with_the_same_coded_frame(self):
        self.run_program(*BENCH, "--format", "yuv420p", "--csv", "out.csv")
        first = {}
        for row in read_csv(self.folder / "out.csv"):
            first.setdefault(row["suite"], (row["quality"], row["bpp"], row["psnr"]))
        self.assertLessEqual(CODING_SUITES | {"transform", "workspace"}, set(first))
        for suite in CODING_SUITES:
            self.assertEqual(first[suite], first["cpu"], suite)


if __name__ == "__main__":
    refusal = subprocess.run([*BENCH, "once"], capture_output=True, text=True).stderr
    if "there is no GPU" in refusal or "not a suite of this build" in refusal:
        skip_all("no GPU, or a build without CUDA")
    unittest.main()
