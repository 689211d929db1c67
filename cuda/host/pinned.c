/* Leads an asynchronous call's pinned pixels through the workspace. */
#include "cuda/host/host.h"

/* A copy of less takes the bus hardly longer than the host takes to enqueue it. */
enum {
    LEAST_COPIED_BYTES = 1 << 18
};

ferrying dcti_plan_ferry(pixel_planes *pixels, const workspace *space, size_t begin, size_t end) {
    const dctile_geometry *geometry = &pixels->geometry;
    const ferrying none = {0};
    ferrying job = {.count = (int)geometry->planes};
    pixel_planes inside = *pixels;

    /* A row of an odd width, or of words, may have bytes that no sample is stored in. */
    if (geometry->shape.width % 2 || is_packed_in_words(geometry))
        return none;
    for (int p = 0; p < job.count; p++) {
        if (((uintptr_t)pixels->data[p] | (size_t)pixels->pitch[p] | pixels->stride[p]) % 16)
            return none;
        inside.data[p] = space->base + begin;
        inside.pitch[p] = (ptrdiff_t)round_up(geometry->row_bytes[p], 16);
        inside.stride[p] = space->stride;
        begin += (size_t)inside.pitch[p] * geometry->rows[p];
        if (begin > end)
            return none;
        job.planes[p] = (ferried_plane){pixels->data[p],
                                        inside.data[p],
                                        pixels->pitch[p],
                                        inside.pitch[p],
                                        pixels->stride[p],
                                        inside.stride[p],
                                        (uint32_t)geometry->row_bytes[p],
                                        geometry->rows[p]};
    }
    *pixels = inside;
    return job;
}

static bool suits_copies(const ferrying *job, int frames) {
    bool suits = true;
    for (const ferried_plane *plane = job->planes; plane < job->planes + job->count; plane++)
        suits &= plane->from_pitch >= plane->bytes && plane->from_pitch <= INT32_MAX &&
                 plane->to_pitch >= plane->bytes && plane->to_pitch <= INT32_MAX &&
                 (frames == 1 || (size_t)plane->bytes * plane->rows >= LEAST_COPIED_BYTES);
    return suits;
}

/* The copy engine takes the streams' frames one after another, so one is coded while the next
 * crosses. Kernels would share the bus, end together, and leave it idle. */
static void cross_bus(queue *to, const batch_args *batch, const ferrying *job) {
    if (!suits_copies(job, batch->frames)) {
        dcti_ferry(to, batch, job);
        return;
    }
    for (int i = 0; i < batch->frames * job->count && to->error == cudaSuccess; i++) {
        const ferried_plane *plane = &job->planes[i % job->count];
        const size_t frame = (size_t)(i / job->count);
        to->error =
            cudaMemcpy2DAsync(plane->to + frame * plane->to_stride, (size_t)plane->to_pitch,
                              plane->from + frame * plane->from_stride, (size_t)plane->from_pitch,
                              plane->bytes, plane->rows, cudaMemcpyDefault, to->stream);
    }
}

void dcti_bring_pixels(cuda_context *cuda, queue *to, const batch_args *batch, ferrying job) {
    job.when = FERRY_ALWAYS;
    cross_bus(to, batch, &job);
    dcti_cuda_mark(cuda, to, "ferry");
}

/* A copy cannot depend on the frame's status. So the pixels of a frame that was refused are fetched
 * first, and go back as they were. */
void dcti_send_pixels(cuda_context *cuda, queue *to, const batch_args *batch, ferrying job) {
    job.when = FERRY_IF_REFUSED;
    dcti_ferry(to, batch, &job);
    for (ferried_plane *plane = job.planes; plane < job.planes + job.count; plane++)
        *plane = (ferried_plane){plane->to,         plane->from,      plane->to_pitch,
                                 plane->from_pitch, plane->to_stride, plane->from_stride,
                                 plane->bytes,      plane->rows};
    job.when = FERRY_ALWAYS;
    cross_bus(to, batch, &job);
    dcti_cuda_mark(cuda, to, "ferry");
}
