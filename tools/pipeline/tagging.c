/* Moves tags between frames, containers and options. */
#include "tagging.h"

#include "tools/io/tiff.h"

dctile_metadata merge_metadata(dctile_metadata found, const dctile_metadata *given) {
    found.range = given->range ? given->range : found.range;
    found.interlacing = given->interlacing ? given->interlacing : found.interlacing;
    found.matrix = given->matrix ? given->matrix : found.matrix;
    found.primaries = given->primaries ? given->primaries : found.primaries;
    found.transfer = given->transfer ? given->transfer : found.transfer;
    found.frame_rate = given->frame_rate.numerator ? given->frame_rate : found.frame_rate;
    found.aspect = given->aspect.numerator ? given->aspect : found.aspect;
    return found;
}

dctile_picture stored_tags(dctile_bytes frame) {
    dctile_decode_options options = dctile_decode_options_default();
    dctile_picture tags = dctile_picture_default();
    dctile_info info = dctile_info_default();
    options.max_pixels = UINT64_MAX;
    dctile_read_picture(frame.data, frame.size, &options, &tags);
    dctile_read_info(frame.data, frame.size, &info);
    tags.metadata = info.metadata;
    tags.xmp = (dctile_bytes){0}; /* it is among the chunks */
    return tags;
}

placing placing_of_tags(const dctile_picture *tags) {
    return (placing){.start = tags->timestamp,
                     .base = tags->has_timestamp ? tags->metadata.time_base : (dctile_ratio){0},
                     .timecode = tags->timecode,
                     .orientation = dctile_exif_orientation(tags->metadata.exif)};
}

static bool fill_in_code(uint8_t *own, uint8_t other) {
    const bool fills = !is_stated(*own) && is_stated(other);
    *own = fills ? other : *own;
    return fills;
}

bool fill_in_tags(dctile_picture *tags, const dctile_picture *container) {
    static const dctile_hdr none;
    dctile_metadata *own = &tags->metadata;
    const dctile_metadata *other = &container->metadata;
    /* Readers of containers report square pixels and a limited range where nothing is said. */
    const bool range = !own->range && other->range == DCTILE_RANGE_FULL &&
                       tags->format.layout >= DCTILE_LAYOUT_YUV420,
               aspect =
                   !own->aspect.numerator && other->aspect.numerator != other->aspect.denominator,
               hdr = !memcmp(&tags->hdr, &none, sizeof none) &&
                     memcmp(&container->hdr, &none, sizeof none) != 0;
    own->range = range ? other->range : own->range;
    own->aspect = aspect ? other->aspect : own->aspect;
    tags->hdr = hdr ? container->hdr : tags->hdr;
    const int codes = fill_in_code(&own->matrix, other->matrix) +
                      fill_in_code(&own->primaries, other->primaries) +
                      fill_in_code(&own->transfer, other->transfer);
    return range || aspect || hdr || codes;
}

bool tag_orientation(dctile_picture *tags, uint8_t orientation, byte_buffer *room) {
    dctile_bytes *exif = &tags->metadata.exif;
    const uint8_t own = dctile_exif_orientation(*exif);
    if (!orientation || orientation == (own ? own : 1) || (exif->size && !own))
        return true;
    if (!buffer_resize(room, own ? exif->size : ORIENTATION_EXIF_BYTES))
        return false;
    if (own)
        exif_set_orientation(memcpy(room->data, exif->data, exif->size), exif->size, orientation);
    else
        exif_of_orientation(orientation, room->data);
    *exif = (dctile_bytes){room->data, room->size};
    return true;
}

void tag_times(dctile_picture *tags, const placing *place) {
    tags->has_timestamp = place->base.numerator != 0;
    tags->timestamp = place->start;
    tags->metadata.time_base = place->base;
    tags->timecode = place->timecode;
}

dctile_status retag_frame(dctile_bytes frame, const dctile_picture *tags, byte_buffer *to) {
    size_t size;
    const dctile_status status =
        dctile_retag(frame.data, frame.size, tags, &(dctile_buffer){0}, &size);
    if (status != DCTILE_ERROR_BUFFER)
        return status;
    return buffer_resize(to, size)
               ? dctile_retag(frame.data, frame.size, tags, &(dctile_buffer){to->data, size}, &size)
               : DCTILE_ERROR_MEMORY;
}
