/* What writing and reading tokens have in common: where each token of a group lies.
 *
 * At first a thread owns a cell, and with it the block that begins there, if any. Sums over the
 * blocks' counts place every token. Then the tokens are dealt out evenly, in quads of up to four
 * from one block. */
#ifndef DCTILE_CUDA_GROUPS_CUH
#define DCTILE_CUDA_GROUPS_CUH

#include "cuda/kernel.cuh"

constexpr int QUAD = 4;

using group_scanner = scanner<GROUP_THREADS, 4>;

DEVICE int own_unit() {
    return (int)threadIdx.x / CELLS;
}
DEVICE int own_cell() {
    return (int)threadIdx.x % CELLS;
}

/* Tokens in each stream, and quads, as 16-bit fields: a group has at most 2^14 tokens. */
struct tally {
    uint32_t words[3];

    static constexpr int QUADS = TOKEN_STREAMS;

    __device__ __forceinline__ uint32_t operator[](uint32_t field) const {
        return (field < 2 ? words[0] : field < 4 ? words[1] : words[2]) >> field % 2 * 16 & 0xFFFF;
    }

    __device__ __forceinline__ void add(uint32_t field, uint32_t amount) {
        UNROLL
        for (uint32_t i = 0; i < 3; i++)
            words[i] += field / 2 == i ? amount << field % 2 * 16 : 0;
    }

    __device__ __forceinline__ uint32_t tokens() const {
        const uint32_t sums = words[0] + words[1];
        return (sums & 0xFFFF) + (sums >> 16) + (words[2] & 0xFFFF);
    }
};
static_assert(TOKEN_STREAMS == 5, "a tally has six fields");

struct own_block {
    uint32_t count; /* 0 where no block begins */
    int size;
    uint32_t streams[SEGMENTS];
    tally before, total; /* over the threads before this one, and over all */
};

/* One barrier. `extra` is summed on the way, like the tallies. */
DEVICE own_block tally_blocks(group_scanner &sums, const frame_header &header, int plane,
                              uint32_t count, int size, uint32_t &extra, uint32_t &extra_total) {
    own_block block = {count, size, {}, {}, {}};
    const uint32_t contexts = block_contexts(count, size, is_lossless(&header, plane));
    UNROLL
    for (int j = 0; j < SEGMENTS; j++) {
        block.streams[j] = segment_stream(&header, contexts, j);
        block.before.add(block.streams[j], segment_begin(count, j + 1) - segment_begin(count, j));
    }
    block.before.add(tally::QUADS, divide_up(count, QUAD));
    uint32_t values[4] = {block.before.words[0], block.before.words[1], block.before.words[2],
                          extra},
             totals[4];
    sums.scan(values, totals);
    block.before = {{values[0], values[1], values[2]}};
    block.total = {{totals[0], totals[1], totals[2]}};
    extra = values[3];
    extra_total = totals[3];
    return block;
}

/* By the thread that owned each block. */
struct block_table {
    uint4 origins[GROUP_THREADS];   /* token k of the block is byte k after its segment's origin */
    uint32_t shapes[GROUP_THREADS]; /* count | size << 11 | its first pair in the group << 13 */
    uint16_t first_quads[GROUP_THREADS];
};

/* The group's tokens of stream s begin at starts[s]. A barrier must follow. Returns the pairs of
 * the unit up to this cell's, inclusive. */
DEVICE uint32_t enter_block(block_table &table, own_block block, const uint32_t *starts) {
    const uint32_t tokens = block.before.tokens();
    const uint32_t in_unit = tokens - __shfl_sync(ALL_LANES, tokens, 0, CELLS);
    uint32_t origins[SEGMENTS];
    table.first_quads[threadIdx.x] = (uint16_t)block.before[tally::QUADS];
    UNROLL
    for (int j = 0; j < SEGMENTS; j++) {
        const uint32_t stream = block.streams[j], begin = segment_begin(block.count, j);
        origins[j] = starts[stream] + block.before[stream] - begin;
        block.before.add(stream, segment_begin(block.count, j + 1) - begin);
    }
    table.origins[threadIdx.x] = make_uint4(origins[0], origins[1], origins[2], origins[3]);
    table.shapes[threadIdx.x] =
        block.count | block.size << 11 | (own_unit() * TILE_AREA + in_unit) << 13;
    return in_unit + block.count;
}

struct quad {
    int block;            /* the thread that owned it */
    span positions;       /* of the block */
    uint32_t first;       /* token, in the block */
    int tokens;           /* 0 past the group's last quad */
    uint32_t pair;        /* of the first token, in the group */
    uint32_t bytes[QUAD]; /* where each token's symbol lies */
};

DEVICE quad find_quad(const block_table &table, uint32_t index) {
    quad found;
    found.block = last_at_most(table.first_quads, GROUP_THREADS, index);
    const uint32_t shape = table.shapes[found.block], count = low_bits(shape, 11);
    const uint4 origins = table.origins[found.block];
    found.positions = block_positions(found.block % CELLS, (int)(shape >> 11 & 3));
    found.first = (index - table.first_quads[found.block]) * QUAD;
    found.tokens = clamp_int((int)count - (int)found.first, 0, QUAD);
    found.pair = (shape >> 13) + found.first;
    UNROLL
    for (uint32_t i = 0, k = found.first; i < QUAD; i++, k++)
        found.bytes[i] = k + (k < segment_begin(count, 1)   ? origins.x
                              : k < segment_begin(count, 2) ? origins.y
                              : k < segment_begin(count, 3) ? origins.z
                                                            : origins.w);
    return found;
}

#endif
