/* rtpdctilepay: one frame to a buffer in, RTP packets out, in bursts that the sink spreads over
 * part of the frame's time. */
#include <gst/rtp/rtp.h>

#include "plugin.h"
#include "properties.h"
#include "rtp_packetiser.h"

enum {
    /* At 1% of loss, one group in 80 then lacks more than it can restore. */
    USUAL_GROUP_PIECES = 16,
    /* Linux's usual socket buffer holds about 90 packets, and a frame may have thousands. */
    BURST_PACKETS = 16,
    MAX_PAUSE = GST_MSECOND, /* enough for a receiver to read a burst; more only adds delay */
};

typedef struct GstRtpDctilePay {
    GstRTPBasePayload parent;

    /* The properties. */
    gint parity;
    guint64 max_bytes;

    guint frames;            /* sent since the element was made */
    GstClockTime frame_time; /* by the rate of the caps, or GST_CLOCK_TIME_NONE */
} GstRtpDctilePay;

typedef GstRTPBasePayloadClass GstRtpDctilePayClass;
G_DEFINE_TYPE(GstRtpDctilePay, gst_rtp_dctile_pay, GST_TYPE_RTP_BASE_PAYLOAD)

static gboolean set_caps(GstRTPBasePayload *base, GstCaps *caps) {
    gint numerator = 0, denominator = 1;
    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &numerator,
                               &denominator);
    ((GstRtpDctilePay *)base)->frame_time =
        numerator > 0 ? gst_util_uint64_scale_int(GST_SECOND, denominator, numerator)
                      : GST_CLOCK_TIME_NONE;
    g_autofree gchar *rate = denominator == 1 ? g_strdup_printf("%d", numerator)
                                              : g_strdup_printf("%d/%d", numerator, denominator);
    gst_rtp_base_payload_set_options(base, "video", TRUE, RTP_ENCODING, RTP_CLOCK_RATE);
    return gst_rtp_base_payload_set_outcaps(base, numerator > 0 ? RTP_RATE_FIELD : NULL,
                                            G_TYPE_STRING, rate, NULL);
}

/* Returns NULL, or why the frame cannot be sent. */
static const char *make_payloads(GstRtpDctilePay *self, GstBuffer *frame, GPtrArray *payloads) {
    GstRTPBasePayload *base = &self->parent;
    const guint header =
        gst_rtp_buffer_calc_header_len(gst_rtp_base_payload_get_source_count(base, frame));
    const guint mtu = GST_RTP_BASE_PAYLOAD_MTU(base);
    if (mtu < header + MIN_PAYLOAD_BYTES)
        return "mtu is too small: a packet needs 33 bytes after the RTP header";
    G_STATIC_ASSERT(MIN_PAYLOAD_BYTES == 33);
    GST_OBJECT_LOCK(self);
    const packet_options options = {.payload_bytes = mtu - header, .group_pieces = self->parity};
    const guint64 max_bytes = self->max_bytes;
    GST_OBJECT_UNLOCK(self);
    if (gst_buffer_get_size(frame) > max_bytes)
        return "it is larger than max-bytes; raise that here and on rtpdctiledepay";
    GstMapInfo map;
    if (!gst_buffer_map(frame, &map, GST_MAP_READ))
        return "its buffer cannot be read";
    /* Frame numbers start where sequence numbers do, which is at random unless the user says. */
    const char *fault = packetise((dctile_bytes){map.data, map.size},
                                  base->seqnum_base + self->frames, options, payloads);
    gst_buffer_unmap(frame, &map);
    return fault;
}

static GstBuffer *make_packet(GstRTPBasePayload *base, GBytes *payload, gboolean last) {
    GstBuffer *header = gst_rtp_base_payload_allocate_output_buffer(base, 0, 0, 0);
    GstRTPBuffer rtp = GST_RTP_BUFFER_INIT;
    if (last && gst_rtp_buffer_map(header, GST_MAP_WRITE, &rtp)) {
        gst_rtp_buffer_set_marker(&rtp, TRUE);
        gst_rtp_buffer_unmap(&rtp);
        GST_BUFFER_FLAG_SET(header, GST_BUFFER_FLAG_MARKER);
    }
    return gst_buffer_append(header, gst_buffer_new_wrapped_bytes(payload));
}

