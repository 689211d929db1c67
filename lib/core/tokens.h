/* Values as byte symbols and raw bits, and the stream that each symbol belongs to.
 *
 * A symbol names a class of values, and raw bits pick one of the class. Where a token goes depends
 * on its block's count alone, so sums over the counts locate every token before any is read. */
#ifndef DCTILE_CORE_TOKENS_H
#define DCTILE_CORE_TOKENS_H

#include "base/bits.h"
#include "core/unit.h"

typedef struct coded_value {
    uint32_t symbol;
    bit_string raw;
} coded_value;

/* ---- Counts: a class for each half octave ---- */

enum {
    COUNT_CLASSES = 21,
    COUNT_SYMBOLS = COUNT_CLASSES * (1 + TOKEN_STREAMS),
};

SHARED uint32_t count_raw_bits(uint32_t symbol) {
    return max_u32(symbol / 2, 1) - 1;
}

SHARED uint32_t count_base(uint32_t symbol) {
    return symbol < 2 ? symbol : (2 + symbol % 2) << count_raw_bits(symbol);
}

SHARED coded_value code_count(uint32_t count) {
    const uint32_t bits = (uint32_t)bit_length(count >> 2);
    const coded_value coded = {2 * bits + (count >> bits), {low_bits(count, bits), bits}};
    return coded;
}

/* A block's count with its style. The stream joins the symbol, and the predictor the raw bits. */
SHARED coded_value code_block(uint32_t count, uint32_t style) {
    coded_value coded = code_count(count);
    coded.symbol += COUNT_CLASSES * (style >> PREDICTOR_BITS);
    append_bits(&coded.raw, style % PREDICTORS, style ? PREDICTOR_BITS : 0);
    return coded;
}

SHARED uint32_t block_raw_bits(uint32_t symbol) {
    return count_raw_bits(symbol % COUNT_CLASSES) + (symbol >= COUNT_CLASSES ? PREDICTOR_BITS : 0);
}

/* These two take a block's symbol and just its raw bits. */
SHARED uint32_t block_count(uint32_t symbol, uint32_t raw) {
    return count_base(symbol % COUNT_CLASSES) +
           low_bits(raw, count_raw_bits(symbol % COUNT_CLASSES));
}

SHARED uint32_t block_style(uint32_t symbol, uint32_t raw) {
    return symbol / COUNT_CLASSES << PREDICTOR_BITS | raw >> count_raw_bits(symbol % COUNT_CLASSES);
}

SHARED int count_section(int plane) {
    return SECTION_COUNTS + (plane > 0);
}

/* ---- DC differences: a class for each octave. The sign takes the place of the leading 1. ---- */

enum {
    DC_CLASSES = DC_BITS + 1,
    DC_SYMBOLS = 2 * DC_CLASSES, /* with the second half, a detail follows the raw bits */
    DETAIL_BITS = 8,
};

SHARED coded_value code_dc(int32_t dc, int32_t previous, uint32_t detail) {
    const int32_t difference = wrap_dc((uint32_t)dc - (uint32_t)previous);
    const uint32_t magnitude = (uint32_t)abs_int(difference),
                   bits = (uint32_t)bit_length(magnitude);
    coded_value coded = {bits + (detail ? DC_CLASSES : 0),
                         {low_bits(magnitude << 1 | (difference < 0), bits), bits}};
    append_bits(&coded.raw, detail, detail ? DETAIL_BITS : 0);
    return coded;
}

SHARED uint32_t dc_class(uint32_t symbol) {
    return symbol >= DC_CLASSES ? symbol - DC_CLASSES : symbol;
}

SHARED uint32_t dc_raw_bits(uint32_t symbol) {
    return dc_class(symbol) + (symbol >= DC_CLASSES ? DETAIL_BITS : 0);
}

/* These two take a DC's symbol and just its raw bits. The difference is modulo 2^32, for wrap_dc()
 * to take once it is added up. */
SHARED uint32_t dc_difference(uint32_t symbol, uint32_t raw) {
    const uint32_t own = low_bits(raw, dc_class(symbol)),
                   magnitude = (1U << dc_class(symbol) | own) >> 1;
    return own & 1 ? 0 - magnitude : magnitude;
}

SHARED uint8_t dc_detail(uint32_t symbol, uint32_t raw) {
    return (uint8_t)(raw >> dc_class(symbol));
}

/* Only a direct unit may have a detail. The modes are as valid_mode() takes them. */
SHARED bool valid_unit(const frame_header *header, int plane, int mode, int first,
                       uint32_t dc_symbol) {
    return valid_mode(header, plane, mode, first) && (dc_symbol < DC_CLASSES || is_direct(mode));
}

/* ---- Tokens: the zeros before a level, and the level ---- */

enum {
    RUN_CLASSES = 14,
    MAGNITUDE_CLASSES = 18,
    TOKENS = RUN_CLASSES * MAGNITUDE_CLASSES,
    ESCAPE = MAGNITUDE_CLASSES - 1, /* holds any magnitude less 1 in full */
    ESCAPE_BITS = 21,
    ESCAPE_FROM = 8192,
};

