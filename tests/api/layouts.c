/* Every layout at every depth: where its samples lie, and that they survive coding. */
#include "coding.h"

#define SUITE "layouts"

/* Odd, and more than a tile even in subsampled chroma. */
enum {
    WIDTH = 67,
    HEIGHT = 35,
};

#define FOR_LAYOUTS(layout)                                                                        \
    for (dctile_layout(layout) = FIRST_LAYOUT; (layout) <= LAST_LAYOUT; (layout)++)

/* The header's layouts, written out again: each plane lists the components of one repeating group,
 * 0 being grey, red or luma, alpha coming last, and x being unused. */
static const struct arrangement {
    const char *planes[4];
    dctile_sampling sampling;
    bool alpha, high;
} arrangements[] = {
    [DCTILE_LAYOUT_GRAY] = {{"0"}, DCTILE_SAMPLING_GRAY, false, false},
    [DCTILE_LAYOUT_GRAY_ALPHA] = {{"01"}, DCTILE_SAMPLING_GRAY, true, false},
    [DCTILE_LAYOUT_RGB] = {{"012"}, DCTILE_SAMPLING_RGB, false, false},
    [DCTILE_LAYOUT_BGR] = {{"210"}, DCTILE_SAMPLING_RGB, false, false},
    [DCTILE_LAYOUT_RGBA] = {{"0123"}, DCTILE_SAMPLING_RGB, true, false},
    [DCTILE_LAYOUT_BGRA] = {{"2103"}, DCTILE_SAMPLING_RGB, true, false},
    [DCTILE_LAYOUT_RGB_PLANAR] = {{"0", "1", "2"}, DCTILE_SAMPLING_RGB, false, false},
    [DCTILE_LAYOUT_RGBA_PLANAR] = {{"0", "1", "2", "3"}, DCTILE_SAMPLING_RGB, true, false},
    [DCTILE_LAYOUT_YUV420] = {{"0", "1", "2"}, DCTILE_SAMPLING_420, false, false},
    [DCTILE_LAYOUT_YUV422] = {{"0", "1", "2"}, DCTILE_SAMPLING_422, false, false},
    [DCTILE_LAYOUT_YUV444] = {{"0", "1", "2"}, DCTILE_SAMPLING_444, false, false},
    [DCTILE_LAYOUT_YUVA420] = {{"0", "1", "2", "3"}, DCTILE_SAMPLING_420, true, false},
    [DCTILE_LAYOUT_YUVA422] = {{"0", "1", "2", "3"}, DCTILE_SAMPLING_422, true, false},
    [DCTILE_LAYOUT_YUVA444] = {{"0", "1", "2", "3"}, DCTILE_SAMPLING_444, true, false},
    [DCTILE_LAYOUT_NV12] = {{"0", "12"}, DCTILE_SAMPLING_420, false, false},
    [DCTILE_LAYOUT_NV16] = {{"0", "12"}, DCTILE_SAMPLING_422, false, false},
    [DCTILE_LAYOUT_P010] = {{"0", "12"}, DCTILE_SAMPLING_420, false, true},
    [DCTILE_LAYOUT_P210] = {{"0", "12"}, DCTILE_SAMPLING_422, false, true},
    [DCTILE_LAYOUT_UYVY] = {{"1020"}, DCTILE_SAMPLING_422, false, true},
    [DCTILE_LAYOUT_YUYV] = {{"0102"}, DCTILE_SAMPLING_422, false, true},
    [DCTILE_LAYOUT_ARGB] = {{"3012"}, DCTILE_SAMPLING_RGB, true, false},
    [DCTILE_LAYOUT_ABGR] = {{"3210"}, DCTILE_SAMPLING_RGB, true, false},
    [DCTILE_LAYOUT_RGBX] = {{"012x"}, DCTILE_SAMPLING_RGB, false, false},
    [DCTILE_LAYOUT_BGRX] = {{"210x"}, DCTILE_SAMPLING_RGB, false, false},
    [DCTILE_LAYOUT_XRGB] = {{"x012"}, DCTILE_SAMPLING_RGB, false, false},
    [DCTILE_LAYOUT_XBGR] = {{"x210"}, DCTILE_SAMPLING_RGB, false, false},
};

