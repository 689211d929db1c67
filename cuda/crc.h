/* CRC-32 as arithmetic on polynomials, so that threads can take a message apart.
 *
 * A word is a polynomial modulo the CRC's, with x^0 in its top bit. The CRC of a message is a
 * constant that depends on its length, plus each of its words times x to the bits from that word's
 * first to the message's end. */
#ifndef DCTILE_CUDA_CRC_H
#define DCTILE_CUDA_CRC_H

#include "core/portable.h"

enum {
    CRC_THREADS = 256,
    CRC_DIGIT_BITS = 9,
    CRC_DIGITS = 3,
    CRC_OVERHANG = 3, /* the bytes by which a last aligned word may pass the message's end */
};

typedef struct crc_tables {
    uint32_t stride[4][256];     /* a byte of a word, moved on by a word for each thread */
    uint32_t words[CRC_THREADS]; /* x^(32 (t + 1)) */
    /* x^(8 n), by the digits of n + CRC_OVERHANG. */
    uint32_t bytes[CRC_DIGITS][1 << CRC_DIGIT_BITS];
} crc_tables;

SHARED uint32_t crc_multiply(uint32_t a, uint32_t b) {
    const uint32_t polynomial = 0xEDB88320;
    uint32_t product = 0;
    UNROLL
    for (int power = 0; power < 32; power++) {
        product ^= a >> (31 - power) & 1 ? b : 0;
        b = b >> 1 ^ (b & 1 ? polynomial : 0);
    }
    return product;
}

/* Moves a sum on by -CRC_OVERHANG bytes or more, up to the size of a slice. */
SHARED uint32_t crc_shift(const crc_tables *powers, uint32_t sum, int bytes) {
    uint32_t digits = (uint32_t)(bytes + CRC_OVERHANG);
    NO_UNROLL
    for (int i = 0; i == 0 || digits; i++, digits >>= CRC_DIGIT_BITS)
        sum = crc_multiply(sum, powers->bytes[i][low_bits(digits, CRC_DIGIT_BITS)]);
    return sum;
}

/* The CRC of so many zero bytes. */
SHARED uint32_t crc_constant(const crc_tables *powers, uint32_t bytes) {
    return ~crc_shift(powers, UINT32_MAX, (int)bytes);
}

#endif
