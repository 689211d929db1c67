/* dctile copy: trims, joins, retags and repairs, without coding again.
 *
 * A frame is written only once the next has been read. That tells a torn end from damage within,
 * and whether a .dcti file needs timestamps to keep the two frames as far apart. */
#include "commands.h"
#include "tools/io/interrupts.h"
#include "tools/options/targets.h"
#include "tools/pipeline/progress.h"
#include "tools/pipeline/sink.h"
#include "tools/pipeline/tagging.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

typedef struct copying {
    const settings *chosen;
    settings part; /* with --frames as it falls on the present input */
    sink out;
    bool opened;
    char path[PATH_MAX];
    progress done;
    frame_slot slots[2];
    bool stamps;     /* the frames get the container's times, for the rest of this input */
    uint64_t passed; /* the frames of the inputs before */
    byte_buffer exif, retagged;
} copying;

/* Whether two frames' own headers put them as far apart as their container does. */
static bool keep_their_distance(const frame_slot *slot, const frame_slot *next) {
    const dctile_picture own = stored_tags(slot_bytes(slot)), other = stored_tags(slot_bytes(next));
    const placing first = placing_of_tags(&own), second = placing_of_tags(&other);
    const double rate = ratio_value(own.metadata.frame_rate);
    const double stamped = ((double)second.start - (double)first.start) * ratio_value(second.base);
    const double implied = first.base.numerator && stamped > 0 ? stamped : rate > 0 ? 1 / rate : 0;
    const double real =
        ((double)next->place.start - (double)slot->place.start) * ratio_value(slot->place.base);
    return fabs(implied - real) < 1e-4;
}

/* A container holds the placing itself, but a frame's own must not contradict the options. */
static bool retag(copying *state, frame_slot *slot, problem *why) {
    const settings *chosen = state->chosen;
    const bool bare = !state->out.container;
    dctile_picture tags = stored_tags(slot_bytes(slot));
    const placing own = placing_of_tags(&tags);
    if (bare && !tags.metadata.frame_rate.numerator)
        tags.metadata.frame_rate = slot->info.metadata.frame_rate;
    tags.metadata = merge_metadata(tags.metadata, &chosen->encode.metadata);
    if (state->stamps || state->out.retimed)
        tag_times(&tags, &slot->place);
    if (bare || own.timecode.present)
        tags.timecode = slot->place.timecode;
    dctile_status status = DCTILE_ERROR_MEMORY;
    if (!(bare || own.orientation) || tag_orientation(&tags, slot->place.orientation, &state->exif))
        status = retag_frame(slot_bytes(slot), &tags, &state->retagged);
    if (status != DCTILE_OK)
        return frame_fault(slot, status, "", why), false;
    const byte_buffer old = slot->coded;
    slot->coded = state->retagged;
    state->retagged = old;
    return true;
}

/* `next` is NULL after the input's last frame. */
static bool copy_frame(copying *state, source *frames, frame_slot *slot, const frame_slot *next,
                       problem *why) {
    const dctile_status damage = dctile_check_frame(slot->coded.data, slot->coded.size);
    const bool torn = !next && frames->next < frames->chosen->end_frame;
    if (damage != DCTILE_OK && !torn && !state->chosen->decode.conceal)
        return frame_fault(slot, damage, "--conceal copies it as it is", why), false;
    /* A frame that is cut short would run into whatever follows it. */
    const bool drops = damage != DCTILE_OK && (slot->coded.size < slot->info.frame_size ||
                                               (torn && !state->chosen->decode.conceal));
    if (damage != DCTILE_OK)
        report("%s: warning: frame %" PRIu64 " is %s: %s", slot->name, slot->number,
               drops ? "left out" : "copied as it is", dctile_status_text(damage));
    if (drops)
        return true;
    if (next && frames->coded.container && !state->out.container && !state->stamps)
        state->stamps = !keep_their_distance(slot, next);
    if (!sink_place(&state->out, slot, why) || !retag(state, slot, why))
        return false;
    if (!state->out.container) /* numbered files go on from input to input */
        slot->number += state->passed;
    progress_add(&state->done, slot, source_frames_left(frames));
    return sink_put(&state->out, slot, why);
}

static bool begin_part(copying *state, source *frames, const char *path, problem *why) {
    const settings *chosen = state->chosen;
    numbered_name target;
    if (state->opened)
        return sink_begin_part(&state->out, frames, &state->slots[0], why);
    state->out.type = requested_type(chosen)     ? requested_type(chosen)
                      : target_is_folder(chosen) ? frames->type
                                                 : type_named("dcti");
    state->done.output_type = state->out.type;
    state->opened = target_path(chosen, path, state->out.type, false, state->path, &target, why);
    return state->opened && sink_open(&state->out, frames, &state->slots[0], &target, why);
}

