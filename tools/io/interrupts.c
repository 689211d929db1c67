/* One thread waits for the signals, and all others block them. */
#include "interrupts.h"

#include "output.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    GRACE_SECONDS = 10, /* for a recording to end, in case its own reader has stalled */
};

static sigset_t interrupts;
static atomic_bool deferring;
static atomic_int received;

static void die_of(int number) {
    output_abandon_all();
    pthread_sigmask(SIG_UNBLOCK, &interrupts, NULL);
    raise(number);
}

static void *await_interrupt(void *unused) {
    int number;
    sigwait(&interrupts, &number);
    if (deferring) {
        received = number;
        sigtimedwait(&interrupts, NULL, &(struct timespec){.tv_sec = GRACE_SECONDS});
    }
    die_of(number);
    return unused;
}

void interrupts_begin(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&interrupts);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        /* What nohup has set to be ignored stays ignored. */
        if (!sigaction(numbers[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&interrupts, numbers[i]);
    }
    pthread_t thread;
    pthread_sigmask(SIG_BLOCK, &interrupts, NULL);
    if (pthread_create(&thread, NULL, await_interrupt, NULL))
        pthread_sigmask(SIG_UNBLOCK, &interrupts, NULL);
    else
        pthread_detach(thread);
}

void interrupts_defer(bool defers) {
    deferring = defers;
}

bool is_interrupted(void) {
    return received != 0;
}

void interrupts_end(void) {
    if (received)
        die_of(received);
}
