/* Vectors of 32-bit lanes: 16 in the wide stages, which have AVX-512, 8 with AVX2, and 4 with NEON
 * or WebAssembly. Only the header that this includes for each of those names an intrinsic.
 *
 * Arithmetic uses the compiler's operators. A rule from core/ is applied to a vector by calling it
 * in FOR_LANES, which the compiler turns into vector instructions. Include this before core/. */
#ifndef DCTILE_CPU_VECTOR_LANES_H
#define DCTILE_CPU_VECTOR_LANES_H

#include "base/portable.h"
#include "cpu/vector/names.h"

#ifdef WIDE_STAGES
#define LANES 16
#elif defined __x86_64__
#define LANES 8
#else
#define LANES 4
#endif

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t uints __attribute__((vector_size(4 * LANES)));

#define LANE floats
#define LANE_FMA(x, constant, addend) multiply_add(x, spread(constant), addend)

/* A loop whose turns are independent. For WebAssembly, Clang is sure to make vectors only of one
 * that indexes arrays and is not unrolled. Across the lanes of vectors, it does best if unrolled.
 */
#ifdef __wasm__
#define IN_PARALLEL _Pragma("clang loop vectorize(assume_safety) vectorize_width(4)") ONE_AT_A_TIME
#define ONE_AT_A_TIME _Pragma("clang loop interleave_count(1) unroll(disable)")
#define ACROSS_LANES UNROLL
#else
#define IN_PARALLEL _Pragma("omp simd")
#define ACROSS_LANES IN_PARALLEL
#endif
// NOLINTBEGIN(bugprone-macro-parentheses): i is declared here
#define FOR_LANES(i)                                                                               \
    ACROSS_LANES                                                                                   \
    for (int i = 0; i < LANES; i++)
// NOLINTEND(bugprone-macro-parentheses)

enum {
    VECTOR_BYTES = sizeof(floats),
    SHUFFLE_BYTES = LANES > 8 ? 32 : 16, /* a shuffle picks from so many */
    SHUFFLE_ZERO = 0x80,                 /* in a pattern, picks 0 */
#ifdef __wasm__
    SHIFTS_BY_LANE = false /* whether each lane can be shifted by a count of its own, quickly */
#else
    SHIFTS_BY_LANE = true
#endif
};

#define ALIGNED _Alignas(VECTOR_BYTES)

SHARED floats spread(float x) {
    return x - (floats){0};
}

/* These take any alignment. */
SHARED floats load_floats(const float *from) {
    floats v;
    memcpy(&v, from, sizeof v);
    return v;
}

SHARED void store_floats(float *to, floats v) {
    memcpy(to, &v, sizeof v);
}

/* For a constant size, where memset() would become a string instruction that is slow to start. */
SHARED void clear_vectors(void *to, size_t bytes) {
    UNROLL
    for (size_t at = 0; at < bytes; at += VECTOR_BYTES)
        memcpy((uint8_t *)to + at, &(floats){0}, VECTOR_BYTES);
}

SHARED floats to_floats(ints v) {
    return __builtin_convertvector(v, floats);
}

SHARED floats magnitudes(floats v) {
    return (floats)((ints)v & INT32_MAX);
}

/* For a count that is not a constant. Out of a loop, Clang makes a vector of it, and WebAssembly
 * would then shift lane by lane. */
SHARED uints shifted_up(uints v, int count) {
    return SHIFTS_BY_LANE ? v << count : v * (1U << count);
}

SHARED int sum_of_lanes(ints v) {
    int sum = 0;
    for (int i = 0; i < LANES; i++)
        sum += v[i];
    return sum;
}

SHARED uint64_t load_64(const uint8_t *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

#if LANES == 16
#include "cpu/vector/avx512.h"
#elif LANES == 8
#include "cpu/vector/avx2.h"
#elif defined __wasm__
#include "cpu/vector/wasm.h"
#else
#include "cpu/vector/neon.h"
#endif
#if LANES == 4
#include "cpu/vector/four_lanes.h"
#endif

/* loose_fma() in each lane. */
SHARED floats loose_multiply_add(floats a, floats b, floats addend) {
    floats sum;
    FOR_LANES (i)
        sum[i] = loose_fma(a[i], b[i], addend[i]);
    return sum;
}

/* A bit for each of `count` floats, set if its magnitude is at least `least`. */
SHARED uint32_t mark_large(const float *from, int count, float least) {
    uint32_t marks = 0;
    UNROLL
    for (int at = 0; at < count; at += LANES)
        marks |= mark_lanes(magnitudes(load_floats(from + at)) >= least) << at;
    return marks;
}

#endif
