/* The kinds of change. Each is one function, which returns its verdict. */
#include "mutations.h"

#include <zlib.h>

#include "core/tokens.h"

/* Where a change is made. The stream has symbols. */
typedef struct site {
    frame_parts *frame;
    slice_parts *slice;
    int stream;
    uint32_t *random;
} site;

static uint32_t pick(const site *at, size_t limit) {
    return random_below(at->random, (uint32_t)limit);
}

/* Never 0: mostly 1 or -1, and sometimes enough to leave any buffer. */
static uint32_t pick_change(const site *at) {
    const uint32_t bits = pick(at, 2) ? 0 : pick(at, field_width(at->slice->units) - 1);
    const uint32_t size = 1 + pick(at, 1U << bits);
    return pick(at, 2) ? size : 0 - size;
}

/* A copy that can be written to, cut or filled with random bytes to `size`. */
static uint8_t *resized(const site *at, dctile_bytes bytes, size_t size) {
    uint8_t *copy = scratch(size + 1);
    for (size_t i = 0; i < size; i++)
        copy[i] = i < bytes.size ? bytes.data[i] : (uint8_t)next_random(at->random);
    return copy;
}

static void flip_bit(const site *at, int i, size_t first_byte, size_t bytes) {
    const dctile_bytes body = at->slice->body[i];
    uint8_t *copy = resized(at, body, body.size);
    const uint32_t bit = pick(at, 8 * bytes);
    copy[first_byte + bit / 8] ^= 1U << bit % 8;
    set_body(at->slice, i, (dctile_bytes){copy, body.size});
}

static void resize_body(const site *at, int i) {
    const dctile_bytes body = at->slice->body[i];
    const size_t size = body.size && pick(at, 2)
                            ? body.size - 1 - pick(at, pick(at, 2) ? 1 : body.size)
                            : body.size + 1 + pick(at, 8);
    set_body(at->slice, i, (dctile_bytes){resized(at, body, size), size});
}

/* ---- The header and the directory ---- */

static verdict flip_header_bit(const site *at) {
    const uint32_t bit = pick(at, 8 * (at->frame->head_size - AT_FEATURES));
    at->frame->head[AT_FEATURES + bit / 8] ^= 1U << bit % 8;
    return OPEN;
}

static verdict change_step(const site *at) {
    const uint32_t ends[] = {0, MAX_STEP, MAX_STEP + 1};
    const uint32_t step = pick(at, 2) ? pick(at, MAX_STEP) : ends[pick(at, COUNT(ends))];
    put_field(at->frame->head + AT_STEP, 2, step);
    return step > MAX_STEP ? FATAL : OPEN;
}

static verdict misstate_bytes(const site *at) {
    section *entry = &at->slice->entry[pick(at, MAX_SECTIONS)];
    entry->bytes += pick_change(at);
    return FATAL;
}

/* The sections still add up to the slice, unless one of them wraps. */
static verdict move_section_border(const site *at) {
    section *entry = &at->slice->entry[pick(at, MAX_SECTIONS - 1)];
    const uint32_t change = pick_change(at);
    entry[0].bytes += change;
    entry[1].bytes -= change;
    return OPEN;
}

static verdict misstate_symbols(const site *at) {
    const uint32_t stream = pick(at, MAX_STREAMS);
    at->slice->entry[stream].symbols += pick_change(at);
    return stream == SECTION_OFFSETS ? OPEN : FATAL;
}

static verdict misstate_form(const site *at) {
    at->slice->entry[pick(at, MAX_STREAMS)].unindexed ^= 1;
    at->frame->head[AT_FEATURES] |= pick(at, 2) ? FEATURE_ANY_ZLIB : 0;
    return OPEN;
}

static verdict swap_sections(const site *at) {
    slice_parts *slice = at->slice;
    const slice_parts before = *slice;
    const int other = (int)pick(at, MAX_STREAMS);
    slice->entry[at->stream] = before.entry[other];
    slice->body[at->stream] = before.body[other];
    slice->entry[other] = before.entry[at->stream];
    slice->body[other] = before.body[at->stream];
    return OPEN;
}

/* ---- A stream's bytes ---- */

static verdict flip_stream_bit(const site *at) {
    flip_bit(at, at->stream, 0, at->slice->body[at->stream].size);
    return OPEN;
}

static verdict flip_code_table_bit(const site *at) {
    const uint32_t usual_head_bytes = 32;
    flip_bit(at, at->stream, 0, min_u32(at->slice->entry[at->stream].bytes, usual_head_bytes));
    return OPEN;
}

/* In the index, or in the Adler-32 and the end of the block before it. */
static verdict flip_late_bit(const site *at) {
    const uint32_t size = at->slice->entry[at->stream].bytes;
    const uint32_t bytes = min_u32(size, INDEX_TAIL_BYTES << pick(at, 3));
    flip_bit(at, at->stream, size - bytes, bytes);
    return OPEN;
}

