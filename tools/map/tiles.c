/* Draws the first plane's blocks over the decoded picture, and below that colours each tile by the
 * bits of all planes. The scale is fixed, so that the maps of different files compare. */
#include "tiles.h"

#include <math.h>

enum {
    TILE = DCTILE_TILE_SIDE,
    BLOCK_PANEL = 0,
    BIT_PANEL,
    PANELS,
    BRIGHTEST_GREY = 190, /* of the picture, so that lines show on white */
};

static const double DARKEST_BITS = 0.0316, DECADES = 3;
static const colour_scale SCALE = {"BITS/PIXEL", {"0.03", "0.1", "0.3", "1", "3", "10", "30"}};

typedef struct tally {
    chart *chart;
    const dctile_geometry *geometry;
    uint32_t columns;
    double *density; /* bits a pixel, for each tile of the first plane; negative if damaged */
} tally;

static void draw_picture(chart *map, const picture *frame) {
    const uint32_t luma = frame->geometry.shape.sampling == DCTILE_SAMPLING_RGB; /* or green */
    uint16_t row[DCTILE_MAX_SIDE];
    for (uint32_t y = 0; y < frame->format.height; y++) {
        picture_get_row(frame, luma, y, row);
        for (uint32_t x = 0; x < frame->format.width; x++) {
            uint8_t grey = (uint8_t)(row[x] * BRIGHTEST_GREY >> frame->format.depth);
            chart_plot(map, BLOCK_PANEL, x, y, (colour){grey, grey, grey});
        }
    }
}

/* A block draws its top and left edges, in the colour of its size. */
static void draw_blocks(chart *map, const dctile_tile *tile) {
    static const colour small = {255, 120, 40}, medium = {70, 220, 110}, large = {90, 170, 255},
                        lossless = {255, 255, 255};
    for (uint32_t y = 0; y < tile->area.height; y++)
        for (uint32_t x = 0; x < tile->area.width; x++) {
            uint32_t block = tile->block[y / (TILE / 2) * 2 + x / (TILE / 2)];
            uint32_t side = block ? block : TILE;
            if (x % side == 0 || y % side == 0)
                chart_plot(map, BLOCK_PANEL, tile->area.x + x, tile->area.y + y,
                           !block              ? lossless
                           : block == TILE     ? large
                           : block == TILE / 2 ? medium
                                               : small);
        }
}

/* A tile of a subsampled plane spreads its bits evenly over the pixels that it covers. */
static void count_tile(const dctile_tile *tile, void *user) {
    tally *sum = user;
    const dctile_component *whole = sum->geometry->component, *own = whole + tile->plane;
    const int shift_x = own->width < whole->width, shift_y = own->height < whole->height;
    const dctile_region *area = &tile->area;
    const uint32_t left = area->x << shift_x, top = area->y << shift_y;
    const uint32_t right = (uint32_t)fmin(left + (area->width << shift_x), whole->width);
    const uint32_t bottom = (uint32_t)fmin(top + (area->height << shift_y), whole->height);
    for (uint32_t y = top; y < bottom; y += TILE)
        for (uint32_t x = left; x < right; x += TILE) {
            double *density = &sum->density[y / TILE * sum->columns + x / TILE];
            *density = fmax(*density, 0) + (double)tile->bits / ((right - left) * (bottom - top));
        }
    if (tile->plane == 0)
        draw_blocks(sum->chart, tile);
}

static void draw_bits(const tally *sum) {
    const dctile_shape *shape = &sum->geometry->shape;
    for (uint32_t top = 0; top < shape->height; top += TILE)
        for (uint32_t left = 0; left < shape->width; left += TILE) {
            double density = sum->density[top / TILE * sum->columns + left / TILE];
            colour shade = heat(density > 0 ? log10(density / DARKEST_BITS) / DECADES : 0);
            for (uint32_t y = top; y < top + TILE && y < shape->height && density >= 0; y++)
                for (uint32_t x = left; x < left + TILE && x < shape->width; x++)
                    chart_plot(sum->chart, BIT_PANEL, x, y, shade);
        }
}

/* Decoding has already reported any damage. */
static bool draw_tiles(chart *map, const frame_slot *slot, problem *why) {
    const dctile_shape *shape = &slot->info.shape;
    tally sum = {map, &slot->pixels.geometry, (shape->width + TILE - 1) / TILE, NULL};
    const size_t tiles = (size_t)sum.columns * ((shape->height + TILE - 1) / TILE);
    sum.density = calloc(tiles, sizeof *sum.density);
    for (size_t i = 0; sum.density && i < tiles; i++)
        sum.density[i] = -1;
    bool drawn = sum.density && dctile_read_tiles(slot->coded.data, slot->coded.size, count_tile,
                                                  &sum) != DCTILE_ERROR_MEMORY;
    if (drawn)
        draw_bits(&sum);
    free(sum.density);
    return drawn || FAIL(why, "%s: out of memory", slot->name);
}

bool tile_map_write(tile_map *map, const settings *chosen, frame_slot *slot, problem *why) {
    if ((!map->worker.context &&
         coder_open(&map->worker, chosen, DCTILE_BACKEND_CPU, why) != DCTILE_OK) ||
        !size_for_decoding(chosen, slot->info.format.layout, 0, slot, why))
        return false;
    coder_decode(&map->worker, &slot, 1);
    if (slot->status != DCTILE_OK)
        return FAIL(why, "%s", slot->why.text);
    if (slot->lost)
        return true;
    if (!chart_begin(&map->chart, slot, PANELS, &SCALE, why))
        return false;
    draw_picture(&map->chart, &slot->pixels);
    return draw_tiles(&map->chart, slot, why) && chart_write(&map->chart, slot->number, why);
}

bool tile_map_close(tile_map *map, bool keep, problem *why) {
    coder_close(&map->worker);
    if (keep && map->chart.writer && !map->chart.written)
        keep = FAIL(why, "no frame survives the damage");
    return chart_close(&map->chart, keep, why);
}
