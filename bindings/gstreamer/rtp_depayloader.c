/* rtpdctiledepay: RTP packets in, one frame to a buffer out. A damaged frame keeps its size, has
 * zeros for what was lost, and is flagged as corrupted. */
#include <gst/rtp/rtp.h>

#include "plugin.h"
#include "properties.h"
#include "rtp_reassembler.h"

typedef struct GstRtpDctileDepay {
    GstRTPBaseDepayload parent;

    /* The properties. */
    guint64 max_bytes;
    reception_counts counts;

    reassembler *frames;   /* from PAUSED on */
    dctile_status refusal; /* the last that was reported */
} GstRtpDctileDepay;

typedef GstRTPBaseDepayloadClass GstRtpDctileDepayClass;
G_DEFINE_TYPE(GstRtpDctileDepay, gst_rtp_dctile_depay, GST_TYPE_RTP_BASE_DEPAYLOAD)

#define PARENT_CLASS GST_RTP_BASE_DEPAYLOAD_CLASS(gst_rtp_dctile_depay_parent_class)

/* Each frame's header describes the video, so the caps say little. */
static gboolean set_caps(GstRTPBaseDepayload *base, GstCaps *given) {
    g_autoptr(GstCaps) caps = gst_caps_from_string(FRAME_CAPS ", " LOSS_FIELD " = (boolean) true");
    const gchar *text = gst_structure_get_string(gst_caps_get_structure(given, 0), RTP_RATE_FIELD);
    g_auto(GValue) rate = G_VALUE_INIT;
    g_value_init(&rate, GST_TYPE_FRACTION);
    if (text &&
        (!gst_value_deserialize(&rate, text) || gst_value_get_fraction_numerator(&rate) < 0)) {
        GST_ELEMENT_ERROR(base, STREAM, FORMAT,
                          (RTP_RATE_FIELD " must be such as 25 or 30000/1001, not '%s'.", text),
                          (NULL));
        return FALSE;
    }
    if (text)
        gst_caps_set_value(caps, "framerate", &rate);
    base->clock_rate = RTP_CLOCK_RATE;
    return gst_pad_set_caps(GST_RTP_BASE_DEPAYLOAD_SRCPAD(base), caps);
}

/* The frames after it will be alike, so one warning serves for all. */
static void report_refusal(GstRtpDctileDepay *self, const received_frame *frame) {
    if (frame->status == self->refusal)
        return;
    self->refusal = frame->status;
    g_autofree gchar *cause =
        frame->status == DCTILE_ERROR_LIMIT
            ? g_strdup_printf("one has %" G_GUINT64_FORMAT " bytes; see max-bytes", frame->size)
            : g_strdup(dctile_status_text(frame->status));
    GST_ELEMENT_WARNING(self, STREAM, DECODE, ("Dropping frames: %s.", cause), (NULL));
}

/* The base class keeps the result of a push that fails, and returns it upstream. */
static void push_due_frames(GstRtpDctileDepay *self, gboolean ended) {
    received_frame frame;
    while (reassembler_take(self->frames, ended, &frame)) {
        if (!frame.data) {
            report_refusal(self, &frame);
            continue;
        }
        GstBuffer *buffer = gst_buffer_new_wrapped(frame.data, frame.size);
        GST_BUFFER_PTS(buffer) = GST_BUFFER_DTS(buffer) = frame.time;
        if (frame.status != DCTILE_OK)
            GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
        gst_rtp_base_depayload_push(&self->parent, buffer);
    }
    GST_OBJECT_LOCK(self);
    self->counts = reassembler_counts(self->frames);
    GST_OBJECT_UNLOCK(self);
}

