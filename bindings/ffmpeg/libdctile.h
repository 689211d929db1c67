/* What FFmpeg's libdctile encoder and decoder share: pixel formats, and contexts of the library. */
#ifndef AVCODEC_LIBDCTILE_H
#define AVCODEC_LIBDCTILE_H

#include <dctile.h>

#include "avcodec.h"
#include "libavutil/opt.h"
#include "libavutil/thread.h"

/* FFmpeg 7 declares variables at the start of a block, and warns of any other place. */
#pragma GCC diagnostic ignored "-Wdeclaration-after-statement"

enum {
    CHROMATICITY_UNITS = 50000, /* those of dctile_hdr */
    LUMINANCE_UNITS = 10000,
};

/* ---- Pixel formats ---- */

/* All that the library reads where they lie, then AV_PIX_FMT_CUDA, then AV_PIX_FMT_NONE. */
extern const enum AVPixelFormat ff_dctile_pixel_formats[];

/* The layout is 0 if the library has none for the format. */
dctile_format ff_dctile_format(enum AVPixelFormat format, int width, int height);

/* Sets the format and the planes of a picture, from a frame in host or CUDA memory. */
void ff_dctile_locate(const AVFrame *frame, dctile_picture *picture);

/* FFmpeg's names for our sitings and ranges. */
extern const enum AVChromaLocation ff_dctile_sitings[DCTILE_SITING_TOP_LEFT + 1];
extern const enum AVColorRange ff_dctile_ranges[DCTILE_RANGE_FULL + 1];

/* ---- Contexts ---- */

/* FFmpeg opens a codec once for each frame thread. On the CPU each has a coder of its own. A GPU is
 * filled by one frame, so there they take turns at one coder and its workspace. */
typedef struct dctile_coder {
    dctile_context *context;
    int on_gpu;
    AVBufferRef *device; /* whose CUDA context it lives in, or NULL */
    const AVCodec *codec;
    int ordinal, users;
    AVMutex turn;
    struct dctile_coder *next; /* of the shared ones */
} dctile_coder;

/* How the private data of both codecs begins. */
typedef struct dctile_common {
    const AVClass *class;
    int backend, ordinal;
    dctile_coder *coder;
    /* For a coded frame. On a GPU it is pinned, and the copy between it and FFmpeg's packet is made
     * out of turn, since that takes longer than coding. */
    dctile_buffer room;
} dctile_common;

/* Finds a coder that can reach the frame, and opens one if need be. */
int ff_dctile_connect(AVCodecContext *avctx, const AVFrame *frame);
int ff_dctile_close(AVCodecContext *avctx);

int ff_dctile_make_room(AVCodecContext *avctx, size_t bytes);

/* Logs a status, and gives FFmpeg's code for it. */
int ff_dctile_error(AVCodecContext *avctx, dctile_status status);

#define DCTILE_CHOICE(name, help, value, group, flags)                                             \
    {name, help, 0, AV_OPT_TYPE_CONST, {.i64 = (value)}, 0, 0, flags, .unit = (group)}

// clang-format off
#define DCTILE_COMMON_OPTIONS(flags)                                                               \
    {"backend", "where frames in host memory are coded", offsetof(dctile_common, backend),         \
     AV_OPT_TYPE_INT, {.i64 = DCTILE_BACKEND_CPU}, DCTILE_BACKEND_AUTO, DCTILE_BACKEND_REFERENCE,  \
     flags, .unit = "backend"},                                                                    \
    DCTILE_CHOICE("auto", "on a GPU if there is one", DCTILE_BACKEND_AUTO, "backend", flags),      \
    DCTILE_CHOICE("cuda", "on a GPU", DCTILE_BACKEND_CUDA, "backend", flags),                      \
    DCTILE_CHOICE("cpu", "on the CPU", DCTILE_BACKEND_CPU, "backend", flags),                      \
    DCTILE_CHOICE("reference", "by the plain code", DCTILE_BACKEND_REFERENCE, "backend", flags),   \
    {"gpu", "the CUDA device for those", offsetof(dctile_common, ordinal), AV_OPT_TYPE_INT,        \
     {.i64 = 0}, 0, INT_MAX, flags}
// clang-format on

#endif
