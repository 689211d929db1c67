/* The reference: direct tiles, a sample at a time. */
#include "cpu/direct_tiles.h"
#include "cpu/reference/reference.h"

TEAM void sweep_tiles(sweep_kind kind, const sweep *how, padded_tile *tiles, int count) {
    for (; count > 0; count--, how++, tiles++)
        for (int y = 0; y < TILE; y++) {
            const row_rule rule = rule_of_row(kind, strip_predictor(how, y), y);
            for (int x = 0; x < TILE; x++) {
                const neighbours near = {finished_sample(how, tiles, x - 1, y),
                                         finished_sample(how, tiles, x - 1, y - 1),
                                         finished_sample(how, tiles, x, y - 1),
                                         finished_sample(how, tiles, x + 1, y - 1)};
                float *at = tiles->at + y * PITCH + x;
                *at = swept(kind, how, rule.relative, *at,
                            prediction(rule.predictor, rule.weights, near));
            }
        }
}

TEAM void list_strip(const float *levels, int strip, uint32_t *pairs) {
    for (int position = strip * STRIP_AREA; position < (strip + 1) * STRIP_AREA; position++)
        if (levels[position] != 0)
            *pairs++ = pair_of_level(position, levels[position]);
}

void dcti_reference_restore(const frame_job *job, const joint_units *units, int shift,
                            float *const *tiles) {
    restore_units(job, units, shift, tiles);
}

uint32_t dcti_reference_code_directly(const frame_job *job, const unit_list *list, int plane,
                                      int unit, int apart, uint32_t start, const float *samples) {
    return code_directly(job, list, plane, unit, apart, start, samples);
}
