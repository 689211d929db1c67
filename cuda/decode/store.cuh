/* From tiles in shared memory to the caller's pixels, as deliver() defines it. The common layouts
 * have faster ways to the same bytes. */
#ifndef DCTILE_CUDA_DECODE_STORE_CUH
#define DCTILE_CUDA_DECODE_STORE_CUH

#include "cuda/decode/store_luma.cuh"
#include "cuda/shared/sums.cuh"

#include "base/warps.h"

/* For 8-bit RGB with the channels of a pixel side by side, the bytes of a pixel. Otherwise 0. */
DEVICE int packed_pixel_bytes(const surface &pixels) {
    return pixels.bytes == 1 && pixels.channel[0].step >= 3 ? pixels.channel[0].step : 0;
}

/* One warp, some whole rows of bytes that begin on multiples of 16. */
DEVICE void store_byte_rows(uint8_t *corner, ptrdiff_t pitch, span rows, const shared_tile &tile) {
    UNROLL
    for (int y = lane_index() / 2, round = 0; round < 2; round++, y += 16) {
        const int x = lane_index() % 2 * 16;
        uint32_t words[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            const float4 four = *(const float4 *)&tile.at[y * PITCH + x + 4 * i];
            words[i] = pack_bytes(four.x, four.y, four.z, four.w);
        }
        if (y >= rows.begin && y < rows.end)
            *(uint4 *)(corner + y * pitch + x) = make_uint4(words[0], words[1], words[2], words[3]);
    }
}

