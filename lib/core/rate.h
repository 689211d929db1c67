/* The choice of a frame's step: from a quality, or by a search for a PSNR or a size.
 *
 * A search is a bounded number of passes, each of which codes the frame and measures it exactly.
 * Probes may come first.
 * It uses integers alone and keeps no history, so every back end takes the same path. The last
 * pass of the search for a size is always the frame to write. */
#ifndef DCTILE_CORE_RATE_H
#define DCTILE_CORE_RATE_H

#include "core/probe.h"
#include "core/survey.h"
#include "format/header.h"

enum {
    QUALITY_KNOTS = 21, /* every 5 points */
    MAX_SEARCH_PASSES = 8,
};

/* How the size of a typical photograph follows the step. */
typedef struct size_model {
    int step;  /* at one bit a pixel */
    int slope; /* there, as next_position() takes it */
    int bend;  /* what the slope loses as the size doubles */
} size_model;

typedef struct rate_goal {
    int steps[QUALITY_KNOTS]; /* by quality */
    float quality;
    int finest, coarsest; /* at the coarsest step every level is 0 */
    int wants_psnr;
    uint64_t max_error; /* the sum of squares, over the colour planes, that meets the PSNR */
    double alpha_worth; /* the colour samples for each one of alpha */
    uint64_t max_bytes; /* or 0 */
    int climbs;         /* nonzero: the frame has tiles enough for ladder_rise() */
    size_model model;
    int one_bit;       /* log_level() of the bytes at one bit a pixel */
    int guess;         /* where the first search begins */
    int probes;        /* that improve on it */
    uint32_t overhead; /* about the bytes of the header, and of the slices' directories and codes */
    survey_rules watch;
} rate_goal;

/* Looks for the lowest position whose measure is within a limit. The measure falls as the position
 * rises, so a position is a step when the measure is a size, and minus a step when it is an error.
 */
typedef struct rate_search {
    int first, last;
    int position, passes;
    int over, within; /* the nearest positions known to be so, or just out of range */
    int previous, previous_level;
} rate_search;

typedef enum rate_phase {
    PHASE_ERROR,
    PHASE_PROBE,
    PHASE_SIZE,
    PHASE_DONE
} rate_phase;

typedef struct rate_state {
    rate_phase phase;
    int step;
    int climb;  /* how much coarser the units are on average: see ladder_rise() */
    int finest; /* for this frame's samples */
    int status;
    int refused; /* the samples do not fit the depth, whatever the passes find */
    int probes;  /* so far */
    int slope;   /* as the last of them found it, or 0 */
    rate_search seek;
} rate_state;

SHARED int step_of_quality(const rate_goal *goal, float quality) {
    const int fine = 1024; /* parts between two knots */
    const int at = (int)(fminf(quality, 100.0F) * (float)(fine * (QUALITY_KNOTS - 1)) / 100.0F);
    const int knot = min_int(at / fine, QUALITY_KNOTS - 2), part = at - knot * fine;
    return (goal->steps[knot] * (fine - part) + goal->steps[knot + 1] * part) / fine;
}

/* log2(x + 1) in 4096ths, to within 0.01: the bits of a float, with a parabola for their bend. */
SHARED int log_level(uint64_t x) {
    const int bits = (int)(bits_of_float((float)x + 1.0F) >> 11), part = bits & 4095;
    return bits - (127 << 12) + (part * (4096 - part) >> 12) * 11 / 32;
}

/* The model's slope halfway between two sizes, given by their levels. */
SHARED int size_slope(const rate_goal *goal, int level, int other) {
    const int above = (level + other) / 2 - goal->one_bit;
    return clamp_int(goal->model.slope - goal->model.bend * above / 4096, 110, 330);
}

SHARED int aim_of(uint64_t limit) {
    return log_level(limit - limit / 40);
}

