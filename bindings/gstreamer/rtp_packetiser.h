/* Turns one frame into RTP payloads. It knows nothing of GStreamer. */
#ifndef GST_DCTILE_RTP_PACKETISER_H
#define GST_DCTILE_RTP_PACKETISER_H

#include "rtp_payload.h"

typedef struct packet_options {
    gsize payload_bytes; /* the most for one payload; at least MIN_PAYLOAD_BYTES */
    guint group_pieces;  /* the most that share a parity packet, or 0 for none */
} packet_options;

/* Fills the empty array `payloads` with GBytes, in the order of sending. Returns NULL, or else
 * adds nothing and returns a constant phrase that says why the frame cannot be sent. */
const char *packetise(dctile_bytes frame, guint16 number, packet_options options,
                      GPtrArray *payloads);

#endif
