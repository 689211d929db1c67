/* The loader, through gdk-pixbuf's own calls. desktop.sh registers it and runs this. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gdk-pixbuf/gdk-pixbuf.h>
#include <gio/gio.h>
#include <stdlib.h>
#include <unistd.h>

#include "dctile.h"

#define PATH "test.dcti"

static dctile_context *context;

static dctile_picture describe(uint32_t width, uint32_t height, uint32_t depth,
                               dctile_layout layout) {
    dctile_picture picture = dctile_picture_default();
    picture.format = (dctile_format){width, height, depth, layout};
    return picture;
}

/* Codes the samples without loss, and leaves the frame in PATH too. */
static GBytes *save(dctile_picture picture, const void *samples) {
    dctile_encode_options options = dctile_encode_options_default();
    options.lossless = 1;
    dctile_place_picture(&picture, (void *)samples);
    dctile_buffer output;
    dctile_result result;
    assert_int_equal(dctile_picture_bound(&picture, &options, &output.capacity), DCTILE_OK);
    output.data = g_malloc(output.capacity);
    assert_int_equal(dctile_encode_pictures(context, &picture, 1, &options, &output, &result),
                     DCTILE_OK);
    assert_true(g_file_set_contents(PATH, output.data, (gssize)result.size, NULL));
    return g_bytes_new_take(output.data, result.size);
}

static GBytes *save_noise(dctile_picture picture) {
    const size_t size = dctile_place_picture(&picture, NULL);
    g_autofree uint8_t *samples = g_malloc(size);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < size; i++)
        samples[i] = g_rand_int(random);
    return save(picture, samples);
}

static GdkPixbuf *load(const char *path) {
    GError *error = NULL;
    GdkPixbuf *pixbuf = gdk_pixbuf_new_from_file(path, &error);
    assert_string_equal(error ? error->message : "", "");
    return pixbuf;
}

static GdkPixbuf *shown(dctile_picture picture, const void *samples) {
    g_bytes_unref(save(picture, samples));
    return load(PATH);
}

static void assert_size(GdkPixbuf *pixbuf, int width, int height) {
    assert_non_null(pixbuf);
    assert_int_equal(gdk_pixbuf_get_width(pixbuf), width);
    assert_int_equal(gdk_pixbuf_get_height(pixbuf), height);
}

/* The pixbuf holds just what the library decodes at this scale. */
static void assert_decoded(GdkPixbuf *pixbuf, GBytes *coded, uint32_t scale) {
    const dctile_bytes frame = {g_bytes_get_data(coded, NULL), g_bytes_get_size(coded)};
    dctile_info info = dctile_info_default();
    assert_int_equal(dctile_read_info(frame.data, frame.size, &info), DCTILE_OK);
    dctile_decode_options options = dctile_decode_options_default();
    options.layout = info.shape.alpha ? DCTILE_LAYOUT_RGBA : DCTILE_LAYOUT_RGB;
    options.depth = 8;
    options.scale = scale;
    dctile_picture picture = dctile_picture_default();
    assert_int_equal(dctile_read_picture(frame.data, frame.size, &options, &picture), DCTILE_OK);
    g_autofree uint8_t *samples = g_malloc(dctile_place_picture(&picture, NULL));
    dctile_place_picture(&picture, samples);
    assert_int_equal(dctile_decode_pictures(context, &frame, 1, &options, &picture, NULL),
                     DCTILE_OK);
    assert_size(pixbuf, (int)picture.format.width, (int)picture.format.height);
    assert_int_equal(gdk_pixbuf_get_has_alpha(pixbuf), info.shape.alpha);
    for (size_t y = 0; y < picture.format.height; y++)
        assert_memory_equal(gdk_pixbuf_read_pixels(pixbuf) + y * gdk_pixbuf_get_rowstride(pixbuf),
                            samples + y * picture.pitch[0], picture.pitch[0]);
}

/* Shows one row of samples, and expects these bytes, give or take 1. */
static void assert_shown(dctile_picture picture, const void *samples, const uint8_t *bytes) {
    g_autoptr(GdkPixbuf) pixbuf = shown(picture, samples);
    for (size_t i = 0; i < picture.format.width * gdk_pixbuf_get_n_channels(pixbuf); i++)
        assert_in_range(gdk_pixbuf_read_pixels(pixbuf)[i], MAX(bytes[i] - 1, 0), bytes[i] + 1);
}
#define GREY(level) level, level, level
#define WORDS(...) ((const uint16_t[]){__VA_ARGS__})
#define BYTES(...) ((const uint8_t[]){__VA_ARGS__})

