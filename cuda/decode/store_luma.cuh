/* The fast way from 8-bit Y'CbCr to RGB, as deliver() defines it. */
#ifndef DCTILE_CUDA_DECODE_STORE_LUMA_CUH
#define DCTILE_CUDA_DECODE_STORE_LUMA_CUH

#include "cuda/decode/owned_tile.cuh"
#include "cuda/shared/tile.cuh"

#include "core/deliver.h"

/* Four neighbouring samples of a row of 8-bit chroma, from any column. */
DEVICE uint32_t load_chroma(const channel &from, int first, int y) {
    const uint32_t *row =
        (const uint32_t *)(from.data + frame_index() * from.stride + y * from.pitch);
    return funnel(row[first / 4], row[min_int(first / 4 + 1, (int)from.pitch / 4 - 1)], 8 * first);
}

/* Four pixels of a row, given as a word for each of R, G and B. */
DEVICE void store_four_pixels(const view &see, const target &to, int x, int y,
                              const uint32_t *rgb) {
    const surface &pixels = see.out;
    const int left = x - to.x.begin, top = y - to.y.begin, step = pixels.channel[0].step;
    const bool whole = x >= to.x.begin && x + 4 <= to.x.end && !to.fills_alpha;
    uint8_t *start = sample_address(&pixels, 1, frame_index(), left, top) - 1;
    if (whole && step == 3 && (uintptr_t)start % 4 == 0) {
        const bool reversed = pixels.channel[0].offset > 0;
        const uint32_t first = reversed ? rgb[2] : rgb[0], last = reversed ? rgb[0] : rgb[2];
        const uint32_t early = __byte_perm(first, rgb[1], 0x5140),
                       late = __byte_perm(first, rgb[1], 0x7362);
        ((uint32_t *)start)[0] = __byte_perm(early, last, 0x2410);
        ((uint32_t *)start)[1] = __byte_perm(__byte_perm(early, last, 0x0053), late, 0x5410);
        ((uint32_t *)start)[2] = __byte_perm(late, last, 0x7326);
        return;
    }
    UNROLL
    for (int c = 0; c < MAX_PLANES; c++) {
        if (c == 3 && !to.fills_alpha)
            return;
        const uint32_t word = c < 3 ? rgb[c] : UINT32_MAX;
        uint8_t *at = sample_address(&pixels, c, frame_index(), left, top);
        if (whole && step == 1 && (uintptr_t)at % 4 == 0) {
            *(uint32_t *)at = word;
            continue;
        }
        UNROLL
        for (int i = 0; i < 4; i++)
            if (x + i >= to.x.begin && x + i < to.x.end)
                at[i * step] = (uint8_t)(word >> 8 * i);
    }
}

/* One warp, 8-bit luma and the chroma surface to RGB. A lane takes four pixels of every fourth row.
 * Their chroma lies within four samples, so widening is a dot product of bytes. Every sum here is
 * exact, and so equals that of upsample(). */
DEVICE void store_from_luma(const sink &out, const owned_tile &own, const tile_window &window,
                            const shared_tile &tile) {
    const view &see = *out.see;
    const int side = TILE >> see.shift, column = lane_index() % 8 * 4,
              x = own.column * side + column;
    if (column >= window.x.end || column + 4 <= window.x.begin)
        return;
    const bool has_chroma = out.grid->colour_planes == 3;
    const int first = out.grid->plane[1].shift_x ? max_int(x / 2 - 1, 0) : x;
    uint32_t weights[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        const chroma_taps taps = taps_across(&out, x + i);
        weights[i] = (taps.near << 8 * (taps.own - first)) +
                     ((TAP_WHOLE - taps.near) << 8 * (taps.other - first));
    }
    const colour_matrix matrix = *out.matrix;
    NO_UNROLL
    for (int row = window.y.begin + lane_index() / 8; row < window.y.end; row += 4) {
        const int y = own.row * side + row;
        const chroma_taps down = taps_down(&out, y);
        float planes[3][4] = {}, mixed[4];
        load_four(&tile.at[row * PITCH + column], planes[0]);
        UNROLL
        for (int i = 0; i < 4; i++)
            planes[0][i] =
                nearest_whole(fminf(fmaxf(planes[0][i], -128), 127)) - matrix.luma_offset;
        UNROLL
        for (int c = 0; c < 2 && has_chroma; c++) {
            const uint32_t near = load_chroma(see.chroma.channel[c], first, down.own),
                           far = load_chroma(see.chroma.channel[c], first, down.other);
            /* The sum goes into the mantissa of 2^23 / TAP_WHOLE^2, which spares a conversion. */
            UNROLL
            for (int i = 0; i < 4; i++)
                planes[1 + c][i] =
                    float_of_bits(bits_of_float(0x1p13F) +
                                  __dp4a(near, weights[i], 0U) * down.near +
                                  __dp4a(far, weights[i], 0U) * (TAP_WHOLE - down.near)) -
                    (0x1p13F + 128) - matrix.chroma_offset;
        }
        uint32_t rgb[3];
        UNROLL
        for (int c = 0; c < 3; c++) {
            UNROLL
            for (int i = 0; i < 4; i++)
                mixed[i] = mix(matrix.to_rgb[c], planes[0][i], planes[1][i], planes[2][i]);
            rgb[c] = pack_bytes(mixed[0], mixed[1], mixed[2], mixed[3]);
        }
        store_four_pixels(see, own.to, x, y, rgb);
    }
}
static_assert(TAP_WHOLE * TAP_WHOLE == 1 << 10, "that is 2^13");

#endif
