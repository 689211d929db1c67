/* Between a lossy unit's orthonormal coefficients and its levels.
 *
 * A coefficient's step is the frame's, times the unit's offset, times the weight of its band. The
 * DCs of a unit's blocks are merged by Haar steps, which leaves one DC for the unit and details in
 * place of the others. The unit's DC ignores the offset, so that it compares with its neighbours'.
 */
#ifndef DCTILE_CORE_QUANTISER_H
#define DCTILE_CORE_QUANTISER_H

#include "core/butterfly.h"
#include "core/colour.h"
#include "core/unit.h"

enum {
    SIXTEENTH = OCTAVE / 16
};

/* 2^(exponent / OCTAVE) to 0.3%, rising strictly: a float's bits, less a parabola for their bend.
 */
SHARED float power_of_two(int exponent) {
    const int part = exponent & (OCTAVE - 1);
    return float_of_bits(
        (uint32_t)((exponent + 127 * OCTAVE) * 32768 - part * (OCTAVE - part) * 44));
}

SHARED float unit_step(int step, int offset) {
    return power_of_two(step - STEP_ONE + offset * SIXTEENTH);
}

SHARED float band_weight(const frame_header *header, int plane, int band) {
    return power_of_two(header->weights[plane][band] * SIXTEENTH);
}

/* The step of a band's coefficients, in a unit with this offset. */
SHARED float band_step(const frame_header *header, int plane, int offset, int band) {
    return unit_step(header->step, offset) * band_weight(header, plane, band);
}

/* Bands are rings of equal frequency, the same for every block size. */
SHARED int band_of(int size, int u, int v) {
    const int radius_squared = (u * u + v * v) << 2 * (SIZE_32 - size);
    return min_int((int)sqrtf((float)radius_squared) / 2, BANDS - 1);
}

/* ---- Decoding ---- */

/* A block's DC stays orthonormal until spread_dc() is done with it. */
SHARED float inverse_norm(int size, int zeros) {
    return zeros == 2 ? 1.0F : (zeros ? cosine(16) : 1.0F) * power_of_two(-(size + 2) * OCTAVE);
}

/* A level's coefficient, ready for idct(), from its band_step() and inverse_norm(). */
SHARED float dequantise(float level, float step, float norm) {
    return level * step * norm;
}

SHARED float dequantise_dc(const frame_header *header, int plane, int32_t dc) {
    return (float)dc * band_step(header, plane, 0, 0);
}

/* The orthonormal 2x2 Haar step, which is its own inverse, on values `apart` samples apart. */
SHARED void haar(float *corner, int pitch, int apart) {
    float *below = corner + apart * pitch;
    const float top = corner[0] + corner[apart], top_detail = corner[0] - corner[apart];
    const float bottom = below[0] + below[apart], bottom_detail = below[0] - below[apart];
    corner[0] = (top + bottom) * 0.5F;
    corner[apart] = (top_detail + bottom_detail) * 0.5F;
    below[0] = (top - bottom) * 0.5F;
    below[apart] = (top_detail - bottom_detail) * 0.5F;
}

SHARED float *quarter_corner(float *tile, int pitch, int shift, int quarter) {
    return tile + (quarter / 2 * pitch + quarter % 2) * (16 >> shift);
}

/* Gives each block of a quarter its DC, ready for idct(). haar() across the quarters comes first,
 * unless the partition is WHOLE, where only quarter 0 has a DC. */
SHARED void spread_dc(float *tile, int pitch, int shift, int partition, int quarter) {
    float *corner = quarter_corner(tile, pitch, shift, quarter);
    if (quarter_size(partition, quarter) == SIZE_8) {
        haar(corner, pitch, CELL >> shift);
        UNROLL
        for (int cell = 0; cell < 4; cell++)
            corner[(cell / 2 * pitch + cell % 2) * (CELL >> shift)] *= dct_norm(8, 0, 0);
    } else if (partition != WHOLE || quarter == 0) {
        *corner *= partition == WHOLE ? dct_norm(32, 0, 0) : dct_norm(16, 0, 0);
    }
}

/* The inverse transforms along one row or column of a tile at scale 1 / 2^shift. Its two halves
 * lie in blocks of the sizes given. */
SHARED void inverse_line(int shift, int first_size, int second_size, lane *line) {
    const int length = TILE >> shift;
    if (first_size == SIZE_32) {
        idct(length, line);
        return;
    }
    UNROLL
    for (int half = 0; half < 2; half++) {
        lane *part = line + half * (length / 2);
        if ((half ? second_size : first_size) == SIZE_16) {
            idct(length / 2, part);
        } else {
            idct(length / 4, part);
            idct(length / 4, part + length / 4);
        }
    }
}

/* Where a coefficient lies in a tile at a smaller scale, which keeps each block's low frequencies
 * alone. Along one axis; negative if it is dropped. */
SHARED int shrink_coordinate(int at, int size, int shift) {
    const int frequency = at & (side_of(size) - 1);
    return frequency < side_of(size) >> shift ? ((at - frequency) >> shift) + frequency : -1;
}

/* ---- Encoding ---- */

/* What takes dct() of a plane's samples to coefficients in units of their band's weight. */
SHARED float forward_weight(const frame_header *header, int plane, int size, int u, int v) {
    const float length = plane < 3 && has_axes(header) ? axis_length(header->axes[plane]) : 1.0F;
    return dct_norm(side_of(size), u, v) /
           (band_weight(header, plane, band_of(size, u, v)) * length);
}

/* The forward transforms along one row or column of a tile, in blocks of one size. */
SHARED void forward_line(int size, lane *line) {
    UNROLL
    for (int at = 0; at < TILE; at += side_of(size))
        dct(side_of(size), line + at);
}

#endif
