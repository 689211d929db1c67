/* The functions of avx2.h that NEON and WebAssembly build alike, from transpose() and pick_bytes().
 */
#ifndef DCTILE_CPU_VECTOR_FOUR_LANES_H
#define DCTILE_CPU_VECTOR_FOUR_LANES_H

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

SHARED uints load_packed(const uint8_t *from, int step) {
    uints bytes = {0}, pattern;
    memcpy(&bytes, from, (size_t)step * LANES);
    UNROLL
    for (int i = 0; i < LANES; i++)
        pattern[i] = (0x03020100U + 0x01010101U * (uint32_t)(i * step)) |
                     (uint32_t)(0x80808080ULL << 8 * step);
    return step == 4 ? bytes : (uints)pick_bytes((const uint8_t *)&bytes, pattern);
}

#endif
