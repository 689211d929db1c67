/* Symbols and raw bits to units. A block owns a group.
 *
 * Where a group's part of a section begins is a sum over the groups before it. The weights that the
 * last stage summed give most such places outright. For the tokens and the DC, each group publishes
 * its own sums and waits for its predecessors', which began before it. A group that finds a
 * contradiction carries on with harmless values, so that none waits for ever. */
#include "cuda/groups.cuh"

constexpr int SUM_DC = TOKEN_STREAMS; /* the sums before it are of tokens */
static_assert(SUM_DC + 1 == GROUP_SUMS, "the workspace has room");
constexpr uint32_t PUBLISHED = 1U << 31;

/* A thread reads a bundle of so many tokens at a time, all from one block. */
constexpr int BUNDLE = 8;

struct group_space {
    uint4 staging[GROUP_THREADS / WARP][2 * WARP];
    group_scanner::storage scan;
    block_map maps[GROUP_THREADS]; /* cuts.w is the first pair | count << 11 | size << 22 */
    uint16_t first_bundles[GROUP_THREADS];
    uint32_t runs_before[GROUP_THREADS];
    uint32_t tokens[256];
    uint32_t first_count, first_count_bit, first_dc_bit, dc;
    uint32_t starts[TOKEN_STREAMS], first_token_bits[TOKEN_STREAMS];
};

struct group_reader {
    const decode_args &args;
    const frame_state &frame;
    const slice_state &slice;
    bool is_last;
    bool wrong = false;

    __device__ __forceinline__ const uint8_t *symbols(int stream) const {
        return at_place(&args.batch.space, frame_index(), slice.places[stream]);
    }

    /* The weight of a stream's first symbols, or of all if it has fewer. A whole warp calls it. */
    __device__ __forceinline__ uint32_t weight_before(int stream, uint32_t count) const {
        count = min_u32(count, slice.sections[stream].symbols);
        if (count == 0)
            return 0;
        const uint32_t *sums = weights_at(&args.batch.space, frame_index(), slice.places[stream]);
        const uint32_t run = (count - 1) / 16,
                       chunk = run - low_bits(run, frame.header.index_shift - 4),
                       i = 16 * run + lane_index();
        const uint32_t known = sums[chunk] + (run != chunk ? sums[run] : 0);
        return known +
               warp_sum(i < count ? args.batch.tables->weight[stream][symbols(stream)[i]] : 0);
    }

    /* Whether a section holds what the groups so far need of it. The last to use it must use it up.
     */
    __device__ __forceinline__ bool holds(int i, uint32_t needed, bool last) {
        const uint32_t size = i < STREAMS ? slice.sections[i].symbols : slice.sections[i].bytes;
        if (i >= STREAMS)
            needed = divide_up(needed, 8);
        wrong |= needed > size || (last && needed != size);
        return needed <= size;
    }
};

/* A section of raw bits. Reads stay within the aligned words of the section and the CRC after it.
 */
struct raw_reader {
    const uint32_t *words;
    uint32_t first, last_word;

    __device__ __forceinline__ raw_reader(const slice_state &slice, int i, uint32_t skip) {
        const uint8_t *data = slice.data + slice.sections[i].offset;
        const uint32_t lead = (uint32_t)((uintptr_t)data % 4);
        words = (const uint32_t *)(data - lead);
        first = 8 * lead + skip;
        last_word = (lead + slice.sections[i].bytes) / 4;
    }

    __device__ __forceinline__ uint32_t peek(uint32_t at) const {
        at += first;
        return funnel(words[min_u32(at / 32, last_word)], words[min_u32(at / 32 + 1, last_word)],
                      at);
    }
};

/* A warp publishes one of a group's sums, and adds it up over the groups before. */
DEVICE uint32_t exchange(volatile uint32_t *row, int index, uint32_t own) {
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
    return warp_sum(sum);
}

