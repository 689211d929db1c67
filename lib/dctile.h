/* dctile: a block-DCT image and intra-frame video codec for the CPU and CUDA.
 *
 * This header is the whole API and needs no CUDA header.
 *
 *   dctile_open()           a context on one back end
 *   dctile_encode_pictures(), dctile_decode_pictures()   pictures of any sizes; blocking
 *   dctile_decode_tensor()  frames of any sizes to one batch: cropped, resized and normalised
 *   ..._async()             those three on the caller's CUDA stream
 *   dctile_read_picture()   what a frame will decode to
 *
 * For frames of one size:
 *   dctile_encode_setup()   fix the frames' format and options; allocate the workspace
 *   dctile_encode()         pixels to bytes, blocking
 *   dctile_encode_async()   the same on the caller's CUDA stream
 *   dctile_decode()         bytes to pixels, blocking
 *   dctile_decode_setup(), dctile_decode_async()
 *
 *   dctile_read_info(), dctile_find_frame()        headers, and the next good one after damage
 *   dctile_locate_slices()                         where the parts lie that damage spoils whole
 *   dctile_decoded_metadata()                      what holds for the pixels that a decode gives
 *   dctile_check_frame(), dctile_retag()           check or change a frame without decoding it
 *   dctile_read_tiles()     the blocks and bits of each tile
 *   dctile_transform(), dctile_transform_async()   the block DCT on its own
 *
 * Every back end writes the same bytes and decodes the same samples.
 *
 * Ownership: the caller owns every buffer. The library keeps no pointer after a blocking call,
 * nor after the stream has passed an asynchronous one.
 * Errors: functions return a status; the library never prints or exits.
 * Threads: use a context from one thread at a time. Contexts share nothing.
 * Growth: a struct that begins with struct_size may gain members. Start from its *_default()
 * function, which also gives the default of every member. A new option is 0 by default, and a
 * library too old to know it gives DCTILE_ERROR_ARGUMENT if it is set. Other structs never change;
 * set their reserved members to 0. Enumerations may gain values: a new status is an error.
 */
#ifndef DCTILE_H
#define DCTILE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DCTILE_API __attribute__((visibility("default")))

/* The release of this header. dctile_version() gives that of the library in use. */
#define DCTILE_VERSION_MAJOR 1
#define DCTILE_VERSION_MINOR 1
#define DCTILE_VERSION_PATCH 0
#define DCTILE_MAKE_VERSION(major, minor, patch) ((major) * 1000000 + (minor) * 1000 + (patch))
/* As in: #if DCTILE_VERSION >= DCTILE_MAKE_VERSION(1, 1, 0) */
#define DCTILE_VERSION                                                                             \
    DCTILE_MAKE_VERSION(DCTILE_VERSION_MAJOR, DCTILE_VERSION_MINOR, DCTILE_VERSION_PATCH)

/* The version of the format that this release writes. It reads every earlier one. */
#define DCTILE_FORMAT_VERSION 2
#define DCTILE_MAX_SIDE 65535
#define DCTILE_TILE_SIDE 32
/* The height of a slice is a multiple of the first, up to the second. */
#define DCTILE_SLICE_STEP 64
#define DCTILE_MAX_SLICE_ROWS 1024
#define DCTILE_DEFAULT_MAX_PIXELS ((uint64_t)1 << 30)
/* The most bytes of ICC profile, of Exif and of PNG chunks, each. */
#define DCTILE_MAX_METADATA ((size_t)1 << 22)
/* Every frame begins with these four bytes. */
#define DCTILE_MAGIC "DCTI"
/* The bytes that dctile_peek() needs. No frame is shorter. */
#define DCTILE_PEEK_SIZE 16

typedef enum dctile_status {
    DCTILE_OK = 0,
    DCTILE_CONCEALED = 1,        /* decoded, with the damaged rows filled in */
    DCTILE_ERROR_ARGUMENT = 2,   /* a null pointer, or a value out of range */
    DCTILE_ERROR_LAYOUT = 3,     /* the layout, depth, sampling or matrix does not suit */
    DCTILE_ERROR_REGION = 4,     /* the region leaves the frame or splits a chroma sample */
    DCTILE_ERROR_MEMORY = 5,     /* out of host or device memory */
    DCTILE_ERROR_BUFFER = 6,     /* the output is too small; an encode gives the size needed */
    DCTILE_ERROR_BUDGET = 7,     /* no frame fits max_bytes; the result gives the smallest */
    DCTILE_ERROR_PSNR = 8,       /* no lossy frame reaches the PSNR target */
    DCTILE_ERROR_NOT_DCTILE = 9, /* the data does not begin with a frame */
    DCTILE_ERROR_VERSION = 10,   /* the frame needs a newer dctile */
    DCTILE_ERROR_TRUNCATED = 11, /* the data ends inside the frame */
    DCTILE_ERROR_CHECKSUM = 12,  /* the frame is damaged */
    DCTILE_ERROR_CORRUPT = 13,   /* the frame contradicts itself */
    DCTILE_ERROR_LIMIT = 14,     /* too many pixels, or too much metadata */
    DCTILE_ERROR_SHAPE = 15,     /* the frame is not of the shape that was set up or given */
    DCTILE_ERROR_UNINDEXED = 16, /* packed by zlib: use the blocking dctile_decode() */
    DCTILE_ERROR_SETUP = 17,     /* no set-up call covers this call */
    DCTILE_ERROR_NO_CUDA = 18,   /* no CUDA in this build, on this machine or in this context */
    DCTILE_ERROR_POINTER = 19,   /* the device cannot reach that memory */
    DCTILE_ERROR_CUDA = 20,      /* a CUDA call failed; see dctile_cause() */
    DCTILE_ERROR_SAMPLES = 21,   /* a sample has bits that the depth cannot hold */
} dctile_status;

/* A constant phrase that names the cause, in lower case and without a full stop. */
DCTILE_API const char *dctile_status_text(dctile_status status);

