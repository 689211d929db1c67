/* A queue of open frames, which leave from its head.
 *
 * A whole frame leaves at once. One with gaps leaves when its packets should all have come, and as
 * many more have passed as the stream's disorder calls for. Only a frame whose header has passed
 * its checksum moves the stream on, so stray packets cannot make good ones look late. */
#include "rtp_reassembler.h"

#include "rtp_disorder.h"
#include "rtp_partial.h"

enum {
    /* So many late frames in a row, with nothing new between them, are a sender that has started
     * again under its old SSRC. */
    RESTART_FRAMES = 4,
};

typedef struct open_frame {
    guint32 ssrc, timestamp;
    guint16 number;
    partial_frame parts;
    guint64 time;
    guint64 touched; /* the count of arrivals at its latest packet */
    guint64 over;    /* disorder's count when all its packets should have come, or 0 */
} open_frame;

/* The last frame that has left of one sender. */
typedef struct source {
    gboolean known;
    guint32 ssrc;
    guint16 number;
} source;

struct reassembler {
    guint64 max_frame_bytes;
    open_frame open[MAX_OPEN_FRAMES + 1]; /* one more, from adding a packet to taking a frame */
    guint open_count;
    guint64 arrivals;
    disorder order;
    source current, former; /* the former's last packets may trail into the current's stream */
    guint late_run;         /* see RESTART_FRAMES */
    guint16 late_number;    /* the last of that run */
    reception_counts counts;
};

reassembler *reassembler_new(guint64 max_frame_bytes) {
    reassembler *self = g_new0(reassembler, 1);
    self->max_frame_bytes = max_frame_bytes;
    reassembler_reset(self);
    return self;
}

static void close_frame(reassembler *self, guint at) {
    partial_clear(&self->open[at].parts);
    self->open_count--;
    memmove(&self->open[at], &self->open[at + 1], (self->open_count - at) * sizeof *self->open);
}

void reassembler_reset(reassembler *self) {
    while (self->open_count)
        close_frame(self, 0);
    disorder_init(&self->order);
    self->current = self->former = (source){0};
    self->late_run = 0;
}

void reassembler_free(reassembler *self) {
    reassembler_reset(self);
    g_free(self);
}

reception_counts reassembler_counts(const reassembler *self) {
    return self->counts;
}

/* Frame numbers wrap, so the shorter way round counts. */
static gint frames_from(guint16 earlier, guint16 later) {
    return (gint16)(later - earlier);
}

static gboolean is_from(const source *sender, guint32 ssrc) {
    return sender->known && sender->ssrc == ssrc;
}

/* ---- Packets in ---- */

/* Whether the frame's turn has passed. */
static gboolean is_late(reassembler *self, guint32 ssrc, guint16 number) {
    source *sender = is_from(&self->current, ssrc) ? &self->current : &self->former;
    if (!is_from(sender, ssrc) || frames_from(sender->number, number) > 0) {
        self->late_run = 0;
        return FALSE;
    }
    const gint step = frames_from(self->late_number, number);
    if (!self->late_run || step)
        self->late_run = step == 1 ? self->late_run + 1 : 1;
    self->late_number = number;
    /* After a burst of disorder, packets of the last few frames come in just this way. */
    if (self->late_run < RESTART_FRAMES || frames_from(number, sender->number) < MAX_OPEN_FRAMES)
        return TRUE;
    sender->known = FALSE;
    return FALSE;
}

/* The place in the queue of the packet's frame, which is opened if it is new. A packet that
 * contradicts a frame opens another, and so does that frame no harm. */
static guint find_frame(reassembler *self, const rtp_packet *packet, const payload_label *label) {
    guint at = self->open_count;
    for (guint i = self->open_count; i-- > 0;) {
        const open_frame *frame = &self->open[i];
        if (frame->ssrc != packet->ssrc)
            continue;
        if (frame->number == label->number && frame->timestamp == packet->timestamp &&
            frame->parts.pieces == label->pieces && frame->parts.groups == label->groups)
            return i;
        if (frames_from(label->number, frame->number) > 0)
            at = i;
    }
    memmove(&self->open[at + 1], &self->open[at], (self->open_count++ - at) * sizeof *self->open);
    self->open[at] =
        (open_frame){.ssrc = packet->ssrc, .timestamp = packet->timestamp, .number = label->number};
    partial_init(&self->open[at].parts, label);
    return at;
}

static gboolean is_whole(const open_frame *frame) {
    return frame->parts.present == frame->parts.pieces;
}