/* A run, or a magnitude less 1: by half octaves below 16, and by octaves from there. */
SHARED coded_value code_class(uint32_t value) {
    const uint32_t halves = (uint32_t)bit_length(value >> 2);
    const uint32_t bits = value < 16            ? halves
                          : value < ESCAPE_FROM ? halves + 1
                                                : (uint32_t)ESCAPE_BITS;
    const uint32_t symbol =
        value < 16 ? 2 * halves + (value >> halves) : min_u32(halves + 5, ESCAPE);
    const coded_value coded = {symbol, {low_bits(value, bits), bits}};
    return coded;
}

SHARED uint32_t class_bits(uint32_t symbol) {
    return symbol < 8        ? count_raw_bits(symbol)
           : symbol < ESCAPE ? symbol - 4
                             : (uint32_t)ESCAPE_BITS;
}

SHARED uint32_t class_base(uint32_t symbol) {
    return symbol < 8 ? count_base(symbol) : symbol < ESCAPE ? 1U << class_bits(symbol) : 0;
}

/* The raw bits are the rest of the run, the sign, and the rest of the magnitude. */
SHARED coded_value code_token(uint32_t run, uint32_t pair) {
    const coded_value magnitude = code_class(pair_magnitude(pair) - 1);
    coded_value coded = code_class(run);
    coded.symbol += magnitude.symbol * RUN_CLASSES;
    append_bits(&coded.raw, magnitude.raw.bits << 1 | pair_negative(pair),
                magnitude.raw.length + 1);
    return coded;
}

/* What a token means, as an entry of tables.token. An invalid one has no raw bits. */
SHARED uint32_t token_entry(uint32_t symbol) {
    const uint32_t run = symbol % RUN_CLASSES, magnitude = symbol / RUN_CLASSES;
    if (symbol >= TOKENS)
        return 0;
    return (class_bits(run) + 1 + class_bits(magnitude)) | class_bits(run) << 5 |
           class_base(run) << 9 | class_base(magnitude) << 19;
}

SHARED uint32_t token_raw_bits(uint32_t entry) {
    return entry & 31;
}

SHARED uint32_t token_run(uint32_t entry, uint32_t raw) {
    return (entry >> 9 & 1023) + low_bits(raw, entry >> 5 & 15);
}

SHARED uint32_t token_pair(uint32_t entry, uint32_t raw, uint32_t position) {
    return make_pair(position, (entry >> 19) + 1, 0) + (raw >> (entry >> 5 & 15));
}

/* ---- Any stream ---- */

/* Its symbols are below this. */
SHARED uint32_t symbol_limit(int stream) {
    return stream < SECTION_COUNTS   ? (uint32_t)TOKENS
           : stream < SECTION_MODES  ? (uint32_t)COUNT_SYMBOLS
           : stream == SECTION_MODES ? (uint32_t)MODES
           : stream == SECTION_DC    ? (uint32_t)DC_SYMBOLS
                                     : 256;
}

/* The raw bits that go with one of them. */
SHARED uint32_t symbol_raw_bits(int stream, uint32_t symbol) {
    return stream < SECTION_COUNTS  ? token_raw_bits(token_entry(symbol))
           : stream < SECTION_MODES ? block_raw_bits(symbol)
           : stream == SECTION_DC   ? dc_raw_bits(symbol)
                                    : 0;
}

/* ---- The streams of a block's tokens ---- */

enum {
    SEGMENTS = 4
};

/* A block's tokens are cut into segments. Segment j begins at this token, and SEGMENTS at the end.
 */
SHARED uint32_t segment_begin(uint32_t count, int segment) {
    const uint32_t sixteenths = segment == 0   ? 0
                                : segment == 1 ? 2
                                : segment == 2 ? 7
                                : segment == 3 ? 13
                                               : 16;
    return (count * sixteenths + 8) >> 4;
}

/* The contexts of the segments, as hexadecimal digits from left to right. Higher contexts hold
 * larger levels. Lossless residuals do not shrink along the scan, so only their density tells. */
SHARED uint32_t block_contexts(uint32_t count, int size, bool lossless) {
    if (lossless) {
        const uint32_t density = count >> 2 * size;
        return 0x1111U *
               (uint32_t)((density > 34) + (density > 44) + (density > 52) + (density > 58));
    }
    const int symbol = (int)code_count(count).symbol, below_full = 11 + 4 * size - symbol;
    if (symbol <= 1)
        return size == SIZE_8 ? 0x0040 : size == SIZE_16 ? 0x0030 : 0x0010;
    if (symbol <= 3)
        return size == SIZE_32 ? 0x0210 : symbol == 2 ? 0x0410 : 0x0411;
    if (symbol <= 6 && size == SIZE_32)
        return symbol == 4 ? 0x2310 : 0x3310;
    if (symbol == 4)
        return 0x4210;
    return below_full <= 0 ? 0x4432 : below_full == 1 ? 0x4321 : below_full == 2 ? 0x4320 : 0x4310;
}

/* The same for any style, given those that follow from the count. */
SHARED uint32_t styled_contexts(uint32_t by_count, uint32_t style) {
    return style ? 0x1111U * ((style >> PREDICTOR_BITS) - 1) : by_count;
}

SHARED uint32_t segment_context(uint32_t contexts, int segment) {
    return contexts >> 4 * (SEGMENTS - 1 - segment) & 15;
}

SHARED uint32_t segment_stream(const frame_header *header, uint32_t contexts, int segment) {
    return header->features & FEATURE_ONE_STREAM ? 0 : segment_context(contexts, segment);
}

#endif
