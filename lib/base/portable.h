/* What lets one source compile as C for the CPU and as C++ for the GPU.
 *
 * Everything in core/ and format/ that both need is a SHARED function. Floats are IEEE binary32,
 * each operation rounds on its own, and only fmaf() fuses: the build turns contraction off.
 *
 * A TEAM function is run by all members of a team together: a thread block in a kernel, where
 * DCTILE_KERNEL is defined, and a single thread elsewhere. */
#ifndef DCTILE_BASE_PORTABLE_H
#define DCTILE_BASE_PORTABLE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SHARED static __host__ __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#elif defined(DCTILE_KERNEL) /* emulated, where compile time matters more than speed */
#define SHARED static inline
#define UNROLL
#define NO_UNROLL
#else
#define SHARED static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 36") /* the longest such loop is the filter's */
#define NO_UNROLL
#endif

/* Before a loop that indexes a thread's own arrays, which on a GPU must then lie in registers. */
#ifdef __CUDACC__
#define IN_REGISTERS UNROLL
#else
#define IN_REGISTERS
#endif

#ifdef DCTILE_KERNEL
#define TEAM static __device__ __forceinline__
#define TEAM_RANK ((int)(threadIdx.x % 1024)) /* the range is for static analysers */
#define TEAM_SIZE ((int)blockDim.x)
#define TEAM_SHARE(count) 1 /* of work that has no more items than a block has threads */
#define TEAM_SYNC() __syncthreads()
#define TEAM_OR(word, bits) atomicOr(word, bits)
#else
#define TEAM static inline
#define TEAM_RANK 0
#define TEAM_SIZE 1
#define TEAM_SHARE(count) (count)
#define TEAM_SYNC() ((void)0)
#define TEAM_OR(word, bits) (*(word) |= (bits))
#endif
/* Deals 0 to count - 1 out to the team. A block's loops are too short to gain by unrolling. */
// NOLINTBEGIN(bugprone-macro-parentheses): i is declared here
#define FOR_TEAM(i, count)                                                                         \
    NO_UNROLL                                                                                      \
    for (int i = TEAM_RANK; i < (int)(count); i += TEAM_SIZE)
// NOLINTEND(bugprone-macro-parentheses)

SHARED int min_int(int a, int b) {
    return a < b ? a : b;
}
SHARED int max_int(int a, int b) {
    return a > b ? a : b;
}
SHARED int clamp_int(int x, int low, int high) {
    return min_int(max_int(x, low), high);
}
SHARED int abs_int(int x) {
    return x < 0 ? -x : x;
}
SHARED uint32_t min_u32(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}
SHARED uint32_t max_u32(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}
SHARED uint32_t divide_up(uint32_t x, uint32_t by) {
    return (x + by - 1) / by;
}
SHARED size_t round_up(size_t x, size_t to) {
    return (x + to - 1) / to * to;
}
/* The low `count` bits of x, for a count below 32. */
SHARED uint32_t low_bits(uint32_t x, uint32_t count) {
    return x & ((1U << count) - 1);
}

/* The bits needed to write x: 0 for 0. */
SHARED int bit_length(uint32_t x) {
#ifdef __CUDA_ARCH__
    return 32 - __clz((int)x);
#else
    return x ? 32 - __builtin_clz(x) : 0;
#endif
}

SHARED int count_ones(uint32_t x) {
#ifdef __CUDA_ARCH__
    return __popc(x);
#else
    return __builtin_popcount(x);
#endif
}

/* The low `count` bits of x in reverse order, for a count of 1 to 16. */
SHARED uint32_t reverse_bits(uint32_t x, int count) {
#ifdef __CUDA_ARCH__
    return __brev(x) >> (32 - count);
#else
    x = (x & 0x5555) << 1 | (x >> 1 & 0x5555);
    x = (x & 0x3333) << 2 | (x >> 2 & 0x3333);
    x = (x & 0x0F0F) << 4 | (x >> 4 & 0x0F0F);
    return ((x & 0xFF) << 8 | x >> 8) >> (16 - count);
#endif
}

SHARED float float_of_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

SHARED uint32_t bits_of_float(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* a * b + c where it makes no difference whether that is fused, which can be dear in WebAssembly.
 */
SHARED float loose_fma(float a, float b, float c) {
#ifdef __wasm__
    return a * b + c;
#else
    return fmaf(a, b, c);
#endif
}

/* Little-endian fields of 1 to 8 bytes. */
SHARED uint64_t get_field(const uint8_t *at, int bytes) {
    uint64_t value = 0;
    for (int i = 0; i < bytes; i++)
        value |= (uint64_t)at[i] << 8 * i;
    return value;
}

SHARED void put_field(uint8_t *at, int bytes, uint64_t value) {
    for (int i = 0; i < bytes; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

#endif
