/* A picture's memory, and access to its samples in any layout. */
#include "pictures.h"

#include <stdlib.h>

bool buffer_resize(byte_buffer *buffer, size_t size) {
    if (size > buffer->capacity) {
        uint8_t *larger = realloc(buffer->data, size);
        if (!larger)
            return false;
        buffer->data = larger;
        buffer->capacity = size;
    }
    buffer->size = size;
    return true;
}

void picture_borrow(picture *frame, void *memory, size_t size) {
    picture_free(frame);
    frame->samples = (byte_buffer){.data = memory, .capacity = size};
    frame->borrowed = true;
}

dctile_status picture_resize(picture *frame, const dctile_format *format) {
    dctile_status status = dctile_describe(format, &frame->geometry);
    if (status != DCTILE_OK)
        return status;
    if (frame->borrowed && frame->geometry.bytes > frame->samples.capacity) {
        frame->samples = (byte_buffer){0};
        frame->borrowed = false;
    }
    if (!buffer_resize(&frame->samples, frame->geometry.bytes))
        return DCTILE_ERROR_MEMORY;
    frame->format = *format;
    frame->pixels = dctile_packed_pixels(&frame->geometry, frame->samples.data);
    /* An odd row of UYVY or YUYV ends in a luma sample that belongs to no pixel. */
    if (format->layout == DCTILE_LAYOUT_UYVY || format->layout == DCTILE_LAYOUT_YUYV) {
        size_t pair = 4 * frame->geometry.sample_bytes;
        for (size_t y = 1; y <= format->height && format->width % 2; y++)
            memset(frame->samples.data + y * frame->pixels.pitch[0] - pair, 0, pair);
    }
    return DCTILE_OK;
}

dctile_status picture_set_metadata(picture *frame, const dctile_metadata *metadata) {
    size_t size = metadata->icc.size + metadata->exif.size + metadata->png_chunks.size;
    if (!buffer_resize(&frame->metadata_bytes, size))
        return DCTILE_ERROR_MEMORY;
    frame->metadata = *metadata;
    dctile_bytes *parts[] = {&frame->metadata.icc, &frame->metadata.exif,
                             &frame->metadata.png_chunks};
    for (size_t i = 0, at = 0; i < sizeof parts / sizeof *parts; at += parts[i++]->size)
        parts[i]->data =
            parts[i]->size ? memcpy(frame->metadata_bytes.data + at, parts[i]->data, parts[i]->size)
                           : NULL;
    return DCTILE_OK;
}

void picture_free(picture *frame) {
    if (!frame->borrowed)
        free(frame->samples.data);
    free(frame->metadata_bytes.data);
    *frame = (picture){0};
}

dctile_picture picture_describe(const picture *frame) {
    dctile_picture described = dctile_picture_default();
    described.format = frame->format;
    described.metadata = frame->metadata;
    described.hdr = frame->hdr;
    dctile_place_picture(&described, frame->samples.data);
    return described;
}

static uint8_t *row_start(const picture *frame, const dctile_component *part, uint32_t y) {
    return (uint8_t *)frame->pixels.data[part->plane] + y * frame->pixels.pitch[part->plane];
}

/* In words of three samples, sample i lies in the two bytes from word_byte(), above word_shift().
 */
static size_t word_byte(size_t i) {
    return i / 3 * 4 + i % 3;
}

static uint32_t word_shift(size_t i) {
    return i % 3 * 2;
}

enum {
    TEN_BITS = 1023,
    SDI_RESERVED = 4, /* codes at either end, which v210 must not hold */
};

static void get_words(const uint8_t *row, const dctile_component *part, uint16_t *values) {
    for (size_t x = 0, i = part->offset; x < part->width; x++, i += part->step)
        values[x] = (row[word_byte(i)] | row[word_byte(i) + 1] << 8) >> word_shift(i) & TEN_BITS;
}

static void set_words(uint8_t *row, const dctile_component *part, uint32_t least,
                      const uint16_t *values) {
    for (size_t x = 0, i = part->offset; x < part->width; x++, i += part->step) {
        uint8_t *at = row + word_byte(i);
        const uint32_t most = TEN_BITS - least, own = values[x] < least  ? least
                                                      : values[x] > most ? most
                                                                         : values[x];
        const uint32_t two =
            ((at[0] | at[1] << 8) & ~(TEN_BITS << word_shift(i))) | own << word_shift(i);
        at[0] = two;
        at[1] = two >> 8;
    }
}

