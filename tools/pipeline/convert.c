/* Takes each input through the pipeline to its output. One coder serves all inputs. */
#include "convert.h"

#include "clock.h"
#include "progress.h"
#include "tools/io/interrupts.h"
#include "tools/io/spared.h"
#include "tools/options/targets.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    NEW_FOLDER_MODE = 0777,
};

typedef struct transfer {
    const conversion *kind;
    const settings *chosen;
    const file_type *type; /* of the output */
    picture_writer *writer;
    frame_clock clock;     /* in use if it has the writer */
    uint64_t first_number; /* numbered outputs keep the numbers of numbered inputs */
    progress done;
} transfer;

static bool prepare_slot(const void *job, frame_slot *slot, problem *why) {
    const transfer *state = job;
    return state->kind->prepare(state->chosen, state->type, slot, why);
}

static bool write_slot(void *job, const frame_slot *slot, uint64_t frames_left, problem *why) {
    transfer *state = job;
    const uint64_t number = state->first_number + slot->number;
    const bool written = state->clock.writer ? clock_put(&state->clock, slot, why)
                         : state->type->coded
                             ? writer_put_coded(state->writer, &slot->coded, number, why)
                             : writer_put(state->writer, &slot->pixels, number, why);
    progress_add(&state->done, slot, frames_left);
    return written;
}

static bool open_target(transfer *state, source *frames, const frame_slot *first,
                        const numbered_name *target, problem *why) {
    const settings *chosen = state->chosen;
    const output_rules rules = {
        .type = state->type, .recording = !frames->coded.in->regular, .force = chosen->force};
    /* In a folder that would list it once for each clip; there each file is checked in its turn. */
    if (!target_is_folder(chosen) && !check_none_spared(target, why))
        return false;
    state->writer = writer_open(target, rules, &chosen->read.raw, why);
    state->first_number = target->suffix ? reader_first_number(frames->reader) : 0;
    state->done.first_number = target->suffix ? 0 : reader_first_number(frames->reader);
    if (state->writer && frames->type->coded && writer_is_clocked(state->writer))
        state->clock = clock_open(frames, first, state->writer);
    return state->writer != NULL;
}

static bool convert_frames(const conversion *kind, const char *input_path, pipeline *stages,
                           frame_slot *first, problem *why) {
    transfer *state = stages->job;
    const settings *chosen = state->chosen;
    const file_type *type = kind->writes_coded ? type_named("dcti") : requested_type(chosen);
    state->type = type = type ? type : kind->natural_type(stages->frames, first);
    char path[PATH_MAX];
    numbered_name target;
    /* Bytes after a PNG look like more frames by their size, but hardly ever are. */
    bool many_frames = !stages->frames->type->one_frame && source_frames_left(stages->frames);
    if (!target_path(chosen, input_path, type, many_frames, path, &target, why) ||
        !open_target(state, stages->frames, first, &target, why))
        return false;
    state->done.output_type = type;
    stages->held_frames = state->clock.writer && clock_holds_frames(chosen, first);
    bool good = pipeline_run(stages, first, why);
    if (good && !state->done.frames)
        good = FAIL(why, "%s: no frame survives the damage", stages->frames->name);
    const uint64_t end = stages->frames->next;
    if (good && state->clock.writer)
        good = clock_finish(&state->clock, end < chosen->end_frame ? end : chosen->end_frame, why);
    good = writer_close(state->writer, good, why);
    state->done.repeated = state->clock.repeated;
    clock_close(&state->clock);
    if (good && !chosen->quiet)
        progress_summarise(&state->done, strcmp(path, "-") ? path : "standard output",
                           backend_name(stages->choice->backend));
    return good;
}

static bool convert_file(const conversion *kind, chooser *choice, int place, problem *why) {
    const settings *chosen = choice->chosen;
    const char *path = chosen->operands[place];
    transfer state = {.kind = kind, .chosen = chosen, .done = progress_begin(chosen)};
    source frames;
    frame_slot first = {0};
    pipeline stages = {.frames = &frames,
                       .choice = choice,
                       .later_inputs = chosen->operand_count - 2 - place,
                       .job = &state,
                       .prepare = kind->prepare ? prepare_slot : NULL,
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
    if (!check_targets(chosen, kind->writes_coded, &why)) {
        report("%s", why.text);
        return EXIT_USAGE;
    }
    int inputs = chosen->operand_count - 1;
    const char *target = chosen->operands[inputs];
    if (target_is_folder(chosen) && mkdir(target, NEW_FOLDER_MODE) && errno != EEXIST) {
        report("%s: cannot create the folder: %s", target, strerror(errno));
        return EXIT_FAILED;
    }
    if (!spare_inputs(chosen->operands, inputs, &why)) {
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
