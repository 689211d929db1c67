/* The format's fused multiply-add, which WebAssembly lacks. These are inlined at the link.
 *
 * With relaxed SIMD it is the engine's instruction. That may or may not fuse, so whoever loads such
 * a module must first try it. Without relaxed SIMD it is exact on every engine. */
#include <float.h>
#include <stdint.h>
#include <wasm_simd128.h>

#include "config.h"

#define INLINED __attribute__((always_inline))

#ifdef __wasm_relaxed_simd__

INLINED four_floats dcti_fma_lanes(four_floats a, four_floats b, four_floats addend) {
    return (four_floats)wasm_f32x4_relaxed_madd((v128_t)a, (v128_t)b, (v128_t)addend);
}

#else

typedef double doubles __attribute__((vector_size(16)));
typedef int64_t longs __attribute__((vector_size(16)));
typedef int32_t ints __attribute__((vector_size(16)));
typedef uint32_t uints __attribute__((vector_size(16)));

static inline doubles lower(four_floats v) {
    return (doubles)wasm_f64x2_promote_low_f32x4((v128_t)v);
}

static inline doubles upper(four_floats v) {
    return lower(__builtin_shufflevector(v, v, 2, 3, 2, 3));
}

static inline four_floats narrowed(doubles low, doubles high) {
    return (four_floats)wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero((v128_t)low),
                                           wasm_f32x4_demote_f64x2_zero((v128_t)high), 0, 2);
}

/* A sum that is not exact goes to its neighbour whose last bit is 1. That is never halfway between
 * two floats, and so rounds to the same one as the exact sum. */
__attribute__((noinline)) static doubles sum_to_odd(doubles a, doubles b) {
    const doubles sum = a + b, share = sum - a, error = (a - (sum - share)) + (b - share);
    const longs inexact = error != 0, overshot = error * sum < 0;
    return (doubles)(((longs)sum + overshot) | (inexact & 1));
}

/* A double holds the product exactly. Rounding the sum twice, to a double and then to a float, can
 * go wrong only if the first lands halfway between two floats. The 29 bits that a float lacks are
 * then 1 and zeros, unless it is subnormal. */
INLINED four_floats dcti_fma_lanes(four_floats a, four_floats b, four_floats addend) {
    const doubles low_product = lower(a) * lower(b), high_product = upper(a) * upper(b);
    const doubles low = low_product + lower(addend), high = high_product + upper(addend);
    const four_floats sum = narrowed(low, high);
    const ints tails = wasm_i32x4_shl(wasm_i32x4_shuffle((v128_t)low, (v128_t)high, 0, 2, 4, 6), 3);
    const ints sizes = (ints)(((uints)sum << 1) + INT32_MAX);
    /* Either case makes its number about the least that there is. A few false alarms do no harm. */
    const ints doubtful = wasm_i32x4_min(tails, sizes) < INT32_MIN + (1 << FLT_MANT_DIG);
    if (__builtin_expect(!wasm_v128_any_true(doubtful), 1))
        return sum;
    return narrowed(sum_to_odd(low_product, lower(addend)),
                    sum_to_odd(high_product, upper(addend)));
}

#endif

INLINED float dcti_fma(float a, float b, float addend) {
    return dcti_fma_lanes((four_floats){a}, (four_floats){b}, (four_floats){addend})[0];
}
