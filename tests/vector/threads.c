/* The scheduler, and the store of memory that its tasks share. */
#include <sched.h>
#include <stdatomic.h>

#include "support.h"

enum {
    FIRST = 5,
    MOST_ITEMS = 40,
    MOST_THREADS = 7,
    PHASES = 4,
};

static void dawdle(int item) {
    for (int turn = item * 7 % 5; turn > 0; turn--)
        sched_yield();
}

typedef struct record {
    shared_work work;
    atomic_int done[FIRST + MOST_ITEMS], begun;
    atomic_bool wrong;
} record;

static void check_phase(void *argument, int item, int phase) {
    record *seen = argument;
    const shared_work *work = &seen->work;
    /* Each phase that waits holds up one more item. */
    const int most = max_int(work->most_begun, 1 + count_ones(work->waits));
    bool right = seen->done[item] == phase && (phase > 0 || ++seen->begun <= most);
    for (int other = item - 1; other <= item + 1 && work->waits >> phase & 1; other += 2)
        if (other >= work->items.begin && other < work->items.end)
            right &= seen->done[other] >= phase;
    dawdle(item);
    if (!right)
        seen->wrong = true;
    seen->begun -= phase + 1 == work->phases;
    seen->done[item]++;
}

void phases_wait_for_neighbours_and_keep_to_their_number(void **state) {
    (void)state;
    for (int turn = 0; turn < 80; turn++) {
        thread_pool *pool = dcti_open_pool(1 + turn % MOST_THREADS);
        const int count = turn < 6 ? 1 + turn / 2 : MOST_ITEMS;
        record seen = {.work = {.items = {FIRST, FIRST + count},
                                .phases = PHASES,
                                .waits = (unsigned)turn % 8 * 2,
                                .most_begun = 1 + turn % 9,
                                .run = check_phase,
                                .argument = &seen}};
        dcti_share(pool, &seen.work);
        dcti_close_pool(pool);
        assert_false(seen.wrong);
        for (int item = 0; item < FIRST + count; item++)
            assert_int_equal(seen.done[item], item < FIRST ? 0 : PHASES);
    }
}

typedef struct meeting {
    thread_pool *pool;
    int slices;
    atomic_int arrived;
} meeting;

/* No slice ends until every thread has one. */
static void meet(void *argument, int item, int phase) {
    meeting *all = argument;
    (void)item, (void)phase;
    for (all->arrived++; all->arrived < dcti_pool_threads(all->pool);)
        sched_yield();
}

static void share_slices(void *argument, int item, int phase) {
    meeting *all = argument;
    (void)item, (void)phase;
    share_tasks(all->pool, all->slices, meet, all);
}

void frames_share_the_threads_with_their_slices(void **state) {
    (void)state;
    enum {
        THREADS = 6
    };
    thread_pool *pool = dcti_open_pool(THREADS);
    for (int turn = 0; turn < 12; turn++) {
        static const int slices[] = {2, 1, 3, THREADS};
        meeting all = {.pool = pool, .slices = slices[turn % 4]};
        dcti_share(pool, &(shared_work){.items = {0, THREADS / all.slices},
                                        .phases = 1,
                                        .outer = true,
                                        .run = share_slices,
                                        .argument = &all});
        assert_int_equal(all.arrived, THREADS);
    }
    dcti_close_pool(pool);
}

enum {
    LIMIT = 1000,
    CLAIM = 300,
};

typedef struct claims {
    scratch_store store;
    atomic_int held;
    atomic_bool wrong;
} claims;

static void claim_some(void *argument, int item, int phase) {
    claims *all = argument;
    (void)phase;
    scratch_buffer *room = dcti_borrow(&all->store, SCRATCH_CLAIMED, LIMIT);
    dcti_claim(&all->store, room, CLAIM);
    if (atomic_fetch_add(&all->held, CLAIM) + CLAIM > LIMIT)
        all->wrong = true;
    dawdle(item);
    all->held -= CLAIM;
    dcti_return(&all->store, room);
}

void claims_keep_within_the_limit(void **state) {
    (void)state;
    thread_pool *pool = dcti_open_pool(MOST_THREADS);
    claims all = {.store = EMPTY_STORE};
    all.store.limit = LIMIT;
    share_tasks(pool, 500, claim_some, &all);
    assert_false(all.wrong);
    assert_in_range(all.store.counted, CLAIM, LIMIT);
    assert_int_equal(all.store.in_use, 0);
    dcti_free_store(&all.store);
    dcti_close_pool(pool);
}

void the_default_is_a_thread_for_each_allowed_processor(void **state) {
    (void)state;
    cpu_set_t before, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    const cpu_set_t *const sets[] = {&one, &before};
    for (int i = 0; i < 2; i++) {
        dctile_context_options options = dctile_context_options_default();
        options.backend = DCTILE_BACKEND_CPU;
        dctile_context *opened = NULL;
        assert_int_equal(sched_setaffinity(0, sizeof before, sets[i]), 0);
        assert_int_equal(dctile_open(&options, &opened), DCTILE_OK);
        assert_int_equal(dcti_pool_threads(opened->pool), CPU_COUNT(sets[i]));
        dctile_close(opened);
    }
}
