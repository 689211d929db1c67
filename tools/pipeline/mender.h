/* Under --conceal, shows the rows of the frame before in place of damaged slices.
 *
 * Frames are decoded side by side, each with grey there. So on its way out, in order, a damaged one
 * is decoded once more over a copy of the one before. */
#ifndef DCTILE_PIPELINE_MENDER_H
#define DCTILE_PIPELINE_MENDER_H

#include "coder.h"

/* Start from {0}. */
typedef struct mender {
    coder worker; /* opened at the first damage */
    picture last;
} mender;

/* Gives the slot's frame, mended if it was concealed and the one before is of the same format. The
 * result shares the slot's memory and the mender's, until the next call. */
bool mender_take(mender *own, const settings *chosen, const frame_slot *slot, frame_slot *mended,
                 problem *why);

void mender_close(mender *own);

#endif
