/* The bytes of one RTP payload, as docs/rtp.md specifies them: a label, and then a record.
 *
 * A frame is cut into pieces. A piece's record is its offset, its length and its bytes. A parity
 * record is the XOR of the records of a group of pieces, and so restores any one of them. */
#ifndef GST_DCTILE_RTP_PAYLOAD_H
#define GST_DCTILE_RTP_PAYLOAD_H

#include <glib.h>

#include "dctile.h"

enum {
    LABEL_BYTES = 11,
    PLACE_BYTES = 6, /* a record's offset and length */
    /* The first piece must have room to say how long the frame's header is. */
    MIN_PAYLOAD_BYTES = LABEL_BYTES + PLACE_BYTES + DCTILE_PEEK_SIZE,
    MAX_PIECE_BYTES = G_MAXUINT16,
    MAX_GROUPS = G_MAXUINT16,
    MAX_GROUP_PIECES = 255, /* it bounds the work that one packet can cause */
    MAX_PIECES = MAX_GROUPS * MAX_GROUP_PIECES,
};

typedef struct payload_label {
    guint16 number; /* of the frame */
    guint pieces;   /* in the frame */
    guint groups;   /* a record is in group index % groups; 0 for no parity */
    guint index;    /* the pieces come first, and then one parity record for each group */
} payload_label;

typedef struct frame_piece {
    guint32 offset; /* in the frame */
    dctile_bytes bytes;
} frame_piece;

void write_label(const payload_label *label, guint8 *payload);
void write_record(frame_piece piece, guint8 *record);

/* XORs a record into the start of `sum`, which is at least as long. */
void add_to_parity(dctile_bytes record, guint8 *sum);

/* FALSE if the payload breaks a rule that it shows on its own. `record` points into it. */
gboolean read_payload(dctile_bytes payload, payload_label *label, dctile_bytes *record);

/* The piece in a record of at least PLACE_BYTES. It is empty if the record is too short for the
 * length that it states. Parity restores a record with zeros after it, so it may be longer. */
frame_piece read_record(dctile_bytes record);

#endif
