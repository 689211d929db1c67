/* What the plugin's elements share. */
#ifndef GST_DCTILE_PLUGIN_H
#define GST_DCTILE_PLUGIN_H

#include <gst/gst.h>

#include "dctile.h"

/* Any bytes of a .dcti file, and the same with one frame to a buffer. */
#define STREAM_CAPS "video/x-dctile"
#define FRAME_CAPS STREAM_CAPS ", parsed = (boolean) true"

#define ELEMENT_AUTHOR "The dctile project"

GType gst_dctile_enc_get_type(void);
GType gst_dctile_dec_get_type(void);
GType gst_dctile_parse_get_type(void);

/* Gives an element its two pads. Takes both caps. */
void add_pad_templates(GstElementClass *class, GstCaps *sink, GstCaps *source);

/* Opens a context with options that the element's lock guards, or posts an error and gives NULL. */
dctile_context *open_context(GstElement *element, const dctile_context_options *options);

/* The status of the context's last call, with CUDA's own words if it failed. Free the result. */
gchar *explain_status(const dctile_context *context, dctile_status status);

#endif
