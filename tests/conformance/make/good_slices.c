/* Vectors that decode, with units and streams that the format allows and no encoder writes. */
#include <zlib.h>

#include "host/bit_writer.h"
#include "make.h"
#include "tests/unit/invent.h"

/* Random units. Their offsets would take most samples out of range, where no error shows. */
static frame_parts invented(frame_parts parts, recipe wanted, int step, uint32_t seed) {
    parts.header.features &= ~(uint32_t)FEATURE_ONE_STREAM;
    parts.header.step = step;
    memset(parts.header.weights, 0, sizeof parts.header.weights);
    invent_units(&parts, wanted, &seed);
    put_symbols(&parts, SECTION_OFFSETS, BYTES(5));
    return parts;
}

static void add_units(void) {
    const dctile_format tiles = format_of(17 * TILE, 3 * TILE, 16, DCTILE_LAYOUT_GRAY);
    frame_parts parts = invented(coded(tiles, at_quality(50)), (recipe){.level_bits = 3},
                                 STEP_ONE + 10 * OCTAVE + 77, 1);
    add("modes", &parts, "Random units, in every partition and scan, from empty to full.");
    for (int scale = 2; scale <= 8; scale *= 2)
        also(printed("scale=%d", scale));
    parts = invented(coded(tiles, losslessly()), (recipe){.level_bits = 2}, 0, 2);
    add("modes-lossless", &parts, "The same in a lossless plane, which ignores its offset.");

    const dctile_format deep = format_of(2 * TILE, TILE, 16, DCTILE_LAYOUT_RGB);
    parts = invented(coded(deep, at_effort(3, 50)), (recipe){.level_bits = ESCAPE_BITS}, 0, 3);
    add("escapes", &parts, "Levels up to 2^21, at the finest step.");
    parts.header.step = MAX_STEP;
    memset(parts.header.weights, INT8_MAX, sizeof parts.header.weights);
    put_symbols(&parts, SECTION_OFFSETS, BYTES(INT8_MAX, INT8_MAX, INT8_MAX));
    add("escapes-coarsest", &parts, "The same at the coarsest step, weights and offsets.");
    parts = invented(coded(deep, losslessly()), (recipe){.level_bits = ESCAPE_BITS}, 0, 4);
    add("escapes-lossless", &parts, "Residuals that reach the clamp of lossless samples.");
    also("scale=2");

    parts = one_block();
    add("empty-unit", &parts, "The shortest valid slice.");
    put_symbols(&parts, SECTION_COUNTS, BYTES(2));
    /* A run of 0 and the escape of 2 in 22 bits; then a run of 512 + 509, and the sign of 1. */
    put_symbols(&parts, SECTION_TOKENS, BYTES(ESCAPE * RUN_CLASSES, RUN_CLASSES - 1));
    set_body(parts.slices, SECTION_TOKEN_BITS, BYTES(2 << 1, 0, 0x40, 0xFF));
    add("last-level", &parts, "A small level as an escape, and then the block's last level.");
}

/* Blocks of each size with the least count of every class, and at each threshold of density. */
static void add_counts(void) {
    enum {
        UNITS = (COUNT_CLASSES - 1) + 5 + 1
    }; /* of blocks of 32, of 16 and of 8 */
    uint8_t modes[UNITS] = {0};
    uint32_t counts[UNITS * CELLS], *count = counts;
    for (int unit = 0; unit < UNITS; unit++) {
        const int size = unit < COUNT_CLASSES - 1 ? SIZE_32 : unit < UNITS - 1 ? SIZE_16 : SIZE_8;
        modes[unit] = (uint8_t)uniform_partition(size);
        for (int cell = 0; cell < CELLS; cell += cells_of(size), count++)
            *count = count_base((uint32_t)(count - counts) % (COUNT_CLASSES - 1));
    }
    frame_parts parts =
        coded(format_of(UNITS * TILE, TILE, 12, DCTILE_LAYOUT_GRAY), at_quality(50));
    parts = invented(parts, (recipe){2, modes, counts}, STEP_ONE + 7 * OCTAVE, 5);
    add("counts", &parts, "Every class of count in each size of block.");

    /* Four blocks of 8 and three of 16, and then one of 32. */
    const uint32_t dense[] = {34, 35, 44, 45, 4 * 53 - 1, 4 * 53, 4 * 59 - 1, 16 * 59};
    parts = coded(format_of(2 * TILE, TILE, 8, DCTILE_LAYOUT_GRAY), losslessly());
    parts = invented(parts, (recipe){1, BYTES(QUARTERS + 1, WHOLE).data, dense}, 0, 6);
    add("densities", &parts, "Lossless blocks on either side of each threshold of density.");
}

