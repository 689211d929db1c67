/* Narrow colour: a short cut of the encoder for the second and third planes of a tile of RGB.
 *
 * Those planes seldom have fine detail. Where one loses little by being halved each way, the 16x16
 * DCT of the halved plane stands for the lowest frequencies of one 32x32 block, and there are no
 * sizes to try. To a decoder that is a unit like any other.
 *
 * An edge that lies between two pairs of samples loses nothing by halving, yet it needs the high
 * frequencies. So the highest of the 16x16 must have died away too. */
#ifndef DCTILE_CORE_NARROW_H
#define DCTILE_CORE_NARROW_H

#include "core/partition.h"

enum {
    NARROW_SIDE = TILE / 2,
    NARROW_SIZE = SIZES, /* as a size, in the tables of weights */
    WEIGHED_SIZES,
    NARROW_KEPT = 13, /* frequencies each way */
    /* None with a larger u + v is kept, so all are among the first NARROW_POSITIONS of scan 0. */
    LAST_NARROW_DIAGONAL = 21,
    NARROW_POSITIONS = 256,
    NARROW_LOSS = 30 * ROUGH_ONE, /* a plane is narrow if halving loses less */
};

/* Halves two columns of a cell: `sums` gets four values, each of 2x2 samples. Returns the energy
 * that their means leave out. */
SHARED float halve_columns(const float *left, const float *right, int pitch, float *sums,
                           int sums_pitch) {
    float down = 0, across = 0;
    UNROLL
    for (int y = 0; y < CELL; y += 2) {
        const float a = left[y * pitch], b = right[y * pitch], c = left[(y + 1) * pitch],
                    d = right[(y + 1) * pitch];
        const float first = a + c, second = b + d;
        sums[y / 2 * sums_pitch] = first + second;
        down = fmaf(a - c, a - c, fmaf(b - d, b - d, down));
        across = fmaf(first - second, first - second, across);
    }
    return fmaf(across, 0.5F, down) * 0.5F;
}

/* That energy in whole numbers, which is 0 only if nothing is lost. */
SHARED int halving_loss(float energy, float scale) {
    return whole_number_energy(energy, scale) + (energy > 0);
}

/* What takes dct() of the sums to dct() of the samples. Adding neighbours weakens frequency u by
 * cos(u pi / 64). */
SHARED float widening(uint32_t u, uint32_t v) {
    return max_u32(u, v) < NARROW_SIDE ? 1 / (cosine((int)u) * cosine((int)v)) : 0;
}

/* It is the same either way round. */
SHARED bool is_kept_narrow(int u, int v) {
    return u < (v < NARROW_KEPT ? min_int(NARROW_KEPT, LAST_NARROW_DIAGONAL + 1 - v) : 0);
}

/* Whether a coefficient, in steps, is too large to drop. The plane is then not narrow. */
SHARED bool outgrows_narrow(int u, int v, float coefficient) {
    return !is_kept_narrow(u, v) & (fabsf(coefficient) >= 1);
}

/* `flat` says that nothing was lost, and that the sums are all alike. */
SHARED unit_head narrow_head(float dc, int step, int rise, int pairs, bool flat) {
    const unit_head head = {
        quantise_dc(dc, step, rise, rise), (uint16_t)pairs, WHOLE, (int8_t)rise, 0, 0, 0,
        (uint8_t)(flat ? ALL_ALIKE : 0)};
    return head;
}

#endif
