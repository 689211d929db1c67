/* The one-dimensional DCT-II of 1 to 32 points and its transpose, as butterflies.
 *
 * Both are unnormalised: X[k] = sum of x[n] cos(pi (2n + 1) k / 2N). dct_norm() makes a
 * two-dimensional pass orthonormal. The order of the operations is part of the format.
 *
 * A value is a `lane`: a float, or a vector of floats that holds several independent transforms.
 * To use vectors, define LANE and LANE_FMA before including this file. */
#ifndef DCTILE_CORE_BUTTERFLY_H
#define DCTILE_CORE_BUTTERFLY_H

#include "base/portable.h"

#ifndef LANE
#define LANE float
#define LANE_FMA(x, constant, addend) fmaf(x, constant, addend)
#endif
typedef LANE lane;

/* cos(k pi / 64), rounded to binary32. */
SHARED float cosine(int k) {
    const float table[32] = {
        1.000000000F,  0.998795456F,  0.995184727F, 0.989176510F, 0.980785280F, 0.970031253F,
        0.956940336F,  0.941544065F,  0.923879533F, 0.903989293F, 0.881921264F, 0.857728610F,
        0.831469612F,  0.803207531F,  0.773010453F, 0.740951125F, 0.707106781F, 0.671558955F,
        0.634393284F,  0.595699304F,  0.555570233F, 0.514102744F, 0.471396737F, 0.427555093F,
        0.382683432F,  0.336889853F,  0.290284677F, 0.242980180F, 0.195090322F, 0.1467304745F,
        0.0980171403F, 0.0490676743F,
    };
    return table[k];
}

/* The factor that makes coefficient (u, v) of a side-by-side block orthonormal. */
SHARED float dct_norm(int side, int u, int v) {
    const float edge = u == 0 && v == 0 ? 0.5F : u == 0 || v == 0 ? cosine(16) : 1.0F;
    return edge * (2.0F / (float)side);
}

/* The same, times a weight from a table by rows, if there is one. */
SHARED float weighted_norm(int side, int u, int v, const float *weights) {
    return dct_norm(side, u, v) * (weights ? weights[v * side + u] : 1.0F);
}

/* A DCT-II of n points is a DCT-II of the sums and a DCT-IV of the differences, interleaved. */
SHARED void fold(int n, const lane *x, lane *sums, lane *differences) {
    UNROLL
    for (int i = 0; i < n / 2; i++) {
        sums[i] = x[i] + x[n - 1 - i];
        differences[i] = x[i] - x[n - 1 - i];
    }
}

SHARED void unfold(int n, lane *x, const lane *even, const lane *odd) {
    UNROLL
    for (int i = 0; i < n / 2; i++) {
        x[i] = even[i] + odd[i];
        x[n - 1 - i] = even[i] - odd[i];
    }
}

SHARED void interleave(int n, lane *x, const lane *even, const lane *odd) {
    UNROLL
    for (int i = 0; i < n / 2; i++) {
        x[2 * i] = even[i];
        x[2 * i + 1] = odd[i];
    }
}

SHARED void deinterleave(int n, const lane *x, lane *even, lane *odd) {
    UNROLL
    for (int i = 0; i < n / 2; i++) {
        even[i] = x[2 * i];
        odd[i] = x[2 * i + 1];
    }
}

/* A DCT-IV of n points is n / 2 rotations, two DCT-IIs, and recombine(). It is its own transpose.
 */
SHARED void rotate(int n, const lane *x, lane *a, lane *b) {
    UNROLL
    for (int i = 0; i < n / 2; i++) {
        const int angle = (2 * i + 1) * 16 / n;
        const float c = cosine(angle), s = cosine(32 - angle), sign = i % 2 ? -1.0F : 1.0F;
        a[i] = LANE_FMA(x[i], c, x[n - 1 - i] * s);
        b[i] = LANE_FMA(x[i], -sign * s, x[n - 1 - i] * (sign * c));
    }
}

SHARED void recombine(int n, lane *x, const lane *a, const lane *b) {
    x[0] = a[0];
    UNROLL
    for (int k = 1; k < n / 2; k++) {
        x[2 * k - 1] = a[k] - b[n / 2 - k];
        x[2 * k] = a[k] + b[n / 2 - k];
    }
    x[n - 1] = -b[0];
}

SHARED void dct_2(lane *x) {
    const lane sum = x[0] + x[1];
    x[1] = (x[0] - x[1]) * cosine(16);
    x[0] = sum;
}

SHARED void idct_2(lane *x) {
    const lane first = LANE_FMA(x[1], cosine(16), x[0]);
    x[1] = LANE_FMA(x[1], -cosine(16), x[0]);
    x[0] = first;
}

/* rotate() and recombine(), with the latter's minus moved into the constants. GCC would do that
 * itself on some processors, which changes the sign of a zero there alone. */
SHARED void dct4_2(lane *x) {
    const lane first = LANE_FMA(x[0], cosine(8), x[1] * cosine(24));
    x[1] = LANE_FMA(x[0], cosine(24), x[1] * -cosine(8));
    x[0] = first;
}

/* C cannot inline a recursion, so each size is spelled out from the size below. */
#define DEFINE_DCT4(name, n, half_dct)                                                             \
    SHARED void name(lane *x) {                                                                    \
        lane a[(n) / 2], b[(n) / 2];                                                               \
        rotate(n, x, a, b);                                                                        \
        half_dct(a);                                                                               \
        half_dct(b);                                                                               \
        recombine(n, x, a, b);                                                                     \
    }
#define DEFINE_DCT(name, n, split, half_even, half_odd, join)                                      \
    SHARED void name(lane *x) {                                                                    \
        lane even[(n) / 2], odd[(n) / 2];                                                          \
        split(n, x, even, odd);                                                                    \
        half_even(even);                                                                           \
        half_odd(odd);                                                                             \
        join(n, x, even, odd);                                                                     \
    }

DEFINE_DCT4(dct4_4, 4, dct_2)
DEFINE_DCT(dct_4, 4, fold, dct_2, dct4_2, interleave)
DEFINE_DCT4(dct4_8, 8, dct_4)
DEFINE_DCT(dct_8, 8, fold, dct_4, dct4_4, interleave)
DEFINE_DCT4(dct4_16, 16, dct_8)
DEFINE_DCT(dct_16, 16, fold, dct_8, dct4_8, interleave)
DEFINE_DCT(dct_32, 32, fold, dct_16, dct4_16, interleave)
DEFINE_DCT(idct_4, 4, deinterleave, idct_2, dct4_2, unfold)
DEFINE_DCT(idct_8, 8, deinterleave, idct_4, dct4_4, unfold)
DEFINE_DCT(idct_16, 16, deinterleave, idct_8, dct4_8, unfold)
DEFINE_DCT(idct_32, 32, deinterleave, idct_16, dct4_16, unfold)

/* In place, for n of 8, 16 or 32. */
SHARED void dct(int n, lane *x) {
    if (n == 8)
        dct_8(x);
    else if (n == 16)
        dct_16(x);
    else
        dct_32(x);
}

/* In place, for n a power of two up to 32. The small sizes serve scaled decoding. */
SHARED void idct(int n, lane *x) {
    if (n == 2)
        idct_2(x);
    else if (n == 4)
        idct_4(x);
    else if (n == 8)
        idct_8(x);
    else if (n == 16)
        idct_16(x);
    else if (n == 32)
        idct_32(x);
}

#endif
