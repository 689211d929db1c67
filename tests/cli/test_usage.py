"""Help, wrong usage, and what appears on a terminal."""

import contextlib
import os
import pty
import re
import unittest
from pathlib import Path

from support import HANG_SECONDS, CommandTest, make_clip

COMMANDS = "encode", "decode", "copy", "psnr", "verify", "info", "filter"


class Usage(CommandTest):
    def test_help_has_examples_and_the_manual_has_every_option(self):
        manual = Path(os.environ["DCTILE_SOURCE"], "docs/cli.md").read_text()
        overview = self.dctile("--help").stdout.decode()
        offered = {"--version"}
        for command in COMMANDS:
            text = self.dctile(command, "--help").stdout.decode()
            self.assertIn(f"  {command} ", overview)
            self.assertRegex(text, f"Examples:\n  dctile {command} ")
            offered |= set(re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)", text))
        self.assertEqual(set(re.findall(r"`(?:-\w, )?(--[a-z-]+)", manual)), offered)

    def test_version_names_the_back_ends(self):
        text = self.dctile("--version").stdout.decode()
        self.assertRegex(text, r"\Adctile \d+\.\d+\.\d+.*\nback ends: reference, cpu.*\nCUDA")

    def test_wrong_usage_exits_with_2_and_says_why(self):
        cases = {
            "": "Usage",
            "squash a b": "'squash' is not a command",
            "encode a": "usage: dctile encode",
            "info a b": "usage: dctile info",
            "encode --region 1x1+0+0 a b": "encode has no option --region",
            "decode -q 5 a b": "decode has no option -q",
            "encode a b -q": "-q needs a value",
            "encode --lossless=1 a b": "takes no value",
            "encode -q 101 a b": "--quality takes .*0 to 100.*'101'",
            "encode -q nan a b": "--quality",
            "encode -q 9,5 a b": "--quality",
            "encode --effort 4 a b": r"takes 1\|2\|3",
            "encode --block 8,12 a b": "--block",
            "encode --max-bytes -1 a b": "--max-bytes",
            "encode --max-bytes 99999999999999999999 a b": "--max-bytes",
            "encode --frames 5:5 a b": "--frames",
            "encode --size 0x4 --pix-fmt gray a b": "--size",
            "encode --size 4x4 --pix-fmt yuv411p a b": "--pix-fmt",
            "encode --size 4x4 a b": "both --size and --pix-fmt",
            "encode --lossless -q 50 a b": "exclude each other",
            "encode --psnr 40 --lossless a b": "exclude each other",
            "decode --scale 1/3 a b": "--scale",
            "decode --region 4x4 a b": "--region",
            "decode a b.jpg": "--format",
            "decode --pix-fmt x2rgb10be a b": "--pix-fmt",
            "filter a b": "--lowpass or --highpass",
            "filter --lowpass 2 a b": "--lowpass",
            "psnr - -": "only one",
        }
        for line, cause in cases.items():
            with self.subTest(line):
                self.assertEqual(self.refused(cause, *line.split(), status=2).stdout, b"")

    def test_names_stay_text(self):
        name = os.fsdecode(b'-\x1b[2J\n"\\%s\xff\xc2\x9b caf\xc3\xa9')
        shown = r'-\x1b[2J\x0a"\%s\xff\xc2\x9b café'
        self.assertIn(shown, self.dctile("encode", "--", name, "out", status=1).stderr)
        self.assertIn(shown, self.dctile("encode", "--", "-", name, input=make_clip(1)).stderr)
        self.assertIn(shown, self.dctile("info", "--", name).stdout.decode())
        self.assertEqual(self.json("info", "--", name)["file"], name.replace("\udcff", "\ufffd"))
        self.write("two.y4m", make_clip(2))
        failed = self.json("psnr", "--", name, "two.y4m", status=1)
        self.assertIn(name.replace("\udcff", "\ufffd"), failed["error"])


class Terminal(CommandTest):
    def on_terminal(self, *arguments, stream="stderr"):
        controller, terminal = pty.openpty()
        process = self.start(*arguments, **{stream: terminal})
        os.close(terminal)
        shown = b""
        # Linux reports the end of a terminal's output as an error.
        with open(controller, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while part := screen.read(4096):
                shown += part
        process.wait(HANG_SECONDS)
        return process, shown.decode()

    def test_progress_appears_only_on_a_terminal(self):
        arguments = "encode", self.write("in.y4m", make_clip(5)), "out.dcti"
        shown = self.on_terminal(*arguments)[1]
        self.assertRegex(shown, r"frame 1 of 5, [\d.]+ frames/s, \d+:\d\d left")
        self.assertIn("\r\x1b[Kdctile: out.dcti: 5 frames", shown)
        self.assertEqual(self.on_terminal(*arguments, "--quiet")[1], "")
        self.assertNotIn("\r", self.dctile(*arguments).stderr)

    def test_binary_data_is_kept_off_a_terminal(self):
        self.write("in.y4m", make_clip(1))
        process, shown = self.on_terminal("encode", "in.y4m", "-", stream="stdout")
        self.assertEqual((process.returncode, shown), (1, ""))
        self.assertIn(b"is a terminal", process.stderr.read())


if __name__ == "__main__":
    unittest.main()
