/* From tiles in shared memory to the caller's pixels, as deliver() defines it. The common layouts
 * have faster ways to the same bytes. Also, which tile of which target a block owns. */
#ifndef DCTILE_CUDA_DECODE_STORE_CUH
#define DCTILE_CUDA_DECODE_STORE_CUH

#include "cuda/shared/sums.cuh"
#include "cuda/shared/tile.cuh"

#include "core/deliver.h"

/* The tiles of the targets in one launch, numbered target by target. */
struct tile_list {
    span targets;
    span columns[MAX_PLANES], rows[MAX_PLANES];
    divider across[MAX_PLANES];
    int first[MAX_PLANES], count;
    bool has_halo; /* tiles that only a filter would need */
};

static tile_list list_tiles(const decode_args &args, span targets, int halo) {
    tile_list list = {targets, {}, {}, {}, {}, 0, false};
    for (int t = targets.begin; t < targets.end; t++) {
        const target &to = args.see.target[t];
        const plane_grid &plane = args.batch.grid.plane[to.plane];
        list.columns[t] = covering_tiles(&args.see, to.x, halo, plane.columns);
        list.rows[t] = covering_tiles(&args.see, to.y, halo, plane.rows);
        const span columns = covering_tiles(&args.see, to.x, 0, plane.columns),
                   rows = covering_tiles(&args.see, to.y, 0, plane.rows);
        list.has_halo |= span_length(columns) * span_length(rows) <
                         span_length(list.columns[t]) * span_length(list.rows[t]);
        list.across[t] = make_divider(span_length(list.columns[t]));
        list.first[t] = list.count;
        list.count += span_length(list.columns[t]) * span_length(list.rows[t]);
    }
    return list;
}

struct owned_tile {
    const target &to;
    int column, row;
    int plane, unit; /* of this warp */
};

template <int PLANES>
DEVICE owned_tile find_tile(const decode_args &args, const tile_list &list, int index) {
    int t = list.targets.begin;
    while (PLANES == 1 && t + 1 < list.targets.end && index >= list.first[t + 1])
        t++;
    const int tile = index - list.first[t], down = list.across[t].quotient(tile);
    const int column = list.columns[t].begin + tile - down * (int)list.across[t].by,
              row = list.rows[t].begin + down;
    /* The planes of RGB are alike. */
    const int p = PLANES == 1 ? args.see.target[t].plane : warp_index();
    const plane_grid &plane = args.batch.grid.plane[PLANES == 1 ? p : 1];
    const int first_unit = PLANES == 1 ? plane.first_unit : p * plane.first_unit;
    return {args.see.target[t], column, row, p, first_unit + row * plane.columns + column};
}

DEVICE int slice_of(const decode_args &args, const owned_tile &own) {
    return slice_of_tile_row(&args.batch.grid.plane[own.plane],
                             state_of(&args.batch.space, frame_index())->header.slice_rows,
                             own.row);
}

DEVICE bool is_damaged(const decode_args &args, const owned_tile &own) {
    return state_of(&args.batch.space, frame_index())->damaged &&
           damage_of(&args.batch.space, frame_index())[slice_of(args, own)];
}

