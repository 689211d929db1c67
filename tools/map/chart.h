/* The picture that --map writes: panels of a frame's size, one above another, and a colour scale.
 */
#ifndef DCTILE_MAP_CHART_H
#define DCTILE_MAP_CHART_H

#include "tools/options/options.h"
#include "tools/pipeline/frame_slot.h"

typedef struct colour {
    uint8_t red, green, blue;
} colour;

enum {
    MOST_LABELS = 7,
};

typedef struct colour_scale {
    const char *unit;
    const char *labels[MOST_LABELS + 1]; /* evenly spaced from dark to bright; NULL ends them */
} colour_scale;

/* Start from {0}. */
typedef struct chart {
    picture_writer *writer;
    bool for_each_frame; /* the name is numbered */
    bool written;
    picture image;
    uint32_t panel_height;
} chart;

/* Opens the file that --map names, unless it is an input. Call chart_close() whatever the result.
 */
bool chart_open(chart *map, const settings *chosen, problem *why);

/* Begins a picture with empty panels of the frame's size, and draws its scale. */
bool chart_begin(chart *map, const frame_slot *frame, uint32_t panels, const colour_scale *scale,
                 problem *why);

void chart_plot(chart *map, uint32_t panel, uint32_t x, uint32_t y, colour shade);

/* The colour at a place on the scale, from 0 to 1. Places beyond take the nearer end's. */
colour heat(double place);

bool chart_write(chart *map, uint64_t number, problem *why);

/* As output_close(). A chart that was never opened has nothing to fail at. */
bool chart_close(chart *map, bool keep, problem *why);

#endif
