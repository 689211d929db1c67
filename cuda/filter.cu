/* The filter after decoding, and then the pixels. A block takes one tile after another, a warp owns
 * one plane of it, and a lane owns a column.
 *
 * Only the device knows whether a frame has a filter, so this stage is always launched. Its grid is
 * no more than fills the device, which makes it cheap when there is nothing to do. */
#include "cuda/store.cuh"

#include "core/filter.h"

constexpr int WARPS_PER_PROCESSOR = 21; /* what its shared memory allows */

DEVICE void load_window(const decode_args &args, const frame_header &header, const owned_tile &own,
                        int slice, float *window) {
    const workspace &space = args.batch.space;
    const plane_grid &plane = args.batch.grid.plane[own.plane];
    const float *samples = (const float *)pairs_of(&space, frame_index(), plane.first_unit);
    span xs, ys;
    filter_limits(&args.see, &own.to, &plane, &header, damage_of(&space, frame_index()), slice, &xs,
                  &ys);
    const auto sample = [&](int i, int j) {
        const uint32_t x = clamp_int(own.column * TILE + i - FILTER_HALO, xs.begin, xs.end - 1);
        const uint32_t y = clamp_int(own.row * TILE + j - FILTER_HALO, ys.begin, ys.end - 1);
        return samples[(y / TILE * plane.columns + x / TILE) * TILE_AREA + y % TILE * TILE +
                       x % TILE];
    };
    UNROLL
    for (int j = 0; j < WINDOW; j++)
        window[j * WINDOW + FILTER_HALO + lane_index()] = sample(FILTER_HALO + lane_index(), j);
    /* The columns at either side, eight rows at a time. */
    constexpr int SIDES = 2 * FILTER_HALO;
    const int side = lane_index() % SIDES, i = side < FILTER_HALO ? side : TILE + side;
    UNROLL
    for (int top = 0; top < WINDOW; top += WARP / SIDES) {
        const int j = top + lane_index() / SIDES;
        if (j < WINDOW)
            window[j * WINDOW + i] = sample(i, j);
    }
}

template <int PLANES>
static __global__ void RESIDENT(PLANES *WARP, WARPS_PER_PROCESSOR / PLANES)
    filter(ARGUMENT decode_args args, ARGUMENT tile_list list) {
    __shared__ shared_tile tiles[PLANES];
    __shared__ float windows[PLANES][WINDOW * WINDOW];
    const int warp = PLANES == 1 ? 0 : warp_index();
    const workspace &space = args.batch.space;
    const frame_state &frame = *state_of(&space, frame_index());
    const frame_header &header = frame.header;
    join_stream();
    if (frame.status != DCTILE_OK || !header.filtered)
        return;
    for (int index = (int)blockIdx.x; index < list.count; index += (int)gridDim.x) {
        const owned_tile own = find_tile<PLANES>(args, list, index);
        if (!is_filtered(&args.see, &header, own.plane))
            continue;
        __syncthreads();
        if (header.strength[own.plane] && !is_damaged(args, own)) {
            const unit_head head = heads_of(&space, frame_index())[own.unit];
            load_window(args, header, own, slice_of(args, own), windows[warp]);
            __syncwarp();
            filter_column(windows[warp], WINDOW, lane_index(),
                          filter_resistance(&header, own.plane, head.offset), tiles[warp].at,
                          PITCH);
        } else {
            const float *samples = (const float *)pairs_of(&space, frame_index(), own.unit);
            for (int y = 0; y < TILE; y++)
                tiles[warp].at[y * PITCH + lane_index()] = samples[y * TILE + lane_index()];
        }
        store_tiles<PLANES>(args, own, tiles);
    }
}

void dcti_filter(queue *to, const decode_args *args, span targets) {
    const int planes = target_planes(&args->see.target[targets.begin]), frames = args->batch.frames;
    const tile_list list = list_tiles(*args, targets, 0);
    const int blocks =
        clamp_int(to->processors * WARPS_PER_PROCESSOR / planes / frames, 1, list.count);
    launch(to, planes == 3 ? filter<3> : filter<1>, dim3(blocks, 1, frames), planes * WARP, *args,
           list);
}
