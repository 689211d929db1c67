/* FFmpeg's libdctile encoder. Its frames are those that the dctile command writes. */
#include "libdctile.h"

#include "codec_internal.h"
#include "encode.h"
#include "hwconfig.h"
#include "libavutil/mastering_display_metadata.h"
#include "libavutil/pixdesc.h"
#include "libavutil/timecode.h"

typedef struct encoder {
    dctile_common common;
    dctile_encode_options options;
} encoder;

static int refuse(AVCodecContext *avctx, const char *cause) {
    av_log(avctx, AV_LOG_ERROR, "%s\n", cause);
    return AVERROR(EINVAL);
}

/* FFmpeg's own options for quality, effort and rate mean what ours do. */
static dctile_encode_options gather_options(const AVCodecContext *avctx) {
    dctile_encode_options options = ((const encoder *)avctx->priv_data)->options;
    options.struct_size = sizeof options;
    if (avctx->flags & AV_CODEC_FLAG_QSCALE)
        options.quality = (float)avctx->global_quality / FF_QP2LAMBDA;
    if (avctx->compression_level != FF_COMPRESSION_DEFAULT)
        options.effort = avctx->compression_level;
    if (avctx->bit_rate > 0 && avctx->framerate.num > 0) {
        const uint64_t share =
            FFMAX(av_rescale_rnd(avctx->bit_rate, avctx->framerate.den,
                                 8 * (int64_t)avctx->framerate.num, AV_ROUND_DOWN),
                  1);
        options.max_bytes = options.max_bytes ? FFMIN(options.max_bytes, share) : share;
    }
    return options;
}

static av_cold int open_encoder(AVCodecContext *avctx) {
    const dctile_encode_options options = gather_options(avctx);
    if (avctx->bit_rate > 0 && avctx->framerate.num <= 0)
        return refuse(avctx, "a bit rate needs a frame rate");
    if (options.lossless && (options.psnr > 0 || options.sampling))
        return refuse(avctx, "lossless excludes target_psnr and sampling");
    if (options.max_error && (options.lossless || options.psnr > 0 || options.sampling))
        return refuse(avctx, "max_error excludes lossless, target_psnr and sampling");
    if (options.slice_rows % DCTILE_SLICE_STEP)
        return refuse(avctx, "slice_rows must be a multiple of 64");
    if (options.quality > 100 || options.effort < 1 || options.effort > 3)
        return refuse(avctx, "the quality runs from 0 to 100, and the effort from 1 to 3");
    /* A frame thread learns what lies in CUDA frames only from the first of them. */
    const enum AVPixelFormat held =
        avctx->pix_fmt == AV_PIX_FMT_CUDA ? avctx->sw_pix_fmt : avctx->pix_fmt;
    if (held == AV_PIX_FMT_NONE)
        return 0;
    const dctile_format format = ff_dctile_format(held, avctx->width, avctx->height);
    const dctile_status status = dctile_encode_bound(&format, &options, &(size_t){0});
    if (status == DCTILE_ERROR_LAYOUT && options.sampling)
        return refuse(avctx, "sampling is for RGB");
    return status == DCTILE_OK ? 0 : ff_dctile_error(avctx, status);
}

/* ---- Tags ---- */

static dctile_ratio ratio_of(AVRational ratio) {
    return ratio.num > 0 && ratio.den > 0 ? (dctile_ratio){ratio.num, ratio.den}
                                          : (dctile_ratio){0};
}

/* The stream's tags are those of the first frame unless the user has given others, so they hold. */
static uint8_t code_of(unsigned of_stream, unsigned of_frame) {
    const unsigned code = of_stream == AVCOL_PRI_UNSPECIFIED ? of_frame : of_stream;
    return code == AVCOL_PRI_UNSPECIFIED || code > UINT8_MAX ? 0 : code;
}

