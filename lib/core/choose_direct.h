/* Coding a tile directly. In a lossless plane every tile is. In a lossy one, a tile that looks
 * drawn is tried against the units that the DCT has already made, and replaces them if it costs
 * less. */
#ifndef DCTILE_CORE_CHOOSE_DIRECT_H
#define DCTILE_CORE_CHOOSE_DIRECT_H

#include "core/try_predicted.h"

/* Where a tile's units go, and what holds for them. */
typedef struct direct_job {
    const frame_header *header;
    const tactics *how;
    int plane;  /* the first of the joint ones */
    float step; /* of the DCT's middle frequencies, or 0 in a lossless plane */
    unit_head *heads;
    uint32_t *pairs;
    int heads_apart; /* from one unit to the next */
    size_t pairs_apart;
} direct_job;

/* ---- A first look ---- */

typedef struct tile_survey {
    uint32_t bits; /* of every sample's difference from its plane's first */
    bool repeats;  /* those are all multiples of REPEATED_BYTES */
    int changes;   /* pixels that are like none of those to the left, above and between the two */
} tile_survey;

TEAM tile_survey survey_tile(int planes, int depth, trial_space *space) {
    EACH_WARP (strip, STRIPS) {
        uint32_t bits = 0, rests = 0;
        int changes = 0;
        NO_UNROLL
        for (int y = strip * STRIP_ROWS; y < (strip + 1) * STRIP_ROWS; y++)
            EACH_COLUMN (x) {
                const int at = y * PITCH + x;
                int across = x == 0, down = y == 0, aslant = across | down;
                IN_REGISTERS
                for (int p = 0; p < planes; p++) {
                    const float *tile = space->samples[p].at;
                    const uint32_t apart = (uint32_t)(int)fabsf(tile[at] - tile[0]);
                    bits |= apart;
                    rests |= (apart >> 8 ^ apart) & UINT8_MAX;
                    across |= tile[at] != tile[at - (x > 0)];
                    down |= tile[at] != tile[at - (y ? PITCH : 0)];
                    aslant |= tile[at] != tile[at - (y ? PITCH : 0) - (x > 0)];
                }
                changes += across & down & aslant;
            }
        bits = WARP_OR(bits | rests << 16);
        leave_sum(space, strip, 0, changes);
        if (IS_FIRST_LANE)
            space->sums[strip][1] = (int)bits;
    }
    TEAM_SYNC();
    const int bits = space->sums[0][1] | space->sums[1][1] | space->sums[2][1] | space->sums[3][1];
    const tile_survey found = {(uint32_t)bits & UINT16_MAX, depth == 16 && bits >> 16 == 0,
                               sum_of_strips(space, 0)};
    TEAM_SYNC();
    return found;
}

/* The code of the largest scale that is no more than this. */
SHARED int code_of_scale(int scale) {
    return scale <= FIRST_POWER_CODE ? max_int(scale, 1) - 1
           : scale < 256
               ? FIRST_POWER_CODE - 1
               : min_int(FIRST_POWER_CODE + bit_length((uint32_t)scale >> 9), UINT8_MAX - 1);
}

SHARED int exact_scale_code(tile_survey found) {
    return found.repeats ? UINT8_MAX : code_of_scale((int)(found.bits & (0 - found.bits)));
}

/* Puts the tile's rows in fields if that suits the first plane. */
TEAM bool split_fields(int planes, trial_space *space) {
    EACH_WARP (only, 1) {
        int gain = 0;
        EACH_COLUMN (x)
            gain += gain_of_fields(space->samples[0].at + x, PITCH);
        leave_sum(space, 0, 0, gain);
    }
    TEAM_SYNC();
    const bool fields = space->sums[0][0] > 0;
    EACH_WARP (p, fields ? planes : 0)
        EACH_COLUMN (x)
            split_column(space->samples[p].at + x, PITCH);
    TEAM_SYNC();
    return fields;
}

/* ---- Keeping the best trial ---- */

/* The streams for levels of their own kinds: those whose usual tokens are most like them. */
enum {
    STREAM_OF_DEPARTURES = 1,
    STREAM_OF_EDGES = 2, /* residuals that are few but large */
    STREAM_OF_STEPS = 3,
    STREAM_OF_INDEXES = 4,
};

