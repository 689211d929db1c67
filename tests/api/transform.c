/* The block DCT on its own, against its definition in double precision. */
#include "floats.h"

#define SUITE "transform"

enum {
    MAX_BLOCK = 32
};

static const double RELATIVE_ERROR = 1e-6;

#define FOR_BLOCKS(block) for (uint32_t(block) = 8; (block) <= MAX_BLOCK; (block) *= 2)

typedef double square[MAX_BLOCK][MAX_BLOCK];

/* Transforms each row by definition and transposes, so two calls make the whole transform. */
static void define_rows(uint32_t block, square basis, square input, square output) {
    for (uint32_t row = 0; row < block; row++)
        for (uint32_t k = 0; k < block; k++) {
            output[k][row] = 0;
            for (uint32_t i = 0; i < block; i++)
                output[k][row] += basis[k][i] * input[row][i];
        }
}

static void read_block(const planes *samples, uint32_t plane, uint32_t left, uint32_t top,
                       uint32_t block, square values) {
    for (uint32_t y = top; y < top + block; y++)
        for (uint32_t x = left; x < left + block; x++)
            values[y - top][x - left] =
                *value_at(samples, plane, x < samples->width ? x : samples->width - 1,
                          y < samples->height ? y : samples->height - 1);
}

static planes defined_transform(const dctile_transform_options *options, const planes *samples) {
    uint32_t block = options->block;
    square basis, values, halfway;
    for (uint32_t k = 0; k < block; k++)
        for (uint32_t i = 0; i < block; i++)
            basis[k][i] = sqrt((k ? 2.0 : 1.0) / block) * cos(M_PI * (i + 0.5) * k / block);
    planes output = output_for(options, 0);
    for (uint32_t p = 0; p < output.count; p++)
        for (uint32_t top = 0; top < output.height; top += block)
            for (uint32_t left = 0; left < output.width; left += block) {
                read_block(samples, p, left, top, block, values);
                define_rows(block, basis, values, halfway);
                define_rows(block, basis, halfway, values);
                for (uint32_t v = 0; v < block; v++)
                    for (uint32_t u = 0; u < block; u++) {
                        double weight = options->weights ? options->weights[v * block + u] : 1;
                        *value_at(&output, p, left + u, top + v) = (float)(values[v][u] * weight);
                    }
            }
    return output;
}

/* Judges each band of rows of each plane by itself, so that no strip can hide in the whole. */
static void assert_close(const planes *actual, const planes *expected, uint32_t band) {
    double errors = 0, squares = 0;
    FOR_VALUES (expected, p, x, y) {
        double wanted = *value_at(expected, p, x, y), error = *value_at(actual, p, x, y) - wanted;
        errors += error * error;
        squares += wanted * wanted;
        if (x + 1 < expected->width || ((y + 1) % band && y + 1 < expected->height))
            continue;
        if (!(sqrt(errors / squares) <= RELATIVE_ERROR))
            fail_because("plane %u has a relative error of %g in the rows up to %u", p,
                         sqrt(errors / squares), y);
        errors = squares = 0;
    }
}

static void assert_defined_and_reversible(const planes *samples, uint32_t block, uint32_t band) {
    dctile_transform_options options = transform_of(samples, block);
    planes coefficients = transformed(&options, samples);
    planes defined = defined_transform(&options, samples);
    assert_close(&coefficients, &defined, block);
    options.inverse = 1;
    planes restored = transformed(&options, &coefficients);
    assert_close(&restored, samples, band);
}

static void every_size_follows_the_definition_and_inverts(void) {
    static const uint32_t cases[][4] = {
        /* width, height, planes, padding */
        {1, 1, 1, 0}, {1, 40, 2, 1}, {40, 1, 1, 3}, {64, 32, 3, 0}, {96, 64, 1, 4}, {75, 43, 2, 5},
    };
    FOR_BLOCKS (block)
        for (size_t i = 0; i < COUNT(cases); i++) {
            planes samples = random_planes(cases[i][0], cases[i][1], cases[i][2], cases[i][3]);
            assert_defined_and_reversible(&samples, block, samples.width > 1 ? 1 : samples.height);
        }
}

static void every_row_of_a_pitched_1080p_plane_is_right(void) {
    planes samples = random_planes(1920, 1080, 1, 128);
    FOR_BLOCKS (block)
        assert_defined_and_reversible(&samples, block, 1);
}

static void a_zero_plane_beside_a_pulse_stays_zero(void) {
    planes samples = blank_planes(40, 24, 3, 0);
    memset(samples.floats.data, 0, samples.bytes);
    *value_at(&samples, 1, 0, 0) = *value_at(&samples, 1, 39, 23) = 1e6F;
    FOR_BLOCKS (block) {
        dctile_transform_options options = transform_of(&samples, block);
        planes coefficients = transformed(&options, &samples);
        options.inverse = 1;
        planes restored = transformed(&options, &coefficients);
        assert_near(*value_at(&coefficients, 1, 0, 0), 1e6 / block, 1);
        FOR_VALUES (&coefficients, p, x, y)
            assert_true(p == 1 || *value_at(&coefficients, p, x, y) == 0);
        FOR_VALUES (&restored, p, x, y)
            assert_true(p == 1 || *value_at(&restored, p, x, y) == 0);
    }
}

