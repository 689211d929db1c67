/* The one table of pixel layouts, and the surfaces that follow from it. */
#ifndef DCTILE_PLAN_LAYOUT_H
#define DCTILE_PLAN_LAYOUT_H

#include "core/pixels.h"

#ifdef __cplusplus
extern "C" {
#endif

dctile_layout dcti_usual_layout(const dctile_shape *shape);

/* The depth nearest to this one that a layout has. An unknown layout has any. */
uint32_t dcti_nearest_depth(dctile_layout layout, uint32_t depth);

/* Whether a known layout has a fourth channel that is no alpha. */
bool dcti_has_filler(dctile_layout layout);

static inline bool is_packed_in_words(const dctile_geometry *geometry) {
    return geometry->sample_bytes == 4;
}

/* The caller's pixels, for frames of one format. Frame i has plane p at data[p] + i * stride[p]. */
typedef struct pixel_planes {
    dctile_layout layout;
    dctile_geometry geometry;
    uint8_t *data[MAX_PLANES];
    ptrdiff_t pitch[MAX_PLANES];
    size_t stride[MAX_PLANES];
} pixel_planes;

/* These check the format, and that every plane is given and wide enough. */
dctile_status dcti_planes_of_pixels(const dctile_format *format, const dctile_pixels *pixels,
                                    pixel_planes *planes);
dctile_status dcti_planes_of_picture(const dctile_picture *picture, pixel_planes *planes);

static inline size_t pitch_bytes(ptrdiff_t pitch) {
    return pitch < 0 ? 0 - (size_t)pitch : (size_t)pitch;
}

surface dcti_make_surface(const pixel_planes *planes);

/* Memory for a back end's own surfaces. Frame i has `used` bytes at data + i * stride. With data
 * NULL it is only measured. */
typedef struct surface_room {
    uint8_t *data;
    size_t stride, used;
} surface_room;

/* A planar surface for some of a grid's planes, in rows of whole tiles. */
surface dcti_add_surface(surface_room *room, const frame_grid *grid, span planes);

#ifdef __cplusplus
}
#endif

#endif