static dctile_layout usual_layout(const struct arrangement *frame) {
    switch (frame->sampling) {
    case DCTILE_SAMPLING_GRAY:
        return frame->alpha ? DCTILE_LAYOUT_GRAY_ALPHA : DCTILE_LAYOUT_GRAY;
    case DCTILE_SAMPLING_RGB:
        return frame->alpha ? DCTILE_LAYOUT_RGBA : DCTILE_LAYOUT_RGB;
    case DCTILE_SAMPLING_444:
        return frame->alpha ? DCTILE_LAYOUT_YUVA444 : DCTILE_LAYOUT_YUV444;
    case DCTILE_SAMPLING_422:
        return frame->alpha ? DCTILE_LAYOUT_YUVA422 : DCTILE_LAYOUT_YUV422;
    default:
        return frame->alpha ? DCTILE_LAYOUT_YUVA420 : DCTILE_LAYOUT_YUV420;
    }
}

/* Checks the components of one plane and returns the bytes of its rows. */
static size_t assert_plane(const dctile_geometry *geometry, uint32_t plane, const char *group) {
    dctile_sampling sampling = geometry->shape.sampling;
    size_t row_bytes = 0;
    for (const char *each = group; *each; each++) {
        if (*each == 'x')
            continue;
        const dctile_component *component = &geometry->component[*each - '0'];
        bool chroma = *each == '1' || *each == '2';
        bool narrow =
            chroma && (sampling == DCTILE_SAMPLING_420 || sampling == DCTILE_SAMPLING_422);
        bool shallow = chroma && sampling == DCTILE_SAMPLING_420;
        size_t repeats = strchr(group, *each) == strrchr(group, *each) ? 1 : 2;
        assert_int_equal(component->plane, plane);
        assert_int_equal(component->offset,
                         (strchr(group, *each) - group) * geometry->sample_bytes);
        assert_int_equal(component->step, strlen(group) / repeats * geometry->sample_bytes);
        assert_int_equal(component->width, narrow ? (WIDTH + 1) / 2 : WIDTH);
        assert_int_equal(component->height, shallow ? (HEIGHT + 1) / 2 : HEIGHT);
        assert_int_equal(geometry->rows[plane], component->height);
        if (repeats == 1)
            row_bytes = component->width * component->step;
    }
    assert_int_equal(geometry->row_bytes[plane], row_bytes);
    return row_bytes;
}

static void assert_geometry(const dctile_geometry *geometry, const dctile_format *format) {
    const struct arrangement *wanted = &arrangements[format->layout];
    dctile_shape shape = {WIDTH, HEIGHT, format->depth, wanted->sampling, wanted->alpha};
    bool deep = format->depth > 8;
    assert_memory_equal(&geometry->shape, &shape, sizeof shape);
    assert_int_equal(geometry->sample_bytes, deep ? 2 : 1);
    assert_int_equal(geometry->shift, deep && wanted->high ? 16 - format->depth : 0);
    assert_int_equal(geometry->components,
                     (wanted->sampling == DCTILE_SAMPLING_GRAY ? 1 : 3) + wanted->alpha);

    uint8_t *memory = scratch(geometry->bytes);
    dctile_pixels packed = dctile_packed_pixels(geometry, memory);
    size_t bytes = 0;
    uint32_t p = 0;
    for (; p < 4 && wanted->planes[p]; p++) {
        assert_ptr_equal(packed.data[p], memory + bytes);
        assert_int_equal(packed.pitch[p], geometry->row_bytes[p]);
        assert_int_equal(packed.stride[p], geometry->bytes);
        bytes += assert_plane(geometry, p, wanted->planes[p]) * geometry->rows[p];
    }
    assert_int_equal(geometry->planes, p);
    assert_int_equal(geometry->bytes, bytes);
}

static void describe_places_every_sample_as_documented(void) {
    FOR_LAYOUTS (layout)
        for (uint32_t depth = 7; depth <= 17; depth++) {
            note(CASE, "case: layout %d, depth %u", layout, depth);
            dctile_format format = format_of(WIDTH, HEIGHT, depth, layout);
            dctile_geometry geometry;
            dctile_status status = dctile_describe(&format, &geometry);
            if (has_depth(layout, depth)) {
                assert_ok(status);
                assert_geometry(&geometry, &format);
            } else if (depth >= 8 && depth <= 16) {
                assert_status(status, DCTILE_ERROR_LAYOUT);
            } else {
                assert_true(status == DCTILE_ERROR_LAYOUT || status == DCTILE_ERROR_ARGUMENT);
            }
        }
}

