/* Tests the vectorised, threaded CPU back end against the reference. */
#include "harness.h"

int main(int argc, char **argv) {
    static const test *const extra[] = {NULL};
    return run_suites(argc, argv, DCTILE_BACKEND_CPU, MEDIUM, extra);
}
