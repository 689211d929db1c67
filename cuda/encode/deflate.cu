/* Symbols to indexed zlib streams. A block owns a part of one stream of one slice, and a thread
 * owns a run of 16 symbols at a time. Every part builds the stream's code for itself. It measures
 * its bits, learns from the earlier parts where they go, and writes them. The last part waits for
 * the others to finish, and ends the stream. This stage knows nothing of pictures. */
#include "cuda/encode/bit_ring.cuh"
#include "cuda/shared/adler.cuh"
#include "cuda/shared/jobs.cuh"
#include "cuda/shared/state.cuh"

constexpr int THREADS = 256, RING_WORDS = 2048;
static_assert(THREADS * RUN * MAX_CODE_BITS / 32 < RING_WORDS, "a round fits the ring");
static_assert(THREADS == END_OF_BLOCK, "a thread for each literal");

using block_scanner = scanner<THREADS, 2>;
using stream_writer = bit_ring<RING_WORDS>;

constexpr int FEW_PIECES = 128; /* the usual slice has fewer, and an unrolled search */

/* The pieces of a stream. No run spans two of them. */
struct piece_table {
    uint32_t place[MAX_GROUPS], first_run[MAX_GROUPS], first_symbol[MAX_GROUPS + 1];
};

struct stream_source {
    const piece_table &table;
    const uint4 *base;
    int pieces;
    uint32_t symbols;
    uint32_t begin, end; /* the part's runs */
};

struct run {
    uint32_t words[RUN / 4];
    uint32_t first; /* symbol, in the stream */
    int length;

    __device__ __forceinline__ uint32_t symbol(int i) const {
        return __byte_perm(words[i / 4], 0, 0x4440 + i % 4);
    }
};

/* Past the part's end it has no length. It does not branch, so that nothing waits for the load. */
DEVICE run load_run(const stream_source &from, uint32_t index) {
    const uint32_t real = min_u32(index, from.end - 1);
    const int i = from.pieces <= FEW_PIECES ? last_at_most<FEW_PIECES>(from.table.first_run, real)
                                            : last_at_most(from.table.first_run, from.pieces, real);
    const uint32_t in_piece = real - from.table.first_run[i],
                   first = from.table.first_symbol[i] + in_piece * RUN;
    const uint32_t length = min_u32(from.table.first_symbol[i + 1] - first, RUN);
    const uint4 bytes = from.base[from.table.place[i] + in_piece];
    return {{bytes.x, bytes.y, bytes.z, bytes.w}, first, index == real ? (int)length : 0};
}

/* A barrier must come before the table is used. */
DEVICE stream_source list_pieces(const encode_args &args, int slice, const job &part,
                                 block_scanner &sums, piece_table &table) {
    const piece *pieces = pieces_of(args, slice, part.section);
    stream_source from = {table,
                          (const uint4 *)frame_space(&args.batch.space, frame_index()),
                          slice_groups(&args.batch.grid, args.header.slice_rows, slice),
                          0,
                          part.begin,
                          part.end};
    for (uint32_t first = 0, runs = 0; (int)first < from.pieces; first += THREADS) {
        const int i = (int)(first + threadIdx.x);
        const piece own = i < from.pieces ? pieces[i] : piece{};
        uint32_t before[2] = {own.length, divide_up(own.length, RUN)}, totals[2];
        sums.scan(before, totals);
        if (i < from.pieces) {
            table.place[i] = own.place;
            table.first_symbol[i] = from.symbols + before[0];
            table.first_run[i] = runs + before[1];
        } else if (i < FEW_PIECES) {
            table.first_run[i] = UINT32_MAX;
        }
        from.symbols += totals[0];
        runs += totals[1];
    }
    if (threadIdx.x == 0)
        table.first_symbol[from.pieces] = from.symbols;
    return from;
}

