/* What a decode is to produce, and how decoded samples reach the caller's pixels.
 *
 * A view lists targets. A target takes the tiles of one plane, or of all three of an RGB frame, to
 * a rectangle of the output. To give RGB from Y'CbCr, the chroma targets first write a surface of
 * the decoder's own, which the luma target then reads; that target is in a second round. */
#ifndef DCTILE_CORE_VIEW_H
#define DCTILE_CORE_VIEW_H

#include "core/pixels.h"

/* How far the filter reaches, in samples. */
enum {
    FILTER_HALO = 2
};

typedef enum target_kind {
    TARGET_CHANNEL, /* one plane to one channel */
    TARGET_RGB,     /* three planes to R, G and B */
    TARGET_CHROMA,  /* one plane to the view's chroma surface */
    TARGET_LUMA,    /* one plane, with that surface, to R, G and B */
} target_kind;

typedef struct target {
    target_kind kind;
    int plane, channel;
    span x, y;       /* the samples to produce, in the plane as scaled */
    int fills_alpha; /* the output has alpha and the frame has none */
} target;

typedef struct view {
    surface out;    /* its corner is the corner of the targets' rectangles */
    surface chroma; /* whole planes, as scaled */
    int shift;      /* the scale is 1 / 2^shift */
    int conceal;
    int measures; /* compare with `out` and leave it as it is */
    int targets;
    struct target target[MAX_PLANES];
} view;

SHARED int target_planes(const target *to) {
    return to->kind == TARGET_RGB ? 3 : 1;
}

/* The target of the first plane, which comes last. Its rectangle is the region. */
SHARED const target *first_target(const view *see) {
    return &see->target[see->targets - 1];
}

SHARED bool converts_to_rgb(const view *see) {
    return see->targets > 0 && first_target(see)->kind == TARGET_LUMA;
}

SHARED bool is_filtered(const view *see, const frame_header *header, int plane) {
    return header->filtered && see->shift == 0 && !is_lossless(header, plane);
}

/* The tiles, of `count` along an axis, that hold some samples and those within `halo` of them. */
SHARED span covering_tiles(const view *see, span samples, int halo, int count) {
    return make_span(max_int((samples.begin << see->shift) - halo, 0) / TILE,
                     min_int(((samples.end << see->shift) + halo + TILE - 1) / TILE, count));
}

SHARED span needed_slices(const view *see, const frame_grid *grid, const frame_header *header) {
    span slices = make_span(header->slices, 0);
    for (int t = 0; t < see->targets; t++) {
        const target *to = &see->target[t];
        const plane_grid *plane = &grid->plane[to->plane];
        const int halo = is_filtered(see, header, to->plane) ? FILTER_HALO : 0;
        const span rows = covering_tiles(see, to->y, halo, plane->rows);
        slices.begin =
            min_int(slices.begin, slice_of_tile_row(plane, header->slice_rows, rows.begin));
        slices.end =
            max_int(slices.end, slice_of_tile_row(plane, header->slice_rows, rows.end - 1) + 1);
    }
    return slices;
}

/* What remains to check once a header has been read: that it suits the call. */
SHARED dctile_status admit_frame(const view *see, const dctile_shape *shape,
                                 const frame_header *header, uint64_t available,
                                 colour_matrix *matrix) {
    if (!same_shape(shape, &header->shape))
        return DCTILE_ERROR_SHAPE;
    if (!make_matrix(header, matrix) && converts_to_rgb(see))
        return DCTILE_ERROR_LAYOUT;
    /* Its first row of pixels and its first of chroma would belong to different fields. */
    if (matrix->fields && see->shift == 0 && !converts_to_rgb(see) &&
        first_target(see)->y.begin % 4)
        return DCTILE_ERROR_REGION;
    return header->frame_size > available && !see->conceal ? DCTILE_ERROR_TRUNCATED : DCTILE_OK;
}

/* The rows of a plane, as scaled, that samples of a slice may draw on: the slice's own, and those
 * of a neighbour if neither is damaged. `damage` holds a status for each slice. */
SHARED span readable_rows(const plane_grid *plane, int shift, const frame_header *header,
                          const int32_t *damage, int slice) {
    const bool above = slice > 0 && !damage[slice] && !damage[slice - 1];
    const bool below = slice + 1 < header->slices && !damage[slice] && !damage[slice + 1];
    const int rows = header->slice_rows >> plane->shift_y >> shift;
    return make_span((slice - above) * rows,
                     min_int((slice + 1 + below) * rows, shift_up(plane->height, shift)));
}

/* The centred value that fills a plane of a damaged slice: opaque mid-grey. */
SHARED float concealment(const frame_grid *grid, int plane) {
    return plane == grid->colour_planes ? (float)(1 << grid->shape.depth) : 0.0F;
}

SHARED dctile_result report_damage(const view *see, const frame_header *header,
                                   const int32_t *damage, span slices) {
    dctile_result result = {header->frame_size, DCTILE_OK, 0, 0, 0, 0};
    for (int slice = slices.begin; slice < slices.end; slice++) {
        if (!damage[slice])
            continue;
        if (result.damaged_slices++ == 0) {
            result.status = see->conceal ? (int32_t)DCTILE_CONCEALED : damage[slice];
            result.damaged_top = (uint32_t)(slice * header->slice_rows);
        }
        result.damaged_bottom =
            min_u32((uint32_t)((slice + 1) * header->slice_rows), header->shape.height);
    }
    return result;
}

enum {
    TAP_WHOLE = 32,          /* what the weights of two taps add up to */
    CENTRED = TAP_WHOLE / 4, /* as a phase */
};

