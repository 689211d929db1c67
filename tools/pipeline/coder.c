/* The tool's calls to the encoder and the decoder. */
#include "coder.h"

#include <inttypes.h>

enum {
    DETAIL_BYTES = 160,
};

dctile_status coder_open(coder *worker, const settings *chosen, dctile_backend backend, int threads,
                         problem *why) {
    dctile_context_options options = chosen->context;
    options.backend = backend;
    options.threads = threads;
    options.cause = &worker->cause;
    dctile_status status = dctile_open(&options, &worker->context);
    /* Nothing of ours touches the pixels on any stream, and the other coder is not to be awaited.
     */
    dctile_wait_for_stream(worker->context, DCTILE_NO_STREAM);
    if (status == DCTILE_OK)
        return status;
    int devices = backend == DCTILE_BACKEND_CUDA ? dctile_device_count() : 0;
    if (devices > 0 && options.device >= devices)
        problem_set(why, "there is no CUDA device %d; the last is %d", options.device, devices - 1);
    else
        problem_set(why, "cannot start the %s back end: %s%s%s", backend_name(backend),
                    dctile_status_text(status), worker->cause ? ": " : "",
                    worker->cause ? worker->cause : "");
    return status;
}

void coder_close(coder *worker) {
    dctile_close(worker->context);
    picture_free(&worker->set_up);
    *worker = (coder){0};
}

dctile_status frame_fault(const frame_slot *slot, dctile_status status, const char *detail,
                          problem *why) {
    if (status != DCTILE_OK)
        problem_set(why, "%s: frame %" PRIu64 ": %s%s%s", slot->name, slot->number,
                    dctile_status_text(status), *detail ? ": " : "", detail);
    return status;
}

bool is_device_fault(dctile_status status) {
    return status == DCTILE_ERROR_NO_CUDA || status == DCTILE_ERROR_CUDA ||
           status == DCTILE_ERROR_MEMORY;
}

dctile_status coder_fault(const coder *worker, const frame_slot *slot, dctile_status status,
                          const char *detail, problem *why) {
    const char *cause = is_device_fault(status) ? dctile_cause(worker->context) : NULL;
    return frame_fault(slot, status, cause ? cause : detail, why);
}

shape_text describe_shape(const dctile_shape *shape) {
    shape_text result;
    pixel_format format = pixel_format_of_shape(shape);
    snprintf(result.text, sizeof result.text, "%ux%u %s", shape->width, shape->height,
             pixel_format_spell(&format).text);
    return result;
}

