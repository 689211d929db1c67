/* That the defaults keep what matters of a picture: every bit when lossless, the range that deep
 * samples really use, shadows in linear light, fields, transparency, and all of it over
 * generations.
 */
#include <math.h>

#include "coding.h"

#define SUITE "fidelity"

static dctile_status status_of(const canvas *image, const dctile_encode_options *options) {
    return try_encode(image, options, NULL, bound_of(image, options)).status;
}

static void lossless_refuses_a_stray_bit_anywhere(void) {
    const dctile_encode_options exact = losslessly();
    size_t index = 0;
    for (dctile_layout layout = FIRST_LAYOUT; layout <= LAST_LAYOUT; layout++) {
        if (!has_depth(layout, 10) || is_left_out(index++, 3))
            continue;
        note(CASE, "case: layout %d", layout);
        const canvas image = scenes(format_of(53, 5, 10, layout), 1, (padding)(layout % PADDINGS));
        assert_ok(status_of(&image, &exact));
        for (uint32_t c = 0; c < image.geometry.components; c++) {
            const dctile_component *part = &image.geometry.component[c];
            uint8_t *word =
                sample_address(&image, c, c % 2 ? 1 : part->width - 1, part->height - 1);
            uint8_t *byte = word + !image.geometry.shift;
            const uint8_t stray = image.geometry.shift ? 0x20 : 0x04;
            *byte ^= stray;
            assert_status(status_of(&image, &exact), DCTILE_ERROR_SAMPLES);
            *byte ^= stray;
        }
    }
}

static void a_psnr_target_and_lossless_alpha_refuse_them_too(void) {
    const canvas images = scenes(format_of(20, 9, 12, DCTILE_LAYOUT_RGBA), 2, PACKED);
    dctile_encode_options options = at_quality(90);
    set_sample(&images, 0, 3, 3, 5100);
    assert_ok(status_of(&images, &options));
    options.psnr = 30;
    const encoded batch = try_encode(&images, &options, NULL, bound_of(&images, &options));
    assert_status(batch.results[0].status, DCTILE_ERROR_SAMPLES);
    assert_ok(batch.results[1].status);
    options.psnr = 0;
    set_sample(&images, 3, 0, 0, 4096);
    assert_status(status_of(&images, &options), DCTILE_ERROR_SAMPLES);
}

static canvas in_sixteen_bits(const canvas *image, uint32_t offset) {
    dctile_format format = image->format;
    format.depth = 16;
    const canvas deep = blank(format);
    for (uint32_t c = 0; c < image->geometry.components; c++)
        FOR_SAMPLES (image, c, x, y)
            set_sample(&deep, c, x, y, sample(image, c, x, y) + offset);
    return deep;
}

/* Of a round trip, against the peak of 11 bits. */
static double psnr_at_11(const canvas *image, const dctile_encode_options *options) {
    const canvas result = round_trip(image, options);
    return psnr(&result, image) - 20 * log10(peak(image) / 2047.0);
}

static void quality_counts_against_the_range_in_use(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_GRAY, DCTILE_LAYOUT_BGR,
                                            DCTILE_LAYOUT_YUV420};
    for (size_t i = 0; i < COUNT(layouts); i++)
        for (int effort = 1; effort <= 3; effort++) {
            if (is_left_out(i + (size_t)effort, 3))
                continue;
            dctile_encode_options options = at_quality(effort == 1 ? 100 : 90);
            options.effort = effort;
            const canvas image = scene(70, 40, 11, layouts[i]), low = in_sixteen_bits(&image, 0);
            const double stated = psnr_at_11(&image, &options);
            assert_between(psnr_at_11(&low, &options), stated - 1, stated + 9);
            if (layouts[i] != DCTILE_LAYOUT_YUV420) {
                const canvas high = in_sixteen_bits(&image, 63000);
                assert_between(psnr_at_11(&high, &options), stated - 1, stated + 9);
            }
            options.whole_range = 1;
            assert_at_most(psnr_at_11(&low, &options), stated - 10);
        }
}

