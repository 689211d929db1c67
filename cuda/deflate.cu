/* Symbols to indexed zlib streams. A block owns one section of one slice: it counts the symbols,
 * builds their code and writes the stream. A thread owns a run of 16 symbols at a time. Of a
 * section of raw bits, the block only finds the size. This stage knows nothing of pictures. */
#include "cuda/adler.cuh"
#include "cuda/bit_ring.cuh"

constexpr int THREADS = 512, RUN = 16, RING_WORDS = 4096;
static_assert(THREADS * RUN * MAX_CODE_BITS / 32 < RING_WORDS, "a round fits the ring");
static_assert(PROLOGUE_PARTS + ALPHABET + 1 <= THREADS, "the head is one round");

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
    uint32_t symbols, runs;
};

struct run {
    uint32_t words[RUN / 4];
    uint32_t first; /* symbol, in the stream */
    int length;

    __device__ __forceinline__ uint32_t symbol(int i) const {
        return __byte_perm(words[i / 4], 0, 0x4440 + i % 4);
    }
};

DEVICE run load_run(const stream_source &from, uint32_t index) {
    if (index >= from.runs)
        return {};
    const int i = from.pieces <= FEW_PIECES
                      ? last_at_most<FEW_PIECES>(from.table.first_run, index)
                      : last_at_most(from.table.first_run, from.pieces, index);
    const uint32_t in_piece = index - from.table.first_run[i],
                   first = from.table.first_symbol[i] + in_piece * RUN;
    const uint4 bytes = from.base[(size_t)from.table.place[i] + in_piece];
    return {{bytes.x, bytes.y, bytes.z, bytes.w},
            first,
            (int)min_u32(from.table.first_symbol[i + 1] - first, RUN)};
}

DEVICE stream_source list_pieces(const encode_args &args, int slice, int section,
                                 block_scanner &sums, piece_table &table) {
    piece *pieces = pieces_of(args, slice, section);
    stream_source from = {table, (const uint4 *)frame_space(&args.batch.space, frame_index()),
                          slice_groups(&args.batch.grid, args.header.slice_rows, slice), 0, 0};
    for (int first = 0; first < from.pieces; first += THREADS) {
        const int i = first + (int)threadIdx.x;
        const piece own = i < from.pieces ? pieces[i] : piece{};
        uint32_t before[2] = {own.length, divide_up(own.length, RUN)}, totals[2];
        sums.scan(before, totals);
        if (i < from.pieces) {
            table.place[i] = own.place;
            table.first_symbol[i] = pieces[i].start = from.symbols + before[0];
            table.first_run[i] = from.runs + before[1];
        } else if (i < FEW_PIECES) {
            table.first_run[i] = UINT32_MAX;
        }
        from.symbols += totals[0];
        from.runs += totals[1];
    }
    if (threadIdx.x == 0)
        table.first_symbol[from.pieces] = from.symbols;
    __syncthreads();
    return from;
}

/* Fills the histogram, and returns the Adler-32. The zeros that pad the runs are counted too. */
DEVICE uint32_t count_symbols(const stream_source &from, block_scanner &sums, uint32_t *histogram) {
    adler_share adler;
    run next = load_run(from, threadIdx.x);
    for (uint32_t index = threadIdx.x; index < from.runs; index += THREADS) {
        const run own = next;
        next = load_run(from, index + THREADS);
        adler.add(own.words, from.symbols - own.first);
        UNROLL
        for (int i = 0; i < RUN; i++)
            atomicAdd(&histogram[own.symbol(i)], 1);
    }
    return adler.finish(sums, from.symbols);
}

/* An entry of `codes` is a code << 16 | its length. Notes where each chunk begins in `marks`,
 * modulo 2^16. */
