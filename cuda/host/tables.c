/* Builds the tables that only the kernels use. */
#include <stdlib.h>

#include "cuda/host/host.h"

static void make_crc_tables(crc_tables *crc) {
    const uint32_t one = 1U << 31, byte_on = one >> 8, word_on = crc_multiply(one >> 16, one >> 16);
    uint32_t power = one;
    for (int word = 0; word < CRC_THREADS * CRC_WORDS; word++) {
        power = crc_multiply(power, word_on);
        if (word % CRC_WORDS == 0)
            crc->threads[word / CRC_WORDS] = power;
    }
    for (uint32_t i = 0; i < 4 * 256; i++) {
        crc->steps.word[i / 256][i % 256] = crc_multiply(i % 256 << i / 256 * 8, word_on);
        crc->steps.round[i / 256][i % 256] = crc_multiply(i % 256 << i / 256 * 8, power);
    }

    /* The polynomial is x q + 1, so q is the inverse of x. */
    const uint32_t bit_back = word_on << 1 | 1;
    uint32_t overhang = one, factor = byte_on;
    for (int bit = 0; bit < 8 * CRC_OVERHANG; bit++)
        overhang = crc_multiply(overhang, bit_back);
    for (int digit = 0; digit < CRC_DIGITS; digit++) {
        power = one;
        for (int i = 0; i < 1 << CRC_DIGIT_BITS; i++, power = crc_multiply(power, factor))
            crc->bytes[digit][i] = digit == 0 ? crc_multiply(power, overhang) : power;
        factor = power;
    }
}

static uint32_t weigh_symbol(int stream, uint32_t symbol) {
    if (symbol >= symbol_limit(stream))
        return NO_SUCH_SYMBOL;
    if (stream != SECTION_MODES)
        return symbol_raw_bits(stream, symbol);
    uint32_t blocks = 0;
    for (int cell = 0; cell < CELLS; cell += cells_of(cell_size(partition_of((int)symbol), cell)))
        blocks++;
    return blocks;
}

static uint32_t tile_byte(int x, int y) {
    return (uint32_t)(y * PITCH + x) * sizeof(float);
}

static void make_landings(const uint16_t *scan, int size, int scale, landing *landings) {
    const int shift = scale == NO_TRANSFORM_SCALE ? 0 : scale;
    for (int position = 0; position < TILE_AREA; position++) {
        const uint32_t entry = scan[position];
        const int x = shrink_coordinate(scan_x(entry), size, shift),
                  y = shrink_coordinate(scan_y(entry), size, shift);
        const float norm = scale == NO_TRANSFORM_SCALE ? 1 : inverse_norm(size, scan_zeros(entry));
        const uint32_t band = (uint32_t)scan_band(entry) * sizeof(float) << 16;
        landings[position] =
            x < 0 || y < 0 ? (landing){0} : (landing){band | tile_byte(x, y), norm};
    }
}

static token_meaning mean_token(uint32_t symbol) {
    const uint32_t entry = token_entry(symbol);
    return (token_meaning){(token_run(entry, 0) + 1) << 16 | class_bits(symbol % RUN_CLASSES) << 8 |
                               token_raw_bits(entry),
                           LEVEL_FLOAT | token_pair(entry, 0, 0)};
}

void dcti_make_device_tables(const tables *rules, device_tables *result) {
    result->rules = *rules;
    make_crc_tables(&result->crc);
    for (uint32_t value = 0; value < TILE_AREA; value++)
        result->classes[value] =
            (uint8_t)(code_class(value).symbol | code_class(value).raw.length << 4);
    for (int stream = 0; stream < MAX_STREAMS; stream++)
        for (uint32_t symbol = 0; symbol < 256; symbol++)
            result->weight[stream][symbol] = (uint8_t)weigh_symbol(stream, symbol);
    for (int size = 0; size < SIZES; size++)
        for (uint32_t symbol = 0; symbol < COUNT_CLASSES; symbol++)
            result->contexts[size][symbol] =
                (uint16_t)block_contexts(count_base(symbol), size, false);
    for (uint32_t symbol = 0; symbol < 256; symbol++)
        result->meanings[symbol] = mean_token(symbol);
    for (int scale = 0; scale < LANDING_SCALES; scale++)
        for (int scan = 0; scan < (scale == NO_TRANSFORM_SCALE ? SCANS : RASTER); scan++)
            for (int size = 0; size < SIZES; size++)
                make_landings(rules->scan[scan][size], size, scale,
                              result->landings + first_landing(scale, scan, size));
    for (int scan = 0; scan < RASTER; scan++)
        for (int size = 0; size < SIZES; size++)
            for (int position = 0; position < TILE_AREA; position++) {
                const uint32_t entry = rules->scan[scan][size][position];
                result->gather[scan][size][position / 256][position / 8 % 32][position % 8] =
                    (uint16_t)tile_byte(scan_x(entry), scan_y(entry));
            }
    for (int position = 0; position < NARROW_POSITIONS; position++) {
        const uint32_t entry = rules->scan[0][SIZE_32][position];
        const int u = scan_x(entry), v = scan_y(entry);
        for (int k = 0; k < 2; k++)
            result->gather_narrow[k][position / 8][position % 8] =
                (uint16_t)((is_kept_narrow(u, v) ? tile_byte(u, v) : 0) +
                           tile_byte(k * NARROW_SIDE, 0));
    }
}

const coefficient_weights *dcti_cuda_weights(cuda_context *cuda, const encode_plan *plan) {
    for (const known_weights *known = cuda->weights; known; known = known->next)
        if (dcti_same_weights(&known->plan, plan))
            return &known->weights;
    known_weights *made = calloc(1, sizeof *made);
    if (!made)
        return NULL;
    for (int p = 0; p < plan->grid.planes; p++)
        for (int size = 0; size < WEIGHED_SIZES; size++)
            for (int u = 0; u < TILE; u++)
                for (int v = 0; v < TILE; v++)
                    made->weights.at[p][size][u / 4][v][u % 4] =
                        dcti_coefficient_weight(plan, p, size, u, v);
    made->plan = *plan;
    made->next = cuda->weights;
    cuda->weights = made;
    return &made->weights;
}