/* The library's release, such as "1.0.0", and the same as DCTILE_MAKE_VERSION() gives it. */
DCTILE_API const char *dctile_version(void);
DCTILE_API unsigned dctile_version_number(void);

/* ---- Contexts ---- */

typedef enum dctile_backend {
    DCTILE_BACKEND_AUTO = 0, /* CUDA where a device is usable, otherwise the CPU */
    DCTILE_BACKEND_CUDA = 1,
    DCTILE_BACKEND_CPU = 2,       /* vector instructions and threads */
    DCTILE_BACKEND_REFERENCE = 3, /* the plain scalar code that defines the format */
} dctile_backend;

typedef struct dctile_context_options {
    size_t struct_size;
    dctile_backend backend;
    /* The CUDA device, or -1 for the current one. The context binds to the calling thread's CUDA
     * context if that is on this device, and otherwise to the device's primary context. Later
     * calls leave the thread's current device and context as they found them. */
    int device;
    /* CPU threads, the caller's included; 0 takes one for each processor that it may use. They
     * start when a call has work for them and stay until the context is closed. A CPU context that
     * is not in a call when the process forks also works in the child. A CUDA context uses up to
     * four, to gather a batch of frames for the device. */
    int threads;
    int profile; /* nonzero: time the stages for dctile_stage_times(), at some cost in speed */
    /* NULL, or where dctile_open() leaves a constant phrase that says why CUDA is not used: after
     * a failure, or if DCTILE_BACKEND_AUTO passed over a GPU that is there. Otherwise it leaves
     * NULL. */
    const char **cause;
} dctile_context_options;

static inline dctile_context_options dctile_context_options_default(void) {
    dctile_context_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.device = -1;
    return options;
}

typedef struct dctile_context dctile_context;

/* Opens a context; options may be NULL. On failure *context is NULL. */
DCTILE_API dctile_status dctile_open(const dctile_context_options *options,
                                     dctile_context **context);

/* Frees a context, which may be NULL. Its asynchronous work must have finished. Graphs that are
 * being captured, in this thread or another, are not disturbed. */
DCTILE_API void dctile_close(dctile_context *context);

/* The back end that the context uses; never DCTILE_BACKEND_AUTO. */
DCTILE_API dctile_backend dctile_context_backend(const dctile_context *context);

/* After DCTILE_ERROR_CUDA, _NO_CUDA or _MEMORY, what lay behind it: CUDA's own error, or that the
 * process has forked. A constant phrase, or NULL if CUDA had no part in it. */
DCTILE_API const char *dctile_cause(const dctile_context *context);

/* A blocking call on device or pinned pixels first waits for all the work on their device, which
 * CUDA forbids while a graph is being captured. If only one cudaStream_t ever draws or reads those
 * pixels, name it here: the context's later blocking calls then wait for that stream alone.
 * DCTILE_NO_STREAM waits for none, and DCTILE_ALL_STREAMS restores the default. Other back ends
 * have nothing to wait for. */
DCTILE_API void dctile_wait_for_stream(dctile_context *context, void *stream);
/* NOLINTBEGIN(performance-no-int-to-ptr): handles, like CUDA's own for its default streams */
#define DCTILE_ALL_STREAMS ((void *)-1)
#define DCTILE_NO_STREAM ((void *)-2)
/* NOLINTEND(performance-no-int-to-ptr) */

/* The number of CUDA devices: 0 without a driver, and -1 in a build without CUDA. */
DCTILE_API int dctile_device_count(void);

/* Copies a device's name, cut to size bytes with its terminator. */
DCTILE_API dctile_status dctile_device_name(int device, char *name, size_t size);

/* Host memory that the context's device reaches fastest: pinned for CUDA, and otherwise ordinary.
 * Pinning is slow, so keep such memory for many frames. Any context may use it. On failure *memory
 * is NULL. */
DCTILE_API dctile_status dctile_host_alloc(dctile_context *context, size_t size, void **memory);

/* Frees such memory, before the context that gave it is closed. NULL needs no context. */
DCTILE_API void dctile_host_free(dctile_context *context, void *memory);

typedef struct dctile_stage_time {
    const char *name; /* constant text */
    double seconds;
} dctile_stage_time;

/* Waits for the last encode or decode of a CUDA context opened with `profile`, and writes up to
 * `capacity` of its stages, in order. Returns how many it wrote: 0 for any other context. */
DCTILE_API size_t dctile_stage_times(dctile_context *context, dctile_stage_time *times,
                                     size_t capacity);

/* ---- Pixels ---- */

/* A sample of depth 8 is one byte. A deeper one is a little-endian 16-bit word that holds the value
 * in its low bits, or in its high bits for the layouts marked "high". A lossless plane with any
 * other bit set gives DCTILE_ERROR_SAMPLES, and so does a value above 2^depth - 1 under a PSNR
 * target. Otherwise such a value is read as 2^depth - 1. Subsampled sizes round up. Alpha is not
 * premultiplied. */
