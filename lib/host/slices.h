/* Between a slice's bytes and its sections, on the host. */
#ifndef DCTILE_HOST_SLICES_H
#define DCTILE_HOST_SLICES_H

#include "base/buffer.h"
#include "host/streams.h"

/* A slice's sections before entropy coding: symbols in the streams, and bytes in the rest. */
typedef struct plain_slice {
    uint8_t *data[MAX_SECTIONS];
    uint32_t size[MAX_SECTIONS];
    uint8_t spare[MAX_SECTIONS]; /* while raw bits are being written, those left in the last byte */
} plain_slice;

enum {
    MAX_UNIT_SECTION = 4 * TILE_AREA, /* the most that a unit adds to one: its tokens' raw bits */
    READ_SLACK = MAX_UNIT_SECTION,    /* what a reader of tokens may read past a section */
};

/* What so many samples of noise take in a frame. No picture takes much more. */
static inline size_t noise_bytes(const dctile_shape *shape, size_t samples) {
    return samples * (shape->depth + 2) / 8;
}

/* Reads a slice's directory, which no checksum has vouched for yet. */
static inline bool list_sections(const frame_header *header, dctile_bytes slice, int units,
                                 section *sections) {
    return read_directory(header->counts, slice.data, (uint32_t)slice.size, (uint32_t)units,
                          header->features & FEATURE_ANY_ZLIB, sections);
}

static inline uint32_t plain_size(const section *sections, int i) {
    return is_stream(i) ? sections[i].symbols : sections[i].bytes;
}

/* The room that dcti_inflate_slice() needs. */
static inline size_t plain_room(const section *sections) {
    size_t bytes = READ_SLACK;
    for (int i = 0; i < MAX_SECTIONS; i++)
        bytes += plain_size(sections, i);
    return bytes;
}

static inline size_t token_count(const section *sections) {
    size_t tokens = 0;
    for (int i = 0; i < TOKEN_STREAMS; i++)
        tokens += sections[SECTION_TOKENS + i].symbols;
    return tokens;
}

/* The slice at *offset, which moves on to the next. Its data is NULL if the frame ends too soon. */
dctile_bytes dcti_take_slice(dctile_bytes frame, const frame_header *header, int slice,
                             uint64_t *offset);

/* All of a frame's slices so. If it `searches`, it also finds those that have moved. */
void dcti_find_slices(dctile_bytes frame, const frame_header *header, bool searches,
                      dctile_bytes *slices);

/* As dctile_frame_extent(). False if a slice was not found. */
bool dcti_measure_frame(dctile_bytes frame, const frame_header *header, size_t *extent);

/* Checks that a slice is there and undamaged, and reads its directory. `frame` has the header, and
 * is NULL for a slice that has only just been coded. */
dctile_status dcti_open_slice(const frame_header *header, const uint8_t *frame, int slice,
                              dctile_bytes bytes, int units, section *sections);

/* Inflates or copies every section of an open slice into `room`. */
dctile_status dcti_inflate_slice(inflater *inflate, const tables *rules, const frame_header *header,
                                 const uint8_t *slice, const section *sections, uint8_t *room,
                                 plain_slice *plain);

/* Writes the directory, the sections and the seal, and returns their size. */
size_t dcti_write_slice(const frame_header *header, int slice, const section *sections,
                        const uint8_t *const *bodies, uint8_t *out);

#endif
