/* The indexed stream: a narrow kind of zlib stream, and an index that lets threads share it.
 *
 * The stream is one dynamic-Huffman DEFLATE block of literals alone. Everything in it up to the
 * code lengths is constant, the code for those lengths included. The index follows the stream. It
 * gives the bit length of every chunk of 2^index_shift symbols but the last. */
#ifndef DCTILE_CORE_DEFLATE_H
#define DCTILE_CORE_DEFLATE_H

#include "base/bits.h"
#include "core/huffman.h"

/* ---- The code for code lengths (RFC 1951, 3.2.7) ---- */

enum {
    SHORT_GAP = 17, /* 3 to 10 absent symbols */
    LONG_GAP = 18,  /* 11 to 138 */
    MAX_LENGTH_CODE_BITS = 7,
};

/* The bits in the code of each of those symbols, 0 for one that is never sent. */
SHARED uint32_t length_code_bits(int symbol) {
    /* A hexadecimal digit each, from symbol 11 down to symbol 0. */
    const uint64_t digits = 0x233344556774;
    return symbol == SHORT_GAP       ? 4
           : symbol == LONG_GAP      ? 5
           : symbol <= MAX_CODE_BITS ? digits >> 4 * symbol & 15
                                     : 0;
}

/* The canonical code of those lengths, with its first bit lowest. */
SHARED uint32_t length_code(int symbol) {
    /* A byte each: symbols 7 down to 0, and 11 down to 8. */
    const uint64_t low = 0x030D17071F7F3F05, high = 0x00010602;
    return symbol == SHORT_GAP  ? 0x0B
           : symbol == LONG_GAP ? 0x0F
                                : (uint32_t)((symbol < 8 ? low : high) >> symbol % 8 * 8) & 0xFF;
}

SHARED void append_length(bit_string *to, int symbol) {
    append_bits(to, length_code(symbol), length_code_bits(symbol));
}

/* ---- The stream's head ---- */

enum {
    SENT_LENGTH_CODES = 18, /* as far as symbol 1 in DEFLATE's order */
    PROLOGUE_PARTS = 3,
    PROLOGUE_BITS = 16 + 17 + 3 * SENT_LENGTH_CODES,
    /* No spelling of the lengths is longer: every symbol of it covers at least one literal. */
    MAX_HEAD_BYTES = (PROLOGUE_BITS + (ALPHABET + 2) * MAX_LENGTH_CODE_BITS + 7) / 8,
    ADLER_BYTES = 4,
    ADLER_MODULUS = 65521,
};

/* The constant bits that open a stream, in parts of at most 31. */
SHARED bit_string prologue(int part) {
    const uint8_t order[SENT_LENGTH_CODES] = {16, 17, 18, 0,  8, 7,  9, 6,  10,
                                              5,  11, 4,  12, 3, 13, 2, 14, 1};
    bit_string bits = {0, 0};
    if (part == 0) {
        append_bits(&bits, 0x0178, 16); /* zlib: DEFLATE, no dictionary */
        append_bits(&bits, 1, 1);       /* the last block */
        append_bits(&bits, 2, 2);       /* dynamic codes */
        append_bits(&bits, 0, 5);       /* 257 literal lengths */
        append_bits(&bits, 1, 5);       /* 2 distance lengths */
    } else if (part == 1) {
        append_bits(&bits, SENT_LENGTH_CODES - 4, 4);
        UNROLL
        for (int i = 0; i < SENT_LENGTH_CODES / 2; i++)
            append_bits(&bits, length_code_bits(order[i]), 3);
    } else {
        UNROLL
        for (int i = SENT_LENGTH_CODES / 2; i < SENT_LENGTH_CODES; i++)
            append_bits(&bits, length_code_bits(order[i]), 3);
    }
    return bits;
}

/* Two distance codes of one bit, which nothing uses: zlib wants a complete code. */
SHARED bit_string distance_lengths(void) {
    bit_string bits = {0, 0};
    append_length(&bits, 1);
    append_length(&bits, 1);
    return bits;
}

SHARED int head_parts(const code_lengths *code) {
    return PROLOGUE_PARTS + code->used + 1;
}

/* The head is these parts in order. A symbol's part is the gap before it and then its length. */
SHARED bit_string head_part(const code_lengths *code, int part) {
    if (part < PROLOGUE_PARTS)
        return prologue(part);
    const int i = part - PROLOGUE_PARTS;
    if (i == code->used)
        return distance_lengths();
    bit_string bits = {0, 0};
    int gap = code->symbol[i] - (i ? code->symbol[i - 1] + 1 : 0);
    for (int run; gap >= 11; gap -= run) {
        run = min_int(gap, 138);
        append_length(&bits, LONG_GAP);
        append_bits(&bits, (uint32_t)run - 11, 7);
    }
    if (gap >= 3) {
        append_length(&bits, SHORT_GAP);
        append_bits(&bits, (uint32_t)gap - 3, 3);
    } else {
        for (; gap > 0; gap--)
            append_length(&bits, 0);
    }
    append_length(&bits, code->length[i]);
    return bits;
}

/* What the next seven bits of the lengths mean: an entry of the tables, as symbol << 3 | bits. */
SHARED uint8_t length_code_entry(uint32_t next) {
    int symbol = 0;
    while (!length_code_bits(symbol) ||
           low_bits(next, length_code_bits(symbol)) != length_code(symbol))
        symbol++;
    return (uint8_t)(symbol << 3 | length_code_bits(symbol));
}

