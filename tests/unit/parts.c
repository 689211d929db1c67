/* Takes frames apart with stock zlib, and puts them together again. */
#include "parts.h"

#define ZLIB_CONST
#include <zlib.h>

#include "host/bit_writer.h"

/* ---- Taking apart ---- */

static dctile_bytes inflate_section(const section *entry, dctile_bytes body, int index_shift) {
    uint8_t *symbols = scratch(entry->symbols);
    if (is_constant(entry))
        return (dctile_bytes){memset(symbols, body.data[0], entry->symbols), entry->symbols};

    /* zlib gets the index too, so that it is zlib that says where the stream ends. */
    z_stream z = {.next_in = body.data,
                  .avail_in = entry->bytes,
                  .next_out = symbols,
                  .avail_out = entry->symbols};
    assert_int_equal(inflateInit(&z), Z_OK);
    const int status = inflate(&z, Z_FINISH);
    inflateEnd(&z);
    assert_int_equal(status, Z_STREAM_END);
    assert_int_equal(z.total_out, entry->symbols);

    stream_index index;
    uint32_t stream_bytes = entry->bytes;
    if (!entry->unindexed)
        assert_true(read_index(body.data, entry->bytes, entry->symbols, index_shift, &index,
                               &stream_bytes));
    assert_int_equal(z.total_in, stream_bytes);
    return (dctile_bytes){symbols, entry->symbols};
}

slice_parts empty_slice(const frame_header *header, int units) {
    return (slice_parts){.counts = header->counts,
                         .version = header->version,
                         .features = header->features,
                         .units = (uint32_t)units};
}

static slice_parts take_slice_apart(const frame_header *header, dctile_bytes bytes, int units) {
    slice_parts slice = empty_slice(header, units);
    assert_true(read_directory(slice.counts, bytes.data, (uint32_t)bytes.size, slice.units,
                               header->features & FEATURE_ANY_ZLIB, slice.entry));
    for (int i = 0; i < MAX_SECTIONS; i++) {
        slice.body[i] = (dctile_bytes){bytes.data + slice.entry[i].offset, slice.entry[i].bytes};
        if (is_stream(i) && slice.entry[i].symbols)
            slice.symbols[i] = inflate_section(&slice.entry[i], slice.body[i],
                                               chunk_shift_of(header, slice.entry[i].symbols));
    }
    return slice;
}

dctile_shape claimed_shape(dctile_bytes frame, int max_units) {
    frame_header header = {0};
    if (frame.size >= FIXED_HEADER_BYTES) {
        header.features = frame.data[AT_FEATURES];
        (void)read_fixed_fields(frame.data, &header);
    }
    return valid_shape(&header.shape) && make_grid(&header.shape).units <= max_units
               ? header.shape
               : (dctile_shape){1, 1, 8, DCTILE_SAMPLING_GRAY, 0};
}

frame_parts take_header_apart(dctile_bytes frame) {
    frame_parts parts = {0};
    frame_header *header = &parts.header;
    assert_ok(peek_sizes(frame.data, frame.size, &header->header_size, &header->frame_size));
    assert_ok(read_header(frame.data, header));
    parts.head_size = slice_table_offset(header);
    parts.head = scratch_copy(frame.data, parts.head_size);
    return parts;
}

frame_parts take_apart(dctile_bytes frame) {
    frame_parts parts = take_header_apart(frame);
    const frame_header *header = &parts.header;
    parts.slices = scratch((size_t)header->slices * sizeof *parts.slices);

    const frame_grid grid = make_grid(&header->shape);
    const uint8_t *at = frame.data + header->header_size;
    for (int s = 0; s < header->slices; s++) {
        const dctile_bytes bytes = {at, slice_length(frame.data, header, s)};
        parts.slices[s] =
            take_slice_apart(header, bytes, slice_units(&grid, header->slice_rows, s));
        at += bytes.size;
    }
    return parts;
}

frame_parts copy_parts(const frame_parts *parts) {
    frame_parts copy = *parts;
    copy.head = scratch_copy(parts->head, parts->head_size);
    copy.slices = scratch_copy(parts->slices, (size_t)parts->header.slices * sizeof *parts->slices);
    return copy;
}

/* ---- Putting together ---- */

void seal(uint8_t *data, size_t size) {
    put_field(data + size - CRC_BYTES, CRC_BYTES, crc32_z(0, data, size - CRC_BYTES));
}

void seal_slice(int version, uint8_t *table, int slices, int slice, uint8_t *data, size_t size) {
    uint8_t *end = data + size - CRC_BYTES;
    seal(data, size);
    if (version == 1)
        return;
    put_field(end, CRC_BYTES, get_field(end, CRC_BYTES) ^ (uint32_t)slice);
    memcpy(table + seal_in_table(slices, slice), end, CRC_BYTES);
}

static size_t slice_size(const slice_parts *slice) {
    size_t size = directory_bytes(slice->counts, slice->units) + CRC_BYTES;
    for (int i = 0; i < MAX_SECTIONS; i++)
        size += slice->body[i].size;
    return size;
}

static void write_slice(const slice_parts *slice, uint8_t *out) {
    const uint32_t width = field_width(slice->units);
    bit_writer directory = {out, 0};
    for (int field = 0; field < (int)field_count(slice->counts); field++)
        write_bits(
            &directory,
            (bit_string){low_bits(directory_field(slice->counts, slice->entry, field), width),
                         width});
    uint8_t *at = out + written_bytes(&directory);
    for (int i = 0; i < MAX_SECTIONS; i++)
        if (slice->body[i].size)
            at = mempcpy(at, slice->body[i].data, slice->body[i].size);
}

