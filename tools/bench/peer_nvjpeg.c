/* nvJPEG as a peer, with the standard Huffman tables. Its encoder leaves the file on the device.
 * The settings choose where the decoder reads the Huffman codes, and how many frames it is given.
 */
#include <nvjpeg.h>

#include "device.h"
#include "peers.h"

enum {
    LARGEST_BATCH = 56 /* nvJPEG reads a batch of up to 50 on the host, whatever the back end */
};

typedef struct decoder_setting {
    const char *name;
    nvjpegBackend_t backend;
    size_t batch;
} decoder_setting;

static const decoder_setting settings[] = {
    {"host", NVJPEG_BACKEND_DEFAULT, 1},       {"cuda", NVJPEG_BACKEND_GPU_HYBRID, 1},
    {"hardware", NVJPEG_BACKEND_HARDWARE, 1},  {"cuda", NVJPEG_BACKEND_GPU_HYBRID, LARGEST_BATCH},
    {"hardware", NVJPEG_BACKEND_HARDWARE, 16},
};

typedef struct coder {
    const frame *source;
    cudaStream_t stream;
    decoder_setting setting;
    nvjpegHandle_t library, decoding_library;
    nvjpegEncoderState_t encoder;
    nvjpegEncoderParams_t parameters;
    nvjpegJpegState_t decoder;
    /* For a lone frame on the GPU's cores. */
    nvjpegJpegDecoder_t lone;
    nvjpegDecodeParams_t lone_parameters;
    nvjpegJpegStream_t parsed;
    nvjpegBufferPinned_t host_buffer;
    nvjpegBufferDevice_t device_buffer;
    void *jpeg; /* pinned */
} coder;

static bool is_rgb(const coder *self) {
    return self->source->geometry.planes == 1;
}

static nvjpegOutputFormat_t output_format(const coder *self) {
    return is_rgb(self) ? NVJPEG_OUTPUT_RGBI : NVJPEG_OUTPUT_YUV;
}

static nvjpegImage_t image_at(const coder *self, void *data) {
    const dctile_pixels pixels = dctile_packed_pixels(&self->source->geometry, data);
    nvjpegImage_t image = {0};
    for (uint32_t plane = 0; plane < self->source->geometry.planes; plane++) {
        image.channel[plane] = pixels.data[plane];
        image.pitch[plane] = pixels.pitch[plane];
    }
    return image;
}

static void close_coder(void *state) {
    coder *self = state;
    if (self->decoder)
        TRY(nvjpegJpegStateDestroy(self->decoder));
    if (self->lone) {
        TRY(nvjpegBufferDeviceDestroy(self->device_buffer));
        TRY(nvjpegBufferPinnedDestroy(self->host_buffer));
        TRY(nvjpegJpegStreamDestroy(self->parsed));
        TRY(nvjpegDecodeParamsDestroy(self->lone_parameters));
        TRY(nvjpegDecoderDestroy(self->lone));
    }
    if (self->parameters)
        TRY(nvjpegEncoderParamsDestroy(self->parameters));
    if (self->encoder)
        TRY(nvjpegEncoderStateDestroy(self->encoder));
    if (self->decoding_library)
        TRY(nvjpegDestroy(self->decoding_library));
    if (self->library)
        TRY(nvjpegDestroy(self->library));
    CUDA(cudaFreeHost(self->jpeg));
    free(self);
}

static bool open_encoder(coder *self) {
    const nvjpegChromaSubsampling_t subsampling =
        self->source->shape.sampling == DCTILE_SAMPLING_420 ? NVJPEG_CSS_420 : NVJPEG_CSS_444;
    return TRY(nvjpegCreateSimple(&self->library)) &&
           TRY(nvjpegEncoderStateCreate(self->library, &self->encoder, self->stream)) &&
           TRY(nvjpegEncoderParamsCreate(self->library, &self->parameters, self->stream)) &&
           TRY(nvjpegEncoderParamsSetQuality(self->parameters, JPEG_QUALITY, self->stream)) &&
           TRY(nvjpegEncoderParamsSetOptimizedHuffman(self->parameters, 0, self->stream)) &&
           TRY(nvjpegEncoderParamsSetSamplingFactors(self->parameters, subsampling, self->stream));
}

