/* The CUDA back end's entries: each runs inside the CUDA context that it was opened in. */
#include <stdlib.h>
#include <unistd.h>

#include "cuda/host/mixed.h"

#define IN_CONTEXT(cuda, call)                                                                     \
    (dcti_cuda_enter(cuda) == DCTILE_OK ? dcti_cuda_leave(cuda, call) : DCTILE_ERROR_CUDA)

static dctile_status encode_setup(void *self, const encode_plan *plan, const uint8_t *header,
                                  size_t batch) {
    return IN_CONTEXT(self, dcti_cuda_encode_setup(self, plan, header, batch));
}

static dctile_status decode_setup(void *self, const frame_grid *grid, size_t batch) {
    return IN_CONTEXT(self, dcti_cuda_decode_setup(self, grid, batch));
}

static dctile_status encode(void *self, const encode_call *call) {
    return IN_CONTEXT(self, dcti_cuda_encode(self, call));
}

static dctile_status decode(void *self, const decode_call *call) {
    return IN_CONTEXT(self, dcti_cuda_decode(self, call));
}

static dctile_status transform(void *self, const transform_call *call) {
    return IN_CONTEXT(self, dcti_cuda_transform(self, call));
}

static dctile_status encode_async(void *self, const encode_call *call, void *stream) {
    cuda_context *cuda = self;
    return IN_CONTEXT(
        cuda, dcti_cuda_enqueue_encode(cuda, &cuda->encoder, call->sets, call->frames, stream));
}

static dctile_status decode_async(void *self, const decode_call *call, const frame_batch *frames,
                                  void *stream) {
    cuda_context *cuda = self;
    return IN_CONTEXT(cuda, dcti_cuda_enqueue_decode(cuda, &cuda->decoder, call->sets, call->frames,
                                                     frames, NULL, stream));
}

static dctile_status mixed_encode_setup(void *self, const mixed_limits *limits,
                                        const encode_plan *samples) {
    return IN_CONTEXT(self, dcti_cuda_mixed_encode_setup(self, limits, samples));
}

static dctile_status mixed_decode_setup(void *self, const mixed_limits *limits) {
    return IN_CONTEXT(self, dcti_cuda_mixed_decode_setup(self, limits));
}

static dctile_status mixed_encode_async(void *self, const encode_call *call, void *stream) {
    return IN_CONTEXT(self, dcti_cuda_mixed_encode(self, call, stream));
}

static dctile_status mixed_decode_async(void *self, const decode_call *call, void *stream) {
    return IN_CONTEXT(self, dcti_cuda_mixed_decode(self, call, stream));
}

static dctile_status transform_async(void *self, const transform_call *call, void *stream) {
    return IN_CONTEXT(self, dcti_cuda_enqueue_transform(self, call, stream));
}

/* A stage that ran in several passes is listed once, with their sum. */
static size_t stage_times(void *self, dctile_stage_time *times, size_t capacity) {
    cuda_context *cuda = self;
    size_t count = 0;
    if (cuda->marks == 0 || dcti_cuda_enter(cuda) != DCTILE_OK)
        return 0;
    cudaError_t error = cudaEventSynchronize(cuda->events[cuda->marks - 1]);
    for (int mark = 1; mark < cuda->marks && error == cudaSuccess; mark++) {
        float milliseconds = 0;
        size_t i = 0;
        error = cudaEventElapsedTime(&milliseconds, cuda->events[mark - 1], cuda->events[mark]);
        while (i < count && strcmp(times[i].name, cuda->names[mark]) != 0)
            i++;
        if (i == count && count < capacity)
            times[count++] = (dctile_stage_time){cuda->names[mark], 0};
        if (i < count)
            times[i].seconds += milliseconds / 1e3;
    }
    return dcti_cuda_leave(cuda, dcti_cuda_status(cuda, error)) == DCTILE_OK ? count : 0;
}

static const char *cause(const void *self) {
    return ((const cuda_context *)self)->cause;
}

static void wait_for_stream(void *self, void *stream) {
    ((cuda_context *)self)->drawing_stream = stream;
}

static void close_cuda(void *self) {
    cuda_context *cuda = self;
    if (dcti_cuda_enter(cuda) == DCTILE_OK) {
        const device_buffer buffers[] = {cuda->tables,
                                         cuda->encoder.memory,
                                         cuda->loop_table,
                                         cuda->decoder.memory,
                                         cuda->own_encoder.memory,
                                         cuda->own_decoder.memory,
                                         cuda->pixels,
                                         cuda->bytes,
                                         cuda->small};
        dcti_free_loop(&cuda->encoder.search);
        for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
            cudaFree(buffers[i].data);
        cudaFreeHost(cuda->gathered.data);
        dcti_free_mixer(&cuda->mixed_encoder);
        dcti_free_mixer(&cuda->mixed_decoder);
        dcti_free_mixer(&cuda->own_mixer);
        for (int i = 0; i < MAX_MARKS && cuda->events[i]; i++)
            cudaEventDestroy(cuda->events[i]);
        if (cuda->stream)
            cudaStreamDestroy(cuda->stream);
        dcti_cuda_leave(cuda, DCTILE_OK);
    }
    if (cuda->retained && cuda->process == getpid())
        cuda->driver.release(cuda->primary);
    for (known_weights *known = cuda->weights, *next; known; known = next) {
        next = known->next;
        free(known);
    }
    free(cuda);
}

