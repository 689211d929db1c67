/* Memory and timing on the GPU. */
#include "device.h"

#include <assert.h>
#include <stdatomic.h>

enum {
    SLOT_ALIGNMENT = 512, /* that of a fresh allocation */
    CACHE_TURNOVERS = 3,  /* the cache does not evict strictly in order */
    MAX_SLOTS = 256,
    POISON = 0xA5,
    WARM_UP_CALLS = 2,
    QUEUED_CALLS = 8, /* few enough that their launches fit the driver's queue */
    SUSTAINED_ROUNDS = 5,
};

/* A profiler makes launches wait for the stream, so a gate must open by itself in the end. */
static const double gate_timeout = 1;

void require_cuda(cudaError_t error, const char *what) {
    if (error != cudaSuccess)
        errx(EXIT_FAILURE, "%.*s: %s", (int)strcspn(what, "("), what, cudaGetErrorString(error));
}

cudaStream_t stream_open(void) {
    cudaStream_t stream = NULL;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

size_t slots_to_miss_cache(size_t bytes) {
    int device = 0, cache_bytes = 0;
    CUDA(cudaGetDevice(&device));
    CUDA(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, device));
    const size_t slots = (size_t)cache_bytes * CACHE_TURNOVERS / bytes + 1;
    return slots < MAX_SLOTS ? slots : MAX_SLOTS;
}

ring ring_open(size_t bytes, size_t slots, bool pinned, const void *content) {
    const size_t stride = (bytes + SLOT_ALIGNMENT - 1) / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
    void *base = NULL;
    if (pinned) {
        CUDA(cudaMallocHost(&base, stride * slots));
        memset(base, POISON, stride * slots);
    } else {
        CUDA(cudaMalloc(&base, stride * slots));
        CUDA(cudaMemset(base, POISON, stride * slots));
    }
    const ring buffers = {base, bytes, stride, slots, pinned};
    for (size_t i = 0; content && i < slots; i++)
        CUDA(cudaMemcpy(ring_slot(&buffers, i), i ? base : content, bytes, cudaMemcpyDefault));
    CUDA(cudaDeviceSynchronize());
    return buffers;
}

void ring_close(ring *buffers) {
    if (buffers->pinned)
        CUDA(cudaFreeHost(buffers->base));
    else
        CUDA(cudaFree(buffers->base));
}

uint8_t *ring_slot(const ring *buffers, size_t turn) {
    return buffers->base + turn % buffers->slots * buffers->stride;
}

void *ring_download(const ring *buffers) {
    void *copy = allocate(buffers->bytes, 1);
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaMemcpy(copy, buffers->base, buffers->bytes, cudaMemcpyDefault));
    return copy;
}

static double seconds_between(cudaEvent_t start, cudaEvent_t stop) {
    float milliseconds = 0;
    CUDA(cudaEventSynchronize(stop));
    CUDA(cudaEventElapsedTime(&milliseconds, start, stop));
    return milliseconds * MILLI;
}

double time_idle(const workload *work, size_t iterations, double *host) {
    const size_t calls = WARM_UP_CALLS + iterations;
    double *on_device = allocate(calls, sizeof(double)), *on_host = allocate(calls, sizeof(double));
    cudaEvent_t start = NULL, stop = NULL;
    CUDA(cudaEventCreate(&start));
    CUDA(cudaEventCreate(&stop));
    for (size_t turn = 0; turn < calls; turn++) {
        CUDA(cudaEventRecord(start, work->stream));
        const double before = clock_now();
        work->enqueue(work->state, turn);
        on_host[turn] = clock_now() - before;
        CUDA(cudaEventRecord(stop, work->stream));
        on_device[turn] = seconds_between(start, stop);
    }
    const double result = median(on_device + WARM_UP_CALLS, iterations);
    if (host)
        *host = median(on_host + WARM_UP_CALLS, iterations);
    CUDA(cudaEventDestroy(start));
    CUDA(cudaEventDestroy(stop));
    free(on_device);
    free(on_host);
    return result;
}

static void CUDART_CB wait_at_gate(void *open) {
    const double deadline = clock_now() + gate_timeout;
    while (!atomic_load((atomic_bool *)open) && clock_now() < deadline) {
    }
}

double time_queued(const workload *work, size_t iterations) {
    double *times = allocate(iterations + QUEUED_CALLS, sizeof *times);
    cudaEvent_t after[QUEUED_CALLS + 1];
    for (size_t i = 0; i < COUNT_OF(after); i++)
        CUDA(cudaEventCreate(&after[i]));
    size_t turn = 0, timed = 0;
    work->enqueue(work->state, turn++); /* loading a kernel would wait for the closed gate */
    while (timed < iterations) {
        atomic_bool open = false;
        CUDA(cudaLaunchHostFunc(work->stream, wait_at_gate, (void *)&open));
        /* The first call is not timed: it takes up the delay after the gate. */
        for (size_t i = 0; i < COUNT_OF(after); i++) {
            work->enqueue(work->state, turn++);
            CUDA(cudaEventRecord(after[i], work->stream));
        }
        atomic_store(&open, true);
        for (size_t i = 0; i < QUEUED_CALLS; i++)
            times[timed++] = seconds_between(after[i], after[i + 1]);
    }
    const double result = median(times, timed);
    for (size_t i = 0; i < COUNT_OF(after); i++)
        CUDA(cudaEventDestroy(after[i]));
    free(times);
    return result;
}

typedef struct replay {
    cudaStream_t stream;
    size_t count;
    cudaGraphExec_t graphs[MAX_SLOTS];
} replay;

static void launch_graph(void *state, size_t turn) {
    const replay *recorded = state;
    CUDA(cudaGraphLaunch(recorded->graphs[turn % recorded->count], recorded->stream));
}

double time_graph(const workload *work, size_t iterations, double *host) {
    assert(work->slots > 0 && work->slots <= MAX_SLOTS);
    replay recorded = {.stream = work->stream, .count = work->slots};
    for (size_t i = 0; i < recorded.count; i++) {
        cudaGraph_t graph = NULL;
        CUDA(cudaStreamBeginCapture(work->stream, cudaStreamCaptureModeThreadLocal));
        work->enqueue(work->state, i);
        CUDA(cudaStreamEndCapture(work->stream, &graph));
        CUDA(cudaGraphInstantiateWithFlags(&recorded.graphs[i], graph, 0));
        CUDA(cudaGraphDestroy(graph));
        launch_graph(&recorded, i); /* a graph's first launch also uploads it */
    }
    const workload replaying = {launch_graph, &recorded, work->stream, work->slots};
    const double result = time_idle(&replaying, iterations, host);
    for (size_t i = 0; i < recorded.count; i++)
        CUDA(cudaGraphExecDestroy(recorded.graphs[i]));
    return result;
}

double time_sustained(const workload *works, size_t count, size_t iterations) {
    double times[SUSTAINED_ROUNDS];
    size_t turn = 0;
    for (size_t round = 0; round < COUNT_OF(times); round++) {
        CUDA(cudaDeviceSynchronize());
        const double start = clock_now();
        for (size_t i = 0; i < iterations; i++, turn++)
            for (size_t w = 0; w < count; w++)
                works[w].enqueue(works[w].state, turn);
        CUDA(cudaDeviceSynchronize());
        times[round] = (clock_now() - start) / (iterations * count);
    }
    return median(times, COUNT_OF(times));
}
