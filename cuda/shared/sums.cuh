/* Sums across a warp or a block, and searches among such sums. */
#ifndef DCTILE_CUDA_SHARED_SUMS_CUH
#define DCTILE_CUDA_SHARED_SUMS_CUH

#include "cuda/shared/launch.cuh"

DEVICE uint32_t warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, apart);
    return value;
#endif
}

DEVICE uint32_t warp_xor(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_xor_sync(ALL_LANES, value);
#else
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        value ^= __shfl_xor_sync(ALL_LANES, value, apart);
    return value;
#endif
}

DEVICE uint32_t warp_or(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(ALL_LANES, value);
#else
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        value |= __shfl_xor_sync(ALL_LANES, value, apart);
    return value;
#endif
}

DEVICE uint32_t warp_max(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        value = max_u32(value, __shfl_xor_sync(ALL_LANES, value, apart));
    return value;
#endif
}

DEVICE unsigned long long warp_sum_wide(unsigned long long value) {
    UNROLL
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, apart);
    return value;
}

/* The sum over this lane and those before it, back to lane `first`. */
template <int MOST = WARP> DEVICE uint32_t warp_scan_from(int first, uint32_t value) {
    UNROLL
    for (int apart = 1; apart < MOST; apart *= 2) {
#ifdef __CUDA_ARCH__ /* the shuffle itself says whether there is such a lane */
        asm volatile("{ .reg .u32 other; .reg .pred found;"
                     "shfl.sync.up.b32 other|found, %0, %1, %2, -1; @found add.u32 %0, %0, other; }"
                     : "+r"(value)
                     : "r"(apart), "r"(first));
#else
        const uint32_t other = __shfl_up_sync(ALL_LANES, value, apart);
        value += lane_index() - apart >= first ? other : 0;
#endif
    }
    return value;
}

/* The same, within each run of WIDTH lanes. */
template <int WIDTH = WARP> DEVICE uint32_t warp_scan(uint32_t value) {
    return warp_scan_from<WIDTH>(lane_index() & -WIDTH, value);
}

/* The lanes before this one among those of a ballot. */
DEVICE int rank_in(uint32_t ballot) {
    return count_ones(low_bits(ballot, lane_index()));
}

/* Prefix sums across a block. Each scan is one barrier, since it alternates between two buffers. */
template <int THREADS, int MOST = 1> struct scanner {
    struct storage {
        uint32_t totals[2][MOST][THREADS / WARP];
    };
    storage &shared;
    int turn = 0;

    /* Each value becomes the sum over the threads before this one. A warp that has only zeros and
     * wants no result may be idle. */
    template <int N>
    __device__ __forceinline__ void scan(uint32_t (&values)[N], uint32_t (&totals)[N],
                                         bool idle = false) {
        uint32_t inclusive[N] = {};
        turn ^= 1;
        if (!idle) {
            UNROLL
            for (int i = 0; i < N; i++)
                inclusive[i] = warp_scan(values[i]);
        }
        UNROLL
        for (int i = 0; i < N; i++)
            if (lane_index() == WARP - 1)
                shared.totals[turn][i][warp_index()] = inclusive[i];
        __syncthreads();
        if (idle)
            return;
        UNROLL
        for (int i = 0; i < N; i++) {
            const uint32_t total =
                lane_index() < THREADS / WARP ? shared.totals[turn][i][lane_index()] : 0;
            values[i] =
                inclusive[i] - values[i] + warp_sum(lane_index() < warp_index() ? total : 0);
            totals[i] = warp_sum(total);
        }
    }

    __device__ __forceinline__ uint32_t scan(uint32_t value, uint32_t &total) {
        uint32_t values[1] = {value}, totals[1];
        scan(values, totals);
        total = totals[0];
        return values[0];
    }
};

/* The last of `count` rising values that is at most `wanted`. The first must be. */
template <typename T> DEVICE int last_at_most(const T *values, int count, uint32_t wanted) {
    int found = 0;
    for (int step = 1 << bit_length(count - 1) >> 1; step > 0; step /= 2)
        if (found + step < count && values[found + step] <= wanted)
            found += step;
    return found;
}

/* The same, for a count that is a power of two. */
template <int COUNT, typename T> DEVICE int last_at_most(const T *values, uint32_t wanted) {
    const T *found = values;
    UNROLL
    for (int step = COUNT / 2; step > 0; step /= 2)
        found += found[step] <= wanted ? step : 0;
    return (int)(found - values);
}

#endif
