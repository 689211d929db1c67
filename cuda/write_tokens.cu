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
    return __shfl_sync(ALL_LANES, through, own_cell() | (cells_of(size) - 1), CELLS) -
           __shfl_sync(ALL_LANES, through - own, own_cell() & -cells_of(size), CELLS);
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

/* The bundle that a thread writes at a time. */
constexpr int QUAD = 4;

struct token_space {
    block_map maps[GROUP_THREADS]; /* by cell; cuts.w is the block's first position */
    uint16_t first_quads[GROUP_UNITS], pairs[GROUP_UNITS];
    alignas(4) uint8_t classes[TILE_AREA];
    alignas(16) uint32_t ring[GROUP_THREADS * QUAD];
};

/* Four pairs of one unit, whose list is padded to whole quads. */
struct quad {
    uint32_t pairs[QUAD], previous;
    int unit, first, tokens;
};

DEVICE quad load_quad(const token_space &space, const uint32_t *pairs, uint32_t index,
                      uint32_t quads) {
    if (index >= quads)
        return {};
    const int unit = last_at_most<GROUP_UNITS>(space.first_quads, index),
              first = (int)(index - space.first_quads[unit]) * QUAD;
    const uint32_t *at = pairs + unit * TILE_AREA + first;
    const uint4 four = *(const uint4 *)at;
    return {{four.x, four.y, four.z, four.w},
            first ? at[-1] : 0,
            unit,
            first,
            space.pairs[unit] - first};
}

/* code_token(), by table for all but the rare large magnitudes. */
DEVICE coded_value small_token(const token_space &space, uint32_t run, uint32_t pair) {
    const uint32_t of_run = space.classes[run % TILE_AREA],
                   of_magnitude = space.classes[(pair_magnitude(pair) - 1) % TILE_AREA];
    coded_value token = {(of_magnitude & 15) * RUN_CLASSES + (of_run & 15),
                         {low_bits(run, of_run >> 4), of_run >> 4}};
    append_bits(&token.raw, low_bits(pair, (of_magnitude >> 4) + 1), (of_magnitude >> 4) + 1);
    return token;
}

template <bool SMALL>
DEVICE void code_quad(const token_space &space, const quad &own, uint8_t *symbols,
                      bit_string (&strings)[QUAD]) {
    UNROLL
    for (int i = 0; i < QUAD; i++) {
        const uint32_t pair = own.pairs[i], position = pair_position(pair);
        const block_map map = space.maps[own.unit * CELLS + position / CELL_AREA];
        const uint32_t run =
            position - max_u32(pair_position(i ? own.pairs[i - 1] : own.previous) + 1, map.cuts.w);
        const coded_value token = SMALL ? small_token(space, run, pair) : code_token(run, pair);
        strings[i] = i < own.tokens ? token.raw : bit_string{};
        if (i < own.tokens)
            symbols[map.byte_of(own.first + i)] = (uint8_t)token.symbol;
    }
}

/* The raw bits overwrite the pairs. A token has fewer bits than a pair, so they stay behind the
 * pair last read. Returns their number. */
DEVICE uint32_t write_quads(token_space &space, uint32_t quads, group_scanner &sums,
                            uint32_t *pairs, uint8_t *symbols) {
    bit_ring<GROUP_THREADS * QUAD> raw = {space.ring, pairs};
    raw.clear();
    quad next = load_quad(space, pairs, threadIdx.x, quads);
    for (uint32_t first = 0; first < quads; first += GROUP_THREADS) {
        const quad own = next;
        next = load_quad(space, pairs, first + GROUP_THREADS + threadIdx.x, quads);
        bit_string strings[QUAD] = {}, all = {};
        if (pair_magnitude(own.pairs[0] | own.pairs[1] | own.pairs[2] | own.pairs[3]) > TILE_AREA)
            code_quad<false>(space, own, symbols, strings);
        else if (own.tokens > 0)
            code_quad<true>(space, own, symbols, strings);
        UNROLL
        for (int i = 0; i < QUAD; i++) { /* of use only if they fit */
            all.bits |= strings[i].bits << all.length % 32;
            all.length += strings[i].length;
        }
        const uint32_t at = raw.claim(sums, all.length);
        if (all.length <= 32)
            raw.put(at, all);
        else
            raw.put(at, strings);
        raw.flush(first + GROUP_THREADS >= quads);
    }
    return raw.bits;
}

