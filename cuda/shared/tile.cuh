/* A warp's tile in shared memory. A lane takes a row or a column of it into registers, so the
 * butterflies need no exchange, and the tile is the transposition between the two passes. */
#ifndef DCTILE_CUDA_SHARED_TILE_CUH
#define DCTILE_CUDA_SHARED_TILE_CUH

#include "cuda/shared/kernel.cuh"

using shared_tile = padded_tile;

DEVICE void load_four(const float *from, float *to) {
    const float4 four = *(const float4 *)from;
    to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w;
}

DEVICE void store_four(float *to, const float *from) {
    *(float4 *)to = make_float4(from[0], from[1], from[2], from[3]);
}

/* Any lane's part of a column or of a row, from its first sample. */
DEVICE void load_down(const float *first, float *line, int length) {
    UNROLL
    for (int y = 0; y < length; y++)
        line[y] = first[y * PITCH];
}

DEVICE void store_down(float *first, const float *line, int length) {
    UNROLL
    for (int y = 0; y < length; y++)
        first[y * PITCH] = line[y];
}

DEVICE void load_along(const float *first, float *line, int length) {
    UNROLL
    for (int x = 0; x < length; x += 4)
        load_four(first + x, line + x);
}

DEVICE void store_along(float *first, const float *line, int length) {
    UNROLL
    for (int x = 0; x < length; x += 4)
        store_four(first + x, line + x);
}

/* The column or row that has the lane's own number. */
DEVICE void load_column(const shared_tile &tile, float *line, int length = TILE) {
    load_down(tile.at + lane_index(), line, length);
}

DEVICE void store_column(shared_tile &tile, const float *line, int length = TILE) {
    store_down(tile.at + lane_index(), line, length);
}

DEVICE void load_row(const shared_tile &tile, float *line) {
    load_along(tile.at + lane_index() * PITCH, line, TILE);
}

DEVICE void store_row(shared_tile &tile, const float *line, span part = {0, TILE}) {
    store_along(tile.at + lane_index() * PITCH + part.begin, line + part.begin,
                part.end - part.begin);
}

DEVICE void fill_tile(shared_tile &tile, float value) {
    UNROLL
    for (int x = 0; x < TILE; x += 4)
        *(float4 *)&tile.at[lane_index() * PITCH + x] = make_float4(value, value, value, value);
}

DEVICE void columns_to_rows(shared_tile &tile, float *line) {
    __syncwarp();
    store_column(tile, line);
    __syncwarp();
    load_row(tile, line);
}

DEVICE void rows_to_columns(shared_tile &tile, float *line) {
    __syncwarp();
    store_row(tile, line);
    __syncwarp();
    load_column(tile, line);
}

/* round_sample() of four values at 8 bits, as a word. */
DEVICE uint32_t pack_bytes(float a, float b, float c, float d) {
#ifdef __CUDA_ARCH__
    uint32_t high, word;
    asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, 0;"
        : "=r"(high)
        : "r"(__float2int_rn(d)), "r"(__float2int_rn(c)));
    asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %3;"
        : "=r"(word)
        : "r"(__float2int_rn(b)), "r"(__float2int_rn(a)), "r"(high));
    return word ^ 0x80808080;
#else
    return round_sample(a, 255) | round_sample(b, 255) << 8 | round_sample(c, 255) << 16 |
           (uint32_t)round_sample(d, 255) << 24;
#endif
}

/* Whether every row of a channel, from this sample on, begins on a multiple of `bytes`. */
DEVICE bool is_aligned(const void *sample, const channel &of, int bytes) {
    return (((uintptr_t)sample | of.pitch) & (bytes - 1)) == 0;
}

DEVICE bool has_whole_samples(const surface &pixels, int c) {
    return is_aligned(sample_address(&pixels, c, frame_index(), 0, 0), pixels.channel[c],
                      pixels.bytes);
}

#endif
