/* Reads, codes and writes the frames of one input, overlapped and in order, in bounded memory. */
#ifndef DCTILE_PIPELINE_PIPELINE_H
#define DCTILE_PIPELINE_PIPELINE_H

#include "coder_pool.h"
#include "source.h"

typedef struct pipeline {
    source *frames;
    coder_pool *pool;
    uint64_t later_inputs; /* work that follows this input, for the choice of back end */
    int held_frames;       /* that writing keeps a copy of */
    void *job;
    coding_step *code; /* runs on several frames at once */
    bool (*write)(void *job, const frame_slot *slot, uint64_t frames_left, problem *why);
} pipeline;

/* `first` holds the frame just read, and afterwards nothing of use. On failure, every frame before
 * the first bad one has been written and none after it. */
bool pipeline_run(const pipeline *stages, frame_slot *first, problem *why);

#endif
