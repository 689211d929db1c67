/* Walks any bytes as far as they pass for a frame. */
#include "repair.h"

#include <zlib.h>

#include "core/deflate.h"
#include "format/header.h"
#include "tests/unit/parts.h"

enum {
    ZLIB_HEADER_BYTES = 2
};

/* Inflates the bare DEFLATE data to learn where the sum lies and what it should be. */
static void repair_adler(uint8_t *body, const section *entry) {
    if (entry->bytes < ZLIB_HEADER_BYTES + ADLER_BYTES)
        return;
    uint8_t *symbols = scratch(entry->symbols);
    z_stream z = {.next_in = body + ZLIB_HEADER_BYTES,
                  .avail_in = entry->bytes - ZLIB_HEADER_BYTES - ADLER_BYTES,
                  .next_out = symbols,
                  .avail_out = entry->symbols};
    assert_int_equal(inflateInit2(&z, -MAX_WBITS), Z_OK);
    if (inflate(&z, Z_FINISH) == Z_STREAM_END)
        put_field(body + ZLIB_HEADER_BYTES + z.total_in, ADLER_BYTES,
                  __builtin_bswap32((uint32_t)adler32_z(1, symbols, z.total_out)));
    inflateEnd(&z);
}

static void repair_slice(section_counts counts, uint8_t *slice, uint32_t size, uint32_t units) {
    section sections[MAX_SECTIONS];
    if (read_directory(counts, slice, size, units, true, sections))
        for (int i = 0; i < MAX_STREAMS; i++)
            repair_adler(slice + sections[i].offset, &sections[i]);
}

void repair_checksums(uint8_t *frame, size_t size, uint32_t spared) {
    frame_header header = {0};
    if (peek_sizes(frame, size, &header.header_size, &header.frame_size) != DCTILE_OK ||
        header.header_size > size)
        return;
    seal(frame, header.header_size);
    if (read_header(frame, &header) != DCTILE_OK)
        return;
    const frame_grid grid = make_grid(&header.shape);
    size_t at = header.header_size;
    for (int s = 0; s < header.slices; s++, spared >>= 1) {
        const uint32_t length = slice_length(frame, &header, s);
        if (length > size - at)
            break;
        if (!(spared & 1)) {
            repair_slice(header.counts, frame + at, length,
                         (uint32_t)slice_units(&grid, header.slice_rows, s));
            seal_slice(header.version, frame + slice_table_offset(&header), header.slices, s,
                       frame + at, length);
        }
        at += length;
    }
    seal(frame, header.header_size);
}