static void marks_for_missing_samples_are_no_part_of_that_range(void) {
    const canvas image = scene(70, 40, 11, DCTILE_LAYOUT_GRAY),
                 marked = in_sixteen_bits(&image, 9000);
    FOR_SAMPLES (&marked, 0, x, y)
        if (x < 32 && y < 32)
            set_sample(&marked, 0, x, y, (x + y) % 2 * UINT16_MAX);
    for (int effort = 1; effort <= 3; effort++) {
        dctile_encode_options options = at_quality(90);
        options.effort = effort;
        assert_at_least(psnr_at_11(&marked, &options), psnr_at_11(&image, &options) - 7);
    }
}

static void nearly_flat_samples_at_either_end_overflow_nothing(void) {
    const dctile_encode_options options = at_quality(100);
    for (uint32_t base = 1; base < UINT16_MAX; base += 65400) {
        const canvas image = blank(format_of(33, 32, 16, DCTILE_LAYOUT_RGB));
        for (uint32_t c = 0; c < 3; c++)
            FOR_SAMPLES (&image, c, x, y)
                set_sample(&image, c, x, y, base + (x + y + c) % 2 * 100);
        assert_at_least(psnr_at_11(&image, &options), 60);
    }
}

static double from_srgb(double level) {
    return level < 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4);
}

/* A sample as it is shown, from 0 to 1. */
static double seen(const canvas *image, bool linear, uint32_t x, uint32_t y) {
    const double value = sample(image, 0, x, y) / 65535.0;
    return !linear             ? value
           : value < 0.0031308 ? value * 12.92
                               : 1.055 * pow(value, 1 / 2.4) - 0.055;
}

/* Of the darker half, after coding it as linear light or as sRGB, with these tags. */
static double shadows_psnr(dctile_layout layout, bool linear, dctile_metadata metadata,
                           dctile_sampling sampling) {
    const canvas shown = scene(128, 32, 16, layout), light = blank(shown.format);
    for (uint32_t c = 0; c < shown.geometry.components; c++)
        FOR_SAMPLES (&shown, c, x, y) {
            const double level = sample(&shown, c, x, y) / (x < 64 ? 6 * 65535.0 : 65535.0);
            set_sample(&light, c, x, y,
                       (uint32_t)lround(65535 * (linear ? from_srgb(level) : level)));
        }
    dctile_encode_options options = at_quality(90);
    options.metadata = metadata;
    options.sampling = sampling;
    const canvas result = round_trip(&light, &options);
    double error = 0;
    FOR_SAMPLES (&shown, 0, x, y)
        if (x < 64)
            error += pow(seen(&result, linear, x, y) - seen(&light, linear, x, y), 2);
    return -10 * log10(error / (64 * 32));
}

static void linear_light_keeps_its_shadows(void) {
    static const uint8_t gama[] = {0, 0, 0, 4, 'g', 'A', 'M', 'A', 0, 1, 0x86, 0xA0};
    /* One tag, gTRC, at 144: a curve without entries. */
    static const uint8_t icc[156] = {[131] = 1,  'g', 'T', 'R', 'C', [139] = 144,
                                     [143] = 12, 'c', 'u', 'r', 'v'};
    const dctile_metadata linear[] = {
        {.transfer = 8}, {.png_chunks = {gama, sizeof gama}}, {.icc = {icc, sizeof icc}}};
    const dctile_metadata curved = {.transfer = 13, .png_chunks = {gama, sizeof gama}};
    for (size_t i = 0; i < COUNT(linear); i++) {
        const dctile_layout layout = i ? DCTILE_LAYOUT_RGB : DCTILE_LAYOUT_GRAY;
        const dctile_sampling sampling = i == 2 ? DCTILE_SAMPLING_444 : DCTILE_SAMPLING_NATIVE;
        const double usual = shadows_psnr(layout, false, curved, sampling);
        assert_at_least(shadows_psnr(layout, true, linear[i], sampling), usual - 1.5);
        assert_at_most(shadows_psnr(layout, true, curved, sampling), usual - 4);
    }
}

