/* Decoding to another sampling, depth, range or family of colour, and the layouts of words. */
#include "coding.h"

#define SUITE "conversions"

static dctile_decode_options into(dctile_layout layout, uint32_t depth) {
    dctile_decode_options options = into_layout(layout);
    options.depth = depth;
    return options;
}

static dctile_bytes encode_exactly(const canvas *image, dctile_metadata metadata) {
    dctile_encode_options options = losslessly();
    options.metadata = metadata;
    return encode_on(reference, image, &options);
}

static dctile_metadata metadata_after(dctile_bytes frame, const dctile_decode_options *options) {
    const dctile_info info = info_of(frame);
    dctile_metadata metadata;
    assert_ok(dctile_decoded_metadata(&info, options, &metadata));
    return metadata;
}

/* ---- Colours, by the equations of ITU-T H.273 ---- */

/* Component c of a colour with R, G, B and alpha from 0 to 1, before rounding. */
static double code_value(const dctile_shape *shape, const dctile_metadata *metadata,
                         const double *colour, uint32_t c) {
    const bool grey = shape->sampling == DCTILE_SAMPLING_GRAY,
               rgb = shape->sampling == DCTILE_SAMPLING_RGB;
    const double red = metadata->matrix == 1 ? 0.2126 : metadata->matrix == 9 ? 0.2627 : 0.299;
    const double blue = metadata->matrix == 1 ? 0.0722 : metadata->matrix == 9 ? 0.0593 : 0.114;
    const double luma = red * colour[0] + (1 - red - blue) * colour[1] + blue * colour[2];
    const double unit = 1 << (shape->depth - 8), top = 256 * unit - 1;
    const bool limited = metadata->range == DCTILE_RANGE_LIMITED;
    if (c == (grey ? 1 : 3))
        return colour[3] * top;
    if (rgb || c == 0)
        return limited ? (16 + 219 * (rgb ? colour[c] : luma)) * unit
                       : (rgb ? colour[c] : luma) * top;
    const double difference =
        c == 1 ? (colour[2] - luma) / (2 - 2 * blue) : (colour[0] - luma) / (2 - 2 * red);
    return 128 * unit + difference * (limited ? 224 * unit : top);
}

static void assert_colour(dctile_bytes frame, const dctile_decode_options *options,
                          const double *given, double error_at_8_bits) {
    const dctile_info info = info_of(frame);
    const canvas image = decode(frame, options);
    const dctile_shape *shape = &image.geometry.shape;
    const double colour[4] = {given[0], given[1], given[2], info.shape.alpha ? given[3] : 1};
    dctile_metadata metadata = metadata_after(frame, options);
    if (!metadata.range)
        metadata.range = DCTILE_RANGE_FULL;
    /* Grey from Y'CbCr is its own luma. */
    if (shape->sampling == DCTILE_SAMPLING_GRAY && info.shape.sampling >= DCTILE_SAMPLING_444)
        metadata.matrix = info.metadata.matrix;
    for (uint32_t c = 0; c < image.geometry.components; c++)
        FOR_SAMPLES (&image, c, x, y)
            assert_near(sample(&image, c, x, y), code_value(shape, &metadata, colour, c),
                        0.51 + error_at_8_bits * (1 << (shape->depth - 8)));
}

static void a_colour_stays_itself_in_every_layout_depth_and_range(void) {
    static const struct {
        dctile_layout layout;
        uint32_t depth;
        dctile_metadata metadata;
    } sources[] = {
        {DCTILE_LAYOUT_GRAY, 16, {0}},
        {DCTILE_LAYOUT_GRAY_ALPHA, 12, {.range = DCTILE_RANGE_LIMITED}},
        {DCTILE_LAYOUT_RGB, 8, {0}},
        {DCTILE_LAYOUT_RGBA, 16, {.primaries = 9}},
        {DCTILE_LAYOUT_RGB, 14, {.range = DCTILE_RANGE_LIMITED, .matrix = 1}},
        {DCTILE_LAYOUT_YUV444, 16, {.range = DCTILE_RANGE_FULL, .matrix = 6}},
        {DCTILE_LAYOUT_YUV422, 10, {.range = DCTILE_RANGE_LIMITED, .matrix = 1}},
        {DCTILE_LAYOUT_YUVA420, 12, {.range = DCTILE_RANGE_LIMITED, .matrix = 9}},
    };
    for (size_t i = 0; i < COUNT(sources); i++) {
        const bool grey = sources[i].layout <= DCTILE_LAYOUT_GRAY_ALPHA;
        const double colour[] = {0.8, grey ? 0.8 : 0.35, grey ? 0.8 : 0.1, 0.6};
        const canvas image = blank(format_of(7, 5, sources[i].depth, sources[i].layout));
        for (uint32_t c = 0; c < image.geometry.components; c++)
            FOR_SAMPLES (&image, c, x, y)
                set_sample(&image, c, x, y,
                           (uint32_t)lround(
                               code_value(&image.geometry.shape, &sources[i].metadata, colour, c)));
        const dctile_bytes frame = encode_exactly(&image, sources[i].metadata);
        /* What the rounding of the source can come to. */
        const double error = 1.7 / (1 << (sources[i].depth - 8));
        for (dctile_layout layout = FIRST_LAYOUT; layout <= LAST_OF_ALL_LAYOUTS; layout++)
            for (uint32_t depth = 8; depth <= 16; depth += 2) {
                if (!has_depth(layout, depth) || is_left_out(i + layout + depth / 2, 5))
                    continue;
                note(CASE, "case: source %zu, depth %u", i, depth);
                dctile_decode_options options = into(layout, depth);
                options.range = (i + layout + depth) % 5 % 3;
                assert_colour(frame, &options, colour, error);
            }
    }
}

