/* From a frame's own planes to any other sampling, depth or family of colour.
 *
 * Each sample of the output is made in one go and rounded once: the planes are resampled to its
 * place, mixed if the family changes, and scaled to the output's levels. Chroma is widened as in
 * upsample.h. It is halved by (1, 2, 1) along a row, which leaves it cosited, and by the mean of
 * two rows, or within each field. */
#ifndef DCTILE_CORE_CONVERT_H
#define DCTILE_CORE_CONVERT_H

#include "core/runs.h"
#include "core/source.h"
#include "core/upsample.h"

/* ---- What a frame's header means for a conversion ---- */

/* The families are grey, RGB and Y'CbCr. */
SHARED bool changes_family(const dctile_shape *from, const dctile_shape *to) {
    return from->sampling != to->sampling && !(is_ycbcr(from) && is_ycbcr(to));
}

/* The matrix that RGB or grey becomes Y'CbCr by. */
SHARED int matrix_for_output(const dctile_shape *shape, const dctile_metadata *metadata) {
    const int wide_gamut = 9; /* BT.2020, in H.273 both as primaries and as a matrix */
    float red, blue;
    return luma_weights(metadata->matrix, &red, &blue) ? metadata->matrix
           : metadata->primaries == wide_gamut ? wide_gamut
                                               : assumed_matrix(shape->width, shape->height);
}

/* Centred black, the way from there to white, and the whole width of chroma. */
typedef struct sample_range {
    float black, to_white, chroma;
} sample_range;

SHARED sample_range range_of(uint32_t depth, bool limited) {
    const float unit = (float)(1 << (depth - 8)), peak = 256 * unit - 1;
    const sample_range narrow = {-112 * unit, 219 * unit, 224 * unit},
                       full = {-128 * unit, peak, peak};
    return limited ? narrow : full;
}

typedef struct recipe {
    colour_matrix own; /* the frame's */
    int mixes;
    float rows[3][3], luma_offset, chroma_offset; /* for mix(), and what is first taken off */
    float gain[MAX_PLANES], bias[MAX_PLANES];
    int fields; /* halve rows within each field */
} recipe;

SHARED void scale_channel(recipe *how, int c, sample_range from, sample_range to) {
    how->gain[c] = to.to_white / from.to_white;
    how->bias[c] = to.black - from.black * how->gain[c];
}

/* The rows of luma and of the two colour differences, each as wide as R, G and B are. */
SHARED void mix_from_rgb(int matrix, float (*rows)[3]) {
    float red, blue;
    luma_weights(matrix, &red, &blue);
    const float luma[3] = {red, 1.0F - red - blue, blue};
    for (int k = 0; k < 3; k++) {
        rows[0][k] = luma[k];
        rows[1][k] = ((float)(k == 2) - luma[k]) / (2.0F - 2 * blue);
        rows[2][k] = ((float)(k == 0) - luma[k]) / (2.0F - 2 * red);
    }
}

/* Unless one is asked for, a new family gets its usual range: limited for Y'CbCr, and otherwise
 * full. */