/* A small workload gives each layout one depth, which rotates; async.c adds more. */
static bool is_tried(dctile_layout layout, uint32_t depth) {
    return has_depth(layout, depth) && (!has_depth(layout, 16) || !is_left_out(layout + depth, 9));
}

static void every_layout_and_depth_is_faithful(void) {
    FOR_LAYOUTS (layout)
        for (uint32_t depth = 8; depth <= 16; depth++)
            if (is_tried(layout, depth)) {
                canvas image = scene(WIDTH, HEIGHT, depth, layout);
                canvas result = round_trip(&image, NULL);
                assert_at_least(least_psnr(&result, &image), 34);
            }
}

static void every_layout_and_depth_is_exact_when_lossless(void) {
    dctile_encode_options options = losslessly();
    FOR_LAYOUTS (layout)
        for (uint32_t depth = 8; depth <= 16; depth++)
            if (is_tried(layout, depth)) {
                canvas image = scene(WIDTH, HEIGHT, depth, layout);
                canvas result = round_trip(&image, &options);
                assert_same_samples(&result, &image);
            }
}

static void the_bytes_depend_on_neither_layout_nor_padding(void) {
    FOR_LAYOUTS (layout)
        for (padding spacing = ALIGNED; spacing < PADDINGS; spacing++) {
            if (is_left_out(layout + spacing, 5))
                continue;
            uint32_t depth = spacing == ODD && has_depth(layout, 12) ? 12 : usual_depth(layout);
            canvas plain = scene(WIDTH, HEIGHT, depth, usual_layout(&arrangements[layout]));
            canvas padded = blank_batch(format_of(WIDTH, HEIGHT, depth, layout), 1, spacing);
            memset(padded.memory, (int)layout, padded.bytes);
            paint(&padded, SCENE, 0);
            assert_same_bytes(encode(&padded, NULL), encode_on(reference, &plain, NULL));
        }
}

static void decoding_writes_only_samples_at_an_odd_pitch_and_address(void) {
    FOR_LAYOUTS (layout) {
        canvas image = scene(
            WIDTH, HEIGHT, layout % 2 && has_depth(layout, 16) ? 16 : usual_depth(layout), layout);
        dctile_bytes frame = encode_on(reference, &image, NULL);
        dctile_decode_options options = into_layout(layout);
        canvas expected = decode_on(reference, frame, &options);
        canvas actual = blank_batch(image.format, 1, ODD);
        assert_ok(dctile_decode(tested, &frame, 1, &options, &actual.pixels, NULL));
        assert_same_samples(&actual, &expected);
        assert_padding_untouched(&actual);
    }
}

static void assert_rearranged(const canvas *actual, const canvas *usual) {
    uint32_t colours = usual->geometry.components - usual->geometry.shape.alpha;
    for (uint32_t c = 0; c < colours; c++)
        assert_same_component(actual, usual, c);
    if (actual->geometry.shape.alpha && usual->geometry.shape.alpha)
        assert_same_component(actual, usual, colours);
    else if (actual->geometry.shape.alpha)
        assert_opaque(actual);
}

static void assert_decodes_to_its_sampling(const canvas *image) {
    dctile_bytes frame = encode_on(reference, image, NULL);
    canvas usual = decode_on(reference, frame, NULL);
    assert_int_equal(usual.format.layout, image->format.layout);
    assert_int_equal(info_of(frame).format.layout, image->format.layout);
    FOR_LAYOUTS (layout)
        if (arrangements[layout].sampling == image->geometry.shape.sampling &&
            has_depth(layout, image->format.depth)) {
            canvas other = decode_as(frame, layout);
            assert_rearranged(&other, &usual);
        }
}

static void a_frame_decodes_into_any_layout_of_its_sampling(void) {
    FOR_LAYOUTS (layout)
        if (layout == usual_layout(&arrangements[layout]))
            for (uint32_t depth = 8; depth <= 10; depth += 2) {
                canvas image = scene(WIDTH, HEIGHT / 2, depth, layout);
                assert_decodes_to_its_sampling(&image);
            }
}

