/* Narrow colour, as core/narrow.h defines it. A lane takes two columns of samples, and then a
 * column or a row of their sums. */
#include "cpu/vector/passes.h"

#include "cpu/vector/vector.h"

/* Some columns of a strip of cells. */
SHARED ints halve_strip(const float *samples, float scale, float *sums) {
    ALIGNED float left[CELL * LANES], right[CELL * LANES], own[CELL / 2 * LANES];
    UNROLL
    for (int y = 0; y < CELL; y++)
        unzip(load_floats(samples + y * TILE), load_floats(samples + y * TILE + LANES),
              (floats *)left + y, (floats *)right + y);
    ints losses;
    FOR_LANES (i)
        losses[i] = halving_loss(halve_columns(left + i, right + i, LANES, own + i, LANES), scale);
    UNROLL
    for (int y = 0; y < CELL / 2; y++)
        store_floats(sums + y * TILE, load_floats(own + y * LANES));
    return losses;
}

/* Clears the coefficients that are not kept. False if one of them is too large for that. */
SHARED bool trim_coefficients(float *coefficients) {
    ints outgrown = {0};
    UNROLL
    for (int u = 0; u < NARROW_SIDE; u++) {
        UNROLL
        for (int v = 0; v < NARROW_SIDE; v += LANES) {
            float *own = coefficients + u * TILE + v;
            ints found;
            FOR_LANES (i) {
                found[i] = -outgrows_narrow(v + i, u, own[i]);
                own[i] = is_kept_narrow(v + i, u) ? own[i] : 0;
            }
            outgrown |= found;
        }
    }
    return !mark_lanes(outgrown);
}

bool dcti_vector_analyse_narrow(const frame_job *job, int plane, int column, int row,
                                const float *samples, uint32_t *pairs, unit_head *head) {
    const int rise = ladder_rise(job->climb, column, row);
    const float scale = 1.0F / unit_step(job->header.step, rise);
    ALIGNED float sums[NARROW_SIDE * TILE], coefficients[NARROW_SIDE * TILE];
    ints losses = {0};
    for (int y = 0; y < TILE; y += CELL)
        for (int x = 0; x < TILE; x += 2 * LANES)
            losses += halve_strip(samples + y * TILE + x, energy_scale(&job->how, plane, scale),
                                  sums + y / 2 * TILE + x / 2);
    const int loss = sum_of_lanes(losses);
    if (loss >= NARROW_LOSS)
        return false;
    const bool flat = loss == 0 && sums_are_alike(sums);
    const float *weights = job->weights[plane][NARROW_SIZE];
    for (int x = 0; x < NARROW_SIDE; x += LANES)
        forward_block_columns(SIZE_16, sums + x, scale, sums + x);
    for (int y = 0; y < NARROW_SIDE; y += LANES)
        weigh_rows(SIZE_16, sums + y * TILE, weights + y, coefficients + y);
    if (!trim_coefficients(coefficients))
        return false;
    *head =
        narrow_head(coefficients[0], job->header.step, rise,
                    dcti_vector_choose_levels(job, WHOLE, coefficients, NARROW_SIDE, pairs), flat);
    return true;
}
