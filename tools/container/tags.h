/* Colour, HDR and orientation, between FFmpeg's terms and ours. */
#ifndef DCTILE_CONTAINER_TAGS_H
#define DCTILE_CONTAINER_TAGS_H

#include "libav.h"

/* These lay the colour, the aspect and the HDR data that are stated over the tags. */
void add_tags_of_stream(const AVStream *stream, dctile_picture *tags);
void add_tags_of_frame(const AVFrame *frame, dctile_picture *tags);

/* False without memory. */
bool put_tags(const dctile_picture *tags, AVStream *stream);

/* 0 for an upright picture, and for an angle that is no right one. */
uint8_t orientation_of_matrix(const int32_t *matrix);
uint8_t orientation_of_stream(const AVStream *stream);

/* Without `as_matrix` it goes into text tags, which dctile reads and players do not. */
bool put_orientation(uint8_t orientation, bool as_matrix, AVStream *stream);

/* Copies the text tags that still hold in another file. */
bool copy_text_tags(const AVDictionary *from, AVDictionary **to);

#endif
