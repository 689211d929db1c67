/* From the caller's pixels to a tile of one plane in shared memory, as source_sample() defines it.
 * The common layouts have faster ways to the same values. */
#ifndef DCTILE_CUDA_ENCODE_LOAD_CUH
#define DCTILE_CUDA_ENCODE_LOAD_CUH

#include "cuda/shared/tile.cuh"

struct tile_place {
    int plane, unit;
    int left, top;
};

/* The planes of one launch, whose blocks take their tiles plane by plane. Where a plane has fewer
 * blocks than tiles, each takes every so many. */
struct plane_list {
    int first, end;
    uint32_t markers; /* blocks before all those, which find the drawn slices */
    uint32_t blocks, blocks_of[MAX_PLANES];
    uint32_t tiles[MAX_PLANES]; /* or in a probe, stretches of them */
    bool after_narrow; /* that stage has left only some tiles of the second and third planes */
    int ahead;         /* about how many tiles are under way at a time, or 0 for no prefetching */
    divider columns[MAX_PLANES];
};

DEVICE tile_place place_tile(const frame_grid &grid, const plane_list &list, int p, int tile) {
    const int row = list.columns[p].quotient(tile), column = tile - row * (int)list.columns[p].by;
    return {p, grid.plane[p].first_unit + tile, column * TILE, row * TILE};
}

/* Has a warp fetch the start of each row of a tile that a later block will want. */
DEVICE void prefetch_ahead(const encode_args &args, const plane_list &list, const tile_place &own) {
    if (!list.ahead)
        return;
    const plane_grid &plane = args.batch.grid.plane[own.plane];
    const tile_place place =
        place_tile(args.batch.grid, list, own.plane, own.unit - plane.first_unit + list.ahead);
    const int y = place.top + lane_index();
    if (y < plane.height)
        prefetch(sample_address(&args.input.pixels, place.plane, frame_index(), place.left, y));
}

template <typename Sample>
DEVICE void load_strided(const uint8_t *at, ptrdiff_t pitch, int rows, int *values) {
    UNROLL
    for (int y = 0; y < TILE; y++) {
        values[y] = *(const Sample *)at;
        if (y + 1 < rows)
            at += pitch;
    }
}

/* Channel `c`, in any layout whose deep samples lie on even addresses. */
DEVICE void load_channel(const encode_args &args, const tile_place &place, int c, int *values) {
    const surface &pixels = args.input.pixels;
    const plane_grid &plane = args.batch.grid.plane[place.plane];
    const uint8_t *at = sample_address(
        &pixels, c, frame_index(), min_int(place.left + lane_index(), plane.width - 1), place.top);
    if (pixels.bytes == 1) {
        load_strided<uint8_t>(at, pixels.channel[c].pitch, plane.height - place.top, values);
    } else {
        load_strided<uint16_t>(at, pixels.channel[c].pitch, plane.height - place.top, values);
        UNROLL
        for (int y = 0; y < TILE; y++)
            values[y] = min_int(values[y] >> pixels.shift, pixels.peak);
    }
}

DEVICE void load_direct(const encode_args &args, const tile_place &place, shared_tile &tile) {
    int values[TILE];
    load_channel(args, place, place.plane, values);
    UNROLL
    for (int y = 0; y < TILE; y++)
        tile.at[y * PITCH + lane_index()] = (float)(values[y] - mid_grey(&args.input.pixels));
}

DEVICE void load_along_axis(const encode_args &args, const tile_place &place, shared_tile &tile) {
    const int8_t *axis = args.input.axes[place.plane];
    const int mid = mid_grey(&args.input.pixels);
    int sums[TILE];
    UNROLL
    for (int &sum : sums)
        sum = -along_axis(axis, mid, mid, mid);
    NO_UNROLL
    for (int c = 0; c < 3; c++) {
        if (axis[c] == 0)
            continue;
        int values[TILE];
        load_channel(args, place, c, values);
        UNROLL
        for (int y = 0; y < TILE; y++)
            sums[y] += values[y] * axis[c];
    }
    UNROLL
    for (int y = 0; y < TILE; y++)
        tile.at[y * PITCH + lane_index()] = (float)sums[y];
}

DEVICE void load_by_definition(const encode_args &args, const tile_place &place,
                               shared_tile &tile) {
    NO_UNROLL
    for (int y = 0; y < TILE; y++)
        tile.at[y * PITCH + lane_index()] =
            source_sample(&args.input, &args.batch.grid, place.plane, frame_index(),
                          place.left + lane_index(), place.top + y);
}

DEVICE const uint8_t *top_row(const byte_source &source, const tile_place &place, int x,
                              int bytes) {
    return source.first.data + frame_index() * source.first.stride +
           (place.top * source.first.pitch + (uint32_t)((place.left + x) * bytes));
}

/* For loading by words, a lane takes a patch of 4 columns and 8 rows: half of a cell. */
constexpr int PATCH_WIDTH = 4;

DEVICE int patch_left() {
    return lane_index() % (TILE / PATCH_WIDTH) * PATCH_WIDTH;
}
DEVICE int patch_top() {
    return lane_index() / (TILE / PATCH_WIDTH) * CELL;
}

/* The bytes of a pixel if the tile can be read by words, or else 0. */
DEVICE int word_bytes(const encode_args &args, const tile_place &place) {
    return place.left + TILE <= args.batch.grid.plane[place.plane].width
               ? args.bytes[place.plane].first.step
               : 0;
}

constexpr uint32_t CENTRING = 0x80808080; /* flipping the top bit of a byte centres it */

