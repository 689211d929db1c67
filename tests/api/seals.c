/* Slices know their frame and their place, are found when they move, and can be left unwritten. */
#include "coding.h"

#define SUITE "seals"

enum {
    WIDTH = 24,
    ROWS = DCTILE_SLICE_STEP,
    SLICES = 4,
    LENGTH_BYTES = 4,
};

typedef struct sliced {
    dctile_bytes frame;
    size_t at[SLICES + 1]; /* where each slice begins */
} sliced;

static sliced in_slices(dctile_layout layout, dctile_pack pack, pattern kind, uint32_t seed) {
    const canvas image = painted(format_of(WIDTH, SLICES * ROWS, 8, layout), kind, seed);
    dctile_encode_options options = at_quality(80);
    options.slice_rows = ROWS;
    options.pack = pack;
    sliced made = {encode_on(reference, &image, &options), {0}};
    assert_int_equal(info_of(made.frame).slices, SLICES);
    assert_ok(dctile_peek(made.frame.data, made.frame.size, made.at, NULL));
    /* The header ends with the lengths, as many seals, and its CRC. */
    const uint8_t *length = made.frame.data + made.at[0] - (2 * SLICES + 1) * LENGTH_BYTES;
    for (int s = 0; s < SLICES; s++, length += LENGTH_BYTES)
        made.at[s + 1] = made.at[s] + length[0] + 256U * length[1];
    return made;
}

/* The frame's bytes from each even cut to the next, up to a 0. */
static dctile_bytes spliced(dctile_bytes frame, const size_t *cuts) {
    uint8_t *data = scratch(2 * frame.size), *end = data;
    for (; cuts[1]; cuts += 2)
        end = mempcpy(end, frame.data + cuts[0], cuts[1] - cuts[0]);
    return (dctile_bytes){scratch_copy(data, (size_t)(end - data)), (size_t)(end - data)};
}

static decoded concealed(dctile_bytes frame) {
    dctile_decode_options options = dctile_decode_options_default();
    options.conceal = 1;
    return try_decode(&frame, 1, &options, info_of(frame).format);
}

static void the_header_alone_says_where_the_slices_lie(void) {
    const sliced given = in_slices(DCTILE_LAYOUT_YUV420, DCTILE_PACK_HUFFMAN, SCENE, 1);
    const size_t size = given.at[0];
    const uint8_t *header = scratch_copy(given.frame.data, size);
    uint64_t offsets[SLICES + 2] = {0};
    assert_status(dctile_locate_slices(header, size, offsets, SLICES), DCTILE_ERROR_BUFFER);
    assert_status(dctile_locate_slices(header, size - 1, offsets, SLICES + 1),
                  DCTILE_ERROR_TRUNCATED);
    assert_status(
        dctile_locate_slices(with_flipped_bit(given.frame, 8 * 17).data, size, offsets, SLICES + 1),
        DCTILE_ERROR_CHECKSUM);
    assert_status(dctile_locate_slices(NULL, size, offsets, SLICES + 1), DCTILE_ERROR_ARGUMENT);
    assert_status(dctile_locate_slices(header, size, NULL, SLICES + 1), DCTILE_ERROR_ARGUMENT);
    assert_int_equal(offsets[0], 0);

    assert_ok(dctile_locate_slices(header, size, offsets, SLICES + 1));
    for (int s = 0; s <= SLICES; s++)
        assert_int_equal(offsets[s], given.at[s]);
    assert_int_equal(offsets[SLICES], given.frame.size);
    assert_int_equal(offsets[SLICES + 1], 0);
}

static void a_slice_from_another_frame_is_damage(void) {
    const sliced black = in_slices(DCTILE_LAYOUT_GRAY, DCTILE_PACK_HUFFMAN, FLAT, 0),
                 white = in_slices(DCTILE_LAYOUT_GRAY, DCTILE_PACK_HUFFMAN, FLAT, 1);
    assert_memory_equal(black.at, white.at, sizeof black.at);
    uint8_t *torn = scratch_copy(black.frame.data, black.frame.size);
    memcpy(torn + black.at[2], white.frame.data + white.at[2], black.frame.size - black.at[2]);
    const dctile_bytes frame = {torn, black.frame.size};
    assert_status(try_decode(&frame, 1, NULL, info_of(frame).format).status, DCTILE_ERROR_CHECKSUM);
    assert_status(dctile_check_frame(frame.data, frame.size), DCTILE_ERROR_CHECKSUM);
    assert_int_equal(concealed(frame).results->damaged_top, 2 * ROWS);
}

