/* Decides whether an asynchronous call's pixels are ferried through the workspace. */
#include "cuda/host/host.h"

ferrying dcti_plan_ferry(pixel_planes *pixels, const workspace *space, size_t begin, size_t end,
                         bool outwards) {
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
        const pixel_planes *from = outwards ? &inside : pixels, *to = outwards ? pixels : &inside;
        job.planes[p] = (ferried_plane){from->data[p],
                                        to->data[p],
                                        from->pitch[p],
                                        to->pitch[p],
                                        from->stride[p],
                                        to->stride[p],
                                        (uint32_t)geometry->row_bytes[p],
                                        geometry->rows[p]};
    }
    *pixels = inside;
    return job;
}