SHARED rate_search begin_search(int first, int last, int guess) {
    const rate_search seek = {first, last, clamp_int(guess, first, last), 0, first - 1, last + 1,
                              0,     0};
    return seek;
}

/* Where the secant through the last two passes meets `aim`. A slope is the fall in level for 16
 * positions, 256 when the measure is proportional to the step. */
SHARED int next_position(const rate_search *seek, int level, int aim, int usual_slope) {
    const int slope =
        seek->passes == 1
            ? usual_slope
            : clamp_int((seek->previous_level - level) * 16 / (seek->position - seek->previous), 32,
                        2048);
    const int next = seek->position + (level - aim) * 16 / slope;
    const bool bracketed = seek->over >= seek->first && seek->within <= seek->last;
    if (seek->passes == MAX_SEARCH_PASSES - 1 || seek->within == seek->over + 1)
        return min_int(seek->within, seek->last);
    if (bracketed && (next <= seek->over || next >= seek->within))
        return (seek->over + seek->within) / 2;
    /* With passes running out, anything that fits is better than the last resort. */
    const bool desperate = seek->within > seek->last && seek->passes >= MAX_SEARCH_PASSES - 3;
    return clamp_int(desperate ? 2 * next - seek->position + OCTAVE / 4 : next, seek->over + 1,
                     seek->within - 1);
}

/* Takes the measure at the search's position, and moves on. True if the search ends here. */
SHARED bool advance_search(rate_search *seek, uint64_t measure, uint64_t limit, int usual_slope) {
    const bool fits = measure <= limit;
    const int level = log_level(measure);
    *(fits ? &seek->within : &seek->over) = seek->position;
    seek->passes++;
    /* Within 5% is close enough, unless the first position is so near that it might fit too: at a
     * third of the usual slope, it would. */
    const bool close = fits && measure >= limit - limit / 20;
    const bool try_first =
        close && seek->over < seek->first &&
        (seek->position - seek->first) * usual_slope / 48 <= log_level(limit) - level;
    if (seek->passes == MAX_SEARCH_PASSES || (close && !try_first) ||
        (fits ? seek->position == seek->over + 1 : seek->position == seek->last))
        return true;
    const int next = try_first && seek->passes < MAX_SEARCH_PASSES - 1
                         ? seek->first
                         : next_position(seek, level, aim_of(limit), usual_slope);
    if (next == seek->position)
        return true;
    seek->previous = seek->position;
    seek->previous_level = level;
    seek->position = next;
    return false;
}

/* The frame's step stays whole octaves from the one that was asked for, and the units climb the
 * rest. The coarsest step is that of the smallest frame, which has no room for their offsets. */
SHARED void follow_size_search(rate_state *rate, const rate_goal *goal) {
    const rate_search *seek = &rate->seek;
    rate->climb =
        goal->climbs && seek->position < seek->last ? (seek->position - seek->first) % OCTAVE : 0;
    rate->step = seek->position - rate->climb;
}

SHARED void begin_size_search(rate_state *rate, const rate_goal *goal, int finest, int guess) {
    rate->phase = PHASE_SIZE;
    rate->seek = begin_search(finest, goal->coarsest, guess);
    follow_size_search(rate, goal);
}

/* Samples that span fewer bits have smaller coefficients, so their step may be finer before a level
 * overflows. Their DC is as large as ever, and has room for a step of 1. */
SHARED int finest_step(const rate_goal *goal, survey found) {
    return goal->watch.ranged
               ? max_int(goal->finest - (16 - bit_length((uint32_t)whole_extent(found))) * OCTAVE,
                         STEP_ONE)
               : goal->finest;
}