void picture_get_row(const picture *frame, uint32_t component, uint32_t y, uint16_t *values) {
    const dctile_component part = frame->geometry.component[component];
    const uint8_t *at = row_start(frame, &part, y) + part.offset;
    uint32_t shift = frame->geometry.shift;
    if (frame->geometry.sample_bytes == 4)
        get_words(row_start(frame, &part, y), &part, values);
    else if (frame->geometry.sample_bytes == 1)
        for (uint32_t x = 0; x < part.width; x++, at += part.step)
            values[x] = *at;
    else
        for (uint32_t x = 0; x < part.width; x++, at += part.step)
            values[x] = (at[0] | at[1] << 8) >> shift;
}

void picture_set_row(picture *frame, uint32_t component, uint32_t y, const uint16_t *values) {
    const dctile_component part = frame->geometry.component[component];
    if (frame->geometry.sample_bytes == 4) {
        set_words(row_start(frame, &part, y), &part,
                  frame->format.layout == DCTILE_LAYOUT_V210 ? SDI_RESERVED : 0, values);
        return;
    }
    uint8_t *at = row_start(frame, &part, y) + part.offset;
    uint32_t shift = frame->geometry.shift;
    bool wide = frame->geometry.sample_bytes == 2;
    for (uint32_t x = 0; x < part.width; x++, at += part.step) {
        uint32_t stored = (uint32_t)values[x] << shift;
        at[0] = stored;
        if (wide)
            at[1] = stored >> 8;
    }
}

bool has_limited_range(const dctile_shape *shape, const dctile_metadata *metadata) {
    return metadata->range ? metadata->range == DCTILE_RANGE_LIMITED
                           : shape->sampling >= DCTILE_SAMPLING_444;
}

/* The peak of a full range must stay the peak, so its top bits repeat below. Chroma and limited
 * ranges are defined by shifts. */
static void deepen_row(const picture *from, uint32_t c, uint32_t depth, uint16_t *row) {
    const dctile_shape *shape = &from->geometry.shape;
    const uint32_t added = depth - shape->depth;
    const bool alpha = shape->alpha && c == from->geometry.components - 1;
    const bool repeats = alpha || (!has_limited_range(shape, &from->metadata) &&
                                   (c == 0 || shape->sampling == DCTILE_SAMPLING_RGB));
    for (uint32_t x = 0; added && x < from->geometry.component[c].width; x++)
        row[x] = (uint16_t)(row[x] << added | (repeats ? row[x] >> (shape->depth - added) : 0));
}

dctile_status picture_rearrange(const picture *from, dctile_layout layout, uint32_t depth,
                                picture *to) {
    const dctile_format format = {from->format.width, from->format.height, depth, layout};
    dctile_status status = picture_resize(to, &format);
    if (status != DCTILE_OK)
        return status;
    if (!memcmp(&format, &from->format, sizeof format)) {
        memcpy(to->samples.data, from->samples.data, from->samples.size);
        return picture_set_metadata(to, &from->metadata);
    }
    if (to->geometry.shape.sampling != from->geometry.shape.sampling ||
        to->geometry.shape.alpha != from->geometry.shape.alpha)
        return DCTILE_ERROR_LAYOUT;
    uint16_t *row = calloc(format.width, sizeof *row);
    if (!row)
        return DCTILE_ERROR_MEMORY;
    for (uint32_t c = 0; c < from->geometry.components; c++)
        for (uint32_t y = 0; y < from->geometry.component[c].height; y++) {
            picture_get_row(from, c, y, row);
            deepen_row(from, c, depth, row);
            picture_set_row(to, c, y, row);
        }
    free(row);
    return picture_set_metadata(to, &from->metadata);
}

dctile_layout usual_layout(dctile_sampling sampling, bool alpha) {
    static const dctile_layout layouts[][2] = {
        [DCTILE_SAMPLING_GRAY] = {DCTILE_LAYOUT_GRAY, DCTILE_LAYOUT_GRAY_ALPHA},
        [DCTILE_SAMPLING_RGB] = {DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_RGBA},
        [DCTILE_SAMPLING_444] = {DCTILE_LAYOUT_YUV444, DCTILE_LAYOUT_YUVA444},
        [DCTILE_SAMPLING_422] = {DCTILE_LAYOUT_YUV422, DCTILE_LAYOUT_YUVA422},
        [DCTILE_SAMPLING_420] = {DCTILE_LAYOUT_YUV420, DCTILE_LAYOUT_YUVA420},
    };
    return layouts[sampling][alpha];
}
