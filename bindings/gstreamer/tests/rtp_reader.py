"""Reads RTP packets as docs/rtp.md and docs/format.md specify them, and checks the sender's rules.

It shares no code with the plugin or the library.
"""

import struct
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise


def big(data):
    return int.from_bytes(data, "big")


def little(data):
    return int.from_bytes(data, "little")


@dataclass
class Packet:
    data: bytes

    def __post_init__(self):
        first, second, self.sequence, self.timestamp, self.ssrc = struct.unpack_from(
            ">BBHII", self.data
        )
        assert first == 0x80, "RTP version 2, without padding, extensions or contributors"
        assert second & 127 >= 96, "a dynamic payload type"
        self.marker = second > 127
        payload = self.data[12:]
        assert payload[0] == 1
        self.number, self.pieces, self.groups, self.index = (
            big(payload[start:end]) for start, end in pairwise([1, 3, 6, 8, 11])
        )
        assert self.groups == 0 or self.pieces / 255 <= self.groups <= self.pieces
        assert self.index < self.pieces + self.groups
        self.record = payload[11:]
        self.frame = self.ssrc, self.timestamp, self.number, self.pieces, self.groups


def piece(record):
    """The offset and the bytes."""
    return big(record[:4]), record[6 : 6 + big(record[4:6])]


def xor(records):
    total = 0
    for record in records:
        total ^= little(record)
    return total.to_bytes(max(map(len, records)), "little")


def part_ends(frame):
    """Where the header ends, and then each slice."""
    header_size = little(frame[5:8])
    slices = -(-little(frame[18:20]) // (64 * frame[22]))
    table = header_size - 4 - 4 * slices * (2 if frame[4] > 1 else 1)
    return list(accumulate(struct.unpack_from(f"<{slices}I", frame, table), initial=header_size))


def by_frame(packets):
    return [list(some) for _, some in groupby(packets, lambda packet: packet.frame)]


def join(packets):
    """The frame that some of its packets give, or None without its header."""
    records = {packet.index: packet.record for packet in packets}
    pieces, groups = packets[0].pieces, packets[0].groups
    for group in range(groups):
        members = range(group, pieces + groups, groups)
        missing = [index for index in members if index not in records]
        if len(missing) == 1:
            records[missing[0]] = xor([records[index] for index in members if index in records])
    if 0 not in records:
        return None
    start = piece(records[0])[1]
    frame, header_bytes = bytearray(little(start[8:14])), 0
    for offset, data in (piece(record) for index, record in records.items() if index < pieces):
        frame[offset : offset + len(data)] = data
        header_bytes += len(data[: max(little(start[5:8]) - offset, 0)])
    return bytes(frame) if header_bytes == little(start[5:8]) else None


def read_whole_frame(packets):
    """The frame that all its packets give, as they were sent."""
    frame, pieces, groups = join(packets), packets[0].pieces, packets[0].groups
    ends = part_ends(frame)
    records = {}
    for packet in packets:
        assert records.setdefault(packet.index, packet.record) == packet.record
    assert list(records) == list(range(pieces + groups)), "each in its turn"
    assert [packet.marker for packet in packets] == [False] * (len(packets) - 1) + [True]

    at, header_pieces = 0, 0
    for index in range(pieces):
        offset, data = piece(records[index])
        assert offset == at and len(data) == len(records[index]) - 6 >= (1 if index else 16)
        at += len(data)
        within_a_part = not any(offset < end < at for end in ends)
        assert within_a_part or (offset in [0, *ends] and at in ends)
        header_pieces += offset < ends[0]
    assert at == len(frame)
    for group in range(groups):
        *members, parity = (records[i] for i in range(group, pieces + groups, groups))
        assert parity == xor(members)
    assert len(packets) >= pieces + groups + header_pieces
    assert [packet.index for packet in packets[-header_pieces:]] == list(range(header_pieces))
    return frame


def read_stream(packets):
    """The frames of one sender, none of whose packets was lost."""
    frames = by_frame(packets)
    assert all((b.sequence - a.sequence) % 2**16 == 1 for a, b in pairwise(packets))
    assert all((b[0].number - a[0].number) % 2**16 == 1 for a, b in pairwise(frames))
    return [read_whole_frame(frame) for frame in frames]
