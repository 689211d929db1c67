/* From a unit's coefficients to its pairs: the scan, the dropping of costly ones, and rounding.
 *
 * Few coefficients lie outside the dead zone. So instead of walking the scan, this lists those
 * where they lie, drops each at its position, and closes the gaps. */
#include "cpu/vector/lanes.h"

#include "cpu/vector/vector.h"

/* Places and positions are taken by stretches, and one word has a bit for each of those. */
enum {
    STRETCH = TILE / 2,
    STRETCHES = TILE_AREA / STRETCH
};

/* It has room for a vector on either side. */
typedef struct candidates {
    ALIGNED uint32_t room[LANES + TILE_AREA + LANES];
} candidates;

/* Adds the marked lanes to a list, and returns its new end. It writes a whole vector. */
SHARED uint32_t *append_marked(const shortcuts *lookup, uint32_t marks, uints v, uint32_t *end) {
    v = keep_marked(lookup->marked_lanes, marks, v);
    memcpy(end, &v, sizeof v);
    return end + count_ones(marks);
}

/* ---- The scan ---- */

/* Sets a bit for each place but the DC's that holds at least `least`. Returns the stretches that
 * have one. */
SHARED uint64_t mark_places(const float *coefficients, int side, float least, uint16_t *marks) {
    if (side < TILE)
        clear_vectors(marks, STRETCHES * sizeof *marks);
    UNROLL
    for (int x = 0; x < side; x++) {
        UNROLL
        for (int at = x * TILE; at < x * TILE + side; at += STRETCH)
            marks[at / STRETCH] =
                (uint16_t)(mark_large(coefficients + at, STRETCH, least) & (at ? ~0U : ~1U));
    }
    uint64_t busy = 0;
    UNROLL
    for (int at = 0; at < side * TILE / STRETCH; at += LANES)
        busy |= (uint64_t)mark_lanes(load_packed((const uint8_t *)(marks + at), 2) != 0) << at;
    return busy;
}

/* Lists the marked places as candidates, in no order. Returns the list's end. */
SHARED uint32_t *list_marked(const shortcuts *lookup, int mode, const float *coefficients,
                             uint64_t busy, const uint16_t *marks, uint32_t *end) {
    const uint16_t *by_quarter[4];
    for (int q = 0; q < 4; q++)
        by_quarter[q] = lookup->position[scan_of(mode)][quarter_size(partition_of(mode), q)];
    for (; busy; busy &= busy - 1) {
        const size_t stretch = (size_t)__builtin_ctzll(busy);
        const uint16_t *positions =
            by_quarter[stretch % 2 * 2 + stretch / (STRETCHES / 2)] + stretch * STRETCH;
        UNROLL
        for (int at = 0; at < STRETCH; at += LANES) {
            const uints own = load_packed((const uint8_t *)(positions + at), 2);
            const floats values = load_floats(coefficients + stretch * STRETCH + at);
            uints made;
            FOR_LANES (i)
                made[i] = make_candidate(own[i], values[i]);
            end = append_marked(lookup, low_bits((uint32_t)marks[stretch] >> at, LANES), made, end);
        }
    }
    return end;
}

/* By position, which is below `positions`. No candidate is 0, as none has the DC's. */
SHARED void sort_candidates(const shortcuts *lookup, int positions, uint32_t *list,
                            const uint32_t *end) {
    ALIGNED uint32_t placed[TILE_AREA];
    uint64_t busy = 0;
    for (int at = 0; at < positions; at += QUARTER_AREA)
        clear_vectors(placed + at, QUARTER_AREA * sizeof *placed);
#pragma GCC unroll 2
    for (const uint32_t *next = list; next < end; next++) {
        placed[pair_position(*next)] = *next;
        busy |= 1ULL << pair_position(*next) / STRETCH;
    }
    for (; busy; busy &= busy - 1) {
        const uint32_t *stretch = placed + (size_t)__builtin_ctzll(busy) * STRETCH;
        UNROLL
        for (int at = 0; at < STRETCH; at += LANES) {
            const uints own = load_packed((const uint8_t *)(stretch + at), 4);
            list = append_marked(lookup, mark_lanes(own != 0), own, list);
        }
    }
}

/* ---- Levels ---- */

/* Copies the candidates that survive, and returns their number. */
SHARED int thin_candidates(const shortcuts *lookup, uint32_t sizes, uint32_t *list, int count,
                           uint32_t *restrict kept) {
    uint32_t *end = kept;
    list[-1] = 0; /* the DC's position */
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
        end = append_marked(lookup, mark_lanes(stays), load_packed((const uint8_t *)own, 4), end);
    }
    return (int)(end - kept);
}

int dcti_vector_choose_levels(const frame_job *job, int mode, const float *coefficients, int side,
                              uint32_t *pairs) {
    const tactics how = job->how;
    ALIGNED uint16_t marks[STRETCHES];
    candidates first, second;
    uint32_t *list = first.room + LANES, *spare = second.room + LANES;
    const uint64_t busy = side == TILE
                              ? mark_places(coefficients, TILE, how.dead_zone, marks)
                              : mark_places(coefficients, NARROW_SIDE, how.dead_zone, marks);
    if (!busy)
        return 0;
    const uint32_t *end = list_marked(job->lookup, mode, coefficients, busy, marks, list);
    sort_candidates(job->lookup, side == TILE ? TILE_AREA : NARROW_POSITIONS, list, end);

    /* A pass that drops nothing leaves nothing for the next. */
    int count = (int)(end - list);
    for (int pass = 0, before = 0; pass < how.thinning && count != before; pass++) {
        uint32_t *from = list;
        list = spare;
        spare = from;
        before = count;
        /* Worth a loop of its own, where the block is a constant. */
        count = partition_of(mode) == WHOLE
                    ? thin_candidates(job->lookup, quarter_sizes(WHOLE), from, count, list)
                    : thin_candidates(job->lookup, quarter_sizes(partition_of(mode)), from, count,
                                      list);
    }
    for (int at = 0; at < count; at += LANES)
        FOR_LANES (i)
            pairs[at + i] = round_candidate(&how, list[at + i]);
    return count;
}