template <int BYTES> struct pixel_patch {
    uint32_t words[CELL][BYTES]; /* with CENTRING */

    __device__ __forceinline__ pixel_patch(const encode_args &args, const tile_place &place) {
        const byte_source &source = args.bytes[place.plane];
        const int last = args.batch.grid.plane[place.plane].height - 1 - place.top;
        const uint8_t *from = top_row(source, place, patch_left(), BYTES) +
                              min_int(patch_top(), last) * source.first.pitch;
        UNROLL
        for (int y = 0; y < CELL; y++) {
            UNROLL
            for (int i = 0; i < BYTES; i++)
                words[y][i] = ((const uint32_t *)from)[i] ^ CENTRING;
            if (patch_top() + y < last)
                from += source.first.pitch;
        }
    }

    /* `factors` are those of a byte_source. */
    __device__ __forceinline__ float sample(int x, int y, int factors) const {
        const int word = x * BYTES / 4;
        const uint32_t pixel =
            funnel(words[y][word], words[y][min_int(word + 1, BYTES - 1)], x * BYTES * 8);
        return (float)__dp4a((int)pixel, factors, 0);
    }
};

template <int BYTES>
DEVICE void load_bytes(const encode_args &args, const tile_place &place, shared_tile &tile) {
    const pixel_patch<BYTES> patch(args, place);
    const int factors = args.bytes[place.plane].factors;
    UNROLL
    for (int y = 0; y < CELL; y++) {
        float values[PATCH_WIDTH];
        UNROLL
        for (int x = 0; x < PATCH_WIDTH; x++)
            values[x] = patch.sample(x, y, factors);
        store_four(&tile.at[(patch_top() + y) * PITCH + patch_left()], values);
    }
}

/* A lane takes two pixels at a time, which are three words. */
DEVICE void load_deep_rgb(const encode_args &args, const tile_place &place, int rows,
                          shared_tile &tile) {
    constexpr int ROUNDS = 8, HALF = 1 << 15;
    const byte_source &source = args.bytes[place.plane];
    const int x = lane_index() % 16 * 2, rest = HALF - mid_grey(&args.input.pixels);
    const int start = along_axis(args.input.axes[place.plane], rest, rest, rest);
    const int first = source.factors, second = (int)((uint32_t)first << 8);
    const uint8_t *corner = top_row(source, place, x, DEEP_RGB_BYTES);
    NO_UNROLL
    for (int top = lane_index() / 16; top < TILE; top += 2 * ROUNDS) {
        int words[ROUNDS][3];
        UNROLL
        for (int round = 0; round < ROUNDS; round++) {
            const uint8_t *from = corner + min_u32(top + 2 * round, rows - 1) * source.first.pitch;
            UNROLL
            for (int i = 0; i < 3; i++) /* flipping a top bit takes HALF off */
                words[round][i] =
                    (int)(__vminu2(((const uint32_t *)from)[i], args.input.pixels.peak * 0x10001U) ^
                          HALF * 0x10001U);
        }
        UNROLL
        for (int round = 0; round < ROUNDS; round++) {
            const int *word = words[round];
            float *to = &tile.at[(top + 2 * round) * PITCH + x];
            to[0] = (float)__dp2a_hi(word[1], first, __dp2a_lo(word[0], first, start));
            to[1] = (float)__dp2a_hi(word[2], second, __dp2a_lo(word[1], second, start));
        }
    }
}

/* A lane takes a patch, where a plane's deep samples have words to themselves or share them with
 * those of one other plane. */
template <int BYTES>
DEVICE void load_deep(const encode_args &args, const tile_place &place, shared_tile &tile) {
    const surface &pixels = args.input.pixels;
    const pixel_patch<BYTES> patch(args, place);
    const int shift = pixels.shift + 8 * pixels.channel[place.plane].offset;
    UNROLL
    for (int y = 0; y < CELL; y++) {
        float values[PATCH_WIDTH];
        UNROLL
        for (int x = 0; x < PATCH_WIDTH; x++) {
            const uint32_t stored =
                (patch.words[y][x * BYTES / 4] ^ CENTRING) >> (shift + x * BYTES % 4 * 8);
            values[x] = (float)(min_int((int)(stored & UINT16_MAX >> pixels.shift), pixels.peak) -
                                mid_grey(&pixels));
        }
        store_four(&tile.at[(patch_top() + y) * PITCH + patch_left()], values);
    }
}

/* Any pixels but bytes that can be read by words. */
ASIDE void load_other(const encode_args &args, tile_place place, shared_tile &tile) {
    const surface &pixels = args.input.pixels;
    const bool direct =
        args.input.model == MODEL_DIRECT || place.plane == args.batch.grid.colour_planes;
    const bool mixed = !direct && args.input.model == MODEL_AXES;
    const int bytes = word_bytes(args, place);
    if (bytes == 2)
        load_deep<2>(args, place, tile);
    else if (bytes == 4)
        load_deep<4>(args, place, tile);
    else if (bytes)
        load_deep_rgb(args, place, args.batch.grid.plane[place.plane].height - place.top, tile);
    else if (direct && has_whole_samples(pixels, place.plane))
        load_direct(args, place, tile);
    else if (mixed && has_whole_samples(pixels, 0) && has_whole_samples(pixels, 1) &&
             has_whole_samples(pixels, 2))
        load_along_axis(args, place, tile);
    else
        load_by_definition(args, place, tile);
}

DEVICE void load_plane(const encode_args &args, const tile_place &place, shared_tile &tile) {
    const int bytes = args.input.pixels.bytes == 1 ? word_bytes(args, place) : 0;
    if (bytes == 1)
        load_bytes<1>(args, place, tile);
    else if (bytes == 3)
        load_bytes<3>(args, place, tile);
    else if (bytes == 2)
        load_bytes<2>(args, place, tile);
    else if (bytes == 4)
        load_bytes<4>(args, place, tile);
    else
        load_other(args, place, tile);
    __syncwarp();
}

#endif
