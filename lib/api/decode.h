/* What the API's two files on decoding share. */
#ifndef DCTILE_API_DECODE_H
#define DCTILE_API_DECODE_H

#include "api/context.h"

dctile_status dcti_take_decode_options(const dctile_decode_options *given,
                                       dctile_decode_options *options);

dctile_status dcti_read_frame(dctile_bytes frame, frame_header *header);

/* Sets the format and the metadata that the plan gives. */
void dcti_describe_picture(const frame_header *header, const decode_plan *plan,
                           dctile_picture *picture);

/* So a frame that is cut short costs no allocation, whatever size it claims. */
static inline dctile_status admit_early(const decode_plan *plan, const frame_header *header,
                                        size_t size) {
    return admit_frame(&plan->see, &header->shape, header, size, &(colour_matrix){0});
}

/* Every frame has its result afterwards. */
void dcti_decode_sets(dctile_context *context, const decode_call *call);

#endif
