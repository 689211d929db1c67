/* From the head of an indexed stream to its decoding table, by a whole block. */
#ifndef DCTILE_CUDA_READ_CODE_CUH
#define DCTILE_CUDA_READ_CODE_CUH

#include "cuda/kernel.cuh"

/* An entry of the table. Its fields can be summed over 16 entries without one running into another.
 * The weight is that in device_tables. */
constexpr int WEIGHT_AT = 8, BAD_AT = 17, SYMBOL_AT = 24;
constexpr uint32_t BAD = 1U << BAD_AT, END_ENTRY = BAD | 1U << WEIGHT_AT;

DEVICE uint32_t length_in(uint32_t entries) {
    return entries & 0xFF;
}
DEVICE uint32_t weight_in(uint32_t entries) {
    return low_bits(entries, BAD_AT) >> WEIGHT_AT;
}
DEVICE bool has_bad(uint32_t entries) {
    return low_bits(entries, SYMBOL_AT) >= BAD;
}

DEVICE uint32_t table_entry(const device_tables &tables, int stream, uint32_t symbol) {
    if (symbol == END_OF_BLOCK)
        return END_ENTRY;
    const uint32_t weight = tables.weight[stream][symbol];
    return weight == NO_SUCH_SYMBOL ? BAD : symbol << SYMBOL_AT | weight << WEIGHT_AT;
}

/* The lengths are a chain of steps, each of which says where the next begins. To follow it in
 * parallel, the bits are cut into words, and each word is crossed from every bit that a chain could
 * enter it at. One thread then hops from word to word, and a thread for each word reads its steps.
 */
constexpr int ENTRANCES = MAX_LENGTH_CODE_BITS + 5,
              LENGTH_WORDS = (MAX_HEAD_BYTES * 8 - PROLOGUE_BITS) / 32 + 1;

struct code_space {
    uint32_t words[HEAD_WORDS + 4];
    uint8_t entries[1 << MAX_LENGTH_CODE_BITS];
    uint32_t strides[1 << MAX_LENGTH_CODE_BITS]; /* what the next bits add to a walk */
    uint32_t crossings[LENGTH_WORDS][ENTRANCES], arrivals[LENGTH_WORDS];
    uint32_t reached, head_bits;
    code_lengths code;
    canonical_order order;
    uint32_t entry[ALPHABET];
    uint16_t bits[ALPHABET];
};

/* A walk is a sum of steps: literals covered, those of them that have a code, and bits taken. */
constexpr int COVERED_AT = 20, CODED_AT = 8;

DEVICE uint32_t covered(uint32_t walk) {
    return walk >> COVERED_AT;
}
DEVICE uint32_t coded(uint32_t walk) {
    return low_bits(walk, COVERED_AT) >> CODED_AT;
}
DEVICE uint32_t taken(uint32_t walk) {
    return low_bits(walk, CODED_AT);
}

DEVICE uint32_t stride_of(uint32_t step) {
    return step >> 8 << COVERED_AT | ((step >> 4 & 15) != 0) << CODED_AT | (step & 15);
}

/* Follows steps to the end of a word, or until visit(walk, next bits) is false. */
template <typename Visit>
DEVICE uint32_t cross_word(const code_space &space, uint32_t word, uint32_t walk, Visit visit) {
    const uint32_t low = peek_bits(space.words, PROLOGUE_BITS + 32 * word),
                   high = peek_bits(space.words + 1, PROLOGUE_BITS + 32 * word);
    for (uint32_t next; !(walk & 32) && visit(walk, next = funnel(low, high, walk));) {
        const uint32_t stride = space.strides[low_bits(next, MAX_LENGTH_CODE_BITS)];
        /* Only a long gap has bits beyond the table's: the top five of its seven extra ones. */
        walk += stride + (taken(stride) == ENTRANCES
                              ? (next >> MAX_LENGTH_CODE_BITS & 31) << (COVERED_AT + 2)
                              : 0);
    }
    return walk;
}

DEVICE void read_lengths(code_space &space) {
    FOR_TEAM (i, LENGTH_WORDS * ENTRANCES) {
        const uint32_t word = (uint32_t)i / ENTRANCES, entrance = (uint32_t)i % ENTRANCES;
        space.crossings[word][entrance] =
            cross_word(space, word, entrance, [](uint32_t, uint32_t) { return true; }) - entrance -
            32;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        uint32_t word = 0;
        for (uint32_t walk = 0; covered(walk) < ALPHABET; word++) {
            space.arrivals[word] = walk;
            walk += space.crossings[word][taken(walk)];
        }
        space.reached = word;
    }
    __syncthreads();
    if (threadIdx.x < space.reached) {
        uint32_t last = 0;
        const uint32_t walk = cross_word(
            space, threadIdx.x, space.arrivals[threadIdx.x], [&](uint32_t so_far, uint32_t next) {
                const uint32_t length = length_step(space.entries, next) >> 4 & 15;
                if (length && covered(so_far) < ALPHABET) {
                    last = space.code.symbol[coded(so_far)] = (uint16_t)covered(so_far);
                    space.code.length[coded(so_far)] = (uint8_t)length;
                }
                return covered(so_far) < ALPHABET;
            });
        if (threadIdx.x + 1 == space.reached) {
            uint32_t at = PROLOGUE_BITS + 32 * threadIdx.x + taken(walk);
            space.code.used = (int)coded(walk);
            space.head_bits = last == END_OF_BLOCK && has_prologue(space.words) &&
                                      has_bits(space.words, &at, distance_lengths())
                                  ? at
                                  : 0;
        }
    }
    __syncthreads();
}

/* Returns the bits in the head, or 0 if it is wrong. A barrier must come before the table is used.
 */
DEVICE uint32_t read_code(const device_tables &tables, int stream, const uint8_t *data,
                          uint32_t bytes, code_space &space, uint32_t *table) {
    FOR_TEAM (i, sizeof space.words)
        ((uint8_t *)space.words)[i] = (uint32_t)i < bytes ? data[i] : 0;
    FOR_TEAM (i, sizeof space.entries) {
        space.entries[i] = tables.rules.length_code[i];
        space.strides[i] = stride_of(length_step(tables.rules.length_code, i));
    }
    FOR_TEAM (symbol, ALPHABET)
        space.entry[symbol] = table_entry(tables, stream, symbol);
    __syncthreads();
    read_lengths(space);
    if (space.head_bits == 0)
        return 0;
    order_code(&space.code, &space.order);
    if (!is_complete(&space.order))
        return 0;
    FOR_TEAM (i, space.code.used)
        space.bits[i] = (uint16_t)code_bits(&space.code, &space.order, i);
    __syncthreads();
    for (int i = warp_index(); i < space.code.used; i += TEAM_SIZE / WARP) {
        const uint32_t length = space.code.length[i],
                       entry = space.entry[space.code.symbol[i]] | length;
        NO_UNROLL
        for (uint32_t at = space.bits[i] + (lane_index() << length); at < DECODING_ENTRIES;
             at += WARP << length)
            table[at] = entry;
    }
    return space.head_bits;
}

#endif
