/* From a tile of samples to a unit: the transforms, the encoder's decisions and the scan. */
#include "cpu/vector/passes.h"

#include "core/lossless.h"
#include "cpu/vector/vector.h"

enum {
    HALF = TILE / 2,
    GROUPS = TILE_AREA / GROUP,
    QUARTER_AREA = TILE_AREA / 4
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

SHARED void transform_blocks(int size, const float *samples, float scale, const float *weights,
                             float *coefficients) {
    ALIGNED float between[TILE_AREA];
    forward_columns(size, samples, scale, between);
    for (int left = 0; left < TILE; left += side_of(size))
        for (int y = 0; y < TILE; y += LANES) {
            lane line[TILE];
            forward_rows(size, between + y * TILE + left, line);
            UNROLL
            for (int u = 0; u < side_of(size); u++)
                store_floats(coefficients + (left + u) * TILE + y,
                             line[u] * load_floats(weights + u * TILE + y));
        }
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
static int choose_partition(const frame_job *job, int plane, const float *samples, float scale,
                            float (*trials)[TILE_AREA], float **coefficients) {
    const tactics *how = &job->how;
    const bool has_choice = count_ones((uint32_t)how->sizes) > 1;
    partition_costs costs = no_costs();
    for (int size = SIZE_32; size >= SIZE_8; size--) {
        if (!worth_trying(how, &costs, size))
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

/* Sets a bit for each place that holds at least `least`. */
static void mark_places(const float *coefficients, float least, uint8_t *marks) {
    UNROLL
    for (int group = 0; group < GROUPS; group++)
        marks[group] = (uint8_t)mark_large(coefficients + group * GROUP, least);
}

static int pick_scan(const tactics *how, int partition, float *coefficients) {
    int sum_u = 0, sum_v = 0;
    for (int q = 0; q < 4; q++) {
        const int last = side_of(quarter_size(partition, q)) - 1;
        for (int x = q % 2 * HALF; x < (q % 2 + 1) * HALF; x++) {
            const float *column = coefficients + x * TILE + q / 2 * HALF;
            for (int y = 0; y < HALF; y++) {
                const int counts = -(fabsf(column[y]) >= how->dead_zone);
                sum_u += x & last & counts;
                sum_v += (q / 2 * HALF + y) & last & counts;
            }
        }
    }
    return choose_scan(sum_u, sum_v);
}

/* Lists the marked items of a table by places, or of the table for their quarter. It writes a
 * whole group past the last. */
SHARED int list_marked(const shortcuts *lookup, const uint8_t *marks,
                       const uint16_t *const *by_quarter, uint16_t *list) {
    uint16_t *end = list;
    for (int left = 0; left < 2; left++) {
        const uint32_t first = (uint32_t)left * GROUPS / 2;
        uint64_t busy = mark_nonzero(marks + first) | (uint64_t)mark_nonzero(marks + first + 32)
                                                          << 32;
        for (; busy; busy &= busy - 1) {
            /* Of a column's four groups, the last two are in the lower quarter. */
            const size_t group = first + (uint32_t)__builtin_ctzll(busy);
            const uint32_t marked = marks[group];
            shuffle_bytes(end, by_quarter[left + (group & 2)] + group * GROUP,
                          lookup->keep[marked]);
            end += count_ones(marked);
        }
    }
    return (int)(end - list);
}

/* What a scan finds. Each list goes on in zeros to a whole vector. */
typedef struct findings {
    ALIGNED float value[TILE_AREA + LANES];
    ALIGNED uint16_t position[TILE_AREA + GROUP];
    int count;
} findings;

/* Lists the marked coefficients but the DC, in the order of the scan. Few are marked, so instead of
 * walking the scan it moves the marks from places to positions. */
static void scan_marked(const shortcuts *lookup, int mode, const float *coefficients,
                        uint8_t *marks, findings *found) {
    const uint16_t *positions[4], *places[4], *identity[4];
    for (int q = 0; q < 4; q++) {
        const int size = quarter_size(partition_of(mode), q);
        positions[q] = lookup->position[scan_of(mode)][size];
        places[q] = lookup->place[scan_of(mode)][size];
        identity[q] = lookup->identity;
    }
    marks[0] &= (uint8_t)~1;
    const int count = found->count = list_marked(lookup, marks, positions, found->position);

    ALIGNED uint8_t present[TILE_AREA];
    clear_vectors(present, sizeof present);
    for (int i = 0; i < count; i++)
        present[found->position[i]] = 1;
    UNROLL
    for (int at = 0; at < TILE_AREA; at += 32) {
        const uint32_t bits = mark_nonzero(present + at);
        memcpy(marks + at / GROUP, &bits, sizeof bits);
    }
    list_marked(lookup, marks, identity, found->position);
    for (int i = 0; i < count; i++) {
        const size_t position = found->position[i];
        found->value[i] = coefficients[places[position / QUARTER_AREA][position]];
    }
    store_floats(found->value + count, spread(0));
    memset(found->position + count, 0, LANES * sizeof *found->position);
}

/* ---- Levels ---- */

/* The list has room for a vector past its end and for an item before its start. */
static int thin_candidates(int partition, uint32_t *list, int count) {
    ALIGNED int stays[TILE_AREA];
    for (int at = 0; at < count; at += LANES) {
        const uint32_t *own = list + at;
        FOR_LANES (i) {
            const int previous = (int)pair_position(own[i - 1]),
                      next = (int)pair_position(own[i + 1]);
            stays[at + i] = survives(partition, at + i > 0 ? previous : -1, own[i],
                                     at + i + 1 < count ? next : TILE_AREA);
        }
    }
    int kept = 0;
    for (int i = 0; i < count; i++) {
        list[kept] = list[i];
        kept += stays[i];
    }
    return kept;
}

static int choose_levels(tactics how, int partition, const findings *found, uint32_t *pairs) {
    ALIGNED uint32_t room[LANES + TILE_AREA + LANES];
    uint32_t *list = room + LANES;
    int count = found->count;
    for (int at = 0; at < count; at += LANES) {
        const uints positions = load_packed((const uint8_t *)(found->position + at), 2);
        FOR_LANES (i)
            list[at + i] = make_candidate(positions[i], found->value[at + i]);
    }
    list[-1] = list[round_up((size_t)count, LANES)] = 0;
    /* A pass that drops nothing leaves nothing for the next. */
    for (int pass = 0, before = 0; pass < how.thinning && count != before; pass++) {
        before = count;
        count = thin_candidates(partition, list, count);
    }
    for (int at = 0; at < count; at += LANES)
        FOR_LANES (i)
            pairs[at + i] = round_candidate(&how, list[at + i]);
    return count;
}

static unit_head analyse_lossy(const frame_job *job, int plane, const float *samples,
                               uint32_t *pairs) {
    const tactics *how = &job->how;
    const int offset = how->adapts && plane == 0 ? pick_offset(how, samples) : 0;
    ALIGNED float trials[SIZES][TILE_AREA];
    float *coefficients;
    const int partition = choose_partition(
        job, plane, samples, 1.0F / unit_step(job->header.step, offset), trials, &coefficients);
    if (partition != WHOLE)
        haar_by_columns(coefficients, HALF);
    const int mode =
        partition + PARTITIONS * (how->scans ? pick_scan(how, partition, coefficients) : 0);

    ALIGNED uint8_t marks[GROUPS];
    findings found;
    mark_places(coefficients, how->dead_zone, marks);
    scan_marked(job->lookup, mode, coefficients, marks, &found);
    const int count = choose_levels(*how, partition, &found, pairs);
    return (unit_head){quantise_dc(coefficients[0], offset), (uint16_t)count, (uint8_t)mode,
                       (int8_t)offset};
}

static unit_head analyse_lossless(const frame_job *job, const float *samples, uint32_t *pairs) {
    ALIGNED float residuals[TILE_AREA];
    for (int y = 0; y < TILE; y++)
        for (int x = 0; x < TILE; x++)
            residuals[x * TILE + y] = samples[y * TILE + x] - predict(samples, TILE, x, y);
    ALIGNED uint8_t marks[GROUPS];
    mark_places(residuals, 1, marks);
    int count = 0;
    for (int at = 0; at < GROUPS; at += 8)
        count += __builtin_popcountll(load_64(marks + at));
    const int mode = lossless_partition(count);

    findings found;
    scan_marked(job->lookup, mode, residuals, marks, &found);
    for (int at = 0; at < found.count; at += LANES) {
        const uints positions = load_packed((const uint8_t *)(found.position + at), 2);
        const float *values = found.value + at;
        FOR_LANES (i)
            pairs[at + i] = make_pair(positions[i], (uint32_t)(int)fabsf(values[i]), values[i] < 0);
    }
    return (unit_head){(int32_t)residuals[0], (uint16_t)found.count, (uint8_t)mode, 0};
}

unit_head dcti_vector_analyse_tile(const frame_job *job, int plane, const float *samples,
                                   uint32_t *pairs) {
    return is_lossless(&job->header, plane) ? analyse_lossless(job, samples, pairs)
                                            : analyse_lossy(job, plane, samples, pairs);
}
