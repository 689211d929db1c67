/* Turns a picture upright, for files that cannot say how it lies. */
#include "pictures.h"

#include <stdlib.h>

static void turn_component(const picture *from, uint32_t c, uint8_t orientation, uint16_t *all,
                           picture *to) {
    const uint32_t width = from->geometry.component[c].width,
                   height = from->geometry.component[c].height;
    /* Whether the stored columns, and the stored rows, are taken from the last. */
    const bool back = orientation == 2 || orientation == 3 || orientation >= 7,
               up = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    uint16_t *row = all + (size_t)width * height;
    for (uint32_t y = 0; y < height; y++)
        picture_get_row(from, c, y, all + (size_t)width * (up ? height - 1 - y : y));
    for (uint32_t y = 0; y < to->geometry.component[c].height; y++) {
        for (uint32_t x = 0; x < to->geometry.component[c].width; x++) {
            const uint32_t column = is_sideways(orientation) ? y : x;
            row[x] = all[(size_t)width * (is_sideways(orientation) ? x : y) +
                         (back ? width - 1 - column : column)];
        }
        picture_set_row(to, c, y, row);
    }
}

dctile_status picture_turn(const picture *from, uint8_t orientation, picture *to) {
    const dctile_format old = from->format;
    const bool sideways = is_sideways(orientation);
    if (sideways && from->geometry.shape.sampling == DCTILE_SAMPLING_422)
        return DCTILE_ERROR_LAYOUT;
    const dctile_status status = picture_resize(
        to, sideways ? &(dctile_format){old.height, old.width, old.depth, old.layout} : &old);
    if (status != DCTILE_OK)
        return status;
    uint16_t *all = calloc((size_t)old.width * old.height + to->format.width, sizeof *all);
    if (!all)
        return DCTILE_ERROR_MEMORY;
    for (uint32_t c = 0; c < from->geometry.components; c++)
        turn_component(from, c, orientation, all, to);
    free(all);
    dctile_metadata metadata = from->metadata;
    if (sideways)
        metadata.aspect = (dctile_ratio){metadata.aspect.denominator, metadata.aspect.numerator};
    metadata.siting = DCTILE_SITING_UNSPECIFIED;
    if (orientation != 2)
        metadata.interlacing = DCTILE_INTERLACING_UNSPECIFIED;
    return picture_set_metadata(to, &metadata);
}
