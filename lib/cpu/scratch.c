/* The store of buffers. */
#include "cpu/scratch.h"

#include <string.h>

static bool is_over(const scratch_store *store, uint64_t bytes) {
    return store->limit && bytes > store->limit;
}

/* Of a buffer that is lent. */
static void recount(scratch_store *store, scratch_buffer *buffer, size_t bytes) {
    store->counted += bytes - buffer->counted;
    store->in_use += bytes - buffer->counted;
    buffer->counted = bytes;
    buffer->settled = bytes ? buffer->settled : 0;
}

static void release_idle(scratch_store *store) {
    for (int kind = 0; kind < SCRATCH_KINDS; kind++)
        for (scratch_buffer *idle = store->idle[kind]; idle && is_over(store, store->counted);
             idle = idle->next) {
            if (idle->counted)
                dcti_discard(idle->bytes.data, idle->bytes.capacity);
            store->counted -= idle->counted;
            idle->counted = idle->settled = 0;
        }
}

scratch_buffer *dcti_borrow(scratch_store *store, scratch_kind kind, size_t size) {
    const bool claims = kind == SCRATCH_CLAIMED;
    const size_t needed = claims ? 0 : size;
    pthread_mutex_lock(&store->lock);
    scratch_buffer *buffer = store->idle[kind] ? store->idle[kind] : calloc(1, sizeof *buffer);
    if (buffer) {
        store->idle[kind] = buffer->next;
        store->in_use += buffer->counted;
        store->claimants += claims;
        /* A slice of another size writes other pages, and so does a buffer that has to move. */
        const bool shifts = claims ? size != buffer->bytes.size : size > buffer->bytes.capacity;
        if (buffer->counted &&
            (shifts ? store->limit : buffer->counted > needed && is_over(store, store->in_use))) {
            dcti_discard(buffer->bytes.data, buffer->bytes.capacity);
            recount(store, buffer, 0);
        }
        recount(store, buffer, needed > buffer->counted ? needed : buffer->counted);
        release_idle(store);
    }
    pthread_mutex_unlock(&store->lock);
    if (!buffer)
        return NULL;
    buffer->kind = kind;
    buffer->bytes.size = size;
    if (size > buffer->bytes.capacity) { /* realloc() would copy */
        free(buffer->bytes.data);
        buffer->bytes = (byte_buffer){.size = size};
    }
    /* An eighth more spares a new buffer for each slice that is a little larger. */
    if (buffer->bytes.data || reserve(&buffer->bytes, size + needed / 8))
        return buffer;
    dcti_return(store, buffer);
    return NULL;
}

void dcti_claim(scratch_store *store, scratch_buffer *buffer, size_t bytes) {
    if (bytes <= buffer->counted)
        return;
    pthread_mutex_lock(&store->lock);
    store->claimants--;
    while (store->claimants > 0 && is_over(store, store->in_use + bytes - buffer->counted))
        pthread_cond_wait(&store->returned, &store->lock);
    store->claimants++;
    recount(store, buffer, bytes);
    release_idle(store);
    pthread_mutex_unlock(&store->lock);
}

void dcti_settle(scratch_store *store, scratch_buffer *buffer, size_t bytes) {
    dcti_claim(store, buffer, bytes);
    pthread_mutex_lock(&store->lock);
    buffer->settled = bytes > buffer->settled ? bytes : buffer->settled;
    recount(store, buffer, buffer->settled);
    pthread_cond_broadcast(&store->returned);
    pthread_mutex_unlock(&store->lock);
}

void dcti_return(scratch_store *store, scratch_buffer *buffer) {
    if (!buffer)
        return;
    pthread_mutex_lock(&store->lock);
    store->in_use -= buffer->counted;
    store->claimants -= buffer->kind == SCRATCH_CLAIMED;
    buffer->next = store->idle[buffer->kind];
    store->idle[buffer->kind] = buffer;
    pthread_cond_broadcast(&store->returned);
    pthread_mutex_unlock(&store->lock);
}

void dcti_drain(scratch_store *store, scratch_buffer *buffer, uint8_t *to, uint64_t more) {
    pthread_mutex_lock(&store->lock);
    const bool moves = is_over(store, store->counted + more);
    const uint64_t taken =
        buffer->bytes.size < store->for_output ? buffer->bytes.size : store->for_output;
    store->for_output -= taken;
    store->limit = limit_less(store->limit, taken);
    if (moves)
        recount(store, buffer, 0);
    pthread_mutex_unlock(&store->lock);
    if (moves) {
        dcti_move(to, buffer->bytes.data, buffer->bytes.size);
        dcti_discard(buffer->bytes.data, buffer->bytes.capacity);
    } else {
        memcpy(to, buffer->bytes.data, buffer->bytes.size);
    }
    dcti_return(store, buffer);
}

void dcti_free_store(scratch_store *store) {
    for (int kind = 0; kind < SCRATCH_KINDS; kind++)
        for (scratch_buffer *idle = store->idle[kind], *next; idle; idle = next) {
            next = idle->next;
            free(idle->bytes.data);
            free(idle);
        }
}
