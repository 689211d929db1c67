/* Adler-32 of a stream whose symbols are shared among threads, and among blocks. */
#ifndef DCTILE_CUDA_SHARED_ADLER_CUH
#define DCTILE_CUDA_SHARED_ADLER_CUH

#include "cuda/shared/sums.cuh"

/* One thread's share of the two sums that adler_from_sums() takes. */
struct adler_share {
    uint32_t sum = 0;
    uint64_t weighted = 0;

    /* Sixteen symbols, of which the first is `remaining` from the end. Any past the end are 0. */
    __device__ __forceinline__ void add(const uint32_t (&words)[4], uint32_t remaining) {
        uint32_t plain = 0, ramp = 0;
        UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            plain = __dp4a(words[i], 0x01010101U, plain);
            ramp = __dp4a(words[i], 0x03020100U + 0x04040404U * i, ramp);
        }
        sum += plain;
        weighted += (uint64_t)plain * remaining - ramp;
    }

    /* The whole block's share. One barrier. */
    template <typename Scanner> __device__ __forceinline__ adler_sums finish(Scanner &sums) const {
        uint32_t values[2] = {sum % ADLER_MODULUS, (uint32_t)(weighted % ADLER_MODULUS)}, totals[2];
        sums.scan(values, totals);
        return {totals[0], totals[1]};
    }
};

DEVICE uint32_t big_endian(uint32_t word) {
    return __byte_perm(word, 0, 0x0123);
}

#endif
