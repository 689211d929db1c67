/* Decoding to a tensor: crops, resizing, turning and the types of element. */
#include "coding.h"

#define SUITE "tensors"

typedef struct batch {
    dctile_tensor tensor;
    uint32_t channels;
    size_t picture_bytes;
    dctile_result *results;
    dctile_status status;
} batch;

static dctile_tensor tensor_of(uint32_t width, uint32_t height, dctile_type type, bool first) {
    dctile_tensor tensor = dctile_tensor_default();
    tensor.width = width;
    tensor.height = height;
    tensor.type = type;
    tensor.channels_first = first;
    return tensor;
}

static size_t element_bytes(dctile_type type) {
    return type == DCTILE_TYPE_UINT8 ? 1 : type == DCTILE_TYPE_FLOAT32 ? 4 : 2;
}

static batch fill_on(dctile_context *context, const dctile_bytes *frames, const dctile_crop *crops,
                     size_t count, const dctile_decode_options *options, dctile_tensor tensor) {
    const dctile_layout layout = options && options->layout ? options->layout : DCTILE_LAYOUT_RGB;
    batch made = {tensor, blank(format_of(1, 1, 8, layout)).geometry.components, 0,
                  scratch(count * sizeof(dctile_result)), DCTILE_OK};
    made.picture_bytes =
        (size_t)tensor.width * tensor.height * made.channels * element_bytes(tensor.type);
    made.tensor.data = scratch(count * made.picture_bytes + GUARD_BYTES);
    made.status =
        dctile_decode_tensor(context, frames, crops, count, options, &made.tensor, made.results);
    assert_untouched((uint8_t *)made.tensor.data + count * made.picture_bytes, GUARD_BYTES);
    return made;
}

/* Fails unless the tested back end gives the reference's bits. */
static batch fill(const dctile_bytes *frames, const dctile_crop *crops, size_t count,
                  const dctile_decode_options *options, dctile_tensor tensor) {
    const batch expected = fill_on(reference, frames, crops, count, options, tensor),
                actual = fill_on(tested, frames, crops, count, options, tensor);
    assert_status(actual.status, expected.status);
    for (size_t i = 0, at = 0; i < count; i++, at += actual.picture_bytes) {
        assert_status(actual.results[i].status, expected.results[i].status);
        if (expected.results[i].status <= DCTILE_CONCEALED)
            assert_memory_equal((uint8_t *)actual.tensor.data + at,
                                (uint8_t *)expected.tensor.data + at, actual.picture_bytes);
    }
    return actual;
}

