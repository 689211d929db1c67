/* Memory and timing on the GPU. docs/benchmarks.md explains the ways of timing. */
#ifndef BENCH_DEVICE_H
#define BENCH_DEVICE_H

#include <cuda_runtime_api.h>

#include "support.h"

void require_cuda(cudaError_t error, const char *what);
#define CUDA(call) require_cuda((call), #call)

cudaStream_t stream_open(void);

/* Equal buffers that are used in turn, so that a call does not find its data in the L2 cache. */
typedef struct ring {
    uint8_t *base;
    size_t bytes, stride, slots;
    bool pinned; /* host memory, not the device's */
} ring;

/* How many slots it takes for calls that touch this many bytes to turn the cache over. */
size_t slots_to_miss_cache(size_t bytes);

/* Each slot starts as a copy of `content`, or as a pattern that no decoder would leave if that is
 * NULL. The ring is ready for any stream. */
ring ring_open(size_t bytes, size_t slots, bool pinned, const void *content);
void ring_close(ring *buffers);
uint8_t *ring_slot(const ring *buffers, size_t turn);

/* A copy of the first slot, once the device is idle. The caller frees it. */
void *ring_download(const ring *buffers);

/* A call that can be repeated. `turn` counts up, and chooses the slots. */
typedef struct workload {
    void (*enqueue)(void *state, size_t turn);
    void *state;
    cudaStream_t stream;
    size_t slots;
} workload;

/* All give medians, in seconds per call. */

/* Each call finds the stream idle, so the device waits for the host's launches. `host`, which may
 * be NULL, receives the time that the calling thread spent. */
double time_idle(const workload *work, size_t iterations, double *host);

/* The calls are all enqueued before the device may start on them. */
double time_queued(const workload *work, size_t iterations);

/* Like time_idle(), with each call captured in a graph beforehand. */
double time_graph(const workload *work, size_t iterations, double *host);

/* By the host's clock, with one thread feeding all the workloads in turn. */
double time_sustained(const workload *works, size_t count, size_t iterations);

#endif
