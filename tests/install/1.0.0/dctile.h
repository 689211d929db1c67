/* The declarations of release 1.0.0's header, for old_program.c. They must never change. */
#ifndef DCTILE_H
#define DCTILE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DCTILE_API __attribute__((visibility("default")))

#define DCTILE_FORMAT_VERSION 1
#define DCTILE_MAX_SIDE 65535
#define DCTILE_TILE_SIDE 32
#define DCTILE_DEFAULT_MAX_PIXELS ((uint64_t)1 << 30)
#define DCTILE_MAX_METADATA ((size_t)1 << 22)
#define DCTILE_MAGIC "DCTI"
#define DCTILE_PEEK_SIZE 16

typedef enum dctile_status {
    DCTILE_OK = 0,
    DCTILE_CONCEALED = 1,
    DCTILE_ERROR_ARGUMENT = 2,
    DCTILE_ERROR_LAYOUT = 3,
    DCTILE_ERROR_REGION = 4,
    DCTILE_ERROR_MEMORY = 5,
    DCTILE_ERROR_BUFFER = 6,
    DCTILE_ERROR_BUDGET = 7,
    DCTILE_ERROR_PSNR = 8,
    DCTILE_ERROR_NOT_DCTILE = 9,
    DCTILE_ERROR_VERSION = 10,
    DCTILE_ERROR_TRUNCATED = 11,
    DCTILE_ERROR_CHECKSUM = 12,
    DCTILE_ERROR_CORRUPT = 13,
    DCTILE_ERROR_LIMIT = 14,
    DCTILE_ERROR_SHAPE = 15,
    DCTILE_ERROR_UNINDEXED = 16,
    DCTILE_ERROR_SETUP = 17,
    DCTILE_ERROR_NO_CUDA = 18,
    DCTILE_ERROR_POINTER = 19,
    DCTILE_ERROR_CUDA = 20,
} dctile_status;

DCTILE_API const char *dctile_status_text(dctile_status status);

DCTILE_API const char *dctile_version(void);

typedef enum dctile_backend {
    DCTILE_BACKEND_AUTO = 0,
    DCTILE_BACKEND_CUDA = 1,
    DCTILE_BACKEND_CPU = 2,
    DCTILE_BACKEND_REFERENCE = 3,
} dctile_backend;

typedef struct dctile_context_options {
    size_t struct_size;
    dctile_backend backend;
    int device;
    int threads;
    int profile;
} dctile_context_options;

static inline dctile_context_options dctile_context_options_default(void) {
    dctile_context_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.device = -1;
    return options;
}

typedef struct dctile_context dctile_context;

DCTILE_API dctile_status dctile_open(const dctile_context_options *options,
                                     dctile_context **context);

DCTILE_API void dctile_close(dctile_context *context);

DCTILE_API dctile_backend dctile_context_backend(const dctile_context *context);

DCTILE_API int dctile_device_count(void);

DCTILE_API dctile_status dctile_device_name(int device, char *name, size_t size);

DCTILE_API dctile_status dctile_host_alloc(dctile_context *context, size_t size, void **memory);

DCTILE_API void dctile_host_free(dctile_context *context, void *memory);

typedef struct dctile_stage_time {
    const char *name;
    double seconds;
} dctile_stage_time;

DCTILE_API size_t dctile_stage_times(dctile_context *context, dctile_stage_time *times,
                                     size_t capacity);

typedef enum dctile_layout {
    DCTILE_LAYOUT_GRAY = 1,
    DCTILE_LAYOUT_GRAY_ALPHA = 2,
    DCTILE_LAYOUT_RGB = 3,
    DCTILE_LAYOUT_BGR = 4,
    DCTILE_LAYOUT_RGBA = 5,
    DCTILE_LAYOUT_BGRA = 6,
    DCTILE_LAYOUT_RGB_PLANAR = 7,
    DCTILE_LAYOUT_RGBA_PLANAR = 8,
    DCTILE_LAYOUT_YUV420 = 9,
    DCTILE_LAYOUT_YUV422 = 10,
    DCTILE_LAYOUT_YUV444 = 11,
    DCTILE_LAYOUT_YUVA420 = 12,
    DCTILE_LAYOUT_YUVA422 = 13,
    DCTILE_LAYOUT_YUVA444 = 14,
    DCTILE_LAYOUT_NV12 = 15,
    DCTILE_LAYOUT_NV16 = 16,
    DCTILE_LAYOUT_P010 = 17,
    DCTILE_LAYOUT_P210 = 18,
    DCTILE_LAYOUT_UYVY = 19,
    DCTILE_LAYOUT_YUYV = 20,
} dctile_layout;

