/* Samples, between FFmpeg's pixel formats and our pictures. */
#ifndef DCTILE_CONTAINER_PIXELS_H
#define DCTILE_CONTAINER_PIXELS_H

#include "libav.h"

/* NULL, or why frames of this format cannot be taken. */
const char *pixel_format_fault(const AVPixFmtDescriptor *described);

/* Whether its chroma is sparser than any of ours, so that samples are repeated. */
bool has_sparse_chroma(const AVPixFmtDescriptor *described);

/* Copies a frame at its own depth and sampling, or the nearest that lose nothing. */
dctile_status picture_of_frame(const AVFrame *frame, picture *to);

/* Uncompressed video, as Matroska holds it. */
typedef struct raw_video {
    pixel_format pixels;
    enum AVPixelFormat format;
    uint32_t tag; /* 0 if there is none for the shape */
} raw_video;

/* At the shape's depth, or the next that has a tag. */
raw_video raw_video_for(dctile_shape shape);

/* Planar RGB is stored as green, blue, red. This moves a picture's planes so, in place. */
void put_green_first(picture *frame);

#endif
