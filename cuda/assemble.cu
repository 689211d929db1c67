/* Sections to the finished frame. A block owns a part of one section, or a slice's directory, or
 * the header. It copies that to its place a word to a thread, and adds it to the CRC on the way.
 * The last block of a slice to finish writes the CRC. */
#include "cuda/crc.cuh"

/* The largest section is shared among several blocks. One more has the directory. */
constexpr int TOKEN_BITS_PARTS = 4, SLICE_BLOCKS = SECTIONS + TOKEN_BITS_PARTS;

DEVICE int parts_of(int section) {
    return section == SECTION_TOKEN_BITS ? TOKEN_BITS_PARTS : 1;
}

/* Bits `at` to `at + 31` of a string of `length` bits, with zeros outside it; `at` is above -32. */
DEVICE uint32_t bits_of(const uint32_t *words, int length, int at) {
    const int word = at >> 5;
    const uint32_t low = word >= 0 && 32 * word < length ? words[word] : 0;
    const uint32_t high = 32 * (word + 1) < length ? words[word + 1] : 0;
    return funnel(low, high, (uint32_t)at);
}

/* Writes a part of the range from word_at(bit), and returns its share of the CRC. */
template <typename Source>
DEVICE uint32_t emit(const encode_args &args, crc_space &space, const word_range &range, int part,
                     int parts, Source bits_at) {
    return crc_share(args.batch.tables->crc, space, range, part, parts, [&](int i) {
        const uint32_t word = bits_at(32 * i - 8 * range.lead), mask = range.mask(i);
        if (mask == UINT32_MAX)
            range.words[i] = word;
        else
            for (int byte = 0; byte < 4; byte++)
                if (mask >> 8 * byte & 1)
                    ((uint8_t *)&range.words[i])[byte] = (uint8_t)(word >> 8 * byte);
        return word;
    });
}

/* From whole words at `from`, starting `skip` bytes in. */
DEVICE uint32_t emit_bytes(const encode_args &args, crc_space &space, const word_range &range,
                           const void *from, int skip = 0, int part = 0, int parts = 1) {
    return emit(args, space, range, part, parts, [&](int at) {
        return bits_of((const uint32_t *)from, 8 * (skip + range.bytes), 8 * skip + at);
    });
}

/* Joins the groups' raw bits. Each piece ends in zeros. */
DEVICE uint32_t emit_pieces(const encode_args &args, crc_space &space, const word_range &range,
                            int slice, int section, int part) {
    __shared__ uint32_t starts[MAX_GROUPS + 1], places[MAX_GROUPS];
    const int count = slice_groups(&args.batch.grid, args.header.slice_rows, slice);
    FOR_TEAM (i, count) {
        const piece own = pieces_of(args, slice, section)[i];
        places[i] = own.place;
        starts[i + 1] = own.start + own.length;
        if (i == 0)
            starts[0] = 0;
    }
    return emit(args, space, range, part, parts_of(section), [&](int at) {
        uint32_t word = 0;
        for (int i = last_at_most(starts, count, (uint32_t)max_int(at, 0));
             i < count && (int)starts[i] < at + 32; i++)
            word |= bits_of((const uint32_t *)at_place(&args.batch.space, frame_index(), places[i]),
                            (int)(starts[i + 1] - starts[i]), at - (int)starts[i]);
        return word;
    });
}