static double half_value(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31 ? INFINITY
                        : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                       : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static double element(const batch *all, size_t picture, uint32_t c, uint32_t x, uint32_t y) {
    const dctile_tensor *tensor = &all->tensor;
    const size_t pixel = (size_t)y * tensor->width + x, size = element_bytes(tensor->type);
    const size_t index = tensor->channels_first ? (size_t)c * tensor->width * tensor->height + pixel
                                                : pixel * all->channels + c;
    uint32_t bits = 0;
    float value;
    memcpy(&bits, (const uint8_t *)tensor->data + picture * all->picture_bytes + index * size,
           size);
    bits <<= tensor->type == DCTILE_TYPE_BFLOAT16 ? 16 : 0;
    memcpy(&value, &bits, sizeof value);
    return tensor->type <= DCTILE_TYPE_UINT16    ? (double)bits
           : tensor->type == DCTILE_TYPE_FLOAT16 ? half_value((uint16_t)bits)
                                                 : value;
}

/* The filter's weight for a pixel of the source, by its definition. */
static double weight(uint32_t pixel, uint32_t length, uint32_t output, uint32_t outputs) {
    const double scale = (double)length / outputs;
    return fmax(1 - fabs(pixel + 0.5 - (output + 0.5) * scale) / fmax(scale, 1), 0);
}

static double resized(const canvas *image, dctile_region box, const dctile_tensor *tensor,
                      uint32_t c, uint32_t x, uint32_t y) {
    double sum = 0, total = 0;
    for (uint32_t j = 0; j < box.height; j++) {
        const double down = weight(j, box.height, y, tensor->height);
        for (uint32_t i = 0; i < box.width && down > 0; i++) {
            const double both = down * weight(i, box.width, x, tensor->width);
            sum += both > 0 ? both * sample(image, c, box.x + i, box.y + j) : 0;
            total += both;
        }
    }
    return sum / total / peak(image);
}

/* The mean squared error of a picture of floats. */
static double error_of(const batch *all, size_t picture, const canvas *image, dctile_region box) {
    double sum = 0;
    for (uint32_t c = 0; c < all->channels; c++)
        for (uint32_t y = 0; y < all->tensor.height; y++)
            for (uint32_t x = 0; x < all->tensor.width; x++)
                sum += pow(
                    element(all, picture, c, x, y) - resized(image, box, &all->tensor, c, x, y), 2);
    return sum / all->channels / all->tensor.width / all->tensor.height;
}

enum {
    KINDS = 6
};

static void encode_kinds(dctile_bytes *frames) {
    static const dctile_format formats[KINDS] = {
        {100, 70, 8, DCTILE_LAYOUT_RGB},    {75, 66, 8, DCTILE_LAYOUT_GRAY},
        {131, 67, 8, DCTILE_LAYOUT_YUV420}, {70, 64, 10, DCTILE_LAYOUT_YUV422},
        {72, 65, 16, DCTILE_LAYOUT_RGBA},   {99, 71, 8, DCTILE_LAYOUT_YUVA420}};
    for (int i = 0; i < KINDS; i++) {
        dctile_encode_options options = i == 4 ? losslessly() : at_quality(80);
        const canvas image = scenes(formats[i], 1, PACKED);
        options.effort = 1 + i % 3;
        frames[i] = encode_on(reference, &image, &options);
    }
}

static void a_crop_of_the_tensors_size_has_the_decoded_samples(void) {
    dctile_bytes frames[KINDS];
    dctile_crop crops[KINDS];
    encode_kinds(frames);
    for (dctile_layout layout = DCTILE_LAYOUT_GRAY; layout <= DCTILE_LAYOUT_BGRA; layout++) {
        const dctile_decode_options options = into_layout(layout);
        for (uint32_t i = 0; i < KINDS; i++)
            crops[i] = (dctile_crop){{31 + i % 3, 7 + 5 * i, 37, 21}, (i + layout) % 2, 0};
        const batch all = fill(frames, crops, KINDS, &options,
                               tensor_of(37, 21, DCTILE_TYPE_FLOAT32, layout % 2));
        assert_ok(all.status);
        for (uint32_t i = 0; i < KINDS; i++) {
            const canvas whole = decode_on(reference, frames[i], &options);
            for (uint32_t c = 0; c < all.channels; c++) {
                /* The components are R, G and B, whatever their order in the layout. */
                const uint32_t place =
                    whole.geometry.component[c].offset / whole.geometry.sample_bytes;
                for (uint32_t y = 0; y < 21; y++)
                    for (uint32_t x = 0; x < 37; x++)
                        assert_near(
                            element(&all, i, place, crops[i].flip ? 36 - x : x, y) * peak(&whole),
                            sample(&whole, c, crops[i].region.x + x, crops[i].region.y + y), 0.02);
            }
        }
    }
}

static void resizing_follows_its_definition(void) {
    static const uint32_t sizes[][2] = {{33, 17}, {97, 80}, {1, 40}, {40, 1}, {130, 20}, {3, 2}};
    dctile_bytes frames[KINDS];
    dctile_crop crops[KINDS];
    encode_kinds(frames);
    for (size_t size = 0; size < COUNT(sizes); size++) {
        for (uint32_t i = 0; i < KINDS; i++)
            crops[i] = (dctile_crop){{i, 2 * i, i == size ? 1 : 64, 50 - 9 * i}, 0, 0};
        const batch all =
            fill(frames, crops, KINDS, NULL,
                 tensor_of(sizes[size][0], sizes[size][1], DCTILE_TYPE_FLOAT32, size % 2));
        const dctile_decode_options rgb = into_layout(DCTILE_LAYOUT_RGB);
        for (size_t i = 0; i < KINDS; i++) {
            const canvas whole = decode_on(reference, frames[i], &rgb);
            assert_at_most(error_of(&all, i, &whole, crops[i].region), 1e-11);
        }
    }
}

/* Its patches draw on more than one stretch of the source, and its rows on many taps. */
static void a_long_strip_is_reduced_whole(void) {
    const canvas images[] = {scene(1500, 3, 8, DCTILE_LAYOUT_RGB),
                             scene(2, 900, 12, DCTILE_LAYOUT_RGB)};
    const dctile_encode_options exact = losslessly();
    const dctile_bytes frames[] = {encode_on(reference, &images[0], &exact),
                                   encode_on(reference, &images[1], &exact)};
    const batch all = fill(frames, NULL, 2, NULL, tensor_of(5, 3, DCTILE_TYPE_FLOAT32, true));
    for (size_t i = 0; i < 2; i++)
        assert_at_most(
            error_of(&all, i, &images[i],
                     (dctile_region){0, 0, images[i].format.width, images[i].format.height}),
            1e-11);
}

static void each_orientation_is_turned_upright_before_the_crop(void) {
    /* Where Exif puts the first stored row and column: the stored steps for a step right and down.
     */
    static const int steps[8][4] = {{1, 0, 0, 1}, {-1, 0, 0, 1}, {-1, 0, 0, -1}, {1, 0, 0, -1},
                                    {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, -1, 0}, {0, 1, -1, 0}};
    const canvas image = painted(format_of(45, 38, 8, DCTILE_LAYOUT_RGB), NOISE, 1);
    const dctile_encode_options exact = losslessly();
    dctile_bytes frames[16] = {encode_on(reference, &image, &exact)};
    dctile_crop crops[16];
    for (uint32_t i = 0; i < 16; i++) {
        frames[i] = frames[0];
        crops[i] = (dctile_crop){{3, 9, 20, 11}, i / 8, 1 + i % 8};
    }
    for (int first = 0; first < 2; first++) {
        const batch all =
            fill(frames, crops, 16, NULL, tensor_of(20, 11, DCTILE_TYPE_UINT8, first));
        for (uint32_t i = 0; i < 16 * 20 * 11; i++) {
            const uint32_t picture = i % 16, x = i / 16 % 20, y = i / 16 / 20;
            const int *step = steps[picture % 8], right = 3 + (int)(picture < 8 ? x : 19 - x),
                      down = 9 + (int)y;
            const int column = (step[0] + step[2] < 0 ? 44 : 0) + right * step[0] + down * step[2],
                      row = (step[1] + step[3] < 0 ? 37 : 0) + right * step[1] + down * step[3];
            assert_int_equal(element(&all, picture, i % 3, x, y),
                             sample(&image, i % 3, (uint32_t)column, (uint32_t)row));
        }
    }
}

static void every_type_is_the_float_rounded(void) {
    const canvas image = scene(50, 40, 16, DCTILE_LAYOUT_RGB);
    const dctile_bytes frame = encode_on(reference, &image, NULL);
    const batch plain = fill(&frame, NULL, 1, NULL, tensor_of(35, 19, DCTILE_TYPE_FLOAT32, true));
    /* The last two channels reach the smallest halves, and past the largest. */
    const float mean[] = {0.485F, 0.5F, 0.5F}, std[] = {0.229F, 3000, 1e-6F};
    for (dctile_type type = DCTILE_TYPE_UINT8; type <= DCTILE_TYPE_FLOAT32; type++) {
        dctile_tensor tensor = tensor_of(35, 19, type, type % 2);
        for (int c = 0; c < 3 && type >= DCTILE_TYPE_FLOAT16; c++)
            tensor.mean[c] = mean[c], tensor.std[c] = std[c];
        const batch all = fill(&frame, NULL, 1, NULL, tensor);
        for (uint32_t i = 0; i < 3 * 35 * 19; i++) {
            const uint32_t c = i % 3, x = i / 3 % 35, y = i / 3 / 35;
            const double level = element(&plain, 0, c, x, y), value = element(&all, 0, c, x, y),
                         expected = (level - tensor.mean[c]) / tensor.std[c],
                         slack = 2e-7 / tensor.std[c];
            if (type <= DCTILE_TYPE_UINT16)
                assert_near(value, level * (type == DCTILE_TYPE_UINT8 ? 255 : 65535), 0.51);
            else if (type == DCTILE_TYPE_FLOAT16 && fabs(expected) > 65521)
                assert_true(isinf(value) && value * expected > 0);
            else if (type == DCTILE_TYPE_FLOAT16)
                assert_near(value, expected, fmax(fabs(expected) * 0x1p-11, 0x1p-25) + slack);
            else
                assert_near(value, expected,
                            fabs(expected) * (type == DCTILE_TYPE_BFLOAT16 ? 0x1p-8 : 0x1p-23) +
                                slack);
        }
    }
}

static void clear_pixels_lend_no_colour(void) {
    const canvas image = painted(format_of(40, 40, 8, DCTILE_LAYOUT_RGBA), FLAT, 0);
    FOR_SAMPLES (&image, 0, x, y) {
        set_sample(&image, x % 2 ? 0 : 1, x, y, 255);
        set_sample(&image, 3, x, y, x % 2 ? 255 : 0);
    }
    const dctile_encode_options exact = losslessly();
    const dctile_bytes frame = encode_on(reference, &image, &exact);
    const dctile_decode_options rgba = into_layout(DCTILE_LAYOUT_RGBA);
    const batch all = fill(&frame, NULL, 1, &rgba, tensor_of(5, 5, DCTILE_TYPE_UINT8, false));
    assert_int_equal(element(&all, 0, 0, 2, 2), 255);
    assert_int_equal(element(&all, 0, 1, 2, 2), 0);
    assert_near(element(&all, 0, 3, 2, 2), 127.5, 0.5);
}

static void a_frame_that_fails_spoils_no_other(void) {
    dctile_bytes frames[KINDS];
    dctile_crop crops[KINDS] = {0};
    encode_kinds(frames);
    const dctile_tensor tensor = tensor_of(24, 24, DCTILE_TYPE_FLOAT16, true);
    const batch good = fill(frames, crops, KINDS, NULL, tensor);
    frames[0] = with_flipped_bit(frames[0], 8 * frames[0].size - 50);
    frames[1].size--;
    crops[3].region = (dctile_region){60, 0, 11, 5};
    crops[4].orientation = 9;
    const batch all = fill(frames, crops, KINDS, NULL, tensor);
    static const dctile_status expected[KINDS] = {
        DCTILE_ERROR_CHECKSUM, DCTILE_ERROR_TRUNCATED, DCTILE_OK,
        DCTILE_ERROR_REGION,   DCTILE_ERROR_ARGUMENT,  DCTILE_OK};
    for (size_t i = 0, at = 0; i < KINDS; i++, at += all.picture_bytes) {
        assert_status(all.results[i].status, expected[i]);
        if (expected[i] == DCTILE_OK)
            assert_memory_equal((uint8_t *)all.tensor.data + at, (uint8_t *)good.tensor.data + at,
                                all.picture_bytes);
    }
    dctile_decode_options lenient = dctile_decode_options_default();
    lenient.conceal = 1;
    assert_status(fill(frames, NULL, 2, &lenient, tensor).status, DCTILE_CONCEALED);
}

static void a_wrong_tensor_is_refused(void) {
    const canvas image = scene(8, 8, 8, DCTILE_LAYOUT_RGB);
    const dctile_bytes frame = encode_on(reference, &image, NULL);
    uint8_t *room = scratch(1024);
    for (int fault = 0; fault < 10; fault++) {
        dctile_tensor tensor = tensor_of(4, 4, DCTILE_TYPE_FLOAT32, false);
        dctile_decode_options options = dctile_decode_options_default();
        tensor.data = fault == 0 ? NULL : room + (fault == 1);
        tensor.width = fault == 2 ? 0 : 4;
        tensor.type = fault == 3 ? (dctile_type)6 : fault == 4 ? DCTILE_TYPE_UINT8 : tensor.type;
        tensor.mean[2] = fault == 5 ? NAN : 0.5F;
        tensor.std[1] = fault == 6 ? 0 : 1;
        options.scale = fault == 7 ? 2 : 1;
        options.layout = fault == 8 ? DCTILE_LAYOUT_NV12 : DCTILE_LAYOUT_RGB;
        options.depth = fault == 9 ? 12 : 0;
        note(CASE, "fault %d", fault);
        assert_status(dctile_decode_tensor(tested, &frame, NULL, 1, &options, &tensor, NULL),
                      fault < 8 ? DCTILE_ERROR_ARGUMENT : DCTILE_ERROR_LAYOUT);
    }
    assert_status(dctile_decode_tensor(tested, &frame, NULL, 1, NULL, NULL, NULL),
                  DCTILE_ERROR_ARGUMENT);
    assert_untouched(room, 1024);
}

static void exif_gives_its_orientation_in_either_byte_order(void) {
    static const char little[] = "Exif\0\0II*\0\10\0\0\0\2\0"
                                 "\0\1\3\0\1\0\0\0\5\0\0\0"
                                 "\22\1\3\0\1\0\0\0\6\0\0",
                      big[] = "MM\0*\0\0\0\10\0\1"
                              "\1\22\0\3\0\0\0\1\0\10\0";
    assert_int_equal(
        dctile_exif_orientation((dctile_bytes){(const uint8_t *)little, sizeof little}), 6);
    assert_int_equal(dctile_exif_orientation((dctile_bytes){(const uint8_t *)big, sizeof big}), 8);
    for (size_t size = 1; size < sizeof big - 2; size++)
        assert_int_equal(dctile_exif_orientation((dctile_bytes){scratch_copy(big, size), size}), 0);
    assert_int_equal(dctile_exif_orientation((dctile_bytes){0}), 0);
}

const test tensor_tests[] = {
    TEST(a_crop_of_the_tensors_size_has_the_decoded_samples),
    TEST(resizing_follows_its_definition),
    TEST(a_long_strip_is_reduced_whole),
    TEST(each_orientation_is_turned_upright_before_the_crop),
    TEST(every_type_is_the_float_rounded),
    TEST(clear_pixels_lend_no_colour),
    TEST(a_frame_that_fails_spoils_no_other),
    TEST(a_wrong_tensor_is_refused),
    TEST(exif_gives_its_orientation_in_either_byte_order),
    {0},
};
