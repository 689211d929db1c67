/* The emulated runtime: memory, streams, events and contexts. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cuda.h"
#include "cuda_runtime_api.h"

enum {
    ALIGNMENT = 256,
    PROCESSORS = 2,
    RUBBISH = 0xA7
};

typedef struct allocation {
    struct allocation *next;
    void *data;
    size_t bytes;
    enum cudaMemoryType type;
} allocation;

struct emulated_event {
    struct timespec time;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static allocation *allocations;
static atomic_long resources, launches, calls_to_failure = -1;

static int driver_version = CUDART_VERSION;
static cudaError_t counting_error;

void emulation_set_driver(int version, cudaError_t counting) {
    driver_version = version;
    counting_error = counting;
}
long emulation_fail_after(long calls) {
    return atomic_exchange(&calls_to_failure, calls);
}
long emulation_resources(void) {
    return resources;
}

cudaError_t emulation_outcome(cudaError_t failure) {
    if (calls_to_failure < 0)
        return cudaSuccess;
    return atomic_fetch_sub(&calls_to_failure, 1) == 0 ? failure : cudaSuccess;
}

static cudaError_t outcome(void) {
    return emulation_outcome(cudaErrorInvalidValue);
}

long emulation_launches(void) {
    return launches;
}

cudaError_t emulation_launch(void) {
    launches++;
    return outcome();
}

/* ---- The device ---- */

cudaError_t cudaGetLastError(void) {
    return cudaSuccess;
}
cudaError_t cudaDeviceSynchronize(void) {
    return outcome();
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return counting_error ? counting_error : outcome();
}

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorNoDevice ? "no emulated device" : "an emulated error";
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = driver_version;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return outcome();
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    *properties = (struct cudaDeviceProp){"emulated GPU"};
    return device == 0 ? outcome() : cudaErrorInvalidValue;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    *value = attribute == cudaDevAttrMultiProcessorCount ? PROCESSORS : 0;
    return device == 0 ? outcome() : cudaErrorInvalidValue;
}

/* The one context is always current, so the driver has nothing else to do. */
static CUresult get_context(CUcontext *context) {
    *context = (CUcontext)&lock;
    return CUDA_SUCCESS;
}

static CUresult push_context(CUcontext context) {
    (void)context;
    return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **call, unsigned version,
                                             unsigned long long flags, void *status) {
    (void)version, (void)flags, (void)status;
    *call = strcmp(name, "cuCtxPushCurrent") == 0 ? (void *)push_context
            : strncmp(name, "cuCtx", 5) == 0      ? (void *)get_context
                                                  : (void *)abort;
    return outcome();
}

/* ---- Memory ---- */

static cudaError_t allocate(void **pointer, size_t bytes, enum cudaMemoryType type) {
    allocation *record =
        emulation_outcome(cudaErrorMemoryAllocation) == cudaSuccess ? malloc(sizeof *record) : NULL;
    if (!record || posix_memalign(pointer, ALIGNMENT, bytes) != 0) {
        free(record);
        return cudaErrorMemoryAllocation;
    }
    memset(*pointer, RUBBISH, bytes);
    pthread_mutex_lock(&lock);
    *record = (allocation){allocations, *pointer, bytes, type};
    allocations = record;
    pthread_mutex_unlock(&lock);
    resources++;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    return allocate(pointer, bytes, cudaMemoryTypeDevice);
}
cudaError_t cudaMallocHost(void **pointer, size_t bytes) {
    return allocate(pointer, bytes, cudaMemoryTypeHost);
}

cudaError_t cudaFree(void *pointer) {
    pthread_mutex_lock(&lock);
    allocation **link = &allocations;
    while (*link && (*link)->data != pointer)
        link = &(*link)->next;
    allocation *record = *link;
    if (record) {
        *link = record->next;
        resources--;
        free(pointer);
    }
    pthread_mutex_unlock(&lock);
    const cudaError_t error = record || !pointer ? cudaSuccess : cudaErrorInvalidValue;
    free(record);
    return error;
}

cudaError_t cudaFreeHost(void *pointer) {
    return cudaFree(pointer);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                     const void *pointer) {
    *attributes = (struct cudaPointerAttributes){cudaMemoryTypeUnregistered, 0, NULL};
    pthread_mutex_lock(&lock);
    for (const allocation *record = allocations; record; record = record->next)
        if ((uintptr_t)pointer - (uintptr_t)record->data < record->bytes)
            *attributes = (struct cudaPointerAttributes){record->type, 0, pointer};
    pthread_mutex_unlock(&lock);
    return outcome();
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t bytes, size_t rows, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    (void)kind, (void)stream;
    const cudaError_t error =
        bytes <= to_pitch && bytes <= from_pitch ? outcome() : cudaErrorInvalidValue;
    for (size_t y = 0; y < rows && error == cudaSuccess; y++)
        memcpy((char *)to + y * to_pitch, (const char *)from + y * from_pitch, bytes);
    return error;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return cudaMemcpyAsync(to, from, bytes, kind, NULL);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    (void)stream;
    memset(to, value, bytes);
    return outcome();
}

/* ---- Streams and events: allocations, so that leaks show ---- */

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return cudaMallocHost((void **)stream, 1);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return cudaFree(stream);
}
cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaMallocHost((void **)event, sizeof **event);
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    (void)flags;
    return cudaEventCreate(event);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return cudaFree(event);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    (void)stream;
    return outcome();
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    (void)stream;
    *status = cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
    static _Thread_local enum cudaStreamCaptureMode current;
    const enum cudaStreamCaptureMode before = current;
    current = *mode;
    *mode = before;
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    (void)event;
    return outcome();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    (void)stream;
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    return outcome();
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = (float)(end->time.tv_sec - start->time.tv_sec) * 1e3F +
                    (float)(end->time.tv_nsec - start->time.tv_nsec) / 1e6F;
    return outcome();
}
