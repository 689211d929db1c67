/* The second and third planes of RGB to units, where they are narrow. A block of one warp owns a
 * tile. This is apart from analyse, because the two together would not fit the instruction cache.
 */
#include "cuda/encode/narrow.cuh"
#include "cuda/shared/state.cuh"

constexpr int WARPS_PER_PROCESSOR = 32;

template <bool MIXED>
static __global__ void RESIDENT(WARP, WARPS_PER_PROCESSOR)
    narrow(ARGUMENT stage_work<MIXED, encode_args, plane_list> given, TABLE table) {
    const auto [block, args, list] = find_work(given, table);
    __shared__ shared_tile tile;
    const tile_place place = place_tile(args.batch.grid, list, 1, (int)block.x);
    join_stream();
    if (sits_out(args))
        return;
    prefetch_ahead(args, list, place);
    const pass_steps steps = current_steps(args);
    const int rise = steps.rise_at(place.left, place.top);
    const uint32_t coded = analyse_narrow(args, place, 1 << 1 | 1 << 2, steps.step, rise, tile);
    if (lane_index() < 2 && !(coded >> (1 + lane_index()) & 1))
        heads_of(&args.batch.space, frame_index())[place.unit + lane_index() * block.columns].mode =
            NOT_NARROW;
}

void dcti_narrow(queue *to, const encode_args *args) {
    const plane_grid &plane = args->batch.grid.plane[1];
    plane_list list = {};
    list.ahead = to->processors * WARPS_PER_PROCESSOR;
    list.columns[1] = make_divider(plane.columns);
    launch_stage(to, KERNEL(narrow), dim3(plane.columns * plane.rows, 1, args->batch.frames), WARP,
                 *args, list);
}
