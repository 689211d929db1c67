/* A module of the multiply-add alone, by which a loader learns whether the engine's is fused. */
#include "config.h"

__attribute__((export_name("multiplyAdd"))) float multiply_add(float a, float b, float addend,
                                                               unsigned lane);

float multiply_add(float a, float b, float addend, unsigned lane) {
    const four_floats zeros = {0};
    return dcti_fma_lanes(a - zeros, b - zeros, addend - zeros)[lane % 4];
}
