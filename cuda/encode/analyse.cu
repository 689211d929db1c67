/* Pixels to units. A block of one warp owns a tile of one plane: the planes of an RGB tile differ
 * too much in their work to share a block. A lane owns a column for the first pass of the transform
 * and a row for the second. */
#include "cuda/encode/gather.cuh"
#include "cuda/shared/state.cuh"

#include "core/lossless.h"

/* Returns the place of the list's unit `index`. */
DEVICE tile_place begin_unit(const encode_args &args, const plane_list &list, uint32_t index) {
    /* The later stages add to each slice's state. The first plane has a unit for each. */
    if ((int)index < list.slices_to_clear)
        FOR_TEAM (i, sizeof(slice_state) / 16)
            ((uint4 *)(slices_of(&args.batch.space, frame_index()) + index))[i] =
                make_uint4(0, 0, 0, 0);
    const tile_place place = place_unit(args.batch.grid, list, index);
    prefetch_ahead(args, list, place);
    return place;
}

/* The offset that linear light asks of a unit, or 0. */
DEVICE int linear_offset(const encode_args &args, const tile_place &place, int step) {
    if (!has_offsets(&args.how, &args.batch.grid, place.plane, 0))
        return 0;
    int least = darkest_in_column(&args.input, &args.batch.grid, place.plane, frame_index(),
                                  place.left + lane_index(), place.top);
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        least = min_int(least, __shfl_xor_sync(ALL_LANES, least, apart));
    const int finest = args.steered ? state_of(&args.batch.space, frame_index())->rate.finest
                                    : args.constants->goal.finest;
    return shadow_offset(&args.how, (int)args.header.shape.depth, step, finest, least);
}

DEVICE int rise_of(const encode_args &args, const tile_place &place) {
    return args.steered ? ladder_rise(current_climb(args), place.left / TILE, place.top / TILE) : 0;
}

template <bool RARE>
DEVICE void analyse_unit(const encode_args &args, const tile_place &place,
                         const unit_space &space) {
    const tactics &how = args.how;
    const int step = current_step(args);
    int offset = RARE && how.linear ? linear_offset(args, place, step) : 0;
    float column[TILE];
    load_plane(args, place, space.scratch, column);
    if (how.adapts && place.plane == 0)
        offset = pick_offset(how, column);
    const int rise = rise_of(args, place);
    offset += rise;
    scale_column(column, step, offset);

    const int partition = choose_partition(args, place.plane, column, space);
    const float dc = take_dc(space, partition != WHOLE);
    const int mode =
        partition + PARTITIONS * (how.scans ? pick_scan(how, partition, space.chosen) : 0);
    uint32_t *entries = (uint32_t *)space.scratch.at;
    int count = gather<false>(*args.batch.tables, mode, how.dead_zone, space.chosen,
                              [&](bool stays, int index, uint32_t position, uint32_t byte, float) {
                                  uint32_t *entry = entries + index;
                                  if (stays)
                                      *entry = make_pair(position, 1, 0) | byte;
                              });
    for (int pass = 1; pass < how.thinning; pass++)
        count = thin(true, partition, count, space,
                     [&](int index, uint32_t entry, uint32_t) { entries[index] = entry; });
    uint32_t *pairs = pairs_of(&args.batch.space, frame_index(), place.unit);
    count =
        thin(how.thinning, partition, count, space, [&](int index, uint32_t, uint32_t candidate) {
            put_pair(space, pairs, index, round_candidate(&how, candidate));
        });
    put_unit(args, place, space,
             {quantise_dc(dc, step, offset, rise), (uint16_t)count, (uint8_t)mode, (int8_t)offset});
}

constexpr int WARPS_PER_PROCESSOR = 20; /* what registers for two columns of a tile allow */

/* The usual kernel has to fit the instruction cache, so a second one takes what is RARE: linear
 * light, and passes that are likely to be idle. Starting a block takes time even if it has nothing
 * to do, so those have few blocks, which loop. */
template <bool MIXED, bool RARE>
static __global__ void RESIDENT(WARP, WARPS_PER_PROCESSOR)
    analyse_lossy(ARGUMENT stage_work<MIXED, encode_args, plane_list> given, TABLE table) {
    const auto [block, args, list] = find_work(given, table);
    __shared__ shared_tile scratch, chosen;
    __shared__ uint32_t cells[CELLS];
    join_stream();
    if (sits_out(args))
        return;
    uint32_t index = block.x;
    do {
        analyse_unit<RARE>(args, begin_unit(args, list, index), {scratch, chosen, cells});
        __syncwarp();
        index += block.columns;
    } while (RARE && index < list.units);
}

