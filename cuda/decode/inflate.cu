/* Indexed zlib streams to symbols. A block owns a part of one stream of one slice, and a thread
 * owns a chunk: the index says where that begins, and it must end where the next does. Other blocks
 * check the header and the slice's CRC meanwhile, so this stage must be safe on any bytes.
 *
 * It also leaves running sums of the symbols' weights, as workspace.h describes. */
#include "cuda/decode/open.cuh"
#include "cuda/decode/read_code.cuh"
#include "cuda/shared/adler.cuh"
#include "cuda/shared/jobs.cuh"

constexpr int THREADS = CRC_THREADS;
static_assert(THREADS == CODE_THREADS, "a block may do either");
/* Each part reads the stream's code for itself, which smaller ones would not pay for. */
constexpr int LEAST_PART = 1 << 14;
/* Chunks are decoded from a window of the stream in shared memory. A wrong one may overrun its end.
 */
constexpr int WINDOW_WORDS = 6144, OVERRUN_WORDS = (MAX_CODE_BITS << MAX_INDEX_SHIFT) / 32 + 8;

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

    /* The next 32 bits, shifted up by two. Entries of the table are 4 bytes, so a mask alone then
     * turns a code into its entry's byte offset.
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

    /* Decodes four symbols, and adds their table entries to `sum`. Two codes always fit in one word
     * of bits, so it takes two such words. */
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

/* Copies with DEPTH loads in flight in each thread, to hide the latency of device memory. */
DEVICE void copy_words(const uint32_t *from, uint32_t count, uint32_t *to) {
    constexpr int DEPTH = 12;
    static_assert(WINDOW_WORDS % (DEPTH * THREADS) == 0, "the window has room for whole rounds");
    NO_UNROLL
    for (uint32_t i = threadIdx.x; i < count; i += DEPTH * THREADS) {
        uint32_t words[DEPTH];
        UNROLL
        for (int k = 0; k < DEPTH; k++)
            words[k] = i + k * THREADS < count ? from[i + k * THREADS] : 0;
        UNROLL
        for (int k = 0; k < DEPTH; k++)
            to[i + k * THREADS] = words[k];
    }
}

