/* One frame while its packets arrive, in any order: the records so far, and their repair by parity.
 * Its memory follows the bytes that have come, and never what a packet claims. */
#ifndef GST_DCTILE_RTP_PARTIAL_H
#define GST_DCTILE_RTP_PARTIAL_H

#include "rtp_payload.h"

enum {
    RECORD_OVERHEAD = 96 /* bytes to count for a record's node in the tree, and both allocations */
};

typedef struct partial_frame {
    guint pieces, groups; /* as its labels give them */
    GTree *records;       /* by index */
    guint64 held;         /* their bytes, with RECORD_OVERHEAD each */
    guint present;        /* the pieces among them */
    guint repaired;       /* those of the pieces that parity gave */

    /* The pieces from the first up to a gap, as far as the header needs them, and their bytes. */
    guint leading;
    guint64 leading_bytes;
    dctile_status header; /* DCTILE_ERROR_TRUNCATED until it has all come */
    guint64 size;         /* of the frame, once the header is good */
} partial_frame;

void partial_init(partial_frame *self, const payload_label *label);
void partial_clear(partial_frame *self);

/* Takes a copy of a record that read_payload() has passed, unless that index is there already. */
void partial_add(partial_frame *self, guint index, dctile_bytes record);

/* The frame, whose header must be good, with zeros for what is missing. The caller frees it. */
guint8 *partial_join(const partial_frame *self);

#endif
