/* The encoder's decisions for a lossy unit. None is part of the format, but each is exact, so that
 * every back end decides alike. Coefficients here are in units of their step. */
#ifndef DCTILE_CORE_DECIDE_H
#define DCTILE_CORE_DECIDE_H

#include "core/quantiser.h"
#include "core/source.h"

typedef struct tactics {
    int sizes;            /* bit s allows blocks of size s */
    int hasty;            /* nonzero: skip sizes that are unlikely to win, and foresee the scan */
    int narrows;          /* nonzero: the colour of a tile of RGB may be narrow */
    int scans;            /* nonzero: choose among the scans by the coefficients */
    int adapts;           /* nonzero: give each unit of the first plane an offset */
    float variance_scale; /* to the sum of the variances of R, G and B at 8 bits */
    int linear;           /* nonzero: give each unit of colour an offset, by its darkest sample */
    int black;            /* that sample's value where there is no light */
    int block_cost;
    float dead_zone; /* smaller coefficients are never coded */
    int thinning;    /* passes */
    int rounding;    /* added to a candidate's magnitude, in 32nds */
    int slopes;      /* nonzero: the header has FEATURE_SLOPES */
    int direct;      /* nonzero: a tile of a lossy plane may be direct */
    int fields;      /* nonzero: a unit may have its rows in fields */
    int rows_apart;  /* a direct unit of a photograph prices its predictors on one row in so many */
    /* The square of what takes a plane's samples to those of a middle band, less the step. */
    float middle_weight[MAX_PLANES];
} tactics;

/* ---- Fields ---- */

/* Of a column of samples: how much closer rows are to the next of their field than to the very
 * next, with a quarter's handicap for the smaller blocks. The columns of a tile add up. */
SHARED int gain_of_fields(const float *column, int pitch) {
    float next = 0, of_field = 0;
    UNROLL
    for (int y = 0; y < TILE - 2; y++) {
        next += fabsf(column[y * pitch] - column[(y + 1) * pitch]);
        of_field += fabsf(column[y * pitch] - column[(y + 2) * pitch]);
    }
    return (int)fmaxf(fminf(fmaf(of_field, -1.25F, next), 0x1p25F), -0x1p25F);
}

SHARED void split_column(float *column, int pitch) {
    float rows[TILE];
    UNROLL
    for (int y = 0; y < TILE; y++)
        rows[y] = column[y * pitch];
    UNROLL
    for (int y = 0; y < TILE; y++)
        column[row_in_fields(y) * pitch] = rows[y];
}

/* ---- Tiles that look drawn ---- */

/* One row in so many is looked at, for changes: samples like none of those to the left, above and
 * between the two. The first column is compared with the row above alone. */
enum {
    PROBE_APART = 8,
    FIRST_PROBE = 4,
    PROBED_SAMPLES = TILE_AREA / PROBE_APART,
    ALL_ALIKE = UINT8_MAX, /* in place of the changes: every sample of the tile is the same */
    MIDDLE_BAND = 4,
    FEWEST_PAIRS = 12, /* a DCT with fewer leaves too little to gain */
};

/* The step that a direct tile is held to, or 0 if there is to be none. At the coarsest steps even
 * a flat tile would cost more than its DCT. */
SHARED float direct_step(const frame_header *header, int step, int plane, int offset) {
    const float own = unit_step(step, offset) * band_weight(header, plane, MIDDLE_BAND);
    return own < (float)(1 << header->shape.depth) ? own : 0;
}

typedef enum direct_need {
    NEEDS_NOTHING,
    NEEDS_FLAT, /* units of one colour */
    NEEDS_TRIAL,
} direct_need;

/* What a tile of a drawn slice needs of the direct coder, given the heads that the DCT has left. A
 * direct tile would have about a token for each change, so it cannot beat a DCT with far fewer.
 * Halved chroma that is made from RGB cannot be direct, for it lies between whole samples. */
SHARED direct_need need_of_tile(const frame_header *header, const tactics *how, const source *in,
                                const frame_grid *grid, int step, int plane, const unit_head *heads,
                                int apart) {
    if (is_lossless(header, plane))
        return NEEDS_TRIAL;
    if (!how->direct || (in->model == MODEL_YCBCR && grid->plane[plane].shift_x))
        return NEEDS_NOTHING;
    const int changes = heads[0].changes == ALL_ALIKE ? 0 : heads[0].changes;
    int pairs = heads[0].pairs;
    bool flat = heads[0].changes == ALL_ALIKE;
    if (joint_planes(&header->shape, plane) == 3) {
        pairs += heads[apart].pairs + heads[2 * apart].pairs;
        flat &= heads[apart].changes == ALL_ALIKE && heads[2 * apart].changes == ALL_ALIKE;
    }
    const bool drawn = changes <= PROBED_SAMPLES / 3 && pairs >= FEWEST_PAIRS &&
                       changes * PROBE_APART <= 2 * pairs;
    if (!(flat || drawn) || direct_step(header, step, plane, heads[0].offset) == 0)
        return NEEDS_NOTHING;
    return flat ? NEEDS_FLAT : NEEDS_TRIAL;
}

