/* CRC-32 as arithmetic on polynomials, so that threads can take a message apart.
 *
 * A word is a polynomial modulo the CRC's, with x^0 in its top bit. The CRC of a message is a
 * constant that depends on its length, plus each of its words times x to the bits from that word's
 * first to the message's end. */
#ifndef DCTILE_CUDA_SHARED_CRC_H
#define DCTILE_CUDA_SHARED_CRC_H

#include "base/portable.h"

enum {
    CRC_THREADS = 256,
    CRC_WORDS = 4, /* that a thread takes in a round, as one aligned vector */
    CRC_VECTOR_BYTES = 4 * CRC_WORDS,
    CRC_DIGIT_BITS = 9,
    CRC_DIGITS = 3,
    CRC_OVERHANG = CRC_VECTOR_BYTES - 1, /* by which the last vector may pass the message's end */
};

/* What each value of each byte of a word adds to the CRC one word later, and one round later. */
typedef struct __attribute__((aligned(16))) crc_steps {
    uint32_t word[4][256], round[4][256];
} crc_steps;

typedef struct crc_tables {
    crc_steps steps;
    uint32_t threads[CRC_THREADS]; /* x^(32 (CRC_WORDS t + 1)) */
    /* x^(8 n), which moves a CRC on by n bytes, is the product of one entry for each digit of n +
     * CRC_OVERHANG. */
    uint32_t bytes[CRC_DIGITS][1 << CRC_DIGIT_BITS];
} crc_tables;

/* The product of two polynomials, unreduced. In words with a bit at every fourth place, an ordinary
 * multiplication's carries stay clear of the bits that matter. */
SHARED uint64_t carryless_product(uint32_t a, uint32_t b) {
    const uint32_t comb = 0x11111111;
    uint64_t product = 0;
    UNROLL
    for (int k = 0; k < 4; k++) {
        uint64_t sum = 0;
        UNROLL
        for (int i = 0; i < 4; i++)
            sum ^= (uint64_t)(a & comb << i) * (b & comb << (k - i + 4) % 4);
        product |= sum & ((uint64_t)comb << 32 | comb) << k;
    }
    return product;
}

/* The product's high powers are brought down by Barrett's method. */
SHARED uint32_t crc_multiply(uint32_t a, uint32_t b) {
    const uint32_t polynomial = 0xEDB88320, reciprocal = 0xF7011641; /* x^64 / polynomial */
    const uint64_t product = carryless_product(a, b) << 1;
    const uint32_t quotient = (uint32_t)carryless_product((uint32_t)product, reciprocal);
    return (uint32_t)(product >> 32) ^ (uint32_t)(carryless_product(quotient, polynomial) >> 31);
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
