/* The stages between units and tiles of samples. */
#include "support.h"

#include "core/filter.h"

static frame_header any_header(void) {
    frame_header header = {.shape.sampling = DCTILE_SAMPLING_GRAY};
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

/* Any units without a transform: those of version 1, or direct ones of any way. */
static joint_units any_joint_units(frame_header *header, uint32_t (*pairs)[TILE_AREA]) {
    joint_units units = {.planes = one_in(2) ? 1 : 3};
    const int way = between(WAY_PREDICTED, units.planes == 3 ? WAY_PALETTE : WAY_BOUNDED);
    const bool fields = one_in(3);
    *header = (frame_header){.version = one_in(4) ? 1 : 2, .max_error = (int)of_any_length(16)};
    header->shape.sampling = units.planes == 3 ? DCTILE_SAMPLING_RGB : DCTILE_SAMPLING_GRAY;
    header->features = header->version == 1 || one_in(2) ? FEATURE_LOSSLESS_COLOUR : 0;
    for (int p = 0; p < units.planes; p++) {
        unit_head *head = &units.heads[p];
        *head = any_unit(pairs[p]);
        units.pairs[p] = pairs[p];
        for (int c = 0; c < 3; c++)
            header->axes[p][c] = (int8_t)usual_axis(p, c);
        if (header->version == 1)
            continue;
        head->mode = (uint8_t)make_mode(between(WHOLE, QUARTERS), way, fields);
        head->detail = (uint8_t)of_any_length(8);
        for (int strip = 0; strip < STRIPS; strip++)
            head->styles |= (uint32_t)between(PREDICTORS, 2 * PREDICTORS - 1) << 8 * strip;
    }
    return units;
}

void restoring_gives_the_same_samples(void **state) {
    (void)state;
    for (int turn = 0; turn < 2000; turn++) {
        frame_job job = blank_job(NULL);
        uint32_t pairs[3][TILE_AREA];
        const joint_units units = any_joint_units(&job.header, pairs);
        const int shift = one_in(2) ? 0 : between(1, 3);
        float tiles[3][SIDES][TILE_AREA];
        FOR_SIDES (side)
            stages[side]->restore(&job, &units, shift,
                                  (float *[]){tiles[0][side], tiles[1][side], tiles[2][side]});
        for (int p = 0; p < units.planes; p++)
            assert_same_samples(tiles[p], TILE >> shift);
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
