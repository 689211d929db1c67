/* TEAM code that works on rows of 32: a warp takes a row, and each of its lanes a column. Without a
 * GPU these are plain loops, which the compiler may vectorise. */
#ifndef DCTILE_BASE_WARPS_H
#define DCTILE_BASE_WARPS_H

#include "base/portable.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the counters are declared here
#ifdef DCTILE_KERNEL /* which has included cuda/shared/sums.cuh */

/* Deals 0 to count - 1 out to the team's warps. */
#define EACH_WARP(i, count)                                                                        \
    NO_UNROLL                                                                                      \
    for (int i = warp_index(); i < (int)(count); i += TEAM_SIZE / WARP)
/* Within that, deals 0 to 31 out to a warp's lanes, or any other count. */
#define EACH_COLUMN(x) for (int x = lane_index(), once = 1; once; once = 0)
#define EACH_LANE(i, count)                                                                        \
    NO_UNROLL                                                                                      \
    for (int i = lane_index(); i < (int)(count); i += WARP)
#define IS_FIRST_LANE (lane_index() == 0)
#define WARP_SYNC() __syncwarp()
/* What such loops have gathered, from all the lanes. */
#define WARP_SUM(value) ((int)warp_sum((uint32_t)(value)))
#define WARP_MAX(value) warp_max(value)
#define WARP_OR(value) warp_or(value)
/* These return what was there. The last stores only over a 0. */
#define TEAM_ADD(word, value) atomicAdd(word, value)
#define TEAM_CLAIM(word, value) atomicCAS(word, 0ULL, value)

#else

#define EACH_WARP(i, count) for (int i = 0; i < (int)(count); i++)
#define EACH_COLUMN(x) for (int x = 0; x < 32; x++)
#define EACH_LANE(i, count) for (int i = 0; i < (int)(count); i++)
#define IS_FIRST_LANE true
#define WARP_SYNC() ((void)0)
#define WARP_SUM(value) (value)
#define WARP_MAX(value) (value)
#define WARP_OR(value) (value)

static inline uint32_t TEAM_ADD(uint32_t *word, uint32_t value) {
    return (*word += value) - value;
}

static inline unsigned long long TEAM_CLAIM(unsigned long long *word, unsigned long long value) {
    const unsigned long long found = *word;
    *word = found ? found : value;
    return found;
}

#endif
// NOLINTEND(bugprone-macro-parentheses)

#endif
