/* What the encoder's trials of a direct tile have in common: their memory, their costs, and the
 * search for the predictors of one plane.
 *
 * None of this is part of the format, but all is exact, so that every back end decides alike. Each
 * warp of the team takes a strip. */
#ifndef DCTILE_CORE_TRIAL_H
#define DCTILE_CORE_TRIAL_H

#include "core/decide.h"
#include "core/direct.h"
#include "core/tokens.h"

/* Each back end has its own. A warp lists the levels of a strip that are not 0, as pairs. */
TEAM void list_strip(const float *levels, int strip, uint32_t *pairs);

SHARED uint32_t pair_of_level(int position, float level) {
    return make_pair((uint32_t)position, (uint32_t)(int)fabsf(level), level < 0);
}

enum {
    COLOUR_SLOTS = TILE_AREA,
    STRIP_AREA = TILE_AREA / STRIPS,
    MOST_SUMS = PREDICTORS,
};

/* The different colours of a tile. A key is never 0, and sorts by G. */
typedef struct colour_table {
    unsigned long long keys[COLOUR_SLOTS];
    uint32_t counts[COLOUR_SLOTS]; /* of pixels, and later the colour's index */
} colour_table;

/* A tile's colours, in order. */
typedef struct colour_list {
    unsigned long long keys[MOST_COLOURS];
    uint16_t counts[MOST_COLOURS];
    uint16_t slots[MOST_COLOURS];
    uint16_t leaders[MOST_COLOURS]; /* the colour that stands for each, and later its index */
    float distances[MOST_COLOURS];  /* from that one, squared */
    uint32_t count, kept;
    int error; /* the cost of those distances */
} colour_list;

/* The levels of a strip. */
typedef struct strip_tally {
    int pairs, cost, magnitudes;
} strip_tally;

typedef struct trial_space {
    padded_tile samples[3]; /* G, R and B, or the one plane; centred */
    padded_tile work; /* what is being predicted; the sample left of a row ends the one above */
    union {
        float levels[3][TILE_AREA];
        colour_table table;
    };
    colour_list list;
    int sums[STRIPS][MOST_SUMS];
    strip_tally tallies[3][STRIPS], kept[3][STRIPS]; /* of this trial, and of the best */
    unit_head heads[3];                              /* of the trial, without pairs or streams */
} trial_space;

/* Costs are in 128ths of a bit. That of a level is a rough count, made for sparse ones: 4 bits
 * for a 1, and another for each doubling. With a higher floor it compares dense residuals. */
enum {
    BIT = 128
};
#define SPARSE_FLOOR 0.0625F
#define DENSE_FLOOR 2.0F

SHARED int level_cost(float level, float floor) {
    return (int)(bits_of_float(fabsf(level) + floor) >> 16) - (int)(bits_of_float(floor) >> 16);
}

/* The sum over the strips of what they have left in space->sums. */
SHARED int sum_of_strips(const trial_space *space, int i) {
    return space->sums[0][i] + space->sums[1][i] + space->sums[2][i] + space->sums[3][i];
}

/* The least of those sums, times MOST_SUMS, plus its number. */
SHARED int cheapest_sum(const trial_space *space) {
    int best = INT32_MAX;
    UNROLL
    for (int i = 0; i < MOST_SUMS; i++)
        best = min_int(best, sum_of_strips(space, i) * MOST_SUMS + i);
    return best;
}

TEAM void leave_sum(trial_space *space, int strip, int i, int of_lanes) {
    const int sum = WARP_SUM(of_lanes);
    if (IS_FIRST_LANE)
        space->sums[strip][i] = sum;
}

/* ---- One plane ---- */

/* Puts what lies beside the rows of space->work in their padding, once all have been written. */
TEAM void set_borders(const sweep *how, trial_space *space) {
    TEAM_SYNC();
    FOR_TEAM (y, TILE) {
        float *row = space->work.at + y * PITCH;
        row[-1] = finished_sample(how, &space->work, -1, y);
        row[TILE] = row[TILE - 1];
    }
    TEAM_SYNC();
}

/* Those above the top row are not used. */
SHARED neighbours neighbours_at(const trial_space *space, int x, int y) {
    const float *row = space->work.at + y * PITCH, *above = row - (y ? PITCH : 0);
    const neighbours near = {row[x - 1], above[x - 1], above[x], above[x + 1]};
    return near;
}

