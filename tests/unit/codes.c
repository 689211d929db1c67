/* The core's Huffman codes, value classes and scans, against definitions that share no code. */
#include <stdlib.h>

#include "core/tables.h"
#include "suites.h"

#define SUITE "unit.codes"

/* ---- Huffman codes ---- */

static int by_falling_count(const void *a, const void *b) {
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first < second) - (first > second);
}

/* The fewest bits that any code within the limit takes, by dynamic programming from the deepest
 * level up. cost[i][k] is what the symbols from i on add, given k free nodes at this level. */
static uint64_t least_bits(const uint32_t *histogram) {
    static uint64_t cost[2][ALPHABET + 1][ALPHABET + 1];
    const uint64_t impossible = UINT64_MAX / 2;
    uint32_t counts[ALPHABET + 1] = {0};
    uint64_t from[ALPHABET + 1] = {0};
    memcpy(counts, histogram, ALPHABET * sizeof *counts);
    qsort(counts, ALPHABET, sizeof *counts, by_falling_count);
    int used = 0;
    while (counts[used])
        used++;
    for (int i = used - 1; i >= 0; i--)
        from[i] = from[i + 1] + counts[i];

    for (int level = MAX_CODE_BITS; level >= 1; level--)
        for (int i = used - 1; i >= 0; i--)
            for (int k = 0; k <= used - i; k++) {
                const uint64_t as_leaf = k == 0          ? impossible
                                         : i + 1 == used ? 0
                                                         : cost[level % 2][i + 1][k - 1];
                const uint64_t deeper =
                    level == MAX_CODE_BITS
                        ? impossible
                        : from[i] + cost[(level + 1) % 2][i][min_int(2 * k, used - i)];
                cost[level % 2][i][k] = as_leaf < deeper ? as_leaf : deeper;
            }
    return from[0] + cost[1][0][2];
}

/* From flat, with many ties, to so skewed that the limit binds. */
static void random_histogram(uint32_t *random, uint32_t *histogram) {
    const uint32_t draws = 1 + random_below(random, 2U << random_below(random, 12));
    const uint32_t octaves = 1 + random_below(random, 19);
    memset(histogram, 0, ALPHABET * sizeof *histogram);
    for (uint32_t i = 0; i < draws; i++) {
        const uint32_t count = 1 + random_below(random, 1U << random_below(random, octaves));
        histogram[random_below(random, END_OF_BLOCK)] = count;
    }
    histogram[END_OF_BLOCK] = 1;
}

static void huffman_lengths_are_optimal_within_the_limit(void) {
    int at_limit = 0;
    for (uint32_t seed = 0; seed < 300; seed++) {
        uint32_t random = seed, histogram[ALPHABET];
        huffman_scratch work;
        code_lengths code = {0};
        note(CASE, "seed %u", seed);
        random_histogram(&random, histogram);
        build_lengths(histogram, &work, &code);

        uint64_t bits = 0, space = 0;
        int listed = 0;
        for (int symbol = 0; symbol < ALPHABET; symbol++) {
            if (!histogram[symbol])
                continue;
            assert_int_equal(code.symbol[listed], symbol);
            const int length = code.length[listed++];
            assert_between(length, 1, MAX_CODE_BITS);
            bits += (uint64_t)histogram[symbol] * (uint64_t)length;
            space += (1U << MAX_CODE_BITS) >> length;
        }
        assert_int_equal(code.used, listed);
        assert_int_equal(space, 1U << MAX_CODE_BITS);
        assert_int_equal(bits, least_bits(histogram));
        at_limit += code.length[listed - 1] == MAX_CODE_BITS;
    }
    assert_between(at_limit, 50, 250);
}

static void codes_count_up_by_length_and_then_by_symbol(void) {
    for (uint32_t seed = 0; seed < 100; seed++) {
        uint32_t random = seed, histogram[ALPHABET], next = 0;
        huffman_scratch work;
        code_lengths code = {0};
        canonical_order order;
        random_histogram(&random, histogram);
        build_lengths(histogram, &work, &code);
        order_code(&code, &order);
        assert_true(is_complete(&order));
        for (int length = 1; length <= MAX_CODE_BITS; length++, next *= 2)
            for (int i = 0; i < code.used; i++) {
                if (code.length[i] != length)
                    continue;
                uint32_t number = 0;
                for (int bit = 0; bit < length; bit++)
                    number = 2 * number + (code_bits(&code, &order, i) >> bit & 1);
                assert_int_equal(number, next++);
            }
    }
}

/* ---- Classes ---- */

static void assert_fits(bit_string raw, uint32_t length) {
    assert_int_equal(raw.length, length);
    assert_int_equal(raw.bits >> length, 0);
}

static void every_count_round_trips(void) {
    for (uint32_t count = 0; count <= TILE_AREA; count++) {
        const coded_value coded = code_count(count);
        assert_between(coded.symbol, 0, COUNT_CLASSES - 1);
        assert_fits(coded.raw, count_raw_bits(coded.symbol));
        assert_int_equal(count_base(coded.symbol) + coded.raw.bits, count);
    }
}

