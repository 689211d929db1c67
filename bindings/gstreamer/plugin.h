/* What the plugin's elements share. */
#ifndef GST_DCTILE_PLUGIN_H
#define GST_DCTILE_PLUGIN_H

#include <gst/gst.h>

#include "dctile.h"

/* Any bytes of a .dcti file, and the same with one frame to a buffer. */
#define STREAM_CAPS "video/x-dctile"
#define FRAME_CAPS STREAM_CAPS ", parsed = (boolean) true"

/* GStreamer's muxers and demuxers do not know the codec. These are their caps for its tag, DCTI:
 * qtmux's, qtdemux's and matroskademux's. */
#define TO_MOV_CAPS "video/x-qt-part, format = (uint) 1230259012"
#define FROM_CONTAINER_CAPS "video/x-gst-fourcc-DCTI; video/x-unknown, fourcc = (string) DCTI"

#define ELEMENT_AUTHOR "The dctile project"

GType gst_dctile_enc_get_type(void);
GType gst_dctile_dec_get_type(void);
GType gst_dctile_parse_get_type(void);

/* Gives an element its two pads. Takes both caps. */
void add_pad_templates(GstElementClass *class, GstCaps *sink, GstCaps *source);

#endif
