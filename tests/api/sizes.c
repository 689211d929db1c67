/* The smallest, oddest and largest frames, the hardest content, and the bounds on bytes. */
#include "coding.h"

#include <sys/mman.h>

#define SUITE "sizes"

/* A frame is coded by a new context, and again by one that has just coded a larger frame. */
static void assert_history_is_forgotten(dctile_format format, dctile_format larger) {
    size_t mark = held();
    canvas image = painted(format, SCENE, 0), other = painted(larger, NOISE, 0);
    dctile_encode_options options = at_quality(97);
    dctile_context *fresh = open_backend(tested_backend);
    dctile_bytes first = encode_on(fresh, &image, &options);
    canvas first_result = decode_on(fresh, first, NULL);

    decode_on(tested, encode_on(tested, &other, NULL), NULL);
    assert_same_bytes(encode(&image, &options), first);
    canvas result = decode(first, NULL);
    assert_same_samples(&result, &first_result);
    assert_at_least(least_psnr(&result, &image), 38);
    release_to(mark);
}

static void tiny_frames_are_the_same_first_or_after_a_larger_one(void) {
    static const uint32_t sides[][2] = {{1, 1}, {1, 70}, {70, 1}, {2, 3}};
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_YUVA420};
    for (size_t i = 0; i < COUNT(sides); i++)
        for (size_t l = 0; l < COUNT(layouts); l++)
            if (!is_left_out(i + l, 2))
                assert_history_is_forgotten(format_of(sides[i][0], sides[i][1], 8, layouts[l]),
                                            format_of(72, 72, 8, layouts[l]));
}

static void a_frame_of_2586_by_2048_is_the_same_first_or_after_a_larger_one(void) {
    assert_history_is_forgotten(format_of(2586, 2048, 8, DCTILE_LAYOUT_RGB),
                                format_of(2624, 2112, 8, DCTILE_LAYOUT_RGB));
}

static void the_longest_sides_are_coded(void) {
    const dctile_encode_options lossy = at_quality(97), lossless = losslessly();
    const canvas images[] = {scene(DCTILE_MAX_SIDE, 1, 8, DCTILE_LAYOUT_RGB),
                             scene(1, DCTILE_MAX_SIDE, 8, DCTILE_LAYOUT_RGB),
                             scene(DCTILE_MAX_SIDE, 3, 10, DCTILE_LAYOUT_YUYV),
                             scene(3, DCTILE_MAX_SIDE, 10, DCTILE_LAYOUT_P010)};
    for (size_t i = 0; i < COUNT(images); i++) {
        canvas close = round_trip(&images[i], &lossy), exact = round_trip(&images[i], &lossless);
        assert_at_least(least_psnr(&close, &images[i]), 38);
        assert_same_samples(&exact, &images[i]);
    }
}

static void sizes_around_blocks_and_tiles_are_coded_whole(void) {
    static const uint32_t sides[] = {7, 8, 9, 31, 32, 33, 63, 64, 65};
    const dctile_encode_options lossy = at_quality(100), lossless = losslessly();
    for (size_t w = 0; w < COUNT(sides); w++)
        for (size_t h = 0; h < COUNT(sides); h++) {
            if (is_left_out(2 * w + h, 13))
                continue;
            dctile_layout layout = w % 2 ? DCTILE_LAYOUT_RGB : DCTILE_LAYOUT_NV12;
            canvas image = scene(sides[w], sides[h], 8, layout);
            canvas close = round_trip(&image, &lossy), exact = round_trip(&image, &lossless);
            assert_at_least(least_psnr(&close, &image), 47);
            assert_same_samples(&exact, &image);
        }
}

static void the_last_row_and_column_of_odd_sizes_survive(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_YUV420, DCTILE_LAYOUT_YUV422,
                                            DCTILE_LAYOUT_NV12, DCTILE_LAYOUT_UYVY};
    dctile_encode_options options = at_quality(100);
    for (size_t i = 0; i < COUNT(layouts); i++)
        for (uint32_t side = 3; side <= 65; side += 62) {
            canvas image = blank(format_of(side, side, 8, layouts[i]));
            for (uint32_t c = 0; c < 3; c++)
                FOR_SAMPLES (&image, c, x, y) {
                    const dctile_component *plane = &image.geometry.component[c];
                    bool last = x + 1 == plane->width || y + 1 == plane->height;
                    set_sample(&image, c, x, y, last ? 220 - 20 * c : 40);
                }
            canvas result = round_trip(&image, &options);
            for (uint32_t c = 0; c < 3; c++)
                FOR_SAMPLES (&image, c, x, y)
                    assert_near(sample(&result, c, x, y), (double)sample(&image, c, x, y), 4);
        }
}

