/* libjpeg-turbo as a peer, with the accurate DCT, smooth upsampling and the standard Huffman
 * tables. */
#include <turbojpeg.h>

#include "peers.h"

typedef struct turbo {
    const frame *source;
    int subsampling;
    tjhandle encoder, decoder;
    unsigned char *jpeg, *decoded;
    unsigned long size;
} turbo;

static void check(tjhandle handle, int status) {
    if (status != 0)
        errx(EXIT_FAILURE, "libjpeg-turbo: %s", tjGetErrorStr2(handle));
}

static void encode(void *state) {
    turbo *coder = state;
    const frame *source = coder->source;
    const int width = (int)source->size.width, height = (int)source->size.height;
    if (source->geometry.planes == 1) {
        check(coder->encoder, tjCompress2(coder->encoder, source->data, width, 0, height, TJPF_RGB,
                                          &coder->jpeg, &coder->size, coder->subsampling,
                                          JPEG_QUALITY, TJFLAG_NOREALLOC | TJFLAG_ACCURATEDCT));
    } else {
        check(coder->encoder,
              tjCompressFromYUV(coder->encoder, source->data, width, 1, height, coder->subsampling,
                                &coder->jpeg, &coder->size, JPEG_QUALITY,
                                TJFLAG_NOREALLOC | TJFLAG_ACCURATEDCT));
    }
}

static void decode(void *state) {
    turbo *coder = state;
    const int width = (int)coder->source->size.width, height = (int)coder->source->size.height;
    if (coder->source->geometry.planes == 1) {
        check(coder->decoder, tjDecompress2(coder->decoder, coder->jpeg, coder->size,
                                            coder->decoded, width, 0, height, TJPF_RGB, 0));
    } else {
        check(coder->decoder, tjDecompressToYUV2(coder->decoder, coder->jpeg, coder->size,
                                                 coder->decoded, width, 1, height, 0));
    }
}

host_measurement turbojpeg_measure(const frame *source, size_t iterations) {
    turbo coder = {.source = source,
                   .subsampling =
                       source->shape.sampling == DCTILE_SAMPLING_420 ? TJSAMP_420 : TJSAMP_444,
                   .encoder = tjInitCompress(),
                   .decoder = tjInitDecompress(),
                   .decoded = allocate(source->bytes, 1)};
    check(NULL, !coder.encoder || !coder.decoder);
    coder.size = tjBufSize((int)source->size.width, (int)source->size.height, coder.subsampling);
    coder.jpeg = allocate(coder.size, 1);

    host_measurement result = {.row = subject_of("turbojpeg", source)};
    result.encode = time_on_host(encode, &coder, iterations);
    result.decode = time_on_host(decode, &coder, iterations);
    result.row.quality = JPEG_QUALITY;
    result.row.bytes = (double)coder.size;
    result.row.psnr = frame_psnr(source, coder.decoded);

    tjDestroy(coder.encoder);
    tjDestroy(coder.decoder);
    free(coder.jpeg);
    free(coder.decoded);
    return result;
}