/* Other residuals go by their mean, a stream for every three quarters of an octave. Deep ones have
 * more octaves than there are streams, but seldom in one slice. */
SHARED uint32_t stream_for(const direct_job *job, int mode, int p, strip_tally tally) {
    const int area = partition_of(mode) == WHOLE ? (int)TILE_AREA : (int)STRIP_AREA;
    if (job->header->features & FEATURE_ONE_STREAM)
        return 0;
    if (way_of(mode) == WAY_PALETTE)
        return p == 0 ? STREAM_OF_INDEXES : p == 1 ? STREAM_OF_STEPS : STREAM_OF_DEPARTURES;
    if (2 * tally.pairs < area && tally.magnitudes > 3 * tally.pairs)
        return STREAM_OF_EDGES;
    const int log = eighths_log((float)tally.magnitudes / (float)area + 0.1F);
    const int stream = max_int(log + 4, 0) / 6;
    return (uint32_t)(job->header->shape.depth > 8 ? stream % TOKEN_STREAMS
                                                   : min_int(stream, TOKEN_STREAMS - 1));
}

/* What a unit takes beside its levels. */
enum {
    BLOCK_COST = 6 * BIT,
    DETAIL_COST = DETAIL_BITS * BIT,
    TRANSFORM_TOKEN_COST = 4 * BIT, /* mostly for the error that goes with a token */
    TRANSFORM_HANDICAP = 48 * BIT,
};

/* The lists of a palette have hardly any runs to pay for. */
SHARED int cost_of_trial(const trial_space *space, int planes) {
    int cost = 0;
    NO_UNROLL
    for (int p = 0; p < planes; p++) {
        const strip_tally all = tally_of_unit(space, p);
        const int blocks = partition_of(space->heads[p].mode) == WHOLE ? 1 : STRIPS;
        const bool lists = p > 0 && way_of(space->heads[p].mode) == WAY_PALETTE;
        cost += (lists ? all.cost * 3 / 4 : all.cost + all.pairs * BIT) +
                (all.pairs ? blocks * BLOCK_COST : 0) + (space->heads[p].detail ? DETAIL_COST : 0);
    }
    return cost;
}

/* The trial's head of unit p, with its pairs and its streams. */
SHARED unit_head finish_head(const direct_job *job, const trial_space *space, int p) {
    unit_head head = space->heads[p];
    const strip_tally all = tally_of_unit(space, p);
    const bool whole = partition_of(head.mode) == WHOLE;
    const uint32_t predictors = head.styles;
    head.pairs = (uint16_t)all.pairs;
    head.styles = 0;
    NO_UNROLL
    for (int strip = 0; strip < (whole ? 1 : STRIPS) && all.pairs; strip++) {
        const uint32_t stream =
            stream_for(job, head.mode, p, whole ? all : space->tallies[p][strip]);
        head.styles |= ((stream + 1) << PREDICTOR_BITS | style_at(predictors, strip)) << 8 * strip;
    }
    return head;
}

/* Writes the trial's units if they cost less than the best so far. */
TEAM void keep_trial(const direct_job *job, int planes, int error, trial_space *space, int *best) {
    const int cost = cost_of_trial(space, planes) + error;
    const bool better = cost < *best;
    EACH_WARP (i, better ? planes * STRIPS : 0) {
        const int p = i / STRIPS, strip = i % STRIPS;
        int before = 0;
        for (int earlier = 0; earlier < strip; earlier++)
            before += space->tallies[p][earlier].pairs;
        if (IS_FIRST_LANE)
            space->kept[p][strip] = space->tallies[p][strip];
        if (space->tallies[p][strip].pairs)
            list_strip(space->levels[p], strip, job->pairs + p * job->pairs_apart + before);
    }
    FOR_TEAM (p, better ? planes : 0)
        job->heads[p * job->heads_apart] = finish_head(job, space, p);
    *best = min_int(cost, *best);
    TEAM_SYNC();
}

/* What the DCT's units cost, with a guess at their errors. They are given a handicap, for a direct
 * tile has no ringing, and does not decay when it is coded again. */
