/* Units to symbols and raw bits. A block owns a group, and leaves a piece of every section, so it
 * needs nothing from other groups. */
#include "cuda/bit_ring.cuh"
#include "cuda/groups.cuh"

/* A group's pieces other than its tokens and their raw bits. They are gathered in shared memory and
 * copied out whole. Every piece begins on 16 bytes, and is padded to 16 with zeros. */
struct alignas(16) small_pieces {
    uint8_t modes[GROUP_UNITS], offsets[GROUP_UNITS], dc[GROUP_UNITS];
    uint8_t counts[GROUP_THREADS];
    uint32_t dc_bits[12];    /* up to DC_BITS for each unit */
    uint32_t count_bits[40]; /* up to 5 for each cell */
};
static_assert(sizeof(small_pieces) + TOKEN_STREAMS * 16 <= GROUP_EXTRA_BYTES, "the pieces fit");

/* Three more sums ride with the tallies, in one word. */
constexpr int COUNT_BITS_AT = 9, DC_BITS_AT = 20;

DEVICE uint32_t block_count(const encode_args &args, int unit, bool active, int size) {
    const workspace &space = args.batch.space;
    const uint32_t own =
        active ? frame_space(&space, frame_index())[space.cells + (size_t)unit * CELLS + own_cell()]
               : 0;
    const uint32_t through = warp_scan<CELLS>(own);
    return __shfl_sync(ALL_LANES, through, own_cell() + cells_of(size) - 1, CELLS) -
           (through - own);
}

/* The piece of section i, at a byte of the group's room. */
DEVICE piece describe_piece(const encode_args &args, const group &own, int i,
                            const own_block &block, const uint32_t *starts, uint32_t small_totals) {
    const uint32_t units = own.units, blocks = low_bits(small_totals, COUNT_BITS_AT);
    switch (i) {
    case SECTION_MODES:
        return {offsetof(small_pieces, modes), units, 0};
    case SECTION_OFFSETS:
        return {offsetof(small_pieces, offsets), args.how.adapts && own.plane == 0 ? units : 0, 0};
    case SECTION_DC:
        return {offsetof(small_pieces, dc), units, 0};
    case SECTION_COUNT_BITS:
        return {offsetof(small_pieces, count_bits),
                low_bits(small_totals, DC_BITS_AT) >> COUNT_BITS_AT, 0};
    case SECTION_DC_BITS:
        return {offsetof(small_pieces, dc_bits), small_totals >> DC_BITS_AT, 0};
    default:
        if (i < SECTION_COUNTS)
            return {starts[i], block.total[i], 0};
        return {offsetof(small_pieces, counts), i == count_section(own.plane) ? blocks : 0, 0};
    }
}

/* The raw bits overwrite the pairs. A token has fewer bits than a pair, so they stay behind the
 * pair last read. Returns their number. */
DEVICE uint32_t write_quads(const block_table &table, uint32_t quads, group_scanner &sums,
                            uint32_t *pairs, uint8_t *symbols) {
    constexpr int RING_WORDS = GROUP_THREADS * QUAD;
    __shared__ uint32_t ring[RING_WORDS];
    bit_ring<RING_WORDS> raw = {ring, pairs};
    raw.clear();
    for (uint32_t first = 0; first < quads; first += GROUP_THREADS) {
        bit_string strings[QUAD] = {};
        uint32_t length = 0;
        if (first + threadIdx.x < quads) {
            const quad own = find_quad(table, first + threadIdx.x);
            uint32_t own_pairs[QUAD];
            UNROLL
            for (int i = 0; i < QUAD; i++)
                own_pairs[i] = i < own.tokens ? pairs[own.pair + i] : 0;
            uint32_t position =
                own.first ? pair_position(pairs[own.pair - 1]) + 1 : own.positions.begin;
            UNROLL
            for (int i = 0; i < QUAD; i++) {
                const coded_value token =
                    code_token(pair_position(own_pairs[i]) - position, own_pairs[i]);
                position = pair_position(own_pairs[i]) + 1;
                if (i < own.tokens) {
                    symbols[own.bytes[i]] = (uint8_t)token.symbol;
                    strings[i] = token.raw;
                    length += token.raw.length;
                }
            }
        }
        raw.put(raw.claim(sums, length), strings);
        raw.flush(first + GROUP_THREADS >= quads);
    }
    return raw.bits;
}

