/* The API: decoding frames of any shapes, to pictures or to a tensor. */
#include <stdlib.h>

#include "api/decode.h"
#include "api/picture.h"
#include "plan/tensor_plan.h"

/* The arguments of any of the four calls. */
typedef struct mixed_call {
    const dctile_bytes *frames;
    size_t count;
    dctile_decode_options options;
    const dctile_picture *pictures; /* or NULL, for the tensor */
    tensor_form form;
    const dctile_crop *crops;
} mixed_call;

static dctile_status take_tensor(const dctile_decode_options *options, const dctile_tensor *given,
                                 mixed_call *call) {
    dctile_tensor tensor = dctile_tensor_default();
    dctile_status status = dcti_take_decode_options(options, &call->options);
    if (status == DCTILE_OK)
        status = given ? TAKE_OPTIONS(&tensor, dctile_tensor, std, given) : DCTILE_ERROR_ARGUMENT;
    return status == DCTILE_OK ? dcti_form_tensor(&tensor, &call->options, &call->form) : status;
}

/* Checks where frame i is to go. A call on pictures also gives that frame's. */
static dctile_status plan_output(const mixed_call *call, size_t i, dctile_picture *picture,
                                 decode_set *set) {
    set->frames = &call->frames[i];
    set->refusal = DCTILE_OK;
    if (!call->pictures) {
        set->pixels = dcti_tensor_picture(&call->form, i);
        return DCTILE_OK;
    }
    const dctile_status status = dcti_take_picture(call->pictures, i, picture);
    return status == DCTILE_OK ? dcti_planes_of_picture(picture, &set->pixels) : status;
}

/* The output has been checked. */
static dctile_status plan_frame(const mixed_call *call, size_t i, const dctile_shape *shape,
                                decode_set *set) {
    if (!call->pictures)
        return dcti_plan_tensor(shape, &call->form, call->crops ? call->crops[i] : (dctile_crop){0},
                                &set->plan);
    const dctile_shape *wanted = &set->pixels.geometry.shape;
    dctile_decode_options options = call->options;
    options.layout = set->pixels.layout;
    options.depth = wanted->depth;
    const dctile_status status = dcti_plan_decode(shape, &options, &set->plan);
    if (status != DCTILE_OK)
        return status;
    const dctile_format *made = &set->plan.format;
    return made->width == wanted->width && made->height == wanted->height ? DCTILE_OK
                                                                          : DCTILE_ERROR_SHAPE;
}

/* ---- Blocking calls ---- */

typedef struct planned_frame {
    dctile_picture picture; /* with the frame's metadata */
    dctile_result result;
} planned_frame;

static dctile_status plan_by_header(const mixed_call *call, size_t i, planned_frame *own,
                                    decode_set *set) {
    frame_header header;
    dctile_status status = plan_output(call, i, &own->picture, set);
    if (status == DCTILE_OK)
        status = dcti_read_frame(call->frames[i], &header);
    if (status == DCTILE_OK)
        status = plan_frame(call, i, &header.shape, set);
    if (status != DCTILE_OK)
        return status;
    if (call->pictures)
        dcti_describe_picture(&header, &set->plan, &own->picture);
    set->results = &own->result;
    return admit_early(&set->plan, &header, call->frames[i].size);
}

/* `status` is that of taking the options. `pictures` are the call's, if it has any. */
static dctile_status decode_now(dctile_context *context, const mixed_call *call,
                                dctile_status status, dctile_picture *pictures,
                                dctile_result *results) {
    const size_t count = call->count;
    if (!context || !call->frames || count < 1 || count > MAX_BATCH)
        return DCTILE_ERROR_ARGUMENT;
    planned_frame *planned = malloc(count * sizeof *planned);
    decode_set *sets = malloc(count * sizeof *sets);
    status = planned && sets ? status : DCTILE_ERROR_MEMORY;
    int good = 0;
    for (size_t i = 0; i < count && status == DCTILE_OK; i++) {
        const dctile_status own = plan_by_header(call, i, &planned[i], &sets[good]);
        planned[i].result = (dctile_result){.status = own};
        good += own == DCTILE_OK;
    }
    if (good)
        dcti_decode_sets(context, &(decode_call){sets, good, 1, call->options.max_memory});
    dctile_status summary = DCTILE_OK;
    for (size_t i = 0; i < count; i++) {
        const dctile_result result =
            status == DCTILE_OK ? planned[i].result : (dctile_result){.status = status};
        if (pictures && status == DCTILE_OK && result.status <= DCTILE_CONCEALED)
            dcti_give_picture(pictures, i, &planned[i].picture);
        if (results)
            results[i] = result;
        summary = dcti_graver(summary, (dctile_status)result.status);
    }
    free(planned);
    free(sets);
    return summary;
}

