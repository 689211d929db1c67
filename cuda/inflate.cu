/* Indexed zlib streams to symbols. A block owns one stream of one slice, and a thread owns a chunk:
 * the index says where that begins, and it must end where the next does. Other blocks check the
 * slice's CRC meanwhile, so this stage must be safe on any bytes. */
#include "cuda/adler.cuh"
#include "cuda/crc.cuh"

constexpr int THREADS = CRC_THREADS, CRC_PARTS = 4;
/* Chunks are decoded from a window of the stream in shared memory. A wrong one may overrun its end.
 */
constexpr int WINDOW_WORDS = 8192, OVERRUN_WORDS = (MAX_CODE_BITS << MAX_INDEX_SHIFT) / 32 + 4;

using block_scanner = scanner<THREADS, 2>;

struct code_space {
    head_scratch head;
    code_lengths code;
    canonical_order order;
    uint16_t bits[ALPHABET];
};

union inflate_space {
    code_space codes;
    crc_space crc;
    uint32_t window[WINDOW_WORDS + OVERRUN_WORDS];
};

/* Fills the decoding table, and returns the bits in the stream's head: 0 if it is wrong. */
DEVICE uint32_t read_code(const tables &rules, const uint8_t *data, uint32_t bytes,
                          code_space &space, uint16_t *table) {
    FOR_TEAM (i, HEAD_WORDS * 4)
        ((uint8_t *)space.head.words)[i] = (uint32_t)i < bytes ? data[i] : 0;
    __syncthreads();
    if (!read_head(&space.head, rules.length_code, &space.code, &space.order))
        return 0;
    FOR_TEAM (i, space.code.used)
        space.bits[i] = (uint16_t)code_bits(&space.code, &space.order, i);
    __syncthreads();
    for (int i = warp_index(); i < space.code.used; i += THREADS / WARP) {
        const uint32_t length = space.code.length[i];
        for (uint32_t at = space.bits[i] + (lane_index() << length); at < DECODING_ENTRIES;
             at += WARP << length)
            table[at] = (uint16_t)decoding_entry(space.code.symbol[i], length);
    }
    return space.head.bits;
}

struct chunk_reader {
    const uint32_t *window;
    const uint16_t *table;
    uint32_t at;
    uint32_t seen = 0; /* all entries ORed, which shows an END_OF_BLOCK among them */

    __device__ __forceinline__ uint32_t look_up(uint32_t bits) const {
        return table[bits % DECODING_ENTRIES];
    }

    __device__ __forceinline__ uint32_t one() {
        const uint32_t entry = look_up(peek_bits(window, at));
        at += entry_length(entry);
        seen |= entry;
        return entry_symbol(entry);
    }

    /* Any 32 bits hold two codes. */
    __device__ __forceinline__ uint32_t four() {
        const uint32_t low = peek_bits(window, at), high = peek_bits(window + 1, at);
        const uint32_t a = look_up(low), b = look_up(low >> entry_length(a));
        const uint32_t rest = funnel(low, high, a + b);
        const uint32_t c = look_up(rest), d = look_up(rest >> entry_length(c));
        at += entry_length(a + b) + entry_length(c + d);
        seen |= a | b | c | d;
        return entry_symbol(a) | entry_symbol(b) << 8 | entry_symbol(c) << 16 |
               entry_symbol(d) << 24;
    }
};

/* Symbols `first` to before `end`, of `total`. */
DEVICE void read_chunk(chunk_reader &in, uint32_t first, uint32_t end, uint32_t total,
                       adler_share &adler, uint4 *out) {
    for (uint32_t i = first; i < end; i += 16) {
        uint32_t words[4] = {};
        if (i + 16 <= end) {
            UNROLL
            for (int k = 0; k < 4; k++)
                words[k] = in.four();
        } else {
            UNROLL
            for (uint32_t k = 0; k < 15; k++)
                if (i + k < end)
                    words[k / 4] |= in.one() << k % 4 * 8;
        }
        adler.add(words, total - i);
        out[i / 16] = make_uint4(words[0], words[1], words[2], words[3]);
    }
}

