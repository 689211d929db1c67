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
    WINDOW = TILE + 2 * FILTER_HALO
};

/* How much a unit of difference in the patch lowers the share. The strength is not 0. */
SHARED float filter_resistance(const frame_header *header, int plane, int offset) {
    const float step = band_step(header, plane, offset, 0);
    return 1.0F / (step * ((float)header->strength[plane] * (9.0F / 32)));
}

SHARED float flux(float difference, float patch, float resistance, bool between_tiles) {
    const float share = fmaf(patch, between_tiles ? -0.7F * resistance : -resistance, 1.0F);
#ifdef __CUDA_ARCH__
    return difference * __saturatef(share); /* the same, as it is never above 1, and free */
#else
    return difference * fmaxf(share, 0);
#endif
}

/* Filters column x of a tile, sliding down the window a row at a time. */
SHARED void filter_column(const float *window, int pitch, int x, float resistance, float *out,
                          int out_pitch) {
    /* For each of the last three rows: sums of three absolute differences, and the differences. */
    float left[3] = {0}, right[3] = {0}, down[3] = {0};
    float to_left[3] = {0}, to_right[3] = {0}, to_next[3] = {0}, centre[3] = {0};
    float previous[3] = {0}, from_above = 0, sideways = 0;
    UNROLL
    for (int row = 0; row < WINDOW; row++) {
        const float *at = window + row * pitch + x + FILTER_HALO;
        const float p[5] = {at[-2], at[-1], at[0], at[1], at[2]};
        const int now = row % 3, last = (row + 2) % 3, before = (row + 1) % 3;
        const float pending = sideways;

        to_left[now] = p[2] - p[1];
        to_right[now] = p[3] - p[2];
        centre[now] = p[2];
        const float inner = fabsf(to_left[now]) + fabsf(to_right[now]);
        left[now] = inner + fabsf(p[1] - p[0]);
        right[now] = inner + fabsf(p[4] - p[3]);
        sideways = flux(to_right[last], right[before] + right[last] + right[now], resistance,
                        x == TILE - 1) -
                   flux(to_left[last], left[before] + left[last] + left[now], resistance, x == 0);

        /* Vertical differences are kept under the lower of their two rows. */
        to_next[now] = p[2] - previous[1];
        down[now] = fabsf(p[1] - previous[0]) + fabsf(to_next[now]) + fabsf(p[3] - previous[2]);
        UNROLL
        for (int i = 0; i < 3; i++)
            previous[i] = p[i + 1];
        const int y = row - 2 * FILTER_HALO;
        const float to_below = flux(to_next[last], down[before] + down[last] + down[now],
                                    resistance, y == -1 || y == TILE - 1);
        if (y >= 0)
            out[y * out_pitch + x] = fmaf(pending + (to_below - from_above), 0.25F, centre[before]);
        from_above = to_below;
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
