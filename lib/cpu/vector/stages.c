/* The table of vector stages, and those that need no file of their own. */
#include "cpu/vector/passes.h"

#include "cpu/vector/vector.h"

SHARED void forward_tile(int size, float *tile) {
    forward_columns(size, tile, 1, tile);
    for (int y = 0; y < TILE; y += LANES)
        for (int left = 0; left < TILE; left += stretch_of(size)) {
            lane line[TILE];
            forward_rows(size, tile + y * TILE + left, line);
            UNROLL
            for (int u = 0; u < stretch_of(size); u += LANES)
                store_columns(tile + y * TILE + left + u, TILE, line + u);
        }
}

SHARED void inverse_tile(int size, float *tile) {
    const int side = side_of(size);
    ALIGNED float columns[TILE_AREA];
    for (int y = 0; y < TILE; y += LANES)
        for (int x = 0; x < TILE; x += LANES) {
            lane square[LANES];
            load_columns(tile + y * TILE + x, TILE, square);
            UNROLL
            for (int i = 0; i < LANES; i++)
                store_floats(columns + (x + i) * TILE + y, square[i]);
        }
    for (int y = 0; y < TILE; y += LANES)
        for (int x = 0; x < TILE; x += stretch_of(size))
            inverse_blocks(side, stretch_of(size), columns + x * TILE + y, true,
                           tile + y * TILE + x);
    for (int y = 0; y < TILE; y += side)
        for (int x = 0; x < TILE; x += LANES)
            inverse_blocks(side, side, tile + y * TILE + x, false, tile + y * TILE + x);
}

static void transform(int size, bool inverse, float *tile) {
    UNROLL
    for (int constant = 0; constant < SIZES; constant++) {
        if (size == constant && inverse)
            inverse_tile(constant, tile);
        else if (size == constant)
            forward_tile(constant, tile);
    }
}

const cpu_stages dcti_vector_stages = {
    .unpack = unpack_row,
    .analyse = dcti_vector_analyse,
    .write_tokens = dcti_vector_write_tokens,
    .deflate = dcti_vector_deflate,
    VECTOR_DECODING_STAGES,
    .resize = dcti_vector_resize,
    .transform = transform,
};
