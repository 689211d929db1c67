/* Shares out the memory that the tool may use on the CPU: three raw frames and 64 MB. */
#ifndef DCTILE_PIPELINE_BUDGET_H
#define DCTILE_PIPELINE_BUDGET_H

#include "frame_slot.h"
#include "tools/options/options.h"

enum {
    MAX_CODERS = 32,
    IO_LANES = 2, /* beyond those that code: one reading, one writing */
    MAX_LANES = MAX_CODERS + IO_LANES,
};

/* A lane holds one frame, from reading to writing. A coder is a context of the library. */
typedef struct budget {
    dctile_backend backend; /* that it was made for */
    int lanes, coders;
    int threads;                     /* of each coder */
    uint64_t raw_bytes, coded_bytes; /* the most that a lane may keep */
    uint64_t coder_bytes;            /* max_memory for each coder */
} budget;

/* What a budget goes by. */
typedef struct frame_load {
    dctile_shape shape;
    uint64_t raw_bytes, coded_bytes, metadata_bytes;
    int held_frames; /* beside those in the lanes */
    bool decodes, filtered;
} frame_load;

frame_load measure_load(const frame_slot *slot);

double count_samples(const dctile_shape *shape);

/* How many of `threads` one frame keeps busy. */
int threads_per_frame(int threads, const dctile_shape *shape);

/* How many frames it takes to keep them all busy. */
int frames_at_once(int threads, const dctile_shape *shape);

/* For this frame alone, or with more to come after it. */
budget budget_for_one(const frame_load *frame, const settings *chosen, bool more);

/* For as many frames like this one as keep the threads busy and fit. Any of them may turn out to
 * be noise, which then costs speed and no more memory. */
budget budget_for_clip(const frame_load *frame, const settings *chosen);

#endif
