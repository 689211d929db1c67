/* A program built with release 1.0.0's header, and run with this library. Each of its structs has
 * that release's size, and is followed by bytes that the library must neither obey nor change. */
#include "1.0.0/dctile.h"

#include <err.h>
#include <stdlib.h>

#define CHECK(holds) ((holds) ? (void)0 : errx(EXIT_FAILURE, "line %d: %s", __LINE__, #holds))

/* Declares name.own, with its default values. */
#define GUARDED(type, name)                                                                        \
    struct {                                                                                       \
        type own;                                                                                  \
        uint8_t after[GUARD];                                                                      \
    }(name) = {.own = type##_default()};                                                           \
    memset((name).after, UINT8_MAX, GUARD)

enum {
    GUARD = 256,
    WIDTH = 48,
    HEIGHT = 20,
    ROOM = 1 << 15,
};

static void count_tile(const dctile_tile *tile, void *count) {
    *(int *)count += tile->struct_size >= sizeof *tile && tile->plane == 0;
}

int main(void) {
    static uint8_t rgb[HEIGHT][WIDTH][3], restored[HEIGHT][WIDTH][3], bytes[ROOM];
    for (size_t i = 0; i < (size_t)HEIGHT * WIDTH * 3; i++)
        ((uint8_t *)rgb)[i] = (uint8_t)(i * i / 97);
    dctile_context *context;
    GUARDED(dctile_context_options, opening);
    CHECK(dctile_open(&opening.own, &context) == DCTILE_OK);

    const dctile_format format = {WIDTH, HEIGHT, 8, DCTILE_LAYOUT_RGB};
    dctile_pixels pixels = {.data = {rgb}, .pitch = {sizeof *rgb}};
    dctile_result result;
    GUARDED(dctile_encode_options, encoding);
    encoding.own.lossless = 1;
    encoding.own.metadata.transfer = 13;
    CHECK(dctile_encode_setup(context, &format, &encoding.own, 1) == DCTILE_OK);
    CHECK(dctile_encode(context, &pixels, NULL, 1, bytes, ROOM, &result) == DCTILE_OK);

    const dctile_bytes frame = {bytes, result.size};
    int tiles = 0;
    GUARDED(dctile_info, info);
    CHECK(dctile_read_info(frame.data, frame.size, &info.own) == DCTILE_OK);
    CHECK(info.own.lossless && info.own.metadata.transfer == 13 && info.own.format.width == WIDTH);
    CHECK(info.after[0] == UINT8_MAX && memcmp(info.after, info.after + 1, GUARD - 1) == 0);
    CHECK(dctile_read_tiles(frame.data, frame.size, count_tile, &tiles) == DCTILE_OK && tiles == 2);

    GUARDED(dctile_decode_options, decoding);
    pixels.data[0] = restored;
    CHECK(dctile_decode(context, &frame, 1, &decoding.own, &pixels, NULL) == DCTILE_OK);
    CHECK(memcmp(rgb, restored, sizeof rgb) == 0);

    float samples[8][8] = {{8}};
    const dctile_floats plane = {*samples, sizeof *samples, sizeof samples};
    GUARDED(dctile_transform_options, transforming);
    transforming.own.width = transforming.own.height = 8;
    CHECK(dctile_transform(context, &transforming.own, &plane, &plane) == DCTILE_OK);
    CHECK(samples[0][0] == 1);
    dctile_close(context);
    return EXIT_SUCCESS;
}
