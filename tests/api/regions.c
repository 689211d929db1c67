/* Decoding part of a frame, and decoding at a reduced size. */
#include "coding.h"

#define SUITE "regions"

enum {
    WIDTH = 101,
    HEIGHT = 75,
    MAX_SCALE = 8,
};

static uint32_t divide_up(uint32_t size, uint32_t divisor) {
    return (size + divisor - 1) / divisor;
}

/* The pixels of a layout for each chroma sample. */
static void chroma_span(const canvas *image, uint32_t *across, uint32_t *down) {
    dctile_sampling sampling = image->geometry.shape.sampling;
    *across = sampling == DCTILE_SAMPLING_420 || sampling == DCTILE_SAMPLING_422 ? 2 : 1;
    *down = sampling == DCTILE_SAMPLING_420 ? 2 : 1;
}

static canvas crop(const canvas *whole, dctile_region region) {
    dctile_format format = whole->format;
    canvas part = blank(format_of(region.width, region.height, format.depth, format.layout));
    uint32_t across, down;
    chroma_span(whole, &across, &down);
    for (uint32_t c = 0; c < part.geometry.components; c++) {
        bool chroma = c == 1 || c == 2;
        uint32_t left = region.x / (chroma ? across : 1), top = region.y / (chroma ? down : 1);
        FOR_SAMPLES (&part, c, x, y)
            set_sample(&part, c, x, y, sample(whole, c, left + x, top + y));
    }
    return part;
}

static void assert_region_is_crop(dctile_bytes frame, dctile_decode_options options,
                                  const canvas *whole, dctile_region region) {
    size_t mark = held();
    uint32_t across, down;
    chroma_span(whole, &across, &down);
    region.x -= region.x % across;
    region.y -= region.y % down;
    options.region = region;
    canvas actual = decode(frame, &options), expected = crop(whole, region);
    assert_same_samples(&actual, &expected);
    release_to(mark);
}

static void assert_regions_are_crops(dctile_bytes frame, dctile_decode_options options,
                                     uint32_t seed) {
    canvas whole = decode_on(reference, frame, &options);
    uint32_t width = whole.format.width, height = whole.format.height;
    assert_region_is_crop(frame, options, &whole, (dctile_region){width - 1, height - 1, 1, 1});
    for (int i = afforded == SMALL ? 1 : 30; i > 0; i--) {
        dctile_region region;
        region.x = next_random(&seed) % width;
        region.y = next_random(&seed) % height;
        region.width = 1 + next_random(&seed) % (width - region.x);
        region.height = 1 + next_random(&seed) % (height - region.y);
        assert_region_is_crop(frame, options, &whole, region);
    }
}

/* A low quality at the top effort is where a filter, which needs a halo, does the most. */
static dctile_encode_options filtered(void) {
    dctile_encode_options options = at_quality(25);
    options.effort = 3;
    return options;
}

static void a_region_equals_the_crop_in_every_layout(void) {
    dctile_encode_options options = filtered();
    for (dctile_layout layout = FIRST_LAYOUT; layout <= LAST_LAYOUT; layout++) {
        canvas image = scene(WIDTH, HEIGHT, usual_depth(layout), layout);
        assert_regions_are_crops(encode_on(reference, &image, &options), into_layout(layout),
                                 layout);
    }
}

static void a_region_equals_the_crop_at_every_scale_and_mode(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_YUVA420, DCTILE_LAYOUT_RGBA};
    dctile_encode_options modes[] = {filtered(), at_quality(90), losslessly()};
    modes[1].effort = 1;
    modes[1].pack = DCTILE_PACK_ZLIB;
    canvas image = scene(WIDTH, HEIGHT, 10, DCTILE_LAYOUT_YUVA420);
    for (size_t m = 0; m < COUNT(modes); m++) {
        dctile_bytes frame = encode_on(reference, &image, &modes[m]);
        for (uint32_t scale = 1; scale <= MAX_SCALE; scale *= 2)
            for (size_t i = 0; i < COUNT(layouts); i++) {
                dctile_decode_options options = into_layout(layouts[i]);
                options.scale = scale;
                assert_regions_are_crops(frame, options, scale + 10 * m + 100 * i);
            }
    }
}

static void regions_on_the_edges_of_tiles_equal_the_crop(void) {
    static const dctile_region regions[] = {
        {0, 0, WIDTH, HEIGHT}, {0, 0, 1, 1},      {0, 0, 32, 32},
        {32, 32, 32, 32},      {31, 31, 2, 2},    {64, 64, 2, 2},
        {62, 62, 2, 2},        {0, 63, WIDTH, 1}, {63, 0, 1, HEIGHT},
    };
    dctile_encode_options options = filtered();
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_NV12);
    dctile_bytes frame = encode_on(reference, &image, &options);
    const dctile_decode_options ways[] = {into_layout(DCTILE_LAYOUT_NV12),
                                          into_layout(DCTILE_LAYOUT_RGB)};
    for (size_t w = 0; w < COUNT(ways); w++) {
        canvas whole = decode_on(reference, frame, &ways[w]);
        for (size_t i = 0; i < COUNT(regions); i++)
            assert_region_is_crop(frame, ways[w], &whole, regions[i]);
    }
}

