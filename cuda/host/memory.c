/* Device and pinned memory, and where the caller's lies. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cuda/host/host.h"

static cudaError_t grow(device_buffer *buffer, size_t bytes,
                        cudaError_t (*allocate)(void **, size_t), cudaError_t (*release)(void *)) {
    if (bytes <= buffer->capacity)
        return cudaSuccess;
    cudaError_t error = release(buffer->data);
    *buffer = (device_buffer){0};
    if (error == cudaSuccess)
        error = allocate((void **)&buffer->data, bytes);
    buffer->capacity = error == cudaSuccess ? bytes : 0;
    return error;
}

cudaError_t dcti_cuda_reserve(device_buffer *buffer, size_t bytes) {
    return grow(buffer, bytes, cudaMalloc, cudaFree);
}

cudaError_t dcti_place_batch(const cuda_context *cuda, device_buffer *memory, workspace space,
                             size_t batch, size_t skip, const frame_grid *grid,
                             batch_args *result) {
    const cudaError_t error = space.stride > MAX_FRAME_SPACE
                                  ? cudaErrorMemoryAllocation
                                  : dcti_cuda_reserve(memory, skip + batch * space.stride);
    space.base = error == cudaSuccess ? memory->data + skip : NULL;
    *result = (batch_args){space, (const device_tables *)cuda->tables.data, *grid,
                           space.base ? (int)batch : 0};
    return error;
}

/* Pinning takes milliseconds, so it leaves room for a somewhat larger batch. */
cudaError_t dcti_cuda_reserve_pinned(device_buffer *buffer, size_t bytes) {
    return grow(buffer, bytes > buffer->capacity ? bytes + bytes / 4 : bytes, cudaMallocHost,
                cudaFreeHost);
}

dctile_status dcti_cuda_host_alloc(void *self, size_t size, void **memory) {
    void *pinned = NULL;
    dctile_status status = dcti_cuda_enter(self);
    if (status != DCTILE_OK)
        return status;
    status = dcti_cuda_leave(self, dcti_cuda_status(self, cudaMallocHost(&pinned, size)));
    if (status == DCTILE_OK)
        *memory = pinned;
    else if (pinned)
        dcti_cuda_host_free(self, pinned);
    return status;
}

void dcti_cuda_host_free(void *self, void *memory) {
    if (dcti_cuda_enter(self) == DCTILE_OK)
        dcti_cuda_leave(self, dcti_cuda_status(self, cudaFreeHost(memory)));
}

memory_kind dcti_cuda_locate(const cuda_context *cuda, const void *pointer, int *device) {
    struct cudaPointerAttributes found;
    *device = cuda->device;
    if (cudaPointerGetAttributes(&found, pointer) != cudaSuccess) {
        (void)cudaGetLastError();
        return MEMORY_ELSEWHERE;
    }
    const bool same_address = found.devicePointer == pointer;
    switch (found.type) {
    case cudaMemoryTypeUnregistered:
        return MEMORY_HOST;
    case cudaMemoryTypeHost:
        return same_address ? MEMORY_PINNED : MEMORY_HOST;
    case cudaMemoryTypeDevice:
        *device = found.device;
        return same_address && found.device == cuda->device ? MEMORY_DEVICE : MEMORY_ELSEWHERE;
    default:
        return MEMORY_DEVICE;
    }
}

/* What cudaMallocAsync() gives during a capture is only an address until the graph runs, and CUDA
 * calls it host memory. Real host memory differs in that the kernel can read it, as for a pipe. */
static bool belongs_to_a_graph(void *stream, const void *pointer) {
    enum cudaStreamCaptureStatus capture;
    int ends[2];
    if (cudaStreamIsCapturing(stream, &capture) != cudaSuccess ||
        capture == cudaStreamCaptureStatusNone || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    const bool unreadable = write(ends[1], pointer, 1) < 0 && errno == EFAULT;
    close(ends[0]);
    close(ends[1]);
    return unreadable;
}

bool dcti_cuda_reaches_bytes(const cuda_context *cuda, void *stream, const void *bytes,
                             bool *pinned) {
    int device;
    const memory_kind kind = bytes ? dcti_cuda_locate(cuda, bytes, &device) : MEMORY_DEVICE;
    *pinned = kind == MEMORY_PINNED;
    return kind == MEMORY_HOST ? belongs_to_a_graph(stream, bytes) : kind != MEMORY_ELSEWHERE;
}

bool dcti_cuda_reaches(const cuda_context *cuda, void *stream, const void *pointer,
                       size_t alignment) {
    return (uintptr_t)pointer % alignment == 0 &&
           dcti_cuda_reaches_bytes(cuda, stream, pointer, &(bool){0});
}

bool dcti_cuda_reaches_planes(const cuda_context *cuda, void *stream, const pixel_planes *pixels,
                              bool *pinned) {
    *pinned = true;
    for (uint32_t p = 0; p < pixels->geometry.planes; p++) {
        bool own;
        if (!pixels->data[p] || !dcti_cuda_reaches_bytes(cuda, stream, pixels->data[p], &own))
            return false;
        *pinned &= own;
    }
    return true;
}

/* Another device's work is taken to be in its primary context. */
static cudaError_t await_device(const cuda_context *cuda, int device) {
    const driver_calls *driver = &cuda->driver;
    CUdevice other;
    CUcontext context;
    if (device == cuda->device)
        return cudaDeviceSynchronize();
    if (driver->get_device(&other, device) != CUDA_SUCCESS ||
        driver->retain(&context, other) != CUDA_SUCCESS)
        return cudaErrorInvalidDevice;
    cudaError_t error = (cudaError_t)driver->push(context);
    if (error == cudaSuccess) {
        error = cudaDeviceSynchronize();
        driver->pop(&context);
    }
    driver->release(other);
    return error;
}

/* Copies to and from ordinary host memory have ended by the time that their calls return. */
cudaError_t dcti_cuda_await(const cuda_context *cuda, const void *buffer, int *awaited) {
    int device;
    if (cuda->drawing_stream == DCTILE_NO_STREAM ||
        dcti_cuda_locate(cuda, buffer, &device) == MEMORY_HOST || device == *awaited)
        return cudaSuccess;
    *awaited = device;
    return cuda->drawing_stream == DCTILE_ALL_STREAMS ? await_device(cuda, device)
                                                      : cudaStreamSynchronize(cuda->drawing_stream);
}
