/* The map of `dctile info`: a frame's blocks, and the bits that each tile takes. */
#ifndef DCTILE_MAP_TILES_H
#define DCTILE_MAP_TILES_H

#include "chart.h"
#include "tools/pipeline/coder.h"

/* Start from {0}, and open the chart. */
typedef struct tile_map {
    chart chart;
    coder worker;
} tile_map;

/* Decodes the whole frame in `slot`, and writes its map. */
bool tile_map_write(tile_map *map, const settings *chosen, frame_slot *slot, problem *why);

/* As output_close(). */
bool tile_map_close(tile_map *map, bool keep, problem *why);

#endif
