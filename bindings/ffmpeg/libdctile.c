/* Pixel formats and contexts, for FFmpeg's libdctile encoder and decoder. */
#include "libdctile.h"

#include "config.h"
#include "libavutil/hwcontext.h"
#include "libavutil/mem.h"
#include "libavutil/pixdesc.h"
#if CONFIG_CUDA
#include "libavutil/hwcontext_cuda_internal.h"
#endif

/* ---- Pixel formats ---- */

/* The decoder takes the first that holds a frame, so each sampling rises in depth. */
// clang-format off
#define FORMATS(F)                                                                                 \
    F(YUV420P, YUV420) F(YUV420P9LE, YUV420) F(YUV420P10LE, YUV420) F(YUV420P12LE, YUV420)         \
    F(YUV420P14LE, YUV420) F(YUV420P16LE, YUV420)                                                  \
    F(YUV422P, YUV422) F(YUV422P9LE, YUV422) F(YUV422P10LE, YUV422) F(YUV422P12LE, YUV422)         \
    F(YUV422P14LE, YUV422) F(YUV422P16LE, YUV422)                                                  \
    F(YUV444P, YUV444) F(YUV444P9LE, YUV444) F(YUV444P10LE, YUV444) F(YUV444P12LE, YUV444)         \
    F(YUV444P14LE, YUV444) F(YUV444P16LE, YUV444)                                                  \
    F(YUVA420P, YUVA420) F(YUVA420P9LE, YUVA420) F(YUVA420P10LE, YUVA420) F(YUVA420P16LE, YUVA420) \
    F(YUVA422P, YUVA422) F(YUVA422P9LE, YUVA422) F(YUVA422P10LE, YUVA422) F(YUVA422P12LE, YUVA422) \
    F(YUVA422P16LE, YUVA422)                                                                       \
    F(YUVA444P, YUVA444) F(YUVA444P9LE, YUVA444) F(YUVA444P10LE, YUVA444) F(YUVA444P12LE, YUVA444) \
    F(YUVA444P16LE, YUVA444)                                                                       \
    F(GRAY8, GRAY) F(GRAY9LE, GRAY) F(GRAY10LE, GRAY) F(GRAY12LE, GRAY) F(GRAY14LE, GRAY)          \
    F(GRAY16LE, GRAY) F(YA8, GRAY_ALPHA) F(YA16LE, GRAY_ALPHA)                                     \
    F(RGB24, RGB) F(GBRP9LE, RGB_PLANAR) F(GBRP10LE, RGB_PLANAR) F(GBRP12LE, RGB_PLANAR)           \
    F(GBRP14LE, RGB_PLANAR) F(RGB48LE, RGB)                                                        \
    F(RGBA, RGBA) F(GBRAP10LE, RGBA_PLANAR) F(GBRAP12LE, RGBA_PLANAR) F(GBRAP14LE, RGBA_PLANAR)    \
    F(RGBA64LE, RGBA)                                                                              \
    F(YUVJ420P, YUV420) F(YUVJ422P, YUV422) F(YUVJ444P, YUV444)                                    \
    F(NV12, NV12) F(P010LE, P010) F(P012LE, P010) F(P016LE, P010)                                  \
    F(NV16, NV16) F(P210LE, P210) F(P212LE, P210) F(P216LE, P210)                                  \
    F(UYVY422, UYVY) F(YUYV422, YUYV) F(Y210LE, YUYV) F(Y212LE, YUYV)                              \
    F(BGR24, BGR) F(BGRA, BGRA) F(ARGB, ARGB) F(ABGR, ABGR) F(BGR48LE, BGR) F(BGRA64LE, BGRA)      \
    F(RGB0, RGBX) F(BGR0, BGRX) F(0RGB, XRGB) F(0BGR, XBGR)                                        \
    F(X2RGB10LE, X2RGB10) F(X2BGR10LE, X2BGR10)                                                    \
    F(GBRP, RGB_PLANAR) F(GBRP16LE, RGB_PLANAR) F(GBRAP, RGBA_PLANAR) F(GBRAP16LE, RGBA_PLANAR)
// clang-format on

#define THEIRS(format, layout) AV_PIX_FMT_##format,
#define OURS(format, layout) DCTILE_LAYOUT_##layout,
const enum AVPixelFormat ff_dctile_pixel_formats[] = {FORMATS(THEIRS) AV_PIX_FMT_CUDA,
                                                      AV_PIX_FMT_NONE};
