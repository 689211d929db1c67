/* Between a slice's units and its sections. A block's tokens are handled in one run, and dealt to
 * their streams or collected from them in whole vectors, which spares a loop for each segment. */
#include "cpu/vector/lanes.h"

#include "cpu/vector/bit_sink.h"
#include "cpu/vector/vector.h"

enum {
    RARE = COMMON_TOKENS * COMMON_TOKENS,
    BURST = 4,  /* common tokens, whose raw bits fit in one word */
    STRIDE = 32 /* the bytes that are copied at once, and so may be touched past a segment */
};

SHARED void copy_segment(uint8_t *to, const uint8_t *from, uint32_t count) {
    uint32_t done = 0;
    do {
        memcpy(to + done, from + done, STRIDE);
        done += STRIDE;
    } while (done < count);
}

/* ---- Writing ---- */

typedef struct slice_writer {
    const frame_header *header;
    const shortcuts *lookup;
    uint8_t *next[MAX_STREAMS];
    bit_sink token_bits, count_bits, dc_bits;
} slice_writer;

/* How many of the sorted pairs lie before a position. The search has no branch to guess wrong. */
SHARED uint32_t pairs_before(const uint32_t *pairs, uint32_t count, int position) {
    if (position == TILE_AREA || count == 0)
        return count;
    const uint32_t limit = make_pair((uint32_t)position, 1, 0);
    uint32_t below = 0;
    for (uint32_t half; (half = count / 2) > 0; count -= half)
        below += half & -(uint32_t)(pairs[below + half] < limit);
    return below + (pairs[below] < limit);
}

/* A leap is a pair with its run in place of its position. */
SHARED uint32_t leap_from(uint32_t position, uint32_t pair) {
    return pair - make_pair(position, 1, 0);
}

/* Where the table of common tokens has a leap, or RARE. */
SHARED uint32_t token_key(uint32_t leap) {
    const uint32_t run = pair_position(leap), level = leap_from(run, leap);
    return (run | level) < COMMON_TOKENS ? run * COMMON_TOKENS + level : RARE;
}

SHARED uint8_t hold_common(bit_sink *raw, const short_token *token) {
    hold_bits(raw, (bit_string){token->bits, token->length});
    return token->symbol;
}

SHARED uint8_t hold_rare(bit_sink *raw, uint32_t leap) {
    const coded_value token = code_token(pair_position(leap), leap);
    hold_bits(raw, token.raw);
    return (uint8_t)token.symbol;
}

static void code_leaps(slice_writer *to, const uint32_t *leaps, size_t count, uint8_t *symbols) {
    ALIGNED uint32_t keys[TILE_AREA];
    // NOLINTBEGIN(clang-analyzer-core.CallAndMessage): the leaps go on in zeros to a whole vector
    for (size_t at = 0; at < count; at += LANES)
        FOR_LANES (i)
            keys[at + i] = token_key(leaps[at + i]);
    // NOLINTEND(clang-analyzer-core.CallAndMessage)
    const short_token *common = to->lookup->token;
    bit_sink raw = to->token_bits;
    for (size_t i = 0; i < count;) {
        for (; i + BURST <= count && (keys[i] | keys[i + 1] | keys[i + 2] | keys[i + 3]) < RARE;
             i += BURST) {
            UNROLL
            for (int k = 0; k < BURST; k++)
                symbols[i + k] = hold_common(&raw, &common[keys[i + k]]);
            flush_bits(&raw);
        }
        for (const size_t end = min_u32(i + BURST, count); i < end; i++) {
            symbols[i] =
                keys[i] < RARE ? hold_common(&raw, &common[keys[i]]) : hold_rare(&raw, leaps[i]);
            flush_bits(&raw);
        }
    }
    to->token_bits = raw;
}