/* A trial takes long, and a frame is not done until its last one is. So the tiles of a photograph's
 * slices are left alone: a slice counts as drawn if a quarter of its points are still. */
enum {
    SLICE_POINTS = 128,
    FEWEST_STILL_POINTS = SLICE_POINTS / 4,
};

/* Whether the brightness, or alpha, is the same at four pixels near point i of a slice. The factors
 * are those of ladder_rise(). */
SHARED bool is_still(const frame_header *header, const source *in, int plane, int frame, int slice,
                     uint32_t i) {
    const dctile_shape *shape = &header->shape;
    const int c = plane == colour_plane_count(shape)                                   ? plane
                  : in->model == MODEL_YCBCR || shape->sampling == DCTILE_SAMPLING_RGB ? 1
                                                                                       : 0;
    const int top = slice * header->slice_rows, right = (int)shape->width - 1,
              bottom = min_int(top + header->slice_rows, (int)shape->height) - 1;
    const int x = (int)((i * 0xC13FA9A9U >> 16) * shape->width >> 16),
              y = top + (int)((i * 0x91E10DA5U >> 16) * (uint32_t)(bottom + 1 - top) >> 16);
    const int across = min_int(x + 2, right), down = min_int(y + 2, bottom);
    const int own = load_sample(&in->pixels, c, frame, x, y);
    return (int)(own == load_sample(&in->pixels, c, frame, across, y)) &
           (own == load_sample(&in->pixels, c, frame, x, down)) &
           (own == load_sample(&in->pixels, c, frame, across, down));
}

/* Joint unit p of the flat tile whose corner is (x, y). */
SHARED unit_head flat_unit(const source *in, const frame_grid *grid, int plane, int p, int frame,
                           int x, int y) {
    const int32_t dc =
        joint_planes(&grid->shape, plane) == 3
            ? load_sample(&in->pixels, direct_channel(p), frame, x, y) - mid_grey(&in->pixels)
            : (int32_t)source_sample(in, grid, plane, frame, x, y);
    const unit_head head = {dc, 0, (uint8_t)make_mode(WHOLE, WAY_PREDICTED, false), 0, 0, 0, 0, 0};
    return head;
}

/* ---- The offset ---- */

SHARED bool has_offsets(const tactics *how, const frame_grid *grid, int plane, int climb) {
    return climb ||
           (how->linear || how->slopes ? plane < grid->colour_planes : how->adapts && plane == 0);
}

/* The slightest change of a step alters a third of a tile's samples, so still areas would shimmer
 * if a byte limit gave each frame a step of its own. Units instead stand on rungs half an octave
 * apart, and as the frame's `climb` grows from 0 to OCTAVE, they go up one after another. A small
 * change of size then moves few of them, and leaves the others exactly as they were.
 *
 * This is what a unit adds to its offset. The factors are those of the R2 sequence, which spreads
 * the first to go up evenly over the frame. */
enum {
    RUNG = OCTAVE / 2,
    LEAST_LADDER_TILES = 32, /* fewer could not meet a limit closely */
};

SHARED int ladder_rise(int climb, int column, int row) {
    const uint32_t turn = (uint32_t)column * 0xC13FA9A9U + (uint32_t)row * 0x91E10DA5U;
    return (climb + (int)(turn >> 24) / (256 / RUNG)) / RUNG * (RUNG / SIXTEENTH);
}

/* The level of a unit's DC, given in units of the unit's own step. A unit that has risen by an
 * octave already takes the DC that it will have once the frame's step follows. */
SHARED int32_t quantise_dc(float dc, int step, int offset, int rise) {
    const int octaves = rise * SIXTEENTH / OCTAVE, rest = offset - octaves * OCTAVE / SIXTEENTH;
    return (int32_t)rintf(rest ? dc * (unit_step(step, rest) / unit_step(step, 0)) : dc) *
           (1 + octaves);
}

typedef struct moments {
    float sum, squares;
} moments;

/* Of 16 samples down a column. The columns of a quarter are then added in pairs: those 8 apart,
 * then 4, 2 and 1. */
SHARED moments column_moments(const float *samples, int pitch) {
    moments total = {0, 0};
    UNROLL
    for (int y = 0; y < 16; y++) {
        total.sum += samples[y * pitch];
        total.squares = fmaf(samples[y * pitch], samples[y * pitch], total.squares);
    }
    return total;
}