static void generations_through_ycbcr_settle(void) {
    const canvas first = scene(96, 64, 8, DCTILE_LAYOUT_RGB);
    dctile_context *cpu = open_backend(DCTILE_BACKEND_CPU);
    const dctile_decode_options rgb = into_layout(DCTILE_LAYOUT_RGB);
    for (dctile_sampling sampling = DCTILE_SAMPLING_444; sampling <= DCTILE_SAMPLING_420;
         sampling++) {
        dctile_encode_options options = at_quality(90);
        options.sampling = sampling;
        canvas image = round_trip(&first, &options);
        const double once = psnr(&image, &first);
        for (int generation = 1; generation < 50; generation++)
            image = decode_on(cpu, encode_on(cpu, &image, &options), &rgb);
        assert_at_least(psnr(&image, &first), once - 1);
    }
}

/* Red in the top field, and blue in the bottom one. */
static void fields_keep_their_own_colours(void) {
    for (uint32_t height = 68; height <= 71; height++) {
        const canvas image = blank(format_of(36, height, 8, DCTILE_LAYOUT_RGB));
        for (uint32_t c = 0; c < 3; c++)
            FOR_SAMPLES (&image, c, x, y)
                set_sample(&image, c, x, y, c == y % 2 * 2 ? 200 : 30);
        dctile_encode_options options = at_quality(100);
        options.sampling = DCTILE_SAMPLING_420;
        options.metadata.interlacing = DCTILE_INTERLACING_BOTTOM_FIRST;
        const canvas result = round_trip(&image, &options);
        assert_at_least(least_psnr(&result, &image), 45);
    }
}

static void a_region_of_fields_is_the_crop_or_is_refused(void) {
    const canvas image = scene(40, 70, 10, DCTILE_LAYOUT_YUV420);
    dctile_encode_options coding = at_quality(90);
    coding.metadata.interlacing = DCTILE_INTERLACING_TOP_FIRST;
    const dctile_bytes frame = encode_on(reference, &image, &coding);
    const canvas whole = decode_as(frame, DCTILE_LAYOUT_RGB);
    dctile_decode_options options = into_layout(DCTILE_LAYOUT_RGB);
    for (uint32_t top = 60; top < 68; top++) {
        options.region = (dctile_region){3, top, 35, 1 + top % 3};
        const canvas part = decode(frame, &options);
        for (uint32_t c = 0; c < 3; c++)
            FOR_SAMPLES (&part, c, x, y)
                assert_int_equal(sample(&part, c, x, y), sample(&whole, c, x + 3, y + top));
    }
    options = into_layout(DCTILE_LAYOUT_P010);
    for (uint32_t top = 2; top <= 4; top += 2) {
        options.region = (dctile_region){0, top, 8, 8};
        assert_status(try_decode(&frame, 1, &options, decoded_format(frame, &options)).status,
                      top == 2 ? DCTILE_ERROR_REGION : DCTILE_OK);
    }
}

static void transparent_colour_leaves_no_halo_at_smaller_scales(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_BGRA, DCTILE_LAYOUT_GRAY_ALPHA,
                                            DCTILE_LAYOUT_YUVA444};
    const dctile_encode_options exact = losslessly();
    for (uint32_t i = 0; i < COUNT(layouts); i++) {
        const canvas image = blank(format_of(67, 45, 8 + 4 * i, layouts[i]));
        const uint32_t alpha = image.geometry.components - 1;
        for (uint32_t c = 0; c <= alpha; c++)
            FOR_SAMPLES (&image, c, x, y)
                set_sample(&image, c, x, y, x * x + y * y < 1500 ? 200 + c : 0);
        dctile_decode_options options = into_layout(layouts[i]);
        options.scale = 2U << i;
        const canvas small = decode(encode_on(reference, &image, &exact), &options);
        uint32_t partly = 0;
        FOR_SAMPLES (&small, alpha, x, y) {
            const uint32_t coverage = sample(&small, alpha, x, y);
            partly += coverage > 0 && coverage < 200;
            for (uint32_t c = 0; c < alpha; c++)
                assert_int_equal(sample(&small, c, x, y), coverage ? 200 + c : 0);
        }
        assert_at_least(partly, 5);
    }
}

