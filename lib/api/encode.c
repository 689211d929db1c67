/* The API: encoding. */
#include <stdlib.h>

#include "api/context.h"
#include "api/picture.h"
#include "host/repack.h"

static dctile_status take_options(const dctile_encode_options *given,
                                  dctile_encode_options *options) {
    *options = dctile_encode_options_default();
    return TAKE_OPTIONS(options, dctile_encode_options, max_memory, given);
}

/* ---- Plans ---- */

/* The picture gives the format and its own metadata. Without `writes` there is no header. */
static dctile_status make_setup(const dctile_picture *picture, const dctile_encode_options *given,
                                bool writes, encode_setup *setup) {
    dctile_encode_options options;
    picture_tags tags = {0};
    dctile_status status = take_options(given, &options);
    *setup = (encode_setup){
        .format = picture->format, .pack = options.pack, .max_memory = options.max_memory};
    if (status == DCTILE_OK)
        status = dcti_store_metadata(picture, &options, &tags);
    if (status == DCTILE_OK)
        status = dcti_plan_encode(&picture->format, &options,
                                  (dctile_bytes){tags.timecode, tags.timecode_size}, &setup->plan);
    frame_header *header = &setup->plan.header;
    if (status == DCTILE_OK && writes) {
        setup->header = calloc(1, header->header_size);
        status = setup->header ? DCTILE_OK : DCTILE_ERROR_MEMORY;
    }
    if (setup->header)
        dcti_write_header(header, setup->header);
    /* The header now holds the only copy of these: the caller's may go. */
    header->metadata.icc = header->metadata.exif = header->metadata.png_chunks = header->timecode =
        (dctile_bytes){0};
    free(tags.chunks.data);
    return status;
}

static dctile_status setup_of_format(const dctile_format *format,
                                     const dctile_encode_options *options, size_t batch,
                                     bool writes, encode_setup *setup) {
    return format && batch >= 1 && batch <= MAX_BATCH
               ? make_setup(&(dctile_picture){.format = *format}, options, writes, setup)
               : DCTILE_ERROR_ARGUMENT;
}

dctile_status dctile_picture_bound(const dctile_picture *given,
                                   const dctile_encode_options *options, size_t *bytes) {
    dctile_picture picture;
    encode_setup setup;
    dctile_status status = bytes ? dcti_take_picture(given, 0, &picture) : DCTILE_ERROR_ARGUMENT;
    if (status == DCTILE_OK)
        status = make_setup(&picture, options, false, &setup);
    if (status == DCTILE_OK)
        *bytes = dcti_frame_bound(&setup.plan);
    return status;
}

dctile_status dctile_encode_bound(const dctile_format *format, const dctile_encode_options *options,
                                  size_t *bytes) {
    dctile_picture picture = dctile_picture_default();
    if (!format)
        return DCTILE_ERROR_ARGUMENT;
    picture.format = *format;
    return dctile_picture_bound(&picture, options, bytes);
}

dctile_status dctile_encode_workspace(const dctile_format *format,
                                      const dctile_encode_options *options, size_t batch,
                                      size_t *bytes) {
    encode_setup setup;
    const dctile_status status =
        bytes ? setup_of_format(format, options, batch, false, &setup) : DCTILE_ERROR_ARGUMENT;
    if (status == DCTILE_OK)
        *bytes = dcti_cuda_encode_bytes(&setup.plan, batch);
    return status;
}

dctile_status dctile_encode_setup(dctile_context *context, const dctile_format *format,
                                  const dctile_encode_options *options, size_t batch) {
    encode_setup setup;
    dctile_status status =
        context ? setup_of_format(format, options, batch, true, &setup) : DCTILE_ERROR_ARGUMENT;
    if (status != DCTILE_OK)
        return status;
    free(context->encoding.header);
    context->encoding = setup;
    if (context->calls->encode_setup)
        status = context->calls->encode_setup(context->self, &context->encoding.plan, setup.header,
                                              batch);
    context->encode_batch = status == DCTILE_OK ? batch : 0;
    return status;
}

/* ---- Blocking calls ---- */

typedef struct zlib_packer {
    const tables *rules;
    const encode_call *call;
    const encode_set *usual;
} zlib_packer;

static void pack_frame(void *argument, int item, int phase) {
    const zlib_packer *work = argument;
    const encode_set *set = &work->call->sets[item / work->call->frames],
                     *usual = &work->usual[item / work->call->frames];
    const size_t i = (size_t)(item % work->call->frames);
    dctile_result *result = &set->results[i];
    byte_buffer packed = {0};
    (void)phase;
    if (result->status != DCTILE_OK)
        return;
    const dctile_status status =
        dcti_pack_by_zlib(work->rules, usual->output + i * usual->capacity, result->size, &packed);
    *result = encode_result(status, status == DCTILE_OK ? packed.size : 0, set->capacity);
    if (result->status == DCTILE_OK)
        dcti_move(set->output + i * set->capacity, packed.data, packed.size);
    free(packed.data);
}

