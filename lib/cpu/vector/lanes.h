/* Vectors of 32-bit lanes: 8 with AVX2 and 4 with NEON. No other file names an intrinsic.
 *
 * Arithmetic uses the compiler's operators. A rule from core/ is applied to a vector by calling it
 * in FOR_LANES, which the compiler turns into vector instructions. Include this before core/. */
#ifndef DCTILE_CPU_VECTOR_LANES_H
#define DCTILE_CPU_VECTOR_LANES_H

#include "base/portable.h"

#ifdef __x86_64__
#include <immintrin.h>
#define LANES 8
#else
#include <arm_neon.h>
#define LANES 4
#endif

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t uints __attribute__((vector_size(4 * LANES)));

#define LANE floats
#define LANE_FMA(x, constant, addend) multiply_add(x, spread(constant), addend)

/* A loop whose turns are independent. */
#define IN_PARALLEL _Pragma("omp simd")
// NOLINTBEGIN(bugprone-macro-parentheses): i is declared here
#define FOR_LANES(i)                                                                               \
    IN_PARALLEL                                                                                    \
    for (int i = 0; i < LANES; i++)
// NOLINTEND(bugprone-macro-parentheses)

enum {
    VECTOR_BYTES = sizeof(floats),
    MARK = 0xFF,
    SHUFFLE_BYTES = 16, /* a shuffle picks from so many */
    SHUFFLE_ZERO = 0x80 /* in a pattern, picks 0 */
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

#ifdef __x86_64__

SHARED floats multiply_add(floats a, floats b, floats addend) {
    return _mm256_fmadd_ps(a, b, addend);
}

/* The bits of each lane as an IEEE binary16, rounded to the nearest with ties to even. */
SHARED uints to_halves(floats v) {
    return (uints)_mm256_cvtepu16_epi32(_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

/* Moves every lane up by one, and gives the first a new value. */
SHARED floats push_lane(floats v, float first) {
    return _mm256_blend_ps(_mm256_permutevar8x32_ps(v, _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6)),
                           spread(first), 1);
}

/* Each lane plus all before it. */
SHARED uints running_sums(uints v) {
    v += (uints)_mm256_slli_si256((__m256i)v, 4);
    v += (uints)_mm256_slli_si256((__m256i)v, 8);
    const __m256i halves = _mm256_shuffle_epi32((__m256i)v, _MM_SHUFFLE(3, 3, 3, 3));
    return v + (uints)_mm256_permute2x128_si256(halves, halves, 0x08);
}

/* The 32 bits of a word from each lane's bit, which is below 64. */
SHARED uints bits_from(uint64_t word, uints at) {
    const __m256i low = _mm256_set1_epi32((int)word), high = _mm256_set1_epi32((int)(word >> 32));
    return (uints)(_mm256_srlv_epi32(low, (__m256i)at) |
                   _mm256_sllv_epi32(high, (__m256i)(32 - at)) |
                   _mm256_srlv_epi32(high, (__m256i)(at - 32)));
}

/* The even lanes of `a` and then of `b`, and likewise the odd ones. */
SHARED void unzip(floats a, floats b, floats *even, floats *odd) {
    *even = (floats)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)),
                                          _MM_SHUFFLE(3, 1, 2, 0));
    *odd = (floats)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1)),
                                         _MM_SHUFFLE(3, 1, 2, 0));
}

/* The sums of neighbouring lanes: those of `a`, and then those of `b`. */
SHARED ints add_neighbours(ints a, ints b) {
    const __m256 even = _mm256_shuffle_ps((__m256)a, (__m256)b, _MM_SHUFFLE(2, 0, 2, 0));
    const __m256 odd = _mm256_shuffle_ps((__m256)a, (__m256)b, _MM_SHUFFLE(3, 1, 3, 1));
    return (ints)_mm256_permute4x64_epi64((__m256i)((ints)even + (ints)odd),
                                          _MM_SHUFFLE(3, 1, 2, 0));
}

