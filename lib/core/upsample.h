/* Subsampled chroma at the places of the pixels, by linear interpolation. */
#ifndef DCTILE_CORE_UPSAMPLE_H
#define DCTILE_CORE_UPSAMPLE_H

#include "core/colour.h"
#include "core/pixels.h"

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

/* The rows of chroma under row y. A smaller scale has blended the fields, and left their chroma
 * centred or cosited as a frame's. */
SHARED chroma_taps row_taps(const colour_matrix *matrix, int shift, int subsampled, int y,
                            span readable) {
    if (matrix->fields && shift == 0)
        return field_taps(y, matrix->cosited_y, readable);
    return taps_at(y, subsampled, chroma_phase(matrix->cosited_y, shift), readable);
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

#endif
