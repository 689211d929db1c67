/* The encoder's choice of a unit's blocks and scan. A thorough search transforms the tile at every
 * size and prices the coefficients. A hasty one first looks at the samples, which spares about half
 * the transforms. */
#ifndef DCTILE_CORE_PARTITION_H
#define DCTILE_CORE_PARTITION_H

#include "core/decide.h"
/* ---- Foreseeing ---- */

/* The roughness of some samples is the sum of the squared differences between neighbours within a
 * cell. It counts in 64ths of a step squared. */
enum {
    ROUGH_ONE = 64,
    LOG_ONE = 256, /* an octave */
};

/* What takes the square of a difference between a plane's samples to steps squared. `scale` is one
 * over the unit's step. */
SHARED float energy_scale(const tactics *how, int plane, float scale) {
    return scale * scale * how->middle_weight[plane];
}

/* So that those of a tile add up in any order, and within a word. */
SHARED int whole_number_energy(float energy, float scale) {
    return (int)fminf(energy * (scale * ROUGH_ONE), 0x1p22F);
}

/* Of one column of a cell. */
SHARED float roughness_down(const float *column, int pitch) {
    float sum = 0;
    UNROLL
    for (int y = 1; y < CELL; y++) {
        const float difference = column[y * pitch] - column[(y - 1) * pitch];
        sum = fmaf(difference, difference, sum);
    }
    return sum;
}

/* The same against the column to its left, on the odd rows, which count twice. The first column of
 * a cell has none. */
SHARED float roughness_across(const float *column, const float *left, int pitch) {
    float sum = 0;
    UNROLL
    for (int y = 1; y < CELL; y += 2) {
        const float difference = column[y * pitch] - left[y * pitch];
        sum = fmaf(difference, difference, sum);
    }
    return sum + sum;
}

/* log2 of a cell's roughness, straight between the powers of two. Under a step squared, it hardly
 * matters how smooth a cell is. */
SHARED int log_roughness(int of_cell) {
    const uint32_t above_one =
        bits_of_float((float)(of_cell + ROUGH_ONE)) - bits_of_float(ROUGH_ONE);
    return (int)(above_one / ((1 << 23) / LOG_ONE));
}

/* Whether a hasty search has both one block and smaller ones to choose from. */
SHARED bool foresees(const tactics *how) {
    return how->hasty && how->sizes > 1 << SIZE_32;
}

/* The sizes to try, from the sums over the cells of their roughness and of its logarithm. Bits go
 * by the logarithm of a block's energy, so small blocks gain where the mean of the logarithms is
 * well below the logarithm of the mean. The constants are fitted to photographs. */
SHARED int foreseen_sizes(const tactics *how, int roughness, int logs) {
    const int gain = 18 * log_roughness(roughness / CELLS) - logs;
    return gain > 16 * LOG_ONE ? how->sizes - (1 << SIZE_32) : 1 << SIZE_32;
}

/* ---- Pricing ---- */

/* A cost is squared error plus the price of bits, in 64ths of a step squared. */
enum {
    COST_ONE = 64,
    NOT_TRIED = 1 << 26,
    CHEAP_QUARTER = 15 * COST_ONE, /* a hasty search splits none if all cost less */
};

/* A coefficient is dropped, at the cost of its square, or coded. A half row of the tile is summed
 * from left to right, leaving out the corner of a quarter or of the whole. */
SHARED float add_cost(float sum, float coefficient) {
    return sum + fminf(coefficient * coefficient, fmaf(fabsf(coefficient), 0.1F, 0.3F));
}

/* Half rows are summed as integers, so that their order does not matter. */
SHARED int whole_number_cost(float sum) {
    return (int)(fminf(sum, 4096.0F) * COST_ONE);
}

typedef struct partition_costs {
    int whole;
    int quarter[2][4]; /* by SIZE_8 and SIZE_16 */
    int corners;       /* of the details that merge the quarters */
} partition_costs;

SHARED partition_costs no_costs(void) {
    const partition_costs costs = {NOT_TRIED,
                                   {{NOT_TRIED, NOT_TRIED, NOT_TRIED, NOT_TRIED},
                                    {NOT_TRIED, NOT_TRIED, NOT_TRIED, NOT_TRIED}},
                                   0};
    return costs;
}

/* Takes the sums of a size's half rows by quarter. `corners` holds the quarters' DCs, and is
 * spoilt. */
SHARED void record_costs(const tactics *how, partition_costs *costs, int size, const int *sums,
                         float *corners) {
    if (size == SIZE_32) {
        costs->whole = sums[0] + sums[1] + sums[2] + sums[3] + how->block_cost;
        return;
    }
    UNROLL
    for (int q = 0; q < 4; q++)
        costs->quarter[size][q] = sums[q] + (size == SIZE_8 ? 4 : 1) * how->block_cost;
    haar(corners, 2, 1);
    costs->corners =
        whole_number_cost(add_cost(add_cost(add_cost(0, corners[1]), corners[2]), corners[3]));
}

/* Those of `sizes` are tried from the largest down. */
SHARED bool worth_trying(const tactics *how, int sizes, const partition_costs *costs, int size) {
    const int *quarter = costs->quarter[SIZE_16];
    const int dearest = max_int(max_int(quarter[0], quarter[1]), max_int(quarter[2], quarter[3]));
    return sizes >> size & 1 && (!how->hasty || dearest >= CHEAP_QUARTER);
}

/* Ties go to the larger block. */
SHARED int best_partition(const partition_costs *costs) {
    int split = costs->corners, partition = QUARTERS;
    UNROLL
    for (int q = 0; q < 4; q++) {
        split += min_int(costs->quarter[SIZE_8][q], costs->quarter[SIZE_16][q]);
        partition += (costs->quarter[SIZE_8][q] < costs->quarter[SIZE_16][q]) << q;
    }
    return split < costs->whole ? partition : WHOLE;
}

/* ---- The scan ---- */

/* From the tile's roughness each way. */
SHARED int foreseen_scan(int across, int down) {
    const int u = across + 12 * ROUGH_ONE, v = down + 12 * ROUGH_ONE;
    return u / 2 > v ? 1 : v / 5 > u / 2 ? 2 : 0;
}

/* From the sums of u and of v over the coefficients outside the dead zone. */
SHARED int choose_scan(int sum_u, int sum_v) {
    const int u = sum_u + 8, v = sum_v + 8;
    return 2 * u > 3 * v ? 1 : 2 * v > 3 * u ? 2 : 0;
}

#endif
