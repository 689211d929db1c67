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
        return words[i / 4] >> i % 4 * 8 & 0xFF;
    }
};

DEVICE run load_run(const stream_source &from, uint32_t index) {
    if (index >= from.runs)
        return {};
    const int i = last_at_most(from.table.first_run, from.pieces, index);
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
        }
        from.symbols += totals[0];
        from.runs += totals[1];
    }
    if (threadIdx.x == 0)
        table.first_symbol[from.pieces] = from.symbols;
    __syncthreads();
    return from;
}

/* Fills the histogram, and returns the Adler-32. */
DEVICE uint32_t count_symbols(const stream_source &from, block_scanner &sums, uint32_t *histogram) {
    adler_share adler;
    run next = load_run(from, threadIdx.x);
    for (uint32_t index = threadIdx.x; index < from.runs; index += THREADS) {
        const run own = next;
        next = load_run(from, index + THREADS);
        adler.add(own.words, from.symbols - own.first);
        UNROLL
        for (int i = 0; i < RUN; i++)
            if (i < own.length)
                atomicAdd(&histogram[own.symbol(i)], 1);
    }
    return adler.finish(sums, from.symbols);
}

/* An entry of `codes` is a code << 16 | its length. Notes where each chunk begins in `marks`. */
DEVICE void write_symbols(const stream_source &from, const uint32_t *codes, int index_shift,
                          block_scanner &sums, stream_writer &out, uint32_t *marks) {
    run next = load_run(from, threadIdx.x);
    for (uint32_t first = 0; first < from.runs; first += THREADS) {
        const run own = next;
        next = load_run(from, first + THREADS + threadIdx.x);
        const int to_chunk = (int)low_bits(0 - own.first, index_shift);
        bit_string twos[RUN / 2] = {};
        uint32_t length = 0, before_chunk = 0;
        UNROLL
        for (int i = 0; i < RUN; i++) {
            const uint32_t entry = i < own.length ? codes[own.symbol(i)] : 0;
            before_chunk = i == to_chunk ? length : before_chunk;
            append_bits(&twos[i / 2], entry >> 16, entry & 0xFFFF);
            length += entry & 0xFFFF;
        }
        const uint32_t at = out.claim(sums, length);
        if (to_chunk < own.length)
            marks[(own.first + to_chunk) >> index_shift] = at + before_chunk;
        out.put(at, twos);
        out.flush();
    }
}

/* Ends the bits so far with zeros to a whole byte, between two strings. */
DEVICE void pad_between(block_scanner &sums, stream_writer &out, bit_string before,
                        bit_string after) {
    before.length += (0 - out.bits - before.length) % 8;
    out.append(sums, threadIdx.x == 0 ? before : threadIdx.x == 1 ? after : bit_string{});
}

DEVICE void write_index(const uint32_t *marks, uint32_t entries, uint32_t *extremes,
                        block_scanner &sums, stream_writer &out) {
    FOR_TEAM (i, entries) {
        atomicMin(&extremes[0], marks[i + 1] - marks[i]);
        atomicMax(&extremes[1], marks[i + 1] - marks[i]);
    }
    __syncthreads();
    const stream_index index = make_index(entries, extremes[0], extremes[1]);
    for (uint32_t i = threadIdx.x; i - threadIdx.x < entries; i += THREADS)
        out.append(sums, i < entries ? bit_string{marks[i + 1] - marks[i] - index.base, index.width}
                                     : bit_string{});
    pad_between(sums, out, {}, {index_tail(&index), 8 * INDEX_TAIL_BYTES});
}

/* Returns the section's bytes. */
DEVICE uint32_t write_stream(const stream_source &from, int index_shift, block_scanner &sums,
                             uint32_t *room) {
    __shared__ uint32_t histogram[ALPHABET], codes[ALPHABET], ring[RING_WORDS], extremes[2];
    __shared__ huffman_scratch scratch;
    __shared__ code_lengths code;
    __shared__ canonical_order order;
    stream_writer out = {ring, room};
    out.clear();
    FOR_TEAM (symbol, ALPHABET)
        histogram[symbol] = symbol == END_OF_BLOCK;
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
    uint32_t *marks = room + packing_room(from.symbols) / 4 - (entries + 1);
    write_symbols(from, codes, index_shift, sums, out, marks);
    pad_between(sums, out, {codes[END_OF_BLOCK] >> 16, codes[END_OF_BLOCK] & 0xFFFF},
                {big_endian(adler), 8 * ADLER_BYTES});
    if (entries)
        write_index(marks, entries, extremes, sums, out);
    out.flush(true);
    return out.bits / 8;
}

static __global__ void __launch_bounds__(THREADS, 2) deflate_section(ARGUMENT encode_args args) {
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
