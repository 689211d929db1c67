/* What configure would define, and the build would find in the system, for WebAssembly. Every file
 * of that build begins with this one. */
#ifndef DCTILE_WASM_CONFIG_H
#define DCTILE_WASM_CONFIG_H

#include <math.h>

/* No sample is NaN, and a zero's sign never matters. In this form each is one instruction of the
 * processor, where WebAssembly's own minimum and maximum take eight on x86. */
static inline float lesser_float(float a, float b) {
    return b < a ? b : a;
}

static inline float greater_float(float a, float b) {
    return a < b ? b : a;
}

/* fuse.c has these. wasm.mk tells the vectoriser that the second is four of the first, and the
 * pointer keeps it known until then. */
typedef float four_floats __attribute__((vector_size(16)));
__attribute__((const)) float dcti_fma(float a, float b, float addend);
__attribute__((const)) four_floats dcti_fma_lanes(four_floats a, four_floats b, four_floats addend);
__attribute__((used)) static __typeof__(dcti_fma_lanes) *const fma_in_reserve = dcti_fma_lanes;

#define fmaf dcti_fma
#define fminf lesser_float
#define fmaxf greater_float

#endif