typedef struct dctile_format {
    uint32_t width, height;
    uint32_t depth;
    dctile_layout layout;
} dctile_format;

typedef enum dctile_sampling {
    DCTILE_SAMPLING_NATIVE = 0,
    DCTILE_SAMPLING_GRAY = 1,
    DCTILE_SAMPLING_RGB = 2,
    DCTILE_SAMPLING_444 = 3,
    DCTILE_SAMPLING_422 = 4,
    DCTILE_SAMPLING_420 = 5,
} dctile_sampling;

typedef struct dctile_shape {
    uint32_t width, height, depth;
    dctile_sampling sampling;
    uint32_t alpha;
} dctile_shape;

typedef struct dctile_pixels {
    void *data[4];
    size_t pitch[4];
    size_t stride[4];
} dctile_pixels;

typedef struct dctile_component {
    uint32_t plane, offset, step;
    uint32_t width, height;
} dctile_component;

typedef struct dctile_geometry {
    dctile_shape shape;
    uint32_t sample_bytes;
    uint32_t shift;
    uint32_t planes;
    uint32_t rows[4];
    size_t row_bytes[4];
    size_t bytes;
    uint32_t components;
    dctile_component component[4];
} dctile_geometry;

DCTILE_API dctile_status dctile_describe(const dctile_format *format, dctile_geometry *geometry);

DCTILE_API dctile_pixels dctile_packed_pixels(const dctile_geometry *geometry, void *data);

typedef enum dctile_range {
    DCTILE_RANGE_UNSPECIFIED = 0,
    DCTILE_RANGE_LIMITED = 1,
    DCTILE_RANGE_FULL = 2,
} dctile_range;

typedef enum dctile_siting {
    DCTILE_SITING_UNSPECIFIED = 0,
    DCTILE_SITING_CENTER = 1,
    DCTILE_SITING_LEFT = 2,
    DCTILE_SITING_TOP_LEFT = 3,
} dctile_siting;

typedef enum dctile_interlacing {
    DCTILE_INTERLACING_UNSPECIFIED = 0,
    DCTILE_INTERLACING_PROGRESSIVE = 1,
    DCTILE_INTERLACING_TOP_FIRST = 2,
    DCTILE_INTERLACING_BOTTOM_FIRST = 3,
    DCTILE_INTERLACING_MIXED = 4,
} dctile_interlacing;

typedef struct dctile_ratio {
    uint32_t numerator, denominator;
} dctile_ratio;

typedef struct dctile_bytes {
    const uint8_t *data;
    size_t size;
} dctile_bytes;

typedef struct dctile_metadata {
    dctile_range range;
    dctile_siting siting;
    dctile_interlacing interlacing;
    uint8_t matrix, primaries, transfer;
    dctile_ratio frame_rate;
    dctile_ratio aspect;
    dctile_ratio time_base;
    dctile_bytes icc, exif;
    dctile_bytes png_chunks;
} dctile_metadata;

typedef struct dctile_result {
    uint64_t size;
    int32_t status;
    uint32_t damaged_slices;
    uint32_t damaged_top, damaged_bottom;
    uint64_t reserved;
} dctile_result;

typedef enum dctile_tune {
    DCTILE_TUNE_VISUAL = 0,
    DCTILE_TUNE_PSNR = 1,
} dctile_tune;

typedef enum dctile_pack {
    DCTILE_PACK_HUFFMAN = 0,
    DCTILE_PACK_ZLIB = 1,
} dctile_pack;

#define DCTILE_QUALITY_DEFAULT (-1.0F)

typedef struct dctile_encode_options {
    size_t struct_size;
    float quality;
    float psnr;
    uint64_t max_bytes;
    int lossless;
    int lossy_alpha;
    dctile_tune tune;
    int effort;
    unsigned blocks;
    dctile_sampling sampling;
    dctile_pack pack;
    int timestamps;
    dctile_metadata metadata;
    uint64_t max_memory;
} dctile_encode_options;

static inline dctile_encode_options dctile_encode_options_default(void) {
    dctile_encode_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.quality = DCTILE_QUALITY_DEFAULT;
    options.effort = 2;
    return options;
}

typedef struct dctile_controls {
    int64_t timestamp;
    float quality;
    uint32_t reserved;
} dctile_controls;