/* A warp's bundles leave through shared memory, so that each store fills its sectors. */
DEVICE void store_bundles(const uint32_t (&bundle)[BUNDLE], uint32_t first, int tokens,
                          uint4 *staging, uint32_t *pairs) {
    staging[2 * lane_index()] = make_uint4(bundle[0], bundle[1], bundle[2], bundle[3]);
    staging[2 * lane_index() + 1] = make_uint4(bundle[4], bundle[5], bundle[6], bundle[7]);
    __syncwarp();
    UNROLL
    for (int i = lane_index(), round = 0; round < BUNDLE; round++, i += WARP) {
        const uint32_t theirs = __shfl_sync(ALL_LANES, first << 4 | tokens, i / BUNDLE);
        if ((uint32_t)lane_index() % BUNDLE < theirs % 16)
            pairs[theirs / 16 + lane_index() % BUNDLE] = ((const uint32_t *)staging)[i];
    }
}

/* Returns the raw bits read. */
DEVICE uint32_t read_bundles(group_reader &from, group_space &shared, group_scanner &sums,
                             uint32_t bundles, const raw_reader &raw, uint32_t *pairs) {
    const uint8_t *symbols = from.symbols(SECTION_TOKENS);
    uint32_t bits_so_far = 0, runs_so_far = 0;
    for (uint32_t index = threadIdx.x; index - threadIdx.x < bundles; index += GROUP_THREADS) {
        /* First the tokens' entries, and then pairs whose positions count from the bundle's start.
         */
        uint32_t bundle[BUNDLE] = {}, length = 0, advance = 0, total, in_block = 1, pair = 0;
        int block = 0, tokens = 0, size = 0;
        if (index < bundles) {
            block = last_at_most<GROUP_THREADS>(shared.first_bundles, index);
            const block_map map = shared.maps[block];
            in_block = (index - shared.first_bundles[block]) * BUNDLE;
            tokens = min_int((int)((map.cuts.w >> 11 & 2047) - in_block), BUNDLE);
            pair = (map.cuts.w & 2047) + in_block;
            size = (int)(map.cuts.w >> 22);
            UNROLL
            for (int i = 0; i < BUNDLE; i++)
                bundle[i] = symbols[map.byte_of(pair + min_int(i, tokens - 1))];
            UNROLL
            for (int i = 0; i < BUNDLE; i++) {
                bundle[i] = i < tokens ? shared.tokens[bundle[i]] : 0;
                length += token_raw_bits(bundle[i]);
            }
        }
        const uint32_t at = bits_so_far + sums.scan(length, total);
        bits_so_far += total;
        if (index < bundles) {
            const uint64_t window = raw.peek(at) | (uint64_t)raw.peek(at + 32) << 32;
            const auto expand = [&](auto bits_at) {
                UNROLL
                for (uint32_t i = 0, used = 0; i < BUNDLE; i++) {
                    const uint32_t bits = low_bits(bits_at(used), token_raw_bits(bundle[i]));
                    used += token_raw_bits(bundle[i]);
                    advance += token_run(bundle[i], bits);
                    bundle[i] = token_pair(bundle[i], bits, advance++);
                }
            };
            if (length < 64)
                expand([&](uint32_t used) { return (uint32_t)(window >> used); });
            else
                expand([&](uint32_t used) { return raw.peek(at + used); });
        }
        const uint32_t runs = runs_so_far + sums.scan(advance, total);
        runs_so_far += total;
        if (in_block == 0)
            shared.runs_before[block] = runs;
        __syncthreads();
        if (index - lane_index() >= bundles)
            break;
        const span positions = block_positions(block % CELLS + 1 - cells_of(size), size);
        const uint32_t start = tokens ? positions.begin + runs - shared.runs_before[block] : 0;
        from.wrong |= tokens && start + advance - (BUNDLE - tokens) > (uint32_t)positions.end;
        UNROLL
        for (int i = 0; i < BUNDLE; i++)
            bundle[i] += make_pair(start, 1, 0);
        store_bundles(bundle, block / CELLS * TILE_AREA + pair, tokens,
                      shared.staging[warp_index()], pairs);
    }
    return bits_so_far;
}

