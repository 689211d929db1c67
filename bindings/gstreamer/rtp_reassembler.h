/* Turns RTP packets, which may be lost, late, repeated or wrong, into frames in their order. It
 * decides when to stop waiting by counting packets, so it needs no clock and no GStreamer. */
#ifndef GST_DCTILE_RTP_REASSEMBLER_H
#define GST_DCTILE_RTP_REASSEMBLER_H

#include <glib.h>

#include "dctile.h"

enum {
    MAX_OPEN_FRAMES = 8,
    HELD_FACTOR = 2, /* the packets of open frames may take this many times the largest frame */
};

typedef struct rtp_packet {
    guint32 ssrc, timestamp;
    guint16 sequence;
    gboolean marker;
    dctile_bytes payload;
    guint64 time; /* the caller's own; a frame gets that of its last packet */
} rtp_packet;

typedef struct received_frame {
    /* DCTILE_OK, or DCTILE_CONCEALED if it is damaged. With DCTILE_ERROR_LIMIT or _VERSION it has
     * no data: it is too large, or too new. */
    dctile_status status;
    guint8 *data; /* the caller frees it */
    guint64 size, time;
} received_frame;

typedef struct reception_counts {
    guint64 repaired_packets, bad_packets;
    guint64 damaged_frames, lost_frames;
} reception_counts;

typedef struct reassembler reassembler;

reassembler *reassembler_new(guint64 max_frame_bytes);
void reassembler_free(reassembler *self);

/* Copies what it needs. The bound on memory holds if all due frames are taken after each call. */
void reassembler_add(reassembler *self, const rtp_packet *packet);

/* Gives the next frame that is due, if any. If the stream has `ended`, all are. */
gboolean reassembler_take(reassembler *self, gboolean ended, received_frame *frame);

/* Forgets the stream, but for the counts. */
void reassembler_reset(reassembler *self);

reception_counts reassembler_counts(const reassembler *self);

#endif