DEVICE void write_symbols(const stream_source &from, const uint32_t *codes, int index_shift,
                          block_scanner &sums, stream_writer &out, uint16_t *marks) {
    run next = load_run(from, threadIdx.x);
    for (uint32_t first = 0; first < from.runs; first += THREADS) {
        const run own = next;
        next = load_run(from, first + THREADS + threadIdx.x);
        const uint32_t to_chunk = low_bits(0 - own.first, index_shift);
        uint64_t fours[RUN / 4] = {};
        uint32_t lengths[RUN / 4] = {}, length = 0, before_chunk = 0;
        if (own.length) {
            UNROLL
            for (int k = 0; k < RUN / 4; k++) {
                uint32_t e[4];
                UNROLL
                for (int i = 0; i < 4; i++)
                    e[i] = 4 * k + i < own.length ? codes[own.symbol(4 * k + i)] : 0;
                const uint32_t low = e[0] >> 16 | e[1] >> 16 << e[0] % 32,
                               high = e[2] >> 16 | e[3] >> 16 << e[2] % 32;
                fours[k] = low | (uint64_t)high << (e[0] + e[1]) % 32;
                /* The four lengths as bytes, to sum those that come before the chunk. */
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
    return (uint16_t)(marks[chunk + 1] - marks[chunk]);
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

/* Returns the section's bytes. */
DEVICE uint32_t write_stream(const stream_source &from, int index_shift, block_scanner &sums,
                             uint32_t *room) {
    __shared__ uint32_t histogram[ALPHABET], codes[ALPHABET], extremes[2];
    alignas(16) __shared__ uint32_t ring[RING_WORDS];
    __shared__ huffman_scratch scratch;
    __shared__ code_lengths code;
    __shared__ canonical_order order;
    stream_writer out = {ring, room};
    out.clear();
    FOR_TEAM (symbol, ALPHABET)
        histogram[symbol] = symbol == 0 ? from.symbols - RUN * from.runs : symbol == END_OF_BLOCK;
    FOR_TEAM (i, 2)
        extremes[i] = i == 0 ? UINT32_MAX : 0;
    __syncthreads();
    const uint32_t adler = count_symbols(from, sums, histogram);

    const bool is_all = threadIdx.x < END_OF_BLOCK && histogram[threadIdx.x] == from.symbols;
    if (is_all)
        room[0] = threadIdx.x;
    if (__syncthreads_or(is_all))
        return 1;

    build_lengths(histogram, &scratch, &code);
    order_code(&code, &order);
    FOR_TEAM (i, code.used)
        codes[code.symbol[i]] = code_bits(&code, &order, i) << 16 | code.length[i];
    out.append(sums, (int)threadIdx.x < head_parts(&code) ? head_part(&code, (int)threadIdx.x)
                                                          : bit_string{});

    const uint32_t entries = index_entries(from.symbols, index_shift);
    uint16_t *marks = (uint16_t *)room + packing_room(from.symbols) / 2 - (entries + 1);
    write_symbols(from, codes, index_shift, sums, out, marks);
    __syncthreads();
    pad_between(out, {codes[END_OF_BLOCK] >> 16, codes[END_OF_BLOCK] & 0xFFFF},
                {big_endian(adler), 8 * ADLER_BYTES});
    if (entries)
        write_index(marks, entries, extremes, out);
    out.flush(true);
    return out.bits / 8;
}

static __global__ void RESIDENT(THREADS, 2) deflate_section(ARGUMENT encode_args args) {
    __shared__ block_scanner::storage scan_storage;
    __shared__ piece_table table;
    __shared__ uint32_t place;
    /* The sections with the most work come first. */
    const int slice = (int)blockIdx.x, index = (int)blockIdx.y;
    const workspace &space = args.batch.space;
    slice_state &state = slices_of(&space, frame_index())[slice];
    join_stream();
    if (sits_out(args))
        return;

    block_scanner sums = {scan_storage};
    const stream_source from = list_pieces(args, slice, index, sums, table);
    section entry = {0, divide_up(from.symbols, 8), 0, 0};
    if (index < STREAMS && from.symbols) {
        if (threadIdx.x == 0)
            state.places[index] = place =
                (uint32_t)((space.packed + slice * space.packed_stride) / 16) +
                atomicAdd(&state.taken, (uint32_t)(packing_room(from.symbols) / 16));
        __syncthreads();
        entry.symbols = from.symbols;
        entry.bytes = write_stream(from, args.header.index_shift, sums,
                                   (uint32_t *)at_place(&space, frame_index(), place));
    }
    if (threadIdx.x == 0) {
        state.sections[index] = entry;
        atomicAdd(&state.bytes,
                  entry.bytes + (index == SECTION_MODES ? directory_bytes(entry.symbols) : 0));
    }
}

void dcti_deflate(queue *to, const encode_args *args) {
    launch(to, deflate_section, dim3(args->header.slices, SECTIONS, args->batch.frames), THREADS,
           *args);
}
