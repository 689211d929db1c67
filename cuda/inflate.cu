/* Indexed zlib streams to symbols. A block owns one stream of one slice, and a thread owns a chunk:
 * the index says where that begins, and it must end where the next does. Other blocks check the
 * header and the slice's CRC meanwhile, so this stage must be safe on any bytes.
 *
 * It also leaves running sums of the symbols' weights, as workspace.h describes. */
#include "cuda/adler.cuh"
#include "cuda/open.cuh"
#include "cuda/read_code.cuh"

constexpr int THREADS = CRC_THREADS;
/* Chunks are decoded from a window of the stream in shared memory. A wrong one may overrun its end.
 */
constexpr int WINDOW_WORDS = 9216, OVERRUN_WORDS = (MAX_CODE_BITS << MAX_INDEX_SHIFT) / 32 + 8;

using block_scanner = scanner<THREADS, 2>;

union inflate_space {
    code_space codes;
    crc_space crc;
    uint32_t window[WINDOW_WORDS + OVERRUN_WORDS];
};

struct stream_output {
    uint4 *symbols;
    uint32_t *sums;
    uint32_t count;
};

struct chunk_reader {
    const uint32_t *window; /* begins a word early */
    const uint32_t *table;
    uint32_t at;

    /* Bits are read from two before their place, where a mask makes them the entry's byte offset.
     */
    __device__ __forceinline__ uint32_t peek(int word) const {
        return peek_bits(window + word, at + 30);
    }

    __device__ __forceinline__ uint32_t look_up(uint32_t bits) const {
        return *(const uint32_t *)((const uint8_t *)table + (bits & (DECODING_ENTRIES - 1) * 4));
    }

    __device__ __forceinline__ uint32_t one() {
        const uint32_t entry = look_up(peek(0));
        at += length_in(entry);
        return entry;
    }

    /* Any 32 bits hold two codes. Adds the entries to `sum`. */
    __device__ __forceinline__ uint32_t four(uint32_t &sum) {
        const uint32_t low = peek(0), high = peek(1);
        const uint32_t a = look_up(low), b = look_up(funnel(low, 0, a));
        const uint32_t rest = funnel(low, high, a + b);
        const uint32_t c = look_up(rest), d = look_up(funnel(rest, 0, c));
        at += length_in(a + b + c + d);
        sum += a + b + c + d;
        return __byte_perm(__byte_perm(a, b, 0x73), __byte_perm(c, d, 0x73), 0x5410);
    }
};

/* Symbols `first` to before `end`. Returns their weight. */
DEVICE uint32_t read_chunk(chunk_reader &in, uint32_t first, uint32_t end, const stream_output &out,
                           adler_share &adler, bool &right) {
    uint32_t weight = 0;
    for (uint32_t i = first; i < end; i += 16) {
        uint32_t words[4] = {}, sum = 0;
        UNROLL
        for (uint32_t k = 0; k < 4; k++)
            if (i + 4 * k + 4 <= end)
                words[k] = in.four(sum);
        if (i + 16 > end) {
            uint32_t tail = 0;
            NO_UNROLL
            for (uint32_t k = 0; k < end % 4; k++) {
                const uint32_t entry = in.one();
                sum += entry;
                tail |= entry >> SYMBOL_AT << 8 * k;
            }
            UNROLL
            for (uint32_t k = 0; k < 4; k++)
                words[k] |= k == end % 16 / 4 ? tail : 0;
        }
        adler.add(words, out.count - i);
        out.symbols[i / 16] = make_uint4(words[0], words[1], words[2], words[3]);
        out.sums[i / 16] = weight;
        weight += weight_in(sum);
        right &= !has_bad(sum);
    }
    return weight;
}

/* False in some thread if the stream is wrong. */
DEVICE bool inflate_stream(const device_tables &tables, int stream, const uint8_t *data,
                           uint32_t section_bytes, int index_shift, block_scanner &sums,
                           inflate_space &space, const stream_output &out) {
    __shared__ uint32_t table[DECODING_ENTRIES], round_bits;
    stream_index index;
    uint32_t bytes;
    if (128 * threadIdx.x < section_bytes)
        prefetch(data + 128 * threadIdx.x);
    const uint32_t head_bits = read_code(tables, stream, data, section_bytes, space.codes, table);
    if (head_bits == 0 || !read_index(data, section_bytes, out.count, index_shift, &index, &bytes))
        return false;
    /* Bits count from the aligned word that the stream begins in. */
    const word_range range = make_range(data, bytes - ADLER_BYTES, 0);
    const uint32_t end = 8 * (range.lead + range.bytes), longest = MAX_CODE_BITS << index_shift;
    const uint32_t stored_adler = (uint32_t)get_field(data + range.bytes, ADLER_BYTES);

    adler_share adler;
    bool right = true;
    for (uint32_t done = 0, at = 8 * range.lead + head_bits, weight_so_far = 0;
         done <= index.entries;) {
        if (at > end)
            return false;
        /* The index leaves out the last chunk, which may be as long as any and its end code. */
        const uint32_t chunk = done + threadIdx.x, first_word = at / 32;
        const bool indexed = chunk < index.entries;
        const uint32_t length =
            indexed ? chunk_length(data + bytes, &index, chunk) : longest + MAX_CODE_BITS;
        uint32_t total;
        const uint32_t begin = at % 32 + sums.scan(length, total);
        const uint32_t words = min_u32(min_u32(divide_up(at % 32 + total, 32), WINDOW_WORDS),
                                       range.count() - first_word);
#pragma unroll 8
        for (uint32_t i = threadIdx.x; i < words; i += THREADS)
            space.window[i + 1] = range.words[first_word + i];
        const bool fits = chunk <= index.entries && begin + length <= 32 * WINDOW_WORDS;
        const uint32_t taken = __syncthreads_count(fits);
        if (threadIdx.x + 1 == taken)
            round_bits = begin + length;

        uint32_t weight = 0;
        if (fits) {
            chunk_reader in = {space.window, table, begin};
            weight = read_chunk(in, chunk << index_shift,
                                min_u32((chunk + 1) << index_shift, out.count), out, adler, right);
            if (indexed)
                right &= in.at == begin + length;
            else
                right &= in.one() >> WEIGHT_AT == END_ENTRY >> WEIGHT_AT &&
                         divide_up(32 * first_word + in.at, 8) == end / 8;
        }
        weight = weight_so_far + sums.scan(weight, total);
        if (fits)
            out.sums[chunk << index_shift >> 4] = weight;
        weight_so_far += total;
        at = 32 * first_word + round_bits;
        done += taken;
    }
    return big_endian(adler.finish(sums, out.count)) == stored_adler && right;
}

