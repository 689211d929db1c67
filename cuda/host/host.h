/* The CUDA back end on the host: it owns the device memory and enqueues the stages. */
#ifndef DCTILE_CUDA_HOST_HOST_H
#define DCTILE_CUDA_HOST_HOST_H

#include <cuda.h>
#include <sys/types.h>

#include "cuda/shared/stages.h"

/* Device memory that grows on demand. */
typedef struct device_buffer {
    uint8_t *data;
    size_t capacity;
} device_buffer;

/* The few driver calls that the runtime has no equal of. They are looked up and not linked, so that
 * the library loads where there is no driver. */
typedef struct driver_calls {
    CUresult (*get_current)(CUcontext *context);
    CUresult (*push)(CUcontext context);
    CUresult (*pop)(CUcontext *context);
    CUresult (*get_device)(CUdevice *device, int ordinal);
    CUresult (*retain)(CUcontext *context, CUdevice device);
    CUresult (*release)(CUdevice device);
} driver_calls;

/* Rate control marks at most four stages in each pass of two searches. */
enum {
    MAX_MARKS = 2 * 4 * MAX_SEARCH_PASSES + 5
};

/* A workspace, and the arguments that it has been laid out for. */
typedef struct cuda_encoder {
    device_buffer memory; /* the constants, and then the frames */
    encode_args args;
    encode_plan weighed; /* the plan whose weights the constants hold; zeros if none */
} cuda_encoder;

typedef struct cuda_decoder {
    device_buffer memory;
    batch_args batch; /* no frames until it has been laid out */
} cuda_decoder;

typedef struct cuda_context {
    driver_calls driver;
    CUcontext context;
    CUdevice primary; /* retained, unless the context is the caller's */
    bool retained;
    int device;
    pid_t process;                      /* that opened it */
    enum cudaStreamCaptureMode callers; /* the thread's mode, while a call has it relaxed */
    const char *cause;                  /* of the last call's failure */
    queue launches;                     /* as each call begins */
    const tables *rules;
    device_buffer tables;

    /* Profiling: an event after each stage of the last call, and one before the first. */
    bool profiles;
    int marks;
    cudaEvent_t events[MAX_MARKS];
    const char *names[MAX_MARKS];

    /* As set up. Captured graphs point into these, so only a set-up changes them. */
    cuda_encoder encoder;
    cuda_decoder decoder;

    /* For the blocking calls. */
    cuda_encoder own_encoder;
    cuda_decoder own_decoder;
    cudaStream_t stream;
    void *drawing_stream; /* the caller's, or DCTILE_ALL_STREAMS or _NO_STREAM */
    device_buffer pixels, bytes, small;
} cuda_context;

/* Every entry of the back end runs between these, in the context's own CUDA context. */
dctile_status dcti_cuda_enter(cuda_context *cuda);
dctile_status dcti_cuda_leave(cuda_context *cuda, dctile_status status);

/* Also records the cause. */
dctile_status dcti_cuda_status(cuda_context *cuda, cudaError_t error);
dctile_status dcti_cuda_count(int *count, cuda_fault *fault);
/* Loses the contents when it grows. */
cudaError_t dcti_cuda_reserve(device_buffer *buffer, size_t bytes);

typedef enum memory_kind {
    MEMORY_HOST,
    MEMORY_PINNED,
    MEMORY_DEVICE,
    MEMORY_ELSEWHERE
} memory_kind;
/* *device is the one that holds it, if any does. */
memory_kind dcti_cuda_locate(const cuda_context *cuda, const void *pointer, int *device);
/* Whether a kernel on the stream can use the pointer as a thing of this alignment, or it is NULL.
 */
bool dcti_cuda_reaches(const cuda_context *cuda, void *stream, const void *pointer,
                       size_t alignment);
bool dcti_cuda_reaches_surface(const cuda_context *cuda, void *stream, const surface *pixels);

/* Waits for the caller's work that may be writing or reading these buffers. */
cudaError_t dcti_cuda_await(const cuda_context *cuda, const void *const *buffers, size_t count);

queue dcti_cuda_start(cuda_context *cuda, void *stream);
/* Ends a stage, for the profile. */
void dcti_cuda_mark(cuda_context *cuda, queue *to, const char *name);

void dcti_make_device_tables(const tables *rules, device_tables *result);

/* These run inside the context. */
dctile_status dcti_cuda_encode_setup(cuda_context *cuda, const encode_plan *plan,
                                     const uint8_t *header, size_t batch);
dctile_status dcti_cuda_decode_setup(cuda_context *cuda, const frame_grid *grid, size_t batch);
/* These two lay a workspace out, and the encoder's constants go to it on the context's stream. */
cudaError_t dcti_cuda_place_encoder(cuda_context *cuda, cuda_encoder *encoder,
                                    const encode_plan *plan, const uint8_t *header, size_t batch);
cudaError_t dcti_cuda_place_decoder(const cuda_context *cuda, cuda_decoder *decoder,
                                    const frame_grid *grid, size_t batch);
dctile_status dcti_cuda_enqueue_encode(cuda_context *cuda, const cuda_encoder *encoder,
                                       const encode_set *set, int frames, void *stream);
/* `sizes` is NULL, or the bytes that each frame has. */
dctile_status dcti_cuda_enqueue_decode(cuda_context *cuda, const cuda_decoder *decoder,
                                       const decode_set *set, int frames, const frame_batch *input,
                                       const uint64_t *sizes, void *stream);
dctile_status dcti_cuda_enqueue_transform(cuda_context *cuda, const transform_call *call,
                                          void *stream);
dctile_status dcti_cuda_encode(cuda_context *cuda, const encode_call *call);
dctile_status dcti_cuda_decode(cuda_context *cuda, const decode_call *call);
dctile_status dcti_cuda_transform(cuda_context *cuda, const transform_call *call);

#endif