static const dctile_layout layouts[] = {FORMATS(OURS)};

const enum AVChromaLocation ff_dctile_sitings[] = {AVCHROMA_LOC_UNSPECIFIED, AVCHROMA_LOC_CENTER,
                                                   AVCHROMA_LOC_LEFT, AVCHROMA_LOC_TOPLEFT};
const enum AVColorRange ff_dctile_ranges[] = {AVCOL_RANGE_UNSPECIFIED, AVCOL_RANGE_MPEG,
                                              AVCOL_RANGE_JPEG};

dctile_format ff_dctile_format(enum AVPixelFormat format, int width, int height) {
    for (size_t i = 0; i < FF_ARRAY_ELEMS(layouts); i++)
        if (ff_dctile_pixel_formats[i] == format)
            return (dctile_format){width, height, av_pix_fmt_desc_get(format)->comp[0].depth,
                                   layouts[i]};
    return (dctile_format){0};
}

static const AVHWFramesContext *cuda_frames(const AVFrame *frame) {
    return frame->format == AV_PIX_FMT_CUDA && frame->hw_frames_ctx
               ? (const AVHWFramesContext *)frame->hw_frames_ctx->data
               : NULL;
}

void ff_dctile_locate(const AVFrame *frame, dctile_picture *picture) {
    const enum AVPixelFormat format =
        cuda_frames(frame) ? cuda_frames(frame)->sw_format : frame->format;
    dctile_geometry geometry;
    picture->format = ff_dctile_format(format, frame->width, frame->height);
    if (dctile_describe(&picture->format, &geometry) != DCTILE_OK)
        return;
    /* Both sides number the components alike, but not the planes of RGB. */
    for (uint32_t c = 0; c < geometry.components; c++) {
        const int theirs = av_pix_fmt_desc_get(format)->comp[c].plane;
        picture->output[geometry.component[c].plane] = frame->data[theirs];
        picture->pitch[geometry.component[c].plane] = frame->linesize[theirs];
    }
}

/* ---- Contexts ---- */

static AVMutex shared_lock = AV_MUTEX_INITIALIZER;
static dctile_coder *shared;

static int report(AVCodecContext *avctx, dctile_status status, const char *cause) {
    av_log(avctx, AV_LOG_ERROR, "%s%s%s\n", dctile_status_text(status), cause ? ": " : "",
           cause ? cause : "");
    switch (status) {
    case DCTILE_ERROR_MEMORY:
        return AVERROR(ENOMEM);
    case DCTILE_ERROR_VERSION:
        return AVERROR_PATCHWELCOME;
    case DCTILE_ERROR_NO_CUDA:
    case DCTILE_ERROR_CUDA:
        return AVERROR_EXTERNAL;
    default:
        return av_codec_is_decoder(avctx->codec) ? AVERROR_INVALIDDATA : AVERROR(EINVAL);
    }
}

int ff_dctile_error(AVCodecContext *avctx, dctile_status status) {
    dctile_coder *coder = ((const dctile_common *)avctx->priv_data)->coder;
    const char *cause = NULL;
    if (coder && (status == DCTILE_ERROR_CUDA || status == DCTILE_ERROR_MEMORY)) {
        ff_mutex_lock(&coder->turn);
        cause = dctile_cause(coder->context);
        ff_mutex_unlock(&coder->turn);
    }
    return report(avctx, status, cause);
}

/* The library binds to the CUDA context that is current. Its calls then come after the work on
 * FFmpeg's stream, and have ended when they return. */
static dctile_status open_on_device(const AVBufferRef *device, dctile_context_options *options,
                                    dctile_context **context) {
#if CONFIG_CUDA
    const AVCUDADeviceContext *cuda = ((const AVHWDeviceContext *)device->data)->hwctx;
    const CudaFunctions *driver = cuda->internal->cuda_dl;
    CUcontext popped;
    options->backend = DCTILE_BACKEND_CUDA;
    options->device = -1;
    if (driver->cuCtxPushCurrent(cuda->cuda_ctx) != CUDA_SUCCESS)
        return DCTILE_ERROR_CUDA;
    const dctile_status status = dctile_open(options, context);
    driver->cuCtxPopCurrent(&popped);
    dctile_wait_for_stream(*context, cuda->stream);
    return status;
#else
    return DCTILE_ERROR_NO_CUDA;
#endif
}

