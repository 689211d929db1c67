/* What writing and reading tokens have in common: where the tokens of a block lie.
 *
 * At first a thread owns a quarter of a unit, with the blocks that begin in it. Sums over the
 * blocks' counts place every token. After that the tokens are dealt out evenly, a quad to a thread.
 */
#ifndef DCTILE_CUDA_SHARED_SEGMENTS_CUH
#define DCTILE_CUDA_SHARED_SEGMENTS_CUH

#include "cuda/shared/sums.cuh"

constexpr int QUAD = 4;

DEVICE int own_unit() {
    return (int)(threadIdx.x / 4);
}
DEVICE int own_quarter() {
    return (int)(threadIdx.x % 4);
}

/* Over the four threads of a unit. */
DEVICE uint32_t unit_sum(uint32_t value) {
    value += __shfl_xor_sync(ALL_LANES, value, 1);
    return value + __shfl_xor_sync(ALL_LANES, value, 2);
}

DEVICE uint32_t sum_before_in_unit(uint32_t value) {
    return warp_scan<4>(value) - value;
}

struct quarter_blocks {
    int blocks, size;
    uint32_t counts; /* a byte each, if there are four */
    uint32_t style;  /* 0 if there are four */

    __device__ __forceinline__ uint32_t count(int k) const {
        return size == SIZE_8 ? counts >> 8 * k & 0xFF : counts;
    }
    __device__ __forceinline__ int first_cell(int k) const {
        return 4 * own_quarter() + k;
    }
};

/* Without its counts. */
DEVICE quarter_blocks find_blocks(bool exists, int mode) {
    const int size = quarter_size(partition_of(mode), own_quarter());
    return {!exists ? 0 : size == SIZE_8 ? 4 : size == SIZE_16 || own_quarter() == 0, size, 0, 0};
}

struct block_segments {
    uint32_t streams[SEGMENTS], begins[SEGMENTS + 1];
};

/* Of block k of a quarter. `lossy_contexts` is the table in device_tables, or a copy. */
DEVICE block_segments cut_block(const context_table &lossy_contexts, const frame_header &header,
                                int plane, const quarter_blocks &quarter, int k) {
    const uint32_t count = quarter.count(k);
    const uint32_t contexts =
        header.features & FEATURE_ONE_STREAM
            ? 0
            : styled_contexts(is_lossless(&header, plane)
                                  ? block_contexts(count, quarter.size, true)
                                  : lossy_contexts[quarter.size][code_count(count).symbol],
                              quarter.style);
    block_segments block;
    block.begins[0] = 0;
    UNROLL
    for (int j = 0; j < SEGMENTS; j++) {
        block.streams[j] = segment_context(contexts, j);
        block.begins[j + 1] = segment_begin(count, j + 1);
    }
    return block;
}

/* A block's tokens in each stream, as 12-bit fields. Those of one unit can be added up. */
DEVICE uint64_t stream_lengths(const block_segments &block) {
    uint64_t fields = 0;
    UNROLL
    for (int j = 0; j < SEGMENTS; j++)
        fields += (uint64_t)(block.begins[j + 1] - block.begins[j]) << 12 * block.streams[j];
    return fields;
}

/* Tokens in each stream, and quads, as 16-bit fields: a group has at most 2^15 tokens. */
struct tally {
    uint32_t words[3];

    static constexpr int QUADS = TOKEN_STREAMS;

    __device__ __forceinline__ uint32_t operator[](uint32_t field) const {
        const bool last = field >= 4;
        return __byte_perm(last ? words[2] : words[0], words[1], 0x10 + 0x22 * (field % 4)) &
               0xFFFF;
    }

    __device__ __forceinline__ uint32_t tokens() const {
        const uint32_t sums = words[0] + words[1];
        return (sums & 0xFFFF) + (sums >> 16) + (words[2] & 0xFFFF);
    }
};
static_assert(TOKEN_STREAMS == 5, "a tally has six fields");

struct tallies {
    tally before, total; /* over the threads before this one, and over all */
    uint32_t extra_before, extra_total;
};