typedef enum dctile_layout {
    DCTILE_LAYOUT_GRAY = 1,
    DCTILE_LAYOUT_GRAY_ALPHA = 2, /* interleaved */
    DCTILE_LAYOUT_RGB = 3,
    DCTILE_LAYOUT_BGR = 4,
    DCTILE_LAYOUT_RGBA = 5,
    DCTILE_LAYOUT_BGRA = 6,
    DCTILE_LAYOUT_RGB_PLANAR = 7,  /* planes R, G, B */
    DCTILE_LAYOUT_RGBA_PLANAR = 8, /* planes R, G, B, A */
    DCTILE_LAYOUT_YUV420 = 9,      /* planes Y', Cb, Cr */
    DCTILE_LAYOUT_YUV422 = 10,
    DCTILE_LAYOUT_YUV444 = 11,
    DCTILE_LAYOUT_YUVA420 = 12, /* planes Y', Cb, Cr, A */
    DCTILE_LAYOUT_YUVA422 = 13,
    DCTILE_LAYOUT_YUVA444 = 14,
    DCTILE_LAYOUT_NV12 = 15, /* 4:2:0, planes Y' and CbCr; depth 8 */
    DCTILE_LAYOUT_NV16 = 16, /* 4:2:2, likewise */
    DCTILE_LAYOUT_P010 = 17, /* NV12 at depths 9 to 16, high: also P012 and P016 */
    DCTILE_LAYOUT_P210 = 18, /* NV16 at depths 9 to 16, high: also P212 and P216 */
    DCTILE_LAYOUT_UYVY = 19, /* 4:2:2 in one plane, high; a row holds whole pairs of pixels */
    DCTILE_LAYOUT_YUYV = 20, /* likewise; at depth 10 this is Y210 */
    DCTILE_LAYOUT_ARGB = 21,
    DCTILE_LAYOUT_ABGR = 22,
    DCTILE_LAYOUT_RGBX = 23, /* X is never read, and is written as an opaque alpha */
    DCTILE_LAYOUT_BGRX = 24,
    DCTILE_LAYOUT_XRGB = 25,
    DCTILE_LAYOUT_XBGR = 26,
    /* These hold three samples of depth 10 in each little-endian 32-bit word. */
    DCTILE_LAYOUT_X2RGB10 = 27, /* blue in the low bits; the top two are as X above */
    DCTILE_LAYOUT_X2BGR10 = 28, /* red in the low bits */
    /* 4:2:2, ordered as UYVY. A row is whole blocks of 48 pixels in 128 bytes, filled up with
     * zeros. Samples are written within 4 to 1019, since SDI reserves the other codes. */
    DCTILE_LAYOUT_V210 = 29,
} dctile_layout;

/* Pixels in memory. */
typedef struct dctile_format {
    uint32_t width, height; /* 1 to DCTILE_MAX_SIDE */
    uint32_t depth;         /* bits per sample, 8 to 16 */
    dctile_layout layout;
} dctile_format;

/* What a frame's planes mean. */
typedef enum dctile_sampling {
    DCTILE_SAMPLING_NATIVE = 0, /* in options only: that of the input */
    DCTILE_SAMPLING_GRAY = 1,
    DCTILE_SAMPLING_RGB = 2,
    DCTILE_SAMPLING_444 = 3, /* Y'CbCr */
    DCTILE_SAMPLING_422 = 4,
    DCTILE_SAMPLING_420 = 5,
} dctile_sampling;

/* Pixels as coded. */
typedef struct dctile_shape {
    uint32_t width, height, depth;
    dctile_sampling sampling;
    uint32_t alpha; /* 0 or 1 */
} dctile_shape;

/* Where the planes lie. Any alignment and any pitch of at least a row's bytes will do; padding is
 * neither read nor written. Frame i of a batch has its plane p at data[p] + i * stride[p]. */
typedef struct dctile_pixels {
    void *data[4];
    size_t pitch[4];
    size_t stride[4];
} dctile_pixels;

/* Sample (x, y) of a component is at data[plane] + y * pitch[plane] + offset + x * step. Where
 * sample_bytes is 4, offset + x * step counts samples of 10 bits, three to a word from bit 0. */
typedef struct dctile_component {
    uint32_t plane, offset, step;
    uint32_t width, height;
} dctile_component;

typedef struct dctile_geometry {
    dctile_shape shape;
    uint32_t sample_bytes; /* 1 or 2, or 4 for words of three samples */
    uint32_t shift;        /* the unused low bits of a stored sample */
    uint32_t planes;
    uint32_t rows[4];
    size_t row_bytes[4];
    size_t bytes; /* of all planes without padding */
    uint32_t components;
    dctile_component component[4]; /* grey, or R G B, or Y' Cb Cr; then alpha */
} dctile_geometry;

/* Checks a format and says how its samples are arranged. */
DCTILE_API dctile_status dctile_describe(const dctile_format *format, dctile_geometry *geometry);

/* Planes one after another at `data`, without padding; frames of a batch follow likewise. */
DCTILE_API dctile_pixels dctile_packed_pixels(const dctile_geometry *geometry, void *data);

/* ---- Metadata ---- */

typedef enum dctile_range {
    DCTILE_RANGE_UNSPECIFIED = 0, /* converts as limited for Y'CbCr, and as full for grey */
    DCTILE_RANGE_LIMITED = 1,
    DCTILE_RANGE_FULL = 2,
} dctile_range;

typedef enum dctile_siting {
    DCTILE_SITING_UNSPECIFIED = 0, /* converts as centre for 4:2:0, and as left for 4:2:2 */
    DCTILE_SITING_CENTER = 1,      /* JPEG, MPEG-1 */
    DCTILE_SITING_LEFT = 2,        /* MPEG-2, H.264 */
    DCTILE_SITING_TOP_LEFT = 3,    /* PAL DV, BT.2020 */
} dctile_siting;

typedef enum dctile_interlacing {
    DCTILE_INTERLACING_UNSPECIFIED = 0,
    DCTILE_INTERLACING_PROGRESSIVE = 1,
    DCTILE_INTERLACING_TOP_FIRST = 2,
    DCTILE_INTERLACING_BOTTOM_FIRST = 3,
    DCTILE_INTERLACING_MIXED = 4,
} dctile_interlacing;

typedef struct dctile_ratio {
    uint32_t numerator, denominator; /* both 0, for unspecified, or neither */
} dctile_ratio;

typedef struct dctile_bytes {
    const uint8_t *data;
    size_t size;
} dctile_bytes;

/* As a matrix: Y', Cb and Cr are really G, B and R. */
#define DCTILE_MATRIX_IDENTITY 255

/* Travels with each frame. Zero means unspecified throughout. The codec applies range, matrix,
 * siting and interlacing when it converts between Y'CbCr and RGB, and never applies the rest. If
 * the transfer, the profile or gAMA says that the light is linear, shadows are coded more finely.
 */