static bool same_bytes(dctile_bytes a, dctile_bytes b) {
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static bool same_ratio(dctile_ratio a, dctile_ratio b) {
    return a.numerator == b.numerator && a.denominator == b.denominator;
}

static bool same_metadata(const dctile_metadata *a, const dctile_metadata *b) {
    return a->range == b->range && a->siting == b->siting && a->interlacing == b->interlacing &&
           a->matrix == b->matrix && a->primaries == b->primaries && a->transfer == b->transfer &&
           same_ratio(a->frame_rate, b->frame_rate) && same_ratio(a->aspect, b->aspect) &&
           same_ratio(a->time_base, b->time_base) && same_bytes(a->icc, b->icc) &&
           same_bytes(a->exif, b->exif) && same_bytes(a->png_chunks, b->png_chunks);
}

/* The input's metadata, except for what the options give. */
static dctile_metadata merge_metadata(dctile_metadata found, const dctile_metadata *given) {
    found.range = given->range ? given->range : found.range;
    found.matrix = given->matrix ? given->matrix : found.matrix;
    found.primaries = given->primaries ? given->primaries : found.primaries;
    found.transfer = given->transfer ? given->transfer : found.transfer;
    found.frame_rate = given->frame_rate.numerator ? given->frame_rate : found.frame_rate;
    return found;
}

static dctile_status set_up(coder *worker, const settings *chosen, const picture *frame) {
    dctile_encode_options options = chosen->encode;
    options.metadata = merge_metadata(frame->metadata, &chosen->encode.metadata);
    options.max_memory = worker->max_memory;
    if (worker->bound && worker->set_up_memory == options.max_memory &&
        !memcmp(&worker->set_up.format, &frame->format, sizeof frame->format) &&
        same_metadata(&worker->set_up.metadata, &options.metadata))
        return DCTILE_OK;
    worker->bound = 0;
    worker->set_up_memory = options.max_memory;
    worker->set_up.format = frame->format;
    dctile_status status = picture_set_metadata(&worker->set_up, &options.metadata);
    if (status == DCTILE_OK)
        status = dctile_encode_setup(worker->context, &frame->format, &options, 1);
    if (status == DCTILE_OK)
        status = dctile_encode_bound(&frame->format, &options, &worker->bound);
    return status;
}

dctile_status coder_encode(coder *worker, const settings *chosen, const picture *frame,
                           frame_slot *slot, problem *why) {
    /* The library would take that range for the one to convert to. */
    if (chosen->encode.sampling && frame->geometry.shape.sampling == DCTILE_SAMPLING_RGB &&
        frame->metadata.range == DCTILE_RANGE_LIMITED)
        return frame_fault(slot, DCTILE_ERROR_LAYOUT, "--sampling needs RGB of full range", why);
    dctile_result result = {0};
    dctile_status status = set_up(worker, chosen, frame);
    /* The pages that the frame does not reach take no memory. */
    if (status == DCTILE_OK && !buffer_resize(&slot->coded, worker->bound))
        status = DCTILE_ERROR_MEMORY;
    if (status == DCTILE_OK)
        status = dctile_encode(worker->context, &frame->pixels, NULL, 1, slot->coded.data,
                               worker->bound, &result);
    slot->coded.size = status == DCTILE_OK ? result.size : 0;

    char detail[DETAIL_BYTES] = "";
    if (status == DCTILE_ERROR_BUDGET && result.size)
        snprintf(detail, sizeof detail, "--max-bytes must be at least %" PRIu64, result.size);
    if (status == DCTILE_ERROR_PSNR)
        snprintf(detail, sizeof detail, "lower --psnr, or use --lossless");
    if (status == DCTILE_ERROR_SAMPLES)
        snprintf(detail, sizeof detail,
                 "they are read as %u bits; check --pix-fmt and its byte order",
                 frame->format.depth);
    if (status == DCTILE_ERROR_LAYOUT && chosen->encode.sampling)
        snprintf(detail, sizeof detail, "--sampling is for RGB, and this is %s",
                 describe_shape(&frame->geometry.shape).text);
    return coder_fault(worker, slot, status, detail, why);
}

static bool is_damage(dctile_status status) {
    return status == DCTILE_ERROR_TRUNCATED || status == DCTILE_ERROR_CHECKSUM ||
           status == DCTILE_ERROR_CORRUPT;
}

static dctile_status describe_pixels(const dctile_decode_options *options, frame_slot *slot) {
    const dctile_format *format = &slot->pixels.format;
    dctile_metadata metadata;
    dctile_status status = dctile_decoded_metadata(&slot->info, options, &metadata);
    if (status != DCTILE_OK)
        return status;
    /* A guess stays one for as long as the next reader will make the same. */
    if (!is_stated(slot->info.metadata.matrix) &&
        metadata.matrix == dctile_assumed_matrix(format->width, format->height))
        metadata.matrix = 0;
    slot->pixels.metadata = metadata;
    if (options->scale > 1 &&
        (status = picture_set_metadata(&slot->pixels, &metadata)) == DCTILE_OK)
        scale_png_density(&slot->pixels, options->scale);
    return status;
}

static dctile_status decode_pixels(coder *worker, const dctile_decode_options *options,
                                   frame_slot *slot, dctile_result *result) {
    dctile_format format;
    dctile_bytes frame = {slot->coded.data, slot->coded.size};
    dctile_status status = dctile_decode_format(&slot->info.shape, options, &format);
    if (status == DCTILE_OK)
        status = picture_resize(&slot->pixels, &format);
    if (status == DCTILE_OK)
        status = describe_pixels(options, slot);
    if (status == DCTILE_OK)
        status = dctile_decode(worker->context, &frame, 1, options, &slot->pixels.pixels, result);
    return status;
}

dctile_status coder_decode(coder *worker, const settings *chosen, dctile_layout layout,
                           frame_slot *slot, problem *why) {
    dctile_decode_options options = chosen->decode;
    options.layout = layout;
    options.max_memory = worker->max_memory;
    dctile_result result = {0};
    dctile_status status = decode_pixels(worker, &options, slot, &result);
    if (status == DCTILE_CONCEALED) {
        report("%s: warning: frame %" PRIu64 ": concealed %u damaged slice%s in rows %u to %u",
               slot->name, slot->number, result.damaged_slices,
               result.damaged_slices == 1 ? "" : "s", result.damaged_top,
               result.damaged_bottom - 1);
        return DCTILE_OK;
    }
    if (options.conceal && is_damage(status)) {
        report("%s: warning: frame %" PRIu64 " is lost: %s", slot->name, slot->number,
               dctile_status_text(status));
        slot->lost = true;
        return DCTILE_OK;
    }
    char detail[DETAIL_BYTES] = "";
    if (status == DCTILE_ERROR_REGION || status == DCTILE_ERROR_LAYOUT)
        snprintf(detail, sizeof detail, "the frame is %s", describe_shape(&slot->info.shape).text);
    return coder_fault(worker, slot, status, detail, why);
}
