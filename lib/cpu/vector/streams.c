/* Between symbols and a stream section. The index lets several chunks be decoded abreast, which
 * hides the wait for each look-up in the code's table. */
#include "cpu/vector/lanes.h"

#include "cpu/vector/bit_sink.h"
#include "cpu/vector/vector.h"

enum {
    BURST = 4,        /* symbols that fit in one word of bits, and divide a chunk */
    ABREAST = 4,      /* chunks; more would not stay in registers */
    ENDS_BLOCK = 256, /* a flag beside a length, above any burst's sum of them */
    /* What decoding a chunk can read, whatever the index claims. */
    CHUNK_REACH = (MAX_CODE_BITS << MAX_INDEX_SHIFT) / 8 + 16,
    ADLER_ROWS = 2048 /* keeps the sums of sums within 32 bits */
};

/* The checksum as stored. Each lane sums every 4 * LANES-th byte, and the sums as they grow. */
static uint32_t stored_adler(const uint8_t *symbols, uint32_t count) {
    uint64_t sum = 0, weighted = 0;
    uint32_t done = 0;
    while (count - done >= VECTOR_BYTES) {
        const uint32_t rows = min_u32((count - done) / VECTOR_BYTES, ADLER_ROWS);
        uints sums[4] = {0}, earlier = {0};
        for (uint32_t row = 0; row < rows; row++, done += VECTOR_BYTES) {
            const uints bytes = load_packed(symbols + done, 4);
            earlier += sums[0] + sums[1] + sums[2] + sums[3];
            UNROLL
            for (int k = 0; k < 4; k++)
                sums[k] += bytes >> 8 * k & UINT8_MAX;
        }
        weighted += sum * rows * VECTOR_BYTES;
        for (int i = 0; i < LANES; i++) {
            weighted += (uint64_t)earlier[i] * VECTOR_BYTES;
            for (int k = 0; k < 4; k++) {
                sum += sums[k][i];
                weighted += (uint64_t)sums[k][i] * (uint32_t)(VECTOR_BYTES - 4 * i - k);
            }
        }
    }
    for (; done < count; done++) {
        sum += symbols[done];
        weighted += sum;
    }
    return __builtin_bswap32(adler_from_sums(sum, weighted, count));
}

/* ---- Writing ---- */

/* Neighbours go to different tables, so that a run of one symbol does not wait on one counter. */
static void count_symbols(const uint8_t *symbols, size_t count, uint32_t *histogram) {
    uint32_t parts[BURST][END_OF_BLOCK] = {0};
    size_t i = 0;
    for (; i + BURST <= count; i += BURST) {
        UNROLL
        for (int k = 0; k < BURST; k++)
            parts[k][symbols[i + k]]++;
    }
    for (; i < count; i++)
        parts[0][symbols[i]]++;
    for (int k = 0; k < BURST; k++)
        for (int symbol = 0; symbol < END_OF_BLOCK; symbol++)
            histogram[symbol] += parts[k][symbol];
}

static uint32_t noted_length(const uint8_t *notes, uint32_t chunk) {
    return (uint32_t)get_field(notes + chunk * CHUNK_NOTE_BYTES, CHUNK_NOTE_BYTES);
}

static uint32_t write_index(const uint8_t *notes, uint32_t entries, uint8_t *out) {
    if (entries == 0)
        return 0;
    uint32_t shortest = UINT32_MAX, longest = 0;
    for (uint32_t chunk = 0; chunk < entries; chunk++) {
        shortest = min_u32(shortest, noted_length(notes, chunk));
        longest = max_u32(longest, noted_length(notes, chunk));
    }
    const stream_index index = make_index(entries, shortest, longest);
    bit_sink bits = {out, 0, 0};
    for (uint32_t chunk = 0; chunk < entries; chunk++)
        put_bits(&bits, (bit_string){noted_length(notes, chunk) - index.base, index.width});
    put_field(end_of_bits(&bits), INDEX_TAIL_BYTES, index_tail(&index));
    return index_bytes(&index);
}

/* Writes whole chunks, and notes the bits in each. */
static bit_sink write_chunks(bit_sink bits, const bit_string *codes, const uint8_t *symbols,
                             uint32_t chunks, int index_shift, uint8_t *notes) {
    for (uint32_t chunk = 0; chunk < chunks; chunk++) {
        const bit_sink before = bits;
        for (const uint8_t *end = symbols + (1 << index_shift); symbols < end; symbols += BURST) {
            UNROLL
            for (int k = 0; k < BURST; k++)
                hold_bits(&bits, codes[symbols[k]]);
            flush_bits(&bits);
        }
        put_field(notes + chunk * CHUNK_NOTE_BYTES, CHUNK_NOTE_BYTES,
                  8 * (uint32_t)(bits.at - before.at) + bits.length - before.length);
    }
    return bits;
}

