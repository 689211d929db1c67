/* Splits a .dcti file into frames, and finds its way again after damage. */
#ifndef DCTILE_PIPELINE_CODED_READER_H
#define DCTILE_PIPELINE_CODED_READER_H

#include "frame_slot.h"

typedef struct coded_reader {
    input *in;
    uint64_t max_pixels;
    bool conceal;
    dctile_search search;
    dctile_info previous; /* the last good header, for its numbers alone; zeros before the first */
    uint64_t lost;        /* the frames that the last lost slot stands for */
} coded_reader;

/* Reads frame slot->number; without `whole`, only its header is kept. With `conceal`, a stretch
 * without a good header is reported, and the slot is marked as lost. */
read_result coded_next(coded_reader *reader, bool whole, frame_slot *slot, problem *why);

/* Reads the header that lies *ahead bytes on without consuming it, and moves *ahead past its frame.
 * Its metadata lasts until the next read. False if no good one is there. */
bool coded_look_ahead(coded_reader *reader, uint64_t *ahead, dctile_info *info);

#endif