/* For 8-bit RGB with the channels of a pixel side by side, the bytes of a pixel. Otherwise 0. */
DEVICE int packed_pixel_bytes(const surface &pixels) {
    return pixels.bytes == 1 && pixels.channel[0].step >= 3 ? pixels.channel[0].step : 0;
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

/* The part of a tile that the target wants, and where the tile's corner would lie in a surface. */
struct tile_window {
    span x, y;
    int left, top;

    __device__ __forceinline__ bool is_empty() const {
        return x.begin >= x.end || y.begin >= y.end;
    }
    __device__ __forceinline__ bool has_whole_rows() const {
        return x.begin == 0 && x.end == TILE;
    }
    __device__ __forceinline__ bool has_row(int row) const {
        return row >= y.begin && row < y.end;
    }
};

DEVICE tile_window window_of(const view &see, const owned_tile &own) {
    const int side = TILE >> see.shift, left = own.column * side, top = own.row * side;
    const target &to = own.to;
    const bool whole_plane = to.kind == TARGET_CHROMA;
    return {{max_int(to.x.begin - left, 0), min_int(to.x.end - left, side)},
            {max_int(to.y.begin - top, 0), min_int(to.y.end - top, side)},
            left - (whole_plane ? 0 : to.x.begin),
            top - (whole_plane ? 0 : to.y.begin)};
}

/* One warp, one channel, whose deep samples lie on even addresses. */
DEVICE void store_channel(const surface &pixels, int c, const tile_window &window,
                          const shared_tile &tile) {
    const channel &to = pixels.channel[c];
    uint8_t *corner = sample_address(&pixels, c, frame_index(), window.left, window.top);
    const bool vectors =
        to.step == pixels.bytes && window.has_whole_rows() && is_aligned(corner, to, 16);
    if (vectors && pixels.bytes == 1) {
        UNROLL
        for (int y = lane_index() / 2, round = 0; round < 2; round++, y += 16) {
            const int x = lane_index() % 2 * 16;
            uint32_t words[4];
            UNROLL
            for (int i = 0; i < 4; i++) {
                const float4 four = *(const float4 *)&tile.at[y * PITCH + x + 4 * i];
                words[i] = pack_bytes(four.x, four.y, four.z, four.w);
            }
            if (window.has_row(y))
                *(uint4 *)(corner + y * to.pitch + x) =
                    make_uint4(words[0], words[1], words[2], words[3]);
        }
    } else if (vectors) {
        for (int y = window.y.begin + lane_index() / 4; y < window.y.end; y += 8) {
            const int x = lane_index() % 4 * 8;
            float values[8];
            uint32_t words[4];
            load_four(&tile.at[y * PITCH + x], values);
            load_four(&tile.at[y * PITCH + x + 4], values + 4);
            UNROLL
            for (int i = 0; i < 4; i++)
                words[i] = ((uint32_t)round_sample(values[2 * i + 1], pixels.peak) << 16 |
                            round_sample(values[2 * i], pixels.peak))
                           << pixels.shift;
            *(uint4 *)(corner + y * to.pitch + 2 * x) =
                make_uint4(words[0], words[1], words[2], words[3]);
        }
    } else if (pixels.bytes == 1 && window.has_whole_rows() && span_length(window.y) == TILE) {
        uint8_t *at = corner + lane_index() * to.step;
#pragma unroll 2
        for (int y = 0; y < TILE; y += 4) {
            const float *from = &tile.at[y * PITCH + lane_index()];
            const uint32_t word =
                pack_bytes(from[0], from[PITCH], from[2 * PITCH], from[3 * PITCH]);
            UNROLL
            for (int i = 0; i < 4; i++, at += to.pitch)
                *at = (uint8_t)(word >> 8 * i);
        }
    } else if (lane_index() >= window.x.begin && lane_index() < window.x.end) {
        uint8_t *at = corner + window.y.begin * to.pitch + lane_index() * to.step;
#pragma unroll 8
        for (int y = window.y.begin; y < window.y.end; y++, at += to.pitch) {
            const int sample = round_sample(tile.at[y * PITCH + lane_index()], pixels.peak);
            if (pixels.bytes == 1)
                *at = (uint8_t)sample;
            else
                *(uint16_t *)at = (uint16_t)(sample << pixels.shift);
        }
    }
}

/* Three warps, packed pixels of three bytes, or with an opaque fourth. A warp takes four rows at a
 * time, a lane four pixels of them, and the rows pass through `staging` so that they leave in whole
 * sectors. */
template <int BYTES>
DEVICE void store_packed(const surface &pixels, const colour_matrix &matrix,
                         const tile_window &window, const shared_tile *tiles, uint32_t *staging) {
    constexpr int ROW_BYTES = TILE * BYTES, ROW_VECTORS = ROW_BYTES / 16;
    const int green = pixels.channel[1].offset;
    uint8_t *corner = sample_address(&pixels, 1, frame_index(), window.left, window.top) - green;
    const ptrdiff_t pitch = pixels.channel[0].pitch;
    const bool vectors = window.has_whole_rows() && is_aligned(corner, pixels.channel[0], 16);
    const int lane = lane_index();
    /* A pixel is built with green second, and red or blue first. Where the layout begins with its
     * fourth byte, the finished word is rotated by `turn` bits. */
    const int first = pixels.channel[2].offset < green ? 2 : 0,
              turn = BYTES == 4 && green == 2 ? 24 : 0;
    const float *from[3] = {matrix.to_rgb[first], matrix.to_rgb[1], matrix.to_rgb[2 - first]};
    float rows[3][3];
    UNROLL
    for (int i = 0; i < 9; i++)
        rows[i / 3][i % 3] = from[i / 3][i % 3];
    const auto stage_rows = [&](int top) {
        float planes[3][4], bytes[4 * BYTES];
        UNROLL
        for (int p = 0; p < 3; p++)
            load_four(&tiles[p].at[(top + lane / 8) * PITCH + lane % 8 * 4], planes[p]);
        UNROLL
        for (int i = 0; i < 4 * BYTES; i++)
            bytes[i] = i % BYTES == 3 ? 127.0F
                                      : mix(rows[i % BYTES % 3], planes[0][i / BYTES],
                                            planes[1][i / BYTES], planes[2][i / BYTES]);
        __syncwarp();
        UNROLL
        for (int i = 0; i < BYTES; i++) {
            const uint32_t word =
                pack_bytes(bytes[4 * i], bytes[4 * i + 1], bytes[4 * i + 2], bytes[4 * i + 3]);
            staging[lane * BYTES + i] = BYTES == 4 ? funnel(word, word, turn) : word;
        }
        __syncwarp();
    };
    constexpr int STEP = 4 * 3;
    if (vectors) {
        /* Lanes without a vector are given a row that no window has. */
        int y = lane < 4 * ROW_VECTORS ? 4 * warp_index() + lane / ROW_VECTORS : TILE;
        uint8_t *to = corner + y * pitch + lane % ROW_VECTORS * 16;
        NO_UNROLL
        for (int top = 4 * warp_index(); top < TILE; top += STEP, y += STEP, to += STEP * pitch) {
            stage_rows(top);
            const uint4 vector = ((const uint4 *)staging)[lane % (4 * ROW_VECTORS)];
            if (window.has_row(y))
                *(uint4 *)to = vector;
        }
        return;
    }
    NO_UNROLL
    for (int top = 4 * warp_index(); top < window.y.end; top += STEP) {
        stage_rows(top);
        for (int y = max_int(top, window.y.begin); y < min_int(top + 4, window.y.end); y++)
            for (int x = window.x.begin * BYTES + lane; x < window.x.end * BYTES; x += WARP)
                corner[y * pitch + x] = ((const uint8_t *)staging)[(y - top) * ROW_BYTES + x];
    }
}

/* Three warps, any other RGB: each makes one channel. */
DEVICE void store_mixed(const surface &pixels, const colour_matrix &matrix,
                        const tile_window &window, shared_tile *tiles) {
    const float *weights = matrix.to_rgb[warp_index()];
    const float row[3] = {weights[0], weights[1], weights[2]};
    float column[TILE];
    UNROLL
    for (int y = 0, at = lane_index(); y < TILE; y++, at += PITCH)
        column[y] = mix(row, tiles[0].at[at], tiles[1].at[at], tiles[2].at[at]);
    __syncthreads();
    store_column(tiles[warp_index()], column);
    __syncwarp();
    store_channel(pixels, warp_index(), window, tiles[warp_index()]);
}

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
                    (0x1p13F + 128);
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

DEVICE sink sink_of(const decode_args &args, const owned_tile &own) {
    const frame_state &frame = *state_of(&args.batch.space, frame_index());
    return make_sink(&args.see, &own.to, &args.batch.grid, &frame.header, &frame.matrix,
                     damage_of(&args.batch.space, frame_index()), slice_of(args, own),
                     frame_index());
}

template <int PLANES>
DEVICE void store_by_definition(const decode_args &args, const owned_tile &own,
                                const shared_tile *tiles) {
    frame_state &frame = *state_of(&args.batch.space, frame_index());
    const sink out = sink_of(args, own);
    const int side = TILE >> args.see.shift;
    unsigned long long error = 0;
    FOR_TEAM (i, side * side) {
        const int x = i & (side - 1), y = i >> (5 - args.see.shift);
        float values[3] = {};
        UNROLL
        for (int k = 0; k < PLANES; k++)
            values[k] = tiles[k].at[y * PITCH + x];
        error += deliver(&out, own.column * side + x, own.row * side + y, values);
    }
    if (!args.see.measures)
        return;
    error = warp_sum_wide(error);
    if (lane_index() == 0)
        atomicAdd(own.to.plane < args.batch.grid.colour_planes ? &frame.error.colour
                                                               : &frame.error.alpha,
                  error);
}

/* All threads of the block call this, each warp with its tile complete. */
template <int PLANES>
DEVICE void store_tiles(const decode_args &args, const owned_tile &own, shared_tile *tiles) {
    const frame_state &frame = *state_of(&args.batch.space, frame_index());
    const view &see = args.see;
    const target &to = own.to;
    const tile_window window = window_of(see, own);
    __syncthreads();
    if (PLANES == 3) {
        __shared__ uint4 staging[PLANES][WARP];
        const int bytes =
            see.measures || frame.planes[0].lossless ? 0 : packed_pixel_bytes(see.out);
        if (bytes == 3)
            return store_packed<3>(see.out, frame.matrix, window, tiles,
                                   (uint32_t *)staging[warp_index()]);
        if (bytes == 4 && to.fills_alpha)
            return store_packed<4>(see.out, frame.matrix, window, tiles,
                                   (uint32_t *)staging[warp_index()]);
        if (!see.measures && !frame.planes[0].lossless && !to.fills_alpha &&
            has_whole_samples(see.out, 0) && has_whole_samples(see.out, 1) &&
            has_whole_samples(see.out, 2))
            return store_mixed(see.out, frame.matrix, window, tiles);
    } else if (to.kind == TARGET_LUMA && see.out.bytes == 1 && !see.measures) {
        return store_from_luma(sink_of(args, own), own, window, tiles[0]);
    } else if (to.kind == TARGET_CHROMA ||
               (to.kind == TARGET_CHANNEL && !to.fills_alpha && !see.measures)) {
        const surface &pixels = to.kind == TARGET_CHROMA ? see.chroma : see.out;
        if (has_whole_samples(pixels, to.channel))
            return store_channel(pixels, to.channel, window, tiles[0]);
    }
    store_by_definition<PLANES>(args, own, tiles);
}

#endif
