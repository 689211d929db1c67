/* Lossless planes: a unit holds what is left of each sample after a prediction from within its
 * tile. The residual at (x, y) takes the place of the coefficient there, and the first is the DC.
 */
#ifndef DCTILE_CORE_LOSSLESS_H
#define DCTILE_CORE_LOSSLESS_H

#include "core/unit.h"

/* Samples are whole numbers held in floats. Real ones lie well inside this; the limit keeps the
 * sums in a wrong frame exact too. */
enum {
    LOSSLESS_LIMIT = 1 << 17
};

/* The median of left, above and their gradient. */
SHARED float prediction(float left, float above, float corner) {
    return fmaxf(fminf(left, above), fminf(fmaxf(left, above), left + above - corner));
}

SHARED float restored(float residual, float predicted) {
    return fminf(fmaxf(residual + predicted, -(float)LOSSLESS_LIMIT), (float)LOSSLESS_LIMIT);
}

/* Outside the tile all samples are 0. */
SHARED float predict(const float *tile, int pitch, int x, int y) {
    const float *at = tile + y * pitch + x;
    return prediction(x ? at[-1] : 0, y ? at[-pitch] : 0, x && y ? at[-pitch - 1] : 0);
}

/* Turns a residual into a sample, once those above it and to its left are samples. */
SHARED void restore_sample(float *tile, int pitch, int x, int y) {
    float *at = tile + y * pitch + x;
    *at = restored(*at, predict(tile, pitch, x, y));
}

/* Sample (x, y) of the tile at a smaller scale: the rounded mean of those that it covers. */
SHARED float shrink_sample(const float *tile, int pitch, int shift, int x, int y) {
    int sum = 1 << 2 * shift >> 1;
    for (int j = 0; j < 1 << shift; j++)
        for (int i = 0; i < 1 << shift; i++)
            sum += (int)tile[((y << shift) + j) * pitch + (x << shift) + i];
    return (float)(sum >> 2 * shift);
}

/* Smaller blocks give finer contexts, but their counts are wasted on a nearly flat tile. */
SHARED int lossless_partition(int residuals) {
    return residuals < 64 ? WHOLE : QUARTERS;
}

#endif
