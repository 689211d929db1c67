/* From decoded pixels to a picture of a tensor: resized, perhaps mirrored or turned, and
 * normalised.
 *
 * The filter is a triangle that reaches one pixel each way, of the source or of the output,
 * whichever is larger. It runs down the columns first and then along the rows. Each sum takes its
 * taps in rising order, so every back end rounds alike, and a tap of weight 0 changes nothing. */
#ifndef DCTILE_CORE_RESIZE_H
#define DCTILE_CORE_RESIZE_H

#include "core/pixels.h"

/* An axis of the source, and the axis of the output that it becomes. */
typedef struct resize_axis {
    span from;          /* the pixels of the crop */
    float scale;        /* how many of them an output covers */
    float reach, slope; /* the filter's half width in the source, and its reciprocal */
    int count, mirrored;
    ptrdiff_t step; /* the bytes from one output to the next */
} resize_axis;

typedef struct resizing {
    /* Pixels with their channels side by side, in rows of whole tiles that begin on 32 bytes. */
    const uint8_t *from;
    ptrdiff_t pitch;
    int channels, bytes;
    float peak;
    resize_axis x, y;
    uint8_t *to;
    ptrdiff_t channel_step;
    dctile_type type;
    float gain[MAX_PLANES], bias[MAX_PLANES]; /* from the source's levels to the output's */
} resizing;

/* It comes last. */
SHARED bool has_alpha(int channels) {
    return channels % 2 == 0;
}

SHARED int type_bytes(dctile_type type) {
    return type == DCTILE_TYPE_UINT8 ? 1 : type == DCTILE_TYPE_FLOAT32 ? 4 : 2;
}

/* ---- The filter ---- */

typedef struct resize_taps {
    span pixels;
    float centre; /* in pixels, whose own centres lie on whole numbers */
    float share;  /* the reciprocal of all their weight */
} resize_taps;

SHARED float tap_weight(float slope, float centre, int pixel) {
    return fmaxf(fmaf(fabsf((float)pixel - centre), -slope, 1), 0);
}

SHARED resize_taps taps_of(const resize_axis *axis, int output) {
    const int i = axis->mirrored ? axis->count - 1 - output : output;
    resize_taps taps;
    taps.centre = fmaf((float)i + 0.5F, axis->scale, (float)axis->from.begin - 0.5F);
    taps.pixels = span_overlap(axis->from, make_span((int)(taps.centre - axis->reach + 1),
                                                     (int)(taps.centre + axis->reach + 1)));
    float total = 0;
    NO_UNROLL
    for (int pixel = taps.pixels.begin; pixel < taps.pixels.end; pixel++)
        total += tap_weight(axis->slope, taps.centre, pixel);
    taps.share = 1 / total;
    return taps;
}

/* Colour is weighted by its alpha and this much more, so that it survives where all is clear. */
#define LEAST_COVERAGE 0x1p-10F

SHARED float stored_level(const resizing *job, const uint8_t *row, int i) {
    return (float)(job->bytes == 1 ? row[i] : row[2 * i] | row[2 * i + 1] << 8);
}

/* The first pass, for sample i of the source's rows. */
SHARED float blend_column(const resizing *job, const resize_taps *down, int i) {
    const int alpha = has_alpha(job->channels) ? i | (job->channels - 1) : i;
    float sum = 0;
    NO_UNROLL
    for (int y = down->pixels.begin; y < down->pixels.end; y++) {
        const uint8_t *row = job->from + y * job->pitch;
        const float coverage = alpha == i ? 1 : stored_level(job, row, alpha) + LEAST_COVERAGE;
        sum = fmaf(stored_level(job, row, i) * coverage, tap_weight(job->y.slope, down->centre, y),
                   sum);
    }
    return sum * down->share;
}

/* ---- The output ---- */

/* Channel c's value, from its level after both passes. `last` is that of the last channel. The
 * callers give the job's number of channels as a constant. */
SHARED float output_value(const resizing *job, int channels, int c, float level, float last) {
    const bool weighted = has_alpha(channels) && c < channels - 1;
    return fmaf(fminf(weighted ? level / (last + LEAST_COVERAGE) : level, job->peak), job->gain[c],
                job->bias[c]);
}

/* IEEE binary16, to the nearest with ties to even. */
SHARED uint32_t half_bits(float value) {
#ifdef __CUDA_ARCH__
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const uint32_t sign = bits_of_float(value) >> 16 & 0x8000, size = bits_of_float(fabsf(value));
    /* The exponent's bias falls from 127 to 15, and 13 bits are rounded off. */
    const uint32_t normal = (size - (112U << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
    /* Floats near a half are as far apart as the smallest halves, so adding it rounds. */
    const uint32_t tiny = bits_of_float(fabsf(value) + 0.5F) - bits_of_float(0.5F);
    const uint32_t infinity = 0x7C00;
    return sign | (size < bits_of_float(0x1p-14F) ? tiny : min_u32(normal, infinity));
#endif
}

SHARED uint32_t bits_in_type(dctile_type type, float value) {
    const uint32_t bits = bits_of_float(value);
    return type == DCTILE_TYPE_FLOAT32    ? bits
           : type == DCTILE_TYPE_FLOAT16  ? half_bits(value)
           : type == DCTILE_TYPE_BFLOAT16 ? (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
                                          : bits_of_float(value + 0x1p23F) & UINT16_MAX;
}

SHARED uint8_t *output_address(const resizing *job, int c, int x, int y) {
    return job->to + c * job->channel_step + x * job->x.step + y * job->y.step;
}

SHARED void store_element(uint8_t *at, int bytes, uint32_t bits) {
    if (bytes == 1)
        *at = (uint8_t)bits;
    else if (bytes == 2)
        *(uint16_t *)at = (uint16_t)bits;
    else
        *(uint32_t *)at = bits;
}

#endif
