/* The first stage of decoding. A block owns a frame: it checks the header, and then a thread owns a
 * slice and reads its directory. Later stages trust what this one leaves in the workspace, and
 * nothing else in the frame. */
#include "cuda/crc.cuh"

using block_scanner = scanner<CRC_THREADS, 2>;

DEVICE dctile_bytes find_frame(const decode_args &args) {
    const frame_batch &input = args.input;
    if (!input.offsets)
        return {input.input + frame_index() * input.capacity, input.capacity};
    const uint64_t offset = input.offsets[frame_index()];
    if (offset > input.capacity)
        return {input.input, 0};
    return {input.input + offset, args.sizes ? args.sizes[frame_index()] : input.capacity - offset};
}

/* Thread 0 gets the status. `state` starts as zeros. */
DEVICE dctile_status check_header(const decode_args &args, dctile_bytes frame, frame_state &state) {
    __shared__ crc_space space;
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
    state.data = frame.data;
    state.slices = needed_slices(&args.see, &args.batch.grid, &header);
    state.groups = slice_groups(&args.batch.grid, header.slice_rows, 0);
    return header.features & FEATURE_ANY_ZLIB ? DCTILE_ERROR_UNINDEXED : DCTILE_OK;
}

DEVICE void open_slice(const decode_args &args, const frame_header &header, dctile_bytes frame,
                       int slice, uint64_t offset, uint32_t bytes) {
    const frame_grid &grid = args.batch.grid;
    slice_state &state = slices_of(&args.batch.space, frame_index())[slice];
    state.offset = offset;
    state.bytes = bytes;
    state.crc = state.wrong = 0;
    section sections[SECTIONS];
    if (offset + bytes > frame.size) {
        state.status = DCTILE_ERROR_TRUNCATED;
    } else if (!read_directory(frame.data + offset, bytes,
                               slice_units(&grid, header.slice_rows, slice), false, sections)) {
        state.status = DCTILE_ERROR_CORRUPT;
    } else {
        state.status = DCTILE_OK;
        uint32_t place =
            (uint32_t)((args.batch.space.symbols +
                        slice * symbol_room(slice_units(&grid, header.slice_rows, 0))) /
                       16);
        UNROLL
        for (int i = 0; i < SECTIONS; i++) {
            state.sections[i] = sections[i];
            if (i < STREAMS)
                state.places[i] = place;
            place += divide_up(sections[i].symbols, 16);
        }
    }
}

static __global__ void __launch_bounds__(CRC_THREADS) open_frame(ARGUMENT decode_args args) {
    __shared__ block_scanner::storage scan_storage;
    __shared__ frame_state state;
    FOR_TEAM (i, sizeof state / 4)
        ((uint32_t *)&state)[i] = 0;
    __syncthreads();
    join_stream();
    const dctile_bytes frame = find_frame(args);
    const dctile_status status = check_header(args, frame, state);
    if (threadIdx.x == 0)
        state.status = status;
    __syncthreads();
    FOR_TEAM (i, sizeof state / 4)
        ((uint32_t *)state_of(&args.batch.space, frame_index()))[i] = ((const uint32_t *)&state)[i];
    if (state.status != DCTILE_OK)
        return;

    block_scanner sums = {scan_storage};
    uint64_t offset = state.header.header_size;
    for (int first = 0; first < state.header.slices; first += CRC_THREADS) {
        const int slice = first + (int)threadIdx.x;
        const uint32_t bytes =
            slice < state.header.slices ? slice_length(frame.data, &state.header, slice) : 0;
        uint32_t before[2] = {bytes >> 16, bytes & 0xFFFF},
                 totals[2]; /* in halves, or they overflow */
        sums.scan(before, totals);
        if (slice < state.header.slices)
            damage_of(&args.batch.space, frame_index())[slice] = DCTILE_OK;
        if (slice >= state.slices.begin && slice < state.slices.end)
            open_slice(args, state.header, frame, slice,
                       offset + ((uint64_t)before[0] << 16) + before[1], bytes);
        offset += ((uint64_t)totals[0] << 16) + totals[1];
    }
}

void dcti_open(queue *to, const decode_args *args) {
    launch(to, open_frame, dim3(1, 1, args->batch.frames), CRC_THREADS, *args);
}