/* One warp, one channel, whose deep samples lie on even addresses. */
DEVICE void store_channel(const surface &pixels, int c, const tile_window &window,
                          const shared_tile &tile) {
    const channel &to = pixels.channel[c];
    uint8_t *corner = sample_address(&pixels, c, frame_index(), window.left, window.top);
    const bool vectors =
        to.step == pixels.bytes && window.has_whole_rows() && is_aligned(corner, to, 16);
    if (vectors && pixels.bytes == 1) {
        store_byte_rows(corner, to.pitch, window.y, tile);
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

/* Makes packed pixels of three bytes, or with an opaque fourth. A warp takes four rows at a time,
 * and a lane four pixels of them. Their bytes go back to where the first plane had those rows, so
 * that they can leave in whole sectors. */
template <int BYTES> struct pixel_packer {
    float rows[3][3];
    int turn;

    /* A pixel is built with green second, and red or blue first. Where the layout begins with its
     * fourth byte, the finished word is rotated by `turn` bits. */
    __device__ __forceinline__ pixel_packer(const surface &pixels, const colour_matrix &matrix) {
        const int green = pixels.channel[1].offset;
        const bool blue_first = pixels.channel[2].offset < green;
        turn = BYTES == 4 && green == 2 ? 24 : 0;
        UNROLL
        for (int i = 0; i < 3; i++) {
            const float red = matrix.to_rgb[0][i], blue = matrix.to_rgb[2][i];
            rows[0][i] = blue_first ? blue : red;
            rows[1][i] = matrix.to_rgb[1][i];
            rows[2][i] = blue_first ? red : blue;
        }
    }

    /* `top` is the first row, in the first plane's tile. */
    __device__ __forceinline__ void pack(float *top) const {
        const uint32_t lane = lane_index();
        float planes[3][4], bytes[4 * BYTES];
        UNROLL
        for (int p = 0; p < 3; p++)
            load_four(top + p * TILE * PITCH + (lane / 8 * PITCH + lane % 8 * 4), planes[p]);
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
            ((uint32_t *)top)[lane * BYTES + i] = BYTES == 4 ? funnel(word, word, turn) : word;
        }
        __syncwarp();
    }
};

/* Some whole rows of such pixels, that begin on multiples of 16. */
template <int BYTES, int WARPS>
DEVICE void store_packed_rows(const surface &pixels, const colour_matrix &matrix, uint8_t *corner,
                              span rows, int warp, shared_tile *tiles) {
    constexpr uint32_t ROW_VECTORS = TILE * BYTES / 16, STEP = 4 * WARPS;
    const pixel_packer<BYTES> packer(pixels, matrix);
    const ptrdiff_t pitch = pixels.channel[0].pitch;
    const uint32_t lane = lane_index(), y = 4 * warp + lane / ROW_VECTORS;
    uint8_t *to = corner + y * pitch + lane % ROW_VECTORS * 16;
    /* Among the wanted rows. Lanes without a vector are given one that is never among them. */
    uint32_t row = lane < 4 * ROW_VECTORS ? y - rows.begin : (uint32_t)TILE;
    float *top = (float *)tiles + 4 * warp * PITCH;
    NO_UNROLL
    for (int first = 4 * warp; first < TILE;
         first += STEP, row += STEP, top += STEP * PITCH, to += STEP * pitch) {
        packer.pack(top);
        if (row < (uint32_t)span_length(rows))
            *(uint4 *)to = ((const uint4 *)top)[lane];
    }
}

/* Any window of them. */
template <int BYTES>
ASIDE void store_packed(const surface &pixels, const colour_matrix &matrix, tile_window window,
                        shared_tile *tiles) {
    const pixel_packer<BYTES> packer(pixels, matrix);
    const ptrdiff_t pitch = pixels.channel[0].pitch;
    uint8_t *corner = sample_address(&pixels, 0, frame_index(), window.left, window.top) -
                      pixels.channel[0].offset;
    EACH_WARP (four, (window.y.end + 3) / 4) {
        float *top = (float *)tiles + 4 * four * PITCH;
        packer.pack(top);
        for (int y = max_int(4 * four, window.y.begin); y < min_int(4 * four + 4, window.y.end);
             y++)
            for (int x = window.x.begin * BYTES + lane_index(); x < window.x.end * BYTES; x += WARP)
                corner[y * pitch + x] = ((const uint8_t *)top)[y % 4 * TILE * BYTES + x];
    }
}

/* Deep RGB of six bytes a pixel, with a thread for four pixels at a time. False unless whole rows
 * are wanted, and begin on multiples of 8. */
ASIDE bool store_deep(const surface &pixels, const colour_matrix &matrix, tile_window window,
                      const shared_tile *tiles) {
    const channel &red = pixels.channel[0];
    uint8_t *corner =
        sample_address(&pixels, 0, frame_index(), window.left, window.top) - red.offset;
    if (red.step != 6 || !window.has_whole_rows() || !is_aligned(corner, red, 8))
        return false;
    float rows[3][3];
    UNROLL
    for (int i = 0; i < 9; i++)
        rows[i / 3][i % 3] = matrix.to_rgb[red.offset ? 2 - i / 3 : i / 3][i % 3];
    FOR_TEAM (i, span_length(window.y) * TILE / 4) {
        const int y = window.y.begin + i / 8, x = i % 8 * 4;
        float planes[3][4];
        uint32_t words[6] = {};
        UNROLL
        for (int p = 0; p < 3; p++)
            load_four(&tiles[p].at[y * PITCH + x], planes[p]);
        UNROLL
        for (int k = 0; k < 12; k++) {
            const float value =
                mix(rows[k % 3], planes[0][k / 3], planes[1][k / 3], planes[2][k / 3]);
            words[k / 2] |= (uint32_t)round_sample(value, pixels.peak)
                            << (k % 2 * 16 + pixels.shift);
        }
        UNROLL
        for (int k = 0; k < 3; k++)
            ((uint2 *)(corner + y * red.pitch + 6 * x))[k] = {words[2 * k], words[2 * k + 1]};
    }
    return true;
}

/* Any other RGB: the planes become the channels where they lie. */
ASIDE void store_mixed(const surface &pixels, const colour_matrix &shared, tile_window window,
                       shared_tile *tiles) {
    const colour_matrix matrix = shared;
    FOR_TEAM (i, window.y.end * TILE / 4) {
        const int at = i / (TILE / 4) * PITCH + i % (TILE / 4) * 4;
        float planes[3][4], mixed[4];
        UNROLL
        for (int p = 0; p < 3; p++)
            load_four(&tiles[p].at[at], planes[p]);
        UNROLL
        for (int c = 0; c < 3; c++) {
            UNROLL
            for (int x = 0; x < 4; x++)
                mixed[x] = mix(matrix.to_rgb[c], planes[0][x], planes[1][x], planes[2][x]);
            store_four(&tiles[c].at[at], mixed);
        }
    }
    __syncthreads();
    EACH_WARP (c, 3)
        store_channel(pixels, c, window, tiles[c]);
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

/* False if the tile cannot be stored so. */
template <int PLANES, int WARPS>
DEVICE bool store_quickly(const decode_args &args, const owned_tile &own, uint32_t traits, int warp,
                          shared_tile *tiles) {
    const quick_target &quick = own.quick;
    if (own.column < quick.columns.begin || own.column >= quick.columns.end ||
        traits & TRAIT_LIFTED)
        return false;
    const target &to = own.to;
    const channel &first =
        PLANES == 3
            ? args.see.out.channel[0]
            : (to.kind == TARGET_CHROMA ? args.see.chroma : args.see.out).channel[to.channel];
    const uint32_t top = own.row * TILE;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the origin may lie outside the pixels
    uint8_t *corner = (uint8_t *)(quick.origin + (uint32_t)frame_index() * first.stride +
                                  top * first.pitch + (uint32_t)(own.column * TILE * quick.bytes));
    const span rows = {max_int(to.y.begin - (int)top, 0), min_int(to.y.end - (int)top, TILE)};
    const colour_matrix &matrix = state_of(&args.batch.space, frame_index())->matrix;
    if (PLANES == 1)
        store_byte_rows(corner, first.pitch, rows, tiles[0]);
    else if (quick.bytes == 3)
        store_packed_rows<3, WARPS>(args.see.out, matrix, corner, rows, warp, tiles);
    else
        store_packed_rows<4, WARPS>(args.see.out, matrix, corner, rows, warp, tiles);
    return true;
}

/* At a smaller scale a tile's rows are too short for vectors, and a thread takes a pixel at a time.
 * Only for bytes, of one channel or mixed from RGB's planes. */
template <int PLANES, int WARPS>
DEVICE void store_small(const decode_args &args, const owned_tile &own, const shared_tile *tiles) {
    const view &see = args.see;
    const target &to = own.to;
    const surface &pixels = to.kind == TARGET_CHROMA ? see.chroma : see.out;
    const tile_window window = window_of(see, own);
    const int x = (int)threadIdx.x & ((TILE >> see.shift) - 1),
              rows = WARPS * WARP / TILE << see.shift,
              top = window.y.begin + (int)(threadIdx.x << see.shift) / TILE;
    if (x < window.x.begin || x >= window.x.end || top >= window.y.end)
        return;
    const colour_matrix matrix = state_of(&args.batch.space, frame_index())->matrix;
    const auto address = [&](int c) {
        return sample_address(&pixels, c, frame_index(), window.left + x, window.top + top);
    };
    uint8_t *at[PLANES];
    UNROLL
    for (int c = 0; c < PLANES; c++)
        at[c] = address(PLANES == 3 ? c : to.channel);
    NO_UNROLL
    for (int y = top; y < window.y.end; y += rows) {
        const float *from = &tiles->at[y * PITCH + x];
        UNROLL
        for (int c = 0; c < PLANES; c++) {
            const float value = PLANES == 1 ? *from
                                            : mix(matrix.to_rgb[c], *from, from[TILE * PITCH],
                                                  from[2 * TILE * PITCH]);
            *at[c] = (uint8_t)round_sample(value, UINT8_MAX);
            at[c] += rows * pixels.channel[PLANES == 3 ? c : to.channel].pitch;
        }
        if (to.fills_alpha)
            store_sample(&pixels, pixels.channels - 1, frame_index(), window.left + x,
                         window.top + y, UINT8_MAX);
    }
}

/* All threads of the block call this, each warp with its tiles complete. `traits` are the frame's.
 */
template <int PLANES, int WARPS, bool SCALED>
DEVICE void store_tiles(const decode_args &args, const owned_tile &own, uint32_t traits, int warp,
                        shared_tile *tiles) {
    __syncthreads();
    if (!SCALED && store_quickly<PLANES, WARPS>(args, own, traits, warp, tiles))
        return;
    if (SCALED && args.see.out.bytes == 1 && own.to.kind != TARGET_LUMA && !(traits & TRAIT_LIFTED))
        return store_small<PLANES, WARPS>(args, own, tiles);
    const frame_state &frame = *state_of(&args.batch.space, frame_index());
    const view &see = args.see;
    const target &to = own.to;
    const tile_window window = window_of(see, own);
    if (PLANES == 3) {
        const bool mixes = !see.measures && !(traits & TRAIT_LIFTED);
        const int bytes = !mixes || SCALED ? 0 : packed_pixel_bytes(see.out);
        if (bytes == 3)
            return store_packed<3>(see.out, frame.matrix, window, tiles);
        if (bytes == 4 && to.fills_alpha)
            return store_packed<4>(see.out, frame.matrix, window, tiles);
        if (mixes && !SCALED && store_deep(see.out, frame.matrix, window, tiles))
            return;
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
