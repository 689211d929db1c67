/* A block of threads writing one string of bits.
 *
 * In each round the threads claim places, put their bits into a ring in shared memory, and flush
 * the words that are complete. A round must fit the ring with a word to spare. */
#ifndef DCTILE_CUDA_ENCODE_BIT_RING_CUH
#define DCTILE_CUDA_ENCODE_BIT_RING_CUH

#include "cuda/shared/sums.cuh"

/* Into words that began as 0. `mask` wraps the word's index. */
DEVICE void or_bits(uint32_t *words, uint32_t mask, uint32_t at, bit_string string) {
    const uint32_t spill = (uint32_t)((uint64_t)string.bits << at % 32 >> 32);
    if (string.bits)
        atomicOr(&words[at / 32 & mask], string.bits << at % 32);
    if (spill)
        atomicOr(&words[(at / 32 + 1) & mask], spill);
}

template <int WORDS> struct bit_ring {
    uint32_t (&ring)[WORDS]; /* aligned to 16 bytes */
    uint32_t *out;
    uint32_t bits = 0, flushed = 0;

    /* The barrier of the first claim makes this visible. */
    __device__ __forceinline__ void clear() {
        FOR_TEAM (i, WORDS / 4)
            ((uint4 *)ring)[i] = make_uint4(0, 0, 0, 0);
    }

    /* Where this thread's `length` bits go. */
    template <typename Scanner>
    __device__ __forceinline__ uint32_t claim(Scanner &sums, uint32_t length) {
        uint32_t total;
        const uint32_t at = bits + sums.scan(length, total);
        bits += total;
        return at;
    }

    /* A string of up to 32 bits, or several one after another. */
    __device__ __forceinline__ void put(uint32_t at, bit_string string) {
        or_bits(ring, WORDS - 1, at, string);
    }

    template <int N>
    __device__ __forceinline__ void put(uint32_t at, const bit_string (&strings)[N]) {
        UNROLL
        for (int i = 0; i < N; at += strings[i++].length)
            put(at, strings[i]);
    }

    /* Up to 64 bits. */
    __device__ __forceinline__ void put_wide(uint32_t at, uint64_t string) {
        const uint64_t low = string << at % 32;
        const uint32_t high = (uint32_t)(string >> 32 << at % 32 >> 32);
        atomicOr(&ring[at / 32 % WORDS], (uint32_t)low);
        atomicOr(&ring[(at / 32 + 1) % WORDS], (uint32_t)(low >> 32));
        if (high)
            atomicOr(&ring[(at / 32 + 2) % WORDS], high);
    }

    /* The last flush takes the unfinished word too. */
    __device__ __forceinline__ void flush(bool last = false) {
        const uint32_t end = (bits + (last ? 31 : 0)) / 32;
        __syncthreads();
        NO_UNROLL
        for (uint32_t word = flushed + threadIdx.x; word < end; word += blockDim.x) {
            out[word] = ring[word % WORDS];
            ring[word % WORDS] = 0;
        }
        flushed = end;
    }

    /* A whole round in which each thread has one string. */
    template <typename Scanner>
    __device__ __forceinline__ void append(Scanner &sums, bit_string string) {
        put(claim(sums, string.length), string);
        flush();
    }
};

#endif
