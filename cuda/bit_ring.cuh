/* A block of threads writing one string of bits.
 *
 * In each round the threads claim places, put their bits into a ring in shared memory, and flush
 * the words that are complete. A round must fit the ring with a word to spare. */
#ifndef DCTILE_CUDA_BIT_RING_CUH
#define DCTILE_CUDA_BIT_RING_CUH

#include "cuda/kernel.cuh"

/* Into words that began as 0. `mask` wraps the word's index. */
DEVICE void or_bits(uint32_t *words, uint32_t mask, uint32_t at, bit_string string) {
    const uint32_t spill = (uint32_t)((uint64_t)string.bits << at % 32 >> 32);
    if (string.bits)
        atomicOr(&words[at / 32 & mask], string.bits << at % 32);
    if (spill)
        atomicOr(&words[(at / 32 + 1) & mask], spill);
}

template <int WORDS> struct bit_ring {
    uint32_t (&ring)[WORDS];
    uint32_t *out;
    uint32_t bits = 0, flushed = 0;

    /* The barrier of the first claim makes this visible. */
    __device__ __forceinline__ void clear() {
        FOR_TEAM (i, WORDS)
            ring[i] = 0;
    }

    /* Where this thread's `length` bits go. */
    template <typename Scanner>
    __device__ __forceinline__ uint32_t claim(Scanner &sums, uint32_t length) {
        uint32_t total;
        const uint32_t at = bits + sums.scan(length, total);
        bits += total;
        return at;
    }

    /* Strings of up to 32 bits, one after another from `at`. */
    template <int N>
    __device__ __forceinline__ void put(uint32_t at, const bit_string (&strings)[N]) {
        uint32_t word = at / 32, used = at % 32, pending = 0;
        UNROLL
        for (int i = 0; i < N; i++) {
            const uint64_t shifted = (uint64_t)strings[i].bits << used;
            pending |= (uint32_t)shifted;
            used += strings[i].length;
            if (used >= 32) {
                atomicOr(&ring[word++ % WORDS], pending);
                pending = (uint32_t)(shifted >> 32);
                used -= 32;
            }
        }
        if (pending)
            atomicOr(&ring[word % WORDS], pending);
    }

    /* The last flush takes the unfinished word too. */
    __device__ __forceinline__ void flush(bool last = false) {
        const uint32_t end = (bits + (last ? 31 : 0)) / 32;
        __syncthreads();
        for (uint32_t word = flushed + threadIdx.x; word < end; word += blockDim.x) {
            out[word] = ring[word % WORDS];
            ring[word % WORDS] = 0;
        }
        flushed = end;
    }

    /* A whole round in which each thread has one string. */
    template <typename Scanner>
    __device__ __forceinline__ void append(Scanner &sums, bit_string string) {
        const bit_string strings[1] = {string};
        put(claim(sums, string.length), strings);
        flush();
    }
};

#endif
