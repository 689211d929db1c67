/* The one table of pixel layouts, and what follows from it. */
#ifndef DCTILE_PLAN_LAYOUT_H
#define DCTILE_PLAN_LAYOUT_H

#include "core/shrink.h"
#include "core/view.h"

dctile_layout dcti_usual_layout(const dctile_shape *shape);

/* Checks that every plane is given and wide enough, and says where the samples lie. */
dctile_status dcti_make_surface(const dctile_geometry *geometry, const dctile_pixels *pixels,
                                surface *result);

/* Plans the decoding of a shape. The view's surfaces are left for dcti_make_surface() and for
 * dcti_place_chroma(); `output` describes the first of them. */
dctile_status dcti_make_view(const dctile_shape *shape, const dctile_decode_options *options,
                             view *see, dctile_format *format, dctile_geometry *output);

/* The bytes that a view's chroma surface may take for a frame, and that surface at `data`. */
size_t dcti_chroma_bytes(const frame_grid *grid);
void dcti_place_chroma(view *see, const frame_grid *grid, uint8_t *data, size_t stride);

/* Whether a view has to be produced by way of dcti_unscale(). */
static inline bool weighs_by_alpha(const view *see, const frame_grid *grid) {
    return see->shift > 0 && grid->shape.alpha;
}

/* Turns such a view into one of the same region at full size, into planes at `data`, and says how
 * those then become the output. Returns the bytes that they take, of dcti_unscaled_bytes(). */
size_t dcti_unscale(view *see, const frame_grid *grid, uint8_t *data, size_t stride,
                    shrinking *shrink);
size_t dcti_unscaled_bytes(const frame_grid *grid);

#endif
