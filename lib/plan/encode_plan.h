/* All that the format and the options decide for an encode. */
#ifndef DCTILE_PLAN_ENCODE_PLAN_H
#define DCTILE_PLAN_ENCODE_PLAN_H

#include "core/narrow.h"
#include "core/rate.h"
#include "core/source.h"
#include "plan/decode_plan.h"

typedef struct encode_plan {
    frame_grid grid;
    frame_header header; /* less the step, the timestamp and the frame's size */
    source input;        /* less the pixels */
    frame_grid pixels;   /* the input's own sampling */
    bool unpacks;        /* its layout is one of words, which is first copied to planes */
    tactics how;
    rate_goal goal;
    decode_plan check; /* measures a decode against the input */
} encode_plan;

#ifndef __cplusplus
/* The plan points at the bytes of the metadata, and of the timecode's tag. */
dctile_status dcti_plan_encode(const dctile_format *format, const dctile_encode_options *given,
                               dctile_bytes timecode, encode_plan *plan);

/* Plans of pictures one tile wide, with these options. Between them they run every stage that a
 * picture could, and take the most room: the even ones for a picture, and the odd ones for each of
 * its tiles. */
enum {
    SAMPLE_PLANS = 4
};
dctile_status dcti_sample_plan(const dctile_encode_options *options, int index, encode_plan *plan);

/* The most bytes that a frame takes. */
size_t dcti_frame_bound(const encode_plan *plan);

/* How the caller's pixels become planes in the room, for a plan that unpacks. */
surface_pair dcti_plan_unpacking(const encode_plan *plan, surface words, surface_room *room);
size_t dcti_unpacked_bytes(const encode_plan *plan);

/* forward_weight(), times any sharpening of halved chroma, for the coefficient at (x, y) of a tile
 * in blocks of one size, or with NARROW_SIZE of narrow colour. */
float dcti_coefficient_weight(const encode_plan *plan, int plane, int size, int x, int y);

/* Whether two plans have the same such weights, as those for two sizes of picture do. */
bool dcti_same_weights(const encode_plan *a, const encode_plan *b);
#endif

#endif
