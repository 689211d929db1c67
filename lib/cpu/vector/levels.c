/* From a unit's coefficients to its pairs: the scan, the dropping of costly ones, and rounding. */
#include "cpu/vector/lanes.h"

#include "cpu/vector/vector.h"

enum {
    HALF = TILE / 2,
    GROUPS = TILE_AREA / GROUP,
    WORD_MARKS = 32 /* a column's, or a word of them in the order of the scan */
};

/* ---- The scan ---- */

/* Sets a bit for each place that holds at least `least`. */
SHARED void mark_places(const float *coefficients, int side, float least, uint8_t *marks) {
    if (side < TILE)
        clear_vectors(marks, GROUPS);
    UNROLL
    for (int x = 0; x < side; x++) {
        UNROLL
        for (int at = x * TILE; at < x * TILE + side; at += GROUP)
            marks[at / GROUP] = (uint8_t)mark_large(coefficients + at, least);
    }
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

SHARED void judge_candidates(uint32_t sizes, const uint32_t *list, int count, uint8_t *verdicts) {
    for (int at = 0; at < count; at += LANES) {
        const uint32_t *own = list + at;
        ints stays;
        FOR_LANES (i) {
            const int previous = (int)pair_position(own[i - 1]),
                      next = (int)pair_position(own[i + 1]);
            stays[i] = -(survives(sizes, previous, (int)pair_position(own[i]),
                                  at + i + 1 < count ? next : TILE_AREA, pair_magnitude(own[i])) &
                         (at + i < count));
        }
        *verdicts++ = (uint8_t)mark_lanes(stays);
    }
}

/* The list has room for a vector past its end. Before its start is the DC's position. */
static int thin_candidates(const shortcuts *lookup, int partition, uint32_t *list, int count) {
    uint8_t verdicts[TILE_AREA / LANES];
    if (partition == WHOLE) /* worth a loop of its own, where the block is a constant */
        judge_candidates(quarter_sizes(WHOLE), list, count, verdicts);
    else
        judge_candidates(quarter_sizes(partition), list, count, verdicts);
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

int dcti_vector_choose_levels(const frame_job *job, int mode, const float *coefficients, int side,
                              uint32_t *pairs) {
    ALIGNED uint8_t marks[GROUPS];
    findings found;
    if (side == TILE)
        mark_places(coefficients, TILE, job->how.dead_zone, marks);
    else
        mark_places(coefficients, NARROW_SIDE, job->how.dead_zone, marks);
    scan_marked(job->lookup, mode, coefficients, marks, &found);
    return choose_levels(job, partition_of(mode), &found, pairs);
}
