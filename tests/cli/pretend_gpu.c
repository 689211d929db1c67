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
__typeof__(dctile_encode_pictures) __wrap_dctile_encode_pictures, __real_dctile_encode_pictures;
__typeof__(dctile_decode_pictures) __wrap_dctile_decode_pictures, __real_dctile_decode_pictures;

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

dctile_status __wrap_dctile_encode_pictures(dctile_context *context, const dctile_picture *pictures,
                                            size_t count, const dctile_encode_options *options,
                                            const dctile_buffer *outputs, dctile_result *results) {
    dctile_encode_options changed = *options;
    changed.metadata.transfer += behaves(context, "bytes");
    for (size_t i = 0; i < count; i++)
        results[i] = (dctile_result){.status = DCTILE_ERROR_MEMORY};
    return behaves(context, "full") ? DCTILE_ERROR_MEMORY
                                    : __real_dctile_encode_pictures(context, pictures, count,
                                                                    &changed, outputs, results);
}

dctile_status __wrap_dctile_decode_pictures(dctile_context *context, const dctile_bytes *frames,
                                            size_t count, const dctile_decode_options *options,
                                            dctile_picture *pictures, dctile_result *results) {
    dctile_status status =
        __real_dctile_decode_pictures(context, frames, count, options, pictures, results);
    *(uint8_t *)pictures->output[0] ^= behaves(context, "samples");
    return status;
}
