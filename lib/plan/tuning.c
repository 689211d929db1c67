/* The encoder's constants for each effort and tuning. They were fitted on the odd Kodak pictures
 * and checked on the even ones; docs/compression.md says what each tool is worth. */
#include "plan/tuning.h"

#include "plan/light.h"

// clang-format off
static const tactics by_effort[] = {
    {.sizes = 1 << SIZE_16, .hasty = 1, .dead_zone = 21.0F / 32, .rounding = 14, .rows_apart = 8},
    {.sizes = (1 << SIZES) - 1, .hasty = 1, .dead_zone = 20.0F / 32, .thinning = 1, .rounding = 15,
     .rows_apart = 2},
    {.sizes = (1 << SIZES) - 1, .scans = 1, .dead_zone = 0.5F, .thinning = 3, .rounding = 15,
     .rows_apart = 1},
};

typedef struct tuning {
    float steps[QUALITY_KNOTS]; /* at 8 bits, where photographs match JPEG 4:4:4 by this measure */
    uint8_t strength[2];        /* of the first plane, and of the others */
    int block_cost;
    size_model model;
} tuning;

static const tuning tunings[] = {
    [DCTILE_TUNE_VISUAL] = {
        .steps = {160, 106, 70, 49.8F, 35.5F, 27.5F, 22.3F, 18.9F, 16.6F, 14.8F, 13.4F,
                  12.2F, 11.1F, 10, 8.9F, 7.8F, 6.5F, 5.2F, 3.8F, 2.5F, 0.355F},
        .strength = {32, 40}, .block_cost = 0, .model = {1806, 202, 22},
    },
    [DCTILE_TUNE_PSNR] = {
        .steps = {400, 253, 160, 111, 84.6F, 72.5F, 64.3F, 58.2F, 53.8F, 50.1F, 46.8F,
                  43.6F, 40.6F, 37.5F, 34.1F, 30.4F, 26, 21.2F, 15.8F, 9.4F, 1.5F},
        .strength = {21, 32}, .block_cost = COST_ONE / 2, .model = {2227, 232, 40},
    },
};
// clang-format on

/* For the eye, axes and weights are the usual ones. For PSNR, orthonormal axes and flat weights
 * make every error count the same, and a plane on its own counts for all three of RGB. */
static const int8_t orthogonal_axes[3][3] = {{1, 1, 1}, {1, 0, -1}, {1, -2, 1}};

static int weight(dctile_tune tune, const dctile_shape *shape, int plane, int band) {
    return tune == DCTILE_TUNE_VISUAL        ? usual_weight(shape, plane, band)
           : joint_planes(shape, plane) == 3 ? 0
                                             : -13;
}

/* Each token stream has a code to send, which a frame of fewer units cannot pay for. */
enum {
    FEW_UNITS = 48
};

int dcti_step_code(double step) {
    return STEP_ONE + (int)lround(OCTAVE * log2(step));
}

void dcti_tune(const dctile_encode_options *options, const frame_grid *grid, bool from_rgb,
               frame_header *header, tactics *how, rate_goal *goal) {
    const tuning *tune = &tunings[options->tune];
    const bool thorough = options->effort == 3;

    /* With one block size, BT.601's oblique chroma axes make coloured text as large as JPEG. */
    for (int p = 0; p < 3; p++)
        for (int c = 0; c < 3; c++)
            header->axes[p][c] =
                (int8_t)(options->tune == DCTILE_TUNE_VISUAL && (p == 0 || options->effort > 1)
                             ? usual_axis(p, c)
                             : orthogonal_axes[p][c]);
    if (options->tune == DCTILE_TUNE_VISUAL && !options->lossless && !thorough &&
        (options->effort > 1 || !has_axes(header)))
        header->features |= FEATURE_USUAL;
    header->index_shift = MIN_INDEX_SHIFT + (thorough ? 2 : 0);
    header->features |= grid->units < FEW_UNITS ? FEATURE_ONE_STREAM : 0;
    for (int p = 0; p < grid->planes; p++) {
        if (is_lossless(header, p))
            continue;
        for (int band = 0; band < BANDS; band++)
            header->weights[p][band] = (int8_t)weight(options->tune, &grid->shape, p, band);
        header->strength[p] = thorough ? tune->strength[p > 0 && p < grid->colour_planes] : 0;
        header->filtered = thorough;
    }

    *how = by_effort[options->effort - 1];
    how->fields = header->metadata.interlacing > DCTILE_INTERLACING_PROGRESSIVE;
    how->block_cost = tune->block_cost;
    if (options->blocks)
        how->sizes = (int)options->blocks / CELL;
    const bool visual = options->tune == DCTILE_TUNE_VISUAL && !options->lossless;
    how->linear = visual && options->psnr == 0 && dcti_light_of(&header->metadata) == LIGHT_LINEAR;
    if (how->linear) {
        /* With `sampling` the range is that of the planes, and the pixels have the full one. */
        const bool limited = !from_rgb && is_limited(header);
        how->black = limited ? 16 << (grid->shape.depth - 8) : 0;
    } else if (thorough && visual) {
        const int8_t *axis = header->axes[0];
        const float grey =
            (float)((has_axes(header) ? along_axis(axis, 1, 1, 1) : 1) << (grid->shape.depth - 8));
        how->adapts = 1;
        how->variance_scale = 3 / (grey * grey);
    }
    how->direct = !options->blocks;
    /* Slopes take the place of the offsets that linear light and a byte limit need. */
    how->slopes = thorough && has_axes(header) && !how->linear && !options->max_bytes;
    header->features |= how->slopes ? FEATURE_SLOPES : 0;
    how->narrows =
        how->hasty && has_axes(header) && !options->blocks && !how->fields && !how->linear;
    for (int p = 0; p < grid->planes; p++) {
        const float length = p < 3 && has_axes(header) ? axis_length(header->axes[p]) : 1;
        const float step = band_weight(header, p, MIDDLE_BAND) * length;
        how->middle_weight[p] = 1 / (step * step);
    }
    goal->model = tune->model;
    for (int knot = 0; knot < QUALITY_KNOTS; knot++)
        goal->steps[knot] =
            dcti_step_code(tune->steps[knot]) - how->linear * LINEAR_OFFSET * SIXTEENTH;
}
