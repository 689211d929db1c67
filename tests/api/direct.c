/* Tiles without a transform: drawings, a bound on the error, unused low bits; and fields. */
#include <stdlib.h>

#include "coding.h"

#define SUITE "direct"

/* Strokes with soft edges, in two inks on paper. */
static canvas lettering(dctile_format format) {
    const canvas image = blank(format);
    for (uint32_t c = 0; c < image.geometry.components; c++)
        FOR_SAMPLES (&image, c, x, y) {
            uint32_t seed = 1 + x / 7 * 31 + y / 12 * 977;
            const uint32_t shape = next_random(&seed) >> 4;
            const bool stroke = y % 24 < 9 && (x % 7 == shape % 5 || y % 12 == shape / 5 % 9);
            const uint32_t cover = !stroke       ? 0
                                   : (x + y) % 3 ? 4
                                                 : 1 + shape % 3,
                           ink = x > 40 && c == 0 ? 220 : 20;
            set_sample(&image, c, x, y, (cover * ink + (4 - cover) * 240) / 4 * peak(&image) / 255);
        }
    return image;
}

static uint32_t largest_error(const canvas *a, const canvas *b) {
    uint32_t most = 0;
    for (uint32_t c = 0; c < a->geometry.components; c++)
        FOR_SAMPLES (a, c, x, y) {
            const uint32_t error = (uint32_t)abs((int)sample(a, c, x, y) - (int)sample(b, c, x, y));
            most = error > most ? error : most;
        }
    return most;
}

static void a_drawing_is_exact_and_no_larger_than_lossless(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_GRAY};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        const canvas image = lettering(format_of(96, 64, 8, layouts[i]));
        const dctile_encode_options usual = dctile_encode_options_default(), exact = losslessly();
        const dctile_bytes frame = encode(&image, &usual);
        assert_at_most(frame.size, encode(&image, &exact).size);
        const canvas result = decode(frame, NULL);
        assert_at_most(largest_error(&result, &image), layouts[i] == DCTILE_LAYOUT_RGB ? 0 : 3);
    }
}

static void text_is_smaller_than_by_the_dct_and_does_not_decay(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_BGRA, DCTILE_LAYOUT_YUV444};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        const canvas image = lettering(format_of(70, 40, 8 + 2 * (uint32_t)i, layouts[i]));
        dctile_encode_options options = at_quality(60);
        const dctile_bytes frame = encode(&image, &options);
        const canvas first = decode_as(frame, layouts[i]), second = round_trip(&first, &options);
        assert_at_least(psnr(&second, &image), psnr(&first, &image) - 0.1);
        options.blocks = 8 | 16 | 32;
        const dctile_bytes transformed = encode(&image, &options);
        const canvas blurred = decode_as(transformed, layouts[i]);
        assert_at_most(frame.size, transformed.size);
        assert_at_least(psnr(&first, &image), psnr(&blurred, &image));
    }
}

static void no_sample_is_further_off_than_the_bound(void) {
    static const struct {
        dctile_layout layout;
        uint32_t depth, bound;
    } cases[] = {{DCTILE_LAYOUT_RGB, 8, 1},
                 {DCTILE_LAYOUT_RGBA, 16, 300},
                 {DCTILE_LAYOUT_GRAY, 12, 4},
                 {DCTILE_LAYOUT_P010, 10, 2},
                 {DCTILE_LAYOUT_RGB, 16, 65535}};
    for (size_t i = 0; i < COUNT(cases); i++)
        for (int kind = 0; kind < 3; kind++) {
            const dctile_format format = format_of(40, 34, cases[i].depth, cases[i].layout);
            const canvas image =
                kind == 2 ? lettering(format) : painted(format, kind ? NOISE : SCENE, 1);
            dctile_encode_options options = dctile_encode_options_default();
            options.max_error = cases[i].bound;
            const dctile_bytes frame = encode(&image, &options);
            const canvas result = decode_as(frame, cases[i].layout);
            assert_at_most(largest_error(&result, &image), cases[i].bound);
            assert_int_equal(info_of(frame).max_error, cases[i].bound);
            assert_false(info_of(frame).lossless);
            if (image.geometry.shape.alpha)
                assert_same_component(&result, &image, 3);
            options = losslessly();
            if (kind < 2)
                assert_at_most(frame.size,
                               0.95 * (double)encode_on(reference, &image, &options).size);
        }
}

static void a_bound_excludes_other_targets(void) {
    const dctile_format format = format_of(8, 8, 8, DCTILE_LAYOUT_RGB);
    for (int i = 0; i < 4; i++) {
        dctile_encode_options options = dctile_encode_options_default();
        size_t bytes;
        options.max_error = i == 0 ? UINT16_MAX + 1 : 1;
        options.lossless = i == 1;
        options.psnr = i == 2 ? 40 : 0;
        options.sampling = i == 3 ? DCTILE_SAMPLING_444 : DCTILE_SAMPLING_NATIVE;
        assert_status(dctile_encode_bound(&format, &options, &bytes),
                      i == 3 ? DCTILE_ERROR_LAYOUT : DCTILE_ERROR_ARGUMENT);
    }
}

static void bits_that_say_nothing_cost_next_to_nothing(void) {
    static const uint32_t factors[] = {4, 256, 257};
    const dctile_encode_options options = losslessly();
    const canvas image = scene(64, 64, 8, DCTILE_LAYOUT_RGB),
                 deep = blank(format_of(64, 64, 16, DCTILE_LAYOUT_RGB));
    const size_t size = encode_on(reference, &image, &options).size;
    for (size_t i = 0; i < COUNT(factors); i++) {
        for (uint32_t c = 0; c < 3; c++)
            FOR_SAMPLES (&image, c, x, y)
                set_sample(&deep, c, x, y, sample(&image, c, x, y) * factors[i]);
        const dctile_bytes frame = encode(&deep, &options);
        const canvas result = decode(frame, NULL);
        assert_same_samples(&result, &deep);
        assert_at_most(frame.size,
                       size + 4 * 20); /* for the scale and the first pixel of each tile */
    }
}

static void fields_in_motion_are_coded_apart(void) {
    const dctile_format format = format_of(64, 64, 8, DCTILE_LAYOUT_YUV422);
    const canvas image = painted(format, SCENE, 1), later = painted(format, SLOPES, 2);
    for (uint32_t c = 0; c < 3; c++)
        FOR_SAMPLES (&image, c, x, y)
            if (y % 2)
                set_sample(&image, c, x, y, sample(&later, c, x, y));
    for (int lossless = 0; lossless < 2; lossless++) {
        dctile_encode_options options = lossless ? losslessly() : at_quality(85);
        const dctile_bytes as_frame = encode_on(reference, &image, &options);
        options.metadata.interlacing = DCTILE_INTERLACING_TOP_FIRST;
        const dctile_bytes in_fields = encode(&image, &options);
        const canvas result = decode(in_fields, NULL),
                     combed = decode_on(reference, as_frame, NULL);
        assert_at_most(in_fields.size, 0.9 * (double)as_frame.size);
        assert_at_least(psnr(&result, &image), psnr(&combed, &image));
    }
}

const test direct_tests[] = {
    TEST(a_drawing_is_exact_and_no_larger_than_lossless),
    TEST(text_is_smaller_than_by_the_dct_and_does_not_decay),
    TEST(no_sample_is_further_off_than_the_bound),
    TEST(a_bound_excludes_other_targets),
    TEST(bits_that_say_nothing_cost_next_to_nothing),
    TEST(fields_in_motion_are_coded_apart),
    {0},
};