/* Sums stream_lengths() across the block, with two more numbers. One barrier. */
template <typename Scanner>
DEVICE tallies tally_up(Scanner &sums, uint64_t lengths, uint32_t quads, uint32_t extra,
                        bool idle = false) {
    const auto two_fields = [](uint32_t bits) { return (bits & 0xFFF) | (bits << 4 & 0xFFF0000); };
    uint32_t values[4] = {two_fields((uint32_t)lengths), two_fields((uint32_t)(lengths >> 24)),
                          (uint32_t)(lengths >> 48) | quads << 16, extra},
             totals[4] = {};
    sums.scan(values, totals, idle);
    return {{{values[0], values[1], values[2]}},
            {{totals[0], totals[1], totals[2]}},
            values[3],
            totals[3]};
}

/* For each stream, where each thread's next tokens lie. */
using cursor_table = uint32_t[TOKEN_STREAMS][4 * GROUP_UNITS];

/* Takes room for a block's tokens at the thread's cursors. Token k of the block then lies k after
 * the origin of its segment. */
DEVICE void find_origins(const block_segments &block, cursor_table &cursors, uint32_t *origins) {
    UNROLL
    for (int j = 0; j < SEGMENTS; j++) {
        uint32_t &cursor = cursors[block.streams[j]][threadIdx.x];
        origins[j] = cursor - block.begins[j];
        cursor += block.begins[j + 1] - block.begins[j];
    }
}

/* A word with the number of a token from this bit up compares as that does, whatever lies below. */
constexpr int NUMBER_AT = 21;

/* Of four values, that for the segment which has token k. `cuts` are such words, with the first
 * tokens of the segments but the first. */
DEVICE uint32_t by_segment(uint4 values, uint32_t k, uint32_t second, uint32_t third,
                           uint32_t fourth) {
    const uint32_t reach = ((k + 1) << NUMBER_AT) - 1;
    uint32_t value = values.x; /* nested choices would compile to branches */
    value = second <= reach ? values.y : value;
    value = third <= reach ? values.z : value;
    return fourth <= reach ? values.w : value;
}

/* Decoding: where the symbols of a block lie, and where its coefficients go. Tokens are numbered
 * through the unit, as if every block filled its last quad. Three of the cuts have something else
 * below NUMBER_AT. */
struct alignas(16) block_map {
    uint4 origins;       /* token k lies k - QUAD after its segment's, so no sum is negative */
    uint32_t first_quad; /* under the second segment's cut */
    uint32_t landing;    /* of the position before the block's first; under the third's */
    uint32_t positions;  /* how many it has; under the fourth's */
    uint32_t end;        /* the number after its last token */
};

DEVICE block_map map_block(const block_segments &block, uint32_t first_quad, uint32_t landings,
                           span positions, cursor_table &cursors) {
    const uint32_t first = QUAD * first_quad;
    uint32_t origins[SEGMENTS];
    find_origins(block, cursors, origins);
    const auto cut = [&](int segment) { return (first + block.begins[segment]) << NUMBER_AT; };
    const auto origin = [&](int segment) { return origins[segment] + QUAD - first; };
    return {make_uint4(origin(0), origin(1), origin(2), origin(3)), cut(1) | first_quad,
            cut(2) | (landings + positions.begin - 1), cut(3) | span_length(positions),
            first + block.begins[SEGMENTS]};
}

/* Decoding: raw bits from `at`, as far as `last` at most. A word that holds a raw bit lies wholly
 * within the slice, as the CRC follows, but the word after it may not. */
DEVICE uint32_t peek_raw(const uint32_t *words, uint32_t at, uint32_t last) {
    return funnel(__ldg(words + at / 32), __ldg(words + min_u32(at + 32, last) / 32), at);
}

/* Decoding: a unit has room for a map in each cell. Only blocks with tokens have one. */
DEVICE block_map *maps_of(const workspace &space, int unit) {
    return (block_map *)(frame_space(&space, frame_index()) + space.maps) + (size_t)unit * CELLS;
}
static_assert(CELLS * sizeof(block_map) == UNIT_MAP_BYTES, "the workspace has room");

#endif
