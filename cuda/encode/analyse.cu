/* Pixels to units with a transform. A block of one warp owns a tile of one plane: the planes of an
 * RGB tile differ too much in their work to share a block. A lane owns a column for the first pass
 * of the transform and a row for the second. */
#include "cuda/encode/narrow.cuh"
#include "cuda/shared/inverse.cuh"
#include "cuda/shared/state.cuh"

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
                space.chosen);
    __syncwarp();
    place_dcs(partition_of(head.mode), dc, space.chosen);
    inverse_transform(partition_of(head.mode), OWN_ROWS, space.chosen);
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

/* From the chosen coefficients to pairs. Returns their number, and counts them in space.cells. */
DEVICE int choose_levels(const encode_args &args, int scan, int partition, const unit_space &space,
                         uint32_t *pairs) {
    const tactics &how = args.how;
    const uint32_t sizes = quarter_sizes(partition);
    candidate_list list = {space.chosen, (uint32_t *)space.scratch.at + 1, 0};
    if (lane_index() < CELLS)
        space.cells[lane_index()] = 0;
    each_quarter(*args.batch.tables, scan, sizes, [&](uint32_t quarter, uint4 places) {
        list_quarter(QUARTER_POSITIONS * quarter, places, how.dead_zone, list);
    });
    for (int pass = 1; pass < how.thinning; pass++)
        thin(sizes, list, [&](int index, uint32_t entry, float) { list.entries[index] = entry; });
    round_list(how, how.thinning, sizes, list, [&](uint32_t index, uint32_t pair) {
        pairs[index] = pair;
        atomicAdd(&space.cells[pair_position(pair) / CELL_AREA], 1);
    });
    return list.count;
}

template <bool RARE>
DEVICE void analyse_unit(const encode_args &args, const tile_place &place, int step, int rise,
                         const unit_space &space) {
    const tactics &how = args.how;
    int offset = RARE && how.linear ? linear_offset(args, place, step) : 0;
    const bool sloped = RARE && has_slope(&args.header, place.plane);
    const float mean = sloped ? decode_first_plane(args, place, step, space) : 0;
    float column[TILE];
    load_plane(args, place, space.scratch);
    load_column(space.scratch, column);
    const int slope = sloped ? take_slope(args, place.plane, step, mean, space.chosen, column) : 0;
    const uint8_t changes = count_changes(column);
    const bool fields = RARE && how.fields && split_tile(column);
    if (how.adapts && place.plane == 0)
        offset = pick_offset(how, column);
    offset += rise;
    const float scale = 1.0F / unit_step(step, offset);
    int sizes = how.sizes, scan = 0;
    if (foresees(&how))
        sizes = foresee(how, column, energy_scale(&how, place.plane, scale), scan);

    const int partition = choose_partition(args, place.plane, sizes, column, scale, space);
    const float dc = take_dc(space.chosen.at, partition != WHOLE);
    if (how.scans)
        scan = pick_scan(how, partition, space.chosen);
    uint32_t *pairs = pairs_of(&args.batch.space, frame_index(), place.unit);
    const int count = choose_levels(args, scan, partition, space, pairs);
    put_unit(args, place.unit, pairs,
             {quantise_dc(dc, step, offset, rise), (uint16_t)count,
              (uint8_t)make_mode(partition, scan, fields), (int8_t)offset, 0, 0, (int8_t)slope,
              changes},
             space.cells[lane_index() % CELLS]);
}

/* The same with nothing to choose. It needs one tile, and lists a quarter at a time. */
DEVICE void analyse_plain_unit(const encode_args &args, const tile_place &place, int step, int rise,
                               shared_tile &tile, uint32_t *entries) {
    const tactics &how = args.how;
    const float scale = 1.0F / unit_step(step, rise);
    float line[TILE];
    load_plane(args, place, tile);
    load_column(tile, line);
    const uint8_t changes = count_changes(line);
    UNROLL
    for (float &sample : line)
        sample *= scale;
    transform_size(args, place.plane, SIZE_16, tile, line);
    store_row(tile, line);
    const float dc = take_dc(tile.at, true);
    uint32_t *pairs = pairs_of(&args.batch.space, frame_index(), place.unit);
    uint32_t count = 0, in_quarter = 0; /* that of the lane's cell */
    each_quarter(
        *args.batch.tables, 0, quarter_sizes(QUARTERS), [&](uint32_t quarter, uint4 places) {
            candidate_list list = {tile, entries, 0};
            list_quarter(QUARTER_POSITIONS * quarter, places, how.dead_zone, list);
            round_list(how, false, 0, list,
                       [&](uint32_t index, uint32_t pair) { pairs[count + index] = pair; });
            count += list.count;
            in_quarter = lane_index() / 4 == (int)quarter ? list.count : in_quarter;
        });
    put_unit(args, place.unit, pairs,
             {quantise_dc(dc, step, rise, rise), (uint16_t)count, QUARTERS, (int8_t)rise, 0, 0, 0,
              changes},
             (in_quarter + lane_index() % 4) / 4);
}

