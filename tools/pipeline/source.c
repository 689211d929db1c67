/* Joins the picture reader and the .dcti reader, and applies --frames to both. */
#include "source.h"

#include <inttypes.h>

bool source_open(source *frames, const char *path, source_kind kind, const settings *chosen,
                 problem *why) {
    *frames = (source){
        .chosen = chosen, .kind = kind, .name = strcmp(path, "-") ? path : "standard input"};
    bool needs_coded = kind == SOURCE_CODED || kind == SOURCE_HEADERS;
    read_options options = chosen->read;
    options.cancel = &frames->cancel;
    options.assume_dctile = needs_coded || chosen->decode.conceal;
    frames->reader = reader_open(path, &options, why);
    if (!frames->reader)
        return false;
    frames->type = reader_type(frames->reader);
    frames->coded = (coded_reader){.in = reader_input(frames->reader),
                                   .max_pixels = chosen->decode.max_pixels,
                                   .conceal = chosen->decode.conceal};
    if (needs_coded && !frames->type->coded)
        return FAIL(why, "%s: this is %s file, not a .dcti file", frames->name,
                    frames->type->phrase);
    if (kind == SOURCE_PICTURES && frames->type->coded)
        return FAIL(why, "%s: this is a .dcti file; decode it first", frames->name);
    return true;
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

static read_result next_coded(source *frames, bool whole, frame_slot *slot, problem *why) {
    read_result result = coded_next(&frames->coded, whole, slot, why);
    while (result == READ_END && (result = reader_next_file(frames->reader, why)) == READ_FRAME)
        result = coded_next(&frames->coded, whole, slot, why);
    return result;
}

/* Comparing takes such samples as they are, and exact coding refuses them. */
static void warn_of_overflow(source *frames, const frame_slot *slot) {
    const dctile_encode_options *encode = &frames->chosen->encode;
    if (!slot->pixels.overflows || frames->warned || frames->kind != SOURCE_PICTURES ||
        encode->lossless || encode->psnr > 0)
        return;
    report("%s: warning: frame %" PRIu64 " has samples that do not fit in %u bits; they are "
           "lowered to the largest value",
           frames->name, slot->number, slot->pixels.format.depth);
    frames->warned = true;
}

read_result source_next(source *frames, frame_slot *slot, problem *why) {
    slot->name = frames->name;
    while (frames->next < frames->chosen->end_frame) {
        bool wanted = frames->next >= frames->chosen->first_frame;
        slot->number = frames->next;
        slot->lost = false;
        read_result result =
            frames->type->coded
                ? next_coded(frames, wanted && frames->kind != SOURCE_HEADERS, slot, why)
                : reader_next(frames->reader, wanted ? &slot->pixels : NULL, why);
        if (result == READ_FAILED)
            return READ_FAILED;
        if (result == READ_END)
            break;
        frames->next += slot->lost ? frames->coded.lost : 1;
        if (wanted && !slot->lost) {
            warn_of_overflow(frames, slot);
            frames->delivered++;
            return READ_FRAME;
        }
    }
    return frames->delivered ? READ_END : explain_no_frames(frames, why);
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
    reader_close(frames->reader);
}
