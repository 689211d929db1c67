/* A page is a count, entries of a tag, a type, a count and a value, and the next page's offset. */
#include "tiff.h"

#include "formats.h"

enum {
    FIRST_PAGE_AT = 4,
    COUNT_BYTES = 2,
    ENTRY_BYTES = 12,
    TYPE_AT = 2,
    COUNT_AT = 4,
    VALUE_AT = 8,
    TYPE_SHORT = 3,
};

static bool is_big_endian(const uint8_t *file) {
    return file[0] == 'M';
}

/* 0 past the end. */
static uint32_t number_at(dctile_bytes file, uint64_t at, int size) {
    uint32_t value = 0;
    for (int i = 0; i < size && at + size <= file.size; i++)
        value = value << 8 | file.data[at + (is_big_endian(file.data) ? i : size - 1 - i)];
    return value;
}

static void put_number(uint8_t *file, uint64_t at, int size, uint32_t value) {
    for (int i = 0; i < size; i++)
        file[at + (is_big_endian(file) ? size - 1 - i : i)] = (uint8_t)(value >> 8 * i);
}

static uint64_t entry_at(uint32_t page, uint32_t i) {
    return (uint64_t)page + COUNT_BYTES + (uint64_t)i * ENTRY_BYTES;
}

uint32_t tiff_first_page(dctile_bytes file) {
    return number_at(file, FIRST_PAGE_AT, 4);
}

uint32_t tiff_next_page(dctile_bytes file, uint32_t page) {
    return number_at(file, entry_at(page, number_at(file, page, COUNT_BYTES)), 4);
}

void tiff_set_first_page(uint8_t *file, uint32_t page) {
    put_number(file, FIRST_PAGE_AT, 4, page);
}

/* Where a field's first value lies, and its bytes. 0 if the page has no such field. */
static uint64_t find_value(dctile_bytes file, uint32_t page, uint16_t tag, int *size) {
    for (uint32_t i = 0; page && i < number_at(file, page, COUNT_BYTES); i++) {
        const uint64_t entry = entry_at(page, i);
        if (number_at(file, entry, 2) != tag)
            continue;
        *size = number_at(file, entry + TYPE_AT, 2) == TYPE_SHORT ? 2 : 4;
        const bool inside = (uint64_t)number_at(file, entry + COUNT_AT, 4) * *size <= 4;
        const uint64_t at = inside ? entry + VALUE_AT : number_at(file, entry + VALUE_AT, 4);
        return at + *size <= file.size ? at : 0;
    }
    return 0;
}

uint32_t tiff_field(dctile_bytes file, uint32_t page, uint16_t tag) {
    int size;
    const uint64_t at = find_value(file, page, tag, &size);
    return at ? number_at(file, at, size) : 0;
}

bool exif_set_orientation(uint8_t *exif, size_t size, uint8_t orientation) {
    const dctile_bytes bare = bare_exif((dctile_bytes){exif, size});
    int bytes;
    const uint64_t at = find_value(bare, tiff_first_page(bare), TIFF_ORIENTATION, &bytes);
    if (at)
        put_number(exif + (size - bare.size), at, bytes, orientation);
    return at != 0;
}

void exif_of_orientation(uint8_t orientation, uint8_t exif[ORIENTATION_EXIF_BYTES]) {
    const uint8_t whole[ORIENTATION_EXIF_BYTES] = {'I',
                                                   'I',
                                                   '*',
                                                   0,
                                                   8,
                                                   0,
                                                   0,
                                                   0,
                                                   1,
                                                   0,
                                                   TIFF_ORIENTATION & 255,
                                                   TIFF_ORIENTATION >> 8,
                                                   TYPE_SHORT,
                                                   0,
                                                   1,
                                                   0,
                                                   0,
                                                   0,
                                                   orientation};
    memcpy(exif, whole, sizeof whole);
}
