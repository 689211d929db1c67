/* A CPU context's working memory, and how it keeps within max_memory.
 *
 * Tasks borrow buffers and return them for the next task. A buffer costs only the pages that have
 * been written, and the store counts those. Over the limit, idle buffers give their pages back.
 *
 * A decoder knows from the directories what its slices need, and begins only as many as fit. An
 * encoder finds out as it goes: it claims memory as a slice turns out to need it, and waits while
 * other slices hold too much. Either way, dense frames run on fewer threads. */
#ifndef DCTILE_CPU_SCRATCH_H
#define DCTILE_CPU_SCRATCH_H

#include <pthread.h>

#include "base/buffer.h"

/* Buffers are kept by their use, so that each comes back to work of its own size. */
typedef enum scratch_kind {
    SCRATCH_CLAIMED, /* a slice being encoded: room for the most, but it counts as it claims */
    SCRATCH_CODED,
    SCRATCH_SECTIONS,
    SCRATCH_UNITS,
    SCRATCH_SURFACES,
    SCRATCH_RESIZING,
    SCRATCH_KINDS
} scratch_kind;

typedef struct scratch_buffer {
    byte_buffer bytes;
    size_t counted; /* that may have been written */
    size_t settled; /* of those, the most that a claimant has really needed */
    scratch_kind kind;
    struct scratch_buffer *next;
} scratch_buffer;

typedef struct scratch_store {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    scratch_buffer *idle[SCRATCH_KINDS];
    uint64_t limit;           /* or 0 */
    uint64_t for_output;      /* what drained bytes may still take off the limit */
    uint64_t counted, in_use; /* of all buffers, and of those that are lent */
    int claimants;            /* that are lent and not waiting */
} scratch_store;

#define EMPTY_STORE {.lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER}

/* Between calls. */
static inline void dcti_set_limit(scratch_store *store, uint64_t limit, uint64_t for_output) {
    store->limit = limit;
    store->for_output = for_output;
}

/* A buffer of `size` bytes, or NULL without memory. It never waits. */
scratch_buffer *dcti_borrow(scratch_store *store, scratch_kind kind, size_t size);

/* Waits until a claimed buffer may have so many bytes written. One claimant always goes on, so the
 * limit is passed by at most one. */
void dcti_claim(scratch_store *store, scratch_buffer *buffer, size_t bytes);

/* The last claim, which is exact. It gives up what earlier ones had forecast in vain. */
void dcti_settle(scratch_store *store, scratch_buffer *buffer, size_t bytes);

/* The buffer may be NULL. */
void dcti_return(scratch_store *store, scratch_buffer *buffer);

/* Copies a buffer to the caller's output and returns it. If `more` bytes would not fit beside what
 * the store holds, its pages go back as they are copied. */
void dcti_drain(scratch_store *store, scratch_buffer *buffer, uint8_t *to, uint64_t more);

void dcti_free_store(scratch_store *store);

#endif
