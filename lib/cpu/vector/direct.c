/* Direct tiles. The core's loops along a row become vectors by themselves. In a sweep a sample
 * waits for those to its left and above, so there the lanes are rows, each behind the one above it.
 */
#include "cpu/vector/lanes.h"

#include "cpu/direct_tiles.h"
#include "cpu/vector/vector.h"

enum {
    SKEWED_PITCH = PITCH - ROW_LAG, /* from a lane's sample to the next lane's */
    SWEEP_STEPS = (TILE + ROW_LAG * (LANES - 1) + LANES - 1) / LANES * LANES,
};

/* The rows of one tile that are under way. `ahead` waits for the step before. */
typedef struct rows_abreast {
    floats left, corner, above;
    floats weights[4];
    ints predictor;
    bool relative;
} rows_abreast;

SHARED rows_abreast begin_rows(sweep_kind kind, const sweep *how, const padded_tile *tile,
                               int top) {
    rows_abreast rows = {.left = spread(finished_sample(how, tile, -1, top)),
                         .corner = spread(finished_sample(how, tile, -1, top - 1)),
                         .above = spread(finished_sample(how, tile, 0, top - 1))};
    for (int i = 0; i < LANES; i++) {
        const row_rule rule = rule_of_row(kind, strip_predictor(how, top), top + i);
        rows.predictor[i] = rule.predictor;
        rows.relative = rule.relative;
        rows.weights[0][i] = rule.weights.left, rows.weights[1][i] = rule.weights.corner;
        rows.weights[2][i] = rule.weights.above, rows.weights[3][i] = rule.weights.ahead;
    }
    return rows;
}

/* LANES steps from `first`. Lanes that are outside the tile leave what they find. */
SHARED void advance_rows(sweep_kind kind, const sweep *how, padded_tile *tile, int top, int first,
                         rows_abreast *state) {
    float *corner = tile->at + top * PITCH + first;
    const sweep own = *how;
    rows_abreast rows = *state;
    floats square[LANES];
    load_columns(corner, SKEWED_PITCH, square);
    for (int step = 0; step < LANES; step++) {
        const floats values = square[step],
                     ahead = push_lane(rows.left,
                                       finished_sample(&own, tile, first + step + 1, top - 1));
        floats kept, left;
        FOR_LANES (i) {
            const int x = first + step - ROW_LAG * i;
            const neighbours near = {rows.left[i], rows.corner[i], rows.above[i], ahead[i]};
            const neighbours weights = {rows.weights[0][i], rows.weights[1][i], rows.weights[2][i],
                                        rows.weights[3][i]};
            const float sample = swept(kind, &own, rows.relative, values[i],
                                       prediction(rows.predictor[i], weights, near));
            const float beside = beside_row(x, near), found = values[i];
            kept[i] = (unsigned)x < TILE ? sample : found;
            left[i] = (unsigned)x < TILE ? sample : beside;
        }
        square[step] = kept;
        rows.corner = rows.above, rows.above = ahead, rows.left = left;
    }
    store_columns(corner, SKEWED_PITCH, square);
    *state = rows;
}

/* The tiles take turns, so that one's steps run while another's wait. */
SHARED void sweep_abreast(sweep_kind kind, const sweep *how, padded_tile *tiles, int count) {
    for (int top = 0; top < TILE; top += LANES) {
        rows_abreast rows[3];
        for (int p = 0; p < count; p++)
            rows[p] = begin_rows(kind, &how[p], &tiles[p], top);
        for (int first = 0; first < SWEEP_STEPS; first += LANES)
            for (int p = 0; p < count; p++)
                advance_rows(kind, &how[p], &tiles[p], top, first, &rows[p]);
    }
}

TEAM void sweep_tiles(sweep_kind kind, const sweep *how, padded_tile *tiles, int count) {
    if (kind == SWEEP_RESTORE)
        sweep_abreast(SWEEP_RESTORE, how, tiles, count);
    else if (kind == SWEEP_BOUND)
        sweep_abreast(SWEEP_BOUND, how, tiles, count);
    else
        sweep_abreast(SWEEP_INDEXES, how, tiles, count);
}

TEAM void list_strip(const float *levels, int strip, uint32_t *pairs) {
    ALIGNED uint32_t all[STRIP_AREA];
    levels += strip * STRIP_AREA;
    IN_PARALLEL
    for (int i = 0; i < STRIP_AREA; i++)
        all[i] = pair_of_level(strip * STRIP_AREA + i, levels[i]);
    for (int at = 0; at < STRIP_AREA; at += GROUP) {
        const uint32_t marks = mark_large(levels + at, GROUP, 1);
        UNROLL
        for (int i = 0; i < GROUP; i++) {
            *pairs = all[at + i];
            pairs += marks >> i & 1;
        }
    }
}

void dcti_vector_restore(const frame_job *job, const joint_units *units, int shift,
                         float *const *tiles) {
    restore_units(job, units, shift, tiles);
}

uint32_t dcti_vector_code_directly(const frame_job *job, const unit_list *list, int plane, int unit,
                                   int apart, uint32_t start, const float *samples) {
    return code_directly(job, list, plane, unit, apart, start, samples);
}
