/* The filter after decoding: one step of diffusion that stops at edges.
 *
 * Neighbouring samples exchange a share of their difference. The share falls to nothing as the
 * differences in the 3x3 patch around them grow to the size of the step, so it smooths ringing and
 * block edges and leaves texture alone. */
#ifndef DCTILE_CORE_FILTER_H
#define DCTILE_CORE_FILTER_H

#include "core/quantiser.h"
#include "core/view.h"

/* A tile with its halo. Rows and columns that may not be read repeat the nearest that may. */
enum {
    WINDOW = TILE + 2 * FILTER_HALO,
    FILTER_SPAN = 1 + 2 * FILTER_HALO, /* the samples of a row that one column reads */
};

/* How much a unit of difference in the patch lowers the share. The strength is not 0. */
SHARED float filter_resistance(const frame_header *header, int plane, int offset) {
    const float step = band_step(header, plane, offset, 0);
    return 1.0F / (step * ((float)header->strength[plane] * (9.0F / 32)));
}

SHARED float across_edge(float resistance, bool between_tiles) {
    return between_tiles ? 0.7F * resistance : resistance;
}

SHARED float flux(float difference, float patch, float resistance) {
    const float share = fmaf(patch, -resistance, 1.0F);
#ifdef __CUDA_ARCH__
    return difference * __saturatef(share); /* the same, as it is never above 1, and free */
#else
    return difference * fmaxf(share, 0);
#endif
}

/* What a row has around one column: the differences to the samples beside it and to the one above,
 * and for each of those its sum with the two next to it in the row, without signs. */
typedef struct row_differences {
    float to_left, to_right, to_above;
    float left, right, above;
    float samples[3];
} row_differences;

/* The filter of one column, which slides down the window a row at a time. */
typedef struct column_filter {
    float resistance, left_resistance, right_resistance;
    row_differences before, last;
    float sideways, from_above; /* the fluxes of the row `before` */
} column_filter;

/* For column x of a tile. */
SHARED column_filter begin_filter(int x, float resistance) {
    const row_differences none = {0, 0, 0, 0, 0, 0, {0, 0, 0}};
    const column_filter column = {resistance,
                                  across_edge(resistance, x == 0),
                                  across_edge(resistance, x == TILE - 1),
                                  none,
                                  none,
                                  0,
                                  0};
    return column;
}

/* Takes the next row's samples around the column, and returns the result for the row two above.
 * `ends_tile` says that that is the last row of a tile. */
SHARED float filter_step(column_filter *column, const float *p, bool ends_tile) {
    const row_differences before = column->before, last = column->last;
    const float to_left = p[2] - p[1], to_right = p[3] - p[2], to_above = p[2] - last.samples[1],
                inner = fabsf(to_left) + fabsf(to_right);
    const row_differences now = {to_left,
                                 to_right,
                                 to_above,
                                 inner + fabsf(p[1] - p[0]),
                                 inner + fabsf(p[4] - p[3]),
                                 fabsf(p[1] - last.samples[0]) + fabsf(to_above) +
                                     fabsf(p[3] - last.samples[2]),
                                 {p[1], p[2], p[3]}};
    const float to_below = flux(last.to_above, before.above + last.above + now.above,
                                across_edge(column->resistance, ends_tile));
    const float result =
        fmaf(column->sideways + (to_below - column->from_above), 0.25F, before.samples[1]);
    column->sideways =
        flux(last.to_right, before.right + last.right + now.right, column->right_resistance) -
        flux(last.to_left, before.left + last.left + now.left, column->left_resistance);
    column->from_above = to_below;
    column->before = last;
    column->last = now;
    return result;
}

/* Filters column x of a tile, from its window. */
SHARED void filter_column(const float *window, int x, float resistance, float *tile) {
    column_filter column = begin_filter(x, resistance);
    UNROLL
    for (int row = 0; row < WINDOW; row++) {
        const int y = row - 2 * FILTER_HALO;
        const float result =
            filter_step(&column, window + row * WINDOW + x, y == -1 || y == TILE - 1);
        if (y >= 0)
            tile[y * TILE + x] = result;
    }
}

/* The samples that the filter of a tile may read. They leave out damaged neighbours, and tiles that
 * the view does not need. */
SHARED void filter_limits(const view *see, const target *to, const plane_grid *plane,
                          const frame_header *header, const int32_t *damage, int slice, span *x,
                          span *y) {
    const span rows = readable_rows(plane, 0, header, damage, slice);
    const span across = covering_tiles(see, to->x, FILTER_HALO, plane->columns);
    const span down = covering_tiles(see, to->y, FILTER_HALO, plane->rows);
    *x = make_span(across.begin * TILE, min_int(across.end * TILE, plane->width));
    *y = span_overlap(make_span(down.begin * TILE, down.end * TILE), rows);
}

#endif
