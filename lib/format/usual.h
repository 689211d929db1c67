/* The colour axes and weights that a header may name instead of listing them. They are the
 * encoder's for the eye, at its default effort. */
#ifndef DCTILE_FORMAT_USUAL_H
#define DCTILE_FORMAT_USUAL_H

#include "format/grid.h"

enum {
    BANDS = 16
};

/* Those of BT.601. */
SHARED int usual_axis(int plane, int c) {
    static const int8_t axes[3][3] = {{38, 75, 15}, {-43, -84, 127}, {127, -106, -21}};
    return axes[plane][c];
}

/* Chroma of RGB levels off, which photographs barely notice and coloured text needs. Y'CbCr, grey
 * and alpha borrow the shape of the first plane's weights. */
SHARED int usual_weight(const dctile_shape *shape, int plane, int band) {
    static const int8_t of_rgb[3][BANDS] = {
        {-3, -1, 4, 10, 15, 18, 21, 23, 25, 26, 28, 29, 30, 31, 32, 32},
        {11, 19, 26, 31, 34, 35, 36, 36, 36, 36, 36, 36, 36, 36, 36, 36},
        {10, 18, 22, 26, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28}};
    if (shape->sampling == DCTILE_SAMPLING_RGB && plane < 3)
        return of_rgb[plane][band];
    const bool chroma = plane > 0 && plane < colour_plane_count(shape);
    return of_rgb[0][band] + (!chroma || shape->sampling == DCTILE_SAMPLING_420 ? -10
                              : shape->sampling == DCTILE_SAMPLING_422          ? -5
                                                                                : 3);
}

#endif
