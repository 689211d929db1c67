/* The back end of the WebAssembly build: the CPU's, on one thread, and with only the stages that
 * decode to a picture. It stands in for cpu/backend.c, base/threads.c and base/buffer.c. A module
 * lasts as long as its context, so nothing here frees. */
#include "cpu/context.h"
#include "cpu/vector/vector.h"

struct thread_pool {
    int threads;
};

thread_pool *dcti_open_pool(int threads) {
    static thread_pool alone = {1};
    (void)threads;
    return &alone;
}

void dcti_close_pool(thread_pool *pool) {
    (void)pool;
}

int dcti_pool_threads(const thread_pool *pool) {
    return pool->threads;
}

/* A phase that waits for its neighbours runs one item behind the phase before. */
void dcti_share(thread_pool *pool, const shared_work *work) {
    (void)pool;
    for (int first = work->items.begin; first < work->items.end + work->phases; first++)
        for (int phase = 0, item = first; phase < work->phases; phase++) {
            item -= (int)(work->waits >> phase & 1);
            if (item >= work->items.begin && item < work->items.end)
                work->run(work->argument, item, phase);
        }
}

/* A module's memory never shrinks. */
void dcti_discard(const void *data, size_t size) {
    (void)data, (void)size;
}

static void close_cpu(void *self) {
    (void)self;
}

dctile_status dcti_cpu_open(const dctile_context_options *options, const tables *shared,
                            thread_pool *pool, const backend **calls, void **self) {
    static const backend decoding = {.close = close_cpu, .decode = dcti_cpu_decode};
    static const cpu_stages stages = {VECTOR_DECODING_STAGES};
    static shortcuts lookup;
    static cpu_context cpu;
    (void)options;
    dcti_make_shortcuts(shared, &lookup);
    cpu = (cpu_context){&stages, shared, &lookup, pool, .store = EMPTY_STORE};
    *calls = &decoding;
    *self = &cpu;
    return DCTILE_OK;
}