static void cosited_chroma_stays_in_line_at_smaller_scales(void) {
    const canvas ramp = painted(format_of(128, 16, 12, DCTILE_LAYOUT_YUV422), FLAT, 0);
    FOR_SAMPLES (&ramp, 0, x, y)
        set_sample(&ramp, 0, x, y, 2048);
    FOR_SAMPLES (&ramp, 1, x, y) {
        set_sample(&ramp, 1, x, y, 2048);
        set_sample(&ramp, 2, x, y, 1536 + 16 * x);
    }
    const dctile_encode_options exact = losslessly();
    const dctile_bytes frame = encode_on(reference, &ramp, &exact);
    const canvas whole = decode_as(frame, DCTILE_LAYOUT_RGB);
    dctile_decode_options options = into_layout(DCTILE_LAYOUT_RGB);
    for (options.scale = 2; options.scale <= 8; options.scale *= 2) {
        const canvas small = decode(frame, &options);
        for (uint32_t x = 2, k = options.scale; x + 2 < small.format.width; x++)
            assert_near(sample(&small, 0, x, 0),
                        (sample(&whole, 0, x * k, 0) + sample(&whole, 0, x * k + k - 1, 0)) / 2.0,
                        1.1);
    }
}

static void decoded_metadata_describes_the_pixels(void) {
    dctile_info info = dctile_info_default();
    dctile_decode_options options = dctile_decode_options_default();
    dctile_metadata found;
    info.shape = (dctile_shape){1280, 536, 8, DCTILE_SAMPLING_420, 0};
    info.metadata = (dctile_metadata){DCTILE_RANGE_LIMITED, DCTILE_SITING_LEFT,
                                      DCTILE_INTERLACING_TOP_FIRST, .transfer = 16};
    options.scale = 2;
    assert_ok(dctile_decoded_metadata(&info, &options, &found));
    assert_true(found.matrix == 1 && found.transfer == 16 && found.range == DCTILE_RANGE_LIMITED);
    assert_true(found.siting == DCTILE_SITING_CENTER &&
                found.interlacing == DCTILE_INTERLACING_PROGRESSIVE);
    options = into_layout(DCTILE_LAYOUT_RGB);
    options.region = (dctile_region){0, 1, 4, 4};
    assert_ok(dctile_decoded_metadata(&info, &options, &found));
    assert_true(found.matrix == 0 && found.range == DCTILE_RANGE_FULL);
    assert_int_equal(found.interlacing, DCTILE_INTERLACING_BOTTOM_FIRST);
    assert_int_equal(dctile_assumed_matrix(1279, 576), 6);
}

static void a_damaged_first_header_spares_the_batch_if_it_has_room(void) {
    const canvas image = scene(20, 12, 8, DCTILE_LAYOUT_YUV420),
                 tall = scene(20, 16, 8, DCTILE_LAYOUT_YUV420);
    const dctile_bytes good = encode_on(reference, &image, NULL);
    dctile_bytes frames[] = {with_flipped_bit(good, 8 * 20), good};
    decoded batch = try_decode(frames, 2, NULL, image.format);
    assert_status(batch.results[0].status, DCTILE_ERROR_CHECKSUM);
    assert_ok(batch.results[1].status);
    const canvas second = frame_of(&batch.image, 1), alone = decode(good, NULL);
    assert_same_samples(&second, &alone);

    frames[1] = encode_on(reference, &tall, NULL);
    batch = try_decode(frames, 2, NULL, image.format);
    assert_status(batch.results[1].status, DCTILE_ERROR_CHECKSUM);
    assert_untouched(batch.image.memory, batch.image.bytes);
}

