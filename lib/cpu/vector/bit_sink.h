/* Writing bits a word at a time. Up to 8 bytes past the last are overwritten. */
#ifndef DCTILE_CPU_VECTOR_BIT_SINK_H
#define DCTILE_CPU_VECTOR_BIT_SINK_H

#include "base/bits.h"

typedef struct bit_sink {
    uint8_t *at;
    uint64_t bits; /* those from `at` on */
    uint32_t length;
} bit_sink;

/* Up to 56 bits can be held between flushes. */
SHARED void hold_bits(bit_sink *out, bit_string string) {
    out->bits |= (uint64_t)string.bits << out->length;
    out->length += string.length;
}

SHARED void flush_bits(bit_sink *out) {
    memcpy(out->at, &out->bits, sizeof out->bits);
    out->at += out->length / 8;
    out->bits >>= out->length & ~7U;
    out->length %= 8;
}

SHARED void put_bits(bit_sink *out, bit_string string) {
    hold_bits(out, string);
    flush_bits(out);
}

/* Where the bytes end, after a flush. */
SHARED uint8_t *end_of_bits(const bit_sink *out) {
    return out->at + (out->length > 0);
}

#endif
