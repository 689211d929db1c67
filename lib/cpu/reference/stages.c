/* The table of the reference's stages, and those that only loop over a rule of the core. */
#include "cpu/reference/reference.h"

#include "core/filter.h"
#include "core/slopes.h"
#include "host/streams.h"

static void add_slope(int slope, float mean, int side, const float *luma, float *chroma) {
    for (int y = 0; y < side; y++)
        for (int i = y * TILE; i < y * TILE + side; i++)
            chroma[i] = with_slope(chroma[i], (float)slope, luma[i], mean);
}

static void filter(const float *window, float resistance, float *tile) {
    for (int x = 0; x < TILE; x++)
        filter_column(window, x, resistance, tile);
}

static uint64_t deliver_tile(const sink *out, int column, int row, const float *tiles) {
    const int side = TILE >> out->see->shift;
    uint64_t error = 0;
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) {
            float values[3] = {0};
            for (int k = 0; k < target_planes(out->to); k++)
                values[k] = tiles[k * TILE_AREA + y * TILE + x];
            error += deliver(out, column * side + x, row * side + y, values);
        }
    return error;
}

static void resize(const resizing *job, span rows, float *line) {
    const int channels = job->channels, left = job->x.from.begin;
    for (int y = rows.begin; y < rows.end; y++) {
        const resize_taps down = taps_of(&job->y, y);
        for (int i = 0; i < span_length(job->x.from) * channels; i++)
            line[i] = blend_column(job, &down, left * channels + i);
        for (int x = 0; x < job->x.count; x++) {
            const resize_taps across = taps_of(&job->x, x);
            float levels[MAX_PLANES] = {0};
            for (int c = 0; c < channels; c++) {
                for (int i = across.pixels.begin; i < across.pixels.end; i++)
                    levels[c] = fmaf(line[(i - left) * channels + c],
                                     tap_weight(job->x.slope, across.centre, i), levels[c]);
                levels[c] *= across.share;
            }
            for (int c = 0; c < channels; c++)
                store_element(output_address(job, c, x, y), type_bytes(job->type),
                              bits_in_type(job->type, output_value(job, channels, c, levels[c],
                                                                   levels[channels - 1])));
        }
    }
}

static void transform(int size, bool inverse, float *tile) {
    if (inverse)
        dcti_reference_inverse_tile(uniform_partition(size), 0, tile);
    else
        dcti_reference_forward_tile(size, tile);
}

const cpu_stages dcti_reference_stages = {
    .analyse = dcti_reference_analyse,
    .write_tokens = dcti_reference_write_tokens,
    .deflate = dcti_host_deflate,
    .inflate = dcti_host_inflate,
    .read_tokens = dcti_reference_read_tokens,
    .synthesise = dcti_reference_synthesise,
    .restore = dcti_reference_restore,
    .add_slope = add_slope,
    .filter = filter,
    .deliver = deliver_tile,
    .convert = convert_row,
    .resize = resize,
    .unpack = unpack_row,
    .transform = transform,
};
