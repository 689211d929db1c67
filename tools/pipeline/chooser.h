/* Holds the one coder, and decides what `--backend auto` means.
 *
 * Every back end gives the same result, so `auto` begins on the CPU and moves to CUDA, between any
 * two batches, once the work ahead will repay CUDA's start. */
#ifndef DCTILE_PIPELINE_CHOOSER_H
#define DCTILE_PIPELINE_CHOOSER_H

#include "coder.h"

typedef struct chooser {
    const settings *chosen;
    coder worker;
    dctile_backend backend; /* for the next batch */
    bool undecided;         /* auto has not yet tried CUDA */
    uint64_t frames;        /* done so far, with their samples and the time of their threads */
    double samples, seconds;
} chooser;

chooser chooser_open(const settings *chosen);
void chooser_close(chooser *choice);

/* Runs a step on the best back end. `frames_left` is how many frames are known to follow these, or
 * FRAMES_UNKNOWN. */
void chooser_run(chooser *choice, coding_step *step, frame_slot *const *slots, int count,
                 uint64_t frames_left, uint64_t max_memory);

#endif
