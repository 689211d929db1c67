/* Prediction within a tile. A sweep goes through its samples in raster order, or in any other that
 * comes to the same, and replaces each by what follows from it and from four earlier neighbours.
 *
 * Samples are whole numbers held in floats. Left of a row lies the first sample of the row above,
 * and right of it its own last. The top row always predicts from the left. */
#ifndef DCTILE_CORE_PREDICT_H
#define DCTILE_CORE_PREDICT_H

#include "core/colour.h"
#include "core/unit.h"

/* A tile that is swept, or that lies in a GPU's shared memory, has this pitch in floats. A warp can
 * then read a column, or four floats of every row, without two lanes meeting in a bank. */
enum {
    PITCH = TILE + 4
};

typedef struct __attribute__((aligned(16))) padded_tile {
    float at[TILE * PITCH];
} padded_tile;

/* Real values lie well inside these. The limits keep the sums in a wrong frame exact too, but for
 * those that are far beyond a limit and are clamped to it. */
enum {
    SAMPLE_LIMIT = 1 << 17,
    SWEEP_LIMIT = 1 << 19,
};

SHARED float within(float value, float limit) {
    return fminf(fmaxf(value, -limit), limit);
}

/* ---- Predictors ---- */

enum {
    PREDICT_MEDIAN, /* of left, above and their gradient */
    PREDICT_COPY,   /* above, unless the row has changed to the left */
    PREDICT_LEFT,
    PREDICT_ABOVE,
    /* The rest blend. These first four never make a new value out of flat areas. */
    PLAIN_PREDICTORS,
};

typedef struct neighbours {
    float left, corner, above, ahead; /* ahead is above and to the right */
} neighbours;

/* The weights of PREDICT_LEFT and the later predictors. A digit is 2 more than so many quarters,
 * and the digits run from the last predictor to the first. */
SHARED neighbours predictor_weights(int predictor) {
    const int at = 4 * predictor;
    const neighbours weights = {0.25F * (float)((int)(0x55542622U >> at & 15) - 2),
                                0.25F * (float)((int)(0x02022222U >> at & 15) - 2),
                                0.25F * (float)((int)(0x43536222U >> at & 15) - 2),
                                0.25F * (float)((int)(0x32232222U >> at & 15) - 2)};
    return weights;
}

/* Where `predictor` is a constant, all that it does not need falls away. */
SHARED float prediction(int predictor, neighbours weights, neighbours near) {
    const float gradient = near.left + near.above - near.corner;
    const float median =
        fmaxf(fminf(near.left, near.above), fminf(fmaxf(near.left, near.above), gradient));
    const float copy = near.left == near.corner ? near.above : near.left;
    const float upper = loose_fma(near.corner, weights.corner, near.above * weights.above);
    const float blend = nearest_whole(
        loose_fma(near.ahead, weights.ahead, loose_fma(near.left, weights.left, upper)));
    return predictor == PREDICT_MEDIAN ? median : predictor == PREDICT_COPY ? copy : blend;
}

/* ---- Indexes into a palette ---- */

/* Numbers from 0 up, as the levels 0, 1, -1, 2, -2 and so on. */
SHARED int folded(int number) {
    return number & 1 ? (number + 1) >> 1 : -(number >> 1);
}
SHARED int unfolded(int level) {
    return level > 0 ? 2 * level - 1 : -2 * level;
}

/* A palette is in order of brightness, so paper and ink are at its ends. This numbers its entries
 * from both ends inwards. */
SHARED int from_ends(int index, int last) {
    return 2 * index <= last ? 2 * index : 2 * (last - index) + 1;
}
SHARED int index_from_ends(int number, int last) {
    return clamp_int(number & 1 ? last - (number >> 1) : number >> 1, 0, last);
}

/* Level 0 is the predicted index. Otherwise the level counts from_ends(), skipping that one. Or, if
 * it is `relative`, 1 and -1 are the two ends and the others are steps from the prediction. */
SHARED int index_level(int index, int predicted, int last, bool relative) {
    const int number = from_ends(index, last);
    const int step = index - predicted + (index > predicted ? 1 : -1);
    const int level = !relative       ? folded(number + (number < from_ends(predicted, last)))
                      : index == 0    ? 1
                      : index == last ? -1
                                      : step;
    return index == predicted ? 0 : level;
}

SHARED int index_of_level(int level, int predicted, int last, bool relative) {
    const int number = unfolded(level);
    const int stepped = clamp_int(predicted + level - (level > 0 ? 1 : -1), 0, last);
    const int index = !relative
                          ? index_from_ends(number - (number <= from_ends(predicted, last)), last)
                      : level == 1  ? 0
                      : level == -1 ? last
                                    : stepped;
    return level == 0 ? predicted : index;
}

/* ---- A sweep ---- */

typedef enum sweep_kind {
    SWEEP_RESTORE, /* residuals to samples */
    SWEEP_INDEXES, /* levels to indexes; predictors from PLAIN_PREDICTORS on mean `relative` */
    SWEEP_BOUND,   /* samples to the nearest that whole residuals reach */
} sweep_kind;

typedef struct sweep {
    uint32_t predictors; /* a byte for each strip */
    float origin;        /* what predicts the first sample */
    float step;          /* of a residual */
    float limit;         /* of a sample, or the palette's last index */
} sweep;

/* How a sweep treats one row. */
typedef struct row_rule {
    int predictor;
    bool relative;
    neighbours weights;
} row_rule;

SHARED row_rule rule_of_row(sweep_kind kind, int predictor, int y) {
    row_rule rule;
    rule.relative = predictor >= PLAIN_PREDICTORS;
    rule.predictor = y == 0                  ? (int)PREDICT_LEFT
                     : kind == SWEEP_INDEXES ? predictor % PLAIN_PREDICTORS
                                             : predictor;
    rule.weights = predictor_weights(rule.predictor);
    return rule;
}

SHARED int strip_predictor(const sweep *how, int y) {
    return (int)style_at(how->predictors, y / STRIP_ROWS);
}

/* A step is odd, so no quotient lies near enough to a half for the reciprocal to matter. */
SHARED float whole_steps(float difference, float step) {
    return nearest_whole(difference * (1 / step));
}

SHARED float swept(sweep_kind kind, const sweep *how, bool relative, float value, float predicted) {
    if (kind == SWEEP_INDEXES)
        return (float)index_of_level((int)value, (int)predicted, (int)how->limit, relative);
    const float steps = kind == SWEEP_BOUND ? whole_steps(value - predicted, how->step) : value;
    return within(loose_fma(steps, how->step, predicted), how->limit);
}

/* Sample x of a row that is done, for x from -1 to TILE. Above the tile all is the origin. */
SHARED float finished_sample(const sweep *how, const padded_tile *tile, int x, int y) {
    const int row = x < 0 ? y - 1 : y;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the row is below TILE
    return row < 0 ? how->origin : tile->at[row * PITCH + clamp_int(x, 0, TILE - 1)];
}

/* Rows can go abreast if each is two samples behind the one above. Such a row starts before its
 * first sample and ends after its last, and there it gives what lies beside the tile. */
enum {
    ROW_LAG = 2
};

SHARED float beside_row(int x, neighbours near) {
    return x < 0 ? near.ahead : near.left;
}

#endif
