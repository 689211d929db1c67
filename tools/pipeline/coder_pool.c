/* The pool of coders, and the forecast behind `--backend auto`. */
#include "coder_pool.h"

#include "progress.h"

#include <math.h>

/* The forecast's rough figures. They steer speed alone, never results. */
static const double CUDA_START_SECONDS = 0.21;
static const double CUDA_FRAME_SECONDS = 3e-4;     /* launches and waits */
static const double CUDA_SAMPLES_PER_SECOND = 5e9; /* the bus, from pageable memory */
static const double CPU_SAMPLES_PER_SECOND = 2e8;  /* a thread's, until a frame has been timed */

enum {
    CUDA_CODERS = 2, /* one frame crosses the bus while another is coded */
};

void pool_open(coder_pool *pool, const settings *chosen) {
    bool automatic = chosen->context.backend == DCTILE_BACKEND_AUTO;
    *pool = (coder_pool){.chosen = chosen,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .returned = PTHREAD_COND_INITIALIZER,
                         .backend = automatic ? DCTILE_BACKEND_CPU : chosen->context.backend,
                         .undecided = automatic,
                         .plan = {.coders = 1, .threads = chosen->context.threads}};
}

void pool_close(coder_pool *pool) {
    for (int i = 0; i < MAX_CODERS; i++)
        coder_close(&pool->coders[i]);
}

dctile_backend pool_backend(coder_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    dctile_backend backend = pool->backend;
    pthread_mutex_unlock(&pool->lock);
    return backend;
}

budget pool_budget(coder_pool *pool, const frame_load *frame, bool alone, bool more) {
    budget plan =
        alone ? budget_for_one(frame, pool->chosen, more) : budget_for_clip(frame, pool->chosen);
    plan.backend = pool_backend(pool);
    /* The limit is not for CUDA. The coders keep their shares, in case they return to the CPU. */
    if (plan.backend == DCTILE_BACKEND_CUDA && !alone) {
        plan.lanes = CUDA_CODERS + IO_LANES;
        plan.raw_bytes = plan.coded_bytes = UINT64_MAX;
    }
    return plan;
}

void pool_follow(coder_pool *pool, const budget *plan) {
    const int kept = plan->threads == pool->plan.threads ? plan->coders : 0;
    pool->plan = *plan;
    for (int i = kept; i < MAX_CODERS && plan->backend != DCTILE_BACKEND_CUDA; i++)
        coder_close(&pool->coders[i]);
}

/* A stream of unknown length is expected to last as long again, which at worst wastes one start. */
static bool cuda_repays(const coder_pool *pool, const dctile_shape *shape, uint64_t frames_left) {
    double samples = count_samples(shape);
    double frames = 1 + (double)(frames_left == FRAMES_UNKNOWN ? pool->frames : frames_left);
    double cpu = pool->frames ? samples * pool->seconds / pool->samples
                              : samples / CPU_SAMPLES_PER_SECOND /
                                    threads_per_frame(pool->chosen->context.threads, shape);
    double cuda = CUDA_FRAME_SECONDS + samples / CUDA_SAMPLES_PER_SECOND;
    double at_once = fmin(frames, frames_at_once(pool->chosen->context.threads, shape));
    return frames * (cpu / at_once - cuda) > CUDA_START_SECONDS;
}

loan pool_borrow(coder_pool *pool, const dctile_shape *shape, uint64_t frames_left) {
    pthread_mutex_lock(&pool->lock);
    if (pool->undecided && cuda_repays(pool, shape, frames_left)) {
        pool->undecided = false;
        pool->backend = DCTILE_BACKEND_CUDA;
    }
    while (pool->busy_count >=
           (pool->backend == DCTILE_BACKEND_CUDA ? CUDA_CODERS : pool->plan.coders))
        pthread_cond_wait(&pool->returned, &pool->lock);
    int place = 0;
    while (pool->busy[place])
        place++;
    pool->busy[place] = true;
    pool->busy_count++;
    loan lent = {place, pool->backend};
    pthread_mutex_unlock(&pool->lock);
    return lent;
}

void pool_return(coder_pool *pool, loan lent) {
    pthread_mutex_lock(&pool->lock);
    pool->busy[lent.place] = false;
    pool->busy_count--;
    pthread_cond_broadcast(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
}

/* The first coder to return to the CPU says why, unless there is no GPU at all. */
static void return_to_cpu(coder_pool *pool, const char *cause) {
    pthread_mutex_lock(&pool->lock);
    if (pool->backend == DCTILE_BACKEND_CUDA && cause)
        report("warning: going on without the GPU: %s", cause);
    pool->backend = DCTILE_BACKEND_CPU;
    pthread_mutex_unlock(&pool->lock);
}

bool pool_code(coder_pool *pool, loan lent, coding_step *step, const void *job, frame_slot *slot,
               problem *why) {
    const dctile_shape shape = *slot_shape(slot);
    coder *worker = &pool->coders[lent.place];
    for (dctile_backend backend = lent.backend;; backend = DCTILE_BACKEND_CPU) {
        const bool may_retreat =
            pool->chosen->context.backend == DCTILE_BACKEND_AUTO && backend == DCTILE_BACKEND_CUDA;
        dctile_status status = DCTILE_OK;
        if (!worker->context || dctile_context_backend(worker->context) != backend) {
            coder_close(worker);
            status = coder_open(worker, pool->chosen, may_retreat ? DCTILE_BACKEND_AUTO : backend,
                                pool->plan.threads, why);
        }
        const bool on_cpu =
            status == DCTILE_OK && dctile_context_backend(worker->context) == DCTILE_BACKEND_CPU;
        if (may_retreat && on_cpu)
            return_to_cpu(pool, worker->cause);
        worker->max_memory = pool->plan.coder_bytes;
        double start = seconds_now();
        if (status == DCTILE_OK)
            status = step(job, worker, slot, why);
        const bool retreat = may_retreat && !on_cpu && is_device_fault(status);
        if (retreat)
            return_to_cpu(pool, why->text);

        pthread_mutex_lock(&pool->lock);
        pool->frames++;
        pool->samples += count_samples(&shape);
        pool->seconds += seconds_now() - start;
        pthread_mutex_unlock(&pool->lock);
        if (!retreat)
            return status == DCTILE_OK;
    }
}
