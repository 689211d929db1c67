/* Between a slice's sections and its bytes, on the host. */
#include "host/slices.h"

#include "core/resync.h"

size_t dcti_write_slice(const frame_header *header, int slice, const section *sections,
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
    dcti_seal(out, size, seal_flips(header->version, slice));
    return size;
}

dctile_bytes dcti_take_slice(dctile_bytes frame, const frame_header *header, int slice,
                             uint64_t *offset) {
    const uint64_t begin = *offset;
    *offset += slice_length(frame.data, header, slice);
    return *offset <= frame.size ? (dctile_bytes){frame.data + begin, *offset - begin}
                                 : (dctile_bytes){0};
}

static void search_frame(dctile_bytes frame, const frame_header *header, seal_search *search) {
    search_seals(&(sealed_frame){frame, header->header_size, header->slices,
                                 frame.data + slice_table_offset(header)},
                 search);
}

void dcti_find_slices(dctile_bytes frame, const frame_header *header, bool searches,
                      dctile_bytes *slices) {
    uint64_t offset = header->header_size;
    seal_search search;
    searches &= header->version > 1;
    if (searches)
        search_frame(frame, header, &search);
    for (int slice = 0; slice < header->slices; slice++) {
        offset = searches ? search.ends[slice] - slice_length(frame.data, header, slice) : offset;
        slices[slice] = dcti_take_slice(frame, header, slice, &offset);
    }
}

bool dcti_measure_frame(dctile_bytes frame, const frame_header *header, size_t *extent) {
    bool found = true;
    seal_search search;
    if (header->version == 1) {
        *extent = frame.size < header->frame_size ? frame.size : header->frame_size;
        return *extent == header->frame_size;
    }
    search_frame(frame, header, &search);
    *extent = header->header_size;
    for (int slice = 0; slice < header->slices; slice++)
        if (has_bit(search.moved, (uint32_t)slice))
            found = false;
        else if (search.ends[slice] > *extent)
            *extent = search.ends[slice];
    return found;
}

dctile_status dcti_open_slice(const frame_header *header, const uint8_t *frame, int slice,
                              dctile_bytes bytes, int units, section *sections) {
    if (!bytes.data)
        return DCTILE_ERROR_TRUNCATED;
    if (!dcti_is_sealed(bytes.data, bytes.size, seal_flips(header->version, slice)) ||
        (frame && !belongs(header->version, frame + slice_table_offset(header), header->slices,
                           slice, bytes.data + bytes.size)))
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
            status = inflate(rules, slice + sections[i].offset, &sections[i],
                             chunk_shift_of(header, plain->size[i]), at);
    }
    return status;
}