DEVICE void write_slice_part(const encode_args &args, crc_space &space, int slice, uint8_t *out) {
    __shared__ uint32_t directory[MAX_DIRECTORY_BYTES / 4];
    slice_state &state = slices_of(&args.batch.space, frame_index())[slice];
    const uint32_t sealed = state.bytes - CRC_BYTES;
    const int part = max_int((int)blockIdx.x - SECTIONS, 0),
              index = part ? (int)SECTION_TOKEN_BITS : (int)blockIdx.x;

    /* Lane i looks after section i. */
    const int lane = lane_index();
    const section entry = lane < SECTIONS ? state.sections[lane] : section{};
    const uint32_t units = __shfl_sync(ALL_LANES, entry.symbols, SECTION_MODES),
                   directory_size = directory_bytes(units);
    uint32_t crc;
    if (index == SECTIONS) {
        FOR_TEAM (i, divide_up(directory_size, 4))
            directory[i] = directory_word(state.sections, units, 32 * i);
        crc = emit_bytes(args, space, make_range(out, directory_size, sealed - directory_size),
                         directory);
        if (threadIdx.x == 0)
            crc ^= crc_constant(&args.batch.tables->crc, sealed);
    } else {
        const uint32_t offset = directory_size + warp_sum(lane < index ? entry.bytes : 0);
        const uint32_t bytes = __shfl_sync(ALL_LANES, entry.bytes, index);
        const word_range range = make_range(out + offset, bytes, sealed - offset - bytes);
        crc = bytes == 0 ? 0
              : index >= STREAMS
                  ? emit_pieces(args, space, range, slice, index, part)
                  : emit_bytes(args, space, range,
                               at_place(&args.batch.space, frame_index(), state.places[index]), 0,
                               part, parts_of(index));
    }
    if (threadIdx.x != 0)
        return;
    atomicXor(&state.crc, crc);
    __threadfence();
    if (atomicAdd(&state.finished, 1) == SLICE_BLOCKS - 1) {
        __threadfence();
        put_field(out + sealed, CRC_BYTES, atomicXor(&state.crc, 0));
    }
}

/* The header is the set-up's, between its first fields and the slices' lengths. */
DEVICE void write_header(const encode_args &args, crc_space &space, uint64_t frame_size,
                         uint8_t *out) {
    constexpr int STAMPED = AT_TIMESTAMP + TIMESTAMP_BYTES;
    __shared__ uint32_t front[(STAMPED + 3) / 4];
    const frame_header &header = args.header;
    const uint32_t *constant = (const uint32_t *)(args.constants + 1);
    const uint32_t table = slice_table_offset(&header), sealed = header.header_size - CRC_BYTES;
    const uint32_t stamped = min_u32(STAMPED, table);
    if (threadIdx.x == 0) {
        for (size_t i = 0; i < sizeof front / 4; i++)
            front[i] = constant[i];
        stamp_header((uint8_t *)front, header.features, frame_size, current_step(args),
                     args.controls ? args.controls[frame_index()].timestamp : 0);
    }
    __syncthreads();
    const slice_state *slices = slices_of(&args.batch.space, frame_index());
    const auto word_of = [&](int word) -> uint32_t { /* counting from the table's first */
                                                     return word >= 0 && word < header.slices
                                                                ? slices[word].bytes
                                                                : 0;
    };
    const uint32_t crc = emit(args, space, make_range(out, sealed, 0), 0, 1, [&](int at) {
        const int in_front = 8 * (int)stamped - at, in_table = at - 8 * (int)table;
        const uint32_t front_mask =
            in_front >= 32 ? UINT32_MAX : low_bits(UINT32_MAX, max_int(in_front, 0));
        return (bits_of(front, 8 * (int)stamped, at) & front_mask) |
               (bits_of(constant, 8 * (int)table, at) & ~front_mask) |
               funnel(word_of(in_table >> 5), word_of((in_table >> 5) + 1), (uint32_t)in_table);
    });
    if (threadIdx.x == 0)
        put_field(out + sealed, CRC_BYTES, crc ^ crc_constant(&args.batch.tables->crc, sealed));
}

static __global__ void RESIDENT(CRC_THREADS, 3) assemble(ARGUMENT encode_args args) {
    __shared__ crc_space space;
    const bool is_header = blockIdx.x == SLICE_BLOCKS;
    join_stream();
    if (is_header && blockIdx.y > 0)
        return;
    const int status =
        args.steered ? state_of(&args.batch.space, frame_index())->rate.status : (int)DCTILE_OK;
    const dctile_result result =
        encode_result(status, bytes_before(args, args.header.slices), args.capacity);
    if (is_header && threadIdx.x == 0)
        args.results[frame_index()] = result;
    if (result.status != DCTILE_OK)
        return;
    uint8_t *out = args.output + frame_index() * args.capacity;
    if (is_header)
        write_header(args, space, result.size, out);
    else
        write_slice_part(args, space, (int)blockIdx.y, out + bytes_before(args, (int)blockIdx.y));
}

void dcti_assemble(queue *to, const encode_args *args) {
    launch(to, assemble, dim3(SLICE_BLOCKS + 1, args->header.slices, args->batch.frames),
           CRC_THREADS, *args);
}