static void lost_frames_are_counted_by_the_best_evidence(void) {
    dctile_info before = dctile_info_default(), after = before;
    const dctile_bytes none = {0};
    const uint8_t claims_9000[DCTILE_PEEK_SIZE] = {[8] = 9000 % 256, 9000 / 256};
    before.frame_size = 900;
    after.frame_size = 1100;
    assert_int_equal(dctile_count_lost(&before, &after, none, 9000), 9);
    assert_int_equal(dctile_count_lost(&before, NULL, none, 9000), 10);
    assert_int_equal(dctile_count_lost(&before, &after, none, 20), 0);
    assert_int_equal(
        dctile_count_lost(&before, &after, (dctile_bytes){claims_9000, sizeof claims_9000}, 9000),
        1);
    before.has_timestamp = after.has_timestamp = 1;
    before.metadata = after.metadata =
        (dctile_metadata){.frame_rate = {25, 1}, .time_base = {1, 1000}};
    after.timestamp = 200;
    assert_int_equal(dctile_count_lost(&before, &after, none, 9000), 4);
    after.timestamp = INT64_MAX;
    assert_int_equal(dctile_count_lost(&before, &after, none, 9000), 9);
}

/* Waves of colour on a level grey, from ones that halving keeps to ones that it would erase. */
static void colour_keeps_its_detail_at_every_frequency(void) {
    const canvas image = blank(format_of(64, 32, 8, DCTILE_LAYOUT_RGB));
    for (uint32_t index = 0; index < 48; index++) {
        if (is_left_out(index, 5))
            continue;
        const uint32_t u = 1 + index % 8 * 4, v = index / 8 % 3 * 14;
        note(CASE, "case: frequencies %u and %u", u, v);
        for (uint32_t y = 0; y < 32; y++)
            for (uint32_t x = 0; x < 64; x++) {
                const double wave =
                    cos((x + 0.5) * u * M_PI / 32) * cos((y + 0.5) * v * M_PI / 32) * 40;
                for (uint32_t c = 0; c < 3; c++) {
                    const double share = x < 32 ? 1.0 - c : c == 1 ? 1 : -0.5;
                    set_sample(&image, c, x, y, (uint32_t)lround(128 + share * wave));
                }
            }
        dctile_encode_options options = at_quality(90);
        options.tune = DCTILE_TUNE_PSNR;
        options.effort = 1 + index / 24;
        const canvas back = round_trip(&image, &options);
        assert_between(least_psnr(&image, &back), 38, INFINITY);
    }
}

/* Halving a plane loses nothing of an edge that lies on an even row or column, but its ringing
 * shows. */
static void colour_edges_stay_sharp_wherever_they_lie(void) {
    const canvas image = blank(format_of(64, 32, 8, DCTILE_LAYOUT_RGB));
    for (uint32_t edge = 1; edge < 32; edge++) {
        if (is_left_out(edge, 3))
            continue;
        note(CASE, "case: edge %u", edge);
        uint32_t random = edge;
        for (uint32_t c = 0; c < 3; c++)
            FOR_SAMPLES (&image, c, x, y) {
                const bool beyond = x < 32 ? y >= edge : x - 32 >= edge;
                set_sample(&image, c, x, y, 60 + beyond * c * 70 + next_random(&random) % 3);
            }
        dctile_encode_options options = at_quality(90);
        options.effort = 1 + edge / 2 % 2;
        const canvas back = round_trip(&image, &options);
        assert_between(least_psnr(&image, &back), 38, INFINITY);
    }
}

const test fidelity_tests[] = {
    TEST(colour_edges_stay_sharp_wherever_they_lie),
    TEST(colour_keeps_its_detail_at_every_frequency),
    TEST(lossless_refuses_a_stray_bit_anywhere),
    TEST(a_psnr_target_and_lossless_alpha_refuse_them_too),
    TEST(quality_counts_against_the_range_in_use),
    TEST(marks_for_missing_samples_are_no_part_of_that_range),
    TEST(nearly_flat_samples_at_either_end_overflow_nothing),
    TEST(linear_light_keeps_its_shadows),
    TEST(generations_through_ycbcr_settle),
    TEST(fields_keep_their_own_colours),
    TEST(a_region_of_fields_is_the_crop_or_is_refused),
    TEST(transparent_colour_leaves_no_halo_at_smaller_scales),
    TEST(cosited_chroma_stays_in_line_at_smaller_scales),
    TEST(decoded_metadata_describes_the_pixels),
    TEST(a_damaged_first_header_spares_the_batch_if_it_has_room),
    TEST(lost_frames_are_counted_by_the_best_evidence),
    {0},
};
