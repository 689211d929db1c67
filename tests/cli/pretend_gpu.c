/* Gives the dctile command a pretended GPU, which is the reference back end under another name.
 * $DCTILE_PRETEND says how it behaves: "bytes" and "samples" get those wrong, "full" has no
 * memory, and anything else works. The linker's --wrap sends the command's calls here. */
#include <dctile.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

__typeof__(dctile_device_count) __wrap_dctile_device_count;
__typeof__(dctile_device_name) __wrap_dctile_device_name;
__typeof__(dctile_open) __wrap_dctile_open, __real_dctile_open;
__typeof__(dctile_close) __wrap_dctile_close, __real_dctile_close;
__typeof__(dctile_context_backend) __wrap_dctile_context_backend, __real_dctile_context_backend;
__typeof__(dctile_encode_setup) __wrap_dctile_encode_setup, __real_dctile_encode_setup;
__typeof__(dctile_decode) __wrap_dctile_decode, __real_dctile_decode;

enum {
    MOST_CONTEXTS = 8,
};

static dctile_context *_Atomic pretended[MOST_CONTEXTS];

static bool replace(dctile_context *old, dctile_context *context) {
    for (int i = 0; i < MOST_CONTEXTS; i++)
        if (atomic_compare_exchange_strong(&pretended[i], &(dctile_context *){old}, context))
            return true;
    return false;
}

static bool is_pretended(const dctile_context *context) {
    for (int i = 0; i < MOST_CONTEXTS; i++)
        if (pretended[i] == context)
            return true;
    return false;
}

static bool behaves(const dctile_context *context, const char *way) {
    const char *chosen = getenv("DCTILE_PRETEND");
    return is_pretended(context) && chosen && !strcmp(chosen, way);
}

int __wrap_dctile_device_count(void) {
    return 1;
}

dctile_status __wrap_dctile_device_name(int device, char *name, size_t size) {
    snprintf(name, size, "Pretended %d", device);
    return DCTILE_OK;
}

dctile_status __wrap_dctile_open(const dctile_context_options *options, dctile_context **context) {
    if (options->backend > DCTILE_BACKEND_CUDA)
        return __real_dctile_open(options, context);
    dctile_context_options reference = *options;
    reference.backend = DCTILE_BACKEND_REFERENCE;
    dctile_status status = __real_dctile_open(&reference, context);
    return replace(NULL, *context) ? status : DCTILE_ERROR_MEMORY;
}

void __wrap_dctile_close(dctile_context *context) {
    replace(context, NULL);
    __real_dctile_close(context);
}

dctile_backend __wrap_dctile_context_backend(const dctile_context *context) {
    return is_pretended(context) ? DCTILE_BACKEND_CUDA : __real_dctile_context_backend(context);
}

dctile_status __wrap_dctile_encode_setup(dctile_context *context, const dctile_format *format,
                                         const dctile_encode_options *options, size_t batch) {
    dctile_encode_options changed = *options;
    changed.metadata.transfer += behaves(context, "bytes");
    return behaves(context, "full") ? DCTILE_ERROR_MEMORY
                                    : __real_dctile_encode_setup(context, format, &changed, batch);
}

dctile_status __wrap_dctile_decode(dctile_context *context, const dctile_bytes *frames,
                                   size_t count, const dctile_decode_options *options,
                                   const dctile_pixels *pixels, dctile_result *results) {
    dctile_status status = __real_dctile_decode(context, frames, count, options, pixels, results);
    *(uint8_t *)pixels->data[0] ^= behaves(context, "samples");
    return status;
}
