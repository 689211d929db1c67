/* The byte limit and the PSNR target, alone and with the other options. How closely photographs
 * meet them is checked in corpus.c. */
#include "coding.h"

#define SUITE "rate"

enum {
    WIDTH = 64,
    HEIGHT = 45,
};

static dctile_encode_options within(uint64_t max_bytes) {
    dctile_encode_options options = dctile_encode_options_default();
    options.max_bytes = max_bytes;
    return options;
}

static dctile_encode_options reaching(float decibels) {
    dctile_encode_options options = dctile_encode_options_default();
    options.psnr = decibels;
    return options;
}

static dctile_result attempt(const canvas *image, const dctile_encode_options *options) {
    return try_encode(image, options, NULL, bound_of(image, NULL) + options->metadata.icc.size * 2)
        .results[0];
}

static size_t smallest_frame(const canvas *image, dctile_encode_options options) {
    options.max_bytes = 1;
    dctile_result result = attempt(image, &options);
    assert_status(result.status, DCTILE_ERROR_BUDGET);
    return result.size;
}

static double psnr_of(dctile_bytes frame, const canvas *image) {
    dctile_decode_options options = into_layout(image->format.layout);
    canvas result = decode_on(reference, frame, &options);
    return psnr(&result, image);
}

/* They have just tiles enough for probes, and planes whose tiles do not fill the last stretch. */
static void probes_lead_every_back_end_to_the_same_frame(void) {
    const dctile_layout layouts[] = {DCTILE_LAYOUT_GRAY, DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_NV12,
                                     DCTILE_LAYOUT_RGBA};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        if (i > 1 && afforded == SMALL)
            continue;
        const canvas image = scene(530, 500, 8, layouts[i]);
        dctile_encode_options options = within(20000);
        options.effort = 1 + (int)(i % 3);
        options.lossy_alpha = 1;
        options.sampling = i == 3 ? DCTILE_SAMPLING_420 : DCTILE_SAMPLING_NATIVE;
        const dctile_bytes frame = encode(&image, &options);
        assert_same_bytes(frame, encode_on(reference, &image, &options));
        assert_in_range(frame.size, 19000, 20000);
    }
}

static void the_byte_limit_is_never_exceeded(void) {
    const canvas images[] = {
        scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGB),
        scene(5, 1030, 10, DCTILE_LAYOUT_GRAY),
        painted(format_of(WIDTH, HEIGHT, 16, DCTILE_LAYOUT_P010), NOISE, 0),
        painted(format_of(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_GRAY), CHECKERS, 2),
    };
    const size_t steps = by_workload(1, 20, 60);
    for (size_t i = 0; i < COUNT(images); i++)
        for (size_t step = 0; step < steps; step++) {
            dctile_encode_options options = at_quality(100);
            options.effort = 1 + (int)((i + step) % 3);
            options.tune = (dctile_tune)(step % 2);
            double most = (double)encode_on(reference, &images[i], &options).size;
            options.max_bytes = 1;
            double least =
                (double)try_encode_on(reference, &images[i], &options, NULL, 1).results->size;
            double share = ((double)step + 0.5) / (double)steps;
            options.max_bytes = (uint64_t)(least * pow(most / least, share));
            dctile_bytes frame = encode(&images[i], &options);
            assert_at_most(frame.size, options.max_bytes);
            assert_at_least(psnr_of(frame, &images[i]), 5);
        }
}

static void a_larger_limit_buys_a_better_picture(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGB);
    dctile_encode_options top = at_quality(100);
    double last = 0, most = (double)encode_on(reference, &image, &top).size;
    for (int fifths = 1; fifths <= 4; fifths++) {
        uint64_t limit = (uint64_t)(most * fifths / 5);
        dctile_encode_options options = within(limit);
        dctile_bytes frame = encode(&image, &options);
        assert_between(frame.size, limit * 0.8, limit);
        assert_true(psnr_of(frame, &image) > last);
        last = psnr_of(frame, &image);
    }
}

