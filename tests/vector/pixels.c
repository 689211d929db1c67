/* The stages that touch the caller's pixels, in every layout. */
#include "support.h"

/* ---- Analysis ---- */

typedef enum scene {
    SCENE_NOISE, /* in every stored bit, so also above the depth's peak */
    SCENE_EXTREMES,
    SCENE_SLOPES, /* with patches of grain, which bring out every partition */
    SCENES
} scene;

static void paint(const canvas *picture, const dctile_geometry *geometry, int frame, scene kind) {
    const int peak = picture->samples.peak, unit = (peak + 1) / 256;
    const int across = between(0, 3), down = between(0, 3), grain = (int)of_any_length(6);
    const int square = 1 + (int)of_any_length(6), patch = 4 << between(0, 2);
    for (int c = 0; c < (int)geometry->components && kind != SCENE_NOISE; c++)
        for (int y = 0; y < (int)geometry->component[c].height; y++)
            for (int x = 0; x < (int)geometry->component[c].width; x++) {
                const int rough = (x / patch * 3 + y / patch * 5) % 7 == 0 ? grain * unit : 0;
                const int slope = (x * across + y * down + 40 * c) * unit / 2;
                const int value = kind == SCENE_EXTREMES
                                      ? (x / square + y / square + c * across) % 2 * peak
                                      : clamp_int(slope + between(-rough, rough), 0, peak);
                store_sample(&picture->samples, c, frame, x, y, value);
            }
}

static dctile_encode_options any_options(const dctile_shape *shape) {
    dctile_encode_options options = dctile_encode_options_default();
    options.effort = between(1, 3);
    options.tune = between(DCTILE_TUNE_VISUAL, DCTILE_TUNE_PSNR);
    options.blocks = one_in(3) ? CELL * (unsigned)between(1, 7) : 0;
    options.lossless = one_in(6);
    options.lossy_alpha = one_in(2);
    if (shape->sampling == DCTILE_SAMPLING_RGB && !options.lossless && one_in(2))
        options.sampling = between(DCTILE_SAMPLING_444, DCTILE_SAMPLING_420);
    options.metadata.range = between(DCTILE_RANGE_LIMITED, DCTILE_RANGE_FULL);
    return options;
}

void analysis_gives_the_same_units(void **state) {
    (void)state;
    const encode_plan *plan = &context->encoding.plan;
    bool partitions[PARTITIONS] = {0};
    byte_buffer buffers[SIDES] = {0};
    for (int turn = 0; turn < 400; turn++) {
        const dctile_format format = any_format(100);
        dctile_geometry geometry;
        assert_int_equal(dctile_describe(&format, &geometry), DCTILE_OK);
        const dctile_encode_options options = any_options(&geometry.shape);
        assert_int_equal(dctile_encode_setup(context, &format, &options, 1), DCTILE_OK);
        canvas picture = make_canvas(&format);

        frame_job job = blank_job(&plan->grid);
        job.header = plan->header;
        job.header.slice_rows = SLICE_ROW_STEP;
        job.header.step = one_in(4)   ? plan->goal.finest
                          : one_in(8) ? plan->goal.coarsest
                                      : step_of_quality(&plan->goal, (float)between(0, 100));
        job.input = plan->input;
        job.input.pixels = picture.samples;
        job.how = plan->how;
        job.weights = dcti_cpu_weights(context->self, plan)->weights;
        job.frame = between(0, 1);
        paint(&picture, &geometry, job.frame, one_in(2) ? SCENE_SLOPES : between(0, SCENES - 1));

        const int slice = between(0, slice_count(&job.header.shape, SLICE_ROW_STEP) - 1);
        const int count = slice_units(job.grid, SLICE_ROW_STEP, slice);
        unit_list units[SIDES];
        FOR_SIDES (side) {
            units[side] = make_units(&buffers[side], count);
            stages[side]->analyse(&job, slice, &units[side]);
        }
        assert_same_units(units, count);
        for (int i = 0; i < count; i++)
            partitions[partition_of(units[VECTOR].heads[i].mode)] = true;
        free_canvas(&picture);
    }
    for (int partition = 0; partition < PARTITIONS; partition++)
        assert_true(partitions[partition]);
    FOR_SIDES (side)
        free(buffers[side].data);
}

/* ---- Delivery ---- */

