/* Samples in memory: where they lie, and how one is loaded and stored.
 *
 * Inside the codec a sample is a float, centred so that mid-grey is 0. */
#ifndef DCTILE_CORE_PIXELS_H
#define DCTILE_CORE_PIXELS_H

#include "format/grid.h"

/* Sample (x, y) of frame i is at data + i * stride + y * pitch + x * step. */
typedef struct channel {
    uint8_t *data;
    ptrdiff_t pitch;
    size_t stride;
    int step;
    int offset; /* the bytes of other channels that come before a sample within its step */
} channel;

/* Layouts that hold three 10-bit fields in each 32-bit word. Only core/runs.h reads and writes
 * them. Their channels all point at the first word, and count `step` and `offset` in fields. */
typedef enum word_packing {
    WORDS_NONE,
    WORDS_RGB,  /* a word for each pixel */
    WORDS_V210, /* Cb Y' Cr Y' and so on, in rows of whole V210_ROW_PIXELS */
} word_packing;

enum {
    V210_ROW_PIXELS = 48,
    FIELD_BITS = 10,
};

typedef struct surface {
    struct channel channel[4]; /* grey, or R G B, or Y' Cb Cr; then alpha */
    int channels;
    int bytes, shift; /* of a stored sample, and its unused low bits */
    int peak;         /* 2^depth - 1 */
    int filler;       /* the last channel is no alpha, but is written as an opaque one */
    word_packing words;
} surface;

/* What a stage between two surfaces works on. */
typedef struct surface_pair {
    surface from, to;
    frame_grid from_grid, to_grid;
    int left, top;      /* the pixel of `from` that lies at the corner of `to` */
    int shift;          /* of the view's scale */
    dctile_range range; /* that `to` is asked to have, or 0 */
    int keeps;          /* nonzero: `to` keeps what it has in the rows of damaged slices */
    int first_row;      /* of the frame, as scaled, that `to` then begins with */
} surface_pair;

SHARED int mid_grey(const surface *pixels) {
    return (pixels->peak + 1) / 2;
}

/* x and y may be negative: a tile's corner can lie before a region. */
SHARED uint8_t *sample_address(const surface *pixels, int c, int frame, int x, int y) {
    const channel *at = &pixels->channel[c];
    return at->data + (uint32_t)frame * at->stride + (y * at->pitch + x * at->step);
}

SHARED int load_sample(const surface *pixels, int c, int frame, int x, int y) {
    const uint8_t *at = sample_address(pixels, c, frame, x, y);
    return pixels->bytes == 1 ? at[0]
                              : min_int((at[0] | at[1] << 8) >> pixels->shift, pixels->peak);
}

SHARED void store_sample(const surface *pixels, int c, int frame, int x, int y, int value) {
    uint8_t *at = sample_address(pixels, c, frame, x, y);
    at[0] = (uint8_t)(value << pixels->shift);
    if (pixels->bytes == 2)
        at[1] = (uint8_t)(value << pixels->shift >> 8);
}

/* A centred value to the nearest sample, ties to even. Floats near `whole` are 1 apart, so adding
 * it rounds, and is cheaper than a conversion. */
SHARED int round_sample(float value, int peak) {
    const int half = (peak + 1) / 2;
    const float whole = 12582912.0F; /* 3 * 2^22 */
    const float rounded = fminf(fmaxf(value, (float)-half), (float)(half - 1)) + whole;
    return (int)bits_of_float(rounded) + (half - (int)bits_of_float(whole));
}

#endif
