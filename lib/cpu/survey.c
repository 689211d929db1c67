/* The survey of a frame's samples on the CPU: a task for each slice. */
#include <endian.h>

#include "cpu/context.h"

enum {
    /* Neighbouring words have tallies of their own, which compilers turn into vectors. This many
     * hold whole pixels of any layout, so that a tally keeps to one channel. */
    TALLIES = 48,
};

/* A survey's members, by tally. */
typedef struct tallies {
    uint16_t bits[TALLIES], top[TALLIES], bottom[TALLIES], inner_top[TALLIES],
        inner_bottom[TALLIES];
} tallies;

SHARED survey tally_at(const tallies *all, size_t i) {
    return (survey){all->bits[i], all->top[i], all->bottom[i], all->inner_top[i],
                    all->inner_bottom[i]};
}

SHARED void add_word(tallies *all, size_t i, uint16_t word) {
    const survey sum = merge_surveys(tally_at(all, i), survey_of_word(word));
    all->bits[i] = sum.bits;
    all->top[i] = sum.top;
    all->bottom[i] = sum.bottom;
    all->inner_top[i] = sum.inner_top;
    all->inner_bottom[i] = sum.inner_bottom;
}

static survey survey_channel(const frame_job *job, int c, int width, span rows) {
    const surface *pixels = &job->input.pixels;
    const size_t step = (size_t)pixels->channel[c].step / 2, words = (size_t)(width - 1) * step + 1;
    tallies all = {0};
    for (int y = rows.begin; y < rows.end; y++) {
        const uint8_t *row = sample_address(pixels, c, job->frame, 0, y);
        size_t at = 0;
        for (; at + TALLIES <= words; at += TALLIES) {
            uint16_t run[TALLIES];
            memcpy(run, row + 2 * at, sizeof run);
            for (size_t i = 0; i < TALLIES; i++)
                add_word(&all, i, le16toh(run[i]));
        }
        for (; at < words; at += step)
            add_word(&all, 0, (uint16_t)get_field(row + 2 * at, 2));
    }
    survey found = {0};
    for (size_t i = 0; i < TALLIES; i += step)
        found = merge_surveys(found, tally_at(&all, i));
    return found;
}

typedef struct surveyor {
    const frame_job *job;
    const encode_plan *plan;
    survey slices[MAX_SLICES];
} surveyor;

static void survey_slice(void *argument, int slice, int phase) {
    surveyor *work = argument;
    const survey_rules *rules = &work->plan->goal.watch;
    (void)phase;
    for (int c = 0; c < work->job->grid->planes; c++) {
        const plane_grid *plane = &work->plan->pixels.plane[c];
        const int height = work->job->header.slice_rows >> plane->shift_y;
        const span rows = make_span(slice * height, min_int((slice + 1) * height, plane->height));
        if (is_surveyed(rules, c))
            work->slices[slice] = merge_surveys(
                work->slices[slice],
                relevant_part(rules, c, survey_channel(work->job, c, plane->width, rows)));
    }
}

survey dcti_cpu_survey(const cpu_context *cpu, const frame_job *job, const encode_plan *plan) {
    survey found = {0};
    if (!needs_survey(&plan->goal.watch))
        return found;
    surveyor work = {job, plan, {{0}}};
    share_tasks(cpu->pool, job->header.slices, survey_slice, &work);
    for (int slice = 0; slice < job->header.slices; slice++)
        found = merge_surveys(found, work.slices[slice]);
    return found;
}