typedef struct dctile_metadata {
    dctile_range range;
    dctile_siting siting;
    dctile_interlacing interlacing;
    /* ITU-T H.273 code points. Conversion knows matrices 1, 4, 5, 6, 7 and 9, and takes 0 and 2 as
     * dctile_assumed_matrix(). H.273's own matrix 0 is DCTILE_MATRIX_IDENTITY here. */
    uint8_t matrix, primaries, transfer;
    dctile_ratio frame_rate; /* frames per second */
    dctile_ratio aspect;     /* a pixel's width to its height */
    dctile_ratio time_base;  /* seconds per unit of the timestamp */
    dctile_bytes icc, exif;
    /* Ancillary PNG chunks such as gAMA, each as in a PNG file but without its CRC. */
    dctile_bytes png_chunks;
} dctile_metadata;

/* The matrix that players assume for Y'CbCr that names none: 1, BT.709, from 1280 columns or 577
 * rows, and otherwise 6, BT.601. */
DCTILE_API uint8_t dctile_assumed_matrix(uint32_t width, uint32_t height);

/* The orientation that Exif data states, 1 to 8, or 0 if it states none. */
DCTILE_API uint8_t dctile_exif_orientation(dctile_bytes exif);

/* ---- Pictures ---- */

/* The display that HDR was mastered on (SMPTE ST 2086), and the light of the content (CTA-861.3).
 * Either half may be all zeros, for unspecified. */
typedef struct dctile_hdr {
    uint16_t primaries[3][2], white[2];    /* x and y in 0.00002; red, green, blue */
    uint32_t max_luminance, min_luminance; /* this and the rest in 0.0001 cd/m^2 */
    uint32_t max_content, max_average;     /* MaxCLL and MaxFALL */
} dctile_hdr;

typedef struct dctile_timecode {
    uint8_t present;                         /* 0 or 1 */
    uint8_t hours, minutes, seconds, frames; /* below 24, 60, 60 and 256 */
    uint8_t drop_frame;                      /* 0 or 1 */
    uint16_t reserved;
} dctile_timecode;

/* One picture: its size, where it lies, and all that travels with it. In an array, the first
 * struct_size is the distance between the elements. */
typedef struct dctile_picture {
    size_t struct_size;
    dctile_format format;
    /* The start of each plane's top row, on the terms of dctile_pixels. */
    __extension__ union {
        const void *input[4]; /* to encode */
        void *output[4];      /* to decode into */
    };
    ptrdiff_t pitch[4]; /* negative where the rows lie from the bottom up */
    dctile_metadata metadata;
    int has_timestamp;
    int64_t timestamp;
    dctile_timecode timecode;
    /* These two are stored among the PNG chunks, as mDCV, cLLI and iTXt, in place of any such. */
    dctile_hdr hdr;
    dctile_bytes xmp; /* UTF-8; a packet that a PNG file had compressed stays in png_chunks alone */
    /* Nonzero: each sample stands for itself less 2^(depth - 1). It is stored there too, as pCAL.
     */
    int is_signed;
    uint32_t reserved;
} dctile_picture;

static inline dctile_picture dctile_picture_default(void) {
    dctile_picture picture;
    memset(&picture, 0, sizeof picture);
    picture.struct_size = sizeof picture;
    return picture;
}

/* Gives the bytes that the planes of a picture's format take without padding, or 0 if the format is
 * wrong. Unless `data` is NULL, it lays them out there one after another. */
DCTILE_API size_t dctile_place_picture(dctile_picture *picture, void *data);

/* ---- Results ---- */

/* What became of one frame. */
typedef struct dctile_result {
    uint64_t size;           /* the frame's bytes; see also DCTILE_ERROR_BUFFER and _BUDGET */
    int32_t status;          /* a dctile_status */
    uint32_t damaged_slices; /* decoding: among the slices that were needed */
    uint32_t damaged_top, damaged_bottom; /* rows from the first of those to past the last */
    uint64_t reserved;
} dctile_result;

/* ---- Encoding ---- */

typedef enum dctile_tune {
    DCTILE_TUNE_VISUAL = 0,
    DCTILE_TUNE_PSNR = 1,
} dctile_tune;

typedef enum dctile_pack {
    DCTILE_PACK_HUFFMAN = 0,
    /* zlib's deflate packs each stream where that is smaller. It runs on the host, so only in
     * dctile_encode(), and its bytes vary with zlib's version. */
    DCTILE_PACK_ZLIB = 1,
} dctile_pack;

/* As a quality: 90, or 100 under max_bytes or psnr. */
#define DCTILE_QUALITY_DEFAULT (-1.0F)

/* How the limits combine:
 * - Alpha is lossless unless lossy_alpha is set. Lossless planes are never degraded: they count
 *   against max_bytes, and if they overflow it the result is DCTILE_ERROR_BUDGET.
 * - With max_bytes the frame is coded at `quality` if that fits, and otherwise more coarsely.
 * - psnr replaces `quality`, and holds for the colour planes together, and for alpha on its own.
 *   With max_bytes too, the byte limit wins. psnr with lossless is DCTILE_ERROR_ARGUMENT.
 * - max_error replaces `quality` too, and combines with the others as lossless does. With lossless
 *   itself it is DCTILE_ERROR_ARGUMENT. */
