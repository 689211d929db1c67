/* FFmpeg's libdctile decoder. Each frame's own header decides the size, the format and the tags. */
#include "libdctile.h"

#include "codec_internal.h"
#include "decode.h"
#include "hwconfig.h"
#include "libavutil/hwcontext.h"
#include "libavutil/mastering_display_metadata.h"
#include "libavutil/timecode.h"
#include "thread.h"

enum {
    MOST_LOWRES = 3,
    MOST_CUDA_FORMATS = 128,
};

/* ---- The format ---- */

static dctile_shape shape_of(enum AVPixelFormat format) {
    const dctile_format pixel = ff_dctile_format(format, 1, 1);
    dctile_geometry geometry;
    return dctile_describe(&pixel, &geometry) == DCTILE_OK ? geometry.shape : (dctile_shape){0};
}

/* There is one for every shape. */
static enum AVPixelFormat host_format(const dctile_shape *shape) {
    const enum AVPixelFormat *each = ff_dctile_pixel_formats;
    for (; *each != AV_PIX_FMT_CUDA; each++) {
        const dctile_shape held = shape_of(*each);
        if (held.sampling == shape->sampling && held.alpha == shape->alpha &&
            held.depth >= shape->depth)
            break;
    }
    return *each;
}

static int is_listed(const enum AVPixelFormat *list, enum AVPixelFormat format) {
    while (*list != AV_PIX_FMT_NONE && *list != format)
        list++;
    return *list == format;
}

/* Two planes where those lose nothing, as NVIDIA's own decoders give and encoders like. Otherwise
 * what loses least of those that this FFmpeg can put on a GPU. */
static enum AVPixelFormat device_format(AVBufferRef *device, enum AVPixelFormat host) {
    static const enum AVPixelFormat two_planes[] = {AV_PIX_FMT_NV12,   AV_PIX_FMT_P010LE,
                                                    AV_PIX_FMT_P016LE, AV_PIX_FMT_NV16,
                                                    AV_PIX_FMT_P210LE, AV_PIX_FMT_P216LE};
    const dctile_shape shape = shape_of(host);
    AVHWFramesConstraints *limits = av_hwdevice_get_hwframe_constraints(device, NULL);
    enum AVPixelFormat usable[MOST_CUDA_FORMATS], *end = usable;
    for (const enum AVPixelFormat *each = ff_dctile_pixel_formats;
         limits && *each != AV_PIX_FMT_CUDA; each++)
        if (is_listed(limits->valid_sw_formats, *each))
            *end++ = *each;
    *end = AV_PIX_FMT_NONE;
    av_hwframe_constraints_free(&limits);
    for (size_t i = 0; i < FF_ARRAY_ELEMS(two_planes) && !shape.alpha; i++)
        if (shape_of(two_planes[i]).sampling == shape.sampling &&
            shape_of(two_planes[i]).depth >= shape.depth && is_listed(usable, two_planes[i]))
            return two_planes[i];
    return avcodec_find_best_pix_fmt_of_list(usable, host, (int)shape.alpha, NULL);
}

static int make_device_frames(AVCodecContext *avctx, enum AVPixelFormat host) {
    avctx->hw_frames_ctx = av_hwframe_ctx_alloc(avctx->hw_device_ctx);
    if (!avctx->hw_frames_ctx)
        return AVERROR(ENOMEM);
    AVHWFramesContext *frames = (AVHWFramesContext *)avctx->hw_frames_ctx->data;
    frames->format = AV_PIX_FMT_CUDA;
    frames->sw_format = device_format(avctx->hw_device_ctx, host);
    frames->width = FFALIGN(avctx->width, 2);
    frames->height = FFALIGN(avctx->height, 2);
    return av_hwframe_ctx_init(avctx->hw_frames_ctx);
}

