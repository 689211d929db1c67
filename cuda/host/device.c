/* Devices, CUDA contexts and errors. */
#include <stdio.h>
#include <unistd.h>

#include "cuda/host/host.h"

#if CUDART_VERSION >= 13000
#define DRIVER_NEEDED "CUDA 13, which needs driver 580 or later"
#else
#define DRIVER_NEEDED "CUDA 12, which needs driver 525 or later"
#endif
#define AFTER_A_FORK "cannot be used after a fork; start such processes with exec or spawn"

static bool has_driver(void) {
    int version = 0;
    return cudaDriverGetVersion(&version) != cudaSuccess || version > 0;
}

/* CUDA's own words, except where those mislead. */
static const char *explain(cudaError_t error) {
    switch (error) {
    case cudaErrorInsufficientDriver:
        return has_driver() ? "the NVIDIA driver is too old: dctile was built with " DRIVER_NEEDED
                            : "no NVIDIA driver is installed";
    case cudaErrorInitializationError:
        return "initialization error: if the parent process started CUDA, it " AFTER_A_FORK;
    case cudaErrorNoKernelImageForDevice:
        return "no kernel image is available for this GPU: build dctile for it with CUDA_ARCHS";
    default:
        return cudaGetErrorString(error);
    }
}

dctile_status dcti_cuda_count(int *count, cuda_fault *fault) {
    const cudaError_t error = cudaGetDeviceCount(count);
    if (error == cudaSuccess)
        return DCTILE_OK;
    (void)cudaGetLastError();
    *count = 0;
    *fault = (cuda_fault){explain(error), error == cudaErrorNoDevice || !has_driver()};
    return DCTILE_ERROR_NO_CUDA;
}

int dctile_device_count(void) {
    int count;
    dcti_cuda_count(&count, &(cuda_fault){0});
    return count;
}

dctile_status dctile_device_name(int device, char *name, size_t size) {
    struct cudaDeviceProp properties;
    if (!name || size == 0)
        return DCTILE_ERROR_ARGUMENT;
    if (device >= dctile_device_count() ||
        cudaGetDeviceProperties(&properties, device) != cudaSuccess) {
        (void)cudaGetLastError();
        return DCTILE_ERROR_NO_CUDA;
    }
    (void)snprintf(name, size, "%s", properties.name);
    return DCTILE_OK;
}

dctile_status dcti_cuda_status(cuda_context *cuda, cudaError_t error) {
    if (error == cudaSuccess)
        return DCTILE_OK;
    (void)cudaGetLastError(); /* the status reports it; the caller's next check should not */
    cuda->cause = explain(error);
    return error == cudaErrorMemoryAllocation         ? DCTILE_ERROR_MEMORY
           : error == cudaErrorNoKernelImageForDevice ? DCTILE_ERROR_NO_CUDA
                                                      : DCTILE_ERROR_CUDA;
}

/* While any graph is being captured, CUDA takes an allocation, a release or a wait in any thread
 * for a mistake, and ends that capture. Ours concern only our own memory and stream, which the
 * relaxed mode says. The driver's error codes are the runtime's too. */
dctile_status dcti_cuda_enter(cuda_context *cuda) {
    cuda->cause = cuda->process == getpid() ? NULL : "the parent process's CUDA " AFTER_A_FORK;
    if (cuda->cause || !cuda->context ||
        dcti_cuda_status(cuda, (cudaError_t)cuda->driver.push(cuda->context)) != DCTILE_OK)
        return DCTILE_ERROR_CUDA;
    cuda->callers = cudaStreamCaptureModeRelaxed;
    (void)cudaThreadExchangeStreamCaptureMode(&cuda->callers);
    return DCTILE_OK;
}

dctile_status dcti_cuda_leave(cuda_context *cuda, dctile_status status) {
    CUcontext popped;
    (void)cudaThreadExchangeStreamCaptureMode(&cuda->callers);
    const dctile_status left = dcti_cuda_status(cuda, (cudaError_t)cuda->driver.pop(&popped));
    return left == DCTILE_OK ? status : left;
}

queue dcti_cuda_start(cuda_context *cuda, void *stream) {
    queue to = cuda->launches;
    to.stream = stream;
    cuda->marks = 0;
    dcti_cuda_mark(cuda, &to, NULL);
    return to;
}

void dcti_cuda_mark(cuda_context *cuda, queue *to, const char *name) {
    if (!cuda->profiles || to->loads_only || to->error != cudaSuccess)
        return;
    if (to->merges) {
        merged_launch *last = &to->merges->launches[max_int(to->merges->next - 1, 0)];
        last->ends_stage = last->ends_stage ? last->ends_stage : name;
        return;
    }
    if (cuda->marks == MAX_MARKS)
        return;
    cuda->names[cuda->marks] = name;
    to->error = cudaEventRecord(cuda->events[cuda->marks++], to->stream);
}
