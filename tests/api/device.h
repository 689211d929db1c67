/* The asynchronous calls as the tests use them, with real or emulated CUDA. */
#ifndef TESTS_API_DEVICE_H
#define TESTS_API_DEVICE_H

#include "coding.h"

#include <cuda_runtime_api.h>

#define assert_cuda(call) assert_int_equal(call, cudaSuccess)

typedef enum place {
    ON_DEVICE,
    PINNED,
    PLACES
} place;

/* Host memory and its copy where the device can reach it. */
typedef struct mirror {
    void *host, *copy;
    size_t size;
    place where;
} mirror;

/* push() and pull() wait for the whole device, before and after. */
mirror mirror_of(void *host, size_t size, place where);
void push(const mirror *pair);
void pull(const mirror *pair);

void *device_memory(size_t size);
cudaStream_t new_stream(void);
/* For defer(). */
void destroy_stream(void *stream);

/* The buffers of an asynchronous encode, and of a decode of its output. */
typedef struct pipeline {
    canvas image;
    dctile_controls *controls; /* at first they keep the quality of the set-up */
    encoded coded;
    decoded restored;
    dctile_decode_options options;
    mirror pixels, control_copy, bytes, encode_results, output, decode_results;
} pipeline;

/* Sets the context up. The output is padded as `spacing` says. */
pipeline new_pipeline(dctile_context *context, const canvas *image,
                      const dctile_encode_options *encoding, size_t capacity,
                      dctile_decode_options decoding, place where, padding spacing);
dctile_status enqueue_encode(dctile_context *context, const pipeline *line, cudaStream_t stream);
dctile_status enqueue_decode(dctile_context *context, const pipeline *line, cudaStream_t stream);
/* Fetches all that the two calls wrote and compares it with the reference's work on the host's
 * pixels and controls. Every frame must have been coded. */
void assert_pipeline_right(const pipeline *line, const dctile_encode_options *encoding);

#endif
