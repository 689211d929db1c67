/* The encoder's options: quality, effort, tuning, block sizes, alpha, lossless and packing. */
#include "coding.h"

#define SUITE "modes"

enum {
    WIDTH = 101,
    HEIGHT = 70,
    TOP_EFFORT = 3,
};

static void every_effort_and_tuning_is_faithful(void) {
    static const struct {
        uint32_t depth;
        dctile_layout layout;
        float quality, least_psnr;
    } cases[] = {
        {8, DCTILE_LAYOUT_RGB, 30, 27},    {8, DCTILE_LAYOUT_BGRA, 90, 34},
        {8, DCTILE_LAYOUT_NV12, 60, 28},   {10, DCTILE_LAYOUT_YUV422, 95, 37},
        {16, DCTILE_LAYOUT_GRAY, 100, 50}, {12, DCTILE_LAYOUT_RGB_PLANAR, 0, 15},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        for (int effort = 1; effort <= TOP_EFFORT; effort++)
            for (dctile_tune tune = DCTILE_TUNE_VISUAL; tune <= DCTILE_TUNE_PSNR; tune++) {
                if (is_left_out(i + effort + tune, 3))
                    continue;
                canvas image = scene(WIDTH, HEIGHT, cases[i].depth, cases[i].layout);
                dctile_encode_options options = at_quality(cases[i].quality);
                options.effort = effort;
                options.tune = tune;
                canvas result = round_trip(&image, &options);
                assert_at_least(least_psnr(&result, &image), cases[i].least_psnr);
            }
}

static void every_block_list_is_faithful(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGB);
    for (unsigned blocks = 8; blocks <= (8 | 16 | 32); blocks += 8)
        for (int effort = 1; effort <= TOP_EFFORT; effort++) {
            if (is_left_out(blocks / 8 + effort, 3))
                continue;
            dctile_encode_options options = at_quality(85);
            options.blocks = blocks;
            options.effort = effort;
            canvas result = round_trip(&image, &options);
            assert_at_least(least_psnr(&result, &image), 32);
        }
}

/* How far to the right ripples reach from a dot in the corner. Whole blocks may shift in level,
 * because their means are coded together, so steps at multiples of 8 do not count. */
static uint32_t reach_of_a_dot(unsigned blocks) {
    canvas image = blank(format_of(64, 32, 8, DCTILE_LAYOUT_GRAY));
    memset(image.memory, 128, image.bytes);
    set_sample(&image, 0, 2, 2, 255);
    dctile_encode_options options = at_quality(90);
    options.tune = DCTILE_TUNE_PSNR;
    options.blocks = blocks;
    dctile_bytes frame = encode(&image, &options);
    canvas result = decode(frame, NULL);
    uint32_t reach = 0;
    FOR_SAMPLES (&result, 0, x, y)
        if (x > reach && x % 8 && sample(&result, 0, x, y) != sample(&result, 0, x - 1, y))
            reach = x;
    return reach + 1;
}

static void a_single_block_size_is_the_one_used(void) {
    for (unsigned block = 8; block <= 32; block *= 2)
        assert_between(reach_of_a_dot(block), block * 0.75, block);
}

static void the_defaults_are_quality_90_effort_2_and_visual(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGB);
    dctile_encode_options defaults = dctile_encode_options_default(), spelled = at_quality(90);
    spelled.effort = 2;
    spelled.tune = DCTILE_TUNE_VISUAL;
    dctile_bytes expected = encode(&image, &spelled);
    assert_same_bytes(encode(&image, NULL), expected);
    assert_same_bytes(encode(&image, &defaults), expected);
}

