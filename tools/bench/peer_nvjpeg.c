/* nvJPEG as a peer, with the standard Huffman tables. Its encoder leaves the file on the device.
 * The settings choose the decoder: its default, or the hardware engine that some cards have. */
#include <nvjpeg.h>

#include "device.h"
#include "peers.h"

enum {
    DEFAULT_DECODER,
    HARDWARE_DECODER,
    SETTINGS
};

typedef struct coder {
    const frame *source;
    cudaStream_t stream;
    bool hardware;
    nvjpegHandle_t library, decoding_library;
    nvjpegEncoderState_t encoder;
    nvjpegEncoderParams_t parameters;
    nvjpegJpegState_t decoder;
    void *jpeg; /* pinned */
} coder;

static bool succeeded(nvjpegStatus_t status, const char *what) {
    if (status != NVJPEG_STATUS_SUCCESS)
        warnx("%.*s: status %d", (int)strcspn(what, "("), what, (int)status);
    return status == NVJPEG_STATUS_SUCCESS;
}
#define TRY(call) succeeded((call), #call)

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

static bool open_decoder(coder *self) {
    const nvjpegBackend_t backend =
        self->hardware ? NVJPEG_BACKEND_HARDWARE : NVJPEG_BACKEND_DEFAULT;
    nvjpegHandle_t library = NULL;
    const nvjpegStatus_t status =
        nvjpegCreateEx(backend, NULL, NULL, NVJPEG_FLAGS_DEFAULT, &library);
    if (status == NVJPEG_STATUS_ARCH_MISMATCH || !succeeded(status, "nvjpegCreateEx"))
        return false;
    self->decoding_library = library;
    /* The hardware engine is reached through the batched calls, here with batches of one. */
    return TRY(nvjpegJpegStateCreate(library, &self->decoder)) &&
           (!self->hardware ||
            TRY(nvjpegDecodeBatchedInitialize(library, self->decoder, 1, 1, output_format(self))));
}

static void *open_coder(subject *row, size_t setting, bool profile, cudaStream_t stream) {
    (void)profile; /* nvJPEG has no timers */
    coder *self = allocate(1, sizeof *self);
    *self =
        (coder){.source = row->source, .stream = stream, .hardware = setting == HARDWARE_DECODER};
    subject_note(row, self->hardware ? "hardware" : "default");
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

/* With no data this gives the size alone. */
static bool retrieve(const coder *self, unsigned char *data, size_t *size) {
    const bool done =
        TRY(nvjpegEncodeRetrieveBitstream(self->library, self->encoder, data, size, self->stream));
    CUDA(cudaStreamSynchronize(self->stream));
    return done;
}

static bool fetch(void *state, dctile_bytes *jpeg) {
    coder *self = state;
    if (!retrieve(self, NULL, &jpeg->size))
        return false;
    CUDA(cudaFreeHost(self->jpeg));
    CUDA(cudaMallocHost(&self->jpeg, jpeg->size));
    jpeg->data = self->jpeg;
    return retrieve(self, self->jpeg, &jpeg->size);
}

static bool decode(void *state, dctile_bytes jpeg, void *pixels) {
    const coder *self = state;
    nvjpegImage_t image = image_at(self, pixels);
    if (self->hardware)
        return TRY(nvjpegDecodeBatched(self->decoding_library, self->decoder, &jpeg.data,
                                       &jpeg.size, &image, self->stream));
    return TRY(nvjpegDecode(self->decoding_library, self->decoder, jpeg.data, jpeg.size,
                            output_format(self), &image, self->stream));
}

const gpu_peer nvjpeg_peer = {.name = "nvjpeg",
                              .settings = SETTINGS,
                              .open = open_coder,
                              .encode = encode,
                              .fetch = fetch,
                              .decode = decode,
                              .close = close_coder};