static __global__ void RESIDENT(GROUP_THREADS, 5) write_tokens(ARGUMENT encode_args args) {
    __shared__ group_scanner::storage scan_storage;
    __shared__ token_space shared;
    __shared__ small_pieces small;
    __shared__ uint32_t starts[TOKEN_STREAMS];
    const workspace &space = args.batch.space;
    const int slice = (int)blockIdx.x, index = (int)blockIdx.y, thread = (int)threadIdx.x;
    const group own = find_group(&args.batch.grid, args.header.slice_rows, slice, index);
    FOR_TEAM (i, sizeof small / 4)
        ((uint32_t *)&small)[i] = 0;
    const uint32_t classes = ((const uint32_t *)args.batch.tables->classes)[thread];
    join_stream();
    if (own.units == 0 || sits_out(args))
        return;
    if (index == 0 && thread == 0) {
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
    const bool counted = active && ends_block(size);
    const uint32_t count = block_count(args, unit, active, size);
    const coded_value coded = code_count(counted ? count : 0);

    group_scanner sums = {scan_storage};
    uint32_t small_sums = counted | coded.raw.length << COUNT_BITS_AT | dc.raw.length << DC_BITS_AT,
             small_totals;
    const own_block block =
        tally_blocks(sums, *args.batch.tables, args.header, own.plane, count, size,
                     leads ? divide_up(head.pairs, QUAD) : 0, small_sums, small_totals);
    ((uint32_t *)shared.classes)[thread] = classes;
    if (own_cell() == 0) {
        shared.first_quads[own_unit()] = (uint16_t)block.before[tally::BUNDLES];
        shared.pairs[own_unit()] = head.pairs;
    }
    if (leads) {
        small.modes[own_unit()] = head.mode;
        small.offsets[own_unit()] = (uint8_t)head.offset;
        small.dc[own_unit()] = (uint8_t)dc.symbol;
        or_bits(small.dc_bits, UINT32_MAX, small_sums >> DC_BITS_AT, dc.raw);
    }
    if (counted) {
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
                        ((size_t)slice * args.groups + index) * GROUP_EXTRA_BYTES;
    uint8_t *symbols = frame_space(&space, frame_index()) + room;
    shared.maps[thread] = map_block(block, pairs_before(block), starts,
                                    block_positions(own_cell() & -cells_of(size), size).begin);
    FOR_TEAM (i, sizeof small / 16)
        ((uint4 *)symbols)[i] = ((const uint4 *)&small)[i];
    if (thread < TOKEN_STREAMS && block.total[thread] % 16)
        *(uint4 *)(symbols + starts[thread] + block.total[thread] / 16 * 16) =
            make_uint4(0, 0, 0, 0);
    const int section = GROUP_THREADS - 1 - thread; /* the last warp has the fewest tokens */
    if (section < SECTIONS && section != SECTION_TOKEN_BITS) {
        piece entry = describe_piece(args, own, section, block, starts, small_totals);
        entry.place = (uint32_t)((room + entry.place) / 16);
        pieces_of(args, slice, section)[index] = entry;
    }
    __syncthreads();

    uint32_t *pairs = pairs_of(&space, frame_index(), own.first_unit);
    const uint32_t bits = write_quads(shared, block.total[tally::BUNDLES], sums, pairs, symbols);
    if (thread == 0)
        pieces_of(args, slice, SECTION_TOKEN_BITS)[index] = {
            (uint32_t)(((uint8_t *)pairs - frame_space(&space, frame_index())) / 16), bits, 0};
}

/* The slices advance together, so the plane with the most tokens goes first. */
void dcti_write_tokens(queue *to, const encode_args *args) {
    launch(to, write_tokens, dim3(args->header.slices, args->groups, args->batch.frames),
           GROUP_THREADS, *args);
}