static void a_frame_that_fits_keeps_its_quality(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_NV12);
    for (int effort = 1; effort <= 3; effort++) {
        if (is_left_out(effort, 2))
            continue;
        dctile_encode_options options = at_quality(75);
        options.effort = effort;
        dctile_bytes unlimited = encode_on(reference, &image, &options);
        options.max_bytes = effort == 1 ? UINT64_MAX : unlimited.size;
        assert_same_bytes(encode(&image, &options), unlimited);
        options.max_bytes = unlimited.size - 1;
        assert_at_most(encode(&image, &options).size, options.max_bytes);
    }
}

static void under_a_limit_the_default_quality_is_100(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_GRAY);
    dctile_encode_options limited = within(2 * image.bytes), top = at_quality(100);
    assert_same_bytes(encode(&image, &limited), encode_on(reference, &image, &top));
}

static void a_limit_below_the_smallest_frame_is_an_error_that_gives_it(void) {
    const canvas images[] = {
        scene(1, 1, 8, DCTILE_LAYOUT_GRAY),
        scene(3, 1030, 8, DCTILE_LAYOUT_GRAY),
        painted(format_of(WIDTH, HEIGHT, 16, DCTILE_LAYOUT_RGB), SPECKLE, 0),
    };
    for (size_t i = 0; i < COUNT(images); i++) {
        if (is_left_out(i + 1, 2))
            continue;
        size_t smallest = smallest_frame(&images[i], at_quality(90));
        dctile_encode_options options = within(smallest - 1);
        dctile_result result = attempt(&images[i], &options);
        assert_status(result.status, DCTILE_ERROR_BUDGET);
        assert_int_equal(result.size, smallest);
        options.max_bytes = smallest;
        dctile_bytes frame = encode(&images[i], &options);
        assert_at_most(frame.size, smallest);
        assert_int_equal(decode(frame, NULL).format.height, images[i].format.height);
    }
}

static void metadata_counts_against_the_limit(void) {
    enum {
        PROFILE_SIZE = 1000
    };
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_GRAY);
    dctile_encode_options options = within(PROFILE_SIZE + 500);
    options.metadata.icc = (dctile_bytes){scratch(PROFILE_SIZE), PROFILE_SIZE};
    dctile_bytes frame = encode(&image, &options);
    assert_at_most(frame.size, options.max_bytes);
    assert_same_bytes(info_of(frame).metadata.icc, options.metadata.icc);
    assert_at_least(smallest_frame(&image, options), PROFILE_SIZE);
}

static void a_limit_never_degrades_lossless_alpha(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGBA);
    size_t smallest = smallest_frame(&image, at_quality(90));
    for (size_t spare = 0; spare <= 800; spare += 800) {
        dctile_encode_options options = within(smallest + spare);
        dctile_bytes frame = encode(&image, &options);
        canvas result = decode(frame, NULL);
        assert_at_most(frame.size, options.max_bytes);
        assert_same_component(&result, &image, 3);
    }
    dctile_encode_options options = within(smallest / 2);
    assert_status(attempt(&image, &options).status, DCTILE_ERROR_BUDGET);
    options.lossy_alpha = 1;
    assert_at_most(encode(&image, &options).size, options.max_bytes);
}

static void a_lossless_frame_fits_its_limit_or_fails(void) {
    canvas image = scene(WIDTH, HEIGHT, 10, DCTILE_LAYOUT_YUV422);
    dctile_encode_options options = losslessly();
    dctile_bytes unlimited = encode_on(reference, &image, &options);
    options.max_bytes = unlimited.size;
    assert_same_bytes(encode(&image, &options), unlimited);
    options.max_bytes--;
    dctile_result result = attempt(&image, &options);
    assert_status(result.status, DCTILE_ERROR_BUDGET);
    assert_int_equal(result.size, unlimited.size);
}

static void a_buffer_of_the_limit_suffices(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGB);
    for (dctile_pack pack = DCTILE_PACK_HUFFMAN; pack <= DCTILE_PACK_ZLIB; pack++) {
        dctile_encode_options options = within(1000);
        options.pack = pack;
        assert_ok(try_encode(&image, &options, NULL, options.max_bytes).status);
    }
}