/* Codes the frames as usual into memory of our own, and has zlib pack each one again. */
static dctile_status encode_with_zlib(dctile_context *context, const encode_call *call) {
    const int count = call->count;
    encode_set *usual = calloc((size_t)count, sizeof *usual);
    dctile_status status = usual ? DCTILE_OK : DCTILE_ERROR_MEMORY;
    size_t packing = 0;
    for (int i = 0; i < count && status == DCTILE_OK; i++) {
        const encode_plan *plan = call->sets[i].plan;
        const size_t own = dcti_repack_bytes(&plan->grid, plan->header.slice_rows);
        packing = own > packing ? own : packing;
        usual[i] = call->sets[i];
        usual[i].capacity = dcti_frame_bound(plan);
        usual[i].output = calloc((size_t)call->frames, usual[i].capacity);
        status = usual[i].output ? DCTILE_OK : DCTILE_ERROR_MEMORY;
    }
    /* The encoder keeps its memory while zlib works, so it must leave room: up to half. */
    const int frames = call->count * call->frames;
    const int at_once = count_within(call->max_memory, 2 * packing,
                                     min_int(frames, dcti_pool_threads(context->pool)));
    const encode_call first = {usual, call->count, call->frames, call->is_set_up,
                               limit_less(call->max_memory, packing * (size_t)at_once)};
    if (status == DCTILE_OK)
        status = context->calls->encode(context->self, &first);
    if (status == DCTILE_OK)
        dcti_share(context->pool,
                   &(shared_work){.items = {0, frames},
                                  .phases = 1,
                                  .most_begun = at_once,
                                  .run = pack_frame,
                                  .argument = &(zlib_packer){&context->tables, call, usual}});
    for (int i = 0; i < count && usual; i++)
        free(usual[i].output);
    free(usual);
    return status;
}

/* Every frame has its result afterwards. */
static void encode_sets(dctile_context *context, const encode_call *call, dctile_pack pack) {
    const dctile_status status = pack == DCTILE_PACK_ZLIB
                                     ? encode_with_zlib(context, call)
                                     : context->calls->encode(context->self, call);
    for (int i = 0; i < call->count * call->frames && status != DCTILE_OK; i++)
        call->sets[i / call->frames].results[i % call->frames] = (dctile_result){.status = status};
}

typedef struct planned_picture {
    encode_setup setup;
    dctile_controls controls;
} planned_picture;

static dctile_status plan_picture(const dctile_picture *pictures, size_t i,
                                  const dctile_encode_options *options, const dctile_buffer *output,
                                  planned_picture *own, encode_set *set) {
    dctile_picture picture;
    dctile_status status = !output->data && output->capacity
                               ? DCTILE_ERROR_ARGUMENT
                               : dcti_take_picture(pictures, i, &picture);
    if (status == DCTILE_OK)
        status = make_setup(&picture, options, true, &own->setup);
    if (status != DCTILE_OK)
        return status;
    const bool stamped = own->setup.plan.header.features & FEATURE_TIMESTAMP;
    own->controls = (dctile_controls){.timestamp = picture.timestamp, .quality = -1};
    *set = (encode_set){.plan = &own->setup.plan,
                        .header = own->setup.header,
                        .controls = stamped ? &own->controls : NULL,
                        .output = output->data,
                        .capacity = output->capacity};
    return dcti_planes_of_picture(&picture, &set->pixels);
}

static void forget_pictures(planned_picture *planned, size_t count, encode_set *sets) {
    for (size_t i = 0; i < count && planned; i++)
        free(planned[i].setup.header);
    free(planned);
    free(sets);
}

dctile_status dctile_encode_pictures(dctile_context *context, const dctile_picture *pictures,
                                     size_t count, const dctile_encode_options *given,
                                     const dctile_buffer *outputs, dctile_result *results) {
    dctile_encode_options options;
    if (!context || !pictures || !outputs || !results || count < 1 || count > MAX_BATCH)
        return DCTILE_ERROR_ARGUMENT;
    planned_picture *planned = calloc(count, sizeof *planned);
    encode_set *sets = calloc(count, sizeof *sets);
    const dctile_status status =
        planned && sets ? take_options(given, &options) : DCTILE_ERROR_MEMORY;
    int good = 0;
    for (size_t i = 0; i < count; i++) {
        results[i] = (dctile_result){.status = status};
        if (status == DCTILE_OK)
            results[i].status =
                plan_picture(pictures, i, &options, &outputs[i], &planned[i], &sets[good]);
        if (results[i].status == DCTILE_OK)
            sets[good++].results = &results[i];
    }
    if (good)
        encode_sets(context, &(encode_call){sets, good, 1, false, options.max_memory},
                    options.pack);
    forget_pictures(planned, count, sets);
    return dcti_summarise(results, count);
}

/* ---- Pictures on a stream ---- */

