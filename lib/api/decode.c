/* The API: decoding. */
#include <stdlib.h>

#include "api/context.h"
#include "plan/layout.h"

static dctile_status view_for(const dctile_shape *shape, const dctile_decode_options *given,
                              decode_call *call, dctile_format *format, dctile_geometry *geometry) {
    dctile_decode_options options = dctile_decode_options_default();
    if (!shape || !format ||
        TAKE_OPTIONS(&options, dctile_decode_options, max_memory, given) != DCTILE_OK)
        return DCTILE_ERROR_ARGUMENT;
    call->max_memory = options.max_memory;
    return dcti_make_view(shape, &options, &call->see, format, geometry);
}

dctile_status dctile_decode_format(const dctile_shape *shape, const dctile_decode_options *options,
                                   dctile_format *format) {
    decode_call call;
    dctile_geometry geometry;
    return view_for(shape, options, &call, format, &geometry);
}

static dctile_interlacing decoded_interlacing(dctile_interlacing coded, const view *see) {
    if (see->shift > 0 && coded != DCTILE_INTERLACING_UNSPECIFIED)
        return DCTILE_INTERLACING_PROGRESSIVE;
    if (!has_fields(coded) || first_target(see)->y.begin % 2 == 0)
        return coded;
    return coded == DCTILE_INTERLACING_TOP_FIRST ? DCTILE_INTERLACING_BOTTOM_FIRST
                                                 : DCTILE_INTERLACING_TOP_FIRST;
}

dctile_status dctile_decoded_metadata(const dctile_info *info, const dctile_decode_options *options,
                                      dctile_metadata *metadata) {
    decode_call call;
    dctile_format format;
    dctile_geometry geometry;
    const dctile_status status = info && metadata
                                     ? view_for(&info->shape, options, &call, &format, &geometry)
                                     : DCTILE_ERROR_ARGUMENT;
    if (status != DCTILE_OK)
        return status;
    const dctile_shape *shape = &info->shape;
    *metadata = info->metadata;
    metadata->interlacing = decoded_interlacing(metadata->interlacing, &call.see);
    if (converts_to_rgb(&call.see)) {
        metadata->range = DCTILE_RANGE_FULL;
        metadata->siting = DCTILE_SITING_UNSPECIFIED;
        metadata->matrix = 0;
    } else if (shape->sampling >= DCTILE_SAMPLING_444) {
        metadata->matrix = (uint8_t)matrix_of(shape, metadata);
        if (call.see.shift > 0 && shape->sampling != DCTILE_SAMPLING_444)
            metadata->siting = DCTILE_SITING_CENTER;
    }
    return DCTILE_OK;
}

static dctile_status prepare_call(const dctile_shape *shape, const dctile_decode_options *options,
                                  dctile_geometry *geometry, decode_call *call) {
    dctile_format format;
    const dctile_status status = view_for(shape, options, call, &format, geometry);
    if (status != DCTILE_OK)
        return status;
    call->grid = make_grid(shape);
    call->geometry = geometry;
    return dcti_make_surface(geometry, call->pixels, &call->see.out);
}

/* Whether each plane ends within its stride, and before any plane that begins on a later row. */
static bool shows_room(const dctile_geometry *geometry, const dctile_pixels *pixels) {
    for (uint32_t p = 0; p < geometry->planes; p++) {
        const size_t extent = (geometry->rows[p] - 1) * pixels->pitch[p] + geometry->row_bytes[p];
        if (extent > pixels->stride[p])
            return false;
        for (uint32_t other = 0; other < geometry->planes; other++) {
            const size_t apart = (uintptr_t)pixels->data[other] - (uintptr_t)pixels->data[p];
            if (apart >= pixels->pitch[p] && apart < extent)
                return false;
        }
    }
    return true;
}

/* Prepares the call for the shape of the first frame. If that one's header is wrong, the caller
 * cannot have sized the pixels from it, so another stands in only where they show that it fits. */
static dctile_status prepare_batch(const dctile_bytes *frames, const dctile_decode_options *options,
                                   frame_header *first, dctile_geometry *geometry,
                                   decode_call *call) {
    const dctile_status status = dcti_read_header(frames[0].data, frames[0].size, first);
    if (status == DCTILE_OK)
        return prepare_call(&first->shape, options, geometry, call);
    for (size_t i = 1; i < call->count; i++)
        if (dcti_read_header(frames[i].data, frames[i].size, first) == DCTILE_OK &&
            prepare_call(&first->shape, options, geometry, call) == DCTILE_OK &&
            shows_room(geometry, call->pixels))
            return DCTILE_OK;
    return status;
}

static dctile_status decode_frames(dctile_context *context, const dctile_bytes *frames,
                                   const dctile_decode_options *options, decode_call *call) {
    frame_header first;
    dctile_geometry geometry;
    for (size_t i = 0; i < call->count; i++)
        if (!frames[i].data && frames[i].size)
            return DCTILE_ERROR_ARGUMENT;
    dctile_status status = prepare_batch(frames, options, &first, &geometry, call);
    if (status != DCTILE_OK)
        return status;
    /* A lone frame that is cut short costs no allocation, whatever size it claims. */
    if (call->count == 1)
        status = admit_frame(&call->see, &first.shape, &first, frames[0].size, &(colour_matrix){0});
    if (status != DCTILE_OK)
        return status;

    const bool covered =
        call->count <= context->decode_batch && same_shape(&first.shape, &context->decode_shape);
    if (context->calls->decode_setup && !covered)
        status = dctile_decode_setup(context, &first.shape, call->count);
    return status == DCTILE_OK ? context->calls->decode(context->self, call, frames) : status;
}

dctile_status dctile_decode(dctile_context *context, const dctile_bytes *frames, size_t count,
                            const dctile_decode_options *options, const dctile_pixels *pixels,
                            dctile_result *results) {
    if (!context || !frames || count < 1 || count > MAX_BATCH)
        return DCTILE_ERROR_ARGUMENT;
    dctile_result *own = results ? NULL : calloc(count, sizeof *own);
    decode_call call = {.pixels = pixels, .count = count, .results = results ? results : own};
    if (!call.results)
        return DCTILE_ERROR_MEMORY;
    dctile_status status = decode_frames(context, frames, options, &call);
    for (size_t i = 0; i < count && status != DCTILE_OK; i++)
        call.results[i] = (dctile_result){.status = status};
    status = dcti_summarise(call.results, count);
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
    dctile_geometry geometry;
    decode_call call = {.pixels = pixels, .count = count, .results = results};
    const frame_batch frames = {input, capacity, offsets};
    const dctile_status status = prepare_call(&context->decode_shape, options, &geometry, &call);
    return status == DCTILE_OK ? context->calls->decode_async(context->self, &call, &frames, stream)
                               : status;
}
