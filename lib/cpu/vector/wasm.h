/* The functions of avx2.h that decoding needs, for WebAssembly, but for those in four_lanes.h. */
#ifndef DCTILE_CPU_VECTOR_WASM_H
#define DCTILE_CPU_VECTOR_WASM_H

#include <wasm_simd128.h>

/* No instruction is sure to fuse: see wasm/fuse.c. */
SHARED floats multiply_add(floats a, floats b, floats addend) {
    return dcti_fma_lanes(a, b, addend);
}

SHARED floats push_lane(floats v, float first) {
    return __builtin_shufflevector(spread(first), v, 3, 4, 5, 6);
}

SHARED uints running_sums(uints v) {
    v += __builtin_shufflevector((uints){0}, v, 3, 4, 5, 6);
    return v + __builtin_shufflevector((uints){0}, v, 2, 3, 4, 5);
}

SHARED uints bits_from(uint64_t word, uints at) {
    return (uints){(uint32_t)(word >> at[0]), (uint32_t)(word >> at[1]), (uint32_t)(word >> at[2]),
                   (uint32_t)(word >> at[3])};
}

SHARED void transpose(floats *v) {
    UNROLL
    for (int round = 0; round < 2; round++) {
        const floats was[LANES] = {v[0], v[1], v[2], v[3]};
        UNROLL
        for (int i = 0; i < 2; i++) {
            v[2 * i] = __builtin_shufflevector(was[i], was[i + 2], 0, 4, 1, 5);
            v[2 * i + 1] = __builtin_shufflevector(was[i], was[i + 2], 2, 6, 3, 7);
        }
    }
}

SHARED uint32_t mark_lanes(ints truths) {
    return wasm_i32x4_bitmask(truths);
}

SHARED ints pick_bytes(const uint8_t *from, uints pattern) {
    return wasm_i8x16_swizzle(wasm_v128_load(from), (v128_t)pattern);
}

SHARED void store_packed(uint8_t *to, int step, uints v) {
    const v128_t all = (v128_t)v, halves = wasm_u16x8_narrow_i32x4(all, all);
    const v128_t threes =
        wasm_i8x16_shuffle(all, all, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
    if (step == 1)
        wasm_v128_store32_lane(to, wasm_u8x16_narrow_i16x8(halves, halves), 0);
    else if (step == 2)
        wasm_v128_store64_lane(to, halves, 0);
    else if (step == 3)
        memcpy(to, &threes, 3 * LANES);
    else
        wasm_v128_store(to, all);
}

#endif
