/* A video pipeline whose frames never leave the GPU: draw, encode within a byte limit, and decode
 * to BGRA for display. The host enqueues the whole clip and waits once, at the end.
 *
 *     nvcc pipeline.c $(pkg-config --cflags --libs dctile)
 */
#include <cuda_runtime_api.h>
#include <dctile.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 320,
    HEIGHT = 180,
    FRAMES = 4,
    MAX_BYTES = 2000,    /* for each frame */
    EXIT_NO_DEVICE = 77, /* which test harnesses report as a skip */
};

static void check(dctile_status status) {
    if (status != DCTILE_OK) {
        (void)fprintf(stderr, "pipeline: %s\n", dctile_status_text(status));
        exit(status == DCTILE_ERROR_NO_CUDA ? EXIT_NO_DEVICE : EXIT_FAILURE);
    }
}

static void check_cuda(cudaError_t error) {
    check(error == cudaSuccess ? DCTILE_OK : DCTILE_ERROR_CUDA);
}

static dctile_pixels allocate_frame(const dctile_format *format, dctile_geometry *geometry) {
    void *memory;
    check(dctile_describe(format, geometry));
    check_cuda(cudaMalloc(&memory, geometry->bytes));
    return dctile_packed_pixels(geometry, memory);
}

/* Stands for a renderer or a capture card: a bright bar that moves down a grey picture. */
static void draw(const dctile_pixels *nv12, size_t frame, cudaStream_t stream) {
    const size_t bar = 25 * nv12->pitch[0];
    check_cuda(cudaMemsetAsync(nv12->data[0], 90, HEIGHT * nv12->pitch[0], stream));
    check_cuda(cudaMemsetAsync(nv12->data[1], 128, HEIGHT / 2 * nv12->pitch[1], stream));
    check_cuda(cudaMemsetAsync((char *)nv12->data[0] + frame * bar, 235, bar, stream));
}

int main(void) {
    dctile_context *context;
    dctile_context_options on_gpu = dctile_context_options_default();
    on_gpu.backend = DCTILE_BACKEND_CUDA;
    check(dctile_open(&on_gpu, &context));

    const dctile_format video = {WIDTH, HEIGHT, 8, DCTILE_LAYOUT_NV12};
    const dctile_format display = {WIDTH, HEIGHT, 8, DCTILE_LAYOUT_BGRA};
    dctile_geometry video_geometry, display_geometry;
    const dctile_pixels source = allocate_frame(&video, &video_geometry);
    const dctile_pixels screen = allocate_frame(&display, &display_geometry);

    dctile_encode_options encoding = dctile_encode_options_default();
    encoding.max_bytes = MAX_BYTES;
    dctile_decode_options decoding = dctile_decode_options_default();
    decoding.layout = display.layout;
    check(dctile_encode_setup(context, &video, &encoding, 1));
    check(dctile_decode_setup(context, &video_geometry.shape, 1));

    /* The coded frame stays on the device. Results go to pinned memory, for the host to read. */
    void *coded, *pinned;
    cudaStream_t stream;
    check_cuda(cudaMalloc(&coded, MAX_BYTES));
    check_cuda(cudaMallocHost(&pinned, sizeof(dctile_result[2][FRAMES])));
    check_cuda(cudaStreamCreate(&stream));
    dctile_result *encoded = pinned, *decoded = encoded + FRAMES;

    for (size_t i = 0; i < FRAMES; i++) {
        draw(&source, i, stream);
        check(
            dctile_encode_async(context, &source, NULL, 1, coded, MAX_BYTES, &encoded[i], stream));
        check(dctile_decode_async(context, coded, MAX_BYTES, NULL, 1, &decoding, &screen,
                                  &decoded[i], stream));
    }
    check_cuda(cudaStreamSynchronize(stream));

    for (size_t i = 0; i < FRAMES; i++) {
        check((dctile_status)encoded[i].status);
        check((dctile_status)decoded[i].status);
        printf("frame %zu: %zu bytes coded as %zu\n", i, video_geometry.bytes,
               (size_t)encoded[i].size);
    }

    dctile_close(context);
    check_cuda(cudaStreamDestroy(stream));
    check_cuda(cudaFreeHost(pinned));
    check_cuda(cudaFree(coded));
    check_cuda(cudaFree(screen.data[0]));
    check_cuda(cudaFree(source.data[0]));
    return EXIT_SUCCESS;
}
