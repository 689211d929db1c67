/* Pixels to units with a transform. A block of one warp owns a tile of one plane: the planes of an
 * RGB tile differ too much in their work to share a block. A lane owns a column for the first pass
 * of the transform and a row for the second. */
#include "cuda/encode/gather.cuh"
#include "cuda/shared/inverse.cuh"
#include "cuda/shared/state.cuh"

/* Returns the place of the list's unit `index`. */
DEVICE tile_place begin_unit(const encode_args &args, const plane_list &list, uint32_t index) {
    const tile_place place = place_unit(args.batch.grid, list, index);
    clear_slice(args, place.unit);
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

/* Decodes the first plane of the unit's tile, which an earlier launch has coded, into space.chosen.
 * Returns its mean. */
DEVICE float decode_first_plane(const encode_args &args, const tile_place &place, int step,
                                const unit_space &space) {
    const workspace &work = args.batch.space;
    const int unit = place.unit - args.batch.grid.plane[place.plane].first_unit;
    const unit_head head = load_whole(heads_of(&work, frame_index()) + unit);
    const float dc = (float)head.dc * (unit_step(step, 0) * band_weight(&args.header, 0, 0));
    if (lane_index() < BANDS)
        space.scratch.at[lane_index()] =
            unit_step(step, head.offset) * band_weight(&args.header, 0, lane_index());
    fill_tile(space.chosen, 0);
    __syncwarp();
    place_pairs(*args.batch.tables, head, pairs_of(&work, frame_index(), unit), space.scratch.at,
                false, space.chosen);
    __syncwarp();
    synthesise_lossy<false>(0, head, dc, space.chosen);
    finish_tile(space.chosen.at, PITCH, in_fields(head.mode), 0, false);
    __syncwarp();
    return dc / TILE;
}

/* Takes what that plane predicts out of a lane's column, and returns the slope. */
DEVICE int take_slope(const encode_args &args, int plane, int step, float mean,
                      const shared_tile &first, float *column) {
    const float length = axis_length(args.header.axes[plane]), *luma = first.at + lane_index();
    const slope_sums own =
        column_products(column, 1, length, luma, PITCH, mean,
                        unit_step(step, 0) * band_weight(&args.header, plane, 0));
    const int slope = choose_slope({(int)warp_sum(own.both), (int)warp_sum(own.luma)});
    UNROLL
    for (int y = 0; y < TILE; y++)
        column[y] = with_slope(column[y], (float)-slope * length, luma[y * PITCH], mean);
    return slope;
}

template <bool RARE>
DEVICE void analyse_unit(const encode_args &args, const tile_place &place,
                         const unit_space &space) {
    const tactics &how = args.how;
    const int step = current_step(args);
    int offset = RARE && how.linear ? linear_offset(args, place, step) : 0;
    const bool sloped = RARE && has_slope(&args.header, place.plane);
    const float mean = sloped ? decode_first_plane(args, place, step, space) : 0;
    float column[TILE];
    load_plane(args, place, space.scratch, column);
    const int slope = sloped ? take_slope(args, place.plane, step, mean, space.chosen, column) : 0;
    const uint8_t changes = count_changes(column);
    const bool fields = RARE && how.fields && split_tile(column);
    if (how.adapts && place.plane == 0)
        offset = pick_offset(how, column);
    const int rise = rise_of(args, place);
    offset += rise;
    scale_column(column, step, offset);

    const int partition = choose_partition(args, place.plane, column, space);
    const float dc = take_dc(space, partition != WHOLE);
    const int mode =
        make_mode(partition, how.scans ? pick_scan(how, partition, space.chosen) : 0, fields);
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
             {quantise_dc(dc, step, offset, rise), (uint16_t)count, (uint8_t)mode, (int8_t)offset,
              0, 0, (int8_t)slope, changes});
}

constexpr int WARPS_PER_PROCESSOR = 20; /* what registers for two columns of a tile allow */

/* The usual kernel has to fit the instruction cache, so a second one takes what is RARE: linear
 * light, fields, slopes, and passes that are likely to be idle. Starting a block takes time even if
 * it has nothing to do, so those have few blocks, which loop. */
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
    const uint8_t changes = count_changes(line);
    scale_column(line, step, rise);
    transform_size(args, place.plane, SIZE_16, tile, line);
    store_row(tile, line);
    const float dc = take_dc(space, true);
    const tactics &how = args.how;
    const int count = gather_pairs(args, place, QUARTERS, how.dead_zone, space, [&](float value) {
        return round_magnitude(&how, candidate_magnitude(value));
    });
    put_unit(args, place, space,
             {quantise_dc(dc, step, rise, rise), (uint16_t)count, QUARTERS, (int8_t)rise, 0, 0, 0,
              changes});
}

/* The lossy planes go in one launch, but for alpha beside RGB, and for those that have slopes. */
void dcti_analyse(queue *to, const encode_args *args) {
    const frame_grid &grid = args->batch.grid;
    const tactics &how = args->how;
    const int frames = args->batch.frames;
    const bool plain = how.sizes == 1 << SIZE_16 && !how.scans && !how.adapts && !how.thinning &&
                       !how.linear && !how.fields && !how.slopes && !args->likely_idle;
    const int resident = to->processors * (plain ? PLAIN_WARPS_PER_PROCESSOR : WARPS_PER_PROCESSOR);
    for (int first = 0, end; first < grid.planes; first = end) {
        const bool lossless = is_lossless(&args->header, first),
                   joint = first == 0 && has_axes(&args->header) && !how.slopes;
        end = first + (joint ? 3 : 1);
        while (!joint && !(how.slopes && first == 0) && end < grid.planes &&
               is_lossless(&args->header, end) == lossless)
            end++;
        if (lossless)
            continue;
        plane_list list = {first,
                           joint,
                           min_int(resident / 3, grid.plane[0].columns * grid.plane[0].rows),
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
        if (args->likely_idle || how.linear || how.fields || (how.slopes && first > 0))
            launch_stage(to, KERNEL(analyse_lossy, true),
                         dim3(args->likely_idle ? min_u32(few, list.units) : list.units, 1, frames),
                         WARP, *args, list);
        else
            launch_stage(to, plain ? KERNEL(analyse_plain) : KERNEL(analyse_lossy, false),
                         dim3(list.units, 1, frames), WARP, *args, list);
    }
}
