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

/* A boolean in the caps of frames that have come over a network that loses packets. Damage is no
 * fault there, so the decoder conceals it unasked. Each buffer is exactly one frame. */
#define LOSS_FIELD "expect-loss"

/* The payload format of docs/rtp.md, and its SDP parameter for frames that state no rate. */
#define RTP_ENCODING "DCTILE"
#define RTP_CLOCK_RATE 90000
#define RTP_CAPS                                                                                   \
    "application/x-rtp, media = (string) video, encoding-name = (string) " RTP_ENCODING            \
    ", clock-rate = (int) " G_STRINGIFY(RTP_CLOCK_RATE)
#define RTP_RATE_FIELD "exactframerate"
/* The default max-bytes of both ends, so that a sender refuses what a receiver would drop. It is 13
 * Gbit/s at 24 frames a second. */
#define RTP_MAX_BYTES (64 << 20)

#define ELEMENT_AUTHOR "The dctile project"

GType gst_dctile_enc_get_type(void);
GType gst_dctile_dec_get_type(void);
GType gst_dctile_parse_get_type(void);
GType gst_rtp_dctile_pay_get_type(void);
GType gst_rtp_dctile_depay_get_type(void);

/* Whether the caps set LOSS_FIELD. */
gboolean expects_loss(const GstCaps *caps);

/* Gives an element its two pads. Takes both caps. */
void add_pad_templates(GstElementClass *class, GstCaps *sink, GstCaps *source);

#endif
