/* The calls on pictures, and what the calls on pixels know of the room that they are given. */
#include "coding.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SUITE "pictures"

enum {
    MIXED = 5
};

/* Pictures of several formats, their frames by the reference, and what those decode to. */
typedef struct mixture {
    canvas images[MIXED], restored[MIXED];
    dctile_picture pictures[MIXED];
    dctile_bytes frames[MIXED];
    dctile_buffer outputs[MIXED];
    dctile_result results[MIXED];
} mixture;

static mixture mix(const dctile_encode_options *options) {
    static const dctile_format formats[MIXED] = {{40, 33, 8, DCTILE_LAYOUT_RGB},
                                                 {9, 70, 16, DCTILE_LAYOUT_GRAY},
                                                 {66, 20, 8, DCTILE_LAYOUT_NV12},
                                                 {64, 3, 8, DCTILE_LAYOUT_XRGB},
                                                 {50, 12, 10, DCTILE_LAYOUT_V210}};
    mixture all;
    for (int i = 0; i < MIXED; i++) {
        const dctile_decode_options same = into_layout(formats[i].layout);
        all.images[i] = scenes(formats[i], 1, i % PADDINGS);
        all.pictures[i] = picture_of(&all.images[i]);
        all.frames[i] = encode_on(reference, &all.images[i], options);
        all.restored[i] = decode_on(reference, all.frames[i], &same);
        assert_ok(dctile_picture_bound(&all.pictures[i], options, &all.outputs[i].capacity));
        all.outputs[i].data = scratch(all.outputs[i].capacity);
    }
    return all;
}

static void assert_coded(const mixture *all, int i) {
    assert_ok(all->results[i].status);
    assert_same_bytes((dctile_bytes){all->outputs[i].data, all->results[i].size}, all->frames[i]);
}

static dctile_bytes encode_picture(const dctile_picture *picture,
                                   const dctile_encode_options *options) {
    dctile_buffer room;
    dctile_result result;
    assert_ok(dctile_picture_bound(picture, options, &room.capacity));
    room.data = scratch(room.capacity);
    assert_ok(dctile_encode_pictures(tested, picture, 1, options, &room, &result));
    return (dctile_bytes){room.data, result.size};
}

static void clear_pictures(mixture *all) {
    for (int i = 0; i < MIXED; i++)
        memset(all->images[i].memory, UNTOUCHED, all->images[i].bytes);
}

static void a_mixed_batch_gives_what_single_calls_give(void) {
    for (int kind = 0; kind < 3; kind++) {
        dctile_encode_options options = at_quality(70);
        options.effort = 3 - kind;
        options.pack = kind == 1 ? DCTILE_PACK_ZLIB : DCTILE_PACK_HUFFMAN;
        options.max_memory = kind;
        mixture all = mix(&options);
        assert_ok(dctile_encode_pictures(tested, all.pictures, MIXED, &options, all.outputs,
                                         all.results));
        clear_pictures(&all);
        assert_ok(dctile_decode_pictures(tested, all.frames, MIXED, NULL, all.pictures, NULL));
        for (int i = 0; i < MIXED; i++) {
            assert_coded(&all, i);
            assert_same_samples(&all.images[i], &all.restored[i]);
            assert_padding_untouched(&all.images[i]);
        }
    }
}

