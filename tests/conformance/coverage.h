/* Which of the format's values a set of valid frames uses. */
#ifndef TESTS_CONFORMANCE_COVERAGE_H
#define TESTS_CONFORMANCE_COVERAGE_H

#include "core/tokens.h"
#include "tests/unit/parts.h"

/* Each member has bit n set once the value n has been seen. */
typedef struct coverage {
    uint64_t depths, features, index_shifts;
    uint64_t kinds[DCTILE_SAMPLING_420 + 1]; /* of the features for alpha and losslessness */
    uint64_t modes[2];                       /* in lossy planes, and in lossless ones */
    uint64_t dc_classes, run_classes, magnitude_classes;
    /* What chooses a token's stream, in frames that have more than one. */
    uint64_t count_classes[SIZES], densities;
    uint64_t ways;      /* of version 2: by way, and WAYS higher in fields */
    uint64_t styles[2]; /* of predicted blocks, and of those of palettes */
} coverage;

void add_frame(coverage *seen, dctile_bytes frame);
void assert_everything_covered(const coverage *seen);

#endif