SHARED float level_of_sample(sweep_kind kind, const sweep *how, row_rule rule, float value,
                             neighbours near) {
    const float predicted = prediction(rule.predictor, rule.weights, near);
    if (kind == SWEEP_INDEXES)
        return (float)index_level((int)value, (int)predicted, (int)how->limit, rule.relative);
    return kind == SWEEP_BOUND ? whole_steps(value - predicted, how->step) : value - predicted;
}

/* What each predictor would cost in each strip, from one row in `apart`. */
TEAM void price_predictors(sweep_kind kind, const sweep *how, int apart, float floor,
                           trial_space *space) {
    EACH_WARP (strip, STRIPS) {
        int costs[PREDICTORS] = {0};
        NO_UNROLL
        for (int y = max_int(strip * STRIP_ROWS + apart / 2, 1); y < (strip + 1) * STRIP_ROWS;
             y += apart)
            EACH_COLUMN (x) {
                const neighbours near = neighbours_at(space, x, y);
                const float value = space->work.at[y * PITCH + x];
                UNROLL
                for (int k = 0; k < PREDICTORS; k++)
                    costs[k] += level_cost(
                        level_of_sample(kind, how, rule_of_row(kind, k, 1), value, near), floor);
            }
        UNROLL
        for (int k = 0; k < PREDICTORS; k++)
            leave_sum(space, strip, k, costs[k] * apart);
    }
    TEAM_SYNC();
}

/* Four blocks pay if their predictors differ enough, or if their streams have much to gain. */
enum {
    SPLIT_COST = 24 * BIT,
    ALWAYS_SPLITS = 2000 * BIT,
};

/* Takes the cheapest predictors into the sweep, and returns the partition. */
TEAM int choose_predictors(const trial_space *space, sweep *how) {
    const int whole = cheapest_sum(space);
    int split = 0;
    how->predictors = 0;
    NO_UNROLL
    for (int strip = 0; strip < STRIPS; strip++) {
        int best = INT32_MAX;
        UNROLL
        for (int k = 0; k < PREDICTORS; k++)
            best = min_int(best, space->sums[strip][k] * PREDICTORS + k);
        split += best / PREDICTORS;
        how->predictors |= (uint32_t)(best % PREDICTORS) << 8 * strip;
    }
    if (split + SPLIT_COST < whole / PREDICTORS || split > ALWAYS_SPLITS)
        return QUARTERS;
    how->predictors = (uint32_t)(whole % PREDICTORS) * 0x01010101;
    return WHOLE;
}

SHARED void tally_level(float level, int *pairs, int *cost, int *magnitudes) {
    *pairs += level != 0;
    *cost += level_cost(level, SPARSE_FLOOR);
    *magnitudes += (int)fabsf(level);
}

TEAM void leave_tally(trial_space *space, int p, int strip, int pairs, int cost, int magnitudes) {
    const strip_tally tally = {WARP_SUM(pairs), WARP_SUM(cost), WARP_SUM(magnitudes)};
    if (IS_FIRST_LANE)
        space->tallies[p][strip] = tally;
}

/* The levels of space->work, as those of unit p. */
TEAM void take_levels(sweep_kind kind, const sweep *how, int p, trial_space *space) {
    EACH_WARP (strip, STRIPS) {
        int pairs = 0, cost = 0, magnitudes = 0;
        const int top = strip * STRIP_ROWS, predictor = strip_predictor(how, top);
        const row_rule others = rule_of_row(kind, predictor, 1);
        row_rule rule = rule_of_row(kind, predictor, top);
        NO_UNROLL
        for (int y = top; y < top + STRIP_ROWS; y++, rule = others) {
            EACH_COLUMN (x) {
                const float level = level_of_sample(kind, how, rule, space->work.at[y * PITCH + x],
                                                    neighbours_at(space, x, y));
                space->levels[p][y * TILE + x] = level;
                tally_level(level, &pairs, &cost, &magnitudes);
            }
        }
        leave_tally(space, p, strip, pairs, cost, magnitudes);
    }
    TEAM_SYNC();
}

SHARED strip_tally tally_of_unit(const trial_space *space, int p) {
    strip_tally all = {0, 0, 0};
    UNROLL
    for (int strip = 0; strip < STRIPS; strip++) {
        all.pairs += space->tallies[p][strip].pairs;
        all.cost += space->tallies[p][strip].cost;
        all.magnitudes += space->tallies[p][strip].magnitudes;
    }
    return all;
}

TEAM void leave_head(trial_space *space, int p, int mode, int dc, uint32_t predictors, int detail) {
    const unit_head head = {dc, 0, (uint8_t)mode, 0, predictors, (uint8_t)detail, 0, 0};
    if (TEAM_RANK == 0)
        space->heads[p] = head;
}

#endif