DCTILE_API dctile_status dctile_encode_bound(const dctile_format *format,
                                             const dctile_encode_options *options, size_t *bytes);

DCTILE_API dctile_status dctile_encode_workspace(const dctile_format *format,
                                                 const dctile_encode_options *options, size_t batch,
                                                 size_t *bytes);

DCTILE_API dctile_status dctile_encode_setup(dctile_context *context, const dctile_format *format,
                                             const dctile_encode_options *options, size_t batch);

DCTILE_API dctile_status dctile_encode(dctile_context *context, const dctile_pixels *pixels,
                                       const dctile_controls *controls, size_t count, void *output,
                                       size_t capacity, dctile_result *results);

DCTILE_API dctile_status dctile_encode_async(dctile_context *context, const dctile_pixels *pixels,
                                             const dctile_controls *controls, size_t count,
                                             void *output, size_t capacity, dctile_result *results,
                                             void *stream);

DCTILE_API dctile_status dctile_peek(const void *data, size_t size, size_t *header_size,
                                     uint64_t *frame_size);

typedef struct dctile_info {
    size_t struct_size;
    uint64_t frame_size;
    dctile_shape shape;
    dctile_format format;
    uint32_t slices, slice_rows;
    int lossless;
    int lossless_alpha;
    int filtered;
    int indexed;
    float step;
    int has_timestamp;
    int64_t timestamp;
    dctile_metadata metadata;
} dctile_info;

static inline dctile_info dctile_info_default(void) {
    dctile_info info;
    memset(&info, 0, sizeof info);
    info.struct_size = sizeof info;
    return info;
}

DCTILE_API dctile_status dctile_read_info(const void *data, size_t size, dctile_info *info);

typedef struct dctile_search {
    size_t at, end;
    size_t needed;
    uint64_t wasted;
} dctile_search;

DCTILE_API dctile_status dctile_find_frame(const void *data, size_t size, dctile_search *search);

typedef struct dctile_region {
    uint32_t x, y, width, height;
} dctile_region;

typedef struct dctile_decode_options {
    size_t struct_size;
    dctile_layout layout;
    uint32_t scale;
    dctile_region region;
    int conceal;
    uint64_t max_pixels;
    uint64_t max_memory;
} dctile_decode_options;

static inline dctile_decode_options dctile_decode_options_default(void) {
    dctile_decode_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.scale = 1;
    options.max_pixels = DCTILE_DEFAULT_MAX_PIXELS;
    return options;
}

DCTILE_API dctile_status dctile_decode_format(const dctile_shape *shape,
                                              const dctile_decode_options *options,
                                              dctile_format *format);

DCTILE_API dctile_status dctile_decode(dctile_context *context, const dctile_bytes *frames,
                                       size_t count, const dctile_decode_options *options,
                                       const dctile_pixels *pixels, dctile_result *results);

DCTILE_API dctile_status dctile_decode_workspace(const dctile_shape *shape, size_t batch,
                                                 size_t *bytes);

DCTILE_API dctile_status dctile_decode_setup(dctile_context *context, const dctile_shape *shape,
                                             size_t batch);

DCTILE_API dctile_status dctile_decode_async(dctile_context *context, const void *input,
                                             size_t capacity, const uint64_t *offsets, size_t count,
                                             const dctile_decode_options *options,
                                             const dctile_pixels *pixels, dctile_result *results,
                                             void *stream);

typedef struct dctile_tile {
    size_t struct_size;
    uint32_t plane;
    dctile_region area;
    uint32_t block[4];
    uint32_t bits;
} dctile_tile;

typedef void dctile_tile_visitor(const dctile_tile *tile, void *user);

DCTILE_API dctile_status dctile_read_tiles(const void *data, size_t size,
                                           dctile_tile_visitor *visit, void *user);

typedef struct dctile_floats {
    float *data;
    size_t pitch, stride;
} dctile_floats;

typedef struct dctile_transform_options {
    size_t struct_size;
    uint32_t width, height;
    uint32_t planes;
    uint32_t block;
    int inverse;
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

DCTILE_API dctile_status dctile_transform(dctile_context *context,
                                          const dctile_transform_options *options,
                                          const dctile_floats *input, const dctile_floats *output);

DCTILE_API dctile_status dctile_transform_async(dctile_context *context,
                                                const dctile_transform_options *options,
                                                const dctile_floats *input,
                                                const dctile_floats *output, void *stream);

#ifdef __cplusplus
}
#endif

#endif
