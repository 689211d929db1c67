/* Allocates planes of floats and transforms them on both back ends. */
#include "floats.h"

planes blank_planes(uint32_t width, uint32_t height, uint32_t count, uint32_t spare) {
    planes set = {.width = width, .height = height, .count = count};
    set.floats.pitch = (width + spare) * sizeof(float);
    set.floats.stride = set.floats.pitch * height + spare * sizeof(float);
    set.bytes = set.floats.stride * count;
    set.floats.data = scratch(set.bytes);
    return set;
}

planes random_planes(uint32_t width, uint32_t height, uint32_t count, uint32_t spare) {
    planes set = blank_planes(width, height, count, spare);
    uint32_t state = width;
    FOR_VALUES (&set, p, x, y)
        *value_at(&set, p, x, y) = (float)next_random(&state) / (1 << 24) - 128;
    return set;
}

float *value_at(const planes *set, uint32_t plane, uint32_t x, uint32_t y) {
    uint8_t *start = (uint8_t *)set->floats.data + plane * set->floats.stride;
    return (float *)(start + y * set->floats.pitch) + x;
}

dctile_transform_options transform_of(const planes *samples, uint32_t block) {
    dctile_transform_options options = dctile_transform_options_default();
    options.width = samples->width;
    options.height = samples->height;
    options.planes = samples->count;
    options.block = block;
    return options;
}

planes output_for(const dctile_transform_options *options, uint32_t spare) {
    uint32_t unit = options->inverse ? 1 : options->block;
    return blank_planes((options->width + unit - 1) / unit * unit,
                        (options->height + unit - 1) / unit * unit, options->planes, spare);
}

planes transformed(const dctile_transform_options *options, const planes *input) {
    note(CASE, "transform: %u of %ux%u, block %u, inverse %d, %s weights", options->planes,
         options->width, options->height, options->block, options->inverse,
         options->weights ? "with" : "no");
    uint32_t spare = input->floats.pitch / sizeof(float) - input->width;
    planes expected = output_for(options, spare), actual = output_for(options, spare);
    assert_ok(dctile_transform(reference, options, &input->floats, &expected.floats));
    assert_ok(dctile_transform(tested, options, &input->floats, &actual.floats));
    assert_memory_equal(actual.floats.data, expected.floats.data, actual.bytes);
    for (uint32_t p = 0; p < actual.count; p++) {
        for (uint32_t y = 0; y < actual.height; y++)
            assert_untouched(value_at(&actual, p, actual.width, y), spare * sizeof(float));
        assert_untouched(value_at(&actual, p, 0, actual.height), spare * sizeof(float));
    }
    return actual;
}
