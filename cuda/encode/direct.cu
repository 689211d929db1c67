/* Pixels to direct units: of every tile in a lossless plane, and of those in a lossy one that
 * analyse has left looking drawn. A block takes one tile at a time, with all its joint planes, and
 * core/choose_direct.h has the work. */
#include "cuda/shared/state.cuh"
#include "cuda/shared/sweep.cuh"
#include "cuda/shared/tile.cuh"

#include "core/choose_direct.h"

constexpr int THREADS = STRIPS * WARP, BLOCKS_PER_PROCESSOR = 6;

TEAM void list_strip(const float *levels, int strip, uint32_t *pairs) {
    UNROLL
    for (int y = 0; y < STRIP_ROWS; y++) {
        const int position = strip * STRIP_AREA + y * TILE + lane_index();
        const float level = levels[position];
        const uint32_t ballot = __ballot_sync(ALL_LANES, level != 0);
        if (level != 0)
            pairs[rank_in(ballot)] = pair_of_level(position, level);
        pairs += count_ones(ballot);
    }
}

/* A warp's strip of a channel of bytes. All its loads are under way at once. */
DEVICE void load_strip(const surface &pixels, int c, int x, int top, int height, float *to) {
    const uint8_t *column = sample_address(&pixels, c, frame_index(), x, 0);
    uint8_t samples[STRIP_ROWS];
    UNROLL
    for (int y = 0; y < STRIP_ROWS; y++)
        samples[y] = column[min_int(top + y, height - 1) * pixels.channel[c].pitch];
    UNROLL
    for (int y = 0; y < STRIP_ROWS; y++)
        to[y * PITCH] = (float)(samples[y] - mid_grey(&pixels));
}

template <int PLANES>
DEVICE void load_tile(const encode_args &args, int p, int tile, trial_space &space) {
    const plane_grid &plane = args.batch.grid.plane[p];
    const surface &pixels = args.input.pixels;
    const int first = warp_index() * STRIP_ROWS, top = tile / plane.columns * TILE + first,
              x = min_int(tile % plane.columns * TILE + lane_index(), plane.width - 1);
    const bool converts = args.input.model == MODEL_YCBCR && p < args.batch.grid.colour_planes;
    UNROLL
    for (int k = 0; k < PLANES; k++) {
        const int c = PLANES == 3 ? direct_channel(k) : p;
        float *to = space.samples[k].at + first * PITCH + lane_index();
        if (PLANES == 1 && converts) {
            NO_UNROLL
            for (int y = 0; y < STRIP_ROWS; y++)
                to[y * PITCH] =
                    source_sample(&args.input, &args.batch.grid, p, frame_index(), x, top + y);
        } else if (pixels.bytes == 1) {
            load_strip(pixels, c, x, top, plane.height, to);
        } else {
#pragma unroll 4
            for (int y = 0; y < STRIP_ROWS; y++)
                to[y * PITCH] = (float)(load_sample(&pixels, c, frame_index(), x,
                                                    min_int(top + y, plane.height - 1)) -
                                        mid_grey(&pixels));
        }
    }
    __syncthreads();
}

/* A warp leaves what write_tokens needs of a direct unit, as analyse does: the pairs of each
 * quarter if it has four blocks, and zeros up to a whole quad. */
DEVICE void finish_unit(const workspace &work, int unit, const strip_tally *strips) {
    const unit_head head = load_whole(heads_of(&work, frame_index()) + unit);
    if (lane_index() < (-head.pairs & 3))
        pairs_of(&work, frame_index(), unit)[head.pairs + lane_index()] = 0;
    /* A quarter's cells need only add up, and one byte cannot hold a full strip. */
    if (is_direct(head.mode) && partition_of(head.mode) == QUARTERS && lane_index() < CELLS)
        frame_space(&work, frame_index())[work.cells + (size_t)unit * CELLS + lane_index()] =
            (uint8_t)((strips[lane_index() / 4].pairs + lane_index() % 4) / 4);
}

/* The tile's first unit is `unit` of the frame. */
template <int PLANES>
DEVICE void code_tile(const encode_args &args, int p, int unit, trial_space &space) {
    const workspace &work = args.batch.space;
    const plane_grid &plane = args.batch.grid.plane[p];
    unit_head *heads = heads_of(&work, frame_index()) + unit;
    const int apart = plane.columns * plane.rows;
    const direct_job job = {&args.header,
                            &args.how,
                            p,
                            is_lossless(&args.header, p)
                                ? 0
                                : direct_step(&args.header, current_step(args), p, heads->offset),
                            heads,
                            pairs_of(&work, frame_index(), unit),
                            apart,
                            (size_t)apart * TILE_AREA};
    load_tile<PLANES>(args, p, unit - plane.first_unit, space);
    choose_direct(&job, PLANES, &space);
    EACH_WARP (k, PLANES)
        finish_unit(work, unit + k * apart, space.kept[k]);
}