typedef struct dctile_encode_options {
    size_t struct_size;
    float quality;      /* 0 to 100; about the fidelity of JPEG at the same number */
    float psnr;         /* a target in dB, or 0 */
    uint64_t max_bytes; /* a limit for each whole frame, or 0 */
    int lossless;
    int lossy_alpha;
    dctile_tune tune;
    int effort;      /* 1 (fastest) to 3 (smallest); default 2 */
    unsigned blocks; /* the sizes to choose from, such as 8 | 32; 0 leaves it to the effort */
    /* Codes RGB input as Y'CbCr with centred chroma, by the metadata's matrix and range where
     * those are given, and otherwise by dctile_assumed_matrix() at full range. Not with lossless.
     */
    dctile_sampling sampling;
    dctile_pack pack;
    int timestamps;           /* nonzero: each frame stores the timestamp of its controls */
    dctile_metadata metadata; /* copied by dctile_encode_setup() */
    /* The host memory that a CPU context may hold, with the bytes of the frames that it is coding;
     * 0 for no limit. Dense frames then run on fewer threads, and give the same bytes. It is passed
     * only where one frame on one thread needs more. */
    uint64_t max_memory;
    /* 16-bit words often hold scans or depths of fewer bits, so at depth 16 a quality counts
     * against the range that each frame really uses. Nonzero: it counts against all 16 bits. */
    int whole_range; /* Above 0, up to 65535: no colour sample will be further than this from the
                      * input, and alpha will be exact. That holds for a decode to the input's
                      * layout and depth. */
    uint32_t max_error;
    /* The height of a slice, which is what damage spoils: see DCTILE_SLICE_STEP. 0 gives
     * about 400,000 pixels a slice. It is lowered where a slice would pass 2^22 pixels. */
    uint32_t slice_rows;
    uint32_t reserved;
} dctile_encode_options;

static inline dctile_encode_options dctile_encode_options_default(void) {
    dctile_encode_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.quality = DCTILE_QUALITY_DEFAULT;
    options.effort = 2;
    return options;
}

/* Room for one coded frame. */
typedef struct dctile_buffer {
    void *data;
    size_t capacity;
} dctile_buffer;

/* The most bytes that a picture's frame takes. options may be NULL. Needs no context, nor planes.
 */
DCTILE_API dctile_status dctile_picture_bound(const dctile_picture *picture,
                                              const dctile_encode_options *options, size_t *bytes);

/* Codes `count` pictures (1 to 65535) of any formats, and returns when they are done. It needs no
 * set-up, and disturbs none. Metadata that a picture leaves unspecified is that of the options,
 * which may be NULL. The planes may lie on the host or, in a CUDA context, on the device. Picture i
 * goes to outputs[i], in host memory, and reports in results[i]; one that fails writes no output
 * and spoils no other. Returns the first status that is not DCTILE_OK. */
DCTILE_API dctile_status dctile_encode_pictures(dctile_context *context,
                                                const dctile_picture *pictures, size_t count,
                                                const dctile_encode_options *options,
                                                const dctile_buffer *outputs,
                                                dctile_result *results);

/* What may change from frame to frame without another set-up. */
typedef struct dctile_controls {
    int64_t timestamp;
    float quality; /* above 100 counts as 100; negative or NaN keeps the quality of the set-up */
    uint32_t reserved;
} dctile_controls;

/* The most bytes that any such frame takes. options may be NULL. Needs no context. */
DCTILE_API dctile_status dctile_encode_bound(const dctile_format *format,
                                             const dctile_encode_options *options, size_t *bytes);

/* The device memory that dctile_encode_setup() takes on CUDA. Needs no GPU. */
DCTILE_API dctile_status dctile_encode_workspace(const dctile_format *format,
                                                 const dctile_encode_options *options, size_t batch,
                                                 size_t *bytes);

/* Fixes the format and options (NULL for the defaults) of the frames to come, and allocates for up
 * to `batch` frames a call (1 to 65535). It may be called again, once earlier asynchronous encodes
 * have finished; graphs captured from those must not be replayed afterwards. */
DCTILE_API dctile_status dctile_encode_setup(dctile_context *context, const dctile_format *format,
                                             const dctile_encode_options *options, size_t batch);

/* Codes `count` frames and returns when they are done. Frame i takes controls[i] (controls may be
 * NULL), goes to output + i * capacity and reports in results[i]. Returns the first status that is
 * not DCTILE_OK. The pixels may lie on the host or, in a CUDA context, on the device; the rest is
 * host memory. A frame that fails writes no output. */
DCTILE_API dctile_status dctile_encode(dctile_context *context, const dctile_pixels *pixels,
                                       const dctile_controls *controls, size_t count, void *output,
                                       size_t capacity, dctile_result *results);

/* Enqueues the same work on `stream`, a cudaStream_t, and returns. It neither waits nor allocates,
 * and can be captured in a CUDA graph. The planes, controls, output and results lie in device or
 * pinned host memory, and are read and written in stream order. The return value covers the
 * arguments and the launches; each frame's own status arrives in its result.
 * A context's encodes share one workspace, so they must be ordered among themselves: keep them on
 * one stream, or open a context for each stream. The same holds for its decodes. */
DCTILE_API dctile_status dctile_encode_async(dctile_context *context, const dctile_pixels *pixels,
                                             const dctile_controls *controls, size_t count,
                                             void *output, size_t capacity, dctile_result *results,
                                             void *stream);

/* ---- Reading headers: no context, no GPU, no allocation ---- */

/* From the first DCTILE_PEEK_SIZE bytes of a frame, the sizes of its header and of the whole. No
 * checksum has vouched for them yet: pass the header to dctile_read_info() before you allocate for
 * the frame. The header is at most 3 * DCTILE_MAX_METADATA + 65536 bytes. */
DCTILE_API dctile_status dctile_peek(const void *data, size_t size, size_t *header_size,
                                     uint64_t *frame_size);

typedef struct dctile_info {
    size_t struct_size;
    uint64_t frame_size;
    dctile_shape shape;
    /* The usual layout for the shape: grey and RGB interleaved, Y'CbCr planar. */
    dctile_format format;
    uint32_t slices, slice_rows;
    int lossless;       /* every plane is */
    int lossless_alpha; /* there is alpha, and it is lossless */
    int filtered;       /* a filter runs after the inverse transform */
    int indexed;        /* dctile_decode_async() takes this frame */
    float step; /* the quantiser's step in sample values, which tiles may scale; 0 if lossless */
    int has_timestamp;
    int64_t timestamp;
    dctile_metadata metadata; /* its bytes point into the data given */
    uint32_t version;         /* of the format */
    uint32_t max_error;       /* the bound that the frame was coded with, or 0 */
    int is_signed;            /* as in dctile_picture */
    uint32_t reserved;
} dctile_info;

