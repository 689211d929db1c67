/* What a crop and a tensor decide for the decode of one frame. */
#ifndef DCTILE_PLAN_TENSOR_PLAN_H
#define DCTILE_PLAN_TENSOR_PLAN_H

#include "plan/decode_plan.h"

/* A tensor that has been checked against the options of its call. */
typedef struct tensor_form {
    dctile_tensor tensor;
    dctile_decode_options options; /* with the layout of the channels */
    int channels;
    float top; /* the value of white, before mean and std */
    size_t picture_bytes;
} tensor_form;

dctile_status dcti_form_tensor(const dctile_tensor *tensor, const dctile_decode_options *options,
                               tensor_form *form);

/* The bytes of one of the tensor's pictures, as a plane of one row. */
pixel_planes dcti_tensor_picture(const tensor_form *form, size_t index);

dctile_status dcti_plan_tensor(const dctile_shape *shape, const tensor_form *form, dctile_crop crop,
                               decode_plan *plan);

#endif