static __global__ void __launch_bounds__(GROUP_THREADS, 6) write_tokens(ARGUMENT encode_args args) {
    __shared__ group_scanner::storage scan_storage;
    __shared__ block_table table;
    __shared__ small_pieces small;
    __shared__ uint32_t starts[TOKEN_STREAMS];
    const workspace &space = args.batch.space;
    const int slice = (int)blockIdx.y, thread = (int)threadIdx.x;
    const group own = find_group(&args.batch.grid, args.header.slice_rows, slice, (int)blockIdx.x);
    FOR_TEAM (i, sizeof small / 4)
        ((uint32_t *)&small)[i] = 0;
    join_stream();
    if (own.units == 0 || sits_out(args))
        return;
    if (blockIdx.x == 0 && thread == 0) {
        slice_state &state = slices_of(&space, frame_index())[slice];
        state.bytes = CRC_BYTES;
        state.crc = state.finished = state.taken = 0;
    }

    const bool active = own_unit() < own.units, leads = active && own_cell() == 0;
    const int unit = own.first_unit + own_unit(),
              previous = own_unit() ? unit - 1 : own.previous_unit;
    const unit_head *heads = heads_of(&space, frame_index());
    const unit_head head = active ? heads[unit] : unit_head{};
    const coded_value dc =
        leads ? code_dc(head.dc, previous < 0 ? 0 : heads[previous].dc) : coded_value{};
    const int size = cell_size(partition_of(head.mode), own_cell());
    const bool begins = active && own_cell() % cells_of(size) == 0;
    const uint32_t in_block = block_count(args, unit, active, size), count = begins ? in_block : 0;
    const coded_value coded = code_count(count);

    group_scanner sums = {scan_storage};
    uint32_t small_sums = begins | coded.raw.length << COUNT_BITS_AT | dc.raw.length << DC_BITS_AT,
             small_totals;
    const own_block block =
        tally_blocks(sums, args.header, own.plane, count, size, small_sums, small_totals);
    if (leads) {
        small.modes[own_unit()] = head.mode;
        small.offsets[own_unit()] = (uint8_t)head.offset;
        small.dc[own_unit()] = (uint8_t)dc.symbol;
        or_bits(small.dc_bits, UINT32_MAX, small_sums >> DC_BITS_AT, dc.raw);
    }
    if (begins) {
        small.counts[low_bits(small_sums, COUNT_BITS_AT)] = (uint8_t)coded.symbol;
        or_bits(small.count_bits, UINT32_MAX, low_bits(small_sums, DC_BITS_AT) >> COUNT_BITS_AT,
                coded.raw);
    }
    if (thread == 0) {
        UNROLL
        for (uint32_t stream = 0, at = sizeof small; stream < TOKEN_STREAMS; stream++) {
            starts[stream] = at;
            at += (block.total[stream] + 15) & ~15U;
        }
    }
    __syncthreads();

    const size_t room = space.symbols +
                        ((size_t)slice * args.slice_units + own.unit_in_slice) * TILE_AREA +
                        ((size_t)slice * args.groups + blockIdx.x) * GROUP_EXTRA_BYTES;
    uint8_t *symbols = frame_space(&space, frame_index()) + room;
    enter_block(table, block, starts);
    FOR_TEAM (i, sizeof small / 16)
        ((uint4 *)symbols)[i] = ((const uint4 *)&small)[i];
    if (thread < TOKEN_STREAMS && block.total[thread] % 16)
        *(uint4 *)(symbols + starts[thread] + block.total[thread] / 16 * 16) =
            make_uint4(0, 0, 0, 0);
    if (thread < SECTIONS && thread != SECTION_TOKEN_BITS) {
        piece entry = describe_piece(args, own, thread, block, starts, small_totals);
        entry.place = (uint32_t)((room + entry.place) / 16);
        pieces_of(args, slice, thread)[blockIdx.x] = entry;
    }
    __syncthreads();

    uint32_t *pairs = pairs_of(&space, frame_index(), own.first_unit);
    const uint32_t bits = write_quads(table, block.total[tally::QUADS], sums, pairs, symbols);
    if (thread == 0)
        pieces_of(args, slice, SECTION_TOKEN_BITS)[blockIdx.x] = {
            (uint32_t)(((uint8_t *)pairs - frame_space(&space, frame_index())) / 16), bits, 0};
}

void dcti_write_tokens(queue *to, const encode_args *args) {
    launch(to, write_tokens, dim3(args->groups, args->header.slices, args->batch.frames),
           GROUP_THREADS, *args);
}
