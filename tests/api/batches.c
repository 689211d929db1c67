/* Many frames in one call, and the controls that change from frame to frame. */
#include "coding.h"

#define SUITE "batches"

enum {
    FRAMES = 4
};

/* Checks every `interval`th frame of the batch against the reference's work on that frame alone. */
static void assert_batch_equals_singles(dctile_format format, size_t count, size_t interval,
                                        const dctile_encode_options *options) {
    canvas images = scenes(format, count, ODD);
    encoded batch = try_encode_on(tested, &images, options, NULL, bound_of(&images, options) | 1);
    assert_ok(batch.status);
    dctile_bytes *frames = scratch(count * sizeof *frames);
    for (size_t i = 0; i < count; i++)
        frames[i] = (dctile_bytes){batch.output + i * batch.capacity, batch.results[i].size};
    dctile_decode_options same_layout = into_layout(format.layout);
    decoded pictures = try_decode_on(tested, frames, count, &same_layout, format);
    assert_ok(pictures.status);
    for (size_t i = 0; i < count; i += interval) {
        note(CASE, "case: frame %zu of %zu", i, count);
        size_t mark = held();
        canvas image = frame_of(&images, i), actual = frame_of(&pictures.image, i);
        assert_same_bytes(frames[i], encode_on(reference, &image, options));
        canvas expected = decode_on(reference, frames[i], &same_layout);
        assert_same_samples(&actual, &expected);
        release_to(mark);
    }
}

static void a_batch_equals_its_frames_coded_singly(void) {
    dctile_encode_options modes[] = {at_quality(80), at_quality(60), losslessly(), at_quality(90)};
    modes[1].effort = 3;
    modes[3].pack = DCTILE_PACK_ZLIB;
    const dctile_format formats[] = {format_of(45, 37, 8, DCTILE_LAYOUT_BGRA),
                                     format_of(67, 21, 10, DCTILE_LAYOUT_P010)};
    for (size_t m = 0; m < COUNT(modes); m++)
        for (size_t f = 0; f < COUNT(formats); f++)
            if (!is_left_out(m + f, 2))
                assert_batch_equals_singles(formats[f], 3, 1, &modes[m]);
}

static void frames_of_several_slices_make_a_batch(void) {
    assert_batch_equals_singles(format_of(6, 1100, 8, DCTILE_LAYOUT_YUV420), 3, 1, NULL);
}

static void a_batch_of_1024_frames_is_coded(void) {
    assert_batch_equals_singles(format_of(96, 64, 8, DCTILE_LAYOUT_RGB), 1024, 31, NULL);
}

static void the_largest_batch_is_coded(void) {
    /* The interval divides 65534, so the last frame is among those checked. */
    assert_batch_equals_singles(format_of(3, 2, 8, DCTILE_LAYOUT_GRAY), 65535, 151, NULL);
}

static void calls_may_use_any_part_of_the_batch_that_was_set_up(void) {
    canvas images = scenes(format_of(40, 24, 8, DCTILE_LAYOUT_NV12), FRAMES, ODD);
    encoded expected = try_encode_on(reference, &images, NULL, NULL, bound_of(&images, NULL));
    assert_ok(dctile_encode_setup(tested, &images.format, NULL, FRAMES));
    for (size_t first = FRAMES; first-- > 0;) {
        size_t count = FRAMES - first;
        canvas rest = frame_of(&images, first);
        encoded room = encoding_room(FRAMES, expected.capacity);
        assert_ok(dctile_encode(tested, &rest.pixels, NULL, count, room.output, room.capacity,
                                room.results));
        for (size_t i = 0; i < count; i++)
            assert_same_bytes(frame_at(&room, i), frame_at(&expected, first + i));
        assert_untouched(room.output + count * room.capacity, first * room.capacity);
        assert_untouched(room.results + count, first * sizeof *room.results);
    }
}

static void controls_set_each_frames_quality(void) {
    static const struct {
        float given, meant;
    } qualities[] = {{0, 0},   {33.25F, 33.25F}, {100, 100}, {250, 100},
                     {-1, 70}, {INFINITY, 100},  {NAN, 70},  {-INFINITY, 70}};
    canvas images = scenes(format_of(40, 33, 8, DCTILE_LAYOUT_RGB), COUNT(qualities), ODD);
    dctile_controls controls[COUNT(qualities)];
    for (size_t i = 0; i < COUNT(qualities); i++)
        controls[i] = (dctile_controls){.quality = qualities[i].given};
    for (int effort = 1; effort <= 3; effort++) {
        if (is_left_out(effort, 3))
            continue;
        dctile_encode_options options = at_quality(70);
        options.effort = effort;
        encoded batch = try_encode(&images, &options, controls, bound_of(&images, &options));
        for (size_t i = 0; i < COUNT(qualities); i++) {
            canvas image = frame_of(&images, i);
            options.quality = qualities[i].meant;
            assert_same_bytes(frame_at(&batch, i), encode_on(reference, &image, &options));
        }
    }
}

static void a_control_does_not_make_lossless_frames_lossy(void) {
    canvas image = scene(40, 33, 8, DCTILE_LAYOUT_RGB);
    dctile_encode_options options = losslessly();
    encoded batch =
        try_encode(&image, &options, &(dctile_controls){.quality = 5}, bound_of(&image, &options));
    assert_same_bytes(frame_at(&batch, 0), encode_on(reference, &image, &options));
}

