/* Frames going through dctile's asynchronous calls: a context, a stream and rotating buffers. */
#ifndef BENCH_RIG_H
#define BENCH_RIG_H

#include "device.h"
#include "job.h"

typedef enum placement {
    ON_DEVICE,
    PINNED_DIRECT, /* the kernels read and write pinned host memory */
    PINNED_STAGED, /* copies carry whatever has a size that the host knows; for single frames */
} placement;

typedef struct rig_options {
    dctile_encode_options encode;
    dctile_decode_options decode;
    placement place;
    size_t slots;
    bool profile;
} rig_options;

typedef struct rig {
    workload encode, decode;
    subject row; /* describes what is coded; rig_check() completes it */

    const frame *source;
    rig_options options;
    dctile_context *context;
    dctile_geometry output;
    size_t capacity;
    ring pixels, coded, decoded, encode_results, decode_results;
    ring staged_pixels, staged_coded;
} rig;

/* On the device, decoding whole frames, with enough slots to miss the cache. */
rig_options rig_options_for(const job *task, dctile_encode_options encode);

/* Encodes and decodes each slot once. */
rig *rig_open(const job *task, const rig_options *options);

/* Waits, ends the program if the last encode or decode failed, and measures the size and the PSNR
 * of what the calls left behind. Returns the row. */
subject rig_check(rig *self);

void rig_close(rig *self);

#endif
