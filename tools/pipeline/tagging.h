/* What a frame is tagged with: by its header, by its container, and by the options. */
#ifndef DCTILE_PIPELINE_TAGGING_H
#define DCTILE_PIPELINE_TAGGING_H

#include "frame_slot.h"

/* `found`, except for what `given` states. */
dctile_metadata merge_metadata(dctile_metadata found, const dctile_metadata *given);

/* All that the good header of a frame holds, as it is stored. Its bytes point into the frame. */
dctile_picture stored_tags(dctile_bytes frame);

/* The placing that such tags give. */
placing placing_of_tags(const dctile_picture *tags);

/* Adds the colour, aspect and HDR data that only the container states. True if there was any. */
bool fill_in_tags(dctile_picture *tags, const dctile_picture *container);

/* Has the Exif of the tags give an orientation; the new Exif lies in `room`. Exif that has none
 * stays as it is. False without memory. */
bool tag_orientation(dctile_picture *tags, uint8_t orientation, byte_buffer *room);

/* Stores the times and the timecode of a placing. */
void tag_times(dctile_picture *tags, const placing *place);

/* A frame with other tags. */
dctile_status retag_frame(dctile_bytes frame, const dctile_picture *tags, byte_buffer *to);

#endif
