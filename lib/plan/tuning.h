/* The encoder's constants for each effort and tuning. */
#ifndef DCTILE_PLAN_TUNING_H
#define DCTILE_PLAN_TUNING_H

#include "core/partition.h"
#include "core/rate.h"

/* The code for a step of so many samples. */
int dcti_step_code(double step);

/* Sets the header's weights, colour axes and filter, the tactics, and the goal's steps. With
 * `from_rgb`, the planes are Y'CbCr that the encoder makes from RGB. */
void dcti_tune(const dctile_encode_options *options, const frame_grid *grid, bool from_rgb,
               frame_header *header, tactics *how, rate_goal *goal);

#endif
