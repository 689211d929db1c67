/* The memory of calls on frames that differ, and the way of their tables to the device.
 *
 * The device has one table, since a mixer's calls are ordered. The host has one for each call that
 * the stream has yet to begin, and reuses them in turn. A graph may be replayed at any time, so a
 * captured call gets one of its own. */
#include "cuda/host/mixed.h"

enum {
    LINE_BYTES = 128 /* what follows a table begins on a cache line */
};

static void free_captured(cuda_mixer *mixer) {
    while (mixer->captured) {
        void *table = mixer->captured;
        mixer->captured = *(void **)table;
        cudaFreeHost(table);
    }
}

cudaError_t dcti_reserve_mixer(cuda_mixer *mixer, mixed_room room, int slots) {
    free_captured(mixer);
    mixer->table_bytes = round_up(room.table, LINE_BYTES);
    mixer->slots = slots;
    mixer->next = 0;
    cudaError_t error = dcti_cuda_reserve(&mixer->memory, mixer->table_bytes + room.space);
    if (error == cudaSuccess)
        error = dcti_cuda_reserve_pinned(&mixer->tables, (size_t)slots * mixer->table_bytes);
    for (int i = 0; i < slots && error == cudaSuccess; i++)
        if (!mixer->copied[i])
            error = cudaEventCreateWithFlags(&mixer->copied[i], cudaEventDisableTiming);
    return error;
}

void dcti_free_mixer(cuda_mixer *mixer) {
    free_captured(mixer);
    cudaFree(mixer->memory.data);
    cudaFreeHost(mixer->tables.data);
    for (int i = 0; i < TABLE_SLOTS && mixer->copied[i]; i++)
        cudaEventDestroy(mixer->copied[i]);
}

static cudaError_t take_table(mixing *mix, uint8_t **table) {
    cuda_mixer *mixer = mix->mixer;
    enum cudaStreamCaptureStatus capture;
    cudaError_t error = cudaStreamIsCapturing(mix->to.stream, &capture);
    if (error != cudaSuccess)
        return error;
    if (capture == cudaStreamCaptureStatusNone) {
        mix->copied = mixer->copied[mixer->next];
        *table = mixer->tables.data + (size_t)mixer->next * mixer->table_bytes;
        mixer->next = (mixer->next + 1) % mixer->slots;
        return cudaEventSynchronize(mix->copied);
    }
    void *own = NULL;
    error = cudaMallocHost(&own, LINE_BYTES + mixer->table_bytes);
    if (error == cudaSuccess) {
        *(void **)own = mixer->captured;
        mixer->captured = own;
        *table = (uint8_t *)own + LINE_BYTES;
    }
    return error;
}

mixing dcti_begin_mixing(cuda_context *cuda, cuda_mixer *mixer, void *stream, uint64_t units) {
    mixing mix = {.cuda = cuda, .mixer = mixer, .to = cuda->launches, .units = units};
    uint8_t *table = NULL;
    mix.to.stream = stream;
    mix.to.merges = &cuda->merger;
    mix.to.error = take_table(&mix, &table);
    dcti_begin_merging(&cuda->merger, table, mixer->memory.data, table ? mixer->table_bytes : 0);
    return mix;
}

bool dcti_mix_frame(mixing *mix, const frame_grid *grid, workspace space, batch_args *batch) {
    const cuda_mixer *mixer = mix->mixer;
    const size_t offset = mixer->table_bytes + mix->space;
    mix->to.merges->overflows |=
        space.stride > MAX_FRAME_SPACE || offset + space.stride > mixer->memory.capacity;
    if (mix->to.error != cudaSuccess || mix->to.merges->overflows)
        return false;
    begin_frame(mix->to.merges);
    mix->space += space.stride;
    space.base = mixer->memory.data + offset;
    /* A stage spreads a frame over as much of the device as its share of the units deserves. */
    const uint64_t frames = mix->units / (uint64_t)grid->units;
    *batch = (batch_args){space, (const device_tables *)mix->cuda->tables.data, *grid,
                          frames < UINT16_MAX ? (int)frames : UINT16_MAX};
    return true;
}

dctile_status dcti_end_mixing(mixing *mix) {
    cuda_context *cuda = mix->cuda;
    merger *all = mix->to.merges;
    uint8_t *table = mix->mixer->memory.data;
    if (mix->to.error != cudaSuccess)
        return dcti_cuda_status(cuda, mix->to.error);
    if (!dcti_end_merging(all))
        return DCTILE_ERROR_MEMORY;
    cudaError_t error =
        cudaMemcpyAsync(table, all->table, all->size, cudaMemcpyHostToDevice, mix->to.stream);
    if (error == cudaSuccess && mix->copied)
        error = cudaEventRecord(mix->copied, mix->to.stream);
    if (error != cudaSuccess)
        return dcti_cuda_status(cuda, error);
    queue to = dcti_cuda_start(cuda, mix->to.stream);
    for (const merged_launch *merged = all->launches; merged < all->launches + all->count;
         merged++) {
        /* Blocks read the table before they wait for the stream, so the first must not be early. */
        to.overlaps = cuda->launches.overlaps && merged > all->launches;
        merged->start(&to, merged, table);
        if (merged->ends_stage)
            dcti_cuda_mark(cuda, &to, merged->ends_stage);
    }
    return dcti_cuda_status(cuda, to.error);
}