/* CUDA takes these through its stages together. */
static void pictures_that_are_alike_keep_their_own_pixels_times_and_results(void) {
    const canvas images = scenes(format_of(37, 9, 8, DCTILE_LAYOUT_UYVY), MIXED, ODD);
    const canvas restored = blank_batch(images.format, MIXED, ALIGNED);
    const dctile_decode_options same = into_layout(images.format.layout);
    mixture all;
    for (int i = 0; i < MIXED; i++) {
        const canvas own = frame_of(&images, (size_t)(2 * i % MIXED));
        all.pictures[i] = picture_of(&own);
        all.pictures[i].has_timestamp = 1;
        all.pictures[i].timestamp = i;
        all.frames[i] = encode_picture(&all.pictures[i], NULL);
        all.outputs[i] =
            (dctile_buffer){scratch(all.frames[i].size), all.frames[i].size - (i == 0)};
    }
    assert_status(
        dctile_encode_pictures(tested, all.pictures, MIXED, NULL, all.outputs, all.results),
        DCTILE_ERROR_BUFFER);
    assert_untouched(all.outputs[0].data, all.frames[0].size);
    for (int i = 0; i < MIXED; i++) {
        if (i > 0)
            assert_coded(&all, i);
        all.images[i] = frame_of(&restored, (size_t)(3 * i % MIXED));
        all.pictures[i] = picture_of(&all.images[i]);
    }
    all.frames[1] = with_flipped_bit(all.frames[1], 8 * all.frames[1].size - 1);
    assert_status(
        dctile_decode_pictures(tested, all.frames, MIXED, NULL, all.pictures, all.results),
        DCTILE_ERROR_CHECKSUM);
    for (int i = 2; i < MIXED; i++) {
        const canvas expected = decode_on(reference, all.frames[i], &same);
        assert_same_samples(&all.images[i], &expected);
        assert_int_equal(all.pictures[i].timestamp, i);
    }
}

static void a_picture_that_fails_spoils_no_other(void) {
    mixture all = mix(NULL);
    all.pictures[0].format.depth = 7;
    all.pictures[1].input[0] = NULL;
    all.outputs[3].capacity = all.frames[3].size - 1;
    assert_status(
        dctile_encode_pictures(tested, all.pictures, MIXED, NULL, all.outputs, all.results),
        DCTILE_ERROR_LAYOUT);
    assert_status(all.results[1].status, DCTILE_ERROR_ARGUMENT);
    assert_status(all.results[3].status, DCTILE_ERROR_BUFFER);
    assert_int_equal(all.results[3].size, all.frames[3].size);
    assert_untouched(all.outputs[3].data, all.frames[3].size);
    assert_coded(&all, 2);
    assert_coded(&all, 4);
}

static void a_frame_of_another_size_writes_nothing(void) {
    mixture all = mix(NULL);
    clear_pictures(&all);
    all.frames[0] = all.frames[1];
    all.frames[3] = with_flipped_bit(all.frames[3], 8 * all.frames[3].size - 1);
    all.frames[4].size = 5;
    assert_status(
        dctile_decode_pictures(tested, all.frames, MIXED, NULL, all.pictures, all.results),
        DCTILE_ERROR_SHAPE);
    assert_untouched(all.images[0].memory, all.images[0].bytes);
    assert_int_equal(all.pictures[0].format.width, all.images[0].format.width);
    assert_status(all.results[3].status, DCTILE_ERROR_CHECKSUM);
    assert_status(all.results[4].status, DCTILE_ERROR_TRUNCATED);
    for (int i = 1; i < 3; i++)
        assert_same_samples(&all.images[i], &all.restored[i]);
}

/* Turns the rows over in memory, and has the picture find them there. */
static void turn_over(const canvas *image, dctile_picture *picture) {
    for (uint32_t p = 0; p < image->geometry.planes; p++) {
        const size_t pitch = image->pixels.pitch[p], last = image->geometry.rows[p] - 1;
        uint8_t *rows = image->pixels.data[p], *copy = scratch_copy(rows, image->pixels.stride[p]);
        for (size_t y = 0; y <= last; y++)
            memcpy(rows + y * pitch, copy + (last - y) * pitch, image->geometry.row_bytes[p]);
        picture->output[p] = rows + last * pitch;
        picture->pitch[p] = -(ptrdiff_t)pitch;
    }
}

static void rows_may_lie_from_the_bottom_up(void) {
    mixture all = mix(NULL);
    for (int i = 0; i < MIXED; i++)
        turn_over(&all.images[i], &all.pictures[i]);
    assert_ok(dctile_encode_pictures(tested, all.pictures, MIXED, NULL, all.outputs, all.results));
    clear_pictures(&all);
    assert_ok(dctile_decode_pictures(tested, all.frames, MIXED, NULL, all.pictures, NULL));
    for (int i = 0; i < MIXED; i++) {
        assert_coded(&all, i);
        turn_over(&all.images[i], &all.pictures[i]);
        assert_same_samples(&all.images[i], &all.restored[i]);
        assert_padding_untouched(&all.images[i]);
    }
}

