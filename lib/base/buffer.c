/* Giving pages back to the system. */
#include "base/buffer.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOVE_BYTES = 1 << 20,
};

void dcti_discard(const void *data, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)data % page;
    if (size >= lead + page)
        madvise((uint8_t *)data + lead, (size - lead) / page * page, MADV_DONTNEED);
}

void dcti_move(uint8_t *to, uint8_t *from, size_t size) {
    for (size_t at = 0; at < size; at += MOVE_BYTES) {
        const size_t part = size - at < MOVE_BYTES ? size - at : MOVE_BYTES;
        memcpy(to + at, from + at, part);
        dcti_discard(from + at, part);
    }
}