/* Asks the application whenever the frames change. */
static int settle_format(AVCodecContext *avctx, const dctile_shape *shape) {
    const enum AVPixelFormat host = host_format(shape);
    const int same = avctx->coded_width == (int)shape->width &&
                     avctx->coded_height == (int)shape->height && avctx->sw_pix_fmt == host &&
                     avctx->pix_fmt != AV_PIX_FMT_NONE;
    avctx->bits_per_raw_sample = (int)shape->depth;
    if (same)
        return 0;
    avctx->pix_fmt = AV_PIX_FMT_NONE;
    int error = ff_set_dimensions(avctx, (int)shape->width, (int)shape->height);
    if (error < 0)
        return error;
    const enum AVPixelFormat chosen =
        ff_get_format(avctx, (const enum AVPixelFormat[]){AV_PIX_FMT_CUDA, host, AV_PIX_FMT_NONE});
    if (chosen == AV_PIX_FMT_CUDA && !avctx->hw_frames_ctx)
        error = make_device_frames(avctx, host);
    if (error >= 0)
        avctx->pix_fmt = chosen;
    return chosen < 0 ? AVERROR(EINVAL) : error;
}

/* ---- Tags ---- */

/* What a frame leaves unspecified stays as the container has it. */
static void tag_stream(AVCodecContext *avctx, const dctile_info *info,
                       const dctile_metadata *decoded, int rgb) {
    const dctile_metadata *own = &info->metadata;
    const int untagged = own->matrix == 0 || own->matrix == AVCOL_SPC_UNSPECIFIED;
    if (decoded->range)
        avctx->color_range = ff_dctile_ranges[decoded->range];
    if (decoded->siting)
        avctx->chroma_sample_location = ff_dctile_sitings[decoded->siting];
    if (rgb || decoded->matrix == DCTILE_MATRIX_IDENTITY)
        avctx->colorspace = AVCOL_SPC_RGB;
    else if (decoded->matrix && (!untagged || avctx->colorspace == AVCOL_SPC_UNSPECIFIED) &&
             (!untagged || avctx->lowres || info->shape.sampling < DCTILE_SAMPLING_444))
        avctx->colorspace = decoded->matrix;
    if (own->primaries)
        avctx->color_primaries = own->primaries;
    if (own->transfer)
        avctx->color_trc = own->transfer;
    if (own->aspect.numerator)
        av_reduce(&avctx->sample_aspect_ratio.num, &avctx->sample_aspect_ratio.den,
                  own->aspect.numerator, own->aspect.denominator, INT_MAX);
}

static AVRational luminance_of(uint32_t value) {
    return av_make_q((int)FFMIN(value, INT_MAX), LUMINANCE_UNITS);
}

/* FFmpeg gives no room for these where the container's own are to hold. */
static int tag_hdr(const AVCodecContext *avctx, const dctile_hdr *hdr, AVFrame *frame) {
    AVMasteringDisplayMetadata *display = NULL;
    AVContentLightMetadata *light = NULL;
    int error = hdr->white[0] || hdr->max_luminance
                    ? ff_decode_mastering_display_new(avctx, frame, &display)
                    : 0;
    if (error >= 0 && (hdr->max_content || hdr->max_average))
        error = ff_decode_content_light_new(avctx, frame, &light);
    for (int axis = 0; display && axis < 2; axis++) {
        for (int c = 0; c < 3; c++)
            display->display_primaries[c][axis] =
                av_make_q(hdr->primaries[c][axis], CHROMATICITY_UNITS);
        display->white_point[axis] = av_make_q(hdr->white[axis], CHROMATICITY_UNITS);
    }
    if (display) {
        display->has_primaries = hdr->white[0] != 0;
        display->has_luminance = hdr->max_luminance != 0;
        display->max_luminance = luminance_of(hdr->max_luminance);
        display->min_luminance = luminance_of(hdr->min_luminance);
    }
    if (light) {
        light->MaxCLL = hdr->max_content / LUMINANCE_UNITS;
        light->MaxFALL = hdr->max_average / LUMINANCE_UNITS;
    }
    return error;
}