SHARED void make_recipe(const surface_pair *job, const frame_header *header, recipe *how) {
    const dctile_shape *from = &header->shape, *to = &job->to_grid.shape;
    const bool changes = changes_family(from, to);
    const bool into_rgb = changes && to->sampling == DCTILE_SAMPLING_RGB;
    memset(how, 0, sizeof *how);
    make_matrix(header, &how->own);
    how->fields = job->shift == 0 && has_fields(header->metadata.interlacing);
    how->mixes = into_rgb || (changes && from->sampling == DCTILE_SAMPLING_RGB);
    if (into_rgb) {
        memcpy(how->rows, how->own.to_rgb, sizeof how->rows);
        how->luma_offset = how->own.luma_offset;
        how->chroma_offset = how->own.chroma_offset;
    } else if (how->mixes) {
        mix_from_rgb(is_ycbcr(to) ? matrix_for_output(from, &header->metadata) : (int)MATRIX_BT601,
                     how->rows);
    }
    const sample_range in = range_of(from->depth, !into_rgb && is_limited(header)),
                       out = range_of(to->depth, job->range ? job->range == DCTILE_RANGE_LIMITED
                                                 : changes  ? is_ycbcr(to)
                                                            : is_limited(header));
    for (int c = 0; c < job->to_grid.colour_planes; c++)
        if (c > 0 && is_ycbcr(to) && (changes || header->metadata.matrix != DCTILE_MATRIX_IDENTITY))
            how->gain[c] = out.chroma / (how->mixes ? in.to_white : in.chroma);
        else
            scale_channel(how, c, in, out);
    const int alpha = job->to_grid.colour_planes;
    if (job->from_grid.shape.alpha)
        scale_channel(how, alpha, range_of(from->depth, false), range_of(to->depth, false));
    else
        how->bias[alpha] = (float)job->to.peak; /* anything past white is opaque */
}

/* ---- Resampling ---- */

/* The two rows of plane `from` that make row y of the output's pixels in plane `to`. */
SHARED chroma_taps rows_to_blend(const surface_pair *job, const recipe *how, const plane_grid *from,
                                 const plane_grid *to, int y) {
    y += job->top;
    if (from->shift_y > to->shift_y)
        return row_taps(&how->own, job->shift, 1, y, make_span(0, from->height));
    const chroma_taps same = {y >> from->shift_y, y >> from->shift_y, TAP_WHOLE},
                      mean = {y, min_int(y + 1, from->height - 1), TAP_WHOLE / 2},
                      in_field = {field_row(y / 2, 0, from->height),
                                  field_row(y / 2, 3, from->height), TAP_WHOLE * 3 / 4};
    return from->shift_y == to->shift_y ? same : how->fields ? in_field : mean;
}

typedef struct row_blend {
    const uint8_t *own, *other;
    int near, centre, width, bytes;
} row_blend;

/* Exact, and centred. */
SHARED float blend_at(const row_blend *rows, int bytes, int x) {
    const uint8_t *a = rows->own + x * bytes, *b = rows->other + x * bytes;
    const int own = bytes == 1 ? a[0] : a[0] | a[1] << 8,
              other = bytes == 1 ? b[0] : b[0] | b[1] << 8;
    return (float)(rows->near * own + (TAP_WHOLE - rows->near) * other - rows->centre) *
           (1.0F / TAP_WHOLE);
}

/* Past the edges the last sample repeats. The first two loops spare the CPU that. */
SHARED void blend_rows(const row_blend *rows, int first, int count, float *line) {
    const bool inside = RUN_PIXELS > V210_PIXELS && first >= 0 && first + count <= rows->width;
    if (inside && rows->bytes == 1) {
        for (int i = 0; i < count; i++)
            line[i] = blend_at(rows, 1, first + i);
    } else if (inside) {
        for (int i = 0; i < count; i++)
            line[i] = blend_at(rows, 2, first + i);
    } else {
        IN_REGISTERS
        for (int i = 0; i < count; i++)
            line[i] = blend_at(rows, rows->bytes, clamp_int(first + i, 0, rows->width - 1));
    }
}

SHARED void widen_line(const row_blend *rows, int x, int phase, float *out) {
    float line[RUN_PIXELS / 2 + 3], wide[RUN_PIXELS + 2];
    const span any = make_span(-1, 2);
    const float first = (float)taps_at(0, 1, phase, any).near / TAP_WHOLE,
                second = (float)taps_at(1, 1, phase, any).near / TAP_WHOLE;
    blend_rows(rows, x / 2 - 1, RUN_PIXELS / 2 + 3, line);
    FOR_RUN (i, RUN_PIXELS / 2 + 1) {
        wide[2 * i] = fmaf(line[i + 1], first, line[i] * (1 - first));
        wide[2 * i + 1] = fmaf(line[i + 1], second, line[i + 2] * (1 - second));
    }
    FOR_RUN (i, RUN_PIXELS)
        out[i] = x % 2 ? wide[i + 1] : wide[i];
}

