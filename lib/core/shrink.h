/* Smaller scales of a frame with alpha.
 *
 * The colour of a transparent pixel is arbitrary, and mixed into its neighbours it would show as a
 * halo. The DCT cannot leave it out. So such a frame is decoded at full size, and each sample of
 * the output is then a mean of those that it covers, weighted by their alpha. */
#ifndef DCTILE_CORE_SHRINK_H
#define DCTILE_CORE_SHRINK_H

#include "core/pixels.h"

/* The sum of the alphas of the pixels that share sample (x, y) of a plane. */
SHARED uint32_t coverage_of(const surface_pair *job, const plane_grid *plane, int frame, int x,
                            int y) {
    const frame_grid *grid = &job->from_grid;
    uint32_t sum = 0;
    for (int j = 0; j <= plane->shift_y; j++)
        for (int i = 0; i <= plane->shift_x; i++)
            sum += (uint32_t)load_sample(
                &job->from, grid->colour_planes, frame,
                min_int((x << plane->shift_x) + i, grid->plane[0].width - 1),
                min_int((y << plane->shift_y) + j, grid->plane[0].height - 1));
    return sum;
}

/* Writes sample (x, y) of channel c. Alpha itself, and colour that is wholly transparent, take the
 * plain mean. Past the edges the last sample repeats. `from` has alpha; `to` may leave it out. */
SHARED void shrink_to_sample(const surface_pair *job, int c, int frame, int x, int y) {
    const plane_grid *plane = &job->from_grid.plane[c];
    const int side = 1 << job->shift;
    uint32_t plain = 0, weights = 0;
    uint64_t weighted = 0;
    for (int j = 0; j < side; j++)
        for (int i = 0; i < side; i++) {
            const int column = min_int(x * side + i, plane->width - 1),
                      row = min_int(y * side + j, plane->height - 1);
            const uint32_t value = (uint32_t)load_sample(&job->from, c, frame, column, row);
            const uint32_t weight =
                c < job->from_grid.colour_planes ? coverage_of(job, plane, frame, column, row) : 0;
            plain += value;
            weights += weight;
            weighted += (uint64_t)value * weight;
        }
    const uint64_t mean = weights ? (weighted + weights / 2) / weights
                                  : (plain + (uint32_t)(side * side / 2)) >> 2 * job->shift;
    store_sample(&job->to, c, frame, x, y, job->to.filler && c == 3 ? job->to.peak : (int)mean);
}

#endif
