/* A frame, or a batch, going through dctile's blocking calls. */
#include "host_coder.h"

host_coder host_coder_open(const frame *source, const dctile_encode_options *options,
                           dctile_backend backend, int threads) {
    host_coder coder = {.source = source};
    dctile_context_options context_options = dctile_context_options_default();
    context_options.backend = backend;
    context_options.threads = threads;
    MUST(dctile_open(&context_options, &coder.context));
    MUST(dctile_encode_setup(coder.context, &source->format, options, source->count));
    MUST(dctile_encode_bound(&source->format, options, &coder.capacity));
    coder.coded = allocate(source->count, coder.capacity);
    coder.controls = allocate(source->count, sizeof *coder.controls);
    coder.results = allocate(source->count, sizeof *coder.results);
    coder.frames = allocate(source->count, sizeof *coder.frames);
    for (size_t i = 0; i < source->count; i++)
        coder.controls[i].quality = options->quality;
    coder.decoded = allocate(source->bytes, 1);
    return coder;
}

void host_coder_close(host_coder *coder) {
    dctile_close(coder->context);
    free(coder->coded);
    free(coder->controls);
    free(coder->results);
    free(coder->frames);
    free(coder->decoded);
}

void host_encode(void *state) {
    host_coder *coder = state;
    const dctile_pixels pixels =
        dctile_packed_pixels(&coder->source->geometry, coder->source->data);
    MUST(dctile_encode(coder->context, &pixels, coder->controls, coder->source->count, coder->coded,
                       coder->capacity, coder->results));
}

void host_decode(void *state) {
    host_coder *coder = state;
    const dctile_pixels pixels = dctile_packed_pixels(&coder->source->geometry, coder->decoded);
    for (size_t i = 0; i < coder->source->count; i++)
        coder->frames[i] =
            (dctile_bytes){coder->coded + i * coder->capacity, coder->results[i].size};
    dctile_decode_options options = dctile_decode_options_default();
    options.layout = coder->source->format.layout;
    MUST(dctile_decode(coder->context, coder->frames, coder->source->count, &options, &pixels,
                       NULL));
}
