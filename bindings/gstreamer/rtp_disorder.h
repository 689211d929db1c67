/* Learns from sequence numbers how far packets come out of order, and so how long a missing one is
 * worth waiting for. Behind a jitter buffer, and on most networks, that is no time at all. */
#ifndef GST_DCTILE_RTP_DISORDER_H
#define GST_DCTILE_RTP_DISORDER_H

#include <glib.h>

enum {
    MAX_LATENESS = 1024 /* packets; a longer step back is a new start, or a stray */
};

typedef struct disorder {
    guint64 passed;            /* the packets so far, without repeats */
    guint64 period_end;        /* in that count */
    guint worst, worst_before; /* the lateness in this period, and in the one before */
    guint32 ssrc;
    guint16 highest;
    /* Recent sequence numbers, each at its remainder, to tell repeats from late packets. */
    guint16 seen[MAX_LATENESS];
} disorder;

void disorder_init(disorder *self);
void disorder_note(disorder *self, guint32 ssrc, guint16 sequence);

/* Whether a packet counts as lost that should have come by the time when `passed` was `then`. */
gboolean disorder_has_waited(const disorder *self, guint64 then);

#endif
