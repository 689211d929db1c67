/* A block's share of a CRC-32. */
#ifndef DCTILE_CUDA_CRC_CUH
#define DCTILE_CUDA_CRC_CUH

#include "cuda/kernel.cuh"

struct crc_space {
    uint32_t stride[4][256];
    uint32_t warps[CRC_THREADS / WARP];
};

/* Some bytes of a message, as the aligned words that they touch. */
struct word_range {
    uint32_t *words;
    int lead; /* bytes of the first word that come before */
    int bytes;
    int after; /* bytes from their end to the message's */

    __device__ __forceinline__ int count() const {
        return bytes ? (lead + bytes + 3) / 4 : 0;
    }

    /* The bits of word i that are in the range. */
    __device__ __forceinline__ uint32_t mask(int i) const {
        const int past = 4 * (i + 1) - lead - bytes;
        return UINT32_MAX << (i == 0 ? 8 * lead : 0) & UINT32_MAX >> 8 * max_int(past, 0);
    }
};

DEVICE word_range make_range(const uint8_t *data, uint32_t bytes, uint32_t after) {
    const int lead = (int)((uintptr_t)data % 4);
    return {(uint32_t *)(data - lead), lead, (int)bytes, (int)after};
}

/* What part `part` of `parts` of a range adds to the CRC; thread 0 gets it. word_at(i) gives word
 * i, with anything outside the range, and is called once for each word of the part. */
template <typename Source>
DEVICE uint32_t crc_share(const crc_tables &powers, crc_space &space, const word_range &range,
                          int part, int parts, Source word_at) {
    const int share = (range.count() + parts - 1) / parts;
    const int first = part * share, end = min_int(first + share, range.count());
    if (first >= end)
        return 0;
    __syncthreads();
    UNROLL
    for (int i = (int)threadIdx.x, round = 0; round < 4 * 256 / CRC_THREADS;
         round++, i += CRC_THREADS)
        if (end - first > CRC_THREADS)
            space.stride[i / 256][i % 256] = powers.stride[i / 256][i % 256];
    const uint32_t power = powers.words[threadIdx.x];
    /* Thread t ends on the word t before the last. */
    int i = end - 1 - (int)threadIdx.x - (end - 1 - first) / CRC_THREADS * CRC_THREADS;
    uint32_t sum = i >= first ? word_at(i) & range.mask(i) : 0;
    __syncthreads();
#pragma unroll 4
    for (i += CRC_THREADS; i < end - (int)threadIdx.x; i += CRC_THREADS)
        sum = space.stride[0][sum & 0xFF] ^ space.stride[1][sum >> 8 & 0xFF] ^
              space.stride[2][sum >> 16 & 0xFF] ^ space.stride[3][sum >> 24] ^
              (word_at(i) & range.mask(i));
    if (warp_index() * WARP < end - first)
        sum = warp_xor(crc_multiply(sum, power));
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
    const uint32_t sum =
        crc_share(powers, space, range, part, parts, [&](int i) { return range.words[i]; });
    if (part != parts - 1 || threadIdx.x != 0)
        return sum;
    return sum ^ crc_constant(&powers, range.bytes) ^
           (uint32_t)get_field(data + range.bytes, CRC_BYTES);
}

#endif
