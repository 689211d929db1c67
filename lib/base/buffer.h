/* Host memory that grows on demand and is kept for the next frame. */
#ifndef DCTILE_BASE_BUFFER_H
#define DCTILE_BASE_BUFFER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    CACHE_LINE = 64
};

typedef struct byte_buffer {
    uint8_t *data;
    size_t size, capacity;
} byte_buffer;

/* Every buffer has this much room past what was asked, so that loops may move whole words. */
enum {
    BUFFER_SLACK = 64
};

/* Keeps the contents. Room that is never written costs no physical memory. */
static inline bool reserve(byte_buffer *buffer, size_t bytes) {
    if (buffer->data && bytes <= buffer->capacity)
        return true;
    uint8_t *data = realloc(buffer->data, bytes + BUFFER_SLACK);
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = bytes;
    return true;
}

/* What a max_memory leaves beside so many bytes: at least 1, or 0 for no limit. */
static inline uint64_t limit_less(uint64_t limit, uint64_t taken) {
    return limit > taken ? limit - taken : limit != 0;
}

/* How many of `most` things fit in a max_memory, and at least one. */
static inline int count_within(uint64_t limit, uint64_t each, int most) {
    return !limit || !each || limit / each >= (uint64_t)most ? most
           : limit < each                                    ? 1
                                                             : (int)(limit / each);
}

/* Gives the whole pages among these bytes back to the system. Their contents are lost. */
void dcti_discard(const void *data, size_t size);

/* Copies, and discards the source as it goes, so that the two never both take memory. */
void dcti_move(uint8_t *to, uint8_t *from, size_t size);

#endif
