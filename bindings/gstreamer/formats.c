/* The table of formats, and what follows from it. */
#include "formats.h"

#include "backend.h"

#include "repack.h"

typedef struct format_entry {
    /* By name, so that the formats of later GStreamer releases are used where they exist. */
    const char *name;
    dctile_layout layout;
} format_entry;

/* The native formats. Among those that suit a frame equally, the decoder takes the first. */
// clang-format off
#define AS(layout) DCTILE_LAYOUT_##layout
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
    {"ARGB", AS(ARGB)},    {"ARGB64_LE", AS(ARGB)},
    {"ABGR", AS(ABGR)},    {"ABGR64_LE", AS(ABGR)},
    {"RGBx", AS(RGBX)},    {"BGRx", AS(BGRX)},         {"xRGB", AS(XRGB)},         {"xBGR", AS(XBGR)},
    {"BGR10x2_LE", AS(X2RGB10)}, {"RGB10x2_LE", AS(X2BGR10)},
    {"RGBP", AS(RGB_PLANAR)},  {"BGRP", AS(RGB_PLANAR)},
    {"GBR", AS(RGB_PLANAR)},   {"GBR_10LE", AS(RGB_PLANAR)},   {"GBR_12LE", AS(RGB_PLANAR)},   {"GBR_16LE", AS(RGB_PLANAR)},
    {"GBRA", AS(RGBA_PLANAR)}, {"GBRA_10LE", AS(RGBA_PLANAR)}, {"GBRA_12LE", AS(RGBA_PLANAR)},
    {"GRAY8", AS(GRAY)},   {"GRAY10_LE16", AS(GRAY)},  {"GRAY16_LE", AS(GRAY)},
    {"v210", AS(V210)}, /* last, since it leaves out the codes that SDI reserves */
};
// clang-format on

/* What it costs to decode to a format, besides one for each surplus bit of depth. Each outweighs
 * all those after it. */
enum {
    COST_OF_LOST_COLOUR = 1 << 15,
    COST_OF_LOST_ALPHA = 1 << 14,
    COST_OF_LOST_BIT = 1 << 10,
    COST_OF_LOST_CHROMA = 1 << 8, /* for each halving, and for squeezing RGB or grey into Y'CbCr */
    COST_OF_ANOTHER_FAMILY = 1 << 7,
    COST_OF_RESAMPLING = 1 << 6,
    COST_OF_REPACKING = 1 << 5,
    COST_OF_ADDED_ALPHA = 1 << 4,
};

static const format_entry *find_entry(GstVideoFormat format) {
    const char *name = gst_video_format_to_string(format);
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_equal(formats[i].name, name))
            return &formats[i];
    return NULL;
}

