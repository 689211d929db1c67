/* Truncated and damaged frames give an error, or are concealed on request, alike on every back end.
 */
#include "coding.h"

#define SUITE "damage"

enum {
    TALL = 3000,     /* three slices or more, of about the same size */
    FILTER_HALO = 8, /* rows beside a damaged slice that a filter or upsampling may alter */
};

static dctile_decode_options concealing(dctile_layout layout) {
    dctile_decode_options options = into_layout(layout);
    options.conceal = 1;
    return options;
}

/* Small frames with every kind of content between them. */
static dctile_bytes small_frame(size_t kind) {
    dctile_encode_options options = kind == 1 ? losslessly() : at_quality(60);
    canvas image =
        kind == 1 ? scene(7, 5, 10, DCTILE_LAYOUT_YUVA420) : scene(40, 20, 8, DCTILE_LAYOUT_RGB);
    if (kind == 0) {
        options.timestamps = 1;
        options.metadata.exif = (dctile_bytes){(const uint8_t *)"MM", 2};
    } else if (kind == 2) {
        image = painted(format_of(128, 64, 8, DCTILE_LAYOUT_GRAY), CHECKERS, 3);
        options.pack = DCTILE_PACK_ZLIB;
    }
    dctile_bytes frame = encode_on(reference, &image, &options);
    assert_int_equal(!info_of(frame).indexed, options.pack == DCTILE_PACK_ZLIB);
    return frame;
}

static size_t small_frames(void) {
    return afforded == SMALL ? 1 : 3;
}

static void assert_decodes_as_ever(dctile_bytes frame, const canvas *expected) {
    canvas actual = decode(frame, NULL);
    assert_same_samples(&actual, expected);
}

static void every_truncation_is_reported(void) {
    for (size_t kind = 0; kind < small_frames(); kind++) {
        dctile_bytes frame = small_frame(kind);
        canvas intact = decode(frame, NULL);
        for (size_t size = 1; size < frame.size; size++) {
            note(CASE, "case: %zu of %zu bytes", size, frame.size);
            size_t mark = held();
            dctile_bytes part = {scratch_copy(frame.data, size), size};
            assert_status(try_decode(&part, 1, NULL, intact.format).status, DCTILE_ERROR_TRUNCATED);
            release_to(mark);
        }
        frame.size = 0;
        assert_in_range(try_decode(&frame, 1, NULL, intact.format).status, DCTILE_ERROR_NOT_DCTILE,
                        DCTILE_ERROR_TRUNCATED);
    }
}

/* Decodes copies with one flipped bit each in one batch, between two intact frames. */
static void assert_flips_are_noticed(dctile_bytes frame, const dctile_decode_options *options,
                                     size_t interval) {
    size_t mark = held(), flips = (8 * frame.size + interval - 1) / interval;
    canvas intact = decode_on(reference, frame, options);
    dctile_bytes *frames = scratch((flips + 2) * sizeof *frames);
    frames[0] = frames[flips + 1] = frame;
    for (size_t i = 0; i < flips; i++)
        frames[i + 1] = with_flipped_bit(frame, i * interval);
    note(CASE, "case: frame n has bit %zu (n - 1) flipped", interval);
    decoded batch = try_decode(frames, flips + 2, options, intact.format);
    assert_ok(batch.results[0].status);
    assert_ok(batch.results[flips + 1].status);
    for (size_t i = 0; i < flips + 2; i++) {
        note(CASE, "case: frame %zu, where frame n has bit %zu (n - 1) flipped", i, interval);
        canvas image = frame_of(&batch.image, i);
        int status = batch.results[i].status;
        if (status == DCTILE_OK)
            assert_same_samples(&image, &intact);
        else if (status == DCTILE_CONCEALED)
            assert_true(options->conceal);
        else
            assert_in_range(status, DCTILE_ERROR_NOT_DCTILE, DCTILE_ERROR_CORRUPT);
    }
    assert_decodes_as_ever(frame, &intact);
    release_to(mark);
}