SHARED void deal_block(slice_writer *to, int plane, uint32_t by_count, uint32_t style,
                       const uint8_t *symbols, uint32_t count) {
    const coded_value coded = code_block(count, style);
    const uint32_t contexts = styled_contexts(by_count, style);
    *to->next[count_section(plane)]++ = (uint8_t)coded.symbol;
    put_bits(&to->count_bits, coded.raw);
    UNROLL
    for (int segment = 0; segment < SEGMENTS; segment++) {
        const uint32_t begin = segment_begin(count, segment);
        const uint32_t length = segment_begin(count, segment + 1) - begin;
        uint8_t **next = &to->next[SECTION_TOKENS + segment_stream(to->header, contexts, segment)];
        uint8_t *at = *next;
        *next = at + length;
        copy_segment(at, symbols + begin, length);
    }
}

static void write_blocks(slice_writer *to, int plane, const unit_head *head,
                         const uint32_t *pairs) {
    const int partition = partition_of(head->mode);
    const uint32_t count = head->pairs;
    uint32_t leaps[TILE_AREA + LANES], firsts[CELLS + 1] = {0};
    for (size_t at = 1; at < count; at += LANES)
        FOR_LANES (i)
            leaps[at + i] = leap_from(pair_position(pairs[at + i - 1]) + 1, pairs[at + i]);
    /* A block's first run counts from its beginning. An empty block's entry is overwritten. */
    for (int cell = 0, size; cell < CELLS; cell += cells_of(size)) {
        size = cell_size(partition, cell);
        const span block = block_positions(cell, size);
        leaps[firsts[cell]] = leap_from((uint32_t)block.begin, pairs[firsts[cell]]);
        firsts[cell + cells_of(size)] = pairs_before(pairs, count, block.end);
    }
    clear_vectors(leaps + count, VECTOR_BYTES);
    uint8_t symbols[TILE_AREA + STRIDE];
    code_leaps(to, leaps, count, symbols);
    const bool lossless = is_lossless(to->header, plane);
    for (int cell = 0, size; cell < CELLS; cell += cells_of(size)) {
        size = cell_size(partition, cell);
        const uint32_t tokens = firsts[cell + cells_of(size)] - firsts[cell];
        deal_block(to, plane, to->lookup->contexts[lossless][size][tokens],
                   style_at(head->styles, cell / 4), symbols + firsts[cell], tokens);
    }
}

static bit_sink resume_bits(const plain_slice *out, int i) {
    uint8_t *end = out->data[i] + out->size[i];
    return out->spare[i] ? (bit_sink){end - 1, end[-1], 8U - out->spare[i]} : (bit_sink){.at = end};
}

static void suspend_bits(const bit_sink *raw, plain_slice *out, int i) {
    out->size[i] = (uint32_t)(end_of_bits(raw) - out->data[i]);
    out->spare[i] = (uint8_t)(-raw->length % 8);
}

void dcti_vector_write_tokens(const frame_job *job, int plane, const unit_list *units, span next,
                              plain_slice *out) {
    slice_writer to = {.header = &job->header,
                       .lookup = job->lookup,
                       .token_bits = resume_bits(out, SECTION_TOKEN_BITS),
                       .count_bits = resume_bits(out, SECTION_COUNT_BITS),
                       .dc_bits = resume_bits(out, SECTION_DC_BITS)};
    for (int i = 0; i < MAX_STREAMS; i++)
        to.next[i] = out->data[i] + out->size[i];
    for (int unit = next.begin; unit < next.end; unit++) {
        const unit_head *head = &units->heads[unit];
        const coded_value coded = code_dc(head->dc, unit ? head[-1].dc : 0, head->detail);
        *to.next[SECTION_MODES]++ = head->mode;
        if (has_offsets(&job->how, job->grid, plane, job->climb))
            *to.next[SECTION_OFFSETS]++ = offset_symbol(head);
        *to.next[SECTION_DC]++ = (uint8_t)coded.symbol;
        put_bits(&to.dc_bits, coded.raw);
        write_blocks(&to, plane, head, units->pairs + units->first[unit]);
    }
    for (int i = 0; i < MAX_STREAMS; i++)
        out->size[i] = (uint32_t)(to.next[i] - out->data[i]);
    suspend_bits(&to.token_bits, out, SECTION_TOKEN_BITS);
    suspend_bits(&to.count_bits, out, SECTION_COUNT_BITS);
    suspend_bits(&to.dc_bits, out, SECTION_DC_BITS);
}

