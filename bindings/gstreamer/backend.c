/* Opens and closes an element's context. */
#include "backend.h"

static void close_context(backend *own) {
    dctile_host_free(own->context, own->room.data);
    own->room = (dctile_buffer){0};
    g_clear_pointer(&own->context, dctile_close);
    g_clear_pointer(&own->home, gst_object_unref);
}

gboolean backend_open(GstElement *element, backend *own, gboolean in_current_cuda_context) {
    GST_OBJECT_LOCK(element);
    dctile_context_options chosen = own->options;
    GST_OBJECT_UNLOCK(element);
    const char *cause;
    chosen.cause = &cause;
    if (in_current_cuda_context) {
        chosen.backend = DCTILE_BACKEND_CUDA;
        chosen.device = -1;
    }
    close_context(own);
    const dctile_status status = dctile_open(&chosen, &own->context);
    if (status != DCTILE_OK)
        GST_ELEMENT_ERROR(element, LIBRARY, INIT,
                          ("Cannot start the back end: %s%s%s.", dctile_status_text(status),
                           cause ? ": " : "", cause ? cause : ""),
                          (NULL));
    else if (cause)
        GST_ELEMENT_WARNING(element, LIBRARY, INIT, ("Going on without the GPU: %s.", cause),
                            (NULL));
    /* Pixels in host memory are ready once they are mapped. */
    dctile_wait_for_stream(own->context, DCTILE_NO_STREAM);
    return status == DCTILE_OK;
}

void backend_close(backend *own) {
    close_context(own);
    g_clear_pointer(&own->shared, gst_object_unref);
}

dctile_status backend_make_room(backend *own, size_t bytes) {
    if (bytes <= own->room.capacity)
        return DCTILE_OK;
    /* Headers vary a little from frame to frame, and pinning is slow. */
    bytes += bytes / 64;
    dctile_host_free(own->context, own->room.data);
    const dctile_status status = dctile_host_alloc(own->context, bytes, &own->room.data);
    own->room.capacity = status == DCTILE_OK ? bytes : 0;
    return status;
}

gchar *backend_explain(const backend *own, dctile_status status) {
    const gboolean of_cuda = status == DCTILE_ERROR_CUDA || status == DCTILE_ERROR_NO_CUDA ||
                             status == DCTILE_ERROR_MEMORY;
    return g_strjoin(": ", dctile_status_text(status), of_cuda ? dctile_cause(own->context) : NULL,
                     NULL);
}
