/* Which tile of which target a block owns, and what part of it is wanted. */
#ifndef DCTILE_CUDA_DECODE_OWNED_TILE_CUH
#define DCTILE_CUDA_DECODE_OWNED_TILE_CUH

#include "cuda/shared/kernel.cuh"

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

#endif
