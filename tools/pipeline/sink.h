/* Takes frames to an output of any type: to a container, to files of frames end to end, or through
 * a clock to those of a constant rate. */
#ifndef DCTILE_PIPELINE_SINK_H
#define DCTILE_PIPELINE_SINK_H

#include "clock.h"
#include "mender.h"
#include "tools/container/container.h"

/* Set the first four, and the rest to zeros. */
typedef struct sink {
    const settings *chosen;
    const file_type *type;
    bool coded;
    bool joins; /* several inputs follow each other */

    muxer *container;       /* either this */
    picture_writer *writer; /* or this */
    frame_clock clock;      /* in use if it has the writer */
    mender mending;         /* in use if sink_mends() */
    uint64_t first_number;  /* numbered outputs keep the numbers of numbered inputs */
    bool retimed;           /* the present input */
    double timecode_frames; /* from the output's first frame to that input's origin */
    double last_frames;     /* and to the last frame that was placed */
    bool has_placed, part_has_placed;
} sink;

/* Whether it holds each frame until the next, to show through that one's damage. */
static inline bool sink_mends(const sink *out) {
    return out->chosen->decode.conceal && !out->coded;
}

/* `first` is the frame just read. The name's path must outlast the sink. Call sink_close() whatever
 * the result. */
bool sink_open(sink *out, source *frames, const frame_slot *first, const numbered_name *target,
               problem *why);

/* For each further input of a join. */
bool sink_begin_part(sink *out, source *frames, const frame_slot *first, problem *why);

/* Applies --frame-rate, --timecode and --rotation to a frame's placing. Frames come in order, and
 * may come on another thread than they do to sink_put(). */
bool sink_place(sink *out, frame_slot *slot, problem *why);

bool sink_put(sink *out, const frame_slot *slot, problem *why);

/* After an input's last frame. */
bool sink_end_part(sink *out, const source *frames, bool more_parts, problem *why);

/* As output_close(). */
bool sink_close(sink *out, bool keep, problem *why);

#endif
