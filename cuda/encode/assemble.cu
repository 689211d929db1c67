/* Sections to the finished frame. A block owns a part of one section, or a slice's directory, or
 * the header. It copies that to its place 16 bytes to a thread, and adds it to the CRC on the way.
 * The last block of the frame to finish writes the slices' seals, and the header's CRC, which
 * covers them. */
#include "cuda/shared/crc.cuh"
#include "cuda/shared/jobs.cuh"
#include "cuda/shared/state.cuh"

constexpr int ROUND_BYTES = CRC_VECTOR_BYTES * CRC_THREADS, MOST_JOBS = 64;

/* Adds the bits from bit `at` of a string of `length` bits, which has zeros on either side. */
DEVICE void add_bits(const uint32_t *string, uint32_t length, int at, crc_words &words) {
    uint32_t near[CRC_WORDS + 1];
    UNROLL
    for (int k = 0; k <= CRC_WORDS; k++)
        near[k] = (uint32_t)((at >> 5) + k) < divide_up(length, 32) ? string[(at >> 5) + k] : 0;
    UNROLL
    for (int k = 0; k < CRC_WORDS; k++)
        words[k] |= funnel(near[k], near[k + 1], (uint32_t)at);
}

/* Writes a part of the range from source(bit, words), and returns its share of the CRC. */
template <typename Source>
DEVICE uint32_t emit(const encode_args &args, crc_space &space, const word_range &range, int part,
                     int parts, Source source) {
    const auto copy = [&](int i, crc_words &words) {
        UNROLL
        for (uint32_t &word : words)
            word = 0;
        source(32 * i - 8 * range.lead, words);
        /* The output may be pinned host memory, and narrower stores would each cross the bus. */
        if (range.covers(i)) {
            *(uint4 *)&range.words[i] = make_uint4(words[0], words[1], words[2], words[3]);
            return;
        }
        const uint64_t low = (uint64_t)words[1] << 32 | words[0],
                       high = (uint64_t)words[3] << 32 | words[2];
        const span bytes = range.bytes_of(i);
        NO_UNROLL
        for (int byte = bytes.begin; byte < bytes.end; byte++)
            ((uint8_t *)&range.words[i])[byte] = (uint8_t)((byte < 8 ? low : high) >> byte % 8 * 8);
    };
    return crc_share(args.batch.tables->crc, space, range, part, parts, copy);
}

/* From whole words at `from`. */
DEVICE uint32_t emit_bytes(const encode_args &args, crc_space &space, const word_range &range,
                           int part, int parts, const void *from) {
    return emit(args, space, range, part, parts, [&](int at, crc_words &words) {
        add_bits((const uint32_t *)from, 8 * range.bytes, at, words);
    });
}

/* Joins the groups' raw bits. Each piece ends in zeros. */
DEVICE uint32_t emit_pieces(const encode_args &args, crc_space &space, const word_range &range,
                            int slice, const job &part) {
    __shared__ uint32_t starts[MAX_GROUPS + 1], places[MAX_GROUPS];
    __shared__ scanner<CRC_THREADS>::storage scan_storage;
    scanner<CRC_THREADS> sums = {scan_storage};
    const int count = slice_groups(&args.batch.grid, args.header.slice_rows, slice);
    for (uint32_t i = threadIdx.x, so_far = 0, total; (int)(i - threadIdx.x) <= count;
         i += CRC_THREADS, so_far += total) {
        const piece own = (int)i < count ? pieces_of(args, slice, part.section)[i] : piece{};
        const uint32_t start = so_far + sums.scan(own.length, total);
        if ((int)i < count)
            places[i] = own.place;
        if ((int)i <= count)
            starts[i] = start;
    }
    return emit(args, space, range, (int)part.part, (int)part.parts, [&](int at, crc_words &words) {
        for (int i = last_at_most(starts, count, (uint32_t)max_int(at, 0));
             i < count && (int)starts[i] < at + 32 * CRC_WORDS; i++)
            add_bits((const uint32_t *)at_place(&args.batch.space, frame_index(), places[i]),
                     starts[i + 1] - starts[i], at - (int)starts[i], words);
    });
}

