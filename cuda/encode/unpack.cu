/* A layout of words to planes, ahead of coding. A thread owns a run of pixels, and a block a
 * stretch of one row. */
#include "cuda/shared/launch.cuh"

#include "core/runs.h"

constexpr int THREADS = 128;

template <bool MIXED>
static __global__ void __launch_bounds__(THREADS)
    unpack(ARGUMENT stage_work<MIXED, surface_pair> given, TABLE table) {
    const auto [block, job, none] = find_work(given, table);
    const int x = (int)(block.x * THREADS + threadIdx.x) * RUN_PIXELS;
    join_stream();
    if (x < run_width(&job))
        unpack_run(&job, frame_index(), x, (int)block.y);
}

void dcti_unpack(queue *to, const batch_args *batch, const surface_pair *job) {
    const dim3 grid(divide_up(run_width(job), THREADS * RUN_PIXELS), job->to_grid.shape.height,
                    batch->frames);
    launch_stage(to, KERNEL(unpack), grid, THREADS, *job);
}
