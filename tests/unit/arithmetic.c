/* The core's butterflies, quantiser and filter, against their definitions in double precision. */
#include "core/filter.h"
#include "cpu/reference/reference.h"
#include "suites.h"

#define SUITE "unit.arithmetic"

/* From -1 to 1. */
static float random_float(uint32_t *random) {
    return (float)ldexp(next_random(random), -31) - 1;
}

static double basis(int n, int frequency, int at) {
    return cos(M_PI * (2 * at + 1) * frequency / (2 * n));
}

/* ---- Butterflies ---- */

static void cosines_are_correctly_rounded(void) {
    for (int k = 0; k < 32; k++)
        assert_int_equal(bits_of_float(cosine(k)), bits_of_float((float)cos(k * M_PI / 64)));
}

static void assert_line_right(int n, bool inverse, uint32_t *random) {
    float input[TILE], output[TILE];
    for (int i = 0; i < TILE; i++)
        input[i] = output[i] = random_float(random);
    if (inverse)
        idct(n, output);
    else
        dct(n, output);
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++)
            sum += input[j] * (inverse ? basis(n, j, i) : basis(n, i, j));
        assert_near(output[i], sum, n * 0x1p-22);
    }
}

static void butterflies_match_the_sums_of_cosines(void) {
    uint32_t random = 1;
    for (int n = 1; n <= TILE; n *= 2)
        for (int trial = 0; trial < 100; trial++) {
            note(CASE, "%d points", n);
            assert_line_right(n, true, &random);
            if (n >= CELL)
                assert_line_right(n, false, &random);
        }
}

/* ---- The quantiser ---- */

static void powers_of_two_are_close_and_rise_strictly(void) {
    for (int exponent = -16 * OCTAVE; exponent <= MAX_STEP + 8 * OCTAVE; exponent++) {
        const double error = exponent % OCTAVE ? 0.0035 : 0;
        assert_near(power_of_two(exponent) / exp2((double)exponent / OCTAVE), 1, error);
        assert_true(power_of_two(exponent) > power_of_two(exponent - 1));
    }
}

/* A grey frame whose step is 1. This fills in `rules`. */
static frame_job unit_step_job(tables *rules) {
    dcti_make_tables(rules);
    return (frame_job){.rules = rules,
                       .header = {.shape.sampling = DCTILE_SAMPLING_GRAY, .step = STEP_ONE}};
}

/* A unit whose only level is a 1. */
static void synthesise_level(const frame_job *job, int mode, uint32_t position, float *tile) {
    const unit_head head = {.dc = position == 0, .pairs = position != 0, .mode = (uint8_t)mode};
    const uint32_t pair = make_pair(position, 1, 0);
    dcti_reference_synthesise(job, 0, &head, &pair, 0, tile);
}

