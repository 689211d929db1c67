/* What every kernel uses: starting it, indices and hints for loads. It comes before any other
 * header. */
#ifndef DCTILE_CUDA_SHARED_KERNEL_CUH
#define DCTILE_CUDA_SHARED_KERNEL_CUH

#define DCTILE_KERNEL
#include <cuda_runtime.h>

#include "cuda/shared/stages.h"

#define DEVICE static __device__ __forceinline__
/* For what few frames need. Inlined, parts of it would be hoisted onto the way of all the others.
 */
#define ASIDE static __device__ __noinline__
/* A kernel's argument, which it may then index and point into without a copy. */
#define ARGUMENT const __grid_constant__

/* A kernel's threads, and the blocks that should share a processor. Only the data-centre GPUs hold
 * as many as the kernels ask for. */
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define RESIDENT(threads, blocks) __launch_bounds__(threads, blocks)
#else
#define RESIDENT(threads, blocks)                                                                  \
    __launch_bounds__(threads, (threads) > 64 ? 1024 / (threads) * 3 / 4 : 16)
#endif

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xFFFFFFFF;
/* Marks a word that one block has written for later blocks of the same kernel, which wait for it.
 */
constexpr uint32_t PUBLISHED = 1U << 31;

template <typename... Arguments>
static void launch(queue *to, void (*kernel)(Arguments...), dim3 grid, int threads,
                   const Arguments &...arguments) {
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {grid, dim3(threads), 0, to->stream, &overlap, to->overlaps};
    if (to->error == cudaSuccess && to->loads_only) {
        /* A device may be running code that was built for an older one, which does not wait. */
        cudaFuncAttributes loaded = {};
        to->error = cudaFuncGetAttributes(&loaded, kernel);
        to->overlaps = loaded.ptxVersion >= 90;
    } else if (to->error == cudaSuccess) {
        to->error = cudaLaunchKernelEx(&config, kernel, arguments...);
    }
}

/* Waits for the work before this kernel in the stream. */
DEVICE void await_stream() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
}

/* Once every block has called this or ended, the next kernel's blocks may take their places. That
 * hides the gap between launches. */
DEVICE void admit_next() {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/* Every block calls this, and until then touches only arguments, constant tables and shared memory.
 * But a stage that most frames do not need may look at what was written before the last stage's
 * admit_next(), and end at once. Its first block must still join, so that the stream keeps its
 * order. */
DEVICE void join_stream() {
    await_stream();
    admit_next();
}

DEVICE int lane_index() {
    return (int)(threadIdx.x % WARP);
}
DEVICE int warp_index() {
    return (int)(threadIdx.x / WARP);
}
DEVICE int frame_index() {
    return (int)blockIdx.z;
}

/* A struct of 16 bytes in one load. The compiler would fetch each member on its own. */
template <typename T> DEVICE T load_whole(const T *from) {
    static_assert(sizeof(T) == 16 && alignof(T) == 16, "it is one vector");
    const uint4 word = *(const uint4 *)from;
    T value;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* One of 4 or 8 bytes from a table, which should stay in the L1 cache while data streams through.
 */
template <typename T> DEVICE T look_up(const T *from) {
    T value;
#ifdef __CUDA_ARCH__
    uint64_t word = 0;
    if (sizeof(T) == 8)
        asm("ld.global.nc.L1::evict_last.b64 %0, [%1];" : "=l"(word) : "l"(from));
    else
        asm("ld.global.nc.L1::evict_last.u32 %0, [%1];" : "=l"(word) : "l"(from));
    memcpy(&value, &word, sizeof value);
#else
    value = *from;
#endif
    return value;
}

/* Starts a line on its way into the L2 cache. */
DEVICE void prefetch([[maybe_unused]] const void *address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/* The same, into this processor's L1 cache. Lanes take turns at it, so few should ask. */
DEVICE void prefetch_near([[maybe_unused]] const void *address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

/* Division by a constant of up to 2^11, of numbers below 2^23. */
struct divider {
    uint64_t reciprocal;
    uint32_t by;

    __device__ __forceinline__ int quotient(uint32_t x) const {
        return (int)(x * reciprocal >> 40);
    }
};

static inline divider make_divider(int by) {
    return {((uint64_t)1 << 40) / max_int(by, 1) + 1, (uint32_t)by};
}

#endif