/* `quality` is that of the frame's controls, or negative. `found` is zeros without a survey. */
SHARED rate_state begin_rate(const rate_goal *goal, float quality, survey found) {
    const int finest = finest_step(goal, found);
    rate_state rate;
    rate.finest = finest;
    rate.climb = rate.probes = rate.slope = 0;
    rate.status = DCTILE_OK;
    rate.refused = found.bits != 0;
    if (goal->wants_psnr) {
        rate.phase = PHASE_ERROR;
        rate.seek = begin_search(-goal->coarsest, -finest, -goal->guess);
        rate.step = -rate.seek.position;
        return rate;
    }
    const int finer = goal->watch.ranged ? (16 - used_bits(&goal->watch, found)) * OCTAVE : 0;
    const int usual = step_of_quality(goal, quality >= 0 ? quality : goal->quality);
    const int step = max_int(usual - finer, min_int(usual, finest));
    begin_size_search(&rate, goal, step,
                      goal->max_bytes && !(quality >= 0) ? goal->guess - finer : step);
    if (goal->probes && !(quality >= 0)) {
        rate.phase = PHASE_PROBE;
        rate.step = rate.seek.position;
        rate.climb = 0;
    }
    return rate;
}

SHARED int rate_status(const rate_state *rate) {
    return rate->refused ? (int)DCTILE_ERROR_SAMPLES : rate->status;
}

/* Sums of squares. The target holds for each on its own, or exact alpha would hide poor colour. */
typedef struct frame_error {
    unsigned long long colour, alpha;
} frame_error;

SHARED void after_error_pass(rate_state *rate, const rate_goal *goal, frame_error sums) {
    const uint64_t alpha = (uint64_t)fmin((double)sums.alpha * goal->alpha_worth, 0x1p63);
    const uint64_t error = sums.colour > alpha ? sums.colour : alpha;
    if (!advance_search(&rate->seek, error, goal->max_error, 360)) {
        rate->step = -rate->seek.position;
        return;
    }
    if (error > goal->max_error)
        rate->status = DCTILE_ERROR_PSNR;
    begin_size_search(rate, goal, rate->step, rate->step);
}

/* `guess` is that of the probe's own units. */
SHARED void after_probe(rate_state *rate, const rate_goal *goal, frame_guess guess, int shift) {
    const uint64_t bits = guess.bits + ((uint64_t)goal->overhead * 8 * BIT_PARTS >> shift);
    const int level = log_level((bits << shift) / (8 * BIT_PARTS));
    /* The share that the size grows by in an octave, over ln 2, is the slope in 256ths. */
    const int slope = clamp_int((int)(guess.growth * 369 / (bits + 1)), 110, 330);
    const int next = rate->step + (level - aim_of(goal->max_bytes)) * 16 / slope;
    rate->step = clamp_int(next, rate->seek.first, rate->seek.last);
    rate->slope = slope;
    if (++rate->probes == goal->probes)
        begin_size_search(rate, goal, rate->seek.first, rate->step);
}

SHARED void after_size_pass(rate_state *rate, const rate_goal *goal, uint64_t bytes) {
    const bool over = goal->max_bytes && bytes > goal->max_bytes;
    if (over)
        rate->status = DCTILE_OK; /* the byte limit wins over a PSNR that was out of reach */
    const int slope =
        rate->slope ? rate->slope : size_slope(goal, log_level(bytes), aim_of(goal->max_bytes));
    if (goal->max_bytes && !advance_search(&rate->seek, bytes, goal->max_bytes, slope)) {
        follow_size_search(rate, goal);
        return;
    }
    rate->phase = PHASE_DONE;
    if (over)
        rate->status = DCTILE_ERROR_BUDGET;
}

/* What a finished frame of `bytes` reports. */
SHARED dctile_result encode_result(int status, uint64_t bytes, uint64_t capacity) {
    const dctile_result result = {status == DCTILE_ERROR_SAMPLES ? 0 : bytes,
                                  status == DCTILE_OK && bytes > capacity ? (int)DCTILE_ERROR_BUFFER
                                                                          : status,
                                  0,
                                  0,
                                  0,
                                  0};
    return result;
}

#endif