uint32_t dcti_vector_deflate(const uint8_t *symbols, uint32_t count, int index_shift,
                             uint8_t *out) {
    uint32_t histogram[ALPHABET] = {[END_OF_BLOCK] = 1};
    count_symbols(symbols, count, histogram);
    if (histogram[symbols[0]] == count) {
        out[0] = symbols[0];
        return 1;
    }
    code_lengths code = {0};
    bit_string codes[ALPHABET] = {0};
    make_code(histogram, &code, codes);

    const uint32_t chunks = index_entries(count, index_shift);
    uint8_t *notes = out + chunk_notes_offset(count);
    bit_sink bits = {out, 0, 0};
    for (int part = 0; part < head_parts(&code); part++)
        put_bits(&bits, head_part(&code, part));
    bits = write_chunks(bits, codes, symbols, chunks, index_shift, notes);
    for (uint32_t i = chunks << index_shift; i < count; i++)
        put_bits(&bits, codes[symbols[i]]);
    put_bits(&bits, codes[END_OF_BLOCK]);
    uint8_t *end = end_of_bits(&bits);
    put_field(end, ADLER_BYTES, stored_adler(symbols, count));
    end += ADLER_BYTES;
    return (uint32_t)(end - out) + write_index(notes, chunks, end);
}

/* ---- Reading ---- */

/* What each value of the next MAX_CODE_BITS bits begins with. */
typedef struct decoding_table {
    uint16_t length[DECODING_ENTRIES];
    uint8_t symbol[DECODING_ENTRIES];
} decoding_table;

/* Returns the bits in the stream's head, or 0 if it is not one of ours. */
static uint32_t make_table(const tables *rules, const uint8_t *data, uint32_t bytes,
                           decoding_table *table) {
    head_scratch head;
    code_lengths code = {0};
    canonical_order order;
    memset(head.words, 0, sizeof head.words);
    memcpy(head.words, data, min_u32(bytes, sizeof head.words));
    if (!read_head(&head, rules->length_code, &code, &order))
        return 0;
    for (int i = 0; i < code.used; i++) {
        const uint32_t symbol = code.symbol[i], length = code.length[i];
        for (uint32_t at = code_bits(&code, &order, i); at < DECODING_ENTRIES; at += 1U << length) {
            table->length[at] = (uint16_t)(length | (symbol == END_OF_BLOCK ? ENDS_BLOCK : 0));
            table->symbol[at] = (uint8_t)symbol;
        }
    }
    return head.bits;
}

/* Decodes up to BURST symbols from bit *at, and moves on. The result has a bit from ENDS_BLOCK up
 * if one of them was the end of the block. */
SHARED uint32_t decode_burst(const decoding_table *table, const uint8_t *data, size_t *at,
                             int count, uint8_t *symbols) {
    uint64_t bits = load_64(data + *at / 8) >> *at % 8;
    uint32_t sum = 0;
    UNROLL
    for (int k = 0; k < count; k++) {
        const uint32_t length = table->length[bits % DECODING_ENTRIES];
        symbols[k] = table->symbol[bits % DECODING_ENTRIES];
        bits >>= length % 64;
        sum += length;
    }
    *at += sum % ENDS_BLOCK;
    return sum;
}

/* Decodes neighbouring chunks that begin at the bits `at`, and moves those to their ends. False if
 * it met the end of the block. Inlining would cost it registers, and merge its stores slowly. */
__attribute__((noinline)) static bool decode_abreast(const decoding_table *table,
                                                     const uint8_t *data, size_t *at, size_t length,
                                                     uint8_t *symbols) {
    size_t own[ABREAST];
    uint32_t met = 0;
    memcpy(own, at, sizeof own);
    for (const uint8_t *end = symbols + length; symbols < end; symbols += BURST) {
        UNROLL
        for (int chunk = 0; chunk < ABREAST; chunk++)
            met |= decode_burst(table, data, &own[chunk], BURST, symbols + chunk * length);
    }
    memcpy(at, own, sizeof own);
    return met < ENDS_BLOCK;
}

