/* Merging the launches of frames that differ.
 *
 * Each such frame goes through the code that enqueues a lone one, but its launches are only noted.
 * Those of one kernel at one point in the order of stages then become a single launch, whose grid
 * has the blocks of all its frames in a row. A table on the device tells each block which frame's
 * launch it stands for: its arguments, and its place in that launch's own grid. */
#ifndef DCTILE_CUDA_SHARED_MERGE_H
#define DCTILE_CUDA_SHARED_MERGE_H

#include <cuda_runtime_api.h>

#include "base/portable.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TABLE_ALIGNMENT = 16, /* of everything in a table. Offsets count bytes from its start */
    MAX_MERGED_LAUNCHES = 512,
};

/* One frame's launch. The stage's details, its second argument, follow it. */
typedef struct __attribute__((aligned(TABLE_ALIGNMENT))) frame_launch {
    uint32_t columns, rows; /* of its grid */
    uint32_t args;          /* the offset of its first argument */
    uint32_t earlier;       /* for the host: that of the launch that was merged before it */
} frame_launch;

typedef struct __attribute__((aligned(8))) launch_index {
    uint32_t first_block, launch; /* in the merged grid; the offset of the frame_launch */
} launch_index;

/* The argument of a merged launch. */
typedef struct merged_work {
    uint32_t index, count; /* the offset of so many launch_index, by rising blocks */
} merged_work;

struct queue;

typedef struct merged_launch {
    const void *kernel;
    void (*start)(struct queue *to, const struct merged_launch *launch, const uint8_t *table);
    int threads;
    const char *ends_stage; /* for the profile, or NULL */
    merged_work work;
    uint64_t blocks;
    uint32_t last; /* the offset of the last frame_launch */
} merged_launch;

typedef struct table_copy {
    uint32_t offset, size;
} table_copy;

typedef struct merger {
    uint8_t *table;        /* on the host */
    const uint8_t *device; /* where it will be copied to */
    size_t size, capacity;
    bool overflows, is_complete;
    table_copy recent[2]; /* the last arguments, which the frame's next launch often shares */
    int count, next;      /* of the launches; and the first that the frame has yet to pass */
    merged_launch launches[MAX_MERGED_LAUNCHES];
} merger;

/* What a table needs for so many launches of a frame, with details of at most this size. */
SHARED size_t launch_room(size_t launches, size_t detail_bytes) {
    return launches *
           (sizeof(frame_launch) + round_up(detail_bytes, TABLE_ALIGNMENT) + TABLE_ALIGNMENT);
}

void dcti_begin_merging(merger *all, uint8_t *table, const uint8_t *device, size_t capacity);
static inline void begin_frame(merger *all) {
    all->next = 0;
}

/* Copies something that kernels will read to the table, padded with zeros, and gives its address on
 * the device. */
const void *dcti_add_to_table(merger *all, const void *data, size_t size);

/* Notes the frame's next launch. `like` has the kernel, the way to start it, and the threads. */
void dcti_merge(merger *all, const merged_launch *like, frame_launch grid, const void *args,
                size_t args_bytes, const void *details, size_t detail_bytes);

/* Completes the table, if that is still to do. False if something did not fit. */
bool dcti_end_merging(merger *all);

#ifdef __cplusplus
}
#endif

#endif