/* Whether any tile of some planes could be direct. */
DEVICE bool has_work(const encode_args &args, span planes) {
    bool found = false;
    NO_UNROLL
    for (int p = planes.begin; p < planes.end; p++) {
        found |= is_lossless(&args.header, p);
        FOR_TEAM (slice, args.header.slices)
            found |= drawn_of(&args.batch.space, frame_index(), &args.header, p)[slice] != 0;
    }
    return __syncthreads_or(found);
}

DEVICE direct_need find_need(const encode_args &args, int p, int tile, const unit_head *heads) {
    const plane_grid &plane = args.batch.grid.plane[p];
    const int slice = slice_of_tile_row(&plane, args.header.slice_rows, tile / plane.columns);
    if (!is_lossless(&args.header, p) &&
        !drawn_of(&args.batch.space, frame_index(), &args.header, p)[slice])
        return NEEDS_NOTHING;
    return need_of_tile(&args.header, &args.how, &args.input, &args.batch.grid, current_step(args),
                        p, heads, plane.columns * plane.rows);
}

/* The units of a launch: those of one plane with its joint ones, or of several single planes. */
template <bool MIXED, int PLANES>
static __global__ void RESIDENT(THREADS, BLOCKS_PER_PROCESSOR)
    direct(ARGUMENT stage_work<MIXED, encode_args, span> given, TABLE table) {
    const auto [block, args, units] = find_work(given, table);
    __shared__ trial_space space;
    const frame_grid &grid = args.batch.grid;
    const auto plane_of = [&grid](int unit) {
        int p = 0;
        while (PLANES == 1 && p + 1 < grid.planes && unit >= grid.plane[p + 1].first_unit)
            p++;
        return p;
    };
    const bool idle = !has_work(args, {plane_of(units.begin), plane_of(units.end - 1) + 1});
    if (idle && block.x > 0)
        return;
    join_stream();
    if (idle || sits_out(args))
        return;
    /* Each lane looks at one of the block's next tiles, and deals with a flat one by itself. */
    for (int first = units.begin + (int)block.x; first < units.end;
         first += WARP * (int)block.columns) {
        const int unit = first + lane_index() * (int)block.columns, p = plane_of(unit);
        const plane_grid &plane = grid.plane[p];
        const int apart = plane.columns * plane.rows, tile = unit - plane.first_unit;
        unit_head *heads = heads_of(&args.batch.space, frame_index()) + unit;
        const direct_need need = unit < units.end ? find_need(args, p, tile, heads) : NEEDS_NOTHING;
        __syncthreads();
        if (need == NEEDS_FLAT && warp_index() < PLANES)
            heads[warp_index() * apart] =
                flat_unit(&args.input, &grid, p, warp_index(), frame_index(),
                          tile % plane.columns * TILE, tile / plane.columns * TILE);
        for (uint32_t rest = __ballot_sync(ALL_LANES, need == NEEDS_TRIAL); rest;
             rest &= rest - 1) {
            const int own = first + (bit_length(rest & -rest) - 1) * (int)block.columns;
            __syncthreads();
            if (is_lossless(&args.header, 0))
                clear_slice(args, own);
            code_tile<PLANES>(args, plane_of(own), own, space);
        }
    }
}

/* Lossless tiles have a block each. Few lossy ones are usually wanted, so blocks share those: each
 * takes every so many, by an odd number, which spreads a column of text over them. */
void dcti_direct(queue *to, const encode_args *args) {
    const frame_grid &grid = args->batch.grid;
    const int frames = args->batch.frames, tiles = grid.plane[0].columns * grid.plane[0].rows;
    const bool joint = joint_planes(&grid.shape, 0) == 3;
    const auto blocks = [&](int count, int last_plane) {
        const int resident = (max_int(to->processors * BLOCKS_PER_PROCESSOR / frames, 2) - 1) | 1;
        const bool dense = is_lossless(&args->header, last_plane) && !args->likely_idle;
        return dim3(dense ? count : min_int(count, resident), 1, frames);
    };
    const span single = {joint ? 3 * tiles : 0, grid.units};
    if (joint)
        launch_stage(to, KERNEL(direct, 3), blocks(tiles, 0), THREADS, *args, span{0, tiles});
    if (span_length(single))
        launch_stage(to, KERNEL(direct, 1), blocks(span_length(single), grid.planes - 1), THREADS,
                     *args, single);
}
