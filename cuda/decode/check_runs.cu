/* Reads the tokens of units in the slices that a view needs, only to find damage: of those that
 * synthesise will not read, or of all if damage is to be concealed, which it must then know first.
 * Otherwise this stage comes after synthesise, and runs beside it. A block of one warp takes one
 * unit after another. */
#include "cuda/decode/read_tokens.cuh"
#include "cuda/shared/state.cuh"

constexpr int BLOCKS_PER_PROCESSOR = 32;

DEVICE void check_units(const block_place &block, const decode_args &args) {
    const workspace &work = args.batch.space;
    const frame_state &frame = *state_of(&work, frame_index());
    const plane_grid &plane = args.batch.grid.plane[block.y];
    if (frame.status != DCTILE_OK)
        return;
    const int slice_rows = frame.header.slice_rows;
    const int first = slice_tile_rows(&plane, slice_rows, frame.slices.begin).begin * plane.columns,
              end = slice_tile_rows(&plane, slice_rows, frame.slices.end - 1).end * plane.columns;
    const tile_area read_later = args.see.conceal ? tile_area{}
                                                  : needed_of_plane(&args.see, &args.batch.grid,
                                                                    &frame.header, (int)block.y);
    for (int tile = first + (int)block.x; tile < end; tile += (int)block.columns) {
        const int row = tile / plane.columns, slice = slice_of_tile_row(&plane, slice_rows, row);
        if (has_tile(&read_later, tile % plane.columns, row) ||
            __syncthreads_or(damage_of(&work, frame_index())[slice]))
            continue;
        const int unit = plane.first_unit + tile;
        const located_unit located = located_of(&work, frame_index())[unit];
        const token_source from = {
            located.tokens, 0, {located.digest.counts, 0}, maps_of(work, unit), 0};
        if (read_tokens<false>(args, from, [](const token_quad &) {}))
            continue;
        if (args.see.conceal)
            mark_damage(work, slice, DCTILE_ERROR_CORRUPT);
        else
            mark_wrong_run(work, slice);
    }
}

template <bool MIXED>
static __global__ void __launch_bounds__(WARP)
    check_runs(ARGUMENT stage_work<MIXED, decode_args> given, TABLE table) {
    const auto [block, args, none] = find_work(given, table);
    if (args.see.conceal)
        await_stream();
    else
        __threadfence(); /* so that it reads what locate has left, two stages back */
    check_units(block, args);
    if (block.x == 0)
        join_stream();
}

void dcti_check_runs(queue *to, const decode_args *args) {
    const frame_grid &grid = args->batch.grid;
    const int blocks = clamp_int(to->processors * BLOCKS_PER_PROCESSOR / args->batch.frames, 1,
                                 grid.plane[0].columns * grid.plane[0].rows);
    launch_stage(to, KERNEL(check_runs), dim3(blocks, grid.planes, args->batch.frames), WARP,
                 *args);
}
