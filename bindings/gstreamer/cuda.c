/* Buffers in CUDA memory. The library moves into the CUDA context that they belong to, and reads
 * and writes them where they lie. */
#include "backend.h"

#define GST_USE_UNSTABLE_API
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

/* Those of our native formats that GStreamer's CUDA allocator has had from its first release. */
#define FORMATS                                                                                    \
    "{ NV12, P010_10LE, P016_LE, I420, YV12, I420_10LE, Y42B, I422_10LE, I422_12LE, Y444, "        \
    "Y444_16LE, YUY2, UYVY, RGBx, BGRx, RGBA, BGRA, ARGB, ABGR, RGB, BGR, RGBP, BGRP, GBR, GBRA }"

GstCaps *cuda_caps(void) {
    GstCaps *caps = gst_caps_from_string(GST_VIDEO_CAPS_MAKE_WITH_FEATURES(CUDA_FEATURE, FORMATS));
    gst_caps_set_simple(caps, "width", GST_TYPE_INT_RANGE, 1, DCTILE_MAX_SIDE, "height",
                        GST_TYPE_INT_RANGE, 1, DCTILE_MAX_SIDE, NULL);
    return caps;
}

gboolean cuda_is_usable(const backend *own) {
    return own->context && dctile_context_backend(own->context) == DCTILE_BACKEND_CUDA &&
           gst_cuda_load_library();
}

void cuda_take_context(GstElement *element, backend *own, GstContext *context) {
    gst_cuda_handle_set_context(element, context, own->options.device,
                                (GstCudaContext **)&own->shared);
}

gboolean cuda_answer(GstElement *element, backend *own, GstQuery *query) {
    return GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT && own->shared &&
           gst_cuda_handle_context_query(element, query, own->shared);
}

static GstBufferPool *new_pool(GstElement *element, backend *own) {
    gst_cuda_memory_init_once();
    return gst_cuda_ensure_element_context(element, own->options.device,
                                           (GstCudaContext **)&own->shared)
               ? gst_cuda_buffer_pool_new(own->shared)
               : NULL;
}

gboolean cuda_offer_pool(GstElement *element, backend *own, GstQuery *query) {
    const gboolean listed = gst_query_get_n_allocation_pools(query) > 0;
    g_autoptr(GstBufferPool) pool = NULL;
    GstCaps *caps;
    GstVideoInfo video;
    guint size = 0, least = 0, most = 0;
    gst_query_parse_allocation(query, &caps, NULL);
    if (listed)
        gst_query_parse_nth_allocation_pool(query, 0, &pool, &size, &least, &most);
    if (!pool || !GST_IS_CUDA_BUFFER_POOL(pool)) {
        gst_clear_object(&pool);
        pool = new_pool(element, own);
    }
    if (!pool || !caps || !gst_video_info_from_caps(&video, caps))
        return FALSE;
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, caps, video.size, least, most);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    gst_buffer_pool_set_config(pool, config);
    /* The pool has chosen its own pitch. */
    config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_get_params(config, NULL, &size, NULL, NULL);
    gst_structure_free(config);
    if (listed)
        gst_query_set_nth_allocation_pool(query, 0, pool, size, least, most);
    else
        gst_query_add_allocation_pool(query, pool, size, least, most);
    return TRUE;
}

/* Before 1.24, memory does not say which stream works on it. */
static void *stream_of(G_GNUC_UNUSED GstCudaMemory *memory) {
#if GST_CHECK_VERSION(1, 24, 0)
    return gst_cuda_stream_get_handle(gst_cuda_memory_get_stream(memory));
#else
    return DCTILE_ALL_STREAMS;
#endif
}

gboolean cuda_reach(GstElement *element, backend *own, GstBuffer *buffer, GstMapFlags *flags) {
    GstMemory *first = gst_buffer_n_memory(buffer) ? gst_buffer_peek_memory(buffer, 0) : NULL;
    if (!own->context) /* it was lost in a move, and that has been posted */
        return FALSE;
    if (!first || !cuda_is_usable(own) || !gst_is_cuda_memory(first)) {
        dctile_wait_for_stream(own->context, DCTILE_NO_STREAM);
        return TRUE;
    }
    GstCudaMemory *memory = GST_CUDA_MEMORY_CAST(first);
    if (own->home != memory->context) {
        gst_cuda_context_push(memory->context);
        const gboolean moved = backend_open(element, own, TRUE);
        gst_cuda_context_pop(NULL);
        if (!moved)
            return FALSE;
        own->home = gst_object_ref(memory->context);
    }
    dctile_wait_for_stream(own->context, stream_of(memory));
    *flags |= GST_MAP_CUDA;
    return TRUE;
}
