/* Valid frames that no encoder would write. */
#ifndef TESTS_UNIT_INVENT_H
#define TESTS_UNIT_INVENT_H

#include "parts.h"

/* Keeps the frame's shape and its planes' settings, and gives it short slices of random units: any
 * mode, offsets in every plane, blocks from empty to full, and levels up to the largest. */
void invent_slices(frame_parts *parts, uint32_t *random);

#endif
