/* A block's share of a CRC-32. */
#ifndef DCTILE_CUDA_SHARED_CRC_CUH
#define DCTILE_CUDA_SHARED_CRC_CUH

#include "cuda/shared/sums.cuh"

struct crc_space {
    crc_steps steps;
    uint32_t warps[CRC_THREADS / WARP];
};

/* Some bytes of a message, as the aligned vectors that they touch. */
struct word_range {
    uint32_t *words;
    int lead; /* bytes of the first vector that come before */
    int bytes;
    int after; /* bytes from their end to the message's */

    __device__ __forceinline__ int vectors() const {
        return bytes ? (int)divide_up(lead + bytes, CRC_VECTOR_BYTES) : 0;
    }
    /* Which bytes of the vector that begins with word i belong to the range. */
    __device__ __forceinline__ span bytes_of(int i) const {
        return {max_int(lead - 4 * i, 0), min_int(lead + bytes - 4 * i, CRC_VECTOR_BYTES)};
    }
    __device__ __forceinline__ bool covers(int i) const {
        return span_length(bytes_of(i)) == CRC_VECTOR_BYTES;
    }
    /* The bits of word i that are in the range. */
    __device__ __forceinline__ uint32_t mask(int i) const {
        const auto below = [&](int byte) {
            return (uint32_t)(((uint64_t)1 << 8 * clamp_int(byte - 4 * i, 0, 4)) - 1);
        };
        return below(lead + bytes) & ~below(lead);
    }
};

DEVICE word_range make_range(const uint8_t *data, uint32_t bytes, uint32_t after) {
    const int lead = (int)((uintptr_t)data % CRC_VECTOR_BYTES);
    return {(uint32_t *)(data - lead), lead, (int)bytes, (int)after};
}

using crc_words = uint32_t[CRC_WORDS];

DEVICE uint32_t crc_step(const uint32_t (&table)[4][256], uint32_t sum) {
    return table[0][sum & 0xFF] ^ table[1][sum >> 8 & 0xFF] ^ table[2][sum >> 16 & 0xFF] ^
           table[3][sum >> 24];
}

/* What part `part` of `parts` of a range adds to the CRC; thread 0 gets it. fetch(i, words) gives
 * the vector that begins with word i, and may give anything outside the range. A barrier comes
 * before the first call. */
template <typename Fetch>
DEVICE uint32_t crc_share(const crc_tables &powers, crc_space &space, const word_range &range,
                          int part, int parts, Fetch fetch) {
    constexpr int ROUND = CRC_THREADS * CRC_WORDS;
    const int share = CRC_WORDS * (int)divide_up(range.vectors(), parts);
    const int first = part * share, end = min_int(first + share, CRC_WORDS * range.vectors());
    if (first >= end)
        return 0;
    const uint32_t power = powers.threads[threadIdx.x];
    UNROLL
    for (size_t i = 0; i < sizeof space.steps / 16; i += CRC_THREADS)
        ((uint4 *)&space.steps)[i + threadIdx.x] = ((const uint4 *)&powers.steps)[i + threadIdx.x];
    __syncthreads();
    /* The last round ends with the part, and thread t has the t-th vector from its end. */
    const int last = end - CRC_WORDS * (1 + (int)threadIdx.x);
    crc_words sums = {};
    NO_UNROLL
    for (int i = last - (end - 1 - first) / ROUND * ROUND; i <= last; i += ROUND) {
        if (i < first)
            continue;
        crc_words words;
        fetch(i, words);
        if (!range.covers(i)) {
            UNROLL
            for (int k = 0; k < CRC_WORDS; k++)
                words[k] &= range.mask(i + k);
        }
        UNROLL
        for (int k = 0; k < CRC_WORDS; k++)
            sums[k] = crc_step(space.steps.round, sums[k]) ^ words[k];
    }
    uint32_t sum = sums[0];
    if (warp_index() * WARP * CRC_WORDS < end - first) {
        UNROLL
        for (int k = 1; k < CRC_WORDS; k++)
            sum = crc_step(space.steps.word, sum) ^ sums[k];
        sum = warp_xor(crc_multiply(sum, power));
    }
    if (lane_index() == 0)
        space.warps[warp_index()] = sum;
    __syncthreads();
    if (warp_index() != 0)
        return 0;
    sum = warp_xor(lane_index() < CRC_THREADS / WARP ? space.warps[lane_index()] : 0);
    return crc_shift(&powers, sum, range.lead + range.bytes + range.after - 4 * end);
}

/* The same, for bytes that end with their CRC. The shares add up to 0 if that is right. */
DEVICE uint32_t seal_share(const crc_tables &powers, crc_space &space, const uint8_t *data,
                           uint32_t size, int part, int parts) {
    const word_range range = make_range(data, size - CRC_BYTES, 0);
    const uint32_t sum = crc_share(powers, space, range, part, parts, [&](int i, crc_words &words) {
        if (range.covers(i)) {
            const uint4 vector = *(const uint4 *)&range.words[i];
            words[0] = vector.x, words[1] = vector.y, words[2] = vector.z, words[3] = vector.w;
        } else {
            UNROLL
            for (int k = 0; k < CRC_WORDS; k++)
                words[k] = range.mask(i + k) ? range.words[i + k] : 0;
        }
    });
    if (part != parts - 1 || threadIdx.x != 0)
        return sum;
    return sum ^ crc_constant(&powers, range.bytes) ^
           (uint32_t)get_field(data + range.bytes, CRC_BYTES);
}

#endif