SHARED float quarter_variance(moments total) {
    const float mean = total.sum / 256;
    return fmaxf(fmaf(-mean, mean, total.squares / 256), 0);
}

/* 8 log2(x), straight between the powers of two. */
SHARED int eighths_log(float x) {
    return (int)(bits_of_float(x) >> 20) - 127 * 8;
}

/* Texture hides error, so it takes a coarser step. The calmest quarter decides, or an edge would
 * ring into the sky beside it. */
SHARED int choose_offset(const tactics *how, float least_variance) {
    const int activity = eighths_log(fmaf(least_variance, how->variance_scale, 48)) - 64;
    return 2 * clamp_int((activity * 5 + 16) >> 5, -8, 8);
}

/* Linear light is shown through a curve such as sRGB's, which magnifies an error in black 12.92
 * times: by SHADOW_OFFSET sixteenths of an octave. That gain falls with the power 0.55 of the
 * light, from 2^-8.9 of white on. A unit's DC ignores its offset, so the frame's step is finer by
 * LINEAR_OFFSET, and the brightest units take that back. */
enum {
    SHADOW_OFFSET = 60,
    LINEAR_OFFSET = 32,
    TOE_EIGHTHS = 71,
};

/* The least colour sample in a column of the pixels under a tile, which is `x` of TILE across. Of
 * Y'CbCr only luma counts. */
SHARED int darkest_in_column(const source *in, const frame_grid *grid, int p, int frame, int x,
                             int top) {
    const plane_grid *plane = &grid->plane[p], *whole = &grid->plane[0];
    const int right = min_int((x + 1) << plane->shift_x, whole->width),
              bottom = min_int((top + TILE) << plane->shift_y, whole->height);
    int least = in->pixels.peak;
    NO_UNROLL
    for (int c = 0; c < (in->model == MODEL_DIRECT ? 1 : 3); c++)
        for (int column = x << plane->shift_x; column < right; column++)
            for (int row = top << plane->shift_y; row < bottom; row++)
                least = min_int(least, load_sample(&in->pixels, c, frame, column, row));
    return least;
}

/* Offsets are multiples of 4, so that they take few bits. None leads below `least_step`. */
SHARED int shadow_offset(const tactics *how, int depth, int step, int least_step, int darkest) {
    const int toe = 8 * depth - TOE_EIGHTHS;
    const int above_toe =
        darkest > how->black ? eighths_log((float)(darkest - how->black)) - toe : 0;
    const int wanted = LINEAR_OFFSET - SHADOW_OFFSET + max_int(above_toe, 0) * 35 / 32 / 4 * 4;
    const int least = (least_step - step + 4 * SIXTEENTH - 1) / (4 * SIXTEENTH) * 4;
    return min_int(max_int(wanted, least), LINEAR_OFFSET);
}

/* ---- Levels ---- */

/* A candidate is a pair whose magnitude is still in 32nds. */
SHARED uint32_t candidate_magnitude(float coefficient) {
    return (uint32_t)(int)(fabsf(coefficient) * 32);
}

SHARED uint32_t make_candidate(uint32_t position, float coefficient) {
    return make_pair(position, candidate_magnitude(coefficient), coefficient < 0);
}

/* Whether a candidate is worth its bits, given the positions of its neighbours in the list: 0 and
 * TILE_AREA where there are none. A level of 1 costs more the longer the runs that it splits, and
 * most when it ends a block. The constants are fitted to photographs. `sizes` is from
 * quarter_sizes(). */
SHARED bool survives(uint32_t sizes, int previous, int position, int next, uint32_t magnitude) {
    const int size = (int)size_at(sizes, (uint32_t)position), last = (CELL_AREA << 2 * size) - 1;
    const int before = min_int(position - previous, (position & last) + 1), after = next - position;
    const bool ends_block = (next ^ position) > last;
    const int price =
        (ends_block ? 704 : 576 + 14 * eighths_log((float)(before * after))) +
        (ends_block ? 12 : -12) * eighths_log((float)(before + (ends_block ? 0 : after)));
    return 32 * (int)magnitude >= price - 24 * (SIZE_32 - size);
}

SHARED uint32_t round_magnitude(const tactics *how, uint32_t of_candidate) {
    return max_u32((of_candidate + (uint32_t)how->rounding) / 32, 1);
}

SHARED uint32_t round_candidate(const tactics *how, uint32_t candidate) {
    return make_pair(pair_position(candidate), round_magnitude(how, pair_magnitude(candidate)),
                     pair_negative(candidate));
}

#endif
