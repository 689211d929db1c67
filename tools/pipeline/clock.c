/* The rate of the output, and each frame's place in it. */
#include "clock.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_RATE = 1000,            /* for a gap's limit, and for a rate that is only inferred */
    SAMPLED_FRAMES = 16,         /* whose timestamps give that rate */
    MOST_SAMPLED_BYTES = 1 << 22 /* that are read ahead for them */
};

/* How late frames may run, where they come faster than the rate, before sound seems out of step. */
static const double MOST_LAG_SECONDS = 0.2, MOST_LAG_FRAMES = 2;

static double value_of(dctile_ratio ratio) {
    return (double)ratio.numerator / ratio.denominator;
}

static bool is_stamped(const dctile_info *info) {
    return info->has_timestamp && info->metadata.time_base.numerator;
}

/* The seconds from one frame to the next by their timestamps, or 0 if those do not tell. */
static double seconds_between(const dctile_info *before, const dctile_info *after) {
    const dctile_ratio base = before->metadata.time_base;
    if (!is_stamped(before) || !is_stamped(after) || after->timestamp <= before->timestamp ||
        memcmp(&base, &after->metadata.time_base, sizeof base) != 0)
        return 0;
    return (double)((uint64_t)after->timestamp - (uint64_t)before->timestamp) * value_of(base);
}

static dctile_ratio customary_rate(double rate) {
    rate = fmin(fmax(rate, 1.0 / MOST_RATE), MOST_RATE);
    const double whole = round(rate);
    if (rate < 1)
        return (dctile_ratio){1, (uint32_t)(1 / rate + 1e-6)};
    if (fabs(rate * 1001 / 1000 - whole) < 2e-4 * whole)
        return (dctile_ratio){(uint32_t)whole * 1000, 1001};
    /* Times in milliseconds are this far off. */
    return (dctile_ratio){(uint32_t)(rate < 1.03 * whole ? whole : ceil(rate)), 1};
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The rate of a clip that has only timestamps: that of its quicker frames, but not of a burst. */
static dctile_ratio infer_rate(source *frames, const frame_slot *first) {
    double periods[SAMPLED_FRAMES];
    size_t count = 0;
    dctile_info before = first->info, next;
    for (uint64_t ahead = 0; count < SAMPLED_FRAMES && ahead <= MOST_SAMPLED_BYTES &&
                             coded_look_ahead(&frames->coded, &ahead, &next) &&
                             (periods[count] = seconds_between(&before, &next)) > 0;
         before = next)
        count++;
    qsort(periods, count, sizeof *periods, compare_doubles);
    return count ? customary_rate(1 / periods[count / 4]) : (dctile_ratio){0};
}

bool clock_holds_frames(const settings *chosen, const frame_slot *first) {
    return !chosen->ignore_times && (chosen->decode.conceal || is_stamped(&first->info));
}

frame_clock clock_open(source *frames, const frame_slot *first, picture_writer *writer) {
    const settings *chosen = frames->chosen;
    frame_clock clock = {
        .chosen = chosen, .name = frames->name, .writer = writer, .number = chosen->first_frame};
    clock.rate = chosen->encode.metadata.frame_rate.numerator ? chosen->encode.metadata.frame_rate
                                                              : first->info.metadata.frame_rate;
    if (!clock.rate.numerator && is_stamped(&first->info) && !chosen->ignore_times &&
        writer_type(writer)->has_rate) {
        clock.rate = infer_rate(frames, first);
        if (!clock.rate.numerator)
            clock.rate = (dctile_ratio){USUAL_FRAME_RATE, 1};
    }
    return clock;
}

/* How long a frame lasts by its own rate, in frames of the output. */
static double length_of(const frame_clock *clock, const dctile_info *info) {
    const dctile_ratio own = info->metadata.frame_rate;
    return own.numerator && clock->rate.numerator ? value_of(clock->rate) / value_of(own) : 1;
}

static bool put(frame_clock *clock, const picture *frame, uint64_t number, problem *why) {
    picture shown = *frame;
    shown.metadata.frame_rate = clock->rate;
    clock->written++;
    return writer_put(clock->writer, &shown, number, why);
}

/* Repeats a frame up to a time. Only what lies beyond `lost` frames of the output is a gap. */
static bool fill(frame_clock *clock, const picture *frame, double until, double lost,
                 uint64_t number, problem *why) {
    const double rate = clock->rate.numerator ? value_of(clock->rate) : USUAL_FRAME_RATE;
    const double gap = round(until) - (double)clock->written - lost;
    if (gap > clock->chosen->max_gap * fmin(rate, MOST_RATE))
        return FAIL(why,
                    "%s: a gap of %.6g s comes before frame %" PRIu64 ", over the limit of %g; see "
                    "--max-gap and --ignore-times",
                    clock->name, gap / rate, number, clock->chosen->max_gap);
    for (; (double)clock->written < round(until); clock->repeated++)
        if (!put(clock, frame, number, why))
            return false;
    return true;
}

bool clock_put(frame_clock *clock, const frame_slot *slot, problem *why) {
    const settings *chosen = clock->chosen;
    if (chosen->ignore_times)
        return put(clock, &slot->pixels, slot->number, why);
    const bool begun = clock->written > 0;
    const double lost = (double)(slot->number - clock->number - begun);
    const double rate = clock->rate.numerator ? value_of(clock->rate) : 0;
    const double stamped = begun ? seconds_between(&clock->info, &slot->info) * rate : 0;
    const double length = length_of(clock, begun ? &clock->info : &slot->info);
    clock->time += stamped > 0 ? stamped : (lost + begun) * length;
    if ((double)clock->written - clock->time > fmax(MOST_LAG_FRAMES, MOST_LAG_SECONDS * rate))
        return FAIL(why,
                    "%s: by frame %" PRIu64 " the frames have come faster than %.6g a second; give "
                    "a higher --frame-rate, or --ignore-times",
                    clock->name, slot->number, rate);
    /* Nothing precedes lost frames at the start, so the first good one stands in for them. */
    const picture *filler = clock->held.samples.size ? &clock->held : &slot->pixels;
    if (!fill(clock, filler, clock->time, lost * fmin(length, 1), slot->number, why) ||
        !put(clock, &slot->pixels, slot->number, why))
        return false;
    clock->info = slot->info;
    clock->number = slot->number;
    /* A frame that outlasts one of the output's is repeated even without a gap. */
    const dctile_format *format = &slot->pixels.format;
    clock->held.samples.size = 0;
    return !(clock_holds_frames(chosen, slot) ||
             clock->time + length_of(clock, &slot->info) >= (double)clock->written + 0.5) ||
           picture_rearrange(&slot->pixels, format->layout, format->depth, &clock->held) ==
               DCTILE_OK ||
           FAIL(why, "%s: out of memory", clock->name);
}

bool clock_finish(frame_clock *clock, uint64_t end, problem *why) {
    const double length = length_of(clock, &clock->info), frames = (double)(end - clock->number);
    return !clock->held.samples.size || fill(clock, &clock->held, clock->time + frames * length,
                                             (frames - 1) * fmin(length, 1), end, why);
}

void clock_close(frame_clock *clock) {
    picture_free(&clock->held);
}