TEAM int cost_of_transform(const direct_job *job, int planes, trial_space *space) {
    EACH_WARP (p, STRIPS) {
        const int count = p < planes ? job->heads[p * job->heads_apart].pairs : 0;
        int cost = 0;
        EACH_LANE (i, count)
            cost += level_cost((float)pair_magnitude(job->pairs[p * job->pairs_apart + i]),
                               SPARSE_FLOOR) +
                    TRANSFORM_TOKEN_COST;
        leave_sum(space, p, 0, cost);
    }
    TEAM_SYNC();
    const int cost = sum_of_strips(space, 0) + TRANSFORM_HANDICAP;
    TEAM_SYNC();
    return cost;
}

/* ---- A tile ---- */

/* In a lossy plane a colour moves by up to 0.9 steps, and a bit is worth 0.11 of a step squared, as
 * it is to the DCT. */
SHARED merge_rule merge_rule_of(const direct_job *job, int max_error) {
    const float step = job->step, reach = 0.9F * step;
    const merge_rule lossy = {reach * reach, UINT16_MAX,
                              step > 0 ? BIT / (0.11F * step * step) : 0};
    const merge_rule bounded = {max_error ? 0x1p40F : 0, max_error, 0};
    return step > 0 ? lossy : bounded;
}

TEAM void code_flat(const direct_job *job, int planes, const trial_space *space) {
    FOR_TEAM (p, planes) {
        const int mode = make_mode(WHOLE, WAY_PREDICTED, false);
        const unit_head head = {(int32_t)space->samples[p].at[0], 0, (uint8_t)mode, 0, 0, 0, 0, 0};
        job->heads[p * job->heads_apart] = head;
    }
    TEAM_SYNC();
}

enum {
    MOST_CHANGES = TILE_AREA * 5 / 8, /* for a palette to be of use */
    SPARSE_CHANGES = TILE_AREA / 4,
};

/* The team codes the tile in space->samples, which it can see. */
TEAM void choose_direct(const direct_job *job, int planes, trial_space *space) {
    const int depth = (int)job->header->shape.depth;
    const int max_error =
        job->plane < colour_plane_count(&job->header->shape) ? job->header->max_error : 0;
    const bool lossy = job->step > 0, fields = job->how->fields && split_fields(planes, space);
    const tile_survey found = survey_tile(planes, depth, space);
    if (found.bits == 0) { /* only in a lossless plane */
        code_flat(job, planes, space);
        return;
    }
    const bool drawn = found.changes <= MOST_CHANGES;
    const merge_rule rule = merge_rule_of(job, max_error);
    predicted_trial trial = {WAY_PREDICTED,
                             fields,
                             1,
                             {exact_scale_code(found), 0, 0},
                             space->samples[0].at[0],
                             drawn ? 1 : job->how->rows_apart,
                             found.changes <= SPARSE_CHANGES ? SPARSE_FLOOR : DENSE_FLOOR};
    const int scale = scale_of(trial.details[0]), coarse = (int)(1.3F * job->step);
    const bool has_few = drawn && (planes == 3 || coarse > scale) && list_colours(planes, space);
    const float commonest =
        has_few && planes == 1
            ? (float)component_of(space->list.keys[commonest_colour(&space->list, false)], 0)
            : 0;
    int best = lossy ? cost_of_transform(job, planes, space) : INT32_MAX;
    if (planes == 3 && has_few)
        keep_trial(job, planes, try_palette(&rule, trial.details[0], fields, space), space, &best);
    /* In a lossy frame, prediction is no match for merged colours, nor for the DCT if they are
     * many. */
    if (planes == 3 && lossy && (!has_few || space->list.kept < space->list.count))
        return;
    if (planes == 3) {
        trial.details[1] = choose_shares(1, 2 * trial.apart, scale, space);
        trial.details[2] = choose_shares(2, 2 * trial.apart, scale, space);
    }

    /* Exact units, and then those that may be wrong. */
    const bool bounds = 2 * max_error + 1 > scale, scales = planes == 1 && has_few;
    NO_UNROLL
    for (int round = bounds && !drawn; round < (bounds || scales ? 2 : 1); round++) {
        int error = 0;
        if (round == 1 && bounds) {
            trial.way = WAY_BOUNDED;
            trial.step = residual_step(job->header, WAY_BOUNDED);
            trial.details[0] = 0;
        } else if (round == 1) {
            trial.details[0] = code_of_scale(coarse);
            trial.anchor = commonest;
            error = scaling_error(&trial, &rule, space);
        }
        try_predicted(&trial, planes, space);
        keep_trial(job, planes, error, space, &best);
    }
}

#endif