/* Empty units, whose DCs take every class of difference and pass the wrap of 22 bits. */
static void add_dc_classes(void) {
    uint32_t random = 1;
    frame_parts parts =
        coded(format_of(DC_CLASSES * TILE, 2, 16, DCTILE_LAYOUT_GRAY), at_quality(50));
    uint8_t classes[DC_CLASSES], zeros[DC_CLASSES] = {0};
    bit_writer raw = {scratch(sizeof(uint32_t) * DC_CLASSES), 0};
    for (uint32_t i = 0; i < DC_CLASSES; i++) {
        classes[i] = (uint8_t)i;
        write_bits(&raw, (bit_string){low_bits(next_random(&random) << 1, i), i});
    }
    *parts.slices = (slice_parts){.counts = parts.header.counts, .units = DC_CLASSES};
    put_symbols(&parts, SECTION_DC, (dctile_bytes){classes, DC_CLASSES});
    put_symbols(&parts, SECTION_MODES, (dctile_bytes){zeros, DC_CLASSES});
    put_symbols(&parts, SECTION_COUNTS, (dctile_bytes){zeros, DC_CLASSES});
    set_body(parts.slices, SECTION_DC_BITS, (dctile_bytes){raw.data, written_bytes(&raw)});
    parts.header.step = STEP_ONE - 2 * OCTAVE;
    memset(parts.header.weights, 0, sizeof parts.header.weights);
    add("dc-classes", &parts,
        "Constant streams, and DCs that rise by every class until they wrap.");
}

/* These all hold the same symbols, and so decode alike. */
static void add_streams(void) {
    const frame_parts plain = coded(format_of(64, 32, 8, DCTILE_LAYOUT_GRAY), at_effort(1, 100));
    const dctile_bytes tokens = plain.slices->symbols[SECTION_TOKENS];
    assert_at_least(tokens.size, (1 << MAX_INDEX_SHIFT) + 1);
    for (int shift = MIN_INDEX_SHIFT; shift <= MAX_INDEX_SHIFT; shift++) {
        frame_parts parts = copy_parts(&plain);
        parts.header.index_shift = shift;
        put_symbols(&parts, SECTION_TOKENS, tokens);
        add(printed("index-shift-%d", shift), &parts, printed("Chunks of %d symbols.", 1 << shift));
    }

    frame_parts parts = copy_parts(&plain);
    stream_draft draft = draft_stream(tokens);
    uint32_t histogram[ALPHABET];
    huffman_scratch work;
    for (int symbol = 0; symbol < ALPHABET; symbol++)
        histogram[symbol] = symbol < TOKENS ? 1 : 1U << 2 * (symbol - TOKENS + 4);
    build_lengths(histogram, &work, &draft.code);
    draft.index_slack = UINT16_MAX;
    draft.index_width = MAX_INDEX_WIDTH;
    write_draft(parts.slices, SECTION_TOKENS, &draft, parts.header.index_shift);
    draft = draft_stream(plain.slices->symbols[SECTION_MODES]);
    draft.single_zeros = true;
    write_draft(parts.slices, SECTION_MODES, &draft, parts.header.index_shift);
    add("streams-spelled-long", &parts,
        "A poor code of all 257 symbols, with 11-bit codes and a 14-bit index. The modes are all\n"
        "# equal but not a constant stream, and their code spells its zeros one by one.");

    static const struct {
        const char *name, *about;
        zlib_settings settings;
    } packings[] = {
        {"stored", "An unindexed stream of two stored blocks.", {0, .two_blocks = true}},
        {"fixed",
         "An unindexed stream in fixed codes, with a small window.",
         {6, 9, .strategy = Z_FIXED}},
        {"dynamic", "An unindexed stream in dynamic codes, with matches.", {.level = 9}},
    };
    for (size_t i = 0; i < COUNT(packings); i++) {
        parts = copy_parts(&plain);
        put_unindexed(&parts, SECTION_TOKENS, deflated(tokens, packings[i].settings));
        add(printed("zlib-%s", packings[i].name), &parts, packings[i].about);
    }
    const dctile_bytes far = parts.slices->body[SECTION_TOKENS];
    put_unindexed(&parts, SECTION_TOKENS,
                  joined(BYTES(0x08, 0x1D), (dctile_bytes){far.data + 2, far.size - 2}));
    add("zlib-window", &parts,
        "The same, declaring a window of 256 bytes that its matches exceed.");
}

