/* Finds where the tokens of every unit lie, without reading one. A block owns a group, and a thread
 * owns a quarter of a unit.
 *
 * Where a unit's part of a section begins is a sum over the units before it. The weights that the
 * last stage summed give most such places outright. For the tokens and the DC, each group publishes
 * its own sums and waits for its predecessors', which began before it. A group that finds a
 * contradiction carries on with harmless values, so that none waits for ever. */
#include "cuda/shared/jobs.cuh"
#include "cuda/shared/segments.cuh"
#include "cuda/shared/state.cuh"

#include "core/slopes.h"

constexpr int THREADS = 4 * GROUP_UNITS;
/* A group passes these sums on: its tokens in each stream, and then its differences of DC. */
constexpr int SUM_DC = TOKEN_STREAMS, SUMS = SUM_DC + 1;

using group_scanner = scanner<THREADS, 4>;

struct locate_space {
    slice_contents slice;
    uint32_t weights_before[WARP]; /* for each job of the slice, the sum over earlier ones */
    alignas(16) uint8_t weight[MAX_STREAMS][256];
    alignas(4) context_table contexts;
    cursor_table cursors;
    group_scanner::storage scan;
    uint32_t before[SUMS]; /* over the earlier groups */
};

/* ---- The slice as a whole ---- */

struct slice_reader {
    const workspace &work;
    const locate_space &shared;
    const slice_contents &slice;
    int index_shift, long_shift; /* chunk_shift() of short and of long streams */

    __device__ __forceinline__ const uint8_t *symbols(int stream) const {
        return at_place(&work, frame_index(), slice.places[stream]);
    }

    /* 0 past the end. */
    __device__ __forceinline__ uint32_t symbol(int stream, uint32_t i) const {
        return i < slice.sections[stream].symbols ? symbols(stream)[i] : 0;
    }

    /* The summed weights of the symbols in a stream's first `parts` parts. */
    __device__ __forceinline__ uint32_t weight_of_parts(int stream, uint32_t parts) const {
        const uint32_t *before = shared.weights_before + slice.first_jobs[stream];
        return before[parts] - before[0];
    }

    __device__ __forceinline__ uint32_t weight_of(int stream) const {
        return weight_of_parts(stream, slice.first_jobs[stream + 1] - slice.first_jobs[stream]);
    }

    /* A quarter's share in the weight of a stream's first symbols, or of all if it has fewer. Each
     * weighs four symbols of the last run. Quarter 0 adds the chunks before it in its part, quarter
     * 1 the runs before it in its chunk, and quarter 2 the earlier parts. */
    __device__ __forceinline__ uint32_t weight_share(int stream, uint32_t count) const {
        count = min_u32(count, slice.sections[stream].symbols);
        const uint32_t last = max_u32(count, 1) - 1, run = last / RUN, quarter = own_quarter();
        const int shift = slice.sections[stream].symbols > LONG_STREAM ? long_shift : index_shift;
        const uint32_t in_chunk = low_bits(run, shift - 4), place = slice.places[stream] + run;
        const uint32_t own = clamp_int((int)(count - RUN * run - 4 * quarter), 0, 4);
        const uint32_t *symbols = (const uint32_t *)at_place(&work, frame_index(), place) + quarter;
        const uint32_t *sum = weights_at(&work, frame_index(), place - (quarter ? 0 : in_chunk));
        const bool has_sum = (count > 0) & (quarter <= (in_chunk != 0));
        const uint32_t word = (own ? *symbols : 0) & UINT32_MAX >> (32 - 8 * own) % 32;
        const uint32_t of_parts = weight_of_parts(stream, last >> slice.part_shift);
        uint32_t share = (has_sum ? *sum : 0) + (quarter == 2 ? of_parts : 0);
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            share += shared.weight[stream][word >> 8 * i & 0xFF];
        return share - (4 - own) * shared.weight[stream][0];
    }

    /* The aligned word that a section of raw bits begins in, and the bits of it that come before.
     */
    __device__ __forceinline__ const uint32_t *raw_words(int i, uint32_t &lead) const {
        const uint8_t *data = slice.data + slice.sections[i].offset;
        lead = 8 * (uint32_t)((uintptr_t)data % 4);
        return (const uint32_t *)(data - lead / 8);
    }

