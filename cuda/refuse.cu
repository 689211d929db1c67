/* The result of a frame that the host has refused, in stream order like those of the others. */
#include "cuda/shared/launch.cuh"

struct refusal {
    dctile_result *result;
    dctile_status status;
};

template <bool MIXED>
static __global__ void refuse(ARGUMENT stage_work<MIXED, refusal> given, TABLE table) {
    const refusal &own = find_work(given, table).args;
    join_stream();
    if (threadIdx.x == 0)
        *own.result = {0, own.status, 0, 0, 0, 0};
}

void dcti_refuse(queue *to, dctile_result *result, dctile_status status) {
    refusal own;
    memset(&own, 0, sizeof own); /* the padding too, which a merger compares */
    own.result = result;
    own.status = status;
    launch_stage(to, KERNEL(refuse), dim3(1), WARP, own);
}