static void size_and_psnr_rise_with_quality(void) {
    static const float qualities[] = {0, 10, 25, 40, 55, 70, 80, 90, 92.5F, 95, 97.5F, 100};
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGB);
    for (dctile_tune tune = DCTILE_TUNE_VISUAL; tune <= DCTILE_TUNE_PSNR; tune++) {
        double last_size = 0, last_psnr = 0, last_step = INFINITY;
        for (size_t i = 0; i < COUNT(qualities); i++) {
            dctile_encode_options options = at_quality(qualities[i]);
            options.tune = tune;
            dctile_bytes frame = encode(&image, &options);
            canvas result = decode_on(reference, frame, NULL);
            assert_at_least(frame.size, last_size + 1);
            assert_at_least(psnr(&result, &image), last_psnr);
            assert_true(info_of(frame).step < last_step);
            last_size = (double)frame.size;
            last_psnr = psnr(&result, &image);
            last_step = info_of(frame).step;
        }
        assert_at_least(last_psnr, 50);
    }
}

static void quality_means_the_same_at_every_depth(void) {
    dctile_encode_options options = at_quality(70);
    double at_8_bits = 0;
    for (uint32_t depth = 8; depth <= 16; depth++) {
        canvas image = scene(WIDTH, HEIGHT, depth, DCTILE_LAYOUT_RGB);
        canvas result = round_trip(&image, &options);
        if (depth == 8)
            at_8_bits = psnr(&result, &image);
        assert_near(psnr(&result, &image), at_8_bits, 0.3);
    }
}

static const dctile_layout alpha_layouts[] = {DCTILE_LAYOUT_GRAY_ALPHA, DCTILE_LAYOUT_RGBA,
                                              DCTILE_LAYOUT_YUVA420, DCTILE_LAYOUT_YUVA444};

static void alpha_is_exact_unless_it_may_be_lossy(void) {
    for (size_t i = 0; i < COUNT(alpha_layouts); i++) {
        if (is_left_out(i, 2))
            continue;
        canvas image = scene(WIDTH, HEIGHT, i % 2 ? 8 : 16, alpha_layouts[i]);
        uint32_t alpha = image.geometry.components - 1;
        dctile_encode_options options = at_quality(50);
        dctile_bytes exact = encode(&image, &options);
        canvas result = decode(exact, NULL);
        assert_same_component(&result, &image, alpha);
        assert_true(info_of(exact).lossless_alpha);
        assert_false(info_of(exact).lossless);

        options.lossy_alpha = 1;
        dctile_bytes lossy = encode(&image, &options);
        result = decode(lossy, NULL);
        assert_between(component_psnr(&result, &image, alpha), 28, 60);
        assert_false(info_of(lossy).lossless_alpha);
        assert_at_most(lossy.size, exact.size * 0.75);
    }
}

static void colour_under_transparent_pixels_is_kept(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGBA);
    FOR_SAMPLES (&image, 3, x, y)
        set_sample(&image, 3, x, y, 0);
    canvas result = round_trip(&image, NULL);
    assert_at_least(least_psnr(&result, &image), 34);
}

static void lossless_is_exact_whatever_the_other_options(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGBA);
    for (int effort = 1; effort <= TOP_EFFORT; effort++) {
        dctile_encode_options options = losslessly();
        options.effort = effort;
        options.quality = 10;
        options.tune = (dctile_tune)(effort % 2);
        options.blocks = 4U << effort;
        dctile_bytes frame = encode(&image, &options);
        canvas result = decode(frame, NULL);
        dctile_info info = info_of(frame);
        assert_same_samples(&result, &image);
        assert_true(info.lossless && info.lossless_alpha && !info.filtered && info.step == 0);
        assert_at_most(frame.size, image.bytes * 0.75);
    }
}

static void zlib_packing_keeps_the_samples_and_never_grows(void) {
    const dctile_encode_options modes[] = {at_quality(20), at_quality(95), losslessly()};
    const canvas images[] = {
        scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGBA),
        scene(8, 1100, 10, DCTILE_LAYOUT_YUV420),
        scene(1, 1, 8, DCTILE_LAYOUT_GRAY),
        painted(format_of(40, 40, 16, DCTILE_LAYOUT_RGB), NOISE, 0),
    };
    for (size_t i = 0; i < COUNT(images); i++)
        for (size_t m = 0; m < COUNT(modes); m++) {
            if (is_left_out(i + m, 3))
                continue;
            dctile_encode_options options = modes[m];
            dctile_bytes plain = encode_on(reference, &images[i], &options);
            options.pack = DCTILE_PACK_ZLIB;
            dctile_bytes packed = encode(&images[i], &options);
            canvas expected = decode_on(reference, plain, NULL), actual = decode(packed, NULL);
            assert_same_samples(&actual, &expected);
            assert_at_most(packed.size, plain.size);
            assert_true(info_of(plain).indexed);
        }
}

