/* A layout of words to planes, ahead of coding. A thread owns a run of pixels, and a block a
 * stretch of one row. */
#include "cuda/shared/kernel.cuh"

#include "core/runs.h"

constexpr int THREADS = 128;

static __global__ void __launch_bounds__(THREADS) unpack(ARGUMENT surface_pair job) {
    const int x = (int)(blockIdx.x * THREADS + threadIdx.x) * RUN_PIXELS;
    join_stream();
    if (x < run_width(&job))
        unpack_run(&job, frame_index(), x, (int)blockIdx.y);
}

void dcti_unpack(queue *to, const batch_args *batch, const surface_pair *job) {
    const dim3 grid(divide_up(run_width(job), THREADS * RUN_PIXELS), job->to_grid.shape.height,
                    batch->frames);
    launch(to, unpack, grid, THREADS, *job);
}