static inline dctile_info dctile_info_default(void) {
    dctile_info info;
    memset(&info, 0, sizeof info);
    info.struct_size = sizeof info;
    return info;
}

/* Checks the header at `data` and describes its frame. Only the header need be present. */
DCTILE_API dctile_status dctile_read_info(const void *data, size_t size, dctile_info *info);

/* Checks the header at `data` and says where its slices belong, as a sender needs to know who cuts
 * the frame into packets. Slice s is the bytes from offsets[s] to before offsets[s + 1], so the
 * first offset is the header's size and the last is the frame's. `count` is the room in offsets[]:
 * with less than dctile_info's slices + 1, nothing is written and the status is
 * DCTILE_ERROR_BUFFER. Only the header need be present. */
DCTILE_API dctile_status dctile_locate_slices(const void *data, size_t size, uint64_t *offsets,
                                              size_t count);

/* A search for the next frame after damage. Start from zeros, and keep one for a whole stream. */
typedef struct dctile_search {
    size_t at, end;  /* set these: a frame may begin from `at` to before `end`, at most the size */
    size_t needed;   /* after DCTILE_ERROR_TRUNCATED, the size that would tell more */
    uint64_t wasted; /* the library's: it keeps the time linear, however many headers are false */
} dctile_search;

/* Moves search->at on to the first header that dctile_read_info() accepts, or to the end with
 * DCTILE_ERROR_NOT_DCTILE. It stops with DCTILE_ERROR_TRUNCATED where the data ends inside what may
 * be a header: call again with more data or, if there is none, from the next byte. */
DCTILE_API dctile_status dctile_find_frame(const void *data, size_t size, dctile_search *search);

/* How many frames a stretch of `size` bytes without a good header stands for, so that later frames
 * keep their numbers and times. `start` is its first DCTILE_PEEK_SIZE bytes, or as many as there
 * are. `before` and `after` are the frames beside it, or NULL. Their timestamps decide if they can,
 * then a length that has survived in `start`; otherwise it is an estimate from their sizes. */
DCTILE_API uint64_t dctile_count_lost(const dctile_info *before, const dctile_info *after,
                                      dctile_bytes start, uint64_t size);

/* ---- Whole frames, without decoding them: no context, no GPU ---- */

/* Checks that the frame at `data` is whole, and all of its checksums. */
DCTILE_API dctile_status dctile_check_frame(const void *data, size_t size);

/* How far a frame reaches whose bytes may have been repeated or moved. It gives DCTILE_OK if it
 * finds the end of every slice, which is quick if none has moved, and otherwise
 * DCTILE_ERROR_TRUNCATED: more data may then help, up to twice the frame's size. *extent is where
 * the last one found ends. It checks only the header's checksum. */
DCTILE_API dctile_status dctile_frame_extent(const void *data, size_t size, size_t *extent);

/* Copies the frame at `data` with the metadata, timestamp, timecode, HDR data, XMP and sign of
 * `tags` in place of its own. The format and planes of `tags` are not read, and the slices are
 * copied as they are, as far as they are there. *written is the new size, also after
 * DCTILE_ERROR_BUFFER. The output must not overlap the frame. */
DCTILE_API dctile_status dctile_retag(const void *data, size_t size, const dctile_picture *tags,
                                      const dctile_buffer *output, size_t *written);

/* ---- Decoding ---- */

typedef struct dctile_region {
    uint32_t x, y, width, height;
} dctile_region;

typedef struct dctile_decode_options {
    size_t struct_size;
    /* 0 for the shape's usual layout. Any frame decodes to any layout. Alpha is dropped, or filled
     * in as opaque, to suit. Between grey, RGB and Y'CbCr the output gets the usual range, which is
     * limited for Y'CbCr; dctile_decoded_metadata() gives that, the matrix and the siting. */
    dctile_layout layout;
    /* 1, 2, 4 or 8: divide the size by this, rounding up. Default 1. Colour is weighted by alpha,
     * for which a frame with alpha is first decoded at full size. */
    uint32_t scale;
    /* The part to decode, in pixels after scaling; all zero for the whole. In a subsampled layout
     * it must begin on a chroma sample, and in interlaced 4:2:0 on one of the top field. The output
     * equals the crop of a whole decode. */
    dctile_region region;
    /* Nonzero: fill damaged slices with opaque mid-grey and give DCTILE_CONCEALED. Slices that are
     * whole are found even where bytes before them were lost, repeated or moved, within twice the
     * frame's size. Without it, the pixels are unspecified after an error. */
    int conceal;
    uint64_t max_pixels; /* larger frames are refused; default DCTILE_DEFAULT_MAX_PIXELS */
    uint64_t max_memory; /* as for encoding, but neither the input nor the output counts */
    uint32_t depth;      /* of the output; 0 for the frame's, or the nearest that the layout has */
    dctile_range range; /* to convert the output to; 0 for the frame's, or the usual one as above */
    /* Nonzero: concealment leaves the rows of damaged slices as they are in the output, which may
     * hold the frame before. Not for a tensor. */
    int keep_damaged;
    uint32_t reserved;
} dctile_decode_options;

static inline dctile_decode_options dctile_decode_options_default(void) {
    dctile_decode_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.scale = 1;
    options.max_pixels = DCTILE_DEFAULT_MAX_PIXELS;
    return options;
}

/* Checks the options (NULL for the defaults) against a shape, the pixel limit included, and gives
 * the format that decoding writes. Needs no context. */
DCTILE_API dctile_status dctile_decode_format(const dctile_shape *shape,
                                              const dctile_decode_options *options,
                                              dctile_format *format);

/* The frame's metadata as it holds for the pixels that these options (NULL for the defaults) give.
 * Y'CbCr gets the matrix that conversion would use, since a part or a smaller picture may suggest
 * another. A smaller scale blends the fields and
 * centres the chroma, and a region that begins on an odd row swaps the fields. */
