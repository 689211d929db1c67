/* Takes the frames of a .dcti file or of a container, and finds its way again after damage. */
#ifndef DCTILE_PIPELINE_CODED_READER_H
#define DCTILE_PIPELINE_CODED_READER_H

#include "frame_slot.h"

typedef struct coded_reader {
    input *in;
    uint64_t max_pixels;
    demuxer *container; /* or NULL, if the frames lie end to end */
    bool conceal;
    bool repair;   /* a torn end is reported, and is the end */
    bool salvaged; /* other bytes lie between the frames */
    dctile_search search;
    dctile_info previous; /* the last good header, for its numbers alone; zeros before the first */
    uint64_t lost;        /* the frames that the last lost slot stands for */
} coded_reader;

/* Reads frame slot->number; without `whole`, only its header is kept. With `conceal`, a stretch
 * without a good header is reported, and the slot is marked as lost. In a container the number
 * moves past frames that are missing, and a frame that is not `wanted` is passed over. */
read_result coded_next(coded_reader *reader, bool wanted, bool whole, frame_slot *slot,
                       problem *why);

/* Reads the header that lies *ahead bytes on without consuming it, and moves *ahead past its frame.
 * Its metadata lasts until the next read. False if no good one is there. */
bool coded_look_ahead(coded_reader *reader, uint64_t *ahead, dctile_info *info);

#endif