/* Job 0 is the directory. Lane i has section i's entry and place. */
DEVICE void write_slice_part(const block_place &block, const encode_args &args, crc_space &space,
                             int slice, int index, const section &entry, uint32_t place,
                             uint8_t *out) {
    __shared__ uint32_t directory[MAX_DIRECTORY_BYTES / 4];
    slice_state &state = slices_of(&args.batch.space, frame_index())[slice];
    const uint32_t sealed = state.bytes - CRC_BYTES;
    const int lane = lane_index();
    const job_list jobs =
        list_jobs(entry.bytes, part_size(entry.bytes, ROUND_BYTES, block.rows - 2 - MAX_SECTIONS));
    const uint32_t units = __shfl_sync(ALL_LANES, entry.symbols, SECTION_MODES),
                   directory_size = directory_bytes(args.header.counts, units);
    uint32_t crc;
    if (index == 0) {
        FOR_TEAM (i, divide_up(directory_size, 4))
            directory[i] = directory_word(args.header.counts, state.sections, units, 32 * i);
        const uint32_t constant =
            warp_index() == 0 ? crc_constant(&args.batch.tables->crc, sealed) : 0;
        crc = constant ^ emit_bytes(args, space,
                                    make_range(out, directory_size, sealed - directory_size), 0, 1,
                                    directory);
    } else {
        const job part = find_job(jobs, entry.bytes, index - 1);
        if (part.section >= MAX_SECTIONS)
            return;
        const uint32_t offset = directory_size + warp_sum(lane < part.section ? entry.bytes : 0);
        const uint32_t bytes = __shfl_sync(ALL_LANES, entry.bytes, part.section);
        const word_range range = make_range(out + offset, bytes, sealed - offset - bytes);
        crc = part.section >= MAX_STREAMS
                  ? emit_pieces(args, space, range, slice, part)
                  : emit_bytes(args, space, range, (int)part.part, (int)part.parts,
                               at_place(&args.batch.space, frame_index(),
                                        __shfl_sync(ALL_LANES, place, part.section)));
    }
    if (threadIdx.x == 0)
        atomicXor(&state.crc, crc);
}

/* The header is the set-up's, but for its first fields and the slice table, which is zeros
 * there. The seals stay zeros for now. */
DEVICE void write_header(const encode_args &args, crc_space &space, uint64_t frame_size,
                         uint8_t *out) {
    constexpr int FRONT_WORDS = (AT_TIMESTAMP + TIMESTAMP_BYTES + 3) / 4;
    __shared__ uint32_t front[FRONT_WORDS], lengths[MAX_SLICES];
    const frame_header &header = args.header;
    const uint32_t *constant = (const uint32_t *)(args.constants + 1);
    const uint32_t table = slice_table_offset(&header), sealed = header.header_size - CRC_BYTES;
    FOR_TEAM (i, header.slices)
        lengths[i] = slices_of(&args.batch.space, frame_index())[i].bytes;
    if (threadIdx.x == 0) {
        for (int i = 0; i < FRONT_WORDS; i++)
            front[i] = constant[i];
        stamp_header((uint8_t *)front, header.features, frame_size, current_step(args),
                     args.controls ? args.controls[frame_index()].timestamp : 0);
    }
    const uint32_t crc =
        emit(args, space, make_range(out, sealed, 0), 0, 1, [&](int at, crc_words &words) {
            add_bits(front, 32 * FRONT_WORDS, at, words);
            add_bits(constant + FRONT_WORDS, 8 * max_int((int)table - 4 * FRONT_WORDS, 0),
                     at - 32 * FRONT_WORDS, words);
            add_bits(lengths, 32 * header.slices, at - 8 * (int)table, words);
        });
    if (threadIdx.x == 0)
        slices_of(&args.batch.space, frame_index())->header_crc =
            crc ^ crc_constant(&args.batch.tables->crc, sealed);
}

