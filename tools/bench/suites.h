/* The named suites, and running them. */
#ifndef BENCH_SUITES_H
#define BENCH_SUITES_H

#include "plan.h"

/* Prints each suite's name and what it measures. */
void suites_list(void);

/* Ends the program unless each name is that of a suite in this build. */
void suites_check(char **names, size_t count);

/* Runs the named suites or, with no names, all that this machine can. `common` gives every job its
 * quality and PSNR. False if a suite could not run or a peer failed. */
bool suites_run(char **names, size_t count, const plan *user, const job *common);

#endif