static dctile_metadata metadata_of(const AVCodecContext *avctx, const AVFrame *frame,
                                   dctile_sampling sampling) {
    dctile_metadata metadata = {
        .interlacing = !(frame->flags & AV_FRAME_FLAG_INTERLACED) ? DCTILE_INTERLACING_PROGRESSIVE
                       : frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST
                           ? DCTILE_INTERLACING_TOP_FIRST
                           : DCTILE_INTERLACING_BOTTOM_FIRST,
        .matrix =
            sampling == DCTILE_SAMPLING_RGB ? 0 : code_of(avctx->colorspace, frame->colorspace),
        .primaries = code_of(avctx->color_primaries, frame->color_primaries),
        .transfer = code_of(avctx->color_trc, frame->color_trc),
        .frame_rate = ratio_of(avctx->framerate),
        .aspect = ratio_of(avctx->sample_aspect_ratio)};
    if (sampling == DCTILE_SAMPLING_444 &&
        (avctx->colorspace == AVCOL_SPC_UNSPECIFIED ? frame->colorspace : avctx->colorspace) ==
            AVCOL_SPC_RGB)
        metadata.matrix = DCTILE_MATRIX_IDENTITY;
    for (int i = DCTILE_RANGE_LIMITED; i <= DCTILE_RANGE_FULL; i++)
        if (ff_dctile_ranges[i] == (frame->color_range ? frame->color_range : avctx->color_range))
            metadata.range = (dctile_range)i;
    for (int i = DCTILE_SITING_CENTER;
         i <= DCTILE_SITING_TOP_LEFT && sampling >= DCTILE_SAMPLING_422; i++)
        if (ff_dctile_sitings[i] == frame->chroma_location)
            metadata.siting = (dctile_siting)i;
    return metadata;
}

static dctile_bytes side_data(const AVCodecContext *avctx, const AVFrame *frame,
                              enum AVFrameSideDataType type) {
    const AVFrameSideData *found = av_frame_get_side_data(frame, type);
    if (!found)
        found = av_frame_side_data_get(avctx->decoded_side_data, avctx->nb_decoded_side_data, type);
    return found ? (dctile_bytes){found->data, found->size} : (dctile_bytes){0};
}

static uint32_t in_units(AVRational value, int units, uint32_t most) {
    return value.den > 0 ? av_clip64(av_rescale(value.num, units, value.den), 0, most) : 0;
}

static dctile_hdr hdr_of(const AVCodecContext *avctx, const AVFrame *frame) {
    const AVMasteringDisplayMetadata *display =
        (const void *)side_data(avctx, frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA).data;
    const AVContentLightMetadata *light =
        (const void *)side_data(avctx, frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL).data;
    dctile_hdr hdr = {0};
    for (int axis = 0; display && display->has_primaries && axis < 2; axis++) {
        for (int c = 0; c < 3; c++)
            hdr.primaries[c][axis] =
                in_units(display->display_primaries[c][axis], CHROMATICITY_UNITS, UINT16_MAX);
        hdr.white[axis] = in_units(display->white_point[axis], CHROMATICITY_UNITS, UINT16_MAX);
    }
    if (display && display->has_luminance) {
        hdr.max_luminance = in_units(display->max_luminance, LUMINANCE_UNITS, UINT32_MAX);
        hdr.min_luminance = in_units(display->min_luminance, LUMINANCE_UNITS, UINT32_MAX);
    }
    if (light) {
        hdr.max_content = FFMIN(light->MaxCLL, UINT16_MAX) * LUMINANCE_UNITS;
        hdr.max_average = FFMIN(light->MaxFALL, UINT16_MAX) * LUMINANCE_UNITS;
    }
    return hdr;
}

/* The side data is a count, and then timecodes packed as in SMPTE 12M. */
static dctile_timecode timecode_of(const AVCodecContext *avctx, const AVFrame *frame) {
    const uint32_t *packed =
        (const void *)side_data(avctx, frame, AV_FRAME_DATA_S12M_TIMECODE).data;
    if (!packed || !packed[0])
        return (dctile_timecode){0};
    char text[AV_TIMECODE_STR_SIZE], *at = text;
    av_timecode_make_smpte_tc_string2(text, avctx->framerate, packed[1], 0, 0);
    dctile_timecode time = {.present = 1, .drop_frame = strchr(text, ';') != NULL};
    uint8_t *const parts[] = {&time.hours, &time.minutes, &time.seconds, &time.frames};
    for (size_t i = 0; i < FF_ARRAY_ELEMS(parts); i++)
        *parts[i] = (uint8_t)strtoul(at + (i > 0), &at, 10);
    return time.hours < 24 && time.minutes < 60 && time.seconds < 60 ? time : (dctile_timecode){0};
}