static void zlib_packing_finds_repetition(void) {
    canvas image = painted(format_of(256, 128, 8, DCTILE_LAYOUT_GRAY), CHECKERS, 2);
    dctile_encode_options options = at_quality(90);
    options.blocks = 8 | 16 | 32; /* the DCT makes many tokens of this */
    dctile_bytes plain = encode(&image, &options);
    options.pack = DCTILE_PACK_ZLIB;
    dctile_bytes packed = encode(&image, &options);
    assert_at_most(packed.size, plain.size * 0.75);
    assert_false(info_of(packed).indexed);
    canvas expected = decode_on(reference, plain, NULL), actual = decode(packed, NULL);
    assert_same_samples(&actual, &expected);
}

static uint32_t pick(uint32_t *state, uint32_t low, uint32_t high) {
    return low + next_random(state) % (high - low + 1);
}

static dctile_encode_options random_options(uint32_t *state, const canvas *image) {
    dctile_encode_options options = at_quality((float)pick(state, 0, 1000) / 10);
    options.effort = (int)pick(state, 1, TOP_EFFORT);
    options.tune = (dctile_tune)pick(state, 0, 1);
    options.blocks = 8 * pick(state, 0, 7);
    options.lossless = pick(state, 0, 4) == 0;
    options.lossy_alpha = !options.lossless && pick(state, 0, 1);
    options.pack = pick(state, 0, 7) ? DCTILE_PACK_HUFFMAN : DCTILE_PACK_ZLIB;
    if (image->geometry.shape.sampling == DCTILE_SAMPLING_RGB && !options.lossless)
        options.sampling = (dctile_sampling)pick(state, DCTILE_SAMPLING_RGB, DCTILE_SAMPLING_420);
    return options;
}

/* One pair of contexts codes them all, so this also shows that earlier frames leave no trace. */
static void back_ends_agree_on_random_formats_and_options(void) {
    const uint32_t cases = by_workload(25, 300, 1000), side = afforded == SMALL ? 80 : 160;
    for (uint32_t seed = 0; seed < cases; seed++) {
        note(CASE, "case: seed %u", seed);
        size_t mark = held();
        uint32_t state = seed;
        dctile_format format;
        format.width = pick(&state, 1, side);
        format.height = pick(&state, 1, side);
        format.layout = (dctile_layout)pick(&state, FIRST_LAYOUT, LAST_LAYOUT);
        format.depth = pick(&state, 0, 1) ? 8 : pick(&state, 9, 16);
        if (!has_depth(format.layout, format.depth))
            format.depth = usual_depth(format.layout);
        canvas image = blank_batch(format, 1, (padding)pick(&state, PACKED, ODD));
        paint(&image, (pattern)pick(&state, SCENE, FLAT), seed % 16);
        dctile_encode_options options = random_options(&state, &image);
        canvas result = round_trip(&image, &options);
        if (options.lossless)
            assert_same_samples(&result, &image);
        release_to(mark);
    }
}

const test mode_tests[] = {
    TEST(every_effort_and_tuning_is_faithful),
    TEST(every_block_list_is_faithful),
    TEST(a_single_block_size_is_the_one_used),
    TEST(the_defaults_are_quality_90_effort_2_and_visual),
    TEST(size_and_psnr_rise_with_quality),
    TEST(quality_means_the_same_at_every_depth),
    TEST(alpha_is_exact_unless_it_may_be_lossy),
    TEST(colour_under_transparent_pixels_is_kept),
    TEST(lossless_is_exact_whatever_the_other_options),
    TEST(zlib_packing_keeps_the_samples_and_never_grows),
    TEST(zlib_packing_finds_repetition),
    TEST(back_ends_agree_on_random_formats_and_options),
    {0},
};