/* Plane k at the places of channel c's samples in the run at (x, y). A plane that the frame lacks
 * is 0. */
SHARED void resample(const surface_pair *job, const recipe *how, int k, int c, int frame, int x,
                     int y, float *out) {
    FOR_RUN (i, RUN_PIXELS)
        out[i] = 0;
    if (k < 0)
        return;
    const plane_grid *from = &job->from_grid.plane[k], *to = &job->to_grid.plane[c];
    const chroma_taps taps = rows_to_blend(job, how, from, to, y);
    const row_blend rows = {sample_address(&job->from, k, frame, 0, taps.own),
                            sample_address(&job->from, k, frame, 0, taps.other),
                            taps.near,
                            TAP_WHOLE * mid_grey(&job->from),
                            from->width,
                            job->from.bytes};
    x += job->left;
    if (from->shift_x > to->shift_x) {
        widen_line(&rows, x, chroma_phase(how->own.cosited_x, job->shift), out);
    } else if (from->shift_x < to->shift_x) {
        float line[RUN_PIXELS + 1];
        blend_rows(&rows, x - 1, RUN_PIXELS + 1, line);
        FOR_RUN (i, RUN_PIXELS / 2)
            out[i] = fmaf(line[2 * i] + line[2 * i + 2], 0.25F, line[2 * i + 1] * 0.5F);
    } else if (to->shift_x) {
        blend_rows(&rows, x / 2, RUN_PIXELS / 2, out);
    } else {
        blend_rows(&rows, x, RUN_PIXELS, out);
    }
}

/* ---- A run ---- */

/* The plane of the frame that stands for channel c of the output, or -1. */
SHARED int plane_for(const surface_pair *job, int c, bool alpha) {
    const frame_grid *grid = &job->from_grid;
    return alpha                     ? (grid->shape.alpha ? grid->colour_planes : -1)
           : c < grid->colour_planes ? c
                                     : -1;
}

SHARED void convert_run(const surface_pair *job, const recipe *how, int frame, int x, int y) {
    pixel_run run;
    float planes[3][RUN_PIXELS], values[RUN_PIXELS];
    const int peak = job->to.peak;
    IN_REGISTERS
    for (int c = 0; c < MAX_PLANES; c++) {
        const bool alpha = c == job->to_grid.colour_planes;
        if (c >= job->to.channels || y & job->to_grid.plane[c].shift_y) {
            FOR_RUN (i, RUN_PIXELS)
                run.samples[c][i] = 0;
            continue;
        }
        if (c == 3 || alpha || !how->mixes) {
            resample(job, how, plane_for(job, c, alpha), c, frame, x, y, values);
        } else {
            /* Channels of one size share the resampled planes. */
            IN_REGISTERS
            for (int k = 0; k < 3; k++)
                if (c == 0 || (c == 1 && job->to_grid.plane[1].shift_x))
                    resample(job, how, plane_for(job, k, false), c, frame, x, y, planes[k]);
            FOR_RUN (i, RUN_PIXELS)
                values[i] =
                    mix(how->rows[c % 3], planes[0][i] - how->luma_offset,
                        planes[1][i] - how->chroma_offset, planes[2][i] - how->chroma_offset);
        }
        FOR_RUN (i, RUN_PIXELS)
            run.samples[c][i] = round_sample(fmaf(values[i], how->gain[c], how->bias[c]), peak);
    }
    store_run(job, frame, x, y, &run);
}

static inline void convert_row(const surface_pair *job, const recipe *how, int frame, int y) {
    for (int x = 0; x < run_width(job); x += RUN_PIXELS)
        convert_run(job, how, frame, x, y);
}

#endif
