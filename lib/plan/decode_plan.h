/* All that the shape and the options decide for a decode.
 *
 * The tiles go straight to the output if they can: at the frame's depth, and in its sampling or as
 * RGB. Otherwise they go to planes of the decoder's own, and up to two stages follow:
 *
 *   tiles -> [shrink, for a smaller scale with alpha] -> [convert] -> output
 *   tiles -> [convert] -> resize -> tensor */
#ifndef DCTILE_PLAN_DECODE_PLAN_H
#define DCTILE_PLAN_DECODE_PLAN_H

#include "core/resize.h"
#include "core/view.h"
#include "plan/layout.h"

typedef struct decode_plan {
    frame_grid grid;
    dctile_format format; /* of the output, before any resizing */
    dctile_region region;
    view see;
    bool shrinks, converts, resizes;
    surface_pair shrink, convert;
    resizing resize;
} decode_plan;

SHARED bool keeps_pixels(const decode_plan *plan) {
    return plan->see.keeps || plan->convert.keeps || plan->shrink.keeps;
}

#ifndef __cplusplus
/* The surfaces are left for dcti_place_surfaces(). */
dctile_status dcti_plan_decode(const dctile_shape *shape, const dctile_decode_options *options,
                               decode_plan *plan);

/* Leads the plan to `out`, by way of surfaces in the room. One that is first written after the
 * tiles are done goes to `later`, which may be the same room, or memory that the tiles have
 * finished with. */
void dcti_place_surfaces(decode_plan *plan, surface out, surface_room *room, surface_room *later);

/* What a plan takes for each frame: of one room, and of the first of two. Last, the most that any
 * plan takes of that. */
size_t dcti_surface_bytes(const decode_plan *plan);
size_t dcti_early_surface_bytes(const decode_plan *plan);
size_t dcti_most_surface_bytes(const dctile_shape *shape);

/* Plans of a shape that between them run every stage and take the most room. */
enum {
    DEMANDING_PLANS = 4
};
decode_plan dcti_demanding_plan(const dctile_shape *shape, int index);

/* A frame's metadata as it holds for the plan's output. */
dctile_metadata dcti_output_metadata(const decode_plan *plan, const dctile_metadata *coded);
#endif

#endif