static void black_and_white_are_exact_at_every_depth(void) {
    for (uint32_t from = 8; from <= 16; from += 4)
        for (uint32_t white = 0; white < 2; white++) {
            const canvas image = painted(format_of(3, 2, from, DCTILE_LAYOUT_RGBA), FLAT, white);
            const dctile_bytes frame = encode_exactly(&image, (dctile_metadata){0});
            for (uint32_t to = 8; to <= 16; to += 4) {
                dctile_decode_options options = into(DCTILE_LAYOUT_RGBA, to);
                const canvas expected =
                                 painted(format_of(3, 2, to, DCTILE_LAYOUT_RGBA), FLAT, white),
                             actual = decode(frame, &options);
                assert_same_samples(&actual, &expected);
                options.layout = DCTILE_LAYOUT_YUV420;
                const canvas video = decode(frame, &options);
                assert_int_equal(sample(&video, 0, 2, 1), (white ? 235 : 16) << (to - 8));
                assert_int_equal(sample(&video, 2, 1, 0), 128 << (to - 8));
            }
        }
}

static void the_depth_is_by_default_the_nearest_that_the_layout_has(void) {
    static const uint32_t cases[][3] = {{10, DCTILE_LAYOUT_NV12, 8},
                                        {8, DCTILE_LAYOUT_P010, 9},
                                        {12, DCTILE_LAYOUT_V210, 10},
                                        {12, DCTILE_LAYOUT_BGRX, 12}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const dctile_shape shape = {8, 8, cases[i][0], DCTILE_SAMPLING_422, 0};
        dctile_decode_options options = into_layout(cases[i][1]);
        dctile_format format;
        assert_ok(dctile_decode_format(&shape, &options, &format));
        assert_int_equal(format.depth, cases[i][2]);
        options.depth = i < 3 ? cases[i][0] : 17;
        assert_status(dctile_decode_format(&shape, &options, &format), DCTILE_ERROR_LAYOUT);
    }
}

/* ---- The places of chroma ---- */

/* In pixels, across or down. */
static double place_of_chroma(const dctile_shape *shape, const dctile_metadata *metadata, bool down,
                              uint32_t i) {
    if (shape->sampling < (down ? DCTILE_SAMPLING_420 : DCTILE_SAMPLING_422))
        return i;
    if (!down)
        return 2.0 * i + (metadata->siting == DCTILE_SITING_CENTER ? 0.5 : 0);
    /* Each field has its chroma where a progressive frame would. */
    return 2.0 * i + (metadata->siting == DCTILE_SITING_TOP_LEFT ? 0 : 0.5);
}

/* Cb rises across and Cr down, so each sample tells where it lies. */
static void chroma_lies_where_the_metadata_says(void) {
    enum {
        SIDE = 24,
        SLOPE = 1000,
        START = 9000
    };
    for (dctile_layout from = DCTILE_LAYOUT_YUV420; from <= DCTILE_LAYOUT_YUV444; from++)
        for (int kind = 0; kind < 4; kind++) {
            const dctile_metadata metadata = {
                .siting = kind < 3 ? DCTILE_SITING_CENTER + kind : DCTILE_SITING_LEFT,
                .interlacing = kind == 3 ? DCTILE_INTERLACING_TOP_FIRST : 0};
            const canvas image = painted(format_of(SIDE, SIDE, 16, from), FLAT, 0);
            for (uint32_t c = 1; c < 3; c++)
                FOR_SAMPLES (&image, c, x, y)
                    set_sample(
                        &image, c, x, y,
                        (uint32_t)(START + SLOPE * place_of_chroma(&image.geometry.shape, &metadata,
                                                                   c == 2, c == 2 ? y : x)));
            const dctile_bytes frame = encode_exactly(&image, metadata);
            for (dctile_layout to = DCTILE_LAYOUT_YUV420; to <= DCTILE_LAYOUT_YUV444; to++) {
                note(CASE, "case: layout %d, kind %d", from, kind);
                const dctile_decode_options options = into_layout(to);
                const canvas made = decode(frame, &options);
                const dctile_metadata stated = metadata_after(frame, &options);
                for (uint32_t c = 1; c < 3; c++)
                    FOR_SAMPLES (&made, c, x, y) {
                        const double place =
                            place_of_chroma(&made.geometry.shape, &stated, c == 2, c == 2 ? y : x);
                        if (place >= 4 && place < SIDE - 4)
                            assert_near(sample(&made, c, x, y), START + SLOPE * place, 0);
                    }
            }
        }
}

