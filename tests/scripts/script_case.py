"""What the tests of this folder share: a scratch folder, running a program, and reading CSV."""

import csv
import importlib.util
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ.get("DCTILE_SOURCE", Path(__file__).parents[2])).absolute()
SAMPLE = SOURCE / "data" / "sample.png"
SKIP = 77  # Automake's exit status


def skip_all(reason):
    print(f"skipped: {reason}")
    sys.exit(SKIP)


def require_modules(*names):
    for name in names:
        if importlib.util.find_spec(name) is None:
            skip_all(f"Python has no {name}")


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class ScriptCase(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def run_program(self, *command, status=0):
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        return done

    def shell_script(self, name, body):
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path
