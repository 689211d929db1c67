/* Sharing tasks among threads. */
#include <pthread.h>
#include <stdatomic.h>

#include "cpu/cpu.h"

typedef struct task_list {
    void (*task)(void *argument, int item, int thread);
    void *argument;
    int count, threads;
    atomic_int next_item, next_thread;
} task_list;

/* Each thread starts up to two more before it works. The tasks get done however many fail to start.
 */
static void *work(void *shared) {
    task_list *list = shared;
    const int thread = atomic_fetch_add(&list->next_thread, 1);
    pthread_t children[2];
    int started = 0;
    for (int child = 2 * thread + 1; child <= 2 * thread + 2 && child < list->threads; child++)
        started += pthread_create(&children[started], NULL, work, list) == 0;
    for (int item; (item = atomic_fetch_add(&list->next_item, 1)) < list->count;)
        list->task(list->argument, item, thread);
    while (started > 0)
        pthread_join(children[--started], NULL);
    return NULL;
}

void dcti_run_tasks(int threads, int count, void (*task)(void *argument, int item, int thread),
                    void *argument) {
    task_list list = {task, argument, count, min_int(threads, count), 0, 0};
    work(&list);
}

/* ---- Work in phases ---- */

typedef struct item_state {
    int16_t done; /* phases */
    int16_t slot; /* or NO_SLOT */
    bool busy;
} item_state;

enum {
    NO_SLOT = -1,
    NO_ITEM = -1
};

/* Items are counted from the work's first. They begin in order; all before `oldest` are finished.
 */
typedef struct schedule {
    const phased_work *work;
    pthread_mutex_t lock;
    pthread_cond_t progress;
    int count, oldest, begun, slots;
    item_state item[MAX_THREADS];
    bool slot_taken[2 * MAX_THREADS];
} schedule;

static bool neighbours_have_done(const schedule *plan, int i, int phases) {
    return (i == 0 || plan->item[i - 1].done >= phases) &&
           (i + 1 == plan->count || plan->item[i + 1].done >= phases);
}

static bool is_ready(const schedule *plan, int i) {
    const item_state *item = &plan->item[i];
    return !item->busy && item->done < plan->work->phases &&
           (item->done < plan->work->waits_from || neighbours_have_done(plan, i, item->done));
}

/* The thread's last item is still in its cache, and an item under way holds memory: those go first.
 */
static int pick_item(schedule *plan, int last) {
    if (last != NO_ITEM && is_ready(plan, last))
        return last;
    for (int i = plan->oldest; i < plan->begun; i++)
        if (is_ready(plan, i))
            return i;
    for (int slot = 0; slot < plan->slots && plan->begun < plan->count; slot++)
        if (!plan->slot_taken[slot]) {
            plan->slot_taken[slot] = true;
            plan->item[plan->begun].slot = (int16_t)slot;
            return plan->begun++;
        }
    return NO_ITEM;
}

static void end_phase(schedule *plan, int ended) {
    const int phases = plan->work->phases;
    plan->item[ended].busy = false;
    plan->item[ended].done++;
    for (int i = max_int(ended - 1, 0); i < min_int(ended + 2, plan->begun); i++) {
        item_state *item = &plan->item[i];
        if (item->done == phases && item->slot != NO_SLOT &&
            (!plan->work->lends || neighbours_have_done(plan, i, phases))) {
            plan->slot_taken[item->slot] = false;
            item->slot = NO_SLOT;
        }
    }
    while (plan->oldest < plan->count && plan->item[plan->oldest].done == phases)
        plan->oldest++;
}

static void follow_schedule(void *argument, int turn, int thread) {
    schedule *plan = argument;
    const phased_work *job = plan->work;
    (void)turn;
    pthread_mutex_lock(&plan->lock);
    for (int i = NO_ITEM; plan->oldest < plan->count;) {
        i = pick_item(plan, i);
        if (i == NO_ITEM) {
            pthread_cond_wait(&plan->progress, &plan->lock);
            continue;
        }
        const item_state item = plan->item[i];
        plan->item[i].busy = true;
        pthread_mutex_unlock(&plan->lock);
        job->run(job->argument, item.done, job->items.begin + i, item.slot, thread);
        pthread_mutex_lock(&plan->lock);
        end_phase(plan, i);
        pthread_cond_broadcast(&plan->progress);
    }
    pthread_mutex_unlock(&plan->lock);
}

void dcti_run_phases(int threads, const phased_work *job) {
    schedule plan = {.work = job,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .progress = PTHREAD_COND_INITIALIZER,
                     .count = job->items.end - job->items.begin,
                     .slots = slot_count(threads)};
    dcti_run_tasks(threads, min_int(threads, plan.count), follow_schedule, &plan);
    pthread_cond_destroy(&plan.progress);
    pthread_mutex_destroy(&plan.lock);
}
