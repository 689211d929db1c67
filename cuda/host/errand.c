/* The blocking calls' copies of pixels, and their groups of frames. */
#include "cuda/host/errand.h"

enum {
    STAGED_PITCH = 32 /* rows then begin on a sector, which the kernels like best */
};

/* Some 100 million pixels, or thousands of frames. Past that, launches no longer matter. */
static const mixed_room GROUP_ROOM = {.space = (size_t)2 << 30, .table = 32 << 20};

void dcti_copy_rows(errand *run, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                    size_t bytes, size_t rows) {
    /* cudaMemcpy2D takes no pitch beyond this. */
    const bool by_rows = to_pitch > INT32_MAX || from_pitch > INT32_MAX;
    for (size_t y = 0; y < rows && by_rows; y++)
        copy(run, (uint8_t *)to + y * to_pitch, (const uint8_t *)from + y * from_pitch, bytes);
    if (!by_rows)
        CUDA_STEP(run, cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, bytes, rows,
                                         cudaMemcpyDefault, run->cuda->stream));
}

/* ---- Pixels ---- */

/* From the top row to the one at the lowest address, which a copy begins with. */
static ptrdiff_t to_lowest_row(const pixel_planes *planes, uint32_t p) {
    return planes->pitch[p] < 0 ? planes->pitch[p] * (ptrdiff_t)(planes->geometry.rows[p] - 1) : 0;
}

size_t dcti_plan_staging(errand *run, pixel_planes *planes, size_t frames) {
    const dctile_geometry *geometry = &planes->geometry;
    size_t bytes = 0;
    for (uint32_t p = 0; p < geometry->planes; p++) {
        CUDA_STEP(run, dcti_cuda_await(run->cuda, planes->data[p], &run->awaited));
        if (dcti_cuda_locate(run->cuda, planes->data[p], &(int){0}) == MEMORY_DEVICE)
            continue;
        const size_t pitch = round_up(geometry->row_bytes[p], STAGED_PITCH);
        planes->data[p] = NULL;
        planes->pitch[p] = planes->pitch[p] < 0 ? -(ptrdiff_t)pitch : (ptrdiff_t)pitch;
        planes->stride[p] = pitch * geometry->rows[p];
        bytes += frames * planes->stride[p];
    }
    return bytes;
}

void dcti_place_staging(pixel_planes *planes, size_t frames, uint8_t **room) {
    for (uint32_t p = 0; p < planes->geometry.planes; p++)
        if (!planes->data[p]) {
            planes->data[p] = *room - to_lowest_row(planes, p);
            *room += frames * planes->stride[p];
        }
}

void dcti_copy_frame(errand *run, const pixel_planes *to, const pixel_planes *from, size_t frame) {
    for (uint32_t p = 0; p < to->geometry.planes; p++)
        if (to->data[p] != from->data[p])
            dcti_copy_rows(run, to->data[p] + frame * to->stride[p] + to_lowest_row(to, p),
                           pitch_bytes(to->pitch[p]),
                           from->data[p] + frame * from->stride[p] + to_lowest_row(from, p),
                           pitch_bytes(from->pitch[p]), to->geometry.row_bytes[p],
                           to->geometry.rows[p]);
}

/* ---- Groups ---- */

/* The sets from `first` on that fit in a group: at least one, and at most `most`. */
static span gather_group(const grouping *work, int first, int most, mixed_room *room) {
    span sets = {first, first};
    *room = (mixed_room){0};
    for (; sets.end < min_int(work->sets, first + most); sets.end++) {
        const mixed_room own = work->room_of(work->call, sets.end),
                         all = {room->space + own.space, room->table + own.table};
        if (sets.end > first && (all.space > GROUP_ROOM.space || all.table > GROUP_ROOM.table))
            break;
        *room = all;
    }
    return sets;
}

void dcti_run_in_groups(cuda_context *cuda, const grouping *work) {
    for (int first = 0, most = work->sets; first < work->sets;) {
        mixed_room room;
        const span sets = gather_group(work, first, most, &room);
        const dctile_status status = work->run(cuda, work->call, sets, room);
        if (status == DCTILE_ERROR_MEMORY && span_length(sets) > 1) {
            most = span_length(sets) / 2;
            continue;
        }
        for (int set = first; set < sets.end && status != DCTILE_OK; set++)
            work->fail(work->call, set, status);
        first = sets.end;
    }
}
