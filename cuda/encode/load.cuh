/* From the caller's pixels to registers: a lane gets its column of a tile of one plane, as
 * source_sample() defines it. The common layouts have faster ways to the same values. */
#ifndef DCTILE_CUDA_ENCODE_LOAD_CUH
#define DCTILE_CUDA_ENCODE_LOAD_CUH

#include "cuda/shared/tile.cuh"

struct tile_place {
    int plane, unit;
    int left, top;
};

/* The planes of one launch. Its blocks take their units plane by plane, except that those of RGB
 * advance together, so that its pixels come from memory once. The first plane keeps a lead, since
 * its units take longest and should not be the last to end. */
struct plane_list {
    int first, together;
    int lead; /* in tiles */
    uint32_t units;
    int ahead; /* about how many tiles of a plane are under way at a time */
    divider columns[MAX_PLANES];
};

DEVICE tile_place place_tile(const frame_grid &grid, const plane_list &list, int p, int tile) {
    const int row = list.columns[p].quotient(tile), column = tile - row * (int)list.columns[p].by;
    return {p, grid.plane[p].first_unit + tile, column * TILE, row * TILE};
}

DEVICE tile_place place_unit(const frame_grid &grid, const plane_list &list, uint32_t block) {
    int p = list.first, tile = (int)block;
    if (!list.together) {
        NO_UNROLL
        for (; tile >= grid.plane[p].columns * grid.plane[p].rows; p++)
            tile -= grid.plane[p].columns * grid.plane[p].rows;
    } else if (tile >= list.lead) {
        const uint32_t turn = block - list.lead, in_threes = list.units - 3 * list.lead;
        p = (int)(turn < in_threes ? turn % 3 : 1 + (turn - in_threes) % 2);
        tile = (int)(turn < in_threes ? turn / 3 : in_threes / 3 + (turn - in_threes) / 2);
        tile += p == 0 ? list.lead : 0;
    }
    return place_tile(grid, list, p, tile);
}

/* Has a warp fetch the start of each row of a tile that a later block will want. */
DEVICE void prefetch_ahead(const encode_args &args, const plane_list &list, const tile_place &own) {
    if ((own.plane > 0 && list.together) || args.input.model == MODEL_YCBCR)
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

DEVICE void load_direct(const encode_args &args, const tile_place &place, float *column) {
    int values[TILE];
    load_channel(args, place, place.plane, values);
    UNROLL
    for (int y = 0; y < TILE; y++)
        column[y] = (float)(values[y] - mid_grey(&args.input.pixels));
}

DEVICE void load_along_axis(const encode_args &args, const tile_place &place, float *column) {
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
        column[y] = (float)sums[y];
}

DEVICE void load_by_definition(const encode_args &args, const tile_place &place, shared_tile &tile,
                               float *column) {
    NO_UNROLL
    for (int y = 0; y < TILE; y++)
        tile.at[y * PITCH + lane_index()] =
            source_sample(&args.input, &args.batch.grid, place.plane, frame_index(),
                          place.left + lane_index(), place.top + y);
    load_column(tile, column);
}

DEVICE const uint8_t *top_row(const byte_source &source, const tile_place &place, int x,
                              int bytes) {
    return source.first.data + frame_index() * source.first.stride +
           (place.top * source.first.pitch + (uint32_t)((place.left + x) * bytes));
}

/* A lane takes four samples at a time. */
template <int BYTES>
DEVICE void load_bytes(const byte_source &source, const tile_place &place, int rows,
                       shared_tile &tile) {
    constexpr int ROUNDS = TILE / 4;
    const int x = lane_index() % 8 * 4, first_row = lane_index() / 8;
    const ptrdiff_t pitch = source.first.pitch;
    const uint8_t *corner = top_row(source, place, x, BYTES);
    uint32_t words[ROUNDS][BYTES];
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        const uint8_t *from = corner + min_u32(first_row + 4 * round, rows - 1) * pitch;
        UNROLL
        for (int i = 0; i < BYTES; i++)
            words[round][i] = ((const uint32_t *)from)[i];
    }
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        float values[4];
        UNROLL
        for (int i = 0; i < BYTES; i++) /* flipping a byte's top bit centres it */
            words[round][i] ^= 0x80808080;
        UNROLL
        for (int i = 0; i < 4; i++) {
            const int word = i * BYTES / 4;
            values[i] = (float)__dp4a((int)funnel(words[round][word],
                                                  words[round][min_int(word + 1, BYTES - 1)],
                                                  i * BYTES * 8),
                                      source.factors, 0);
        }
        store_four(&tile.at[(first_row + 4 * round) * PITCH + x], values);
    }
    __syncwarp();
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
    __syncwarp();
}

/* The tile is free again after the next barrier across the warp. */
DEVICE void load_plane(const encode_args &args, const tile_place &place, shared_tile &tile,
                       float *column) {
    const surface &pixels = args.input.pixels;
    const plane_grid &plane = args.batch.grid.plane[place.plane];
    const byte_source &source = args.bytes[place.plane];
    const bool direct =
        args.input.model == MODEL_DIRECT || place.plane == args.batch.grid.colour_planes;
    const bool mixed = !direct && args.input.model == MODEL_AXES;
    const int bytes = place.left + TILE <= plane.width ? source.first.step : 0,
              rows = plane.height - place.top;
    if (bytes) {
        if (bytes == 1)
            load_bytes<1>(source, place, rows, tile);
        else if (bytes == 2)
            load_bytes<2>(source, place, rows, tile);
        else if (bytes == 3)
            load_bytes<3>(source, place, rows, tile);
        else if (bytes == 4)
            load_bytes<4>(source, place, rows, tile);
        else
            load_deep_rgb(args, place, rows, tile);
        load_column(tile, column);
    } else if (direct && has_whole_samples(pixels, place.plane)) {
        load_direct(args, place, column);
    } else if (mixed && has_whole_samples(pixels, 0) && has_whole_samples(pixels, 1) &&
               has_whole_samples(pixels, 2)) {
        load_along_axis(args, place, column);
    } else {
        load_by_definition(args, place, tile, column);
    }
}

#endif
