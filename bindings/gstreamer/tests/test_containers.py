#!/usr/bin/env python3
"""MOV and Matroska, with sound, timecode and HDR data."""

import json
import subprocess
import unittest
from pathlib import Path

from gstreamer import HANG_SECONDS, SECOND, Pipeline
from plugin_case import PluginCase, camera, times

DISPLAY = "34000:16000:13250:34500:7500:3000:15635:16450:10000000:50"
HDR = f",colorimetry=bt2100-pq,mastering-display-info=(string){DISPLAY}"
HDR += ",content-light-level=(string)1000:400"
STAMPER = "timecodestamper set-internal-timecode=10:59:59:20"


class Containers(PluginCase):
    def launch(self, description):
        done = subprocess.run(
            ["gst-launch-1.0", *description.split()], capture_output=True, timeout=HANG_SECONDS
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def record(self):
        """A second of HDR video with sound and timecode."""
        video = camera(25, "I422_10LE", more=f",framerate=25/1{HDR}")
        sound = "audiotestsrc num-buffers=25 samplesperbuffer=1920"
        sound += " ! audio/x-raw,rate=48000,format=S16LE"
        muxer = "qtmux name=mux ! filesink location=a.mov"
        self.launch(f"{video} ! {STAMPER} ! dctileenc lossless=true ! {muxer} {sound} ! mux.")
        return b"".join(frame.data for frame in self.run_pipeline(video))

    def test_a_recording_is_read_by_the_command(self):
        raw = self.record()
        info = json.loads(self.dctile("info --json a.mov"))
        keys = "timecode", "transfer", "max_luminance", "max_cll", "other_streams"
        wanted = ["10:59:59:20", 16, 1000, 1000, ["stream 1 (audio, pcm_s16le)"]]
        self.assertEqual([info[key] for key in keys], wanted)
        self.assertEqual(self.dctile("decode --format raw a.mov -"), raw)

    def test_the_commands_files_play_and_seek_with_their_tags(self):
        raw = self.record()
        for name in "b.mov", "b.mkv", "b.dcti":
            self.dctile(f"copy a.mov {name}")
            source = f"filesrc location={name} ! decodebin ! video/x-raw"
            frames = self.run_pipeline(source)
            self.assertEqual(b"".join(frame.data for frame in frames), raw)
            self.assertEqual([frame.time for frame in frames], times(25, 25))
            self.assertEqual(frames[0].caps["mastering-display-info"], DISPLAY)
            self.assertEqual(frames[0].caps["content-light-level"], "1000:400")
            last = self.headers(self.encode(f"{source} ! dctileenc"))[-1]
            self.assertEqual((last["timecode"], last["max_fall"]), ("11:00:00:19", 400))
            with Pipeline(source) as pipeline:
                self.assertTrue(pipeline.seek(SECOND * 4 // 5))
                self.assertEqual(pipeline.shown().data, frames[20].data)

    def test_playbin_plays_them_with_their_sound(self):
        self.record()
        self.dctile("copy a.mov a.mkv")
        for player in "playbin", "playbin3":
            for name in "a.mov", "a.mkv":
                sinks = [f'{kind}-sink="filesink location={kind}"' for kind in ("video", "audio")]
                self.launch(f"{player} uri={Path(name).absolute().as_uri()} {' '.join(sinks)}")
                self.assertEqual(
                    Path("video").read_bytes(), self.dctile("decode --format raw a.mov -")
                )
                self.assertEqual(Path("audio").stat().st_size, 2 * 48000)


if __name__ == "__main__":
    unittest.main(verbosity=2)
