/* The API: pictures and their metadata. */
#include "api/picture.h"

#include <stdio.h>

#include "api/context.h"
#include "format/chunks.h"

/* The PNG chunks, as the third edition of that standard has them. XMP is international text under
 * its keyword, and we write it uncompressed, without a language or a translated keyword. */
static const char XMP_KEYWORD[] = "iTXtXML:com.adobe.xmp",
                  XMP_START[] = "iTXtXML:com.adobe.xmp\0\0\0\0";
/* Signed samples have a calibration of this name: the values of the lowest and the highest sample,
 * and then a linear equation of two terms, without a unit, that changes nothing. */
static const char SIGNED_NAME[] = "pCALdctile signed";
enum {
    TYPE_BYTES = 4,
    DISPLAY_BYTES = 24,
    LIGHT_BYTES = 8,
    MOST_SIGNED_BYTES = 24,
    POINTS = 8, /* the x and y of three primaries and of white */
};

dctile_status dcti_take_picture(const dctile_picture *pictures, size_t i, dctile_picture *picture) {
    *picture = dctile_picture_default();
    if (!pictures || pictures->struct_size > MAX_OPTIONS_BYTES ||
        pictures->struct_size % sizeof(size_t))
        return DCTILE_ERROR_ARGUMENT;
    const size_t *own = (const size_t *)((const uint8_t *)pictures + i * pictures->struct_size);
    return *own == pictures->struct_size ? TAKE_OPTIONS(picture, dctile_picture, xmp, own)
                                         : DCTILE_ERROR_ARGUMENT;
}

void dcti_give_picture(dctile_picture *pictures, size_t i, const dctile_picture *picture) {
    const size_t size = picture->struct_size;
    memcpy((uint8_t *)pictures + i * size, picture,
           size < sizeof *picture ? size : sizeof *picture);
}

size_t dctile_place_picture(dctile_picture *picture, void *data) {
    dctile_geometry geometry;
    if (!picture || dctile_describe(&picture->format, &geometry) != DCTILE_OK)
        return 0;
    const dctile_pixels packed = dctile_packed_pixels(&geometry, data);
    for (int p = 0; p < MAX_PLANES && data; p++) {
        picture->output[p] = packed.data[p];
        picture->pitch[p] = (ptrdiff_t)packed.pitch[p];
    }
    return geometry.bytes;
}

static bool valid_timecode(const dctile_timecode *time) {
    return time->present <= 1 && time->hours < 24 && time->minutes < 60 && time->seconds < 60 &&
           time->drop_frame <= 1;
}

/* ---- To a header ---- */

static void put_big_endian(uint8_t *at, int size, uint32_t value) {
    for (int i = 0; i < size; i++)
        at[i] = (uint8_t)(value >> 8 * (size - 1 - i));
}

/* Removes the first chunk that begins with `key`, and adds one whose type and content are `start`
 * and then `rest`. There is room. */
static void replace_chunk(byte_buffer *chunks, dctile_bytes key, dctile_bytes start,
                          dctile_bytes rest) {
    const dctile_bytes old =
        find_chunk((dctile_bytes){chunks->data, chunks->size}, (const char *)key.data, key.size);
    const size_t size = start.size - TYPE_BYTES + rest.size;
    const size_t at =
        old.data ? (size_t)(old.data - chunks->data) - CHUNK_HEAD_BYTES : chunks->size;
    const size_t old_end = old.data ? at + CHUNK_HEAD_BYTES + old.size : at;
    uint8_t *place = chunks->data + at;
    memmove(place + CHUNK_HEAD_BYTES + size, chunks->data + old_end, chunks->size - old_end);
    chunks->size += at + CHUNK_HEAD_BYTES + size - old_end;
    put_big_endian(place, 4, (uint32_t)size);
    memcpy(mempcpy(place + 4, start.data, start.size), rest.data, rest.size);
}

/* Leaves a chunk of all zeros out. */
static void replace_numbers(byte_buffer *chunks, const char *type, const uint8_t *body,
                            size_t size) {
    const dctile_bytes name = {(const uint8_t *)type, TYPE_BYTES};
    if (body[0] || memcmp(body, body + 1, size - 1) != 0)
        replace_chunk(chunks, name, name, (dctile_bytes){body, size});
}

static void mark_signed(uint32_t depth, byte_buffer *chunks) {
    const uint32_t half = 1U << (clamp_int((int)depth, 8, 16) - 1);
    uint8_t rest[MOST_SIGNED_BYTES] = {[9] = 2, [11] = '0'}, *terms = rest + 13;
    put_big_endian(rest, 4, -half);
    put_big_endian(rest + 4, 4, half - 1);
    terms += snprintf((char *)terms, sizeof rest - 13, "%u", 2 * half - 1);
    replace_chunk(chunks, (dctile_bytes){(const uint8_t *)SIGNED_NAME, TYPE_BYTES},
                  (dctile_bytes){(const uint8_t *)SIGNED_NAME, sizeof SIGNED_NAME},
                  (dctile_bytes){rest, (size_t)(terms - rest)});
}

