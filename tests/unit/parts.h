/* Frames in pieces that a test can change. Putting them together repairs every length and CRC.
 * All memory is the harness's scratch(). */
#ifndef TESTS_UNIT_PARTS_H
#define TESTS_UNIT_PARTS_H

#include "core/deflate.h"
#include "format/header.h"
#include "suites.h"

typedef struct slice_parts {
    section_counts counts;
    int version; /* these two decide the size of a long stream's chunks */
    uint32_t features;
    uint32_t units;
    section entry[MAX_SECTIONS]; /* what the directory is to say, true or not */
    dctile_bytes body[MAX_SECTIONS];
    dctile_bytes symbols[MAX_STREAMS];
} slice_parts;

typedef struct frame_parts {
    frame_header header; /* for reading: `head` is what is written */
    uint8_t *head;       /* the header up to its slice table */
    size_t head_size;
    slice_parts *slices;
} frame_parts;

/* A shape to set a device up for, whatever the bytes: the one that their header claims if that is
 * valid and has at most so many units, and otherwise one pixel. */
dctile_shape claimed_shape(dctile_bytes frame, int max_units);

/* The parts have no slices yet. */
frame_parts take_header_apart(dctile_bytes frame);
/* Inflates every stream that is not constant with zlib, and fails unless each gives exactly its
 * symbols and ends where its index or its section does. */
frame_parts take_apart(dctile_bytes frame);
/* The copy has its own head and slices, but shares their bodies and symbols. */
frame_parts copy_parts(const frame_parts *parts);
dctile_bytes put_together(const frame_parts *parts);
/* Ends `size` bytes with the CRC of those before it. */
void seal(uint8_t *data, size_t size);
/* Does that for a slice, and enters its seal in the table of a frame of so many slices. */
void seal_slice(int version, uint8_t *table, int slices, int slice, uint8_t *data, size_t size);
/* A slice of a frame, without sections. */
slice_parts empty_slice(const frame_header *header, int units);

/* An indexed stream before it is written. */
typedef struct stream_draft {
    uint32_t count;
    uint16_t *symbols; /* `count` of them, and then the one that ends the block */
    code_lengths code;
    uint32_t index_slack;  /* lowers the index's base, and so widens its entries */
    uint32_t index_width;  /* unless 0, that of the entries */
    uint32_t moved_border; /* unless 0, the index has this chunk begin a bit late */
    bool single_zeros;     /* the lengths of absent symbols are spelled one by one */
} stream_draft;

/* As an encoder would have it. There is at least one symbol. */
stream_draft draft_stream(dctile_bytes symbols);
void write_draft(slice_parts *slice, int stream, const stream_draft *draft, int index_shift);

/* These keep the directory true. */
void set_body(slice_parts *slice, int i, dctile_bytes body);
void set_symbols(slice_parts *slice, int stream, dctile_bytes symbols, int index_shift);

#endif
