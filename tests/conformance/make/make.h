/* What the parts of make-vectors share. All memory is the harness's scratch(). */
#ifndef TESTS_CONFORMANCE_MAKE_H
#define TESTS_CONFORMANCE_MAKE_H

#include "core/tokens.h"
#include "tests/api/coding.h"
#include "tests/unit/files.h"
#include "tests/unit/parts.h"

#define BYTES(...)                                                                                 \
    (dctile_bytes) {                                                                               \
        (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]) {                                  \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

/* ---- frames.c ---- */

dctile_encode_options at_effort(int effort, float quality);

/* A part of data/sample.png that begins `top` rows further down, with alpha from
 * data/screenshot.png. */
canvas photograph(dctile_format format, uint32_t top);
frame_parts coded(dctile_format format, dctile_encode_options options);
/* Codes each band of rows as a frame, and joins their slices. */
frame_parts coded_in_slices(dctile_format format, dctile_encode_options options, int slice_rows);

/* Writes parts->head afresh from parts->header, and puts the frame together. */
dctile_bytes rebuilt(frame_parts *parts);
dctile_bytes repeated(uint8_t byte, size_t count);
dctile_bytes joined(dctile_bytes first, dctile_bytes second);
/* These two give copies. The first adds bytes before the slice table. */
dctile_bytes with_tags(const frame_parts *parts, dctile_bytes tags);
dctile_bytes with_wrong_crc(dctile_bytes frame, int slice);

/* A grey frame of one block of 32, whose sections the caller goes on to fill. */
frame_parts one_block(void);
/* Replace a stream of the first slice. */
void put_symbols(frame_parts *parts, int stream, dctile_bytes symbols);
void put_unindexed(frame_parts *parts, int stream, dctile_bytes body);

typedef struct zlib_settings {
    int level, window_bits, strategy;
    bool two_blocks, dictionary;
} zlib_settings;

dctile_bytes deflated(dctile_bytes symbols, zlib_settings settings);

/* ---- main.c: files and their lines ---- */

/* Stores a file under good/ or bad/, by the status that docs/format.md gives it, and lists it
 * without options. A file that exists already stays as it is, and so do its lines. */
void add_vector(const char *name, dctile_bytes file, dctile_status status, const char *about);
/* Lists the last file again, with options. */
void add_decoding(const char *options, dctile_status status);

static inline void add(const char *name, frame_parts *parts, const char *about) {
    add_vector(name, rebuilt(parts), DCTILE_OK, about);
}

static inline void also(const char *options) {
    add_decoding(options, DCTILE_OK);
}

void add_version_2(void);
void add_good_headers(void);
void add_good_slices(void);
void add_bad_headers(void);
void add_bad_slices(void);

#endif