/* Rising by rows, so a transposed table would show. */
static float *rising_weights(uint32_t block, bool reciprocal) {
    float *weights = scratch(sizeof(float) * block * block);
    for (uint32_t i = 0; i < block * block; i++)
        weights[i] = powf(1 + (float)i / (float)(block * block), reciprocal ? -1 : 1);
    return weights;
}

static void assert_weighted(const planes *samples, uint32_t block) {
    dctile_transform_options options = transform_of(samples, block);
    options.weights = rising_weights(block, false);
    planes coefficients = transformed(&options, samples);
    planes defined = defined_transform(&options, samples);
    assert_close(&coefficients, &defined, block);
    options.inverse = 1;
    options.weights = rising_weights(block, true);
    planes restored = transformed(&options, &coefficients);
    assert_close(&restored, samples, block);
}

static void weights_follow_the_forward_transform_and_precede_the_inverse(void) {
    planes samples = random_planes(70, 37, 2, 1);
    FOR_BLOCKS (block)
        assert_weighted(&samples, block);
}

static void one_table_weights_1000_planes(void) {
    planes samples = random_planes(8, 8, 1000, 0);
    assert_weighted(&samples, 8);
}

static void planes_may_outnumber_the_rows_of_a_cuda_grid(void) {
    planes samples = random_planes(8, 8, 70000, 0);
    assert_weighted(&samples, 8);
}

static void the_output_may_be_the_input(void) {
    FOR_BLOCKS (block) {
        planes room = random_planes(96, 64, 2, 3), samples = room;
        samples.width = 97 - block;
        samples.height = 61;
        dctile_transform_options options = transform_of(&samples, block);
        for (options.inverse = 0; options.inverse <= 1; options.inverse++) {
            planes expected = transformed(&options, &samples);
            assert_ok(dctile_transform(tested, &options, &room.floats, &room.floats));
            FOR_VALUES (&expected, p, x, y)
                assert_true(*value_at(&room, p, x, y) == *value_at(&expected, p, x, y));
        }
    }
}

static void wrong_arguments_are_refused(void) {
    planes samples = random_planes(20, 20, 2, 0);
    const dctile_transform_options good = transform_of(&samples, 8);
    planes output = output_for(&good, 1);
    struct call {
        dctile_transform_options options;
        dctile_floats input, output;
    } calls[12];
    for (size_t i = 0; i < COUNT(calls); i++)
        calls[i] = (struct call){good, samples.floats, output.floats};
    calls[0].options.struct_size = 0;
    calls[1].options.width = 0;
    calls[2].options.height = DCTILE_MAX_SIDE + 1;
    calls[3].options.planes = 0;
    calls[4].options.block = 4;
    calls[5].options.block = 8 | 16;
    calls[6].input.data = NULL;
    calls[7].output.data = NULL;
    calls[8].input.pitch -= sizeof(float);
    calls[9].output.pitch = samples.floats.pitch; /* a row of samples, but not of whole blocks */
    calls[10].output.pitch--;
    calls[11].input.stride += 2;
    for (size_t i = 0; i < COUNT(calls); i++) {
        note(CASE, "case: call %zu", i);
        assert_status(
            dctile_transform(tested, &calls[i].options, &calls[i].input, &calls[i].output),
            DCTILE_ERROR_ARGUMENT);
    }
    const dctile_floats *from = &samples.floats, *to = &output.floats;
    assert_status(dctile_transform(NULL, &good, from, to), DCTILE_ERROR_ARGUMENT);
    assert_status(dctile_transform(tested, NULL, from, to), DCTILE_ERROR_ARGUMENT);
    assert_status(dctile_transform(tested, &good, NULL, to), DCTILE_ERROR_ARGUMENT);
    assert_status(dctile_transform(tested, &good, from, NULL), DCTILE_ERROR_ARGUMENT);
    assert_untouched(output.floats.data, output.bytes);
}

const test transform_tests[] = {
    TEST(every_size_follows_the_definition_and_inverts),
    TEST(every_row_of_a_pitched_1080p_plane_is_right),
    TEST(a_zero_plane_beside_a_pulse_stays_zero),
    TEST(weights_follow_the_forward_transform_and_precede_the_inverse),
    TEST(one_table_weights_1000_planes),
    TEST_FROM(LARGE, planes_may_outnumber_the_rows_of_a_cuda_grid),
    TEST(the_output_may_be_the_input),
    TEST(wrong_arguments_are_refused),
    {0},
};
