/* One thread reads, one writes, and between them the caller's hands the library all the frames that
 * are ready as a batch. The library shares those among its own threads.
 *
 * The command may hold three raw frames and 64 MB. Frames under way count for what they really
 * take, and the library gets the rest as its max_memory. */
#include "pipeline.h"

#include <math.h>
#include <pthread.h>

static const double FRAMES_ALLOWED = 3, BYTES_ALLOWED = 64e6;
static const double PROGRAM_BYTES = 10e6; /* code, stacks, tables, zlib and the input's buffer */
static const double LIBRARY_BYTES = 24e6; /* that reading ahead leaves to the library */
static const double NOISE = 1.25;         /* coded bytes to raw bytes, at worst */

enum {
    MOST_UNDER_WAY = 2 * MAX_BATCH,
    MOST_PINNED = 4,
    FRAMES_TO_PIN = 16,     /* fewer do not repay the pinning of their memory */
    BYTES_TO_PIN = 1 << 20, /* nor do smaller ones */
};

/* A slot, which goes round for frame after frame. */
typedef struct carrier {
    frame_slot slot;
    uint64_t frames_left;
    size_t raw_bytes, coded_bytes; /* the most that it has held */
    void *pinned;                  /* lent to the slot's pixels, or NULL */
    struct carrier *next;          /* of the idle ones */
} carrier;

typedef struct run {
    const pipeline *stages;
    dctile_context *pinner; /* the reader's; it outlasts a return to the CPU */
    pthread_mutex_t lock;   /* guards the rest */
    pthread_cond_t changed;
    carrier *ring[MOST_UNDER_WAY], *idle;
    uint64_t read, coded, written; /* frames so far */
    int carriers;
    double held;           /* by all of them */
    double raw, last_size; /* the largest raw frame, and all that the last one took */
    bool on_cuda, ended, failed;
    problem *why;
} run;

/* ---- Memory ---- */

static double size_of(const carrier *own) {
    return (double)(own->raw_bytes + own->coded_bytes + own->slot.pixels.metadata_bytes.capacity);
}

/* What is left beside the frames under way. */
static double spare_bytes(const run *shared) {
    return (FRAMES_ALLOWED - shared->stages->held_frames) * shared->raw + BYTES_ALLOWED -
           PROGRAM_BYTES - shared->held;
}

/* The next frame to be coded, or to be read, may always be noise. The bound is not for CUDA. */
static bool has_room_for(const run *shared, double bytes) {
    return shared->on_cuda || spare_bytes(shared) - bytes >= NOISE * shared->raw + LIBRARY_BYTES;
}

/* `before` is what the carrier took when it was last counted. */
static void count_again(run *shared, carrier *own, double before) {
    const frame_slot *slot = &own->slot;
    own->raw_bytes = (size_t)fmax((double)own->raw_bytes, (double)slot->pixels.samples.size);
    own->coded_bytes = (size_t)fmax((double)own->coded_bytes, (double)slot->coded.size);
    shared->held += size_of(own) - before;
    shared->last_size = size_of(own);
    shared->raw = fmax(shared->raw, (double)own->raw_bytes);
}

static void free_carrier(run *shared, carrier *own) {
    shared->held -= size_of(own);
    shared->carriers--;
    slot_free(&own->slot);
    if (own->pinned)
        dctile_host_free(shared->pinner, own->pinned);
    free(own);
}

static bool pins(const run *shared) {
    return shared->on_cuda && shared->raw >= BYTES_TO_PIN;
}

/* Memory that cannot be pinned costs only speed. */
static void pin(run *shared, carrier *own, size_t bytes) {
    dctile_context_options options = shared->stages->choice->chosen->context;
    options.backend = DCTILE_BACKEND_CUDA;
    if (own->pinned || source_frames_left(shared->stages->frames) < FRAMES_TO_PIN ||
        (!shared->pinner && dctile_open(&options, &shared->pinner) != DCTILE_OK))
        return;
    if (dctile_host_alloc(shared->pinner, bytes, &own->pinned) == DCTILE_OK)
        picture_borrow(&own->slot.pixels, own->pinned, bytes);
}