/* False in some thread if the stream is wrong. */
DEVICE bool inflate_stream(const tables &rules, const uint8_t *data, const section &entry,
                           int index_shift, block_scanner &sums, inflate_space &space, uint4 *out) {
    __shared__ uint16_t table[DECODING_ENTRIES];
    __shared__ uint32_t round_bits;
    stream_index index;
    uint32_t bytes;
    if (!read_index(data, entry.bytes, entry.symbols, index_shift, &index, &bytes))
        return false;
    /* Bits count from the aligned word that the stream begins in. */
    const word_range range = make_range(data, bytes - ADLER_BYTES, 0);
    const uint32_t end = 8 * (range.lead + range.bytes), longest = MAX_CODE_BITS << index_shift;
    const uint32_t head_bits = read_code(rules, data, bytes, space.codes, table);
    if (head_bits == 0)
        return false;

    adler_share adler;
    bool right = true;
    for (uint32_t done = 0, at = 8 * range.lead + head_bits; done <= index.entries;) {
        /* The index leaves out the last chunk, which may be as long as any and its end code. */
        const uint32_t chunk = done + threadIdx.x, first_word = at / 32;
        const bool indexed = chunk < index.entries;
        const uint32_t length =
            indexed ? chunk_length(data + bytes, &index, chunk) : longest + MAX_CODE_BITS;
        uint32_t unused;
        const uint32_t begin = at % 32 + sums.scan(length, unused);
        const bool fits = chunk <= index.entries && begin + length <= 32 * WINDOW_WORDS;
        const uint32_t taken = __syncthreads_count(fits);
        if (threadIdx.x + 1 == taken)
            round_bits = begin + length;
        __syncthreads();
        if (at > end)
            return false;
        const uint32_t words = min_u32(divide_up(round_bits, 32), range.count() - first_word);
#pragma unroll 4
        FOR_TEAM (i, words)
            space.window[i] = range.words[first_word + i];
        at = 32 * first_word + round_bits;
        done += taken;
        __syncthreads();
        if (!fits)
            continue;

        chunk_reader in = {space.window, table, begin};
        read_chunk(in, chunk << index_shift, min_u32((chunk + 1) << index_shift, entry.symbols),
                   entry.symbols, adler, out);
        right &= entry_symbol(in.seen) < END_OF_BLOCK;
        if (indexed)
            right &= in.at == begin + length;
        else
            right &= in.one() == END_OF_BLOCK && divide_up(32 * first_word + in.at, 8) == end / 8;
    }
    return big_endian(adler.finish(sums, entry.symbols)) ==
               get_field(data + range.bytes, ADLER_BYTES) &&
           right;
}

static __global__ void __launch_bounds__(THREADS) inflate_slices(ARGUMENT decode_args args) {
    __shared__ block_scanner::storage scan_storage;
    __shared__ inflate_space space;
    const workspace &work = args.batch.space;
    const frame_state &frame = *state_of(&work, frame_index());
    const int job = (int)blockIdx.y;
    block_scanner sums = {scan_storage};
    join_stream();
    if (frame.status != DCTILE_OK)
        return;
    for (int slice = frame.slices.begin + (int)blockIdx.x; slice < frame.slices.end;
         slice += (int)gridDim.x) {
        slice_state &state = slices_of(&work, frame_index())[slice];
        const uint8_t *data = frame.data + state.offset;
        if (job >= STREAMS && state.status != DCTILE_ERROR_TRUNCATED) {
            if (job == STREAMS)
                FOR_TEAM (i, frame.groups * GROUP_SUMS)
                    sums_of(&work, frame_index(), slice)[i] = 0;
            const uint32_t crc = seal_share(args.batch.tables->crc, space.crc, data, state.bytes,
                                            job - STREAMS, CRC_PARTS);
            if (threadIdx.x == 0)
                atomicXor(&state.crc, crc);
        } else if (state.status == DCTILE_OK && state.sections[job].symbols) {
            const section entry = state.sections[job];
            uint4 *out = (uint4 *)at_place(&work, frame_index(), state.places[job]);
            if (is_constant(&entry)) {
                const uint32_t word = data[entry.offset] * 0x01010101U;
                FOR_TEAM (i, divide_up(entry.symbols, 16))
                    out[i] = make_uint4(word, word, word, word);
            } else if (!inflate_stream(args.batch.tables->rules, data + entry.offset, entry,
                                       frame.header.index_shift, sums, space, out)) {
                state.wrong = 1;
            }
        }
        __syncthreads();
    }
}

/* The grid suits the slices that our encoder makes. It loops if a frame has more. */
void dcti_inflate(queue *to, const decode_args *args) {
    const dctile_shape &shape = args->batch.grid.shape;
    launch(to, inflate_slices,
           dim3(slice_count(&shape, usual_slice_rows(&shape)), STREAMS + CRC_PARTS,
                args->batch.frames),
           THREADS, *args);
}
