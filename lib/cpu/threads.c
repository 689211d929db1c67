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