/* ---- The steps. Each begins and ends under the lock. ---- */

static double most_carriers(const run *shared) {
    const int threads = shared->stages->choice->chosen->context.threads;
    return pins(shared) ? MOST_PINNED : fmin(8 * threads, MOST_UNDER_WAY);
}

static bool may_read(const run *shared) {
    const double under_way = (double)(shared->read - shared->written);
    const double growth = shared->last_size - (shared->idle ? size_of(shared->idle) : 0);
    return under_way == 0 ||
           (under_way < most_carriers(shared) && has_room_for(shared, fmax(growth, 0)));
}

/* A frame that cannot be read goes down the ring too, so that it fails in its turn. */
static void add_frame(run *shared, carrier *own, read_result result, double before) {
    const pipeline *stages = shared->stages;
    frame_slot *slot = &own->slot;
    const bool good = result == READ_FRAME &&
                      (!stages->prepare || stages->prepare(stages->job, slot, &slot->why));
    slot->status = good ? DCTILE_OK : DCTILE_ERROR_ARGUMENT;
    own->frames_left = good ? source_frames_left(stages->frames) : 0;
    pthread_mutex_lock(&shared->lock);
    count_again(shared, own, before);
    if (result == READ_END)
        free_carrier(shared, own);
    else
        shared->ring[shared->read++ % MOST_UNDER_WAY] = own;
    shared->ended = !good;
}

static void fail(run *shared, const problem *why) {
    shared->failed = true;
    *shared->why = *why;
    atomic_store(&shared->stages->frames->cancel, true);
}

static bool read_frame(run *shared) {
    if (shared->ended || !may_read(shared))
        return false;
    carrier *own = shared->idle ? shared->idle : calloc(1, sizeof *own);
    if (!own && shared->read == shared->written)
        fail(shared, &(problem){"out of memory"});
    if (!own)
        return shared->failed;
    shared->carriers += !shared->idle;
    shared->idle = own->next;
    const double before = size_of(own), to_pin = pins(shared) ? shared->raw : 0;
    pthread_mutex_unlock(&shared->lock);
    if (to_pin > 0)
        pin(shared, own, (size_t)to_pin);
    own->slot.coded.size = 0;
    add_frame(shared, own, source_next(shared->stages->frames, &own->slot, &own->slot.why), before);
    return true;
}

/* What the reader leaves to the library for as long as a batch lasts. The library counts the bytes
 * that it writes, but not those of a frame that arrives meanwhile. */
static double library_bytes(const run *shared) {
    const carrier *last = shared->ring[(shared->read - 1) % MOST_UNDER_WAY];
    const double spare = spare_bytes(shared), ahead = spare - NOISE * shared->raw - LIBRARY_BYTES;
    if (shared->ended || last->frames_left == 0 || ahead < 0)
        return fmax(spare, 1);
    const double carriers =
        fmin(floor(ahead / shared->last_size), most_carriers(shared) - shared->carriers);
    return spare - fmax(carriers, 0) * shared->last_size -
           shared->stages->frames->is_coded * NOISE * shared->raw;
}

/* Half of the carriers at most, so that the others are read and written meanwhile, and only as many
 * as would leave the library a third of LIBRARY_BYTES if all were to be encoded as noise. */
static int batch_size(const run *shared) {
    const double noise =
        shared->stages->frames->is_coded || shared->on_cuda ? 0 : NOISE * shared->raw;
    const double fitting =
        noise > 0 ? (library_bytes(shared) - LIBRARY_BYTES / 3) / noise : MAX_BATCH;
    return (int)fmax(fmin(fmin(fitting, ceil(shared->carriers / 2.0)), MAX_BATCH), 1);
}

