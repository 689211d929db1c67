/* The stages between units and tiles of samples. */
#include "support.h"

#include "core/filter.h"

static frame_header any_header(void) {
    frame_header header = {.shape.sampling = DCTILE_SAMPLING_GRAY};
    header.features = one_in(4) ? FEATURE_LOSSLESS_COLOUR : 0;
    header.step = one_in(8) ? MAX_STEP * between(0, 1) : between(0, MAX_STEP);
    for (int band = 0; band < BANDS; band++)
        header.weights[0][band] = (int8_t)between(INT8_MIN, INT8_MAX);
    return header;
}

/* Skipping zeros can change the sign of a zero, which no later stage sees. */
static void assert_same_samples(float (*tiles)[TILE_AREA], int side) {
    for (int y = 0; y < side; y++)
        for (int i = y * TILE; i < y * TILE + side; i++)
            if (tiles[VECTOR][i] != tiles[REFERENCE][i])
                fail_msg("sample (%d, %d) is %a, not %a", i % TILE, y, tiles[VECTOR][i],
                         tiles[REFERENCE][i]);
}

void synthesis_gives_the_same_samples(void **state) {
    (void)state;
    for (int turn = 0; turn < 2000; turn++) {
        frame_job job = blank_job(NULL);
        job.header = any_header();
        uint32_t pairs[TILE_AREA + BUFFER_SLACK / sizeof(uint32_t)] = {0};
        const unit_head head = any_unit(pairs);
        const int shift = one_in(2) ? 0 : between(1, 3);
        float tiles[SIDES][TILE_AREA];
        FOR_SIDES (side)
            stages[side]->synthesise(&job, 0, &head, pairs, shift, tiles[side]);
        assert_same_samples(tiles, TILE >> shift);
    }
}

void the_filter_gives_the_same_samples(void **state) {
    (void)state;
    for (int turn = 0; turn < 200; turn++) {
        /* The filter acts where differences are below about a step, and leaves the rest. */
        const float reach = ldexpf(1, between(-4, 50));
        const float resistance = ldexpf(1.3F / reach, between(-8, 0));
        float window[WINDOW * WINDOW], tiles[SIDES][TILE_AREA];
        for (int i = 0; i < WINDOW * WINDOW; i++)
            window[i] = any_float(reach);
        FOR_SIDES (side)
            stages[side]->filter(window, resistance, tiles[side]);
        assert_same_samples(tiles, TILE);
    }
}

void the_transform_gives_the_same_bits(void **state) {
    (void)state;
    for (int turn = 0; turn < 240; turn++) {
        /* Zeros of both signs, denormals, and ordinary values. */
        const float reach = one_in(5) ? 0 : one_in(5) ? 0x1p-130F : ldexpf(1, between(-20, 50));
        float tiles[SIDES][TILE_AREA];
        for (int i = 0; i < TILE_AREA; i++)
            tiles[REFERENCE][i] = tiles[VECTOR][i] = any_float(reach);
        FOR_SIDES (side)
            stages[side]->transform(turn % SIZES, turn / SIZES % 2, tiles[side]);
        assert_memory_equal(tiles[VECTOR], tiles[REFERENCE], sizeof tiles[VECTOR]);
    }
}
