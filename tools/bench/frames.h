/* The frames that are coded: the mosaic or noise, in each pixel format, in host memory. */
#ifndef BENCH_FRAMES_H
#define BENCH_FRAMES_H

#include "support.h"

enum {
    TUNINGS = 2,
    EFFORTS = 3
};

typedef struct frame_kind {
    const char *name;
    dctile_layout layout;
    uint32_t depth;
    dctile_sampling sampling; /* as in dctile_encode_options */
    const char *for_jpeg;     /* the nearest kind that the JPEG peers code */
    const char *deep;         /* the same kind at 10 bits */
} frame_kind;

typedef struct frame_size {
    uint32_t width, height;
} frame_size;

typedef struct frame {
    const frame_kind *kind;
    frame_size size;
    dctile_format format;
    dctile_geometry geometry;
    dctile_shape shape; /* as coded */
    size_t count;       /* more than 1 in a batch */
    size_t bytes;       /* of the whole batch */
    double pixels;      /* likewise */
    uint8_t *data;      /* as dctile_packed_pixels() lays it out */
    /* What job.c has found out, or 0. */
    double jpeg_psnr;
    float quality[TUNINGS][EFFORTS];
    struct frame *next;
} frame;

/* NULL if there is no such kind. */
const frame_kind *frame_kind_named(const char *name);

/* A batch is cut from one larger mosaic. Frames last as long as the program, and asking again
 * gives the same one. */
frame *frame_of_mosaic(const frame_kind *kind, frame_size size, size_t count);

/* Every sample uniformly random. */
frame *frame_of_noise(const frame_kind *kind, frame_size size);

/* Whether the JPEG peers take this kind as it is. */
bool frame_kind_suits_jpeg(const frame_kind *kind);

/* Over all samples; `decoded` is laid out like the frame's data. */
double frame_psnr(const frame *source, const uint8_t *decoded);

#endif
