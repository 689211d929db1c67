/* The worst lateness is kept for two periods, so that one stray does not slow a stream for ever. */
#include "rtp_disorder.h"

/* All in packets. */
enum {
    PERIOD = 8192, /* most of a second at 120 Mbit/s */
    /* Until a stream has shown its order, it is taken to have some disorder. */
    FIRST_PERIOD = 64,
    FIRST_LATENESS = 16,
};

void disorder_init(disorder *self) {
    *self = (disorder){.period_end = FIRST_PERIOD, .worst_before = FIRST_LATENESS};
}

void disorder_note(disorder *self, guint32 ssrc, guint16 sequence) {
    const guint16 lateness = self->highest - sequence;
    guint16 *seen = &self->seen[sequence % MAX_LATENESS];
    if (!self->passed || ssrc != self->ssrc || lateness >= MAX_LATENESS) {
        self->ssrc = ssrc;
        self->highest = sequence;
    } else if (*seen == sequence) {
        return;
    } else {
        self->worst = MAX(self->worst, lateness);
    }
    *seen = sequence;
    if (++self->passed == self->period_end) {
        self->period_end += PERIOD;
        self->worst_before = self->worst;
        self->worst = 0;
    }
}

/* Twice the worst, since the next packet may be later still. */
gboolean disorder_has_waited(const disorder *self, guint64 then) {
    return self->passed - then >= 2 * (guint64)MAX(self->worst, self->worst_before);
}
