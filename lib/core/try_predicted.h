/* The trial of predicted units: exact, within a bound, or with samples moved to a coarser scale. */
#ifndef DCTILE_CORE_TRY_PREDICTED_H
#define DCTILE_CORE_TRY_PREDICTED_H

#include "core/try_palette.h"

typedef struct predicted_trial {
    int way;
    bool fields;
    float step;     /* of a residual */
    int details[3]; /* the first is the code of the scale */
    float anchor;   /* a sample that the scale keeps exact, in a tile of one plane */
    int apart;      /* one row in so many prices the predictors */
    float floor;
} predicted_trial;

/* ---- What R and B share with G ---- */

enum {
    SHARE_CHOICES = MOST_SUMS
};

/* The details to choose from, for R or for B. The first is that of grey. */
SHARED int share_choice(int p, int k) {
    return (int)((p == 1 ? 0x0804020C010E0F00ULL : 0x086A0C020E884C00ULL) >> 8 * k & UINT8_MAX);
}

/* How a sample departs from its neighbours. */
SHARED float texture_at(const padded_tile *tile, int x, int y) {
    const float *at = tile->at + y * PITCH + x;
    return at[0] - 0.5F * (at[x ? -1 : 0] + at[-PITCH]);
}

/* The detail of unit p that leaves it the least texture, in one row of `apart`. A share that is no
 * whole number adds the noise of rounding. */
TEAM int choose_shares(int p, int apart, int scale, trial_space *space) {
    const float noise = 0.3F * (float)scale, floor = DENSE_FLOOR * (float)scale;
    EACH_WARP (strip, STRIPS) {
        int costs[SHARE_CHOICES] = {0};
        NO_UNROLL
        for (int y = strip * STRIP_ROWS + 1; y < (strip + 1) * STRIP_ROWS; y += apart)
            EACH_COLUMN (x) {
                const float green = texture_at(&space->samples[0], x, y),
                            red = texture_at(&space->samples[1], x, y),
                            own = texture_at(&space->samples[p], x, y);
                UNROLL
                for (int k = 0; k < SHARE_CHOICES; k++) {
                    const int detail = share_choice(p, k);
                    const float rest = own - unrounded_share(detail, green, red);
                    costs[k] +=
                        level_cost(detail % SHARE_ONE ? fmaxf(fabsf(rest), noise) : rest, floor);
                }
            }
        UNROLL
        for (int k = 0; k < SHARE_CHOICES; k++)
            leave_sum(space, strip, k, costs[k]);
    }
    TEAM_SYNC();
    const int best = cheapest_sum(space) % MOST_SUMS;
    TEAM_SYNC();
    return share_choice(p, best);
}

/* ---- The trial ---- */

/* How samples become the whole numbers that are predicted, of which the first is 0. */
typedef struct scaling {
    float anchor, share, first;
} scaling;

SHARED scaling scaling_of(const predicted_trial *trial, const trial_space *space, int planes,
                          int p) {
    scaling own = {planes == 1 ? trial->anchor : space->samples[p].at[0],
                   1.0F / (float)scale_of(trial->details[0]), 0};
    own.first = nearest_whole((space->samples[p].at[0] - own.anchor) * own.share);
    return own;
}

SHARED float scaled(scaling how, float sample) {
    return nearest_whole((sample - how.anchor) * how.share) - how.first;
}

/* Fills space->work with plane p, less what it shares with the planes before it. */
TEAM void take_plane(const predicted_trial *trial, int planes, int p, trial_space *space) {
    const scaling green = scaling_of(trial, space, planes, 0),
                  red = scaling_of(trial, space, planes, planes / 2),
                  own = scaling_of(trial, space, planes, p);
    const int detail = p == 1 ? trial->details[1] : trial->details[2];
    EACH_WARP (y, TILE) {
        const int row = y * PITCH;
        if (p == 0) {
            EACH_COLUMN (x)
                space->work.at[row + x] = scaled(own, space->samples[0].at[row + x]);
            continue;
        }
        EACH_COLUMN (x)
            space->work.at[row + x] =
                scaled(own, space->samples[p].at[row + x]) -
                shared_part(detail, scaled(green, space->samples[0].at[row + x]),
                            scaled(red, space->samples[1].at[row + x]));
    }
}

/* Moves plane p to what the decoder will have, which later planes must share. */
TEAM void bound_plane(const predicted_trial *trial, const sweep *how, int p, trial_space *space) {
    const float green = space->samples[0].at[0], first = space->samples[p].at[0];
    const int detail = p ? trial->details[1] : SHARE_ONE;
    sweep_tiles(SWEEP_BOUND, how, &space->work, 1);
    EACH_WARP (y, p < 2 ? TILE : 0)
        EACH_COLUMN (x) {
            const int at = y * PITCH + x;
            space->samples[p].at[at] = first + space->work.at[at] +
                                       shared_part(detail, space->samples[0].at[at] - green, 0);
        }
    set_borders(how, space);
}

/* The cost of moving a plane's samples to the trial's scale. */
TEAM int scaling_error(const predicted_trial *trial, const merge_rule *rule, trial_space *space) {
    const scaling own = scaling_of(trial, space, 1, 0);
    const float scale = (float)scale_of(trial->details[0]);
    EACH_WARP (strip, STRIPS) {
        int cost = 0;
        for (int y = strip * STRIP_ROWS; y < (strip + 1) * STRIP_ROWS; y++)
            EACH_COLUMN (x) {
                const float sample = space->samples[0].at[y * PITCH + x];
                const float error = (scaled(own, sample) + own.first) * scale + own.anchor - sample;
                cost += cost_of_error(rule, error * error);
            }
        leave_sum(space, strip, 0, cost);
    }
    TEAM_SYNC();
    const int cost = sum_of_strips(space, 0);
    TEAM_SYNC();
    return cost;
}

/* A bounded trial changes the samples, so it must be the last. */
TEAM void try_predicted(const predicted_trial *trial, int planes, trial_space *space) {
    NO_UNROLL
    for (int p = 0; p < planes; p++) {
        const scaling own = scaling_of(trial, space, planes, p);
        const int dc = (int)own.anchor + (int)own.first * scale_of(trial->details[0]);
        sweep how = {0, 0, trial->step, SWEEP_LIMIT};
        take_plane(trial, planes, p, space);
        set_borders(&how, space);
        price_predictors(SWEEP_RESTORE, &how, trial->apart, trial->floor, space);
        const int partition = choose_predictors(space, &how);
        leave_head(space, p, make_mode(partition, trial->way, trial->fields), dc, how.predictors,
                   p == 0   ? trial->details[0]
                   : p == 1 ? trial->details[1]
                            : trial->details[2]);
        if (trial->way == WAY_BOUNDED) {
            bound_plane(trial, &how, p, space);
            take_levels(SWEEP_BOUND, &how, p, space);
        } else {
            take_levels(SWEEP_RESTORE, &how, p, space);
        }
    }
}

#endif
