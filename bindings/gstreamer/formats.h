/* GStreamer's raw video formats as dctile's layouts. */
#ifndef GST_DCTILE_FORMATS_H
#define GST_DCTILE_FORMATS_H

#include <gst/video/video.h>

#include "dctile.h"

typedef enum coding_direction {
    FOR_ENCODING,
    FOR_DECODING,
} coding_direction;

/* All the raw video that can be encoded, or decoded to. */
GstCaps *raw_caps(coding_direction direction);

/* Video of a format from raw_caps(), in dctile's terms. */
dctile_format format_of_video(const GstVideoInfo *video);

/* Whether the library works on such video where it lies. Any other goes through own_planes. */
gboolean is_native(GstVideoFormat format);

/* Of the formats that `accepted` allows, the one that keeps most of a frame of this shape, or
 * GST_VIDEO_FORMAT_UNKNOWN. *on_cuda says whether CUDA memory may be chosen, and then whether it
 * is. It wins wherever it keeps as much. */
GstVideoFormat choose_format(const dctile_shape *shape, const GstCaps *accepted, gboolean *on_cuda);

dctile_layout layout_of_format(GstVideoFormat format);

/* Where the planes of a mapped frame in a native format lie. FALSE if its rows overlap or run
 * upwards. */
gboolean locate_planes(const GstVideoFrame *frame, dctile_pixels *pixels);

dctile_picture picture_of_planes(const dctile_format *format, const dctile_pixels *pixels);

#endif
