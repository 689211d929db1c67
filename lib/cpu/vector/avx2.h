/* The part of lanes.h that takes intrinsics, for AVX2. */
#ifndef DCTILE_CPU_VECTOR_AVX2_H
#define DCTILE_CPU_VECTOR_AVX2_H

#include <immintrin.h>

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

/* Moves the marked lanes to the front. `orders` is the table in shortcuts. */
SHARED uints keep_marked(const uint8_t (*orders)[8], uint32_t marks, uints v) {
    return (uints)_mm256_permutevar8x32_epi32(
        (__m256i)v, _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i_u *)orders[marks])));
}

/* Byte i of the result is byte pattern[i] of `from`, which is SHUFFLE_BYTES long. */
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

#endif
