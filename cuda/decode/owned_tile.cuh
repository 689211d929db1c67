/* Which tile of which target a block owns, and what part of it is wanted. */
#ifndef DCTILE_CUDA_DECODE_OWNED_TILE_CUH
#define DCTILE_CUDA_DECODE_OWNED_TILE_CUH

#include "cuda/shared/kernel.cuh"

/* Where a target's pixels are bytes, packed or in a plane, and its tiles' rows begin on multiples
 * of 16, tiles whose whole width is wanted can be stored in vectors. The host works out all that is
 * the same for them. */
struct quick_target {
    uintptr_t origin; /* where the plane's corner would lie */
    span columns;     /* of tiles; none if the target does not allow this */
    int bytes;        /* of a pixel */
};

static quick_target plan_quick_target(const view &see, const target &to) {
    const surface &pixels = to.kind == TARGET_CHROMA ? see.chroma : see.out;
    const channel &first = pixels.channel[to.channel];
    const int left = to.kind == TARGET_CHROMA ? 0 : to.x.begin,
              top = to.kind == TARGET_CHROMA ? 0 : to.y.begin;
    const uintptr_t origin =
        (uintptr_t)first.data - first.offset - (ptrdiff_t)left * first.step - top * first.pitch;
    const bool fits = to.kind == TARGET_RGB
                          ? first.step == (to.fills_alpha ? 4 : 3)
                          : to.kind != TARGET_LUMA && first.step == 1 && !to.fills_alpha;
    if (!fits || pixels.bytes != 1 || (see.measures && to.kind != TARGET_CHROMA) ||
        (origin | first.pitch | first.stride) % 16)
        return {};
    return {origin, {(to.x.begin + TILE - 1) / TILE, to.x.end / TILE}, first.step};
}

struct target_tiles {
    int left, top; /* in tiles */
    int end;       /* of their numbers in the list */
    divider across;
    quick_target quick;
};

/* The tiles of some targets in one launch, numbered target by target. */
struct tile_list {
    span targets;
    target_tiles of[MAX_PLANES]; /* from the first of those */
    int count;
    bool has_halo; /* tiles that only a filter would need */
    bool waits;    /* a tile that is to be filtered waits for its neighbours */
};

/* Waiting pays if the device holds two rows of tiles at once. Most hold this much in a processor.
 */
constexpr int LEAST_RESIDENT_TILES = 6;

static tile_list list_tiles(const queue &queued, const decode_args &args, span targets) {
    const int halo = args.see.shift ? 0 : FILTER_HALO;
    tile_list list = {targets, {}, 0, false, !args.see.measures}; /* an encoder clears no marks */
    for (int t = targets.begin; t < targets.end; t++) {
        const target &to = args.see.target[t];
        const plane_grid &plane = args.batch.grid.plane[to.plane];
        const auto count_tiles = [&](int reach, span &columns, span &rows) {
            columns = covering_tiles(&args.see, to.x, reach, plane.columns);
            rows = covering_tiles(&args.see, to.y, reach, plane.rows);
            return span_length(columns) * span_length(rows);
        };
        span columns, rows;
        const int wanted = count_tiles(0, columns, rows), listed = count_tiles(halo, columns, rows);
        list.has_halo |= wanted < listed;
        list.waits &= 2 * span_length(columns) <= LEAST_RESIDENT_TILES * queued.processors;
        list.count += listed;
        list.of[t - targets.begin] = {columns.begin, rows.begin, list.count,
                                      make_divider(span_length(columns)),
                                      plan_quick_target(args.see, to)};
    }
    return list;
}

struct owned_tile {
    const target &to;
    const quick_target &quick;
    int column, row;
    int plane, unit;
};

/* With the target's first plane. */
template <int PLANES>
DEVICE owned_tile find_tile(const decode_args &args, const tile_list &list, int index) {
    int t = 0, first = 0;
    NO_UNROLL
    for (; PLANES == 1 && index >= list.of[t].end; t++)
        first = list.of[t].end;
    const target_tiles &tiles = list.of[t];
    const target &to = args.see.target[list.targets.begin + t];
    const int down = tiles.across.quotient(index - first);
    const int column = tiles.left + index - first - down * (int)tiles.across.by,
              row = tiles.top + down;
    const int p = PLANES == 1 ? to.plane : 0;
    const plane_grid &plane = args.batch.grid.plane[p];
    const int first_unit = PLANES == 1 ? plane.first_unit : 0;
    return {to, tiles.quick, column, row, p, first_unit + row * plane.columns + column};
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