/* Both the call that takes a file and the one that feeds it in pieces fail with this text. */
static void assert_refused(const char *path, int code, const char *text) {
    for (int in_pieces = 0; in_pieces < 2; in_pieces++) {
        g_autoptr(GError) error = NULL;
        assert_null(in_pieces ? gdk_pixbuf_new_from_file_at_size(path, 16, 16, &error)
                              : gdk_pixbuf_new_from_file(path, &error));
        assert_true(g_error_matches(error, GDK_PIXBUF_ERROR, code));
        assert_non_null(strstr(error->message, text));
    }
}

static void assert_type(const char *name, const void *data, size_t size, const char *expected) {
    g_autofree char *type = g_content_type_guess(name, data, size, NULL);
    assert_string_equal(type, expected);
}

static void the_type_is_known_by_name_and_by_content(G_GNUC_UNUSED void **state) {
    g_autoptr(GBytes) frame = save_noise(describe(8, 8, 8, DCTILE_LAYOUT_RGB));
    assert_type("a.dcti", NULL, 0, "image/x-dctile");
    assert_type(NULL, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame), "image/x-dctile");
    assert_type(NULL, "DCTI is a tag\n", 14, "text/plain");
}

static void every_sampling_is_shown(G_GNUC_UNUSED void **state) {
    static const dctile_layout layouts[] = {
        DCTILE_LAYOUT_GRAY,   DCTILE_LAYOUT_GRAY_ALPHA, DCTILE_LAYOUT_RGB,    DCTILE_LAYOUT_RGBA,
        DCTILE_LAYOUT_YUV420, DCTILE_LAYOUT_YUV422,     DCTILE_LAYOUT_YUVA444};
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        for (uint32_t depth = 8; depth <= 16; depth += 8) {
            dctile_picture picture = describe(37, 21, depth, layouts[i]);
            picture.metadata.transfer = 1; /* BT.709, so that deep grey is no measurement */
            g_autoptr(GBytes) frame = save_noise(picture);
            g_autoptr(GdkPixbuf) pixbuf = load(PATH);
            assert_decoded(pixbuf, frame, 1);
        }
}

static void count_signal(int *count) {
    ++*count;
}

static void bytes_may_arrive_one_by_one(G_GNUC_UNUSED void **state) {
    g_autoptr(GBytes) frame = save_noise(describe(50, 40, 8, DCTILE_LAYOUT_RGBA));
    const guchar *data = g_bytes_get_data(frame, NULL);
    g_autoptr(GdkPixbufLoader) loader =
        gdk_pixbuf_loader_new_with_mime_type("image/x-dctile", NULL);
    int sized = 0, updated = 0;
    g_signal_connect_swapped(loader, "size-prepared", G_CALLBACK(count_signal), &sized);
    g_signal_connect_swapped(loader, "area-updated", G_CALLBACK(count_signal), &updated);
    for (size_t i = 0; i < g_bytes_get_size(frame); i++) {
        assert_true(i < 1000 || sized == 1);
        assert_true(gdk_pixbuf_loader_write(loader, data + i, 1, NULL));
    }
    assert_int_equal(updated, 1);
    assert_true(gdk_pixbuf_loader_close(loader, NULL));
    assert_decoded(gdk_pixbuf_loader_get_pixbuf(loader), frame, 1);
}

static void thumbnails_are_decoded_small(G_GNUC_UNUSED void **state) {
    g_autoptr(GBytes) frame = save_noise(describe(256, 128, 8, DCTILE_LAYOUT_RGB));
    for (int scale = 1; scale <= 8; scale *= 2) {
        g_autoptr(GdkPixbuf) pixbuf = gdk_pixbuf_new_from_file_at_size(PATH, 256 / scale, -1, NULL);
        assert_decoded(pixbuf, frame, scale);
    }
    for (int width = 2; width < 1000; width *= 7) {
        g_autoptr(GdkPixbuf) pixbuf = gdk_pixbuf_new_from_file_at_size(PATH, width, -1, NULL);
        assert_size(pixbuf, width, width / 2);
        assert_string_equal(gdk_pixbuf_get_option(pixbuf, "original-width"), "256");
    }
}

static size_t bytes_read_so_far(void) {
    g_autofree char *counts = NULL;
    assert_true(g_file_get_contents("/proc/self/io", &counts, NULL, NULL));
    return strtoull(counts + strlen("rchar:"), NULL, 10);
}

