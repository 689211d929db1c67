/* What a frame says about itself: metadata, the header queries and the limit on pixels. */
#include "coding.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#define SUITE "headers"

static dctile_bytes random_bytes(size_t size, uint32_t seed) {
    uint8_t *bytes = scratch(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)next_random(&seed);
    return (dctile_bytes){bytes, size};
}

static dctile_metadata full_metadata(void) {
    static const uint8_t gamma_chunk[] = {0, 0, 0, 4, 'g', 'A', 'M', 'A', 0, 0, 0xB1, 0x8F};
    return (dctile_metadata){
        .range = DCTILE_RANGE_LIMITED,
        .siting = DCTILE_SITING_TOP_LEFT,
        .interlacing = DCTILE_INTERLACING_BOTTOM_FIRST,
        .matrix = 9,
        .primaries = 12,
        .transfer = 16,
        .frame_rate = {60000, 1001},
        .aspect = {UINT32_MAX, 33},
        .time_base = {1, 1000000000},
        .icc = random_bytes(3001, 1),
        .exif = random_bytes(1, 2),
        .png_chunks = {gamma_chunk, sizeof gamma_chunk},
    };
}

static void assert_carried(dctile_bytes frame, const dctile_metadata *expected) {
    dctile_metadata actual = info_of(frame).metadata;
    assert_int_equal(actual.range, expected->range);
    assert_int_equal(actual.siting, expected->siting);
    assert_int_equal(actual.interlacing, expected->interlacing);
    assert_int_equal(actual.matrix, expected->matrix);
    assert_int_equal(actual.primaries, expected->primaries);
    assert_int_equal(actual.transfer, expected->transfer);
    assert_memory_equal(&actual.frame_rate, &expected->frame_rate, sizeof(dctile_ratio));
    assert_memory_equal(&actual.aspect, &expected->aspect, sizeof(dctile_ratio));
    assert_memory_equal(&actual.time_base, &expected->time_base, sizeof(dctile_ratio));
    assert_same_bytes(actual.icc, expected->icc);
    assert_same_bytes(actual.exif, expected->exif);
    assert_same_bytes(actual.png_chunks, expected->png_chunks);
    if (actual.icc.size)
        assert_in_range(actual.icc.data - frame.data, 0, frame.size - actual.icc.size);
}

static void metadata_travels_with_the_frame_and_leaves_the_samples_alone(void) {
    static const dctile_layout layouts[] = {DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_YUV420};
    for (size_t i = 0; i < COUNT(layouts); i++)
        for (dctile_pack pack = DCTILE_PACK_HUFFMAN; pack <= DCTILE_PACK_ZLIB; pack++) {
            canvas image = scene(40, 30, 10, layouts[i]);
            dctile_encode_options options = dctile_encode_options_default();
            options.pack = pack;
            dctile_bytes bare = encode(&image, &options);
            assert_carried(bare, &options.metadata);
            options.metadata = full_metadata();
            dctile_bytes tagged = encode(&image, &options);
            assert_carried(tagged, &options.metadata);
            canvas actual = decode(tagged, NULL), expected = decode_on(reference, bare, NULL);
            assert_same_samples(&actual, &expected);
        }
}

static void each_item_of_metadata_travels_alone(void) {
    const dctile_metadata all = full_metadata();
    const dctile_metadata items[] = {
        {.range = DCTILE_RANGE_FULL},
        {.siting = DCTILE_SITING_LEFT},
        {.interlacing = DCTILE_INTERLACING_MIXED},
        {.matrix = UINT8_MAX},
        {.primaries = all.primaries},
        {.transfer = all.transfer},
        {.frame_rate = all.frame_rate},
        {.aspect = all.aspect},
        {.time_base = all.time_base},
        {.icc = all.icc},
        {.exif = all.exif},
        {.png_chunks = all.png_chunks},
    };
    canvas image = scene(8, 8, 8, DCTILE_LAYOUT_NV12);
    for (size_t i = 0; i < COUNT(items); i++) {
        dctile_encode_options options = dctile_encode_options_default();
        options.metadata = items[i];
        assert_carried(encode(&image, &options), &items[i]);
    }
}