/* ---- Reading ---- */

/* Sections are checked for overruns after each block, which READ_SLACK allows. */
typedef struct slice_reader {
    const frame_job *job;
    plain_slice in;
    uint32_t taken[MAX_SECTIONS]; /* symbols, or bits */
} slice_reader;

/* A slice must use every symbol, so all can be checked beforehand. */
static bool symbols_are_valid(const plain_slice *in) {
    bool valid = true;
    for (int i = 0; i < MAX_STREAMS; i++) {
        const uint8_t *symbols = in->data[i];
        uint8_t highest = 0;
        for (size_t at = 0; at < in->size[i]; at++)
            highest = symbols[at] > highest ? symbols[at] : highest;
        valid &= highest < symbol_limit(i);
    }
    return valid;
}

SHARED uint32_t bits_at(const uint8_t *data, size_t at, uint32_t count) {
    return low_bits((uint32_t)(load_64(data + at / 8) >> at % 8), count);
}

/* False if the section does not have so many. */
SHARED bool take_bits(slice_reader *from, int i, uint32_t count, uint32_t *bits) {
    *bits = bits_at(from->in.data[i], from->taken[i], count);
    from->taken[i] += count;
    return from->taken[i] <= 8 * from->in.size[i];
}

SHARED bool take_count(slice_reader *from, int plane, bool direct, uint32_t *count,
                       uint32_t *style) {
    const int stream = count_section(plane);
    if (from->taken[stream] == from->in.size[stream])
        return false;
    const uint32_t symbol = from->in.data[stream][from->taken[stream]++];
    if (!direct) {
        *style = 0;
        if (symbol >= COUNT_CLASSES ||
            !take_bits(from, SECTION_COUNT_BITS, count_raw_bits(symbol), count))
            return false;
        *count += count_base(symbol);
        return true;
    }
    uint32_t raw;
    const bool present = take_bits(from, SECTION_COUNT_BITS, block_raw_bits(symbol), &raw);
    *count = block_count(symbol, raw);
    *style = block_style(symbol, raw);
    return present;
}

SHARED bool take_tokens(slice_reader *from, uint32_t contexts, uint32_t count,
                        uint8_t *restrict symbols) {
    UNROLL
    for (int segment = 0; segment < SEGMENTS; segment++) {
        const size_t stream =
            SECTION_TOKENS + segment_stream(&from->job->header, contexts, segment);
        const uint32_t begin = segment_begin(count, segment), at = from->taken[stream];
        const uint32_t length = segment_begin(count, segment + 1) - begin;
        from->taken[stream] = at + length;
        if (at + length > from->in.size[stream])
            return false;
        copy_segment(symbols + begin, from->in.data[stream] + at, length);
    }
    return true;
}

/* The next tokens, of which there are `count`, a vector at a time. Their raw bits and their
 * positions are running sums, and all else is independent. False, and nothing is done, if their raw
 * bits are more than one load has. */
SHARED bool decode_lanes(const uint32_t *entries, const uint8_t *data, const uint8_t *symbols,
                         int count, uint32_t *at, uint32_t *position, uint32_t *restrict pairs) {
    uints found = {0}, real, lengths, steps, made;
    UNROLL
    for (int i = 0; i < LANES; i++)
        found[i] = entries[symbols[i]];
    FOR_LANES (i)
        real[i] = i < count ? UINT32_MAX : 0;
    const uints entry = found & real;
    FOR_LANES (i)
        lengths[i] = token_raw_bits(entry[i]);
    const uints ends = running_sums(lengths);
    if (ends[LANES - 1] > 64 - 7)
        return false;
    uints raw = bits_from(load_64(data + *at / 8) >> *at % 8, ends - lengths);
    FOR_LANES (i) {
        raw[i] = low_bits(raw[i], lengths[i]);
        steps[i] = token_run(entry[i], raw[i]) + real[i] % 2;
    }
    const uints passed = running_sums(steps);
    const uint32_t before = *position - 1;
    FOR_LANES (i)
        made[i] = token_pair(entry[i], raw[i], before + passed[i]);
    memcpy(pairs, &made, sizeof made);
    *at += ends[LANES - 1];
    *position += passed[LANES - 1];
    return true;
}

