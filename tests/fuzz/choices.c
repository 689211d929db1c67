/* Turns bytes into valid options, so that few inputs end at the checks of arguments. */
#include "choices.h"

enum {
    MAX_GAP = 64, /* wider than any vector */
    SCALES = 4,
    MEMORY_BITS = 26,
};

uint32_t choose(dctile_bytes *choices, uint32_t limit) {
    uint32_t value = 0;
    for (int i = 0; i < (limit > 256 ? 2 : 1) && choices->size; i++, choices->size--)
        value |= (uint32_t)*choices->data++ << 8 * i;
    return value % limit;
}

uint64_t choose_memory(dctile_bytes *choices) {
    const uint32_t bits = choose(choices, 2 * MEMORY_BITS);
    return bits == 0 || bits > MEMORY_BITS ? 0 : (uint64_t)1 << bits;
}

/* The choices are shares of the size, so that they mean the same when the size changes. */
static void choose_span(dctile_bytes *choices, uint32_t size, uint32_t *first, uint32_t *count) {
    *first = size * choose(choices, 256) / 256;
    *count = size - *first - (size - *first) * choose(choices, 256) / 256;
}

dctile_decode_options choose_view(dctile_bytes *choices, const dctile_shape *shape) {
    dctile_decode_options options = dctile_decode_options_default();
    dctile_format format;
    options.layout = (dctile_layout)choose(choices, LAST_OF_ALL_LAYOUTS + 1);
    const uint32_t scale = choose(choices, 2 * SCALES);
    options.scale = scale < SCALES ? 1U << scale : 1;
    options.depth = scale + 1 < 2 * SCALES ? 0 : shape->depth == 8 ? 11 : 8;
    if (dctile_decode_format(shape, &options, &format) != DCTILE_OK)
        options.layout = 0;
    assert_ok(dctile_decode_format(shape, &options, &format));

    dctile_region region;
    choose_span(choices, format.width, &region.x, &region.width);
    choose_span(choices, format.height, &region.y, &region.height);
    if (choose(choices, 2))
        options.region = region;
    if (dctile_decode_format(shape, &options, &format) == DCTILE_ERROR_REGION) {
        options.region.x &= ~1U;
        options.region.y &= ~1U;
    }
    options.max_memory = choose_memory(choices);
    return options;
}

spacing choose_spacing(dctile_bytes *choices) {
    spacing gaps;
    gaps.before = choose(choices, MAX_GAP);
    gaps.after_row = choose(choices, MAX_GAP);
    gaps.after_frame = choose(choices, MAX_GAP);
    return gaps;
}

canvas spaced_batch(dctile_format format, size_t count, spacing gaps) {
    canvas image = {.format = format, .count = count};
    assert_ok(dctile_describe(&format, &image.geometry));
    size_t starts[COUNT(image.pixels.data)] = {0};
    for (uint32_t p = 0; p < image.geometry.planes; p++) {
        image.pixels.pitch[p] = image.geometry.row_bytes[p] + gaps.after_row;
        image.pixels.stride[p] = image.pixels.pitch[p] * image.geometry.rows[p] + gaps.after_frame;
        starts[p] = image.bytes + gaps.before;
        image.bytes =
            starts[p] + count * image.pixels.stride[p] - gaps.after_frame - gaps.after_row;
    }
    image.memory = scratch(image.bytes);
    for (uint32_t p = 0; p < image.geometry.planes; p++)
        image.pixels.data[p] = image.memory + starts[p];
    return image;
}
