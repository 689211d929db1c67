/* Stands in for cuda.c where GStreamer has no CUDA library, or dctile no CUDA. */
#include "backend.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter)
// clang-format off
GstCaps *cuda_caps(void) { return gst_caps_new_empty(); }
gboolean cuda_is_usable(const backend *own) { return FALSE; }
void cuda_take_context(GstElement *element, backend *own, GstContext *context) {}
gboolean cuda_answer(GstElement *element, backend *own, GstQuery *query) { return FALSE; }
gboolean cuda_offer_pool(GstElement *element, backend *own, GstQuery *query) { return FALSE; }
gboolean cuda_reach(GstElement *element, backend *own, GstBuffer *buffer, GstMapFlags *flags) { return TRUE; }
// clang-format on
// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)