static void timestamps_are_stored_only_on_request(void) {
    const dctile_controls controls[FRAMES] = {
        {.timestamp = 0}, {.timestamp = -1}, {.timestamp = INT64_MAX}, {.timestamp = INT64_MIN}};
    canvas images = scenes(format_of(16, 16, 8, DCTILE_LAYOUT_GRAY), FRAMES, ODD);
    for (int wanted = 0; wanted <= 1; wanted++) {
        dctile_encode_options options = dctile_encode_options_default();
        options.timestamps = wanted;
        encoded batch = try_encode(&images, &options, controls, bound_of(&images, &options));
        for (size_t i = 0; i < FRAMES; i++) {
            dctile_info info = info_of(frame_at(&batch, i));
            assert_int_equal(!!info.has_timestamp, wanted);
            assert_int_equal(info.timestamp, wanted ? controls[i].timestamp : 0);
        }
    }
}

static void a_frame_that_does_not_fit_leaves_its_neighbours_whole(void) {
    canvas images = scenes(format_of(48, 40, 8, DCTILE_LAYOUT_RGB), 3, ODD);
    canvas middle = frame_of(&images, 1);
    paint(&middle, NOISE, 0);
    size_t needed = encode_on(reference, &middle, NULL).size;
    encoded batch = try_encode(&images, NULL, NULL, needed - 1);
    assert_status(batch.status, DCTILE_ERROR_BUFFER);
    assert_ok(batch.results[0].status);
    assert_int_equal(batch.results[1].size, needed);
    assert_ok(batch.results[2].status);
}

static void frames_coded_in_different_ways_decode_together(void) {
    canvas image = painted(format_of(70, 40, 8, DCTILE_LAYOUT_YUVA420), CHECKERS, 4);
    dctile_encode_options modes[] = {at_quality(20), losslessly(), at_quality(60), at_quality(99),
                                     at_quality(90)};
    modes[0].effort = 3;
    modes[2].lossy_alpha = 1;
    modes[2].metadata = (dctile_metadata){.matrix = 9, .range = DCTILE_RANGE_FULL};
    modes[3].pack = DCTILE_PACK_ZLIB;
    modes[4].effort = 1;
    modes[4].metadata.siting = DCTILE_SITING_TOP_LEFT;
    dctile_bytes frames[COUNT(modes)];
    for (size_t i = 0; i < COUNT(modes); i++)
        frames[i] = encode_on(reference, &image, &modes[i]);

    const dctile_decode_options ways[] = {into_layout(DCTILE_LAYOUT_YUVA420),
                                          into_layout(DCTILE_LAYOUT_RGBA)};
    for (size_t w = 0; w < COUNT(ways); w++) {
        decoded batch =
            try_decode(frames, COUNT(frames), &ways[w], decoded_format(frames[0], &ways[w]));
        assert_ok(batch.status);
        for (size_t i = 0; i < COUNT(frames); i++) {
            canvas actual = frame_of(&batch.image, i);
            canvas expected = decode_on(reference, frames[i], &ways[w]);
            assert_same_samples(&actual, &expected);
        }
    }
}

static void a_frame_of_another_shape_is_refused_alone(void) {
    const canvas images[] = {
        scene(24, 16, 8, DCTILE_LAYOUT_RGB),    scene(25, 16, 8, DCTILE_LAYOUT_RGB),
        scene(24, 64, 8, DCTILE_LAYOUT_RGB),    scene(24, 16, 9, DCTILE_LAYOUT_RGB),
        scene(24, 16, 8, DCTILE_LAYOUT_YUV444), scene(24, 16, 8, DCTILE_LAYOUT_RGBA),
        scene(24, 16, 8, DCTILE_LAYOUT_BGR),
    };
    const size_t last = COUNT(images) - 1;
    dctile_bytes frames[COUNT(images)];
    for (size_t i = 0; i <= last; i++)
        frames[i] = encode_on(reference, &images[i], NULL);
    decoded batch = try_decode(frames, COUNT(frames), NULL, images[0].format);
    for (size_t i = 0; i <= last; i++)
        assert_status(batch.results[i].status, i % last ? DCTILE_ERROR_SHAPE : DCTILE_OK);
}

static void joined_frames_are_walked_by_their_sizes(void) {
    canvas images[] = {scene(24, 16, 8, DCTILE_LAYOUT_RGB), scene(9, 40, 12, DCTILE_LAYOUT_GRAY)};
    dctile_encode_options options = losslessly();
    dctile_bytes first = encode(&images[0], &options), second = encode(&images[1], &options);
    uint8_t *file = scratch(first.size + second.size);
    memcpy(file, first.data, first.size);
    memcpy(file + first.size, second.data, second.size);
    dctile_bytes rest = {file, first.size + second.size};
    for (size_t i = 0; i < COUNT(images); i++) {
        canvas result = decode(rest, NULL);
        assert_same_samples(&result, &images[i]);
        size_t size = info_of(rest).frame_size;
        rest = (dctile_bytes){rest.data + size, rest.size - size};
    }
    assert_int_equal(rest.size, 0);
}

const test batch_tests[] = {
    TEST(a_batch_equals_its_frames_coded_singly),
    TEST(frames_of_several_slices_make_a_batch),
    TEST_FROM(MEDIUM, a_batch_of_1024_frames_is_coded),
    TEST_FROM(LARGE, the_largest_batch_is_coded),
    TEST(calls_may_use_any_part_of_the_batch_that_was_set_up),
    TEST(controls_set_each_frames_quality),
    TEST(a_control_does_not_make_lossless_frames_lossy),
    TEST(timestamps_are_stored_only_on_request),
    TEST(a_frame_that_does_not_fit_leaves_its_neighbours_whole),
    TEST(frames_coded_in_different_ways_decode_together),
    TEST(a_frame_of_another_shape_is_refused_alone),
    TEST(joined_frames_are_walked_by_their_sizes),
    {0},
};
