/* The promises that are made for photographs. These tests need $DCTILE_CORPUS. */
#include "coding.h"
#include "floats.h"
#include "tools/io/pictures.h"

#include <stdlib.h>
#include <sys/stat.h>

#define SUITE "corpus"

enum {
    KODAK_IMAGES = 24,
    KODAK_WIDTH = 768,
    KODAK_HEIGHT = 512,
};

static canvas load(const char *name, size_t *file_size) {
    const char *corpus = getenv("DCTILE_CORPUS");
    if (!corpus || !*corpus)
        skip();
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", corpus, name);
    note(CASE, "picture: %s", name);
    picture file = {0};
    problem why;
    struct stat status;
    if (!picture_load(path, NULL, &file, &why))
        fail_because("%s", why.text);
    canvas image = blank(file.format);
    memcpy(image.memory, file.samples.data, image.bytes);
    picture_free(&file);
    assert_return_code(stat(path, &status), 0);
    if (file_size)
        *file_size = (size_t)status.st_size;
    return image;
}

static canvas kodak(int number, size_t *file_size) {
    char name[32];
    (void)snprintf(name, sizeof name, "kodak/%d.png", number);
    return load(name, file_size);
}

/* All of them on a GPU; elsewhere three, one of which is upright. */
#define FOR_KODAK(number)                                                                          \
    for (int(number) = 1; (number) <= KODAK_IMAGES; (number) += afforded == LARGE ? 1 : 9)

static void kodak_is_the_same_on_both_back_ends(void) {
    static const struct {
        float quality, least_psnr;
    } levels[] = {{30, 24}, {60, 27}, {90, 34}, {100, 50}};
    FOR_KODAK (number) {
        size_t mark = held();
        canvas image = kodak(number, NULL);
        for (size_t i = 0; i < COUNT(levels); i++) {
            dctile_encode_options options = at_quality(levels[i].quality);
            canvas result = round_trip(&image, &options);
            assert_at_least(psnr(&result, &image), levels[i].least_psnr);
        }
        release_to(mark);
    }
}

/* Copies an image into the mosaic, turning an upright one on its side. */
static void lay(const canvas *mosaic, const canvas *image, uint32_t left, uint32_t top) {
    bool upright = image->format.height > image->format.width;
    for (uint32_t y = 0; y < KODAK_HEIGHT && top + y < mosaic->format.height; y++)
        for (uint32_t x = 0; x < KODAK_WIDTH && left + x < mosaic->format.width; x++)
            memcpy(sample_address(mosaic, 0, left + x, top + y),
                   upright ? sample_address(image, 0, KODAK_HEIGHT - 1 - y, x)
                           : sample_address(image, 0, x, y),
                   3);
}

static void mosaics_of_1080p_4k_and_8k_are_the_same_on_both_back_ends(void) {
    canvas images[KODAK_IMAGES];
    for (int i = 0; i < KODAK_IMAGES; i++)
        images[i] = kodak(i + 1, NULL);
    for (uint32_t factor = 1; factor <= 4; factor *= 2) {
        size_t mark = held(), next = 0;
        canvas mosaic = blank(format_of(1920 * factor, 1080 * factor, 8, DCTILE_LAYOUT_RGB));
        for (uint32_t top = 0; top < mosaic.format.height; top += KODAK_HEIGHT)
            for (uint32_t left = 0; left < mosaic.format.width; left += KODAK_WIDTH)
                lay(&mosaic, &images[next++ % KODAK_IMAGES], left, top);
        canvas result = round_trip(&mosaic, NULL);
        assert_at_least(psnr(&result, &mosaic), 36);
        release_to(mark);
    }
}

static void lossless_kodak_is_at_most_80_percent_of_png(void) {
    dctile_encode_options options = losslessly();
    double ours = 0, png = 0;
    for (int number = 1; number <= KODAK_IMAGES; number++) {
        size_t mark = held(), file_size;
        canvas image = kodak(number, &file_size);
        dctile_bytes frame = encode_on(tested, &image, &options);
        canvas result = decode_on(tested, frame, NULL);
        assert_same_samples(&result, &image);
        ours += (double)frame.size;
        png += (double)file_size;
        release_to(mark);
    }
    assert_at_most(ours / png, 0.8);
}

/* Rate control takes several passes, which the reference is too slow to make on every picture. */
static dctile_bytes controlled(const canvas *image, const dctile_encode_options *options,
                               bool compared) {
    return compared ? encode(image, options) : encode_on(tested, image, options);
}

