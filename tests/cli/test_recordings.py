"""Input that cannot be read again: the output grows, and keeps every whole frame."""

import os
import signal
import time
import unittest

from support import HANG_SECONDS, CommandTest, make_clip

CLIP = make_clip(3)


class Recordings(CommandTest):
    def setUp(self):
        super().setUp()
        self.coded = self.encode(CLIP)

    def record(self, *options, **process_options):
        """Sends three frames and most of a fourth, and waits for the three to be written."""
        process = self.start("encode", *options, "-", "out.dcti", **process_options)
        process.stdin.write(make_clip(4)[:-100])
        deadline = time.monotonic() + HANG_SECONDS
        while not (os.path.exists("out.dcti") and self.read("out.dcti") == self.coded):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
        return process

    def test_it_is_read_while_it_grows_and_survives_any_signal(self):
        def heed_signals():  # whatever started the tests may have them ignored
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.signal(signal.SIGHUP, signal.SIG_DFL)

        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL:
            process = self.record(preexec_fn=heed_signals)
            self.assertEqual(self.json("info", "out.dcti")["frame_count"], 3)
            process.send_signal(number)
            self.assertEqual(process.wait(HANG_SECONDS), -number)
            self.assertEqual((self.files(), self.read("out.dcti")), (["out.dcti"], self.coded))
            os.remove("out.dcti")

    def test_a_frame_that_is_still_being_written_is_no_damage(self):
        process = self.record()
        with open("out.dcti", "ab") as file:
            file.write(self.coded[:100])
        self.assertEqual(self.dctile("decode", "out.dcti", "-").stdout, self.decode(self.coded))
        process.kill()
        process.wait(HANG_SECONDS)
        self.dctile("decode", "out.dcti", "-", status=1)

    def test_an_ignored_hangup_stays_ignored(self):
        process = self.record(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        process.send_signal(signal.SIGHUP)
        process.stdin.write(make_clip(4)[-100:])
        process.stdin.close()
        self.assertEqual(process.wait(HANG_SECONDS), 0)
        self.assertEqual(self.read("out.dcti"), self.encode(make_clip(4)))

    def test_a_source_that_dies_leaves_the_whole_frames_in_either_direction(self):
        done = self.dctile("encode", "-", "out.dcti", input=make_clip(4)[:-1], status=1)
        self.assertRegex(done.stderr, "(?s)(?=.*inside frame 3).*keeps the 3 whole frames")
        self.assertEqual(self.read("out.dcti"), self.coded)
        self.dctile("decode", "-", "out.y4m", input=self.coded + self.coded[:99], status=1)
        self.assertEqual(self.read("out.y4m"), self.decode(self.coded))

    def test_a_fifo_is_a_recording_and_a_redirected_file_is_not(self):
        os.mkfifo("fifo")
        process = self.start("encode", "fifo", "out.dcti")
        self.write("fifo", make_clip(4)[:-1])
        self.assertEqual((process.wait(HANG_SECONDS), self.read("out.dcti")), (1, self.coded))
        with open(self.write("cut.y4m", CLIP[:-1]), "rb") as source:
            self.refused("inside frame 2", "encode", "-", "other.dcti", stdin=source)

    def test_older_files_of_the_name_are_kept_and_named(self):
        self.write("out.dcti", b"first")
        self.refused("inside frame 0", "encode", "-", "out.dcti", input=make_clip(1)[:-1])
        self.assertIn("out.older-1.dcti", self.dctile("encode", "-", "out.dcti", input=CLIP).stderr)
        self.dctile("encode", "-", "out.dcti", input=make_clip(1))
        self.assertEqual(
            [self.read(f"out{part}.dcti") for part in (".older-1", ".older-2", "")],
            [b"first", self.coded, self.encode(make_clip(1))],
        )

    def test_force_drops_the_older_file_only_after_success(self):
        self.write("out.dcti", b"first")
        self.dctile("encode", "--force", "-", "out.dcti", input=CLIP)
        self.assertEqual(self.files(), ["out.dcti"])
        self.dctile("encode", "--force", "-", "out.dcti", input=CLIP[:-1], status=1)
        self.assertEqual(self.read("out.older-1.dcti"), self.coded)


if __name__ == "__main__":
    unittest.main()
