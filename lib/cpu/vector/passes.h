/* The passes of a tile's block DCTs, with a row or a column in each lane. Tiles have a pitch of
 * TILE. A size is a constant where these are called, so that the butterflies stay in registers. */
#ifndef DCTILE_CPU_VECTOR_PASSES_H
#define DCTILE_CPU_VECTOR_PASSES_H

#include "cpu/vector/lanes.h"

#include "core/quantiser.h"

/* Transforms one block's height of LANES columns of the samples times `scale`. */
SHARED void forward_block_columns(int size, const float *samples, float scale, float *out) {
    lane line[TILE];
    UNROLL
    for (int y = 0; y < side_of(size); y++)
        line[y] = load_floats(samples + y * TILE) * scale;
    dct(side_of(size), line);
    UNROLL
    for (int y = 0; y < side_of(size); y++)
        store_floats(out + y * TILE, line[y]);
}

/* The same for a whole tile. */
SHARED void forward_columns(int size, const float *samples, float scale, float *out) {
    for (int top = 0; top < TILE_AREA; top += side_of(size) * TILE)
        for (int at = top; at < top + TILE; at += LANES)
            forward_block_columns(size, samples + at, scale, out + at);
}

/* The width that a pass along the rows takes at a time: whole blocks, and whole squares of lanes.
 */
SHARED int stretch_of(int size) {
    return max_int(side_of(size), LANES);
}

/* Transforms such a stretch of LANES rows, leaving a frequency in each vector. */
SHARED void forward_rows(int size, const float *rows, lane *line) {
    UNROLL
    for (int x = 0; x < stretch_of(size); x += LANES)
        load_columns(rows + x, TILE, line + x);
    UNROLL
    for (int x = 0; x < stretch_of(size); x += side_of(size))
        dct(side_of(size), line + x);
}

/* The same, to weighted coefficients that lie by columns. */
SHARED void weigh_rows(int size, const float *rows, const float *weights, float *coefficients) {
    lane line[TILE];
    forward_rows(size, rows, line);
    UNROLL
    for (int u = 0; u < stretch_of(size); u++)
        store_floats(coefficients + u * TILE, line[u] * load_floats(weights + u * TILE));
}

/* Inverts `length` points in each lane, in blocks of `side`. The points are the rows of `in`, and
 * go to the rows of `out` or to its columns. */
SHARED void inverse_blocks(int side, int length, const float *in, bool transposes, float *out) {
    lane line[TILE];
    UNROLL
    for (int i = 0; i < max_int(length, LANES); i++)
        line[i] = i < length ? load_floats(in + i * TILE) : spread(0);
    UNROLL
    for (int i = 0; i < length; i += side)
        idct(side, line + i);
    UNROLL
    for (int i = 0; i < length; i++) {
        if (!transposes)
            store_floats(out + i * TILE, line[i]);
        else if (i % LANES == 0)
            store_columns(out + i, TILE, line + i);
    }
}

/* haar() on coefficients that lie by columns. Its rounding depends on which way is across. */
SHARED void haar_by_columns(float *corner, int apart) {
    float *right = corner + apart * TILE;
    float square[4] = {corner[0], right[0], corner[apart], right[apart]};
    haar(square, 2, 1);
    corner[0] = square[0];
    right[0] = square[1];
    corner[apart] = square[2];
    right[apart] = square[3];
}

#endif
