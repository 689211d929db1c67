"""The RTP elements keep to docs/rtp.md, and a loss costs no more than it must.

reassembly.c tries the receiver with many more orders of packets, and with wrong ones.
"""

import contextlib
import random
import re
import struct
import unittest
import zlib
from itertools import pairwise
from pathlib import Path
from socket import SOCK_DGRAM, socket

from gstreamer import CORRUPTED, HANG_SECONDS, NO_TIME, SECOND, Pipeline
from plugin_case import SOURCE, PluginCase, camera, noise, times
from rtp_reader import Packet, by_frame, join, little, part_ends, piece, read_stream

RTP = "application/x-rtp,media=video,encoding-name=DCTILE,clock-rate=90000,payload=96"
FRAMES = "appsrc name=source format=time caps=video/x-dctile,parsed=true"
PACKETS = f"appsrc name=source format=time caps={RTP}"
DEPAY = "rtpdctiledepay name=depay"
FRAME = SECOND // 25
WIDTH, SLICES = 96, 4
BAND = WIDTH * 64  # the samples of a slice


def split(coded):
    frames = []
    while coded:
        frames.append(coded[: little(coded[8:14])])
        coded = coded[len(frames[-1]) :]
    return frames


def with_header(frame, change):
    """The frame with its header changed, and the sizes and the CRC to match."""
    size = little(frame[5:8])
    header = bytearray(change(frame[: size - 4]))
    header[5:8] = (len(header) + 4).to_bytes(3, "little")
    header[8:14] = (len(header) + 4 + len(frame) - size).to_bytes(6, "little")
    return bytes(header) + struct.pack("<I", zlib.crc32(header)) + frame[size:]


def with_exif(frame, count):
    """For a frame of version 2 whose tags are all below 6. `count` takes three bytes of size."""
    table = 8 * (len(part_ends(frame)) - 1)
    tag = bytes([6, count & 127 | 128, count >> 7 & 127 | 128, count >> 14]) + noise(count)
    return with_header(frame, lambda header: header[:-table] + tag + header[-table:])


def flat(frames):
    return [packet for frame in frames for packet in frame]


def free_ports():
    """The first of two, since RTCP takes the port after RTP's."""
    while True:
        with socket(type=SOCK_DGRAM) as rtp, socket(type=SOCK_DGRAM) as rtcp:
            rtp.bind(("127.0.0.1", 0))
            with contextlib.suppress(OSError, OverflowError):
                rtcp.bind(("127.0.0.1", rtp.getsockname()[1] + 1))
                return rtp.getsockname()[1]


class RtpCase(PluginCase):
    def clip(self, count, options="--frame-rate 25"):
        """Pictures that differ in every row, and their frames. A slice takes six packets."""
        raw = [noise(BAND * SLICES, seed) for seed in range(count)]
        command = f"encode --lossless --size {WIDTH}x{64 * SLICES} --pix-fmt gray --slice-rows 64"
        return raw, split(self.dctile(f"{command} {options} - -", b"".join(raw)))

    def feed(self, description, buffers, step=0):
        with Pipeline(description) as pipeline:
            for i, data in enumerate(buffers):
                pipeline.push(data, NO_TIME if step is None else i * step)
            pipeline.end()
            frames = pipeline.play()
            self.errors, self.warnings = pipeline.errors, pipeline.warnings
            if DEPAY in description:
                names = "repaired-packets", "bad-packets", "damaged-frames", "lost-frames"
                self.counts = {name: pipeline.count("depay", name) for name in names}
        return frames

    def pay(self, frames, options="", step=FRAME):
        sent = self.feed(f"{FRAMES} ! rtpdctilepay {options}", frames, step)
        self.assertEqual(self.errors + self.warnings, [])
        return [Packet(packet.data) for packet in sent]

    def receive(self, packets, more=""):
        frames = self.feed(f"{PACKETS} ! {DEPAY} {more}", [packet.data for packet in packets])
        self.assertEqual(self.errors + self.warnings, [])
        return frames

    def assert_whole(self, received, frames):
        self.assertTrue([frame.data for frame in received] == frames, "the frames differ")
        self.assertFalse(any(frame.flags & CORRUPTED for frame in received))

    def round_trip(self, frames, options="", step=FRAME):
        packets = self.pay(frames, options, step)
        self.assertTrue(read_stream(packets) == frames, "the packets hold other frames")
        self.assert_whole(self.receive(packets), frames)
        self.assertEqual(set(self.counts.values()), {0})
        return packets


