/* A frame as the CPU's stages see it, and the list of a slice's units that passes between them. */
#ifndef DCTILE_CPU_UNITS_H
#define DCTILE_CPU_UNITS_H

#include "core/decide.h"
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
    /* dcti_coefficient_weight() by plane and size, at u * TILE + v */
    const float (*weights)[SIZES][TILE_AREA];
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
