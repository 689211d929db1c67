/* dctile_read_tiles(): every tile once, with its blocks and its bits. */
#include "coding.h"

#define SUITE "tiles"

enum {
    MOST_TILES = 512,
    SIDE = DCTILE_TILE_SIDE,
};

typedef struct tile_list {
    dctile_status status;
    size_t count;
    uint64_t bits;
    dctile_tile tile[MOST_TILES];
} tile_list;

static void keep_tile(const dctile_tile *tile, void *user) {
    tile_list *list = user;
    assert_int_equal(tile->struct_size, sizeof *tile);
    assert_at_most(list->count, MOST_TILES - 1);
    list->tile[list->count++] = *tile;
    list->bits += tile->bits;
}

static const tile_list *tiles_of(dctile_bytes frame) {
    tile_list *list = memset(scratch(sizeof *list), 0, sizeof *list);
    list->status = dctile_read_tiles(frame.data, frame.size, keep_tile, list);
    return list;
}

static const tile_list *coded_tiles(const canvas *image, dctile_encode_options options) {
    const tile_list *list = tiles_of(encode_on(reference, image, &options));
    assert_ok(list->status);
    return list;
}

static void tiles_cover_each_plane_in_order(void) {
    const canvas image = scene(71, 37, 10, DCTILE_LAYOUT_YUVA420);
    dctile_encode_options options = at_quality(80);
    options.blocks = 8 | 16 | 32; /* and so no direct tiles */
    const tile_list *list = coded_tiles(&image, options);
    const dctile_tile *tile = list->tile;
    for (uint32_t p = 0; p < image.geometry.components; p++) {
        const dctile_component *plane = &image.geometry.component[p];
        for (uint32_t y = 0; y < plane->height; y += SIDE)
            for (uint32_t x = 0; x < plane->width; x += SIDE, tile++) {
                const dctile_region area = {x, y, (uint32_t)fmin(plane->width - x, SIDE),
                                            (uint32_t)fmin(plane->height - y, SIDE)};
                assert_int_equal(tile->plane, p);
                assert_memory_equal(&tile->area, &area, sizeof area);
                assert_int_equal(tile->block[0] == 0, p == 3); /* alpha is lossless */
            }
    }
    assert_int_equal(list->count, tile - list->tile);
}

static void blocks_are_those_that_were_allowed(void) {
    const canvas image = scene(64, 40, 8, DCTILE_LAYOUT_RGB);
    for (unsigned side = 0; side <= SIDE; side += side ? side : 8) {
        dctile_encode_options options = side ? at_quality(80) : losslessly();
        options.blocks = side;
        const tile_list *list = coded_tiles(&image, options);
        for (size_t i = 0; i < 4 * list->count; i++)
            assert_int_equal(list->tile[i / 4].block[i % 4], side);
    }
}

static void detail_draws_small_blocks_and_bits_to_its_own_quarter(void) {
    const dctile_format format = format_of(2 * SIDE, SIDE, 8, DCTILE_LAYOUT_GRAY);
    dctile_encode_options options = at_quality(80);
    options.blocks = 8 | 16 | 32;
    options.effort = 3;
    for (uint32_t quarter = 0; quarter < 4; quarter++) {
        const canvas image = painted(format, FLAT, 0);
        uint32_t seed = 1;
        for (uint32_t i = 0; i < 64; i++)
            set_sample(&image, 0, SIDE + quarter % 2 * 16 + i % 8, quarter / 2 * 16 + i / 8,
                       next_random(&seed) % 256);
        const dctile_tile *tile = coded_tiles(&image, options)->tile;
        for (uint32_t i = 0; i < 4; i++) {
            assert_int_equal(tile[0].block[i], 32);
            assert_int_equal(tile[1].block[i], i == quarter ? 8 : 16);
        }
        assert_at_least(tile[1].bits, 5.0 * tile[0].bits);
    }
}

/* What is left over is the header, and a directory, code tables and indexes for the one slice. */
static void bits_add_up_to_nearly_the_frame(void) {
    const dctile_format format = format_of(192, 128, 8, DCTILE_LAYOUT_RGB);
    for (int i = 0; i < 8; i++) {
        const canvas image = painted(format, i & 1 ? NOISE : SCENE, 0);
        dctile_encode_options options = i & 2 ? losslessly() : at_quality(95);
        options.pack = i & 4 ? DCTILE_PACK_ZLIB : DCTILE_PACK_HUFFMAN;
        if (is_left_out((size_t)i, 3))
            continue;
        note(CASE, "case %d", i);
        const dctile_bytes frame = encode_on(reference, &image, &options);
        const double size = (double)frame.size;
        assert_between((double)tiles_of(frame)->bits / 8, 0.99 * size - 600, size - 60);
    }
}

static void damage_costs_only_its_slice(void) {
    const canvas image = scene(40, 1024 + 40, 8, DCTILE_LAYOUT_GRAY);
    const dctile_bytes frame = encode_on(reference, &image, NULL);
    const tile_list *whole = tiles_of(frame);
    const size_t in_last = 4;
    size_t header_size;
    assert_ok(dctile_peek(frame.data, frame.size, &header_size, NULL));

    const tile_list *last = tiles_of(with_flipped_bit(frame, 8 * header_size));
    assert_status(last->status, DCTILE_ERROR_CHECKSUM);
    assert_int_equal(last->count, in_last);
    for (size_t i = 0; i < in_last; i++)
        assert_int_equal(last->tile[i].bits, whole->tile[whole->count - in_last + i].bits);

    const tile_list *first =
        tiles_of((dctile_bytes){scratch_copy(frame.data, frame.size - 1), frame.size - 1});
    assert_status(first->status, DCTILE_ERROR_TRUNCATED);
    assert_int_equal(first->count, whole->count - in_last);

    assert_status(tiles_of(with_flipped_bit(frame, 0))->status, DCTILE_ERROR_NOT_DCTILE);
    assert_status(tiles_of((dctile_bytes){NULL, 1})->status, DCTILE_ERROR_ARGUMENT);
    assert_status(dctile_read_tiles(frame.data, frame.size, NULL, NULL), DCTILE_ERROR_ARGUMENT);
}

const test tile_tests[] = {
    TEST(tiles_cover_each_plane_in_order),
    TEST(blocks_are_those_that_were_allowed),
    TEST(detail_draws_small_blocks_and_bits_to_its_own_quarter),
    TEST(bits_add_up_to_nearly_the_frame),
    TEST(damage_costs_only_its_slice),
    {0},
};
