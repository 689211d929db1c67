/* Reads a folder of pictures, and lays them out as a mosaic. */
#include "mosaic.h"

#include "tools/io/types.h"

#include <dirent.h>

#include "support.h"
#include "tools/io/pictures.h"

/* A landscape picture, as packed 8-bit RGB. */
typedef struct cell {
    uint32_t width, height;
    uint8_t *rgb;
} cell;

static cell *cells;
static size_t cell_count;
static uint32_t cell_width = DCTILE_MAX_SIDE, cell_height = DCTILE_MAX_SIDE;

static int is_png_name(const struct dirent *entry) {
    return entry->d_name[0] != '.' && type_of_path(entry->d_name) == type_named("png");
}

static cell cell_of(const picture *source) {
    const uint32_t width = source->format.width, height = source->format.height;
    const bool portrait = height > width;
    const bool gray = source->geometry.shape.sampling == DCTILE_SAMPLING_GRAY;
    const cell made = {portrait ? height : width, portrait ? width : height,
                       allocate(height, 3 * width)};
    uint16_t *values = allocate(width, sizeof *values);
    for (uint32_t y = 0; y < height; y++) {
        for (uint32_t channel = 0; channel < 3; channel++) {
            picture_get_row(source, gray ? 0 : channel, y, values);
            for (size_t x = 0; x < width; x++) {
                const size_t pixel =
                    portrait ? (width - 1 - x) * height + y : (size_t)y * width + x;
                made.rgb[3 * pixel + channel] = (uint8_t)(values[x] >> (source->format.depth - 8));
            }
        }
    }
    free(values);
    return made;
}

static void add_cell(const char *folder, const char *name) {
    char path[PATH_MAX + NAME_MAX + 2];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    picture source = {0};
    problem why;
    if (!picture_load(path, NULL, &source, &why)) {
        report("%s", why.text);
        exit(EXIT_FAILURE);
    }
    if (source.geometry.shape.sampling > DCTILE_SAMPLING_RGB) {
        report("%s: this is video, not a PNG file", path);
        exit(EXIT_FAILURE);
    }
    const cell added = cells[cell_count++] = cell_of(&source);
    picture_free(&source);
    cell_width = added.width < cell_width ? added.width : cell_width;
    cell_height = added.height < cell_height ? added.height : cell_height;
}

void mosaic_load(const char *folder) {
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_png_name, versionsort);
    if (count < 0)
        fail_on_file(folder);
    if (count == 0) {
        report("%s: no PNG file in this folder", folder);
        exit(EXIT_FAILURE);
    }
    cells = allocate((size_t)count, sizeof *cells);
    for (int i = 0; i < count; i++) {
        add_cell(folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

void mosaic_draw(size_t width, dctile_region crop, uint8_t *rgb) {
    const size_t across = (width + cell_width - 1) / cell_width, right = crop.x + crop.width;
    for (size_t y = crop.y; y < crop.y + crop.height; y++) {
        for (size_t x = crop.x; x < right;) {
            const cell *from = &cells[(y / cell_height * across + x / cell_width) % cell_count];
            const size_t column = x % cell_width;
            const size_t run = cell_width - column < right - x ? cell_width - column : right - x;
            memcpy(rgb, from->rgb + 3 * (y % cell_height * from->width + column), 3 * run);
            rgb += 3 * run;
            x += run;
        }
    }
}