static void dcs_round_trip_across_the_wrap(void) {
    const int32_t top = (1 << (DC_BITS - 1)) - 1;
    const int32_t values[] = {-top - 1, -top, -top / 2, -2, -1, 0, 1, 2, 3, 1000, top / 2, top};
    for (size_t i = 0; i < COUNT(values) * COUNT(values); i++) {
        const int32_t dc = values[i / COUNT(values)], previous = values[i % COUNT(values)];
        const coded_value coded = code_dc(dc, previous, 0);
        assert_between(coded.symbol, 0, DC_CLASSES - 1);
        assert_fits(coded.raw, coded.symbol);
        assert_int_equal(wrap_dc((uint32_t)previous + dc_difference(coded.symbol, coded.raw.bits)),
                         dc);
    }
}

static void assert_token_round_trips(uint32_t run, uint32_t magnitude, uint32_t negative) {
    const coded_value coded = code_token(run, make_pair(run, magnitude, negative));
    assert_between(coded.symbol, 0, TOKENS - 1);
    const uint32_t entry = token_entry(coded.symbol);
    assert_fits(coded.raw, token_raw_bits(entry));
    assert_int_equal(token_run(entry, coded.raw.bits), run);
    const uint32_t pair = token_pair(entry, coded.raw.bits, run);
    assert_int_equal(pair_position(pair), run);
    assert_int_equal(pair_level(pair), negative ? -(int)magnitude : (int)magnitude);
}

static void every_run_round_trips_with_every_class_of_level(void) {
    for (uint32_t magnitude = 1; magnitude <= 2 * ESCAPE_FROM; magnitude++)
        assert_token_round_trips(magnitude % TILE_AREA, magnitude, magnitude % 3 == 0);
    for (uint32_t run = 0; run < TILE_AREA; run++)
        for (uint32_t bits = 0; bits < ESCAPE_BITS; bits++) {
            assert_token_round_trips(run, (1U << bits) + 1, 0);
            assert_token_round_trips(run, 2U << bits, 1);
        }
}

static void segments_cover_a_block_and_name_token_streams(void) {
    const frame_header header = {0};
    for (int size = 0; size < SIZES; size++)
        for (uint32_t count = 0; count <= (uint32_t)(cells_of(size) * CELL_AREA); count++) {
            assert_int_equal(segment_begin(count, 0), 0);
            assert_int_equal(segment_begin(count, SEGMENTS), count);
            for (int j = 0; j < SEGMENTS; j++) {
                assert_at_most(segment_begin(count, j), segment_begin(count, j + 1));
                for (int lossless = 0; lossless <= 1; lossless++)
                    assert_at_most(
                        segment_stream(&header, block_contexts(count, size, lossless), j),
                        TOKEN_STREAMS - 1);
            }
        }
}

/* ---- Scans ---- */

static void assert_scan_is_a_permutation(const uint16_t *entries, int side) {
    bool seen[TILE][TILE] = {0};
    for (int position = 0; position < TILE_AREA; position++) {
        const int x = scan_x(entries[position]), y = scan_y(entries[position]);
        const int u = x % side, v = y % side;
        assert_false(seen[y][x]);
        seen[y][x] = true;
        /* Z order interleaves the bits of a cell's column and row. */
        const int column = (x - u) / CELL, row = (y - v) / CELL;
        const int cell = column % 2 + 2 * (row % 2) + 4 * (column / 2) + 8 * (row / 2);
        assert_int_equal(position - position % (side * side), cell * CELL_AREA);
        assert_int_equal(position % (side * side) == 0, u + v == 0);
        assert_int_equal(scan_zeros(entries[position]), (u == 0) + (v == 0));
        assert_int_equal(scan_band(entries[position]),
                         (int)fmin(sqrt(u * u + v * v) * TILE / side / 2, BANDS - 1));
    }
}

static void scans_visit_each_block_in_turn_and_each_frequency_once(void) {
    tables *rules = scratch(sizeof *rules);
    dcti_make_tables(rules);
    for (int scan = 0; scan < RASTER; scan++)
        for (int size = 0; size < SIZES; size++) {
            note(CASE, "scan %d, size %d", scan, size);
            assert_scan_is_a_permutation(rules->scan[scan][size], side_of(size));
        }
}

const test code_tests[] = {
    TEST(huffman_lengths_are_optimal_within_the_limit),
    TEST(codes_count_up_by_length_and_then_by_symbol),
    TEST(every_count_round_trips),
    TEST(dcs_round_trip_across_the_wrap),
    TEST(every_run_round_trips_with_every_class_of_level),
    TEST(segments_cover_a_block_and_name_token_streams),
    TEST(scans_visit_each_block_in_turn_and_each_frequency_once),
    {0},
};
