/* Optimal Huffman codes of limited length, built by a team.
 *
 * The method is package-merge. Ties have a rule, so that the code is the same at any team size:
 * among equal counts the lower symbol sorts first, and a symbol sorts before an equal package. */
#ifndef DCTILE_CORE_HUFFMAN_H
#define DCTILE_CORE_HUFFMAN_H

#include "base/bits.h"

enum {
    END_OF_BLOCK = 256,
    ALPHABET = 257,
    ALPHABET_WORDS = (ALPHABET + 31) / 32,
    MAX_CODE_BITS = 11, /* so that one look-up in a small table decodes any symbol */
};

/* A code as a list of the symbols that it has, in rising order. */
typedef struct code_lengths {
    int used;
    uint16_t symbol[ALPHABET];
    uint8_t length[ALPHABET];
} code_lengths;

typedef struct huffman_scratch {
    uint32_t present[ALPHABET_WORDS];
    uint64_t key[ALPHABET]; /* the count, and below it the place in the code */
    /* The sorted lists end with UINT32_MAX. */
    uint32_t sorted[ALPHABET + 1];
    uint16_t rank[ALPHABET];
    uint32_t packages[2][ALPHABET + 1];
    /* leaves[l][k]: how many of the first 2k items of level l are symbols and not packages. */
    uint16_t leaves[MAX_CODE_BITS][ALPHABET];
} huffman_scratch;

/* The members of a set that are below `member`. */
SHARED int members_below(const uint32_t *set, int member) {
    int count = count_ones(low_bits(set[member / 32], member % 32));
    UNROLL
    for (int word = 0; word < ALPHABET_WORDS - 1; word++)
        count += count_ones(word < member / 32 ? set[word] : 0);
    return count;
}

TEAM void sort_symbols(const uint32_t *histogram, huffman_scratch *work, code_lengths *code) {
    FOR_TEAM (word, ALPHABET_WORDS)
        work->present[word] = 0;
    TEAM_SYNC();
    FOR_TEAM (symbol, ALPHABET)
        if (histogram[symbol])
            TEAM_OR(&work->present[symbol / 32], 1U << symbol % 32);
    TEAM_SYNC();
    FOR_TEAM (symbol, ALPHABET) {
        if (!histogram[symbol])
            continue;
        const int i = members_below(work->present, symbol);
        code->symbol[i] = (uint16_t)symbol;
        work->key[i] = (uint64_t)histogram[symbol] << 32 | (uint32_t)i;
        if (symbol == END_OF_BLOCK)
            code->used = i + 1;
    }
    TEAM_SYNC();
    const int used = code->used;
    FOR_TEAM (i, used) {
        const uint64_t own = work->key[i];
        uint32_t rank = 0;
        for (int j = 0; j < used; j++)
            rank += work->key[j] < own;
        work->rank[i] = (uint16_t)rank;
        work->sorted[rank] = (uint32_t)(own >> 32);
        if (i + 1 == used)
            work->sorted[i + 1] = work->packages[1][0] = UINT32_MAX;
    }
    TEAM_SYNC();
}

/* Merges the symbols with the packages of the level below, and pairs the result into this level's
 * packages. A block has a thread for each pair.
 *
 * Each member finds where its share of the merge begins by bisection, near where it began a level
 * below, or near the end if that level was too short. Packages only get lighter from level to
 * level, so a symbol only moves back. It moves by at most half as many places as any item did the
 * time before, rounded up, which comes to (used >> level) + 1 at most. A team of one has nothing
 * to find, so only the kernels' tests reach this. */
TEAM void merge_level(huffman_scratch *work, int level, int used, int below, int pairs) {
    const uint32_t *leaf = work->sorted, *package = work->packages[~level & 1];
    const int share = TEAM_SHARE(pairs);
    const int first = TEAM_RANK * share;
    if (first >= pairs)
        return;
    int most = min_int(2 * first, used);
    if (level > 0 && first > 0 && first <= below)
        most = work->leaves[level - 1][first];
    int leaves = max_int(most - (used >> level) - 1, max_int(2 * first - below, 0));
    while (first > 0 && leaves < most) {
        const int middle = (leaves + most) >> 1;
        if (leaf[middle] <= package[2 * first - 1 - middle])
            leaves = middle + 1;
        else
            most = middle;
    }
    int packages = 2 * first - leaves;
    for (int pair = first; pair < first + share; pair++) {
        uint32_t sum = 0;
        UNROLL
        for (int item = 0; item < 2; item++) {
            const uint32_t a = leaf[leaves];
            const uint32_t b = package[packages];
            sum += min_u32(a, b);
            leaves += a <= b;
            packages += a > b;
        }
        work->packages[level & 1][pair] = sum;
        work->leaves[level][pair + 1] = (uint16_t)leaves;
        if (pair + 1 == pairs)
            work->packages[level & 1][pair + 1] = UINT32_MAX;
    }
}

