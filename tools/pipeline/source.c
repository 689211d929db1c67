/* Joins the readers of pictures and of dctile frames, and applies --frames to both. */
#include "source.h"

#include "tools/container/container.h"
#include "tools/io/tiff.h"

#include <inttypes.h>
#include <math.h>

bool source_open(source *frames, const char *path, source_kind kind, const settings *chosen,
                 problem *why) {
    *frames = (source){
        .chosen = chosen, .kind = kind, .name = strcmp(path, "-") ? path : "standard input"};
    bool needs_coded = kind == SOURCE_CODED || kind == SOURCE_HEADERS;
    read_options options = chosen->read;
    options.cancel = &frames->cancel;
    options.assume_dctile = needs_coded || (kind == SOURCE_ANY && chosen->decode.conceal);
    frames->reader = reader_open(path, &options, why);
    if (!frames->reader)
        return false;
    frames->type = reader_type(frames->reader);
    const bool coded = reader_is_coded(frames->reader);
    frames->is_coded = coded && kind != SOURCE_PICTURES;
    frames->coded = (coded_reader){.in = reader_input(frames->reader),
                                   .container = coded ? reader_demuxer(frames->reader) : NULL,
                                   .max_pixels = chosen->decode.max_pixels,
                                   .conceal = chosen->decode.conceal,
                                   .repair = chosen->read.repair,
                                   .salvaged = reader_is_salvaged(frames->reader)};
    if (needs_coded && !coded && frames->type->muxer)
        return FAIL(why, "%s: its video is not dctile's; encode it first", frames->name);
    if (needs_coded && !coded)
        return FAIL(why, "%s: this is %s file, not a .dcti file", frames->name,
                    frames->type->phrase);
    if (kind != SOURCE_PICTURES || !coded)
        return true;
    if (frames->type == type_named("dcti"))
        return FAIL(why, "%s: this is a .dcti file; decode it first", frames->name);
    return coder_open(&frames->decoder, chosen, DCTILE_BACKEND_CPU, why) == DCTILE_OK;
}

static read_result explain_no_frames(const source *frames, problem *why) {
    uint64_t first = frames->chosen->first_frame;
    if (frames->next > first)
        problem_set(why, "%s: no frame survives the damage", frames->name);
    else if (frames->next)
        problem_set(why, "%s: --frames begins at %" PRIu64 ", but the last frame is %" PRIu64,
                    frames->name, first, frames->next - 1);
    else
        problem_set(why, "%s: holds no frames", frames->name);
    return READ_FAILED;
}

static read_result next_coded(source *frames, bool wanted, frame_slot *slot, problem *why) {
    const bool whole = wanted && frames->kind != SOURCE_HEADERS;
    read_result result = coded_next(&frames->coded, wanted, whole, slot, why);
    while (result == READ_END && (result = reader_next_file(frames->reader, why)) == READ_FRAME)
        result = coded_next(&frames->coded, wanted, whole, slot, why);
    return result;
}

static read_result next_picture(source *frames, bool wanted, frame_slot *slot, problem *why) {
    slot->pixels.hdr = (dctile_hdr){0};
    slot->pixels.jpeg_bytes = 0;
    const read_result result = reader_next(frames->reader, wanted ? &slot->pixels : NULL, why);
    demuxer *container = reader_demuxer(frames->reader);
    slot->place =
        container ? demuxer_placing(container)
                  : (placing){.orientation = dctile_exif_orientation(slot->pixels.metadata.exif)};
    slot->number += container ? demuxer_take_lost(container) : 0;
    return result;
}

/* Leaves the slot as if its pixels had been read. */
static bool decode_in_place(source *frames, frame_slot *slot, problem *why) {
    if (!size_for_decoding(frames->chosen, 0, 0, slot, why))
        return false;
    coder_decode(&frames->decoder, &slot, 1);
    dctile_metadata metadata = slot->pixels.metadata;
    metadata.time_base = (dctile_ratio){0};
    if (slot->status != DCTILE_OK)
        return FAIL(why, "%s", slot->why.text);
    const dctile_status status = picture_set_metadata(&slot->pixels, &metadata);
    slot->info = (dctile_info){0};
    slot->coded.size = 0;
    return frame_fault(slot, status, "", why) == DCTILE_OK;
}

bool source_is_retimed(const source *frames, const frame_slot *slot) {
    const double given = ratio_value(frames->chosen->encode.metadata.frame_rate);
    const double own = ratio_value(slot_metadata(slot)->frame_rate);
    return given > 0 && own > 0 && fabs(given - own) > 1e-6 * own;
}

/* Comparing takes such samples as they are, and exact coding refuses them. */
static void warn_of_overflow(source *frames, const frame_slot *slot) {
    const dctile_encode_options *encode = &frames->chosen->encode;
    if (!slot->pixels.overflows || frames->warned || frames->kind != SOURCE_PICTURES ||
        encode->lossless || encode->max_error || encode->psnr > 0)
        return;
    report("%s: warning: frame %" PRIu64 " has samples that do not fit in %u bits; they are "
           "lowered to the largest value",
           frames->name, slot->number, slot->pixels.format.depth);
    frames->warned = true;
}

read_result source_next(source *frames, frame_slot *slot, problem *why) {
    slot->name = frames->name;
    while (frames->next < frames->chosen->end_frame) {
        const bool wanted = frames->next >= frames->chosen->first_frame;
        const bool coded = reader_is_coded(frames->reader);
        slot->number = frames->next;
        slot->lost = false;
        const read_result result = (coded ? next_coded : next_picture)(frames, wanted, slot, why);
        if (result == READ_FAILED)
            return READ_FAILED;
        if (result == READ_END)
            break;
        frames->next = slot->number + (slot->lost ? frames->coded.lost : 1);
        /* The first frame gives the origin of the times, and then the index can take over. */
        if (!wanted && !frames->has_sought)
            reader_seek(frames->reader, frames->chosen->first_frame, &frames->next);
        frames->has_sought = true;
        if (!wanted || slot->lost || slot->number >= frames->chosen->end_frame)
            continue;
        if (coded && !frames->is_coded && !decode_in_place(frames, slot, why))
            return READ_FAILED;
        if (!slot->lost) {
            warn_of_overflow(frames, slot);
            frames->delivered++;
            return READ_FRAME;
        }
    }
    return frames->delivered || frames->may_be_empty ? READ_END : explain_no_frames(frames, why);
}

uint64_t source_frames_left(const source *frames) {
    const input *in = frames->coded.in;
    uint64_t total = reader_expected_frames(frames->reader);
    if (!total && in->regular && in->position) {
        /* As if the frames to come were the size of those so far. */
        uint64_t each = in->position / frames->next;
        uint64_t rest = in->size > in->position ? in->size - in->position : 0;
        total = frames->next + (rest + each - 1) / each;
    }
    if (!total || total > frames->chosen->end_frame)
        total = frames->chosen->end_frame;
    if (total == UINT64_MAX)
        return FRAMES_UNKNOWN;
    return total > frames->next ? total - frames->next : 0;
}

void source_close(source *frames) {
    coder_close(&frames->decoder);
    reader_close(frames->reader);
}
