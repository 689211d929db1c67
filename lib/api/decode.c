/* The API: what a decode will give, and decoding frames of one shape. */
#include "api/decode.h"

#include <stdlib.h>

#include "api/picture.h"

dctile_status dcti_take_decode_options(const dctile_decode_options *given,
                                       dctile_decode_options *options) {
    *options = dctile_decode_options_default();
    return TAKE_OPTIONS(options, dctile_decode_options, max_memory, given);
}

static dctile_status plan_for(const dctile_shape *shape, const dctile_decode_options *given,
                              decode_plan *plan) {
    dctile_decode_options options;
    const dctile_status status =
        shape ? dcti_take_decode_options(given, &options) : DCTILE_ERROR_ARGUMENT;
    return status == DCTILE_OK ? dcti_plan_decode(shape, &options, plan) : status;
}

/* ---- What a decode will give ---- */

dctile_status dctile_decode_format(const dctile_shape *shape, const dctile_decode_options *options,
                                   dctile_format *format) {
    decode_plan plan;
    const dctile_status status = format ? plan_for(shape, options, &plan) : DCTILE_ERROR_ARGUMENT;
    if (status == DCTILE_OK)
        *format = plan.format;
    return status;
}

dctile_status dctile_decoded_metadata(const dctile_info *info, const dctile_decode_options *options,
                                      dctile_metadata *metadata) {
    decode_plan plan;
    const dctile_status status =
        info && metadata ? plan_for(&info->shape, options, &plan) : DCTILE_ERROR_ARGUMENT;
    if (status == DCTILE_OK)
        *metadata = dcti_output_metadata(&plan, &info->metadata);
    return status;
}

dctile_status dcti_read_frame(dctile_bytes frame, frame_header *header) {
    return !frame.data && frame.size ? DCTILE_ERROR_ARGUMENT
                                     : dcti_read_header(frame.data, frame.size, header);
}

void dcti_describe_picture(const frame_header *header, const decode_plan *plan,
                           dctile_picture *picture) {
    picture->format = plan->format;
    picture->metadata = dcti_output_metadata(plan, &header->metadata);
    dcti_load_metadata(header, picture);
}

dctile_status dctile_read_picture(const void *data, size_t size,
                                  const dctile_decode_options *options, dctile_picture *given) {
    dctile_picture picture;
    frame_header header;
    decode_plan plan;
    dctile_status status = dcti_take_picture(given, 0, &picture);
    if (status == DCTILE_OK)
        status = dcti_read_frame((dctile_bytes){data, size}, &header);
    if (status == DCTILE_OK)
        status = plan_for(&header.shape, options, &plan);
    if (status == DCTILE_OK) {
        dcti_describe_picture(&header, &plan, &picture);
        dcti_give_picture(given, 0, &picture);
    }
    return status;
}

/* ---- Frames of one shape ---- */

void dcti_decode_sets(dctile_context *context, const decode_call *call) {
    const dctile_status status = context->calls->decode(context->self, call);
    for (int i = 0; i < call->count * call->frames && status != DCTILE_OK; i++)
        call->sets[i / call->frames].results[i % call->frames] = (dctile_result){.status = status};
}

/* Whether rows of plane p would be written over something that begins so far after it. Side by side
 * with them, it is safe. */
static bool is_overrun(const pixel_planes *planes, uint32_t p, size_t apart) {
    const dctile_geometry *geometry = &planes->geometry;
    const size_t pitch = (size_t)planes->pitch[p];
    return apart > 0 && apart / pitch < geometry->rows[p] && apart % pitch < geometry->row_bytes[p];
}

/* A stride of 0 states nothing, and one below the pitch puts the frames side by side. */
static bool has_room(const pixel_planes *planes) {
    for (uint32_t p = 0; p < planes->geometry.planes; p++) {
        const size_t stride = planes->stride[p], pitch = (size_t)planes->pitch[p];
        const size_t extent =
            (planes->geometry.rows[p] - 1) * pitch + planes->geometry.row_bytes[p];
        if (stride >= pitch ? extent > stride : is_overrun(planes, p, stride))
            return false;
        for (uint32_t other = 0; other < planes->geometry.planes; other++)
            if (is_overrun(planes, p, (uintptr_t)planes->data[other] - (uintptr_t)planes->data[p]))
                return false;
    }
    return true;
}

static dctile_status plan_set(const dctile_shape *shape, const dctile_decode_options *options,
                              const dctile_pixels *pixels, decode_set *set) {
    dctile_status status = plan_for(shape, options, &set->plan);
    if (status == DCTILE_OK)
        status = dcti_planes_of_pixels(&set->plan.format, pixels, &set->pixels);
    return status == DCTILE_OK && !has_room(&set->pixels) ? DCTILE_ERROR_BUFFER : status;
}

