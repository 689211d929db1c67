/* An element's context of the library, and its part in a pipeline's CUDA context. backend.c has the
 * first, and cuda.c the second, or cuda_absent.c in a build without GStreamer's CUDA library. */
#ifndef GST_DCTILE_BACKEND_H
#define GST_DCTILE_BACKEND_H

#include <gst/video/video.h>

#include "dctile.h"

#define CUDA_FEATURE "memory:CUDAMemory"

/* Start from zeros and the default options. The element's lock guards those. */
typedef struct backend {
    dctile_context_options options;
    dctile_context *context;
    dctile_buffer room; /* for a coded frame; pinned, in a CUDA context */
    gpointer shared;    /* the pipeline's GstCudaContext, or NULL */
    gpointer home;      /* the one that `context` lives in, or NULL */
} backend;

/* Replaces any context with a new one: as the options say, or in the thread's current CUDA context.
 * It posts an error if it fails. */
gboolean backend_open(GstElement *element, backend *own, gboolean in_current_cuda_context);
void backend_close(backend *own);

dctile_status backend_make_room(backend *own, size_t bytes);

/* The status of the context's last call, with CUDA's own words if it failed. Free the result. */
gchar *backend_explain(const backend *own, dctile_status status);

/* ---- CUDA memory ---- */

/* The video in CUDA memory that both elements handle. */
GstCaps *cuda_caps(void);

/* Whether the element works on a GPU, and GStreamer can too. */
gboolean cuda_is_usable(const backend *own);

/* For an element's set_context(), and for the queries on its pads. TRUE if it has answered. */
void cuda_take_context(GstElement *element, backend *own, GstContext *context);
gboolean cuda_answer(GstElement *element, backend *own, GstQuery *query);

/* Makes the first pool of an allocation query one of CUDA memory: the one that is there, or a new
 * one in the pipeline's context. */
gboolean cuda_offer_pool(GstElement *element, backend *own, GstQuery *query);

/* Readies the context for a buffer's pixels, and adds to *flags what maps them where they lie. It
 * posts an error if it fails. */
gboolean cuda_reach(GstElement *element, backend *own, GstBuffer *buffer, GstMapFlags *flags);

#endif
