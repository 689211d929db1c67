/* Before a decode that conceals: where each slice of a frame ends, if bytes have moved. A block
 * owns a frame. Like inflate, it must be safe on any bytes. */
#include "cuda/decode/open.cuh"

#include "core/resync.h"

constexpr int THREADS = 512;

template <bool MIXED>
static __global__ void __launch_bounds__(THREADS)
    resync(ARGUMENT stage_work<MIXED, decode_args> given, TABLE merged) {
    const auto [block, args, none] = find_work(given, merged);
    __shared__ seal_search search;
    slice_table table;
    join_stream();
    if (!find_slices(args, table) || table.version == 1)
        return;
    const sealed_frame frame = {table.frame, table.header_size, table.slices, table.lengths};
    search_seals(&frame, &search);
    FOR_TEAM (slice, table.slices)
        ends_of(&args.batch.space, frame_index())[slice] = search.ends[slice];
}

void dcti_resync(queue *to, const decode_args *args) {
    launch_stage(to, KERNEL(resync), dim3(1, 1, args->batch.frames), THREADS, *args);
}
