/* From the caller's pixels to the planes that the encoder codes. */
#ifndef DCTILE_CORE_SOURCE_H
#define DCTILE_CORE_SOURCE_H

#include "core/colour.h"
#include "core/pixels.h"

typedef enum colour_model {
    MODEL_DIRECT, /* each plane is a channel */
    MODEL_AXES,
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
    const float share = fields ? 0.125F : plane->shift_y ? 0.25F : plane->shift_x ? 0.5F : 1.0F;
    return to_ycbcr(&in->matrix, p, (float)r * share, (float)g * share, (float)b * share);
}

/* The channel that joint unit p of a direct tile of RGB holds: G, R, B. */
SHARED int direct_channel(int p) {
    return p < 2 ? 1 - p : p;
}

#endif
