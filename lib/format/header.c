/* Writing a header, and reading one on the host. */
#include "format/header.h"

#include <zlib.h>

/* Counts bytes, and stores them too unless data is NULL. */
typedef struct writer {
    uint8_t *data;
    uint32_t size;
} writer;

static void put_bytes(writer *out, const void *bytes, size_t size) {
    if (out->data)
        memcpy(out->data + out->size, bytes, size);
    out->size += (uint32_t)size;
}

static void put_tag(writer *out, int tag, const uint8_t *body, size_t size) {
    uint8_t head[1 + MAX_VARINT_BYTES] = {(uint8_t)tag};
    if (size == 0)
        return;
    put_bytes(out, head, (size_t)(put_varint(head + 1, (uint32_t)size) - head));
    put_bytes(out, body, size);
}

static void put_ratio(writer *out, int tag, dctile_ratio ratio) {
    uint8_t body[RATIO_TAG_BYTES];
    put_field(body, 4, ratio.numerator);
    put_field(body + 4, 4, ratio.denominator);
    put_tag(out, tag, body, ratio.numerator ? sizeof body : 0);
}

static void put_tags(writer *out, int version, const dctile_metadata *metadata) {
    uint8_t colour[COLOUR_TAG_BYTES] = {metadata->range,       metadata->siting,
                                        metadata->interlacing, metadata->matrix,
                                        metadata->primaries,   metadata->transfer};
    const bool stated = get_field(colour, sizeof colour);
    colour[3] = matrix_for_tag(version, metadata->matrix);
    put_tag(out, TAG_COLOUR, colour, stated ? sizeof colour : 0);
    put_ratio(out, TAG_FRAME_RATE, metadata->frame_rate);
    put_ratio(out, TAG_ASPECT, metadata->aspect);
    put_ratio(out, TAG_TIME_BASE, metadata->time_base);
    put_tag(out, TAG_ICC, metadata->icc.data, metadata->icc.size);
    put_tag(out, TAG_EXIF, metadata->exif.data, metadata->exif.size);
    put_tag(out, TAG_PNG_CHUNKS, metadata->png_chunks.data, metadata->png_chunks.size);
}

uint32_t dcti_write_header(const frame_header *header, uint8_t *data) {
    const dctile_shape *shape = &header->shape;
    writer out = {data, FIXED_HEADER_BYTES};
    if (header->features & FEATURE_TIMESTAMP)
        out.size += TIMESTAMP_BYTES;
    uint8_t bound[MAX_ERROR_BYTES];
    put_field(bound, sizeof bound, (uint64_t)header->max_error);
    if (header->features & FEATURE_BOUNDED)
        put_bytes(&out, bound, sizeof bound);
    const bool lists_planes = !(header->features & FEATURE_USUAL);
    if (has_axes(header) && lists_planes)
        put_bytes(&out, header->axes, sizeof header->axes);
    uint8_t weighted = 0;
    for (int p = 0; p < colour_plane_count(shape) + (int)shape->alpha; p++) {
        if (is_lossless(header, p) || !lists_planes)
            continue;
        const bool banded = memcmp(header->weights[p], header->weights[p] + 1, BANDS - 1) != 0;
        weighted |= banded << p;
        put_bytes(&out, &header->strength[p], 1);
        put_bytes(&out, header->weights[p], banded ? BANDS : 1);
    }
    put_tags(&out, header->version, &header->metadata);
    put_tag(&out, TAG_TIMECODE, header->timecode.data, header->timecode.size);
    const uint32_t size = out.size + slice_table_bytes(header->version, header->slices) + CRC_BYTES;
    if (!data)
        return size;

    put_field(data, AT_VERSION, get_field((const uint8_t *)DCTILE_MAGIC, AT_VERSION));
    data[AT_VERSION] = (uint8_t)header->version;
    put_field(data + AT_HEADER_SIZE, 3, size);
    put_field(data + AT_FEATURES, 2, header->features);
    put_field(data + AT_WIDTH, 2, shape->width);
    put_field(data + AT_HEIGHT, 2, shape->height);
    data[AT_DEPTH] = (uint8_t)shape->depth;
    data[AT_SAMPLING] = (uint8_t)shape->sampling;
    data[AT_SLICE_ROWS] = (uint8_t)(header->slice_rows / SLICE_ROW_STEP);
    data[AT_INDEX_SHIFT] = (uint8_t)header->index_shift;
    data[AT_WEIGHTED] = weighted;
    stamp_header(data, header->features, header->frame_size, header->step, header->timestamp);
    return size;
}

dctile_status dcti_read_header(const uint8_t *data, uint64_t size, frame_header *header) {
    memset(header, 0, sizeof *header);
    const dctile_status status = peek_sizes(data, size, &header->header_size, &header->frame_size);
    if (status != DCTILE_OK)
        return status;
    if (header->header_size > size)
        return DCTILE_ERROR_TRUNCATED;
    if (!dcti_is_sealed(data, header->header_size, 0))
        return DCTILE_ERROR_CHECKSUM;
    return read_header(data, header);
}

void dcti_seal(uint8_t *data, size_t size, uint32_t flips) {
    put_field(data + size - CRC_BYTES, CRC_BYTES, crc32_z(0, data, size - CRC_BYTES) ^ flips);
}

bool dcti_is_sealed(const uint8_t *data, size_t size, uint32_t flips) {
    return get_field(data + size - CRC_BYTES, CRC_BYTES) ==
           (crc32_z(0, data, size - CRC_BYTES) ^ flips);
}

void dcti_list_slice(const frame_header *header, uint8_t *frame, int slice, dctile_bytes bytes) {
    uint8_t *table = frame + slice_table_offset(header);
    put_field(table + slice * SLICE_LENGTH_BYTES, SLICE_LENGTH_BYTES, bytes.size);
    if (header->version > 1)
        memcpy(table + seal_in_table(header->slices, slice), bytes.data + bytes.size - CRC_BYTES,
               CRC_BYTES);
}
