/* Tests the CUDA back end against the reference, with its kernels emulated on the CPU. */
#include "harness.h"

int main(int argc, char **argv) {
    static const test *const extra[] = {async_tests, mixed_tests, allocation_tests, NULL};
    return run_suites(argc, argv, DCTILE_BACKEND_CUDA, SMALL, extra);
}
