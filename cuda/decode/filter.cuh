/* The filter of core/filter.h, on tiles where they lie in shared memory. A warp takes the planes
 * that it has decoded, and a lane a column.
 *
 * The filter reads two samples past a tile's edges. So every tile saves its rim in the workspace,
 * which is all that goes through device memory. */
#ifndef DCTILE_CUDA_DECODE_FILTER_CUH
#define DCTILE_CUDA_DECODE_FILTER_CUH

#include "cuda/decode/decode_tile.cuh"

#include "core/filter.h"

/* Rows and columns 0, 1, 30 and 31 of a tile, each at its number modulo 4. */
struct alignas(16) tile_rim {
    float rows[4][TILE], sides[TILE][4];
};
static_assert(sizeof(tile_rim) == RIM_BYTES && FILTER_HALO == 2, "the workspace has room");

DEVICE tile_rim *rim_of(const decode_args &args, int unit) {
    const workspace &work = args.batch.space;
    return (tile_rim *)(frame_space(&work, frame_index()) + work.rims) + unit;
}

/* Of the tiles that synthesise leaves to the filter's own stage. Each round of targets has one. */
DEVICE uint32_t &leftover_count(const decode_args &args, const tile_list &list) {
    return state_of(&args.batch.space, frame_index())->leftovers[list.targets.begin > 0];
}

/* Calls visit(plane, unit, samples) for each plane that this warp has decoded. */
template <typename Visit>
DEVICE void each_own_plane(const decode_args &args, const owned_tile &tile, int warp,
                           shared_tile *tiles, Visit visit) {
    NO_UNROLL
    for (int k = warp; k <= 2 * warp; k++)
        visit(tile.plane + k, tile.unit + k * args.batch.grid.plane[1].first_unit, tiles[k].at);
}

/* Repeats a plane's last column and row to the end of its tile. The whole block calls it. */
DEVICE void extend_tiles(const decode_args &args, const owned_tile &tile, int warp,
                         shared_tile *tiles) {
    const plane_grid &plane = args.batch.grid.plane[tile.plane];
    const int width = plane.width - tile.column * TILE, height = plane.height - tile.row * TILE;
    __syncthreads();
    if (width >= TILE && height >= TILE)
        return;
    each_own_plane(args, tile, warp, tiles, [&](int, int, float *at) {
        NO_UNROLL
        for (int x = width; x < TILE; x++)
            at[lane_index() * PITCH + x] = at[lane_index() * PITCH + width - 1];
        __syncwarp();
        NO_UNROLL
        for (int y = height; y < TILE; y++)
            at[y * PITCH + lane_index()] = at[(height - 1) * PITCH + lane_index()];
        __syncwarp();
    });
}

DEVICE void save_rims(const decode_args &args, const owned_tile &tile, int warp,
                      shared_tile *tiles) {
    each_own_plane(args, tile, warp, tiles, [&](int, int unit, const float *at) {
        tile_rim &rim = *rim_of(args, unit);
        const int i = lane_index() / 8, x = lane_index() % 8 * 4;
        const float *row = at + lane_index() * PITCH;
        *(float4 *)&rim.rows[i][x] = *(const float4 *)&at[(i < 2 ? i : TILE - 4 + i) * PITCH + x];
        *(float4 *)rim.sides[lane_index()] =
            make_float4(row[0], row[1], row[TILE - 2], row[TILE - 1]);
    });
}

/* The samples that may be read, from the tile's corner. Others repeat the nearest of those. */
struct halo_limits {
    span across, down;

    __device__ __forceinline__ int x(int wanted) const {
        return clamp_int(wanted, across.begin, across.end - 1);
    }
    __device__ __forceinline__ int y(int wanted) const {
        return clamp_int(wanted, down.begin, down.end - 1);
    }
};

/* In whole tiles, as those have been extended. */
DEVICE halo_limits find_halo(const decode_args &args, const owned_tile &tile) {
    const workspace &work = args.batch.space;
    span x, y;
    filter_limits(&args.see, &tile.to, &args.batch.grid.plane[tile.plane],
                  &state_of(&work, frame_index())->header, damage_of(&work, frame_index()),
                  slice_of(args, tile), &x, &y);
    const auto around = [](span samples, int own) {
        const bool before = samples.begin < own * TILE;
        const bool after = samples.end > (own + 1) * TILE;
        return span{before ? -TILE : 0, after ? 2 * TILE : TILE};
    };
    return {around(x, tile.column), around(y, tile.row)};
}

