/* Keeps copies of the tests' buffers where the device can reach them, and codes between them. */
#include "device.h"

static void free_device(void *memory) {
    (void)cudaFree(memory);
}

static void free_pinned(void *memory) {
    (void)cudaFreeHost(memory);
}

void destroy_stream(void *stream) {
    (void)cudaStreamDestroy(stream);
}

void *device_memory(size_t size) {
    void *memory = NULL;
    assert_cuda(cudaMalloc(&memory, size));
    return defer(free_device, memory);
}

static void *pinned_memory(size_t size) {
    void *memory = NULL;
    assert_cuda(cudaMallocHost(&memory, size));
    return defer(free_pinned, memory);
}

mirror mirror_of(void *host, size_t size, place where) {
    mirror pair = {.host = host, .size = size, .where = where};
    pair.copy = where == PINNED ? pinned_memory(size) : device_memory(size);
    push(&pair);
    return pair;
}

static void transfer(const mirror *pair, void *to, const void *from, enum cudaMemcpyKind kind) {
    assert_cuda(cudaDeviceSynchronize());
    if (pair->where == PINNED)
        memcpy(to, from, pair->size);
    else
        assert_cuda(cudaMemcpy(to, from, pair->size, kind));
    assert_cuda(cudaDeviceSynchronize());
}

void push(const mirror *pair) {
    transfer(pair, pair->copy, pair->host, cudaMemcpyHostToDevice);
}

void pull(const mirror *pair) {
    transfer(pair, pair->host, pair->copy, cudaMemcpyDeviceToHost);
}

cudaStream_t new_stream(void) {
    cudaStream_t stream;
    assert_cuda(cudaStreamCreate(&stream));
    return defer(destroy_stream, stream);
}

pipeline new_pipeline(dctile_context *context, const canvas *image,
                      const dctile_encode_options *encoding, size_t capacity,
                      dctile_decode_options decoding, place where, padding spacing) {
    size_t count = image->count, result_bytes = count * sizeof(dctile_result);
    dctile_shape shape = image->geometry.shape;
    if (encoding && encoding->sampling != DCTILE_SAMPLING_NATIVE)
        shape.sampling = encoding->sampling;
    dctile_format format;
    assert_ok(dctile_decode_format(&shape, &decoding, &format));
    assert_ok(dctile_encode_setup(context, &image->format, encoding, count));
    assert_ok(dctile_decode_setup(context, &shape, count));

    pipeline line = {.image = *image, .coded = encoding_room(count, capacity), .options = decoding};
    line.controls = scratch(count * sizeof *line.controls);
    for (size_t i = 0; i < count; i++)
        line.controls[i] = (dctile_controls){.quality = DCTILE_QUALITY_DEFAULT};
    line.restored.image = blank_batch(format, count, spacing);
    line.restored.results = scratch(result_bytes);

    line.pixels = mirror_of(image->memory, image->bytes, where);
    line.control_copy = mirror_of(line.controls, count * sizeof *line.controls, where);
    line.bytes = mirror_of(line.coded.output, count * capacity + GUARD_BYTES, where);
    line.encode_results = mirror_of(line.coded.results, result_bytes, where);
    line.output = mirror_of(line.restored.image.memory, line.restored.image.bytes, where);
    line.decode_results = mirror_of(line.restored.results, result_bytes, where);
    return line;
}

dctile_status enqueue_encode(dctile_context *context, const pipeline *line, cudaStream_t stream) {
    dctile_pixels pixels = pixels_at(&line->image, line->pixels.copy);
    return dctile_encode_async(context, &pixels, line->control_copy.copy, line->coded.count,
                               line->bytes.copy, line->coded.capacity, line->encode_results.copy,
                               stream);
}

dctile_status enqueue_decode(dctile_context *context, const pipeline *line, cudaStream_t stream) {
    dctile_pixels pixels = pixels_at(&line->restored.image, line->output.copy);
    return dctile_decode_async(context, line->bytes.copy, line->coded.capacity, NULL,
                               line->coded.count, &line->options, &pixels,
                               line->decode_results.copy, stream);
}

void assert_pipeline_right(const pipeline *line, const dctile_encode_options *encoding) {
    size_t mark = held(), count = line->coded.count;
    pull(&line->bytes);
    pull(&line->encode_results);
    encoded coded =
        try_encode_on(reference, &line->image, encoding, line->controls, line->coded.capacity);
    assert_same_encoding(&line->coded, &coded);

    pull(&line->output);
    pull(&line->decode_results);
    dctile_bytes *frames = scratch(count * sizeof *frames);
    for (size_t i = 0; i < count; i++)
        frames[i] = frame_at(&coded, i);
    decoded restored =
        try_decode_on(reference, frames, count, &line->options, line->restored.image.format);
    assert_ok(restored.status);
    assert_same_decoding(&line->restored, &restored);
    assert_padding_untouched(&line->restored.image);
    release_to(mark);
}
