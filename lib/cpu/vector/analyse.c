/* From a tile of samples to a unit: the transforms, the encoder's decisions and the scan. */
#include "cpu/vector/passes.h"

#include "cpu/vector/vector.h"

enum {
    HALF = TILE / 2,
    GROUPS = TILE_AREA / GROUP,
    WORD_MARKS = 32 /* a column's, or a word of them in the order of the scan */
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
    int sum_u = 0, sum_v = 0;
    for (int i = 0; i < LANES; i++) {
        sum_u += sums_u[i];
        sum_v += sums_v[i];
    }
    return choose_scan(sum_u, sum_v);
}

/* A bit for each word of marks that is not 0. */
SHARED uint32_t busy_words(const uint8_t *marks) {
    uint32_t busy = 0;
    UNROLL
    for (int word = 0; word < TILE_AREA / WORD_MARKS; word += LANES)
        busy |= mark_lanes((ints)load_packed(marks + word * sizeof busy, sizeof busy) != 0) << word;
    return busy;
}

/* Moves the marked ones of a group of items to a list. It writes a whole group. */
SHARED void keep_marked(const shortcuts *lookup, size_t marked, const uint16_t *items,
                        uint16_t *list) {
    shuffle_bytes(list, items, lookup->keep[marked]);
}

/* What a scan finds. The lists go on to a whole group with copies of the DC. */
typedef struct findings {
    ALIGNED float value[TILE_AREA];
    ALIGNED uint16_t position[TILE_AREA + GROUP];
    size_t count;
} findings;

/* Lists the positions of the marked places, in no order. */
SHARED size_t list_positions(const shortcuts *lookup, int mode, const uint8_t *marks,
                             uint16_t *list) {
    const uint32_t busy = busy_words(marks);
    size_t count = 0;
    const uint16_t *by_quarter[4];
    list_by_quarter(lookup->position, mode, by_quarter);
    for (int right = 0; right < 2; right++) {
        for (uint32_t rest = busy & low_bits(UINT32_MAX, HALF) << right * HALF; rest;
             rest &= rest - 1) {
            const size_t x = (size_t)__builtin_ctz(rest);
            UNROLL
            for (int y = 0; y < TILE; y += GROUP) {
                const uint32_t marked = marks[x * (TILE / GROUP) + y / GROUP];
                keep_marked(lookup, marked, by_quarter[y / HALF * 2 + right] + x * TILE + y,
                            list + count);
                count += (size_t)count_ones(marked);
            }
        }
    }
    return count;
}

/* Lists the marked positions in order, and their places. */
SHARED void list_in_order(const shortcuts *lookup, int mode, const uint8_t *marks,
                          uint16_t *positions, uint16_t *places) {
    const uint16_t *by_quarter[4];
    list_by_quarter(lookup->place, mode, by_quarter);
    size_t count = 0;
    for (uint32_t busy = busy_words(marks); busy; busy &= busy - 1) {
        const size_t word = (size_t)__builtin_ctz(busy), first = word * WORD_MARKS;
        const uint16_t *own = by_quarter[first / QUARTER_AREA] + first;
        UNROLL
        for (int at = 0; at < WORD_MARKS; at += GROUP) {
            const uint32_t marked = marks[word * (WORD_MARKS / GROUP) + at / GROUP];
            keep_marked(lookup, marked, lookup->identity + first + at, positions + count);
            keep_marked(lookup, marked, own + at, places + count);
            count += (size_t)count_ones(marked);
        }
    }
    memset(positions + count, 0, GROUP * sizeof *positions);
    memset(places + count, 0, GROUP * sizeof *places);
}

/* Lists the marked coefficients but the DC, in the order of the scan. Few are marked, so instead of
 * walking the scan it moves the marks from places to positions. */
