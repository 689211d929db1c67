/* Giving up with a message, memory, and a clock. */
#include "support.h"

#include <errno.h>
#include <math.h>
#include <time.h>

#include "tools/io/messages.h"

void require(dctile_status status, const char *what) {
    if (status != DCTILE_OK)
        errx(EXIT_FAILURE, "%.*s: %s", (int)strcspn(what, "("), what, dctile_status_text(status));
}

void fail_on_file(const char *path) {
    report("%s: %s", path, strerror(errno));
    exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        err(EXIT_FAILURE, "allocating %zu times %zu bytes", count, size);
    return memory;
}

double clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / GIGA;
}

static int compare_doubles(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double median(double *values, size_t count) {
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double time_on_host(void (*work)(void *state), void *state, size_t iterations) {
    double *times = allocate(iterations, sizeof *times);
    work(state);
    for (size_t i = 0; i < iterations; i++) {
        const double start = clock_now();
        work(state);
        times[i] = clock_now() - start;
    }
    const double result = median(times, iterations);
    free(times);
    return result;
}
