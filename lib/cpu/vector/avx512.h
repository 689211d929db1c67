/* The functions of avx2.h that the wide stages need, for AVX-512. */
#ifndef DCTILE_CPU_VECTOR_AVX512_H
#define DCTILE_CPU_VECTOR_AVX512_H

#include <immintrin.h>

SHARED floats multiply_add(floats a, floats b, floats addend) {
    return _mm512_fmadd_ps(a, b, addend);
}

SHARED void unzip(floats a, floats b, floats *even, floats *odd) {
    const ints evens = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    *even = _mm512_permutex2var_ps(a, (__m512i)evens, b);
    *odd = _mm512_permutex2var_ps(a, (__m512i)(evens + 1), b);
}

SHARED ints add_neighbours(ints a, ints b) {
    floats even, odd;
    unzip((floats)a, (floats)b, &even, &odd);
    return (ints)even + (ints)odd;
}

/* Transposes the lower halves of eight vectors, and likewise the upper. */
SHARED void transpose_halves(floats *v) {
    const ints fronts = {0, 1, 2, 3, 16, 17, 18, 19, 8, 9, 10, 11, 24, 25, 26, 27};
    floats fours[8];
    UNROLL
    for (int i = 0; i < 8; i += 4) {
        const __m512 a = _mm512_unpacklo_ps(v[i], v[i + 1]), b = _mm512_unpackhi_ps(v[i], v[i + 1]);
        const __m512 c = _mm512_unpacklo_ps(v[i + 2], v[i + 3]),
                     d = _mm512_unpackhi_ps(v[i + 2], v[i + 3]);
        fours[i] = _mm512_shuffle_ps(a, c, _MM_SHUFFLE(1, 0, 1, 0));
        fours[i + 1] = _mm512_shuffle_ps(a, c, _MM_SHUFFLE(3, 2, 3, 2));
        fours[i + 2] = _mm512_shuffle_ps(b, d, _MM_SHUFFLE(1, 0, 1, 0));
        fours[i + 3] = _mm512_shuffle_ps(b, d, _MM_SHUFFLE(3, 2, 3, 2));
    }
    UNROLL
    for (int i = 0; i < 4; i++) {
        v[i] = _mm512_permutex2var_ps(fours[i], (__m512i)fronts, fours[i + 4]);
        v[i + 4] = _mm512_permutex2var_ps(fours[i], (__m512i)(fronts + 4), fours[i + 4]);
    }
}

SHARED void load_columns(const float *from, int pitch, floats *columns) {
    UNROLL
    for (int i = 0; i < LANES; i++) {
        const float *low = from + i % 8 * pitch + i / 8 * 8;
        columns[i] = _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps(low)),
                                        _mm256_loadu_ps(low + 8 * pitch), 1);
    }
    transpose_halves(columns);
    transpose_halves(columns + 8);
}

SHARED void store_columns(float *to, int pitch, floats *columns) {
    transpose_halves(columns);
    transpose_halves(columns + 8);
    UNROLL
    for (int i = 0; i < LANES; i++) {
        float *low = to + i % 8 * pitch + i / 8 * 8;
        _mm256_storeu_ps(low, _mm512_castps512_ps256(columns[i]));
        _mm256_storeu_ps(low + 8 * pitch, _mm512_extractf32x8_ps(columns[i], 1));
    }
}

SHARED uint32_t mark_lanes(ints truths) {
    return _mm512_movepi32_mask((__m512i)truths);
}

SHARED uints keep_marked(const uint8_t (*orders)[8], uint32_t marks, uints v) {
    (void)orders;
    return (uints)_mm512_maskz_compress_epi32((__mmask16)marks, (__m512i)v);
}

SHARED ints pick_bytes(const uint8_t *from, uints pattern) {
    return (ints)_mm512_maskz_permutexvar_epi8(
        ~_mm512_movepi8_mask((__m512i)pattern), (__m512i)pattern,
        _mm512_zextsi256_si512(_mm256_loadu_si256((const __m256i_u *)from)));
}

static const uint64_t THREE_BYTES_EACH = (1ULL << 3 * LANES) - 1;

SHARED uints load_packed(const uint8_t *from, int step) {
    const uints lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (step == 1)
        return (uints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i_u *)from));
    if (step == 2)
        return (uints)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i_u *)from));
    if (step == 4)
        return (uints)_mm512_loadu_si512(from);
    return (uints)_mm512_maskz_permutexvar_epi8(0x7777777777777777,
                                                (__m512i)(lanes * 0x030303 + 0x020100),
                                                _mm512_maskz_loadu_epi8(THREE_BYTES_EACH, from));
}

SHARED void store_packed(uint8_t *to, int step, uints v) {
    /* Every byte but each fourth. */
    const uints close = {0x04020100, 0x09080605, 0x0E0D0C0A, 0x14121110, 0x19181615, 0x1E1D1C1A,
                         0x24222120, 0x29282625, 0x2E2D2C2A, 0x34323130, 0x39383635, 0x3E3D3C3A};
    if (step == 1)
        _mm_storeu_si128((__m128i_u *)to, _mm512_cvtepi32_epi8((__m512i)v));
    else if (step == 2)
        _mm256_storeu_si256((__m256i_u *)to, _mm512_cvtepi32_epi16((__m512i)v));
    else if (step == 3)
        _mm512_mask_storeu_epi8(to, THREE_BYTES_EACH,
                                _mm512_permutexvar_epi8((__m512i)close, (__m512i)v));
    else
        _mm512_storeu_si512(to, (__m512i)v);
}

#endif
