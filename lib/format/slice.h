/* The bytes of a slice: a directory, the sections that it lists, and a CRC-32 of both. */
#ifndef DCTILE_FORMAT_SLICE_H
#define DCTILE_FORMAT_SLICE_H

#include "format/grid.h"

/* The sections, in their order. Streams hold byte symbols, entropy-coded; the rest hold raw bits.
 */
enum {
    TOKEN_STREAMS = 5,
    COUNT_STREAMS = 2,
    SECTION_TOKENS = 0,
    SECTION_COUNTS = SECTION_TOKENS + TOKEN_STREAMS,
    SECTION_MODES = SECTION_COUNTS + COUNT_STREAMS,
    SECTION_OFFSETS, /* of the first so many units; the rest have 0 */
    SECTION_DC,
    STREAMS,
    SECTION_TOKEN_BITS = STREAMS,
    SECTION_COUNT_BITS,
    SECTION_DC_BITS,
    SECTIONS,
};

enum {
    CRC_BYTES = 4,
    MAX_SLICE_BYTES = (1 << 27) - 16,
    MIN_SLICE_BYTES = SECTIONS + CRC_BYTES,
    MAX_VARINT_BYTES = 4,
    MAX_DIRECTORY_BYTES = (SECTIONS + STREAMS) * MAX_VARINT_BYTES,
    /* A unit has at most a token for each sample, 16 counts, and 3 symbols of its own. */
    MAX_UNIT_SYMBOLS = TILE_AREA + 16 + 3,
};

typedef struct section {
    uint32_t offset, bytes; /* within the slice */
    uint32_t symbols;       /* 0 in a section of raw bits */
    uint32_t unindexed;     /* 1: any zlib stream, and no index */
} section;

/* A stream whose symbols are all equal is stored as that one byte. */
SHARED bool is_constant(const section *stream) {
    return stream->bytes == 1 && !stream->unindexed;
}

/* Seven bits a byte, low bits first; the top bit says that more follow. */
SHARED uint32_t varint_bytes(uint32_t value) {
    return (uint32_t)(bit_length(value | 1) + 6) / 7;
}

SHARED uint8_t *put_varint(uint8_t *at, uint32_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Reads from data[*at], short of data[end]. */
SHARED bool get_varint(const uint8_t *data, uint32_t *at, uint32_t end, uint32_t *value) {
    *value = 0;
    for (int i = 0; i < MAX_VARINT_BYTES && *at < end; i++) {
        const uint32_t byte = data[(*at)++];
        *value |= (byte & 0x7F) << 7 * i;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* The bytes of section i's entry in the directory. */
SHARED uint32_t entry_bytes(int i, const section *entry) {
    if (i >= STREAMS)
        return varint_bytes(entry->bytes);
    return varint_bytes(entry->symbols) + (entry->symbols ? varint_bytes(entry->bytes * 2) : 0);
}

SHARED uint8_t *put_entry(uint8_t *at, int i, const section *entry) {
    if (i >= STREAMS)
        return put_varint(at, entry->bytes);
    at = put_varint(at, entry->symbols);
    return entry->symbols ? put_varint(at, entry->bytes * 2 + entry->unindexed) : at;
}

/* Reads the directory of a slice of `size` bytes and `units` units, from a copy of at least its
 * first MAX_DIRECTORY_BYTES. Afterwards the sections fill the slice exactly, and hold no more
 * symbols than the units can use. */
SHARED bool read_directory(const uint8_t *data, uint32_t size, uint32_t units, bool any_zlib,
                           section *sections) {
    const uint32_t end = size - CRC_BYTES;
    uint32_t at = 0, symbols = 0, bytes = 0;
    for (int i = 0; i < SECTIONS; i++) {
        section entry = {bytes, 0, 0, 0};
        if (!get_varint(data, &at, end, i < STREAMS ? &entry.symbols : &entry.bytes))
            return false;
        if (entry.symbols) {
            if (!get_varint(data, &at, end, &entry.bytes))
                return false;
            entry.unindexed = entry.bytes & 1;
            entry.bytes /= 2;
            if (entry.bytes == 0 || (entry.unindexed && !any_zlib))
                return false;
        }
        symbols += entry.symbols;
        bytes += entry.bytes;
        if (symbols > units * MAX_UNIT_SYMBOLS || bytes > end)
            return false;
        sections[i] = entry;
    }
    for (int i = 0; i < SECTIONS; i++)
        sections[i].offset += at;
    return at + bytes == end && sections[SECTION_MODES].symbols == units &&
           sections[SECTION_DC].symbols == units && sections[SECTION_OFFSETS].symbols <= units;
}

#endif
