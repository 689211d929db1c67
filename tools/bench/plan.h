/* Which cases a suite runs: every combination of some sizes, formats, efforts and tunings. */
#ifndef BENCH_PLAN_H
#define BENCH_PLAN_H

#include "job.h"

enum {
    EXIT_USAGE = 2,
    MAX_CHOICES = 16
};

/* As the user writes them: lists with commas. In a suite's own plan, no efforts or tunings means
 * that it does not vary them. In the user's, NULL or 0 leaves the choice to the suite. */
typedef struct plan {
    const char *sizes, *formats, *efforts, *tunings;
    size_t iterations;
} plan;

typedef struct cases {
    frame_size sizes[MAX_CHOICES];
    const frame_kind *kinds[MAX_CHOICES];
    int efforts[MAX_CHOICES];
    dctile_tune tunings[MAX_CHOICES];
    size_t size_count, kind_count, effort_count, tuning_count;
    size_t iterations;
} cases;

/* A suite's plan with the user's changes. Ends the program if a list is wrong. */
cases plan_cases(const plan *suite, const plan *user);

/* Ends the program with a message about the command line. */
_Noreturn void fail_usage(const char *value, const char *expected);

#endif
