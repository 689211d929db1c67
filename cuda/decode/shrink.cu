/* A frame with alpha, from full size to a smaller scale. A block owns a stretch of one row of the
 * output, and a thread the samples of all channels at one place. */
#include "cuda/shared/launch.cuh"

#include "core/shrink.h"

constexpr int THREADS = 128;

template <bool MIXED>
static __global__ void __launch_bounds__(THREADS)
    shrink(ARGUMENT stage_work<MIXED, workspace, surface_pair> given, TABLE table) {
    const auto [block, space, job] = find_work(given, table);
    const int x = (int)(block.x * THREADS + threadIdx.x), y = (int)block.y;
    join_stream();
    const frame_state &frame = *state_of(&space, frame_index());
    if (frame.status != DCTILE_OK)
        return;
    for (int c = 0; c < job.to.channels; c++)
        if (x < job.to_grid.plane[c].width && y < job.to_grid.plane[c].height &&
            !is_kept(&job, &frame.header, damage_of(&space, frame_index()),
                     y << job.to_grid.plane[c].shift_y))
            shrink_to_sample(&job, c, frame_index(), x, y);
}

void dcti_shrink(queue *to, const batch_args *batch, const surface_pair *job) {
    const dctile_shape &size = job->to_grid.shape;
    launch_stage(to, KERNEL(shrink),
                 dim3(divide_up(size.width, THREADS), size.height, batch->frames), THREADS,
                 batch->space, *job);
}