/* Transposes the lower halves of four vectors, and likewise the upper. */
SHARED void transpose_halves(floats *v) {
    const __m256 a = _mm256_unpacklo_ps(v[0], v[1]), b = _mm256_unpackhi_ps(v[0], v[1]);
    const __m256 c = _mm256_unpacklo_ps(v[2], v[3]), d = _mm256_unpackhi_ps(v[2], v[3]);
    v[0] = _mm256_shuffle_ps(a, c, _MM_SHUFFLE(1, 0, 1, 0));
    v[1] = _mm256_shuffle_ps(a, c, _MM_SHUFFLE(3, 2, 3, 2));
    v[2] = _mm256_shuffle_ps(b, d, _MM_SHUFFLE(1, 0, 1, 0));
    v[3] = _mm256_shuffle_ps(b, d, _MM_SHUFFLE(3, 2, 3, 2));
}

/* The columns of a square of LANES rows. Moving halves through memory saves the slow shuffles. */
SHARED void load_columns(const float *from, int pitch, floats *columns) {
    UNROLL
    for (int i = 0; i < LANES; i++) {
        const float *low = from + i % 4 * pitch + i / 4 * 4;
        columns[i] = _mm256_loadu2_m128(low + 4 * pitch, low);
    }
    transpose_halves(columns);
    transpose_halves(columns + 4);
}

/* The reverse, which spoils `columns`. */
SHARED void store_columns(float *to, int pitch, floats *columns) {
    transpose_halves(columns);
    transpose_halves(columns + 4);
    UNROLL
    for (int i = 0; i < LANES; i++) {
        float *low = to + i % 4 * pitch + i / 4 * 4;
        _mm256_storeu2_m128(low + 4 * pitch, low, columns[i]);
    }
}

/* A bit for each lane of a comparison. */
SHARED uint32_t mark_lanes(ints truths) {
    return (uint32_t)_mm256_movemask_ps((__m256)truths);
}

/* A bit for each of 8 floats, set if its magnitude is at least `least`. */
SHARED uint32_t mark_large(const float *from, float least) {
    return mark_lanes(magnitudes(load_floats(from)) >= least);
}

/* A bit for each of 32 bytes, which are 0 or MARK. */
SHARED uint32_t gather_marks(const uint8_t *from) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i_u *)from));
}

/* Byte i of `to` is byte pattern[i] of `from`. All three are SHUFFLE_BYTES long. */
SHARED void shuffle_bytes(void *to, const void *from, const uint8_t *pattern) {
    _mm_storeu_si128(
        to, _mm_shuffle_epi8(_mm_loadu_si128(from), _mm_loadu_si128((const __m128i_u *)pattern)));
}

/* Likewise, with a pattern for each byte of a vector. */
SHARED ints pick_bytes(const uint8_t *from, uints pattern) {
    return (ints)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i_u *)from)), (__m256i)pattern);
}

/* A lane from every `step` bytes, 1 to 4. This and the reverse touch step * LANES bytes only. */
SHARED uints load_packed(const uint8_t *from, int step) {
    const __m128i_u *at = (const __m128i_u *)from;
    if (step == 1)
        return (uints)_mm256_cvtepu8_epi32(_mm_loadl_epi64(at));
    if (step == 2)
        return (uints)_mm256_cvtepu16_epi32(_mm_loadu_si128(at));
    if (step == 4)
        return (uints)_mm256_loadu_si256((const __m256i_u *)from);
    return (uints)_mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i_u *)(from + 8), at),
                                      _mm256_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10,
                                                       11, -1, 4, 5, 6, -1, 7, 8, 9, -1, 10, 11, 12,
                                                       -1, 13, 14, 15, -1));
}

/* Each lane fits in `step` bytes. */
SHARED void store_packed(uint8_t *to, int step, uints v) {
    __m128i_u *at = (__m128i_u *)to;
    const __m128i low = _mm256_castsi256_si128((__m256i)v);
    const __m128i high = _mm256_extracti128_si256((__m256i)v, 1);
    if (step == 1) {
        const __m128i narrow = _mm_packus_epi32(low, high);
        _mm_storel_epi64(at, _mm_packus_epi16(narrow, narrow));
    } else if (step == 2) {
        _mm_storeu_si128(at, _mm_packus_epi32(low, high));
    } else if (step == 3) {
        const __m128i close = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1);
        const __m128i first = _mm_shuffle_epi8(low, close), second = _mm_shuffle_epi8(high, close);
        _mm_storeu_si128(at, _mm_or_si128(first, _mm_slli_si128(second, 12)));
        _mm_storel_epi64(at + 1, _mm_srli_si128(second, 4));
    } else {
        _mm256_storeu_si256((__m256i_u *)to, (__m256i)v);
    }
}

