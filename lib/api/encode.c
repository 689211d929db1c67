/* The API: encoding. */
#include <stdlib.h>

#include "api/context.h"
#include "host/repack.h"
#include "plan/layout.h"

static dctile_status plan_for(const dctile_format *format, const dctile_encode_options *given,
                              dctile_encode_options *options, dctile_geometry *geometry,
                              encode_plan *plan) {
    *options = dctile_encode_options_default();
    dctile_status status = TAKE_OPTIONS(options, dctile_encode_options, max_memory, given);
    if (status == DCTILE_OK)
        status = dctile_describe(format, geometry);
    return status == DCTILE_OK ? dcti_make_plan(format, geometry, options, plan) : status;
}

dctile_status dctile_encode_bound(const dctile_format *format, const dctile_encode_options *given,
                                  size_t *bytes) {
    dctile_encode_options options;
    dctile_geometry geometry;
    encode_plan plan;
    const dctile_status status =
        bytes ? plan_for(format, given, &options, &geometry, &plan) : DCTILE_ERROR_ARGUMENT;
    if (status == DCTILE_OK)
        *bytes = dcti_frame_bound(&plan);
    return status;
}

dctile_status dctile_encode_workspace(const dctile_format *format,
                                      const dctile_encode_options *given, size_t batch,
                                      size_t *bytes) {
    dctile_encode_options options;
    dctile_geometry geometry;
    encode_plan plan;
    if (!bytes || batch < 1 || batch > MAX_BATCH)
        return DCTILE_ERROR_ARGUMENT;
    const dctile_status status = plan_for(format, given, &options, &geometry, &plan);
    if (status == DCTILE_OK)
        *bytes = dcti_cuda_encode_bytes(&plan, batch);
    return status;
}

dctile_status dctile_encode_setup(dctile_context *context, const dctile_format *format,
                                  const dctile_encode_options *given, size_t batch) {
    dctile_encode_options options;
    dctile_geometry geometry;
    encode_plan plan;
    if (!context || batch < 1 || batch > MAX_BATCH)
        return DCTILE_ERROR_ARGUMENT;
    dctile_status status = plan_for(format, given, &options, &geometry, &plan);
    if (status != DCTILE_OK)
        return status;
    uint8_t *header = calloc(1, plan.header.header_size);
    if (!header)
        return DCTILE_ERROR_MEMORY;
    dcti_write_header(&plan.header, header);
    /* The header now holds the only copy of these: the caller's may go. */
    dctile_metadata *metadata = &plan.header.metadata;
    metadata->icc = metadata->exif = metadata->png_chunks = (dctile_bytes){0};

    free(context->header);
    context->header = header;
    context->plan = plan;
    context->geometry = geometry;
    context->pack = options.pack;
    context->max_memory = options.max_memory;
    status = context->calls->encode_setup(context->self, &context->plan, header, batch);
    context->encode_batch = status == DCTILE_OK ? batch : 0;
    return status;
}

static dctile_status prepare_call(const dctile_context *context, const dctile_pixels *pixels,
                                  const dctile_controls *controls, size_t count, void *output,
                                  size_t capacity, dctile_result *results, encode_call *call) {
    if (!context || !results || count == 0 || (!output && capacity) || capacity > SIZE_MAX / count)
        return DCTILE_ERROR_ARGUMENT;
    if (count > context->encode_batch)
        return DCTILE_ERROR_SETUP;
    *call = (encode_call){.plan = &context->plan,
                          .geometry = &context->geometry,
                          .pixels = pixels,
                          .controls = controls,
                          .count = count,
                          .output = output,
                          .capacity = capacity,
                          .results = results,
                          .max_memory = context->max_memory};
    return dcti_make_surface(call->geometry, pixels, &call->samples);
}

/* Codes the frames as usual into memory of our own, and has zlib pack each one again. */
static dctile_status encode_with_zlib(dctile_context *context, const encode_call *call) {
    encode_call usual = *call;
    usual.capacity = dcti_frame_bound(call->plan);
    /* The encoder's threads keep their memory while zlib works, so they must leave room. */
    const size_t packing = dcti_repack_bytes(&call->plan->grid, call->plan->header.slice_rows);
    usual.max_memory = limit_less(call->max_memory, packing);
    usual.output = calloc(call->count, usual.capacity);
    dctile_status status =
        usual.output ? context->calls->encode(context->self, &usual) : DCTILE_ERROR_MEMORY;
    for (size_t i = 0; i < call->count && status == DCTILE_OK; i++) {
        dctile_result *result = &call->results[i];
        if (result->status != DCTILE_OK)
            continue;
        byte_buffer packed = {0};
        status = dcti_pack_by_zlib(&context->tables, usual.output + i * usual.capacity,
                                   result->size, &packed);
        *result = encode_result(status, packed.size, call->capacity);
        if (result->status == DCTILE_OK)
            dcti_move(call->output + i * call->capacity, packed.data, packed.size);
        free(packed.data);
    }
    free(usual.output);
    return status;
}

dctile_status dctile_encode(dctile_context *context, const dctile_pixels *pixels,
                            const dctile_controls *controls, size_t count, void *output,
                            size_t capacity, dctile_result *results) {
    encode_call call;
    dctile_status status =
        prepare_call(context, pixels, controls, count, output, capacity, results, &call);
    if (status != DCTILE_OK)
        return status;
    status = context->pack == DCTILE_PACK_ZLIB ? encode_with_zlib(context, &call)
                                               : context->calls->encode(context->self, &call);
    for (size_t i = 0; i < count && status != DCTILE_OK; i++)
        results[i] = (dctile_result){.status = status};
    return dcti_summarise(results, count);
}

dctile_status dctile_encode_async(dctile_context *context, const dctile_pixels *pixels,
                                  const dctile_controls *controls, size_t count, void *output,
                                  size_t capacity, dctile_result *results, void *stream) {
    if (context && !context->calls->encode_async)
        return DCTILE_ERROR_NO_CUDA;
    encode_call call;
    const dctile_status status =
        prepare_call(context, pixels, controls, count, output, capacity, results, &call);
    if (status != DCTILE_OK)
        return status;
    if (context->pack == DCTILE_PACK_ZLIB)
        return DCTILE_ERROR_ARGUMENT;
    return context->calls->encode_async(context->self, &call, stream);
}
