/* The scheduler of the emulated threads. */
#include "fibres.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum {
    WARP = 32,
    MAX_THREADS = 1024,
    /* No multiple of a page, or the tops of all stacks would compete for one set of the cache. */
    STACK_BYTES = 132 * 1024 + 320
};

/* For the switches, which would take much of a sanitized run and hold nothing of the product. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

typedef enum waiting {
    AT_WARP = 1,
    AT_BLOCK,
    FINISHED
} waiting;

typedef struct fibre {
    void *resume[5]; /* for __builtin_setjmp */
    waiting state;
    uint64_t value;
} fibre;

uint3 threadIdx, blockIdx, blockDim, gridDim;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fibre fibres[MAX_THREADS], scheduler;
static char stacks[MAX_THREADS][STACK_BYTES] __attribute__((aligned(64)));
static unsigned started;
static void (*kernel)(void *argument);
static void *kernel_argument;
static uint64_t warp_values[WARP];
static int block_count;
/* The way in which the lanes of the running warp take turns, and the one whose turn is last. */
static int lane_step;
static unsigned last_thread;

/* swapcontext() makes a system call each time, so it only starts a fibre. The sanitizers must not
 * see these jumps: they would take them for the unwinding of one stack. */
__attribute__((noinline)) UNCHECKED static void jump(fibre *to) {
    __builtin_longjmp(to->resume, 1);
}

__attribute__((noinline)) UNCHECKED static void switch_fibre(fibre *from, fibre *to) {
    void (*volatile go)(fibre *) = jump;
    if (!__builtin_setjmp(from->resume))
        go(to);
}

/* Hands over to the next lane itself: a detour through the scheduler would double the switches. */
__attribute__((always_inline)) UNCHECKED static inline void wait_at(waiting state, uint64_t value) {
    fibre *self = &fibres[threadIdx.x];
    self->state = state;
    self->value = value;
    fibre *next = &scheduler;
    if (threadIdx.x != last_thread) {
        threadIdx.x += lane_step;
        next = &fibres[threadIdx.x];
    }
    switch_fibre(self, next);
}

UNCHECKED const uint64_t *meet_warp(uint64_t value) {
    wait_at(AT_WARP, value);
    return warp_values;
}

UNCHECKED int meet_block(int value) {
    wait_at(AT_BLOCK, value != 0);
    return block_count;
}

UNCHECKED static void fibre_main(void) {
    for (;;) {
        wait_at(FINISHED, 0);
        kernel(kernel_argument);
    }
}

__attribute__((noinline)) UNCHECKED static void start_fibre(unsigned thread) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[thread], .ss_size = STACK_BYTES};
    makecontext(&context, fibre_main, 0);
    threadIdx.x = last_thread = thread;
    if (!__builtin_setjmp(scheduler.resume))
        setcontext(&context);
}

UNCHECKED static void require(bool agreed, const char *barrier) {
    if (agreed)
        return;
    (void)fprintf(stderr, "emulation: threads of block (%u, %u, %u) part ways at a %s barrier\n",
                  blockIdx.x, blockIdx.y, blockIdx.z, barrier);
    abort();
}

/* Runs a warp until it waits for the block or ends. */
UNCHECKED static waiting run_warp(unsigned warp, bool reverse) {
    fibre *lanes = &fibres[warp * WARP];
    lane_step = reverse ? -1 : 1;
    last_thread = warp * WARP + (reverse ? 0 : WARP - 1);
    do {
        threadIdx.x = warp * WARP + (reverse ? WARP - 1 : 0);
        switch_fibre(&scheduler, &fibres[threadIdx.x]);
        for (unsigned lane = 0; lane < WARP; lane++) {
            require(lanes[lane].state == lanes[0].state, "warp");
            warp_values[lane] = lanes[lane].value;
        }
    } while (lanes[0].state == AT_WARP);
    return lanes[0].state;
}

static void run_block(bool reverse) {
    const unsigned warps = blockDim.x / WARP;
    for (unsigned finished = 0; finished == 0;) {
        for (unsigned i = 0; i < warps; i++)
            finished += run_warp(reverse ? warps - 1 - i : i, reverse) == FINISHED;
        require(finished == 0 || finished == warps, "block");
        block_count = 0;
        for (unsigned thread = 0; thread < blockDim.x; thread++)
            block_count += (int)fibres[thread].value;
    }
}

void run_grid(uint3 grid, unsigned threads, void (*body)(void *argument), void *argument) {
    const bool reverse = getenv("DCTILE_EMULATION_REVERSE");
    const uint64_t blocks = (uint64_t)grid.x * grid.y * grid.z;
    pthread_mutex_lock(&lock);
    while (started < threads)
        start_fibre(started++);
    kernel = body;
    kernel_argument = argument;
    gridDim = grid;
    blockDim = (uint3){threads, 1, 1};
    for (uint64_t turn = 0; turn < blocks; turn++) {
        const uint64_t block = reverse ? blocks - 1 - turn : turn;
        blockIdx = (uint3){(unsigned)(block % grid.x), (unsigned)(block / grid.x % grid.y),
                           (unsigned)(block / grid.x / grid.y)};
        run_block(reverse);
    }
    pthread_mutex_unlock(&lock);
}
