/* Takes each input through the pipeline to its output. One coder serves all inputs. */
#include "convert.h"

#include "progress.h"
#include "sink.h"
#include "tagging.h"
#include "tools/io/interrupts.h"
#include "tools/options/targets.h"

typedef struct transfer {
    const conversion *kind;
    sink out;
    progress done;
} transfer;

/* Outside a container, a frame says itself how it is turned. */
static bool keep_orientation(frame_slot *slot, problem *why) {
    dctile_picture tags = picture_describe(&slot->pixels);
    picture holder = {0};
    byte_buffer exif = {0};
    const bool good = tag_orientation(&tags, slot->place.orientation, &exif) &&
                      (!exif.size || picture_set_metadata(&holder, &tags.metadata) == DCTILE_OK);
    if (good && exif.size) {
        free(slot->pixels.metadata_bytes.data);
        slot->pixels.metadata_bytes = holder.metadata_bytes;
        slot->pixels.metadata = holder.metadata;
    }
    free(exif.data);
    return good || FAIL(why, "%s: out of memory", slot->name);
}

static bool prepare_slot(void *job, frame_slot *slot, problem *why) {
    transfer *state = job;
    sink *out = &state->out;
    slot->tags_times = !out->container;
    return sink_place(out, slot, why) &&
           (!state->kind->prepare || state->kind->prepare(out->chosen, out->type, slot, why)) &&
           (out->container || keep_orientation(slot, why));
}

static bool write_slot(void *job, const frame_slot *slot, uint64_t frames_left, problem *why) {
    transfer *state = job;
    const bool written = sink_put(&state->out, slot, why);
    progress_add(&state->done, slot, frames_left);
    return written;
}

static bool convert_frames(const conversion *kind, const char *input_path, pipeline *stages,
                           frame_slot *first, problem *why) {
    transfer *state = stages->job;
    sink *out = &state->out;
    source *frames = stages->frames;
    const settings *chosen = out->chosen;
    out->type = requested_type(chosen) ? requested_type(chosen) : kind->natural_type(frames, first);
    char path[PATH_MAX];
    numbered_name target;
    /* Bytes after a PNG look like more frames by their size, but hardly ever are. */
    const bool many_frames = !frames->type->one_frame && source_frames_left(frames);
    if (!target_path(chosen, input_path, out->type, many_frames, path, &target, why))
        return false;
    bool good = sink_open(out, frames, first, &target, why);
    state->done.output_type = out->type;
    state->done.writes_coded = out->coded;
    state->done.first_number = target.suffix ? 0 : reader_first_number(frames->reader);
    stages->held_frames =
        (out->clock.writer && clock_holds_frames(chosen, first)) + sink_mends(out);
    good = good && pipeline_run(stages, first, why);
    if (good && !state->done.frames)
        good = FAIL(why, "%s: no frame survives the damage", frames->name);
    good = good && sink_end_part(out, frames, false, why);
    state->done.repeated = out->clock.repeated;
    good = sink_close(out, good, why);
    if (good && !chosen->quiet)
        progress_summarise(&state->done, strcmp(path, "-") ? path : "standard output",
                           backend_name(stages->choice->backend));
    return good;
}

bool convert_file(const conversion *kind, chooser *choice, int place, problem *why) {
    const settings *chosen = choice->chosen;
    const char *path = chosen->operands[place];
    transfer state = {.kind = kind,
                      .out = {.chosen = chosen, .coded = kind->writes_coded},
                      .done = progress_begin(chosen)};
    source frames;
    frame_slot first = {0};
    pipeline stages = {.frames = &frames,
                       .choice = choice,
                       .later_inputs = chosen->operand_count - 2 - place,
                       .job = &state,
                       .prepare = prepare_slot,
                       .code = kind->code,
                       .write = write_slot};
    bool good = source_open(&frames, path, kind->reads, chosen, why);
    interrupts_defer(good && !frames.coded.in->regular);
    good = good && source_next(&frames, &first, why) == READ_FRAME &&
           convert_frames(kind, path, &stages, &first, why);
    interrupts_defer(false);
    source_close(&frames);
    slot_free(&first);
    return good;
}

exit_status convert_files(const conversion *kind, const settings *chosen) {
    problem why;
    if (!check_targets(chosen, kind->writes_coded, false, &why)) {
        report("%s", why.text);
        return EXIT_USAGE;
    }
    int inputs = chosen->operand_count - 1;
    if (!prepare_targets(chosen, &why)) {
        report("%s", why.text);
        return EXIT_FAILED;
    }
    chooser choice = chooser_open(chosen);
    int failures = 0;
    for (int place = 0; place < inputs && !is_interrupted(); place++)
        if (!convert_file(kind, &choice, place, &why)) {
            report("%s", why.text);
            failures++;
        }
    chooser_close(&choice);
    if (failures && inputs > 1)
        report("%d of %d inputs failed", failures, inputs);
    return failures ? EXIT_FAILED : EXIT_DONE;
}