/* Adds a unit that the warp has just made to a probe. */
DEVICE void guess_unit(const workspace &work, int unit) {
    const unit_head head = load_whole(heads_of(&work, frame_index()) + unit);
    const uint32_t *pairs = pairs_of(&work, frame_index(), unit);
    const uint32_t sizes = quarter_sizes(partition_of(head.mode));
    unit_guess own = lane_index() == 0 ? guess_head(&head) : unit_guess{};
#pragma unroll 4
    for (int i = lane_index(); i < head.pairs; i += WARP)
        guess_pair(sizes, i ? (int)pair_position(pairs[i - 1]) : 0, pairs[i], &own);
    const frame_guess all = {warp_sum(own.bits), warp_sum(own.growth)};
    frame_guess &so_far = state_of(&work, frame_index())->guess;
    if (lane_index() == 0) {
        atomicAdd(&so_far.bits, all.bits);
        atomicAdd(&so_far.growth, all.growth);
    }
}

/* Finds whether a slice is drawn, in the colour or the alpha among some planes. */
ASIDE void mark_drawn(const encode_args &args, span planes, int slice) {
    for (int p = planes.begin; p < planes.end; p++) {
        if (p != 0 && p != args.batch.grid.colour_planes)
            continue;
        uint32_t still = 0;
        UNROLL
        for (uint32_t i = 0; i < SLICE_POINTS; i += WARP)
            still += is_still(&args.header, &args.input, p, frame_index(), slice, i + lane_index());
        const bool drawn = warp_sum(still) >= FEWEST_STILL_POINTS;
        if (lane_index() == 0)
            drawn_of(&args.batch.space, frame_index(), &args.header, p)[slice] = drawn;
    }
    __threadfence();
}

/* The whole work of a block: it calls code(place, step, rise) for each of its tiles. */
template <typename Code>
DEVICE void each_own_tile(const encode_args &args, const plane_list &list, uint32_t block,
                          int probe_shift, Code code) {
    const frame_grid &grid = args.batch.grid;
    /* The next stage looks at the drawn slices before it waits, so a marker admits it only by
     * ending. */
    await_stream();
    if (sits_out(args))
        return;
    if (block < list.markers)
        return mark_drawn(args, {list.first, list.end}, (int)block);
    admit_next();

    /* After narrow, the blocks that have several tiles should begin first, and the end of the frame
     * is still in the cache. */
    block = list.after_narrow ? list.blocks - 1 - block : block - list.markers;
    int p = list.first;
    NO_UNROLL
    for (; block >= list.blocks_of[p]; p++)
        block -= list.blocks_of[p];
    const uint32_t apart = list.blocks_of[p];
    const pass_steps steps = current_steps(args);
    NO_UNROLL
    for (uint32_t i = block; i < list.tiles[p]; i += apart) {
        const tile_place place =
            place_tile(grid, list, p, probe_shift ? probed_tile((int)i, probe_shift) : (int)i);
        if (probe_shift && place.top >= grid.plane[p].height)
            return;
        if (list.after_narrow && p > 0 &&
            heads_of(&args.batch.space, frame_index())[place.unit].mode != NOT_NARROW)
            continue;
        clear_slice(args, place.unit);
        prefetch_ahead(args, list, place);
        code(place, steps.step, steps.rise_at(place.left, place.top));
        __syncwarp();
    }
}

constexpr int WARPS_PER_PROCESSOR = 20; /* what registers for two columns of a tile allow */