/* Encoding into a buffer of the bound would fail if the bound were wrong. */
static void assert_extreme_is_coded(const canvas *image, unsigned blocks) {
    dctile_encode_options lossy = at_quality(100), lossless = losslessly();
    lossy.blocks = blocks;
    canvas close = round_trip(image, &lossy), exact = round_trip(image, &lossless);
    assert_at_least(psnr(&close, image), 48);
    assert_same_samples(&exact, image);
}

static void noise_and_checkerboards_fit_the_bound_and_do_not_overflow(void) {
    static const struct {
        pattern kind;
        uint32_t seed;
    } patterns[] = {{NOISE, 0},     {SPECKLE, 0},   {CHECKERS, 0}, {CHECKERS, 7},
                    {CHECKERS, 15}, {CHECKERS, 31}, {FLAT, 0},     {FLAT, 1}};
    for (uint32_t depth = 8; depth <= 16; depth += afforded == SMALL ? 8 : 1)
        for (size_t i = 0; i < COUNT(patterns); i++) {
            if (is_left_out(i + depth / 8, 2))
                continue;
            note(CASE, "case: pattern %d, seed %u", patterns[i].kind, patterns[i].seed);
            dctile_format format = format_of(64, 33, depth, DCTILE_LAYOUT_RGBA);
            canvas image = painted(format, patterns[i].kind, patterns[i].seed);
            assert_extreme_is_coded(&image, depth % 2 ? 8 : 32);
            if (afforded > SMALL)
                assert_extreme_is_coded(&image, 0);
        }
}

static void whole_slices_of_noise_fit_the_bound(void) {
    for (uint32_t depth = 8; depth <= 16; depth += 8) {
        canvas image = painted(format_of(1100, 500, depth, DCTILE_LAYOUT_RGBA), NOISE, 0);
        assert_extreme_is_coded(&image, 0);
    }
}

static void a_buffer_one_byte_short_gives_the_size_needed(void) {
    dctile_encode_options modes[] = {at_quality(90), losslessly(), at_quality(90), at_quality(90)};
    modes[2].pack = DCTILE_PACK_ZLIB;
    modes[3].max_bytes = 500;
    canvas image = painted(format_of(70, 40, 8, DCTILE_LAYOUT_RGB), CHECKERS, 4);
    for (size_t m = 0; m < COUNT(modes); m++) {
        size_t needed = encode_on(reference, &image, &modes[m]).size;
        const size_t capacities[] = {1, needed - 1, needed};
        for (size_t i = 0; i < COUNT(capacities); i++) {
            if (is_left_out(m + i, 2))
                continue;
            encoded result = try_encode(&image, &modes[m], NULL, capacities[i]);
            assert_status(result.status, capacities[i] < needed ? DCTILE_ERROR_BUFFER : DCTILE_OK);
            assert_int_equal(result.results->size, needed);
        }
    }
}

static void the_workspace_is_about_six_frames_to_encode_and_four_to_decode(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_GRAY, DCTILE_LAYOUT_RGB,
                                            DCTILE_LAYOUT_RGBA, DCTILE_LAYOUT_NV12,
                                            DCTILE_LAYOUT_P210};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        note(CASE, "case: layout %d", layouts[i]);
        dctile_format format = format_of(3840, 2160, usual_depth(layouts[i]), layouts[i]);
        dctile_geometry geometry;
        size_t encoding, decoding, batch;
        assert_ok(dctile_describe(&format, &geometry));
        assert_ok(dctile_encode_workspace(&format, NULL, 1, &encoding));
        assert_ok(dctile_decode_workspace(&geometry.shape, 1, &decoding));
        assert_between(encoding, 1, 6.0 * (double)geometry.bytes + 16e6);
        assert_between(decoding, 1, 4.0 * (double)geometry.bytes);
        assert_ok(dctile_encode_workspace(&format, NULL, 4, &batch));
        assert_between(batch, encoding, 4.0 * (double)encoding);
    }
}

static void the_sizes_of_the_largest_frame_are_64_bit(void) {
    dctile_format format = format_of(DCTILE_MAX_SIDE, DCTILE_MAX_SIDE, 16, DCTILE_LAYOUT_RGBA);
    dctile_encode_options options = losslessly();
    dctile_geometry geometry;
    size_t bound, workspace;
    assert_ok(dctile_describe(&format, &geometry));
    assert_int_equal(geometry.bytes, (uint64_t)DCTILE_MAX_SIDE * DCTILE_MAX_SIDE * 8);
    assert_ok(dctile_encode_bound(&format, &options, &bound));
    assert_between(bound, geometry.bytes, 4.0 * (double)geometry.bytes);
    assert_ok(dctile_encode_workspace(&format, &options, 1, &workspace));
    assert_at_least(workspace, UINT32_MAX);
}

