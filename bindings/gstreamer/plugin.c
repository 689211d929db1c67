/* The plugin's entry point and type finder, and what its elements share. */
#include "plugin.h"

#include "config.h"

void add_pad_templates(GstElementClass *class, GstCaps *sink, GstCaps *source) {
    gst_element_class_add_pad_template(
        class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, sink));
    gst_element_class_add_pad_template(
        class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, source));
    gst_caps_unref(sink);
    gst_caps_unref(source);
}

gboolean expects_loss(const GstCaps *caps) {
    gboolean expected = FALSE;
    gst_structure_get_boolean(gst_caps_get_structure(caps, 0), LOSS_FIELD, &expected);
    return expected;
}

/* The magic alone counts for something, so that a damaged or newer file reaches the decoder, which
 * can say what is wrong with it. */
static void find_type(GstTypeFind *find, G_GNUC_UNUSED gpointer unused) {
    const guint8 *magic = gst_type_find_peek(find, 0, strlen(DCTILE_MAGIC));
    if (!magic || memcmp(magic, DCTILE_MAGIC, strlen(DCTILE_MAGIC)) != 0)
        return;
    const guint8 *start = gst_type_find_peek(find, 0, DCTILE_PEEK_SIZE);
    const gboolean sound = start && dctile_peek(start, DCTILE_PEEK_SIZE, NULL, NULL) == DCTILE_OK;
    GstCaps *caps = gst_caps_new_empty_simple(STREAM_CAPS);
    gst_type_find_suggest(find, sound ? GST_TYPE_FIND_MAXIMUM : GST_TYPE_FIND_POSSIBLE, caps);
    gst_caps_unref(caps);
}

static gboolean register_features(GstPlugin *plugin) {
    GstCaps *caps = gst_caps_new_empty_simple(STREAM_CAPS);
    const gboolean registered =
        gst_type_find_register(plugin, STREAM_CAPS, GST_RANK_PRIMARY, find_type, "dcti", caps, NULL,
                               NULL) &&
        gst_element_register(plugin, "dctileenc", GST_RANK_PRIMARY, gst_dctile_enc_get_type()) &&
        gst_element_register(plugin, "dctiledec", GST_RANK_PRIMARY, gst_dctile_dec_get_type()) &&
        gst_element_register(plugin, "dctileparse", GST_RANK_PRIMARY + 1,
                             gst_dctile_parse_get_type()) &&
        gst_element_register(plugin, "rtpdctilepay", GST_RANK_SECONDARY,
                             gst_rtp_dctile_pay_get_type()) &&
        gst_element_register(plugin, "rtpdctiledepay", GST_RANK_SECONDARY,
                             gst_rtp_dctile_depay_get_type());
    gst_caps_unref(caps);
    return registered;
}

/* The macro below defines these two without declaring them. */
GST_PLUGIN_EXPORT const GstPluginDesc *gst_plugin_dctile_get_desc(void);
GST_PLUGIN_EXPORT void gst_plugin_dctile_register(void);

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, dctile,
                  "The dctile image and intra-frame video codec", register_features,
                  PACKAGE_VERSION, "MIT/X11", PACKAGE_NAME, ELEMENT_AUTHOR)