static int add_side_data(const AVCodecContext *avctx, AVFrame *frame, enum AVFrameSideDataType type,
                         dctile_bytes bytes) {
    AVFrameSideData *added = NULL;
    const int error =
        bytes.size ? ff_frame_new_side_data(avctx, frame, type, bytes.size, &added) : 0;
    if (added)
        memcpy(added->data, bytes.data, bytes.size);
    return error;
}

static int tag_timecode(const AVCodecContext *avctx, const dctile_picture *picture,
                        AVFrame *frame) {
    const dctile_timecode time = picture->timecode;
    const dctile_ratio own = picture->metadata.frame_rate;
    AVRational rate = avctx->framerate;
    if (!time.present)
        return 0;
    if (own.numerator)
        av_reduce(&rate.num, &rate.den, own.numerator, own.denominator, INT_MAX);
    const uint32_t packed[4] = {1, av_timecode_get_smpte(rate, time.drop_frame, time.hours,
                                                         time.minutes, time.seconds, time.frames)};
    char text[AV_TIMECODE_STR_SIZE];
    snprintf(text, sizeof text, "%02d:%02d:%02d%c%02d", time.hours, time.minutes, time.seconds,
             time.drop_frame ? ';' : ':', time.frames);
    const int error = av_dict_set(&frame->metadata, "timecode", text, 0);
    return error < 0 ? error
                     : add_side_data(avctx, frame, AV_FRAME_DATA_S12M_TIMECODE,
                                     (dctile_bytes){(const uint8_t *)packed, sizeof packed});
}

static int tag_frame(const AVCodecContext *avctx, const dctile_picture *picture, AVFrame *frame) {
    const dctile_interlacing interlacing = picture->metadata.interlacing;
    frame->pict_type = AV_PICTURE_TYPE_I;
    frame->flags |= AV_FRAME_FLAG_KEY;
    if (interlacing == DCTILE_INTERLACING_TOP_FIRST)
        frame->flags |= AV_FRAME_FLAG_INTERLACED | AV_FRAME_FLAG_TOP_FIELD_FIRST;
    if (interlacing == DCTILE_INTERLACING_BOTTOM_FIRST)
        frame->flags |= AV_FRAME_FLAG_INTERLACED;
    int error = tag_hdr(avctx, &picture->hdr, frame);
    if (error >= 0)
        error = tag_timecode(avctx, picture, frame);
    return error < 0
               ? error
               : add_side_data(avctx, frame, AV_FRAME_DATA_ICC_PROFILE, picture->metadata.icc);
}

/* ---- Frames ---- */

static int decode_pixels(AVCodecContext *avctx, dctile_bytes coded,
                         const dctile_decode_options *options, AVFrame *frame) {
    dctile_picture picture = dctile_picture_default();
    dctile_result result = {0};
    ff_dctile_locate(frame, &picture);
    dctile_common *own = avctx->priv_data;
    int error = ff_dctile_connect(avctx, frame);
    if (error >= 0 && own->coder->on_gpu)
        error = ff_dctile_make_room(avctx, coded.size);
    if (error < 0)
        return error;
    if (own->coder->on_gpu)
        coded.data = memcpy(own->room.data, coded.data, coded.size);
    ff_mutex_lock(&own->coder->turn);
    const dctile_status status =
        dctile_decode_pictures(own->coder->context, &coded, 1, options, &picture, &result);
    ff_mutex_unlock(&own->coder->turn);
    error = status > DCTILE_CONCEALED ? ff_dctile_error(avctx, status) : 0;
    if (status == DCTILE_CONCEALED) {
        av_log(avctx, AV_LOG_ERROR, "concealed damage in rows %u to %u\n", result.damaged_top,
               result.damaged_bottom - 1);
        frame->decode_error_flags |= FF_DECODE_ERROR_CONCEALMENT_ACTIVE;
    }
    return error < 0 ? error : tag_frame(avctx, &picture, frame);
}

