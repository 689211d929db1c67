/* Vectors that break one rule of a slice each, with all else made to agree, and those that are
 * concealed. */
#include <zlib.h>

#include "make.h"

static void add_corrupt(const char *name, frame_parts *parts, const char *about) {
    add_vector(name, rebuilt(parts), DCTILE_ERROR_CORRUPT, about);
}

static void add_directories(void) {
    const struct {
        const char *name, *about;
        int section;
        section entry;
        dctile_bytes body;
    } cases[] = {
        {"short", "The sections leave a byte of the slice.", SECTION_DC_BITS, {0}, BYTES(0)},
        {"long", "The sections overrun the slice.", SECTION_DC_BITS, {.bytes = 1}, {0}},
        {"modes", "Two modes for one unit.", SECTION_MODES, {.bytes = 1, .symbols = 2}, BYTES(0)},
        {"dcs", "No DC class for the unit.", SECTION_DC, {0}, {0}},
        {"offsets",
         "Two offsets for one unit.",
         SECTION_OFFSETS,
         {.bytes = 1, .symbols = 2},
         BYTES(0)},
        {"no-symbols",
         "A stream of a byte and no symbols.",
         SECTION_OFFSETS,
         {.bytes = 1},
         BYTES(0)},
        {"no-bytes", "A stream of a symbol and no bytes.", SECTION_OFFSETS, {.symbols = 1}, {0}},
        {"empty-unindexed",
         "An empty stream is unindexed.",
         SECTION_OFFSETS,
         {.unindexed = 1},
         {0}},
        {"symbols",
         "More symbols than a unit can have.",
         SECTION_TOKENS,
         {.bytes = 1, .symbols = 8 * MAX_UNIT_SYMBOLS},
         BYTES(0)},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        frame_parts parts = one_block();
        parts.slices->entry[cases[i].section] = cases[i].entry;
        parts.slices->body[cases[i].section] = cases[i].body;
        parts.header.features |= cases[i].entry.unindexed ? FEATURE_ANY_ZLIB : 0;
        add_corrupt(printed("directory-%s", cases[i].name), &parts, cases[i].about);
    }
}

static void add_unindexed_streams(const frame_parts *plain) {
    const dctile_bytes tokens = plain->slices->symbols[SECTION_TOKENS];
    const zlib_settings usual = {.level = Z_BEST_COMPRESSION};
    const dctile_bytes right = deflated(tokens, usual);
    const struct {
        const char *name, *about;
        dctile_bytes body;
    } cases[] = {
        {"dictionary", "It asks for a preset dictionary.",
         deflated(tokens, (zlib_settings){.dictionary = true})},
        {"adler", "Its Adler-32 is wrong.", with_flipped_bit(right, 8 * right.size - 1)},
        {"cut", "It lacks its last byte.", {right.data, right.size - 1}},
        {"trailing", "A byte follows it.", joined(right, BYTES(0))},
        {"fewer", "It inflates to a symbol too few.",
         deflated((dctile_bytes){tokens.data, tokens.size - 1}, usual)},
        {"more", "It inflates to a symbol too many.", deflated(joined(tokens, BYTES(0)), usual)},
    };
    frame_parts parts = copy_parts(plain);
    for (size_t i = 0; i < COUNT(cases); i++) {
        put_unindexed(&parts, SECTION_TOKENS, cases[i].body);
        add_corrupt(printed("zlib-%s", cases[i].name), &parts,
                    printed("An unindexed stream. %s", cases[i].about));
    }
    put_unindexed(&parts, SECTION_TOKENS, right);
    parts.header.features = plain->header.features;
    add_corrupt("zlib-without-feature", &parts, "An unindexed stream without the feature.");
}

static void add_draft(const char *name, const frame_parts *plain, const stream_draft *draft,
                      const char *about) {
    frame_parts parts = copy_parts(plain);
    write_draft(parts.slices, SECTION_TOKENS, draft, parts.header.index_shift);
    parts.slices->entry[SECTION_TOKENS].symbols = plain->slices->entry[SECTION_TOKENS].symbols;
    add_corrupt(name, &parts, about);
}

static void add_codes_and_indexes(const frame_parts *plain) {
    const dctile_bytes tokens = plain->slices->symbols[SECTION_TOKENS];
    stream_draft draft = draft_stream(tokens);
    draft.code.length[0]++;
    add_draft("code-incomplete", plain, &draft, "A code with room to spare.");
    draft = draft_stream(tokens);
    draft.code.length[draft.code.used - 1]--;
    add_draft("code-oversubscribed", plain, &draft, "More codes than there is room for.");
    draft = draft_stream(tokens);
    draft.symbols[draft.count - 1] = END_OF_BLOCK;
    add_draft("block-ends-early", plain, &draft, "The last literal is an end-of-block symbol.");
    draft = draft_stream(tokens);
    draft.symbols[draft.count] = draft.symbols[0];
    add_draft("block-never-ends", plain, &draft, "A literal stands for the end-of-block symbol.");
    draft = draft_stream(joined(tokens, (dctile_bytes){tokens.data, 1}));
    add_draft("block-too-long", plain, &draft, "An indexed stream has a literal too many.");
    draft = draft_stream(tokens);
    draft.moved_border = 1;
    add_draft("index-entry", plain, &draft, "The index has the second chunk begin a bit late.");
    draft = draft_stream(tokens);
    draft.index_width = MAX_INDEX_WIDTH + 1;
    add_draft("index-width", plain, &draft, "The entries are right, in 15 bits each.");
}

