/* From a tile of samples to a unit: the transforms, and the choice among them. */
#include "cpu/vector/passes.h"

#include "cpu/vector/vector.h"

enum {
    HALF = TILE / 2
};

static float *corner_of(float *coefficients, int quarter) {
    return coefficients + (quarter % 2 * TILE + quarter / 2) * HALF;
}

/* ---- The offset ---- */

static int pick_offset(const tactics *how, const float *samples) {
    float least = INFINITY;
    for (int q = 0; q < 4; q++) {
        const float *corner = samples + (q / 2 * TILE + q % 2) * HALF;
        float sums[HALF], squares[HALF];
        IN_PARALLEL
        for (int x = 0; x < HALF; x++) {
            sums[x] = column_moments(corner + x, TILE).sum;
            squares[x] = column_moments(corner + x, TILE).squares;
        }
        UNROLL
        for (int apart = HALF / 2; apart > 0; apart /= 2)
            for (int x = 0; x < apart; x++) {
                sums[x] += sums[x + apart];
                squares[x] += squares[x + apart];
            }
        least = fminf(least, quarter_variance((moments){sums[0], squares[0]}));
    }
    return choose_offset(how, least);
}

/* ---- The partition ---- */

/* Returns the sizes to try. */
static int foresee(const tactics *how, const float *samples, float scale, int *scan) {

    ALIGNED int32_t columns[TILE / CELL][TILE];
    ints all_across = {0};
    for (int strip = 0; strip < TILE / CELL; strip++)
        for (int x = 0; x < TILE; x += LANES) {
            const float *top = samples + strip * CELL * TILE + x;
            ints across;
            FOR_LANES (i) {
                across[i] =
                    whole_number_energy(roughness_across(top + i, top + i - 1, TILE), scale) &
                    -((x + i) % CELL != 0);
                columns[strip][x + i] =
                    across[i] + whole_number_energy(roughness_down(top + i, TILE), scale);
            }
            all_across += across;
        }
    /* Neighbours are added until each cell has one sum. */
    ints *sums = (ints *)columns;
    UNROLL
    for (int count = CELLS * CELL / LANES / 2; count >= CELLS / LANES; count /= 2) {
        UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = add_neighbours(sums[2 * i], sums[2 * i + 1]);
    }
    int roughness = 0, logs = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        roughness += columns[0][cell];
        logs += log_roughness(columns[0][cell]);
    }
    *scan = foreseen_scan(sum_of_lanes(all_across), roughness - sum_of_lanes(all_across));
    return foreseen_sizes(how, roughness, logs);
}

SHARED void transform_blocks(int size, const float *samples, float scale, const float *weights,
                             float *coefficients) {
    ALIGNED float between[TILE_AREA];
    forward_columns(size, samples, scale, between);
    for (int left = 0; left < TILE; left += stretch_of(size))
        for (int y = 0; y < TILE; y += LANES)
            weigh_rows(size, between + y * TILE + left, weights + y,
                       coefficients + left * TILE + y);
}

/* A tile's coefficients in blocks of one size, with one DC for each quarter. */
static void transform_tile(int size, const float *samples, float scale, const float *weights,
                           float *coefficients) {
    if (size == SIZE_32) {
        transform_blocks(SIZE_32, samples, scale, weights, coefficients);
    } else if (size == SIZE_16) {
        transform_blocks(SIZE_16, samples, scale, weights, coefficients);
    } else {
        transform_blocks(SIZE_8, samples, scale, weights, coefficients);
        for (int q = 0; q < 4; q++)
            haar_by_columns(corner_of(coefficients, q), CELL);
    }
}