static verdict resize_stream(const site *at) {
    resize_body(at, at->stream);
    return OPEN;
}

static verdict pack_with_zlib(const site *at) {
    const dctile_bytes symbols = at->slice->symbols[at->stream];
    uLongf size = compressBound(symbols.size);
    uint8_t *packed = scratch(size);
    const int level = (int)pick(at, Z_BEST_COMPRESSION + 1);
    assert_int_equal(compress2(packed, &size, symbols.data, symbols.size, level), Z_OK);
    set_body(at->slice, at->stream, (dctile_bytes){packed, size});
    at->slice->entry[at->stream].unindexed = 1;
    at->frame->head[AT_FEATURES] |= pick(at, 4) ? FEATURE_ANY_ZLIB : 0;
    return at->frame->head[AT_FEATURES] & FEATURE_ANY_ZLIB ? HARMLESS : FATAL;
}

/* ---- A stream's code and index, with all else made to agree ---- */

static stream_draft draft_of(const site *at) {
    return draft_stream(at->slice->symbols[at->stream]);
}

static void rewrite(const site *at, const stream_draft *draft) {
    write_draft(at->slice, at->stream, draft, at->frame->header.index_shift);
}

/* Complete but far from optimal, and with symbols that never occur. */
static verdict use_another_code(const site *at) {
    stream_draft draft = draft_of(at);
    uint32_t histogram[ALPHABET] = {0};
    for (uint32_t extra = pick(at, 2) ? 0 : pick(at, 4 * ALPHABET); extra > 0; extra--)
        histogram[pick(at, END_OF_BLOCK)] = 1U << pick(at, 16);
    for (int i = 0; i < draft.code.used; i++)
        histogram[draft.code.symbol[i]] = 1U << pick(at, 8);
    histogram[END_OF_BLOCK] = 1;
    huffman_scratch work;
    build_lengths(histogram, &work, &draft.code);
    rewrite(at, &draft);
    return HARMLESS;
}

/* Incomplete or oversubscribed. */
static verdict break_code(const site *at) {
    stream_draft draft = draft_of(at);
    uint8_t *length = &draft.code.length[pick(at, (size_t)draft.code.used)];
    *length = (uint8_t)((*length + pick(at, MAX_CODE_BITS - 1)) % MAX_CODE_BITS + 1);
    rewrite(at, &draft);
    return FATAL;
}

/* In place of a 0 where there is one, which is what the symbol's low byte would pass for. */
static verdict end_block_early(const site *at) {
    stream_draft draft = draft_of(at);
    uint32_t i = pick(at, draft.count);
    while (i + 1 < draft.count && draft.symbols[i] != 0)
        i++;
    draft.symbols[i] = END_OF_BLOCK;
    rewrite(at, &draft);
    return FATAL;
}

static verdict never_end_block(const site *at) {
    stream_draft draft = draft_of(at);
    draft.symbols[draft.count] = draft.symbols[0];
    rewrite(at, &draft);
    return FATAL;
}

static verdict widen_index(const site *at) {
    stream_draft draft = draft_of(at);
    draft.index_slack = 1U << pick(at, MAX_INDEX_WIDTH + 1);
    rewrite(at, &draft);
    return HARMLESS;
}

/* The chunks' lengths keep their sum. */
static verdict move_chunk_border(const site *at) {
    stream_draft draft = draft_of(at);
    const uint32_t entries = index_entries(draft.count, at->frame->header.index_shift);
    draft.moved_border = entries ? 1 + pick(at, entries) : 0;
    rewrite(at, &draft);
    return entries ? FATAL : HARMLESS;
}

/* ---- Symbols, in a stream that is valid ---- */

static uint8_t *own_symbols(const site *at, int stream, size_t count) {
    return resized(at, at->slice->symbols[stream], count);
}

static void replace_symbols(const site *at, int stream, const uint8_t *symbols, size_t count) {
    set_symbols(at->slice, stream, (dctile_bytes){symbols, count}, at->frame->header.index_shift);
}

static verdict change_symbol(const site *at) {
    const size_t count = at->slice->symbols[at->stream].size;
    uint8_t *symbols = own_symbols(at, at->stream, count), *one = &symbols[pick(at, count)];
    *one = (uint8_t)(pick(at, 2) ? *one + pick_change(at) : pick(at, 256));
    replace_symbols(at, at->stream, symbols, count);
    return OPEN;
}

/* The raw bits keep their sum, so that the frame often stays valid. */
static verdict swap_symbols(const site *at) {
    const size_t count = at->slice->symbols[at->stream].size;
    uint8_t *symbols = own_symbols(at, at->stream, count);
    const uint32_t i = pick(at, count), j = pick(at, count);
    symbols[i] = at->slice->symbols[at->stream].data[j];
    symbols[j] = at->slice->symbols[at->stream].data[i];
    replace_symbols(at, at->stream, symbols, count);
    return OPEN;
}

