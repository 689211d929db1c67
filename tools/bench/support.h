/* What every part of the benchmark needs: giving up with a message, memory, and a clock. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>

#include "dctile.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MILLI 1e-3
#define MICRO 1e-6
#define MEGA 1e6
#define GIGA 1e9

/* Ends the program unless the status is DCTILE_OK: a figure for a failed call would mislead. */
void require(dctile_status status, const char *what);
#define MUST(call) require((call), #call)

/* Ends the program with the file's name and the cause in errno. */
_Noreturn void fail_on_file(const char *path);

/* Zeroed memory; never NULL. */
void *allocate(size_t count, size_t size);

/* In seconds. */
double clock_now(void);

/* Sorts the values. NaN if there are none. */
double median(double *values, size_t count);

/* Calls `work` once to warm up, and returns the median time of `iterations` more calls. */
double time_on_host(void (*work)(void *state), void *state, size_t iterations);

#endif
