/* The reference: between a slice's units and its sections. */
#include "cpu/reference/reference.h"
#include "host/bit_writer.h"

/* ---- Writing ---- */

typedef struct slice_writer {
    plain_slice *out;
    bit_writer raw[MAX_SECTIONS];
} slice_writer;

static void put_symbol(slice_writer *to, int stream, uint32_t symbol) {
    to->out->data[stream][to->out->size[stream]++] = (uint8_t)symbol;
}

static void put_value(slice_writer *to, int stream, int raw_section, coded_value value) {
    put_symbol(to, stream, value.symbol);
    write_bits(&to->raw[raw_section], value.raw);
}

static void write_block(slice_writer *to, const frame_header *header, int plane, int size,
                        uint32_t style, uint32_t position, const uint32_t *pairs, uint32_t count) {
    const uint32_t contexts =
        styled_contexts(block_contexts(count, size, is_lossless(header, plane)), style);
    put_value(to, count_section(plane), SECTION_COUNT_BITS, code_block(count, style));
    for (int segment = 0; segment < SEGMENTS; segment++) {
        const int stream = SECTION_TOKENS + (int)segment_stream(header, contexts, segment);
        for (uint32_t i = segment_begin(count, segment); i < segment_begin(count, segment + 1);
             i++) {
            put_value(to, stream, SECTION_TOKEN_BITS,
                      code_token(pair_position(pairs[i]) - position, pairs[i]));
            position = pair_position(pairs[i]) + 1;
        }
    }
}

static void write_blocks(slice_writer *to, const frame_header *header, int plane,
                         const unit_head *head, const uint32_t *pairs) {
    const uint32_t *end = pairs + head->pairs;
    for (int cell = 0, size; cell < CELLS; cell += cells_of(size)) {
        size = cell_size(partition_of(head->mode), cell);
        const span block = block_positions(cell, size);
        uint32_t count = 0;
        while (pairs + count < end && (int)pair_position(pairs[count]) < block.end)
            count++;
        write_block(to, header, plane, size, style_at(head->styles, cell / 4),
                    (uint32_t)block.begin, pairs, count);
        pairs += count;
    }
}

void dcti_reference_write_tokens(const frame_job *job, int plane, const unit_list *units, span next,
                                 plain_slice *out) {
    slice_writer to = {.out = out};
    for (int i = MAX_STREAMS; i < MAX_SECTIONS; i++)
        to.raw[i] = (bit_writer){out->data[i], 8 * out->size[i] - out->spare[i]};
    for (int unit = next.begin; unit < next.end; unit++) {
        const unit_head *head = &units->heads[unit];
        put_symbol(&to, SECTION_MODES, head->mode);
        if (has_offsets(&job->how, job->grid, plane, job->climb))
            put_symbol(&to, SECTION_OFFSETS, offset_symbol(head));
        put_value(&to, SECTION_DC, SECTION_DC_BITS,
                  code_dc(head->dc, unit ? head[-1].dc : 0, head->detail));
        write_blocks(&to, &job->header, plane, head, units->pairs + units->first[unit]);
    }
    for (int i = MAX_STREAMS; i < MAX_SECTIONS; i++) {
        out->size[i] = written_bytes(&to.raw[i]);
        out->spare[i] = (uint8_t)(-to.raw[i].bits % 8);
    }
}

/* ---- Reading ---- */

typedef struct slice_reader {
    const plain_slice *in;
    uint32_t taken[MAX_SECTIONS]; /* symbols, or bits */
    bool wrong;
} slice_reader;

static uint32_t take_symbol(slice_reader *from, int stream) {
    const uint32_t at = from->taken[stream]++;
    from->wrong |=
        at >= from->in->size[stream] || from->in->data[stream][at] >= symbol_limit(stream);
    return from->wrong ? 0 : from->in->data[stream][at];
}

static uint32_t take_bits(slice_reader *from, int i, uint32_t count) {
    from->taken[i] += count;
    return read_bits(from->in->data[i], from->in->size[i], from->taken[i] - count, count);
}

/* Returns the block's count. */
static uint32_t read_block(slice_reader *from, const frame_job *job, int plane, int cell, int size,
                           unit_head *head, uint32_t *pairs) {
    const span block = block_positions(cell, size);
    const uint32_t symbol = take_symbol(from, count_section(plane));
    const uint32_t bits = take_bits(from, SECTION_COUNT_BITS, block_raw_bits(symbol));
    const uint32_t count = block_count(symbol, bits), style = block_style(symbol, bits);
    const uint32_t contexts =
        styled_contexts(block_contexts(count, size, is_lossless(&job->header, plane)), style);
    head->styles |= style << cell / 4 * 8;
    from->wrong |= style && !is_direct(head->mode);
    uint32_t position = (uint32_t)block.begin;
    for (int segment = 0; segment < SEGMENTS; segment++) {
        const int stream = SECTION_TOKENS + (int)segment_stream(&job->header, contexts, segment);
        for (uint32_t i = segment_begin(count, segment); i < segment_begin(count, segment + 1);
             i++) {
            const uint32_t entry = job->rules->token[take_symbol(from, stream)];
            const uint32_t raw = take_bits(from, SECTION_TOKEN_BITS, token_raw_bits(entry));
            position += token_run(entry, raw);
            from->wrong |= position >= (uint32_t)block.end;
            if (from->wrong)
                return 0;
            pairs[i] = token_pair(entry, raw, position++);
        }
    }
    return count;
}

bool dcti_reference_read_tokens(const frame_job *job, int slice, const plain_slice *in,
                                const unit_list *units) {
    slice_reader from = {.in = in};
    uint32_t dc = 0, used = 0;
    for (int p = 0, unit = 0; p < job->grid->planes; p++)
        for (int i = 0,
                 count = slice_plane_units(&job->grid->plane[p], job->header.slice_rows, slice);
             i < count; i++, unit++) {
            unit_head *head = &units->heads[unit];
            *head = (unit_head){.mode = (uint8_t)take_symbol(&from, SECTION_MODES)};
            const int first = joint_planes(&job->grid->shape, p) == 3 ? i : unit;
            if ((uint32_t)unit < in->size[SECTION_OFFSETS])
                take_offset(&job->header, p, take_symbol(&from, SECTION_OFFSETS), head);
            const uint32_t symbol = take_symbol(&from, SECTION_DC);
            const uint32_t bits = take_bits(&from, SECTION_DC_BITS, dc_raw_bits(symbol));
            dc += dc_difference(symbol, bits);
            head->detail = dc_detail(symbol, bits);
            from.wrong |=
                !valid_unit(&job->header, p, head->mode, units->heads[first].mode, symbol);
            head->dc = wrap_dc(dc);
            units->first[unit] = used;
            for (int cell = 0, size; cell < CELLS; cell += cells_of(size)) {
                size = cell_size(partition_of(head->mode), cell);
                used += read_block(&from, job, p, cell, size, head, units->pairs + used);
            }
            head->pairs = (uint16_t)(used - units->first[unit]);
        }
    /* Every section is used up. */
    for (int i = 0; i < MAX_SECTIONS; i++)
        from.wrong |= (is_stream(i) ? from.taken[i] : divide_up(from.taken[i], 8)) != in->size[i];
    return !from.wrong;
}
