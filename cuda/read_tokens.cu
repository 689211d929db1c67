/* Symbols and raw bits to units. A block owns a group.
 *
 * Where a group's part of a section begins is a sum over the groups before it, and takes four
 * rounds to learn: modes place the counts, counts place their raw bits, those place the tokens, and
 * tokens place theirs. In each round a group publishes its sums and waits for its predecessors'.
 * Groups are claimed in order, so those are always running or done. A group that finds a
 * contradiction carries on with harmless values, so that none waits for ever. */
#include "cuda/groups.cuh"

/* A group's sums, in the order that it learns them. */
enum {
    SUM_BLOCKS = 0, /* for each count stream */
    SUM_DC_BITS = SUM_BLOCKS + COUNT_STREAMS,
    SUM_COUNT_BITS,
    SUM_DC,
    SUM_TOKENS, /* for each token stream */
    SUM_TOKEN_BITS = SUM_TOKENS + TOKEN_STREAMS,
    SUMS,
};
static_assert((int)SUMS <= (int)GROUP_SUMS, "the workspace has room");

constexpr uint32_t PUBLISHED = 1U << 31;

struct group_space {
    group_scanner::storage scan;
    block_table table;
    uint32_t tokens[256];
    uint32_t before[SUMS];
    uint32_t runs_before[GROUP_THREADS]; /* by block */
};

struct group_reader {
    const decode_args &args;
    const frame_state &frame;
    const slice_state &slice;
    volatile uint32_t *sums; /* by sum, then by group */
    int index;
    bool is_last;
    group_space &shared;
    group_scanner &scan;
    bool wrong = false;

    /* Warp i publishes sum `first + i`, which is `own` there, and adds it up over earlier groups.
     */
    __device__ __forceinline__ void exchange(int first, int count, uint32_t own) {
        if (warp_index() < count) {
            volatile uint32_t *row = sums + (first + warp_index()) * frame.groups;
            if (lane_index() == 0)
                row[index] = own | PUBLISHED;
            uint32_t sum, all;
            do {
                sum = 0, all = PUBLISHED;
#pragma unroll 4
                for (int i = lane_index(); i < index; i += WARP) {
                    const uint32_t value = row[i];
                    sum += value & ~PUBLISHED;
                    all &= value;
                }
            } while (__any_sync(ALL_LANES, !all));
            sum = warp_sum(sum);
            if (lane_index() == 0)
                shared.before[first + warp_index()] = sum;
        }
        __syncthreads();
    }

    /* Whether a section holds what the groups so far need of it. The last must use it up. */
    __device__ __forceinline__ bool holds(int i, uint32_t needed) {
        const uint32_t size = i < STREAMS ? slice.sections[i].symbols : slice.sections[i].bytes;
        if (i >= STREAMS)
            needed = divide_up(needed, 8);
        wrong |= needed > size || (is_last && needed != size);
        return needed <= size;
    }

    __device__ __forceinline__ const uint8_t *symbols(int stream) const {
        return at_place(&args.batch.space, frame_index(), slice.places[stream]);
    }

    __device__ __forceinline__ uint32_t symbol(int stream, uint32_t at, uint32_t limit) {
        const uint32_t value = symbols(stream)[at];
        wrong |= value >= limit;
        return value < limit ? value : 0;
    }
};

/* A section of raw bits. Reads stay within the aligned words of the section and the CRC after it.
 */
struct raw_reader {
    const uint32_t *words;
    uint32_t first;

    __device__ __forceinline__ raw_reader(const group_reader &from, int i, uint32_t skip) {
        const uint8_t *data = from.frame.data + from.slice.offset + from.slice.sections[i].offset;
        words = (const uint32_t *)(data - (uintptr_t)data % 4);
        first = (uint32_t)((uintptr_t)data % 4 * 8) + skip;
    }

    __device__ __forceinline__ uint32_t read(uint32_t at, uint32_t length) const {
        at += first;
        return length ? low_bits(funnel(words[at / 32], words[(at + length - 1) / 32], at), length)
                      : 0;
    }
};

/* The raw bits of the group's tokens. `starts` count from the first token stream's place. */
DEVICE uint32_t count_token_bits(group_reader &from, const tally &total, const uint32_t *starts) {
    const uint32_t *words = (const uint32_t *)from.symbols(SECTION_TOKENS);
    uint32_t bits = 0;
    UNROLL
    for (int stream = 0; stream < TOKEN_STREAMS; stream++) {
        const uint32_t begin = starts[stream], length = total[stream];
        for (uint32_t at = begin / 4 * 4 + 4 * threadIdx.x; length && at < begin + length;
             at += 4 * GROUP_THREADS) {
            const uint32_t word = words[at / 4];
            UNROLL
            for (uint32_t i = 0; i < 4; i++)
                if (at + i - begin < length)
                    bits += token_raw_bits(from.shared.tokens[word >> 8 * i & 0xFF]);
        }
    }
    from.scan.scan(bits, bits);
    return bits;
}

