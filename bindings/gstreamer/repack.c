/* An unpacked row has four samples to a pixel, alpha first, in the top bits of bytes or words.
 * Chroma is repeated for each pixel that shares it. */
#include "repack.h"

enum {
    UNPACKED_SAMPLES = 4,
    SPARE_PIXELS = 48, /* some routines finish their group of pixels */
};

gboolean can_repack(const GstVideoFormatInfo *info) {
    const gboolean floats = strstr(info->name, "_F") != NULL;
    return info->unpack_func && info->pack_lines == 1 && planar_depth(info) <= 16 && !floats;
}

dctile_layout planar_layout(const GstVideoFormatInfo *info) {
    const gboolean alpha =
        GST_VIDEO_FORMAT_INFO_HAS_ALPHA(info) || GST_VIDEO_FORMAT_INFO_HAS_PALETTE(info);
    if (GST_VIDEO_FORMAT_INFO_IS_GRAY(info))
        return DCTILE_LAYOUT_GRAY;
    if (GST_VIDEO_FORMAT_INFO_IS_RGB(info))
        return alpha ? DCTILE_LAYOUT_RGBA_PLANAR : DCTILE_LAYOUT_RGB_PLANAR;
    if (info->h_sub[1])
        return alpha ? DCTILE_LAYOUT_YUVA420 : DCTILE_LAYOUT_YUV420;
    if (info->w_sub[1])
        return alpha ? DCTILE_LAYOUT_YUVA422 : DCTILE_LAYOUT_YUV422;
    return alpha ? DCTILE_LAYOUT_YUVA444 : DCTILE_LAYOUT_YUV444;
}

guint planar_depth(const GstVideoFormatInfo *info) {
    return MAX(info->depth[0], 8);
}

gboolean resize_planes(own_planes *planes, const dctile_format *format) {
    if (dctile_describe(format, &planes->geometry) != DCTILE_OK)
        return FALSE;
    const gsize size = GST_ROUND_UP_16(planes->geometry.bytes) +
                       (format->width + SPARE_PIXELS) * sizeof(guint16[UNPACKED_SAMPLES]);
    if (size > planes->size) {
        g_free(planes->memory);
        planes->memory = g_try_malloc0(size);
        planes->size = planes->memory ? size : 0;
    }
    planes->pixels = dctile_packed_pixels(&planes->geometry, planes->memory);
    return planes->memory != NULL;
}

void free_planes(own_planes *planes) {
    g_free(planes->memory);
    *planes = (own_planes){0};
}

/* One component of one row, as unpacked and in its plane. */
typedef struct row_pair {
    guint8 *unpacked, *planar;
    guint unpacked_bits, planar_bits; /* 8 or 16 */
    guint shift_x;
    gboolean shares_row; /* with the row of pixels above */
} row_pair;

static guint8 *unpacked_row(const own_planes *planes) {
    return planes->memory + GST_ROUND_UP_16(planes->geometry.bytes);
}

static gboolean is_alpha(const dctile_geometry *geometry, guint c) {
    return geometry->shape.alpha && c == geometry->components - 1;
}

static row_pair rows_of(const GstVideoFrame *frame, const own_planes *planes, guint c, guint y) {
    const dctile_geometry *geometry = &planes->geometry;
    const guint bits = gst_video_format_get_info(frame->info.finfo->unpack_format)->bits;
    const gboolean chroma = c == 1 || c == 2;
    const guint shift_y = chroma && geometry->shape.sampling == DCTILE_SAMPLING_420;
    return (row_pair){unpacked_row(planes) + (is_alpha(geometry, c) ? 0 : c + 1) * bits / 8,
                      (guint8 *)planes->pixels.data[c] + (y >> shift_y) * planes->pixels.pitch[c],
                      bits,
                      8 * geometry->sample_bytes,
                      chroma && geometry->shape.sampling >= DCTILE_SAMPLING_422,
                      y & shift_y};
}

static guint load(const guint8 *row, guint bits, guint i) {
    return bits == 8 ? row[i] : ((const guint16 *)row)[i];
}

static void store(guint8 *row, guint bits, guint i, guint value) {
    if (bits == 8)
        row[i] = (guint8)value;
    else
        ((guint16 *)row)[i] = (guint16)value;
}

void unpack_frame(const GstVideoFrame *frame, const own_planes *planes) {
    const GstVideoFormatInfo *info = frame->info.finfo;
    const dctile_geometry *geometry = &planes->geometry;
    const guint depth = geometry->shape.depth, peak = (1U << depth) - 1;
    for (guint y = 0; y < geometry->shape.height; y++) {
        info->unpack_func(info, GST_VIDEO_PACK_FLAG_NONE, unpacked_row(planes), frame->data,
                          frame->info.stride, 0, (gint)y, (gint)geometry->shape.width);
        for (guint c = 0; c < geometry->components; c++) {
            const row_pair row = rows_of(frame, planes, c, y);
            /* GStreamer does not stretch an alpha of two bits over the whole range. */
            const guint own = is_alpha(geometry, c) && info->depth[c] ? info->depth[c] : depth;
            const guint factor = peak / ((1U << own) - 1), width = geometry->component[c].width;
            for (guint x = 0; x < width && !row.shares_row; x++)
                store(row.planar, row.planar_bits, x,
                      factor * (load(row.unpacked, row.unpacked_bits,
                                     UNPACKED_SAMPLES * (x << row.shift_x)) >>
                                (row.unpacked_bits - own)));
        }
    }
}

void pack_frame(const own_planes *planes, GstVideoFrame *frame) {
    const GstVideoFormatInfo *info = frame->info.finfo;
    const dctile_geometry *geometry = &planes->geometry;
    const guint width = geometry->shape.width;
    for (guint y = 0; y < geometry->shape.height; y++) {
        /* Padding becomes opaque. */
        memset(unpacked_row(planes), 0xFF, width * sizeof(guint16[UNPACKED_SAMPLES]));
        for (guint c = 0; c < geometry->components; c++) {
            const row_pair row = rows_of(frame, planes, c, y);
            for (guint x = 0; x < width; x++)
                store(row.unpacked, row.unpacked_bits, UNPACKED_SAMPLES * x,
                      load(row.planar, row.planar_bits, x >> row.shift_x)
                          << (row.unpacked_bits - geometry->shape.depth));
        }
        info->pack_func(info, GST_VIDEO_PACK_FLAG_NONE, unpacked_row(planes), 0, frame->data,
                        frame->info.stride, frame->info.chroma_site, (gint)y, (gint)width);
    }
}