DEVICE void read_group(group_reader &from, group_space &shared, group_scanner &sums,
                       const group &own, int index, uint32_t *group_sums) {
    const frame_grid &grid = from.args.batch.grid;
    const slice_state &slice = from.slice;
    const bool active = own_unit() < own.units, leads = active && own_cell() == 0;
    const uint32_t in_slice = own.unit_in_slice + own_unit();
    const int warp = warp_index(), counts = count_section(own.plane);

    /* Modes and DC classes. */
    unit_head head = {};
    head.mode = active ? from.symbols(SECTION_MODES)[in_slice] : 0;
    if (leads && in_slice < slice.sections[SECTION_OFFSETS].symbols)
        head.offset = (int8_t)signed_byte(from.symbols(SECTION_OFFSETS)[in_slice]);
    const uint32_t dc_class = leads ? from.symbols(SECTION_DC)[in_slice] : 0;
    if (warp == 0) {
        const uint32_t blocks = from.weight_before(SECTION_MODES, own.unit_in_slice);
        const uint32_t first =
            blocks - min_u32(blocks, own.plane ? slice.sections[SECTION_COUNTS].symbols : 0);
        const uint32_t bits = from.weight_before(counts, first) +
                              from.weight_before(SECTION_COUNTS, own.plane ? blocks : 0);
        if (lane_index() == 0)
            shared.first_count = first, shared.first_count_bit = bits;
    } else if (warp == 1) {
        const uint32_t bits = from.weight_before(SECTION_DC, own.unit_in_slice);
        if (lane_index() == 0)
            shared.first_dc_bit = bits;
    }
    const int size = cell_size(partition_of(head.mode), own_cell());
    const bool counted = active && ends_block(size);
    uint32_t totals, count_bits;
    const uint32_t ranks = sums.scan(counted | dc_class << 16, totals);

    /* Counts and DC differences. */
    const bool ends_counts = own.plane ? from.is_last : own.ends_plane;
    const bool has_counts = from.holds(counts, shared.first_count + (totals & 0xFFFF), ends_counts);
    const uint32_t count_class =
        counted && has_counts ? from.symbols(counts)[shared.first_count + (ranks & 0xFFFF)] : 0;
    const uint32_t difference =
        leads ? dc_difference(
                    dc_class,
                    low_bits(
                        raw_reader(slice, SECTION_DC_BITS, shared.first_dc_bit).peek(ranks >> 16),
                        dc_class))
              : 0;
    const uint32_t count_bit = sums.scan(count_raw_bits(count_class), count_bits);
    uint32_t count =
        count_base(count_class) +
        low_bits(raw_reader(slice, SECTION_COUNT_BITS, shared.first_count_bit).peek(count_bit),
                 count_raw_bits(count_class));
    if (count > (uint32_t)(cells_of(size) * CELL_AREA)) {
        from.wrong = true;
        count = 0;
    }
    if (threadIdx.x == GROUP_THREADS - 1) {
        from.holds(SECTION_DC_BITS, shared.first_dc_bit + (totals >> 16), from.is_last);
        from.holds(SECTION_COUNT_BITS, shared.first_count_bit + count_bits, from.is_last);
        from.holds(SECTION_COUNTS + 1, 0, grid.planes == 1);
    }
    uint32_t dc = difference, dc_total;
    const own_block block =
        tally_blocks(sums, *from.args.batch.tables, from.frame.header, own.plane, count, size,
                     divide_up(count, BUNDLE), dc, dc_total);

    /* The places of the tokens. */
    bool has_tokens = true;
    if (warp < GROUP_SUMS) {
        const uint32_t own_sum = warp == SUM_DC ? low_bits(dc_total, DC_BITS) : block.total[warp];
        const uint32_t before = exchange(group_sums + warp * from.frame.groups, index, own_sum);
        if (warp != SUM_DC) {
            const uint32_t line = 128 * lane_index();
            if (line < own_sum && before + line < slice.sections[SECTION_TOKENS + warp].symbols)
                prefetch_near(from.symbols(SECTION_TOKENS + warp) + before + line);
            const uint32_t bits = from.weight_before(SECTION_TOKENS + warp, before);
            has_tokens = from.holds(SECTION_TOKENS + warp, before + own_sum, from.is_last);
            if (lane_index() == 0) {
                shared.starts[warp] =
                    (slice.places[SECTION_TOKENS + warp] - slice.places[SECTION_TOKENS]) * 16 +
                    before;
                shared.first_token_bits[warp] = bits;
            }
        } else if (lane_index() == 0) {
            shared.dc = before;
        }
    }
    if (__syncthreads_or(!has_tokens))
        return;
    const uint32_t first_pair = pairs_before(block);
    shared.maps[threadIdx.x] =
        map_block(block, first_pair, shared.starts, first_pair | count << 11 | size << 22);
    shared.first_bundles[threadIdx.x] = (uint16_t)block.before[tally::BUNDLES];
    head.pairs = (uint16_t)__shfl_sync(ALL_LANES, first_pair + count, CELLS - 1, CELLS);
    head.dc = wrap_dc(shared.dc + dc + difference);
    if (leads)
        heads_of(&from.args.batch.space, frame_index())[own.first_unit + own_unit()] = head;
    uint32_t bits = 0;
    UNROLL
    for (int stream = 0; stream < TOKEN_STREAMS; stream++)
        bits += shared.first_token_bits[stream];
    /* Tokens seldom average more than four raw bits. */
    const uint32_t line = 128 * threadIdx.x;
    if (line <= block.total.tokens() / 2 &&
        bits / 8 + line < slice.sections[SECTION_TOKEN_BITS].bytes)
        prefetch_near(slice.data + slice.sections[SECTION_TOKEN_BITS].offset + bits / 8 + line);
    __syncthreads();

    bits += read_bundles(from, shared, sums, block.total[tally::BUNDLES],
                         raw_reader(slice, SECTION_TOKEN_BITS, bits),
                         pairs_of(&from.args.batch.space, frame_index(), own.first_unit));
    if (threadIdx.x == 0)
        from.holds(SECTION_TOKEN_BITS, bits, from.is_last);
}

