/* Stream sections on the host. This is the reference for them, and inflates with zlib itself. */
#include "host/streams.h"

#define ZLIB_CONST
#include <zlib.h>

#include "host/bit_writer.h"

/* The bits that chunk `chunk` of the symbols takes. */
static uint32_t chunk_bits(const uint8_t *symbols, int index_shift, uint32_t chunk,
                           const bit_string *codes) {
    uint32_t bits = 0;
    for (uint32_t i = chunk << index_shift; i < (chunk + 1) << index_shift; i++)
        bits += codes[symbols[i]].length;
    return bits;
}

static uint32_t write_index(const uint8_t *symbols, uint32_t count, int index_shift,
                            const bit_string *codes, uint8_t *out) {
    const uint32_t entries = index_entries(count, index_shift);
    if (entries == 0)
        return 0;
    uint32_t shortest = UINT32_MAX, longest = 0;
    for (uint32_t chunk = 0; chunk < entries; chunk++) {
        const uint32_t bits = chunk_bits(symbols, index_shift, chunk, codes);
        shortest = min_u32(shortest, bits);
        longest = max_u32(longest, bits);
    }
    const stream_index index = make_index(entries, shortest, longest);
    bit_writer writer = {out, 0};
    for (uint32_t chunk = 0; chunk < entries; chunk++)
        write_bits(
            &writer,
            (bit_string){chunk_bits(symbols, index_shift, chunk, codes) - index.base, index.width});
    put_field(out + written_bytes(&writer), INDEX_TAIL_BYTES, index_tail(&index));
    return index_bytes(&index);
}

uint32_t dcti_host_deflate(const uint8_t *symbols, uint32_t count, int index_shift, uint8_t *out) {
    uint32_t histogram[ALPHABET] = {[END_OF_BLOCK] = 1};
    for (uint32_t i = 0; i < count; i++)
        histogram[symbols[i]]++;
    if (histogram[symbols[0]] == count) {
        out[0] = symbols[0];
        return 1;
    }
    code_lengths code = {0};
    bit_string codes[ALPHABET] = {0};
    make_code(histogram, &code, codes);

    bit_writer writer = {out, 0};
    for (int part = 0; part < head_parts(&code); part++)
        write_bits(&writer, head_part(&code, part));
    for (uint32_t i = 0; i < count; i++)
        write_bits(&writer, codes[symbols[i]]);
    write_bits(&writer, codes[END_OF_BLOCK]);
    const uint32_t size = written_bytes(&writer) + ADLER_BYTES;
    put_field(out + size - ADLER_BYTES, ADLER_BYTES,
              __builtin_bswap32((uint32_t)adler32(1, symbols, count)));
    return size + write_index(symbols, count, index_shift, codes, out + size);
}

/* The stream must take exactly `bytes` and give exactly `count` symbols. */
static dctile_status inflate_exactly(const uint8_t *data, uint32_t bytes, uint8_t *symbols,
                                     uint32_t count) {
    z_stream z = {.next_in = data, .avail_in = bytes, .next_out = symbols, .avail_out = count};
    if (inflateInit(&z) != Z_OK)
        return DCTILE_ERROR_MEMORY;
    const int status = inflate(&z, Z_FINISH);
    inflateEnd(&z);
    if (status == Z_MEM_ERROR)
        return DCTILE_ERROR_MEMORY;
    return status == Z_STREAM_END && z.avail_in == 0 && z.avail_out == 0 ? DCTILE_OK
                                                                         : DCTILE_ERROR_CORRUPT;
}

/* zlib has no use for the index. Other back ends do, so a stream is refused here too unless it is
 * of the indexed kind and its index is right. */
static bool index_holds(const tables *rules, const uint8_t *data, uint32_t stream_bytes,
                        const stream_index *index, int index_shift, const uint8_t *symbols) {
    head_scratch head = {0};
    code_lengths code = {0};
    canonical_order order;
    bit_string codes[ALPHABET] = {0};
    memcpy(head.words, data, min_u32(stream_bytes, sizeof head.words));
    if (!read_head(&head, rules->length_code, &code, &order))
        return false;
    list_codes(&code, &order, codes);
    for (uint32_t chunk = 0; chunk < index->entries; chunk++)
        if (chunk_length(data + stream_bytes, index, chunk) !=
            chunk_bits(symbols, index_shift, chunk, codes))
            return false;
    return true;
}

dctile_status dcti_host_inflate(const tables *rules, const uint8_t *data, const section *entry,
                                int index_shift, uint8_t *symbols) {
    if (is_constant(entry)) {
        memset(symbols, data[0], entry->symbols);
        return DCTILE_OK;
    }
    if (entry->unindexed)
        return inflate_exactly(data, entry->bytes, symbols, entry->symbols);
    stream_index index;
    uint32_t bytes;
    if (!read_index(data, entry->bytes, entry->symbols, index_shift, &index, &bytes))
        return DCTILE_ERROR_CORRUPT;
    const dctile_status status = inflate_exactly(data, bytes, symbols, entry->symbols);
    if (status != DCTILE_OK)
        return status;
    return index_holds(rules, data, bytes, &index, index_shift, symbols) ? DCTILE_OK
                                                                         : DCTILE_ERROR_CORRUPT;
}
