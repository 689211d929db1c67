/* What is left to do for a tile that had to be decoded in full: one in fields, or a direct one. */
#ifndef DCTILE_CORE_FINISH_H
#define DCTILE_CORE_FINISH_H

#include "base/warps.h"
#include "core/unit.h"

/* Puts column x of a tile in fields back in the order of its rows. */
SHARED void weave_column(float *tile, int pitch, int x) {
    float column[TILE];
    UNROLL
    for (int y = 0; y < TILE; y++)
        column[y] = tile[row_in_fields(y) * pitch + x];
    UNROLL
    for (int y = 0; y < TILE; y++)
        tile[y * pitch + x] = column[y];
}

/* Sample (x, y) of a tile at a smaller scale: the mean of those that it covers, in raster order. */
SHARED float shrunk_sample(const float *tile, int pitch, int shift, bool rounds, int x, int y) {
    float sum = 0;
    for (int j = 0; j < 1 << shift; j++)
        for (int i = 0; i < 1 << shift; i++)
            sum += tile[((y << shift) + j) * pitch + (x << shift) + i];
    const float mean = sum / (float)(1 << 2 * shift);
    return rounds ? floorf(mean + 0.5F) : mean;
}

/* One warp takes the tile to its rows and its scale. */
TEAM void finish_tile(float *tile, int pitch, bool fields, int shift, bool rounds) {
    WARP_SYNC();
    if (fields)
        EACH_COLUMN (x)
            weave_column(tile, pitch, x);
    NO_UNROLL
    for (int y = 0; shift && y < TILE >> shift; y++) {
        float means[TEAM_SHARE(TILE)] = {0};
        WARP_SYNC();
        EACH_LANE (x, TILE >> shift)
            means[x % TEAM_SHARE(TILE)] = shrunk_sample(tile, pitch, shift, rounds, x, y);
        WARP_SYNC();
        EACH_LANE (x, TILE >> shift)
            tile[y * pitch + x] = means[x % TEAM_SHARE(TILE)];
    }
}

#endif