DEVICE void read_quads(group_reader &from, uint32_t quads, const raw_reader &raw, uint32_t *pairs) {
    const uint8_t *symbols = from.symbols(SECTION_TOKENS);
    uint32_t bits_so_far = 0, runs_so_far = 0;
    for (uint32_t first = 0; first < quads; first += GROUP_THREADS) {
        const bool active = first + threadIdx.x < quads;
        const quad own = active ? find_quad(from.shared.table, first + threadIdx.x) : quad{};
        uint32_t entries[QUAD], raws[QUAD], reach[QUAD], length = 0, total;
        UNROLL
        for (int i = 0; i < QUAD; i++) {
            entries[i] = i < own.tokens ? from.shared.tokens[symbols[own.bytes[i]]] : 0;
            from.wrong |= i < own.tokens && entries[i] == 0;
            length += token_raw_bits(entries[i]);
        }
        uint32_t at = bits_so_far + from.scan.scan(length, total), advance = 0;
        bits_so_far += total;
        UNROLL
        for (int i = 0; i < QUAD; i++) {
            raws[i] = raw.read(at, token_raw_bits(entries[i]));
            at += token_raw_bits(entries[i]);
            reach[i] = advance + token_run(entries[i], raws[i]);
            advance = reach[i] + 1;
        }
        const uint32_t runs = runs_so_far + from.scan.scan(advance, total);
        runs_so_far += total;
        if (active && own.first == 0)
            from.shared.runs_before[own.block] = runs;
        __syncthreads();
        UNROLL
        for (int i = 0; i < QUAD; i++) {
            if (i >= own.tokens)
                break;
            const uint32_t position =
                own.positions.begin + runs - from.shared.runs_before[own.block] + reach[i];
            from.wrong |= position >= (uint32_t)own.positions.end;
            pairs[own.pair + i] = token_pair(entries[i], raws[i], position);
        }
    }
}

DEVICE void read_group(group_reader &from, const group &own) {
    const uint32_t *before = from.shared.before;
    const bool active = own_unit() < own.units, leads = active && own_cell() == 0;
    const uint32_t in_slice = own.unit_in_slice + own_unit();
    const int warp = warp_index(), counts = count_section(own.plane);

    /* Modes and DC classes. */
    unit_head head = {};
    head.mode = active ? (uint8_t)from.symbol(SECTION_MODES, in_slice, MODES) : 0;
    if (leads && in_slice < from.slice.sections[SECTION_OFFSETS].symbols)
        head.offset = (int8_t)signed_byte(from.symbols(SECTION_OFFSETS)[in_slice]);
    const uint32_t dc_class = leads ? from.symbol(SECTION_DC, in_slice, DC_CLASSES) : 0;
    const int size = cell_size(partition_of(head.mode), own_cell());
    const bool begins = active && own_cell() % cells_of(size) == 0;
    uint32_t totals;
    const uint32_t ranks = from.scan.scan(begins | dc_class << 16, totals),
                   blocks = totals & 0xFFFF;
    from.exchange(SUM_BLOCKS, 3,
                  warp == SUM_DC_BITS               ? totals >> 16
                  : warp == counts - SECTION_COUNTS ? blocks
                                                    : 0);

    /* Count classes and DC differences. */
    const uint32_t first_count = before[SUM_BLOCKS + counts - SECTION_COUNTS];
    const bool has_counts = from.holds(counts, first_count + blocks);
    const bool has_dc = from.holds(SECTION_DC_BITS, before[SUM_DC_BITS] + (totals >> 16));
    const int other = SECTION_COUNTS + (counts == SECTION_COUNTS);
    from.holds(other, before[SUM_BLOCKS + other - SECTION_COUNTS]);
    const uint32_t count_class =
        begins && has_counts ? from.symbol(counts, first_count + (ranks & 0xFFFF), COUNT_CLASSES)
                             : 0;
    const uint32_t difference =
        has_dc ? dc_difference(dc_class, raw_reader(from, SECTION_DC_BITS, before[SUM_DC_BITS])
                                             .read(ranks >> 16, dc_class))
               : 0;
    uint32_t second[2] = {count_raw_bits(count_class), difference}, second_totals[2];
    from.scan.scan(second, second_totals);
    from.exchange(SUM_COUNT_BITS, 2,
                  warp == 0 ? second_totals[0] : low_bits(second_totals[1], DC_BITS));
    head.dc = wrap_dc(before[SUM_DC] + second[1] + difference);

    /* Counts. */
    uint32_t count = 0, unused = 0;
    if (from.holds(SECTION_COUNT_BITS, before[SUM_COUNT_BITS] + second_totals[0]))
        count =
            count_base(count_class) + raw_reader(from, SECTION_COUNT_BITS, before[SUM_COUNT_BITS])
                                          .read(second[0], count_raw_bits(count_class));
    if (count > (uint32_t)(cells_of(size) * CELL_AREA)) {
        from.wrong = true;
        count = 0;
    }
    own_block block =
        tally_blocks(from.scan, from.frame.header, own.plane, count, size, unused, unused);
    from.exchange(SUM_TOKENS, TOKEN_STREAMS, block.total[warp]);

    /* Tokens. */
    __shared__ uint32_t starts[TOKEN_STREAMS];
    bool has_tokens = true;
    if (threadIdx.x < TOKEN_STREAMS) {
        const int stream = (int)threadIdx.x;
        has_tokens =
            from.holds(SECTION_TOKENS + stream, before[SUM_TOKENS + stream] + block.total[stream]);
        starts[stream] =
            (from.slice.places[SECTION_TOKENS + stream] - from.slice.places[SECTION_TOKENS]) * 16 +
            before[SUM_TOKENS + stream];
    }
    if (__syncthreads_or(!has_tokens))
        block.total = {};
    head.pairs = (uint16_t)__shfl_sync(ALL_LANES, enter_block(from.shared.table, block, starts),
                                       CELLS - 1, CELLS);
    if (leads)
        heads_of(&from.args.batch.space, frame_index())[own.first_unit + own_unit()] = head;
    const uint32_t bits = count_token_bits(from, block.total, starts);
    from.exchange(SUM_TOKEN_BITS, 1, bits);

    if (from.holds(SECTION_TOKEN_BITS, before[SUM_TOKEN_BITS] + bits))
        read_quads(from, block.total[tally::QUADS],
                   raw_reader(from, SECTION_TOKEN_BITS, before[SUM_TOKEN_BITS]),
                   pairs_of(&from.args.batch.space, frame_index(), own.first_unit));
}

