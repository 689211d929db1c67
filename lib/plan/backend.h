/* What the API asks of a back end. Arguments have been checked by the time they arrive. */
#ifndef DCTILE_PLAN_BACKEND_H
#define DCTILE_PLAN_BACKEND_H

#include "base/threads.h"
#include "core/tables.h"
#include "plan/encode_plan.h"

/* A set is frames of one format, evenly spaced in memory. A call on dctile_pixels is one set of
 * many frames, and a call on pictures is many sets of one frame. */
typedef struct encode_set {
    const encode_plan *plan;
    const uint8_t *header; /* with the metadata; what varies by frame is still to be stamped */
    pixel_planes pixels;
    const dctile_controls *controls;
    uint8_t *output;
    size_t capacity; /* of each frame */
    dctile_result *results;
    dctile_status refusal; /* in an asynchronous call: report this, and read no other member */
} encode_set;

typedef struct encode_call {
    const encode_set *sets;
    int count, frames; /* the sets, and the frames in each */
    bool is_set_up;    /* the one set has the plan of the last set-up */
    uint64_t max_memory;
} encode_call;

typedef struct decode_set {
    decode_plan plan;
    pixel_planes pixels;
    const dctile_bytes *frames; /* NULL where the call has a frame_batch */
    dctile_result *results;
    dctile_status refusal; /* as above */
} decode_set;

typedef struct decode_call {
    const decode_set *sets;
    int count, frames;
    uint64_t max_memory;
} decode_call;

/* The frames of an asynchronous decode. */
typedef struct frame_batch {
    const uint8_t *input;
    size_t capacity;
    const uint64_t *offsets;
} frame_batch;

/* What asynchronous calls on pictures of any sizes may hold. */
typedef struct mixed_limits {
    size_t count;
    uint64_t tiles;  /* of the first planes */
    size_t metadata; /* the bytes that headers take for it */
    bool has_byte_limit, has_psnr;
} mixed_limits;

/* A header takes less than this up to its slice table, but for the bytes of its metadata. */
enum {
    PLAIN_HEADER_BYTES = 320
};

typedef struct transform_call {
    dctile_transform_options options;
    dctile_floats input, output;
} transform_call;

/* A blocking call returns the status of the call as a whole, and leaves each frame's in its result.
 * The entries from encode_setup on are NULL in a back end without streams. */
typedef struct backend {
    void (*close)(void *self);
    dctile_status (*encode)(void *self, const encode_call *call);
    dctile_status (*decode)(void *self, const decode_call *call);
    dctile_status (*transform)(void *self, const transform_call *call);
    dctile_status (*encode_setup)(void *self, const encode_plan *plan, const uint8_t *header,
                                  size_t batch);
    dctile_status (*decode_setup)(void *self, const frame_grid *grid, size_t batch);
    dctile_status (*encode_async)(void *self, const encode_call *call, void *stream);
    dctile_status (*decode_async)(void *self, const decode_call *call, const frame_batch *frames,
                                  void *stream);
    dctile_status (*mixed_encode_setup)(void *self, const mixed_limits *limits,
                                        const encode_plan *samples);
    dctile_status (*mixed_decode_setup)(void *self, const mixed_limits *limits);
    dctile_status (*mixed_encode_async)(void *self, const encode_call *call, void *stream);
    dctile_status (*mixed_decode_async)(void *self, const decode_call *call, void *stream);
    dctile_status (*transform_async)(void *self, const transform_call *call, void *stream);
    size_t (*stage_times)(void *self, dctile_stage_time *times, size_t capacity);
    const char *(*cause)(const void *self);
    void (*wait_for_stream)(void *self, void *stream);
} backend;

/* Why CUDA did not open. */
typedef struct cuda_fault {
    const char *cause; /* constant text */
    bool absent;       /* the build or the machine has no CUDA, which is nothing to remark on */
} cuda_fault;

/* `shared` and `pool` outlive the back end. After a failure, close() frees what *self has so far.
 */
dctile_status dcti_cpu_open(const dctile_context_options *options, const tables *shared,
                            thread_pool *pool, const backend **calls, void **self);
dctile_status dcti_cuda_open(const dctile_context_options *options, const tables *shared,
                             thread_pool *pool, const backend **calls, void **self,
                             cuda_fault *fault);

/* Pinned memory, from a back end that dcti_cuda_open() gave. */
dctile_status dcti_cuda_host_alloc(void *self, size_t size, void **memory);
void dcti_cuda_host_free(void *self, void *memory);

/* The device memory that a set-up takes. These need no GPU, nor a build with CUDA. */
size_t dcti_cuda_encode_bytes(const encode_plan *plan, size_t batch);
size_t dcti_cuda_decode_bytes(const frame_grid *grid, size_t batch);

#endif