static void fields_keep_their_own_chroma(void) {
    const canvas image = painted(format_of(8, 16, 10, DCTILE_LAYOUT_YUV422), FLAT, 0);
    FOR_SAMPLES (&image, 1, x, y)
        set_sample(&image, 1, x, y, y % 2 ? 800 : 200);
    const dctile_bytes frame =
        encode_exactly(&image, (dctile_metadata){.interlacing = DCTILE_INTERLACING_BOTTOM_FIRST});
    const canvas halved = decode_as(frame, DCTILE_LAYOUT_NV12);
    FOR_SAMPLES (&halved, 1, x, y)
        assert_int_equal(sample(&halved, 1, x, y), y % 2 ? 200 : 50);
    dctile_decode_options options = into_layout(DCTILE_LAYOUT_NV12);
    options.region = (dctile_region){0, 2, 8, 8};
    assert_status(try_decode(&frame, 1, &options, format_of(8, 8, 8, DCTILE_LAYOUT_NV12)).status,
                  DCTILE_ERROR_REGION);
}

static void a_converted_region_is_the_crop_of_the_whole(void) {
    static const dctile_layout sources[] = {DCTILE_LAYOUT_YUV420, DCTILE_LAYOUT_YUVA422,
                                            DCTILE_LAYOUT_RGBA, DCTILE_LAYOUT_YUV444,
                                            DCTILE_LAYOUT_YUVA420};
    static const dctile_layout targets[] = {DCTILE_LAYOUT_RGB,     DCTILE_LAYOUT_YUVA420,
                                            DCTILE_LAYOUT_V210,    DCTILE_LAYOUT_GRAY_ALPHA,
                                            DCTILE_LAYOUT_X2BGR10, DCTILE_LAYOUT_YUV444};
    uint32_t seed = 1;
    for (size_t i = 0; i < COUNT(sources); i++) {
        const canvas image = scene(131, 45, 12, sources[i]);
        dctile_encode_options encoding = at_quality(80);
        encoding.effort = 2 + (int)i % 2;
        encoding.metadata.interlacing = i % 4 < 2 ? DCTILE_INTERLACING_TOP_FIRST : 0;
        const dctile_bytes frame = encode_on(reference, &image, &encoding);
        for (size_t k = 0; k < 2 * COUNT(targets); k++) {
            if (is_left_out(i + k, 5))
                continue;
            dctile_decode_options options = into(targets[k / 2], 10);
            options.scale = 1 + k % 2;
            const canvas whole = decode(frame, &options);
            const dctile_sampling sampling = whole.geometry.shape.sampling;
            const uint32_t across = sampling >= DCTILE_SAMPLING_422,
                           down = sampling == DCTILE_SAMPLING_420;
            dctile_region *region = &options.region;
            *region = (dctile_region){next_random(&seed) % 15 << across,
                                      next_random(&seed) % 4 << 2 * down, 0, 0};
            region->width = 1 + next_random(&seed) % (whole.format.width - region->x);
            region->height = 1 + next_random(&seed) % (whole.format.height - region->y);
            const canvas part = decode(frame, &options);
            for (uint32_t c = 0; c < part.geometry.components; c++) {
                const uint32_t chroma = c == 1 || c == 2;
                FOR_SAMPLES (&part, c, x, y)
                    assert_int_equal(sample(&part, c, x, y),
                                     sample(&whole, c, x + (region->x >> (across & chroma)),
                                            y + (region->y >> (down & chroma))));
            }
        }
    }
}

/* ---- Layouts of words ---- */

static void assert_words(const canvas *image, const uint32_t *words, size_t count) {
    const uint8_t *row = image->pixels.data[0];
    for (size_t i = 0; i < image->geometry.row_bytes[0]; i++)
        assert_int_equal(row[i], i / 4 < count ? (uint8_t)(words[i / 4] >> i % 4 * 8) : 0);
}

