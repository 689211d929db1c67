/* A context of the library that codes frame slots and explains its failures. */
#ifndef DCTILE_PIPELINE_CODER_H
#define DCTILE_PIPELINE_CODER_H

#include "frame_slot.h"
#include "tools/options/options.h"

/* Start from {0}. */
typedef struct coder {
    dctile_context *context;
    const char *cause; /* why it did not open on CUDA, or NULL */
    picture set_up;    /* the format and metadata of the last set-up, without samples */
    size_t bound;      /* of a frame under that set-up; 0 before the first */
    uint64_t max_memory, set_up_memory; /* for the next frame, and in that set-up */
} coder;

dctile_status coder_open(coder *worker, const settings *chosen, dctile_backend backend, int threads,
                         problem *why);
void coder_close(coder *worker);

/* Codes `frame` into slot->coded. The set-up is repeated only when the frame calls for it. */
dctile_status coder_encode(coder *worker, const settings *chosen, const picture *frame,
                           frame_slot *slot, problem *why);

/* Decodes slot->coded into slot->pixels. Concealed damage is reported, and is DCTILE_OK. */
dctile_status coder_decode(coder *worker, const settings *chosen, dctile_layout layout,
                           frame_slot *slot, problem *why);

/* Records a status with the name and number of its frame, and returns it. */
dctile_status frame_fault(const frame_slot *slot, dctile_status status, const char *detail,
                          problem *why);

/* The same for the status of the coder's last call, with CUDA's own words if it failed. */
dctile_status coder_fault(const coder *worker, const frame_slot *slot, dctile_status status,
                          const char *detail, problem *why);

/* Whether the GPU, rather than the frame, may be at fault: it may be absent, or full. */
bool is_device_fault(dctile_status status);

/* Such as "768x512 rgb24". */
typedef struct shape_text {
    char text[48];
} shape_text;
shape_text describe_shape(const dctile_shape *shape);

#endif
