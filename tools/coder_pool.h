/* Lends coders to threads, and decides what `--backend auto` means.
 *
 * Every back end gives the same result, so `auto` begins on the CPU and moves to CUDA, between any
 * two frames, once the work ahead will repay CUDA's start. */
#ifndef DCTILE_TOOLS_CODER_POOL_H
#define DCTILE_TOOLS_CODER_POOL_H

#include "coder.h"

#include <pthread.h>

enum {
    MAX_CODERS = 32,
    CUDA_CODERS = 2, /* one frame crosses the bus while another is coded */
};

typedef struct coder_pool {
    const settings *chosen;
    int threads;
    pthread_mutex_t lock;
    pthread_cond_t returned;
    dctile_backend backend; /* for the next frame */
    bool undecided;         /* auto has not yet tried CUDA */
    int busy_count;
    bool busy[MAX_CODERS];
    coder coders[MAX_CODERS];
    uint64_t frames; /* done so far, with their samples and the time that they took */
    double samples, seconds;
} coder_pool;

typedef dctile_status coding_step(const void *job, coder *worker, frame_slot *slot, problem *why);

void pool_open(coder_pool *pool, const settings *chosen);
void pool_close(coder_pool *pool);

/* How many frames of this shape the CPU should code at once. */
int pool_cpu_coders(const coder_pool *pool, const dctile_shape *shape);

/* Runs a step with a free coder, from any thread. `frames_left` is how many frames are known to
 * follow, or FRAMES_UNKNOWN. */
bool pool_run(coder_pool *pool, coding_step *step, const void *job, frame_slot *slot,
              uint64_t frames_left, problem *why);

#endif
