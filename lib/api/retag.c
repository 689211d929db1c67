/* The API: checking and retagging a frame without decoding it. */
#include "api/picture.h"
#include "host/slices.h"

dctile_status dctile_check_frame(const void *data, size_t size) {
    frame_header header;
    dctile_status status =
        data || !size ? dcti_read_header(data, size, &header) : DCTILE_ERROR_ARGUMENT;
    if (status != DCTILE_OK)
        return status;
    const frame_grid grid = make_grid(&header.shape);
    uint64_t offset = header.header_size;
    for (int i = 0; i < header.slices && status == DCTILE_OK; i++) {
        section sections[MAX_SECTIONS];
        const dctile_bytes slice = dcti_take_slice((dctile_bytes){data, size}, &header, i, &offset);
        status = dcti_open_slice(&header, data, i, slice, slice_units(&grid, header.slice_rows, i),
                                 sections);
    }
    return status;
}

dctile_status dctile_frame_extent(const void *data, size_t size, size_t *extent) {
    frame_header header;
    const dctile_status status =
        (data || !size) && extent ? dcti_read_header(data, size, &header) : DCTILE_ERROR_ARGUMENT;
    return status != DCTILE_OK ? status
           : dcti_measure_frame((dctile_bytes){data, size}, &header, extent)
               ? DCTILE_OK
               : DCTILE_ERROR_TRUNCATED;
}

/* The slice table, its CRC and the slices, which all stay as they are but for the CRC. Slices that
 * have moved past the frame's end stay too. */
static dctile_bytes body_of(const frame_header *header, const uint8_t *data, size_t size) {
    const size_t begin = slice_table_offset(header),
                 end = size < header->frame_size ? size : header->frame_size;
    size_t extent;
    dcti_measure_frame((dctile_bytes){data, size}, header, &extent);
    return (dctile_bytes){data + begin, (extent > end ? extent : end) - begin};
}

static dctile_status write_frame(frame_header *header, dctile_bytes body,
                                 const dctile_buffer *output, size_t *written) {
    const uint32_t header_size = dcti_write_header(header, NULL);
    header->frame_size = header->frame_size - header->header_size + header_size;
    header->header_size = header_size;
    *written = slice_table_offset(header) + body.size;
    if (*written > output->capacity)
        return DCTILE_ERROR_BUFFER;
    uint8_t *data = output->data;
    dcti_write_header(header, data);
    memcpy(data + slice_table_offset(header), body.data, body.size);
    dcti_seal(data, header_size, 0);
    return DCTILE_OK;
}

dctile_status dctile_retag(const void *data, size_t size, const dctile_picture *tags,
                           const dctile_buffer *output, size_t *written) {
    frame_header header;
    dctile_picture picture;
    if (!data || !output || (!output->data && output->capacity) || !written)
        return DCTILE_ERROR_ARGUMENT;
    dctile_status status = dcti_take_picture(tags, 0, &picture);
    if (status == DCTILE_OK)
        status = dcti_read_header(data, size, &header);
    if (status != DCTILE_OK)
        return status;
    const dctile_bytes body = body_of(&header, data, size);
    dctile_encode_options stored = dctile_encode_options_default();
    picture_tags own = {0};
    picture.format.depth = header.shape.depth;
    status = dcti_store_metadata(&picture, &stored, &own);
    if (status == DCTILE_OK)
        status = check_metadata(&stored.metadata);
    if (status == DCTILE_OK && header.version == 1 &&
        stored.metadata.matrix == DCTILE_MATRIX_IDENTITY)
        status = DCTILE_ERROR_LAYOUT; /* which that version cannot say */
    header.metadata = stored.metadata;
    header.timecode = (dctile_bytes){own.timecode, own.timecode_size};
    header.timestamp = picture.timestamp;
    header.features &= ~(uint32_t)FEATURE_TIMESTAMP;
    header.features |= picture.has_timestamp ? FEATURE_TIMESTAMP : 0;
    if (status == DCTILE_OK)
        status = write_frame(&header, body, output, written);
    free(own.chunks.data);
    return status;
}
