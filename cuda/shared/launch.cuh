/* Launching a stage, and how a block finds its work.
 *
 * A stage's kernel is built twice. For frames that are alike its arguments are the launch's own,
 * which are the fastest to read, and the grid's last axis counts the frames. For MIXED frames they
 * lie in the table that merge.h describes, and every block sees its frame as the only one. */
#ifndef DCTILE_CUDA_SHARED_LAUNCH_CUH
#define DCTILE_CUDA_SHARED_LAUNCH_CUH

#include "cuda/shared/kernel.cuh"

/* What a kernel uses in place of blockIdx and gridDim. */
struct block_place {
    uint32_t x, y;
    uint32_t columns, rows;
};

struct no_details {};

/* A kernel's two parameters are an ARGUMENT of this type, and a TABLE. */
template <bool MIXED, typename Args, typename Details = no_details> struct stage_work {
    Args args;
    Details details;
};
template <typename Args, typename Details> struct stage_work<true, Args, Details> : merged_work {};

/* No kernel writes to it, so the compiler may keep what it has read there. */
#define TABLE const uint8_t *__restrict__

template <typename Args, typename Details> struct own_work {
    block_place block;
    const Args &args;
    const Details &details;
};

/* All threads of the block call this, and may do so before join_stream(). */
template <typename Args, typename Details>
DEVICE own_work<Args, Details> find_work(const stage_work<false, Args, Details> &given,
                                         const uint8_t *) {
    return {{blockIdx.x, blockIdx.y, gridDim.x, gridDim.y}, given.args, given.details};
}

template <typename Args, typename Details>
DEVICE own_work<Args, Details> find_work(const stage_work<true, Args, Details> &given,
                                         const uint8_t *table) {
    const launch_index *index = (const launch_index *)(table + given.index);
    /* Each round, the lanes look at 32 evenly spaced frames: five bits of the frame's number. */
    uint32_t frame = 0;
    NO_UNROLL
    for (int shift = (bit_length(given.count) - 1) / 5 * 5; shift >= 0; shift -= 5) {
        const uint32_t i = frame + (lane_index() << shift);
        const bool begun = i < given.count && index[i].first_block <= blockIdx.x;
        frame += (count_ones(__ballot_sync(ALL_LANES, begun)) - 1) << shift;
    }
    const frame_launch &own = *(const frame_launch *)(table + index[frame].launch);
    const uint32_t block = blockIdx.x - index[frame].first_block;
    return {{block % own.columns, block / own.columns, own.columns, own.rows},
            *(const Args *)(table + own.args),
            *(const Details *)(&own + 1)};
}

template <typename Args, typename Details> struct stage_kernel {
    void (*alike)(stage_work<false, Args, Details>, const uint8_t *);
    void (*mixed)(stage_work<true, Args, Details>, const uint8_t *);
};

template <typename Args, typename Details>
static void start_merged(queue *to, const merged_launch *merged, const uint8_t *table) {
    launch(to, (decltype(stage_kernel<Args, Details>::mixed))merged->kernel,
           dim3((uint32_t)merged->blocks), merged->threads,
           stage_work<true, Args, Details>{merged->work}, table);
}

template <typename Args, typename Details>
static stage_kernel<Args, Details>
pair_kernels(void (*alike)(stage_work<false, Args, Details>, const uint8_t *),
             void (*mixed)(stage_work<true, Args, Details>, const uint8_t *)) {
    return {alike, mixed};
}

/* Both builds of a kernel, given any of its template's arguments after MIXED. */
#define KERNEL(name, ...) pair_kernels(name<false, ##__VA_ARGS__>, name<true, ##__VA_ARGS__>)

template <typename Args, typename Details>
static void launch_stage(queue *to, stage_kernel<Args, Details> kernel, dim3 grid, int threads,
                         const Args &args, const Details &details = {}) {
    static_assert(sizeof details <= MAX_DETAIL_BYTES || sizeof args <= sizeof(workspace),
                  "a table has room for them");
    const uint8_t *no_table = nullptr;
    merged_launch like = {};
    like.kernel = (const void *)kernel.mixed;
    like.start = start_merged<Args, Details>;
    like.threads = threads;
    if (!to->merges)
        launch(to, kernel.alike, grid, threads, stage_work<false, Args, Details>{args, details},
               no_table);
    else if (to->loads_only)
        like.start(to, &like, no_table);
    else
        dcti_merge(to->merges, &like, {grid.x, grid.y, 0, 0}, &args, sizeof args, &details,
                   sizeof details);
}

#endif
