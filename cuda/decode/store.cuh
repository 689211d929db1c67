/* From tiles in shared memory to the caller's pixels, as deliver() defines it. The common layouts
 * have faster ways to the same bytes. */
#ifndef DCTILE_CUDA_DECODE_STORE_CUH
#define DCTILE_CUDA_DECODE_STORE_CUH

#include "cuda/decode/store_luma.cuh"
#include "cuda/shared/sweep.cuh"

/* Shared memory for a tile of RGB. Its uses take turns, since any more would halve the L1 cache. */
union rgb_room {
    palette entries;
    uint4 staging[3][WARP];
};

DEVICE rgb_room &room_for_rgb() {
    __shared__ rgb_room room;
    return room;
}

/* For 8-bit RGB with the channels of a pixel side by side, the bytes of a pixel. Otherwise 0. */
DEVICE int packed_pixel_bytes(const surface &pixels) {
    return pixels.bytes == 1 && pixels.channel[0].step >= 3 ? pixels.channel[0].step : 0;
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
        auto &staging = room_for_rgb().staging;
        const bool mixes = !see.measures && !is_lifted(&frame.header);
        const int bytes = !mixes ? 0 : packed_pixel_bytes(see.out);
        if (bytes == 3)
            return store_packed<3>(see.out, frame.matrix, window, tiles,
                                   (uint32_t *)staging[warp_index()]);
        if (bytes == 4 && to.fills_alpha)
            return store_packed<4>(see.out, frame.matrix, window, tiles,
                                   (uint32_t *)staging[warp_index()]);
        if (mixes && !to.fills_alpha && has_whole_samples(see.out, 0) &&
            has_whole_samples(see.out, 1) && has_whole_samples(see.out, 2))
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
