/* Lossless prediction. The encoder knows every sample, so it predicts a row at once. In the decoder
 * a sample waits for those to its left and above, so it restores a diagonal at once. */
#include "cpu/vector/lanes.h"

#include "core/lossless.h"
#include "cpu/vector/vector.h"

/* Rows here have a vector of zeros to their left, and zeros above the first. */
enum {
    PITCH = LANES + TILE,
    DIAGONALS = 2 * TILE, /* rounded up to whole vectors */
    DIAGONALS_BEFORE = 2
};

SHARED floats predictions(const float *left, const float *above, const float *corner) {
    floats predicted;
    FOR_LANES (i)
        predicted[i] = prediction(left[i], above[i], corner[i]);
    return predicted;
}

void dcti_vector_residuals(const float *samples, float *residuals) {
    ALIGNED float bordered[(1 + TILE) * PITCH];
    float *first = bordered + PITCH + LANES;
    clear_vectors(bordered, PITCH * sizeof(float));
    for (int y = 0; y < TILE; y++) {
        store_floats(first + y * PITCH - LANES, spread(0));
        memcpy(first + y * PITCH, samples + y * TILE, TILE * sizeof(float));
    }
    for (int y = 0; y < TILE; y += LANES)
        for (int x = 0; x < TILE; x += LANES) {
            floats rows[LANES];
            UNROLL
            for (int i = 0; i < LANES; i++) {
                const float *at = first + (y + i) * PITCH + x;
                rows[i] = load_floats(at) - predictions(at - 1, at - PITCH, at - PITCH - 1);
            }
            store_columns(residuals + x * TILE + y, TILE, rows);
        }
}

/* Sample (x, y) lies in row x + y and column y. What lies left of the tile stays 0 by itself, and
 * what lies right of it reaches no sample. */
static void restore_diagonals(float *skewed) {
    for (int diagonal = 0; diagonal < DIAGONALS - 1; diagonal++) {
        const int top = max_int(diagonal - (TILE - 1), 0) & -LANES;
        for (int y = top; y <= min_int(diagonal, TILE - 1); y += LANES) {
            float *at = skewed + diagonal * PITCH + y;
            const floats predicted = predictions(at - PITCH, at - PITCH - 1, at - 2 * PITCH - 1);
            FOR_LANES (i)
                at[i] = restored(at[i], predicted[i]);
        }
    }
}

static void straighten(const float *skewed, float *tile) {
    for (int y = 0; y < TILE; y += LANES) {
        ALIGNED float rows[LANES * PITCH];
        for (int x = 0; x < PITCH; x += LANES) {
            floats square[LANES];
            load_columns(skewed + (y + x) * PITCH + y, PITCH, square);
            UNROLL
            for (int i = 0; i < LANES; i++)
                store_floats(rows + i * PITCH + x, square[i]);
        }
        for (int i = 0; i < LANES; i++)
            memcpy(tile + (y + i) * TILE, rows + i * PITCH + i, TILE * sizeof *tile);
    }
}

void dcti_vector_restore(const frame_job *job, const unit_head *head, const uint32_t *pairs,
                         int shift, float *tile) {
    ALIGNED float bordered[(DIAGONALS_BEFORE + DIAGONALS) * PITCH] = {0};
    float *skewed = bordered + DIAGONALS_BEFORE * PITCH + LANES;
    const uint16_t *places[4];
    list_by_quarter(job->lookup->place, head->mode, places);
    skewed[0] = (float)head->dc;
    const size_t count = head->pairs;
    ALIGNED float levels[TILE_AREA];
    for (size_t at = 0; at < count; at += LANES)
        FOR_LANES (i)
            levels[at + i] = (float)pair_level(pairs[at + i]);
    for (size_t i = 0; i < count; i++) {
        const size_t position = pair_position(pairs[i]);
        const size_t place = places[position / QUARTER_AREA][position], y = place % TILE;
        skewed[(place / TILE + y) * PITCH + y] = levels[i];
    }
    restore_diagonals(skewed);
    straighten(skewed, tile);
    for (int y = 0; shift > 0 && y < TILE >> shift; y++)
        for (int x = 0; x < TILE >> shift; x++)
            tile[y * TILE + x] = shrink_sample(tile, TILE, shift, x, y);
}