#else /* The same functions for NEON. */

SHARED floats multiply_add(floats a, floats b, floats addend) {
    return vfmaq_f32(addend, a, b);
}

SHARED uints to_halves(floats v) {
    return vmovl_u16(vreinterpret_u16_f16(vcvt_f16_f32(v)));
}

SHARED floats push_lane(floats v, float first) {
    return vextq_f32(spread(first), v, 3);
}

SHARED uints running_sums(uints v) {
    v += vextq_u32((uints){0}, v, 3);
    return v + vextq_u32((uints){0}, v, 2);
}

SHARED uints bits_from(uint64_t word, uints at) {
    return vshlq_u32(vdupq_n_u32((uint32_t)word), -(ints)at) |
           vshlq_u32(vdupq_n_u32((uint32_t)(word >> 32)), 32 - (ints)at);
}

SHARED void unzip(floats a, floats b, floats *even, floats *odd) {
    *even = vuzp1q_f32(a, b);
    *odd = vuzp2q_f32(a, b);
}

SHARED ints add_neighbours(ints a, ints b) {
    return vpaddq_s32(a, b);
}

SHARED void transpose(floats *v) {
    const float32x4x2_t even = vzipq_f32(v[0], v[2]), odd = vzipq_f32(v[1], v[3]);
    UNROLL
    for (int i = 0; i < 2; i++) {
        v[2 * i] = vzip1q_f32(even.val[i], odd.val[i]);
        v[2 * i + 1] = vzip2q_f32(even.val[i], odd.val[i]);
    }
}

SHARED void load_columns(const float *from, int pitch, floats *columns) {
    UNROLL
    for (int i = 0; i < LANES; i++)
        columns[i] = load_floats(from + i * pitch);
    transpose(columns);
}

SHARED void store_columns(float *to, int pitch, floats *columns) {
    transpose(columns);
    UNROLL
    for (int i = 0; i < LANES; i++)
        store_floats(to + i * pitch, columns[i]);
}

SHARED uint32_t mark_lanes(ints truths) {
    return vaddvq_u32((uints)truths & (uints){1, 2, 4, 8});
}

SHARED uint32_t mark_large(const float *from, float least) {
    const uints bits = {1, 2, 4, 8};
    return vaddvq_u32((vcageq_f32(load_floats(from), spread(least)) & bits) |
                      (vcageq_f32(load_floats(from + LANES), spread(least)) & bits << LANES));
}

SHARED uint32_t gather_marks(const uint8_t *from) {
    const uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    uint8x16_t sums = vpaddq_u8(vld1q_u8(from) & bits, vld1q_u8(from + 16) & bits);
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

SHARED void shuffle_bytes(void *to, const void *from, const uint8_t *pattern) {
    vst1q_u8(to, vqtbl1q_u8(vld1q_u8(from), vld1q_u8(pattern)));
}

SHARED ints pick_bytes(const uint8_t *from, uints pattern) {
    return (ints)vqtbl1q_u8(vld1q_u8(from), (uint8x16_t)pattern);
}

SHARED uints load_packed(const uint8_t *from, int step) {
    uint8x16_t bytes = {0};
    uints pattern;
    memcpy(&bytes, from, (size_t)step * LANES);
    UNROLL
    for (int i = 0; i < LANES; i++)
        pattern[i] = (0x03020100U + 0x01010101U * (uint32_t)(i * step)) |
                     (uint32_t)(0x80808080ULL << 8 * step);
    return step == 4 ? (uints)bytes : (uints)vqtbl1q_u8(bytes, (uint8x16_t)pattern);
}

SHARED void store_packed(uint8_t *to, int step, uints v) {
    uint8x16_t pattern;
    UNROLL
    for (int i = 0; i < SHUFFLE_BYTES; i++)
        pattern[i] = (uint8_t)(i / step * 4 + i % step);
    const uint8x16_t bytes = step == 4 ? (uint8x16_t)v : vqtbl1q_u8((uint8x16_t)v, pattern);
    memcpy(to, &bytes, (size_t)step * LANES);
}

#endif

#endif
