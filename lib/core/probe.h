/* Probes, which tell the search for a size where to begin. A probe transforms a sample of the tiles
 * and guesses their bits from their levels, for a small part of the cost of coding the frame. */
#ifndef DCTILE_CORE_PROBE_H
#define DCTILE_CORE_PROBE_H

#include "core/decide.h"

enum {
    PROBES = 2, /* a rough one, and then a close one near the answer */
    LEAST_PROBED_TILES = 256,
    BIT_PARTS = 256, /* guesses count in these parts of a bit */
};

/* A probe takes one tile in 2^shift of each plane. The close one has 500 to 1,000 of a large
 * frame's first plane, which gives its size to about 2%, and the rough one an eighth as many. */
SHARED int probe_shift(const frame_grid *grid, int probe) {
    const int tiles = grid->plane[0].columns * grid->plane[0].rows;
    return max_int(bit_length((uint32_t)tiles) - 10, 2) + (probe + 1 < PROBES ? 3 : 0);
}

/* The tile that stands for stretch i of 2^shift. The golden ratio spreads them over the columns. It
 * may lie past the plane's end. */
SHARED int probed_tile(int stretch, int shift) {
    return (int)((uint32_t)stretch << shift |
                 ((uint32_t)stretch * 0x9E3779B9U >> 16) >> (16 - shift));
}

SHARED bool is_probed(int tile, int shift) {
    return probed_tile(tile >> shift, shift) == tile;
}

/* What some units would take, and what they would gain for each octave of a finer step. */
typedef struct unit_guess {
    int bits, growth;
} unit_guess;

typedef struct frame_guess {
    unsigned long long bits, growth;
} frame_guess;

/* The constants of these two are fitted to whole photographs. */
SHARED unit_guess guess_head(const unit_head *head) {
    const unit_guess guess = {head->pairs ? 4300 : 550, 0};
    return guess;
}

/* `sizes` is from quarter_sizes(), and `previous` is the position of the pair before, or 0. */
SHARED void guess_pair(uint32_t sizes, int previous, uint32_t pair, unit_guess *guess) {
    const int position = (int)pair_position(pair), magnitude = (int)pair_magnitude(pair);
    const int last = (CELL_AREA << 2 * size_at(sizes, (uint32_t)position)) - 1;
    const int leap = eighths_log((float)min_int(position - previous, (position & last) + 1));
    guess->bits += 600 + 62 * leap + 40 * eighths_log((float)magnitude) + (magnitude > 1 ? 320 : 0);
    guess->growth += 180 + 142 * leap;
}

#endif
