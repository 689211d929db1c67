/* Makes the blocking calls on both back ends and compares what they leave. */
#include "coding.h"

dctile_encode_options at_quality(float quality) {
    dctile_encode_options options = dctile_encode_options_default();
    options.quality = quality;
    return options;
}

dctile_encode_options losslessly(void) {
    dctile_encode_options options = dctile_encode_options_default();
    options.lossless = 1;
    return options;
}

dctile_decode_options into_layout(dctile_layout layout) {
    dctile_decode_options options = dctile_decode_options_default();
    options.layout = layout;
    return options;
}

size_t bound_of(const canvas *image, const dctile_encode_options *options) {
    size_t bound = 0;
    assert_ok(dctile_encode_bound(&image->format, options, &bound));
    return bound;
}

dctile_info info_of(dctile_bytes frame) {
    dctile_info info = dctile_info_default();
    assert_ok(dctile_read_info(frame.data, frame.size, &info));
    return info;
}

dctile_format decoded_format(dctile_bytes frame, const dctile_decode_options *options) {
    dctile_info info = info_of(frame);
    dctile_format format;
    assert_ok(dctile_decode_format(&info.shape, options, &format));
    return format;
}

static void note_encoding(dctile_context *context, const canvas *image,
                          const dctile_encode_options *options) {
    dctile_encode_options o = options ? *options : dctile_encode_options_default();
    note(ENCODING,
         "encode: backend %d, %zu of %ux%u, depth %u, layout %d, quality %g, psnr %g, max_bytes "
         "%zu, lossless %d, lossy_alpha %d, tune %d, effort %d, blocks %u, sampling %d, pack %d",
         dctile_context_backend(context), image->count, image->format.width, image->format.height,
         image->format.depth, image->format.layout, o.quality, o.psnr, (size_t)o.max_bytes,
         o.lossless, o.lossy_alpha, o.tune, o.effort, o.blocks, o.sampling, o.pack);
}

static void note_decoding(dctile_context *context, size_t count,
                          const dctile_decode_options *options) {
    dctile_decode_options o = options ? *options : dctile_decode_options_default();
    note(DECODING, "decode: backend %d, %zu frames, layout %d, scale %u, %ux%u+%u+%u, conceal %d",
         dctile_context_backend(context), count, o.layout, o.scale, o.region.width, o.region.height,
         o.region.x, o.region.y, o.conceal);
}

static bool is_error(int status) {
    return status != DCTILE_OK && status != DCTILE_CONCEALED;
}

static int overall_status(const dctile_result *results, size_t count) {
    int overall = DCTILE_OK;
    for (size_t i = 0; i < count && !is_error(overall); i++)
        if (results[i].status != DCTILE_OK)
            overall = results[i].status;
    return overall;
}

encoded encoding_room(size_t count, size_t capacity) {
    return (encoded){.count = count,
                     .capacity = capacity,
                     .output = scratch(count * capacity + GUARD_BYTES),
                     .results = scratch(count * sizeof(dctile_result))};
}

encoded try_encode_on(dctile_context *context, const canvas *image,
                      const dctile_encode_options *options, const dctile_controls *controls,
                      size_t capacity) {
    note_encoding(context, image, options);
    encoded batch = encoding_room(image->count, capacity);
    assert_ok(dctile_encode_setup(context, &image->format, options, image->count));
    batch.status = dctile_encode(context, &image->pixels, controls, image->count, batch.output,
                                 capacity, batch.results);
    assert_status(batch.status, overall_status(batch.results, batch.count));
    return batch;
}

encoded try_encode(const canvas *image, const dctile_encode_options *options,
                   const dctile_controls *controls, size_t capacity) {
    encoded expected = try_encode_on(reference, image, options, controls, capacity);
    encoded actual = try_encode_on(tested, image, options, controls, capacity);
    assert_same_encoding(&actual, &expected);
    return actual;
}

static dctile_bytes frame_in_place(const encoded *batch, size_t index) {
    assert_ok(batch->results[index].status);
    assert_between(batch->results[index].size, DCTILE_PEEK_SIZE, batch->capacity);
    return (dctile_bytes){batch->output + index * batch->capacity, batch->results[index].size};
}

dctile_bytes frame_at(const encoded *batch, size_t index) {
    dctile_bytes frame = frame_in_place(batch, index);
    return (dctile_bytes){scratch_copy(frame.data, frame.size), frame.size};
}

dctile_bytes encode_on(dctile_context *context, const canvas *image,
                       const dctile_encode_options *options) {
    encoded batch = try_encode_on(context, image, options, NULL, bound_of(image, options));
    return frame_at(&batch, 0);
}

