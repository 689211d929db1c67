/* Raw video that is in none of dctile's layouts, such as AYUV or r210. It passes through planes of
 * our own, by GStreamer's routines for single rows, which neither resample nor convert colours. */
#ifndef GST_DCTILE_REPACK_H
#define GST_DCTILE_REPACK_H

#include <gst/video/video.h>

#include "dctile.h"

/* Start from zeros. */
typedef struct own_planes {
    dctile_geometry geometry;
    dctile_pixels pixels;
    guint8 *memory; /* the planes, and then a row as GStreamer unpacks it */
    gsize size;
} own_planes;

gboolean can_repack(const GstVideoFormatInfo *info);

/* The planar layout and the depth that hold every sample of a format. */
dctile_layout planar_layout(const GstVideoFormatInfo *info);
guint planar_depth(const GstVideoFormatInfo *info);

/* FALSE without memory. */
gboolean resize_planes(own_planes *planes, const dctile_format *format);
void free_planes(own_planes *planes);

/* The planes have the frame's size, planar_layout() and planar_depth(). */
void unpack_frame(const GstVideoFrame *frame, const own_planes *planes);
void pack_frame(const own_planes *planes, GstVideoFrame *frame);

#endif
