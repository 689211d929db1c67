"""Times, durations and seeking, however the bytes reach the parser."""

import unittest
from concurrent.futures import ThreadPoolExecutor, wait

from gstreamer import FLUSH, KEY_UNIT, SECOND, SNAP_AFTER, SNAP_BEFORE, Pipeline
from plugin_case import PIPED, PULLED, PUSHED, SOURCE, PluginCase, camera, noise, times

MS = SECOND // 1000
FRAME = 40 * MS


class Timed(PluginCase):
    def stamped_clip(self, stamps):
        """The raw frames and the file of a clip of variable rate."""
        raw = [noise(64, seed) for seed in range(len(stamps))]
        caps = "video/x-raw,format=GRAY8,width=8,height=8,framerate=0/1"
        with Pipeline(f"appsrc name=source format=time caps={caps} ! dctileenc lossless=1") as p:
            for data, stamp in zip(raw, stamps, strict=True):
                p.push(data, stamp)
            p.end()
            return raw, b"".join(frame.data for frame in p.play())

    def open(self, coded, source=PULLED):
        return Pipeline(f"{self.reading(coded, source)} ! decodebin")


class Times(Timed):
    def check(self, coded, wanted, duration):
        for source in PULLED, PUSHED, PIPED:
            with self.subTest(source), self.open(coded, source) as pipeline:
                if source == PULLED:
                    self.assertEqual(pipeline.duration(), duration)
                frames = pipeline.play()
                self.assertEqual(pipeline.errors + pipeline.warnings, [])
                self.assertEqual([frame.time for frame in frames], wanted)
                if source != PIPED:
                    ends = [frame.time + frame.duration for frame in frames]
                    self.assertEqual(ends, [*wanted[1:], duration])
                    self.assertEqual(pipeline.duration(), duration)

    def test_stored_timestamps(self):
        coded = self.encode(f"{camera(9, more=',framerate=30/1')} ! dctileenc")
        self.assertEqual([header["timestamp"] for header in self.headers(coded)], times(9, 30))
        self.check(coded, times(9, 30), times(9, 30)[8] + SECOND // 30)

    def test_a_frame_rate_alone_does_not_drift(self):
        _, coded = self.grey_clip(50, "--frame-rate 30000/1001", (8, 8))
        *wanted, duration = times(51, 30000, 1001)
        self.check(coded, wanted, duration)

    def test_no_rate_plays_at_25(self):
        self.check(self.grey_clip(3, "")[1], times(3, 25), 3 * FRAME)

    def test_a_variable_rate_that_starts_late(self):
        wanted = [0, 5 * MS, 700 * MS, 710 * MS]
        _, coded = self.stamped_clip([3600 * SECOND + time for time in wanted])
        self.check(coded, wanted, 720 * MS)
        self.assertEqual(self.decode(coded)[0].caps["framerate"], "0/1")

    def test_parts_joined_with_cat_play_in_turn(self):
        stamped = self.encode(f"{camera(2, more=',framerate=10/1')} ! dctileenc")
        single = self.encode(f"{camera(1, more=',framerate=10/1')} ! dctileenc")
        plain = self.grey_clip(2, "--frame-rate 50")[1]
        wanted = [time * MS for time in (0, 100, 200, 300, 400, 420, 440, 540)]
        self.check(stamped + stamped + plain + single + single, wanted, 640 * MS)

    def test_a_still_picture(self):
        coded = self.dctile("encode - -", (SOURCE / "data/sample.png").read_bytes())
        (frame,) = self.decode(coded)
        self.assertEqual((frame.time, frame.caps["framerate"]), (0, "0/1"))
        self.assertEqual(frame.data, self.samples(coded))

    def test_the_times_of_upstream_win(self):
        source = camera(3, more=",framerate=10/1").replace("src", "src timestamp-offset=5000", 1)
        frames = self.run_pipeline(f"{source} ! dctileenc ! dctileparse ! dctiledec")
        self.assertEqual([frame.time for frame in frames], [5000 + t for t in times(3, 10)])

    def test_upstream_gives_a_rate_to_frames_without_one(self):
        source = "appsrc name=source caps=video/x-dctile,framerate=5/1"
        with Pipeline(f"{source} ! dctileparse ! dctiledec") as pipeline:
            pipeline.push(self.grey_clip(3, "")[1])
            frames = pipeline.play(3)
        self.assertEqual([frame.time for frame in frames], times(3, 5))
        self.assertEqual(frames[0].caps["framerate"], "5/1")

    def test_files_joined_by_concat_play_in_turn(self):
        raw, coded = self.grey_clip(3)
        inputs = f"{self.reading(coded)} ! joined. " * 2
        frames = self.run_pipeline(f"{inputs} concat name=joined ! dctileparse ! dctiledec")
        self.assertEqual([frame.data for frame in frames], raw * 2)
        self.assertEqual([frame.time for frame in frames], times(6, 25))

    def test_a_live_frame_is_not_held_back(self):
        raw, coded = self.grey_clip(1)
        with Pipeline("appsrc name=source ! dctileparse ! dctiledec") as pipeline:
            for i in range(2):
                for at in range(0, len(coded), 7):
                    pipeline.push(coded[at : at + 7])
                (frame,) = pipeline.play(1)
                self.assertEqual((frame.data, frame.time), (raw[0], i * FRAME))


class Seeks(Timed):
    def test_a_seek_shows_the_frame_at_that_time(self):
        raw, coded = self.grey_clip(300)
        for source in PULLED, PUSHED:
            with self.subTest(source), self.open(coded, source) as pipeline:
                for time in (9013, 0, 11999, 4000, 3999, 40, 10500):
                    self.assertTrue(pipeline.seek(time * MS))
                    frame = pipeline.shown()
                    self.assertEqual((frame.time, frame.data), (time * MS, raw[time // 40]))
                self.assertEqual([frame.data for frame in pipeline.play()], raw[10500 // 40 :])
                self.assertEqual(pipeline.errors + pipeline.warnings, [])

    def test_a_seek_into_a_long_frame_of_a_joined_part(self):
        raw, part = self.stamped_clip([0, 5 * MS, 700 * MS, 710 * MS])
        for source in PULLED, PUSHED:
            with self.subTest(source), self.open(part * 60, source) as pipeline:
                for time, index in [(50 * 720 + 600, 1), (720 + 4, 0), (2 * 720 + 715, 3)]:
                    self.assertTrue(pipeline.seek(time * MS))
                    self.assertEqual(pipeline.shown().data, raw[index])

    def test_key_unit_seeks_snap_to_a_frame(self):
        raw, coded = self.grey_clip(9)
        nearest = SNAP_BEFORE | SNAP_AFTER
        with self.open(coded) as pipeline:
            for flags, time, index in [
                (0, 110, 2),
                (SNAP_AFTER, 90, 3),
                (nearest, 90, 2),
                (nearest, 110, 3),
            ]:
                pipeline.seek(time * MS, flags=FLUSH | KEY_UNIT | flags)
                frame = pipeline.shown()
                self.assertEqual((frame.time, frame.data), (index * FRAME, raw[index]))

    def test_a_stop_and_a_seek_past_the_end(self):
        raw, coded = self.grey_clip(40)
        for source in PULLED, PUSHED:
            with self.subTest(source), self.open(coded, source) as pipeline:
                for start, stop in [(20, 23), (100, 101), (3, 5)]:
                    pipeline.seek(start * FRAME, stop * FRAME)
                    self.assertEqual([frame.data for frame in pipeline.play()], raw[start:stop])
                self.assertEqual(pipeline.errors + pipeline.warnings, [])

    def test_a_seek_without_a_flush_cuts_no_frame_short(self):
        raw, coded = self.grey_clip(600)
        for source in PULLED, PUSHED:
            with self.subTest(source), self.open(coded, source) as pipeline:
                frames = pipeline.play(1)
                # Such a seek waits for the frames that are on their way.
                with ThreadPoolExecutor() as pool:
                    seek = pool.submit(pipeline.seek, 590 * FRAME, flags=0)
                    while not wait([seek], timeout=0.02).done:
                        frames += pipeline.play(1)
                self.assertTrue(seek.result())
                played = [frame.data for frame in frames + pipeline.play()]
                self.assertLess(len(played), 590)
                self.assertEqual(played, raw[: len(played) - 10] + raw[590:])
                self.assertEqual(pipeline.errors + pipeline.warnings, [])

    def test_playing_backwards(self):
        raw, coded = self.grey_clip(60, size=(256, 256))
        with self.open(coded) as pipeline:
            for start, stop, wanted in [(0, -1, raw), (10 * FRAME, 50 * FRAME, raw[10:50])]:
                self.assertTrue(pipeline.seek(start, stop, rate=-1.0))
                frames = [frame.data for frame in pipeline.play() if frame.duration]
                self.assertEqual(
                    [raw.index(f) for f in frames], [raw.index(f) for f in wanted[::-1]]
                )
            self.assertEqual(pipeline.errors + pipeline.warnings, [])

    def test_a_clip_longer_than_the_first_scan(self):
        raw, part = self.grey_clip(10, size=(8, 8))
        with self.open(part * 2000) as pipeline:
            self.assertAlmostEqual(pipeline.duration(), 20000 * FRAME, delta=SECOND)
            pipeline.seek(19993 * FRAME)
            self.assertEqual(pipeline.shown().data, raw[3])
            self.assertEqual(pipeline.duration(), 20000 * FRAME)

    def test_a_seek_goes_to_an_upstream_that_has_times(self):
        source = "videotestsrc ! video/x-raw,width=16,height=16,framerate=25/1"
        with Pipeline(f"{source} ! dctileenc ! dctileparse ! dctiledec") as pipeline:
            self.assertTrue(pipeline.seek(50 * FRAME))
            self.assertEqual(pipeline.shown().time, 50 * FRAME)

    def test_a_pipe_does_not_seek(self):
        with Pipeline("appsrc name=source ! dctileparse ! dctiledec") as pipeline:
            pipeline.push(self.grey_clip(3)[1])
            self.assertFalse(pipeline.seek(FRAME))


if __name__ == "__main__":
    unittest.main()
