/* CUDA C++ for a plain C++ compiler: the keywords, intrinsics and launches that the kernels use.
 * Warp operations always take all 32 lanes. */
#ifndef DCTILE_EMULATION_CUDA_RUNTIME_H
#define DCTILE_EMULATION_CUDA_RUNTIME_H

#include <string.h>

#include "cuda_runtime_api.h"
#include "fibres.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static /* one block runs at a time */

struct alignas(8) uint2 {
    unsigned x, y;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
struct alignas(8) float2 {
    float x, y;
};
struct alignas(16) float4 {
    float x, y, z, w;
};
struct dim3 : uint3 {
    dim3(unsigned width, unsigned height = 1, unsigned depth = 1) : uint3{width, height, depth} {}
};

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) {
    return {x, y, z, w};
}
inline float2 make_float2(float x, float y) {
    return {x, y};
}
inline float4 make_float4(float x, float y, float z, float w) {
    return {x, y, z, w};
}

/* ---- Barriers and exchanges ---- */

inline void __syncthreads() {
    meet_block(0);
}
inline int __syncthreads_count(int value) {
    return meet_block(value);
}
inline int __syncthreads_or(int value) {
    return meet_block(value) > 0;
}
inline void __syncwarp() {
    meet_warp(0);
}
inline void __threadfence() {}
template <typename T> T __ldg(const T *at) {
    return *at;
}
template <typename T> T __ldcg(const T *at) {
    return *at;
}

template <typename T> T value_in_lane(T value, unsigned from) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, &meet_warp(bits)[from % 32], sizeof value);
    return value;
}

template <typename T> T __shfl_sync(unsigned, T value, int from, int width = 32) {
    return value_in_lane(value, threadIdx.x / width * width + (unsigned)from % width);
}

template <typename T> T __shfl_up_sync(unsigned, T value, unsigned by, int width = 32) {
    return value_in_lane(value, threadIdx.x % width >= by ? threadIdx.x - by : threadIdx.x);
}

template <typename T> T __shfl_xor_sync(unsigned, T value, int flip) {
    return value_in_lane(value, threadIdx.x ^ flip);
}

inline unsigned __ballot_sync(unsigned, int value) {
    const uint64_t *votes = meet_warp(value != 0);
    unsigned ballot = 0;
    for (int lane = 0; lane < 32; lane++)
        ballot |= (unsigned)votes[lane] << lane;
    return ballot;
}

inline int __any_sync(unsigned lanes, int value) {
    return __ballot_sync(lanes, value) != 0;
}

/* ---- Arithmetic. Threads are never interrupted, so plain updates are atomic. ---- */

template <typename T> T exchange(T *at, T value) {
    const T old = *at;
    *at = value;
    return old;
}

inline unsigned atomicAdd(unsigned *at, unsigned value) {
    return exchange(at, *at + value);
}
inline unsigned long long atomicAdd(unsigned long long *at, unsigned long long value) {
    return exchange(at, *at + value);
}
inline unsigned long long atomicCAS(unsigned long long *at, unsigned long long expected,
                                    unsigned long long value) {
    const unsigned long long found = *at;
    *at = found == expected ? value : found;
    return found;
}
inline unsigned long long atomicMin(unsigned long long *at, unsigned long long value) {
    return atomicCAS(at, *at, value < *at ? value : *at);
}
inline unsigned atomicOr(unsigned *at, unsigned value) {
    return exchange(at, *at | value);
}
inline unsigned atomicXor(unsigned *at, unsigned value) {
    return exchange(at, *at ^ value);
}
inline unsigned atomicMin(unsigned *at, unsigned value) {
    return exchange(at, value < *at ? value : *at);
}
inline unsigned atomicMax(unsigned *at, unsigned value) {
    return exchange(at, value > *at ? value : *at);
}

inline int __dp4a(int a, int b, int sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (int8_t)(a >> shift) * (int8_t)(b >> shift);
    return sum;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 0xFF) * (b >> shift & 0xFF);
    return sum;
}

inline int __dp2a_lo(int halves, int bytes, int sum) {
    return sum + (int16_t)halves * (int8_t)bytes + (int16_t)(halves >> 16) * (int8_t)(bytes >> 8);
}

inline int __dp2a_hi(int halves, int bytes, int sum) {
    return __dp2a_lo(halves, bytes >> 16, sum);
}

inline unsigned __vminu2(unsigned a, unsigned b) {
    return ((uint16_t)a < (uint16_t)b ? a : b) % 0x10000 | (a < b ? a : b) >> 16 << 16;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (unsigned)(((uint64_t)high << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 0xFF)
                  << 8 * i;
    return result;
}

/* ---- Launches ---- */

enum {
    cudaLaunchAttributeProgrammaticStreamSerialization
};

struct cudaFuncAttributes {
    int ptxVersion;
};

struct cudaLaunchAttribute {
    int id;
    struct {
        int programmaticStreamSerializationAllowed;
    } val;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

template <typename Kernel> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, Kernel) {
    return emulation_outcome(cudaErrorNoKernelImageForDevice);
}

template <typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Arguments...),
                               const Arguments &...arguments) {
    const dim3 grid = config->gridDim;
    const bool valid = grid.x - 1 < INT32_MAX && grid.y - 1 < UINT16_MAX && grid.z - 1 < UINT16_MAX;
    const cudaError_t error = valid ? emulation_launch() : cudaErrorInvalidValue;
    auto body = [&] { kernel(arguments...); };
    if (error == cudaSuccess)
        run_grid(grid, config->blockDim.x, [](void *call) { (*(decltype(body) *)call)(); }, &body);
    return error;
}

#endif
