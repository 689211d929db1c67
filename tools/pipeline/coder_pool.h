/* Lends coders to threads, and decides what `--backend auto` means.
 *
 * Every back end gives the same result, so `auto` begins on the CPU and moves to CUDA, between any
 * two frames, once the work ahead will repay CUDA's start. */
#ifndef DCTILE_PIPELINE_CODER_POOL_H
#define DCTILE_PIPELINE_CODER_POOL_H

#include "budget.h"
#include "coder.h"

#include <pthread.h>

typedef struct coder_pool {
    const settings *chosen;
    pthread_mutex_t lock;
    pthread_cond_t returned;
    dctile_backend backend; /* for the next frame */
    bool undecided;         /* auto has not yet tried CUDA */
    budget plan;
    int busy_count;
    bool busy[MAX_CODERS];
    coder coders[MAX_CODERS];
    uint64_t frames; /* done so far, with their samples and the time that they took */
    double samples, seconds;
} coder_pool;

typedef dctile_status coding_step(const void *job, coder *worker, frame_slot *slot, problem *why);

void pool_open(coder_pool *pool, const settings *chosen);
void pool_close(coder_pool *pool);

/* The back end of the next frame. */
dctile_backend pool_backend(coder_pool *pool);

/* The budget for frames like this one on that back end, or for this one `alone`. */
budget pool_budget(coder_pool *pool, const frame_load *frame, bool alone, bool more);

/* Keeps to a budget from now on. No coder may be out. Until then there is one, without a limit. */
void pool_follow(coder_pool *pool, const budget *plan);

typedef struct loan {
    int place;
    dctile_backend backend;
} loan;

/* Waits for a free coder. `frames_left` is how many frames are known to follow, or FRAMES_UNKNOWN.
 * These three may be called from any thread. */
loan pool_borrow(coder_pool *pool, const dctile_shape *shape, uint64_t frames_left);
bool pool_code(coder_pool *pool, loan lent, coding_step *step, const void *job, frame_slot *slot,
               problem *why);
void pool_return(coder_pool *pool, loan lent);

#endif