static bool code_frames(run *shared) {
    const pipeline *stages = shared->stages;
    frame_slot *slots[MAX_BATCH];
    if (shared->coded == shared->read)
        return false;
    const uint64_t first = shared->coded,
                   end = (uint64_t)fmin((double)shared->read, (double)first + batch_size(shared));
    const uint64_t limit = (uint64_t)library_bytes(shared);
    uint64_t left = 0;
    int count = 0;
    for (uint64_t i = first; i < end; i++) {
        carrier *own = shared->ring[i % MOST_UNDER_WAY];
        left = own->frames_left;
        if (own->slot.status == DCTILE_OK)
            slots[count++] = &own->slot;
    }
    pthread_mutex_unlock(&shared->lock);
    if (count)
        chooser_run(stages->choice, stages->code, slots, count,
                    left == FRAMES_UNKNOWN ? left : left + stages->later_inputs, limit);
    pthread_mutex_lock(&shared->lock);
    shared->on_cuda = stages->choice->backend == DCTILE_BACKEND_CUDA;
    for (; shared->coded < end; shared->coded++) {
        carrier *own = shared->ring[shared->coded % MOST_UNDER_WAY];
        count_again(shared, own, size_of(own));
    }
    return true;
}

static bool write_frame(run *shared) {
    const pipeline *stages = shared->stages;
    if (shared->written == shared->coded)
        return false;
    carrier *own = shared->ring[shared->written % MOST_UNDER_WAY];
    frame_slot *slot = &own->slot;
    pthread_mutex_unlock(&shared->lock);
    const bool good =
        slot->status == DCTILE_OK &&
        (slot->lost || stages->write(stages->job, slot, own->frames_left, &slot->why));
    pthread_mutex_lock(&shared->lock);
    if (!good)
        fail(shared, &slot->why);
    shared->written++;
    /* The pinning context is the reader's, so pinned memory stays to the end. */
    if (own->pinned || has_room_for(shared, 0)) {
        own->next = shared->idle;
        shared->idle = own;
    } else {
        free_carrier(shared, own);
    }
    return true;
}

/* ---- The threads ---- */

typedef struct worker {
    run *shared;
    bool reads, codes, writes;
    pthread_t thread;
} worker;

static void *work(void *argument) {
    const worker *own = argument;
    run *shared = own->shared;
    pthread_mutex_lock(&shared->lock);
    while (!shared->failed && !(shared->ended && shared->written == shared->read))
        if ((own->writes && write_frame(shared)) || (own->codes && code_frames(shared)) ||
            (own->reads && read_frame(shared)))
            pthread_cond_broadcast(&shared->changed);
        else
            pthread_cond_wait(&shared->changed, &shared->lock);
    pthread_mutex_unlock(&shared->lock);
    return NULL;
}

bool pipeline_run(const pipeline *stages, frame_slot *first, problem *why) {
    run shared = {.stages = stages,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER,
                  .carriers = 1,
                  .why = why};
    carrier *own = calloc(1, sizeof *own);
    if (!own)
        return FAIL(why, "%s: out of memory", stages->frames->name);
    own->slot = *first;
    *first = (frame_slot){0};
    add_frame(&shared, own, READ_FRAME, 0);
    const bool alone = own->frames_left == 0;
    pthread_mutex_unlock(&shared.lock);

    /* This thread also takes the steps of any that fails to start, or that one frame is not worth.
     */
    worker reader = {&shared, .reads = true}, writer = {&shared, .writes = true};
    worker caller = {&shared, .codes = true};
    caller.reads = alone || pthread_create(&reader.thread, NULL, work, &reader) != 0;
    caller.writes = alone || pthread_create(&writer.thread, NULL, work, &writer) != 0;
    work(&caller);
    if (!caller.reads)
        pthread_join(reader.thread, NULL);
    if (!caller.writes)
        pthread_join(writer.thread, NULL);
    while (shared.written < shared.read)
        free_carrier(&shared, shared.ring[shared.written++ % MOST_UNDER_WAY]);
    for (carrier *next = shared.idle; (own = next); free_carrier(&shared, own))
        next = own->next;
    dctile_close(shared.pinner);
    return !shared.failed;
}
