/* A lane is a thread with one slot. It reads a frame, codes it, waits for that frame's turn, and
 * writes it. One lane reads at a time and one writes, so the stages overlap without queues.
 *
 * The lanes run under a budget that was made for the frames so far. When a frame outgrows it, they
 * finish what they hold, and start again under a new one. */
#include "pipeline.h"

enum {
    FRAMES_TO_PIN = 16, /* fewer do not repay the pinning of the lanes' memory */
};

typedef struct run {
    const pipeline *stages;
    budget plan;
    atomic_bool outgrown;
    pthread_mutex_t reading; /* guards the source, and the next three */
    uint64_t next_ticket;
    bool ended;
    frame_slot *waiting; /* holds a frame that is read and not yet coded, if has_waiting */
    bool has_waiting;
    pthread_mutex_t writing; /* guards the rest */
    pthread_cond_t turned;
    uint64_t turn;
    frame_load heaviest;
    bool failed;
    problem *why;
} run;

/* A frame's claim to its turn and to a coder. */
typedef struct ticket {
    uint64_t number, frames_left;
    read_result result;
    loan coder;
} ticket;

static bool fits(const budget *plan, const frame_load *frame) {
    return frame->raw_bytes <= plan->raw_bytes && frame->coded_bytes <= plan->coded_bytes;
}

static void swap_slots(frame_slot *a, frame_slot *b) {
    frame_slot spare = *a;
    *a = *b;
    *b = spare;
}

/* The frame that waits, or the source's next. One that outgrows the budget is left to wait. */
static read_result fetch_frame(run *shared, frame_slot *slot, problem *why) {
    source *frames = shared->stages->frames;
    if (shared->ended || shared->outgrown || atomic_load(&frames->cancel))
        return READ_END;
    if (shared->has_waiting) {
        swap_slots(slot, shared->waiting);
        shared->has_waiting = false;
        return READ_FRAME;
    }
    slot->coded.size = 0;
    read_result result = source_next(frames, slot, why);
    shared->ended = result != READ_FRAME;
    if (shared->ended)
        return result;
    const frame_load load = measure_load(slot);
    if (fits(&shared->plan, &load))
        return READ_FRAME;
    swap_slots(slot, shared->waiting);
    shared->has_waiting = shared->outgrown = true;
    return READ_END;
}

/* Coders are lent in the order of the frames, so a lane may keep one while it awaits its turn. */
static ticket take_frame(run *shared, frame_slot *slot, problem *why) {
    const pipeline *stages = shared->stages;
    pthread_mutex_lock(&shared->reading);
    ticket own = {.result = fetch_frame(shared, slot, why)};
    if (own.result != READ_END)
        own.number = shared->next_ticket++;
    if (own.result == READ_FRAME) {
        uint64_t left = own.frames_left = source_frames_left(stages->frames);
        own.coder = pool_borrow(stages->pool, slot_shape(slot),
                                left == FRAMES_UNKNOWN ? left : left + stages->later_inputs);
    }
    pthread_mutex_unlock(&shared->reading);
    return own;
}

/* `why` says what went wrong so far, unless the frame is `good`. */
static void write_in_turn(run *shared, const ticket *own, const frame_slot *slot, bool good,
                          problem *why) {
    const pipeline *stages = shared->stages;
    pthread_mutex_lock(&shared->writing);
    while (shared->turn != own->number)
        pthread_cond_wait(&shared->turned, &shared->writing);
    if (!shared->failed &&
        !(good && (slot->lost || stages->write(stages->job, slot, own->frames_left, why)))) {
        shared->failed = true;
        *shared->why = *why;
        atomic_store(&stages->frames->cancel, true);
    }
    if (good && slot->coded.size >= shared->heaviest.coded_bytes)
        shared->heaviest = measure_load(slot);
    shared->turn++;
    pthread_cond_broadcast(&shared->turned);
    pthread_mutex_unlock(&shared->writing);
}

