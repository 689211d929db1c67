/* Units to symbols and raw bits. A block owns a group, and leaves a piece of every section, so it
 * needs nothing from other groups. Every piece begins on 16 bytes, and is padded to 16 with zeros.
 * It also adds its symbols to the slice's histograms. */
#include "cuda/encode/bit_ring.cuh"
#include "cuda/shared/segments.cuh"
#include "cuda/shared/state.cuh"

#include "core/slopes.h"

constexpr int THREADS = 128, SMALL_WORDS = 128;
using group_scanner = scanner<THREADS, 4>;

/* Where the symbols of a block go, in a word for each segment. From the top, it has the number in
 * the unit of the segment's first token, as by_segment() takes it; then its stream; and then its
 * origin in the group's room. The first segment has the block's first position in place of the
 * number. */
constexpr int STREAM_AT = 16;

DEVICE uint4 map_segments(const block_segments &block, uint32_t first_token,
                          uint32_t first_position, cursor_table &cursors) {
    uint32_t words[SEGMENTS];
    find_origins(block, cursors, words);
    UNROLL
    for (int j = 0; j < SEGMENTS; j++)
        words[j] = (j ? first_token + block.begins[j] : first_position) << NUMBER_AT |
                   block.streams[j] << STREAM_AT | low_bits(words[j] - first_token, STREAM_AT);
    return make_uint4(words[0], words[1], words[2], words[3]);
}

struct token_space {
    uint4 maps[GROUP_UNITS][CELLS];     /* each at the last cell of its block */
    uint16_t to_last_cell[GROUP_UNITS]; /* four bits for each quarter, to set in a cell's number */
    uint16_t first_quads[GROUP_UNITS], pairs[GROUP_UNITS];
    alignas(16) uint8_t classes[TILE_AREA];
    alignas(4) context_table contexts;
    cursor_table cursors;
    alignas(16) uint32_t histograms[MAX_STREAMS][256];
    alignas(16) uint32_t ring[THREADS * QUAD];
    /* The raw bits of counts, and of DCs. */
    alignas(16) uint32_t small_bits[2][SMALL_WORDS];
    group_scanner::storage scan;
    uint32_t quads;
};
static_assert(GROUP_UNITS * CELLS * 5 <= 32 * SMALL_WORDS, "the small bits fit");

/* ---- Tokens ---- */

/* Four pairs of one unit, whose list is padded to whole quads. */
struct quad {
    uint32_t pairs[QUAD], previous;
    int unit, first, tokens;
};

