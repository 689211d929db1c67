/* Frames going through dctile's asynchronous calls. */
#include "rig.h"

/* Batches lay frames this far apart, so that each begins as well aligned as a single one. */
enum {
    FRAME_ALIGNMENT = 256
};

rig_options rig_options_for(const job *task, dctile_encode_options encode) {
    rig_options options = {.encode = encode,
                           .decode = dctile_decode_options_default(),
                           .slots = slots_to_miss_cache(task->source->bytes)};
    options.decode.layout = task->source->format.layout;
    return options;
}

static void copy(const rig *self, void *to, const void *from, size_t bytes) {
    CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, self->encode.stream));
}

static void enqueue_encode(void *state, size_t turn) {
    const rig *self = state;
    uint8_t *input = ring_slot(&self->pixels, turn);
    if (self->options.place == PINNED_STAGED) {
        copy(self, self->staged_pixels.base, input, self->pixels.bytes);
        input = self->staged_pixels.base;
    }
    const dctile_pixels pixels = dctile_packed_pixels(&self->source->geometry, input);
    MUST(dctile_encode_async(self->context, &pixels, NULL, self->source->count,
                             ring_slot(&self->coded, turn), self->capacity,
                             (void *)self->encode_results.base, self->encode.stream));
}

static void enqueue_decode(void *state, size_t turn) {
    const rig *self = state;
    const bool staged = self->options.place == PINNED_STAGED;
    uint8_t *coded = ring_slot(&self->coded, turn), *decoded = ring_slot(&self->decoded, turn);
    if (staged)
        copy(self, self->staged_coded.base, coded, (size_t)self->row.bytes);
    const dctile_pixels pixels =
        dctile_packed_pixels(&self->output, staged ? self->staged_pixels.base : decoded);
    MUST(dctile_decode_async(self->context, staged ? self->staged_coded.base : coded,
                             self->capacity, NULL, self->source->count, &self->options.decode,
                             &pixels, (void *)self->decode_results.base, self->decode.stream));
    if (staged)
        copy(self, decoded, self->staged_pixels.base, self->decoded.bytes);
}

/* Returns the frames' total size. */
static double check_results(const ring *buffer, const char *what) {
    dctile_result *results = ring_download(buffer);
    double bytes = 0;
    for (size_t i = 0; i < buffer->bytes / sizeof *results; i++) {
        require((dctile_status)results[i].status, what);
        bytes += (double)results[i].size;
    }
    free(results);
    return bytes;
}

static void set_up_codec(rig *self) {
    const frame *source = self->source;
    dctile_context_options context_options = dctile_context_options_default();
    context_options.backend = DCTILE_BACKEND_CUDA;
    context_options.profile = self->options.profile;
    MUST(dctile_open(&context_options, &self->context));
    MUST(dctile_encode_setup(self->context, &source->format, &self->options.encode, source->count));
    MUST(dctile_decode_setup(self->context, &source->shape, source->count));
    MUST(dctile_encode_bound(&source->format, &self->options.encode, &self->capacity));
    self->capacity = (self->capacity + FRAME_ALIGNMENT - 1) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
    dctile_format output;
    MUST(dctile_decode_format(&source->shape, &self->options.decode, &output));
    MUST(dctile_describe(&output, &self->output));
}

static void open_rings(rig *self) {
    const size_t slots = self->options.slots, count = self->source->count;
    const bool pinned = self->options.place != ON_DEVICE;
    self->pixels = ring_open(self->source->bytes, slots, pinned, self->source->data);
    self->coded = ring_open(self->capacity * count, slots, pinned, NULL);
    self->decoded = ring_open(self->output.bytes * count, slots, pinned, NULL);
    self->encode_results = ring_open(sizeof(dctile_result) * count, 1, pinned, NULL);
    self->decode_results = ring_open(sizeof(dctile_result) * count, 1, pinned, NULL);
    if (self->options.place == PINNED_STAGED) {
        self->staged_pixels = ring_open(self->pixels.bytes, 1, false, NULL);
        self->staged_coded = ring_open(self->coded.bytes, 1, false, NULL);
    }
}

rig *rig_open(const job *task, const rig_options *options) {
    rig *self = allocate(1, sizeof *self);
    cudaStream_t stream = stream_open();
    *self = (rig){.encode = {enqueue_encode, self, stream, options->slots},
                  .decode = {enqueue_decode, self, stream, options->slots},
                  .row = job_subject(task),
                  .source = task->source,
                  .options = *options};
    if (options->encode.quality >= 0)
        self->row.quality = options->encode.quality;
    set_up_codec(self);
    open_rings(self);
    for (size_t slot = 0; slot < options->slots; slot++)
        enqueue_encode(self, slot);
    self->row.bytes = check_results(&self->encode_results, "encoding");
    for (size_t slot = 0; slot < options->slots; slot++)
        enqueue_decode(self, slot);
    check_results(&self->decode_results, "decoding");
    return self;
}

subject rig_check(rig *self) {
    if (check_results(&self->encode_results, "encoding") != self->row.bytes)
        errx(EXIT_FAILURE, "encoding: the same frame gave different sizes");
    check_results(&self->decode_results, "decoding");
    if (self->decoded.bytes == self->source->bytes) {
        uint8_t *decoded = ring_download(&self->decoded);
        self->row.psnr = frame_psnr(self->source, decoded);
        free(decoded);
    }
    return self->row;
}

void rig_close(rig *self) {
    ring *rings[] = {&self->pixels,         &self->coded,          &self->decoded,
                     &self->encode_results, &self->decode_results, &self->staged_pixels,
                     &self->staged_coded};
    CUDA(cudaStreamSynchronize(self->encode.stream));
    dctile_close(self->context);
    for (size_t i = 0; i < COUNT_OF(rings); i++)
        ring_close(rings[i]);
    CUDA(cudaStreamDestroy(self->encode.stream));
    free(self);
}