static void whole_slices_are_found_after_bytes_move(void) {
    for (dctile_pack pack = DCTILE_PACK_HUFFMAN; pack <= DCTILE_PACK_ZLIB; pack++) {
        const sliced given = in_slices(DCTILE_LAYOUT_YUV420, pack, SCENE, 1);
        const size_t *at = given.at, end = at[SLICES];
        const decoded one_lost = concealed(with_flipped_bit(given.frame, 8 * at[1] + 99)),
                      whole = concealed(given.frame);
        const struct {
            const decoded *expected;
            size_t cuts[8];
        } cases[] = {
            {&one_lost, {0, at[1] + 5, at[1] + 25, end}},   /* lost */
            {&one_lost, {0, at[1], at[2], end}},            /* all of the slice */
            {&one_lost, {0, at[1] + 25, at[1] + 5, end}},   /* repeated */
            {&whole, {0, at[2] + 9, at[1] + 5, end}},       /* across a border */
            {&whole, {0, at[0], at[2], end, at[0], at[2]}}, /* moved */
        };
        for (size_t i = 0; i < COUNT(cases); i++) {
            note(CASE, "splice %zu, pack %d", i, pack);
            const dctile_bytes frame = spliced(given.frame, cases[i].cuts);
            const decoded result = concealed(frame);
            size_t extent;
            assert_same_decoding(&result, cases[i].expected);
            assert_true(try_decode(&frame, 1, NULL, info_of(frame).format).status >
                        DCTILE_CONCEALED);
            assert_status(dctile_frame_extent(frame.data, frame.size, &extent),
                          i == 1 ? DCTILE_ERROR_TRUNCATED : DCTILE_OK);
            assert_int_equal(extent, frame.size);
        }
    }
}

static void damaged_rows_can_keep_what_the_output_has(void) {
    static const struct {
        dctile_layout coded, output;
        uint32_t scale, top;
    } cases[] = {{DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_BGRX, 1, 0},
                 {DCTILE_LAYOUT_NV12, DCTILE_LAYOUT_RGB, 2, 6},
                 {DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_YUV420, 1, 10},
                 {DCTILE_LAYOUT_YUVA420, DCTILE_LAYOUT_YUVA420, 4, 2}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const sliced given = in_slices(cases[i].coded, DCTILE_PACK_HUFFMAN, SCENE, 1);
        const dctile_bytes frame = with_flipped_bit(given.frame, 8 * given.at[1] + 99);
        const uint32_t scale = cases[i].scale, top = cases[i].top;
        dctile_decode_options options = into_layout(cases[i].output);
        options.scale = scale;
        options.region = (dctile_region){0, top, WIDTH / scale, SLICES * ROWS / scale - top};
        options.conceal = 1;
        const dctile_format format = decoded_format(frame, &options);
        const canvas grey = try_decode_on(reference, &frame, 1, &options, format).image,
                     before = painted(format, NOISE, 5), output = painted(format, NOISE, 5);
        options.keep_damaged = 1;
        assert_status(dctile_decode(tested, &frame, 1, &options, &output.pixels, NULL),
                      DCTILE_CONCEALED);
        for (uint32_t c = 0; c < output.geometry.components; c++)
            FOR_SAMPLES (&output, c, x, y) {
                const uint32_t row = top + y * format.height / output.geometry.component[c].height;
                assert_int_equal(sample(&output, c, x, y),
                                 sample(row * scale / ROWS == 1 ? &before : &grey, c, x, y));
            }
    }
}

static void slice_rows_are_checked_and_kept_within_the_limit(void) {
    dctile_encode_options options = dctile_encode_options_default();
    const canvas wide = painted(format_of(4160, 1, 8, DCTILE_LAYOUT_GRAY), FLAT, 0);
    size_t bytes;
    options.slice_rows = DCTILE_MAX_SLICE_ROWS;
    assert_int_equal(info_of(encode_on(reference, &wide, &options)).slice_rows, 960);
    for (options.slice_rows = 96; options.slice_rows < 2000; options.slice_rows += 992)
        assert_status(dctile_encode_bound(&wide.format, &options, &bytes), DCTILE_ERROR_ARGUMENT);
}

const test seals_tests[] = {
    TEST(the_header_alone_says_where_the_slices_lie),
    TEST(a_slice_from_another_frame_is_damage),
    TEST(whole_slices_are_found_after_bytes_move),
    TEST(damaged_rows_can_keep_what_the_output_has),
    TEST(slice_rows_are_checked_and_kept_within_the_limit),
    {0},
};
