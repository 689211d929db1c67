/* From the caller's pixels to registers: a lane gets its column of a tile of one plane, as
 * source_sample() defines it. The common layouts have faster ways to the same values. */
#ifndef DCTILE_CUDA_LOAD_CUH
#define DCTILE_CUDA_LOAD_CUH

#include "cuda/tile.cuh"

struct tile_place {
    int plane, unit;
    int left, top;
};

/* The planes of one launch. Its blocks take their tiles plane by plane, or all at once for RGB. */
struct plane_list {
    span planes;
    int ahead; /* about how many blocks run at a time */
    divider columns[MAX_PLANES];
};

template <int PLANES>
DEVICE tile_place place_unit(const frame_grid &grid, const plane_list &list, int tile) {
    int p = PLANES == 3 ? 0 : list.planes.begin;
    NO_UNROLL
    for (; PLANES == 1 && tile >= grid.plane[p].columns * grid.plane[p].rows; p++)
        tile -= grid.plane[p].columns * grid.plane[p].rows;
    const int row = list.columns[p].quotient(tile), column = tile - row * (int)list.columns[p].by;
    p += PLANES == 3 ? warp_index() : 0;
    return {p, grid.plane[p].first_unit + tile, column * TILE, row * TILE};
}

/* Has a warp fetch the start of each row of a tile that a later block will want. */
DEVICE void prefetch_tile(const encode_args &args, const tile_place &place) {
    const int y = place.top + lane_index();
    if (args.input.model != MODEL_YCBCR && y < args.batch.grid.plane[place.plane].height)
        prefetch(sample_address(&args.input.pixels, place.plane, frame_index(), place.left, y));
}

template <typename Sample>
DEVICE void load_strided(const uint8_t *at, size_t pitch, int rows, int *values) {
    UNROLL
    for (int y = 0; y < TILE; y++) {
        values[y] = *(const Sample *)at;
        if (y + 1 < rows)
            at += pitch;
    }
}

/* Channel `c`, in any layout whose deep samples lie on even addresses. */
DEVICE void load_channel(const encode_args &args, const tile_place &place, int c, float *column) {
    const surface &pixels = args.input.pixels;
    const plane_grid &plane = args.batch.grid.plane[place.plane];
    const uint8_t *at = sample_address(
        &pixels, c, frame_index(), min_int(place.left + lane_index(), plane.width - 1), place.top);
    int values[TILE];
    if (pixels.bytes == 1) {
        load_strided<uint8_t>(at, pixels.channel[c].pitch, plane.height - place.top, values);
    } else {
        load_strided<uint16_t>(at, pixels.channel[c].pitch, plane.height - place.top, values);
        UNROLL
        for (int y = 0; y < TILE; y++)
            values[y] = min_int(values[y] >> pixels.shift, pixels.peak);
    }
    UNROLL
    for (int y = 0; y < TILE; y++)
        column[y] = (float)(values[y] - mid_grey(&pixels));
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

/* For a warp on its own. */
DEVICE void load_plane(const encode_args &args, const tile_place &place, shared_tile &tile,
                       float *column) {
    const bool direct =
        args.input.model == MODEL_DIRECT || place.plane == args.batch.grid.colour_planes;
    if (direct && has_whole_samples(args.input.pixels, place.plane))
        load_channel(args, place, place.plane, column);
    else
        load_by_definition(args, place, tile, column);
}

/* Three warps share out a tile of packed pixels, four pixels to a thread at a time. One dot product
 * of bytes takes a pixel to a plane. */
template <int BYTES>
DEVICE void load_packed(const encode_args &args, const uint8_t *corner, int rows,
                        shared_tile *tiles) {
    constexpr int THREADS = 3 * WARP, QUADS = TILE_AREA / 4,
                  ROUNDS = (QUADS + THREADS - 1) / THREADS;
    const int x = (int)(threadIdx.x % 8 * 4), first_row = (int)(threadIdx.x / 8);
    uint32_t words[ROUNDS][BYTES];
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        const int y = min_int(first_row + round * THREADS / 8, min_int(rows, TILE) - 1);
        const uint32_t *from =
            (const uint32_t *)(corner + y * args.input.pixels.channel[0].pitch + x * BYTES);
        UNROLL
        for (int i = 0; i < BYTES; i++)
            words[round][i] = from[i];
    }
    const int *axes = args.packed_axes;
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        const int y = first_row + round * THREADS / 8;
        if (y >= TILE)
            break;
        float planes[3][4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            const int word = i * BYTES / 4;
            const uint32_t pixel = funnel(
                words[round][word], words[round][min_int(word + 1, BYTES - 1)], i * BYTES * 8);
            UNROLL
            for (int p = 0; p < 3; p++) /* flipping a byte's top bit centres it */
                planes[p][i] = (float)__dp4a((int)(pixel ^ 0x80808080), axes[p], 0);
        }
        UNROLL
        for (int p = 0; p < 3; p++)
            store_four(&tiles[p].at[y * PITCH + x], planes[p]);
    }
}

/* For the three warps of a lossy RGB tile together. The tiles are free again after the next barrier
 * across the warp. */
DEVICE void load_rgb(const encode_args &args, const tile_place &place, shared_tile *tiles,
                     float *column) {
    const surface &pixels = args.input.pixels;
    const plane_grid &plane = args.batch.grid.plane[0];
    const uint8_t *corner = sample_address(&pixels, 1, frame_index(), place.left, place.top) - 1;
    const int bytes = packed_pixel_bytes(pixels);
    if (bytes && place.left + TILE <= plane.width && is_aligned(corner, pixels.channel[0], 4)) {
        if (bytes == 3)
            load_packed<3>(args, corner, plane.height - place.top, tiles);
        else
            load_packed<4>(args, corner, plane.height - place.top, tiles);
        __syncthreads();
        load_column(tiles[place.plane], column);
    } else if (has_whole_samples(pixels, 0) && has_whole_samples(pixels, 1) &&
               has_whole_samples(pixels, 2)) {
        load_channel(args, place, place.plane, column);
        store_column(tiles[place.plane], column);
        __syncthreads();
        const int8_t *axis = args.input.axes[place.plane];
        const float row[3] = {(float)axis[0], (float)axis[1], (float)axis[2]};
        UNROLL
        for (int y = 0, at = lane_index(); y < TILE;
             y++, at += PITCH) /* exact: all is below 2^24 */
            column[y] = mix(row, tiles[0].at[at], tiles[1].at[at], tiles[2].at[at]);
        __syncthreads();
    } else {
        load_by_definition(args, place, tiles[place.plane], column);
    }
}

#endif