static bool copy_frames(copying *state, source *frames, const char *path, bool last, problem *why) {
    read_result result = source_next(frames, &state->slots[0], why);
    if (result != READ_FRAME)
        return result == READ_END;
    if (!begin_part(state, frames, path, why))
        return false;
    state->stamps = false;
    for (int turn = 0; result == READ_FRAME; turn = !turn) {
        frame_slot *next = &state->slots[!turn];
        result = source_next(frames, next, why);
        if (!copy_frame(state, frames, &state->slots[turn], result == READ_FRAME ? next : NULL,
                        why))
            return false;
    }
    return result == READ_END && sink_end_part(&state->out, frames, !last, why);
}

static uint64_t less_passed(uint64_t frame, uint64_t passed) {
    return frame == UINT64_MAX ? frame : frame > passed ? frame - passed : 0;
}

static bool copy_input(copying *state, const char *path, bool last, problem *why) {
    source frames;
    state->part.first_frame = less_passed(state->chosen->first_frame, state->passed);
    state->part.end_frame = less_passed(state->chosen->end_frame, state->passed);
    bool good = source_open(&frames, path, SOURCE_CODED, &state->part, why);
    frames.may_be_empty = state->out.joins;
    interrupts_defer(good && !frames.coded.in->regular);
    good = good && copy_frames(state, &frames, path, last, why);
    interrupts_defer(false);
    state->passed += frames.next;
    source_close(&frames);
    return good;
}

/* Some inputs to one output. */
static bool copy_inputs(const settings *chosen, char *const *paths, int count, problem *why) {
    copying state = {.chosen = chosen,
                     .part = *chosen,
                     .out = {.chosen = chosen, .coded = true, .joins = count > 1},
                     .done = progress_begin(chosen)};
    state.part.read.repair = true;
    bool good = true;
    for (int i = 0; good && i < count && state.passed < chosen->end_frame && !is_interrupted(); i++)
        good = copy_input(&state, paths[i], i + 1 == count, why);
    if (good && !state.done.frames)
        good = FAIL(why, "%s: no whole frame is left to copy", paths[count - 1]);
    good = sink_close(&state.out, good, why);
    if (good && !chosen->quiet)
        progress_summarise(&state.done, strcmp(state.path, "-") ? state.path : "standard output",
                           NULL);
    slot_free(&state.slots[0]);
    slot_free(&state.slots[1]);
    free(state.exif.data);
    free(state.retagged.data);
    return good;
}

/* A glob without an OUT would make the last of its files the output. */
static bool check_join(const settings *chosen, problem *why) {
    const char *path = chosen->operands[chosen->operand_count - 1];
    struct stat old;
    return chosen->operand_count == 2 || chosen->force || stat(path, &old) ||
           !S_ISREG(old.st_mode) || !old.st_size ||
           FAIL(why, "%s: this file exists, and a join replaces none; give --force to allow that",
                path);
}

static exit_status run(const settings *chosen) {
    problem why;
    const int inputs = chosen->operand_count - 1;
    const bool usable = check_targets(chosen, true, true, &why);
    if (!usable || !check_join(chosen, &why) || !prepare_targets(chosen, &why)) {
        report("%s", why.text);
        return usable ? EXIT_FAILED : EXIT_USAGE;
    }
    const int each = target_is_folder(chosen) ? 1 : inputs;
    int failures = 0;
    for (int i = 0; i < inputs && !is_interrupted(); i += each)
        if (!copy_inputs(chosen, chosen->operands + i, each, &why)) {
            report("%s", why.text);
            failures++;
        }
    return failures ? EXIT_FAILED : EXIT_DONE;
}

const command copy_command = {
    .name = "copy",
    .bit = FOR_COPY,
    .operands = "IN... OUT",
    .fewest_operands = 2,
    .most_operands = INT_MAX,
    .summary = "trim, join, retag or repair, without coding again",
    .details = "Moves frames between .dcti, .mov and .mkv as they are. Sound and timecode follow\n"
               "the cut. Several inputs are joined, and --frames counts through them all; if OUT\n"
               "is a folder, each is copied on its own. A torn end is reported and left out.",
    .examples = "  dctile copy --frames 10:35 master.mov cut.mov\n"
                "  dctile copy one.mov two.mov both.mov\n"
                "  dctile copy --transfer pq --primaries bt2020 clip.dcti clip.mkv\n"
                "  dctile copy crashed.mkv repaired.mkv\n",
    .run = run,
};
