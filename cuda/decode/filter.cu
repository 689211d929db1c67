/* The tiles of a frame with a filter that synthesise has left over. All rims are there by now, so a
 * block decodes one such tile after another again, and filters it.
 *
 * Only the device knows whether a frame has a filter, so this stage always ends a decode, and it
 * reports the result. Even an idle block takes time to start, so its grid is no more than fills the
 * device, and less where few tiles are likely to be left. */
#include "cuda/decode/filter.cuh"
#include "cuda/decode/store.cuh"

/* With registers to spare for the loop. */
template <int PLANES> constexpr int LOOPING_BLOCKS = 20 / WARPS<PLANES>;

DEVICE void report(const decode_args &args, const frame_state &frame) {
    const dctile_result refused = {0, frame.status, 0, 0, 0, 0};
    args.results[frame_index()] =
        frame.status != DCTILE_OK
            ? refused
            : report_damage(&args.see, &frame.header, damage_of(&args.batch.space, frame_index()),
                            frame.damaged || frame.wrong_runs ? frame.slices : span{});
}

template <bool MIXED, int PLANES>
static __global__ void RESIDENT(WARPS<PLANES> *WARP, LOOPING_BLOCKS<PLANES>)
    filter(ARGUMENT stage_work<MIXED, decode_args, tile_list> given, TABLE table) {
    const auto [block, args, list] = find_work(given, table);
    __shared__ tile_space<PLANES> space;
    const workspace &work = args.batch.space;
    const frame_state &frame = *state_of(&work, frame_index());
    if (block.x > 0 &&
        !__ldcg(&frame.header.filtered)) /* which inflate has left, two stages back */
        return;
    join_stream();
    if (args.results && list.targets.end == args.see.targets && block.x == 0 && threadIdx.x == 0)
        report(args, frame);
    const uint32_t count = frame.status == DCTILE_OK ? leftover_count(args, list) : 0;
    const int warp = own_warp<PLANES>();
    NO_UNROLL
    for (uint32_t i = block.x; i < count; i += block.columns) {
        const owned_tile tile =
            find_tile<PLANES>(args, list, leftovers_of(&work, frame_index())[i]);
        /* Its slice may have proved damaged since. It is still stored, as its pixels may lie in the
         * workspace, over those of an earlier frame. */
        if (__syncthreads_or(is_damaged(args, tile))) {
            fill_tiles<PLANES>(warp, concealment(&args.batch.grid, tile.plane), space.tiles);
        } else {
            fill_tiles<PLANES>(warp, 0, space.tiles);
            decode_tile<PLANES, false>(args, tile, frame.traits, warp, space);
            extend_tiles(args, tile, warp, space.tiles);
            filter_tiles(args, tile, find_halo(args, tile), warp, space.tiles,
                         [](span) { return true; });
        }
        store_tiles<PLANES, WARPS<PLANES>, false>(args, tile, frame.traits, warp, space.tiles);
    }
}

void dcti_filter(queue *to, const decode_args *args, span targets) {
    const bool rgb = target_planes(&args->see.target[targets.begin]) == 3;
    const tile_list list = list_tiles(*to, *args, targets);
    const int frames = args->batch.frames, resident = rgb ? LOOPING_BLOCKS<3> : LOOPING_BLOCKS<1>,
              wanted = to->processors * (list.waits ? resident / 3 : resident) / frames,
              blocks = args->see.shift ? 1 : clamp_int(wanted, 1, list.count);
    launch_stage(to, rgb ? KERNEL(filter, 3) : KERNEL(filter, 1), dim3(blocks, 1, frames),
                 (rgb ? WARPS<3> : 1) * WARP, *args, list);
}
