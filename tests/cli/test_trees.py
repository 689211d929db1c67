#!/usr/bin/env python3
"""A folder as input: the tree keeps its shape, bad files are listed, and a second run resumes."""

import os
import unittest
from pathlib import Path

from support import CommandTest, Png, make_clip, make_png, scene


def picture(seed):
    return make_png(16, 8, scene(16, 8, 3, seed=seed))


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*"))


class Trees(CommandTest):
    def plant(self, files):
        for name, data in files.items():
            Path("in", name).parent.mkdir(parents=True, exist_ok=True)
            self.write(f"in/{name}", data)

    def test_a_tree_keeps_its_shape_both_ways(self):
        names = [f"{kind}/{i}" for kind in ("cat", "dog/small") for i in range(20)]
        self.plant({f"{name}.png": picture(i) for i, name in enumerate(names)})
        os.mkdir("in/empty")
        for source, target in ("in", "a"), ("in/", "b/"), ("./in//", "c"):
            self.dctile("encode", "--lossless", "--threads", "5", source, target)
            self.assertEqual(
                listing(target), [name.replace(".png", ".dcti") for name in listing("in")]
            )
        self.dctile("decode", "a", "back")
        self.assertEqual(listing("back"), listing("in"))
        for name in names:
            self.assertEqual(
                Png(self.read(f"back/{name}.png")).samples, Png(self.read(f"in/{name}.png")).samples
            )

    def test_odd_entries_are_neither_lost_nor_in_the_way(self):
        files = {
            "a.png": picture(1),
            "a.y4m": make_clip(2),
            "a.txt": b"label",
            "100%d.PNG": picture(2),
        }
        self.plant(files | {"bare": picture(3), "._a.png": b"\0\5", ".git/x.png": picture(4)})
        os.symlink("a.png", "in/link.png")
        os.symlink(".", "in/circle")
        os.mkfifo("in/pipe.png")
        for _ in range(2):
            said = self.dctile("encode", "in", "in/coded").stderr
            self.assertEqual(
                listing("in/coded"),
                ["100%d.dcti", "a.png.dcti", "a.y4m.dcti", "bare.dcti", "link.dcti"],
            )
            self.assertIn("3 of other types", said)

    def test_bad_files_are_listed_at_the_end_and_the_others_done(self):
        self.plant({"a/bad.png": picture(1)[:60], "a/good.png": picture(1), "b/empty.jpg": b""})
        os.symlink("nowhere", "in/gone.png")
        lines = self.dctile("encode", "in", "out", status=1).stderr.splitlines()
        self.assertEqual(lines[-4], "dctile: 3 of 4 files failed:")
        self.assertEqual(
            [line.split(": ")[1] for line in lines[-3:]],
            ["in/gone.png", "in/a/bad.png", "in/b/empty.jpg"],
        )
        self.assertEqual(listing("out"), ["a", "a/good.dcti", "b"])

    def test_a_second_run_does_only_what_is_missing_cut_or_older(self):
        self.plant({f"{i}.png": picture(i) for i in range(5)})
        self.dctile("encode", "in", "out")
        wanted = [self.read(f"out/{i}.dcti") for i in range(5)]
        os.remove("out/0.dcti")
        self.write("out/1.dcti", wanted[1][:-1])
        os.utime("out/2.dcti", (0, 0))
        self.assertRegex(self.dctile("encode", "in", "out").stderr, "3 files.* 2 done before")
        self.assertEqual([self.read(f"out/{i}.dcti") for i in range(5)], wanted)
        self.assertIn("5 files", self.dctile("encode", "--force", "in", "out").stderr)

    def test_wrong_operands_name_their_cause(self):
        os.mkdir("in")
        self.refused("must be a folder", "encode", "in", self.write("a.dcti", b"x"))
        self.refused("must be a folder", "encode", "in", "-")
        self.assertIn("no file to convert", self.dctile("encode", "in", "out", status=1).stderr)


if __name__ == "__main__":
    unittest.main(verbosity=2)
