"""The shell examples of the README, docs/cli.md, the man page and the help, as they are written."""

import re
import shutil
import unittest
from pathlib import Path

from manual_case import SOURCE, ManualCase, code_blocks, require_programs, tool_help


class Pages(ManualCase):
    def setUp(self):
        super().setUp()
        (self.folder / "scans").mkdir()
        for name in "photo.png", "scans/one.png", "scans/two.png", "shot0001.png", "shot0002.png":
            shutil.copy(SOURCE / "data" / "sample.png", self.folder / name)
        # It takes in the same stream, with no window to close.
        self.make_clip("-c:v mpeg4 camera.mov", "64x48", 50)
        self.stand_in("ffplay", 'exec ffmpeg -v error -xerror -i "$1" -f null -')

    def make_clips(self, size, frames):
        self.make_clip("-c:v mpeg4 clip.mp4", size, frames)
        self.shell("ffmpeg -v error -i clip.mp4 clip.y4m")

    def run_page(self, page):
        self.make_clips("64x48", 510)
        # .ci/run runs the README's scripts, and one of them is what runs this test.
        blocks = [code for _, code in code_blocks(page) if not code.startswith("scripts/")]
        self.assertTrue(blocks)
        for code in blocks:
            self.shell(code)

    def test_readme(self):
        self.run_page("README.md")

    def test_command_line(self):
        self.run_page("docs/cli.md")

    def test_video(self):
        self.run_page("docs/video.md")

    def test_the_command_line_page_shows_what_psnr_prints(self):
        def frame(luma, chroma):
            return b"FRAME\n" + bytes([luma] * 256 + [chroma] * 128)

        start = b"YUV4MPEG2 W16 H16 F25:1\n" + frame(100, 128)
        (self.folder / "a.y4m").write_bytes(start + frame(100, 128))
        (self.folder / "b.y4m").write_bytes(start + frame(110, 130))
        sessions = [code for _, code in code_blocks("docs/cli.md", "") if code.startswith("$ ")]
        self.assertTrue(sessions)
        for session in sessions:
            command, printed = session.removeprefix("$ ").split("\n", 1)
            self.assertEqual(self.shell(command), printed)

    def test_overview(self):
        self.shell(tool_help().split("Examples:\n")[1].split("\n\n")[0])

    def test_man_page(self):
        self.make_clips("768x424", 101)  # room for the examples' region and frame numbers
        self.make_clip("-pix_fmt nv12 -f rawvideo in.yuv", "1920x1080", 1)
        self.make_clip("-pix_fmt yuv420p10le -f rawvideo a.yuv", "1920x1080", 1)
        shutil.copy(self.folder / "a.yuv", self.folder / "b.yuv")
        self.shell("dctile encode camera.mov one.mov; cp one.mov two.mov")
        self.shell("dctile encode clip.y4m clip.dcti; dctile copy one.mov crashed.mkv")
        source = Path("share/dctile.1").read_text()
        examples = "".join(re.findall(r"^\.EX\n(.*?)^\.EE$", source, re.M | re.S))
        commands = examples.replace(r"\-", "-").replace(r"\(aq", "'").splitlines()
        self.assertTrue(commands)
        has_gpu = "CUDA device 0" in self.shell("dctile --version")
        for command in commands:
            if "--backend cuda" in command and not has_gpu:
                done = self.try_shell(command)
                self.assertEqual(done.returncode, 1, done.stderr)
                self.assertIn("CUDA", done.stderr)
            else:
                self.shell(command)


if __name__ == "__main__":
    require_programs("ffmpeg", "jq")
    unittest.main()
