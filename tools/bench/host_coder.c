/* One frame going through dctile's blocking calls. */
#include "host_coder.h"

host_coder host_coder_open(const frame *source, const dctile_encode_options *options,
                           dctile_backend backend, int threads) {
    host_coder coder = {.source = source, .controls.quality = options->quality};
    dctile_context_options context_options = dctile_context_options_default();
    context_options.backend = backend;
    context_options.threads = threads;
    MUST(dctile_open(&context_options, &coder.context));
    MUST(dctile_encode_setup(coder.context, &source->format, options, 1));
    MUST(dctile_encode_bound(&source->format, options, &coder.capacity));
    coder.coded = allocate(coder.capacity, 1);
    coder.decoded = allocate(source->bytes, 1);
    return coder;
}

void host_coder_close(host_coder *coder) {
    dctile_close(coder->context);
    free(coder->coded);
    free(coder->decoded);
}

void host_encode(void *state) {
    host_coder *coder = state;
    const dctile_pixels pixels =
        dctile_packed_pixels(&coder->source->geometry, coder->source->data);
    MUST(dctile_encode(coder->context, &pixels, &coder->controls, 1, coder->coded, coder->capacity,
                       &coder->result));
}

void host_decode(void *state) {
    host_coder *coder = state;
    const dctile_pixels pixels = dctile_packed_pixels(&coder->source->geometry, coder->decoded);
    const dctile_bytes coded = {coder->coded, coder->result.size};
    dctile_decode_options options = dctile_decode_options_default();
    options.layout = coder->source->format.layout;
    MUST(dctile_decode(coder->context, &coded, 1, &options, &pixels, NULL));
}