static void add_even_chunks(void) {
    enum {
        LEVELS = 512
    };
    frame_parts parts = one_block();
    const coded_value count = code_count(LEVELS);
    const stream_draft draft = draft_stream(repeated(0, LEVELS));
    put_symbols(&parts, SECTION_COUNTS, BYTES((uint8_t)count.symbol));
    set_body(parts.slices, SECTION_COUNT_BITS, repeated(0, count.raw.length / 8));
    write_draft(parts.slices, SECTION_TOKENS, &draft, parts.header.index_shift);
    set_body(parts.slices, SECTION_TOKEN_BITS, repeated(0x6D, LEVELS / 8));
    parts.header.step = STEP_ONE;
    add("index-width-0", &parts, "A code of one bit, whose index has entries of no bits.");
}

static void add_spare_bits(void) {
    frame_parts parts = one_block();
    put_symbols(&parts, SECTION_COUNTS, BYTES(4));
    put_symbols(&parts, SECTION_TOKENS, BYTES(0, 0, 0, 0));
    put_symbols(&parts, SECTION_DC, BYTES(2));
    set_body(parts.slices, SECTION_TOKEN_BITS, BYTES(0xF5));
    set_body(parts.slices, SECTION_COUNT_BITS, BYTES(0xFE));
    set_body(parts.slices, SECTION_DC_BITS, BYTES(0xFF));
    const dctile_bytes frame = rebuilt(&parts);
    const dctile_bytes padded = with_flipped_bit(
        frame, 8 * (parts.header.header_size + directory_bytes(parts.header.counts, 1)) - 1);
    uint8_t *bytes = scratch_copy(padded.data, padded.size);
    seal(bytes + parts.header.header_size, frame.size - parts.header.header_size);
    add_vector("spare-bits", (dctile_bytes){bytes, frame.size}, DCTILE_OK,
               "Ones in the bits left over in the directory and in each raw section.");
}

/* So many deep and lively samples that a few of them show any other order of the arithmetic. */
static void add_roundings(void) {
    enum {
        UNITS = 8 * 4,
        LEVELS = 6
    };
    uint32_t counts[UNITS * CELLS];
    for (size_t i = 0; i < COUNT(counts); i++)
        counts[i] = LEVELS;
    const recipe lively = {1, repeated(ALL_CELLS, UNITS).data, counts};
    frame_parts parts =
        coded(format_of(8 * TILE, 4 * TILE, 16, DCTILE_LAYOUT_GRAY), at_quality(50));
    parts = invented(parts, lively, STEP_ONE + 14 * OCTAVE + 99, 9);
    parts.header.strength[0] = 23;
    add("filter-rounding", &parts, "Random units under a strong filter, whose last bits show.");
    parts = coded(format_of(3 * TILE, 2 * TILE, 16, DCTILE_LAYOUT_YUV444), at_effort(1, 50));
    parts = invented(parts, lively, STEP_ONE + 14 * OCTAVE, 8);
    parts.header.metadata = (dctile_metadata){.range = DCTILE_RANGE_LIMITED, .matrix = 9};
    add("matrix-rounding", &parts, "Random units, whose conversion shows its last bits.");
    also("rgb");
}

void add_good_slices(void) {
    add_units();
    add_counts();
    add_dc_classes();
    add_streams();
    add_even_chunks();
    add_spare_bits();
    add_roundings();
}