static int decode_frame(AVCodecContext *avctx, AVFrame *frame, int *got_frame, AVPacket *packet) {
    const dctile_bytes coded = {packet->data, packet->size};
    dctile_info info = dctile_info_default();
    dctile_decode_options options = dctile_decode_options_default();
    options.scale = 1U << avctx->lowres;
    options.conceal = avctx->error_concealment && !(avctx->err_recognition & AV_EF_EXPLODE);
    options.max_pixels = FFMIN((uint64_t)avctx->max_pixels, options.max_pixels);
    dctile_status status = dctile_read_info(coded.data, coded.size, &info);
    if (status == DCTILE_OK)
        status = dctile_decode_format(&info.shape, &options, &(dctile_format){0});
    if (status != DCTILE_OK)
        return ff_dctile_error(avctx, status);
    int error = settle_format(avctx, &info.shape);
    if (error < 0)
        return error;

    const enum AVPixelFormat held =
        avctx->pix_fmt == AV_PIX_FMT_CUDA
            ? ((const AVHWFramesContext *)avctx->hw_frames_ctx->data)->sw_format
            : avctx->pix_fmt;
    dctile_metadata decoded;
    options.layout = ff_dctile_format(held, 1, 1).layout;
    status =
        options.layout ? dctile_decoded_metadata(&info, &options, &decoded) : DCTILE_ERROR_LAYOUT;
    if (status != DCTILE_OK)
        return ff_dctile_error(avctx, status);
    tag_stream(avctx, &info, &decoded, shape_of(held).sampling == DCTILE_SAMPLING_RGB);
    if (avctx->skip_frame >= AVDISCARD_ALL)
        return packet->size;
    error = ff_thread_get_buffer(avctx, frame, 0);
    /* FFmpeg overwrites it for any decoder that is not one of its own hardware accelerators. */
    avctx->sw_pix_fmt = host_format(&info.shape);
    ff_thread_finish_setup(avctx);
    if (error >= 0)
        error = decode_pixels(avctx, coded, &options, frame);
    *got_frame = error >= 0;
    return error < 0 ? error : packet->size;
}

/* ---- The codec ---- */

/* Given this function, FFmpeg hands the format and the pool of frames from thread to thread. */
static int follow_thread(av_unused AVCodecContext *next, av_unused const AVCodecContext *previous) {
    return 0;
}

static const AVOption options[] = {
    DCTILE_COMMON_OPTIONS(AV_OPT_FLAG_VIDEO_PARAM | AV_OPT_FLAG_DECODING_PARAM), {NULL}};

static const AVClass decoder_class = {
    .class_name = "libdctile", .option = options, .version = LIBAVUTIL_VERSION_INT};

static const AVCodecHWConfigInternal on_cuda = {
    .public = {.pix_fmt = AV_PIX_FMT_CUDA,
               .device_type = AV_HWDEVICE_TYPE_CUDA,
               .methods = AV_CODEC_HW_CONFIG_METHOD_HW_DEVICE_CTX |
                          AV_CODEC_HW_CONFIG_METHOD_HW_FRAMES_CTX}};

const FFCodec ff_libdctile_decoder = {
    .p = {.name = "libdctile",
          .long_name = "dctile",
          .wrapper_name = "libdctile",
          .type = AVMEDIA_TYPE_VIDEO,
          .id = AV_CODEC_ID_DCTILE,
          .priv_class = &decoder_class,
          .max_lowres = MOST_LOWRES,
          .capabilities =
              AV_CODEC_CAP_FRAME_THREADS | AV_CODEC_CAP_OTHER_THREADS | AV_CODEC_CAP_DR1},
    .caps_internal =
        FF_CODEC_CAP_AUTO_THREADS | FF_CODEC_CAP_SKIP_FRAME_FILL_PARAM | FF_CODEC_CAP_ICC_PROFILES,
    .hw_configs = (const AVCodecHWConfigInternal *const[]){&on_cuda, NULL},
    .update_thread_context = follow_thread,
    .priv_data_size = sizeof(dctile_common),
    .close = ff_dctile_close,
    FF_CODEC_DECODE_CB(decode_frame),
};