static void regions_on_the_edges_of_slices_equal_the_crop(void) {
    dctile_encode_options options = filtered();
    canvas image = scene(20, 2100, 8, DCTILE_LAYOUT_YUV420);
    dctile_bytes frame = encode_on(reference, &image, &options);
    assert_at_least(info_of(frame).slices, 3);
    for (uint32_t scale = 1; scale <= MAX_SCALE; scale *= MAX_SCALE)
        for (int rgb = 0; rgb <= 1; rgb++) {
            dctile_decode_options way = into_layout(rgb ? DCTILE_LAYOUT_RGB : DCTILE_LAYOUT_YUV420);
            way.scale = scale;
            canvas whole = decode_on(reference, frame, &way);
            uint32_t width = whole.format.width, seam = info_of(frame).slice_rows / scale;
            assert_region_is_crop(frame, way, &whole, (dctile_region){0, seam - 2, width, 2});
            assert_region_is_crop(frame, way, &whole, (dctile_region){0, seam, width, 2});
            assert_region_is_crop(frame, way, &whole, (dctile_region){0, 2 * seam - 4, width, 9});
        }
}

static void a_region_outside_the_frame_or_within_a_chroma_sample_is_refused(void) {
    static const struct {
        dctile_region region;
        uint32_t scale;
    } cases[] = {
        {{0, 0, WIDTH + 1, 2}, 1},  {{0, 2, 2, HEIGHT - 1}, 1},
        {{WIDTH + 1, 0, 2, 2}, 1},  {{UINT32_MAX - 1, 0, 4, 2}, 1},
        {{0, 2, 2, UINT32_MAX}, 1}, {{0, 0, WIDTH / 2 + 2, 2}, 2},
        {{1, 0, 2, 2}, 1},          {{0, 1, 2, 2}, 1},
        {{2, 2, 0, 0}, 1},          {{0, 0, 2, 0}, 1},
    };
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_YUV420), output = blank(image.format);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    for (size_t i = 0; i < COUNT(cases); i++) {
        note(CASE, "case: region %zu", i);
        dctile_decode_options options = dctile_decode_options_default();
        options.region = cases[i].region;
        options.scale = cases[i].scale;
        dctile_format format;
        assert_status(dctile_decode_format(&image.geometry.shape, &options, &format),
                      DCTILE_ERROR_REGION);
        assert_status(dctile_decode(tested, &frame, 1, &options, &output.pixels, NULL),
                      DCTILE_ERROR_REGION);
    }
    assert_untouched(output.memory, output.bytes);
}

/* Each sample is the mean of its square, which repeats the last row and column as the codec does.
 */
static canvas shrunk(const canvas *image, uint32_t scale) {
    dctile_format format = image->format;
    canvas small = blank(format_of(divide_up(format.width, scale), divide_up(format.height, scale),
                                   format.depth, format.layout));
    for (uint32_t c = 0; c < small.geometry.components; c++) {
        const dctile_component *full = &image->geometry.component[c];
        FOR_SAMPLES (&small, c, x, y) {
            uint32_t sum = scale * scale / 2;
            for (uint32_t i = 0; i < scale * scale; i++) {
                uint32_t column = x * scale + i % scale, row = y * scale + i / scale;
                sum += sample(image, c, column < full->width ? column : full->width - 1,
                              row < full->height ? row : full->height - 1);
            }
            set_sample(&small, c, x, y, sum / (scale * scale));
        }
    }
    return small;
}

static void assert_scales_resemble_means(const canvas *image, const dctile_encode_options *options,
                                         double least) {
    dctile_bytes frame = encode_on(reference, image, options);
    for (uint32_t scale = 2; scale <= MAX_SCALE; scale *= 2) {
        dctile_decode_options way = into_layout(image->format.layout);
        way.scale = scale;
        canvas actual = decode(frame, &way), expected = shrunk(image, scale);
        assert_at_least(least_psnr(&actual, &expected), least);
    }
}

static void a_scaled_decode_resembles_the_averaged_picture(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_GRAY_ALPHA, DCTILE_LAYOUT_BGR,
                                            DCTILE_LAYOUT_P010, DCTILE_LAYOUT_UYVY};
    const dctile_encode_options modes[] = {at_quality(98), losslessly()};
    for (size_t i = 0; i < COUNT(layouts); i++)
        for (size_t m = 0; m < COUNT(modes); m++) {
            canvas image = scene(WIDTH, HEIGHT, usual_depth(layouts[i]), layouts[i]);
            assert_scales_resemble_means(&image, &modes[m], 30);
        }
}

/* On slopes the two agree closely, so a shift of half an output pixel would show. */
static void every_block_size_scales_without_a_shift(void) {
    canvas image = painted(format_of(96, 64, 12, DCTILE_LAYOUT_GRAY), SLOPES, 0);
    for (unsigned block = 8; block <= 32; block *= 2) {
        dctile_encode_options options = at_quality(100);
        options.blocks = block;
        assert_scales_resemble_means(&image, &options, 50);
    }
    dctile_encode_options options = losslessly();
    assert_scales_resemble_means(&image, &options, 50);
}

static void frames_smaller_than_the_scale_decode_to_one_pixel(void) {
    for (uint32_t side = 1; side < MAX_SCALE; side += 3) {
        canvas image = painted(format_of(side, 1, 8, DCTILE_LAYOUT_YUV420), SLOPES, 0);
        dctile_encode_options options = at_quality(100);
        assert_scales_resemble_means(&image, &options, 40);
    }
}

const test region_tests[] = {
    TEST(a_region_equals_the_crop_in_every_layout),
    TEST(a_region_equals_the_crop_at_every_scale_and_mode),
    TEST(regions_on_the_edges_of_tiles_equal_the_crop),
    TEST(regions_on_the_edges_of_slices_equal_the_crop),
    TEST(a_region_outside_the_frame_or_within_a_chroma_sample_is_refused),
    TEST(a_scaled_decode_resembles_the_averaged_picture),
    TEST(every_block_size_scales_without_a_shift),
    TEST(frames_smaller_than_the_scale_decode_to_one_pixel),
    {0},
};