/* What the stages so far have found. A wrong CRC explains anything else that is wrong. */
DEVICE int32_t verdict(const slice_state &slice) {
    return slice.crc     ? (int32_t)DCTILE_ERROR_CHECKSUM
           : slice.wrong ? (int32_t)DCTILE_ERROR_CORRUPT
                         : slice.status;
}

static __global__ void __launch_bounds__(GROUP_THREADS, 6) read_tokens(ARGUMENT decode_args args) {
    __shared__ group_space shared;
    __shared__ uint32_t ticket;
    const workspace &space = args.batch.space;
    frame_state &frame = *state_of(&space, frame_index());
    group_scanner scan = {shared.scan};
    shared.tokens[threadIdx.x] = args.batch.tables->rules.token[threadIdx.x];
    join_stream();
    if (frame.status != DCTILE_OK)
        return;
    const uint32_t slices = frame.slices.end - frame.slices.begin, tickets = slices * frame.groups;
    for (uint32_t turn = blockIdx.x; turn < tickets; turn += gridDim.x) {
        __syncthreads();
        if (threadIdx.x == 0)
            ticket = atomicAdd(&frame.tickets, 1);
        __syncthreads();
        /* The slices advance together, so the planes with the most tokens go first. */
        const int slice = frame.slices.begin + (int)(ticket % slices),
                  index = (int)(ticket / slices);
        const slice_state &state = slices_of(&space, frame_index())[slice];
        const group own = find_group(&args.batch.grid, frame.header.slice_rows, slice, index);
        int32_t status = verdict(state);
        if (status == DCTILE_OK && own.units) {
            const bool is_last =
                (uint32_t)(own.unit_in_slice + own.units) == state.sections[SECTION_MODES].symbols;
            group_reader from = {args,  frame,   state,  sums_of(&space, frame_index(), slice),
                                 index, is_last, shared, scan};
            read_group(from, own);
            status = from.wrong ? DCTILE_ERROR_CORRUPT : DCTILE_OK;
        }
        if (status != DCTILE_OK)
            damage_of(&space, frame_index())[slice] = status;
    }
}

/* The grid suits the slices that our encoder makes. It loops if a frame has more groups. */
void dcti_read_tokens(queue *to, const decode_args *args) {
    const frame_grid &grid = args->batch.grid;
    const int rows = usual_slice_rows(&grid.shape);
    launch(
        to, read_tokens,
        dim3(slice_count(&grid.shape, rows) * slice_groups(&grid, rows, 0), 1, args->batch.frames),
        GROUP_THREADS, *args);
}