static void setup_copies_the_metadata(void) {
    canvas image = scene(8, 8, 8, DCTILE_LAYOUT_GRAY);
    dctile_encode_options options = dctile_encode_options_default();
    options.metadata = full_metadata();
    dctile_bytes expected = encode_on(reference, &image, &options);
    assert_ok(dctile_encode_setup(tested, &image.format, &options, 1));
    memset((void *)options.metadata.icc.data, 0, options.metadata.icc.size);
    memset(&options, 0, sizeof options);
    encoded room = encoding_room(1, expected.size);
    assert_ok(
        dctile_encode(tested, &image.pixels, NULL, 1, room.output, room.capacity, room.results));
    assert_same_bytes(frame_at(&room, 0), expected);
}

static void the_largest_metadata_fits_the_documented_header(void) {
    canvas image = scene(8, 8, 8, DCTILE_LAYOUT_GRAY);
    dctile_encode_options options = losslessly();
    options.metadata.icc = random_bytes(DCTILE_MAX_METADATA, 1);
    options.metadata.exif = random_bytes(DCTILE_MAX_METADATA, 2);
    options.metadata.png_chunks = random_bytes(DCTILE_MAX_METADATA, 3);
    dctile_bytes frame = encode(&image, &options);
    assert_carried(frame, &options.metadata);
    size_t header_size;
    uint64_t frame_size;
    assert_ok(dctile_peek(frame.data, frame.size, &header_size, &frame_size));
    assert_in_range(header_size, 3 * DCTILE_MAX_METADATA, 3 * DCTILE_MAX_METADATA + 65536);
    canvas result = decode(frame, NULL);
    assert_same_samples(&result, &image);
}

static void peek_and_info_need_no_more_than_they_say(void) {
    canvas image = scene(9, 2100, 12, DCTILE_LAYOUT_YUVA422);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    assert_memory_equal(frame.data, DCTILE_MAGIC, strlen(DCTILE_MAGIC));

    size_t header_size;
    uint64_t frame_size;
    const void *start = scratch_copy(frame.data, DCTILE_PEEK_SIZE);
    assert_status(dctile_peek(start, DCTILE_PEEK_SIZE - 1, &header_size, &frame_size),
                  DCTILE_ERROR_TRUNCATED);
    assert_ok(dctile_peek(start, DCTILE_PEEK_SIZE, &header_size, &frame_size));
    assert_int_equal(frame_size, frame.size);
    assert_in_range(header_size, DCTILE_PEEK_SIZE, frame.size - 1);

    dctile_info info = dctile_info_default();
    const void *header = scratch_copy(frame.data, header_size);
    assert_status(dctile_read_info(header, header_size - 1, &info), DCTILE_ERROR_TRUNCATED);
    assert_ok(dctile_read_info(header, header_size, &info));
    assert_int_equal(info.frame_size, frame.size);
    assert_memory_equal(&info.shape, &image.geometry.shape, sizeof info.shape);
    assert_memory_equal(&info.format, &image.format, sizeof info.format);
    assert_int_equal(info.slice_rows % 64, 0);
    assert_int_equal(info.slices, (image.format.height + info.slice_rows - 1) / info.slice_rows);
    assert_true(info.indexed && info.lossless_alpha && info.step > 0);
    assert_false(info.lossless || info.has_timestamp);
}

static void the_step_is_in_sample_values(void) {
    canvas shallow = scene(8, 8, 8, DCTILE_LAYOUT_GRAY), deep = scene(8, 8, 12, DCTILE_LAYOUT_GRAY);
    double ratio = info_of(encode(&deep, NULL)).step / info_of(encode(&shallow, NULL)).step;
    assert_near(ratio, 16, 0.2);
}

