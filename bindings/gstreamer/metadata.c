/* Colour, siting, interlacing, rate, aspect, HDR data and timecode, in both directions. */
#include "metadata.h"

enum {
    LUMINANCE_UNITS = 10000, /* of dctile_hdr, to a cd/m^2 */
    ISO_UNSPECIFIED = 2,     /* in ITU-T H.273, for matrix, primaries and transfer alike */
};

static uint8_t code_point(guint iso) {
    return iso == ISO_UNSPECIFIED ? 0 : (uint8_t)iso;
}

dctile_ratio make_ratio(gint numerator, gint denominator) {
    return numerator > 0 && denominator > 0 ? (dctile_ratio){numerator, denominator}
                                            : (dctile_ratio){0};
}

static dctile_siting siting_of_video(const GstVideoInfo *video) {
    const GstVideoChromaSite site = video->chroma_site;
    if (!(site & GST_VIDEO_CHROMA_SITE_H_COSITED))
        return site == GST_VIDEO_CHROMA_SITE_JPEG ? DCTILE_SITING_CENTER
                                                  : DCTILE_SITING_UNSPECIFIED;
    return site & GST_VIDEO_CHROMA_SITE_V_COSITED ? DCTILE_SITING_TOP_LEFT : DCTILE_SITING_LEFT;
}

dctile_interlacing interlacing_of_buffer(const GstVideoInfo *video, const GstBuffer *buffer) {
    if (!GST_VIDEO_INFO_IS_INTERLACED(video) ||
        (video->interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
         !GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED)))
        return DCTILE_INTERLACING_PROGRESSIVE;
    gboolean top_first = GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_TFF);
    const GstVideoFieldOrder order = GST_VIDEO_INFO_FIELD_ORDER(video);
    if (order != GST_VIDEO_FIELD_ORDER_UNKNOWN)
        top_first = order == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST;
    return top_first ? DCTILE_INTERLACING_TOP_FIRST : DCTILE_INTERLACING_BOTTOM_FIRST;
}

dctile_metadata metadata_of_video(const GstVideoInfo *video) {
    const GstVideoColorimetry *colour = &video->colorimetry;
    dctile_metadata metadata = {
        .primaries = code_point(gst_video_color_primaries_to_iso(colour->primaries)),
        .transfer = code_point(gst_video_transfer_function_to_iso(colour->transfer)),
        .aspect = make_ratio(video->par_n, video->par_d)};
    if (colour->range != GST_VIDEO_COLOR_RANGE_UNKNOWN)
        metadata.range =
            colour->range == GST_VIDEO_COLOR_RANGE_0_255 ? DCTILE_RANGE_FULL : DCTILE_RANGE_LIMITED;
    if (GST_VIDEO_INFO_IS_YUV(video)) {
        metadata.matrix = colour->matrix == GST_VIDEO_COLOR_MATRIX_RGB
                              ? DCTILE_MATRIX_IDENTITY
                              : code_point(gst_video_color_matrix_to_iso(colour->matrix));
        metadata.siting = siting_of_video(video);
    }
    /* With this flag, the rate is only an upper limit. */
    if (!GST_VIDEO_INFO_FLAG_IS_SET(video, GST_VIDEO_FLAG_VARIABLE_FPS))
        metadata.frame_rate = make_ratio(video->fps_n, video->fps_d);
    return metadata;
}

void take_ratio(dctile_ratio ratio, gint *numerator, gint *denominator) {
    if (!ratio.numerator)
        return;
    const int halve = MAX(ratio.numerator, ratio.denominator) > G_MAXINT;
    *numerator = (gint)MAX(ratio.numerator >> halve, 1);
    *denominator = (gint)MAX(ratio.denominator >> halve, 1);
}

