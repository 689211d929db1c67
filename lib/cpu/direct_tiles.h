/* Direct tiles for a CPU back end, which defines the core's sweep_tiles() and list_strip(). The
 * reference and the vector stages each compile this with their own instructions. */
#ifndef DCTILE_CPU_DIRECT_TILES_H
#define DCTILE_CPU_DIRECT_TILES_H

#include "core/choose_direct.h"
#include "cpu/units.h"

static inline void restore_units(const frame_job *job, const joint_units *units, int shift,
                                 float *const *out) {
    padded_tile tiles[3];
    palette entries;
    memset(tiles, 0, (size_t)units->planes * sizeof *tiles);
    for (int p = 0; p < units->planes; p++) {
        const int mode = units->heads[p].mode;
        const uint16_t *scans[4];
        for (int q = 0; q < 4; q++)
            scans[q] = job->rules->scan[scan_of(mode)][quarter_size(partition_of(mode), q)];
        for (int i = 0; i < units->heads[p].pairs; i++) {
            const uint32_t pair = units->pairs[p][i], position = pair_position(pair),
                           entry = scans[position / STRIP_AREA][position];
            tiles[p].at[scan_y(entry) * PITCH + scan_x(entry)] = (float)pair_level(pair);
        }
    }
    if (units->planes == 3)
        restore_tile(&job->header, units->heads, 3, shift, &entries, tiles);
    else
        restore_tile(&job->header, units->heads, 1, shift, &entries, tiles);
    for (int p = 0; p < units->planes; p++)
        for (int y = 0; y < TILE >> shift; y++)
            memcpy(out[p] + y * TILE, tiles[p].at + y * PITCH, TILE * sizeof(float));
}

/* Codes the tile whose first joint unit is at `unit`, and whose pairs are the last in the list,
 * from `start` on. The tiles of samples have a pitch of TILE. Returns the new end of the pairs. */
static inline uint32_t code_directly(const frame_job *job, const unit_list *list, int plane,
                                     int unit, int apart, uint32_t start, const float *samples) {
    enum {
        ROOM = TILE_AREA + TILE /* list_strip() may write whole vectors */
    };
    const int planes = joint_planes(&job->grid->shape, plane);
    const bool lossless = is_lossless(&job->header, plane);
    trial_space space;
    uint32_t pairs[3][ROOM];
    const direct_job own = {
        &job->header,
        &job->how,
        plane,
        lossless ? 0 : direct_step(&job->header, job->header.step, plane, list->heads[unit].offset),
        list->heads + unit,
        pairs[0],
        apart,
        ROOM};
    for (int p = 0; p < planes; p++) {
        for (int y = 0; y < TILE; y++)
            memcpy(space.samples[p].at + y * PITCH, samples + p * TILE_AREA + y * TILE,
                   TILE * sizeof(float));
        if (!lossless)
            memcpy(pairs[p], list->pairs + list->first[unit + p * apart],
                   own.heads[p * apart].pairs * sizeof **pairs);
    }
    if (planes == 3)
        choose_direct(&own, 3, &space);
    else
        choose_direct(&own, 1, &space);
    for (int p = 0; p < planes; p++) {
        list->first[unit + p * apart] = start;
        memcpy(list->pairs + start, pairs[p], own.heads[p * apart].pairs * sizeof **pairs);
        start += own.heads[p * apart].pairs;
    }
    return start;
}

#endif
