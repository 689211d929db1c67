/* The one scheduler: a context's threads, and the work that they share.
 *
 * Work comes on two levels. The items of the outer one are frames, and each shares out its slices
 * as work of its own. A free thread takes a slice of the oldest frame that has one, and begins
 * another frame only if none has. So one large frame and many small ones both fill the threads. */
#ifndef DCTILE_BASE_THREADS_H
#define DCTILE_BASE_THREADS_H

#include "base/span.h"

enum {
    MAX_THREADS = 1024,
    MAX_PHASED_ITEMS = 1024,
};

typedef struct thread_pool thread_pool;

/* A pool of so many threads, the caller's included; 0 is one for each processor that it may use.
 * They start when there is work for them, and again in the child of a fork. NULL without memory. */
thread_pool *dcti_open_pool(int threads);
void dcti_close_pool(thread_pool *pool);
int dcti_pool_threads(const thread_pool *pool);

/* A row of items, each of which goes through the same phases. They begin in order. */
typedef struct shared_work {
    span items; /* at most MAX_PHASED_ITEMS, if there are several phases */
    int phases;
    unsigned waits; /* bit p: phase p waits until both neighbours have finished the one before */
    /* The most items to have under way, or 0 for any number. If those all wait for a later one,
     * that begins nonetheless. */
    int most_begun;
    bool outer; /* the items share out work of their own */
    void (*run)(void *argument, int item, int phase);
    void *argument;
} shared_work;

/* Returns when all is done, by the calling thread alone if no other can be started. */
void dcti_share(thread_pool *pool, const shared_work *work);

/* The same for inner work of one phase. */
static inline void share_tasks(thread_pool *pool, int count,
                               void (*run)(void *argument, int item, int phase), void *argument) {
    const shared_work work = {{0, count}, 1, 0, 0, false, run, argument};
    dcti_share(pool, &work);
}

#endif
