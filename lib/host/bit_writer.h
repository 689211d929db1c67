/* The reference's way to write bits: one byte at a time. */
#ifndef DCTILE_HOST_BIT_WRITER_H
#define DCTILE_HOST_BIT_WRITER_H

#include "base/bits.h"

typedef struct bit_writer {
    uint8_t *data;
    uint32_t bits;
} bit_writer;

/* The rest of the last byte is left 0. */
static inline void write_bits(bit_writer *out, bit_string string) {
    const uint32_t first = out->bits / 8, used = out->bits % 8;
    const uint64_t window = (uint64_t)string.bits << used | (used ? out->data[first] : 0);
    put_field(out->data + first, (int)(used + string.length + 7) / 8, window);
    out->bits += string.length;
}

static inline uint32_t written_bytes(const bit_writer *out) {
    return (out->bits + 7) / 8;
}

#endif
