/* Adds up the durations in CUPTI's records of kernels. */
#include "kernel_clock.h"

#include <cupti.h>
#include <stdatomic.h>

#include "device.h"

enum {
    BUFFER_BYTES = 1 << 16
};

/* CUPTI's callbacks have no argument of ours, and may come on a thread of its own. */
static atomic_uint_least64_t nanoseconds;

static void require_cupti(CUptiResult result) {
    const char *text = "";
    if (result == CUPTI_SUCCESS)
        return;
    cuptiGetResultString(result, &text);
    errx(EXIT_FAILURE, "CUPTI: %s", text);
}

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = allocate(BUFFER_BYTES, 1);
    *size = BUFFER_BYTES;
    *most_records = 0; /* as many as fit */
}

static void CUPTIAPI add_records(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used) {
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL;
         cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
        /* Every version of the record has its times in the same place. */
        const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *)record;
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            nanoseconds += kernel->end - kernel->start;
    }
    free(buffer);
}

void kernel_clock_start(void) {
    nanoseconds = 0;
    require_cupti(cuptiActivityRegisterCallbacks(lend_buffer, add_records));
    require_cupti(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

double kernel_clock_stop(void) {
    CUDA(cudaDeviceSynchronize());
    require_cupti(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    require_cupti(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    return (double)nanoseconds / GIGA;
}