static void an_unused_channel_is_written_as_opaque(void) {
    static const dctile_layout twins[][2] = {{DCTILE_LAYOUT_RGBX, DCTILE_LAYOUT_RGBA},
                                             {DCTILE_LAYOUT_BGRX, DCTILE_LAYOUT_BGRA},
                                             {DCTILE_LAYOUT_XRGB, DCTILE_LAYOUT_ARGB},
                                             {DCTILE_LAYOUT_XBGR, DCTILE_LAYOUT_ABGR}};
    static const dctile_layout sources[] = {DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_RGBA,
                                            DCTILE_LAYOUT_YUVA420};
    for (size_t i = 0; i < COUNT(sources); i++) {
        const canvas image = scene(WIDTH, 9, 8, sources[i]);
        const dctile_bytes frame = encode_on(reference, &image, NULL);
        for (size_t k = 0; k < COUNT(twins); k++) {
            dctile_decode_options options = into_layout(twins[k][0]);
            options.scale = 1 + (i + k) % 2;
            options.depth = k == 2 ? 12 : 8;
            canvas filled = decode(frame, &options);
            filled.format.layout = twins[k][1];
            assert_ok(dctile_describe(&filled.format, &filled.geometry));
            assert_opaque(&filled);
        }
    }
}

static void values_above_the_depth_are_read_as_white(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_RGBA, DCTILE_LAYOUT_YUV420,
                                            DCTILE_LAYOUT_BGR};
    const uint32_t width = WIDTH + WIDTH % 2; /* so that the GPU reads by words */
    dctile_encode_options lossy = at_quality(90);
    lossy.lossy_alpha = 1;
    for (size_t i = 0; i < COUNT(layouts); i++) {
        canvas wild = scene(width, HEIGHT, 10, layouts[i]);
        canvas tame = scene(width, HEIGHT, 10, layouts[i]);
        for (uint32_t c = 0; c < wild.geometry.components; c++)
            FOR_SAMPLES (&wild, c, x, y)
                if ((x + y + c) % 7 == 0) {
                    set_sample(&wild, c, x, y, y % 2 ? UINT16_MAX : peak(&wild) + 1 + x);
                    set_sample(&tame, c, x, y, peak(&tame));
                }
        assert_same_bytes(encode(&wild, &lossy), encode_on(reference, &tame, &lossy));
    }
}

static void deep_rgb_in_rows_of_whole_words_gives_the_same_bytes(void) {
    dctile_encode_options options = at_quality(90);
    for (uint32_t depth = 9; depth <= 16; depth += 7)
        for (options.effort = 1; options.effort <= 2; options.effort++) {
            canvas image =
                scene(66, 35, depth, options.effort == 1 ? DCTILE_LAYOUT_RGB : DCTILE_LAYOUT_BGR);
            paint(&image, NOISE, depth);
            assert_same_bytes(encode(&image, &options), encode_on(reference, &image, &options));
        }
}

static void the_unused_low_bits_of_high_layouts_are_ignored(void) {
    FOR_LAYOUTS (layout)
        if (arrangements[layout].high) {
            canvas image = scene(WIDTH, HEIGHT, 10, layout);
            dctile_bytes clean = encode_on(reference, &image, NULL);
            for (uint32_t c = 0; c < image.geometry.components; c++)
                FOR_SAMPLES (&image, c, x, y)
                    *sample_address(&image, c, x, y) |= (x + y) % (1U << image.geometry.shift);
            assert_same_bytes(encode(&image, NULL), clean);
        }
}

const test layout_tests[] = {
    TEST(describe_places_every_sample_as_documented),
    TEST(every_layout_and_depth_is_faithful),
    TEST(every_layout_and_depth_is_exact_when_lossless),
    TEST(the_bytes_depend_on_neither_layout_nor_padding),
    TEST(decoding_writes_only_samples_at_an_odd_pitch_and_address),
    TEST(a_frame_decodes_into_any_layout_of_its_sampling),
    TEST(an_unused_channel_is_written_as_opaque),
    TEST(values_above_the_depth_are_read_as_white),
    TEST(deep_rgb_in_rows_of_whole_words_gives_the_same_bytes),
    TEST(the_unused_low_bits_of_high_layouts_are_ignored),
    {0},
};
