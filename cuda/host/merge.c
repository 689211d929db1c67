/* Notes the launches of frames that differ, and builds the table that merges them. */
#include "cuda/shared/merge.h"

void dcti_begin_merging(merger *all, uint8_t *table, const uint8_t *device, size_t capacity) {
    memset(all, 0, offsetof(merger, launches));
    all->table = table;
    all->device = device;
    all->capacity = capacity < UINT32_MAX ? capacity : UINT32_MAX;
}

/* NULL if it does not fit. */
static uint8_t *take_room(merger *all, size_t size, uint32_t *offset) {
    size = round_up(size, TABLE_ALIGNMENT);
    all->overflows |= size > all->capacity - all->size;
    *offset = (uint32_t)all->size;
    if (all->overflows)
        return NULL;
    all->size += size;
    return all->table + *offset;
}

static uint32_t add_copy(merger *all, const void *data, size_t size) {
    uint32_t offset;
    uint8_t *room = take_room(all, size, &offset);
    if (room)
        memset(mempcpy(room, data, size), 0, all->size - offset - size);
    return offset;
}

const void *dcti_add_to_table(merger *all, const void *data, size_t size) {
    return all->device + add_copy(all, data, size);
}

static uint32_t add_args(merger *all, const void *args, size_t size) {
    for (int i = 0; i < 2 && !all->overflows; i++)
        if (all->recent[i].size == size &&
            memcmp(all->table + all->recent[i].offset, args, size) == 0)
            return all->recent[i].offset;
    all->recent[1] = all->recent[0];
    all->recent[0] = (table_copy){add_copy(all, args, size), (uint32_t)size};
    return all->recent[0].offset;
}

/* The frame joins the next launch of this kernel. If there is none, one is put in just after the
 * frame's last, which keeps every frame's order. So only a new kind of frame can add launches. */
static merged_launch *join_launch(merger *all, const merged_launch *like) {
    int at = all->next;
    while (at < all->count && all->launches[at].kernel != like->kernel)
        at++;
    if (at == all->count) {
        at = all->next;
        all->overflows |= all->count == MAX_MERGED_LAUNCHES;
        if (all->overflows)
            return NULL;
        memmove(&all->launches[at + 1], &all->launches[at],
                (size_t)(all->count++ - at) * sizeof *all->launches);
        all->launches[at] = *like;
    }
    all->next = at + 1;
    return &all->launches[at];
}

void dcti_merge(merger *all, const merged_launch *like, frame_launch grid, const void *args,
                size_t args_bytes, const void *details, size_t detail_bytes) {
    uint32_t offset;
    grid.args = add_args(all, args, args_bytes);
    merged_launch *merged = join_launch(all, like);
    uint8_t *room = take_room(all, sizeof grid + detail_bytes, &offset);
    if (!merged || !room)
        return;
    grid.earlier = merged->last;
    memcpy(mempcpy(room, &grid, sizeof grid), details, detail_bytes);
    merged->last = offset;
    merged->work.count++;
    merged->blocks += (uint64_t)grid.columns * grid.rows;
    all->overflows |= merged->blocks > INT32_MAX;
}

bool dcti_end_merging(merger *all) {
    for (int at = 0; at < all->count && !all->is_complete; at++) {
        merged_launch *merged = &all->launches[at];
        launch_index *index =
            (launch_index *)take_room(all, merged->work.count * sizeof *index, &merged->work.index);
        uint32_t block = (uint32_t)merged->blocks, offset = merged->last;
        for (uint32_t i = merged->work.count; index && i-- > 0;) {
            const frame_launch *own = (const frame_launch *)(all->table + offset);
            block -= own->columns * own->rows;
            index[i] = (launch_index){block, offset};
            offset = own->earlier;
        }
    }
    all->is_complete = true;
    return !all->overflows;
}
