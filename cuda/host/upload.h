/* The way of coded frames from the host to the device, in a blocking call. */
#ifndef DCTILE_CUDA_HOST_UPLOAD_H
#define DCTILE_CUDA_HOST_UPLOAD_H

#include "base/buffer.h"
#include "cuda/host/errand.h"

typedef struct upload {
    dctile_bytes bytes;
    byte_buffer indexed; /* holds them, if zlib packed the original; the caller frees it */
    uint64_t size;       /* of the original */
    size_t offset;       /* in the context's `bytes` */
} upload;

dctile_status dcti_prepare_upload(const cuda_context *cuda, const decode_plan *plan,
                                  dctile_bytes frame, upload *result);

/* Gives each its offset, and makes room for all. */
void dcti_place_uploads(errand *run, upload *uploads, size_t count);

/* Enqueues the copies. `meanwhile`, unless NULL, runs once on some thread, and must not call CUDA.
 */
void dcti_send_uploads(errand *run, const upload *uploads, size_t count,
                       void (*meanwhile)(void *argument), void *argument);

#endif
