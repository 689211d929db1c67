/* How the thread blocks of a slice share its sections.
 *
 * One section may be a hundred times the size of another, and a stage takes as long as its slowest
 * block. So sections are cut into parts of one size, and each part is a job for one
 * block. Every warp works the list out for itself, with lane i standing for section i. */
#ifndef DCTILE_CUDA_SHARED_JOBS_CUH
#define DCTILE_CUDA_SHARED_JOBS_CUH

#include "cuda/shared/sums.cuh"

/* The jobs to allow a slice beyond one for each section. They are as many as photographs need for
 * parts of the least size, if the device can run so many at once. */
static inline int spare_jobs(const queue &to, const batch_args &batch, int sections, int most) {
    constexpr int UNITS_PER_JOB = 32, BLOCKS_PER_PROCESSOR = 4, FEWEST = 4;
    const int rows = usual_slice_rows(&batch.grid.shape);
    const int slices = slice_count(&batch.grid.shape, rows) * batch.frames;
    const int resident = to.processors * BLOCKS_PER_PROCESSOR / max_int(slices, 1) - sections;
    return min_int(min_int(slice_units(&batch.grid, rows, 0) / UNITS_PER_JOB, most - sections),
                   max_int(resident, FEWEST));
}

static inline int inflating_jobs(const queue &to, const batch_args &batch) {
    return CRC_PARTS + MAX_STREAMS + spare_jobs(to, batch, CRC_PARTS + MAX_STREAMS, MAX_JOBS);
}

/* How large to make the parts that sections are cut into: a multiple of `least`, for which there
 * are at most `spare` more parts than sections. Each lane gives its section's size.
 */
DEVICE uint32_t part_size(uint32_t size, uint32_t least, uint32_t spare) {
    return (warp_sum(size) / least / (spare + 1) + 1) * least;
}

struct job_list {
    uint32_t part_size;
    uint32_t first, parts; /* of this lane's section; an empty one has no part */
};

DEVICE job_list list_jobs(uint32_t size, uint32_t part_size) {
    const uint32_t parts = divide_up(size, part_size);
    return {part_size, warp_scan<16>(parts) - parts, parts};
}
static_assert(MAX_SECTIONS < 16, "half a warp lists the jobs");

struct job {
    int section; /* MAX_SECTIONS or more if the block has nothing to do */
    uint32_t part, parts;
    uint32_t size, begin, end; /* of the section, and the part's span of that */
};

/* A section has one short part, which comes last unless `short_first` is set. */
DEVICE job find_job(const job_list &list, uint32_t size, uint32_t index, bool short_first = false) {
    job found;
    found.section = count_ones(__ballot_sync(ALL_LANES, list.first + list.parts <= index) & 0x7FFF);
    found.part = index - __shfl_sync(ALL_LANES, list.first, found.section);
    found.parts = __shfl_sync(ALL_LANES, list.parts, found.section);
    found.size = __shfl_sync(ALL_LANES, size, found.section);
    const int begin = (int)(found.part * list.part_size -
                            (short_first ? found.parts * list.part_size - found.size : 0));
    found.begin = max_int(begin, 0);
    found.end = min_u32(begin + list.part_size, found.size);
    return found;
}

#endif
