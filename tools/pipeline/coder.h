/* A context of the library that codes batches of frame slots and explains its failures. */
#ifndef DCTILE_PIPELINE_CODER_H
#define DCTILE_PIPELINE_CODER_H

#include "frame_slot.h"
#include "tools/options/options.h"

enum {
    MAX_BATCH = 64
};

/* Start from {0}. */
typedef struct coder {
    const settings *chosen;
    dctile_context *context;
    const char *cause;   /* why it did not open on CUDA, or NULL */
    uint64_t max_memory; /* for the next batch */
} coder;

dctile_status coder_open(coder *worker, const settings *chosen, dctile_backend backend,
                         problem *why);
void coder_close(coder *worker);

/* Works on up to MAX_BATCH slots, and leaves a status in each. */
typedef void coding_step(const coder *worker, frame_slot *const *slots, int count);

/* From the slots' pixels to their coded bytes. */
coding_step coder_encode;

/* Back again, into pixels that size_for_decoding() has sized. Concealed damage is reported, and is
 * DCTILE_OK. */
coding_step coder_decode;

/* Gives a slot's pixels the format and the metadata that its frame decodes to in this layout, at
 * this depth or 0 for its own. */
bool size_for_decoding(const settings *chosen, dctile_layout layout, uint32_t depth,
                       frame_slot *slot, problem *why);

/* Records a status with the name and number of its frame, and returns it. */
dctile_status frame_fault(const frame_slot *slot, dctile_status status, const char *detail,
                          problem *why);

/* The same in the slot itself, for the coder's last call, with CUDA's own words if it failed. */
void coder_settle(const coder *worker, frame_slot *slot, dctile_status status, const char *detail);

/* Whether the GPU, rather than the frame, may be at fault: it may be absent, or full. */
bool is_device_fault(dctile_status status);

/* Such as "768x512 rgb24". */
typedef struct shape_text {
    char text[48];
} shape_text;
shape_text describe_shape(const dctile_shape *shape);

#endif
