/* Counts what a conversion has done, for the progress line and the summary. */
#ifndef DCTILE_PIPELINE_PROGRESS_H
#define DCTILE_PIPELINE_PROGRESS_H

#include "frame_slot.h"
#include "tools/options/options.h"

typedef struct progress {
    bool visible;
    double start, last_shown;
    uint64_t frames, coded_bytes, pixels;
    dctile_format format; /* of the first frame, as read or written */
    bool big_endian;

    /* For what the summary has to own up to. */
    const settings *chosen;
    const file_type *output_type;
    bool writes_coded;
    char colour[80];
    uint64_t repeated;     /* frames that were added to keep time */
    uint64_t first_number; /* of the numbered file that became frame 0 */
} progress;

double seconds_now(void);

/* The line appears only on a terminal. */
progress progress_begin(const settings *chosen);

void progress_add(progress *done, const frame_slot *slot, uint64_t frames_left);

/* `backend` is NULL if nothing was coded. */
void progress_summarise(const progress *done, const char *name, const char *backend);

#endif
