/* Neither max_memory nor the kind of host memory changes a result. */
#include "coding.h"

#define SUITE "memory"

/* Three slices. Only the middle one has noise, so threads must step down. */
static canvas patchy(dctile_layout layout) {
    const canvas image =
        painted(format_of(512 + 67, 2 * 704 + 3, usual_depth(layout), layout), FLAT, 0);
    uint32_t seed = 1;
    for (uint32_t c = 0; c < image.geometry.components; c++) {
        const dctile_component *part = &image.geometry.component[c];
        for (uint32_t y = 0; y < part->height; y += y / 32 == part->height * 3 / 4 / 32 ? 1 : 31)
            for (uint32_t x = 0; x < part->width; x++)
                set_sample(&image, c, x, y,
                           y < part->height / 2 ? x % 200 : next_random(&seed) % 256);
    }
    return image;
}

static void a_limit_changes_no_byte_and_no_sample(void) {
    static const struct {
        dctile_layout layout;
        dctile_sampling sampling;
        int effort, lossless;
        float psnr;
    } cases[] = {{DCTILE_LAYOUT_P010, DCTILE_SAMPLING_NATIVE, 2, 0, 0},
                 {DCTILE_LAYOUT_BGRA, DCTILE_SAMPLING_420, 3, 0, 0},
                 {DCTILE_LAYOUT_UYVY, DCTILE_SAMPLING_NATIVE, 2, 1, 0},
                 {DCTILE_LAYOUT_GRAY, DCTILE_SAMPLING_NATIVE, 1, 0, 45}};
    /* One thread; several at first, and then fewer; several; one again. */
    static const uint64_t limits[] = {1, 1 << 20, 8 << 20, 1};
    if (tested_backend != DCTILE_BACKEND_CPU)
        skip();
    dctile_context_options threaded = dctile_context_options_default();
    threaded.backend = DCTILE_BACKEND_CPU;
    threaded.threads = 3;
    for (size_t i = 0; i < COUNT(cases); i++) {
        if (is_left_out(i, COUNT(cases)))
            continue;
        const canvas image = patchy(cases[i].layout);
        dctile_encode_options options = dctile_encode_options_default();
        options.sampling = cases[i].sampling;
        options.effort = cases[i].effort;
        options.lossless = cases[i].lossless;
        options.psnr = cases[i].psnr;
        dctile_decode_options decoding = into_layout(cases[i].layout);
        const dctile_bytes frame = encode_on(tested, &image, &options);
        const canvas restored = decode_on(tested, frame, &decoding);
        dctile_context *context = NULL;
        for (size_t k = 0; k < COUNT(limits); k++) {
            /* A new context knows nothing of the frames' density. */
            context = k < 2 ? open_with(&threaded) : context;
            options.max_memory = decoding.max_memory = limits[k];
            note(CASE, "case %zu, limit %zu", i, k);
            assert_same_bytes(encode_on(context, &image, &options), frame);
            const canvas limited = decode_on(context, frame, &decoding);
            assert_memory_equal(limited.memory, restored.memory, restored.bytes);
        }
    }
}

static void host_memory_from_a_context_serves_every_context(void) {
    const canvas image = scene(40, 24, 8, DCTILE_LAYOUT_NV12);
    void *memory = &memory;
    assert_status(dctile_host_alloc(tested, 0, &memory), DCTILE_ERROR_ARGUMENT);
    assert_null(memory);
    assert_status(dctile_host_alloc(NULL, 1, &memory), DCTILE_ERROR_ARGUMENT);
    assert_status(dctile_host_alloc(tested, 1, NULL), DCTILE_ERROR_ARGUMENT);
    dctile_host_free(tested, NULL);

    assert_ok(dctile_host_alloc(tested, image.bytes, &memory));
    canvas moved = image;
    moved.pixels = pixels_at(&image, memcpy(memory, image.memory, image.bytes));
    assert_same_bytes(encode(&moved, NULL), encode_on(reference, &image, NULL));
    dctile_host_free(tested, memory);
}

const test memory_tests[] = {
    TEST(host_memory_from_a_context_serves_every_context),
    TEST(a_limit_changes_no_byte_and_no_sample),
    {0},
};
