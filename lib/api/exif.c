/* The API: the one field of Exif that says how to show the pixels.
 *
 * Exif is a TIFF file, perhaps after a prefix. Its first page is a count and then entries of a tag,
 * a type, a count and a value. */
#include "dctile.h"

#include "base/portable.h"
#include "format/chunks.h"

enum {
    FIRST_PAGE_AT = 4,
    ENTRY_BYTES = 12,
    TYPE_AT = 2,
    VALUE_AT = 8,
    TYPE_SHORT = 3,
    TAG_ORIENTATION = 274,
    ORIENTATIONS = 8,
};

/* In the file's byte order, and 0 past its end. */
static uint32_t number_at(dctile_bytes file, uint64_t at, int size) {
    if (at + (uint64_t)size > file.size)
        return 0;
    return file.data[0] == 'M' ? field_at(file, at, size)
                               : (uint32_t)get_field(file.data + at, size);
}

uint8_t dctile_exif_orientation(dctile_bytes exif) {
    static const char prefix[] = "Exif\0";
    if (!exif.data)
        return 0;
    if (has_at(exif, 0, prefix, sizeof prefix))
        exif = (dctile_bytes){exif.data + sizeof prefix, exif.size - sizeof prefix};
    const uint64_t page = number_at(exif, FIRST_PAGE_AT, 4);
    const uint32_t entries = page ? number_at(exif, page, 2) : 0;
    for (uint64_t i = 0, at = page + 2; i < entries && at < exif.size; i++, at += ENTRY_BYTES)
        if (number_at(exif, at, 2) == TAG_ORIENTATION) {
            const int size = number_at(exif, at + TYPE_AT, 2) == TYPE_SHORT ? 2 : 4;
            const uint32_t value = number_at(exif, at + VALUE_AT, size);
            return value <= ORIENTATIONS ? (uint8_t)value : 0;
        }
    return 0;
}
