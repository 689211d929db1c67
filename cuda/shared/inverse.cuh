/* From a unit's pairs to its samples, in a warp's tile. A lane owns a row for the first pass of the
 * transform and a column for the second. */
#ifndef DCTILE_CUDA_SHARED_INVERSE_CUH
#define DCTILE_CUDA_SHARED_INVERSE_CUH

#include "cuda/shared/sums.cuh"
#include "cuda/shared/tile.cuh"

#include "core/finish.h"
#include "core/slopes.h"

/* pair_level() as a float, without a conversion instruction. The pair's magnitude, which lies above
 * its sign bit, is put into the mantissa of 2^22, where bit 1 is worth 1. */
DEVICE float level_of(uint32_t pair) {
    const float magnitude = float_of_bits(0x4A800000 | (pair & 0x3FFFFE)) - (0x1p22F - 1);
    return float_of_bits(bits_of_float(magnitude) | pair << 31);
}

template <bool SCALED>
DEVICE void place_pair(bool real, uint32_t pair, int size, landing at, const float *steps,
                       bool lossless, int shift, shared_tile &tile) {
    const float step = *(const float *)((const uint8_t *)steps + at.band_byte);
    uint32_t byte = at.byte;
    if (SCALED) {
        const int x = shrink_coordinate(at.byte / 4 % PITCH, size, shift),
                  y = shrink_coordinate(at.byte / 4 / PITCH, size, shift);
        real &= x >= 0 && y >= 0;
        byte = 4 * (y * PITCH + x);
    }
    const float value = dequantise(level_of(pair), step, lossless ? 1.0F : at.norm);
    if (real)
        *(float *)((uint8_t *)tile.at + byte) = value;
}

/* Within an encoder, its pairs stand in for tokens. */
DEVICE void place_pairs(const device_tables &tables, unit_head head, const uint32_t *pairs,
                        const float *steps, bool lossless, shared_tile &tile) {
    const uint32_t sizes = quarter_sizes(partition_of(head.mode));
#pragma unroll 2
    for (int i = lane_index(); i < head.pairs; i += WARP) {
        const uint32_t position = pair_position(pairs[i]), size = sizes >> position / 256 * 2 & 3;
        place_pair<false>(true, pairs[i], (int)size,
                          tables.landings[scan_of(head.mode)][size][position], steps, lossless, 0,
                          tile);
    }
}

template <int SHIFT> DEVICE void inverse_transform(int partition, shared_tile &tile) {
    constexpr int SIDE = TILE >> SHIFT;
    const int half = (lane_index() << SHIFT) / 16 % 2;
    float line[SIDE];
    /* One copy of the butterflies serves both passes, which keeps the code in the cache. */
    NO_UNROLL
    for (int pass = 0; pass < 2; pass++) {
        __syncwarp();
        if (pass == 0)
            load_row(tile, line, SIDE);
        else
            load_column(tile, line, SIDE);
        const int first = pass == 0 ? 2 * half : half, second = first + 1 + pass;
        inverse_line(SHIFT, quarter_size(partition, first), quarter_size(partition, second), line);
        if (pass == 0)
            store_row(tile, line, {0, SIDE});
        else
            store_column(tile, line, SIDE);
    }
}

template <bool SCALED>
DEVICE void synthesise_lossy(int shift, unit_head head, float dc, shared_tile &tile) {
    const int partition = partition_of(head.mode);
    if (head.pairs == 0 && partition == WHOLE)
        return fill_tile(tile, dc * dct_norm(TILE, 0, 0));
    if (lane_index() == 0) {
        tile.at[0] = dc;
        if (partition != WHOLE)
            haar(tile.at, PITCH, 16 >> shift);
    }
    __syncwarp();
    if (lane_index() < 4)
        spread_dc(tile.at, PITCH, shift, partition, lane_index());
    if (!SCALED || shift == 0)
        inverse_transform<0>(partition, tile);
    else if (shift == 1)
        inverse_transform<1>(partition, tile);
    else if (shift == 2)
        inverse_transform<2>(partition, tile);
    else
        inverse_transform<3>(partition, tile);
}

#endif