DEVICE bool fill_stream(uint32_t entry, int index_shift, const stream_output &out) {
    const uint32_t word = (entry >> SYMBOL_AT) * 0x01010101U;
    FOR_TEAM (i, divide_up(out.count, 16)) {
        const uint32_t in_chunk = low_bits(16 * i, index_shift);
        out.symbols[i] = make_uint4(word, word, word, word);
        out.sums[i] = weight_in(entry) * (in_chunk ? in_chunk : 16 * i);
    }
    return !has_bad(entry);
}

/* For the stages to come. */
DEVICE void record_slice(const decode_args &args, const slice_table &table, const open_slice &open,
                         int slice) {
    const workspace &work = args.batch.space;
    slice_state &state = slices_of(&work, frame_index())[slice];
    const int groups = slice_groups(&args.batch.grid, table.slice_rows, 0);
    if (threadIdx.x < SECTIONS)
        state.sections[threadIdx.x] = open.entry;
    if (threadIdx.x < STREAMS)
        state.places[threadIdx.x] = open.place;
    if (threadIdx.x == 0) {
        state.data = open.data;
        state.status = open.status;
    }
    FOR_TEAM (i, groups * GROUP_SUMS)
        group_sums_of(&work, frame_index(), groups, slice)[i] = 0;
}

/* What this job finds wrong with the slice, in thread 0. */
DEVICE uint32_t run_job(const decode_args &args, const slice_table &table, int slice, int job,
                        block_scanner &sums, inflate_space &space) {
    const workspace &work = args.batch.space;
    const device_tables &tables = *args.batch.tables;
    const open_slice open = read_slice(args, table, slice);
    if (job == STREAMS)
        record_slice(args, table, open, slice);
    if (job >= STREAMS)
        return open.data ? seal_share(tables.crc, space.crc, open.data, open.bytes, job - STREAMS,
                                      CRC_PARTS)
                         : 0;

    const uint32_t count = __shfl_sync(ALL_LANES, open.entry.symbols, job),
                   place = __shfl_sync(ALL_LANES, open.place, job);
    const section entry = {__shfl_sync(ALL_LANES, open.entry.offset, job),
                           __shfl_sync(ALL_LANES, open.entry.bytes, job), count, 0};
    if (open.status != DCTILE_OK || count == 0)
        return 0;
    const uint8_t *data = open.data + entry.offset;
    const stream_output out = {(uint4 *)at_place(&work, frame_index(), place),
                               weights_at(&work, frame_index(), place), count};
    return __syncthreads_or(
        is_constant(&entry)
            ? !fill_stream(table_entry(tables, job, data[0]), table.index_shift, out)
            : !inflate_stream(tables, job, data, entry.bytes, table.index_shift, sums, space, out));
}

static __global__ void RESIDENT(THREADS, 2)
    inflate_slices(ARGUMENT decode_args args, const span rows) {
    __shared__ block_scanner::storage scan_storage;
    __shared__ inflate_space space;
    const int job = (int)blockIdx.y - 1;
    block_scanner sums = {scan_storage};
    slice_table table;
    join_stream();
    if (job < 0 && blockIdx.x == 0)
        open_frame(args, space.crc);
    if (job < 0 || !find_slices(args, table))
        return;
    for (int slice = rows.begin / table.slice_rows + (int)blockIdx.x;
         slice * table.slice_rows < rows.end; slice += (int)gridDim.x) {
        const uint32_t fault = run_job(args, table, slice, job, sums, space);
        if (threadIdx.x == 0)
            slices_of(&args.batch.space, frame_index())[slice].faults[job] = fault;
        __syncthreads();
    }
}

/* The grid suits the slices that our encoder makes. It loops if a frame has more. */
void dcti_inflate(queue *to, const decode_args *args) {
    const frame_grid &grid = args->batch.grid;
    /* The rows that the view could need, whatever the header turns out to say. */
    frame_header widest = {};
    widest.shape = grid.shape;
    widest.slice_rows = SLICE_ROW_STEP;
    widest.slices = slice_count(&grid.shape, SLICE_ROW_STEP);
    widest.filtered = 1;
    const span slices = needed_slices(&args->see, &grid, &widest);
    const span rows = {slices.begin * SLICE_ROW_STEP,
                       min_int(slices.end * SLICE_ROW_STEP, (int)grid.shape.height)};
    const int usual = usual_slice_rows(&grid.shape),
              blocks = (rows.end - 1) / usual - rows.begin / usual + 1;
    launch(to, inflate_slices, dim3(blocks, 1 + SLICE_JOBS, args->batch.frames), THREADS, *args,
           rows);
}