static dctile_bytes text(const char *letters) {
    return (dctile_bytes){(const uint8_t *)letters, strlen(letters)};
}

static void metadata_travels_with_each_picture(void) {
    static const uint8_t gamma[] = {0, 0, 0, 4, 'g', 'A', 'M', 'A', 0, 0, 177, 143};
    const canvas image = scene(20, 10, 10, DCTILE_LAYOUT_P010);
    dctile_encode_options options = dctile_encode_options_default();
    options.metadata = (dctile_metadata){.transfer = 1, .primaries = 9, .exif = text("II*")};
    dctile_picture given = picture_of(&image), found = given;
    given.metadata = (dctile_metadata){.transfer = 16, .png_chunks = {gamma, sizeof gamma}};
    given.has_timestamp = 1;
    given.timestamp = -7;
    given.timecode = (dctile_timecode){1, 23, 59, 58, 119, 1, 0};
    given.hdr = (dctile_hdr){
        {{35400, 14600}, {8500, 39850}, {6550, 2300}}, {15635, 16450}, 10000000, 50, 4000000, 1};
    given.xmp = text("<x:xmpmeta>\xc3\xa9</x:xmpmeta>");
    const dctile_bytes frame = encode_picture(&given, &options);
    assert_ok(dctile_decode_pictures(tested, &frame, 1, NULL, &found, NULL));
    assert_int_equal(found.metadata.transfer, 16);
    assert_int_equal(found.metadata.primaries, 9);
    assert_same_bytes(found.metadata.exif, options.metadata.exif);
    assert_memory_equal(found.metadata.png_chunks.data, gamma, sizeof gamma);
    assert_true(found.has_timestamp && found.timestamp == -7);
    assert_memory_equal(&found.timecode, &given.timecode, sizeof given.timecode);
    assert_memory_equal(&found.hdr, &given.hdr, sizeof given.hdr);
    assert_same_bytes(found.xmp, given.xmp);

    /* Coded again, the picture's own members replace the chunks that they came from. */
    dctile_picture again = dctile_picture_default();
    found.xmp.size--;
    found.hdr.max_average = 2;
    const dctile_bytes second = encode_picture(&found, NULL);
    assert_ok(dctile_read_picture(second.data, second.size, NULL, &again));
    assert_int_equal(again.metadata.png_chunks.size, found.metadata.png_chunks.size - 1);
    assert_int_equal(again.hdr.max_average, 2);
    assert_same_bytes(again.xmp, found.xmp);

    const dctile_bytes bare = encode_on(reference, &image, NULL);
    assert_ok(dctile_read_picture(bare.data, bare.size, NULL, &again));
    assert_false(again.has_timestamp || again.timecode.present || again.xmp.size ||
                 again.hdr.white[0]);
    given.timecode.minutes = 60;
    assert_status(dctile_picture_bound(&given, NULL, &(size_t){0}), DCTILE_ERROR_ARGUMENT);
}

static void a_picture_can_be_sized_from_its_frame(void) {
    const canvas image = scene(41, 23, 10, DCTILE_LAYOUT_YUV422);
    const dctile_bytes frame = encode_on(reference, &image, NULL);
    dctile_decode_options options = into_layout(DCTILE_LAYOUT_NV12);
    options.scale = 2;
    dctile_picture picture = dctile_picture_default();
    assert_int_equal(dctile_place_picture(&picture, NULL), 0);
    assert_ok(dctile_read_picture(frame.data, frame.size, &options, &picture));
    const canvas actual = blank(picture.format), expected = decode_on(reference, frame, &options);
    assert_int_equal(dctile_place_picture(&picture, actual.memory), 21 * 12 + 22 * 6);
    assert_ok(dctile_decode_pictures(tested, &frame, 1, &options, &picture, NULL));
    assert_same_samples(&actual, &expected);
}