/* The bits of the part's symbols. One barrier. */
DEVICE uint32_t measure_symbols(const stream_source &from, run next, const uint32_t *codes,
                                block_scanner &sums) {
    uint32_t bits = 0, total;
    for (uint32_t index = from.begin + threadIdx.x; index < from.end; index += THREADS) {
        const run own = next;
        next = load_run(from, index + THREADS);
        uint32_t sum = (own.length - RUN) * codes[0]; /* the padding is zeros */
        UNROLL
        for (int i = 0; i < RUN; i++)
            sum += codes[own.symbol(i)];
        bits += sum & 0xFFFF;
    }
    sums.scan(bits, total);
    return total;
}

/* Waits for a block with an earlier ticket, which is therefore running or done. */
DEVICE uint32_t await(const uint32_t &word) {
    uint32_t value;
    do
        value = *(const volatile uint32_t *)&word;
    while (!(value & PUBLISHED));
    return value & ~PUBLISHED;
}

DEVICE void publish(uint32_t &word, uint32_t value) {
    *(volatile uint32_t *)&word = value | PUBLISHED;
}

/* An entry of `codes` is a code << 16 | its length. Notes where each chunk begins in `marks`,
 * modulo 2^16. */
DEVICE void write_symbols(const stream_source &from, run next, const uint32_t *codes,
                          int index_shift, block_scanner &sums, stream_writer &out, uint16_t *marks,
                          adler_share &adler) {
    for (uint32_t first = from.begin; first < from.end; first += THREADS) {
        const run own = next;
        next = load_run(from, first + THREADS + threadIdx.x);
        const uint32_t to_chunk = low_bits(0 - own.first, index_shift);
        uint64_t fours[RUN / 4] = {};
        uint32_t lengths[RUN / 4] = {}, length = 0, before_chunk = 0;
        if (own.length) {
            adler.add(own.words, from.symbols - own.first);
            UNROLL
            for (int k = 0; k < RUN / 4; k++) {
                uint32_t e[4];
                UNROLL
                for (int i = 0; i < 4; i++) {
                    e[i] = codes[own.symbol(4 * k + i)];
                    e[i] = 4 * k + i < own.length ? e[i] : 0;
                }
                const uint32_t low = e[0] >> 16 | e[1] >> 16 << e[0] % 32,
                               high = e[2] >> 16 | e[3] >> 16 << e[2] % 32;
                fours[k] = low | (uint64_t)high << (e[0] + e[1]) % 32;
                /* The four codes' lengths, a byte each. One dot product sums them all, and another
                 * those that come before the next chunk begins. */
                const uint32_t bytes = __byte_perm(__byte_perm(e[0], e[1], 0x40),
                                                   __byte_perm(e[2], e[3], 0x40), 0x5410);
                const uint32_t counted =
                    (uint32_t)(0x01010101ULL << 8 * clamp_int((int)to_chunk - 4 * k, 0, 4) >> 32);
                lengths[k] = __dp4a(bytes, 0x01010101U, 0U);
                before_chunk = __dp4a(bytes, counted, before_chunk);
                length += lengths[k];
            }
        }
        uint32_t at = out.claim(sums, length);
        if (own.length) {
            if (to_chunk < (uint32_t)own.length)
                marks[(own.first + to_chunk) >> index_shift] = (uint16_t)(at + before_chunk);
            UNROLL
            for (int k = 0; k < RUN / 4; at += lengths[k++])
                out.put_wide(at, fours[k]);
        }
        out.flush();
    }
}

/* Ends the bits so far with zeros to a whole byte, between two strings. A barrier has passed since
 * the last flush. */
DEVICE void pad_between(stream_writer &out, bit_string before, bit_string after) {
    before.length += (0 - out.bits - before.length) % 8;
    const bit_string strings[] = {before, after};
    if (threadIdx.x == THREADS - 1)
        out.put(out.bits, strings);
    out.bits += before.length + after.length;
}

DEVICE uint32_t chunk_bits(const uint16_t *marks, uint32_t chunk) {
    return (uint16_t)(__ldcg(marks + chunk + 1) - __ldcg(marks + chunk));
}

