/* The few fields of TIFF that we need. Exif has the same structure. */
#ifndef DCTILE_IO_TIFF_H
#define DCTILE_IO_TIFF_H

#include <dctile.h>
#include <stdbool.h>

enum {
    TIFF_SUBFILE_TYPE = 254, /* bit 0 marks a thumbnail */
    TIFF_ORIENTATION = 274,
    TIFF_SAMPLE_FORMAT = 339, /* 1 unsigned, 2 signed, 3 float */
    ORIENTATION_EXIF_BYTES = 26,
};

/* The offsets of pages, or 0 if there is none. */
uint32_t tiff_first_page(dctile_bytes file);
uint32_t tiff_next_page(dctile_bytes file, uint32_t page);
void tiff_set_first_page(uint8_t *file, uint32_t page);

/* The first value of a field of integers, or 0 if the page has none. */
uint32_t tiff_field(dctile_bytes file, uint32_t page, uint16_t tag);

/* False if the Exif has no orientation to change. */
bool exif_set_orientation(uint8_t *exif, size_t size, uint8_t orientation);

/* Exif that holds an orientation alone. */
void exif_of_orientation(uint8_t orientation, uint8_t exif[ORIENTATION_EXIF_BYTES]);

#endif
