/* Wrong arguments get a status that names the cause, and leave the context usable. */
#include "coding.h"

#define SUITE "arguments"

enum {
    SIDE = 20,
    MAX_BATCH = 65535,
};

static const dctile_format RGB = {SIDE, SIDE, 8, DCTILE_LAYOUT_RGB};

/* Every call that takes encoding options judges them alike. */
static void assert_encoding_refused(const dctile_format *format,
                                    const dctile_encode_options *options, dctile_status expected) {
    size_t bytes;
    assert_status(dctile_encode_bound(format, options, &bytes), expected);
    assert_status(dctile_encode_workspace(format, options, 1, &bytes), expected);
    assert_status(dctile_encode_setup(tested, format, options, 1), expected);
}

#define assert_option_refused(member, value, expected)                                             \
    do {                                                                                           \
        dctile_encode_options wrong = dctile_encode_options_default();                             \
        wrong.member = (value);                                                                    \
        note(CASE, "case: " #member " = " #value);                                                 \
        assert_encoding_refused(&RGB, &wrong, expected);                                           \
    } while (0)

static void assert_still_usable(void) {
    canvas image = painted(RGB, SCENE, 0), result = round_trip(&image, NULL);
    assert_at_least(psnr(&result, &image), 34);
}

static void sides_out_of_range_are_refused(void) {
    static const uint32_t sides[] = {0, DCTILE_MAX_SIDE + 1, UINT32_MAX};
    for (size_t i = 0; i < 2 * COUNT(sides); i++) {
        dctile_format format = RGB;
        *(i % 2 ? &format.width : &format.height) = sides[i / 2];
        dctile_shape shape = {format.width, format.height, 8, DCTILE_SAMPLING_RGB, 0};
        dctile_geometry geometry;
        assert_status(dctile_describe(&format, &geometry), DCTILE_ERROR_ARGUMENT);
        assert_encoding_refused(&format, NULL, DCTILE_ERROR_ARGUMENT);
        assert_status(dctile_decode_format(&shape, NULL, &format), DCTILE_ERROR_ARGUMENT);
    }
}

static void unknown_layouts_and_shapes_are_refused(void) {
    static const int layouts[] = {0, LAST_OF_ALL_LAYOUTS + 1, -1};
    static const dctile_shape shapes[] = {
        {SIDE, SIDE, 7, DCTILE_SAMPLING_RGB, 0},    {SIDE, SIDE, 17, DCTILE_SAMPLING_RGB, 0},
        {SIDE, SIDE, 8, DCTILE_SAMPLING_NATIVE, 0}, {SIDE, SIDE, 8, DCTILE_SAMPLING_420 + 1, 0},
        {SIDE, SIDE, 8, DCTILE_SAMPLING_RGB, 2},
    };
    for (size_t i = 0; i < COUNT(layouts); i++) {
        dctile_format format = format_of(SIDE, SIDE, 8, (dctile_layout)layouts[i]);
        dctile_geometry geometry;
        dctile_status status = dctile_describe(&format, &geometry);
        assert_true(status == DCTILE_ERROR_ARGUMENT || status == DCTILE_ERROR_LAYOUT);
        assert_encoding_refused(&format, NULL, status);
    }
    for (size_t i = 0; i < COUNT(shapes); i++) {
        note(CASE, "case: shape %zu", i);
        dctile_format format;
        size_t bytes;
        dctile_status status = dctile_decode_format(&shapes[i], NULL, &format);
        assert_true(status == DCTILE_ERROR_ARGUMENT || status == DCTILE_ERROR_LAYOUT);
        assert_status(dctile_decode_workspace(&shapes[i], 1, &bytes), status);
    }
}

static void encoding_options_out_of_range_are_refused(void) {
    assert_option_refused(struct_size, 0, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(quality, 100.5F, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(quality, -2, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(quality, NAN, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(psnr, -1, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(psnr, NAN, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(tune, DCTILE_TUNE_PSNR + 1, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(effort, 0, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(effort, 4, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(blocks, 4, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(blocks, 8 | 64, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(pack, DCTILE_PACK_ZLIB + 1, DCTILE_ERROR_ARGUMENT);
    assert_still_usable();
}

static void wrong_metadata_is_refused(void) {
    const dctile_bytes missing = {NULL, 1};
    const dctile_bytes excessive = {scratch(DCTILE_MAX_METADATA + 1), DCTILE_MAX_METADATA + 1};
    assert_option_refused(metadata.range, DCTILE_RANGE_FULL + 1, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(metadata.siting, DCTILE_SITING_TOP_LEFT + 1, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(metadata.interlacing, DCTILE_INTERLACING_MIXED + 1,
                          DCTILE_ERROR_ARGUMENT);
    assert_option_refused(metadata.frame_rate.numerator, 25, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(metadata.aspect.denominator, 1, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(metadata.time_base.numerator, 1, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(metadata.icc, missing, DCTILE_ERROR_ARGUMENT);
    assert_option_refused(metadata.icc, excessive, DCTILE_ERROR_LIMIT);
    assert_option_refused(metadata.exif, excessive, DCTILE_ERROR_LIMIT);
    assert_option_refused(metadata.png_chunks, excessive, DCTILE_ERROR_LIMIT);
}

static void options_that_contradict_each_other_are_refused(void) {
    dctile_encode_options options = losslessly();
    options.psnr = 40;
    assert_encoding_refused(&RGB, &options, DCTILE_ERROR_ARGUMENT);

    options = losslessly();
    options.sampling = DCTILE_SAMPLING_444;
    assert_encoding_refused(&RGB, &options, DCTILE_ERROR_LAYOUT);
    options.lossless = 0;
    dctile_format video = format_of(SIDE, SIDE, 8, DCTILE_LAYOUT_NV12);
    assert_encoding_refused(&video, &options, DCTILE_ERROR_LAYOUT);
    assert_option_refused(sampling, DCTILE_SAMPLING_GRAY, DCTILE_ERROR_LAYOUT);
}

static void batches_out_of_range_are_refused(void) {
    const dctile_shape shape = {SIDE, SIDE, 8, DCTILE_SAMPLING_RGB, 0};
    for (size_t batch = 0; batch <= MAX_BATCH + 1; batch += MAX_BATCH + 1) {
        size_t bytes;
        assert_status(dctile_encode_workspace(&RGB, NULL, batch, &bytes), DCTILE_ERROR_ARGUMENT);
        assert_status(dctile_decode_workspace(&shape, batch, &bytes), DCTILE_ERROR_ARGUMENT);
        assert_status(dctile_encode_setup(tested, &RGB, NULL, batch), DCTILE_ERROR_ARGUMENT);
    }
}

static void encoding_needs_a_setup_that_covers_it(void) {
    canvas images = blank_batch(RGB, 3, PACKED);
    encoded room = encoding_room(3, bound_of(&images, NULL));
    const dctile_pixels *pixels = &images.pixels;
    assert_status(dctile_encode(tested, pixels, NULL, 1, room.output, room.capacity, room.results),
                  DCTILE_ERROR_SETUP);
    assert_ok(dctile_encode_setup(tested, &RGB, NULL, 2));
    assert_status(dctile_encode(tested, pixels, NULL, 3, room.output, room.capacity, room.results),
                  DCTILE_ERROR_SETUP);
    assert_untouched(room.output, 3 * room.capacity);
    assert_still_usable();
}

#define assert_wrong(call) assert_status(call, DCTILE_ERROR_ARGUMENT)

static void null_pointers_are_refused_without_a_context(void) {
    canvas image = painted(RGB, SCENE, 0);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    dctile_info info = info_of(frame);
    size_t bytes;
    uint64_t frame_size;
    assert_wrong(dctile_open(NULL, NULL));
    assert_wrong(dctile_describe(NULL, &image.geometry));
    assert_wrong(dctile_describe(&RGB, NULL));
    assert_wrong(dctile_encode_bound(NULL, NULL, &bytes));
    assert_wrong(dctile_encode_bound(&RGB, NULL, NULL));
    assert_wrong(dctile_encode_workspace(&RGB, NULL, 1, NULL));
    assert_wrong(dctile_decode_workspace(NULL, 1, &bytes));
    assert_wrong(dctile_decode_workspace(&info.shape, 1, NULL));
    assert_wrong(dctile_decode_format(NULL, NULL, &info.format));
    assert_wrong(dctile_decode_format(&info.shape, NULL, NULL));
    assert_wrong(dctile_peek(NULL, frame.size, &bytes, &frame_size));
    assert_wrong(dctile_read_info(NULL, frame.size, &info));
    assert_wrong(dctile_read_info(frame.data, frame.size, NULL));
    info.struct_size = 0;
    assert_wrong(dctile_read_info(frame.data, frame.size, &info));
}

static void null_pointers_are_refused_by_a_context(void) {
    canvas image = painted(RGB, SCENE, 0);
    dctile_bytes frame = encode(&image, NULL);
    encoded room = encoding_room(1, frame.size);
    const dctile_pixels *pixels = &image.pixels;
    assert_wrong(dctile_encode_setup(NULL, &RGB, NULL, 1));
    assert_wrong(dctile_encode(NULL, pixels, NULL, 1, room.output, frame.size, room.results));
    assert_wrong(dctile_encode(tested, NULL, NULL, 1, room.output, frame.size, room.results));
    assert_wrong(dctile_encode(tested, pixels, NULL, 1, NULL, frame.size, room.results));
    assert_wrong(dctile_encode(tested, pixels, NULL, 1, room.output, frame.size, NULL));
    assert_wrong(dctile_encode_setup(tested, NULL, NULL, 1));
    assert_wrong(dctile_decode(NULL, &frame, 1, NULL, pixels, NULL));
    assert_wrong(dctile_decode(tested, NULL, 1, NULL, pixels, NULL));
    assert_wrong(dctile_decode(tested, &(dctile_bytes){NULL, frame.size}, 1, NULL, pixels, NULL));
    assert_wrong(dctile_decode(tested, &frame, 1, NULL, NULL, NULL));
    assert_still_usable();
}

static void a_missing_plane_or_a_short_pitch_is_refused(void) {
    canvas image = scene(SIDE + 1, SIDE, 10, DCTILE_LAYOUT_YUVA420);
    dctile_bytes frame = encode(&image, NULL);
    encoded room = encoding_room(1, frame.size);
    for (uint32_t i = 0; i < 2 * image.geometry.planes; i++) {
        dctile_pixels pixels = image.pixels;
        if (i % 2)
            pixels.data[i / 2] = NULL;
        else
            pixels.pitch[i / 2]--;
        assert_wrong(
            dctile_encode(tested, &pixels, NULL, 1, room.output, frame.size, room.results));
        assert_wrong(dctile_decode(tested, &frame, 1, NULL, &pixels, NULL));
    }
}

static void decoding_options_out_of_range_are_refused(void) {
    static const uint32_t scales[] = {0, 3, 16};
    canvas image = painted(RGB, SCENE, 0), untouched = blank(RGB);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    for (size_t i = 0; i <= COUNT(scales); i++) {
        dctile_decode_options options = dctile_decode_options_default();
        if (i < COUNT(scales))
            options.scale = scales[i];
        else
            options.struct_size = 0;
        dctile_format format;
        assert_wrong(dctile_decode_format(&image.geometry.shape, &options, &format));
        assert_wrong(dctile_decode(tested, &frame, 1, &options, &untouched.pixels, NULL));
    }
    assert_untouched(untouched.memory, untouched.bytes);
}

static void context_options_out_of_range_are_refused(void) {
    dctile_context_options wrong[4];
    for (size_t i = 0; i < COUNT(wrong); i++) {
        wrong[i] = dctile_context_options_default();
        wrong[i].backend = tested_backend;
    }
    wrong[0].struct_size = 0;
    wrong[1].backend = DCTILE_BACKEND_REFERENCE + 1;
    wrong[2].threads = -1;
    wrong[3].device = -2;
    for (size_t i = 0; i < COUNT(wrong); i++) {
        note(CASE, "case: options %zu", i);
        dctile_context *context = tested;
        assert_wrong(dctile_open(&wrong[i], &context));
        assert_null(context);
    }
}

static void a_later_release_s_option_is_refused_only_if_it_is_set(void) {
    struct {
        dctile_encode_options known;
        uint64_t added;
    } later = {dctile_encode_options_default(), 0};
    later.known.struct_size = sizeof later;
    assert_ok(dctile_encode_setup(tested, &RGB, &later.known, 1));
    later.added = 1;
    assert_wrong(dctile_encode_setup(tested, &RGB, &later.known, 1));
    later.known.struct_size = SIZE_MAX;
    assert_wrong(dctile_encode_setup(tested, &RGB, &later.known, 1));
}

static void an_earlier_release_s_options_end_where_they_ended_then(void) {
    const canvas image = painted(format_of(SIDE, SIDE, 16, DCTILE_LAYOUT_GRAY), FLAT, 0);
    dctile_encode_options earlier = dctile_encode_options_default();
    earlier.struct_size = offsetof(dctile_encode_options, whole_range);
    earlier.whole_range = 1;
    set_sample(&image, 0, 1, 1, sample(&image, 0, 0, 0) ^ 100);
    assert_same_bytes(encode(&image, &earlier), encode(&image, NULL));
    earlier.struct_size -= sizeof(size_t);
    assert_wrong(dctile_encode_setup(tested, &RGB, &earlier, 1));

    const char *cause = "untouched";
    dctile_context_options opening = dctile_context_options_default();
    opening.struct_size = offsetof(dctile_context_options, cause);
    opening.cause = &cause;
    open_with(&opening);
    assert_string_equal(cause, "untouched");
}

const test argument_tests[] = {
    TEST(an_earlier_release_s_options_end_where_they_ended_then),
    TEST(a_later_release_s_option_is_refused_only_if_it_is_set),
    TEST(sides_out_of_range_are_refused),
    TEST(unknown_layouts_and_shapes_are_refused),
    TEST(encoding_options_out_of_range_are_refused),
    TEST(wrong_metadata_is_refused),
    TEST(options_that_contradict_each_other_are_refused),
    TEST(batches_out_of_range_are_refused),
    TEST(encoding_needs_a_setup_that_covers_it),
    TEST(null_pointers_are_refused_without_a_context),
    TEST(null_pointers_are_refused_by_a_context),
    TEST(a_missing_plane_or_a_short_pitch_is_refused),
    TEST(decoding_options_out_of_range_are_refused),
    TEST(context_options_out_of_range_are_refused),
    {0},
};