static void other_files_are_not_dctile(void) {
    static const char others[][64] = {"\x89PNG\r\n\x1A\n", "YUV4MPEG2 W8 H8", "DCTX", "dcti", ""};
    for (size_t i = 0; i < COUNT(others); i++) {
        dctile_bytes file = {(const uint8_t *)others[i], sizeof others[i]};
        dctile_info info = dctile_info_default();
        size_t header_size;
        uint64_t frame_size;
        assert_status(dctile_peek(file.data, file.size, &header_size, &frame_size),
                      DCTILE_ERROR_NOT_DCTILE);
        assert_status(dctile_read_info(file.data, file.size, &info), DCTILE_ERROR_NOT_DCTILE);
        assert_status(try_decode(&file, 1, NULL, format_of(1, 1, 8, DCTILE_LAYOUT_GRAY)).status,
                      DCTILE_ERROR_NOT_DCTILE);
    }
}

static void the_pixel_limit_applies_to_the_whole_frame(void) {
    canvas image = scene(40, 30, 8, DCTILE_LAYOUT_GRAY);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    dctile_decode_options options = dctile_decode_options_default();
    options.scale = 2;
    options.max_pixels = 40 * 30;
    canvas half = decode(frame, &options);
    options.max_pixels--;
    assert_status(dctile_decode(tested, &frame, 1, &options, &half.pixels, NULL),
                  DCTILE_ERROR_LIMIT);

    dctile_shape shape = {1U << 15, 1U << 15, 8, DCTILE_SAMPLING_GRAY, 0};
    dctile_format format;
    assert_ok(dctile_decode_format(&shape, NULL, &format));
    shape.height++;
    assert_status(dctile_decode_format(&shape, NULL, &format), DCTILE_ERROR_LIMIT);
}

/* From docs/format.md. A header ends with the CRC-32 of the rest of it. */
enum {
    AT_VERSION = 4,
    AT_SIDES = 16,
    CRC_BYTES = 4,
};

static dctile_bytes with_header_bytes(dctile_bytes frame, size_t offset, const void *bytes,
                                      size_t count) {
    size_t header_size;
    uint64_t frame_size;
    assert_ok(dctile_peek(frame.data, frame.size, &header_size, &frame_size));
    uint8_t *copy = scratch_copy(frame.data, frame.size);
    memcpy(copy + offset, bytes, count);
    uLong crc = crc32_z(0, copy, header_size - CRC_BYTES);
    for (size_t i = 0; i < CRC_BYTES; i++)
        copy[header_size - CRC_BYTES + i] = (uint8_t)(crc >> 8 * i);
    return (dctile_bytes){copy, frame.size};
}

static void a_newer_format_is_refused_as_such(void) {
    canvas image = scene(8, 8, 8, DCTILE_LAYOUT_GRAY);
    const uint8_t version = DCTILE_FORMAT_VERSION + 1;
    dctile_bytes newer = with_header_bytes(encode(&image, NULL), AT_VERSION, &version, 1);
    dctile_info info = dctile_info_default();
    assert_status(dctile_read_info(newer.data, newer.size, &info), DCTILE_ERROR_VERSION);
    assert_status(try_decode(&newer, 1, NULL, image.format).status, DCTILE_ERROR_VERSION);
}

/* Address space, because a large allocation that is never touched would not count as resident. */
static double peak_megabytes(void) {
    static const char label[] = "VmPeak:";
    char line[256];
    double kilobytes = NAN;
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        fail_because("cannot read /proc/self/status");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            kilobytes = strtod(line + strlen(label), NULL);
    (void)fclose(status);
    return kilobytes / 1024;
}

static void a_tiny_file_that_claims_gigapixels_is_refused_without_allocating(void) {
    /* Little-endian width and height: the true ones, just within the default limit, and the most.
     */
    static const uint8_t sides[][4] = {{24, 0, 16, 0}, {0, 128, 0, 128}, {255, 255, 255, 255}};
    canvas image = scene(24, 16, 8, DCTILE_LAYOUT_RGB);
    dctile_encode_options rough = at_quality(40);
    dctile_bytes frame = encode_on(reference, &image, &rough);
    assert_at_most(frame.size, 300);
    decode(with_header_bytes(frame, AT_SIDES, sides[0], sizeof sides[0]), NULL);

    double before = peak_megabytes();
    dctile_decode_options options = dctile_decode_options_default();
    options.conceal = 1;
    for (size_t i = 1; i < COUNT(sides); i++) {
        dctile_bytes forged = with_header_bytes(frame, AT_SIDES, sides[i], sizeof sides[i]);
        dctile_status status = try_decode(&forged, 1, &options, image.format).status;
        assert_true(status == DCTILE_ERROR_LIMIT || status == DCTILE_ERROR_CORRUPT);
    }
    assert_at_most(peak_megabytes() - before, 64);
}

