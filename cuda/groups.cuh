/* What writing and reading tokens have in common: where each token of a group lies.
 *
 * At first a thread owns a cell, and a block is counted at the last of its cells. Sums over the
 * blocks' counts then place every token, and all cells of a block come to the same places. After
 * that the tokens are dealt out evenly, a bundle to a thread. */
#ifndef DCTILE_CUDA_GROUPS_CUH
#define DCTILE_CUDA_GROUPS_CUH

#include "cuda/kernel.cuh"

using group_scanner = scanner<GROUP_THREADS, 4>;

DEVICE int own_unit() {
    return (int)(threadIdx.x / CELLS);
}
DEVICE int own_cell() {
    return (int)(threadIdx.x % CELLS);
}
DEVICE bool ends_block(int size) {
    return ((own_cell() + 1) & (cells_of(size) - 1)) == 0;
}

/* Tokens in each stream, and bundles, as 16-bit fields: a group has at most 2^14 tokens. */
struct tally {
    uint32_t words[3];

    static constexpr int BUNDLES = TOKEN_STREAMS;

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

struct own_block {
    uint32_t streams[SEGMENTS], begins[SEGMENTS + 1];
    tally before, total; /* over the threads before this one, and over all */
};

/* One barrier. `bundles` and `extra` are summed on the way. */
DEVICE own_block tally_blocks(group_scanner &sums, const device_tables &tables,
                              const frame_header &header, int plane, uint32_t count, int size,
                              uint32_t bundles, uint32_t &extra, uint32_t &extra_total) {
    own_block block;
    const uint32_t contexts = header.features & FEATURE_ONE_STREAM ? 0
                              : is_lossless(&header, plane)
                                  ? block_contexts(count, size, true)
                                  : tables.contexts[size][code_count(count).symbol];
    uint64_t fields = 0; /* of 12 bits */
    block.begins[0] = 0;
    UNROLL
    for (int j = 0; j < SEGMENTS; j++) {
        block.streams[j] = segment_context(contexts, j);
        block.begins[j + 1] = segment_begin(count, j + 1);
        fields += (uint64_t)(block.begins[j + 1] - block.begins[j]) << 12 * block.streams[j];
    }
    fields = ends_block(size) ? fields : 0;
    const auto two_fields = [](uint32_t bits) { return (bits & 0xFFF) | (bits << 4 & 0xFFF0000); };
    uint32_t values[4] = {two_fields((uint32_t)fields), two_fields((uint32_t)(fields >> 24)),
                          (uint32_t)(fields >> 48) | bundles << 16, extra},
             totals[4];
    sums.scan(values, totals);
    block.before = {{values[0], values[1], values[2]}};
    block.total = {{totals[0], totals[1], totals[2]}};
    extra = values[3];
    extra_total = totals[3];
    return block;
}

/* The pairs of the unit before this cell's block. All lanes call it. */
DEVICE uint32_t pairs_before(const own_block &block) {
    const uint32_t tokens = block.before.tokens();
    return tokens - __shfl_sync(ALL_LANES, tokens, 0, CELLS);
}

/* Where the symbols of a block lie, by the index of their pairs in the unit. */
struct block_map {
    uint4 origins; /* pair k is at byte k after its segment's origin */
    uint4 cuts;    /* x, y and z: the first pairs of the segments but the first; w: for the stage */

    __device__ __forceinline__ uint32_t byte_of(uint32_t k) const {
        return k + (k < cuts.x   ? origins.x
                    : k < cuts.y ? origins.y
                    : k < cuts.z ? origins.z
                                 : origins.w);
    }
};

/* The group's tokens of stream s begin at starts[s]. Segments of one stream are adjacent, or
 * all but one of them are empty. */
DEVICE block_map map_block(const own_block &block, uint32_t first_pair, const uint32_t *starts,
                           uint32_t extra) {
    uint32_t origins[SEGMENTS];
    UNROLL
    for (int j = 0; j < SEGMENTS; j++) {
        const uint32_t stream = block.streams[j];
        origins[j] = j > 0 && stream == block.streams[j - 1]
                         ? origins[j - 1]
                         : starts[stream] + block.before[stream] - block.begins[j] - first_pair;
    }
    return {make_uint4(origins[0], origins[1], origins[2], origins[3]),
            make_uint4(first_pair + block.begins[1], first_pair + block.begins[2],
                       first_pair + block.begins[3], extra)};
}

#endif