/* The lower of that of the colour planes together and that of alpha. */
static double psnr_apart(dctile_bytes frame, const canvas *image) {
    dctile_decode_options options = into_layout(image->format.layout);
    canvas result = decode_on(reference, frame, &options), colour = *image;
    const uint32_t last = image->geometry.components - 1, alpha = image->geometry.shape.alpha;
    const double own = alpha ? component_psnr(&result, image, last) : INFINITY;
    colour.geometry.components = result.geometry.components -= alpha;
    return fmin(psnr(&result, &colour), own);
}

static void the_psnr_target_holds_for_colour_and_for_alpha(void) {
    static const struct {
        uint32_t depth;
        dctile_layout layout;
        float target;
        int effort, lossy_alpha;
        dctile_sampling sampling;
    } cases[] = {
        {8, DCTILE_LAYOUT_RGB, 30, 1, 0, DCTILE_SAMPLING_NATIVE},
        {8, DCTILE_LAYOUT_RGB, 38, 3, 0, DCTILE_SAMPLING_NATIVE},
        {8, DCTILE_LAYOUT_GRAY, 48, 2, 0, DCTILE_SAMPLING_NATIVE},
        {8, DCTILE_LAYOUT_BGRA, 40, 2, 0, DCTILE_SAMPLING_NATIVE},
        {12, DCTILE_LAYOUT_YUVA420, 42, 3, 1, DCTILE_SAMPLING_NATIVE},
        {10, DCTILE_LAYOUT_P210, 52, 2, 0, DCTILE_SAMPLING_NATIVE},
        {8, DCTILE_LAYOUT_RGB, 34, 2, 0, DCTILE_SAMPLING_420},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        canvas image = scene(WIDTH + 1, HEIGHT, cases[i].depth, cases[i].layout);
        dctile_encode_options options = reaching(cases[i].target);
        options.effort = cases[i].effort;
        options.tune = (dctile_tune)(i % 2);
        options.lossy_alpha = cases[i].lossy_alpha;
        options.sampling = cases[i].sampling;
        /* So few samples give a coarser curve than a photograph does. */
        assert_between(psnr_apart(encode(&image, &options), &image), options.psnr,
                       options.psnr + 0.6);
    }
}

static void the_psnr_target_replaces_the_quality(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_GRAY);
    dctile_encode_options options = reaching(42);
    dctile_bytes expected = encode_on(reference, &image, &options);
    options.quality = 10;
    assert_same_bytes(encode(&image, &options), expected);
}

static void a_flat_picture_passes_any_psnr_target(void) {
    canvas image = painted(format_of(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_GRAY), FLAT, 1);
    dctile_encode_options options = reaching(60);
    assert_at_least(psnr_of(encode(&image, &options), &image), options.psnr);
}

static void the_coarsest_step_makes_a_valid_frame_at_every_depth(void) {
    for (uint32_t depth = 8; depth <= 16; depth++) {
        if (is_left_out(depth, 8))
            continue;
        canvas image = painted(format_of(8, 8, depth, DCTILE_LAYOUT_GRAY), NOISE, 0);
        dctile_encode_options options = reaching(1);
        canvas result = round_trip(&image, &options);
        assert_at_least(psnr(&result, &image), options.psnr);
    }
}

static void a_psnr_target_out_of_reach_is_an_error(void) {
    canvas image = painted(format_of(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGB), NOISE, 0);
    dctile_encode_options options = reaching(40);
    options.sampling = DCTILE_SAMPLING_420;
    assert_status(attempt(&image, &options).status, DCTILE_ERROR_PSNR);
}

static void the_byte_limit_wins_over_the_psnr_target(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_NV12);
    dctile_encode_options options = reaching(42);
    dctile_bytes unlimited = encode_on(reference, &image, &options);
    options.max_bytes = 2 * unlimited.size;
    assert_same_bytes(encode(&image, &options), unlimited);
    options.max_bytes = unlimited.size * 2 / 3;
    dctile_bytes frame = encode(&image, &options);
    assert_between(frame.size, options.max_bytes * 0.8, options.max_bytes);
    assert_between(psnr_of(frame, &image), 28, options.psnr);
}

