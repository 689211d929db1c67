/* The sizes of the workspaces. Every build has this file, so that they can be asked for anywhere.
 */
#include "cuda/shared/workspace.h"

#include "plan/backend.h"

static size_t add_array(workspace *space, size_t count, size_t size) {
    const size_t offset = space->stride;
    space->stride = round_up(offset + count * size, 128); /* a cache line */
    return offset;
}

static workspace common_arrays(const frame_grid *grid, size_t slices, size_t slice_bytes) {
    workspace space = {0};
    add_array(&space, 1, sizeof(frame_state));
    space.slices = add_array(&space, slices, slice_bytes);
    space.damage = add_array(&space, slices, sizeof(int32_t));
    space.heads = add_array(&space, (size_t)grid->units, sizeof(unit_head));
    space.leftovers = add_array(&space, (size_t)grid->units, sizeof(int32_t));
    return space;
}

workspace dcti_encode_workspace(const encode_plan *plan) {
    const frame_grid *grid = &plan->grid;
    const size_t slices = (size_t)plan->header.slices, units = (size_t)grid->units;
    const size_t groups = (size_t)slice_groups(grid, plan->header.slice_rows, 0);
    const size_t slice_size = (size_t)slice_units(grid, plan->header.slice_rows, 0);
    const size_t piece_bytes = piece_room(units, slices * groups),
                 chroma_bytes = dcti_surface_bytes(&plan->check);
    workspace space = common_arrays(grid, slices, sizeof(slice_state));
    space.unpacked = add_array(&space, dcti_unpacked_bytes(plan), 1);

    space.surveys =
        add_array(&space, needs_survey(&plan->goal.watch) ? MAX_SURVEYS : 0, sizeof(survey));
    space.drawn = add_array(&space, slices, 2);
    space.cells = add_array(&space, units, CELLS);
    space.pieces = add_array(&space, slices * MAX_SECTIONS * groups, sizeof(piece));
    const size_t symbols = slice_size * MAX_UNIT_SYMBOLS;
    space.packed_stride = round_up(packing_room(symbols) + MAX_STREAMS * packing_room(1), 16);
    /* These two are free until the tokens are written, and ferried pixels may lie across them. */
    space.symbols = space.surfaces =
        add_array(&space, piece_bytes > chroma_bytes ? piece_bytes : chroma_bytes, 1);
    space.packed = space.rims = add_array(&space, slices, space.packed_stride);
    space.pairs = add_array(&space, units * TILE_AREA, sizeof(uint32_t));
    return space;
}

/* A frame may have slices of any height, so this allows for the most slices and the most groups. */
workspace dcti_decode_workspace(const frame_grid *grid, size_t early_bytes, size_t later_bytes) {
    const size_t slices = (size_t)slice_count(&grid->shape, SLICE_ROW_STEP),
                 units = (size_t)grid->units;
    size_t groups = 0;
    for (int rows = SLICE_ROW_STEP; valid_slice_rows(&grid->shape, rows); rows += SLICE_ROW_STEP) {
        const size_t all =
            (size_t)slice_count(&grid->shape, rows) * (size_t)located_groups(grid, rows);
        groups = all > groups ? all : groups;
        if (rows >= (int)grid->shape.height)
            break;
    }
    const size_t symbols = units * MAX_UNIT_SYMBOLS + slices * symbol_room(1);
    workspace space = common_arrays(grid, slices, sizeof(slice_contents));
    space.symbols = add_array(&space, symbols, 1);
    space.fetched = add_array(&space, 1, sizeof(fetched_frame));
    space.ends = add_array(&space, slices, sizeof(uint64_t));
    space.tokens = add_array(&space, units, sizeof(located_unit));
    space.weights = add_array(&space, symbols / 16 + 1, sizeof(uint32_t));
    space.sums = add_array(&space, groups * GROUP_SUMS, sizeof(uint32_t));
    space.rims_saved = add_array(&space, units, 1);
    const size_t tile_bytes = units * (UNIT_MAP_BYTES + RIM_BYTES);
    space.maps = add_array(&space, tile_bytes > later_bytes ? tile_bytes : later_bytes, 1);
    space.rims = space.maps + units * UNIT_MAP_BYTES;
    space.surfaces = add_array(&space, early_bytes, 1);
    return space;
}

size_t dcti_cuda_encode_bytes(const encode_plan *plan, size_t batch) {
    return batch * dcti_encode_workspace(plan).stride + encoder_constants_bytes(plan);
}

size_t dcti_cuda_decode_bytes(const frame_grid *grid, size_t batch) {
    return batch * any_decode_workspace(grid).stride;
}
