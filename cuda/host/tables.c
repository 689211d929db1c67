/* Builds the tables that only the kernels use. */
#include "cuda/host/host.h"

static void make_crc_tables(crc_tables *crc) {
    const uint32_t one = 1U << 31, byte_on = one >> 8, word_on = crc_multiply(one >> 16, one >> 16);
    for (uint32_t t = 0, power = word_on; t < CRC_THREADS;
         t++, power = crc_multiply(power, word_on))
        crc->words[t] = power;
    for (uint32_t i = 0; i < 4 * 256; i++)
        crc->stride[i / 256][i % 256] =
            crc_multiply(i % 256 << i / 256 * 8, crc->words[CRC_THREADS - 1]);

    /* The polynomial is x q + 1, so q is the inverse of x. */
    const uint32_t bit_back = word_on << 1 | 1;
    uint32_t overhang = one, factor = byte_on;
    for (int bit = 0; bit < 8 * CRC_OVERHANG; bit++)
        overhang = crc_multiply(overhang, bit_back);
    for (int digit = 0; digit < CRC_DIGITS; digit++) {
        uint32_t power = one;
        for (int i = 0; i < 1 << CRC_DIGIT_BITS; i++, power = crc_multiply(power, factor))
            crc->bytes[digit][i] = digit == 0 ? crc_multiply(power, overhang) : power;
        factor = power;
    }
}

void dcti_make_device_tables(const tables *rules, device_tables *result) {
    result->rules = *rules;
    make_crc_tables(&result->crc);
    for (int scan = 0; scan < SCANS; scan++)
        for (int size = 0; size < SIZES; size++)
            for (int position = 0; position < TILE_AREA; position++) {
                const uint32_t entry = rules->scan[scan][size][position];
                result->gather[scan][size][position / 128][position % 32][position / 32 % 4] =
                    (uint16_t)((scan_y(entry) * PITCH + scan_x(entry)) * sizeof(float));
            }
}
