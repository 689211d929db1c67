/* A lane is a thread with one slot. It reads a frame, codes it, waits for that frame's turn, and
 * writes it. One lane reads at a time and one writes, so the stages overlap without queues. */
#include "pipeline.h"

enum {
    IO_LANES = 2, /* beyond those that code: one reading, one writing */
    MAX_LANES = MAX_CODERS + IO_LANES,
    SPARE_BYTES = 40 << 20, /* for lanes, of the 64 MB that the tool may use beyond three frames */
    LANE_OVERHEAD = 1 << 20,
};

typedef struct run {
    const pipeline *stages;
    pthread_mutex_t reading; /* guards the source, next_ticket and ended */
    uint64_t next_ticket;
    bool ended;
    pthread_mutex_t writing; /* guards the rest */
    pthread_cond_t turned;
    uint64_t turn;
    bool failed;
    problem *why;
} run;

static bool code_frame(const pipeline *stages, frame_slot *slot, uint64_t left, problem *why) {
    uint64_t ahead = left == FRAMES_UNKNOWN ? left : left + stages->later_inputs;
    return pool_run(stages->pool, stages->code, stages->job, slot, ahead, why);
}

static bool write_frame(const pipeline *stages, const frame_slot *slot, uint64_t left,
                        problem *why) {
    return slot->lost || stages->write(stages->job, slot, left, why);
}

/* Takes one frame through all three stages. False when there is no more to do. */
static bool carry_frame(run *shared, frame_slot *slot) {
    const pipeline *stages = shared->stages;
    problem why;
    pthread_mutex_lock(&shared->reading);
    bool stopped = shared->ended || atomic_load(&stages->frames->cancel);
    read_result result = stopped ? READ_END : source_next(stages->frames, slot, &why);
    shared->ended = result != READ_FRAME;
    uint64_t ticket = shared->next_ticket++;
    uint64_t left = source_frames_left(stages->frames);
    pthread_mutex_unlock(&shared->reading);
    if (result == READ_END)
        return false;

    bool good = result == READ_FRAME && code_frame(stages, slot, left, &why);

    pthread_mutex_lock(&shared->writing);
    while (shared->turn != ticket)
        pthread_cond_wait(&shared->turned, &shared->writing);
    if (!shared->failed && !(good && write_frame(stages, slot, left, &why))) {
        shared->failed = true;
        *shared->why = why;
        atomic_store(&stages->frames->cancel, true);
    }
    shared->turn++;
    pthread_cond_broadcast(&shared->turned);
    pthread_mutex_unlock(&shared->writing);
    return true;
}

static void *run_lane(void *shared) {
    frame_slot slot = {0};
    while (carry_frame(shared, &slot))
        continue;
    slot_free(&slot);
    return NULL;
}

/* As many as keep the coders busy and, on the CPU, fit in memory. A frame's bytes count twice,
 * since the library holds a copy while it codes. */
static size_t count_lanes(const pipeline *stages, const frame_slot *first) {
    if (stages->pool->backend == DCTILE_BACKEND_CUDA)
        return CUDA_CODERS + IO_LANES;
    size_t wanted = pool_cpu_coders(stages->pool, slot_shape(first)) + IO_LANES;
    size_t raw = first->pixels.samples.size;
    size_t fitting = (raw * 5 / 2 + SPARE_BYTES) / (raw + 2 * first->coded.size + LANE_OVERHEAD);
    return wanted < fitting ? wanted : fitting;
}

bool pipeline_run(const pipeline *stages, frame_slot *first, problem *why) {
    /* The first frame goes alone: its size and time settle the lanes and the back end. */
    uint64_t left = source_frames_left(stages->frames);
    if (!code_frame(stages, first, left, why) || !write_frame(stages, first, left, why))
        return false;
    run shared = {.stages = stages,
                  .reading = PTHREAD_MUTEX_INITIALIZER,
                  .writing = PTHREAD_MUTEX_INITIALIZER,
                  .turned = PTHREAD_COND_INITIALIZER,
                  .why = why};
    pthread_t threads[MAX_LANES];
    size_t started = 0, lanes = left ? count_lanes(stages, first) : 1;
    /* This thread is a lane too, so threads that fail to start cost only speed. */
    while (started + 1 < lanes && !pthread_create(&threads[started], NULL, run_lane, &shared))
        started++;
    while (carry_frame(&shared, first))
        continue;
    while (started)
        pthread_join(threads[--started], NULL);
    return !shared.failed;
}
