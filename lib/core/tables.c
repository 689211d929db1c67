/* Builds the tables. */
#include "core/tables.h"

#include <stdlib.h>

#include "core/quantiser.h"

/* A scan snakes along diagonal strips. Scan 0 treats both axes alike, scan 1 favours horizontal
 * frequencies and scan 2 vertical ones. The key ends with u and v. */
static uint32_t scan_key(int scan, int u, int v) {
    const int strip = scan == 0 ? (u + v) / 2 : scan == 1 ? (u + 4 * v) / 4 : (4 * u + v) / 4;
    const int along = TILE + (strip % 2 ? v - u : u - v);
    return u + v == 0 ? 0 : (uint32_t)(((strip * 64 + along) * TILE + u) * TILE + v);
}

static int compare_keys(const void *a, const void *b) {
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static void make_scan(int scan, int size, uint16_t *entries) {
    const int side = side_of(size), area = side * side;
    uint32_t keys[TILE_AREA];
    for (int i = 0; i < area; i++)
        keys[i] = scan_key(scan, i % side, i / side);
    qsort(keys, (size_t)area, sizeof *keys, compare_keys);
    for (int position = 0; position < TILE_AREA; position++) {
        const uint32_t key = keys[position % area];
        const int u = (int)(key / TILE % TILE), v = (int)(key % TILE);
        const int cell = position / area * cells_of(size);
        entries[position] =
            scan_entry(cell_x(cell) + u, cell_y(cell) + v, band_of(size, u, v), !u + !v);
    }
}

/* Its entries are marked as DCs are, which no norm scales. */
static void make_raster(uint16_t *entries) {
    for (int position = 0; position < TILE_AREA; position++)
        entries[position] = scan_entry(position % TILE, position / TILE, 0, 2);
}

void dcti_make_tables(tables *result) {
    for (int scan = 0; scan < SCANS; scan++)
        for (int size = 0; size < SIZES; size++)
            if (scan == RASTER)
                make_raster(result->scan[scan][size]);
            else
                make_scan(scan, size, result->scan[scan][size]);
    for (uint32_t symbol = 0; symbol < 256; symbol++)
        result->token[symbol] = token_entry(symbol);
    for (uint32_t bits = 0; bits < sizeof result->length_code; bits++)
        result->length_code[bits] = length_code_entry(bits);
}
