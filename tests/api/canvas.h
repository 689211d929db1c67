/* Pixels for the tests: allocating, painting and comparing them in any layout. Positions come from
 * dctile_describe(), which layouts.c checks against a table of its own. */
#ifndef TESTS_API_CANVAS_H
#define TESTS_API_CANVAS_H

#include "harness.h"

#define FIRST_LAYOUT DCTILE_LAYOUT_GRAY
#define LAST_LAYOUT DCTILE_LAYOUT_XBGR /* of whole bytes; those of words follow */
#define LAST_OF_ALL_LAYOUTS DCTILE_LAYOUT_V210

/* One or more frames of one format within one allocation. */
typedef struct canvas {
    dctile_format format;
    dctile_geometry geometry;
    dctile_pixels pixels;
    size_t count;
    uint8_t *memory;
    size_t bytes;
} canvas;

typedef enum padding {
    PACKED,
    ALIGNED, /* rows begin on multiples of 64 bytes, which suits any vector access */
    ODD,     /* an odd address, pitch and stride, which suits none */
    PADDINGS
} padding;

typedef enum pattern {
    SCENE,    /* like a photograph: slopes, edges, texture and grain, so every block size is used */
    SLOPES,   /* smooth, and different in each component */
    NOISE,    /* uniform over the whole range */
    SPECKLE,  /* black or white at random */
    CHECKERS, /* black and white squares whose side is seed + 1 */
    FLAT,     /* black for an even seed, white for an odd one */
} pattern;

dctile_format format_of(uint32_t width, uint32_t height, uint32_t depth, dctile_layout layout);
bool has_depth(dctile_layout layout, uint32_t depth);
/* 8, or 10 for the layouts that have no 8. */
uint32_t usual_depth(dctile_layout layout);

/* Every byte is UNTOUCHED. */
canvas blank_batch(dctile_format format, size_t count, padding spacing);
canvas blank(dctile_format format);
/* Frame i takes seed + i. */
void paint(const canvas *image, pattern kind, uint32_t seed);
canvas painted(dctile_format format, pattern kind, uint32_t seed);
canvas scene(uint32_t width, uint32_t height, uint32_t depth, dctile_layout layout);
canvas scenes(dctile_format format, size_t count, padding spacing);
/* A view of one frame of a batch. */
canvas frame_of(const canvas *batch, size_t index);
/* The pixels as they lie in a copy of the canvas's memory. */
dctile_pixels pixels_at(const canvas *image, void *memory);

/* The first frame, as a picture. */
dctile_picture picture_of(const canvas *image);

uint32_t peak(const canvas *image);
uint8_t *sample_address(const canvas *image, uint32_t component, uint32_t x, uint32_t y);
/* Fails if a bit outside the depth is set. */
uint32_t sample(const canvas *image, uint32_t component, uint32_t x, uint32_t y);
void set_sample(const canvas *image, uint32_t component, uint32_t x, uint32_t y, uint32_t value);

#define FOR_SAMPLES(image, c, x, y)                                                                \
    for (uint32_t(y) = 0; (y) < (image)->geometry.component[c].height; (y)++)                      \
        for (uint32_t(x) = 0; (x) < (image)->geometry.component[c].width; (x)++)

double component_psnr(const canvas *a, const canvas *b, uint32_t component);
/* Pooled over all samples. */
double psnr(const canvas *a, const canvas *b);
/* Of the worst component. */
double least_psnr(const canvas *a, const canvas *b);

void assert_same_component(const canvas *actual, const canvas *expected, uint32_t component);
void assert_same_samples(const canvas *actual, const canvas *expected);
void assert_opaque(const canvas *image);
void assert_padding_untouched(const canvas *image);

#endif
