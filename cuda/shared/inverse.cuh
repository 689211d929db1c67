/* From a unit's pairs to its samples, in a warp's tile. A lane owns a row for the first pass of the
 * transform and a column for the second. */
#ifndef DCTILE_CUDA_SHARED_INVERSE_CUH
#define DCTILE_CUDA_SHARED_INVERSE_CUH

#include "cuda/shared/sums.cuh"
#include "cuda/shared/tile.cuh"

#include "core/finish.h"
#include "core/slopes.h"

/* pair_level() as a float, without a conversion instruction. `bits` are those below a pair's
 * position, and `above` has LEVEL_FLOAT and any more of them. */
DEVICE float level_of(uint32_t bits, uint32_t above) {
    const float magnitude = float_of_bits(above | (bits & ~1U)) - (0x1p22F - 1);
    return float_of_bits(bits_of_float(magnitude) | bits << 31);
}

/* `bytes` are a landing's, with any offsets added that choose among tiles and their steps. */
DEVICE void place_level(bool real, float level, uint32_t bytes, float norm, const float *steps,
                        shared_tile &tile) {
    const float step = *(const float *)((const uint8_t *)steps + (bytes >> 16));
    const float value = dequantise(level, step, norm);
    if (real)
        *(float *)((uint8_t *)tile.at + (bytes & 0xFFFF)) = value;
}

/* Within an encoder, its pairs stand in for tokens. */
DEVICE void place_pairs(const device_tables &tables, unit_head head, const uint32_t *pairs,
                        const float *steps, shared_tile &tile) {
    const uint32_t sizes = quarter_sizes(partition_of(head.mode));
    const int scale = is_direct(head.mode) ? NO_TRANSFORM_SCALE : 0;
#pragma unroll 2
    for (int i = lane_index(); i < head.pairs; i += WARP) {
        const uint32_t position = pair_position(pairs[i]), size = size_at(sizes, position);
        const landing at =
            tables.landings[first_landing(scale, scan_of(head.mode), (int)size) + position];
        place_level(true, level_of(pairs[i] - make_pair(position, 1, 0), LEVEL_FLOAT), at.bytes,
                    at.norm, steps, tile);
    }
}

/* Which rows the first pass takes. Where two tiles of one block have nothing in their bottom
 * halves, one pass does for both. */
enum row_pass {
    OWN_ROWS,
    ALSO_NEXT_ROWS, /* the top halves of this tile and of the next in memory */
    NO_ROWS
};

/* One pass along a row, or down a column, of a tile at scale 1 / 2^SHIFT. The line lies in one
 * `half` of the tile. */
template <int SHIFT>
DEVICE void inverse_pass(bool along_row, int partition, int half, float *row, float *column) {
    constexpr int SIDE = TILE >> SHIFT;
    float line[SIDE];
    if (along_row)
        load_along(row, line, SIDE);
    else
        load_down(column, line, SIDE);
    const int first = along_row ? 2 * half : half, second = first + 2 - along_row;
    inverse_line(SHIFT, quarter_size(partition, first), quarter_size(partition, second), line);
    if (along_row)
        store_along(row, line, SIDE);
    else
        store_down(column, line, SIDE);
}

DEVICE void inverse_transform(int partition, row_pass rows, shared_tile &tile) {
    const int half = lane_index() / 16;
    float *row = rows == ALSO_NEXT_ROWS ? (&tile)[half].at + lane_index() % 16 * PITCH
                                        : tile.at + lane_index() * PITCH;
    /* One copy of the butterflies serves both passes, which keeps the code in the cache. */
    NO_UNROLL
    for (int pass = rows == NO_ROWS; pass < 2; pass++) {
        __syncwarp();
        inverse_pass<0>(pass == 0, partition, half, row, tile.at + lane_index());
    }
}

/* Gives each block its DC. The pairs are in place, and the warp has met since. */
DEVICE void place_dcs(int partition, float dc, shared_tile &tile) {
    if (partition == WHOLE) {
        if (lane_index() == 0)
            tile.at[0] = dc * dct_norm(TILE, 0, 0);
        return;
    }
    if (lane_index() == 0) {
        tile.at[0] = dc;
        haar(tile.at, PITCH, 16);
    }
    __syncwarp();
    if (lane_index() < 4)
        spread_dc(tile.at, PITCH, 0, partition, lane_index());
}

/* What the transform would make of one block with nothing but its DC. */
DEVICE void spread_corner(shared_tile &tile) {
    __syncwarp();
    const float value = tile.at[0];
    __syncwarp();
    fill_tile(tile, value);
}

/* The DCs and the transform at a smaller scale, for which half a warp will do. Each half has its
 * own arguments, and may have no tile. */
template <int SHIFT> DEVICE void inverse_by_halves(int partition, float dc, float *tile) {
    constexpr int SIDE = TILE >> SHIFT;
    const int i = tile ? lane_index() % 16 : WARP;
    if (i == 0)
        tile[0] = dc;
    if (i == 0 && partition != WHOLE)
        haar(tile, PITCH, SIDE / 2);
    __syncwarp();
    if (i < 4)
        spread_dc(tile, PITCH, SHIFT, partition, i);
    UNROLL
    for (int pass = 0; pass < 2; pass++) {
        __syncwarp();
        if (i < SIDE)
            inverse_pass<SHIFT>(pass == 0, partition, i / (SIDE / 2), tile + i * PITCH, tile + i);
    }
}

#endif