static void only_the_first_frame_of_a_clip_is_read(G_GNUC_UNUSED void **state) {
    g_autoptr(GBytes) frame = save_noise(describe(64, 64, 8, DCTILE_LAYOUT_RGB));
    assert_int_equal(truncate(PATH, 64 << 20), 0);
    const size_t before = bytes_read_so_far();
    g_autoptr(GdkPixbuf) whole = load(PATH);
    g_autoptr(GdkPixbuf) small = gdk_pixbuf_new_from_file_at_size(PATH, 32, 32, NULL);
    assert_in_range(bytes_read_so_far() - before, 2 * g_bytes_get_size(frame), 1 << 20);
    assert_decoded(whole, frame, 1);
    assert_decoded(small, frame, 2);
}

static void the_size_needs_only_the_header(G_GNUC_UNUSED void **state) {
    g_bytes_unref(save_noise(describe(300, 200, 8, DCTILE_LAYOUT_RGB)));
    assert_int_equal(truncate(PATH, 200), 0);
    int width, height;
    assert_non_null(gdk_pixbuf_get_file_info(PATH, &width, &height));
    assert_int_equal(width, 300);
    assert_int_equal(height, 200);
}

static void pixels_are_made_square(G_GNUC_UNUSED void **state) {
    static const struct {
        dctile_ratio aspect;
        int width, height;
    } cases[] = {{{4, 3}, 40, 20}, {{1, 2}, 30, 40}, {{UINT32_MAX, 1}, 30, 20}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        dctile_picture picture = describe(30, 20, 8, DCTILE_LAYOUT_YUV420);
        picture.metadata.aspect = cases[i].aspect;
        g_bytes_unref(save_noise(picture));
        g_autoptr(GdkPixbuf) pixbuf = load(PATH);
        assert_size(pixbuf, cases[i].width, cases[i].height);
    }
}

static void the_profile_and_the_orientation_are_options(G_GNUC_UNUSED void **state) {
    static const uint8_t exif[] = "MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0\0\0\0";
    static const uint8_t icc[] = "a head, and thenRGB ";
    dctile_picture picture = describe(16, 8, 8, DCTILE_LAYOUT_RGB);
    picture.metadata.exif = (dctile_bytes){exif, sizeof exif};
    picture.metadata.icc = (dctile_bytes){icc, sizeof icc};
    picture.metadata.primaries = 12; /* the profile stands for them */
    g_autoptr(GBytes) frame = save_noise(picture);
    g_autoptr(GdkPixbuf) pixbuf = gdk_pixbuf_new_from_file_at_size(PATH, 8, 8, NULL);
    assert_decoded(pixbuf, frame, 2);
    g_autofree char *expected = g_base64_encode(icc, sizeof icc);
    assert_string_equal(gdk_pixbuf_get_option(pixbuf, "icc-profile"), expected);
    g_autoptr(GdkPixbuf) upright = gdk_pixbuf_apply_embedded_orientation(pixbuf);
    assert_size(upright, 4, 8);

    picture.metadata.transfer = 16; /* PQ is converted, after which the profile is wrong */
    g_bytes_unref(save_noise(picture));
    g_autoptr(GdkPixbuf) converted = load(PATH);
    assert_null(gdk_pixbuf_get_option(converted, "icc-profile"));
}

static void a_limited_range_is_stretched(G_GNUC_UNUSED void **state) {
    dctile_picture picture = describe(2, 1, 8, DCTILE_LAYOUT_RGB);
    picture.metadata.range = DCTILE_RANGE_LIMITED;
    assert_shown(picture, BYTES(GREY(16), GREY(235)), BYTES(GREY(0), GREY(255)));
}

static void measurements_fill_the_range(G_GNUC_UNUSED void **state) {
    dctile_picture picture = describe(3, 1, 16, DCTILE_LAYOUT_GRAY);
    assert_shown(picture, WORDS(1000, 2000, 4000), BYTES(GREY(64), GREY(128), GREY(255)));
    assert_shown(picture, WORDS(0, 16448, 32896), BYTES(GREY(0), GREY(64), GREY(128)));
    assert_shown(picture, WORDS(0, 0, 0), BYTES(GREY(0), GREY(0), GREY(0)));
    picture.is_signed = 1;
    assert_shown(picture, WORDS(31768, 32768, 35768), BYTES(GREY(0), GREY(64), GREY(255)));
    assert_shown(picture, WORDS(GREY(32768)), BYTES(GREY(128), GREY(128), GREY(128)));
}

/* The signals are ITU-R BT.2408's for 26 and 203 cd/m^2, and that for 1000. The first is below the
 * knee, so it is sRGB's byte for 26 / 203. */
