/* A channel of the caller's pixels as a field in a run of words, which vectors can load and store.
 *
 * A word is all that lies interleaved with a sample: a pixel of RGB, say, or the Cb and Cr of NV12.
 * Whole words never reach a row's padding. Words of more than 4 bytes do not fit in a lane. */
#ifndef DCTILE_CPU_VECTOR_PACKING_H
#define DCTILE_CPU_VECTOR_PACKING_H

#include "cpu/vector/lanes.h"

#include "base/buffer.h"
#include "core/pixels.h"

enum {
    MAX_WORD_BYTES = 4,
    /* A tile spans more rows than a processor's own prefetching follows. */
    PREFETCH_TILES = 2
};

typedef struct packing {
    uint8_t *corner; /* the frame's first word */
    ptrdiff_t pitch;
    int step;  /* the bytes in a word */
    int shift; /* the bits below the sample's value */
} packing;

SHARED packing packing_of(const surface *pixels, int c, int frame) {
    const channel *own = &pixels->channel[c];
    return (packing){sample_address(pixels, c, frame, 0, 0) - own->offset, own->pitch, own->step,
                     8 * own->offset + pixels->shift};
}

SHARED uint8_t *word_address(const packing *field, int x, int y) {
    return field->corner + (y * field->pitch + x * field->step);
}

/* Asks for the part of row y that the tile a little to the right of x will need. */
SHARED void prefetch_row(const packing *field, int step, int x, int y) {
    const uintptr_t ahead =
        (uintptr_t)word_address(field, x, y) + (uintptr_t)(PREFETCH_TILES * TILE * step);
    for (int at = 0; at < TILE * step; at += CACHE_LINE)
        // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its picture
        __builtin_prefetch((const void *)(ahead + (uintptr_t)at));
}

/* load_sample() for each word. */
SHARED ints unpack(uints packed, int shift, int bytes, const surface *pixels) {
    if (bytes == 1)
        return (ints)(packed >> shift) & UINT8_MAX;
    const ints stored = (ints)(packed >> shift) & (UINT16_MAX >> pixels->shift);
    const int peak = pixels->peak;
    ints samples;
    FOR_LANES (i)
        samples[i] = min_int(stored[i], peak);
    return samples;
}

#endif