static void every_flipped_bit_gives_an_error_or_the_same_picture(void) {
    dctile_decode_options options = dctile_decode_options_default();
    for (size_t kind = 0; kind < small_frames(); kind++)
        assert_flips_are_noticed(small_frame(kind), &options, afforded == SMALL ? 13 : 1);
}

static void concealment_never_passes_damage_in_silence(void) {
    dctile_decode_options options = concealing(0);
    for (size_t kind = 0; kind < small_frames(); kind++)
        assert_flips_are_noticed(small_frame(kind), &options, by_workload(61, 5, 1));
}

static void the_header_queries_notice_every_flipped_bit(void) {
    dctile_bytes frame = small_frame(0);
    size_t header_size;
    uint64_t frame_size;
    assert_ok(dctile_peek(frame.data, frame.size, &header_size, &frame_size));
    for (size_t bit = 0; bit < 8 * header_size; bit++) {
        note(CASE, "case: bit %zu", bit);
        dctile_bytes damaged = with_flipped_bit(frame, bit);
        dctile_info info = dctile_info_default();
        assert_in_range(dctile_read_info(damaged.data, damaged.size, &info),
                        DCTILE_ERROR_NOT_DCTILE, DCTILE_ERROR_CORRUPT);
    }
}

/* Flips a bit at this share of the frame's length. */
static dctile_bytes damaged_at(dctile_bytes frame, double share) {
    return with_flipped_bit(frame, (size_t)(share * 8 * (double)frame.size));
}

/* `lost` has a bit for each damaged slice. */
static void assert_concealed(const canvas *image, const canvas *intact, const dctile_info *info,
                             unsigned lost) {
    uint32_t halo = info->filtered ? FILTER_HALO : 0;
    for (uint32_t c = 0; c < image->geometry.components; c++) {
        bool alpha = image->geometry.shape.alpha && c + 1 == image->geometry.components;
        uint32_t rows = TALL / image->geometry.component[c].height;
        FOR_SAMPLES (image, c, x, y) {
            uint32_t row = y * rows, above = row < halo ? 0 : row - halo;
            if (lost >> (row / info->slice_rows) & 1)
                assert_int_equal(sample(image, c, x, y), alpha ? peak(image) : peak(image) / 2 + 1);
            else if (!((lost >> (above / info->slice_rows) |
                        lost >> ((row + halo) / info->slice_rows)) &
                       1))
                assert_int_equal(sample(image, c, x, y), sample(intact, c, x, y));
        }
    }
}

static void a_damaged_slice_costs_only_its_own_rows(void) {
    const canvas images[] = {scene(6, TALL, 8, DCTILE_LAYOUT_RGBA),
                             scene(6, TALL, 10, DCTILE_LAYOUT_YUV420),
                             scene(6, TALL, 16, DCTILE_LAYOUT_GRAY)};
    dctile_encode_options modes[] = {at_quality(90), at_quality(50), losslessly()};
    modes[0].effort = 1;
    modes[1].effort = 3;
    for (size_t i = 0; i < COUNT(images); i++) {
        dctile_bytes frame = encode_on(reference, &images[i], &modes[i]);
        dctile_bytes damaged = damaged_at(frame, 0.5);
        dctile_info info = info_of(frame);
        assert_status(try_decode(&damaged, 1, NULL, info.format).status, DCTILE_ERROR_CHECKSUM);

        dctile_decode_options options = concealing(0);
        decoded result = try_decode(&damaged, 1, &options, info.format);
        uint32_t slice = TALL / 2 / info.slice_rows;
        assert_status(result.status, DCTILE_CONCEALED);
        assert_int_equal(result.results->size, frame.size);
        assert_int_equal(result.results->damaged_slices, 1);
        assert_int_equal(result.results->damaged_top, slice * info.slice_rows);
        assert_int_equal(result.results->damaged_bottom, (slice + 1) * info.slice_rows);
        canvas intact = decode_on(reference, frame, NULL);
        assert_concealed(&result.image, &intact, &info, 1U << slice);
    }
}