/* Along one axis, a pixel's chroma is `near` 32nds of sample `own` and the rest of `other`. */
typedef struct chroma_taps {
    int own, other, near;
} chroma_taps;

/* A phase is how far a chroma sample lies past the first of its two pixels, in 16ths of a pixel.
 * Scaling averages pixels and chroma apart, which takes cosited chroma towards the centre. */
SHARED int chroma_phase(int cosited, int shift) {
    return cosited ? CENTRED - (CENTRED >> shift) : CENTRED;
}

/* Of the first or the `second` pixel under sample `own`, whose neighbours are so far `apart`. */
SHARED chroma_taps taps_beside(int own, int second, int phase, int apart, span readable) {
    const int far = second ? TAP_WHOLE / 2 - phase : phase, other = own + (second ? apart : -apart);
    const bool readably = far && other >= readable.begin && other < readable.end;
    const chroma_taps taps = {own, readably ? other : own, TAP_WHOLE - far};
    return taps;
}

SHARED chroma_taps taps_at(int pixel, int subsampled, int phase, span readable) {
    return taps_beside(pixel >> subsampled, pixel & subsampled, subsampled * phase, 1, readable);
}

/* Each field is a picture of its own, with every other row of pixels and of chroma. Unless it is
 * cosited, the top field's chroma lies a quarter of the way between two rows, and the bottom
 * field's three quarters. A last row whose field has run out of chroma takes the nearest. */
SHARED chroma_taps field_taps(int row, int cosited, span readable) {
    const int field = row & 1, own = row / 4 * 2 + field;
    return taps_beside(own < readable.end ? own : max_int(own - 2, readable.begin), row >> 1 & 1,
                       cosited ? 0 : CENTRED / 2 + field * CENTRED, 2, readable);
}

/* Along a row it is exact. The result is centred, and a 32nd of its worth. */
SHARED float widen(const surface *chroma, int c, int frame, chroma_taps x, int y) {
    const int sum = x.near * load_sample(chroma, c, frame, x.own, y) +
                    (TAP_WHOLE - x.near) * load_sample(chroma, c, frame, x.other, y);
    return (float)(sum - TAP_WHOLE * mid_grey(chroma)) * (1.0F / TAP_WHOLE / TAP_WHOLE);
}

SHARED float upsample(const surface *chroma, int c, int frame, chroma_taps x, chroma_taps y) {
    return fmaf(widen(chroma, c, frame, x, y.own), (float)y.near,
                widen(chroma, c, frame, x, y.other) * (float)(TAP_WHOLE - y.near));
}

/* All that is the same for the pixels of one tile. */
typedef struct sink {
    const view *see;
    const target *to;
    const frame_grid *grid;
    const colour_matrix *matrix;
    span chroma_rows; /* readable_rows() of plane 1, for a luma target */
    int frame;
    bool lossless;
} sink;

SHARED sink make_sink(const view *see, const target *to, const frame_grid *grid,
                      const frame_header *header, const colour_matrix *matrix,
                      const int32_t *damage, int slice, int frame) {
    sink result = {see, to, grid, matrix, {0, 0}, frame, is_lossless(header, to->plane)};
    if (to->kind == TARGET_LUMA)
        result.chroma_rows = readable_rows(&grid->plane[1], see->shift, header, damage, slice);
    return result;
}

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

SHARED chroma_taps taps_across(const sink *out, int x) {
    const plane_grid *plane = &out->grid->plane[1];
    const int shift = out->see->shift;
    return taps_at(x, plane->shift_x, chroma_phase(out->matrix->cosited_x, shift),
                   make_span(0, shift_up(plane->width, shift)));
}

/* A smaller scale has blended the fields, and left their chroma centred or cosited as a frame's. */
SHARED chroma_taps taps_down(const sink *out, int y) {
    const int shift = out->see->shift, cosited = out->matrix->cosited_y;
    if (out->matrix->fields && shift == 0)
        return field_taps(y, cosited, out->chroma_rows);
    return taps_at(y, out->grid->plane[1].shift_y, chroma_phase(cosited, shift), out->chroma_rows);
}

/* The Y'CbCr of a pixel, as mix() takes it. Each plane is rounded to samples first. */
SHARED void gather_ycbcr(const sink *out, int x, int y, float luma, float *ycbcr) {
    const view *see = out->see;
    ycbcr[0] =
        (float)(round_sample(luma, see->out.peak) - mid_grey(&see->out)) - out->matrix->luma_offset;
    ycbcr[1] = ycbcr[2] = 0;
    if (out->grid->colour_planes == 3) {
        const chroma_taps across = taps_across(out, x), down = taps_down(out, y);
        ycbcr[1] = upsample(&see->chroma, 0, out->frame, across, down);
        ycbcr[2] = upsample(&see->chroma, 1, out->frame, across, down);
    }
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

    float planes[3] = {values[0], values[1], values[2]}, rgb[3];
    if (to->kind == TARGET_LUMA)
        gather_ycbcr(out, x, y, values[0], planes);
    if (to->kind == TARGET_RGB && out->lossless) {
        undo_reversible(planes, rgb);
    } else {
        UNROLL
        for (int c = 0; c < 3; c++)
            rgb[c] = mix(out->matrix->to_rgb[c], planes[0], planes[1], planes[2]);
    }
    uint64_t error = 0;
    UNROLL
    for (int c = 0; c < 3; c++)
        error += deliver_sample(out, c, x, y, round_sample(rgb[c], peak));
    return error;
}

#endif
