/* How a frame divides into planes, tiles and slices.
 *
 * A unit is one 32x32 tile of one plane. A slice is a band of rows across all planes, and holds its
 * units plane by plane, each in raster order. */
#ifndef DCTILE_FORMAT_GRID_H
#define DCTILE_FORMAT_GRID_H

#include "base/span.h"
#include "dctile.h"

enum {
    TILE = 32,
    TILE_AREA = TILE * TILE,
    MAX_PLANES = 4,
    SLICE_ROW_STEP = DCTILE_SLICE_STEP, /* whole tile rows in 4:2:0 chroma too */
    MAX_SLICE_ROWS = DCTILE_MAX_SLICE_ROWS,
    MAX_SLICES = DCTILE_MAX_SIDE / SLICE_ROW_STEP + 1,
    /* Keeps every count within a slice in 32 bits, and a tiny file from claiming a vast frame. */
    MAX_SLICE_PIXELS = 1 << 22, /* Enough to pay for a set of Huffman tables, and few enough that a
                                 * frame has slices for many threads. */
    USUAL_SLICE_PIXELS = 400000,
};

typedef struct plane_grid {
    int width, height;
    int shift_x, shift_y; /* 1 where subsampled */
    int columns, rows;    /* of tiles */
    int first_unit;       /* among all units of the frame, numbered plane by plane */
} plane_grid;

typedef struct frame_grid {
    dctile_shape shape;
    int planes, colour_planes; /* alpha, if any, follows the colour planes */
    int units;
    plane_grid plane[MAX_PLANES];
} frame_grid;

SHARED bool valid_size(uint32_t width, uint32_t height) {
    return width >= 1 && width <= DCTILE_MAX_SIDE && height >= 1 && height <= DCTILE_MAX_SIDE;
}

SHARED bool valid_shape(const dctile_shape *shape) {
    return valid_size(shape->width, shape->height) && shape->depth >= 8 && shape->depth <= 16 &&
           shape->sampling >= DCTILE_SAMPLING_GRAY && shape->sampling <= DCTILE_SAMPLING_420 &&
           shape->alpha <= 1;
}

SHARED bool same_shape(const dctile_shape *a, const dctile_shape *b) {
    return a->width == b->width && a->height == b->height && a->depth == b->depth &&
           a->sampling == b->sampling && a->alpha == b->alpha;
}

SHARED int colour_plane_count(const dctile_shape *shape) {
    return shape->sampling == DCTILE_SAMPLING_GRAY ? 1 : 3;
}

SHARED bool is_ycbcr(const dctile_shape *shape) {
    return shape->sampling >= DCTILE_SAMPLING_444;
}

SHARED frame_grid make_grid(const dctile_shape *shape) {
    frame_grid grid;
    memset(&grid, 0, sizeof grid);
    grid.shape = *shape;
    grid.colour_planes = colour_plane_count(shape);
    grid.planes = grid.colour_planes + (int)shape->alpha;
    for (int p = 0; p < grid.planes; p++) {
        plane_grid *plane = &grid.plane[p];
        const bool chroma = p > 0 && p < grid.colour_planes;
        plane->shift_x = chroma && shape->sampling >= DCTILE_SAMPLING_422;
        plane->shift_y = chroma && shape->sampling == DCTILE_SAMPLING_420;
        plane->width = shift_up((int)shape->width, plane->shift_x);
        plane->height = shift_up((int)shape->height, plane->shift_y);
        plane->columns = (plane->width + TILE - 1) / TILE;
        plane->rows = (plane->height + TILE - 1) / TILE;
        plane->first_unit = grid.units;
        grid.units += plane->columns * plane->rows;
    }
    return grid;
}

SHARED bool valid_slice_rows(const dctile_shape *shape, int slice_rows) {
    return slice_rows > 0 && slice_rows <= MAX_SLICE_ROWS &&
           round_up(shape->width, SLICE_ROW_STEP) * (size_t)slice_rows <= MAX_SLICE_PIXELS;
}

/* The encoder's choice. */
SHARED int usual_slice_rows(const dctile_shape *shape) {
    const int step = SLICE_ROW_STEP * (int)shape->width;
    return clamp_int((USUAL_SLICE_PIXELS + step / 2) / step * SLICE_ROW_STEP, SLICE_ROW_STEP,
                     MAX_SLICE_ROWS);
}

SHARED int slice_count(const dctile_shape *shape, int slice_rows) {
    return ((int)shape->height + slice_rows - 1) / slice_rows;
}

/* The tile rows of a plane that a slice holds. */
SHARED span slice_tile_rows(const plane_grid *plane, int slice_rows, int slice) {
    const int rows = slice_rows / TILE >> plane->shift_y;
    return make_span(min_int(slice * rows, plane->rows), min_int((slice + 1) * rows, plane->rows));
}

SHARED int slice_of_tile_row(const plane_grid *plane, int slice_rows, int tile_row) {
    return (int)((uint32_t)(tile_row * TILE << plane->shift_y) / (uint32_t)slice_rows);
}

SHARED int slice_plane_units(const plane_grid *plane, int slice_rows, int slice) {
    const span rows = slice_tile_rows(plane, slice_rows, slice);
    return (rows.end - rows.begin) * plane->columns;
}

SHARED int slice_units(const frame_grid *grid, int slice_rows, int slice) {
    int units = 0;
    for (int p = 0; p < grid->planes; p++)
        units += slice_plane_units(&grid->plane[p], slice_rows, slice);
    return units;
}

#endif