DCTILE_API dctile_status dctile_decoded_metadata(const dctile_info *info,
                                                 const dctile_decode_options *options,
                                                 dctile_metadata *metadata);

/* Checks the header at `data`, and sets the format and the metadata of the picture that these
 * options (NULL for the defaults) would give. The planes stay as they are. Only the header need be
 * present, and the picture's bytes of metadata point into it. Needs no context. */
DCTILE_API dctile_status dctile_read_picture(const void *data, size_t size,
                                             const dctile_decode_options *options,
                                             dctile_picture *picture);

/* Decodes `count` frames (1 to 65535) of any shapes, and returns when they are done. Each of
 * frames[] begins with a frame in host memory, which goes to the planes of its picture, on the host
 * or, in a CUDA context, on the device. The picture's layout and depth replace those of the
 * options. If the frame, after any scale and region, is not of the picture's size, its result is
 * DCTILE_ERROR_SHAPE and nothing is written. A frame that decodes sets the metadata as
 * dctile_read_picture() does, and one that fails spoils no other. results may be NULL. Returns the
 * first error, or else DCTILE_CONCEALED if any frame was. It needs no set-up, and disturbs none. */
DCTILE_API dctile_status dctile_decode_pictures(dctile_context *context, const dctile_bytes *frames,
                                                size_t count, const dctile_decode_options *options,
                                                dctile_picture *pictures, dctile_result *results);

/* The same for frames of one shape. `pixels` must have room for the format that
 * dctile_decode_format() gives for the first frame. If a plane would run past a stride that is not
 * 0, or into another plane, the status is DCTILE_ERROR_BUFFER. If the first header is wrong, the
 * next good one stands for it, provided that the strides show that it fits. */
DCTILE_API dctile_status dctile_decode(dctile_context *context, const dctile_bytes *frames,
                                       size_t count, const dctile_decode_options *options,
                                       const dctile_pixels *pixels, dctile_result *results);

/* The device memory that dctile_decode_setup() takes. A blocking call that no set-up covers takes
 * as much of its own. Needs no GPU. */
DCTILE_API dctile_status dctile_decode_workspace(const dctile_shape *shape, size_t batch,
                                                 size_t *bytes);

/* Prepares dctile_decode_async() for up to `batch` frames a call (1 to 65535), all of this shape.
 * It may be called again, on the same terms as dctile_encode_setup(). */
DCTILE_API dctile_status dctile_decode_setup(dctile_context *context, const dctile_shape *shape,
                                             size_t batch);

/* Enqueues the decoding of `count` frames, on the terms of dctile_encode_async(). With `offsets`
 * NULL, frame i lies within the `capacity` bytes at input + i * capacity, as dctile_encode_async()
 * leaves it. Otherwise it begins at input + offsets[i], and `capacity` is the size of all of
 * `input`. The input, offsets, planes and results lie in device or pinned host memory. The device
 * checks each header; the options are read during the call. */
DCTILE_API dctile_status dctile_decode_async(dctile_context *context, const void *input,
                                             size_t capacity, const uint64_t *offsets, size_t count,
                                             const dctile_decode_options *options,
                                             const dctile_pixels *pixels, dctile_result *results,
                                             void *stream);

/* ---- Frames of any sizes to one tensor ---- */

typedef enum dctile_type {
    DCTILE_TYPE_UINT8 = 1,
    DCTILE_TYPE_UINT16 = 2,
    DCTILE_TYPE_FLOAT16 = 3,
    DCTILE_TYPE_BFLOAT16 = 4,
    DCTILE_TYPE_FLOAT32 = 5,
} dctile_type;

/* Pictures of one size, one after another without gaps. The layout of the decode options gives the
 * channels: one from DCTILE_LAYOUT_GRAY to _BGRA, or 0 for RGB. For DCTILE_TYPE_UINT16 their depth
 * gives the bits, or 0 for 16. Their scale, region and range must have the defaults. */
typedef struct dctile_tensor {
    size_t struct_size;
    void *data;             /* aligned for its type */
    uint32_t width, height; /* 1 to DCTILE_MAX_SIDE */
    dctile_type type;       /* default DCTILE_TYPE_UINT8 */
    int channels_first; /* nonzero: (picture, channel, row, column). Otherwise channel is last */
    /* A float is (sample / (2^depth - 1) - mean) / std, by channel in the layout's order. The
     * defaults are 0 and 1, which integers must keep. */
    float mean[4], std[4];
} dctile_tensor;

static inline dctile_tensor dctile_tensor_default(void) {
    dctile_tensor tensor;
    memset(&tensor, 0, sizeof tensor);
    tensor.struct_size = sizeof tensor;
    tensor.type = DCTILE_TYPE_UINT8;
    tensor.std[0] = tensor.std[1] = tensor.std[2] = tensor.std[3] = 1;
    return tensor;
}

/* What to take of a frame. It is turned upright, cropped, resized, and then flipped. */
typedef struct dctile_crop {
    dctile_region region; /* in the upright picture; all zero for the whole */
    uint32_t flip;        /* nonzero: swap left and right */
    uint32_t orientation; /* as dctile_exif_orientation() gives it; 0 and 1 turn nothing */
} dctile_crop;

/* Decodes `count` frames of any shapes on the terms of dctile_decode_pictures(), and only the tiles
 * that their crops need. Frame i takes crops[i] (crops may be NULL) and becomes picture i of the
 * tensor, which is unspecified if the frame fails.
 *
 * Resizing is bilinear, and antialiased where it reduces. Colour is weighted by any alpha that the
 * tensor keeps. A crop of the tensor's own size has the samples that any other decode gives. Every
 * back end gives the same bits. */
DCTILE_API dctile_status dctile_decode_tensor(dctile_context *context, const dctile_bytes *frames,
                                              const dctile_crop *crops, size_t count,
                                              const dctile_decode_options *options,
                                              const dctile_tensor *tensor, dctile_result *results);

