/* Raw video that is in none of dctile's layouts, such as v210 or ARGB. It passes through planes of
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

/* Likewise, but the planes may have fewer bits. */
void pack_frame(const own_planes *planes, GstVideoFrame *frame);

/* Gives a sample of component c more bits. */
guint widen_sample(const GstVideoInfo *video, const dctile_geometry *geometry, guint c, guint value,
                   guint depth);

#endif
