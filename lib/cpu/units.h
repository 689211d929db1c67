/* A frame as the CPU's stages see it, and the list of a slice's units that passes between them. */
#ifndef DCTILE_CPU_UNITS_H
#define DCTILE_CPU_UNITS_H

#include "core/finish.h"
#include "core/narrow.h"
#include "core/probe.h"
#include "core/slopes.h"
#include "core/source.h"
#include "core/tables.h"

/* The vector stages' own tables. */
typedef struct shortcuts shortcuts;

typedef struct frame_job {
    const tables *rules;
    const shortcuts *lookup;
    const frame_grid *grid;
    frame_header header;
    /* Encoding only. */
    source input;
    tactics how;
    int finest_step, climb;
    int probe_shift; /* if above 0, analysis leaves out all but the tiles of a probe */
    /* dcti_coefficient_weight() by plane and size, at u * TILE + v */
    const float (*weights)[WEIGHED_SIZES][TILE_AREA];
    int frame;
} frame_job;

/* Is told when analysis has written more pairs than it expects, and may then wait for memory. */
typedef struct pair_watch {
    uint32_t expected;
    void (*exceeded)(struct pair_watch *watch, int units, uint32_t pairs);
} pair_watch;

/* The units of a slice, in its order. */
typedef struct unit_list {
    unit_head *heads;
    uint32_t *first; /* each unit's first pair */
    uint32_t *pairs;
    pair_watch *watch; /* or NULL */
} unit_list;

/* The one or three units of a tile. */
typedef struct joint_units {
    int planes;
    unit_head heads[3];
    const uint32_t *pairs[3];
} joint_units;

static inline void watch_pairs(const unit_list *list, int units, uint32_t pairs) {
    if (list->watch && pairs > list->watch->expected)
        list->watch->exceeded(list->watch, units, pairs);
}

static inline size_t unit_list_bytes(int count, size_t pairs) {
    return round_up((size_t)count * (sizeof(unit_head) + sizeof(uint32_t)), sizeof(unit_head)) +
           pairs * sizeof(uint32_t);
}

static inline unit_list unit_list_at(void *room, int count) {
    return (unit_list){room, (uint32_t *)((unit_head *)room + count),
                       (uint32_t *)((uint8_t *)room + unit_list_bytes(count, 0)), NULL};
}

/* A unit's number in its slice. */
static inline int unit_at(const frame_job *job, int slice, int p, int column, int row) {
    const plane_grid *planes = job->grid->plane;
    const int slice_rows = job->header.slice_rows;
    int unit =
        (row - slice_tile_rows(&planes[p], slice_rows, slice).begin) * planes[p].columns + column;
    for (int before = 0; before < p; before++)
        unit += slice_plane_units(&planes[before], slice_rows, slice);
    return unit;
}

static inline bool is_analysed(const frame_job *job, int p, int column, int row) {
    return is_probed(row * job->grid->plane[p].columns + column, job->probe_shift);
}

/* Takes what the decoded first plane predicts out of another's samples, and returns the slope. */
static inline int8_t take_slope(const frame_job *job, int plane, const unit_head *first,
                                const float *luma, float *samples) {
    const float length = axis_length(job->header.axes[plane]),
                mean = tile_mean(&job->header, first->dc),
                step = band_step(&job->header, plane, 0, 0);
    int both = 0, squares = 0;
    for (int x = 0; x < TILE; x++) {
        const slope_sums own =
            column_products(samples + x, TILE, length, luma + x, TILE, mean, step);
        both += own.both;
        squares += own.luma;
    }
    const int slope = choose_slope((slope_sums){both, squares});
    for (int i = 0; i < TILE_AREA; i++)
        samples[i] = with_slope(samples[i], (float)-slope * length, luma[i], mean);
    return (int8_t)slope;
}

/* The changes in the probed rows of a tile. */
static inline uint8_t count_changes(const float *samples) {
    int changes = 0;
    for (int y = FIRST_PROBE; y < TILE; y += PROBE_APART) {
        const float *row = samples + y * TILE;
        for (int x = 0; x < TILE; x++)
            changes += (row[x] != row[x - TILE]) &
                       ((x == 0) | ((row[x] != row[x - 1]) & (row[x] != row[x - TILE - 1])));
    }
    int others = changes;
    for (int i = 0; i < (changes ? 0 : TILE_AREA); i++)
        others |= samples[i] != samples[0];
    return others ? (uint8_t)changes : ALL_ALIKE;
}

/* Of a plane that has been halved into the corner of a tile. */
static inline bool sums_are_alike(const float *tile) {
    bool alike = true;
    for (int y = 0; y < NARROW_SIDE; y++)
        for (int x = 0; x < NARROW_SIDE; x++)
            alike &= tile[y * TILE + x] == tile[0];
    return alike;
}

/* Puts a tile's rows in fields if the job allows that and it suits them. */
static inline bool split_tile(const frame_job *job, float *samples) {
    int gain = 0;
    if (!job->how.fields)
        return false;
    for (int x = 0; x < TILE; x++)
        gain += gain_of_fields(samples + x, TILE);
    for (int x = 0; x < TILE && gain > 0; x++)
        split_column(samples + x, TILE);
    return gain > 0;
}

static inline bool is_drawn(const frame_job *job, int plane, int slice) {
    int still = 0;
    for (uint32_t i = 0; i < SLICE_POINTS && !job->probe_shift; i++)
        still += is_still(&job->header, &job->input, plane, job->frame, slice, i);
    return still >= FEWEST_STILL_POINTS;
}

/* Whether a tile is to be tried as a direct one, given is_drawn() of its slice. If it is flat, this
 * makes it one. */
static inline bool needs_trial(const frame_job *job, bool drawn, int plane, int column, int row,
                               unit_head *heads, int apart) {
    if (!drawn)
        return is_lossless(&job->header, plane);
    const direct_need need = need_of_tile(&job->header, &job->how, &job->input, job->grid,
                                          job->header.step, plane, heads, apart);
    for (int p = 0; need == NEEDS_FLAT && p < joint_planes(&job->grid->shape, plane); p++)
        heads[p * apart] =
            flat_unit(&job->input, job->grid, plane, p, job->frame, column * TILE, row * TILE);
    return need == NEEDS_TRIAL;
}

/* The offset that linear light asks of a unit, or 0. */
static inline int linear_offset(const frame_job *job, int p, int column, int row) {
    if (!job->how.linear || !has_offsets(&job->how, job->grid, p, 0))
        return 0;
    int least = INT32_MAX;
    for (int x = column * TILE; x < (column + 1) * TILE; x++)
        least =
            min_int(least, darkest_in_column(&job->input, job->grid, p, job->frame, x, row * TILE));
    return shadow_offset(&job->how, (int)job->header.shape.depth, job->header.step,
                         job->finest_step, least);
}

#endif