/* ---- Pictures of any sizes on the caller's stream ----
 *
 * These enqueue the work of their blocking namesakes on `stream`, a cudaStream_t, in a number of
 * launches that does not grow with the count. The arrays and structs are read during the call. The
 * planes, frames, outputs, tensor and results lie in device or pinned host memory, and are read and
 * written in stream order. The return value covers the call as a whole; whatever is wrong with one
 * picture arrives in its result.
 *
 * They allocate no device memory, and wait only if the stream has yet to begin four earlier calls.
 * A CUDA graph can capture them, and each captured call keeps a little pinned memory until the next
 * set-up. As with dctile_encode_async(), a context's encodes must be ordered among themselves, and
 * so must its decodes. */

/* These two allocate for calls of up to `count` pictures (1 to 65535) and `pixels` in all, where
 * each side of a frame counts as rounded up to DCTILE_TILE_SIDE. A call beyond that gives
 * DCTILE_ERROR_SETUP. For each pixel they take about 30 bytes of device memory to encode and 27 to
 * decode. They may be called again on the terms of dctile_encode_setup().
 *
 * `metadata` is the bytes of ICC profiles, Exif, PNG chunks and XMP that all pictures of a call
 * carry. Of the options, which may be NULL, it matters whether they have a byte limit or a PSNR
 * target: later calls may have those only if these do. */
DCTILE_API dctile_status dctile_encode_pictures_setup(dctile_context *context, size_t count,
                                                      uint64_t pixels, size_t metadata,
                                                      const dctile_encode_options *options);
DCTILE_API dctile_status dctile_decode_pictures_setup(dctile_context *context, size_t count,
                                                      uint64_t pixels);

DCTILE_API dctile_status dctile_encode_pictures_async(dctile_context *context,
                                                      const dctile_picture *pictures, size_t count,
                                                      const dctile_encode_options *options,
                                                      const dctile_buffer *outputs,
                                                      dctile_result *results, void *stream);

/* The host never sees these frames, so shapes[i] says what frame i is. The device checks that, and
 * reports another as DCTILE_ERROR_SHAPE. A frame's size may include room after it. */
DCTILE_API dctile_status dctile_decode_pictures_async(dctile_context *context,
                                                      const dctile_bytes *frames,
                                                      const dctile_shape *shapes, size_t count,
                                                      const dctile_decode_options *options,
                                                      const dctile_picture *pictures,
                                                      dctile_result *results, void *stream);

DCTILE_API dctile_status dctile_decode_tensor_async(
    dctile_context *context, const dctile_bytes *frames, const dctile_shape *shapes,
    const dctile_crop *crops, size_t count, const dctile_decode_options *options,
    const dctile_tensor *tensor, dctile_result *results, void *stream);

/* ---- How a frame was coded: no context, no GPU ---- */

/* One tile of one plane. */
typedef struct dctile_tile {
    size_t struct_size; /* set by the library: a later member is there only if this covers it */
    uint32_t plane;     /* luma, grey or RGB's main axis; the other two, if any; then alpha */
    dctile_region area; /* in the plane's own samples; DCTILE_TILE_SIDE a side but at the edges */
    /* The side of the DCT blocks in each quarter, by rows: 8, 16, or 32 in all four. 0 in a
     * tile that has no DCT. */
    uint32_t block[4];
    /* Its Huffman codes and raw bits. Headers, code tables, indexes and checksums belong to no
     * tile. A stream that zlib packed is shared evenly among its symbols. */
    uint32_t bits;
    uint32_t colours; /* in the tile's palette, or 0 if it has none */
    uint32_t fields;  /* 1 if its even and odd rows were coded apart */
} dctile_tile;

/* The tile lasts only for the call. */
typedef void dctile_tile_visitor(const dctile_tile *tile, void *user);

/* Calls `visit` for each tile of the frame at `data`, in host memory: slice by slice, in a slice
 * plane by plane, and in a plane by rows. It passes over damaged and missing slices, and returns
 * the status of the first. It holds one slice in memory, and applies no limit on pixels. */
DCTILE_API dctile_status dctile_read_tiles(const void *data, size_t size,
                                           dctile_tile_visitor *visit, void *user);

/* ---- The transform on its own ---- */

/* Planes of floats. Pitch and stride are in bytes and multiples of 4; plane i is at
 * data + i * stride. */
typedef struct dctile_floats {
    float *data;
    size_t pitch, stride;
} dctile_floats;

/* The orthonormal two-dimensional DCT-II of each block, or its inverse. Coefficient (u, v) of a
 * block lies u to the right of its corner and v below. The sample planes are width by height. The
 * coefficient planes are that size rounded up to whole blocks, which the forward transform fills by
 * repeating the last sample. */
typedef struct dctile_transform_options {
    size_t struct_size;
    uint32_t width, height; /* 1 to DCTILE_MAX_SIDE */
    uint32_t planes;        /* default 1 */
    uint32_t block;         /* 8, 16 or 32; default 8 */
    int inverse;
    /* NULL, or block * block factors by rows, in the same kind of memory as the planes. They
     * multiply the coefficients of every block: after the forward transform, before the inverse. */
    const float *weights;
} dctile_transform_options;

static inline dctile_transform_options dctile_transform_options_default(void) {
    dctile_transform_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.planes = 1;
    options.block = 8;
    return options;
}

/* Transforms planes in host memory. The output may be the input itself, with the same pitch and
 * stride, if it has room for whole blocks; otherwise the two must not overlap. */
DCTILE_API dctile_status dctile_transform(dctile_context *context,
                                          const dctile_transform_options *options,
                                          const dctile_floats *input, const dctile_floats *output);

/* Enqueues the same on `stream`, for device or pinned host memory. It needs no set-up. */
DCTILE_API dctile_status dctile_transform_async(dctile_context *context,
                                                const dctile_transform_options *options,
                                                const dctile_floats *input,
                                                const dctile_floats *output, void *stream);

#ifdef __cplusplus
}
#endif

#endif