/* One warp, with a lane for each slice. A seal adds to the header's CRC what it would alone, moved
 * on to the header's end. */
DEVICE void write_seals(const encode_args &args, uint8_t *out) {
    const frame_header &header = args.header;
    const volatile slice_state *states = slices_of(&args.batch.space, frame_index());
    uint8_t *table = out + slice_table_offset(&header), *start = out + header.header_size;
    uint32_t crc = lane_index() == 0 ? states->header_crc : 0;
    NO_UNROLL
    for (int slice = lane_index(); slice - lane_index() < header.slices; slice += WARP) {
        const bool exists = slice < header.slices;
        const uint32_t bytes = exists ? states[slice].bytes : 0,
                       seal = exists ? states[slice].crc ^ seal_flips(header.version, slice) : 0;
        const uint32_t end = warp_scan(bytes);
        if (exists) {
            put_field(start + end - CRC_BYTES, CRC_BYTES, seal);
            put_field(table + seal_in_table(header.slices, slice), CRC_BYTES, seal);
            crc ^= crc_shift(&args.batch.tables->crc, seal, CRC_BYTES * (header.slices - slice));
        }
        start += __shfl_sync(ALL_LANES, end, WARP - 1);
    }
    crc = warp_xor(crc);
    if (lane_index() == 0)
        put_field(out + header.header_size - CRC_BYTES, CRC_BYTES, crc);
}

/* The first warp of every block that has a job, or could have had one. */
DEVICE bool finishes_last(const block_place &block, const encode_args &args) {
    uint32_t before = 0;
    if (lane_index() == 0) {
        __threadfence();
        before = atomicAdd(&slices_of(&args.batch.space, frame_index())->finished, 1);
    }
    const bool last = __shfl_sync(ALL_LANES, before, 0) == block.columns * (block.rows - 1);
    if (last)
        __threadfence();
    return last;
}

template <bool MIXED>
static __global__ void RESIDENT(CRC_THREADS, 5)
    assemble(ARGUMENT stage_work<MIXED, encode_args> given, TABLE table) {
    const auto [block, args, none] = find_work(given, table);
    __shared__ crc_space space;
    const int slice = (int)block.x;
    const bool is_header = block.y == 0;
    join_stream();
    if (is_header && slice > 0)
        return;
    const slice_state &state = slices_of(&args.batch.space, frame_index())[slice];
    const section entry = lane_index() < MAX_SECTIONS ? state.sections[lane_index()] : section{};
    const uint32_t place = lane_index() < MAX_STREAMS ? state.places[lane_index()] : 0;
    uint64_t before;
    const int status = args.steered ? rate_status(&state_of(&args.batch.space, frame_index())->rate)
                                    : (int)DCTILE_OK;
    const dctile_result result =
        encode_result(status, frame_bytes(args, slice, before), args.capacity);
    if (is_header && threadIdx.x == 0)
        args.results[frame_index()] = result;
    if (result.status != DCTILE_OK)
        return;
    uint8_t *out = args.output + frame_index() * args.capacity;
    if (is_header)
        write_header(args, space, result.size, out);
    else
        write_slice_part(block, args, space, slice, (int)block.y - 1, entry, place, out + before);
    if (warp_index() == 0 && finishes_last(block, args))
        write_seals(args, out);
}

void dcti_assemble(queue *to, const encode_args *args) {
    const int jobs = 2 + MAX_SECTIONS + spare_jobs(*to, args->batch, MAX_SECTIONS, MOST_JOBS);
    launch_stage(to, KERNEL(assemble), dim3(args->header.slices, jobs, args->batch.frames),
                 CRC_THREADS, *args);
}
