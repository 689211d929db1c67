/* Bytes across the bus, between pinned host memory and the workspace, where the copy engine will
 * not do: for many small frames, and where only the device knows what is to move. The rows of a
 * tile are too short for the bus, so a warp owns a whole row of the frame at a time.
 *
 * It lasts far longer than the others and needs few threads. So it does not let the next stage in
 * early, which would keep other streams' work off the device. */
#include "cuda/decode/open.cuh"

constexpr int THREADS = 256, BLOCKS = 16, IN_FLIGHT = 4;

DEVICE void ferry_row(const uint8_t *from, uint8_t *to, uint32_t bytes) {
    const uint32_t vectors = bytes / 16;
    for (uint32_t i = lane_index(); i < vectors; i += IN_FLIGHT * WARP) {
        uint4 held[IN_FLIGHT] = {};
        UNROLL
        for (uint32_t k = 0; k < IN_FLIGHT; k++)
            if (i + k * WARP < vectors)
                held[k] = ((const uint4 *)from)[i + k * WARP];
        UNROLL
        for (uint32_t k = 0; k < IN_FLIGHT; k++)
            if (i + k * WARP < vectors)
                ((uint4 *)to)[i + k * WARP] = held[k];
    }
    const uint32_t last = 16 * vectors + lane_index();
    if (last < bytes)
        to[last] = from[last];
}

template <bool MIXED>
static __global__ void __launch_bounds__(THREADS)
    ferry(ARGUMENT stage_work<MIXED, workspace, ferrying> given, TABLE table) {
    const auto [block, space, job] = find_work(given, table);
    const frame_state &frame = *state_of(&space, frame_index());
    await_stream();
    if ((job.when == FERRY_IF_SIZING && frame.rate.phase != PHASE_SIZE) ||
        (job.when == FERRY_IF_REFUSED && frame.status == DCTILE_OK))
        return;
    for (int p = 0; p < job.count; p++) {
        const ferried_plane &plane = job.planes[p];
        const uint8_t *from = plane.from + frame_index() * plane.from_stride;
        uint8_t *to = plane.to + frame_index() * plane.to_stride;
        for (uint32_t y = block.x * (THREADS / WARP) + warp_index(); y < plane.rows;
             y += block.columns * (THREADS / WARP))
            ferry_row(from + y * plane.from_pitch, to + y * plane.to_pitch, plane.bytes);
    }
}

/* Copies a coded frame if it has room, so that the later stages need not wait for the bus at every
 * step. Concealment may look for slices in all the bytes that there are. */
static __global__ void __launch_bounds__(THREADS) fetch(ARGUMENT decode_args args) {
    constexpr uint32_t ROW_BYTES = IN_FLIGHT * WARP * 16;
    const workspace &space = args.batch.space;
    await_stream();
    const dctile_bytes frame = find_given_frame(args);
    uint32_t header_size;
    uint64_t size = frame.size;
    const bool sized =
        args.see.conceal || peek_sizes(frame.data, frame.size, &header_size, &size) == DCTILE_OK;
    const uint32_t lead = (uintptr_t)frame.data % 16, head = (16 - lead) % 16;
    const bool fits = sized && size <= frame.size && size >= head &&
                      lead + size <= (uint64_t)args.batch.grid.units * RIM_BYTES;
    uint8_t *copy = frame_space(&space, frame_index()) + space.rims + lead;
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *fetched_of(&space, frame_index()) =
            fits ? fetched_frame{{copy, size}, (uintptr_t)frame.data - (uintptr_t)copy}
                 : fetched_frame{frame, 0};
    if (!fits)
        return;
    if (blockIdx.x == 0 && threadIdx.x < head)
        copy[threadIdx.x] = frame.data[threadIdx.x];
    for (uint64_t at = head + (blockIdx.x * (THREADS / WARP) + warp_index()) * ROW_BYTES; at < size;
         at += (uint64_t)gridDim.x * (THREADS / WARP) * ROW_BYTES)
        ferry_row(frame.data + at, copy + at,
                  size - at < ROW_BYTES ? (uint32_t)(size - at) : ROW_BYTES);
}

static dim3 ferry_grid(const batch_args &batch) {
    return dim3(divide_up(BLOCKS, max_int(batch.frames, 1)), 1, batch.frames);
}

void dcti_ferry(queue *to, const batch_args *batch, const ferrying *job) {
    launch_stage(to, KERNEL(ferry), ferry_grid(*batch), THREADS, batch->space, *job);
}

void dcti_fetch(queue *to, const decode_args *args) {
    launch(to, fetch, ferry_grid(args->batch), THREADS, *args);
}
