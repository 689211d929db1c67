/* The transform on its own, on the CPU: a task for each row of tiles. */
#include "cpu/context.h"

enum {
    PLANES_AT_ONCE = 1 << 16 /* so that their rows of tiles can be counted in an int */
};

typedef struct transformer {
    const cpu_stages *stages;
    const transform_call *call;
    size_t first_plane;
    int rows;                 /* of tiles, in each plane */
    float factors[TILE_AREA]; /* of each coefficient in a tile */
} transformer;

static float *row_of(const dctile_floats *planes, size_t plane, int y) {
    const size_t index = (plane * planes->stride + (size_t)y * planes->pitch) / sizeof(float);
    return &planes->data[index];
}

static void row_task(void *argument, int item, int phase) {
    const transformer *work = argument;
    const size_t plane = work->first_plane + (size_t)(item / work->rows);
    const dctile_transform_options *options = &work->call->options;
    const bool inverse = options->inverse;
    const int width = (int)options->width, height = (int)options->height;
    const int whole_width = (int)round_up(options->width, options->block);
    const int whole_height = (int)round_up(options->height, options->block);
    const int in_width = inverse ? whole_width : width, in_height = inverse ? whole_height : height;
    const int out_width = inverse ? width : whole_width,
              out_height = inverse ? height : whole_height;
    (void)phase;
    for (int left = 0, top = item % work->rows * TILE; left < width; left += TILE) {
        _Alignas(64) float tile[TILE_AREA];
        for (int y = 0; y < TILE; y++) {
            const float *in = row_of(&work->call->input, plane, min_int(top + y, in_height - 1));
            for (int x = 0; x < TILE; x++)
                tile[y * TILE + x] = in[min_int(left + x, in_width - 1)] *
                                     (inverse ? work->factors[y * TILE + x] : 1);
        }
        work->stages->transform(bit_length(options->block / 16), inverse, tile);
        for (int y = 0; y < min_int(TILE, out_height - top); y++) {
            float *out = row_of(&work->call->output, plane, top + y) + left;
            for (int x = 0; x < min_int(TILE, out_width - left); x++)
                out[x] = tile[y * TILE + x] * (inverse ? 1 : work->factors[y * TILE + x]);
        }
    }
}

dctile_status dcti_cpu_transform(void *self, const transform_call *call) {
    const cpu_context *cpu = self;
    const dctile_transform_options *options = &call->options;
    const int side = (int)options->block;
    transformer work = {
        .stages = cpu->stages, .call = call, .rows = (int)divide_up(options->height, TILE)};
    for (int i = 0; i < TILE_AREA; i++)
        work.factors[i] = weighted_norm(side, i % side, i / TILE % side, options->weights);
    for (; work.first_plane < options->planes; work.first_plane += PLANES_AT_ONCE) {
        const uint32_t planes =
            min_u32(options->planes - (uint32_t)work.first_plane, PLANES_AT_ONCE);
        share_tasks(cpu->pool, (int)planes * work.rows, row_task, &work);
    }
    return DCTILE_OK;
}