/* With nothing to choose, a unit needs one column and one tile, so more of them fit a processor. */
constexpr int PLAIN_WARPS_PER_PROCESSOR = 32;

template <bool MIXED>
static __global__ void RESIDENT(WARP, PLAIN_WARPS_PER_PROCESSOR)
    analyse_plain(ARGUMENT stage_work<MIXED, encode_args, plane_list> given, TABLE table) {
    const auto [block, args, list] = find_work(given, table);
    __shared__ shared_tile tile;
    __shared__ uint32_t cells[CELLS];
    const unit_space space = {tile, tile, cells};
    join_stream();
    if (sits_out(args))
        return;
    const tile_place place = begin_unit(args, list, block.x);
    const int step = current_step(args), rise = rise_of(args, place);
    float line[TILE];
    load_plane(args, place, tile, line);
    scale_column(line, step, rise);
    transform_size(args, place.plane, SIZE_16, tile, line);
    store_row(tile, line);
    const float dc = take_dc(space, true);
    const tactics &how = args.how;
    const int count = gather_pairs(args, place, QUARTERS, how.dead_zone, space, [&](float value) {
        return round_magnitude(&how, candidate_magnitude(value));
    });
    put_unit(args, place, space,
             {quantise_dc(dc, step, rise, rise), (uint16_t)count, QUARTERS, (int8_t)rise});
}

template <bool MIXED>
static __global__ void __launch_bounds__(WARP)
    analyse_lossless(ARGUMENT stage_work<MIXED, encode_args, plane_list> given, TABLE table) {
    const auto [block, args, list] = find_work(given, table);
    __shared__ shared_tile samples, residuals;
    __shared__ uint32_t cells[CELLS];
    const unit_space space = {samples, residuals, cells};
    join_stream();
    if (sits_out(args))
        return;
    const tile_place place = begin_unit(args, list, block.x);
    float column[TILE];
    load_plane(args, place, samples, column);
    store_column(samples, column);
    __syncwarp();
    uint32_t nonzero = 0;
    UNROLL
    for (int y = 0; y < TILE; y++) {
        column[y] -= predict(samples.at, PITCH, lane_index(), y);
        nonzero += column[y] != 0;
    }
    store_column(residuals, column);
    const int mode = lossless_partition((int)warp_sum(nonzero));
    const float dc = take_dc(space, false);
    const int count = gather_pairs(args, place, mode, 0.5F, space,
                                   [](float residual) { return (uint32_t)fabsf(residual); });
    put_unit(args, place, space, {(int32_t)dc, (uint16_t)count, (uint8_t)mode, 0});
}

/* Planes of one kind go in one launch. */
void dcti_analyse(queue *to, const encode_args *args) {
    const frame_grid &grid = args->batch.grid;
    const tactics &how = args->how;
    const int frames = args->batch.frames;
    const bool plain = how.sizes == 1 << SIZE_16 && !how.scans && !how.adapts && !how.thinning &&
                       !how.linear && !args->likely_idle;
    const int resident = to->processors * (plain ? PLAIN_WARPS_PER_PROCESSOR : WARPS_PER_PROCESSOR);
    for (int first = 0, end; first < grid.planes; first = end) {
        const bool lossless = is_lossless(&args->header, first),
                   joint = first == 0 && has_axes(&args->header);
        end = first + (joint ? 3 : 1);
        while (!joint && end < grid.planes && is_lossless(&args->header, end) == lossless)
            end++;
        plane_list list = {first,
                           joint,
                           min_int(resident / 3, grid.plane[0].columns * grid.plane[0].rows),
                           first ? 0 : args->header.slices,
                           0,
                           joint ? resident / 2 : resident,
                           {}};
        for (int p = first; p < min_int(end, MAX_PLANES); p++) {
            list.columns[p] = make_divider(grid.plane[p].columns);
            list.units += grid.plane[p].columns * grid.plane[p].rows;
        }
        /* Blocks stride by this. It is no multiple of three, or some would get only the first plane
         * of RGB, which has the most work. */
        const uint32_t few = max_int(resident / frames / 3 * 3 - 1, 1);
        if ((args->likely_idle || how.linear) && !lossless)
            launch_stage(to, KERNEL(analyse_lossy, true), dim3(min_u32(few, list.units), 1, frames),
                         WARP, *args, list);
        else
            launch_stage(to,
                         lossless ? KERNEL(analyse_lossless)
                         : plain  ? KERNEL(analyse_plain)
                                  : KERNEL(analyse_lossy, false),
                         dim3(list.units, 1, frames), WARP, *args, list);
    }
}