/* With the last valid symbols, which ask for the most tokens and raw bits, or the first others. */
static verdict flood_stream(const site *at) {
    static const uint8_t floods[] = {
        0,
        COUNT_CLASSES - 2,
        COUNT_CLASSES - 1,
        COUNT_CLASSES,
        DC_CLASSES - 1,
        DC_CLASSES,
        ALL_CELLS,
        VERSION_1_MODES - 1,
        VERSION_1_MODES,
        PARTITIONS * WAY_PALETTE,
        FIELD_MODES,
        COUNT_SYMBOLS - 1,
        COUNT_SYMBOLS,
        DC_SYMBOLS - 1,
        DC_SYMBOLS,
        MODES - 1,
        MODES,
        TOKENS - RUN_CLASSES,
        TOKENS - 1,
        TOKENS,
    };
    const size_t count = at->slice->symbols[at->stream].size;
    uint8_t *symbols = own_symbols(at, at->stream, count);
    const size_t first = pick(at, 2) ? 0 : pick(at, count);
    memset(symbols + first, floods[pick(at, COUNT(floods))], count - first);
    replace_symbols(at, at->stream, symbols, count);
    return OPEN;
}

static verdict change_symbol_count(const site *at) {
    const size_t before = at->slice->symbols[at->stream].size;
    const size_t change = 1 + pick(at, pick(at, 2) ? 1 : before);
    const size_t count = pick(at, 2) ? before + change : before - change;
    replace_symbols(at, at->stream, own_symbols(at, at->stream, count), count);
    return at->stream == SECTION_OFFSETS ? OPEN : FATAL;
}

/* The slice keeps its number of symbols. */
static verdict move_symbol(const site *at) {
    const int other = (at->stream + 1 + (int)pick(at, TOKEN_STREAMS - 1)) % TOKEN_STREAMS;
    const dctile_bytes from = at->slice->symbols[at->stream];
    const size_t count = at->slice->symbols[other].size + 1;
    uint8_t *symbols = own_symbols(at, other, count);
    symbols[count - 1] = from.data[from.size - 1];
    replace_symbols(at, other, symbols, count);
    replace_symbols(at, at->stream, from.data, from.size - 1);
    return FATAL;
}

/* ---- Raw bits ---- */

static int pick_raw_section(const site *at) {
    return MAX_STREAMS + (int)pick(at, MAX_SECTIONS - MAX_STREAMS);
}

static verdict flip_raw_bit(const site *at) {
    const int i = pick_raw_section(at);
    if (at->slice->body[i].size == 0)
        return HARMLESS;
    flip_bit(at, i, 0, at->slice->body[i].size);
    return OPEN;
}

static verdict saturate_raw_bits(const site *at) {
    const int i = pick_raw_section(at);
    const size_t size = at->slice->body[i].size;
    set_body(at->slice, i, (dctile_bytes){memset(scratch(size + 1), UINT8_MAX, size), size});
    return OPEN;
}

static verdict resize_raw_bits(const site *at) {
    resize_body(at, pick_raw_section(at));
    return FATAL;
}

mutant mutate(const frame_parts *original, size_t kind, uint32_t *random) {
#define KIND(change)                                                                               \
    {                                                                                              \
        #change, change                                                                            \
    }
    static const struct {
        const char *name;
        verdict (*apply)(const site *at);
    } kinds[] = {
        KIND(flip_header_bit),   KIND(change_step),         KIND(misstate_bytes),
        KIND(misstate_symbols),  KIND(move_section_border), KIND(misstate_form),
        KIND(swap_sections),     KIND(flip_stream_bit),     KIND(flip_code_table_bit),
        KIND(flip_late_bit),     KIND(resize_stream),       KIND(pack_with_zlib),
        KIND(use_another_code),  KIND(break_code),          KIND(end_block_early),
        KIND(never_end_block),   KIND(widen_index),         KIND(move_chunk_border),
        KIND(change_symbol),     KIND(swap_symbols),        KIND(flood_stream),
        KIND(move_symbol),       KIND(change_symbol_count), KIND(flip_raw_bit),
        KIND(saturate_raw_bits), KIND(resize_raw_bits),
    };
    frame_parts frame = copy_parts(original);
    const int slice = (int)random_below(random, (uint32_t)frame.header.slices);
    site at = {.frame = &frame, .slice = &frame.slices[slice], .random = random};
    do
        at.stream = (int)pick(&at, MAX_STREAMS);
    while (at.slice->symbols[at.stream].size == 0);
    const verdict expected = kinds[kind % COUNT(kinds)].apply(&at);
    return (mutant){put_together(&frame), expected, kinds[kind % COUNT(kinds)].name, slice,
                    at.stream};
}