enum {
    HEAD_WORDS = MAX_HEAD_BYTES / 4 + 2
};

typedef struct head_scratch {
    uint32_t words[HEAD_WORDS]; /* the stream's first bytes; past its end, anything */
    uint32_t bits;              /* in the head */
} head_scratch;

SHARED bool has_bits(const uint32_t *words, uint32_t *at, bit_string wanted) {
    const uint32_t found = low_bits(peek_bits(words, *at), wanted.length);
    *at += wanted.length;
    return found == wanted.bits;
}

SHARED bool has_prologue(const uint32_t *words) {
    uint32_t at = 0;
    bool found = true;
    UNROLL
    for (int part = 0; part < PROLOGUE_PARTS; part++)
        found &= has_bits(words, &at, prologue(part));
    return found;
}

/* What these bits of the lengths begin: literals covered << 8 | their length << 4 | bits taken. */
SHARED uint32_t length_step(const uint8_t *entries, uint32_t next) {
    const uint32_t entry = entries[low_bits(next, MAX_LENGTH_CODE_BITS)], symbol = entry >> 3,
                   bits = entry & 7;
    const uint32_t extra = symbol == LONG_GAP ? 7 : 3, least = symbol == LONG_GAP ? 11 : 3;
    return symbol < SHORT_GAP ? 1 << 8 | symbol << 4 | bits
                              : (least + low_bits(next >> bits, extra)) << 8 | (bits + extra);
}

/* Reads the code from head->words, one step after another. */
TEAM bool read_head(head_scratch *head, const uint8_t *entries, code_lengths *code,
                    canonical_order *order) {
    uint32_t at = PROLOGUE_BITS;
    code->used = 0;
    for (uint32_t symbol = 0, step; symbol < ALPHABET; symbol += step >> 8, at += step & 15) {
        step = length_step(entries, peek_bits(head->words, at));
        code->symbol[code->used] = (uint16_t)symbol;
        code->length[code->used] = step >> 4 & 15;
        code->used += code->length[code->used] != 0;
    }
    if (!has_prologue(head->words) || code->used == 0 ||
        code->symbol[code->used - 1] != END_OF_BLOCK ||
        !has_bits(head->words, &at, distance_lengths()))
        return false;
    head->bits = at;
    order_code(code, order);
    return is_complete(order);
}

/* A decoding table has an entry for every value of the next MAX_CODE_BITS bits. */
enum {
    DECODING_ENTRIES = 1 << MAX_CODE_BITS
};

/* Adler-32 of n bytes d[i], from the sums of d[i] and of (n - i) d[i]. */
SHARED uint32_t adler_from_sums(uint64_t sum, uint64_t weighted, uint32_t n) {
    return (uint32_t)((weighted + n) % ADLER_MODULUS << 16 | (sum + 1) % ADLER_MODULUS);
}

/* ---- The index ---- */

/* Entries of `width` bits, each a chunk's length less `base`; then base and width themselves. A
 * stream of one chunk has no index. */
typedef struct stream_index {
    uint32_t entries, base, width;
} stream_index;

enum {
    INDEX_TAIL_BYTES = 3,
    MAX_INDEX_WIDTH = 14
};

SHARED uint32_t index_entries(uint32_t symbols, int index_shift) {
    return (symbols - 1) >> index_shift;
}

SHARED stream_index make_index(uint32_t entries, uint32_t shortest, uint32_t longest) {
    const stream_index index = {entries, shortest, (uint32_t)bit_length(longest - shortest)};
    return index;
}

SHARED uint32_t index_bytes(const stream_index *index) {
    return index->entries ? (index->entries * index->width + 7) / 8 + INDEX_TAIL_BYTES : 0;
}

SHARED uint32_t index_tail(const stream_index *index) {
    return index->base | index->width << 16;
}

SHARED uint32_t chunk_length(const uint8_t *entries, const stream_index *index, uint32_t chunk) {
    return index->base + read_bits(entries, index_bytes(index), chunk * index->width, index->width);
}

/* Finds the index at the end of a section, and the size of the zlib stream before it. */
SHARED bool read_index(const uint8_t *data, uint32_t bytes, uint32_t symbols, int index_shift,
                       stream_index *index, uint32_t *stream_bytes) {
    const uint32_t least = PROLOGUE_BITS / 8 + ADLER_BYTES;
    index->entries = index_entries(symbols, index_shift);
    index->base = index->width = 0;
    if (bytes < least || symbols / 8 > bytes)
        return false;
    if (index->entries) {
        index->base = (uint32_t)get_field(data + bytes - INDEX_TAIL_BYTES, 2);
        index->width = data[bytes - 1];
    }
    *stream_bytes = bytes - index_bytes(index);
    return index->width <= MAX_INDEX_WIDTH && index_bytes(index) <= bytes - least;
}

/* The most bytes that an indexed stream of so many symbols takes. An optimal code is no worse than
 * one that gives 9 bits to the rarest literal and to END_OF_BLOCK, and 8 to the rest. */
SHARED size_t stream_bound(size_t symbols) {
    return symbols + symbols / 2048 + (symbols >> 7) * MAX_INDEX_WIDTH / 8 + MAX_HEAD_BYTES +
           ADLER_BYTES + INDEX_TAIL_BYTES + 6;
}

#endif