static void mark_over(const reassembler *self, open_frame *frame) {
    frame->over = frame->over ? frame->over : self->order.passed;
}

void reassembler_add(reassembler *self, const rtp_packet *packet) {
    payload_label label;
    dctile_bytes record;
    if (!read_payload(packet->payload, &label, &record)) {
        self->counts.bad_packets++;
        return;
    }
    self->arrivals++;
    disorder_note(&self->order, packet->ssrc, packet->sequence);
    if (is_late(self, packet->ssrc, label.number))
        return;
    const guint at = find_frame(self, packet, &label);
    open_frame *frame = &self->open[at];
    partial_add(&frame->parts, label.index, record);
    frame->time = packet->time;
    frame->touched = self->arrivals;

    /* Only copies of the header follow the last index. So if the header is there, the loss of the
     * marker causes no wait. */
    const gboolean headed = frame->parts.header == DCTILE_OK;
    if (packet->marker || is_whole(frame) ||
        (headed && label.index + 1 == label.pieces + label.groups))
        mark_over(self, frame);
    for (guint i = 0; i < at && headed; i++)
        mark_over(self, &self->open[i]);
}

/* ---- Frames out ---- */

static gboolean is_full(const reassembler *self) {
    guint64 held = 0;
    for (guint i = 0; i < self->open_count; i++)
        held += self->open[i].parts.held;
    return self->open_count > MAX_OPEN_FRAMES || held > HELD_FACTOR * self->max_frame_bytes;
}

/* Makes room at the cost of the stalest frame without a header. FALSE if all have one. */
static gboolean drop_stray(reassembler *self) {
    const open_frame *stalest = NULL;
    for (const open_frame *frame = self->open; frame < self->open + self->open_count; frame++)
        if (frame->parts.header != DCTILE_OK && (!stalest || frame->touched < stalest->touched))
            stalest = frame;
    /* The frame that has only just been opened has had no chance yet. */
    if (!stalest || stalest->touched == self->arrivals)
        return FALSE;
    close_frame(self, (guint)(stalest - self->open));
    return TRUE;
}

static gboolean is_too_large(const reassembler *self, const open_frame *frame) {
    return frame->parts.header == DCTILE_OK && frame->parts.size > self->max_frame_bytes;
}

static gboolean is_due(const reassembler *self, const open_frame *frame) {
    /* A frame before this one may have been overtaken altogether. */
    const gboolean next = !is_from(&self->current, frame->ssrc) ||
                          frames_from(self->current.number, frame->number) <= 1;
    return (is_whole(frame) && next) || is_too_large(self, frame) ||
           (frame->over && disorder_has_waited(&self->order, frame->over));
}

/* Records that the frame has had its turn. FALSE if another of that number has had it already. */
static gboolean move_on(reassembler *self, const open_frame *frame) {
    if (is_from(&self->current, frame->ssrc)) {
        const gint step = frames_from(self->current.number, frame->number);
        if (step <= 0)
            return FALSE;
        self->counts.lost_frames += step - 1;
    } else {
        self->former = self->current;
    }
    self->current = (source){TRUE, frame->ssrc, frame->number};
    return TRUE;
}

/* FALSE if there is nothing to give or to report. */
static gboolean finish_frame(reassembler *self, const open_frame *frame, received_frame *result) {
    const partial_frame *parts = &frame->parts;
    *result = (received_frame){.status = parts->header, .size = parts->size, .time = frame->time};
    if (parts->header != DCTILE_OK || !move_on(self, frame))
        return parts->header == DCTILE_ERROR_VERSION;
    if (is_too_large(self, frame)) {
        self->counts.lost_frames++;
        result->status = DCTILE_ERROR_LIMIT;
        return TRUE;
    }
    result->data = partial_join(parts);
    /* The checksums decide, since a packet that came may be as wrong as one that did not. */
    if (dctile_check_frame(result->data, result->size) != DCTILE_OK)
        result->status = DCTILE_CONCEALED;
    self->counts.damaged_frames += result->status == DCTILE_CONCEALED;
    self->counts.repaired_packets += parts->repaired;
    return TRUE;
}

gboolean reassembler_take(reassembler *self, gboolean ended, received_frame *frame) {
    while (self->open_count) {
        const gboolean due = ended || is_due(self, &self->open[0]);
        if (!due && !is_full(self))
            return FALSE;
        if (!due && drop_stray(self))
            continue;
        const gboolean given = finish_frame(self, &self->open[0], frame);
        close_frame(self, 0);
        if (given)
            return TRUE;
    }
    return FALSE;
}