/* The usual kernel has to fit the instruction cache, so a second one takes what is RARE: linear
 * light, fields, slopes, probes, and passes that are likely to be idle. */
template <bool MIXED, bool RARE>
static __global__ void RESIDENT(WARP, WARPS_PER_PROCESSOR)
    analyse_lossy(ARGUMENT stage_work<MIXED, encode_args, plane_list> given, TABLE table) {
    const auto work = find_work(given, table);
    const encode_args &args = work.args;
    __shared__ shared_tile scratch, chosen;
    __shared__ uint32_t cells[CELLS];
    const int probe_shift = RARE ? args.probe_shift : 0;
    each_own_tile(args, work.details, work.block.x, probe_shift,
                  [&](const tile_place &place, int step, int rise) {
                      const int p = place.plane;
                      const tile_place second = {
                          1, place.unit - (p - 1) * args.batch.grid.plane[1].first_unit, place.left,
                          place.top};
                      const bool narrow =
                          RARE && args.how.narrows && (p == 1 || p == 2) &&
                          analyse_narrow(args, second, 1U << p, step, rise, scratch);
                      if (!narrow)
                          analyse_unit<RARE>(args, place, step, rise, {scratch, chosen, cells});
                      __syncwarp();
                      if (probe_shift)
                          guess_unit(args.batch.space, place.unit);
                  });
}

/* With nothing to choose, a unit needs one column and one tile, so more of them fit a processor. */
constexpr int PLAIN_WARPS_PER_PROCESSOR = 28;

template <bool MIXED>
static __global__ void RESIDENT(WARP, PLAIN_WARPS_PER_PROCESSOR)
    analyse_plain(ARGUMENT stage_work<MIXED, encode_args, plane_list> given, TABLE table) {
    const auto work = find_work(given, table);
    __shared__ shared_tile tile;
    __shared__ uint32_t entries[QUARTER_POSITIONS];
    each_own_tile(work.args, work.details, work.block.x, 0,
                  [&](const tile_place &place, int step, int rise) {
                      analyse_plain_unit(work.args, place, step, rise, tile, entries);
                  });
}

/* Starting a block takes time even if it has nothing to do. So a pass that is likely to be idle has
 * few, and so have planes that are mostly narrow. */
static plane_list list_planes(const encode_args &args, span planes, int resident) {
    const frame_grid &grid = args.batch.grid;
    plane_list list = {};
    list.first = planes.begin;
    list.end = planes.end;
    list.after_narrow = planes.begin == 0 && narrows_apart(&args);
    /* The first pass has marked the slices for all. */
    list.blocks = list.markers = args.likely_idle || args.probe_shift ? 0 : args.header.slices;
    const bool prefetches =
        !list.after_narrow && !args.probe_shift && args.input.model != MODEL_YCBCR;
    list.ahead = prefetches ? resident : 0;
    const int few = max_int(resident / args.batch.frames / 2, 1);
    for (int p = planes.begin; p < min_int(planes.end, MAX_PLANES); p++) {
        const int tiles = shift_up(grid.plane[p].columns * grid.plane[p].rows, args.probe_shift);
        const int most = args.likely_idle             ? few
                         : list.after_narrow && p > 0 ? max_int(few, tiles / 4)
                                                      : tiles;
        list.columns[p] = make_divider(grid.plane[p].columns);
        list.tiles[p] = tiles;
        list.blocks += list.blocks_of[p] = min_int(tiles, most);
    }
    return list;
}

/* The lossy planes go in one launch, but for alpha beside RGB, and for those that have slopes. */
void dcti_analyse(queue *to, const encode_args *args) {
    const frame_grid &grid = args->batch.grid;
    const tactics &how = args->how;
    const bool rare = args->likely_idle || args->probe_shift || how.linear || how.fields;
    const bool plain = !rare && how.sizes == 1 << SIZE_16 && !how.scans && !how.adapts &&
                       !how.thinning && !how.slopes;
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
        const plane_list list = list_planes(*args, {first, end}, resident);
        launch_stage(to,
                     rare || (how.slopes && first > 0) ? KERNEL(analyse_lossy, true)
                     : plain                           ? KERNEL(analyse_plain)
                                                       : KERNEL(analyse_lossy, false),
                     dim3(list.blocks, 1, args->batch.frames), WARP, *args, list);
    }
}
