/* One frame on its way through the tool, as pixels, as coded bytes, or as both. */
#ifndef DCTILE_PIPELINE_FRAME_SLOT_H
#define DCTILE_PIPELINE_FRAME_SLOT_H

#include "tools/io/pictures.h"

#include <stdlib.h>

/* As a count of frames: nothing tells, as on a pipe. */
#define FRAMES_UNKNOWN UINT64_MAX

/* Start from {0}. A slot keeps its memory from frame to frame. */
typedef struct frame_slot {
    const char *name; /* of the input, for messages */
    uint64_t number;  /* in the input */
    picture pixels;
    byte_buffer coded;
    dctile_info info; /* from a .dcti file only; its metadata points into `coded` */
    uint64_t offset;  /* likewise: where the frame begins */
    placing place;
    bool tags_times;      /* encoding stores the placing's times, since the output has none */
    bool lost;            /* --conceal could make nothing of it */
    bool concealed;       /* it has grey in place of damaged slices */
    dctile_status status; /* of its coding */
    problem why;          /* if that failed */
} frame_slot;

static inline const dctile_shape *slot_shape(const frame_slot *slot) {
    return slot->info.frame_size ? &slot->info.shape : &slot->pixels.geometry.shape;
}

static inline const dctile_metadata *slot_metadata(const frame_slot *slot) {
    return slot->info.frame_size ? &slot->info.metadata : &slot->pixels.metadata;
}

static inline dctile_bytes slot_bytes(const frame_slot *slot) {
    return (dctile_bytes){slot->coded.data, slot->coded.size};
}

static inline void slot_free(frame_slot *slot) {
    picture_free(&slot->pixels);
    free(slot->coded.data);
    *slot = (frame_slot){0};
}

#endif