dctile_status dctile_decode_pictures(dctile_context *context, const dctile_bytes *frames,
                                     size_t count, const dctile_decode_options *options,
                                     dctile_picture *pictures, dctile_result *results) {
    mixed_call call = {.frames = frames, .count = count, .pictures = pictures};
    const dctile_status status = dcti_take_decode_options(options, &call.options);
    return pictures ? decode_now(context, &call, status, pictures, results) : DCTILE_ERROR_ARGUMENT;
}

dctile_status dctile_decode_tensor(dctile_context *context, const dctile_bytes *frames,
                                   const dctile_crop *crops, size_t count,
                                   const dctile_decode_options *options,
                                   const dctile_tensor *tensor, dctile_result *results) {
    mixed_call call = {.frames = frames, .count = count, .crops = crops};
    return decode_now(context, &call, take_tensor(options, tensor, &call), NULL, results);
}

/* ---- Asynchronous calls ---- */

dctile_status dctile_decode_pictures_setup(dctile_context *context, size_t count, uint64_t pixels) {
    mixed_limits limits;
    if (!context || !make_limits(count, pixels, &limits))
        return DCTILE_ERROR_ARGUMENT;
    if (!context->calls->mixed_decode_setup)
        return DCTILE_ERROR_NO_CUDA;
    const dctile_status status = context->calls->mixed_decode_setup(context->self, &limits);
    context->mixed_decoding = status == DCTILE_OK ? limits : (mixed_limits){0};
    return status;
}

static dctile_status plan_by_shape(const mixed_call *call, size_t i, const dctile_shape *shape,
                                   decode_set *set) {
    dctile_picture picture;
    const dctile_status status = !call->frames[i].data && call->frames[i].size
                                     ? DCTILE_ERROR_ARGUMENT
                                     : plan_output(call, i, &picture, set);
    return status == DCTILE_OK ? plan_frame(call, i, shape, set) : status;
}

static dctile_status decode_later(dctile_context *context, const mixed_call *call,
                                  const dctile_shape *shapes, dctile_result *results,
                                  void *stream) {
    if (context && !context->calls->mixed_decode_async)
        return DCTILE_ERROR_NO_CUDA;
    if (!context || !call->frames || !shapes || !results || call->count == 0)
        return DCTILE_ERROR_ARGUMENT;
    if (call->count > context->mixed_decoding.count)
        return DCTILE_ERROR_SETUP;
    decode_set *sets = malloc(call->count * sizeof *sets);
    if (!sets)
        return DCTILE_ERROR_MEMORY;
    uint64_t tiles = 0;
    for (size_t i = 0; i < call->count; i++) {
        const dctile_status refusal = plan_by_shape(call, i, &shapes[i], &sets[i]);
        sets[i].refusal = refusal;
        sets[i].results = &results[i];
        tiles += refusal == DCTILE_OK ? tiles_of_size(shapes[i].width, shapes[i].height) : 0;
    }
    const dctile_status status =
        tiles > context->mixed_decoding.tiles
            ? DCTILE_ERROR_SETUP
            : context->calls->mixed_decode_async(
                  context->self, &(decode_call){sets, (int)call->count, 1, 0}, stream);
    free(sets);
    return status;
}

dctile_status dctile_decode_pictures_async(dctile_context *context, const dctile_bytes *frames,
                                           const dctile_shape *shapes, size_t count,
                                           const dctile_decode_options *options,
                                           const dctile_picture *pictures, dctile_result *results,
                                           void *stream) {
    mixed_call call = {.frames = frames, .count = count, .pictures = pictures};
    const dctile_status status =
        pictures ? dcti_take_decode_options(options, &call.options) : DCTILE_ERROR_ARGUMENT;
    return status == DCTILE_OK ? decode_later(context, &call, shapes, results, stream) : status;
}

dctile_status dctile_decode_tensor_async(dctile_context *context, const dctile_bytes *frames,
                                         const dctile_shape *shapes, const dctile_crop *crops,
                                         size_t count, const dctile_decode_options *options,
                                         const dctile_tensor *tensor, dctile_result *results,
                                         void *stream) {
    mixed_call call = {.frames = frames, .count = count, .crops = crops};
    const dctile_status status = take_tensor(options, tensor, &call);
    return status == DCTILE_OK ? decode_later(context, &call, shapes, results, stream) : status;
}
