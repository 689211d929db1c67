/* The table of formats, and what follows from it. */
#include "formats.h"

#include "repack.h"

typedef struct format_entry {
    /* By name, so that the formats of later GStreamer releases are used where they exist. */
    const char *name;
    dctile_layout layout;
    /* The layout's alpha is padding. The library would store it, so it only decodes to these. */
    gboolean padded;
} format_entry;

/* The native formats. Among those that suit a frame equally, the decoder takes the first. */
// clang-format off
#define AS(layout) DCTILE_LAYOUT_##layout, FALSE
static const format_entry formats[] = {
    {"I420", AS(YUV420)},  {"I420_10LE", AS(YUV420)},  {"I420_12LE", AS(YUV420)},
    {"Y42B", AS(YUV422)},  {"I422_10LE", AS(YUV422)},  {"I422_12LE", AS(YUV422)},
    {"Y444", AS(YUV444)},  {"Y444_10LE", AS(YUV444)},  {"Y444_12LE", AS(YUV444)},  {"Y444_16LE", AS(YUV444)},
    {"A420", AS(YUVA420)}, {"A420_10LE", AS(YUVA420)}, {"A420_12LE", AS(YUVA420)}, {"A420_16LE", AS(YUVA420)},
    {"A422", AS(YUVA422)}, {"A422_10LE", AS(YUVA422)}, {"A422_12LE", AS(YUVA422)}, {"A422_16LE", AS(YUVA422)},
    {"A444", AS(YUVA444)}, {"A444_10LE", AS(YUVA444)}, {"A444_12LE", AS(YUVA444)}, {"A444_16LE", AS(YUVA444)},
    {"YV12", AS(YUV420)},
    {"NV12", AS(NV12)},    {"P010_10LE", AS(P010)},    {"P012_LE", AS(P010)},      {"P016_LE", AS(P010)},
    {"NV16", AS(NV16)},
    {"YUY2", AS(YUYV)},    {"Y210", AS(YUYV)},         {"Y212_LE", AS(YUYV)},      {"Y216_LE", AS(YUYV)},
    {"UYVY", AS(UYVY)},    {"v216", AS(UYVY)},
    {"RGB", AS(RGB)},      {"BGR", AS(BGR)},
    {"RGBA", AS(RGBA)},    {"RGBA64_LE", AS(RGBA)},
    {"BGRA", AS(BGRA)},    {"BGRA64_LE", AS(BGRA)},
    {"RGBx", DCTILE_LAYOUT_RGBA, TRUE},
    {"BGRx", DCTILE_LAYOUT_BGRA, TRUE},
    {"RGBP", AS(RGB_PLANAR)},  {"BGRP", AS(RGB_PLANAR)},
    {"GBR", AS(RGB_PLANAR)},   {"GBR_10LE", AS(RGB_PLANAR)},   {"GBR_12LE", AS(RGB_PLANAR)},   {"GBR_16LE", AS(RGB_PLANAR)},
    {"GBRA", AS(RGBA_PLANAR)}, {"GBRA_10LE", AS(RGBA_PLANAR)}, {"GBRA_12LE", AS(RGBA_PLANAR)},
    {"GRAY8", AS(GRAY)},   {"GRAY10_LE16", AS(GRAY)},  {"GRAY16_LE", AS(GRAY)},
};
// clang-format on

/* What it costs to decode to a format, besides one for each surplus bit of depth. Each outweighs
 * all those after it. */
enum {
    COST_OF_LOST_ALPHA = 128,
    COST_OF_CONVERSION = 64,
    COST_OF_REPACKING = 32,
    COST_OF_ADDED_ALPHA = 16,
    UNSUITABLE = G_MAXINT,
};

static const format_entry *find_entry(GstVideoFormat format, coding_direction direction) {
    const char *name = gst_video_format_to_string(format);
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_equal(formats[i].name, name) && (direction == FOR_DECODING || !formats[i].padded))
            return &formats[i];
    return NULL;
}

gboolean is_native(GstVideoFormat format, coding_direction direction) {
    return find_entry(format, direction) != NULL;
}

/* Packing these would lose bits or chroma. */
static gboolean is_coarse(const GstVideoFormatInfo *info) {
    return info->depth[0] < 8 || info->w_sub[1] > 1 || GST_VIDEO_FORMAT_INFO_HAS_PALETTE(info) ||
           GST_VIDEO_FORMAT_INFO_IS_TILED(info);
}

/* The native formats and then the others. The encoder takes all that GStreamer has, since a
 * converter before it would otherwise choose, and may choose 8-bit 4:2:0 for anything. */
static GArray *list_formats(coding_direction direction) {
    GArray *list = g_array_new(FALSE, FALSE, sizeof(GstVideoFormat));
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        const GstVideoFormat format = gst_video_format_from_string(formats[i].name);
        if (format != GST_VIDEO_FORMAT_UNKNOWN && is_native(format, direction))
            g_array_append_val(list, format);
    }
    guint count;
    const GstVideoFormat *all = gst_video_formats_raw(&count);
    for (guint i = 0; i < count; i++) {
        const GstVideoFormatInfo *info = gst_video_format_get_info(all[i]);
        if (!is_native(all[i], direction) && can_repack(info) &&
            (direction == FOR_ENCODING || !is_coarse(info)))
            g_array_append_val(list, all[i]);
    }
    return list;
}

