/* GPUJPEG 0.27 as a peer. Its calls block, and its files lie on the host. The settings are the
 * restart intervals at which it is fastest, with interleaved or separate scans. */
#include "device.h" /* first, or GPUJPEG declares cudaStream_t itself */

#include "peers.h"
#include <libgpujpeg/gpujpeg_decoder.h>
#include <libgpujpeg/gpujpeg_encoder.h>

static const struct {
    int interleaved, restart_interval;
} settings[] = {{1, 2}, {1, 4}, {1, 8}, {0, 2}, {0, 4}, {0, 8}};

typedef struct coder {
    struct gpujpeg_parameters parameters;
    struct gpujpeg_image_parameters image;
    struct gpujpeg_encoder *encoder;
    struct gpujpeg_decoder *decoder;
    uint8_t *jpeg; /* the encoder's */
    size_t size;
} coder;

static void close_coder(void *state) {
    coder *self = state;
    if (self->encoder)
        gpujpeg_encoder_destroy(self->encoder);
    if (self->decoder)
        gpujpeg_decoder_destroy(self->decoder);
    free(self);
}

static void describe(coder *self, const frame *source, size_t setting) {
    const bool rgb = source->geometry.planes == 1;
    self->image = gpujpeg_default_image_parameters();
    self->image.width = (int)source->size.width;
    self->image.height = (int)source->size.height;
    self->image.color_space = rgb ? GPUJPEG_RGB : GPUJPEG_YCBCR_JPEG;
    self->image.pixel_format = rgb ? GPUJPEG_444_U8_P012 : GPUJPEG_420_U8_P0P1P2;

    self->parameters = gpujpeg_default_parameters();
    self->parameters.verbose = GPUJPEG_LL_QUIET;

    self->parameters.quality = JPEG_QUALITY;
    self->parameters.interleaved = settings[setting].interleaved;
    self->parameters.restart_interval = settings[setting].restart_interval;
    self->parameters.segment_info = 1; /* spares the decoder a search for the restart markers */
    gpujpeg_parameters_chroma_subsampling(
        &self->parameters, source->shape.sampling == DCTILE_SAMPLING_420 ? GPUJPEG_SUBSAMPLING_420
                                                                         : GPUJPEG_SUBSAMPLING_444);
}

static void *open_coder(subject *row, size_t setting, cudaStream_t stream) {
    coder *self = allocate(1, sizeof *self);
    describe(self, row->source, setting);
    subject_note(row, "%s r%d", self->parameters.interleaved ? "mixed" : "apart",
                 self->parameters.restart_interval);
    struct gpujpeg_decoder_init_parameters decoding = gpujpeg_decoder_default_init_parameters();
    decoding.stream = stream;
    decoding.verbose = GPUJPEG_LL_QUIET;

    self->encoder = gpujpeg_encoder_create(stream);
    self->decoder = gpujpeg_decoder_create_with_params(&decoding);
    if (!self->encoder || !self->decoder) {
        close_coder(self);
        return NULL;
    }
    gpujpeg_decoder_set_output_format(self->decoder, self->image.color_space,
                                      self->image.pixel_format);
    /* It fills its tables on the default stream, which ours does not wait for. */
    CUDA(cudaDeviceSynchronize());
    return self;
}

static bool encode(void *state, void *pixels) {
    coder *self = state;
    const struct gpujpeg_encoder_input input = gpujpeg_encoder_input_gpu_image(pixels);
    return gpujpeg_encoder_encode(self->encoder, &self->parameters, &self->image, &input,
                                  &self->jpeg, &self->size) == 0;
}

static bool fetch(void *state, dctile_bytes *jpeg) {
    const coder *self = state;
    *jpeg = (dctile_bytes){self->jpeg, self->size};
    return true;
}

static bool decode(void *state, dctile_bytes jpeg, void *pixels) {
    const coder *self = state;
    struct gpujpeg_decoder_output output;
    gpujpeg_decoder_output_set_custom_cuda(&output, pixels);
    return gpujpeg_decoder_decode(self->decoder, (uint8_t *)jpeg.data, jpeg.size, &output) == 0;
}

const gpu_peer gpujpeg_peer = {.name = "gpujpeg",
                               .settings = COUNT_OF(settings),
                               .open = open_coder,
                               .encode = encode,
                               .fetch = fetch,
                               .decode = decode,

                               .close = close_coder};