static cudaError_t find_driver_calls(driver_calls *driver) {
    const unsigned version = 12000; /* the one whose signatures driver_calls has */
    const struct {
        const char *name;
        void *call;
    } wanted[] = {{"cuCtxGetCurrent", &driver->get_current},
                  {"cuCtxPushCurrent", &driver->push},
                  {"cuCtxPopCurrent", &driver->pop},
                  {"cuDeviceGet", &driver->get_device},
                  {"cuDevicePrimaryCtxRetain", &driver->retain},
                  {"cuDevicePrimaryCtxRelease", &driver->release}};
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted && error == cudaSuccess; i++) {
        error = cudaGetDriverEntryPointByVersion(wanted[i].name, wanted[i].call, version,
                                                 cudaEnableDefault, NULL);
        if (error == cudaSuccess && !*(void **)wanted[i].call)
            error = cudaErrorInsufficientDriver;
    }
    return error;
}

static cudaError_t bind_context(cuda_context *cuda, int device) {
    const driver_calls *driver = &cuda->driver;
    int current_device;
    CUcontext current;
    cudaError_t error = find_driver_calls(&cuda->driver);
    if (error == cudaSuccess)
        error = cudaGetDevice(&current_device);
    if (error == cudaSuccess)
        error = (cudaError_t)driver->get_current(&current);
    if (error != cudaSuccess)
        return error;
    cuda->device = device < 0 ? current_device : device;
    if (current && cuda->device == current_device) {
        cuda->context = current;
        return cudaSuccess;
    }
    CUresult result = driver->get_device(&cuda->primary, cuda->device);
    if (result == CUDA_SUCCESS)
        result = driver->retain(&cuda->context, cuda->primary);
    cuda->retained = result == CUDA_SUCCESS;
    return (cudaError_t)result;
}

/* A caller may capture any launch in a graph, and graphs know overlapping launches only from the
 * driver of CUDA 12.3, which is 545. */
static bool graphs_may_overlap(void) {
    int version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess && version >= 12030;
}

static cudaError_t prepare(cuda_context *cuda) {
    cudaError_t error = cudaDeviceGetAttribute(&cuda->launches.processors,
                                               cudaDevAttrMultiProcessorCount, cuda->device);
    /* This fails on a device that the build has no code for. */
    queue load = {.error = error, .loads_only = true};
    dcti_begin(&load, &(encode_args){0});
    error = load.error;
    cuda->launches.overlaps = load.overlaps && !cuda->profiles && graphs_may_overlap();
    /* Not a non-blocking stream: a blocking call on host pixels shares the workspace with
     * asynchronous ones, and so comes after those on the default stream. */
    if (error == cudaSuccess)
        error = cudaStreamCreate(&cuda->stream);
    for (int i = 0; i < MAX_MARKS && cuda->profiles && error == cudaSuccess; i++)
        error = cudaEventCreate(&cuda->events[i]);
    if (error == cudaSuccess)
        error = dcti_cuda_reserve(&cuda->tables, sizeof(device_tables));
    if (error != cudaSuccess)
        return error;
    device_tables *staged = calloc(1, sizeof *staged);
    if (!staged)
        return cudaErrorMemoryAllocation;
    dcti_make_device_tables(cuda->rules, staged);
    error = cudaMemcpyAsync(cuda->tables.data, staged, sizeof *staged, cudaMemcpyHostToDevice,
                            cuda->stream);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(cuda->stream);
    free(staged);
    return error;
}

dctile_status dcti_cuda_open(const dctile_context_options *options, const tables *shared,
                             thread_pool *pool, const backend **calls, void **self,
                             cuda_fault *fault) {
    static const backend cuda_calls = {close_cuda,
                                       encode,
                                       decode,
                                       transform,
                                       encode_setup,
                                       decode_setup,
                                       encode_async,
                                       decode_async,
                                       mixed_encode_setup,
                                       mixed_decode_setup,
                                       mixed_encode_async,
                                       mixed_decode_async,
                                       transform_async,
                                       stage_times,
                                       cause,
                                       wait_for_stream};
    int devices;
    if (dcti_cuda_count(&devices, fault) != DCTILE_OK)
        return DCTILE_ERROR_NO_CUDA;
    if (max_int(options->device, 0) >= devices) {
        fault->cause = "no CUDA device has that number";
        return DCTILE_ERROR_NO_CUDA;
    }
    cuda_context *cuda = calloc(1, sizeof *cuda);
    *calls = &cuda_calls;
    *self = cuda;
    if (!cuda)
        return DCTILE_ERROR_MEMORY;
    cuda->rules = shared;
    cuda->pool = pool;
    cuda->profiles = options->profile;
    cuda->process = getpid();
    cuda->drawing_stream = DCTILE_ALL_STREAMS;
    dctile_status status = dcti_cuda_status(cuda, bind_context(cuda, options->device));
    if (status == DCTILE_OK)
        status = IN_CONTEXT(cuda, dcti_cuda_status(cuda, prepare(cuda)));
    fault->cause = cuda->cause;
    return status;
}