static void hdr_is_brought_into_the_range_of_srgb(G_GNUC_UNUSED void **state) {
    dctile_picture picture = describe(3, 1, 16, DCTILE_LAYOUT_GRAY);
    const uint8_t expected[] = {GREY(100), GREY(225), GREY(255)};
    const uint16_t pq[] = {24905, 38056, 49271};
    picture.metadata.transfer = 18;
    assert_shown(picture, WORDS(24773, 49151, 65535), expected);
    picture.metadata.transfer = 16;
    assert_shown(picture, pq, expected);
    picture.hdr.max_content = 203 * 10000;
    assert_shown(picture, pq, BYTES(GREY(100), GREY(255), GREY(255)));
}

static void linear_light_and_wide_primaries_become_srgb(G_GNUC_UNUSED void **state) {
    dctile_picture picture = describe(1, 1, 16, DCTILE_LAYOUT_RGBA);
    picture.metadata.transfer = 8;
    assert_shown(picture, WORDS(0, 14146, 65535, 16448), BYTES(0, 128, 255, 64));
    /* sRGB's red, in BT.2020 by ITU-R BT.2087, and then in Display P3. */
    picture.metadata.primaries = 9;
    assert_shown(picture, WORDS(41117, 4528, 1075, 65535), BYTES(255, 0, 0, 255));
    picture.metadata.primaries = 12;
    picture.metadata.transfer = 13;
    assert_shown(picture, WORDS(60128, 13126, 9081, 65535), BYTES(255, 0, 0, 255));
}

static void bad_files_get_the_librarys_message(G_GNUC_UNUSED void **state) {
    /* gdk-pixbuf holds back a file of under 4 kB until it is closed. */
    for (uint32_t side = 8; side <= 64; side *= 8) {
        size_t size;
        g_autofree char *data =
            g_bytes_unref_to_data(save_noise(describe(side, side, 8, DCTILE_LAYOUT_RGB)), &size);
        const size_t cuts[] = {8, 20, size - 1};
        for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
            assert_true(g_file_set_contents(PATH, data, (gssize)cuts[i], NULL));
            assert_refused(PATH, GDK_PIXBUF_ERROR_CORRUPT_IMAGE,
                           dctile_status_text(DCTILE_ERROR_TRUNCATED));
        }
        data[size - 30] ^= 1;
        assert_true(g_file_set_contents(PATH, data, (gssize)size, NULL));
        assert_refused(PATH, GDK_PIXBUF_ERROR_CORRUPT_IMAGE,
                       dctile_status_text(DCTILE_ERROR_CHECKSUM));
    }
    g_autofree char *newer =
        g_build_filename(getenv("DCTILE_SOURCE"), "data/vectors/bad/newer-version.dcti", NULL);
    assert_refused(newer, GDK_PIXBUF_ERROR_UNSUPPORTED_OPERATION,
                   dctile_status_text(DCTILE_ERROR_VERSION));
}

static void what_is_too_large_to_show_is_refused(G_GNUC_UNUSED void **state) {
    /* 29 megapixels, which its aspect makes 16 times as many. */
    dctile_picture picture = describe(5400, 5400, 8, DCTILE_LAYOUT_GRAY);
    picture.metadata.aspect = (dctile_ratio){16, 1};
    g_autofree void *black = g_malloc0(dctile_place_picture(&picture, NULL));
    g_bytes_unref(save(picture, black));
    g_autoptr(GError) error = NULL;
    assert_null(gdk_pixbuf_new_from_file(PATH, &error));
    assert_true(g_error_matches(error, GDK_PIXBUF_ERROR, GDK_PIXBUF_ERROR_INSUFFICIENT_MEMORY));
    assert_non_null(strstr(error->message, "5400x5400 pixels would take more than 1024 MiB"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_type_is_known_by_name_and_by_content),
        cmocka_unit_test(every_sampling_is_shown),
        cmocka_unit_test(bytes_may_arrive_one_by_one),
        cmocka_unit_test(thumbnails_are_decoded_small),
        cmocka_unit_test(only_the_first_frame_of_a_clip_is_read),
        cmocka_unit_test(the_size_needs_only_the_header),
        cmocka_unit_test(pixels_are_made_square),
        cmocka_unit_test(the_profile_and_the_orientation_are_options),
        cmocka_unit_test(a_limited_range_is_stretched),
        cmocka_unit_test(measurements_fill_the_range),
        cmocka_unit_test(hdr_is_brought_into_the_range_of_srgb),
        cmocka_unit_test(linear_light_and_wide_primaries_become_srgb),
        cmocka_unit_test(bad_files_get_the_librarys_message),
        cmocka_unit_test(what_is_too_large_to_show_is_refused),
    };
    dctile_context_options on_cpu = dctile_context_options_default();
    on_cpu.backend = DCTILE_BACKEND_CPU;
    if (dctile_open(&on_cpu, &context) != DCTILE_OK)
        return EXIT_FAILURE;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    dctile_close(context);
    return failures;
}
