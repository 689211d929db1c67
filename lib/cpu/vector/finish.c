/* The stages between decoded samples and pixels that are the core's own loops, as vectors. */
#include "cpu/vector/lanes.h"

#include "core/filter.h"
#include "core/slopes.h"
#include "cpu/vector/vector.h"

void dcti_vector_add_slope(int slope, float mean, int side, const float *restrict luma,
                           float *restrict chroma) {
    for (int y = 0; y < side; y++) {
        IN_PARALLEL
        for (int i = y * TILE; i < y * TILE + side; i++)
            chroma[i] = with_slope(chroma[i], (float)slope, luma[i], mean);
    }
}

void dcti_vector_filter(const float *restrict window, float resistance, float *restrict tile) {
    IN_PARALLEL
    for (int x = 0; x < TILE; x++)
        filter_column(window, x, resistance, tile);
}

void dcti_vector_convert(const surface_pair *job, const recipe *how, int frame, int y) {
    convert_row(job, how, frame, y);
}