static GstBuffer *process_packet(GstRTPBaseDepayload *base, GstRTPBuffer *rtp) {
    GstRtpDctileDepay *self = (GstRtpDctileDepay *)base;
    const rtp_packet packet = {
        .ssrc = gst_rtp_buffer_get_ssrc(rtp),
        .timestamp = gst_rtp_buffer_get_timestamp(rtp),
        .sequence = gst_rtp_buffer_get_seq(rtp),
        .marker = gst_rtp_buffer_get_marker(rtp),
        .payload = {gst_rtp_buffer_get_payload(rtp), gst_rtp_buffer_get_payload_len(rtp)},
        .time = GST_BUFFER_PTS(rtp->buffer)};
    reassembler_add(self->frames, &packet);
    push_due_frames(self, FALSE);
    return NULL;
}

/* The base class would announce a gap in the video, but the packet's frame is still to come. */
static gboolean packet_lost(G_GNUC_UNUSED GstRTPBaseDepayload *base,
                            G_GNUC_UNUSED GstEvent *event) {
    return TRUE;
}

static gboolean handle_event(GstRTPBaseDepayload *base, GstEvent *event) {
    GstRtpDctileDepay *self = (GstRtpDctileDepay *)base;
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        push_due_frames(self, TRUE);
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        reassembler_reset(self->frames);
    return PARENT_CLASS->handle_event(base, event);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
    GstRtpDctileDepay *self = (GstRtpDctileDepay *)element;
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
        GST_OBJECT_LOCK(self);
        self->frames = reassembler_new(self->max_bytes);
        self->counts = (reception_counts){0};
        GST_OBJECT_UNLOCK(self);
        self->refusal = DCTILE_OK;
    }
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(PARENT_CLASS)->change_state(element, transition);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
        g_clear_pointer(&self->frames, reassembler_free);
    return result;
}

static void install_count(GObjectClass *class, gsize member, const char *name, const char *text) {
    g_object_class_install_property(class, offsetof(GstRtpDctileDepay, counts) + member,
                                    g_param_spec_uint64(name, name, text, 0, G_MAXUINT64, 0,
                                                        G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void install_properties(GObjectClass *class) {
    g_object_class_install_property(
        class, offsetof(GstRtpDctileDepay, max_bytes),
        g_param_spec_uint64("max-bytes", "Maximum bytes",
                            "Drop larger frames, and hold packets of at most twice this", 1,
                            G_MAXUINT32, RTP_MAX_BYTES,
                            G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS |
                                GST_PARAM_MUTABLE_READY));
    install_count(class, offsetof(reception_counts, repaired_packets), "repaired-packets",
                  "Packets that parity has restored");
    install_count(class, offsetof(reception_counts, bad_packets), "bad-packets",
                  "Packets dropped because they break the payload format");
    install_count(class, offsetof(reception_counts, damaged_frames), "damaged-frames",
                  "Frames passed on with damaged slices");
    install_count(class, offsetof(reception_counts, lost_frames), "lost-frames",
                  "Frames missing between those passed on, or too large");
}

static void gst_rtp_dctile_depay_class_init(GstRtpDctileDepayClass *class) {
    GObjectClass *object = G_OBJECT_CLASS(class);
    object->set_property = set_member;
    object->get_property = get_member;
    install_properties(object);

    GstElementClass *element = GST_ELEMENT_CLASS(class);
    add_pad_templates(element, gst_caps_from_string(RTP_CAPS), gst_caps_from_string(FRAME_CAPS));
    element->change_state = change_state;
    gst_element_class_set_static_metadata(element, "dctile RTP depayloader",
                                          "Codec/Depayloader/Network/RTP",
                                          "Joins RTP packets into dctile frames", ELEMENT_AUTHOR);
    class->set_caps = set_caps;
    class->process_rtp_packet = process_packet;
    class->packet_lost = packet_lost;
    class->handle_event = handle_event;
}

static void gst_rtp_dctile_depay_init(GstRtpDctileDepay *self) {
    /* Otherwise the base class drops every packet that another has overtaken. */
    g_object_set(self, "max-reorder", 0, NULL);
}
