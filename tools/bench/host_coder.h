/* One frame going through dctile's blocking calls, from and to host memory, on any back end. */
#ifndef BENCH_HOST_CODER_H
#define BENCH_HOST_CODER_H

#include "frames.h"

typedef struct host_coder {
    const frame *source;
    dctile_context *context;
    dctile_controls *controls;
    size_t capacity;
    uint8_t *coded, *decoded;
    dctile_result *results;
    dctile_bytes *frames; /* of the last encode */
} host_coder;

host_coder host_coder_open(const frame *source, const dctile_encode_options *options,
                           dctile_backend backend, int threads);
void host_coder_close(host_coder *coder);

/* Each takes a host_coder, in the way that time_on_host() passes it. */
void host_encode(void *state);
void host_decode(void *state);

#endif