/* Past the last quad it has no tokens. It does not branch, so that nothing waits for the load. */
DEVICE quad load_quad(const token_space &space, const uint32_t *pairs, uint32_t index) {
    const uint32_t real = min_u32(index, space.quads - 1);
    const int unit = last_at_most<GROUP_UNITS>(space.first_quads, real),
              first = (int)(real - space.first_quads[unit]) * QUAD;
    const uint32_t *at = pairs + (unit * TILE_AREA + first);
    const int tokens = space.pairs[unit] - first;
    quad own = {{}, 0, unit, first, index == real ? tokens : 0};
    if (index == real) {
        const uint4 four = *(const uint4 *)at;
        own.pairs[0] = four.x, own.pairs[1] = four.y, own.pairs[2] = four.z, own.pairs[3] = four.w;
    }
    if (index == real && first)
        own.previous = at[-1];
    return own;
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
DEVICE void code_quad(token_space &space, const quad &own, uint8_t *symbols,
                      bit_string (&strings)[QUAD]) {
    const uint32_t to_last_cell = space.to_last_cell[own.unit];
    uint32_t segments[QUAD], symbol[QUAD];
    UNROLL
    for (int i = 0; i < QUAD; i++) {
        const uint32_t pair = own.pairs[i], position = pair_position(pair),
                       cell = position / CELL_AREA;
        const uint4 map = space.maps[own.unit][cell | (to_last_cell >> (cell & 12) & 15)];
        const uint32_t run =
            position -
            max_u32(pair_position(i ? own.pairs[i - 1] : own.previous) + 1, map.x >> NUMBER_AT);
        const coded_value token = SMALL ? small_token(space, run, pair) : code_token(run, pair);
        strings[i] = i < own.tokens ? token.raw : bit_string{};
        segments[i] = by_segment(map, own.first + i, map.y, map.z, map.w);
        symbol[i] = token.symbol;
    }
    UNROLL
    for (int i = 0; i < QUAD; i++)
        if (i < own.tokens) {
            symbols[low_bits(segments[i] + own.first + i, STREAM_AT)] = (uint8_t)symbol[i];
            atomicAdd(&space.histograms[segments[i] >> STREAM_AT & 7][symbol[i]], 1);
        }
}

/* The raw bits overwrite the pairs. A token has fewer bits than a pair, so they stay behind the
 * pair last read. Returns their number. */
DEVICE uint32_t write_quads(token_space &space, group_scanner &sums, uint32_t *pairs,
                            uint8_t *symbols) {
    bit_ring<THREADS * QUAD> raw = {space.ring, pairs};
    const uint32_t quads = space.quads;
    if (quads == 0)
        return 0;
    raw.clear();
    quad next = load_quad(space, pairs, threadIdx.x);
    for (uint32_t first = 0; first < quads; first += THREADS) {
        const quad own = next;
        next = load_quad(space, pairs, first + THREADS + threadIdx.x);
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
        raw.flush(first + THREADS >= quads);
    }
    return raw.bits;
}

/* ---- All else ---- */

/* One more word is summed with the tallies. It holds three fields: the number of blocks, the raw
 * bits of counts, and the raw bits of DCs. */
constexpr int COUNT_BITS_AT = 10, DC_BITS_AT = 22;

/* What a thread adds to the group. */
struct coded_quarter {
    unit_head head;
    quarter_blocks blocks;
    coded_value dc, counts; /* the counts' symbols are a byte each */
    uint64_t lengths;
};

DEVICE coded_quarter code_quarter(const encode_args &args, const token_space &space,
                                  const group &own) {
    const workspace &work = args.batch.space;
    const bool exists = own_unit() < own.units;
    const int unit = own.first_unit + own_unit(),
              previous = own_unit() ? unit - 1 : own.previous_unit;
    const unit_head *heads = heads_of(&work, frame_index());
    const uint32_t *cells = (const uint32_t *)(frame_space(&work, frame_index()) + work.cells);
    coded_quarter coded = {exists ? load_whole(heads + unit) : unit_head{}, {}, {}, {}, 0};
    const uint32_t by_cell = exists ? cells[4 * (size_t)unit + own_quarter()] : 0;
    if (exists && own_quarter() == 0)
        coded.dc = code_dc(coded.head.dc, previous < 0 ? 0 : heads[previous].dc, coded.head.detail);
    quarter_blocks &quarter = coded.blocks = find_blocks(exists, coded.head.mode);
    quarter.counts = quarter.size == SIZE_8    ? by_cell
                     : quarter.size == SIZE_16 ? __dp4a(by_cell, 0x01010101U, 0U)
                                               : coded.head.pairs;
    quarter.style = style_at(coded.head.styles, own_quarter());
    NO_UNROLL
    for (int k = 0; k < quarter.blocks; k++) {
        const coded_value count = code_block(quarter.count(k), quarter.style);
        coded.counts.symbol |= count.symbol << 8 * k;
        append_bits(&coded.counts.raw, count.raw.bits, count.raw.length);
        coded.lengths +=
            stream_lengths(cut_block(space.contexts, args.header, own.plane, quarter, k));
    }
    return coded;
}

/* Where one of the group's pieces lies. Lane i holds this for section i. The raw bits of tokens are
 * not in the group's room, since they overwrite the pairs. */
struct piece_place {
    uint32_t length;
    uint32_t start, bytes; /* in the group's room */
};

DEVICE bool has_offsets(const encode_args &args, const group &own) {
    return has_offsets(&args.how, &args.batch.grid, own.plane, current_climb(args));
}

DEVICE piece_place place_pieces(const encode_args &args, const group &own, const tallies &sums) {
    const int i = lane_index();
    const uint32_t small = sums.extra_total;
    uint32_t length = i < SECTION_COUNTS ? sums.total[i] : 0;
    length = i == count_section(own.plane) ? low_bits(small, COUNT_BITS_AT) : length;
    length = i == SECTION_MODES || i == SECTION_DC ? own.units : length;
    length = i == SECTION_OFFSETS && has_offsets(args, own) ? own.units : length;
    length = i == SECTION_COUNT_BITS ? low_bits(small, DC_BITS_AT) >> COUNT_BITS_AT : length;
    length = i == SECTION_DC_BITS ? small >> DC_BITS_AT : length;
    const uint32_t bytes = 16 * divide_up(is_stream(i) ? length : divide_up(length, 8), 16);
    return {length, warp_scan<16>(bytes) - bytes, bytes};
}

DEVICE void record_piece(const block_place &block, const encode_args &args, int section,
                         const void *data, uint32_t length) {
    const workspace &work = args.batch.space;
    slice_state &state = slices_of(&work, frame_index())[block.x];
    pieces_of(args, (int)block.x, section)[block.y] = {
        (uint32_t)(((const uint8_t *)data - frame_space(&work, frame_index())) / 16), length};
    if (length)
        atomicAdd(&state.lengths[section], length);
    if (length && is_stream(section))
        atomicAdd(&state.runs[section], divide_up(length, RUN));
}

/* Fills the space for write_quads(). Lane i has the start of the piece of section i. */
DEVICE void map_quarter(const encode_args &args, int plane, const coded_quarter &coded,
                        const tallies &sums, uint32_t start, token_space &space) {
    const quarter_blocks &quarter = coded.blocks;
    UNROLL
    for (int stream = 0; stream < TOKEN_STREAMS; stream++)
        space.cursors[stream][threadIdx.x] =
            __shfl_sync(ALL_LANES, start, stream) + sums.before[stream];
    uint32_t first = sums.before.tokens() - __shfl_sync(ALL_LANES, sums.before.tokens(), 0, 4);
    const uint32_t to_last_cell = unit_sum((cells_of(quarter.size) - 1) << 4 * own_quarter());
    if (own_quarter() == 0) {
        space.to_last_cell[own_unit()] = (uint16_t)to_last_cell;
        space.pairs[own_unit()] = coded.head.pairs;
        space.first_quads[own_unit()] = (uint16_t)sums.before[tally::QUADS];
    }
    NO_UNROLL
    for (int k = 0; k < quarter.blocks; first += quarter.count(k++))
        space.maps[own_unit()][quarter.first_cell(k) + cells_of(quarter.size) - 1] =
            map_segments(cut_block(space.contexts, args.header, plane, quarter, k), first,
                         block_positions(quarter.first_cell(k), quarter.size).begin, space.cursors);
}

/* The symbols of a quarter that are not tokens. The first three lanes of a unit take one of its own
 * each. */
DEVICE void write_small_symbols(const encode_args &args, const group &own,
                                const coded_quarter &coded, uint32_t first_block, uint32_t start,
                                token_space &space, uint8_t *room) {
    const auto put = [&](int section, uint32_t at, uint32_t symbol) {
        room[at] = (uint8_t)symbol;
        atomicAdd(&space.histograms[section][symbol], 1);
    };
    const int section = SECTION_MODES + clamp_int(own_quarter(), 0, 2);
    const uint32_t dc = __shfl_sync(ALL_LANES, coded.dc.symbol, 0, 4),
                   first_unit = __shfl_sync(ALL_LANES, start, section),
                   first_count = __shfl_sync(ALL_LANES, start, count_section(own.plane));
    if (own_unit() < own.units && own_quarter() < 3 &&
        (section != SECTION_OFFSETS || has_offsets(args, own)))
        put(section, first_unit + own_unit(),
            section == SECTION_MODES ? coded.head.mode
            : section == SECTION_DC  ? dc
                                     : offset_symbol(&coded.head));
    NO_UNROLL
    for (int k = 0; k < coded.blocks.blocks; k++)
        put(count_section(own.plane), first_count + first_block + k,
            coded.counts.symbol >> 8 * k & 0xFF);
}

/* Ends with a barrier. */
DEVICE void prepare_space(const device_tables &tables, token_space &space) {
    const uint32_t thread = threadIdx.x;
    if (thread < sizeof space.classes / 16)
        ((uint4 *)space.classes)[thread] = ((const uint4 *)tables.classes)[thread];
    FOR_TEAM (i, sizeof space.contexts / 4)
        ((uint32_t *)space.contexts)[i] = ((const uint32_t *)tables.contexts)[i];
    UNROLL
    for (uint32_t i = 0; i < sizeof space.histograms / 16; i += THREADS)
        if (i + thread < sizeof space.histograms / 16)
            ((uint4 *)space.histograms)[i + thread] = make_uint4(0, 0, 0, 0);
    if (thread < sizeof space.small_bits / 16)
        ((uint4 *)space.small_bits)[thread] = make_uint4(0, 0, 0, 0);
    if (thread < GROUP_UNITS)
        space.first_quads[thread] = UINT16_MAX;
    __syncthreads();
}

/* One warp lists the pieces, and copies out the raw bits of counts and DCs. */
DEVICE void finish_pieces(const block_place &block, const encode_args &args,
                          const token_space &space, const piece_place &place, uint8_t *room) {
    if (lane_index() < MAX_SECTIONS && lane_index() != SECTION_TOKEN_BITS)
        record_piece(block, args, lane_index(), room + place.start, place.length);
    UNROLL
    for (int i = 0; i < 2; i++) {
        uint4 *to = (uint4 *)(room + __shfl_sync(ALL_LANES, place.start, SECTION_COUNT_BITS + i));
        if (16U * lane_index() < __shfl_sync(ALL_LANES, place.bytes, SECTION_COUNT_BITS + i))
            to[lane_index()] = ((const uint4 *)space.small_bits[i])[lane_index()];
    }
}

/* Writes all but the tokens, and leaves the space ready for them. The first warps have the units,
 * the last looks after the pieces, and the others only pass the two barriers. */
DEVICE void place_group(const block_place &block, const encode_args &args, const group &own,
                        token_space &space, group_scanner &scan, uint8_t *room) {
    const bool has_units = warp_index() * WARP < 4 * own.units,
               has_pieces = warp_index() == THREADS / WARP - 1, idle = !has_units && !has_pieces;
    const coded_quarter coded = has_units ? code_quarter(args, space, own) : coded_quarter{};
    const uint32_t quads = own_quarter() == 0 ? divide_up(coded.head.pairs, QUAD) : 0;
    const uint32_t small = coded.blocks.blocks | coded.counts.raw.length << COUNT_BITS_AT |
                           coded.dc.raw.length << DC_BITS_AT;
    const tallies sums = tally_up(scan, coded.lengths, quads, small, idle);
    const piece_place place = idle ? piece_place{} : place_pieces(args, own, sums);
    if (has_units) {
        map_quarter(args, own.plane, coded, sums, place.start, space);
        or_bits(space.small_bits[0], UINT32_MAX,
                low_bits(sums.extra_before, DC_BITS_AT) >> COUNT_BITS_AT, coded.counts.raw);
        or_bits(space.small_bits[1], UINT32_MAX, sums.extra_before >> DC_BITS_AT, coded.dc.raw);
    }
    if (has_pieces && place.length) /* the padding, which the symbols then partly cover */
        *(uint4 *)(room + place.start + place.bytes - 16) = make_uint4(0, 0, 0, 0);
    if (threadIdx.x == THREADS - 1)
        space.quads = sums.total[tally::QUADS];
    __syncthreads();
    if (has_units)
        write_small_symbols(args, own, coded, low_bits(sums.extra_before, COUNT_BITS_AT),
                            place.start, space, room);
    if (has_pieces)
        finish_pieces(block, args, space, place, room);
}

/* A thread takes four symbols at a time. */
DEVICE void add_histograms(const token_space &space, slice_state &state) {
    UNROLL
    for (uint32_t first = 0; first < sizeof space.histograms / 16; first += THREADS) {
        const uint32_t i = first + threadIdx.x;
        const uint4 four = i < sizeof space.histograms / 16 ? ((const uint4 *)space.histograms)[i]
                                                            : make_uint4(0, 0, 0, 0);
        const uint32_t counts[] = {four.x, four.y, four.z, four.w};
        /* No count reaches 2^32, so two can be added as one number. */
        UNROLL
        for (int k = 0; k < 4; k += 2)
            if (counts[k] | counts[k + 1])
                atomicAdd((unsigned long long *)state.histograms + 2 * i + k / 2,
                          (unsigned long long)counts[k + 1] << 32 | counts[k]);
    }
}

template <bool MIXED>
static __global__ void RESIDENT(THREADS, 8)
    write_tokens(ARGUMENT stage_work<MIXED, encode_args> given, TABLE table) {
    const auto [block, args, none] = find_work(given, table);
    __shared__ token_space space;
    const workspace &work = args.batch.space;
    const int slice = (int)block.x, index = (int)block.y;
    if (args.likely_idle) { /* otherwise all that can be done comes before the wait */
        join_stream();
        if (sits_out(args))
            return;
    }
    const group own = find_group(&args.batch.grid, args.header.slice_rows, slice, index);
    prepare_space(*args.batch.tables, space);
    join_stream();
    if (own.units == 0 || sits_out(args))
        return;

    group_scanner scan = {space.scan};
    uint8_t *room = frame_space(&work, frame_index()) + work.symbols +
                    piece_room((size_t)slice * args.slice_units + own.unit_in_slice,
                               (size_t)slice * args.groups + index);
    place_group(block, args, own, space, scan, room);
    uint32_t *pairs = pairs_of(&work, frame_index(), own.first_unit);
    const uint32_t bits = write_quads(space, scan, pairs, room);
    if (threadIdx.x == 0)
        record_piece(block, args, SECTION_TOKEN_BITS, pairs, bits);
    __syncthreads();
    add_histograms(space, slices_of(&work, frame_index())[slice]);
}

/* The slices advance together, so the plane with the most tokens goes first. */
void dcti_write_tokens(queue *to, const encode_args *args) {
    launch_stage(to, KERNEL(write_tokens),
                 dim3(args->header.slices, args->groups, args->batch.frames), THREADS, *args);
}