/* Takes one frame through all three stages. False when there is no more to do. */
static bool carry_frame(run *shared, frame_slot *slot) {
    const pipeline *stages = shared->stages;
    problem why;
    const ticket own = take_frame(shared, slot, &why);
    if (own.result == READ_FAILED)
        write_in_turn(shared, &own, slot, false, &why);
    if (own.result != READ_FRAME)
        return false;
    bool good = pool_code(stages->pool, own.coder, stages->code, stages->job, slot, &why);
    /* Bytes beyond the lane's share lie in the coder's, which is therefore not yet free. */
    bool heavy = slot->coded.size > shared->plan.coded_bytes;
    if (heavy || pool_backend(stages->pool) != shared->plan.backend)
        shared->outgrown = true;
    if (!heavy)
        pool_return(stages->pool, own.coder);
    write_in_turn(shared, &own, slot, good, &why);
    if (heavy) {
        free(slot->coded.data);
        slot->coded = (byte_buffer){0};
        pool_return(stages->pool, own.coder);
    }
    return true;
}

typedef struct lane {
    run *shared;
    pthread_t thread;
    frame_slot slot;
    void *pinned; /* lent to the slot's pixels, or NULL */
} lane;

static void *run_lane(void *argument) {
    lane *own = argument;
    while (carry_frame(own->shared, &own->slot))
        continue;
    return NULL;
}

/* A context to pin memory with, or NULL. It outlasts the coders, which may return to the CPU. */
static dctile_context *open_for_pinning(const run *shared) {
    dctile_context_options options = shared->stages->pool->chosen->context;
    dctile_context *context = NULL;
    options.backend = shared->plan.backend;
    if (options.backend == DCTILE_BACKEND_CUDA &&
        source_frames_left(shared->stages->frames) >= FRAMES_TO_PIN)
        dctile_open(&options, &context);
    return context;
}

/* This thread is the first lane, and takes over the memory in `slot`. Threads that fail to start,
 * and memory that cannot be pinned, cost only speed. */
static void run_lanes(run *shared, frame_slot *slot, size_t raw_bytes) {
    lane lanes[MAX_LANES] = {0};
    const int count = shared->plan.lanes;
    dctile_context *pinner = open_for_pinning(shared);
    swap_slots(slot, &lanes[0].slot);
    for (int i = 0; i < count; i++) {
        lanes[i].shared = shared;
        if (pinner && dctile_host_alloc(pinner, raw_bytes, &lanes[i].pinned) == DCTILE_OK)
            picture_borrow(&lanes[i].slot.pixels, lanes[i].pinned, raw_bytes);
    }
    int started = 1;
    while (started < count &&
           !pthread_create(&lanes[started].thread, NULL, run_lane, &lanes[started]))
        started++;
    run_lane(&lanes[0]);
    while (--started)
        pthread_join(lanes[started].thread, NULL);
    for (int i = 0; i < count; i++) {
        slot_free(&lanes[i].slot);
        dctile_host_free(pinner, lanes[i].pinned);
    }
    dctile_close(pinner);
}

bool pipeline_run(const pipeline *stages, frame_slot *first, problem *why) {
    run shared = {.stages = stages,
                  .reading = PTHREAD_MUTEX_INITIALIZER,
                  .waiting = first,
                  .has_waiting = true,
                  .writing = PTHREAD_MUTEX_INITIALIZER,
                  .turned = PTHREAD_COND_INITIALIZER,
                  .why = why};
    frame_slot slot = {0};
    while (!shared.ended && !shared.failed) {
        /* A frame that waits goes alone: its size and time settle the lanes and the back end. */
        const bool more = source_frames_left(stages->frames) != 0;
        frame_load load = shared.has_waiting ? measure_load(first) : shared.heaviest;
        load.held_frames = stages->held_frames;
        shared.plan = pool_budget(stages->pool, &load, shared.has_waiting || !more, more);
        if (shared.has_waiting)
            slot_free(&slot);
        pool_follow(stages->pool, &shared.plan);
        shared.outgrown = false;
        shared.heaviest.coded_bytes = 0;
        if (shared.plan.lanes > 1)
            run_lanes(&shared, &slot, load.raw_bytes);
        else
            carry_frame(&shared, &slot);
    }
    slot_free(&slot);
    return !shared.failed;
}
