/* What a decode is to produce, and what follows for the slices that it needs.
 *
 * A view lists targets. A target takes the tiles of one plane, or of all three of an RGB frame, to
 * a rectangle of the output. To give RGB from Y'CbCr, the chroma targets first write a surface of
 * the decoder's own, which the luma target then reads; that target is in a second round. */
#ifndef DCTILE_CORE_VIEW_H
#define DCTILE_CORE_VIEW_H

#include "core/colour.h"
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
    int fills_alpha; /* the output has a last channel that no plane gives */
} target;

typedef struct view {
    surface out;    /* its corner is the corner of the targets' rectangles */
    surface chroma; /* whole planes, as scaled */
    int shift;      /* the scale is 1 / 2^shift */
    int conceal;
    int keeps;         /* concealment writes nothing */
    int needs_matrix;  /* Y'CbCr is to become RGB */
    int splits_fields; /* in interlaced 4:2:0, pixels and chroma would begin in different fields */
    int measures;      /* compare with `out` and leave it as it is */
    int targets;
    struct target target[MAX_PLANES];
} view;

SHARED int target_planes(const target *to) {
    return to->kind == TARGET_RGB ? 3 : 1;
}

/* The target of the first plane, which comes last. Its rectangle is the region. */
SHARED const target *first_target(const view *see) {
    return &see->target[clamp_int(see->targets, 1, MAX_PLANES) - 1];
}

SHARED bool converts_to_rgb(const view *see) {
    return first_target(see)->kind == TARGET_LUMA;
}

SHARED bool is_filtered(const view *see, const frame_header *header, int plane) {
    return header->filtered && see->shift == 0 && !is_lossless(header, plane);
}

/* The tiles, of `count` along an axis, that hold some samples and those within `halo` of them. */
SHARED span covering_tiles(const view *see, span samples, int halo, int count) {
    return make_span(max_int((samples.begin << see->shift) - halo, 0) / TILE,
                     min_int(((samples.end << see->shift) + halo + TILE - 1) / TILE, count));
}

typedef struct tile_area {
    span columns, rows;
} tile_area;

/* The tiles of each of a target's planes that are decoded. */
SHARED tile_area needed_tiles(const view *see, const target *to, const frame_grid *grid,
                              const frame_header *header) {
    const plane_grid *plane = &grid->plane[to->plane];
    const int halo = is_filtered(see, header, to->plane) ? FILTER_HALO : 0;
    const tile_area area = {covering_tiles(see, to->x, halo, plane->columns),
                            covering_tiles(see, to->y, halo, plane->rows)};
    return area;
}

SHARED bool has_tile(const tile_area *area, int column, int row) {
    return column >= area->columns.begin && column < area->columns.end && row >= area->rows.begin &&
           row < area->rows.end;
}

/* The same for a plane, which no target may take. */
SHARED tile_area needed_of_plane(const view *see, const frame_grid *grid,
                                 const frame_header *header, int plane) {
    const tile_area none = {{0, 0}, {0, 0}};
    for (int t = 0; t < see->targets; t++)
        if (plane >= see->target[t].plane &&
            plane < see->target[t].plane + target_planes(&see->target[t]))
            return needed_tiles(see, &see->target[t], grid, header);
    return none;
}

SHARED span needed_slices(const view *see, const frame_grid *grid, const frame_header *header) {
    span slices = make_span(header->slices, 0);
    for (int t = 0; t < see->targets; t++) {
        const plane_grid *plane = &grid->plane[see->target[t].plane];
        const span rows = needed_tiles(see, &see->target[t], grid, header).rows;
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
    if (!make_matrix(header, matrix) && see->needs_matrix)
        return DCTILE_ERROR_LAYOUT;
    if (see->splits_fields && has_fields(header->metadata.interlacing))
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

/* Whether the last stage leaves row y of its pixels as it is. */
SHARED bool is_kept(const surface_pair *job, const frame_header *header, const int32_t *damage,
                    int y) {
    return job->keeps && damage[((job->first_row + y) << job->shift) / header->slice_rows];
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

#endif
