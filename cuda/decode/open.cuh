/* Finding a frame's slices, and checking its header.
 *
 * The full check of the header runs beside the inflation of the streams and not before it. Those
 * blocks therefore take from the header only what find_slices() has made safe, and nothing later
 * looks at their work unless the check passes. */
#ifndef DCTILE_CUDA_DECODE_OPEN_CUH
#define DCTILE_CUDA_DECODE_OPEN_CUH

#include "cuda/shared/crc.cuh"
#include "cuda/shared/state.cuh"

DEVICE dctile_bytes find_given_frame(const decode_args &args) {
    const frame_batch &input = args.input;
    if (!input.offsets)
        return {input.input + frame_index() * input.capacity, input.capacity};
    const uint64_t offset = input.offsets[frame_index()];
    if (offset > input.capacity)
        return {input.input, 0};
    return {input.input + offset, args.sizes ? args.sizes[frame_index()] : input.capacity - offset};
}

DEVICE dctile_bytes find_frame(const decode_args &args) {
    return args.fetches ? fetched_of(&args.batch.space, frame_index())->bytes
                        : find_given_frame(args);
}

struct slice_table {
    dctile_bytes frame;
    uint32_t header_size;
    const uint8_t *lengths;
    int version, slices, slice_rows, index_shift;
    uint32_t features;
    section_counts counts;
};

/* False if no valid header of the expected shape could begin so. */
DEVICE bool find_slices(const decode_args &args, slice_table &table) {
    const dctile_shape &shape = args.batch.grid.shape;
    table.frame = find_frame(args);
    if (table.frame.size < MIN_HEADER_BYTES)
        return false;
    const uint8_t *data = table.frame.data;
    if (threadIdx.x < 8 && 64 * threadIdx.x < table.frame.size) /* as far as the usual table */
        prefetch(data + 64 * threadIdx.x);
    table.header_size = (uint32_t)get_field(data + AT_HEADER_SIZE, 3);
    table.slice_rows = data[AT_SLICE_ROWS] * SLICE_ROW_STEP;
    table.index_shift = data[AT_INDEX_SHIFT];
    table.version = data[AT_VERSION];
    table.features = data[AT_FEATURES];
    table.counts = counts_of_version(table.version);
    if (table.counts.sections == 0 || !valid_slice_rows(&shape, table.slice_rows) ||
        table.index_shift < MIN_INDEX_SHIFT || table.index_shift > MAX_INDEX_SHIFT ||
        table.header_size > table.frame.size)
        return false;
    table.slices = slice_count(&shape, table.slice_rows);
    const uint32_t tail = slice_table_bytes(table.version, table.slices) + CRC_BYTES;
    table.lengths = data + table.header_size - min_u32(tail, table.header_size);
    return tail <= table.header_size;
}

struct open_slice {
    dctile_status status;
    const uint8_t *data;
    uint32_t bytes;
    section entry;  /* lane i has section i */
    uint32_t place; /* of its symbols */
};