/* Address space that costs memory only where it is touched. */
static const size_t SPARSE_BYTES = (size_t)5 << 30;

static void unmap_sparse(void *memory) {
    munmap(memory, SPARSE_BYTES);
}

static uint8_t *sparse_memory(void) {
    void *memory = mmap(NULL, SPARSE_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    return defer(unmap_sparse, memory);
}

static void rows_may_lie_more_than_4_gigabytes_apart(void) {
    canvas image = scene(40, 40, 8, DCTILE_LAYOUT_RGB), spread = image;
    spread.pixels.data[0] = sparse_memory();
    spread.pixels.pitch[0] = SPARSE_BYTES / image.format.height;
    paint(&spread, SCENE, 0);
    dctile_bytes frame = encode(&spread, NULL);
    assert_same_bytes(frame, encode_on(reference, &image, NULL));
    assert_ok(dctile_decode(tested, &frame, 1, NULL, &spread.pixels, NULL));
    canvas expected = decode_on(reference, frame, NULL);
    assert_same_samples(&spread, &expected);
}

/* Painting or comparing a billion samples one by one would take longer than coding them. */
static canvas repeated(const canvas *tile, dctile_format format) {
    canvas image = blank(format);
    size_t row_bytes = image.geometry.row_bytes[0], part = tile->geometry.row_bytes[0];
    for (uint32_t y = 0; y < format.height; y++)
        for (size_t offset = 0; offset < row_bytes; offset += part)
            memcpy(sample_address(&image, 0, 0, y) + offset,
                   sample_address(tile, 0, 0, y % tile->format.height), part);
    return image;
}

static double worst_row_psnr(const canvas *a, const canvas *b) {
    uint64_t worst = 0;
    for (uint32_t y = 0; y < a->format.height; y++) {
        const uint8_t *left = sample_address(a, 0, 0, y), *right = sample_address(b, 0, 0, y);
        uint64_t squares = 0;
        for (size_t i = 0; i < a->geometry.row_bytes[0]; i++)
            squares += (uint64_t)((left[i] - right[i]) * (left[i] - right[i]));
        worst = squares > worst ? squares : worst;
    }
    return 10 * log10(255.0 * 255 * (double)a->geometry.row_bytes[0] / (double)worst);
}

/* The reference would take over a minute, so it decodes one corner, and a GPU's bytes are compared
 * with the CPU back end's. */
static void a_frame_of_27200_by_13272_is_coded(void) {
    dctile_layout layout = afforded == LARGE ? DCTILE_LAYOUT_RGB : DCTILE_LAYOUT_GRAY;
    canvas tile = scene(680, 500, 8, layout);
    canvas image = repeated(&tile, format_of(27200, 13272, 8, layout)),
           result = blank(image.format);
    encoded coded = try_encode_on(tested, &image, NULL, NULL, image.bytes / 4);
    dctile_bytes frame = frame_at(&coded, 0);
    if (tested_backend == DCTILE_BACKEND_CUDA) {
        encoded on_cpu =
            try_encode_on(open_backend(DCTILE_BACKEND_CPU), &image, NULL, NULL, coded.capacity);
        assert_same_encoding(&coded, &on_cpu);
    }
    assert_ok(dctile_decode(tested, &frame, 1, NULL, &result.pixels, NULL));
    assert_at_least(worst_row_psnr(&result, &image), 34);

    dctile_decode_options options = dctile_decode_options_default();
    options.region = (dctile_region){27000, 13200, 200, 72};
    canvas corner = decode(frame, &options);
    FOR_SAMPLES (&corner, 0, x, y)
        assert_int_equal(sample(&corner, 0, x, y),
                         sample(&result, 0, options.region.x + x, options.region.y + y));
}

const test size_tests[] = {
    TEST(tiny_frames_are_the_same_first_or_after_a_larger_one),
    TEST_FROM(MEDIUM, a_frame_of_2586_by_2048_is_the_same_first_or_after_a_larger_one),
    TEST_FROM(MEDIUM, the_longest_sides_are_coded),
    TEST(sizes_around_blocks_and_tiles_are_coded_whole),
    TEST(the_last_row_and_column_of_odd_sizes_survive),
    TEST(noise_and_checkerboards_fit_the_bound_and_do_not_overflow),
    TEST_FROM(MEDIUM, whole_slices_of_noise_fit_the_bound),
    TEST(a_buffer_one_byte_short_gives_the_size_needed),
    TEST(the_workspace_is_about_six_frames_to_encode_and_four_to_decode),
    TEST(the_sizes_of_the_largest_frame_are_64_bit),
    TEST(rows_may_lie_more_than_4_gigabytes_apart),
    TEST_FROM(MEDIUM, a_frame_of_27200_by_13272_is_coded),
    {0},
};
