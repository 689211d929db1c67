/* From the head of an indexed stream to its decoding table, by a whole block. */
#ifndef DCTILE_CUDA_DECODE_READ_CODE_CUH
#define DCTILE_CUDA_DECODE_READ_CODE_CUH

#include "cuda/shared/sums.cuh"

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
    const uint32_t weight = tables.weight[stream][symbol];
    return weight == NO_SUCH_SYMBOL ? BAD : symbol << SYMBOL_AT | weight << WEIGHT_AT;
}

/* The lengths are a chain of steps, each of which says where the next begins. To follow it in
 * parallel, each thread takes the step that would begin at one bit. Steps are then joined into
 * leaps that double in length, and the chain's known bits pass their walk on by each leap. */
constexpr int CODE_THREADS = 256, SHORT_CODE_BITS = 8;

struct code_space {
    uint32_t words[HEAD_WORDS + CODE_THREADS / 32];
    uint8_t length_code[1 << MAX_LENGTH_CODE_BITS];
    uint32_t leaps[CODE_THREADS], walks[CODE_THREADS];
    uint32_t walk_out, head_bits;
    code_lengths code;
    canonical_order order;
    uint32_t entry[ALPHABET];
    uint32_t short_codes[1 << SHORT_CODE_BITS];
};

/* A walk is the progress through a block's list of code lengths. One word holds three counts, so
 * that steps can be added up: the literals covered, those of them that have a code, and the bits
 * taken. */
constexpr int COVERED_AT = 19, CODED_AT = 9;
constexpr uint32_t OFF_CHAIN = UINT32_MAX;

DEVICE uint32_t covered(uint32_t walk) {
    return walk >> COVERED_AT;
}
DEVICE uint32_t coded(uint32_t walk) {
    return low_bits(walk, COVERED_AT) >> CODED_AT;
}
DEVICE uint32_t taken(uint32_t walk) {
    return low_bits(walk, CODED_AT);
}

/* The walk up to this thread's bit, given its step and the walk that enters the threads' bits. */
DEVICE uint32_t walk_to_own_bit(code_space &space, uint32_t step, uint32_t walk_in) {
    const uint32_t own = threadIdx.x;
    uint32_t leap = step;
    space.walks[own] = own == taken(walk_in) ? walk_in : OFF_CHAIN;
    NO_UNROLL
    for (int shortest = 2; shortest < CODE_THREADS; shortest *= 2) { /* a step is 2 bits or more */
        space.leaps[own] = leap;
        __syncthreads();
        const uint32_t to = own + taken(leap), walk = space.walks[own];
        const uint32_t next = to < CODE_THREADS ? space.leaps[to] : 0;
        __syncthreads();
        if (walk != OFF_CHAIN && to < CODE_THREADS)
            space.walks[to] = walk + leap;
        leap += next;
    }
    __syncthreads();
    return space.walks[own];
}

/* Returns the bits in the head, or 0 if it is wrong. */
DEVICE uint32_t read_lengths(code_space &space) {
    for (uint32_t at = PROLOGUE_BITS + threadIdx.x, walk_in = 0; covered(walk_in) < ALPHABET;
         at += CODE_THREADS, walk_in = space.walk_out - CODE_THREADS) {
        const uint32_t meaning = length_step(space.length_code, peek_bits(space.words, at));
        const uint32_t length = meaning >> 4 & 15, step = meaning >> 8 << COVERED_AT |
                                                          (length != 0) << CODED_AT |
                                                          (meaning & 15);
        const uint32_t walk = walk_to_own_bit(space, step, walk_in), after = walk + step;
        if (walk != OFF_CHAIN && taken(after) >= CODE_THREADS)
            space.walk_out = after;
        if (covered(walk) < ALPHABET && length) {
            space.code.symbol[coded(walk)] = (uint16_t)covered(walk);
            space.code.length[coded(walk)] = (uint8_t)length;
        }
        if (covered(walk) < ALPHABET && covered(after) >= ALPHABET) {
            uint32_t end = at + taken(step);
            space.code.used = (int)coded(after);
            space.head_bits = length && has_bits(space.words, &end, distance_lengths()) ? end : 0;
        }
        __syncthreads();
    }
    return has_prologue(space.words) ? space.head_bits : 0;
}

/* A long code has few entries, and writes them itself. A short one has many, which look it up. */
DEVICE void fill_table(code_space &space, uint32_t *table) {
    FOR_TEAM (i, space.code.used) {
        const uint32_t length = space.code.length[i],
                       bits = code_bits(&space.code, &space.order, i),
                       entry = space.entry[space.code.symbol[i]] | length;
        if (length <= SHORT_CODE_BITS)
            space.short_codes[bits] = entry;
        else
            for (uint32_t at = bits; at < DECODING_ENTRIES; at += 1 << length)
                table[at] = entry;
    }
    __syncthreads();
    uint32_t found = 0;
    UNROLL
    for (uint32_t length = 1; length <= SHORT_CODE_BITS; length++) {
        const uint32_t entry = space.short_codes[low_bits(threadIdx.x, length)];
        found = length_in(entry) == length ? entry : found;
    }
    UNROLL
    for (uint32_t at = 0; at < DECODING_ENTRIES; at += CODE_THREADS)
        if (found)
            table[at + threadIdx.x] = found;
}
static_assert(CODE_THREADS == 1 << SHORT_CODE_BITS, "a thread looks up one value of the low bits");

/* A barrier must come between this and read_code(). */
DEVICE void fetch_code(const device_tables &tables, int stream, const uint8_t *data, uint32_t bytes,
                       code_space &space) {
    static_assert(MAX_HEAD_BYTES <= CODE_THREADS, "a thread for each byte of the head");
    const uint32_t own = threadIdx.x;
    const uint8_t byte = own < bytes ? data[own] : 0,
                  length_code = tables.rules.length_code[own % sizeof space.length_code];
    space.entry[own] = table_entry(tables, stream, own);
    ((uint8_t *)space.words)[own] = byte;
    if (own < sizeof space.length_code)
        space.length_code[own] = length_code;
    space.short_codes[own] = 0;
    if (own == 0)
        space.entry[END_OF_BLOCK] = END_ENTRY;
    if (CODE_THREADS + own < sizeof space.words)
        ((uint8_t *)space.words)[CODE_THREADS + own] = 0;
}

/* Returns the bits in the head, or 0 if it is wrong. A barrier must come before the table is used.
 */
DEVICE uint32_t read_code(code_space &space, uint32_t *table) {
    const uint32_t head_bits = read_lengths(space);
    if (head_bits == 0)
        return 0;
    order_code(&space.code, &space.order);
    if (!is_complete(&space.order))
        return 0;
    fill_table(space, table);
    return head_bits;
}

#endif
