/* From located tokens to pairs. A block reads one unit for each of its warps, and the warps share
 * the work evenly: a thread takes a quad at a time, whichever unit that is in. */
#ifndef DCTILE_CUDA_DECODE_READ_TOKENS_CUH
#define DCTILE_CUDA_DECODE_READ_TOKENS_CUH

#include "cuda/shared/segments.cuh"

/* What each warp passes to the next in the two scans of a round. */
template <int UNITS> using scan_tails = uint32_t[2][UNITS];

/* The sum of the values of the last `count` quads before this thread's. Some of those may have
 * come in earlier rounds, which leave their sum in `carry`. At most one barrier. */
template <int WARPS>
DEVICE uint32_t sum_before(uint32_t value, uint32_t count, uint32_t *tails, uint32_t &carry) {
    constexpr uint32_t CONTINUES = 1U << 31; /* the warp's last sum began before the warp */
    const bool continues = (int)count > lane_index();
    uint32_t sum = warp_scan_from(max_int(lane_index() - (int)count, 0), value);
    if (WARPS == 1) {
        sum += continues ? carry : 0;
        carry = __shfl_sync(ALL_LANES, sum, WARP - 1);
        return sum - value;
    }
    if (lane_index() == WARP - 1)
        tails[warp_index()] = sum | (continues ? CONTINUES : 0);
    __syncthreads();
    UNROLL
    for (int warp = 0; warp < WARPS; warp++) {
        sum += continues && warp == warp_index() ? carry : 0;
        carry = tails[warp] + (tails[warp] & CONTINUES ? carry - CONTINUES : 0);
    }
    return sum - value;
}

struct token_quad {
    uint32_t pairs[QUAD]; /* any will do past the last token */
    int tokens, size, scan;
};

/* The last cell of the block that a quad of the unit is in. The quad becomes that of the block. */
DEVICE int find_block(const unit_tokens &unit, uint32_t &quad) {
    uint32_t firsts = unit.first_quads[0];
    int cell = 0;
    UNROLL
    for (int quarter = 1; quarter < 4; quarter++) {
        const bool reached = (unit.first_quads[quarter] & 0xFF) <= quad;
        firsts = reached ? unit.first_quads[quarter] : firsts;
        cell = reached ? 4 * quarter : cell;
    }
    UNROLL
    for (int i = 1; i < 4; i++)
        cell += (firsts >> 8 * i & 0xFF) <= quad;
    quad -= firsts >> 8 * cell % 32 & 0xFF;
    return cell;
}

/* Reads UNITS units, each `apart` after the one before, and hands each quad to take(which unit,
 * quad). With several units, a barrier comes before the first. False in a thread that found a run
 * to pass the end of its block, which is the one contradiction that locate cannot see. */
template <int UNITS, typename Take>
DEVICE bool read_tokens(const decode_args &args, int first_unit, int apart,
                        scan_tails<UNITS> &space, Take take) {
    const workspace &work = args.batch.space;
    const uint32_t *meanings = args.batch.tables->rules.token;
    uint32_t ends[UNITS], bits_carried = 0, runs_carried = 0;
    UNROLL
    for (int k = 0; k < UNITS; k++)
        ends[k] =
            (k ? ends[k - 1] : 0) + tokens_of(&work, frame_index())[first_unit + k * apart].quads;
    bool right = true;
    NO_UNROLL
    for (uint32_t index = threadIdx.x; index - threadIdx.x < ends[UNITS - 1];
         index += UNITS * WARP) {
        uint32_t k = 0, in_unit = index;
        UNROLL
        for (int before = 0; before + 1 < UNITS; before++) {
            k = index >= ends[before] ? before + 1 : k;
            in_unit = index >= ends[before] ? index - ends[before] : in_unit;
        }
        const unit_tokens unit = tokens_of(&work, frame_index())[first_unit + k * apart];
        const bool exists = index < ends[UNITS - 1];

        /* `quad` first holds what each token means. Later it holds the tokens' pairs, with
         * positions that count from the quad's start. */
        token_quad quad = {{}, 0, 0, (int)unit.scan};
        uint32_t length = 0, advance = 0, in_block = in_unit;
        int last_cell = 0;
        if (exists) {
            /* The place of the quad's raw bits is not yet known, so this prefetches by a guess. */
            if (lane_index() % 16 == 0)
                prefetch_near(unit.raw_words + min_u32(in_unit / 4, unit.more_words));
            last_cell = find_block(unit, in_block);
            const block_map map = maps_of(work, first_unit + (int)k * apart)[last_cell];
            const uint8_t *symbols = at_place(&work, frame_index(), unit.place);
            const uint32_t count = map.cuts.w & 0xFFFF;
            quad.tokens = min_int((int)(count - QUAD * in_block), QUAD);
            quad.size = (int)(map.cuts.w >> 16);
            UNROLL
            for (int i = 0; i < QUAD; i++)
                quad.pairs[i] = symbols[map.byte_of(min_u32(QUAD * in_block + i, count - 1))];
            UNROLL
            for (int i = 0; i < QUAD; i++) {
                const uint32_t meaning = look_up(meanings + quad.pairs[i]);
                quad.pairs[i] = i == 0 || i < quad.tokens ? meaning : 0;
                length += token_raw_bits(quad.pairs[i]);
            }
        }
        const uint32_t at =
            unit.first_bit + sum_before<UNITS>(length, in_unit, space[0], bits_carried);
        if (exists) {
            const auto expand = [&](auto bits_at) {
                UNROLL
                for (uint32_t i = 0, used = 0; i < QUAD; i++) {
                    const uint32_t meaning = quad.pairs[i],
                                   bits = low_bits(bits_at(used), token_raw_bits(meaning));
                    used += token_raw_bits(meaning);
                    advance += token_run(meaning, bits);
                    quad.pairs[i] = token_pair(meaning, bits, advance + i);
                }
            };
            const uint32_t last = at + length - 1, window = peek_raw(unit.raw_words, at, last);
            if (length < 32)
                expand([&](uint32_t used) { return window >> used; });
            else
                expand([&](uint32_t used) {
                    return peek_raw(unit.raw_words, min_u32(at + used, last), last);
                });
            advance += quad.tokens;
        }
        const uint32_t runs = sum_before<UNITS>(advance, in_block, space[1], runs_carried);
        if (exists) {
            const span positions = block_positions(last_cell + 1 - cells_of(quad.size), quad.size);
            UNROLL
            for (int i = 0; i < QUAD; i++)
                quad.pairs[i] += make_pair(positions.begin + runs, 1, 0);
            right &= positions.begin + runs + advance <= (uint32_t)positions.end;
            if (right)
                take((int)k, quad);
        }
    }
    return right;
}

#endif