/* ---- Frames ---- */

static dctile_status code_in_turn(dctile_common *own, const dctile_picture *picture,
                                  const dctile_encode_options *options, dctile_result *result) {
    ff_mutex_lock(&own->coder->turn);
    const dctile_status status =
        dctile_encode_pictures(own->coder->context, picture, 1, options, &own->room, result);
    ff_mutex_unlock(&own->coder->turn);
    return status;
}

static int code_picture(AVCodecContext *avctx, const dctile_picture *picture, AVPacket *packet) {
    const dctile_encode_options options = gather_options(avctx);
    dctile_common *own = avctx->priv_data;
    if (options.sampling && picture->metadata.range == DCTILE_RANGE_LIMITED)
        return refuse(avctx, "sampling needs RGB of full range");
    size_t bound;
    dctile_status status = dctile_picture_bound(picture, &options, &bound);
    if (status != DCTILE_OK)
        return ff_dctile_error(avctx, status);
    /* Pinned pages cost even if no frame reaches them, so that room grows as frames turn out to
     * need. */
    dctile_result result = {.size = own->coder->on_gpu ? bound / 16 : bound};
    for (status = DCTILE_ERROR_BUFFER; status == DCTILE_ERROR_BUFFER;) {
        const int error = ff_dctile_make_room(avctx, result.size);
        if (error < 0)
            return error;
        status = code_in_turn(own, picture, &options, &result);
    }
    if (status == DCTILE_ERROR_BUDGET)
        av_log(avctx, AV_LOG_ERROR, "a frame needs at least %" PRIu64 " bytes\n", result.size);
    if (status != DCTILE_OK)
        return ff_dctile_error(avctx, status);
    const int error = ff_get_encode_buffer(avctx, packet, (int64_t)result.size, 0);
    if (error >= 0)
        memcpy(packet->data, own->room.data, result.size);
    return error;
}

static int encode_frame(AVCodecContext *avctx, AVPacket *packet, const AVFrame *frame,
                        int *got_packet) {
    dctile_picture picture = dctile_picture_default();
    dctile_geometry geometry;
    ff_dctile_locate(frame, &picture);
    if (dctile_describe(&picture.format, &geometry) != DCTILE_OK)
        return ff_dctile_error(avctx, DCTILE_ERROR_LAYOUT);
    picture.metadata = metadata_of(avctx, frame, geometry.shape.sampling);
    picture.metadata.icc = side_data(avctx, frame, AV_FRAME_DATA_ICC_PROFILE);
    picture.hdr = hdr_of(avctx, frame);
    picture.timecode = timecode_of(avctx, frame);
    int error = ff_dctile_connect(avctx, frame);
    if (error >= 0)
        error = code_picture(avctx, &picture, packet);
    *got_packet = error >= 0;
    return error;
}

/* ---- The codec ---- */

#define FLAGS (AV_OPT_FLAG_VIDEO_PARAM | AV_OPT_FLAG_ENCODING_PARAM)
#define OPTION(name, help, member, type, initial, least, most)                                     \
    name, help, offsetof(encoder, options.member), AV_OPT_TYPE_##type, {initial}, least, most, FLAGS

