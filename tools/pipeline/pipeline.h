/* Reads, codes and writes the frames of one input, overlapped and in order, in bounded memory. */
#ifndef DCTILE_PIPELINE_PIPELINE_H
#define DCTILE_PIPELINE_PIPELINE_H

#include "chooser.h"
#include "source.h"

/* Each of the three steps runs in a thread of its own. */
typedef struct pipeline {
    source *frames;
    chooser *choice;
    uint64_t later_inputs; /* work that follows this input, for the choice of back end */
    int held_frames;       /* that writing keeps a copy of */
    void *job;
    /* NULL, or what sizes the pixels of a frame that has just been read. */
    bool (*prepare)(void *job, frame_slot *slot, problem *why);
    coding_step *code;
    bool (*write)(void *job, const frame_slot *slot, uint64_t frames_left, problem *why);
} pipeline;

/* `first` holds the frame just read, and afterwards nothing. On failure, every frame before the
 * first bad one has been written and none after it. */
bool pipeline_run(const pipeline *stages, frame_slot *first, problem *why);

#endif