class WithoutLoss(RtpCase):
    def test_the_conformance_vectors_as_one_stream(self):
        """They have both versions, zlib, tags, a single pixel, and a new format in most frames."""
        files = sorted((SOURCE / "data/vectors/good").glob("*.dcti"))
        frames = [frame for file in files for frame in split(file.read_bytes())]
        self.assertEqual({frame[4] for frame in frames}, {1, 2})
        self.round_trip(frames)

    def test_any_mtu_and_parity(self):
        frames = self.clip(2)[1]
        for mtu, parity in (45, 255), (200, 1), (1400, 0), (9000, 2), (2**32 - 1, 16):
            with self.subTest(mtu=mtu, parity=parity):
                packets = self.round_trip(frames, f"mtu={mtu} parity={parity}")
                self.assertLessEqual(max(len(packet.data) for packet in packets), mtu)
                groups = -(-packets[0].pieces // parity) if parity else 0
                self.assertEqual(packets[0].groups, groups)

    def test_a_large_header_and_the_longest_piece(self):
        frames = [with_exif(frame, 150000) for frame in self.clip(2)[1]]
        self.round_trip(frames)
        packets = self.round_trip(frames, "mtu=100000")
        self.assertEqual(len(piece(packets[0].record)[1]), 65535)

    def test_small_slices_share_packets(self):
        command = "encode --size 16x6400 --pix-fmt gray --slice-rows 64 - -"
        frame = self.dctile(command, bytes(16 * 6400))
        self.assertEqual(len(part_ends(frame)), 101)
        self.assertLessEqual(self.round_trip([frame])[0].pieces, len(frame) // 1300 + 2)

    def test_the_counters_wrap(self):
        offsets = f"seqnum-offset=65534 timestamp-offset={2**32 - 5000}"
        frames = by_frame(self.round_trip(self.clip(4)[1], offsets))
        self.assertEqual([frame[0].number for frame in frames], [65534, 65535, 0, 1])
        stamps = [frame[0].timestamp for frame in frames]
        self.assertEqual(stamps, [2**32 - 5000, 2**32 - 1400, 2200, 5800])

    def test_frames_without_times(self):
        self.round_trip(self.clip(3)[1], step=None)

    def test_the_video_and_its_times_reach_the_receiver(self):
        more = ",framerate=30000/1001,colorimetry=bt2020,interlace-mode=interleaved"
        coded = f"{camera(3, 'I422_10LE', more=more)} ! dctileenc"
        direct = self.run_pipeline(f"{coded} ! dctiledec")
        self.assertEqual(direct[0].caps["colorimetry"], "bt2020")
        for receiver in f"{DEPAY} ! dctiledec", "decodebin":
            frames = self.run_pipeline(f"{coded} ! rtpdctilepay ! {receiver}")
            self.assertEqual([frame.time for frame in frames], times(3, 30000, 1001))
            for frame, expected in zip(frames, direct, strict=True):
                self.assertEqual((frame.data, frame.caps), (expected.data, expected.caps))

    def test_a_rate_that_only_the_caps_have(self):
        frames = self.clip(1, "")[1]
        for rate, text in ("50/1", "50"), ("30000/1001", "30000/1001"):
            sender = f"{FRAMES},framerate={rate} ! rtpdctilepay"
            self.assertEqual(self.feed(sender, frames)[0].caps["exactframerate"], text)
            shown = self.feed(f"{sender} ! {DEPAY} ! dctiledec", frames)
            self.assertEqual(shown[0].caps["framerate"], rate)

    def test_a_mov_is_sent_as_it_is(self):
        frames = self.clip(2)[1]
        self.dctile("copy - clip.mov", b"".join(frames))
        sent = self.run_pipeline("filesrc location=clip.mov ! qtdemux ! rtpdctilepay")
        self.assertEqual(read_stream([Packet(packet.data) for packet in sent]), frames)

    def test_the_sink_is_told_to_spread_a_frame_over_half_its_time(self):
        sender = f"{FRAMES},framerate=100/1 ! rtpdctilepay mtu=200"
        sent = self.feed(sender, self.clip(1)[1])
        self.assertEqual({packet.time for packet in sent}, {0})
        moments = [packet.decoding_time for packet in sent]
        self.assertEqual(moments, sorted(moments))
        self.assertEqual(max(map(moments.count, moments)), 16)
        self.assertTrue(SECOND // 300 < moments[-1] < SECOND // 200)


class WithLoss(RtpCase):
    def test_parity_restores_a_burst_anywhere(self):
        frames = self.clip(1)[1] * 31
        sent = by_frame(self.pay(frames, "parity=7"))
        self.assertEqual((sent[0][0].groups, len(sent[0])), (4, 31))
        kept = flat(packets[:at] + packets[at + 4 :] for at, packets in enumerate(sent))
        self.assert_whole(self.receive(kept), frames)
        self.assertGreater(self.counts["repaired-packets"], 50)

    def test_a_lost_packet_costs_one_slice(self):
        raw, frames = self.clip(SLICES + 2)
        sent = by_frame(self.pay(frames, "parity=0"))
        expected = [raw[0]]
        for lost, packets in enumerate(sent[1:-1]):
            end = part_ends(frames[lost + 1])[lost + 1]  # its seal goes too
            packets.remove(max(packets, key=lambda p: (at := piece(p.record)[0]) * (at < end)))
            picture, rows = bytearray(raw[lost + 1]), slice(lost * BAND, (lost + 1) * BAND)
            picture[rows] = expected[-1][rows]
            expected.append(bytes(picture))
        for decoder in "dctiledec", "decodebin":
            shown = self.receive(flat(sent), f"! {decoder}")
            self.assertTrue([frame.data for frame in shown] == [*expected, raw[-1]])
            flags = [frame.flags & CORRUPTED for frame in shown]
            self.assertEqual(flags, [0, *[CORRUPTED] * SLICES, 0])
        self.feed(f"{PACKETS} ! {DEPAY} ! dctiledec conceal=true", [p.data for p in flat(sent)])
        self.assertEqual((len(self.warnings), self.counts["damaged-frames"]), (SLICES, SLICES))

    def test_random_loss_gives_what_the_specification_gives(self):
        frames = self.clip(2)[1]
        frames = [*frames, with_exif(frames[0], 16384)] * 20
        chance = random.Random(1)
        kept = [packet for packet in self.pay(frames, "parity=4") if chance.random() > 0.2]
        expected = [frame for frame in map(join, by_frame(kept)) if frame]
        received = self.receive(kept)
        self.assertTrue([frame.data for frame in received] == expected)
        damaged = [frame not in frames for frame in expected]
        self.assertEqual([bool(frame.flags & CORRUPTED) for frame in received], damaged)
        self.assertTrue(0 < sum(damaged) < len(expected) < len(frames))

    def test_any_one_copy_of_the_header_will_do(self):
        frames = self.clip(4)[1]
        sent = by_frame(self.pay(frames, "parity=0"))
        for packets, spared in zip(sent, [0, 1, None, 2], strict=True):
            copies = [packet for packet in packets if packet.index == 0]
            self.assertEqual(len(copies), 3)
            packets[:] = [p for p in packets if p.index or copies.index(p) == spared]
        self.assert_whole(self.receive(flat(sent)), [frames[0], frames[1], frames[3]])
        self.assertEqual(self.counts["lost-frames"], 1)

    def test_a_receiver_joins_at_any_packet(self):
        raw, frames = self.clip(2)
        first, second = by_frame(self.pay(frames, "mtu=4000"))
        for at in range(len(first)):
            shown = self.receive(first[at:] + second, "! dctiledec")
            self.assertEqual(bool(shown[0].flags & CORRUPTED), shown[0].data != raw[0])
            self.assert_whole(shown[1:], raw[1:])

    def test_a_damaged_frame_waits_neither_for_the_next_nor_in_the_parser(self):
        sent = by_frame(self.pay(self.clip(4)[1], "parity=0"))
        del sent[-1][-2:]  # the last seal, and the marker
        del sent[-2][-2]
        with Pipeline(f"{PACKETS} ! {DEPAY} ! dctileparse") as pipeline:
            for packet in flat(sent):
                pipeline.push(packet.data, 0)
            self.assertEqual([f.flags & CORRUPTED for f in pipeline.play(3)], [0, 0, CORRUPTED])
            pipeline.end()
            self.assertEqual([frame.data for frame in pipeline.play()], [join(sent[-1])])

    def test_reordered_and_repeated_packets(self):
        frames = self.clip(8)[1]
        chance = random.Random(2)
        packets = self.pay(frames, "parity=0 seqnum-offset=65500")
        places = [(i + chance.uniform(0, 30), p) for _ in range(2) for i, p in enumerate(packets)]
        self.assert_whole(self.receive(p for _, p in sorted(places, key=lambda x: x[0])), frames)

    def test_a_new_sender(self):
        frames = self.clip(4)[1]
        old = self.pay(frames[:2], "ssrc=1 seqnum-offset=100")
        new = self.pay(frames[2:], "ssrc=2 seqnum-offset=50")
        self.assert_whole(self.receive(old[:-1] + new[:30] + old[-1:] + new[30:]), frames)

    def test_a_flush_forgets_the_stream(self):
        frames = self.clip(1)[1]
        packets = self.pay(frames, "mtu=60000")
        with Pipeline(f"{PACKETS} ! {DEPAY}") as pipeline:
            for _ in range(2):
                pipeline.push(packets[0].data, 0)
                self.assert_whole(pipeline.play(1), frames)
                pipeline.flush()


class BadInput(RtpCase):
    def test_the_payloader_names_the_cause(self):
        frame = self.clip(1)[1][0]
        for given, options, cause in [
            (frame[:-1], "", "truncated"),
            (frame * 2, "", "more than a frame; put dctileparse"),
            (noise(100), "", "not a dctile frame"),
            (frame[:17] + b"\xff" + frame[18:], "", "checksum"),
            (frame, "mtu=44", "mtu is too small"),
            (frame, f"max-bytes={len(frame) - 1}", "larger than max-bytes"),
            (frame + bytes(64 << 20), "", "larger than max-bytes; raise that here and on"),
        ]:
            self.assertEqual(self.feed(f"{FRAMES} ! rtpdctilepay {options}", [given]), [])
            self.assertRegex(self.errors[0], f"^Cannot send frame 0: .*{cause}")

    def test_wrong_payloads_are_counted_and_do_no_harm(self):
        frames = self.clip(1)[1]
        good = [packet.data for packet in self.pay(frames)]

        def changed(at, data):
            return good[1][: 12 + at] + data + good[1][12 + at + len(data) :]

        wrong = [good[1][:12], good[1][:29], good[1][:-1], good[1] + b"\0", changed(0, b"\2")]
        wrong += [changed(3, b"\0\0\0"), changed(3, b"\1"), changed(6, b"\1"), changed(8, b"\1")]
        self.assert_whole(self.feed(f"{PACKETS} ! {DEPAY}", [good[0], *wrong, *good[1:]]), frames)
        self.assertEqual(self.counts["bad-packets"], len(wrong))

    def test_a_changed_byte_is_damage(self):
        packets = [packet.data for packet in self.pay(self.clip(1)[1])]
        packets[3] = packets[3][:-1] + bytes([packets[3][-1] ^ 1])
        self.assertTrue(self.feed(f"{PACKETS} ! {DEPAY}", packets)[0].flags & CORRUPTED)

    def test_frames_that_are_too_large_or_too_new_give_one_warning(self):
        small = self.clip(1)[1][0]
        large = with_exif(small, 16384)
        packets = [packet.data for packet in self.pay([large, small, large, small])]
        received = self.feed(f"{PACKETS} ! {DEPAY} max-bytes={len(small)}", packets)
        self.assert_whole(received, [small, small])
        warning = f"Dropping frames: one has {len(large)} bytes; see max-bytes."
        self.assertEqual((self.warnings, self.counts["lost-frames"]), ([warning], 2))
        newer = [packet.replace(b"DCTI\2", b"DCTI\3") for packet in packets]
        self.assertEqual(self.feed(f"{PACKETS} ! {DEPAY}", newer), [])
        self.assertRegex("\n".join(self.warnings), r"^Dropping frames: .*newer.*\Z")

    def test_a_wrong_rate(self):
        self.feed(f"{PACKETS},exactframerate=fast ! {DEPAY}", [bytes(40)])
        self.assertIn("exactframerate must be", self.errors[0])


class Network(RtpCase):
    def test_the_manuals_sdp_file_finds_the_elements(self):
        """Over UDP on this machine. The clip repeats until the receiver has opened its socket."""
        port = free_ports()
        page = (SOURCE / "docs/rtp.md").read_text()
        sdp = re.search(r"```sdp\n(.*?)```", page, re.S)[1].replace("5004", str(port))
        Path("stream.sdp").write_text(sdp)
        source = f"{camera(30 * HANG_SECONDS)} ! dctileenc"
        sink = f"udpsink host=127.0.0.1 port={port} async=false"
        receiver = "filesrc location=stream.sdp ! sdpdemux latency=30 ! decodebin"
        with Pipeline(f"{source} ! rtpdctilepay ! {sink} {receiver}") as pipeline:
            shown = pipeline.play(3)
        self.assertEqual(pipeline.errors, [])
        self.assertEqual([frame.caps["width"] for frame in shown], ["64"] * 3)
        self.assertTrue(all(a.data != b.data for a, b in pairwise(shown)))


if __name__ == "__main__":
    unittest.main()
