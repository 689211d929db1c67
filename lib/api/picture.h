/* A dctile_picture between the caller and a frame's header. */
#ifndef DCTILE_API_PICTURE_H
#define DCTILE_API_PICTURE_H

#include "base/buffer.h"
#include "format/header.h"

/* Element i of the caller's array, whose release may have another size of picture. */
dctile_status dcti_take_picture(const dctile_picture *pictures, size_t i, dctile_picture *picture);
void dcti_give_picture(dctile_picture *pictures, size_t i, const dctile_picture *picture);

/* What a header holds of a picture beside its dctile_metadata. Start from zeros; the caller frees
 * chunks.data. */
typedef struct picture_tags {
    byte_buffer chunks;
    uint8_t timecode[TIMECODE_TAG_BYTES];
    size_t timecode_size;
} picture_tags;

/* Lays a picture's metadata over that of the options, which may then point into `tags`. */
dctile_status dcti_store_metadata(const dctile_picture *picture, dctile_encode_options *options,
                                  picture_tags *tags);

/* Sets the timestamp, the timecode, the HDR data and the XMP from a header. */
void dcti_load_metadata(const frame_header *header, dctile_picture *picture);
bool dcti_is_signed(const frame_header *header);

#endif
