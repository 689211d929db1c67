/* The transform on its own: asynchronous, and blocking with copies to and from the device. */
#include "cuda/host/errand.h"

dctile_status dcti_cuda_enqueue_transform(cuda_context *cuda, const transform_call *call,
                                          void *stream) {
    if (!dcti_cuda_reaches(cuda, stream, call->input.data, sizeof(float)) ||
        !dcti_cuda_reaches(cuda, stream, call->output.data, sizeof(float)) ||
        !dcti_cuda_reaches(cuda, stream, call->options.weights, sizeof(float)))
        return DCTILE_ERROR_POINTER;
    queue to = cuda->launches;
    to.stream = stream;
    dcti_transform(&to, call);
    return dcti_cuda_status(cuda, to.error);
}

/* The planes are transformed in place, in room for whole blocks. */
dctile_status dcti_cuda_transform(cuda_context *cuda, const transform_call *call) {
    const dctile_transform_options *options = &call->options;
    const size_t sizes[2][2] = {
        {options->width, options->height},
        {round_up(options->width, options->block), round_up(options->height, options->block)}};
    const size_t *in = sizes[options->inverse != 0], *out = sizes[!options->inverse];
    const size_t pitch = sizes[1][0] * sizeof(float), stride = pitch * sizes[1][1];
    const size_t weight_bytes =
        options->weights ? options->block * options->block * sizeof(float) : 0;
    errand run = new_errand(cuda, options->planes <= SIZE_MAX / stride);
    CUDA_STEP(&run, dcti_cuda_await(cuda, call->input.data, &run.awaited));
    CUDA_STEP(&run, dcti_cuda_await(cuda, call->output.data, &run.awaited));
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->pixels, options->planes * stride));
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->small, weight_bytes));
    if (run.status != DCTILE_OK)
        return run.status;

    const dctile_floats planes = {(float *)cuda->pixels.data, pitch, stride};
    transform_call staged = {*options, planes, planes};
    staged.options.weights = options->weights ? (const float *)cuda->small.data : NULL;
    copy(&run, cuda->small.data, options->weights, weight_bytes);
    for (size_t i = 0; i < options->planes; i++)
        dcti_copy_rows(&run, cuda->pixels.data + i * stride, pitch,
                       (const uint8_t *)call->input.data + i * call->input.stride,
                       call->input.pitch, in[0] * sizeof(float), in[1]);
    STEP(&run, dcti_cuda_enqueue_transform(cuda, &staged, cuda->stream));
    for (size_t i = 0; i < options->planes; i++)
        dcti_copy_rows(&run, (uint8_t *)call->output.data + i * call->output.stride,
                       call->output.pitch, cuda->pixels.data + i * stride, pitch,
                       out[0] * sizeof(float), out[1]);
    return finish(&run);
}