dctile_bytes put_together(const frame_parts *parts) {
    const int slices = parts->header.slices;
    const size_t header_size =
        parts->head_size + slice_table_bytes(parts->header.version, slices) + CRC_BYTES;
    size_t size = header_size;
    for (int s = 0; s < slices; s++)
        size += slice_size(&parts->slices[s]);

    uint8_t *frame = scratch(size), *at = frame + header_size;
    uint8_t *table = mempcpy(frame, parts->head, parts->head_size);
    for (int s = 0; s < slices; s++) {
        const size_t length = slice_size(&parts->slices[s]);
        put_field(table + s * SLICE_LENGTH_BYTES, SLICE_LENGTH_BYTES, length);
        write_slice(&parts->slices[s], at);
        seal_slice(parts->header.version, table, slices, s, at, length);
        at += length;
    }
    put_field(frame + AT_HEADER_SIZE, AT_FRAME_SIZE - AT_HEADER_SIZE, header_size);
    put_field(frame + AT_FRAME_SIZE, AT_FEATURES - AT_FRAME_SIZE, size);
    seal(frame, header_size);
    return (dctile_bytes){frame, size};
}

/* ---- Writing streams ---- */

stream_draft draft_stream(dctile_bytes symbols) {
    stream_draft draft = {.count = (uint32_t)symbols.size,
                          .symbols = scratch((symbols.size + 1) * sizeof *draft.symbols)};
    uint32_t histogram[ALPHABET] = {0};
    for (size_t i = 0; i <= symbols.size; i++) {
        draft.symbols[i] = i < symbols.size ? symbols.data[i] : END_OF_BLOCK;
        histogram[draft.symbols[i]]++;
    }
    huffman_scratch work;
    build_lengths(histogram, &work, &draft.code);
    return draft;
}

/* `starts` has the first bit of each chunk. */
static uint32_t write_index(const stream_draft *draft, const uint32_t *starts, uint32_t entries,
                            uint8_t *out) {
    if (entries == 0)
        return 0;
    uint32_t shortest = UINT32_MAX, longest = 0;
    for (uint32_t i = 0; i < entries; i++) {
        shortest = min_u32(shortest, starts[i + 1] - starts[i]);
        longest = max_u32(longest, starts[i + 1] - starts[i]);
    }
    stream_index index =
        make_index(entries, shortest - min_u32(draft->index_slack, shortest), longest);
    index.width = draft->index_width ? draft->index_width : index.width;
    bit_writer writer = {out, 0};
    for (uint32_t i = 0; i < entries; i++)
        write_bits(&writer, (bit_string){starts[i + 1] - starts[i] - index.base, index.width});
    put_field(out + written_bytes(&writer), INDEX_TAIL_BYTES, index_tail(&index));
    return index_bytes(&index);
}

static void write_head(const stream_draft *draft, const bit_string *codes, bit_writer *writer) {
    const int parts = draft->single_zeros ? PROLOGUE_PARTS : head_parts(&draft->code);
    for (int part = 0; part < parts; part++)
        write_bits(writer, head_part(&draft->code, part));
    if (!draft->single_zeros)
        return;
    for (int symbol = 0; symbol < ALPHABET; symbol++) {
        const int length = (int)codes[symbol].length;
        write_bits(writer, (bit_string){length_code(length), length_code_bits(length)});
    }
    write_bits(writer, distance_lengths());
}

void write_draft(slice_parts *slice, int stream, const stream_draft *draft, int index_shift) {
    index_shift = chunk_shift(slice->version, slice->features, index_shift, draft->count);
    const code_lengths *code = &draft->code;
    canonical_order order;
    bit_string codes[ALPHABET] = {0};
    order_code(code, &order);
    for (int i = 0; i < code->used; i++)
        codes[code->symbol[i]] = (bit_string){code_bits(code, &order, i), code->length[i]};

    /* No code has more than twice a literal's bits. */
    bit_writer writer = {scratch(stream_bound(2 * (size_t)draft->count)), 0};
    write_head(draft, codes, &writer);
    const uint32_t entries = index_entries(draft->count, index_shift);
    uint32_t *starts = scratch((entries + 1) * sizeof *starts);
    uint8_t *literals = scratch(draft->count);
    for (uint32_t i = 0; i < draft->count; i++) {
        const uint32_t chunk = i >> index_shift;
        if (i == chunk << index_shift)
            starts[chunk] = writer.bits + (chunk && chunk == draft->moved_border);
        literals[i] = (uint8_t)draft->symbols[i];
        write_bits(&writer, codes[draft->symbols[i]]);
    }
    write_bits(&writer, codes[draft->symbols[draft->count]]);

    uint8_t *end = writer.data + written_bytes(&writer) + ADLER_BYTES;
    put_field(end - ADLER_BYTES, ADLER_BYTES,
              __builtin_bswap32((uint32_t)adler32(1, literals, draft->count)));
    end += write_index(draft, starts, entries, end);
    slice->symbols[stream] = (dctile_bytes){literals, draft->count};
    slice->entry[stream] = (section){.symbols = draft->count};
    set_body(slice, stream, (dctile_bytes){writer.data, (size_t)(end - writer.data)});
}

void set_body(slice_parts *slice, int i, dctile_bytes body) {
    slice->body[i] = body;
    slice->entry[i].bytes = (uint32_t)body.size;
}

void set_symbols(slice_parts *slice, int stream, dctile_bytes symbols, int index_shift) {
    if (symbols.size > 1 && memcmp(symbols.data, symbols.data + 1, symbols.size - 1) != 0) {
        const stream_draft draft = draft_stream(symbols);
        write_draft(slice, stream, &draft, index_shift);
        return;
    }
    slice->symbols[stream] = symbols;
    slice->entry[stream] = (section){.symbols = (uint32_t)symbols.size};
    set_body(slice, stream, (dctile_bytes){symbols.data, symbols.size > 0});
}
