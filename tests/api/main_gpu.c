/* Tests the CUDA back end against the reference on a real device. */
#include "device.h"

enum {
    EXIT_SKIPPED = 77
};

int main(int argc, char **argv) {
    static const test *const extra[] = {async_tests, mixed_tests, gpu_tests, NULL};
    if (dctile_device_count() < 1) {
        print_message("skipped: there is no CUDA device\n");
        return EXIT_SKIPPED;
    }
    /* This keeps the primary context alive, which saves creating it for each test. */
    assert_cuda(cudaSetDevice(0));
    return run_suites(argc, argv, DCTILE_BACKEND_CUDA, LARGE, extra);
}
