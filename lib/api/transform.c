/* The API: the transform on its own. */
#include "api/context.h"

static bool valid_floats(const dctile_floats *planes, size_t width) {
    return planes && planes->data && planes->pitch >= width * sizeof(float) &&
           ((uintptr_t)planes->data | planes->pitch | planes->stride) % sizeof(float) == 0;
}

static dctile_status prepare_call(const dctile_transform_options *given, const dctile_floats *input,
                                  const dctile_floats *output, transform_call *call) {
    dctile_transform_options options = dctile_transform_options_default();
    if (TAKE_OPTIONS(&options, dctile_transform_options, weights, given) != DCTILE_OK ||
        !valid_size(options.width, options.height) || options.planes == 0 ||
        (options.block != 8 && options.block != 16 && options.block != 32))
        return DCTILE_ERROR_ARGUMENT;
    const size_t whole = round_up(options.width, options.block);
    if (!valid_floats(input, options.inverse ? whole : options.width) ||
        !valid_floats(output, options.inverse ? options.width : whole))
        return DCTILE_ERROR_ARGUMENT;
    *call = (transform_call){options, *input, *output};
    return DCTILE_OK;
}

dctile_status dctile_transform(dctile_context *context, const dctile_transform_options *options,
                               const dctile_floats *input, const dctile_floats *output) {
    transform_call call;
    const dctile_status status =
        context ? prepare_call(options, input, output, &call) : DCTILE_ERROR_ARGUMENT;
    return status == DCTILE_OK ? context->calls->transform(context->self, &call) : status;
}

dctile_status dctile_transform_async(dctile_context *context,
                                     const dctile_transform_options *options,
                                     const dctile_floats *input, const dctile_floats *output,
                                     void *stream) {
    transform_call call;
    if (context && !context->calls->transform_async)
        return DCTILE_ERROR_NO_CUDA;
    const dctile_status status =
        context ? prepare_call(options, input, output, &call) : DCTILE_ERROR_ARGUMENT;
    return status == DCTILE_OK ? context->calls->transform_async(context->self, &call, stream)
                               : status;
}
