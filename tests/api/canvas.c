/* Allocates, paints and compares the tests' pixels. */
#include "canvas.h"

enum {
    ROW_ALIGNMENT = 64,
    WHITE = 65535, /* patterns are drawn at 16 bits and then scaled */
    PATCH = 24,    /* the side of a scene's patches; they straddle the blocks */
};

dctile_format format_of(uint32_t width, uint32_t height, uint32_t depth, dctile_layout layout) {
    return (dctile_format){.width = width, .height = height, .depth = depth, .layout = layout};
}

bool has_depth(dctile_layout layout, uint32_t depth) {
    if (layout == DCTILE_LAYOUT_NV12 || layout == DCTILE_LAYOUT_NV16)
        return depth == 8;
    if (layout == DCTILE_LAYOUT_P010 || layout == DCTILE_LAYOUT_P210)
        return depth >= 9 && depth <= 16;
    return layout > LAST_LAYOUT ? depth == 10 : depth >= 8 && depth <= 16;
}

uint32_t usual_depth(dctile_layout layout) {
    return has_depth(layout, 8) ? 8 : 10;
}

static size_t pitch_for(size_t row_bytes, padding spacing) {
    if (spacing == ALIGNED)
        return (row_bytes / ROW_ALIGNMENT + 1) * ROW_ALIGNMENT;
    return spacing == ODD ? (row_bytes + 2) | 1 : row_bytes;
}

canvas blank_batch(dctile_format format, size_t count, padding spacing) {
    canvas image = {.format = format, .count = count};
    assert_ok(dctile_describe(&format, &image.geometry));
    size_t starts[4] = {0};
    image.bytes = spacing == ODD;
    /* Plane by plane, so that each plane has a stride of its own. */
    for (uint32_t p = 0; p < image.geometry.planes; p++) {
        image.pixels.pitch[p] = pitch_for(image.geometry.row_bytes[p], spacing);
        image.pixels.stride[p] = pitch_for(image.pixels.pitch[p] * image.geometry.rows[p], spacing);
        starts[p] = image.bytes;
        image.bytes += count * image.pixels.stride[p];
    }
    image.memory = scratch(image.bytes);
    for (uint32_t p = 0; p < image.geometry.planes; p++)
        image.pixels.data[p] = image.memory + starts[p];
    return image;
}

canvas blank(dctile_format format) {
    return blank_batch(format, 1, PACKED);
}

canvas frame_of(const canvas *batch, size_t index) {
    canvas frame = *batch;
    frame.count = 1;
    for (uint32_t p = 0; p < frame.geometry.planes; p++)
        frame.pixels.data[p] = (uint8_t *)frame.pixels.data[p] + index * frame.pixels.stride[p];
    return frame;
}

dctile_pixels pixels_at(const canvas *image, void *memory) {
    dctile_pixels pixels = image->pixels;
    for (uint32_t p = 0; p < image->geometry.planes; p++)
        pixels.data[p] = (uint8_t *)memory + ((uint8_t *)pixels.data[p] - image->memory);
    return pixels;
}

dctile_picture picture_of(const canvas *image) {
    dctile_picture picture = dctile_picture_default();
    picture.format = image->format;
    for (uint32_t p = 0; p < image->geometry.planes; p++) {
        picture.output[p] = image->pixels.data[p];
        picture.pitch[p] = (ptrdiff_t)image->pixels.pitch[p];
    }
    return picture;
}

uint32_t peak(const canvas *image) {
    return (1U << image->format.depth) - 1;
}

uint8_t *sample_address(const canvas *image, uint32_t component, uint32_t x, uint32_t y) {
    const dctile_component *where = &image->geometry.component[component];
    const size_t along = where->offset + (size_t)x * where->step;
    return (uint8_t *)image->pixels.data[where->plane] + y * image->pixels.pitch[where->plane] +
           (image->geometry.sample_bytes == 4 ? along / 3 * 4 : along);
}

/* In a layout of words. */
static uint32_t bits_below(const canvas *image, uint32_t component, uint32_t x) {
    const dctile_component *where = &image->geometry.component[component];
    return (where->offset + x * where->step) % 3 * 10;
}

