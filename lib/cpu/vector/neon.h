/* The functions of avx2.h, for NEON, but for those in four_lanes.h. */
#ifndef DCTILE_CPU_VECTOR_NEON_H
#define DCTILE_CPU_VECTOR_NEON_H

#include <arm_neon.h>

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

SHARED uint32_t mark_lanes(ints truths) {
    return vaddvq_u32((uints)truths & (uints){1, 2, 4, 8});
}

SHARED uints keep_marked(const uint8_t (*orders)[8], uint32_t marks, uints v) {
    const uints order = vmovl_u16(vget_low_u16(vmovl_u8(vld1_u8(orders[marks]))));
    return (uints)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)(order * 0x04040404U + 0x03020100U));
}

SHARED ints pick_bytes(const uint8_t *from, uints pattern) {
    return (ints)vqtbl1q_u8(vld1q_u8(from), (uint8x16_t)pattern);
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
