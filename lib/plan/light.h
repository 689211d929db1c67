/* How a frame's samples stand for light. */
#ifndef DCTILE_PLAN_LIGHT_H
#define DCTILE_PLAN_LIGHT_H

#include "dctile.h"

typedef enum light_kind {
    LIGHT_UNSTATED, /* the samples may be no light at all, but depths or densities */
    LIGHT_CURVED,
    LIGHT_LINEAR, /* or nearly */
} light_kind;

light_kind dcti_light_of(const dctile_metadata *metadata);

#endif