static void each_frame_of_a_batch_is_controlled_on_its_own(void) {
    static const pattern patterns[] = {SCENE, NOISE, FLAT, SLOPES};
    canvas images = blank_batch(format_of(WIDTH, 32, 8, DCTILE_LAYOUT_GRAY), COUNT(patterns), ODD);
    for (size_t i = 0; i < images.count; i++) {
        canvas image = frame_of(&images, i);
        paint(&image, patterns[i], 0);
    }
    dctile_encode_options modes[] = {within(600), reaching(40), reaching(40)};
    modes[2].max_bytes = 900;
    for (size_t m = 0; m < COUNT(modes); m++) {
        if (is_left_out(m + 1, 3))
            continue;
        encoded batch = try_encode(&images, &modes[m], NULL, bound_of(&images, &modes[m]));
        for (size_t i = 0; i < images.count; i++) {
            canvas image = frame_of(&images, i);
            assert_same_bytes(frame_at(&batch, i), encode_on(reference, &image, &modes[m]));
        }
    }
}

static void a_control_sets_the_quality_under_a_limit(void) {
    canvas image = scene(WIDTH, HEIGHT, 8, DCTILE_LAYOUT_GRAY);
    dctile_encode_options limited = within(image.bytes), plain = at_quality(40);
    encoded batch = try_encode(&image, &limited, &(dctile_controls){.quality = 40}, image.bytes);
    assert_same_bytes(frame_at(&batch, 0), encode_on(reference, &image, &plain));
}

/* Outside the first two tiles' rows and columns. */
static double share_changed(const canvas *a, const canvas *b) {
    double changed = 0, all = 0;
    FOR_SAMPLES (a, 0, x, y)
        if (x >= 2 * DCTILE_TILE_SIDE || y >= 2 * DCTILE_TILE_SIDE) {
            changed += sample(a, 0, x, y) != sample(b, 0, x, y);
            all++;
        }
    return changed / all;
}

static void still_areas_stay_still_under_a_limit(void) {
    const uint32_t side = 256, frames = 4;
    const canvas noise = painted(format_of(side, side, 8, DCTILE_LAYOUT_GRAY), NOISE, 1);
    for (int trial = 0; trial < (int)by_workload(3, 12, 24); trial++) {
        const canvas image = scene(side, side, 8, DCTILE_LAYOUT_GRAY);
        dctile_encode_options options = within(6000 + 700 * (uint64_t)trial);
        options.effort = 1 + trial % 3;
        canvas before = {0};
        double changed = 0;
        for (uint32_t frame = 0; frame < frames; frame++) {
            for (uint32_t i = 0; i < 16 * 4 * frame; i++)
                set_sample(&image, 0, i % 16, i / 16, sample(&noise, 0, i % 16, i / 16));
            const dctile_bytes coded = encode(&image, &options);
            assert_between(coded.size, 0.95 * (double)options.max_bytes, options.max_bytes);
            const canvas now = decode_on(reference, coded, NULL);
            changed += frame ? share_changed(&before, &now) : 0;
            before = now;
        }
        assert_at_most(changed / (frames - 1), 0.1);
    }
}

const test rate_tests[] = {
    TEST(the_byte_limit_is_never_exceeded),
    TEST(probes_lead_every_back_end_to_the_same_frame),
    TEST(a_larger_limit_buys_a_better_picture),
    TEST(a_frame_that_fits_keeps_its_quality),
    TEST(still_areas_stay_still_under_a_limit),
    TEST(under_a_limit_the_default_quality_is_100),
    TEST(a_limit_below_the_smallest_frame_is_an_error_that_gives_it),
    TEST(metadata_counts_against_the_limit),
    TEST(a_limit_never_degrades_lossless_alpha),
    TEST(a_lossless_frame_fits_its_limit_or_fails),
    TEST(a_buffer_of_the_limit_suffices),
    TEST(the_psnr_target_holds_for_colour_and_for_alpha),
    TEST(the_psnr_target_replaces_the_quality),
    TEST(a_flat_picture_passes_any_psnr_target),
    TEST(the_coarsest_step_makes_a_valid_frame_at_every_depth),
    TEST(a_psnr_target_out_of_reach_is_an_error),
    TEST(the_byte_limit_wins_over_the_psnr_target),
    TEST(each_frame_of_a_batch_is_controlled_on_its_own),
    TEST(a_control_sets_the_quality_under_a_limit),
    {0},
};
