/* All that a set-up decides for the frames to come. */
#ifndef DCTILE_PLAN_PLAN_H
#define DCTILE_PLAN_PLAN_H

#include "core/decide.h"
#include "core/rate.h"
#include "core/view.h"

typedef struct encode_plan {
    frame_grid grid;
    frame_header header; /* less the step, the timestamp and the frame's size */
    source input;        /* less the pixels */
    tactics how;
    rate_goal goal;
    view check; /* measures a decode against the input, less the surfaces */
} encode_plan;

#ifndef __cplusplus
dctile_status dcti_make_plan(const dctile_format *format, const dctile_geometry *geometry,
                             const dctile_encode_options *options, encode_plan *plan);

/* The most bytes that a frame takes. */
size_t dcti_frame_bound(const encode_plan *plan);

/* forward_weight(), times any sharpening of halved chroma, for the coefficient at (x, y) of a tile
 * in blocks of one size. */
float dcti_coefficient_weight(const encode_plan *plan, int plane, int size, int x, int y);

typedef enum light_kind {
    LIGHT_UNSTATED, /* the samples may be no light at all, but depths or densities */
    LIGHT_CURVED,
    LIGHT_LINEAR, /* or nearly */
} light_kind;

light_kind dcti_light_of(const dctile_metadata *metadata);

/* The code for a step of so many samples. */
int dcti_step_code(double step);

/* Sets the weights, colour axes, filter, tactics and steps that the options call for. */
void dcti_tune(const dctile_encode_options *options, encode_plan *plan);
#endif

#endif
