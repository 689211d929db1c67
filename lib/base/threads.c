/* The pool of threads. One lock guards it and every schedule in it, and no item runs under it. */
#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NO_ITEM = -1
};

/* How far a work has come. Items are counted from its first. */
typedef struct schedule {
    const shared_work *work;
    struct schedule *later;
    int count, begun, running, finished;
    int oldest;                     /* all before it have finished */
    uint8_t done[MAX_PHASED_ITEMS]; /* phases */
    bool busy[MAX_PHASED_ITEMS];
} schedule;

struct thread_pool {
    int threads;
    pid_t process; /* that the helpers run in */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    schedule *earliest;
    int started, idle;
    bool closing;
    pthread_t helpers[];
};

/* ---- One work ---- */

static bool is_ready(const schedule *plan, int i) {
    if (plan->work->phases == 1 || plan->busy[i] || plan->done[i] == plan->work->phases)
        return false;
    const int phase = plan->done[i];
    return !(plan->work->waits >> phase & 1) ||
           ((i == 0 || plan->done[i - 1] >= phase) &&
            (i + 1 == plan->count || plan->done[i + 1] >= phase));
}

/* An item under way holds memory, so those go first. */
static int pick_item(schedule *plan) {
    const int most = plan->work->most_begun;
    for (int i = plan->oldest; i < plan->begun && plan->work->phases > 1; i++)
        if (is_ready(plan, i))
            return i;
    const bool has_room = !most || plan->begun - plan->finished < most || plan->running == 0;
    return plan->begun < plan->count && has_room ? plan->begun++ : NO_ITEM;
}

/* Takes an item through as many phases as it is ready for, while it is in this thread's cache. */
static void run_item(thread_pool *pool, schedule *plan, int i) {
    const shared_work *work = plan->work;
    const bool phased = work->phases > 1;
    do {
        const int phase = phased ? plan->done[i] : 0;
        if (phased)
            plan->busy[i] = true;
        plan->running++;
        pthread_mutex_unlock(&pool->lock);
        work->run(work->argument, work->items.begin + i, phase);
        pthread_mutex_lock(&pool->lock);
        plan->running--;
        plan->finished += phase + 1 == work->phases;
        if (phased) {
            plan->busy[i] = false;
            plan->done[i]++;
            while (plan->oldest < plan->count && plan->done[plan->oldest] == work->phases)
                plan->oldest++;
        }
        if (work->waits || plan->finished == plan->count)
            pthread_cond_broadcast(&pool->changed);
    } while (is_ready(plan, i));
}

/* ---- The threads ---- */

/* Runs an item, or else waits for a change. A thread that waits for inner work of its `own` takes
 * that first, and begins no frame, which would hold up its own for long. */
static void take_turn(thread_pool *pool, schedule *own) {
    const bool inner = own && !own->work->outer;
    int item = inner ? pick_item(own) : NO_ITEM;
    if (item != NO_ITEM) {
        run_item(pool, own, item);
        return;
    }
    for (int outer = 0; outer <= !inner; outer++)
        for (schedule *plan = pool->earliest; plan; plan = plan->later) {
            item = plan->work->outer == outer ? pick_item(plan) : NO_ITEM;
            if (item == NO_ITEM)
                continue;
            run_item(pool, plan, item);
            /* The place that it leaves in a full work would otherwise stay empty. */
            if (inner)
                pthread_cond_broadcast(&pool->changed);
            return;
        }
    pool->idle++;
    pthread_cond_wait(&pool->changed, &pool->lock);
    pool->idle--;
}

static void *help(void *shared) {
    thread_pool *pool = shared;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing)
        take_turn(pool, NULL);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Helpers outlast the call, so they block all signals and leave them to the program's threads. */
static void start_helpers(thread_pool *pool, int more) {
    const int wanted = min_int(pool->started + more, pool->threads - 1);
    sigset_t all, before;
    if (pool->started >= wanted)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool->started < wanted &&
           pthread_create(&pool->helpers[pool->started], NULL, help, pool) == 0)
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The child of a fork has none of the helpers, and one of them may have held the lock. */
static void enter_process(thread_pool *pool) {
    const pid_t process = getpid();
    if (pool->process != process)
        *pool = (thread_pool){.threads = pool->threads,
                              .process = process,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
}

void dcti_share(thread_pool *pool, const shared_work *work) {
    const int count = span_length(work->items);
    if (count == 1) {
        for (int phase = 0; phase < work->phases; phase++)
            work->run(work->argument, work->items.begin, phase);
        return;
    }
    schedule plan = {.work = work, .count = count}, **place;
    enter_process(pool);
    pthread_mutex_lock(&pool->lock);
    for (place = &pool->earliest; *place;)
        place = &(*place)->later;
    *place = &plan;
    pthread_cond_broadcast(&pool->changed);
    start_helpers(pool,
                  min_int(count, work->most_begun ? work->most_begun : count) - 1 - pool->idle);
    while (plan.finished < count)
        take_turn(pool, &plan);
    for (place = &pool->earliest; *place != &plan;)
        place = &(*place)->later;
    *place = plan.later;
    pthread_mutex_unlock(&pool->lock);
}

/* A container or a batch job may have only a few of the machine's processors. */
static int allowed_processors(void) {
    cpu_set_t allowed;
    /* That fails where the machine has more of them than the set holds. */
    return sched_getaffinity(0, sizeof allowed, &allowed) ? MAX_THREADS : CPU_COUNT(&allowed);
}

thread_pool *dcti_open_pool(int threads) {
    threads = clamp_int(threads ? threads : allowed_processors(), 1, MAX_THREADS);
    thread_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof *pool->helpers);
    if (pool) {
        pool->threads = threads;
        enter_process(pool);
    }
    return pool;
}

void dcti_close_pool(thread_pool *pool) {
    if (!pool)
        return;
    enter_process(pool);
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->started; i++)
        pthread_join(pool->helpers[i], NULL);
    free(pool);
}

int dcti_pool_threads(const thread_pool *pool) {
    return pool->threads;
}