/* What the frame leaves unspecified follows dctile's own conversions, and then custom. */
static GstVideoColorimetry coded_colour(const dctile_info *frame) {
    const dctile_metadata *metadata = &frame->metadata;
    GstVideoColorimetry colour;
    gst_video_colorimetry_from_string(&colour, GST_VIDEO_COLORIMETRY_SRGB);
    if (frame->shape.sampling >= DCTILE_SAMPLING_444) {
        GstVideoColorMatrix matrix = gst_video_color_matrix_from_iso(metadata->matrix);
        if (matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN || matrix == GST_VIDEO_COLOR_MATRIX_RGB)
            matrix = gst_video_color_matrix_from_iso(
                dctile_assumed_matrix(frame->shape.width, frame->shape.height));
        gst_video_colorimetry_from_string(
            &colour, matrix == GST_VIDEO_COLOR_MATRIX_BT2020  ? GST_VIDEO_COLORIMETRY_BT2020
                     : matrix == GST_VIDEO_COLOR_MATRIX_BT709 ? GST_VIDEO_COLORIMETRY_BT709
                                                              : GST_VIDEO_COLORIMETRY_BT601);
        colour.matrix =
            metadata->matrix == DCTILE_MATRIX_IDENTITY ? GST_VIDEO_COLOR_MATRIX_RGB : matrix;
    } else if (frame->shape.sampling == DCTILE_SAMPLING_GRAY) {
        colour = (GstVideoColorimetry){.range = GST_VIDEO_COLOR_RANGE_0_255,
                                       .matrix = GST_VIDEO_COLOR_MATRIX_BT601};
    }
    if (code_point(metadata->primaries))
        colour.primaries = gst_video_color_primaries_from_iso(metadata->primaries);
    if (code_point(metadata->transfer))
        colour.transfer = gst_video_transfer_function_from_iso(metadata->transfer);
    return colour;
}

static GstVideoChromaSite coded_site(const dctile_info *frame, dctile_siting siting) {
    switch (siting) {
    case DCTILE_SITING_CENTER:
        return GST_VIDEO_CHROMA_SITE_JPEG;
    case DCTILE_SITING_LEFT:
        return GST_VIDEO_CHROMA_SITE_MPEG2;
    case DCTILE_SITING_TOP_LEFT:
        return GST_VIDEO_CHROMA_SITE_COSITED;
    default:
        return frame->shape.sampling == DCTILE_SAMPLING_420   ? GST_VIDEO_CHROMA_SITE_JPEG
               : frame->shape.sampling == DCTILE_SAMPLING_422 ? GST_VIDEO_CHROMA_SITE_MPEG2
                                                              : GST_VIDEO_CHROMA_SITE_UNKNOWN;
    }
}

GstVideoInterlaceMode interlace_mode(dctile_interlacing interlacing) {
    if (interlacing == DCTILE_INTERLACING_TOP_FIRST ||
        interlacing == DCTILE_INTERLACING_BOTTOM_FIRST)
        return GST_VIDEO_INTERLACE_MODE_INTERLEAVED;
    return interlacing == DCTILE_INTERLACING_MIXED ? GST_VIDEO_INTERLACE_MODE_MIXED
                                                   : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
}

gboolean video_of_frame(const dctile_info *frame, const dctile_metadata *decoded,
                        const dctile_format *size, GstVideoFormat format, GstVideoInfo *video) {
    const dctile_interlacing interlacing = decoded->interlacing;
    const gboolean top_first = interlacing == DCTILE_INTERLACING_TOP_FIRST;
    const GstVideoInterlaceMode mode = interlace_mode(interlacing);
    if (!gst_video_info_set_interlaced_format(video, format, mode, size->width, size->height))
        return FALSE;
    if (mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED)
        GST_VIDEO_INFO_FIELD_ORDER(video) = top_first ? GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST
                                                      : GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST;
    video->colorimetry = coded_colour(frame);
    if (GST_VIDEO_INFO_IS_YUV(video))
        video->chroma_site = coded_site(frame, decoded->siting);
    /* Conversion between grey, RGB and Y'CbCr changes these two, and nothing else. */
    if (decoded->range)
        video->colorimetry.range = decoded->range == DCTILE_RANGE_FULL
                                       ? GST_VIDEO_COLOR_RANGE_0_255
                                       : GST_VIDEO_COLOR_RANGE_16_235;
    if (GST_VIDEO_INFO_IS_RGB(video))
        video->colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_RGB;
    else if (frame->shape.sampling < DCTILE_SAMPLING_444)
        video->colorimetry.matrix = GST_VIDEO_INFO_IS_YUV(video)
                                        ? gst_video_color_matrix_from_iso(decoded->matrix)
                                        : GST_VIDEO_COLOR_MATRIX_BT601;
    take_ratio(frame->metadata.frame_rate, &video->fps_n, &video->fps_d);
    take_ratio(frame->metadata.aspect, &video->par_n, &video->par_d);
    return TRUE;
}

