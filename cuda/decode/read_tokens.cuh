/* From located tokens to levels. A warp reads one or two units of a slice as one list, and a lane
 * takes a quad at a time, whichever unit that is in.
 *
 * Integer instructions issue at half the rate of others, and they set the pace here. So the tables
 * and maps hold each value in the form in which it is used, and nothing branches on a lane. */
#ifndef DCTILE_CUDA_DECODE_READ_TOKENS_CUH
#define DCTILE_CUDA_DECODE_READ_TOKENS_CUH

#include "cuda/shared/inverse.cuh"
#include "cuda/shared/segments.cuh"

/* The sum of the values of the last `count` quads before this lane's. Some of those may have come
 * in earlier rounds, which leave their sum in `carry`. */
DEVICE uint32_t sum_before(uint32_t value, uint32_t count, uint32_t &carry) {
    const uint32_t sum = warp_scan_from(max_int(lane_index() - (int)count, 0), value) +
                         ((int)count > lane_index() ? carry : 0);
    carry = __shfl_sync(ALL_LANES, sum, WARP - 1);
    return sum - value;
}

/* The low bits of a word, as many as the low five of `count` say. */
DEVICE uint32_t first_bits(uint32_t word, uint32_t count) {
#ifdef __CUDA_ARCH__
    asm("szext.wrap.u32 %0, %0, %1;" : "+r"(word) : "r"(count));
    return word;
#else
    return low_bits(word, count % 32);
#endif
}

/* What a warp reads. Without a second unit, that has no counts. */
struct token_source {
    unit_tokens tokens; /* of the first unit */
    uint32_t second_bit;
    uint32_t counts[2]; /* as in a digest */
    const block_map *maps;
    uint32_t apart; /* the second unit's maps, from the first's */
};

struct token_quad {
    float levels[QUAD];
    uint32_t landings[QUAD]; /* past the last token, any that exists */
    int tokens;              /* there are so many, or four at most */
    uint32_t reach;          /* the positions of its block, up to its last */
    bool in_second;
};

/* Reads the raw bits of a quad from `at`. Its landings count from the position before it. */
template <bool LONG>
DEVICE void expand_quad(const token_meaning (&meanings)[QUAD], const uint32_t *raw_words,
                        uint32_t at, uint32_t last, token_quad &quad) {
    uint32_t window = 0, advance = 0;
    UNROLL
    for (int i = 0; i < QUAD; i++) {
        const uint32_t run = meanings[i].run;
        if (LONG || i == 0)
            window = peek_raw(raw_words, LONG ? min_u32(at, last) : at, last);
        const uint32_t bits = first_bits(window, run);
        advance += (run >> 16) + first_bits(bits, run >> 8);
        quad.landings[i] = advance;
        quad.levels[i] = level_of(funnel(bits, 0, run >> 8), meanings[i].level);
        window = funnel(window, 0, run);
        at += run & 0xFF;
    }
}

/* Hands each quad to take(quad). False in a lane that found a run to pass the end of its block,
 * which is the one contradiction that locate cannot see. */
template <bool TWO, typename Take>
DEVICE bool read_tokens(const decode_args &args, const token_source &from, Take take) {
    const uint32_t first_quads = from.counts[0] & 0xFFFF, first_blocks = from.counts[0] >> 16;
    const uint32_t quads = first_quads + (TWO ? from.counts[1] & 0xFFFF : 0);
    const uint8_t *symbols = at_place(&args.batch.space, frame_index(), from.tokens.place);
    /* A lane for each block finds the quad of the list at which that begins. */
    const bool upper = TWO && lane_index() >= CELLS;
    const uint32_t own_block = lane_index() - (upper ? CELLS : 0);
    uint32_t start = UINT16_MAX;
    if (own_block < (upper ? from.counts[1] : from.counts[0]) >> 16)
        start = low_bits(from.maps[own_block + (upper ? from.apart : 0)].first_quad, NUMBER_AT) +
                (upper ? first_quads : 0);
    uint32_t blocks_before = 0, bits_carried = 0, runs_carried = 0;
    bool right = true;
    NO_UNROLL
    for (uint32_t first = 0; first < quads; first += WARP) {
        const uint32_t starts = warp_or(start - first < WARP ? 1U << (start - first) : 0);
        const uint32_t block = blocks_before - 1 + count_ones(starts << (WARP - 1 - lane_index()));
        blocks_before += count_ones(starts);

        /* A lane past the end reads on in the last block, and finds that it has no tokens. */
        token_quad quad;
        quad.in_second = TWO && block >= first_blocks;
        const uint32_t in_unit = first + lane_index() - (quad.in_second ? first_quads : 0),
                       k = QUAD * in_unit;
        const block_map map = from.maps[block + (quad.in_second ? from.apart - first_blocks : 0)];
        quad.tokens = (int)(map.end - k);
        token_meaning meanings[QUAD];
        uint32_t length = 0;
        UNROLL
        for (int i = 0; i < QUAD; i++) {
            const uint8_t *symbol =
                symbols +
                (by_segment(map.origins, k + i, map.first_quad, map.landing, map.positions) + k);
            meanings[i] = look_up(args.batch.tables->meanings + symbol[i - QUAD]);
            meanings[i].run = i < quad.tokens ? meanings[i].run : 0;
            length += meanings[i].run;
        }
        length &= 0xFF;

        const uint32_t at = (quad.in_second ? from.second_bit : from.tokens.first_bit) +
                            sum_before(length, in_unit, bits_carried);
        if (__any_sync(ALL_LANES, length > 32))
            expand_quad<true>(meanings, from.tokens.raw_words, at, at + length - 1, quad);
        else
            expand_quad<false>(meanings, from.tokens.raw_words, at, at + length - 1, quad);

        const uint32_t before = sum_before(
            quad.landings[QUAD - 1], in_unit - low_bits(map.first_quad, NUMBER_AT), runs_carried);
        quad.reach = before + quad.landings[QUAD - 1];
        right &= quad.reach <= low_bits(map.positions, NUMBER_AT);
        UNROLL
        for (uint32_t &landing : quad.landings)
            landing += low_bits(map.landing, NUMBER_AT) + before;
        if (right)
            take(quad);
    }
    return right;
}

#endif