static void a_search_passes_damage_and_asks_for_what_it_lacks(void) {
    const canvas image = scene(40, 24, 8, DCTILE_LAYOUT_RGB);
    const dctile_bytes frame = encode_on(reference, &image, NULL);
    size_t header = 0;
    assert_ok(dctile_peek(frame.data, frame.size, &header, NULL));
    /* A frame with a damaged header, a part of the magic, and a good frame. */
    const size_t good = frame.size + 2, size = good + frame.size;
    uint8_t *stream = scratch(size);
    memcpy(stream, with_flipped_bit(frame, 8 * header - 1).data, frame.size);
    memcpy(stream + frame.size, frame.data, 2);
    memcpy(stream + good, frame.data, frame.size);

    dctile_search search = {.end = good};
    assert_status(dctile_find_frame(stream, size, &search), DCTILE_ERROR_NOT_DCTILE);
    assert_int_equal(search.at, good);
    search = (dctile_search){.end = good + 1};
    const size_t sizes[] = {good + 1, good + DCTILE_PEEK_SIZE, good + header};
    for (int i = 0; i < 2; i++) {
        assert_status(dctile_find_frame(stream, sizes[i], &search), DCTILE_ERROR_TRUNCATED);
        assert_int_equal(search.at, good);
        assert_int_equal(search.needed, sizes[i + 1]);
    }
    assert_ok(dctile_find_frame(stream, sizes[2], &search));
    assert_int_equal(search.at, good);
    assert_status(dctile_find_frame(stream, good, &search), DCTILE_ERROR_ARGUMENT);
    assert_status(dctile_find_frame(stream, size, NULL), DCTILE_ERROR_ARGUMENT);
}

/* Checking every one of these would take the CRC of 400 GB. */
static void a_search_passes_many_long_false_headers(void) {
    const canvas image = scene(40, 24, 8, DCTILE_LAYOUT_RGB);
    dctile_encode_options options = dctile_encode_options_default();
    options.metadata.icc = random_bytes(1 << 21, 1);
    const dctile_bytes long_header = encode_on(reference, &image, &options),
                       frame = encode_on(reference, &image, NULL);
    const size_t good = (size_t)200000 * DCTILE_PEEK_SIZE, size = good + long_header.size;
    uint8_t *stream = memset(scratch(size), 0, size);
    for (size_t at = 0; at < good; at += DCTILE_PEEK_SIZE)
        memcpy(stream + at, long_header.data, DCTILE_PEEK_SIZE);
    memcpy(stream + good, frame.data, frame.size);
    dctile_search search = {.end = size};
    assert_ok(dctile_find_frame(stream, size, &search));
    assert_int_equal(search.at, good);
}

const test header_tests[] = {
    TEST(metadata_travels_with_the_frame_and_leaves_the_samples_alone),
    TEST(each_item_of_metadata_travels_alone),
    TEST(setup_copies_the_metadata),
    TEST(the_largest_metadata_fits_the_documented_header),
    TEST(peek_and_info_need_no_more_than_they_say),
    TEST(a_search_passes_damage_and_asks_for_what_it_lacks),
    TEST(a_search_passes_many_long_false_headers),
    TEST(the_step_is_in_sample_values),
    TEST(other_files_are_not_dctile),
    TEST(the_pixel_limit_applies_to_the_whole_frame),
    TEST(a_newer_format_is_refused_as_such),
    TEST(a_tiny_file_that_claims_gigapixels_is_refused_without_allocating),
    {0},
};