static double dot(const float *a, const float *b) {
    double sum = 0;
    for (int i = 0; i < TILE_AREA; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

/* The first positions of the cells include every DC that the Haar steps merge. */
static void levels_stand_for_orthonormal_patterns(void) {
    enum {
        PER_CELL = 3,
        PATTERNS = CELLS * PER_CELL
    };
    tables *rules = scratch(sizeof *rules);
    float (*tiles)[TILE_AREA] = scratch(PATTERNS * sizeof *tiles);
    const frame_job job = unit_step_job(rules);
    for (int mode = 0; mode < VERSION_1_MODES; mode++)
        for (uint32_t i = 0; i < PATTERNS; i++) {
            note(CASE, "mode %d, pattern %u", mode, i);
            synthesise_level(&job, mode, i / PER_CELL * CELL_AREA + i % PER_CELL, tiles[i]);
            for (uint32_t j = 0; j <= i; j++)
                assert_near(dot(tiles[i], tiles[j]), i == j, 1e-5);
        }
}

static void a_level_gives_the_cosine_of_its_frequency(void) {
    tables *rules = scratch(sizeof *rules);
    const frame_job job = unit_step_job(rules);
    for (int size = 0; size < SIZES; size++)
        for (int side = side_of(size), position = 1; position < side * side; position += 1 + size) {
            const uint32_t entry = rules->scan[0][size][position];
            const int u = scan_x(entry), v = scan_y(entry);
            const double norm = sqrt((u ? 2.0 : 1.0) * (v ? 2.0 : 1.0)) / side;
            float tile[TILE_AREA];
            synthesise_level(&job, uniform_partition(size), (uint32_t)position, tile);
            for (int i = 0; i < TILE_AREA; i++) {
                const int x = i % TILE, y = i / TILE;
                const double wave = norm * basis(side, u, x) * basis(side, v, y);
                assert_near(tile[i], x < side && y < side ? wave : 0, 1e-6);
            }
        }
}

static void the_encoders_weights_undo_the_decoders(void) {
    tables *rules = scratch(sizeof *rules);
    frame_job job = unit_step_job(rules);
    for (int band = 0; band < BANDS; band++)
        job.header.weights[0][band] = (int8_t)(32 - 5 * band);
    for (int size = 0; size < SIZES; size++)
        for (int side = side_of(size), position = 1; position < side * side; position += 1 + size) {
            const uint32_t entry = rules->scan[0][size][position];
            const int u = scan_x(entry), v = scan_y(entry);
            float tile[TILE_AREA];
            synthesise_level(&job, uniform_partition(size), (uint32_t)position, tile);
            dcti_reference_stages.transform(size, false, tile);
            assert_near(tile[v * TILE + u] * forward_weight(&job.header, 0, size, u, v), 1, 1e-5);
        }
}

/* ---- The filter ---- */

/* What sample (x, y) of the tile gains from the neighbour `apart` floats away in the window. */
static double gain(const float *window, int x, int y, int apart, bool border, double resistance) {
    const float *at = window + (y + FILTER_HALO) * WINDOW + x + FILTER_HALO;
    double patch = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            patch += fabs((double)at[j * WINDOW + i + apart] - at[j * WINDOW + i]);
    const double share = fmax(1 - patch * resistance * (border ? 0.7 : 1), 0);
    return ((double)at[apart] - at[0]) * share / 4;
}

static void the_filter_is_one_step_of_diffusion(void) {
    uint32_t random = 2;
    /* From a resistance that stops nothing to one that stops all. */
    for (int octave = -8; octave <= 2; octave++) {
        const float resistance = ldexpf(1, octave);
        float window[WINDOW * WINDOW], tile[TILE_AREA];
        for (size_t i = 0; i < COUNT(window); i++)
            window[i] = random_float(&random);
        dcti_reference_stages.filter(window, resistance, tile);
        for (int y = 0; y < TILE; y++)
            for (int x = 0; x < TILE; x++)
                assert_near(tile[y * TILE + x],
                            window[(y + FILTER_HALO) * WINDOW + x + FILTER_HALO] +
                                gain(window, x, y, -1, x == 0, resistance) +
                                gain(window, x, y, 1, x == TILE - 1, resistance) +
                                gain(window, x, y, -WINDOW, y == 0, resistance) +
                                gain(window, x, y, WINDOW, y == TILE - 1, resistance),
                            1e-6);
    }
}

static void samples_round_to_even_and_saturate(void) {
    for (int depth = 8; depth <= 16; depth++) {
        const int peak = (1 << depth) - 1, half = 1 << (depth - 1);
        for (int quarters = -4 * half - 8; quarters <= 4 * half + 8; quarters++)
            assert_int_equal(round_sample((float)quarters / 4, peak),
                             (int)fmin(fmax(rint(quarters / 4.0) + half, 0), peak));
        assert_int_equal(round_sample(1e30F, peak), peak);
        assert_int_equal(round_sample(-1e30F, peak), 0);
    }
}

const test arithmetic_tests[] = {
    TEST(cosines_are_correctly_rounded),
    TEST(butterflies_match_the_sums_of_cosines),
    TEST(powers_of_two_are_close_and_rise_strictly),
    TEST(levels_stand_for_orthonormal_patterns),
    TEST(a_level_gives_the_cosine_of_its_frequency),
    TEST(the_encoders_weights_undo_the_decoders),
    TEST(the_filter_is_one_step_of_diffusion),
    TEST(samples_round_to_even_and_saturate),
    {0},
};