/* A plan whose tiles go straight to some layout, at any scale, whole or in part. */
static decode_plan any_plan(frame_header *header, dctile_geometry *output) {
    decode_plan plan;
    dctile_format format;
    dctile_decode_options options = dctile_decode_options_default();
    do {
        format = any_format(100);
        assert_int_equal(dctile_describe(&format, output), DCTILE_OK);
        header->shape = output->shape;
        header->shape.alpha = one_in(2);
        if (header->shape.sampling == DCTILE_SAMPLING_RGB && !one_in(3))
            header->shape.sampling = between(DCTILE_SAMPLING_GRAY, DCTILE_SAMPLING_420);
        options.layout = format.layout;
        options.scale = one_in(4) ? 1U << between(1, 3) : 1;
        const int width = (int)divide_up(format.width, options.scale);
        const int height = (int)divide_up(format.height, options.scale);
        const int x = between(0, width - 1) / 2, y = between(0, height - 1);
        options.region = (dctile_region){0};
        if (one_in(3)) {
            options.region = (dctile_region){(uint32_t)x, (uint32_t)y, 0, 0};
            options.region.width = (uint32_t)between(1, width - x);
            options.region.height = (uint32_t)between(1, height - y);
        }
    } while (dcti_plan_decode(&header->shape, &options, &plan) != DCTILE_OK || plan.shrinks);
    plan.see.measures = one_in(4) && !first_target(&plan.see)->fills_alpha;
    return plan;
}

/* Delivers every tile of a target to both sides' views. */
static void deliver_target(const view *views, int t, const frame_grid *grid,
                           const frame_header *header, int frame) {
    const target *to = &views[REFERENCE].target[t];
    const plane_grid *plane = &grid->plane[to->plane];
    const span columns = covering_tiles(views, to->x, 0, plane->columns);
    const span rows = covering_tiles(views, to->y, 0, plane->rows);
    const float reach = one_in(8) ? 0x1p20F : 0.6F * (float)views->out.peak;
    const bool vast = !is_lossless(header, to->plane) && one_in(8);
    const int32_t damage[2] = {one_in(4), one_in(4)};
    colour_matrix matrix;
    assert_true(make_matrix(header, &matrix));
    for (int row = rows.begin; row < rows.end; row++)
        for (int column = columns.begin; column < columns.end; column++) {
            const int slice = slice_of_tile_row(plane, header->slice_rows, row);
            float tiles[3 * TILE_AREA];
            uint64_t errors[SIDES];
            for (int i = 0; i < target_planes(to) * TILE_AREA; i++)
                tiles[i] = any_float(vast ? 0x1p60F : reach);
            FOR_SIDES (side) {
                const sink out = make_sink(&views[side], &views[side].target[t], grid, header,
                                           &matrix, damage, slice, frame);
                errors[side] = stages[side]->deliver(&out, column, row, tiles);
            }
            assert_int_equal(errors[VECTOR], errors[REFERENCE]);
        }
}

void delivery_writes_and_measures_the_same_pixels(void **state) {
    (void)state;
    for (int turn = 0; turn < 800; turn++) {
        frame_header header = {.slice_rows = SLICE_ROW_STEP,
                               .axes = {{1, 1, 1}, {1, 0, -1}, {1, -2, 1}}};
        header.features = one_in(3) ? FEATURE_LOSSLESS_COLOUR : 0;
        header.metadata.range = between(0, DCTILE_RANGE_FULL);
        header.metadata.siting = between(0, DCTILE_SITING_TOP_LEFT);
        dctile_geometry output;
        view views[SIDES];
        decode_plan plan = any_plan(&header, &output);
        header.slices = slice_count(&header.shape, header.slice_rows);
        const frame_grid grid = make_grid(&header.shape);

        canvas pictures[SIDES];
        pictures[REFERENCE] = pictures[VECTOR] = make_canvas(&plan.format);
        for (uint32_t p = 0; p < output.planes; p++)
            pictures[VECTOR].planes.data[p] =
                copy_of(pictures[REFERENCE].planes.data[p], pictures[REFERENCE].bytes[p]);
        uint8_t *chroma[SIDES];
        FOR_SIDES (side) {
            chroma[side] = noise(dcti_surface_bytes(&plan));
            surface_room room = {.data = chroma[side]};
            dcti_place_surfaces(&plan, dcti_make_surface(&pictures[side].planes), &room, &room);
            views[side] = plan.see;
        }
        const int frame = between(0, 1);
        for (int t = 0; t < views->targets; t++)
            deliver_target(views, t, &grid, &header, frame);
        for (uint32_t p = 0; p < output.planes; p++)
            assert_memory_equal(pictures[VECTOR].planes.data[p], pictures[REFERENCE].planes.data[p],
                                pictures[REFERENCE].bytes[p]);
        FOR_SIDES (side) {
            free_canvas(&pictures[side]);
            free(chroma[side]);
        }
    }
}