static void a_byte_limit_is_95_percent_used(void) {
    static const double bits_per_pixel[] = {0.15, 0.5, 1.2, 2.5, 4.5};
    FOR_KODAK (number) {
        size_t mark = held();
        canvas image = kodak(number, NULL);
        for (size_t i = 0; i < COUNT(bits_per_pixel); i++) {
            dctile_encode_options options = at_quality(100);
            options.effort = 1 + (int)((number / 2 + i) % 3);
            options.tune = (dctile_tune)((number + i) % 2);
            size_t top = encode_on(tested, &image, &options).size;
            options.max_bytes = (uint64_t)(bits_per_pixel[i] * KODAK_WIDTH * KODAK_HEIGHT / 8);
            size_t size = controlled(&image, &options, number == 1).size;
            assert_between(size, fmin((double)top, 0.95 * (double)options.max_bytes),
                           options.max_bytes);
        }
        release_to(mark);
    }
}

static void a_psnr_target_is_met_within_three_tenths_of_a_decibel(void) {
    static const float targets[] = {28, 35, 41.5F, 49};
    FOR_KODAK (number) {
        size_t mark = held();
        canvas image = kodak(number, NULL);
        for (size_t i = 0; i < COUNT(targets); i++) {
            dctile_encode_options options = dctile_encode_options_default();
            options.effort = 1 + (int)((number / 2 + i) % 3);
            options.tune = (dctile_tune)((number + i) % 2);
            options.psnr = targets[i];
            dctile_bytes frame = controlled(&image, &options, number == 1 && i == 1);
            canvas result = decode_on(tested, frame, NULL);
            assert_between(psnr(&result, &image), options.psnr, options.psnr + 0.3);
        }
        release_to(mark);
    }
}

static void every_step_of_quality_raises_size_and_psnr(void) {
    canvas image = kodak(23, NULL);
    double last_size = 0, last_psnr = 0;
    for (int quality = 0; quality <= 100; quality += afforded == LARGE ? 1 : 4) {
        size_t mark = held();
        dctile_encode_options options = at_quality((float)quality);
        dctile_bytes frame = encode_on(tested, &image, &options);
        canvas result = decode_on(tested, frame, NULL);
        double decibels = psnr(&result, &image);
        assert_at_least(frame.size, last_size);
        assert_at_least(decibels, last_psnr);
        last_size = (double)frame.size;
        last_psnr = decibels;
        release_to(mark);
    }
}

static void ten_generations_lose_at_most_a_decibel(void) {
    canvas image = kodak(5, NULL), copy = image;
    double first = 0;
    for (int generation = 1; generation <= 10; generation++) {
        copy = decode_on(tested, encode_on(tested, &copy, NULL), NULL);
        if (generation == 1)
            first = psnr(&copy, &image);
    }
    assert_at_least(psnr(&copy, &image), first - 1);
}

/* The steps and the result are those of NVIDIA's dct8x8 sample. */
static void barbara_quantised_through_the_transform_gives_32_777_db(void) {
    static const float steps[8][8] = {
        {32, 33, 51, 81, 66, 39, 34, 17}, {33, 36, 48, 47, 28, 23, 12, 12},
        {51, 48, 47, 28, 23, 12, 12, 12}, {81, 47, 28, 23, 12, 12, 12, 12},
        {66, 28, 23, 12, 12, 12, 12, 12}, {39, 23, 12, 12, 12, 12, 12, 12},
        {34, 12, 12, 12, 12, 12, 12, 12}, {17, 12, 12, 12, 12, 12, 12, 12},
    };
    canvas image = load("barbara.png", NULL), result = blank(image.format);
    planes samples = blank_planes(image.format.width, image.format.height, 1, 0);
    FOR_SAMPLES (&image, 0, x, y)
        *value_at(&samples, 0, x, y) = (float)sample(&image, 0, x, y) - 128;
    dctile_transform_options options = transform_of(&samples, 8);
    planes levels = transformed(&options, &samples);
    FOR_VALUES (&levels, p, x, y)
        *value_at(&levels, p, x, y) = roundf(*value_at(&levels, p, x, y) / steps[y % 8][x % 8]);
    options.inverse = 1;
    options.weights = &steps[0][0];
    samples = transformed(&options, &levels);
    FOR_SAMPLES (&result, 0, x, y) {
        float value = roundf(*value_at(&samples, 0, x, y) + 128);
        set_sample(&result, 0, x, y, (uint32_t)fminf(fmaxf(value, 0), 255));
    }
    assert_near(psnr(&result, &image), 32.777, 0.0005);
}

const test corpus_tests[] = {
    TEST_FROM(MEDIUM, kodak_is_the_same_on_both_back_ends),
    TEST_FROM(LARGE, mosaics_of_1080p_4k_and_8k_are_the_same_on_both_back_ends),
    TEST_FROM(MEDIUM, lossless_kodak_is_at_most_80_percent_of_png),
    TEST_FROM(MEDIUM, a_byte_limit_is_95_percent_used),
    TEST_FROM(MEDIUM, a_psnr_target_is_met_within_three_tenths_of_a_decibel),
    TEST_FROM(MEDIUM, every_step_of_quality_raises_size_and_psnr),
    TEST_FROM(MEDIUM, ten_generations_lose_at_most_a_decibel),
    TEST(barbara_quantised_through_the_transform_gives_32_777_db),
    {0},
};
