/* The bytes of a slice: a directory, the sections that it lists, and a CRC-32 of both. */
#ifndef DCTILE_FORMAT_SLICE_H
#define DCTILE_FORMAT_SLICE_H

#include "base/bits.h"
#include "format/grid.h"

/* The sections that any version has, in their order. Streams hold byte symbols, entropy-coded; the
 * rest hold raw bits. MAX_STREAMS and MAX_SECTIONS size the arrays that hold them. */
enum {
    TOKEN_STREAMS = 5,
    COUNT_STREAMS = 2,
    SECTION_TOKENS = 0,
    SECTION_COUNTS = SECTION_TOKENS + TOKEN_STREAMS,
    SECTION_MODES = SECTION_COUNTS + COUNT_STREAMS,
    SECTION_OFFSETS, /* of the first so many units; the rest have 0 */
    SECTION_DC,
    MAX_STREAMS,
    SECTION_TOKEN_BITS = MAX_STREAMS,
    SECTION_COUNT_BITS,
    SECTION_DC_BITS,
    MAX_SECTIONS,
};

SHARED bool is_stream(int section) {
    return section < MAX_STREAMS;
}

/* What a frame's slices list, by its version: the first so many streams, and then sections of raw
 * bits up to so many in all. The others read as empty, so only the directory knows the difference.
 */
typedef struct section_counts {
    int streams, sections;
} section_counts;

enum {
    VERSION_1_STREAMS = SECTION_DC + 1,
    VERSION_1_SECTIONS = VERSION_1_STREAMS + SECTION_DC_BITS + 1 - SECTION_TOKEN_BITS,
};

/* Zeros for a version that this release does not know. */
SHARED section_counts counts_of_version(int version) {
    const section_counts first = {VERSION_1_STREAMS, VERSION_1_SECTIONS}, none = {0, 0};
    return version >= 1 && version <= DCTILE_FORMAT_VERSION ? first : none;
}

enum {
    CRC_BYTES = 4,
    MAX_SLICE_BYTES = (1 << 27) - 16,
    FIELD_MARGIN = 13, /* a unit takes under 2^12 bytes of any section */
    MIN_SLICE_BYTES = (VERSION_1_SECTIONS + VERSION_1_STREAMS) * FIELD_MARGIN / 8 + CRC_BYTES,
    MAX_DIRECTORY_BYTES = (MAX_SECTIONS + MAX_STREAMS) * 4,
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

/* The directory is a row of fields of one width, so that threads can each read their own: the bytes
 * of every section, and then the symbols of every stream. A stream's bytes are doubled, and 1 is
 * added if it is unindexed. */
SHARED uint32_t field_width(uint32_t units) {
    return (uint32_t)bit_length(units) + FIELD_MARGIN;
}

SHARED uint32_t field_count(section_counts counts) {
    return (uint32_t)(counts.sections + counts.streams);
}

SHARED uint32_t directory_bytes(section_counts counts, uint32_t units) {
    return divide_up(field_count(counts) * field_width(units), 8);
}

SHARED uint32_t directory_field(section_counts counts, const section *sections, int field) {
    if (field >= counts.sections)
        return sections[field - counts.sections].symbols;
    return field < counts.streams ? sections[field].bytes * 2 + sections[field].unindexed
                                  : sections[field - counts.streams + MAX_STREAMS].bytes;
}

/* The directory's bits from bit `at`, which is a multiple of 32. */
SHARED uint32_t directory_word(section_counts counts, const section *sections, uint32_t units,
                               uint32_t at) {
    const uint32_t width = field_width(units);
    uint32_t word = 0;
    for (uint32_t field = at / width; field < field_count(counts) && field * width < at + 32;
         field++)
        word |= (uint32_t)((uint64_t)directory_field(counts, sections, (int)field)
                               << (32 + field * width - at) >>
                           32);
    return word;
}

/* Section i of a slice of `size` bytes, all but its offset. False if it is wrong in itself. */
SHARED bool read_entry(section_counts counts, const uint8_t *data, uint32_t size, uint32_t units,
                       bool any_zlib, int i, section *entry) {
    const int index = is_stream(i) ? i : i - MAX_STREAMS + counts.streams;
    const bool listed = index < (is_stream(i) ? counts.streams : counts.sections);
    const uint32_t width = listed ? field_width(units) : 0,
                   field = read_bits(data, size, (uint32_t)index * width, width);
    entry->symbols =
        is_stream(i) ? read_bits(data, size, (uint32_t)(counts.sections + i) * width, width) : 0;
    entry->bytes = is_stream(i) ? field / 2 : field;
    entry->unindexed = is_stream(i) ? field % 2 : 0;
    const bool per_unit = i == SECTION_MODES || i == SECTION_DC;
    if (per_unit ? entry->symbols != units : i == SECTION_OFFSETS && entry->symbols > units)
        return false;
    return !is_stream(i) ||
           (entry->symbols ? entry->bytes > 0 && (any_zlib || !entry->unindexed) : field == 0);
}

/* Whether sections of so many bytes and symbols in all fill the slice, and its units could use
 * them. */
SHARED bool sections_fit(section_counts counts, uint32_t size, uint32_t units, uint32_t bytes,
                         uint32_t symbols) {
    return directory_bytes(counts, units) + bytes + CRC_BYTES == size &&
           symbols <= units * MAX_UNIT_SYMBOLS;
}

SHARED bool read_directory(section_counts counts, const uint8_t *data, uint32_t size,
                           uint32_t units, bool any_zlib, section *sections) {
    uint32_t bytes = 0, symbols = 0;
    for (int i = 0; i < MAX_SECTIONS; i++) {
        if (!read_entry(counts, data, size, units, any_zlib, i, &sections[i]))
            return false;
        sections[i].offset = directory_bytes(counts, units) + bytes;
        bytes += sections[i].bytes;
        symbols += sections[i].symbols;
    }
    return sections_fit(counts, size, units, bytes, symbols);
}

#endif
