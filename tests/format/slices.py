"""From a slice to its symbols and raw bits: sections 4 and 5 of docs/format.md."""

import zlib

from header import Feature, Header
from reading import Reader, Refused, ceil_div, must, without_crc

STREAMS, RAW_SECTIONS = 10, 3
COUNTS, OTHER_COUNTS, MODES, OFFSETS, DC_CLASSES, TOKEN_BITS, COUNT_BITS, DC_BITS = range(5, 13)
MAX_SYMBOLS_A_UNIT = 1043

END_OF_BLOCK = 256
MAX_CODE_LENGTH = 11
MAX_ENTRY_BITS = 14
# The code in which code lengths are spelled, as the length of each of its symbols.
LENGTH_CODE = [4, 7, 7, 6, 5, 5, 4, 4, 3, 3, 3, 2, 0, 0, 0, 0, 0, 4, 5]
DEFLATE_ORDER = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1]
# As (value, bits): zlib's header, BFINAL, BTYPE, HLIT, HDIST, HCLEN and the code above.
PREAMBLE = [(0x78, 8), (0x01, 8), (1, 1), (2, 2), (0, 5), (1, 5), (14, 4)]
PREAMBLE += [(LENGTH_CODE[symbol], 3) for symbol in DEFLATE_ORDER]
# RFC 1951's symbols for runs of zeros, as (shortest run, extra bits).
ZERO_RUNS = {17: (3, 3), 18: (11, 7)}


def canonical_code(lengths: list[int]) -> dict[str, int]:
    """Maps each code word of RFC 1951, 3.2.2, as a string of 0 and 1, to its symbol."""
    words, word = {}, 0
    for length in range(1, max(lengths) + 1):
        for symbol in (s for s, n in enumerate(lengths) if n == length):
            words[f"{word:0{length}b}"] = symbol
            word += 1
        word *= 2
    return words


LENGTH_WORDS = canonical_code(LENGTH_CODE)


def read_code_lengths(stream: bytes) -> list[int]:
    reader = Reader(stream, "an indexed stream")
    must(all(reader.bits(n) == value for value, n in PREAMBLE), "the constant bits must match")
    lengths: list[int] = []
    while len(lengths) < END_OF_BLOCK + 3:
        word = ""
        while word not in LENGTH_WORDS:
            word += str(reader.bits(1))
        symbol = LENGTH_WORDS[word]
        if symbol in ZERO_RUNS:
            shortest, extra = ZERO_RUNS[symbol]
            lengths += [0] * (shortest + reader.bits(extra))
        else:
            lengths.append(symbol)
    lengths, distances = lengths[: END_OF_BLOCK + 1], lengths[END_OF_BLOCK + 1 :]
    must(distances == [1, 1], "the distance lengths must be 1 and 1")
    must(lengths[END_OF_BLOCK] > 0, "the end of the block must have a code")
    filled = sum(1 << (MAX_CODE_LENGTH - n) for n in lengths if n)
    must(filled == 1 << MAX_CODE_LENGTH, "the code must be complete")
    return lengths


def inflate(stream: bytes, count: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        # One byte more than is due shows a stream that is too long, without unpacking all of it.
        symbols = inflater.decompress(stream, count + 1)
    except zlib.error as error:
        raise Refused("CORRUPT", f"a zlib stream must be valid ({error})") from error
    must(len(symbols) == count, "a stream must have as many symbols as the directory says")
    must(inflater.eof and not inflater.unused_data, "a zlib stream must fill its section")
    return symbols


def split_index(section: bytes, entries: int) -> tuple[bytes, list[int]]:
    """Returns the zlib stream, and the bits that the index claims for each chunk but the last."""
    if entries == 0:
        return section, []
    entry_bits = section[-1]
    must(entry_bits <= MAX_ENTRY_BITS, "index entries must have at most 14 bits")
    start = len(section) - 3 - ceil_div(entries * entry_bits, 8)
    must(start >= 0, "the index must fit its section")
    base = int.from_bytes(section[-3:-1], "little")
    reader = Reader(section[start:], "the index")
    return section[:start], [base + reader.bits(entry_bits) for _ in range(entries)]


def read_stream(header: Header, section: bytes, unindexed: bool, count: int) -> bytes:
    if count == 0:
        must(not section and not unindexed, "a stream without symbols must be empty")
        return b""
    must(len(section) > 0, "a stream with symbols must not be empty")
    if unindexed:
        must(Feature.ANY_ZLIB in header.features, "an unindexed stream must have its feature")
        return inflate(section, count)
    if len(section) == 1:
        return section * count
    shift = header.chunk_shift(count)
    stream, index = split_index(section, (count - 1) >> shift)
    lengths = read_code_lengths(stream)
    symbols = inflate(stream, count)
    for i, claimed in enumerate(index):
        chunk = symbols[i << shift : (i + 1) << shift]
        must(sum(lengths[s] for s in chunk) == claimed, "the index must match the literals")
    return symbols


def read_sections(header: Header, number: int, data: bytes, units: int) -> list[Reader]:
    """Returns a reader for each of a slice's sections. A stream's holds its symbols, as bytes."""
    if header.version > 1:
        must(data[-4:] == header.seals[number], "a slice must have its header's seal", "CHECKSUM")
        data = data[:-4] + (int.from_bytes(data[-4:], "little") ^ number).to_bytes(4, "little")
    reader = Reader(without_crc(data, "a slice"), "a slice")
    field_bits = units.bit_length() + 13
    forms, raw_sizes, counts = (
        [reader.bits(field_bits) for _ in range(n)] for n in (STREAMS, RAW_SECTIONS, STREAMS)
    )
    must(counts[MODES] == counts[DC_CLASSES] == units, "each unit must have a mode and a DC")
    must(counts[OFFSETS] <= units, "a unit must not have two offsets")
    must(sum(counts) <= MAX_SYMBOLS_A_UNIT * units, "the symbols must be within the limit")
    sections = [
        read_stream(header, reader.take(form // 2), form % 2 == 1, count)
        for form, count in zip(forms, counts, strict=True)
    ]
    sections += [reader.take(size) for size in raw_sizes]
    must(reader.bits_left() == 0, "the sections must fill their slice")
    return [Reader(section, f"section {s}") for s, section in enumerate(sections)]