    /* 0 past the end. */
    __device__ __forceinline__ uint32_t peek(int i, uint32_t at) const {
        uint32_t lead;
        const uint32_t *words = raw_words(i, lead);
        const uint32_t bits = 8 * slice.sections[i].bytes;
        return at < bits ? peek_raw(words, lead + at, lead + bits - 1) : 0;
    }
};

/* What the last stage found. A wrong CRC explains anything else that is wrong. */
DEVICE int32_t verdict(const slice_contents &slice, uint32_t fault) {
    if (warp_xor(lane_index() < CRC_PARTS ? fault : 0))
        return DCTILE_ERROR_CHECKSUM;
    return __any_sync(ALL_LANES, lane_index() >= CRC_PARTS && fault) ? (int32_t)DCTILE_ERROR_CORRUPT
                                                                     : slice.status;
}

/* Whether section i agrees with the sums over whole streams. */
DEVICE bool adds_up(const slice_reader &from, int i, int planes) {
    const slice_contents &slice = from.slice;
    if (is_stream(i)) {
        adler_sums all = {};
        for (uint32_t job = slice.first_jobs[i]; job < slice.first_jobs[i + 1]; job++) {
            all.sum += slice.jobs[job].check.sum;
            all.weighted += slice.jobs[job].check.weighted;
        }
        const uint32_t first_counts = slice.sections[SECTION_COUNTS].symbols,
                       other_counts = slice.sections[SECTION_COUNTS + 1].symbols;
        return all.sum % ADLER_MODULUS == 0 && all.weighted % ADLER_MODULUS == 0 &&
               from.weight_of(SECTION_MODES) == first_counts + other_counts &&
               (planes > 1 || other_counts == 0);
    }
    const span streams = i == SECTION_TOKEN_BITS   ? span{SECTION_TOKENS, SECTION_COUNTS}
                         : i == SECTION_COUNT_BITS ? span{SECTION_COUNTS, SECTION_MODES}
                                                   : span{SECTION_DC, SECTION_DC + 1};
    const uint32_t bits = from.shared.weights_before[slice.first_jobs[streams.end]] -
                          from.shared.weights_before[slice.first_jobs[streams.begin]];
    return divide_up(bits, 8) == slice.sections[i].bytes;
}

/* ---- A group ---- */

struct found_unit {
    int plane, in_frame;
    bool exists, begins_plane;
    int first_joint; /* in the slice: the first unit of its tile */
};

DEVICE found_unit find_unit(const frame_grid &grid, int slice_rows, int slice, int in_slice) {
    const int own = in_slice;
    NO_UNROLL
    for (int p = 0; p < grid.planes; p++) {
        const plane_grid &plane = grid.plane[p];
        const span rows = slice_tile_rows(&plane, slice_rows, slice);
        if (in_slice < (rows.end - rows.begin) * plane.columns)
            return {p, plane.first_unit + rows.begin * plane.columns + in_slice, true,
                    in_slice == 0, joint_planes(&grid.shape, p) == 3 ? in_slice : own};
        in_slice -= (rows.end - rows.begin) * plane.columns;
    }
    return {};
}

/* False if a count is too large for its block, which then has none, or has a style that it may not
 * have. */