static bool states_strides(const pixel_planes *planes) {
    for (uint32_t p = 0; p < planes->geometry.planes; p++)
        if (planes->stride[p] < (size_t)planes->pitch[p])
            return false;
    return true;
}

/* Plans for the shape of the first frame. If that one's header is wrong, the caller cannot have
 * sized the pixels from it, so another stands in only where they show that it fits. */
static dctile_status plan_batch(size_t count, const dctile_decode_options *options,
                                const dctile_pixels *pixels, decode_set *set) {
    frame_header header;
    for (size_t i = 0; i < count; i++)
        if (!set->frames[i].data && set->frames[i].size)
            return DCTILE_ERROR_ARGUMENT;
    dctile_status status = dcti_read_frame(set->frames[0], &header);
    if (status == DCTILE_OK) {
        status = plan_set(&header.shape, options, pixels, set);
        return status == DCTILE_OK && count == 1
                   ? admit_early(&set->plan, &header, set->frames->size)
                   : status;
    }
    for (size_t i = 1; i < count; i++)
        if (dcti_read_frame(set->frames[i], &header) == DCTILE_OK &&
            plan_set(&header.shape, options, pixels, set) == DCTILE_OK &&
            states_strides(&set->pixels))
            return DCTILE_OK;
    return status;
}

dctile_status dctile_decode(dctile_context *context, const dctile_bytes *frames, size_t count,
                            const dctile_decode_options *given, const dctile_pixels *pixels,
                            dctile_result *results) {
    dctile_decode_options options;
    if (!context || !frames || count < 1 || count > MAX_BATCH)
        return DCTILE_ERROR_ARGUMENT;
    dctile_result *own = results ? NULL : calloc(count, sizeof *own);
    decode_set set = {.frames = frames, .results = results ? results : own};
    if (!set.results)
        return DCTILE_ERROR_MEMORY;
    dctile_status status = dcti_take_decode_options(given, &options);
    if (status == DCTILE_OK)
        status = plan_batch(count, &options, pixels, &set);
    if (status == DCTILE_OK)
        dcti_decode_sets(context, &(decode_call){&set, 1, (int)count, options.max_memory});
    for (size_t i = 0; i < count && status != DCTILE_OK; i++)
        set.results[i] = (dctile_result){.status = status};
    status = dcti_summarise(set.results, count);
    free(own);
    return status;
}

static bool valid_setup(const dctile_shape *shape, size_t batch) {
    return shape && valid_shape(shape) && batch >= 1 && batch <= MAX_BATCH;
}

dctile_status dctile_decode_workspace(const dctile_shape *shape, size_t batch, size_t *bytes) {
    if (!bytes || !valid_setup(shape, batch))
        return DCTILE_ERROR_ARGUMENT;
    const frame_grid grid = make_grid(shape);
    *bytes = dcti_cuda_decode_bytes(&grid, batch);
    return DCTILE_OK;
}

dctile_status dctile_decode_setup(dctile_context *context, const dctile_shape *shape,
                                  size_t batch) {
    if (!context || !valid_setup(shape, batch))
        return DCTILE_ERROR_ARGUMENT;
    if (!context->calls->decode_setup)
        return DCTILE_ERROR_NO_CUDA;
    const frame_grid grid = make_grid(shape);
    const dctile_status status = context->calls->decode_setup(context->self, &grid, batch);
    context->decode_shape = *shape;
    context->decode_batch = status == DCTILE_OK ? batch : 0;
    return status;
}

dctile_status dctile_decode_async(dctile_context *context, const void *input, size_t capacity,
                                  const uint64_t *offsets, size_t count,
                                  const dctile_decode_options *options, const dctile_pixels *pixels,
                                  dctile_result *results, void *stream) {
    if (!context)
        return DCTILE_ERROR_ARGUMENT;
    if (!context->calls->decode_async)
        return DCTILE_ERROR_NO_CUDA;
    if (!input || !results || count == 0 || (!offsets && capacity > SIZE_MAX / count))
        return DCTILE_ERROR_ARGUMENT;
    if (count > context->decode_batch)
        return DCTILE_ERROR_SETUP;
    decode_set set = {.results = results};
    const frame_batch frames = {input, capacity, offsets};
    const dctile_status status = plan_set(&context->decode_shape, options, pixels, &set);
    const decode_call call = {&set, 1, (int)count, 0};
    return status == DCTILE_OK ? context->calls->decode_async(context->self, &call, &frames, stream)
                               : status;
}
