"""Outputs appear whole or not at all, and replace nothing that would be missed."""

import os
import resource
import signal
import stat
import subprocess
import time
import unittest

from support import HANG_SECONDS, CommandTest, chunk, make_clip, make_png

CLIP = make_clip(3)


class Outputs(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("in.y4m", CLIP)
        self.coded = self.encode(CLIP)

    def test_failure_keeps_the_old_file(self):
        self.write("out.dcti", b"old")
        self.refused("inside frame 2", "encode", self.write("cut", CLIP[:-1]), "out.dcti")
        self.assertEqual(self.read("out.dcti"), b"old")

    def test_a_full_disk_keeps_the_old_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.write("in.dcti", self.coded)
        for command, source, target in (
            ("encode", "in.y4m", "out.dcti"),
            ("decode", "in.dcti", "out.y4m"),
            ("decode", "in.dcti", "out.png"),
        ):
            self.write(target, b"old")
            self.refused(f"{target}: cannot write", command, source, target, preexec_fn=limit)
            self.assertEqual(self.read(target), b"old")
        self.refused("cannot write", "info", "--map", "out.png", "in.dcti", preexec_fn=limit)
        self.assertEqual(self.read("out.png"), b"old")

    def test_a_full_standard_output_is_a_failure(self):
        with open("/dev/full", "wb") as full:
            for command in ["encode", "in.y4m", "-"], ["psnr", "in.y4m", "in.y4m"]:
                self.refused("standard output: .*No space", *command, stdout=full)

    def test_a_closed_pipe_ends_the_run_though_the_input_is_open(self):
        process = self.start("encode", "-", "-", stdout=subprocess.PIPE)
        process.stdin.write(make_clip(1))
        process.stdout.read(1)
        process.stdout.close()
        process.stdin.write(CLIP[len(make_clip(1)) :])
        self.assertEqual(process.wait(HANG_SECONDS), 1)
        self.assertIn(b"standard output: cannot write: Broken pipe", process.stderr.read())

    def test_an_interrupt_leaves_only_the_old_file(self):
        os.truncate(self.write("in.raw", b""), 1 << 40)
        self.write("out.dcti", b"old")
        files = self.files()
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            process = self.start(
                *("encode", "--size", "1024x1024", "--pix-fmt", "gray", "in.raw", "out.dcti"),
                preexec_fn=lambda number=number: signal.signal(number, signal.SIG_DFL),
            )
            while self.files() == files and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(number)
            self.assertEqual(process.wait(HANG_SECONDS), -number)
            self.assertEqual((self.files(), self.read("out.dcti")), (files, b"old"))

    def test_another_type_is_replaced_only_by_force(self):
        self.write("in.dcti", self.coded)
        for command, source, old in (
            ("decode", "in.dcti", self.coded),
            ("encode", "in.y4m", CLIP),
            ("encode", "in.y4m", b"\xff\xd8\xff\xe0"),
            ("encode", "in.y4m", b"\0\0\0\x18ftypisom"),
        ):
            self.refused("--force", command, source, self.write("out", old))
            self.assertEqual(self.read("out"), old)
            self.dctile(command, "--force", source, "out")
            self.assertEqual(self.read("out"), self.dctile(command, source, "-").stdout)

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_a_replaced_file_keeps_its_owner_and_group(self):
        os.chown(self.write("out.dcti", b"old"), 1234, 5678)
        self.dctile("encode", "in.y4m", "out.dcti")
        self.assertEqual((os.stat("out.dcti").st_uid, os.stat("out.dcti").st_gid), (1234, 5678))

    def test_messages_do_not_reach_a_file_when_standard_error_is_closed(self):
        self.write("in.png", make_png(1, 1, [1, 2, 3], before=chunk(b"iCCP", b"bad")))
        subprocess.run("dctile encode in.png out.dcti <&- >&- 2>&-", shell=True, check=True)
        self.assertEqual(self.read("out.dcti"), self.encode(self.read("in.png")))

    def test_no_other_input_or_output_of_the_run_is_overwritten(self):
        os.mkdir("out")
        os.symlink("../b", "out/a.dcti")
        os.symlink("b.dcti", "out/c.dcti")
        names = [self.write(name, make_clip(count)) for count, name in enumerate("abc", 1)]
        done = self.dctile("encode", "--force", *names, "out", status=1)
        self.assertRegex(done.stderr, "(?s)a.dcti: .*the input.*c.dcti: .*another output")
        self.assertEqual(self.read("b"), make_clip(2))
        self.assertEqual(self.info(self.read("out/b.dcti"))["frame_count"], 2)

    def test_fifo_and_dev_null_are_written_in_place(self):
        os.mkfifo("fifo")
        process = self.start("encode", "in.y4m", "fifo")
        self.assertEqual(self.read("fifo"), self.coded)
        self.assertEqual(process.wait(HANG_SECONDS), 0)
        self.assertTrue(stat.S_ISFIFO(os.stat("fifo").st_mode))
        self.dctile("decode", "-", os.devnull, input=self.coded)
        self.assertTrue(stat.S_ISCHR(os.stat(os.devnull).st_mode))

    def test_redirected_standard_output_can_append(self):
        for target in "-", "/dev/stdout":
            with open("all.dcti", "ab") as output:
                self.dctile("encode", "in.y4m", target, stdout=output)
        self.assertEqual(self.read("all.dcti"), self.coded * 2)

    def test_links_and_permissions_survive(self):
        os.mkdir("store")
        os.symlink("real", "store/link")
        self.dctile("encode", "in.y4m", "store/link", umask=0o027)
        self.assertEqual(stat.S_IMODE(os.stat("store/real").st_mode), 0o640)
        os.chmod("store/real", 0o606)
        self.dctile("encode", "in.y4m", "store/link", umask=0o027)
        self.assertEqual(stat.S_IMODE(os.stat("store/real").st_mode), 0o606)
        self.assertEqual((os.readlink("store/link"), self.read("store/real")), ("real", self.coded))

    def test_longest_name_and_missing_folder(self):
        self.dctile("encode", "in.y4m", "n" * 255)
        self.assertEqual(self.read("n" * 255), self.coded)
        self.refused("none/out: cannot write: No such", "encode", "in.y4m", "none/out")

    def test_an_output_that_is_the_input_is_refused(self):
        same = "the same file as the input"
        self.write("clip", CLIP)
        os.link("clip", "hard")
        os.symlink("clip", "soft")
        for target in "./clip", "hard", "soft":
            self.refused(same, "encode", "clip", target)
        with open("clip", "rb") as source, open("clip", "ab") as target:
            self.refused(same, "encode", "-", "clip", stdin=source)
            self.refused(same, "encode", "clip", "-", stdout=target)
        self.assertEqual(self.read("clip"), CLIP)
        self.write("1.png", make_png(1, 1, [1, 2, 3]))
        self.refused(same, "filter", "--lowpass", 0, "%d.png", "./%d.png")
        self.refused(same, "filter", "--lowpass", 0, "1.png", ".")


if __name__ == "__main__":
    unittest.main()
