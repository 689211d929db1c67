/* The filter after decoding, and then the pixels. A block takes one tile after another, a warp owns
 * one plane of it, and a lane owns a column.
 *
 * Only the device knows whether a frame has a filter, so this stage always ends a decode, and it
 * reports the result. Its grid is no more than fills the device, which makes it cheap when there is
 * nothing else to do. */
#include "cuda/decode/store.cuh"

#include "core/filter.h"

constexpr int WARPS_PER_PROCESSOR = 20;

/* The padding puts the tile's own samples on 16 bytes. */
struct alignas(16) shared_window {
    float padding[4 - FILTER_HALO], at[WINDOW * WINDOW];
};

DEVICE void load_window(const decode_args &args, const frame_header &header, const owned_tile &own,
                        float *window) {
    const workspace &space = args.batch.space;
    const plane_grid &plane = args.batch.grid.plane[own.plane];
    const float *samples = (const float *)pairs_of(&space, frame_index(), own.unit);
    const int left = own.column * TILE, top = own.row * TILE;
    span xs, ys;
    filter_limits(&args.see, &own.to, &plane, &header, damage_of(&space, frame_index()),
                  slice_of(args, own), &xs, &ys);
    /* From the tile's corner to a column and to a row of the window, either of which may lie in a
     * neighbour. */
    const auto across = [&](int i) {
        const int x = clamp_int(i - FILTER_HALO, xs.begin - left, xs.end - 1 - left);
        return (x >> 5) * TILE_AREA + (x & 31);
    };
    const auto down = [&](int j) {
        const int y = clamp_int(j - FILTER_HALO, ys.begin - top, ys.end - 1 - top);
        return (y >> 5) * plane.columns * TILE_AREA + (y & 31) * TILE;
    };
    if (left + TILE > xs.end) {
        NO_UNROLL
        for (int i = lane_index(); i < WINDOW * WINDOW; i += WARP)
            window[i] = samples[down(i / WINDOW) + across(i % WINDOW)];
        return;
    }
    /* Eight lanes take a row: each a vector of the tile's columns, and half of them a column of the
     * halo. */
    const int part = lane_index() % 8, side = part < FILTER_HALO ? part : TILE + part,
              to_side = across(side);
    float4 fours[WINDOW / 4];
    float sides[WINDOW / 4];
    UNROLL
    for (int round = 0; round < WINDOW / 4; round++) {
        const float *row = samples + down(4 * round + lane_index() / 8);
        fours[round] = __ldcg((const float4 *)row + part);
        sides[round] = side < WINDOW ? __ldcg(row + to_side) : 0;
    }
    UNROLL
    for (int round = 0; round < WINDOW / 4; round++) {
        float *row = window + (4 * round + lane_index() / 8) * WINDOW;
        ((float4 *)(row + FILTER_HALO))[part] = fours[round];
        if (side < WINDOW)
            row[side] = sides[round];
    }
}

DEVICE void report(const decode_args &args, const frame_state &frame) {
    const dctile_result refused = {0, frame.status, 0, 0, 0, 0};
    args.results[frame_index()] =
        frame.status != DCTILE_OK
            ? refused
            : report_damage(&args.see, &frame.header, damage_of(&args.batch.space, frame_index()),
                            frame.damaged || frame.wrong_runs ? frame.slices : span{});
}

template <bool MIXED, int PLANES>
static __global__ void RESIDENT(PLANES *WARP, WARPS_PER_PROCESSOR / PLANES)
    filter(ARGUMENT stage_work<MIXED, decode_args, tile_list> given, TABLE table) {
    const auto [block, args, list] = find_work(given, table);
    __shared__ shared_tile tiles[PLANES];
    __shared__ shared_window windows[PLANES];
    const int warp = clamp_int(warp_index(), 0, PLANES - 1);
    const workspace &space = args.batch.space;
    const frame_state &frame = *state_of(&space, frame_index());
    const frame_header &header = frame.header;
    if (block.x > 0 && !__ldcg(&header.filtered)) /* which inflate has left, two stages back */
        return;
    join_stream();
    if (args.results && list.targets.end == args.see.targets && block.x == 0 && threadIdx.x == 0)
        report(args, frame);
    if (frame.status != DCTILE_OK || !header.filtered || args.see.shift > 0)
        return;
    for (int index = (int)block.x; index < list.count; index += (int)block.columns) {
        const owned_tile own = find_tile<PLANES>(args, list, index, warp);
        if (!is_filtered(&args.see, &header, own.plane) ||
            (args.see.keeps && is_damaged(args, own)))
            continue;
        /* Prefetches the block's next tile: its 32 rows are a cache line each, one for each lane.
         */
        if (index + (int)block.columns < list.count)
            prefetch(
                pairs_of(&space, frame_index(),
                         find_tile<PLANES>(args, list, index + (int)block.columns, warp).unit) +
                TILE * lane_index());
        __syncthreads();
        const unit_head head = load_whole(heads_of(&space, frame_index()) + own.unit);
        if (header.strength[own.plane] && !is_damaged(args, own) && !is_direct(head.mode)) {
            load_window(args, header, own, windows[warp].at);
            __syncwarp();
            filter_column(windows[warp].at, WINDOW, lane_index(),
                          filter_resistance(&header, own.plane, head.offset), tiles[warp].at,
                          PITCH);
        } else {
            const float *samples = (const float *)pairs_of(&space, frame_index(), own.unit);
            NO_UNROLL
            for (int y = 0; y < TILE; y++)
                tiles[warp].at[y * PITCH + lane_index()] = samples[y * TILE + lane_index()];
        }
        store_tiles<PLANES, PLANES>(args, own, frame.traits, warp, tiles);
    }
}

void dcti_filter(queue *to, const decode_args *args, span targets) {
    const int planes = target_planes(&args->see.target[targets.begin]), frames = args->batch.frames;
    const tile_list list = list_tiles(*args, targets, 0);
    const int blocks =
        clamp_int(to->processors * (WARPS_PER_PROCESSOR / planes) / frames, 1, list.count);
    launch_stage(to, planes == 3 ? KERNEL(filter, 3) : KERNEL(filter, 1), dim3(blocks, 1, frames),
                 planes * WARP, *args, list);
}
