/* The encoder's constants for each effort and tuning. They were fitted on the odd Kodak pictures
 * and checked on the even ones; docs/compression.md says what each tool is worth. */
#include "plan/tuning.h"

#include "plan/light.h"

static const tactics by_effort[] = {
    {.sizes = 1 << SIZE_16, .hasty = 1, .dead_zone = 21.0F / 32, .rounding = 14},
    {.sizes = (1 << SIZES) - 1, .hasty = 1, .dead_zone = 20.0F / 32, .thinning = 1, .rounding = 15},
    {.sizes = (1 << SIZES) - 1, .scans = 1, .dead_zone = 0.5F, .thinning = 3, .rounding = 15},
};

typedef struct tuning {
    float steps[QUALITY_KNOTS]; /* at 8 bits, where photographs match JPEG 4:4:4 by this measure */
    int8_t axes[3][3];
    int8_t weights[3][BANDS]; /* of planes along those axes */
    int8_t luma_shift;        /* from the first axis to Y' or grey */
    int8_t chroma_weight[3];  /* of band 0 of Cb and Cr, at 4:4:4, 4:2:2 and 4:2:0 */
    uint8_t strength[2];      /* of the first plane, and of the others */
    int block_cost;
    size_model model;
} tuning;

// clang-format off
static const tuning tunings[] = {
    [DCTILE_TUNE_VISUAL] = {
        .steps = {160, 106, 70, 49.8F, 35.5F, 27.5F, 22.3F, 18.9F, 16.6F, 14.8F, 13.4F,
                  12.2F, 11.1F, 10, 8.9F, 7.8F, 6.5F, 5.2F, 3.8F, 2.5F, 0.355F},
        .axes = {{38, 75, 15}, {-43, -84, 127}, {127, -106, -21}}, /* those of BT.601 */
        /* Chroma levels off, which photographs barely notice and coloured text needs. */
        .weights = {{-3, -1,  4, 10, 15, 18, 21, 23, 25, 26, 28, 29, 30, 31, 32, 32},
                    {11, 19, 26, 31, 34, 35, 36, 36, 36, 36, 36, 36, 36, 36, 36, 36},
                    {10, 18, 22, 26, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28}},
        .luma_shift = -10, .chroma_weight = {0, -8, -13}, .strength = {32, 40}, .block_cost = 0,
        .model = {1806, 202, 22},
    },
    /* Orthonormal axes and flat weights make every error count the same. */
    [DCTILE_TUNE_PSNR] = {
        .steps = {400, 253, 160, 111, 84.6F, 72.5F, 64.3F, 58.2F, 53.8F, 50.1F, 46.8F,
                  43.6F, 40.6F, 37.5F, 34.1F, 30.4F, 26, 21.2F, 15.8F, 9.4F, 1.5F},
        .axes = {{1, 1, 1}, {1, 0, -1}, {1, -2, 1}},
        .luma_shift = -13, .chroma_weight = {-13, -13, -13}, .strength = {21, 24},
        .block_cost = COST_ONE / 2, .model = {2227, 232, 40},
    },
};
// clang-format on

/* Y'CbCr chroma, grey and alpha borrow the shape of the first plane's weights. */
static int weight(const tuning *tune, const frame_grid *grid, int plane, int band) {
    if (grid->shape.sampling == DCTILE_SAMPLING_RGB && plane < 3)
        return tune->weights[plane][band];
    if (plane == 0 || plane == grid->colour_planes)
        return tune->weights[0][band] + tune->luma_shift;
    return tune->weights[0][band] - tune->weights[0][0] +
           tune->chroma_weight[grid->shape.sampling - DCTILE_SAMPLING_444];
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
    const tuning *chroma = options->effort == 1 ? &tunings[DCTILE_TUNE_PSNR] : tune;
    memcpy(header->axes, chroma->axes, sizeof header->axes);
    memcpy(header->axes[0], tune->axes[0], sizeof header->axes[0]);
    header->index_shift = MIN_INDEX_SHIFT + (thorough ? 2 : options->lossless != 0);
    header->features |= grid->units < FEW_UNITS ? FEATURE_ONE_STREAM : 0;
    for (int p = 0; p < grid->planes; p++) {
        if (is_lossless(header, p))
            continue;
        for (int band = 0; band < BANDS; band++)
            header->weights[p][band] = (int8_t)weight(tune, grid, p, band);
        header->strength[p] = thorough ? tune->strength[p > 0 && p < grid->colour_planes] : 0;
        header->filtered = thorough;
    }

    *how = by_effort[options->effort - 1];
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
        const int8_t *axis = tune->axes[0];
        const float grey =
            (float)((has_axes(header) ? along_axis(axis, 1, 1, 1) : 1) << (grid->shape.depth - 8));
        how->adapts = 1;
        how->variance_scale = 3 / (grey * grey);
    }
    goal->model = tune->model;
    for (int knot = 0; knot < QUALITY_KNOTS; knot++)
        goal->steps[knot] =
            dcti_step_code(tune->steps[knot]) - how->linear * LINEAR_OFFSET * SIXTEENTH;
}