static void v210_has_its_order_its_limits_and_its_padding(void) {
    static const uint32_t planes[3][7] = {
        {0, 101, 102, 103, 104, 1023, 106}, {200, 201, 3, 203}, {1020, 301, 302, 303}};
    static const uint32_t words[] = {200 | 4 << 10 | 1019 << 20, 101 | 201 << 10 | 102 << 20,
                                     301 | 103 << 10 | 4 << 20, 104 | 302 << 10 | 1019 << 20,
                                     203 | 106 << 10 | 303 << 20};
    const canvas image = blank(format_of(7, 1, 10, DCTILE_LAYOUT_YUV422));
    for (uint32_t c = 0; c < 3; c++)
        FOR_SAMPLES (&image, c, x, y)
            set_sample(&image, c, x, y, planes[c][x]);
    const canvas packed =
        decode_as(encode_exactly(&image, (dctile_metadata){0}), DCTILE_LAYOUT_V210);
    assert_int_equal(packed.geometry.row_bytes[0], 128);
    assert_words(&packed, words, COUNT(words));
    assert_int_equal(blank(format_of(1280, 1, 10, DCTILE_LAYOUT_V210)).geometry.bytes, 3456);
}

static void packed_rgb_has_its_order_and_is_opaque(void) {
    const canvas image = blank(format_of(1, 1, 10, DCTILE_LAYOUT_RGB));
    for (uint32_t c = 0; c < 3; c++)
        set_sample(&image, c, 0, 0, 1000 - 400 * c);
    const dctile_bytes frame = encode_exactly(&image, (dctile_metadata){0});
    const canvas rgb = decode_as(frame, DCTILE_LAYOUT_X2RGB10),
                 bgr = decode_as(frame, DCTILE_LAYOUT_X2BGR10);
    assert_words(&rgb, &(uint32_t){3U << 30 | 1000 << 20 | 600 << 10 | 200}, 1);
    assert_words(&bgr, &(uint32_t){3U << 30 | 200 << 20 | 600 << 10 | 1000}, 1);
}

static void packed_rgb_from_ycbcr_has_the_samples_of_plain_rgb(void) {
    const canvas image = scene(101, 35, 10, DCTILE_LAYOUT_YUV420);
    const dctile_bytes frame = encode_on(reference, &image, NULL);
    const canvas packed = decode_as(frame, DCTILE_LAYOUT_X2RGB10),
                 plain = decode_as(frame, DCTILE_LAYOUT_RGB);
    assert_same_samples(&packed, &plain);
}

static void words_code_as_their_planes_do(void) {
    for (dctile_layout layout = LAST_LAYOUT + 1; layout <= LAST_OF_ALL_LAYOUTS; layout++)
        for (padding spacing = PACKED; spacing < PADDINGS; spacing++) {
            const uint32_t width = 97 + 3 * spacing;
            const canvas words = scenes(format_of(width, 9, 10, layout), 2, spacing);
            const canvas planes = scenes(
                format_of(width, 9, 10,
                          layout == DCTILE_LAYOUT_V210 ? DCTILE_LAYOUT_YUV422 : DCTILE_LAYOUT_RGB),
                2, PACKED);
            dctile_encode_options options =
                spacing == ODD ? losslessly() : dctile_encode_options_default();
            options.psnr = spacing == ALIGNED ? 40 : 0;
            const size_t bound = bound_of(&planes, &options);
            const encoded actual = try_encode_on(tested, &words, &options, NULL, bound),
                          expected = try_encode_on(reference, &planes, &options, NULL, bound);
            assert_ok(actual.status);
            assert_same_encoding(&actual, &expected);

            const dctile_bytes frames[] = {frame_at(&actual, 0), frame_at(&actual, 1)};
            const dctile_decode_options same = into_layout(layout);
            const canvas restored = blank_batch(words.format, 2, spacing);
            assert_ok(dctile_decode(tested, frames, 2, &same, &restored.pixels, NULL));
            assert_padding_untouched(&restored);
            if (options.lossless)
                assert_same_samples(&restored, &words);
        }
}

const test conversion_tests[] = {
    TEST(a_colour_stays_itself_in_every_layout_depth_and_range),
    TEST(black_and_white_are_exact_at_every_depth),
    TEST(the_depth_is_by_default_the_nearest_that_the_layout_has),
    TEST(chroma_lies_where_the_metadata_says),
    TEST(fields_keep_their_own_chroma),
    TEST(a_converted_region_is_the_crop_of_the_whole),
    TEST(v210_has_its_order_its_limits_and_its_padding),
    TEST(packed_rgb_has_its_order_and_is_opaque),
    TEST(packed_rgb_from_ycbcr_has_the_samples_of_plain_rgb),
    TEST(words_code_as_their_planes_do),
    {0},
};
