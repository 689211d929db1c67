/* Pixels across the bus, between pinned host memory and the workspace. The rows of a tile are too
 * short for the bus, so this stage moves whole rows of the frame: a warp owns one at a time.
 *
 * It lasts far longer than the others and needs few threads. So it does not let the next stage in
 * early, which would keep other streams' work off the device. */
#include "cuda/shared/kernel.cuh"

constexpr int THREADS = 256, BLOCKS = 64, IN_FLIGHT = 4;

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

static __global__ void __launch_bounds__(THREADS)
    ferry(ARGUMENT workspace space, ARGUMENT ferrying job) {
    const frame_state &frame = *state_of(&space, frame_index());
    await_stream();
    if ((job.when == FERRY_IF_SIZING && frame.rate.phase != PHASE_SIZE) ||
        (job.when == FERRY_IF_DECODED && frame.status != DCTILE_OK))
        return;
    for (int p = 0; p < job.count; p++) {
        const ferried_plane &plane = job.planes[p];
        const uint8_t *from = plane.from + frame_index() * plane.from_stride;
        uint8_t *to = plane.to + frame_index() * plane.to_stride;
        for (uint32_t y = blockIdx.x * (THREADS / WARP) + warp_index(); y < plane.rows;
             y += gridDim.x * (THREADS / WARP))
            ferry_row(from + y * plane.from_pitch, to + y * plane.to_pitch, plane.bytes);
    }
}

void dcti_ferry(queue *to, const batch_args *batch, const ferrying *job) {
    launch(to, ferry, dim3(divide_up(BLOCKS, max_int(batch->frames, 1)), 1, batch->frames), THREADS,
           batch->space, *job);
}