DEVICE bool read_counts(const slice_reader &from, int stream, uint32_t first_of_unit, bool direct,
                        quarter_blocks &quarter) {
    const uint32_t first = first_of_unit + sum_before_in_unit(quarter.blocks);
    uint32_t symbols[4], length = 0;
    UNROLL
    for (int k = 0; k < 4; k++)
        symbols[k] = k < quarter.blocks ? from.symbol(stream, first + k) : 0;
    const uint32_t unit_bit = unit_sum(from.weight_share(stream, first_of_unit)) +
                              (stream > SECTION_COUNTS ? from.weight_of(SECTION_COUNTS) : 0);
    UNROLL
    for (int k = 0; k < 4; k++)
        length += from.shared.weight[stream][symbols[k]];
    /* Four counts that need more than these 32 bits are too large whatever the bits are. */
    uint32_t bits = from.peek(SECTION_COUNT_BITS, unit_bit + sum_before_in_unit(length));
    if (direct) { /* which has one block in a quarter at most */
        quarter.style = block_style(symbols[0], low_bits(bits, block_raw_bits(symbols[0])));
        symbols[0] %= COUNT_CLASSES;
    }
    bool right = true;
    UNROLL
    for (int k = 0; k < 4; k++) {
        const uint32_t symbol = min_u32(symbols[k], COUNT_CLASSES);
        const uint32_t count = count_base(symbol) + low_bits(bits, count_raw_bits(symbol));
        bits >>= count_raw_bits(symbol);
        right &= count <= (uint32_t)(cells_of(quarter.size) * CELL_AREA);
        quarter.counts |= count << 8 * k;
    }
    quarter.counts = right ? quarter.counts : 0;
    return right;
}

/* Publishes a group's sums, and adds up those of the groups before it. One barrier. Each of its two
 * words has two streams' tokens in the low half. The high halves have the fifth stream's and the
 * DC, and the flag, which falls away with the DC's other high bits. */
DEVICE void exchange(uint32_t *rows, int index, const tallies &group, uint32_t *before) {
    constexpr uint64_t FLAG = (uint64_t)PUBLISHED << 32;
    volatile uint64_t *words = (volatile uint64_t *)rows;
    const uint32_t *own = group.total.words;
    if (threadIdx.x == 0) {
        words[2 * index] = FLAG | (uint64_t)(own[2] & 0xFFFF) << 32 | own[0];
        words[2 * index + 1] = FLAG | (uint64_t)low_bits(group.extra_total, DC_BITS) << 32 | own[1];
    }
    NO_UNROLL
    for (int other = (int)threadIdx.x; other - lane_index() < index; other += THREADS) {
        uint64_t first = 0, second = 0;
        while (other < index && !(first & second & FLAG)) {
            first = words[2 * other];
            second = words[2 * other + 1];
        }
        const tally tokens = {{(uint32_t)first, (uint32_t)second, (uint32_t)(first >> 32)}};
        uint32_t own_sum = 0;
        UNROLL
        for (int i = 0; i < SUMS; i++) {
            const uint32_t sum = warp_sum(i == SUM_DC ? (uint32_t)(second >> 32) : tokens[i]);
            own_sum = lane_index() == i ? sum : own_sum;
        }
        if (lane_index() < SUMS)
            atomicAdd(&before[lane_index()], own_sum);
    }
    __syncthreads();
}
static_assert(GROUP_SUMS * sizeof(uint32_t) == 2 * sizeof(uint64_t), "the workspace has room");

/* Writes the maps of a quarter's blocks, whose tokens begin at the thread's cursors. `before` is as
 * a digest's counts, for the quarters before. */
DEVICE void write_maps(locate_space &shared, const frame_header &header, int plane,
                       const quarter_blocks &quarter, uint32_t before, uint32_t landings,
                       block_map *maps) {
    uint32_t first_quad = before & 0xFFFF;
    maps += before >> 16;
    NO_UNROLL
    for (int k = 0; k < quarter.blocks; k++) {
        if (quarter.count(k) == 0)
            continue;
        *maps++ =
            map_block(cut_block(shared.contexts, header, plane, quarter, k), first_quad, landings,
                      block_positions(quarter.first_cell(k), quarter.size), shared.cursors);
        first_quad += divide_up(quarter.count(k), QUAD);
    }
}

