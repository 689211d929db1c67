/* The list of PNG chunks in a header: each is a big-endian length, a type and a content. A decoder
 * has not checked it, so nothing here trusts a length. */
#ifndef DCTILE_FORMAT_CHUNKS_H
#define DCTILE_FORMAT_CHUNKS_H

#include "base/portable.h"
#include "dctile.h"

enum {
    CHUNK_HEAD_BYTES = 8
};

/* A big-endian field, or 0 if it does not lie within the bytes. */
static inline uint32_t field_at(dctile_bytes bytes, uint64_t at, int size) {
    uint32_t value = 0;
    for (int i = 0; i < size && at + (uint64_t)size <= bytes.size; i++)
        value = value << 8 | bytes.data[at + (uint64_t)i];
    return value;
}

static inline bool has_at(dctile_bytes bytes, uint64_t at, const char *text, size_t length) {
    return at + length <= bytes.size && memcmp(bytes.data + at, text, length) == 0;
}

/* The content of the first chunk whose type and content begin with these `length` bytes. Its data
 * is NULL if there is none. */
static inline dctile_bytes find_chunk(dctile_bytes chunks, const char *start, size_t length) {
    for (uint64_t at = 0, end;
         (end = at + CHUNK_HEAD_BYTES + field_at(chunks, at, 4)) <= chunks.size; at = end)
        if (has_at((dctile_bytes){chunks.data, end}, at + 4, start, length))
            return (dctile_bytes){chunks.data + at + CHUNK_HEAD_BYTES, end - at - CHUNK_HEAD_BYTES};
    return (dctile_bytes){0};
}

#endif