static dctile_status store_chunks(const dctile_picture *picture, dctile_bytes *list,
                                  byte_buffer *chunks) {
    const dctile_hdr *hdr = &picture->hdr;
    if (!picture->xmp.size && !picture->is_signed &&
        memcmp(hdr, &(dctile_hdr){0}, sizeof *hdr) == 0)
        return DCTILE_OK;
    if ((list->size && !list->data) || (picture->xmp.size && !picture->xmp.data))
        return DCTILE_ERROR_ARGUMENT;
    if (list->size > DCTILE_MAX_METADATA || picture->xmp.size > DCTILE_MAX_METADATA)
        return DCTILE_ERROR_LIMIT;
    if (!reserve(chunks, list->size + 4 * CHUNK_HEAD_BYTES + sizeof SIGNED_NAME +
                             MOST_SIGNED_BYTES + DISPLAY_BYTES + LIGHT_BYTES + sizeof XMP_START +
                             picture->xmp.size))
        return DCTILE_ERROR_MEMORY;
    chunks->size = list->size;
    if (list->size)
        memcpy(chunks->data, list->data, list->size);

    uint8_t display[DISPLAY_BYTES], light[LIGHT_BYTES];
    for (int i = 0; i < POINTS; i++)
        put_big_endian(display + 2 * i, 2,
                       i < 6 ? hdr->primaries[i / 2][i % 2] : hdr->white[i % 2]);
    put_big_endian(display + 2 * POINTS, 4, hdr->max_luminance);
    put_big_endian(display + 2 * POINTS + 4, 4, hdr->min_luminance);
    put_big_endian(light, 4, hdr->max_content);
    put_big_endian(light + 4, 4, hdr->max_average);
    replace_numbers(chunks, "mDCV", display, sizeof display);
    replace_numbers(chunks, "cLLI", light, sizeof light);
    if (picture->xmp.size)
        replace_chunk(chunks, (dctile_bytes){(const uint8_t *)XMP_KEYWORD, sizeof XMP_KEYWORD},
                      (dctile_bytes){(const uint8_t *)XMP_START, sizeof XMP_START}, picture->xmp);
    if (picture->is_signed)
        mark_signed(picture->format.depth, chunks);
    *list = (dctile_bytes){chunks->data, chunks->size};
    return DCTILE_OK;
}

static dctile_ratio either_ratio(dctile_ratio own, dctile_ratio other) {
    return own.numerator || own.denominator ? own : other;
}

dctile_status dcti_store_metadata(const dctile_picture *picture, dctile_encode_options *options,
                                  picture_tags *tags) {
    const dctile_metadata *own = &picture->metadata, other = options->metadata;
    const dctile_timecode *time = &picture->timecode;
    if (!valid_timecode(time) || picture->reserved)
        return DCTILE_ERROR_ARGUMENT;
    options->metadata =
        (dctile_metadata){.range = own->range ? own->range : other.range,
                          .siting = own->siting ? own->siting : other.siting,
                          .interlacing = own->interlacing ? own->interlacing : other.interlacing,
                          .matrix = own->matrix ? own->matrix : other.matrix,
                          .primaries = own->primaries ? own->primaries : other.primaries,
                          .transfer = own->transfer ? own->transfer : other.transfer,
                          .frame_rate = either_ratio(own->frame_rate, other.frame_rate),
                          .aspect = either_ratio(own->aspect, other.aspect),
                          .time_base = either_ratio(own->time_base, other.time_base),
                          .icc = own->icc.size ? own->icc : other.icc,
                          .exif = own->exif.size ? own->exif : other.exif,
                          .png_chunks = own->png_chunks.size ? own->png_chunks : other.png_chunks};
    options->timestamps |= picture->has_timestamp;
    *tags = (picture_tags){
        .timecode = {time->hours, time->minutes, time->seconds, time->frames, time->drop_frame},
        .timecode_size = time->present ? TIMECODE_TAG_BYTES : 0};
    return store_chunks(picture, &options->metadata.png_chunks, &tags->chunks);
}

/* ---- From a header ---- */

/* After the keyword come two bytes on compression, and two strings that end in zeros. */
static dctile_bytes find_xmp(dctile_bytes chunks) {
    const dctile_bytes text = find_chunk(chunks, XMP_KEYWORD, sizeof XMP_KEYWORD);
    size_t at = sizeof XMP_KEYWORD - TYPE_BYTES;
    if (field_at(text, at, 1) != 0)
        return (dctile_bytes){0};
    at += 2;
    for (int zeros = 0; zeros < 2 && at < text.size; at++)
        zeros += text.data[at] == 0;
    return at < text.size ? (dctile_bytes){text.data + at, text.size - at} : (dctile_bytes){0};
}

bool dcti_is_signed(const frame_header *header) {
    return find_chunk(header->metadata.png_chunks, SIGNED_NAME, sizeof SIGNED_NAME).data;
}

void dcti_load_metadata(const frame_header *header, dctile_picture *picture) {
    const dctile_bytes chunks = header->metadata.png_chunks;
    const dctile_bytes display = find_chunk(chunks, "mDCV", TYPE_BYTES),
                       light = find_chunk(chunks, "cLLI", TYPE_BYTES);
    dctile_hdr *hdr = &picture->hdr;
    for (int i = 0; i < POINTS; i++)
        *(i < 6 ? &hdr->primaries[i / 2][i % 2] : &hdr->white[i % 2]) =
            (uint16_t)field_at(display, 2 * (uint64_t)i, 2);
    hdr->max_luminance = field_at(display, 2 * POINTS, 4);
    hdr->min_luminance = field_at(display, 2 * POINTS + 4, 4);
    hdr->max_content = field_at(light, 0, 4);
    hdr->max_average = field_at(light, 4, 4);
    picture->is_signed = dcti_is_signed(header);
    picture->xmp = find_xmp(chunks);
    picture->has_timestamp = (header->features & FEATURE_TIMESTAMP) != 0;
    picture->timestamp = header->timestamp;

    const uint8_t *time = header->timecode.data;
    if (header->timecode.size == TIMECODE_TAG_BYTES)
        picture->timecode = (dctile_timecode){1, time[0], time[1], time[2], time[3], time[4], 0};
    if (header->timecode.size != TIMECODE_TAG_BYTES || !valid_timecode(&picture->timecode))
        picture->timecode = (dctile_timecode){0};
}