/* Each lane sums a half row. All of a half's rows go abreast, to hide the additions' latency. */
static void add_costs(const tactics *how, int size, float *coefficients, partition_costs *costs) {
    int sums[4] = {0};
    float corners[4];
    for (int left = 0; left < 2; left++) {
        const float *half = coefficients + left * HALF * TILE;
        floats rows[TILE / LANES];
        UNROLL
        for (int v = 0; v < TILE / LANES; v++) {
            const floats column = load_floats(half + v * LANES);
            floats first;
            FOR_LANES (i)
                first[i] = add_cost(0, column[i]);
            if (v * LANES % HALF == 0 && (left + v == 0 || size != SIZE_32))
                first[0] = 0;
            rows[v] = first;
        }
        for (int x = 1; x < HALF; x++) {
            UNROLL
            for (int v = 0; v < TILE / LANES; v++) {
                const floats column = load_floats(half + x * TILE + v * LANES), before = rows[v];
                floats after;
                FOR_LANES (i)
                    after[i] = add_cost(before[i], column[i]);
                rows[v] = after;
            }
        }
        float totals[TILE];
        memcpy(totals, rows, sizeof totals);
        for (int top = 0; top < 2; top++) {
            int sum = 0;
            for (int y = 0; y < HALF; y++)
                sum += whole_number_cost(totals[top * HALF + y]);
            sums[2 * top + left] = sum;
            corners[2 * top + left] = half[top * HALF];
        }
    }
    record_costs(how, costs, size, sums, corners);
}

/* Returns the partition, and leaves its coefficients in the trial of its largest size. */
static int choose_partition(const frame_job *job, int plane, int sizes, const float *samples,
                            float scale, float (*trials)[TILE_AREA], float **coefficients) {
    const tactics *how = &job->how;
    const bool has_choice = count_ones((uint32_t)sizes) > 1;
    partition_costs costs = no_costs();
    for (int size = SIZE_32; size >= SIZE_8; size--) {
        if (!worth_trying(how, sizes, &costs, size))
            continue;
        transform_tile(size, samples, scale, job->weights[plane][size], trials[size]);
        if (!has_choice) {
            *coefficients = trials[size];
            return uniform_partition(size);
        }
        add_costs(how, size, trials[size], &costs);
    }
    const int partition = best_partition(&costs);
    const int largest = partition == WHOLE ? SIZE_32 : partition == ALL_CELLS ? SIZE_8 : SIZE_16;
    *coefficients = trials[largest];
    for (int q = 0; q < 4; q++)
        for (int x = 0; x < HALF && quarter_size(partition, q) != largest; x++)
            memcpy(corner_of(trials[largest], q) + x * TILE,
                   corner_of(trials[SIZE_8], q) + x * TILE, HALF * sizeof(float));
    return partition;
}

/* ---- The scan ---- */

static int pick_scan(const tactics *how, int partition, const float *coefficients) {
    ints sums_u = {0}, sums_v = {0};
    for (int q = 0; q < 4; q++) {
        const int last = side_of(quarter_size(partition, q)) - 1;
        for (int y = q / 2 * HALF; y < (q / 2 + 1) * HALF; y += LANES) {
            ints found = {0}, v;
            for (int x = q % 2 * HALF; x < (q % 2 + 1) * HALF; x++) {
                const ints large =
                    magnitudes(load_floats(coefficients + x * TILE + y)) >= how->dead_zone;
                sums_u += large & (x & last);
                found -= large;
            }
            FOR_LANES (i)
                v[i] = (y + i) & last;
            sums_v += found * v;
        }
    }
    return choose_scan(sum_of_lanes(sums_u), sum_of_lanes(sums_v));
}

unit_head dcti_vector_analyse_tile(const frame_job *job, int plane, int column, int row,
                                   float *samples, uint32_t *pairs) {
    const tactics *how = &job->how;
    const uint8_t changes = count_changes(samples);
    const bool fields = split_tile(job, samples);
    const int rise = ladder_rise(job->climb, column, row);
    const int offset = rise + (how->adapts && plane == 0 ? pick_offset(how, samples)
                                                         : linear_offset(job, plane, column, row));
    ALIGNED float trials[SIZES][TILE_AREA];
    float *coefficients;
    const float scale = 1.0F / unit_step(job->header.step, offset);
    int scan = 0;
    const int sizes =
        foresees(how) ? foresee(how, samples, energy_scale(how, plane, scale), &scan) : how->sizes;
    const int partition =
        choose_partition(job, plane, sizes, samples, scale, trials, &coefficients);
    if (partition != WHOLE)
        haar_by_columns(coefficients, HALF);
    const int mode =
        make_mode(partition, how->scans ? pick_scan(how, partition, coefficients) : scan, fields);
    const int count = dcti_vector_choose_levels(job, mode, coefficients, TILE, pairs);
    return (unit_head){quantise_dc(coefficients[0], job->header.step, offset, rise),
                       (uint16_t)count,
                       (uint8_t)mode,
                       (int8_t)offset,
                       0,
                       0,
                       0,
                       changes};
}
