/* The frame's own planes to another format. A thread owns a run of pixels in each of a few rows,
 * and a block a stretch of those rows. */
#include "cuda/shared/launch.cuh"

#include "core/convert.h"

constexpr int THREADS = 128, ROWS = 4;

template <bool MIXED>
static __global__ void __launch_bounds__(THREADS)
    convert(ARGUMENT stage_work<MIXED, workspace, surface_pair> given, TABLE table) {
    const auto [block, space, job] = find_work(given, table);
    __shared__ recipe how;
    const frame_state &frame = *state_of(&space, frame_index());
    const int x = (int)(block.x * THREADS + threadIdx.x) * RUN_PIXELS, top = (int)block.y * ROWS;
    join_stream();
    if (frame.status != DCTILE_OK)
        return;
    if (threadIdx.x == 0)
        make_recipe(&job, &frame.header, &how);
    __syncthreads();
    NO_UNROLL
    for (int y = top; y < min_int(top + ROWS, job.to_grid.plane[0].height) && x < run_width(&job);
         y++)
        if (!is_kept(&job, &frame.header, damage_of(&space, frame_index()), y))
            convert_run(&job, &how, frame_index(), x, y);
}

void dcti_convert(queue *to, const batch_args *batch, const surface_pair *job) {
    const dim3 grid(divide_up(run_width(job), THREADS * RUN_PIXELS),
                    divide_up(job->to_grid.shape.height, ROWS), batch->frames);
    launch_stage(to, KERNEL(convert), grid, THREADS, batch->space, *job);
}