static uint32_t word_at(const uint8_t *bytes) {
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

uint32_t sample(const canvas *image, uint32_t component, uint32_t x, uint32_t y) {
    const uint8_t *bytes = sample_address(image, component, x, y);
    if (image->geometry.sample_bytes == 4)
        return word_at(bytes) >> bits_below(image, component, x) & 1023;
    uint32_t word = image->geometry.sample_bytes == 1 ? bytes[0] : bytes[0] | bytes[1] << 8;
    if (word & ~(peak(image) << image->geometry.shift))
        fail_because("component %u at (%u, %u) holds 0x%X, which has bits outside depth %u",
                     component, x, y, word, image->format.depth);
    return word >> image->geometry.shift;
}

void set_sample(const canvas *image, uint32_t component, uint32_t x, uint32_t y, uint32_t value) {
    uint8_t *bytes = sample_address(image, component, x, y);
    if (image->geometry.sample_bytes == 4)
        value = (word_at(bytes) & ~(1023U << bits_below(image, component, x))) |
                value << bits_below(image, component, x);
    for (uint32_t i = 0; i < image->geometry.sample_bytes; i++)
        bytes[i] = (uint8_t)(value << image->geometry.shift >> 8 * i);
}

/* Rises from 0 to `height` and falls again, once in `period`. */
static uint32_t wave(uint32_t position, uint32_t period, uint32_t height) {
    uint32_t phase = position % period;
    return 2 * (phase < period / 2 ? phase : period - phase) * height / period;
}

static uint32_t slopes_at(uint32_t c, uint32_t x, uint32_t y, uint32_t seed) {
    return WHITE / 10 + wave(2 * x + y + 37 * seed, 700, WHITE / 3) +
           wave((c % 2 ? x : y) + 90 * c, 260 + 40 * c, WHITE / 4);
}

static uint32_t scene_at(uint32_t c, uint32_t x, uint32_t y, uint32_t seed, uint32_t random) {
    uint32_t patch = (x + y / 5) / PATCH + 1000 * (y / PATCH) + 77777 * seed;
    uint32_t value = slopes_at(c, x, y, seed) + random % (WHITE / 100);
    switch (next_random(&patch) % 8) {
    case 0:
        return value + WHITE / (4 + c);
    case 1:
        return value + wave(x + 2 * y, 10, WHITE / 6);
    case 2:
        patch += x + PATCH * y;
        return value + next_random(&patch) % (WHITE / 8);
    default:
        return value;
    }
}

static uint32_t pattern_at(pattern kind, uint32_t c, uint32_t x, uint32_t y, uint32_t seed,
                           uint32_t random) {
    switch (kind) {
    case SCENE:
        return scene_at(c, x, y, seed, random);
    case SLOPES:
        return slopes_at(c, x, y, seed);
    case NOISE:
        return random & WHITE;
    case SPECKLE:
        return random % 2 * WHITE;
    case CHECKERS:
        /* Neighbouring components are opposite, which takes the chroma to its extremes. */
        return (x / (seed + 1) + y / (seed + 1) + c) % 2 * WHITE;
    default:
        return seed % 2 * WHITE;
    }
}

void paint(const canvas *image, pattern kind, uint32_t seed) {
    for (uint32_t i = 0; i < image->count; i++) {
        canvas frame = frame_of(image, i);
        uint32_t state = seed + i;
        for (uint32_t c = 0; c < frame.geometry.components; c++)
            FOR_SAMPLES (&frame, c, x, y) {
                uint32_t value = pattern_at(kind, c, x, y, seed + i, next_random(&state));
                set_sample(&frame, c, x, y, value >> (16 - frame.format.depth));
            }
    }
}

canvas painted(dctile_format format, pattern kind, uint32_t seed) {
    canvas image = blank(format);
    paint(&image, kind, seed);
    return image;
}

canvas scene(uint32_t width, uint32_t height, uint32_t depth, dctile_layout layout) {
    return painted(format_of(width, height, depth, layout), SCENE, 0);
}

canvas scenes(dctile_format format, size_t count, padding spacing) {
    canvas images = blank_batch(format, count, spacing);
    paint(&images, SCENE, 0);
    return images;
}

static void assert_comparable(const canvas *a, const canvas *b, uint32_t c) {
    assert_int_equal(a->format.depth, b->format.depth);
    assert_int_equal(a->geometry.component[c].width, b->geometry.component[c].width);
    assert_int_equal(a->geometry.component[c].height, b->geometry.component[c].height);
}

static double pooled_psnr(const canvas *a, const canvas *b, uint32_t first, uint32_t end) {
    double squares = 0, samples = 0;
    for (uint32_t c = first; c < end; c++) {
        assert_comparable(a, b, c);
        FOR_SAMPLES (a, c, x, y) {
            double error = (double)sample(a, c, x, y) - sample(b, c, x, y);
            squares += error * error;
            samples++;
        }
    }
    return squares == 0 ? INFINITY : 10 * log10(samples * peak(a) * peak(a) / squares);
}

double component_psnr(const canvas *a, const canvas *b, uint32_t component) {
    return pooled_psnr(a, b, component, component + 1);
}

double psnr(const canvas *a, const canvas *b) {
    assert_int_equal(a->geometry.components, b->geometry.components);
    return pooled_psnr(a, b, 0, a->geometry.components);
}

double least_psnr(const canvas *a, const canvas *b) {
    double least = INFINITY;
    for (uint32_t c = 0; c < a->geometry.components; c++)
        least = fmin(least, component_psnr(a, b, c));
    return least;
}

void assert_same_component(const canvas *actual, const canvas *expected, uint32_t component) {
    assert_comparable(actual, expected, component);
    FOR_SAMPLES (actual, component, x, y) {
        uint32_t is = sample(actual, component, x, y), wanted = sample(expected, component, x, y);
        if (is != wanted)
            fail_because("component %u at (%u, %u) is %u, not %u; its PSNR is %.2f dB", component,
                         x, y, is, wanted, component_psnr(actual, expected, component));
    }
}

/* A quick way to the usual answer. */
static bool have_same_rows(const canvas *a, const canvas *b) {
    if (memcmp(&a->format, &b->format, sizeof a->format) != 0)
        return false;
    for (uint32_t p = 0; p < a->geometry.planes; p++)
        for (uint32_t y = 0; y < a->geometry.rows[p]; y++)
            if (memcmp((uint8_t *)a->pixels.data[p] + y * a->pixels.pitch[p],
                       (uint8_t *)b->pixels.data[p] + y * b->pixels.pitch[p],
                       a->geometry.row_bytes[p]) != 0)
                return false;
    return true;
}

void assert_same_samples(const canvas *actual, const canvas *expected) {
    assert_int_equal(actual->count, expected->count);
    assert_int_equal(actual->geometry.components, expected->geometry.components);
    for (size_t i = 0; i < actual->count; i++) {
        canvas a = frame_of(actual, i), b = frame_of(expected, i);
        if (have_same_rows(&a, &b))
            continue;
        for (uint32_t c = 0; c < a.geometry.components; c++)
            assert_same_component(&a, &b, c);
    }
}

void assert_opaque(const canvas *image) {
    uint32_t alpha = image->geometry.components - 1;
    assert_true(image->geometry.shape.alpha);
    FOR_SAMPLES (image, alpha, x, y)
        assert_int_equal(sample(image, alpha, x, y), peak(image));
}

void assert_padding_untouched(const canvas *image) {
    size_t mark = held();
    canvas copy = *image;
    copy.memory = scratch_copy(image->memory, image->bytes);
    copy.pixels = pixels_at(image, copy.memory);
    for (size_t i = 0; i < copy.count; i++) {
        dctile_pixels pixels = frame_of(&copy, i).pixels;
        for (uint32_t p = 0; p < copy.geometry.planes; p++)
            for (uint32_t y = 0; y < copy.geometry.rows[p]; y++)
                memset((uint8_t *)pixels.data[p] + y * pixels.pitch[p], UNTOUCHED,
                       copy.geometry.row_bytes[p]);
    }
    assert_untouched(copy.memory, copy.bytes);
    release_to(mark);
}
