/* Strings of bits. As in DEFLATE, the first bit is the lowest of its byte. */
#ifndef DCTILE_BASE_BITS_H
#define DCTILE_BASE_BITS_H

#include "base/portable.h"

/* At most 32 bits, and fewer while more are to be appended. */
typedef struct bit_string {
    uint32_t bits, length;
} bit_string;

SHARED void append_bits(bit_string *to, uint32_t bits, uint32_t length) {
    to->bits |= bits << to->length;
    to->length += length;
}

/* The 32 bits from bit `at` % 32 of two words. */
SHARED uint32_t funnel(uint32_t low, uint32_t high, uint32_t at) {
#ifdef __CUDA_ARCH__
    return __funnelshift_r(low, high, at);
#else
    return (uint32_t)(((uint64_t)high << 32 | low) >> at % 32);
#endif
}

/* The 32 bits from bit `at`. It reads the following word even when it needs none of it. */
SHARED uint32_t peek_bits(const uint32_t *words, uint32_t at) {
    return funnel(words[at / 32], words[at / 32 + 1], at);
}

/* `count` bits, up to 31, from bit `at` of `size` bytes. Bits past the end are zeros. */
SHARED uint32_t read_bits(const uint8_t *data, uint32_t size, uint32_t at, uint32_t count) {
    uint64_t window = 0;
    UNROLL
    for (uint32_t i = 0; i < 5; i++)
        if (8 * i < at % 8 + count && at / 8 + i < size)
            window |= (uint64_t)data[at / 8 + i] << 8 * i;
    return low_bits((uint32_t)(window >> at % 8), count);
}

#endif