/* The time from one burst to the next. The bursts take under half of the frame's time, which leaves
 * the rest to an encoder and a decoder that share the threads of the two sockets. */
static GstClockTime find_pause(const GstRtpDctilePay *self, const GstBuffer *frame, guint packets) {
    GstClockTime duration =
        GST_BUFFER_DURATION_IS_VALID(frame) ? GST_BUFFER_DURATION(frame) : self->frame_time;
    if (!GST_CLOCK_TIME_IS_VALID(duration))
        return 0;
    /* The sink would drop packets that lie past the segment. */
    if (self->parent.segment.stop > GST_BUFFER_PTS(frame))
        duration = MIN(duration, self->parent.segment.stop - GST_BUFFER_PTS(frame));
    return MIN(duration / 2 / ((packets - 1) / BURST_PACKETS + 1), MAX_PAUSE);
}

/* A sink sends a list at the DTS of its first buffer, while the RTP timestamp comes from the PTS.
 * So the sink does the waiting, and does none if it is late already or has sync=false. */
static GstFlowReturn send_payloads(GstRtpDctilePay *self, const GstBuffer *frame,
                                   const GPtrArray *payloads) {
    const GstClockTime pause = find_pause(self, frame, payloads->len);
    GstFlowReturn flow = GST_FLOW_OK;
    for (guint first = 0; first < payloads->len && flow == GST_FLOW_OK; first += BURST_PACKETS) {
        GstBufferList *burst = gst_buffer_list_new_sized(BURST_PACKETS);
        for (guint i = first; i < MIN(first + BURST_PACKETS, payloads->len); i++) {
            GstBuffer *packet =
                make_packet(&self->parent, payloads->pdata[i], i + 1 == payloads->len);
            GST_BUFFER_PTS(packet) = GST_BUFFER_PTS(frame);
            if (GST_BUFFER_PTS_IS_VALID(frame))
                GST_BUFFER_DTS(packet) = GST_BUFFER_PTS(frame) + first / BURST_PACKETS * pause;
            gst_buffer_list_add(burst, packet);
        }
        flow = gst_rtp_base_payload_push_list(&self->parent, burst);
    }
    return flow;
}

static GstFlowReturn handle_buffer(GstRTPBasePayload *base, GstBuffer *buffer) {
    GstRtpDctilePay *self = (GstRtpDctilePay *)base;
    g_autoptr(GstBuffer) frame = buffer;
    g_autoptr(GPtrArray) payloads = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    const char *fault = make_payloads(self, frame, payloads);
    if (fault) {
        GST_ELEMENT_ERROR(self, STREAM, ENCODE, ("Cannot send frame %u: %s.", self->frames, fault),
                          (NULL));
        return GST_FLOW_ERROR;
    }
    self->frames++;
    return send_payloads(self, frame, payloads);
}

static void gst_rtp_dctile_pay_class_init(GstRtpDctilePayClass *class) {
    GObjectClass *object = G_OBJECT_CLASS(class);
    object->set_property = set_member;
    object->get_property = get_member;
    g_object_class_install_property(
        object, offsetof(GstRtpDctilePay, parity),
        g_param_spec_int("parity", "Parity",
                         "Add a packet for every so many, which restores one of them; 0 adds none",
                         0, MAX_GROUP_PIECES, USUAL_GROUP_PIECES, LIVE_PROPERTY));
    g_object_class_install_property(
        object, offsetof(GstRtpDctilePay, max_bytes),
        g_param_spec_uint64("max-bytes", "Maximum bytes",
                            "Fail on a larger frame, which the receiver's max-bytes would drop", 1,
                            G_MAXUINT32, RTP_MAX_BYTES, LIVE_PROPERTY));

    GstElementClass *element = GST_ELEMENT_CLASS(class);
    add_pad_templates(element, gst_caps_from_string(FRAME_CAPS "; " FROM_CONTAINER_CAPS),
                      gst_caps_from_string(RTP_CAPS ", payload = (int) [ 96, 127 ]"));
    gst_element_class_set_static_metadata(element, "dctile RTP payloader",
                                          "Codec/Payloader/Network/RTP",
                                          "Cuts dctile frames into RTP packets", ELEMENT_AUTHOR);
    class->set_caps = set_caps;
    class->handle_buffer = handle_buffer;
}

static void gst_rtp_dctile_pay_init(G_GNUC_UNUSED GstRtpDctilePay *self) {}
