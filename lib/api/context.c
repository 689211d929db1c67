/* The API: contexts and statuses. */
#include "api/context.h"

#include <stdlib.h>

#include "config.h"

const char *dctile_version(void) {
    return PACKAGE_VERSION;
}

unsigned dctile_version_number(void) {
    return DCTILE_VERSION;
}

const char *dctile_status_text(dctile_status status) {
    static const char *const texts[] = {
        [DCTILE_OK] = "success",
        [DCTILE_CONCEALED] = "the frame is damaged, and the lost rows were filled in",
        [DCTILE_ERROR_ARGUMENT] = "an argument is null or out of range",
        [DCTILE_ERROR_LAYOUT] =
            "the pixel layout, depth, sampling or matrix does not suit the frame",
        [DCTILE_ERROR_REGION] = "the region leaves the frame or splits a chroma sample",
        [DCTILE_ERROR_MEMORY] = "out of memory",
        [DCTILE_ERROR_BUFFER] = "the output buffer is too small",
        [DCTILE_ERROR_BUDGET] = "the byte limit is below the smallest possible frame",
        [DCTILE_ERROR_PSNR] = "no lossy frame reaches the PSNR target",
        [DCTILE_ERROR_NOT_DCTILE] = "not a dctile frame",
        [DCTILE_ERROR_VERSION] = "the frame needs a newer version of dctile",
        [DCTILE_ERROR_TRUNCATED] = "the frame is truncated",
        [DCTILE_ERROR_CHECKSUM] = "the frame is damaged: a checksum does not match",
        [DCTILE_ERROR_CORRUPT] = "the frame is corrupt: it contradicts itself",
        [DCTILE_ERROR_LIMIT] = "the frame exceeds the limit on pixels or metadata",
        [DCTILE_ERROR_SHAPE] = "the frame's size, depth or sampling is not the one expected",
        [DCTILE_ERROR_UNINDEXED] = "the frame was packed by zlib and needs the blocking decoder",
        [DCTILE_ERROR_SETUP] = "no set-up covers this call",
        [DCTILE_ERROR_NO_CUDA] = "no CUDA device is available",
        [DCTILE_ERROR_POINTER] = "the CUDA device cannot reach that memory",
        [DCTILE_ERROR_CUDA] = "a CUDA call failed",
        [DCTILE_ERROR_SAMPLES] = "the samples have more bits than their depth can keep",
    };
    return (size_t)status < sizeof texts / sizeof *texts ? texts[status] : "unknown status";
}

dctile_status dcti_take_options(void *defaults, size_t size, size_t first_size, const void *given) {
    if (!given)
        return DCTILE_OK;
    const size_t given_size = *(const size_t *)given;
    if (given_size < first_size || given_size > MAX_OPTIONS_BYTES)
        return DCTILE_ERROR_ARGUMENT;
    for (size_t i = size; i < given_size; i++)
        if (((const uint8_t *)given)[i])
            return DCTILE_ERROR_ARGUMENT;
    memcpy(defaults, given, given_size < size ? given_size : size);
    return DCTILE_OK;
}

dctile_status dcti_summarise(const dctile_result *results, size_t count) {
    dctile_status status = DCTILE_OK;
    for (size_t i = 0; i < count; i++)
        status = dcti_graver(status, (dctile_status)results[i].status);
    return status;
}

static dctile_status open_backend(dctile_context *context, dctile_context_options options,
                                  dctile_backend kind, cuda_fault *fault) {
    context->kind = options.backend = kind;
    const dctile_status status = kind == DCTILE_BACKEND_CUDA
                                     ? dcti_cuda_open(&options, &context->tables, context->pool,
                                                      &context->calls, &context->self, fault)
                                     : dcti_cpu_open(&options, &context->tables, context->pool,
                                                     &context->calls, &context->self);
    if (status != DCTILE_OK && context->self) {
        context->calls->close(context->self);
        context->self = NULL;
    }
    return status;
}

dctile_status dctile_open(const dctile_context_options *given, dctile_context **context) {
    dctile_context_options options = dctile_context_options_default();
    if (!context)
        return DCTILE_ERROR_ARGUMENT;
    *context = NULL;
    if (TAKE_OPTIONS(&options, dctile_context_options, profile, given) != DCTILE_OK)
        return DCTILE_ERROR_ARGUMENT;
    if (options.cause)
        *options.cause = NULL;
    if ((unsigned)options.backend > DCTILE_BACKEND_REFERENCE || options.device < -1 ||
        options.threads < 0)
        return DCTILE_ERROR_ARGUMENT;
    dctile_context *opened = calloc(1, sizeof *opened);
    if (opened)
        opened->pool = dcti_open_pool(options.threads);
    if (!opened || !opened->pool) {
        free(opened);
        return DCTILE_ERROR_MEMORY;
    }
    dcti_make_tables(&opened->tables);

    const bool any = options.backend == DCTILE_BACKEND_AUTO;
    cuda_fault fault = {0};
    dctile_status status =
        open_backend(opened, options, any ? DCTILE_BACKEND_CUDA : options.backend, &fault);
    if (options.cause && !(any && fault.absent))
        *options.cause = fault.cause;
    if (status != DCTILE_OK && any)
        status = open_backend(opened, options, DCTILE_BACKEND_CPU, &fault);
    if (status == DCTILE_OK)
        *context = opened;
    else
        dctile_close(opened);
    return status;
}

void dctile_close(dctile_context *context) {
    if (!context)
        return;
    if (context->self)
        context->calls->close(context->self);
    dcti_close_pool(context->pool);
    free(context->encoding.header);
    free(context);
}

dctile_backend dctile_context_backend(const dctile_context *context) {
    return context->kind;
}

const char *dctile_cause(const dctile_context *context) {
    return context && context->calls->cause ? context->calls->cause(context->self) : NULL;
}

void dctile_wait_for_stream(dctile_context *context, void *stream) {
    if (context && context->calls->wait_for_stream)
        context->calls->wait_for_stream(context->self, stream);
}

dctile_status dctile_host_alloc(dctile_context *context, size_t size, void **memory) {
    if (memory)
        *memory = NULL;
    if (!context || !memory || size == 0)
        return DCTILE_ERROR_ARGUMENT;
    if (context->kind == DCTILE_BACKEND_CUDA)
        return dcti_cuda_host_alloc(context->self, size, memory);
    *memory = malloc(size);
    return *memory ? DCTILE_OK : DCTILE_ERROR_MEMORY;
}

void dctile_host_free(dctile_context *context, void *memory) {
    if (memory && context->kind == DCTILE_BACKEND_CUDA)
        dcti_cuda_host_free(context->self, memory);
    else
        free(memory);
}

size_t dctile_stage_times(dctile_context *context, dctile_stage_time *times, size_t capacity) {
    return context && times && context->calls->stage_times
               ? context->calls->stage_times(context->self, times, capacity)
               : 0;
}