static bool open_lone_decoder(coder *self) {
    nvjpegHandle_t library = self->decoding_library;
    return TRY(nvjpegDecoderCreate(library, self->setting.backend, &self->lone)) &&
           TRY(nvjpegDecoderStateCreate(library, self->lone, &self->decoder)) &&
           TRY(nvjpegDecodeParamsCreate(library, &self->lone_parameters)) &&
           TRY(nvjpegDecodeParamsSetOutputFormat(self->lone_parameters, output_format(self))) &&
           TRY(nvjpegJpegStreamCreate(library, &self->parsed)) &&
           TRY(nvjpegBufferPinnedCreate(library, NULL, &self->host_buffer)) &&
           TRY(nvjpegBufferDeviceCreate(library, NULL, &self->device_buffer)) &&
           TRY(nvjpegStateAttachPinnedBuffer(self->decoder, self->host_buffer)) &&
           TRY(nvjpegStateAttachDeviceBuffer(self->decoder, self->device_buffer));
}

static bool open_decoder(coder *self) {
    const decoder_setting setting = self->setting;
    nvjpegHandle_t library = NULL;
    const nvjpegStatus_t status =
        nvjpegCreateEx(setting.backend, NULL, NULL, NVJPEG_FLAGS_DEFAULT, &library);
    if (status == NVJPEG_STATUS_ARCH_MISMATCH || !peer_succeeded((int)status, "nvjpegCreateEx"))
        return false;
    self->decoding_library = library;
    if (setting.backend == NVJPEG_BACKEND_GPU_HYBRID && setting.batch == 1)
        return open_lone_decoder(self);
    /* The hardware engine is reached through the batched calls, even for one frame. */
    return TRY(nvjpegJpegStateCreate(library, &self->decoder)) &&
           (setting.backend == NVJPEG_BACKEND_DEFAULT ||
            TRY(nvjpegDecodeBatchedInitialize(library, self->decoder, (int)setting.batch, 1,
                                              output_format(self))));
}

static size_t batch_of(size_t setting) {
    return settings[setting].batch;
}

static void *open_coder(subject *row, size_t setting, cudaStream_t stream) {
    coder *self = allocate(1, sizeof *self);
    *self = (coder){.source = row->source, .stream = stream, .setting = settings[setting]};
    subject_note(row, "%s batch=%zu", self->setting.name, self->setting.batch);
    if (open_encoder(self) && open_decoder(self))
        return self;
    close_coder(self);
    return NULL;
}

static bool encode(void *state, void *pixels) {
    const coder *self = state;
    const nvjpegImage_t image = image_at(self, pixels);
    const int width = (int)self->source->size.width, height = (int)self->source->size.height;
    if (is_rgb(self))
        return TRY(nvjpegEncodeImage(self->library, self->encoder, self->parameters, &image,
                                     NVJPEG_INPUT_RGBI, width, height, self->stream));
    return TRY(nvjpegEncodeYUV(self->library, self->encoder, self->parameters, &image,
                               NVJPEG_CSS_420, width, height, self->stream));
}

static bool retrieve(void *state, unsigned char *data, size_t *size) {
    const coder *self = state;
    return TRY(
        nvjpegEncodeRetrieveBitstream(self->library, self->encoder, data, size, self->stream));
}

static bool fetch(void *state, dctile_bytes *jpeg) {
    coder *self = state;
    return peer_fetch(retrieve, self, self->stream, &self->jpeg, jpeg);
}

static bool decode(void *state, dctile_bytes jpeg, void *pixels) {
    const coder *self = state;
    nvjpegHandle_t library = self->decoding_library;
    const unsigned char *files[LARGEST_BATCH];
    size_t sizes[LARGEST_BATCH];
    nvjpegImage_t images[LARGEST_BATCH];
    for (size_t i = 0; i < self->setting.batch; i++) {
        files[i] = jpeg.data;
        sizes[i] = jpeg.size;
        images[i] = image_at(self, pixels);
    }
    if (self->lone)
        return TRY(nvjpegJpegStreamParse(library, jpeg.data, jpeg.size, 0, 0, self->parsed)) &&
               TRY(nvjpegDecodeJpeg(library, self->lone, self->decoder, self->parsed, images,
                                    self->lone_parameters, self->stream));
    if (self->setting.backend == NVJPEG_BACKEND_DEFAULT)
        return TRY(nvjpegDecode(library, self->decoder, jpeg.data, jpeg.size, output_format(self),
                                images, self->stream));
    return TRY(nvjpegDecodeBatched(library, self->decoder, files, sizes, images, self->stream));
}

const gpu_peer nvjpeg_peer = {.name = "nvjpeg",
                              .settings = COUNT_OF(settings),
                              .batch = batch_of,
                              .open = open_coder,
                              .encode = encode,
                              .fetch = fetch,
                              .decode = decode,
                              .close = close_coder};