dctile_status dctile_encode_pictures_setup(dctile_context *context, size_t count, uint64_t pixels,
                                           size_t metadata, const dctile_encode_options *given) {
    dctile_encode_options options;
    encode_plan samples[SAMPLE_PLANS];
    mixed_limits limits;
    dctile_status status = context && make_limits(count, pixels, &limits)
                               ? take_options(given, &options)
                               : DCTILE_ERROR_ARGUMENT;
    for (int i = 0; i < SAMPLE_PLANS && status == DCTILE_OK; i++)
        status = dcti_sample_plan(&options, i, &samples[i]);
    if (status != DCTILE_OK)
        return status;
    if (!context->calls->mixed_encode_setup)
        return DCTILE_ERROR_NO_CUDA;
    limits.metadata = metadata < count * MAX_HEADER_BYTES ? metadata : count * MAX_HEADER_BYTES;
    limits.has_byte_limit = options.max_bytes > 0;
    limits.has_psnr = options.psnr > 0;
    status = context->calls->mixed_encode_setup(context->self, &limits, samples);
    context->mixed_encoding = status == DCTILE_OK ? limits : (mixed_limits){0};
    return status;
}

static bool is_within(const mixed_limits *limits, const dctile_encode_options *options,
                      const encode_call *call) {
    uint64_t tiles = 0, headers = 0;
    for (const encode_set *set = call->sets; set < call->sets + call->count; set++)
        if (set->refusal == DCTILE_OK) {
            tiles += tiles_of_size(set->plan->grid.shape.width, set->plan->grid.shape.height);
            headers += slice_table_offset(&set->plan->header);
        }
    return tiles <= limits->tiles &&
           headers <= limits->metadata + limits->count * PLAIN_HEADER_BYTES &&
           (limits->has_byte_limit || !options->max_bytes) &&
           (limits->has_psnr || options->psnr == 0);
}

dctile_status dctile_encode_pictures_async(dctile_context *context, const dctile_picture *pictures,
                                           size_t count, const dctile_encode_options *given,
                                           const dctile_buffer *outputs, dctile_result *results,
                                           void *stream) {
    dctile_encode_options options;
    if (context && !context->calls->mixed_encode_async)
        return DCTILE_ERROR_NO_CUDA;
    if (!context || !pictures || !outputs || !results || count == 0 ||
        take_options(given, &options) != DCTILE_OK || options.pack == DCTILE_PACK_ZLIB)
        return DCTILE_ERROR_ARGUMENT;
    if (count > context->mixed_encoding.count)
        return DCTILE_ERROR_SETUP;
    planned_picture *planned = calloc(count, sizeof *planned);
    encode_set *sets = calloc(count, sizeof *sets);
    dctile_status status = planned && sets ? DCTILE_OK : DCTILE_ERROR_MEMORY;
    for (size_t i = 0; i < count && status == DCTILE_OK; i++) {
        const dctile_status refusal =
            plan_picture(pictures, i, &options, &outputs[i], &planned[i], &sets[i]);
        sets[i].refusal = refusal;
        sets[i].results = &results[i];
    }
    const encode_call call = {sets, (int)count, 1, false, 0};
    if (status == DCTILE_OK)
        status = is_within(&context->mixed_encoding, &options, &call)
                     ? context->calls->mixed_encode_async(context->self, &call, stream)
                     : DCTILE_ERROR_SETUP;
    forget_pictures(planned, count, sets);
    return status;
}

/* ---- Frames of the set-up ---- */

static dctile_status prepare_set(const dctile_context *context, const dctile_pixels *pixels,
                                 const dctile_controls *controls, size_t count, void *output,
                                 size_t capacity, dctile_result *results, encode_set *set) {
    if (!context || !results || count == 0 || (!output && capacity) || capacity > SIZE_MAX / count)
        return DCTILE_ERROR_ARGUMENT;
    if (count > context->encode_batch)
        return DCTILE_ERROR_SETUP;
    *set = (encode_set){.plan = &context->encoding.plan,
                        .header = context->encoding.header,
                        .controls = controls,
                        .output = output,
                        .capacity = capacity,
                        .results = results};
    return dcti_planes_of_pixels(&context->encoding.format, pixels, &set->pixels);
}

dctile_status dctile_encode(dctile_context *context, const dctile_pixels *pixels,
                            const dctile_controls *controls, size_t count, void *output,
                            size_t capacity, dctile_result *results) {
    encode_set set;
    const dctile_status status =
        prepare_set(context, pixels, controls, count, output, capacity, results, &set);
    if (status != DCTILE_OK)
        return status;
    encode_sets(context, &(encode_call){&set, 1, (int)count, true, context->encoding.max_memory},
                context->encoding.pack);
    return dcti_summarise(results, count);
}

dctile_status dctile_encode_async(dctile_context *context, const dctile_pixels *pixels,
                                  const dctile_controls *controls, size_t count, void *output,
                                  size_t capacity, dctile_result *results, void *stream) {
    if (context && !context->calls->encode_async)
        return DCTILE_ERROR_NO_CUDA;
    encode_set set;
    const dctile_status status =
        prepare_set(context, pixels, controls, count, output, capacity, results, &set);
    if (status != DCTILE_OK)
        return status;
    if (context->encoding.pack == DCTILE_PACK_ZLIB)
        return DCTILE_ERROR_ARGUMENT;
    return context->calls->encode_async(context->self, &(encode_call){&set, 1, (int)count, true, 0},
                                        stream);
}