/* Each warp reads the directory for itself. */
DEVICE open_slice read_slice(const block_place &block, const decode_args &args,
                             const slice_table &table, int slice) {
    const frame_grid &grid = args.batch.grid;
    unsigned long long before = 0;
    for (int i = lane_index(); i < slice; i += WARP)
        before += get_field(table.lengths + i * SLICE_LENGTH_BYTES, SLICE_LENGTH_BYTES);
    open_slice open = {};
    open.bytes =
        (uint32_t)get_field(table.lengths + slice * SLICE_LENGTH_BYTES, SLICE_LENGTH_BYTES);
    const uint64_t listed = table.header_size + warp_sum_wide(before);
    const uint64_t offset = args.see.conceal && table.version > 1
                                ? ends_of(&args.batch.space, frame_index())[slice] - open.bytes
                                : listed;
    /* Lane p counts the units of plane p. */
    const plane_grid &plane = grid.plane[lane_index() % MAX_PLANES];
    const auto units_in = [&](int index) {
        return warp_sum(
            lane_index() < grid.planes ? slice_plane_units(&plane, table.slice_rows, index) : 0);
    };
    const uint32_t units = units_in(slice);
    const size_t room = symbol_room((int)units_in(0));
    if (open.bytes < MIN_SLICE_BYTES || open.bytes > MAX_SLICE_BYTES ||
        offset + open.bytes > table.frame.size) {
        open.status = DCTILE_ERROR_TRUNCATED;
        return open;
    }
    open.data = table.frame.data + offset;
    /* Between them, the slice's blocks fetch it all while they read the directory. */
    const uint32_t line = 128 * (threadIdx.x * (block.rows - 1) + block.y - 1);
    if (line < open.bytes)
        prefetch(open.data + line);
    section &entry = open.entry;
    const bool right =
        lane_index() >= MAX_SECTIONS ||
        read_entry(table.counts, open.data, open.bytes, units, false, lane_index(), &entry);
    const uint32_t sixteens = divide_up(entry.symbols, 16);
    entry.offset = directory_bytes(table.counts, units) + warp_scan<16>(entry.bytes) - entry.bytes;
    open.place = (uint32_t)((args.batch.space.symbols + slice * room) / 16) +
                 warp_scan<16>(sixteens) - sixteens;
    const bool fits = sections_fit(table.counts, open.bytes, units, warp_sum(entry.bytes),
                                   warp_sum(entry.symbols));
    open.status = __any_sync(ALL_LANES, !right) || !fits ? DCTILE_ERROR_CORRUPT : DCTILE_OK;
    return open;
}
static_assert(MAX_SECTIONS <= 16, "half a warp reads the directory");

/* Thread 0 gets the status. `state` starts as zeros. */
DEVICE dctile_status check_header(const decode_args &args, crc_space &space, frame_state &state) {
    const dctile_bytes frame = find_frame(args);
    uint32_t header_size = 0;
    uint64_t frame_size = 0;
    dctile_status status = peek_sizes(frame.data, frame.size, &header_size, &frame_size);
    if (status != DCTILE_OK)
        return status;
    if (header_size > frame.size)
        return DCTILE_ERROR_TRUNCATED;
    const uint32_t mismatch =
        seal_share(args.batch.tables->crc, space, frame.data, header_size, 0, 1);
    if (mismatch || threadIdx.x != 0)
        return DCTILE_ERROR_CHECKSUM;

    frame_header &header = state.header;
    header.header_size = header_size;
    header.frame_size = frame_size;
    status = read_header(frame.data, &header);
    if (status == DCTILE_OK)
        status = admit_frame(&args.see, &args.batch.grid.shape, &header, frame.size, &state.matrix);
    if (status != DCTILE_OK)
        return status;
    state.slices = needed_slices(&args.see, &args.batch.grid, &header);
    state.groups = located_groups(&args.batch.grid, header.slice_rows);
    return header.features & FEATURE_ANY_ZLIB ? DCTILE_ERROR_UNINDEXED : DCTILE_OK;
}

/* One block leaves the frame's state in the workspace. */
DEVICE void open_frame(const decode_args &args, crc_space &space) {
    __shared__ frame_state state;
    FOR_TEAM (i, sizeof state / 4)
        ((uint32_t *)&state)[i] = 0;
    __syncthreads();
    const dctile_status status = check_header(args, space, state);
    if (threadIdx.x == 0)
        state.status = status;
    __syncthreads();
    if (warp_index() == 0 && state.status == DCTILE_OK)
        prepare_planes(state, state.header, args.batch.grid.planes);
    __syncthreads();
    FOR_TEAM (i, sizeof state / 4)
        ((uint32_t *)state_of(&args.batch.space, frame_index()))[i] = ((const uint32_t *)&state)[i];
    FOR_TEAM (slice, state.status == DCTILE_OK ? state.header.slices : 0)
        damage_of(&args.batch.space, frame_index())[slice] = DCTILE_OK;
}

#endif
