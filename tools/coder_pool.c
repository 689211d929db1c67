/* The pool of coders, and the forecast behind `--backend auto`. */
#include "coder_pool.h"

#include "progress.h"

#include <math.h>
#include <sched.h>

/* The forecast's rough figures. They steer speed alone, never results. */
static const double CUDA_START_SECONDS = 0.21;
static const double CUDA_FRAME_SECONDS = 3e-4;     /* launches and waits */
static const double CUDA_SAMPLES_PER_SECOND = 5e9; /* the bus, from pageable memory */
static const double CPU_SAMPLES_PER_SECOND = 2e8;  /* a thread's, until a frame has been timed */

enum {
    SLICE_PIXELS = 400000, /* roughly; a slice is what the library gives to one thread */
};

void pool_open(coder_pool *pool, const settings *chosen) {
    bool automatic = chosen->context.backend == DCTILE_BACKEND_AUTO;
    *pool = (coder_pool){.chosen = chosen,
                         .threads = chosen->context.threads,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .returned = PTHREAD_COND_INITIALIZER,
                         .backend = automatic ? DCTILE_BACKEND_CPU : chosen->context.backend,
                         .undecided = automatic};
    cpu_set_t allowed;
    if (!pool->threads)
        pool->threads = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
}

void pool_close(coder_pool *pool) {
    for (int i = 0; i < MAX_CODERS; i++)
        coder_close(&pool->coders[i]);
}

/* The threads that one frame keeps busy. */
static int threads_per_frame(const coder_pool *pool, const dctile_shape *shape) {
    uint64_t slices = ((uint64_t)shape->width * shape->height + SLICE_PIXELS - 1) / SLICE_PIXELS;
    return slices < (uint64_t)pool->threads ? (int)slices : pool->threads;
}

int pool_cpu_coders(const coder_pool *pool, const dctile_shape *shape) {
    int coders = pool->threads / threads_per_frame(pool, shape);
    return coders < MAX_CODERS ? coders : MAX_CODERS;
}

static double count_samples(const dctile_shape *shape) {
    static const double per_pixel[] = {[DCTILE_SAMPLING_GRAY] = 1,
                                       [DCTILE_SAMPLING_RGB] = 3,
                                       [DCTILE_SAMPLING_444] = 3,
                                       [DCTILE_SAMPLING_422] = 2,
                                       [DCTILE_SAMPLING_420] = 1.5};
    return (per_pixel[shape->sampling] + shape->alpha) * shape->width * shape->height;
}

/* A stream of unknown length is expected to last as long again, which at worst wastes one start. */
static bool cuda_repays(const coder_pool *pool, const dctile_shape *shape, uint64_t frames_left) {
    double samples = count_samples(shape);
    double frames = 1 + (double)(frames_left == FRAMES_UNKNOWN ? pool->frames : frames_left);
    double cpu = pool->frames ? samples * pool->seconds / pool->samples
                              : samples / CPU_SAMPLES_PER_SECOND / threads_per_frame(pool, shape);
    double cuda = CUDA_FRAME_SECONDS + samples / CUDA_SAMPLES_PER_SECOND;
    double at_once = fmin(frames, pool_cpu_coders(pool, shape));
    return frames * (cpu / at_once - cuda) > CUDA_START_SECONDS;
}

/* Waits for a coder, and says which back end it must have. */
static int borrow(coder_pool *pool, const dctile_shape *shape, uint64_t frames_left,
                  dctile_backend *backend) {
    pthread_mutex_lock(&pool->lock);
    if (pool->undecided && cuda_repays(pool, shape, frames_left)) {
        pool->undecided = false;
        pool->backend = DCTILE_BACKEND_CUDA;
    }
    while (pool->busy_count >=
           (pool->backend == DCTILE_BACKEND_CUDA ? CUDA_CODERS : pool_cpu_coders(pool, shape)))
        pthread_cond_wait(&pool->returned, &pool->lock);
    int place = 0;
    while (pool->busy[place])
        place++;
    pool->busy[place] = true;
    pool->busy_count++;
    *backend = pool->backend;
    pthread_mutex_unlock(&pool->lock);
    return place;
}

/* Whether the GPU, rather than the frame, is at fault: it may be absent, or full. */
static bool is_device_fault(dctile_status status) {
    return status == DCTILE_ERROR_NO_CUDA || status == DCTILE_ERROR_CUDA ||
           status == DCTILE_ERROR_MEMORY;
}

bool pool_run(coder_pool *pool, coding_step *step, const void *job, frame_slot *slot,
              uint64_t frames_left, problem *why) {
    const dctile_shape shape = *slot_shape(slot);
    for (;;) {
        dctile_backend backend;
        int place = borrow(pool, &shape, frames_left, &backend);
        coder *worker = &pool->coders[place];
        dctile_status status = DCTILE_OK;
        if (!worker->context || dctile_context_backend(worker->context) != backend) {
            coder_close(worker);
            status = coder_open(worker, pool->chosen, backend, why);
        }
        double start = seconds_now();
        if (status == DCTILE_OK)
            status = step(job, worker, slot, why);
        bool retreat = pool->chosen->context.backend == DCTILE_BACKEND_AUTO &&
                       backend == DCTILE_BACKEND_CUDA && is_device_fault(status);

        pthread_mutex_lock(&pool->lock);
        pool->frames++;
        pool->samples += count_samples(&shape);
        pool->seconds += seconds_now() - start;
        if (retreat)
            pool->backend = DCTILE_BACKEND_CPU;
        pool->busy[place] = false;
        pool->busy_count--;
        pthread_cond_broadcast(&pool->returned);
        pthread_mutex_unlock(&pool->lock);
        if (!retreat)
            return status == DCTILE_OK;
    }
}
