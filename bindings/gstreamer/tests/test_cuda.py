#!/usr/bin/env python3
"""Buffers in CUDA memory give the CPU's bytes and samples. It needs a GPU and nvcodec."""

import subprocess
import sys
import unittest

from plugin_case import PluginCase, camera

CUDA = "video/x-raw(memory:CUDAMemory)"
FORMATS = "NV12 P010_10LE I420 YV12 I422_10LE Y444 Y444_16LE UYVY BGRx RGBA RGB GBR"
SIZE = 320, 180


class OnCuda(PluginCase):
    def test_every_format_is_coded_where_it_lies(self):
        for name in FORMATS.split():
            source = camera(5, name, SIZE)
            coded = self.encode(f"{source} ! dctileenc backend=cpu")
            self.assertEqual(
                self.encode(f"{source} ! cudaupload ! {CUDA} ! dctileenc"), coded, name
            )
            start, end = (
                f"{self.reading(coded)} ! dctileparse ! dctiledec",
                "dctileenc lossless=true",
            )
            wanted = self.encode(
                f"{start} backend=cpu ! video/x-raw,format={name} ! {end} backend=cpu"
            )
            middle = f"{CUDA},format={name}"
            self.assertEqual(self.encode(f"{start} ! {middle} ! {end}"), wanted, name)
            downloaded = f"{middle} ! cudadownload ! video/x-raw ! {end} backend=cpu"
            self.assertEqual(self.encode(f"{start} ! {downloaded}"), wanted, name)

    def test_the_cpu_takes_cuda_memory_too(self):
        source = camera(3, "NV12", SIZE)
        coded = self.encode(f"{source} ! cudaupload ! {CUDA} ! dctileenc backend=cpu")
        self.assertEqual(coded, self.encode(f"{source} ! dctileenc backend=cpu"))

    def test_a_clip_may_change_its_size(self):
        coded = b"".join(
            self.encode(f"{camera(3, 'NV12', size)} ! dctileenc") for size in (SIZE, (64, 48))
        )
        start = f"{self.reading(coded)} ! decodebin ! cudaupload"
        again = self.encode(f"{start} ! {CUDA} ! dctileenc lossless=true")
        for frames in ":3", "3:":
            command = f"decode --format raw --ignore-times --frames {frames} - -"
            self.assertEqual(self.dctile(command, again), self.dctile(command, coded))

    def test_one_context_serves_the_pipeline_and_any_sink_gets_host_memory(self):
        line = f"{camera(3, 'NV12', SIZE)} ! cudaupload ! {CUDA} ! dctileenc ! dctiledec"
        said = subprocess.check_output(
            ["gst-launch-1.0", *f"{line} ! {CUDA} ! fakesink".split()], text=True
        )
        self.assertEqual(said.count("gst.cuda.context=context"), 1, said)
        said = subprocess.check_output(
            ["gst-launch-1.0", "-v", *f"{line} ! fakesink".split()], text=True
        )
        self.assertRegex(said, r"dctiledec0.GstPad:src: caps = video/x-raw,")


if __name__ == "__main__":
    if subprocess.run(["gst-inspect-1.0", "--exists", "cudaupload"]).returncode:
        print("skipped: no GPU, or no nvcodec plugin")
        sys.exit(77)
    unittest.main(verbosity=2)
