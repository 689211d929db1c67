/* A frame's metadata as GStreamer's description of video, and back. */
#ifndef GST_DCTILE_METADATA_H
#define GST_DCTILE_METADATA_H

#include <gst/video/video.h>

#include "dctile.h"

/* All but the interlacing, which `video` may leave to each buffer. */
dctile_metadata metadata_of_video(const GstVideoInfo *video);
dctile_interlacing interlacing_of_buffer(const GstVideoInfo *video, const GstBuffer *buffer);

/* Describes the video that a frame becomes when it is decoded to `format`, with this metadata and
 * `size`. FALSE if that is too large for GStreamer. */
gboolean video_of_frame(const dctile_info *frame, const dctile_metadata *decoded,
                        const dctile_format *size, GstVideoFormat format, GstVideoInfo *video);

dctile_hdr hdr_of_caps(const GstCaps *caps);
void add_hdr_to_caps(const dctile_hdr *hdr, GstCaps *caps);

dctile_timecode timecode_of_buffer(GstBuffer *buffer);

/* It adds none that does not suit the video's rate. */
void add_timecode(dctile_timecode time, const GstVideoInfo *video, GstBuffer *buffer);

GstVideoInterlaceMode interlace_mode(dctile_interlacing interlacing);

/* GStreamer's 0/1 becomes unspecified. */
dctile_ratio make_ratio(gint numerator, gint denominator);

/* Writes a ratio in GStreamer's narrower integers, unless it is unspecified. */
void take_ratio(dctile_ratio ratio, gint *numerator, gint *denominator);

#endif