/* False in some thread if the group contradicts the slice. */
DEVICE bool locate_group(const decode_args &args, const frame_state &frame, locate_space &shared,
                         group_scanner &sums, int slice_index, int index) {
    const workspace &work = args.batch.space;
    const slice_contents &slice = shared.slice;
    const slice_reader from = {work, shared, slice, frame.header.index_shift,
                               chunk_shift_of(&frame.header, UINT32_MAX)};
    const uint32_t in_slice = index * GROUP_UNITS + own_unit();
    const bool leads = own_quarter() == 0;

    /* The unit's own symbols, and from them its counts and its DC. */
    unit_head head = {};
    head.mode = (uint8_t)from.symbol(SECTION_MODES, in_slice);
    const uint32_t offset = from.symbol(SECTION_OFFSETS, in_slice);
    const uint32_t dc_symbol = from.symbol(SECTION_DC, in_slice);
    const uint32_t blocks_share = from.weight_share(SECTION_MODES, in_slice),
                   dc_share = from.weight_share(SECTION_DC, in_slice);
    const found_unit unit =
        find_unit(args.batch.grid, frame.header.slice_rows, slice_index, (int)in_slice);
    const int first_mode = (int)from.symbol(SECTION_MODES, (uint32_t)unit.first_joint);
    const uint32_t dc_bits =
        low_bits(from.peek(SECTION_DC_BITS, unit_sum(dc_share)), dc_raw_bits(dc_symbol));
    const uint32_t first_count =
        unit_sum(blocks_share) - (unit.plane ? slice.sections[SECTION_COUNTS].symbols : 0);
    quarter_blocks quarter = find_blocks(unit.exists, head.mode);
    bool right =
        read_counts(from, count_section(unit.plane), first_count, is_direct(head.mode), quarter);
    right &=
        !unit.exists || valid_unit(&frame.header, unit.plane, head.mode, first_mode, dc_symbol);
    /* The first plane must have used up its own stream of counts. */
    right &= !(unit.plane == 1 && unit.begins_plane && first_count != 0);
    const uint32_t difference = leads ? dc_difference(dc_symbol, dc_bits) : 0;

    /* The places of its tokens. */
    uint64_t lengths = 0;
    uint32_t counts = 0; /* as in a digest */
    NO_UNROLL
    for (int k = 0; k < quarter.blocks; k++) {
        lengths += stream_lengths(cut_block(shared.contexts, frame.header, unit.plane, quarter, k));
        counts += (quarter.count(k) != 0) << 16 | divide_up(quarter.count(k), QUAD);
    }
    const tallies group = tally_up(sums, lengths, 0, difference);
    exchange(group_sums_of(&work, frame_index(), (int)frame.groups, slice_index), index, group,
             shared.before);
    const uint32_t *before = shared.before;
    const bool is_last = (index + 1U) * GROUP_UNITS >= slice.sections[SECTION_MODES].symbols;
    uint32_t bits = 0;
    UNROLL
    for (int i = 0; i < TOKEN_STREAMS; i++) {
        const int stream = SECTION_TOKENS + i;
        const uint32_t start = before[i] + group.before[i];
        bits += from.weight_share(stream, __shfl_sync(ALL_LANES, start, 0, 4));
        right &= !is_last | (before[i] + group.total[i] == slice.sections[stream].symbols);
        shared.cursors[i][threadIdx.x] = 16 * (slice.places[stream] - slice.places[0]) + start;
    }
    /* A unit in fields is decoded in full whatever the scale. */
    const int scale = !has_transform(&frame.header, unit.plane, head.mode) ? NO_TRANSFORM_SCALE
                      : in_fields(head.mode)                               ? 0
                                                                           : args.see.shift;
    write_maps(shared, frame.header, unit.plane, quarter, sum_before_in_unit(counts),
               first_landing(scale, scan_of(head.mode), quarter.size),
               maps_of(work, unit.in_frame));

    counts = unit_sum(counts);
    head.pairs = (uint16_t)counts;
    take_offset(&frame.header, unit.plane, offset, &head);
    head.styles = unit_sum(quarter.style << 8 * own_quarter());
    head.detail = dc_detail(dc_symbol, dc_bits);
    head.dc = wrap_dc(before[SUM_DC] + group.extra_before + difference);
    uint32_t lead;
    const uint32_t *raw_words = from.raw_words(SECTION_TOKEN_BITS, lead);
    if (args.fetches && frame.header.filtered)                /* the rims will overwrite the copy */
        raw_words = (const uint32_t *)((uintptr_t)raw_words + // NOLINT(performance-no-int-to-ptr)
                                       fetched_of(&work, frame_index())->way_back);
    located_unit located = {digest_head(frame.header, unit.plane, head),
                            {raw_words, lead + unit_sum(bits), slice.places[0]}};
    located.digest.counts = counts;
    if (unit.exists && leads) {
        heads_of(&work, frame_index())[unit.in_frame] = head;
        located_of(&work, frame_index())[unit.in_frame] = located;
        rims_saved_of(&work, frame_index())[unit.in_frame] = 0;
    }
    return right && (index > 0 || threadIdx.x >= MAX_SECTIONS ||
                     adds_up(from, (int)threadIdx.x, args.batch.grid.planes));
}

