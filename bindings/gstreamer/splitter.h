/* Cuts a stream of bytes into frames, and into the damaged stretches between them. */
#ifndef GST_DCTILE_SPLITTER_H
#define GST_DCTILE_SPLITTER_H

#include <glib.h>

#include "dctile.h"

typedef enum piece_kind {
    PIECE_UNKNOWN, /* more bytes are needed to tell */
    PIECE_FRAME,   /* it has a good header, but may end early or late */
    PIECE_DAMAGE,
} piece_kind;

typedef struct piece {
    piece_kind kind;
    guint64 size;     /* if unknown, the bytes to come back with: never far more than were given */
    dctile_info info; /* of a frame */
} piece;

/* Says what the bytes, of which there are some, begin with. If they are the `last`, the answer is
 * never PIECE_UNKNOWN. Otherwise a frame counts only once `lookahead` more bytes have come after
 * it. */
piece split(dctile_search *search, dctile_bytes bytes, gboolean last, gsize lookahead);

#endif