/* The histogram counts END_OF_BLOCK once, at least one other symbol, and under 2^27 in all. */
TEAM void build_lengths(const uint32_t *histogram, huffman_scratch *work, code_lengths *code) {
    sort_symbols(histogram, work, code);
    const int used = code->used;
    for (int level = 0, below = 0; level < MAX_CODE_BITS; level++) {
        const int pairs = min_int((used + below) / 2, used - 1);
        merge_level(work, level, used, below, pairs);
        below = pairs;
        TEAM_SYNC();
    }
    /* A symbol is a bit longer for each level whose chosen items include it. */
    FOR_TEAM (i, used) {
        int length = 0;
        NO_UNROLL
        for (int level = MAX_CODE_BITS - 1, pairs = used - 1; level >= 0 && pairs > 0; level--) {
            const int leaves = work->leaves[level][pairs];
            if (work->rank[i] >= leaves)
                break;
            length++;
            pairs = 2 * pairs - leaves;
        }
        code->length[i] = (uint8_t)length;
    }
    TEAM_SYNC();
}

/* DEFLATE's canonical order: by length, then by symbol. */
typedef struct canonical_order {
    uint32_t of_length[MAX_CODE_BITS + 1][ALPHABET_WORDS]; /* sets of places in the list */
    uint32_t count[MAX_CODE_BITS + 1];
} canonical_order;

TEAM void order_code(const code_lengths *code, canonical_order *order) {
    FOR_TEAM (i, (MAX_CODE_BITS + 1) * ALPHABET_WORDS)
        order->of_length[i / ALPHABET_WORDS][i % ALPHABET_WORDS] = 0;
    TEAM_SYNC();
    FOR_TEAM (i, code->used)
        TEAM_OR(&order->of_length[code->length[i]][i / 32], 1U << i % 32);
    TEAM_SYNC();
    FOR_TEAM (length, MAX_CODE_BITS + 1)
        order->count[length] = (uint32_t)members_below(order->of_length[length], ALPHABET);
    TEAM_SYNC();
}

/* The first code of a length, as a number. One length past the longest, it shows whether the code
 * is complete. */
SHARED uint32_t first_code(const canonical_order *order, int length) {
    uint32_t first = 0;
    UNROLL
    for (int shorter = 1; shorter <= MAX_CODE_BITS; shorter++)
        first = shorter < length ? (first + order->count[shorter]) << 1 : first;
    return first;
}

SHARED bool is_complete(const canonical_order *order) {
    return first_code(order, MAX_CODE_BITS + 1) == 2U << MAX_CODE_BITS;
}

/* The code of entry i of the list, with its first bit lowest. */
SHARED uint32_t code_bits(const code_lengths *code, const canonical_order *order, int i) {
    const int length = code->length[i];
    return reverse_bits(
        first_code(order, length) + (uint32_t)members_below(order->of_length[length], i), length);
}

#ifndef DCTILE_KERNEL
/* The codes by symbol. Those of absent symbols are left as they are. */
static inline void list_codes(const code_lengths *code, const canonical_order *order,
                              bit_string *codes) {
    for (int i = 0; i < code->used; i++) {
        codes[code->symbol[i]].bits = code_bits(code, order, i);
        codes[code->symbol[i]].length = code->length[i];
    }
}

/* All of the above, for a team of one. */
static inline void make_code(const uint32_t *histogram, code_lengths *code, bit_string *codes) {
    huffman_scratch scratch;
    canonical_order order;
    build_lengths(histogram, &scratch, code);
    order_code(code, &order);
    list_codes(code, &order, codes);
}
#endif

#endif
