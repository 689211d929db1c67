/* What the CUDA back end writes is zlib's format. */
#include "parts.h"
#include "tests/api/coding.h"

#define SUITE "unit.streams"

typedef struct tally {
    size_t inflated, indexed;
} tally;

/* Beyond what take_apart() checks, the symbols that zlib found must code to the same frame. */
static void check_frame(const canvas *image, const dctile_encode_options *options, tally *seen) {
    const dctile_bytes frame = encode_on(tested, image, options);
    const frame_parts parts = take_apart(frame);
    for (int s = 0; s < parts.header.slices; s++)
        for (int i = 0; i < MAX_STREAMS; i++) {
            slice_parts *slice = &parts.slices[s];
            if (slice->entry[i].symbols && !is_constant(&slice->entry[i])) {
                seen->inflated++;
                seen->indexed +=
                    index_entries(slice->entry[i].symbols, parts.header.index_shift) > 0;
            }
            set_symbols(slice, i, slice->symbols[i], parts.header.index_shift);
        }
    assert_same_bytes(put_together(&parts), frame);
}

static void stock_zlib_inflates_every_stream(void) {
    const uint32_t side = (uint32_t)by_workload(130, 130, 1030);
    const dctile_format formats[] = {
        {side, side, 8, DCTILE_LAYOUT_RGB},
        {side + 67, side / 2, 10, DCTILE_LAYOUT_YUVA420},
        {33, 1100, 16, DCTILE_LAYOUT_GRAY},
        {9, 7, 8, DCTILE_LAYOUT_RGB},
    };
    static const pattern patterns[] = {SCENE, NOISE, CHECKERS};
    const dctile_encode_options settings[] = {at_quality(30), at_quality(90), at_quality(100),
                                              losslessly()};
    tally seen = {0};
    for (size_t i = 0; i < COUNT(formats) * COUNT(patterns) * COUNT(settings); i++) {
        if (is_left_to_a_gpu(i, 5))
            continue;
        const size_t mark = held(), picture = i / COUNT(settings);
        const canvas image =
            painted(formats[picture / COUNT(patterns)], patterns[picture % COUNT(patterns)], 4);
        dctile_encode_options options = settings[i % COUNT(settings)];
        options.effort = 1 + (int)(i % 3);
        check_frame(&image, &options, &seen);
        release_to(mark);
    }
    print_message("zlib inflated %zu streams, %zu with an index\n", seen.inflated, seen.indexed);
    assert_at_least(seen.indexed, 20);
    assert_at_least(seen.inflated - seen.indexed, 5);
}

const test stream_tests[] = {
    TEST(stock_zlib_inflates_every_stream),
    {0},
};