/* What the last stage found. A wrong CRC explains anything else that is wrong. All lanes call it.
 */
DEVICE int32_t verdict(const slice_state &slice) {
    const uint32_t fault = lane_index() < SLICE_JOBS ? slice.faults[lane_index()] : 0;
    const int32_t status = slice.status;
    if (warp_xor(lane_index() < STREAMS ? 0 : fault))
        return DCTILE_ERROR_CHECKSUM;
    return __any_sync(ALL_LANES, lane_index() < STREAMS && fault) ? (int32_t)DCTILE_ERROR_CORRUPT
                                                                  : status;
}

static __global__ void RESIDENT(GROUP_THREADS, 5) read_tokens(ARGUMENT decode_args args) {
    __shared__ group_space shared;
    __shared__ uint32_t ticket;
    const workspace &space = args.batch.space;
    frame_state &frame = *state_of(&space, frame_index());
    group_scanner sums = {shared.scan};
    const uint32_t token = args.batch.tables->rules.token[threadIdx.x];
    join_stream();
    const uint32_t slices = frame.slices.end - frame.slices.begin, groups = frame.groups;
    const bool one_each = slices <= gridDim.x && groups <= gridDim.y;
    if (frame.status != DCTILE_OK || (one_each && blockIdx.x >= slices))
        return;
    shared.tokens[threadIdx.x] = token;
    do {
        /* Blocks start in order, but those that loop must claim their groups in order themselves.
         */
        int slice = frame.slices.begin + (int)blockIdx.x, index = (int)blockIdx.y;
        if (!one_each) {
            __syncthreads();
            if (threadIdx.x == 0)
                ticket = atomicAdd(&frame.tickets, 1);
            __syncthreads();
            if (ticket >= slices * groups)
                return;
            slice = frame.slices.begin + (int)(ticket % slices), index = (int)(ticket / slices);
        }
        const slice_state &state = slices_of(&space, frame_index())[slice];
        int32_t status = verdict(state);
        const group own = find_group(&args.batch.grid, frame.header.slice_rows, slice, index);
        if (status == DCTILE_OK && own.units) {
            group_reader from = {args, frame, state,
                                 own.ends_plane && own.plane + 1 == args.batch.grid.planes};
            read_group(from, shared, sums, own, index,
                       group_sums_of(&space, frame_index(), (int)groups, slice));
            status = from.wrong ? DCTILE_ERROR_CORRUPT : DCTILE_OK;
        }
        if (status != DCTILE_OK) {
            damage_of(&space, frame_index())[slice] = status;
            frame.damaged = 1;
        }
    } while (!one_each);
}

/* The grid suits the slices that our encoder makes. They advance together, so the plane with the
 * most tokens goes first. */
void dcti_read_tokens(queue *to, const decode_args *args) {
    const frame_grid &grid = args->batch.grid;
    const int rows = usual_slice_rows(&grid.shape);
    launch(to, read_tokens,
           dim3(slice_count(&grid.shape, rows), slice_groups(&grid, rows, 0), args->batch.frames),
           GROUP_THREADS, *args);
}