static void the_report_spans_from_the_first_damaged_slice_to_the_last(void) {
    canvas image = scene(6, TALL, 8, DCTILE_LAYOUT_GRAY_ALPHA);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    dctile_bytes damaged = damaged_at(damaged_at(frame, 0.1), 0.95);
    dctile_info info = info_of(frame);
    dctile_decode_options options = concealing(0);
    decoded result = try_decode(&damaged, 1, &options, image.format);
    assert_status(result.status, DCTILE_CONCEALED);
    assert_int_equal(result.results->damaged_slices, 2);
    assert_int_equal(result.results->damaged_top, 0);
    assert_int_equal(result.results->damaged_bottom, TALL);
    canvas intact = decode_on(reference, frame, NULL);
    assert_concealed(&result.image, &intact, &info, 1U | 1U << (info.slices - 1));
}

static void concealment_works_with_conversion_scale_and_region(void) {
    canvas image = scene(16, TALL, 8, DCTILE_LAYOUT_NV12);
    dctile_bytes damaged = damaged_at(encode_on(reference, &image, NULL), 0.5);
    for (uint32_t scale = 1; scale <= 8; scale *= 8) {
        dctile_decode_options options = concealing(DCTILE_LAYOUT_BGRA);
        options.scale = scale;
        options.region = (dctile_region){1, 500 / scale, 1, 1001 / scale};
        decoded result = try_decode(&damaged, 1, &options, decoded_format(damaged, &options));
        assert_status(result.status, DCTILE_CONCEALED);
        assert_opaque(&result.image);
        /* Limited range stretches mid-grey a little. */
        for (uint32_t c = 0; c < 3; c++)
            assert_in_range(sample(&result.image, c, 0, options.region.height - 1), 128, 130);
    }
}

static void a_region_reads_only_the_slices_that_it_needs(void) {
    canvas image = scene(6, TALL, 8, DCTILE_LAYOUT_RGB);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    dctile_bytes damaged = damaged_at(damaged_at(frame, 0.1), 0.95);
    dctile_decode_options options = dctile_decode_options_default();
    options.region = (dctile_region){0, TALL / 2, 6, 40};
    canvas actual = decode(damaged, &options), expected = decode_on(reference, frame, &options);
    assert_same_samples(&actual, &expected);
}

static void a_truncated_frame_is_never_passed_as_whole(void) {
    canvas image = scene(6, TALL, 8, DCTILE_LAYOUT_GRAY);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    dctile_bytes part = {scratch_copy(frame.data, frame.size / 2), frame.size / 2};
    dctile_decode_options options = concealing(0);
    dctile_status status = try_decode(&part, 1, &options, image.format).status;
    assert_true(status == DCTILE_ERROR_TRUNCATED || status == DCTILE_CONCEALED);
}

static void an_error_outranks_concealment_in_a_batch(void) {
    dctile_bytes frame = small_frame(0);
    const dctile_bytes frames[] = {frame, damaged_at(frame, 0.9), frame, with_flipped_bit(frame, 0),
                                   frame};
    static const dctile_status statuses[] = {DCTILE_OK, DCTILE_CONCEALED, DCTILE_OK,
                                             DCTILE_ERROR_NOT_DCTILE, DCTILE_OK};
    dctile_decode_options options = concealing(0);
    dctile_format format = info_of(frame).format;
    assert_status(try_decode(frames, 3, &options, format).status, DCTILE_CONCEALED);
    decoded batch = try_decode(frames, COUNT(frames), &options, format);
    assert_status(batch.status, DCTILE_ERROR_NOT_DCTILE);
    for (size_t i = 0; i < COUNT(frames); i++)
        assert_status(batch.results[i].status, statuses[i]);
}

const test damage_tests[] = {
    TEST(every_truncation_is_reported),
    TEST(every_flipped_bit_gives_an_error_or_the_same_picture),
    TEST(concealment_never_passes_damage_in_silence),
    TEST(the_header_queries_notice_every_flipped_bit),
    TEST(a_damaged_slice_costs_only_its_own_rows),
    TEST(the_report_spans_from_the_first_damaged_slice_to_the_last),
    TEST(concealment_works_with_conversion_scale_and_region),
    TEST(a_region_reads_only_the_slices_that_it_needs),
    TEST(a_truncated_frame_is_never_passed_as_whole),
    TEST(an_error_outranks_concealment_in_a_batch),
    {0},
};
