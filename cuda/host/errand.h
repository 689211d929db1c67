/* What the blocking calls share: they copy to and from the device around the asynchronous stages.
 */
#ifndef DCTILE_CUDA_HOST_ERRAND_H
#define DCTILE_CUDA_HOST_ERRAND_H

#include "cuda/host/mixed.h"

/* A call's steps. After one fails, the rest do nothing. */
typedef struct errand {
    cuda_context *cuda;
    dctile_status status;
    int awaited; /* for dcti_cuda_await() */
} errand;

static inline errand new_errand(cuda_context *cuda, bool has_memory) {
    return (errand){cuda, has_memory ? DCTILE_OK : DCTILE_ERROR_MEMORY, -1};
}

#define STEP(run, call) ((run)->status = (run)->status == DCTILE_OK ? (call) : (run)->status)
#define CUDA_STEP(run, call) STEP(run, dcti_cuda_status((run)->cuda, call))

static inline void copy(errand *run, void *to, const void *from, size_t bytes) {
    if (bytes)
        CUDA_STEP(run, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, run->cuda->stream));
}

void dcti_copy_rows(errand *run, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                    size_t bytes, size_t rows);

/* Waits even after a failure, so that no copy outlives the call. */
static inline dctile_status finish(errand *run) {
    const cudaError_t error = cudaStreamSynchronize(run->cuda->stream);
    return CUDA_STEP(run, error);
}

/* Planes on the device are used where they are, and others in room of our own. The first step waits
 * for the caller's work on them, leaves the data of those others NULL, and gives the bytes that
 * they need. The second takes those from `room`. */
size_t dcti_plan_staging(errand *run, pixel_planes *planes, size_t frames);
void dcti_place_staging(pixel_planes *planes, size_t frames, uint8_t **room);

/* Copies the planes that lie in different places. */
void dcti_copy_frame(errand *run, const pixel_planes *to, const pixel_planes *from, size_t frame);

/* The sets of a call go through the stages in groups, as large as bounded memory allows. */
typedef struct grouping {
    const void *call;
    int sets;
    mixed_room (*room_of)(const void *call, int set);
    dctile_status (*run)(cuda_context *cuda, const void *call, span sets, mixed_room room);
    void (*fail)(const void *call, int set, dctile_status status);
} grouping;

/* A group that fails as a whole leaves the others to go on. */
void dcti_run_in_groups(cuda_context *cuda, const grouping *work);

#endif
