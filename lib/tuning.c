/* The encoder's constants for each effort and tuning. */
#include "plan.h"

void dcti_tune(const dctile_encode_options *options, encode_plan *plan) {
    frame_header *header = &plan->header;
    static const int8_t axes[3][3] = {{1, 1, 1}, {1, 0, -1}, {1, -2, 1}};
    memcpy(header->axes, axes, sizeof axes);
    header->index_shift = MIN_INDEX_SHIFT + options->effort - 1;
    header->stream_map = plan->grid.units < 24 ? 0 : 043210;
    static const tactics by_effort[] = {
        {.sizes = 1 << SIZE_16, .hasty = 1, .dead_zone = 21.0F / 32, .rounding = 14},
        {.sizes = 7, .hasty = 1, .dead_zone = 20.0F / 32, .thinning = 1, .rounding = 15},
        {.sizes = 7, .scans = 1, .dead_zone = 0.5F, .thinning = 3, .rounding = 15},
    };
    plan->how = by_effort[options->effort - 1];
    if (options->blocks)
        plan->how.sizes = (int)options->blocks / 8;
    for (int p = 0; p < plan->grid.planes && options->effort == 3; p++)
        if (!is_lossless(header, p)) {
            header->strength[p] = 22;
            header->filtered = 1;
        }
    static const float steps[QUALITY_KNOTS] = {160, 100, 70, 55, 46, 41, 37,    34, 31,   29,  27,
                                               25,  23,  21, 19, 17, 15, 12.5F, 10, 6.5F, 1.5F};
    for (int knot = 0; knot < QUALITY_KNOTS; knot++)
        plan->goal.steps[knot] = STEP_ONE + (int)(OCTAVE * log2f(steps[knot]));
}