/* In a stream too short for an index. */
static void add_indexed_bytes(void) {
    frame_parts parts = one_block();
    const dctile_bytes offsets = BYTES(3);
    const stream_draft draft = draft_stream(offsets);
    write_draft(parts.slices, SECTION_OFFSETS, &draft, parts.header.index_shift);
    const dctile_bytes right = parts.slices->body[SECTION_OFFSETS];
    size_t head_bits = 0;
    for (int part = 0; part < head_parts(&draft.code); part++)
        head_bits += head_part(&draft.code, part).length;
    const struct {
        const char *name, *about;
        dctile_bytes body;
    } cases[] = {
        {"stored", "It is a stored block.", deflated(offsets, (zlib_settings){0})},
        {"prologue", "It begins 78 9C, which zlib accepts.",
         joined(BYTES(0x78, 0x9C), (dctile_bytes){right.data + 2, right.size - 2})},
        {"distances", "Its second distance length is 2.", with_flipped_bit(right, head_bits - 1)},
        {"adler", "Its Adler-32 is wrong.", with_flipped_bit(right, 8 * right.size - 1)},
        {"cut", "It lacks its last byte.", {right.data, right.size - 1}},
        {"trailing", "A byte follows it.", joined(right, BYTES(0))},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        set_body(parts.slices, SECTION_OFFSETS, cases[i].body);
        add_corrupt(printed("indexed-%s", cases[i].name), &parts,
                    printed("An indexed stream. %s", cases[i].about));
    }
}

/* One block of four tokens, which uses every raw section. */
static frame_parts four_tokens(void) {
    frame_parts parts = one_block();
    put_symbols(&parts, SECTION_COUNTS, BYTES(4));
    put_symbols(&parts, SECTION_TOKENS, repeated(0, 4));
    put_symbols(&parts, SECTION_DC, BYTES(8));
    for (int raw = MAX_STREAMS; raw < MAX_SECTIONS; raw++)
        set_body(parts.slices, raw, repeated(0, 1));
    return parts;
}

static void add_units(void) {
    const dctile_bytes none = repeated(0, 0);
    /* Each replaces one section, and may give another the raw bits that it then asks for. */
    const struct {
        const char *name, *about;
        int section;
        dctile_bytes content;
        int raw;
        dctile_bytes bits;
    } cases[] = {
        {"mode", "Mode 51.", SECTION_MODES, BYTES(MODES), .raw = 0},
        {"dc-class", "DC class 23.", SECTION_DC, BYTES(DC_CLASSES), SECTION_DC_BITS,
         repeated(0, 3)},
        {"count-class", "Count class 21.", SECTION_COUNTS, BYTES(COUNT_CLASSES), SECTION_COUNT_BITS,
         repeated(0, 2)},
        {"token", "Token 252.", SECTION_TOKENS, BYTES(0, 0, 0, TOKENS), .raw = 0},
        /* Three signs, and then 508 in the 9 bits of a run from 512. */
        {"run", "A run to level 1024.", SECTION_TOKENS, BYTES(0, 0, 0, RUN_CLASSES - 1),
         SECTION_TOKEN_BITS, BYTES(0xE0, 0x0F)},
        {"tokens-run-out", "A token too few.", SECTION_TOKENS, repeated(0, 3), .raw = 0},
        {"tokens-left", "A token too many.", SECTION_TOKENS, repeated(0, 5), .raw = 0},
        {"tokens-in-stream-1", "A token in stream 1 of a one-stream frame.", SECTION_TOKENS + 1,
         BYTES(0), .raw = 0},
        {"counts-run-out", "Four blocks and one count.", SECTION_MODES, BYTES(QUARTERS), .raw = 0},
        {"counts-left", "A count for a plane that is absent.", SECTION_COUNTS + 1, BYTES(0),
         .raw = 0},
        {"token-bits-run-out", "No raw bits for the tokens.", SECTION_TOKEN_BITS, none, .raw = 0},
        {"token-bits-left", "A spare byte of tokens' bits.", SECTION_TOKEN_BITS, BYTES(0, 0),
         .raw = 0},
        {"count-bits-run-out", "No raw bit for the count.", SECTION_COUNT_BITS, none, .raw = 0},
        {"count-bits-left", "A spare byte of counts' bits.", SECTION_COUNT_BITS, BYTES(0, 0),
         .raw = 0},
        {"dc-bits-run-out", "Eight raw bits for a DC of class 9.", SECTION_DC, BYTES(9), .raw = 0},
        {"dc-bits-left", "Exactly eight spare bits of DCs.", SECTION_DC_BITS, BYTES(0, 0),
         .raw = 0},
    };
    frame_parts parts = four_tokens();
    add("four-tokens", &parts, "The frame that the vectors named unit-* differ from.");
    for (size_t i = 0; i < COUNT(cases); i++) {
        parts = four_tokens();
        if (cases[i].section < MAX_STREAMS)
            put_symbols(&parts, cases[i].section, cases[i].content);
        else
            set_body(parts.slices, cases[i].section, cases[i].content);
        if (cases[i].raw)
            set_body(parts.slices, cases[i].raw, cases[i].bits);
        add_corrupt(printed("unit-%s", cases[i].name), &parts, cases[i].about);
    }

    parts = one_block();
    put_symbols(&parts, SECTION_MODES, BYTES(QUARTERS));
    put_symbols(&parts, SECTION_COUNTS, BYTES(1, 0, 0, 0));
    /* The class of runs from 128, and 127 more. */
    put_symbols(&parts, SECTION_TOKENS, BYTES(RUN_CLASSES - 3));
    set_body(parts.slices, SECTION_TOKEN_BITS, BYTES(127));
    add_corrupt("run-into-next-block", &parts, "A run to level 256 of a block of side 16.");
}