dctile_bytes encode(const canvas *image, const dctile_encode_options *options) {
    encoded batch = try_encode(image, options, NULL, bound_of(image, options));
    return frame_at(&batch, 0);
}

decoded try_decode_on(dctile_context *context, const dctile_bytes *frames, size_t count,
                      const dctile_decode_options *options, dctile_format format) {
    note_decoding(context, count, options);
    decoded batch = {.image = blank_batch(format, count, ALIGNED),
                     .results = scratch(count * sizeof(dctile_result))};
    batch.status =
        dctile_decode(context, frames, count, options, &batch.image.pixels, batch.results);
    assert_status(batch.status, overall_status(batch.results, count));
    assert_padding_untouched(&batch.image);
    return batch;
}

decoded try_decode(const dctile_bytes *frames, size_t count, const dctile_decode_options *options,
                   dctile_format format) {
    decoded expected = try_decode_on(reference, frames, count, options, format);
    decoded actual = try_decode_on(tested, frames, count, options, format);
    assert_same_decoding(&actual, &expected);
    return actual;
}

static canvas intact_image(const decoded *batch, dctile_bytes frame) {
    assert_ok(batch->status);
    assert_int_equal(batch->results->size, info_of(frame).frame_size);
    assert_int_equal(batch->results->damaged_slices, 0);
    return batch->image;
}

canvas decode_on(dctile_context *context, dctile_bytes frame,
                 const dctile_decode_options *options) {
    decoded batch = try_decode_on(context, &frame, 1, options, decoded_format(frame, options));
    return intact_image(&batch, frame);
}

canvas decode(dctile_bytes frame, const dctile_decode_options *options) {
    decoded batch = try_decode(&frame, 1, options, decoded_format(frame, options));
    return intact_image(&batch, frame);
}

canvas decode_as(dctile_bytes frame, dctile_layout layout) {
    dctile_decode_options options = into_layout(layout);
    return decode(frame, &options);
}

canvas round_trip(const canvas *image, const dctile_encode_options *options) {
    return decode_as(encode(image, options), image->format.layout);
}

dctile_bytes with_flipped_bit(dctile_bytes frame, size_t bit) {
    uint8_t *copy = scratch_copy(frame.data, frame.size);
    copy[bit / 8] ^= 1U << bit % 8;
    return (dctile_bytes){copy, frame.size};
}

void assert_same_bytes(dctile_bytes actual, dctile_bytes expected) {
    size_t differing = 0, first = 0, last = 0;
    for (size_t i = 0; i < actual.size && i < expected.size; i++)
        if (actual.data[i] != expected.data[i]) {
            first = differing++ ? first : i;
            last = i;
        }
    if (differing || actual.size != expected.size)
        fail_because("got %zu bytes and expected %zu; %zu differ, from offset %zu to %zu",
                     actual.size, expected.size, differing, first, last);
}

static void assert_same_status(const dctile_result *actual, const dctile_result *expected,
                               size_t index) {
    if (actual->status != expected->status)
        fail_because("frame %zu has status %d (%s), not %d (%s)", index, actual->status,
                     dctile_status_text((dctile_status)actual->status), expected->status,
                     dctile_status_text((dctile_status)expected->status));
}

void assert_same_encoding(const encoded *actual, const encoded *expected) {
    for (size_t i = 0; i < expected->count; i++) {
        const dctile_result *result = &actual->results[i];
        assert_same_status(result, &expected->results[i], i);
        if (result->status == DCTILE_OK) {
            assert_same_bytes(frame_in_place(actual, i), frame_in_place(expected, i));
            continue;
        }
        assert_int_equal(result->size, expected->results[i].size);
        assert_untouched(actual->output + i * actual->capacity, actual->capacity);
        assert_untouched(expected->output + i * expected->capacity, expected->capacity);
    }
    assert_untouched(actual->output + actual->count * actual->capacity, GUARD_BYTES);
}

void assert_same_decoding(const decoded *actual, const decoded *expected) {
    for (size_t i = 0; i < expected->image.count; i++) {
        const dctile_result *result = &actual->results[i], *wanted = &expected->results[i];
        assert_same_status(result, wanted, i);
        if (is_error(result->status))
            continue;
        assert_int_equal(result->size, wanted->size);
        assert_int_equal(result->damaged_slices, wanted->damaged_slices);
        assert_int_equal(result->damaged_top, wanted->damaged_top);
        assert_int_equal(result->damaged_bottom, wanted->damaged_bottom);
        canvas image = frame_of(&actual->image, i), wanted_image = frame_of(&expected->image, i);
        assert_same_samples(&image, &wanted_image);
    }
}
