/* The tool's calls to the encoder and the decoder. */
#include "coder.h"

#include "tagging.h"

#include <inttypes.h>
#include <math.h>

enum {
    DETAIL_BYTES = 160,
    USUAL_QUALITY = 90, /* the library's, where no limit applies */
};

dctile_status coder_open(coder *worker, const settings *chosen, dctile_backend backend,
                         problem *why) {
    *worker = (coder){.chosen = chosen};
    dctile_context_options options = chosen->context;
    options.backend = backend;
    options.cause = &worker->cause;
    dctile_status status = dctile_open(&options, &worker->context);
    /* Nothing of ours touches the pixels on any stream. */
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

void coder_settle(const coder *worker, frame_slot *slot, dctile_status status, const char *detail) {
    const char *cause = is_device_fault(status) ? dctile_cause(worker->context) : NULL;
    slot->status = frame_fault(slot, status, cause ? cause : detail, &slot->why);
}

shape_text describe_shape(const dctile_shape *shape) {
    shape_text result;
    pixel_format format = pixel_format_of_shape(shape);
    snprintf(result.text, sizeof result.text, "%ux%u %s", shape->width, shape->height,
             pixel_format_spell(&format).text);
    return result;
}

/* ---- Encoding ---- */

static double frame_rate_of(const settings *chosen, const frame_slot *slot) {
    return ratio_value(merge_metadata(slot->pixels.metadata, &chosen->encode.metadata).frame_rate);
}

/* The lower of --max-bytes and what --bitrate leaves a frame, or else the size of its JPEG. */
static uint64_t byte_limit(const settings *chosen, const frame_slot *slot) {
    const uint64_t most = chosen->within_jpeg ? slot->pixels.jpeg_bytes : chosen->encode.max_bytes;
    if (!chosen->bitrate || frame_rate_of(chosen, slot) == 0)
        return most;
    const double share = (double)chosen->bitrate / 8 / frame_rate_of(chosen, slot);
    return most && (double)most < share ? most : (uint64_t)fmin(fmax(share, 1), 0x1p63);
}

static void settle_encoding(const coder *worker, frame_slot *slot, dctile_result result) {
    const dctile_status status = (dctile_status)result.status;
    const picture *frame = &slot->pixels;
    char detail[DETAIL_BYTES] = "";
    slot->coded.size = status == DCTILE_OK ? result.size : 0;
    const double rate = frame_rate_of(worker->chosen, slot);
    const bool by_bitrate = worker->chosen->bitrate &&
                            byte_limit(worker->chosen, slot) != worker->chosen->encode.max_bytes;
    if (status == DCTILE_ERROR_BUDGET && result.size)
        snprintf(detail, sizeof detail, "--%s must be at least %.0f",
                 by_bitrate ? "bitrate" : "max-bytes",
                 ceil((double)result.size * (by_bitrate ? 8 * rate : 1)));
    if (status == DCTILE_ERROR_ARGUMENT && worker->chosen->bitrate && rate == 0)
        snprintf(detail, sizeof detail, "--bitrate needs a --frame-rate, which the input lacks");
    if (status == DCTILE_ERROR_PSNR)
        snprintf(detail, sizeof detail, "lower --psnr, or use --lossless");
    if (status == DCTILE_ERROR_SAMPLES)
        snprintf(detail, sizeof detail,
                 "they are read as %u bits; check --pix-fmt and its byte order",
                 frame->format.depth);
    if (status == DCTILE_ERROR_LAYOUT && frame->geometry.shape.sampling == DCTILE_SAMPLING_RGB &&
        frame->metadata.range == DCTILE_RANGE_LIMITED)
        snprintf(detail, sizeof detail, "--sampling needs RGB of full range");
    else if (status == DCTILE_ERROR_LAYOUT && worker->chosen->encode.sampling)
        snprintf(detail, sizeof detail, "--sampling is for RGB, and this is %s",
                 describe_shape(&frame->geometry.shape).text);
    coder_settle(worker, slot, status, detail);
}

/* The pages of the output that the frame does not reach take no memory. */
static dctile_status make_room(const dctile_encode_options *options, frame_slot *slot,
                               dctile_picture *described, dctile_buffer *room) {
    /* The library would take that range for the one to convert to. */
    if (options->sampling && slot->pixels.geometry.shape.sampling == DCTILE_SAMPLING_RGB &&
        slot->pixels.metadata.range == DCTILE_RANGE_LIMITED)
        return DCTILE_ERROR_LAYOUT;
    *described = picture_describe(&slot->pixels);
    described->metadata = merge_metadata(described->metadata, &options->metadata);
    described->timecode = slot->place.timecode;
    if (slot->tags_times)
        tag_times(described, &slot->place);
    const dctile_status status = dctile_picture_bound(described, options, &room->capacity);
    if (status == DCTILE_OK && !buffer_resize(&slot->coded, room->capacity))
        return DCTILE_ERROR_MEMORY;
    room->data = slot->coded.data;
    return status;
}

/* For slots with one limit. */
static void encode_alike(const coder *worker, frame_slot *const *slots, int count) {
    dctile_encode_options options = worker->chosen->encode;
    dctile_picture pictures[MAX_BATCH];
    dctile_buffer outputs[MAX_BATCH];
    dctile_result results[MAX_BATCH];
    frame_slot *taken[MAX_BATCH];
    size_t good = 0;
    options.max_memory = worker->max_memory;
    options.max_bytes = byte_limit(worker->chosen, slots[0]);
    if (worker->chosen->within_jpeg)
        options.quality = USUAL_QUALITY;
    for (int i = 0; i < count; i++) {
        const dctile_status status =
            worker->chosen->bitrate && frame_rate_of(worker->chosen, slots[i]) == 0
                ? DCTILE_ERROR_ARGUMENT
                : make_room(&options, slots[i], &pictures[good], &outputs[good]);
        if (status == DCTILE_OK)
            taken[good++] = slots[i];
        else
            settle_encoding(worker, slots[i], (dctile_result){.status = status});
    }
    if (good)
        dctile_encode_pictures(worker->context, pictures, good, &options, outputs, results);
    for (size_t i = 0; i < good; i++)
        settle_encoding(worker, taken[i], results[i]);
}

void coder_encode(const coder *worker, frame_slot *const *slots, int count) {
    for (int first = 0, next = 1; first < count; first = next++) {
        while (next < count &&
               byte_limit(worker->chosen, slots[next]) == byte_limit(worker->chosen, slots[first]))
            next++;
        encode_alike(worker, slots + first, next - first);
    }
}

/* ---- Decoding ---- */

static bool is_damage(dctile_status status) {
    return status == DCTILE_ERROR_TRUNCATED || status == DCTILE_ERROR_CHECKSUM ||
           status == DCTILE_ERROR_CORRUPT;
}

static const char *explain_decoding(const frame_slot *slot, dctile_status status, char *detail) {
    *detail = 0;
    if (status == DCTILE_ERROR_REGION || status == DCTILE_ERROR_LAYOUT)
        snprintf(detail, DETAIL_BYTES, "the frame is %s", describe_shape(&slot->info.shape).text);
    return detail;
}

static dctile_status describe_pixels(const dctile_decode_options *options, frame_slot *slot) {
    dctile_picture found = dctile_picture_default();
    dctile_status status = dctile_read_picture(slot->coded.data, slot->coded.size, options, &found);
    if (status == DCTILE_OK)
        status = picture_resize(&slot->pixels, &found.format);
    if (status != DCTILE_OK)
        return status;
    /* A guess stays one for as long as the next reader will make the same. */
    if (slot->info.shape.sampling != DCTILE_SAMPLING_RGB &&
        !is_stated(slot->info.metadata.matrix) &&
        found.metadata.matrix == dctile_assumed_matrix(found.format.width, found.format.height))
        found.metadata.matrix = 0;
    found.metadata.frame_rate = slot->info.metadata.frame_rate; /* it may be the container's */
    slot->pixels.metadata = found.metadata;
    slot->pixels.hdr = found.hdr;
    if (options->scale == 1)
        return DCTILE_OK;
    status = picture_set_metadata(&slot->pixels, &found.metadata);
    if (status == DCTILE_OK)
        scale_png_density(&slot->pixels, options->scale);
    return status;
}

bool size_for_decoding(const settings *chosen, dctile_layout layout, uint32_t depth,
                       frame_slot *slot, problem *why) {
    dctile_decode_options options = chosen->decode;
    char detail[DETAIL_BYTES];
    options.layout = layout;
    options.depth = depth;
    const dctile_status status = describe_pixels(&options, slot);
    return frame_fault(slot, status, explain_decoding(slot, status, detail), why) == DCTILE_OK;
}

static void settle_decoding(const coder *worker, frame_slot *slot, dctile_result result) {
    const dctile_status status = (dctile_status)result.status;
    char detail[DETAIL_BYTES];
    slot->status = DCTILE_OK;
    slot->concealed = status == DCTILE_CONCEALED;
    if (slot->concealed) {
        report("%s: warning: frame %" PRIu64 ": concealed %u damaged slice%s in rows %u to %u",
               slot->name, slot->number, result.damaged_slices,
               result.damaged_slices == 1 ? "" : "s", result.damaged_top,
               result.damaged_bottom - 1);
    } else if (worker->chosen->decode.conceal && is_damage(status)) {
        report("%s: warning: frame %" PRIu64 " is lost: %s", slot->name, slot->number,
               dctile_status_text(status));
        slot->lost = true;
    } else {
        coder_settle(worker, slot, status, explain_decoding(slot, status, detail));
    }
}

void coder_decode(const coder *worker, frame_slot *const *slots, int count) {
    dctile_decode_options options = worker->chosen->decode;
    dctile_picture pictures[MAX_BATCH];
    dctile_bytes frames[MAX_BATCH] = {{0}};
    dctile_result results[MAX_BATCH];
    options.max_memory = worker->max_memory;
    for (int i = 0; i < count; i++) {
        pictures[i] = picture_describe(&slots[i]->pixels);
        frames[i] = (dctile_bytes){slots[i]->coded.data, slots[i]->coded.size};
    }
    dctile_decode_pictures(worker->context, frames, (size_t)count, &options, pictures, results);
    for (int i = 0; i < count; i++)
        settle_decoding(worker, slots[i], results[i]);
}