GstCaps *raw_caps(coding_direction direction) {
    g_autoptr(GArray) list = list_formats(direction);
    GstCaps *caps = gst_video_make_raw_caps((const GstVideoFormat *)list->data, list->len);
    gst_caps_set_simple(caps, "width", GST_TYPE_INT_RANGE, 1, DCTILE_MAX_SIDE, "height",
                        GST_TYPE_INT_RANGE, 1, DCTILE_MAX_SIDE, NULL);
    return caps;
}

dctile_layout layout_of_format(GstVideoFormat format, coding_direction direction) {
    const format_entry *entry = find_entry(format, direction);
    return entry ? entry->layout : planar_layout(gst_video_format_get_info(format));
}

dctile_format format_of_video(const GstVideoInfo *video, coding_direction direction) {
    return (dctile_format){video->width, video->height, planar_depth(video->finfo),
                           layout_of_format(GST_VIDEO_INFO_FORMAT(video), direction)};
}

static int decoding_cost(const dctile_shape *shape, GstVideoFormat format) {
    const GstVideoFormatInfo *info = gst_video_format_get_info(format);
    const gboolean native = is_native(format, FOR_DECODING);
    const guint depth = planar_depth(info);
    const dctile_format pixel = {1, 1, shape->depth, layout_of_format(format, FOR_DECODING)};
    dctile_geometry geometry;
    /* Widening a native format works in place, so it cannot go from bytes to words. */
    if (depth < shape->depth || (native && (depth > 8) != (shape->depth > 8)) ||
        dctile_describe(&pixel, &geometry) != DCTILE_OK)
        return UNSUITABLE;
    const gboolean converts = geometry.shape.sampling != shape->sampling;
    if (converts && geometry.shape.sampling != DCTILE_SAMPLING_RGB)
        return UNSUITABLE;
    const gboolean alpha = GST_VIDEO_FORMAT_INFO_HAS_ALPHA(info);
    return COST_OF_LOST_ALPHA * (shape->alpha && info->depth[GST_VIDEO_COMP_A] < shape->depth) +
           COST_OF_CONVERSION * converts + COST_OF_REPACKING * !native +
           COST_OF_ADDED_ALPHA * (!shape->alpha && alpha) + (int)(depth - shape->depth);
}

GstVideoFormat choose_format(const dctile_shape *shape, const GstCaps *accepted) {
    g_autoptr(GArray) list = list_formats(FOR_DECODING);
    GstVideoFormat best = GST_VIDEO_FORMAT_UNKNOWN;
    int least = UNSUITABLE;
    for (guint i = 0; i < list->len; i++) {
        const GstVideoFormat format = g_array_index(list, GstVideoFormat, i);
        const int cost = decoding_cost(shape, format);
        g_autoptr(GstCaps) offer = gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING,
                                                       gst_video_format_to_string(format), NULL);
        if (cost < least && gst_caps_can_intersect(offer, accepted)) {
            best = format;
            least = cost;
        }
    }
    return best;
}

gboolean locate_planes(const GstVideoFrame *frame, dctile_pixels *pixels) {
    const dctile_format format = format_of_video(&frame->info, FOR_DECODING);
    dctile_geometry geometry;
    if (dctile_describe(&format, &geometry) != DCTILE_OK)
        return FALSE;
    *pixels = (dctile_pixels){0};
    /* Both sides number the components alike, but not the planes, as in YV12 and GBR. */
    for (guint c = 0; c < geometry.components; c++) {
        const guint ours = geometry.component[c].plane;
        const guint theirs = geometry.planes == 1 ? 0 : GST_VIDEO_FRAME_COMP_PLANE(frame, c);
        const gint stride = GST_VIDEO_FRAME_PLANE_STRIDE(frame, theirs);
        if (stride < (gint)geometry.row_bytes[ours])
            return FALSE;
        pixels->data[ours] = GST_VIDEO_FRAME_PLANE_DATA(frame, theirs);
        pixels->pitch[ours] = stride;
    }
    return TRUE;
}

void widen_samples(const GstVideoFrame *frame, const dctile_pixels *pixels, guint depth) {
    const dctile_format wide = format_of_video(&frame->info, FOR_DECODING);
    const dctile_format narrow = {wide.width, wide.height, depth, wide.layout};
    dctile_geometry from, to;
    if (depth == wide.depth || dctile_describe(&narrow, &from) != DCTILE_OK ||
        dctile_describe(&wide, &to) != DCTILE_OK)
        return;
    for (guint c = 0; c < from.components; c++) {
        const dctile_component *part = &from.component[c];
        for (guint y = 0; y < part->height; y++) {
            guint8 *at = (guint8 *)pixels->data[part->plane] + y * pixels->pitch[part->plane];
            at += part->offset;
            for (guint x = 0; x < part->width; x++, at += part->step) {
                const guint value = GST_READ_UINT16_LE(at) >> from.shift;
                GST_WRITE_UINT16_LE(at, widen_sample(&frame->info, &from, c, value, wide.depth)
                                            << to.shift);
            }
        }
    }
}
