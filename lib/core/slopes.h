/* Chroma from luma. In a frame with slopes, the second and third planes of a tile of RGB are coded
 * less a multiple of the first as decoded, without its mean. */
#ifndef DCTILE_CORE_SLOPES_H
#define DCTILE_CORE_SLOPES_H

#include "core/quantiser.h"

enum {
    UNIT_SLOPE = 32
};

SHARED bool has_slope(const frame_header *header, int plane) {
    return header->features & FEATURE_SLOPES && (plane == 1 || plane == 2);
}

/* What the stream of offsets holds for a unit, and the reverse. */
SHARED uint8_t offset_symbol(const unit_head *head) {
    return (uint8_t)(head->offset | head->slope);
}

SHARED void take_offset(const frame_header *header, int plane, uint32_t symbol, unit_head *head) {
    head->slope = (int8_t)(has_slope(header, plane) ? signed_byte(symbol) : 0);
    head->offset = (int8_t)(has_slope(header, plane) ? 0 : signed_byte(symbol));
}

/* Of the first plane's tile. */
SHARED float tile_mean(const frame_header *header, int32_t dc) {
    return dequantise_dc(header, 0, dc) * (1.0F / TILE);
}

SHARED float with_slope(float chroma, float slope, float luma, float mean) {
    return fmaf(luma - mean, slope * (1.0F / UNIT_SLOPE), chroma);
}

/* ---- Encoding ---- */

/* Sums of products, in 16ths of a step squared. The columns of a tile add up. */
typedef struct slope_sums {
    int both, luma;
} slope_sums;

SHARED int summable(float sum) {
    return (int)fmaxf(fminf(sum, 0x1p25F), -0x1p25F);
}

/* Of a column of samples along an axis of this length, beside the decoded luma. Each sample counts
 * less half the one above, for detail costs more bits than its energy says. */
SHARED slope_sums column_products(const float *chroma, int pitch, float length, const float *luma,
                                  int luma_pitch, float mean, float step) {
    float both = 0, squares = 0;
    const float keep = 0.5F;
    UNROLL
    for (int y = 0; y < TILE; y++) {
        const int before = y ? y - 1 : 0;
        const float own = (luma[y * luma_pitch] - mean) - keep * (luma[before * luma_pitch] - mean);
        both = fmaf(own, chroma[y * pitch] - keep * chroma[before * pitch], both);
        squares = fmaf(own, own, squares);
    }
    const float scale = 16 / (step * step);
    const slope_sums sums = {summable(both * scale / length), summable(squares * scale)};
    return sums;
}

/* The slope by least squares, made as round a number as pays: those are common, and so cheap. */
SHARED int choose_slope(slope_sums sums) {
    const float exact = UNIT_SLOPE * (float)sums.both / ((float)sums.luma + 1);
    const float weight = (float)sums.luma / (UNIT_SLOPE * UNIT_SLOPE);
    float best = 0, least = exact * exact * weight;
    for (int grid = 8, bits = 2; grid > 0; grid /= 2, bits++) {
        const float slope =
            (float)grid * nearest_whole(fmaxf(fminf(exact, 120), -120) / (float)grid);
        const float cost = fmaf((slope - exact) * (slope - exact), weight, (float)bits);
        best = cost < least ? slope : best;
        least = fminf(cost, least);
    }
    return (int)best;
}

#endif