/* How many tiles away a sample lies. */
DEVICE int tile_offset(int sample) {
    return sample >> 5;
}

/* The samples of some rows that a lane's column reads. */
template <int ROWS> struct row_samples {
    float at[ROWS][FILTER_SPAN];
};

DEVICE row_samples<FILTER_HALO> load_halo_rows(const tile_rim *own, int columns,
                                               const halo_limits &near, int top) {
    row_samples<FILTER_HALO> rows;
    UNROLL
    for (int j = 0; j < FILTER_HALO; j++) {
        const int y = near.y(top + j);
        UNROLL
        for (int i = 0; i < FILTER_SPAN; i++) {
            const int x = near.x(lane_index() + i - FILTER_HALO);
            rows.at[j][i] =
                __ldcg(&own[tile_offset(y) * columns + tile_offset(x)].rows[y & 3][x & (TILE - 1)]);
        }
    }
    return rows;
}

/* The samples beside each row go to the padding on either side of it. */
DEVICE void load_halo_sides(const tile_rim *own, const halo_limits &near, float *at) {
    UNROLL
    for (int i = 0; i < 4; i++) {
        const int wanted = i < 2 ? i - FILTER_HALO : TILE - 2 + i, x = near.x(wanted);
        at[lane_index() * PITCH + wanted] = __ldcg(&own[tile_offset(x)].sides[lane_index()][x & 3]);
    }
    __syncwarp();
}

/* Ends with a barrier, after which the rows may be overwritten. */
template <int ROWS> DEVICE row_samples<ROWS> load_own_rows(const float *first) {
    row_samples<ROWS> rows;
    UNROLL
    for (int j = 0; j < ROWS; j++) {
        UNROLL
        for (int i = 0; i < FILTER_SPAN; i++)
            rows.at[j][i] = first[j * PITCH + i - FILTER_HALO];
    }
    __syncwarp();
    return rows;
}

/* Each row that the filter takes gives the result for the row two above it. It first asks
 * has_rims(rows) for the rows of tiles that it is about to read, and gives up if they are missing.
 * The tiles below are the last to start, and the last that it needs. */
template <typename Check>
DEVICE bool filter_in_place(const tile_rim *own, int columns, const halo_limits &near,
                            float resistance, float *at, Check has_rims) {
    constexpr int ROWS = 3; /* after which the filter's registers have their first roles again */
    if (!has_rims(span{-1, 1}))
        return false;
    const auto above = load_halo_rows(own, columns, near, -FILTER_HALO);
    load_halo_sides(own, near, at);
    float *out = at + lane_index();
    const auto first = load_own_rows<FILTER_HALO>(out);
    column_filter column = begin_filter(lane_index(), resistance);
    filter_step(&column, above.at[0], false);
    filter_step(&column, above.at[1], false);
    filter_step(&column, first.at[0], false);
    filter_step(&column, first.at[1], true);
    NO_UNROLL
    for (int y = 0; y < TILE - FILTER_HALO; y += ROWS, out += ROWS * PITCH) {
        const auto rows = load_own_rows<ROWS>(out + FILTER_HALO * PITCH);
        UNROLL
        for (int j = 0; j < ROWS; j++)
            out[j * PITCH] = filter_step(&column, rows.at[j], false);
    }
    if (!has_rims(span{1, 2}))
        return false;
    const auto below = load_halo_rows(own, columns, near, TILE);
    out[0] = filter_step(&column, below.at[0], false);
    out[PITCH] = filter_step(&column, below.at[1], true);
    return true;
}

/* A warp's planes, which have been extended. False if it has given up. */
template <typename Check>
DEVICE bool filter_tiles(const decode_args &args, const owned_tile &tile, const halo_limits &near,
                         int warp, shared_tile *tiles, Check has_rims) {
    const workspace &work = args.batch.space;
    const frame_header &header = state_of(&work, frame_index())->header;
    bool right = true, asked = false;
    each_own_plane(args, tile, warp, tiles, [&](int plane, int unit, float *at) {
        const unit_head head = load_whole(heads_of(&work, frame_index()) + unit);
        if (!right || !header.strength[plane] || is_direct(head.mode))
            return;
        right = filter_in_place(rim_of(args, unit), args.batch.grid.plane[tile.plane].columns, near,
                                filter_resistance(&header, plane, head.offset), at,
                                [&](span rows) { return asked || has_rims(rows); });
        asked = true;
    });
    return right;
}

#endif