static void pictures_of_a_later_release_lie_further_apart(void) {
    mixture all = mix(NULL);
    struct {
        dctile_picture picture;
        uint64_t later;
    } wide[2] = {{all.pictures[0], 0}, {all.pictures[1], 0}};
    wide[0].picture.struct_size = wide[1].picture.struct_size = sizeof *wide;
    assert_ok(dctile_encode_pictures(tested, &wide->picture, 2, NULL, all.outputs, all.results));
    assert_coded(&all, 1);
    wide[1].later = 1;
    assert_status(dctile_decode_pictures(tested, all.frames, 2, NULL, &wide->picture, all.results),
                  DCTILE_ERROR_ARGUMENT);
    assert_ok(all.results[0].status);
    assert_int_equal(wide[0].picture.struct_size, sizeof *wide);
    wide[0].picture.struct_size = sizeof(size_t);
    assert_status(dctile_picture_bound(&wide->picture, NULL, &(size_t){0}), DCTILE_ERROR_ARGUMENT);
}

static void pictures_disturb_no_setup(void) {
    const canvas image = scene(33, 17, 8, DCTILE_LAYOUT_BGR);
    const dctile_encode_options options = at_quality(40);
    const dctile_bytes expected = encode_on(tested, &image, &options);
    mixture all = mix(NULL);
    assert_ok(dctile_encode_pictures(tested, all.pictures, MIXED, NULL, all.outputs, all.results));
    const encoded room = encoding_room(1, expected.size);
    assert_ok(
        dctile_encode(tested, &image.pixels, NULL, 1, room.output, room.capacity, room.results));
    assert_same_bytes(frame_at(&room, 0), expected);
}

static void a_frame_that_passes_a_stated_stride_is_refused(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_YUV420,
                                            DCTILE_LAYOUT_NV12};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        const canvas taller = scene(24, 22, 8, layouts[i]),
                     room = blank(format_of(24, 20, 8, layouts[i]));
        const dctile_bytes frame = encode_on(reference, &taller, NULL);
        const dctile_decode_options options = into_layout(layouts[i]);
        const dctile_pixels packed = dctile_packed_pixels(&room.geometry, room.memory);
        assert_status(dctile_decode(tested, &frame, 1, &options, &room.pixels, NULL),
                      DCTILE_ERROR_BUFFER);
        assert_status(dctile_decode(tested, &frame, 1, &options, &packed, NULL),
                      DCTILE_ERROR_BUFFER);
        assert_untouched(room.memory, room.bytes);
    }
}

static void frames_may_lie_side_by_side(void) {
    const canvas image = scene(10, 6, 8, DCTILE_LAYOUT_GRAY),
                 both = blank(format_of(20, 6, 8, DCTILE_LAYOUT_GRAY));
    const dctile_encode_options options = losslessly();
    const dctile_bytes frame = encode_on(reference, &image, &options), frames[] = {frame, frame};
    dctile_pixels pixels = both.pixels;
    pixels.stride[0] = 10;
    assert_ok(dctile_decode(tested, frames, 2, NULL, &pixels, NULL));
    FOR_SAMPLES (&both, 0, x, y)
        assert_int_equal(sample(&both, 0, x, y), sample(&image, 0, x % 10, y));
    pixels.stride[0] = 9;
    assert_status(dctile_decode(tested, frames, 2, NULL, &pixels, NULL), DCTILE_ERROR_BUFFER);
}

static void a_cpu_context_works_on_both_sides_of_a_fork(void) {
    dctile_context_options options = dctile_context_options_default();
    options.backend = DCTILE_BACKEND_CPU;
    options.threads = 3;
    dctile_context *context = open_with(&options);
    mixture all = mix(NULL);
    assert_ok(dctile_encode_pictures(context, all.pictures, MIXED, NULL, all.outputs, all.results));
    const pid_t child = fork();
    memset(all.outputs[2].data, 0, all.frames[2].size);
    const dctile_status status =
        dctile_encode_pictures(context, all.pictures, MIXED, NULL, all.outputs, all.results);
    if (child == 0) {
        dctile_close(context);
        _exit(status != DCTILE_OK ||
              memcmp(all.outputs[2].data, all.frames[2].data, all.frames[2].size) != 0);
    }
    int ending = -1;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
    assert_coded(&all, 2);
}