static void scan_marked(const shortcuts *lookup, int mode, const float *coefficients,
                        uint8_t *marks, findings *found) {
    uint16_t list[TILE_AREA + GROUP];
    marks[0] &= (uint8_t)~1;
    const size_t count = found->count = list_positions(lookup, mode, marks, list);
    memset(list + count, 0, GROUP * sizeof *list);

    ALIGNED uint8_t present[TILE_AREA];
    clear_vectors(present, sizeof present);
    for (size_t at = 0; at < count; at += GROUP) {
        UNROLL
        for (int i = 0; i < GROUP; i++)
            present[list[at + i]] = MARK;
    }
    present[0] = 0;
    UNROLL
    for (int at = 0; at < TILE_AREA; at += WORD_MARKS) {
        const uint32_t word = gather_marks(present + at);
        memcpy(marks + at / GROUP, &word, sizeof word);
    }
    list_in_order(lookup, mode, marks, found->position, list);
    for (size_t at = 0; at < count; at += GROUP) {
        UNROLL
        for (int i = 0; i < GROUP; i++)
            found->value[at + i] = coefficients[list[at + i]];
    }
}

/* ---- Levels ---- */

SHARED void judge_candidates(int partition, const uint32_t *list, int count, uint8_t *verdicts) {
    for (int at = 0; at < count; at += LANES) {
        const uint32_t *own = list + at;
        ints stays;
        FOR_LANES (i) {
            const int previous = (int)pair_position(own[i - 1]),
                      next = (int)pair_position(own[i + 1]);
            stays[i] =
                -(survives(partition, previous, own[i], at + i + 1 < count ? next : TILE_AREA) &
                  (at + i < count));
        }
        *verdicts++ = (uint8_t)mark_lanes(stays);
    }
}

/* The list has room for a vector past its end. Before its start is the DC's position, which lies
 * outside every block's run as -1 does. */
static int thin_candidates(const shortcuts *lookup, int partition, uint32_t *list, int count) {
    uint8_t verdicts[TILE_AREA / LANES];
    if (partition == WHOLE) /* worth a loop of its own, where the block is a constant */
        judge_candidates(WHOLE, list, count, verdicts);
    else
        judge_candidates(partition, list, count, verdicts);
    int kept = 0;
    for (int at = 0; at < count; at += LANES) {
        UNROLL
        for (int part = 0; part < LANES; part += GROUP / 2) {
            const uint32_t marked = low_bits(verdicts[at / LANES] >> part, GROUP / 2);
            shuffle_bytes(list + kept, list + at + part, lookup->keep_pairs[marked]);
            kept += count_ones(marked);
        }
    }
    return kept;
}

static int choose_levels(const frame_job *job, int partition, const findings *found,
                         uint32_t *pairs) {
    const tactics how = job->how;
    ALIGNED uint32_t room[LANES + TILE_AREA + LANES];
    uint32_t *list = room + LANES;
    int count = (int)found->count;
    for (int at = 0; at < count; at += LANES) {
        const uints positions = load_packed((const uint8_t *)(found->position + at), 2);
        const floats values = load_floats(found->value + at);
        if (how.thinning) {
            FOR_LANES (i)
                list[at + i] = make_candidate(positions[i], values[i]);
        } else {
            FOR_LANES (i)
                pairs[at + i] = round_candidate(&how, make_candidate(positions[i], values[i]));
        }
    }
    if (!how.thinning)
        return count;
    list[-1] = list[round_up((size_t)count, LANES)] = 0;
    /* A pass that drops nothing leaves nothing for the next. */
    for (int pass = 0, before = 0; pass < how.thinning && count != before; pass++) {
        before = count;
        count = thin_candidates(job->lookup, partition, list, count);
    }
    for (int at = 0; at < count; at += LANES)
        FOR_LANES (i)
            pairs[at + i] = round_candidate(&how, list[at + i]);
    return count;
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
    const int partition = choose_partition(
        job, plane, samples, 1.0F / unit_step(job->header.step, offset), trials, &coefficients);
    if (partition != WHOLE)
        haar_by_columns(coefficients, HALF);
    const int mode =
        make_mode(partition, how->scans ? pick_scan(how, partition, coefficients) : 0, fields);

    ALIGNED uint8_t marks[GROUPS];
    findings found;
    mark_places(coefficients, how->dead_zone, marks);
    scan_marked(job->lookup, mode, coefficients, marks, &found);
    const int count = choose_levels(job, partition, &found, pairs);
    return (unit_head){quantise_dc(coefficients[0], job->header.step, offset, rise),
                       (uint16_t)count,
                       (uint8_t)mode,
                       (int8_t)offset,
                       0,
                       0,
                       0,
                       changes};
}