// clang-format off
static const AVOption options[] = {
    {OPTION("quality", "0 to 100, about as in JPEG; -1 is 90, or 100 under a limit", quality, FLOAT, .dbl = -1, -1, 100)},
    {OPTION("lossless", "keep every sample", lossless, BOOL, .i64 = 0, 0, 1)},
    {OPTION("max_error", "keep every sample within this, in place of a quality", max_error, INT, .i64 = 0, 0, UINT16_MAX)},
    {OPTION("slice_rows", "the rows that damage spoils at a time, a multiple of 64", slice_rows, INT, .i64 = 0, 0, DCTILE_MAX_SLICE_ROWS)},
    {OPTION("target_psnr", "decibels to reach in each frame, in place of a quality", psnr, FLOAT, .dbl = 0, 0, 200)},
    {OPTION("max_bytes", "a limit for each frame", max_bytes, INT64, .i64 = 0, 0, (double)INT64_MAX)},
    {OPTION("effort", "from fastest to smallest", effort, INT, .i64 = 2, 1, 3)},
    {OPTION("lossy_alpha", "code alpha like the other planes", lossy_alpha, BOOL, .i64 = 0, 0, 1)},
    {OPTION("whole_range", "at 16 bits, count a quality against all of them", whole_range, BOOL, .i64 = 0, 0, 1)},
    {OPTION("tune", "what to optimise for", tune, INT, .i64 = DCTILE_TUNE_VISUAL, 0, DCTILE_TUNE_PSNR), .unit = "tune"},
    DCTILE_CHOICE("visual", "the eye", DCTILE_TUNE_VISUAL, "tune", FLAGS),
    DCTILE_CHOICE("psnr", "PSNR", DCTILE_TUNE_PSNR, "tune", FLAGS),
    {OPTION("pack", "how to pack the streams", pack, INT, .i64 = DCTILE_PACK_HUFFMAN, 0, DCTILE_PACK_ZLIB), .unit = "pack"},
    DCTILE_CHOICE("huffman", "Huffman codes alone", DCTILE_PACK_HUFFMAN, "pack", FLAGS),
    DCTILE_CHOICE("zlib", "repeats too, on the CPU", DCTILE_PACK_ZLIB, "pack", FLAGS),
    {OPTION("sampling", "code RGB as Y'CbCr", sampling, INT, .i64 = 0, 0, DCTILE_SAMPLING_420), .unit = "sampling"},
    DCTILE_CHOICE("444", "4:4:4", DCTILE_SAMPLING_444, "sampling", FLAGS),
    DCTILE_CHOICE("422", "4:2:2", DCTILE_SAMPLING_422, "sampling", FLAGS),
    DCTILE_CHOICE("420", "4:2:0", DCTILE_SAMPLING_420, "sampling", FLAGS),
    {OPTION("block", "the DCT sizes to choose from, such as 8+32", blocks, FLAGS, .i64 = 0, 0, 8 | 16 | 32), .unit = "block"},
    DCTILE_CHOICE("8", "8x8", 8, "block", FLAGS),
    DCTILE_CHOICE("16", "16x16", 16, "block", FLAGS),
    DCTILE_CHOICE("32", "32x32", 32, "block", FLAGS),
    DCTILE_COMMON_OPTIONS(FLAGS),
    {NULL},
};
// clang-format on

static const AVClass encoder_class = {
    .class_name = "libdctile", .option = options, .version = LIBAVUTIL_VERSION_INT};

const FFCodec ff_libdctile_encoder = {
    .p = {.name = "libdctile",
          .long_name = "dctile",
          .wrapper_name = "libdctile",
          .type = AVMEDIA_TYPE_VIDEO,
          .id = AV_CODEC_ID_DCTILE,
          .priv_class = &encoder_class,
          .capabilities = AV_CODEC_CAP_FRAME_THREADS | AV_CODEC_CAP_OTHER_THREADS |
                          AV_CODEC_CAP_DR1 | AV_CODEC_CAP_ENCODER_REORDERED_OPAQUE},
    .caps_internal = FF_CODEC_CAP_AUTO_THREADS | FF_CODEC_CAP_ICC_PROFILES,
#ifdef CODEC_PIXFMTS_ARRAY /* from FFmpeg 8 */
    CODEC_PIXFMTS_ARRAY(ff_dctile_pixel_formats),
#else
    .p.pix_fmts = ff_dctile_pixel_formats,
#endif
    .hw_configs =
        (const AVCodecHWConfigInternal *const[]){HW_CONFIG_ENCODER_FRAMES(CUDA, CUDA), NULL},
    .defaults = (const FFCodecDefault[]){{"b", "0"}, {NULL}},
    .priv_data_size = sizeof(encoder),
    .init = open_encoder,
    .close = ff_dctile_close,
    FF_CODEC_ENCODE_CB(encode_frame),
};
