/* Planes of floats for the tests of the transform. */
#ifndef TESTS_API_FLOATS_H
#define TESTS_API_FLOATS_H

#include "harness.h"

typedef struct planes {
    dctile_floats floats;
    uint32_t width, height, count;
    size_t bytes;
} planes;

/* Every byte is UNTOUCHED. Each row and each plane is followed by `spare` floats of padding. */
planes blank_planes(uint32_t width, uint32_t height, uint32_t count, uint32_t spare);
/* Values from -128 to 128. */
planes random_planes(uint32_t width, uint32_t height, uint32_t count, uint32_t spare);
float *value_at(const planes *set, uint32_t plane, uint32_t x, uint32_t y);

#define FOR_VALUES(set, p, x, y)                                                                   \
    for (uint32_t(p) = 0; (p) < (set)->count; (p)++)                                               \
        for (uint32_t(y) = 0; (y) < (set)->height; (y)++)                                          \
            for (uint32_t(x) = 0; (x) < (set)->width; (x)++)

dctile_transform_options transform_of(const planes *samples, uint32_t block);
/* Blank planes of the size that the transform writes. */
planes output_for(const dctile_transform_options *options, uint32_t spare);
/* Runs on the reference and on the tested back end, which must agree bit for bit and leave the
 * padding alone. The output is padded like the input. */
planes transformed(const dctile_transform_options *options, const planes *input);

#endif
