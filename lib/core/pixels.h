/* Samples in the caller's memory, and the planes that the encoder reads from them.
 *
 * Inside the codec a sample is a float, centred so that mid-grey is 0. */
#ifndef DCTILE_CORE_PIXELS_H
#define DCTILE_CORE_PIXELS_H

#include "core/colour.h"

/* Sample (x, y) of frame i is at data + i * stride + y * pitch + x * step. */
typedef struct channel {
    uint8_t *data;
    size_t pitch, stride, step;
} channel;

typedef struct surface {
    struct channel channel[4]; /* grey, or R G B, or Y' Cb Cr; then alpha */
    int channels;
    int bytes, shift; /* of a stored sample, and its unused low bits */
    int peak;         /* 2^depth - 1 */
} surface;

SHARED int mid_grey(const surface *pixels) {
    return (pixels->peak + 1) / 2;
}

/* x and y may be negative: a tile's corner can lie before a region. */
SHARED uint8_t *sample_address(const surface *pixels, int c, int frame, int x, int y) {
    const channel *at = &pixels->channel[c];
    return at->data + (size_t)frame * at->stride +
           (y * (ptrdiff_t)at->pitch + x * (ptrdiff_t)at->step);
}

SHARED int load_sample(const surface *pixels, int c, int frame, int x, int y) {
    const uint8_t *at = sample_address(pixels, c, frame, x, y);
    return pixels->bytes == 1 ? at[0]
                              : min_int((at[0] | at[1] << 8) >> pixels->shift, pixels->peak);
}

SHARED void store_sample(const surface *pixels, int c, int frame, int x, int y, int value) {
    uint8_t *at = sample_address(pixels, c, frame, x, y);
    at[0] = (uint8_t)(value << pixels->shift);
    if (pixels->bytes == 2)
        at[1] = (uint8_t)(value << pixels->shift >> 8);
}

/* A centred value to the nearest sample, ties to even. Floats near `whole` are 1 apart, so adding
 * it rounds, and is cheaper than a conversion. */
SHARED int round_sample(float value, int peak) {
    const int half = (peak + 1) / 2;
    const float whole = 12582912.0F; /* 3 * 2^22 */
    const float rounded = fminf(fmaxf(value, (float)-half), (float)(half - 1)) + whole;
    return (int)bits_of_float(rounded) + (half - (int)bits_of_float(whole));
}

typedef enum colour_model {
    MODEL_DIRECT, /* each plane is a channel */
    MODEL_AXES,
    MODEL_REVERSIBLE,
    MODEL_YCBCR, /* from RGB; chroma is the mean of the pixels that it covers */
} colour_model;

typedef struct source {
    surface pixels;
    colour_model model;
    int8_t axes[3][3];
    colour_matrix matrix;
} source;

/* The rows of pixels that a row of interlaced 4:2:0 chroma is made from. It lies between two rows
 * of its own field, a quarter of the way from the first in the top field and from the second in the
 * bottom field. So of its four `part`s, three are the nearer row. */
SHARED int field_row(int chroma_row, int part, int height) {
    const int field = chroma_row & 1, first = 2 * chroma_row - field;
    const int row = first + 2 * (part < 3 ? field : 1 - field);
    return row < height ? row : min_int(first, height - 1);
}

/* Sample (x, y) of a plane. Past the edges, the last sample repeats. */
SHARED float source_sample(const source *in, const frame_grid *grid, int p, int frame, int x,
                           int y) {
    const plane_grid *plane = &grid->plane[p];
    const int half = mid_grey(&in->pixels);
    x = min_int(x, plane->width - 1);
    y = min_int(y, plane->height - 1);
    if (in->model == MODEL_DIRECT || p == grid->colour_planes)
        return (float)(load_sample(&in->pixels, p, frame, x, y) - half);

    int r = 0, g = 0, b = 0;
    const bool fields = plane->shift_y && in->matrix.fields;
    const int rows = fields ? 4 : 1 << plane->shift_y, height = grid->plane[0].height;
    for (int j = 0; j < rows; j++)
        for (int i = 0; i <= plane->shift_x; i++) {
            const int column = min_int((x << plane->shift_x) + i, grid->plane[0].width - 1);
            const int row =
                fields ? field_row(y, j, height) : min_int((y << plane->shift_y) + j, height - 1);
            r += load_sample(&in->pixels, 0, frame, column, row) - half;
            g += load_sample(&in->pixels, 1, frame, column, row) - half;
            b += load_sample(&in->pixels, 2, frame, column, row) - half;
        }
    if (in->model == MODEL_AXES)
        return (float)along_axis(in->axes[p], r, g, b);
    if (in->model == MODEL_REVERSIBLE)
        return (float)reversible(p, r, g, b);
    const float share = fields ? 0.125F : plane->shift_y ? 0.25F : plane->shift_x ? 0.5F : 1.0F;
    return to_ycbcr(&in->matrix, p, (float)r * share, (float)g * share, (float)b * share);
}

#endif
