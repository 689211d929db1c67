/* The suites that see inside the library. Each has a name that begins with "unit.". */
#ifndef TESTS_UNIT_SUITES_H
#define TESTS_UNIT_SUITES_H

#include "tests/api/harness.h"

extern const test arithmetic_tests[], code_tests[], failure_tests[], stream_tests[],
    wrong_frame_tests[];

/* Without arguments, leaves out the API's suites, which have programs of their own. */
static inline int run_unit_suites(int argc, char **argv, workload affordable,
                                  const test *const *suites) {
    char *own[] = {argv[0], "unit.*"};
    return run_suites(argc > 1 ? argc : (int)COUNT(own), argc > 1 ? argv : own, DCTILE_BACKEND_CUDA,
                      affordable, suites);
}

static inline uint32_t random_below(uint32_t *state, uint32_t limit) {
    return next_random(state) % limit;
}

#endif
