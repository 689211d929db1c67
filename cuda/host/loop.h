/* Repeating a pass on the device, in the builds that can. */
#ifndef DCTILE_CUDA_HOST_LOOP_H
#define DCTILE_CUDA_HOST_LOOP_H

#include "cuda/shared/stages.h"

struct cuda_context;

/* Every call of one set-up must enqueue the same kernels, on the same grids. */
typedef struct repeated_pass {
    void (*enqueue)(struct cuda_context *cuda, queue *to, const struct repeated_pass *pass);
    encode_args args;
    ferrying pixels;
    bool loops; /* it is being noted for a loop */
} repeated_pass;

typedef struct launch_loop {
    int frames; /* of the set-up */
#if HAS_LOOPS
    cudaGraph_t graph;
    cudaGraphExec_t exec; /* NULL if there is no loop */
#endif
} launch_loop;

/* Where the build, the driver or a tool has no while nodes, this succeeds and makes no loop. */
cudaError_t dcti_make_loop(struct cuda_context *cuda, launch_loop *loop, const repeated_pass *pass);
/* False if there is no loop, or the stream is being captured. Nothing has then been enqueued. */
bool dcti_enqueue_loop(struct cuda_context *cuda, queue *to, const launch_loop *loop,
                       const repeated_pass *pass);
void dcti_free_loop(launch_loop *loop);

#endif