DEVICE void write_index(const uint16_t *marks, uint32_t entries, uint32_t *extremes,
                        stream_writer &out) {
    FOR_TEAM (i, entries) {
        atomicMin(&extremes[0], chunk_bits(marks, i));
        atomicMax(&extremes[1], chunk_bits(marks, i));
    }
    __syncthreads();
    const stream_index index = make_index(entries, extremes[0], extremes[1]);
    for (uint32_t first = 0; first < entries; first += THREADS) {
        if (first + threadIdx.x < entries)
            out.put(out.bits + threadIdx.x * index.width,
                    bit_string{chunk_bits(marks, first + threadIdx.x) - index.base, index.width});
        out.bits += min_u32(entries - first, THREADS) * index.width;
        out.flush();
        __syncthreads();
    }
    pad_between(out, {}, {index_tail(&index), 8 * INDEX_TAIL_BYTES});
}

/* Fills `codes`. The first part also writes the stream's head. */
DEVICE void make_code(const uint32_t *histogram, bool writes_head, block_scanner &sums,
                      stream_writer &out, uint32_t *codes) {
    __shared__ huffman_scratch scratch;
    __shared__ code_lengths code;
    __shared__ canonical_order order;
    build_lengths(histogram, &scratch, &code);
    order_code(&code, &order);
    FOR_TEAM (i, code.used)
        codes[code.symbol[i]] = code_bits(&code, &order, i) << 16 | code.length[i];
    __syncthreads();
    for (int first = 0; writes_head && first < head_parts(&code); first += THREADS) {
        const int i = first + (int)threadIdx.x;
        out.append(sums, i < head_parts(&code) ? head_part(&code, i) : bit_string{});
    }
}

/* Writes a part, given the records of all the stream's. The last returns the section's bytes. */
DEVICE uint32_t write_part(const stream_source &from, const job &part, const uint32_t *histogram,
                           int index_shift, block_scanner &sums, packed_part *parts,
                           uint32_t *room) {
    __shared__ uint32_t codes[ALPHABET], extremes[2];
    alignas(16) __shared__ uint32_t ring[RING_WORDS];
    stream_writer out = {ring, room};
    out.clear();
    if (threadIdx.x == 0) {
        codes[0] = extremes[1] = 0;
        extremes[0] = UINT32_MAX;
    }
    const run first_run = load_run(from, from.begin + threadIdx.x);
    make_code(histogram, part.part == 0, sums, out, codes);

    const bool is_last = part.part + 1 == part.parts, is_earlier = threadIdx.x < part.part;
    if (!is_last) {
        const uint32_t bits = out.bits + measure_symbols(from, first_run, codes, sums);
        if (threadIdx.x == 0)
            publish(parts[part.part].bits, bits);
    }
    uint32_t end_of_earlier = 0;
    if (part.part > 0) {
        const uint32_t bits = is_earlier ? await(parts[threadIdx.x].bits) : 0;
        end_of_earlier = sums.scan(bits, out.bits) + bits;
        out.flushed = out.bits / 32;
    }

    const uint32_t entries = index_entries(from.symbols, index_shift);
    uint16_t *marks = (uint16_t *)room + packing_room(from.symbols) / 2 - (entries + 1);
    adler_share share;
    write_symbols(from, first_run, codes, index_shift, sums, out, marks, share);
    adler_sums adler = share.finish(sums);
    if (!is_last) {
        /* The word that two parts share is the later one's to write, and the last part mends it.
         * Every other part has a round or the head, so no three share a word. */
        if (threadIdx.x == 0) {
            parts[part.part].last_word = ring[out.flushed % RING_WORDS];
            parts[part.part].adler = adler;
            __threadfence();
            publish(parts[part.part].finished, 0);
        }
        return 0;
    }

    uint32_t last_word = 0;
    if (part.part > 0) {
        uint32_t others[2] = {}, totals[2];
        if (is_earlier) {
            const packed_part &earlier = parts[threadIdx.x];
            await(earlier.finished);
            __threadfence();
            last_word = __ldcg(&earlier.last_word);
            others[0] = __ldcg(&earlier.adler.sum);
            others[1] = __ldcg(&earlier.adler.weighted);
        }
        sums.scan(others, totals);
        adler = {adler.sum + totals[0], adler.weighted + totals[1]};
    }
    pad_between(
        out, {codes[END_OF_BLOCK] >> 16, codes[END_OF_BLOCK] & 0xFFFF},
        {big_endian(adler_from_sums(adler.sum, adler.weighted, from.symbols)), 8 * ADLER_BYTES});
    if (entries)
        write_index(marks, entries, extremes, out);
    out.flush(true);
    __syncthreads();
    if (last_word)
        atomicOr(&room[end_of_earlier / 32], last_word);
    return out.bits / 8;
}