SHARED bool decode_block(slice_reader *from, span block, const uint8_t *symbols, size_t count,
                         uint32_t *restrict pairs) {
    const uint32_t *entries = from->job->rules->token;
    const uint8_t *data = from->in.data[SECTION_TOKEN_BITS];
    uint32_t at = from->taken[SECTION_TOKEN_BITS], position = (uint32_t)block.begin;
    size_t i = 0;
    while (SHIFTS_BY_LANE && i < count &&
           decode_lanes(entries, data, symbols + i, (int)(count - i), &at, &position, pairs + i))
        i += LANES;
    for (; i < count; i++) {
        const uint32_t entry = entries[symbols[i]];
        const uint32_t raw = bits_at(data, at, token_raw_bits(entry));
        at += token_raw_bits(entry);
        position += token_run(entry, raw);
        pairs[i] = token_pair(entry, raw, position++);
    }
    from->taken[SECTION_TOKEN_BITS] = at;
    return position <= (uint32_t)block.end && at <= 8 * from->in.size[SECTION_TOKEN_BITS];
}

static bool read_blocks(slice_reader *from, int plane, unit_head *head, uint32_t *pairs) {
    const bool lossless = is_lossless(&from->job->header, plane);
    const int partition = partition_of(head->mode);
    uint8_t symbols[TILE_AREA + STRIDE];
    uint32_t used = 0;
    for (int cell = 0, size; cell < CELLS; cell += cells_of(size)) {
        size = cell_size(partition, cell);
        const span block = block_positions(cell, size);
        uint32_t count, style;
        if (!take_count(from, plane, is_direct(head->mode), &count, &style) ||
            count > (uint32_t)(block.end - block.begin) ||
            !take_tokens(from,
                         styled_contexts(from->job->lookup->contexts[lossless][size][count], style),
                         count, symbols) ||
            !decode_block(from, block, symbols, count, pairs + used))
            return false;
        used += count;
        head->styles |= style << cell / 4 * 8;
    }
    head->pairs = (uint16_t)used;
    return true;
}

bool dcti_vector_read_tokens(const frame_job *job, int slice, const plain_slice *in,
                             const unit_list *units) {
    if (!symbols_are_valid(in))
        return false;
    slice_reader from = {.job = job, .in = *in};
    uint32_t dc = 0, used = 0, unit = 0;
    for (int p = 0; p < job->grid->planes; p++)
        for (int i = 0,
                 count = slice_plane_units(&job->grid->plane[p], job->header.slice_rows, slice);
             i < count; i++, unit++) {
            const uint32_t symbol = in->data[SECTION_DC][unit];
            unit_head *head = &units->heads[unit];
            *head = (unit_head){.mode = in->data[SECTION_MODES][unit]};
            const uint32_t first = joint_planes(&job->grid->shape, p) == 3 ? (uint32_t)i : unit;
            if (unit < in->size[SECTION_OFFSETS])
                take_offset(&job->header, p, in->data[SECTION_OFFSETS][unit], head);
            uint32_t raw;
            if (!valid_unit(&job->header, p, head->mode, in->data[SECTION_MODES][first], symbol) ||
                !take_bits(&from, SECTION_DC_BITS, dc_raw_bits(symbol), &raw) ||
                !read_blocks(&from, p, head, units->pairs + used))
                return false;
            dc += dc_difference(symbol, raw);
            head->dc = wrap_dc(dc);
            head->detail = dc_detail(symbol, raw);
            units->first[unit] = used;
            used += head->pairs;
        }
    /* Every section is used up. The directory has vouched for those with a symbol a unit. */
    bool exact = true;
    for (int i = 0; i < SECTION_MODES; i++)
        exact &= from.taken[i] == in->size[i];
    for (int i = MAX_STREAMS; i < MAX_SECTIONS; i++)
        exact &= divide_up(from.taken[i], 8) == in->size[i];
    return exact;
}