gboolean is_native(GstVideoFormat format) {
    return find_entry(format) != NULL;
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
        if (format != GST_VIDEO_FORMAT_UNKNOWN)
            g_array_append_val(list, format);
    }
    guint count;
    const GstVideoFormat *all = gst_video_formats_raw(&count);
    for (guint i = 0; i < count; i++) {
        const GstVideoFormatInfo *info = gst_video_format_get_info(all[i]);
        if (!is_native(all[i]) && can_repack(info) &&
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
    return gst_caps_merge(caps, cuda_caps());
}

dctile_layout layout_of_format(GstVideoFormat format) {
    const format_entry *entry = find_entry(format);
    return entry ? entry->layout : planar_layout(gst_video_format_get_info(format));
}

dctile_format format_of_video(const GstVideoInfo *video) {
    return (dctile_format){video->width, video->height, planar_depth(video->finfo),
                           layout_of_format(GST_VIDEO_INFO_FORMAT(video))};
}

/* Samplings stand in the order grey, RGB, and then Y'CbCr with ever less chroma. */
static int sampling_cost(dctile_sampling from, dctile_sampling to) {
    if (from == to)
        return 0;
    if (to == DCTILE_SAMPLING_GRAY)
        return COST_OF_LOST_COLOUR;
    const gboolean family = from < DCTILE_SAMPLING_444 || to < DCTILE_SAMPLING_444;
    const int losses =
        from == DCTILE_SAMPLING_GRAY ? to != DCTILE_SAMPLING_RGB : MAX((int)to - (int)from, 0);
    return COST_OF_LOST_CHROMA * losses + (family ? COST_OF_ANOTHER_FAMILY : COST_OF_RESAMPLING);
}

static int decoding_cost(const dctile_shape *shape, GstVideoFormat format) {
    const GstVideoFormatInfo *info = gst_video_format_get_info(format);
    const dctile_format pixel = {1, 1, planar_depth(info), layout_of_format(format)};
    const int surplus = (int)pixel.depth - (int)shape->depth;
    dctile_geometry geometry;
    if (dctile_describe(&pixel, &geometry) != DCTILE_OK)
        return G_MAXINT;
    return sampling_cost(shape->sampling, geometry.shape.sampling) +
           COST_OF_LOST_ALPHA *
               (shape->alpha && info->depth[GST_VIDEO_COMP_A] < MIN(shape->depth, pixel.depth)) +
           (surplus < 0 ? COST_OF_LOST_BIT * -surplus : surplus) +
           COST_OF_REPACKING * !is_native(format) +
           COST_OF_ADDED_ALPHA * (!shape->alpha && GST_VIDEO_FORMAT_INFO_HAS_ALPHA(info));
}

/* The caps that name CUDA memory themselves. An element that takes any memory may not look at it.
 */
static GstCaps *cuda_part(const GstCaps *accepted) {
    g_autoptr(GstCaps) named = gst_caps_new_empty(), ours = cuda_caps();
    for (guint i = 0; i < gst_caps_get_size(accepted); i++) {
        const GstCapsFeatures *features = gst_caps_get_features(accepted, i);
        if (!gst_caps_features_is_any(features) &&
            gst_caps_features_contains(features, CUDA_FEATURE))
            gst_caps_append(named, gst_caps_copy_nth(accepted, i));
    }
    return gst_caps_intersect(named, ours);
}

GstVideoFormat choose_format(const dctile_shape *shape, const GstCaps *accepted,
                             gboolean *on_cuda) {
    g_autoptr(GArray) list = list_formats(FOR_DECODING);
    g_autoptr(GstCaps) in_cuda = cuda_part(accepted);
    GstVideoFormat best = GST_VIDEO_FORMAT_UNKNOWN;
    int least = G_MAXINT;
    for (int cuda = *on_cuda; cuda >= 0; cuda--)
        for (guint i = 0; i < list->len; i++) {
            const GstVideoFormat format = g_array_index(list, GstVideoFormat, i);
            const int cost = decoding_cost(shape, format);
            g_autoptr(GstCaps) offer = gst_caps_new_simple(
                "video/x-raw", "format", G_TYPE_STRING, gst_video_format_to_string(format), NULL);
            if (cuda)
                gst_caps_set_features(offer, 0, gst_caps_features_from_string(CUDA_FEATURE));
            if (cost < least && gst_caps_can_intersect(offer, cuda ? in_cuda : accepted)) {
                best = format;
                least = cost;
                *on_cuda = cuda;
            }
        }
    return best;
}

gboolean locate_planes(const GstVideoFrame *frame, dctile_pixels *pixels) {
    const dctile_format format = format_of_video(&frame->info);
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

dctile_picture picture_of_planes(const dctile_format *format, const dctile_pixels *pixels) {
    dctile_picture picture = dctile_picture_default();
    picture.format = *format;
    for (gsize p = 0; p < G_N_ELEMENTS(pixels->data); p++) {
        picture.output[p] = pixels->data[p];
        picture.pitch[p] = (ptrdiff_t)pixels->pitch[p];
    }
    return picture;
}
