/* The CUDA back end of a build without CUDA. */
#include "plan/backend.h"

int dctile_device_count(void) {
    return -1;
}

dctile_status dctile_device_name(int device, char *name, size_t size) {
    (void)device, (void)name, (void)size;
    return DCTILE_ERROR_NO_CUDA;
}

dctile_status dcti_cuda_open(const dctile_context_options *options, const tables *shared,
                             thread_pool *pool, const backend **calls, void **self,
                             cuda_fault *fault) {
    (void)options, (void)shared, (void)pool, (void)calls, (void)self;
    *fault = (cuda_fault){"dctile was built without CUDA", true};
    return DCTILE_ERROR_NO_CUDA;
}

dctile_status dcti_cuda_host_alloc(void *self, size_t size, void **memory) {
    (void)self, (void)size, (void)memory;
    return DCTILE_ERROR_NO_CUDA;
}

void dcti_cuda_host_free(void *self, void *memory) {
    (void)self, (void)memory;
}