static void free_coder(dctile_coder *coder) {
    dctile_close(coder->context);
    av_buffer_unref(&coder->device);
    ff_mutex_destroy(&coder->turn);
    av_free(coder);
}

static int open_coder(AVCodecContext *avctx, const AVBufferRef *device) {
    dctile_common *own = avctx->priv_data;
    dctile_coder *coder = av_mallocz(sizeof *coder);
    if (!coder)
        return AVERROR(ENOMEM);
    *coder = (dctile_coder){.device = device ? av_buffer_ref(device) : NULL,
                            .codec = avctx->codec,
                            .ordinal = own->ordinal};
    ff_mutex_init(&coder->turn, NULL);
    const char *cause = NULL;
    dctile_context_options options = dctile_context_options_default();
    options.backend = (dctile_backend)own->backend;
    options.device = own->ordinal;
    options.threads = avctx->active_thread_type & FF_THREAD_FRAME ? 1 : avctx->thread_count;
    options.cause = &cause;
    const dctile_status status = !device         ? dctile_open(&options, &coder->context)
                                 : coder->device ? open_on_device(device, &options, &coder->context)
                                                 : DCTILE_ERROR_MEMORY;
    if (status != DCTILE_OK) {
        free_coder(coder);
        return report(avctx, status, cause);
    }
    if (cause)
        av_log(avctx, AV_LOG_WARNING, "going on without the GPU: %s\n", cause);
    coder->on_gpu = dctile_context_backend(coder->context) == DCTILE_BACKEND_CUDA;
    if (coder->on_gpu) {
        coder->next = shared;
        shared = coder;
    }
    own->coder = coder;
    return 0;
}

static int is_on(const dctile_coder *coder, const AVBufferRef *device) {
    return (coder->device ? coder->device->data : NULL) == (device ? device->data : NULL);
}

int ff_dctile_connect(AVCodecContext *avctx, const AVFrame *frame) {
    dctile_common *own = avctx->priv_data;
    const AVBufferRef *device = cuda_frames(frame) ? cuda_frames(frame)->device_ref : NULL;
    int error = 0;
    if (!own->coder || !is_on(own->coder, device)) {
        ff_dctile_close(avctx);
        ff_mutex_lock(&shared_lock);
        for (dctile_coder *each = shared; each && (device || own->backend <= DCTILE_BACKEND_CUDA);
             each = each->next)
            if (each->codec == avctx->codec && each->ordinal == own->ordinal && is_on(each, device))
                own->coder = each;
        error = own->coder ? 0 : open_coder(avctx, device);
        if (own->coder)
            own->coder->users++;
        ff_mutex_unlock(&shared_lock);
    }
    return error;
}

/* Frees the room, and takes new room unless `bytes` is 0. */
static dctile_status replace_room(dctile_common *own, size_t bytes) {
    ff_mutex_lock(&own->coder->turn);
    dctile_host_free(own->coder->context, own->room.data);
    own->room = (dctile_buffer){0};
    const dctile_status status =
        bytes ? dctile_host_alloc(own->coder->context, bytes, &own->room.data) : DCTILE_OK;
    own->room.capacity = status == DCTILE_OK ? bytes : 0;
    ff_mutex_unlock(&own->coder->turn);
    return status;
}

int ff_dctile_make_room(AVCodecContext *avctx, size_t bytes) {
    dctile_common *own = avctx->priv_data;
    /* Pinning is slow, so there is room for frames that are somewhat larger. */
    const dctile_status status =
        bytes > own->room.capacity ? replace_room(own, bytes + bytes / 2) : DCTILE_OK;
    return status == DCTILE_OK ? 0 : ff_dctile_error(avctx, status);
}

int ff_dctile_close(AVCodecContext *avctx) {
    dctile_common *own = avctx->priv_data;
    if (own->coder)
        replace_room(own, 0);
    ff_mutex_lock(&shared_lock);
    if (own->coder && --own->coder->users == 0) {
        dctile_coder **link = &shared;
        while (*link && *link != own->coder)
            link = &(*link)->next;
        *link = *link ? own->coder->next : NULL;
        free_coder(own->coder);
    }
    ff_mutex_unlock(&shared_lock);
    own->coder = NULL;
    return 0;
}
