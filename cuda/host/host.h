/* The CUDA back end on the host: it owns the device memory and enqueues the stages. */
#ifndef DCTILE_CUDA_HOST_HOST_H
#define DCTILE_CUDA_HOST_HOST_H

#include <cuda.h>
#include <sys/types.h>

#include "cuda/host/loop.h"

/* What places can reach. */
#define MAX_FRAME_SPACE ((size_t)PLACE_BYTES << 32)

/* Device or pinned memory that grows on demand. */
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

/* Rate control marks at most six stages in each pass of two searches, and for frames that differ
 * several launches of each. */
enum {
    MAX_MARKS = 2 * (2 * 6 * MAX_SEARCH_PASSES + 5)
};

/* A workspace, and the arguments that it has been laid out for. */
typedef struct cuda_encoder {
    device_buffer memory; /* the constants, and then the frames */
    encode_args args;
    const coefficient_weights *weighed; /* the host's copy of the weights that it holds, or NULL */
    launch_loop search;                 /* for a set-up with a byte limit: its later passes */
} cuda_encoder;

typedef struct cuda_decoder {
    device_buffer memory;
    batch_args batch; /* no frames until it has been laid out */
} cuda_decoder;

enum {
    TABLE_SLOTS = 4
};

/* The same for frames that differ; see mixer.c. */
typedef struct cuda_mixer {
    device_buffer memory; /* the table, and then the frames */
    device_buffer tables; /* pinned: one in each slot */
    size_t table_bytes;
    int slots, next;
    cudaEvent_t copied[TABLE_SLOTS];
    void *captured; /* a list of graphs' tables, each after a pointer to the next */
} cuda_mixer;

/* The weights of a plan and of all like it. Size plays no part in them, so a context has few. */
typedef struct known_weights {
    coefficient_weights weights;
    encode_plan plan;
    struct known_weights *next;
} known_weights;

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
    known_weights *weights;
    thread_pool *pool;
    merger merger;

    /* Profiling: an event after each stage of the last call, and one before the first. */
    bool profiles;
    int marks;
    cudaEvent_t events[MAX_MARKS];
    const char *names[MAX_MARKS];

    /* As set up. Captured graphs point into these, so only a set-up changes them. */
    cuda_encoder encoder;
    device_buffer loop_table; /* for its search */
    cuda_decoder decoder;
    cuda_mixer mixed_encoder, mixed_decoder;

    /* For the blocking calls. */
    cuda_encoder own_encoder;
    cuda_decoder own_decoder;
    cuda_mixer own_mixer;
    cudaStream_t stream;
    void *drawing_stream; /* the caller's, or DCTILE_ALL_STREAMS or _NO_STREAM */
    device_buffer pixels, bytes, small;
    device_buffer gathered; /* pinned */
} cuda_context;

/* Every entry of the back end runs between these, in the context's own CUDA context. */
dctile_status dcti_cuda_enter(cuda_context *cuda);
dctile_status dcti_cuda_leave(cuda_context *cuda, dctile_status status);

/* Also records the cause. */
dctile_status dcti_cuda_status(cuda_context *cuda, cudaError_t error);
dctile_status dcti_cuda_count(int *count, cuda_fault *fault);
/* These lose the contents when they grow. */
cudaError_t dcti_cuda_reserve(device_buffer *buffer, size_t bytes);
cudaError_t dcti_cuda_reserve_pinned(device_buffer *buffer, size_t bytes);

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
/* These also say whether all that is in pinned memory. */
bool dcti_cuda_reaches_bytes(const cuda_context *cuda, void *stream, const void *bytes,
                             bool *pinned);
bool dcti_cuda_reaches_planes(const cuda_context *cuda, void *stream, const pixel_planes *pixels,
                              bool *pinned);

/* If pinned pixels can have a copy between two offsets of the workspace, this leads them there and
 * gives the way in. Otherwise that has no planes. */
ferrying dcti_plan_ferry(pixel_planes *pixels, const workspace *space, size_t begin, size_t end);
/* Both take the way in. */
void dcti_bring_pixels(cuda_context *cuda, queue *to, const batch_args *batch, ferrying job);
void dcti_send_pixels(cuda_context *cuda, queue *to, const batch_args *batch, ferrying job);

/* Gives a batch its workspace, after `skip` bytes. After a failure there is room for no frame. */
cudaError_t dcti_place_batch(const cuda_context *cuda, device_buffer *memory, workspace space,
                             size_t batch, size_t skip, const frame_grid *grid, batch_args *result);

static inline surface_room room_at(const workspace *space, size_t offset) {
    return (surface_room){space->base ? space->base + offset : NULL, space->stride, 0};
}

/* Waits for the caller's work that may be writing or reading the buffer. *awaited is the device
 * that the call last waited for, or at first -1. */
cudaError_t dcti_cuda_await(const cuda_context *cuda, const void *buffer, int *awaited);

queue dcti_cuda_start(cuda_context *cuda, void *stream);
/* Ends a stage, for the profile. */
void dcti_cuda_mark(cuda_context *cuda, queue *to, const char *name);

void dcti_make_device_tables(const tables *rules, device_tables *result);

/* Makes them if the context has none for such a plan. NULL without memory. */
const coefficient_weights *dcti_cuda_weights(cuda_context *cuda, const encode_plan *plan);

/* The stages in their order, for arguments that have their workspace. `search` may be NULL. */
encode_args dcti_encode_args(const encode_plan *plan, const uint8_t *header);
void dcti_enqueue_encode_stages(cuda_context *cuda, queue *to, const encode_set *set, bool pinned,
                                const launch_loop *search, encode_args *args);
/* Decodes the units that an encoder has made, and compares them with its pixels. */
void dcti_enqueue_measuring(cuda_context *cuda, queue *to, const encode_plan *plan,
                            const encode_args *args);
void dcti_enqueue_decode_stages(cuda_context *cuda, queue *to, decode_plan plan, surface out,
                                decode_args *args);
/* These give a queue that only loads every stage that a plan, or frames of a shape, could run. */
void dcti_load_encode_stages(cuda_context *cuda, queue *load, const encode_plan *plan);
void dcti_load_decode_stages(cuda_context *cuda, queue *load, const batch_args *batch);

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
