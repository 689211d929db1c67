/* The sweep of core/predict.h. A warp takes a tile, and a lane a row, which runs behind the row
 * above and gets its neighbours there by a shuffle. */
#ifndef DCTILE_CUDA_SHARED_SWEEP_CUH
#define DCTILE_CUDA_SHARED_SWEEP_CUH

#include "cuda/shared/sums.cuh"

#include "core/direct.h"

DEVICE void sweep_tile(sweep_kind kind, const sweep &how, padded_tile &tile) {
    const int y = lane_index();
    const row_rule rule = rule_of_row(kind, strip_predictor(&how, y), y);
    float *row = tile.at + y * PITCH;
    neighbours near = {how.origin, how.origin, how.origin, how.origin};
#pragma unroll 2
    for (int step = 0; step < TILE + ROW_LAG * (TILE - 1); step++) {
        const int x = step - ROW_LAG * y;
        const bool inside = (unsigned)x < TILE;
        const float value = inside ? row[x] : 0;
        near.ahead = __shfl_up_sync(ALL_LANES, near.left, 1);
        const float sample =
            swept(kind, &how, rule.relative, value, prediction(rule.predictor, rule.weights, near));
        if (inside)
            row[x] = sample;
        near = {inside ? sample : beside_row(x, near), near.above, near.ahead, 0};
    }
}

TEAM void sweep_tiles(sweep_kind kind, const sweep *how, padded_tile *tiles, int count) {
    EACH_WARP (p, count)
        sweep_tile(kind, p == 0 ? how[0] : p == 1 ? how[count / 2] : how[count - 1], tiles[p]);
    __syncthreads();
}

#endif
