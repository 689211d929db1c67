/* A context, as the files of the API share it. */
#ifndef DCTILE_API_CONTEXT_H
#define DCTILE_API_CONTEXT_H

#include "plan/backend.h"

enum {
    MAX_BATCH = 65535,        /* a frame to each step of a CUDA grid's last axis */
    MAX_OPTIONS_BYTES = 4096, /* a larger struct_size is no later release's, but was never set */
};

/* How frames of one format are to be encoded. */
typedef struct encode_setup {
    dctile_format format;
    encode_plan plan;
    uint8_t *header; /* as in encode_set; it is the set-up's to free */
    dctile_pack pack;
    uint64_t max_memory;
} encode_setup;

struct dctile_context {
    dctile_backend kind;
    const backend *calls;
    void *self;
    tables tables;
    thread_pool *pool;

    size_t encode_batch; /* 0 until a set-up has succeeded */
    encode_setup encoding;

    size_t decode_batch;
    dctile_shape decode_shape;

    mixed_limits mixed_encoding, mixed_decoding; /* a count of 0 until a set-up has succeeded */
};

static inline uint64_t tiles_of_size(uint32_t width, uint32_t height) {
    return (uint64_t)divide_up(width, TILE) * divide_up(height, TILE);
}

/* False if no set-up could have them. */
static inline bool make_limits(size_t count, uint64_t pixels, mixed_limits *limits) {
    const uint64_t most = count * tiles_of_size(DCTILE_MAX_SIDE, DCTILE_MAX_SIDE),
                   tiles = pixels / TILE_AREA + (pixels % TILE_AREA != 0);
    *limits = (mixed_limits){.count = count, .tiles = tiles < most ? tiles : most};
    return count >= 1 && count <= MAX_BATCH && pixels >= 1;
}

/* The size of a struct in the first release, which ended with this member. No caller's is smaller.
 */
#define FIRST_SIZE(type, last)                                                                     \
    round_up(offsetof(type, last) + sizeof((type){0}.last), _Alignof(size_t))

/* Copies the caller's options, if any, over the defaults, of `size` bytes. Every such struct begins
 * with its size. What an earlier release lacks keeps its default, and what a later one adds must be
 * 0. */
dctile_status dcti_take_options(void *defaults, size_t size, size_t first_size, const void *given);

#define TAKE_OPTIONS(defaults, type, first_last, given)                                            \
    dcti_take_options(defaults, sizeof(type), FIRST_SIZE(type, first_last), given)

/* Of two statuses in turn, and of many: the first error, or else DCTILE_CONCEALED if there is one.
 */
static inline dctile_status dcti_graver(dctile_status so_far, dctile_status next) {
    return so_far > DCTILE_CONCEALED || next == DCTILE_OK ? so_far : next;
}
dctile_status dcti_summarise(const dctile_result *results, size_t count);

#endif