/* One warp lists the sections that have no job. */
DEVICE void record_other_sections(section_counts counts, slice_state &state, uint32_t length) {
    const int i = lane_index();
    const uint32_t bytes = is_stream(i) ? 0 : divide_up(length, 8);
    if (bytes)
        state.sections[i].bytes = bytes;
    const uint32_t all =
        warp_sum(bytes + (i == SECTION_MODES ? directory_bytes(counts, length) + CRC_BYTES : 0));
    if (i == 0)
        atomicAdd(&state.bytes, all);
}

template <bool MIXED>
static __global__ void RESIDENT(THREADS, 4)
    deflate_parts(ARGUMENT stage_work<MIXED, encode_args> given, TABLE merged) {
    const auto [block, args, none] = find_work(given, merged);
    __shared__ block_scanner::storage scan_storage;
    __shared__ piece_table table;
    __shared__ uint32_t histogram[ALPHABET];
    __shared__ uint32_t ticket;
    const int slice = (int)block.x, lane = lane_index();
    const workspace &space = args.batch.space;
    slice_state &state = slices_of(&space, frame_index())[slice];
    join_stream();
    if (sits_out(args))
        return;

    /* A part waits for the earlier ones, and CUDA may start blocks in any order. So blocks take the
     * slice's parts in the order in which they do start. */
    if (threadIdx.x == 0)
        ticket = atomicAdd(&state.tickets, 1);
    const uint32_t length = lane < MAX_SECTIONS ? state.lengths[lane] : 0,
                   runs = lane < MAX_STREAMS ? state.runs[lane] : 0;
    const job_list jobs = list_jobs(runs, part_size(runs, THREADS, block.rows - MAX_STREAMS));
    __syncthreads();
    /* The first part has the head to write too. */
    const job part = find_job(jobs, runs, ticket, true);
    if (ticket + 1 == block.rows && warp_index() == 0)
        record_other_sections(args.header.counts, state, length);
    if (part.section >= MAX_STREAMS)
        return;
    const uint32_t own_count = state.histograms[part.section][threadIdx.x];
    block_scanner sums = {scan_storage};
    const stream_source from = list_pieces(args, slice, part, sums, table);
    const uint32_t place =
        (uint32_t)((space.packed + slice * space.packed_stride) / 16) +
        warp_sum(lane < part.section ? (uint32_t)(packing_room(length) / 16) : 0);
    uint32_t *room = (uint32_t *)at_place(&space, frame_index(), place);
    histogram[threadIdx.x] = own_count;
    if (threadIdx.x == 0)
        histogram[END_OF_BLOCK] = 1;
    const bool is_all = own_count == from.symbols, is_last = part.part + 1 == part.parts;
    if (is_all && is_last)
        room[0] = threadIdx.x;
    const uint32_t bytes =
        __syncthreads_or(is_all)
            ? 1
            : write_part(from, part, histogram, chunk_shift_of(&args.header, from.symbols), sums,
                         state.parts + ticket - part.part, room);
    if (is_last && threadIdx.x == 0) {
        state.sections[part.section] = {0, bytes, from.symbols, 0};
        state.places[part.section] = place;
        atomicAdd(&state.bytes, bytes);
    }
}

void dcti_deflate(queue *to, const encode_args *args) {
    const int jobs = MAX_STREAMS + spare_jobs(*to, args->batch, MAX_STREAMS, MAX_PACKING_JOBS);
    launch_stage(to, KERNEL(deflate_parts), dim3(args->header.slices, jobs, args->batch.frames),
                 THREADS, *args);
}
