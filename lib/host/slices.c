/* Between a slice's sections and its bytes, on the host. */
#include "host/slices.h"

size_t dcti_write_slice(const frame_header *header, const section *sections,
                        const uint8_t *const *bodies, uint8_t *out) {
    const uint32_t units = sections[SECTION_MODES].symbols,
                   bytes = directory_bytes(header->counts, units);
    uint8_t *at = out + bytes;
    for (uint32_t i = 0; i < bytes; i += 4)
        put_field(out + i, (int)min_u32(bytes - i, 4),
                  directory_word(header->counts, sections, units, 8 * i));
    for (int i = 0; i < MAX_SECTIONS; i++)
        at = mempcpy(at, bodies[i], sections[i].bytes);
    const size_t size = (size_t)(at - out) + CRC_BYTES;
    dcti_seal(out, size);
    return size;
}

dctile_bytes dcti_take_slice(dctile_bytes frame, const frame_header *header, int slice,
                             uint64_t *offset) {
    const uint64_t begin = *offset;
    *offset += slice_length(frame.data, header, slice);
    return *offset <= frame.size ? (dctile_bytes){frame.data + begin, *offset - begin}
                                 : (dctile_bytes){0};
}

dctile_status dcti_open_slice(const frame_header *header, dctile_bytes bytes, int units,
                              section *sections) {
    if (!bytes.data)
        return DCTILE_ERROR_TRUNCATED;
    if (!dcti_is_sealed(bytes.data, bytes.size))
        return DCTILE_ERROR_CHECKSUM;
    return list_sections(header, bytes, units, sections) ? DCTILE_OK : DCTILE_ERROR_CORRUPT;
}

dctile_status dcti_inflate_slice(inflater *inflate, const tables *rules, const frame_header *header,
                                 const uint8_t *slice, const section *sections, uint8_t *room,
                                 plain_slice *plain) {
    dctile_status status = DCTILE_OK;
    uint8_t *at = room;
    for (int i = 0; i < MAX_SECTIONS && status == DCTILE_OK; at += plain->size[i++]) {
        plain->data[i] = at;
        plain->size[i] = plain_size(sections, i);
        if (!is_stream(i))
            memcpy(at, slice + sections[i].offset, plain->size[i]);
        else if (plain->size[i])
            status =
                inflate(rules, slice + sections[i].offset, &sections[i], header->index_shift, at);
    }
    return status;
}
