/* Tokens to pixels. A block owns a tile, and its warps share the rows when they store it. In a
 * frame with a filter it waits a while for its neighbours' rims, or else leaves the tile to that
 * stage. */
#include "cuda/decode/filter.cuh"
#include "cuda/decode/store.cuh"

/* A tile looks for its neighbours' rims for about 0.1 ms, in which one that has yet to start would
 * get as far. If so many tiles have done that in vain, other work is keeping their neighbours off
 * the device, and the rest do not wait. */
constexpr int MOST_LOOKS = 256;
constexpr uint32_t MOST_IN_VAIN = 32;

/* Sets a mark once the block's earlier stores have arrived. __threadfence() would also empty the L1
 * cache, which holds the tables. */
DEVICE void release(volatile uint8_t *mark) {
#ifdef __CUDA_ARCH__
    asm volatile("st.release.gpu.global.u8 [%0], 1;" ::"l"(mark) : "memory");
#else
    *mark = 1;
#endif
}

/* Whether a mark is set. If so, later loads see what was stored before it. */
DEVICE bool acquire(const volatile uint8_t *mark) {
#ifdef __CUDA_ARCH__
    uint32_t set;
    asm volatile("ld.acquire.gpu.global.u8 %0, [%1];" : "=r"(set) : "l"(mark) : "memory");
    return set;
#else
    return *mark;
#endif
}

/* Whether the rims have been saved of the tiles around one, in some of the rows -1 to 1. A warp
 * calls it. */
DEVICE bool await_rims(const decode_args &args, const tile_list &list, const owned_tile &tile,
                       const halo_limits &near, span rows) {
    const int x = near.x((lane_index() % 3 - 1) * TILE),
              y = near.y(min_int(rows.begin + lane_index() / 3, rows.end - 1) * TILE);
    const volatile uint8_t *saved = rims_saved_of(&args.batch.space, frame_index()) + tile.unit +
                                    tile_offset(y) * args.batch.grid.plane[tile.plane].columns +
                                    tile_offset(x);
    const volatile uint32_t &in_vain = leftover_count(args, list);
    NO_UNROLL
    for (int look = 1; look <= MOST_LOOKS; look++) {
        if (!__any_sync(ALL_LANES, !acquire(saved))) {
            __syncwarp(); /* each lane reads rims whose marks others have seen */
            return true;
        }
        if (look % 16 == 0 && __any_sync(ALL_LANES, in_vain >= MOST_IN_VAIN))
            break;
    }
    return false;
}

/* False if the tile is not to be stored now. */
DEVICE bool try_filter(const decode_args &args, const tile_list &list, const owned_tile &tile,
                       int index, int warp, shared_tile *tiles) {
    const workspace &work = args.batch.space;
    extend_tiles(args, tile, warp, tiles);
    save_rims(args, tile, warp, tiles);
    __syncthreads();
    if (threadIdx.x == 0 && list.waits)
        release(rims_saved_of(&work, frame_index()) + tile.unit);
    if (window_of(args.see, tile).is_empty())
        return false;
    const halo_limits near = find_halo(args, tile);
    const bool filtered = list.waits && filter_tiles(args, tile, near, warp, tiles, [&](span rows) {
                              return await_rims(args, list, tile, near, rows);
                          });
    const bool left_over = __syncthreads_or(!filtered);
    if (left_over && threadIdx.x == 0)
        leftovers_of(&work, frame_index())[atomicAdd(&leftover_count(args, list), 1)] = index;
    return !left_over;
}

template <bool MIXED, int PLANES, bool SCALED>
static __global__ void RESIDENT(WARPS<PLANES> *WARP, BLOCKS_PER_PROCESSOR<PLANES>)
    synthesise(ARGUMENT stage_work<MIXED, decode_args, tile_list> given, TABLE table) {
    const auto [block, args, list] = find_work(given, table);
    __shared__ tile_space<PLANES> space;
    const frame_state &frame = *state_of(&args.batch.space, frame_index());
    const int warp = own_warp<PLANES>();
    const owned_tile tile = find_tile<PLANES>(args, list, (int)block.x);
    fill_tiles<PLANES>(warp, 0, space.tiles);
    join_stream();
    const int32_t status = frame.status, damaged = frame.damaged;
    const uint32_t traits = frame.traits;
    const bool filtered = !SCALED && traits & TRAIT_FILTERED << tile.plane;
    /* The list includes the filter's halo, as only the device knows whether there is a filter. */
    if (status != DCTILE_OK || (list.has_halo && !filtered && window_of(args.see, tile).is_empty()))
        return;

    /* Another block may find a wrong run at any time, and the warps must agree. */
    if (!damaged || !__syncthreads_or(is_damaged(args, tile))) {
        decode_tile<PLANES, SCALED>(args, tile, traits, warp, space);
        if (filtered && !try_filter(args, list, tile, (int)block.x, warp, space.tiles))
            return;
    } else if (args.see.keeps || window_of(args.see, tile).is_empty()) {
        return;
    } else {
        fill_tiles<PLANES>(warp, concealment(&args.batch.grid, tile.plane), space.tiles);
    }
    store_tiles<PLANES, WARPS<PLANES>, SCALED>(args, tile, traits, warp, space.tiles);
}

void dcti_synthesise(queue *to, const decode_args *args, span targets) {
    const bool rgb = target_planes(&args->see.target[targets.begin]) == 3;
    const bool scaled = args->see.shift != 0;
    const tile_list list = list_tiles(*to, *args, targets);
    launch_stage(to,
                 rgb ? (scaled ? KERNEL(synthesise, 3, true) : KERNEL(synthesise, 3, false))
                     : (scaled ? KERNEL(synthesise, 1, true) : KERNEL(synthesise, 1, false)),
                 dim3(list.count, 1, args->batch.frames), (rgb ? WARPS<3> : 1) * WARP, *args, list);
}