dctile_hdr hdr_of_caps(const GstCaps *caps) {
    dctile_hdr hdr = {0};
    GstVideoMasteringDisplayInfo display;
    GstVideoContentLightLevel light;
    if (gst_video_mastering_display_info_from_caps(&display, caps)) {
        /* Both sides have pairs of 16 bits, in the same order and units. */
        memcpy(hdr.primaries, display.display_primaries, sizeof hdr.primaries);
        memcpy(hdr.white, &display.white_point, sizeof hdr.white);
        hdr.max_luminance = display.max_display_mastering_luminance;
        hdr.min_luminance = display.min_display_mastering_luminance;
    }
    if (gst_video_content_light_level_from_caps(&light, caps)) {
        hdr.max_content = light.max_content_light_level * LUMINANCE_UNITS;
        hdr.max_average = light.max_frame_average_light_level * LUMINANCE_UNITS;
    }
    return hdr;
}

void add_hdr_to_caps(const dctile_hdr *hdr, GstCaps *caps) {
    GstVideoMasteringDisplayInfo display = {.max_display_mastering_luminance = hdr->max_luminance,
                                            .min_display_mastering_luminance = hdr->min_luminance};
    const GstVideoContentLightLevel light = {
        .max_content_light_level = MIN(hdr->max_content / LUMINANCE_UNITS, G_MAXUINT16),
        .max_frame_average_light_level = MIN(hdr->max_average / LUMINANCE_UNITS, G_MAXUINT16)};
    memcpy(display.display_primaries, hdr->primaries, sizeof hdr->primaries);
    memcpy(&display.white_point, hdr->white, sizeof hdr->white);
    if (hdr->white[0] || hdr->max_luminance)
        gst_video_mastering_display_info_add_to_caps(&display, caps);
    if (hdr->max_content || hdr->max_average)
        gst_video_content_light_level_add_to_caps(&light, caps);
}

dctile_timecode timecode_of_buffer(GstBuffer *buffer) {
    const GstVideoTimeCodeMeta *meta = gst_buffer_get_video_time_code_meta(buffer);
    if (!meta || !gst_video_time_code_is_valid(&meta->tc) || meta->tc.frames > G_MAXUINT8)
        return (dctile_timecode){0};
    const GstVideoTimeCode *time = &meta->tc;
    return (dctile_timecode){1,
                             time->hours,
                             time->minutes,
                             time->seconds,
                             time->frames,
                             (time->config.flags & GST_VIDEO_TIME_CODE_FLAGS_DROP_FRAME) != 0,
                             0};
}

void add_timecode(dctile_timecode time, const GstVideoInfo *video, GstBuffer *buffer) {
    GstVideoTimeCode theirs;
    gst_video_time_code_init(&theirs, video->fps_n, video->fps_d, NULL,
                             time.drop_frame ? GST_VIDEO_TIME_CODE_FLAGS_DROP_FRAME : 0, time.hours,
                             time.minutes, time.seconds, time.frames, 0);
    if (time.present && gst_video_time_code_is_valid(&theirs))
        gst_buffer_add_video_time_code_meta(buffer, &theirs);
}
