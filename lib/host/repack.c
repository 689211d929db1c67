/* Packing a frame's streams again. */
#include "host/repack.h"

#define ZLIB_CONST
#include <zlib.h>

#include "host/slices.h"

typedef struct repacker {
    const tables *rules;
    frame_header header;
    dctile_pack pack;
    bool searches; /* for slices that have moved */
    bool spends;   /* the frame is not needed afterwards */
    byte_buffer symbols, bodies, trial;
} repacker;

/* Has zlib replace the stream at `body` if it can do better. */
static dctile_status try_zlib(repacker *work, int strategy, uint8_t *body, section *entry) {
    z_stream z = {.next_in = work->symbols.data, .avail_in = entry->symbols};
    if (!reserve(&work->trial, entry->bytes) ||
        deflateInit2(&z, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS, MAX_MEM_LEVEL, strategy) !=
            Z_OK)
        return DCTILE_ERROR_MEMORY;
    z.next_out = work->trial.data;
    z.avail_out = entry->bytes;
    if (deflate(&z, Z_FINISH) == Z_STREAM_END && z.total_out < entry->bytes) {
        entry->bytes = (uint32_t)z.total_out;
        entry->unindexed = 1;
        memcpy(body, work->trial.data, entry->bytes);
    }
    deflateEnd(&z);
    return DCTILE_OK;
}

/* Appends a section to the bodies, and updates its entry. */
static dctile_status repack_section(repacker *work, const uint8_t *slice, section *entry) {
    const dctile_bytes old = {slice + entry->offset, entry->bytes};
    if (!reserve(&work->bodies, work->bodies.size + old.size + stream_bound(entry->symbols)) ||
        !reserve(&work->symbols, entry->symbols))
        return DCTILE_ERROR_MEMORY;
    uint8_t *body = work->bodies.data + work->bodies.size;
    memcpy(body, old.data, old.size);
    const int shift = chunk_shift_of(&work->header, entry->symbols);
    dctile_status status = DCTILE_OK;
    if (entry->symbols &&
        (work->pack == DCTILE_PACK_ZLIB ? !is_constant(entry) : entry->unindexed)) {
        status = dcti_host_inflate(work->rules, old.data, entry, shift, work->symbols.data);
        if (status == DCTILE_OK && work->pack == DCTILE_PACK_HUFFMAN) {
            entry->bytes = dcti_host_deflate(work->symbols.data, entry->symbols, shift, body);
            entry->unindexed = 0;
        }
        static const int strategies[] = {Z_DEFAULT_STRATEGY, Z_FILTERED, Z_HUFFMAN_ONLY};
        for (int i = 0; i < 3 && status == DCTILE_OK && work->pack == DCTILE_PACK_ZLIB; i++)
            status = try_zlib(work, strategies[i], body, entry);
    }
    work->bodies.size += entry->bytes;
    return status;
}

static dctile_status repack_slice(repacker *work, const uint8_t *frame, int slice, dctile_bytes old,
                                  int units, byte_buffer *out) {
    section sections[MAX_SECTIONS];
    const uint8_t *bodies[MAX_SECTIONS];
    dctile_status status = dcti_open_slice(&work->header, frame, slice, old, units, sections);
    work->bodies.size = 0;
    for (int i = 0; i < MAX_SECTIONS && status == DCTILE_OK; i++)
        status = repack_section(work, old.data, &sections[i]);
    if (status == DCTILE_ERROR_MEMORY ||
        !reserve(out, out->size + old.size + work->bodies.size + MAX_DIRECTORY_BYTES + CRC_BYTES))
        return DCTILE_ERROR_MEMORY;
    if (status != DCTILE_OK) {
        /* As it is, it fails again: its checksum, its directory, or a stream now forbidden. */
        memcpy(out->data + out->size, old.data, old.size);
        out->size += old.size;
        put_field(out->data + slice_table_offset(&work->header) + slice * SLICE_LENGTH_BYTES,
                  SLICE_LENGTH_BYTES, old.size);
        return DCTILE_OK;
    }
    for (size_t i = 0, at = 0; i < MAX_SECTIONS; at += sections[i++].bytes)
        bodies[i] = work->bodies.data + at;
    uint8_t *start = out->data + out->size;
    const size_t size = dcti_write_slice(&work->header, slice, sections, bodies, start);
    dcti_list_slice(&work->header, out->data, slice, (dctile_bytes){start, size});
    out->size += size;
    return DCTILE_OK;
}

static dctile_status repack_frame(repacker work, dctile_bytes frame, byte_buffer *out) {
    const frame_header *header = &work.header;
    dctile_status status = dcti_read_header(frame.data, frame.size, &work.header);
    if (status != DCTILE_OK)
        return status;
    if (!reserve(out, header->header_size))
        return DCTILE_ERROR_MEMORY;
    memcpy(out->data, frame.data, header->header_size);
    out->size = header->header_size;

    const frame_grid grid = make_grid(&header->shape);
    uint64_t at = header->header_size;
    dctile_bytes slices[MAX_SLICES];
    dcti_find_slices(frame, header, work.searches, slices);
    int end = header->slices;
    while (end > 0 && !slices[end - 1].data)
        end--;
    for (int slice = 0; slice < end && status == DCTILE_OK; slice++) {
        /* One that is missing before one that was found stays damaged, and short. */
        static const uint8_t zeros[MIN_SLICE_BYTES];
        const dctile_bytes old =
            slices[slice].data ? slices[slice] : (dctile_bytes){zeros, sizeof zeros};
        status = repack_slice(&work, frame.data, slice, old,
                              slice_units(&grid, header->slice_rows, slice), out);
        if (work.spends)
            dcti_discard(old.data, old.size);
        at += slice_length(frame.data, header, slice);
    }
    const uint32_t others = header->features & ~(uint32_t)FEATURE_ANY_ZLIB;
    put_field(out->data + AT_FEATURES, 2,
              others | (work.pack == DCTILE_PACK_ZLIB ? FEATURE_ANY_ZLIB : 0));
    stamp_header(out->data, header->features, out->size + header->frame_size - at, header->step,
                 header->timestamp);
    dcti_seal(out->data, header->header_size, 0);
    free(work.symbols.data);
    free(work.bodies.data);
    free(work.trial.data);
    return status;
}

/* A slice's symbols, and its bytes three times: as a trial, as bodies, and in the new frame. */
size_t dcti_repack_bytes(const frame_grid *grid, int slice_rows) {
    const size_t samples = (size_t)slice_units(grid, slice_rows, 0) * TILE_AREA;
    return samples + 3 * noise_bytes(&grid->shape, samples);
}

dctile_status dcti_index_streams(const tables *rules, dctile_bytes frame, bool searches,
                                 byte_buffer *out) {
    return repack_frame(
        (repacker){.rules = rules, .pack = DCTILE_PACK_HUFFMAN, .searches = searches}, frame, out);
}

dctile_status dcti_pack_by_zlib(const tables *rules, uint8_t *frame, size_t size,
                                byte_buffer *out) {
    return repack_frame((repacker){.rules = rules, .pack = DCTILE_PACK_ZLIB, .spends = true},
                        (dctile_bytes){frame, size}, out);
}
