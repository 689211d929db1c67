/* Takes frames to an output of constant rate, so that sound stays in step with it. Where frames
 * were dropped or lost, the one before is repeated. No frame is ever left out.
 *
 * A frame whose timestamp is later than the one before keeps its distance from it. Any other begins
 * where the one before ends, so parts joined with cat play in turn. */
#ifndef DCTILE_PIPELINE_CLOCK_H
#define DCTILE_PIPELINE_CLOCK_H

#include "source.h"

typedef struct frame_clock {
    const settings *chosen;
    const char *name; /* of the input */
    picture_writer *writer;
    dctile_ratio rate; /* zeros if nothing gives one, and then only lost frames count */
    uint64_t written, repeated;

    /* The frame before. */
    dctile_info info; /* for its numbers alone */
    uint64_t number;
    double time;  /* in frames of the output */
    picture held; /* its pixels, if they may be needed again */
} frame_clock;

/* Whether a clip that begins with this frame has its frames held, which takes memory. */
bool clock_holds_frames(const settings *chosen, const frame_slot *first);

/* `first` is the frame just read. Call clock_close() afterwards. */
frame_clock clock_open(source *frames, const frame_slot *first, picture_writer *writer);

bool clock_put(frame_clock *clock, const frame_slot *slot, problem *why);

/* Stands in for the lost frames up to before number `end`. */
bool clock_finish(frame_clock *clock, uint64_t end, problem *why);

void clock_close(frame_clock *clock);

#endif
