/* nvJPEG2000 as a peer, with the high-throughput block coder of HTJ2K. It has no target for the
 * PSNR there, so the benchmark searches for its step. The settings are the sizes of its code
 * blocks. */
#include <math.h>
#include <nvjpeg2k.h>

#include "device.h"
#include "peers.h"

enum {
    COMPONENTS = 3,
    RESOLUTIONS = 6, /* five levels of wavelets, as is usual */
};

static const uint32_t block_sides[] = {64, 32};

typedef struct coder {
    const frame *source;
    cudaStream_t stream;
    nvjpeg2kEncoder_t encoder;
    nvjpeg2kEncodeState_t encoding;
    nvjpeg2kEncodeParams_t encode_parameters;
    nvjpeg2kHandle_t decoder;
    nvjpeg2kDecodeState_t decoding;
    nvjpeg2kDecodeParams_t decode_parameters;
    nvjpeg2kStream_t parsed;
    void *file; /* pinned */
} coder;

/* The library's picture, with the arrays that it points at. */
typedef struct picture_planes {
    nvjpeg2kImage_t image;
    dctile_pixels pixels;
    size_t pitches[COMPONENTS];
} picture_planes;

static nvjpeg2kImage_t *image_at(const coder *self, void *data, picture_planes *own) {
    own->pixels = dctile_packed_pixels(&self->source->geometry, data);
    for (int c = 0; c < COMPONENTS; c++)
        own->pitches[c] = (size_t)own->pixels.pitch[c];
    own->image = (nvjpeg2kImage_t){own->pixels.data, own->pitches, NVJPEG2K_UINT8, COMPONENTS};
    return &own->image;
}

static void close_coder(void *state) {
    coder *self = state;
    TRY(nvjpeg2kStreamDestroy(self->parsed));
    TRY(nvjpeg2kDecodeParamsDestroy(self->decode_parameters));
    TRY(nvjpeg2kDecodeStateDestroy(self->decoding));
    TRY(nvjpeg2kDestroy(self->decoder));
    TRY(nvjpeg2kEncodeParamsDestroy(self->encode_parameters));
    TRY(nvjpeg2kEncodeStateDestroy(self->encoding));
    TRY(nvjpeg2kEncoderDestroy(self->encoder));
    CUDA(cudaFreeHost(self->file));
    free(self);
}

static bool configure(const coder *self, uint32_t block_side, double quality) {
    const dctile_geometry *geometry = &self->source->geometry;
    const bool rgb = geometry->planes == 1;
    const nvjpeg2kImageFormat_t format = rgb ? NVJPEG2K_FORMAT_INTERLEAVED : NVJPEG2K_FORMAT_PLANAR;
    nvjpeg2kImageComponentInfo_t components[COMPONENTS];
    for (int c = 0; c < COMPONENTS; c++)
        components[c] = (nvjpeg2kImageComponentInfo_t){geometry->component[c].width,
                                                       geometry->component[c].height, 8, 0};
    nvjpeg2kEncodeConfig_t config = {.stream_type = NVJPEG2K_STREAM_J2K,
                                     .color_space =
                                         rgb ? NVJPEG2K_COLORSPACE_SRGB : NVJPEG2K_COLORSPACE_SYCC,
                                     .rsiz = NVJPEG2K_RSIZ_HT,
                                     .image_width = geometry->shape.width,
                                     .image_height = geometry->shape.height,
                                     .num_components = COMPONENTS,
                                     .image_comp_info = components,
                                     .num_layers = 1,
                                     .mct_mode = rgb,
                                     .num_resolutions = RESOLUTIONS,
                                     .code_block_w = block_side,
                                     .code_block_h = block_side,
                                     .encode_modes = NVJPEG2K_MODE_HT,
                                     .irreversible = 1};
    /* The step is 1/4 at quality 100, and doubles with every 10 points less. */
    const double step = exp2((80 - quality) / 10);
    return TRY(nvjpeg2kEncodeParamsSetEncodeConfig(self->encode_parameters, &config)) &&
           TRY(nvjpeg2kEncodeParamsSpecifyQuality(self->encode_parameters,
                                                  NVJPEG2K_QUALITY_TYPE_QUANTIZATION_STEP, step)) &&
           TRY(nvjpeg2kEncodeParamsSetInputFormat(self->encode_parameters, format)) &&
           TRY(nvjpeg2kDecodeParamsSetOutputFormat(self->decode_parameters, format));
}

static void *open_coder(subject *row, size_t setting, cudaStream_t stream) {
    coder *self = allocate(1, sizeof *self);
    *self = (coder){.source = row->source, .stream = stream};
    subject_note(row, "HT blocks=%u", block_sides[setting]);
    if (TRY(nvjpeg2kEncoderCreateSimple(&self->encoder)) &&
        TRY(nvjpeg2kEncodeStateCreate(self->encoder, &self->encoding)) &&
        TRY(nvjpeg2kEncodeParamsCreate(&self->encode_parameters)) &&
        TRY(nvjpeg2kCreateSimple(&self->decoder)) &&
        TRY(nvjpeg2kDecodeStateCreate(self->decoder, &self->decoding)) &&
        TRY(nvjpeg2kDecodeParamsCreate(&self->decode_parameters)) &&
        TRY(nvjpeg2kStreamCreate(&self->parsed)) &&
        configure(self, block_sides[setting], row->quality))
        return self;
    close_coder(self);
    return NULL;
}

static bool encode(void *state, void *pixels) {
    const coder *self = state;
    picture_planes planes;
    return TRY(nvjpeg2kEncode(self->encoder, self->encoding, self->encode_parameters,
                              image_at(self, pixels, &planes), self->stream));
}

static bool retrieve(void *state, unsigned char *data, size_t *size) {
    const coder *self = state;
    return TRY(
        nvjpeg2kEncodeRetrieveBitstream(self->encoder, self->encoding, data, size, self->stream));
}

static bool fetch(void *state, dctile_bytes *file) {
    coder *self = state;
    return peer_fetch(retrieve, self, self->stream, &self->file, file);
}

static bool decode(void *state, dctile_bytes file, void *pixels) {
    const coder *self = state;
    picture_planes planes;
    return TRY(nvjpeg2kStreamParse(self->decoder, file.data, file.size, 0, 0, self->parsed)) &&
           TRY(nvjpeg2kDecodeImage(self->decoder, self->decoding, self->parsed,
                                   self->decode_parameters, image_at(self, pixels, &planes),
                                   self->stream));
}

const gpu_peer nvjpeg2k_peer = {.name = "nvjpeg2k",
                                .settings = COUNT_OF(block_sides),
                                .seeks_quality = true,
                                .open = open_coder,
                                .encode = encode,
                                .fetch = fetch,
                                .decode = decode,
                                .close = close_coder};