static bool decode_alone(const decoding_table *table, const uint8_t *data, size_t *at,
                         size_t length, uint8_t *symbols) {
    size_t own = *at, i = 0;
    uint32_t met = 0;
    for (; i + BURST <= length; i += BURST)
        met |= decode_burst(table, data, &own, BURST, symbols + i);
    for (; i < length; i++)
        met |= decode_burst(table, data, &own, 1, symbols + i);
    *at = own;
    return met < ENDS_BLOCK;
}

/* A stream whose bytes may be read a chunk's reach ahead: near its end, from a copy. */
typedef struct stream_reader {
    const uint8_t *data;
    uint32_t bytes;
    bool copied;
    size_t at; /* the next bit */
    uint8_t copy[(ABREAST + 1) * CHUNK_REACH];
} stream_reader;

/* Readies the reader for chunks that begin within `bits` of its position; false if there are not
 * so many. */
static bool look_ahead(stream_reader *in, size_t bits) {
    if (in->at + bits > 8 * (size_t)in->bytes || bits > 8 * (size_t)(ABREAST - 1) * CHUNK_REACH)
        return false;
    if (!in->copied && (in->at + bits) / 8 + CHUNK_REACH > in->bytes) {
        in->bytes -= (uint32_t)(in->at / 8);
        memcpy(in->copy, in->data + in->at / 8, in->bytes);
        memset(in->copy + in->bytes, 0, CHUNK_REACH);
        in->data = in->copy;
        in->at %= 8;
        in->copied = true;
    }
    return true;
}

/* Decodes chunk `first`, alone or with those after it; false unless each ends where the index says.
 */
SHARED bool decode_chunks(stream_reader *in, const decoding_table *table, const uint8_t *entries,
                          const stream_index *index, uint32_t first, bool abreast, int index_shift,
                          uint8_t *symbols) {
    const int chunks = abreast ? ABREAST : 1;
    size_t starts[ABREAST + 1] = {0}, at[ABREAST];
    for (int k = 0; k < chunks; k++)
        starts[k + 1] = starts[k] + chunk_length(entries, index, first + (uint32_t)k);
    if (!look_ahead(in, starts[chunks - 1]))
        return false;
    for (int k = 0; k < chunks; k++)
        at[k] = in->at + starts[k];
    const size_t length = (size_t)1 << index_shift;
    bool right = (abreast ? decode_abreast : decode_alone)(table, in->data, at, length,
                                                           symbols + first * length);
    for (int k = 0; k < chunks; k++)
        right &= at[k] == in->at + starts[k + 1];
    in->at += starts[chunks];
    return right;
}

/* Decodes the last chunk; false unless the end of the block and the checksum alone follow. */
static bool decode_last(stream_reader *in, const decoding_table *table, uint32_t count,
                        uint8_t *symbols) {
    uint8_t end;
    return look_ahead(in, 0) && decode_alone(table, in->data, &in->at, count, symbols) &&
           !decode_alone(table, in->data, &in->at, 1, &end) &&
           (in->at + 7) / 8 + ADLER_BYTES == in->bytes;
}

dctile_status dcti_vector_inflate(const tables *rules, const uint8_t *data, const section *entry,
                                  int index_shift, uint8_t *symbols) {
    if (is_constant(entry) || entry->unindexed)
        return dcti_host_inflate(rules, data, entry, index_shift, symbols);
    stream_index index;
    uint32_t bytes;
    if (!read_index(data, entry->bytes, entry->symbols, index_shift, &index, &bytes))
        return DCTILE_ERROR_CORRUPT;
    decoding_table table;
    stream_reader in;
    in.data = data;
    in.bytes = bytes;
    in.copied = false;
    in.at = make_table(rules, data, bytes, &table);

    bool right = in.at != 0;
    uint32_t chunk = 0;
    for (; right && chunk + ABREAST <= index.entries; chunk += ABREAST)
        right = decode_chunks(&in, &table, data + bytes, &index, chunk, true, index_shift, symbols);
    for (; right && chunk < index.entries; chunk++)
        right =
            decode_chunks(&in, &table, data + bytes, &index, chunk, false, index_shift, symbols);
    const uint32_t done = index.entries << index_shift;
    right =
        right && decode_last(&in, &table, entry->symbols - done, symbols + done) &&
        get_field(data + bytes - ADLER_BYTES, ADLER_BYTES) == stored_adler(symbols, entry->symbols);
    return right ? DCTILE_OK : DCTILE_ERROR_CORRUPT;
}