static void the_version_macros_are_those_of_the_library(void) {
    char spelled[32];
    snprintf(spelled, sizeof spelled, "%d.%d.%d", DCTILE_VERSION_MAJOR, DCTILE_VERSION_MINOR,
             DCTILE_VERSION_PATCH);
    assert_string_equal(dctile_version(), spelled);
    assert_int_equal(dctile_version_number(), DCTILE_VERSION);
    assert_at_least(DCTILE_VERSION, DCTILE_MAKE_VERSION(1, 0, 999) + 1);
}

static dctile_bytes retagged(dctile_bytes frame, const dctile_picture *tags) {
    size_t size;
    assert_status(dctile_retag(frame.data, frame.size, tags, &(dctile_buffer){0}, &size),
                  DCTILE_ERROR_BUFFER);
    uint8_t *data = encoding_room(1, size).output;
    assert_status(dctile_retag(frame.data, frame.size, tags, &(dctile_buffer){data, size}, &size),
                  DCTILE_OK);
    return (dctile_bytes){data, size};
}

static void retagging_gives_the_frame_that_coding_with_those_tags_would(void) {
    const canvas image = scene(70, 1030, 10, DCTILE_LAYOUT_YUVA422);
    const dctile_picture bare = picture_of(&image);
    dctile_picture tags = bare;
    tags.metadata = (dctile_metadata){.transfer = 16, .time_base = {1, 25}, .aspect = {4, 3}};
    tags.has_timestamp = 1;
    tags.timestamp = -7;
    tags.timecode = (dctile_timecode){1, 23, 59, 58, 24, 0, 0};
    tags.hdr.max_content = 10000000;
    const encoded room = encoding_room(1, bound_of(&image, NULL) + 100);
    assert_status(dctile_encode_pictures(reference, &tags, 1, NULL,
                                         &(dctile_buffer){room.output, room.capacity},
                                         room.results),
                  DCTILE_OK);
    const dctile_bytes plain = encode_on(reference, &image, NULL), tagged = frame_at(&room, 0);
    assert_same_bytes(retagged(plain, &tags), tagged);
    assert_same_bytes(retagged(tagged, &bare), plain);

    size_t size;
    tags.metadata.aspect.denominator = 0;
    assert_status(dctile_retag(plain.data, plain.size, &tags, &(dctile_buffer){0}, &size),
                  DCTILE_ERROR_ARGUMENT);
}

static void checking_finds_damage_and_a_cut(void) {
    const canvas image = scene(40, 1030, 8, DCTILE_LAYOUT_GRAY);
    const dctile_bytes frame = encode_on(reference, &image, NULL);
    assert_status(dctile_check_frame(frame.data, frame.size), DCTILE_OK);
    assert_status(dctile_check_frame(frame.data, frame.size - 1), DCTILE_ERROR_TRUNCATED);
    for (size_t at = DCTILE_PEEK_SIZE; at < frame.size; at += 97)
        assert_status(dctile_check_frame(with_flipped_bit(frame, 8 * at).data, frame.size),
                      DCTILE_ERROR_CHECKSUM);
}

const test picture_tests[] = {
    TEST(a_mixed_batch_gives_what_single_calls_give),
    TEST(pictures_that_are_alike_keep_their_own_pixels_times_and_results),
    TEST(a_picture_that_fails_spoils_no_other),
    TEST(a_frame_of_another_size_writes_nothing),
    TEST(rows_may_lie_from_the_bottom_up),
    TEST(metadata_travels_with_each_picture),
    TEST(a_picture_can_be_sized_from_its_frame),
    TEST(pictures_of_a_later_release_lie_further_apart),
    TEST(pictures_disturb_no_setup),
    TEST(a_frame_that_passes_a_stated_stride_is_refused),
    TEST(frames_may_lie_side_by_side),
    TEST(a_cpu_context_works_on_both_sides_of_a_fork),
    TEST(the_version_macros_are_those_of_the_library),
    TEST(retagging_gives_the_frame_that_coding_with_those_tags_would),
    TEST(checking_finds_damage_and_a_cut),
    {0},
};
