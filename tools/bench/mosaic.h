/* The test picture: a folder's PNG files in numeric order, portrait ones turned counter-clockwise,
 * laid row by row and repeated. Each is cropped to the size of the smallest. */
#ifndef BENCH_MOSAIC_H
#define BENCH_MOSAIC_H

#include "dctile.h"

void mosaic_load(const char *folder);

/* Draws part of the mosaic that is `width` pixels wide, as packed 8-bit RGB. */
void mosaic_draw(size_t width, dctile_region crop, uint8_t *rgb);

#endif
