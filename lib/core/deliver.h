/* From a tile of decoded samples to the output of a view: first colour, and then storing. */
#ifndef DCTILE_CORE_DELIVER_H
#define DCTILE_CORE_DELIVER_H

#include "core/upsample.h"
#include "core/view.h"

/* All that is the same for the pixels of one tile. */
typedef struct sink {
    const view *see;
    const target *to;
    const frame_grid *grid;
    const colour_matrix *matrix;
    span chroma_rows; /* readable_rows() of plane 1, for a luma target */
    int frame;
    bool lifted;
} sink;

SHARED sink make_sink(const view *see, const target *to, const frame_grid *grid,
                      const frame_header *header, const colour_matrix *matrix,
                      const int32_t *damage, int slice, int frame) {
    sink result = {see, to, grid, matrix, {0, 0}, frame, is_lifted(header)};
    if (to->kind == TARGET_LUMA)
        result.chroma_rows = readable_rows(&grid->plane[1], see->shift, header, damage, slice);
    return result;
}

/* ---- Colour ---- */

SHARED chroma_taps taps_across(const sink *out, int x) {
    const plane_grid *plane = &out->grid->plane[1];
    const int shift = out->see->shift;
    return taps_at(x, plane->shift_x, chroma_phase(out->matrix->cosited_x, shift),
                   make_span(0, shift_up(plane->width, shift)));
}

SHARED chroma_taps taps_down(const sink *out, int y) {
    return row_taps(out->matrix, out->see->shift, out->grid->plane[1].shift_y, y, out->chroma_rows);
}

/* The Y'CbCr of a pixel, as mix() takes it. Each plane is rounded to samples first. */
SHARED void gather_ycbcr(const sink *out, int x, int y, float luma, float *ycbcr) {
    const view *see = out->see;
    ycbcr[0] =
        (float)(round_sample(luma, see->out.peak) - mid_grey(&see->out)) - out->matrix->luma_offset;
    ycbcr[1] = ycbcr[2] = 0;
    if (out->grid->colour_planes == 3) {
        const chroma_taps across = taps_across(out, x), down = taps_down(out, y);
        ycbcr[1] = upsample(&see->chroma, 0, out->frame, across, down) - out->matrix->chroma_offset;
        ycbcr[2] = upsample(&see->chroma, 1, out->frame, across, down) - out->matrix->chroma_offset;
    }
}

/* R, G and B of the pixel at (x, y), from the values that the target's planes have there. */
SHARED void colour_of_pixel(const sink *out, int x, int y, const float *values, float *rgb) {
    float planes[3] = {values[0], values[1], values[2]};
    if (out->to->kind == TARGET_LUMA)
        gather_ycbcr(out, x, y, values[0], planes);
    if (out->to->kind == TARGET_RGB && out->lifted) {
        undo_reversible(planes, rgb);
    } else {
        UNROLL
        for (int c = 0; c < 3; c++)
            rgb[c] = mix(out->matrix->to_rgb[c], planes[0], planes[1], planes[2]);
    }
}

/* ---- Storing ---- */

SHARED uint64_t deliver_sample(const sink *out, int c, int x, int y, int value) {
    const surface *pixels = &out->see->out;
    x -= out->to->x.begin;
    y -= out->to->y.begin;
    if (!out->see->measures) {
        store_sample(pixels, c, out->frame, x, y, value);
        return 0;
    }
    const uint32_t error = (uint32_t)abs_int(value - load_sample(pixels, c, out->frame, x, y));
    return (uint64_t)error * error;
}

/* Takes three values, those of the target's planes at (x, y) first, to the output, if that point is
 * wanted. Returns the squared error when the view measures, and otherwise 0. */
SHARED uint64_t deliver(const sink *out, int x, int y, const float *values) {
    const target *to = out->to;
    const int peak = out->see->out.peak;
    if (x < to->x.begin || x >= to->x.end || y < to->y.begin || y >= to->y.end)
        return 0;
    if (to->kind == TARGET_CHROMA) {
        store_sample(&out->see->chroma, to->channel, out->frame, x, y,
                     round_sample(values[0], peak));
        return 0;
    }
    if (to->fills_alpha)
        deliver_sample(out, out->see->out.channels - 1, x, y, peak);
    if (to->kind == TARGET_CHANNEL)
        return deliver_sample(out, to->channel, x, y, round_sample(values[0], peak));

    float rgb[3];
    colour_of_pixel(out, x, y, values, rgb);
    uint64_t error = 0;
    UNROLL
    for (int c = 0; c < 3; c++)
        error += deliver_sample(out, c, x, y, round_sample(rgb[c], peak));
    return error;
}

#endif
