/* Where each frame of a stream lies, in bytes and in time.
 *
 * A stream starts at 0. A frame whose timestamp is later than that of the frame before keeps its
 * distance from it. Any other frame begins where the one before ends, so files without timestamps
 * play at their frame rate, and parts joined with cat play in turn. A frame's time thus depends on
 * all the headers before it, which is why they are recorded and not searched for. */
#ifndef GST_DCTILE_TIMELINE_H
#define GST_DCTILE_TIMELINE_H

#include <gst/gst.h>

#include "dctile.h"

typedef struct timeline_entry {
    guint64 offset, size; /* as the header claims */
    GstClockTime time;
    GstClockTime duration; /* up to the next frame, once that is known */
    gboolean guessed;      /* the rate is variable, and the next frame is not known */

    /* The time is `ticks` units after `origin`. Adding up durations would add up their rounding. */
    GstClockTime origin;
    guint64 ticks;
    dctile_ratio unit; /* in seconds */
    gboolean stamped;
    gint64 timestamp;
} timeline_entry;

/* A timeline is a GArray of entries, in the order of the stream. */
GArray *timeline_new(void);

/* The entry for the frame at `offset`. It is added if it lies past all the others. `damage` is the
 * start of any bytes between it and the frame before. */
timeline_entry timeline_place(GArray *timeline, guint64 offset, const dctile_info *frame,
                              dctile_bytes damage);

/* Drops all but the last entry, which is enough to place the frames after it. */
void timeline_forget(GArray *timeline);

/* These three give NULL if there is none. */
const timeline_entry *timeline_last(const GArray *timeline);
const timeline_entry *timeline_first_from(const GArray *timeline, guint64 offset);
/* The last frame to begin by `time`, or else the first. */
const timeline_entry *timeline_at(const GArray *timeline, GstClockTime time);

#endif