/* Copies a slice's contents to shared memory, and returns verdict(). */
DEVICE int32_t open_contents(const decode_args &args, int slice, int jobs, locate_space &shared) {
    const slice_contents &contents = contents_of(&args.batch.space, frame_index())[slice];
    const job_result job = lane_index() < jobs ? contents.jobs[lane_index()] : job_result{};
    static_assert(offsetof(slice_contents, jobs) <= 4 * THREADS, "a word for each thread");
    if (threadIdx.x < offsetof(slice_contents, jobs) / 4)
        ((uint32_t *)&shared.slice)[threadIdx.x] = ((const uint32_t *)&contents)[threadIdx.x];
    const uint32_t weight_before = warp_scan(job.weight) - job.weight;
    if (threadIdx.x < SUMS)
        shared.before[threadIdx.x] = 0;
    if (threadIdx.x < MAX_JOBS)
        shared.slice.jobs[threadIdx.x] = job;
    if (threadIdx.x < WARP)
        shared.weights_before[threadIdx.x] = weight_before;
    __syncthreads();
    return verdict(shared.slice, job.fault);
}

template <bool MIXED>
static __global__ void RESIDENT(THREADS, 8)
    locate(ARGUMENT stage_work<MIXED, decode_args, int> given, TABLE table) {
    const auto [block, args, jobs] = find_work(given, table);
    __shared__ locate_space shared;
    __shared__ uint32_t ticket;
    const workspace &work = args.batch.space;
    frame_state &frame = *state_of(&work, frame_index());
    group_scanner sums = {shared.scan};
    FOR_TEAM (i, sizeof shared.weight / 16)
        ((uint4 *)shared.weight)[i] = ((const uint4 *)args.batch.tables->weight)[i];
    FOR_TEAM (i, sizeof shared.contexts / 4)
        ((uint32_t *)shared.contexts)[i] = ((const uint32_t *)args.batch.tables->contexts)[i];
    join_stream();
    const uint32_t slices = frame.slices.end - frame.slices.begin, groups = frame.groups;
    const bool one_each = slices <= block.columns && groups <= block.rows;
    if (frame.status != DCTILE_OK)
        return;
    do {
        /* A group waits for the earlier ones of its slice, and CUDA may start blocks in any order.
         * So blocks take the groups in the order in which they do start. */
        if (!one_each)
            __syncthreads();
        if (threadIdx.x == 0)
            ticket = atomicAdd(&frame.tickets, 1);
        __syncthreads();
        if (ticket >= slices * groups)
            return;
        const int slice = frame.slices.begin + (int)(ticket % slices),
                  index = (int)(ticket / slices);
        int32_t status = open_contents(args, slice, jobs, shared);
        if (status == DCTILE_OK &&
            index * GROUP_UNITS < (int)shared.slice.sections[SECTION_MODES].symbols &&
            !locate_group(args, frame, shared, sums, slice, index))
            status = DCTILE_ERROR_CORRUPT;
        if (status != DCTILE_OK)
            mark_damage(work, slice, status);
    } while (!one_each);
}

/* The grid suits the slices that our encoder makes. */
void dcti_locate(queue *to, const decode_args *args) {
    const frame_grid &grid = args->batch.grid;
    const int rows = usual_slice_rows(&grid.shape);
    launch_stage(
        to, KERNEL(locate),
        dim3(slice_count(&grid.shape, rows), located_groups(&grid, rows), args->batch.frames),
        THREADS, *args, inflating_jobs(*to, args->batch));
}