/* A decoder that wants few of a slice's samples must still find what is wrong with the rest. */
static void add_hidden_fault(void) {
    frame_parts parts = coded(format_of(2 * TILE, TILE, 8, DCTILE_LAYOUT_GRAY), at_quality(20));
    *parts.slices = (slice_parts){.counts = parts.header.counts, .units = 2};
    put_symbols(&parts, SECTION_MODES, BYTES(WHOLE, WHOLE));
    put_symbols(&parts, SECTION_DC, BYTES(0, 0));
    put_symbols(&parts, SECTION_COUNTS, BYTES(1, 1));
    put_symbols(&parts, SECTION_TOKENS, BYTES(RUN_CLASSES, RUN_CLASSES - 1));
    /* A sign, and then 511 in the 9 bits of a run from 512. */
    set_body(parts.slices, SECTION_TOKEN_BITS, BYTES(0xFE, 0x03));
    add_corrupt("run-in-second-tile", &parts, "A run to level 1024, in the second of two tiles.");
    add_decoding("scale=8", DCTILE_ERROR_CORRUPT);
    add_decoding("region=8x8+0+0", DCTILE_ERROR_CORRUPT);
    add_decoding("conceal", DCTILE_CONCEALED);
    add_decoding("region=8x8+0+0,conceal", DCTILE_CONCEALED);
}

static void add_damage(void) {
    frame_parts parts =
        coded_in_slices(format_of(19, 131, 8, DCTILE_LAYOUT_YUVA420), at_effort(3, 50), 64);
    const dctile_bytes whole = rebuilt(&parts);
    add_vector("slice-crc", with_wrong_crc(whole, 1), DCTILE_ERROR_CHECKSUM,
               "The second of three filtered slices has a wrong CRC.");
    add_decoding("conceal", DCTILE_CONCEALED);
    add_decoding("rgb,conceal", DCTILE_CONCEALED);
    add_decoding("rgb,scale=4,conceal", DCTILE_CONCEALED);
    add_decoding("rgb,region=9x20+5+51,conceal", DCTILE_CONCEALED);
    const dctile_bytes cut = with_wrong_crc(whole, 0);
    add_vector("slice-crc-then-end", (dctile_bytes){cut.data, cut.size - 1}, DCTILE_ERROR_TRUNCATED,
               "The first slice has a wrong CRC, and the data ends within the third.");
    add_decoding("conceal", DCTILE_CONCEALED);

    parts = coded_in_slices(format_of(9, 131, 12, DCTILE_LAYOUT_RGB), at_effort(3, 50), 64);
    set_body(&parts.slices[1], SECTION_DC_BITS,
             joined(parts.slices[1].body[SECTION_DC_BITS], BYTES(0)));
    const dctile_bytes corrupt = rebuilt(&parts);
    add_vector("slice-corrupt-then-crc", with_wrong_crc(corrupt, 2), DCTILE_ERROR_CORRUPT,
               "The second slice has raw bits left, and the third has a wrong CRC.");
    add_decoding("conceal", DCTILE_CONCEALED);
    add_vector("slice-crc-and-corrupt", with_wrong_crc(corrupt, 1), DCTILE_ERROR_CHECKSUM,
               "The second slice has both faults.");

    parts = coded(format_of(9, 7, 16, DCTILE_LAYOUT_RGBA), losslessly());
    const dctile_bytes exact = put_together(&parts);
    add_vector("slice-crc-in-sequence", joined(with_wrong_crc(exact, 0), exact),
               DCTILE_ERROR_CHECKSUM,
               "A lossless frame whose only slice is damaged, and a good one.");
    add_decoding("conceal", DCTILE_CONCEALED);
}

void add_bad_slices(void) {
    const frame_parts plain = coded(format_of(32, 32, 8, DCTILE_LAYOUT_GRAY), at_effort(1, 97));
    add_directories();
    add_unindexed_streams(&plain);
    add_codes_and_indexes(&plain);
    add_indexed_bytes();
    add_units();
    add_hidden_fault();
    add_damage();
}