/* The fault is set in some thread if the part is wrong. */
DEVICE job_result inflate_part(const device_tables &tables, const job &part, const uint8_t *data,
                               uint32_t section_bytes, int index_shift, block_scanner &sums,
                               inflate_space &space, const stream_output &out) {
    __shared__ uint32_t table[DECODING_ENTRIES], round_bits;
    constexpr job_result wrong = {1, 0, {}};
    stream_index index;
    uint32_t bytes;
    fetch_code(tables, part.section, data, section_bytes, space.codes);
    if (!read_index(data, section_bytes, out.count, index_shift, &index, &bytes))
        return wrong;
    /* Bits count from the aligned vector that the stream begins in. */
    const word_range range = make_range(data, bytes - ADLER_BYTES, 0);
    const uint32_t end = 8 * (range.lead + range.bytes), longest = MAX_CODE_BITS << index_shift;
    const uint32_t end_chunk = (uint32_t)shift_up((int)part.end, index_shift);
    uint32_t done = part.begin >> index_shift, skipped = 0, at = 0;
    /* If this sum wraps, the index is wrong in an earlier part, which reports it. */
    FOR_TEAM (chunk, done)
        skipped += chunk_length(data + bytes, &index, chunk);
    sums.scan(skipped, at);
    const uint32_t head_bits = read_code(space.codes, table);
    if (head_bits == 0)
        return wrong;
    at += 8 * range.lead + head_bits;

    adler_share adler;
    bool right = true;
    uint32_t weight_so_far = 0;
    while (done < end_chunk) {
        if (at > end)
            return wrong;
        /* The index leaves out the last chunk, which may be as long as any and its end code. */
        const uint32_t chunk = done + threadIdx.x, first_word = at / 32;
        const bool indexed = chunk < index.entries;
        const uint32_t length = chunk >= end_chunk ? 0
                                : indexed          ? chunk_length(data + bytes, &index, chunk)
                                                   : longest + MAX_CODE_BITS;
        uint32_t total;
        const uint32_t begin = at % 32 + sums.scan(length, total);
        const uint32_t words = min_u32(min_u32(divide_up(at % 32 + total, 32), WINDOW_WORDS),
                                       divide_up(end, 32) - first_word);
        copy_words(range.words + first_word, words, space.window + 1);
        const bool fits = chunk < end_chunk && begin + length <= 32 * WINDOW_WORDS;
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
    /* Over a stream that is right, the parts' checks add up to 0 modulo ADLER_MODULUS. */
    adler_sums check = adler.finish(sums);
    if (part.part == 0) {
        const uint32_t stored = big_endian((uint32_t)get_field(data + range.bytes, ADLER_BYTES));
        right &= max_u32(stored & 0xFFFF, stored >> 16) < ADLER_MODULUS;
        check.sum += 1 + ADLER_MODULUS - (stored & 0xFFFF);
        check.weighted += out.count + ADLER_MODULUS - (stored >> 16);
    }
    return {!right, weight_so_far, check};
}

DEVICE job_result fill_part(uint32_t entry, const job &part, int index_shift,
                            const stream_output &out) {
    const uint32_t word = (entry >> SYMBOL_AT) * 0x01010101U;
    for (uint32_t i = part.begin + 16 * threadIdx.x; i < part.end; i += 16 * THREADS) {
        const uint32_t in_chunk = low_bits(i, index_shift);
        out.symbols[i / 16] = make_uint4(word, word, word, word);
        out.sums[i / 16] = weight_in(entry) * (in_chunk ? in_chunk : i - part.begin);
    }
    return {has_bad(entry), weight_in(entry) * (part.end - part.begin), {}};
}

/* For the stages to come. */
DEVICE void record_slice(const decode_args &args, const slice_table &table, const open_slice &open,
                         const job_list &jobs, int slice) {
    const workspace &work = args.batch.space;
    slice_contents &contents = contents_of(&work, frame_index())[slice];
    const int groups = located_groups(&args.batch.grid, table.slice_rows);
    if (threadIdx.x < MAX_SECTIONS)
        contents.sections[threadIdx.x] = open.entry;
    if (threadIdx.x < MAX_STREAMS)
        contents.places[threadIdx.x] = open.place;
    if (threadIdx.x <= MAX_STREAMS)
        contents.first_jobs[threadIdx.x] = CRC_PARTS + jobs.first;
    if (threadIdx.x == 0) {
        contents.data = open.data;
        contents.status = open.status;
        contents.part_shift = bit_length(jobs.part_size - 1);
    }
    FOR_TEAM (i, groups * GROUP_SUMS)
        group_sums_of(&work, frame_index(), groups, slice)[i] = 0;
}

/* A part's share of the check of a slice's seal. The shares add up to 0 if that is right. */
DEVICE uint32_t check_seal(const device_tables &tables, const slice_table &table,
                           const open_slice &open, int slice, int part, crc_space &space) {
    if (!belongs(table.version, table.lengths, table.slices, slice, open.data + open.bytes))
        return part == 0;
    return seal_share(tables.crc, space, open.data, open.bytes, part, CRC_PARTS) ^
           (part == 0 ? seal_flips(table.version, slice) : 0);
}

/* Thread 0 gets the result. */
DEVICE job_result run_job(const block_place &block, const decode_args &args,
                          const slice_table &table, int slice, int index, block_scanner &sums,
                          inflate_space &space) {
    const workspace &work = args.batch.space;
    const device_tables &tables = *args.batch.tables;
    const open_slice open = read_slice(block, args, table, slice);
    const uint32_t symbols = open.status == DCTILE_OK ? open.entry.symbols : 0;
    /* locate finds a symbol's part by a shift. */
    const uint32_t least_size =
        part_size(symbols, LEAST_PART, block.rows - 1 - CRC_PARTS - MAX_STREAMS);
    const job_list jobs = list_jobs(symbols, 1U << bit_length(least_size - 1));
    if (index == 0)
        record_slice(args, table, open, jobs, slice);
    if (index < CRC_PARTS)
        return {open.data ? check_seal(tables, table, open, slice, index, space.crc) : 0, 0, {}};

    const job part = find_job(jobs, symbols, index - CRC_PARTS);
    if (part.section >= MAX_STREAMS)
        return {};
    const uint32_t place = __shfl_sync(ALL_LANES, open.place, part.section);
    const section entry = {__shfl_sync(ALL_LANES, open.entry.offset, part.section),
                           __shfl_sync(ALL_LANES, open.entry.bytes, part.section), part.size, 0};
    const uint8_t *data = open.data + entry.offset;
    const stream_output out = {(uint4 *)at_place(&work, frame_index(), place),
                               weights_at(&work, frame_index(), place), part.size};
    const int shift = chunk_shift(table.version, table.features, table.index_shift, part.size);
    job_result result =
        is_constant(&entry)
            ? fill_part(table_entry(tables, part.section, data[0]), part, shift, out)
            : inflate_part(tables, part, data, entry.bytes, shift, sums, space, out);
    result.fault = __syncthreads_or((int)result.fault);
    return result;
}

template <bool MIXED>
static __global__ void RESIDENT(THREADS, 4)
    inflate_slices(ARGUMENT stage_work<MIXED, decode_args, span> given, TABLE merged) {
    const auto [block, args, rows] = find_work(given, merged);
    __shared__ block_scanner::storage scan_storage;
    __shared__ inflate_space space;
    const int index = (int)block.y - 1;
    block_scanner sums = {scan_storage};
    slice_table table;
    join_stream();
    if (index < 0 && block.x == 0)
        open_frame(args, space.crc);
    if (index < 0 || !find_slices(args, table))
        return;
    for (int slice = rows.begin / table.slice_rows + (int)block.x;
         slice * table.slice_rows < rows.end; slice += (int)block.columns) {
        const job_result result = run_job(block, args, table, slice, index, sums, space);
        if (threadIdx.x == 0)
            contents_of(&args.batch.space, frame_index())[slice].jobs[index] = result;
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
    launch_stage(to, KERNEL(inflate_slices),
                 dim3(blocks, 1 + inflating_jobs(*to, args->batch), args->batch.frames), THREADS,
                 *args, rows);
}
