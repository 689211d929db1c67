/* The one table of pixel layouts. */
#include "plan/layout.h"

typedef enum last_channel {
    NO_ALPHA,
    ALPHA,
    FILLER,
} last_channel;

typedef struct layout_entry {
    dctile_sampling sampling;
    last_channel last;
    uint8_t min_depth, max_depth;
    bool high; /* deep samples sit in the top bits */
    struct {
        uint8_t plane, offset, step; /* in samples */
    } component[4];
    word_packing words;
} layout_entry;

#define PLANAR {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}, {3, 0, 1}}
#define SEMI_PLANAR {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}
#define FOUR(r, g, b, a) {{0, r, 4}, {0, g, 4}, {0, b, 4}, {0, a, 4}}
#define THREE(r, g, b) {{0, r, 3}, {0, g, 3}, {0, b, 3}}
#define PAIRS(y, cb, cr) {{0, y, 2}, {0, cb, 4}, {0, cr, 4}}

// clang-format off
static const layout_entry layouts[] = {
    [DCTILE_LAYOUT_GRAY]        = {DCTILE_SAMPLING_GRAY, NO_ALPHA, 8, 16, false, PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_GRAY_ALPHA]  = {DCTILE_SAMPLING_GRAY, ALPHA,    8, 16, false, {{0, 0, 2}, {0, 1, 2}}, WORDS_NONE},
    [DCTILE_LAYOUT_RGB]         = {DCTILE_SAMPLING_RGB,  NO_ALPHA, 8, 16, false, THREE(0, 1, 2), WORDS_NONE},
    [DCTILE_LAYOUT_BGR]         = {DCTILE_SAMPLING_RGB,  NO_ALPHA, 8, 16, false, THREE(2, 1, 0), WORDS_NONE},
    [DCTILE_LAYOUT_RGBA]        = {DCTILE_SAMPLING_RGB,  ALPHA,    8, 16, false, FOUR(0, 1, 2, 3), WORDS_NONE},
    [DCTILE_LAYOUT_BGRA]        = {DCTILE_SAMPLING_RGB,  ALPHA,    8, 16, false, FOUR(2, 1, 0, 3), WORDS_NONE},
    [DCTILE_LAYOUT_RGB_PLANAR]  = {DCTILE_SAMPLING_RGB,  NO_ALPHA, 8, 16, false, PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_RGBA_PLANAR] = {DCTILE_SAMPLING_RGB,  ALPHA,    8, 16, false, PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_YUV420]      = {DCTILE_SAMPLING_420,  NO_ALPHA, 8, 16, false, PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_YUV422]      = {DCTILE_SAMPLING_422,  NO_ALPHA, 8, 16, false, PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_YUV444]      = {DCTILE_SAMPLING_444,  NO_ALPHA, 8, 16, false, PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_YUVA420]     = {DCTILE_SAMPLING_420,  ALPHA,    8, 16, false, PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_YUVA422]     = {DCTILE_SAMPLING_422,  ALPHA,    8, 16, false, PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_YUVA444]     = {DCTILE_SAMPLING_444,  ALPHA,    8, 16, false, PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_NV12]        = {DCTILE_SAMPLING_420,  NO_ALPHA, 8,  8, false, SEMI_PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_NV16]        = {DCTILE_SAMPLING_422,  NO_ALPHA, 8,  8, false, SEMI_PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_P010]        = {DCTILE_SAMPLING_420,  NO_ALPHA, 9, 16, true,  SEMI_PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_P210]        = {DCTILE_SAMPLING_422,  NO_ALPHA, 9, 16, true,  SEMI_PLANAR, WORDS_NONE},
    [DCTILE_LAYOUT_UYVY]        = {DCTILE_SAMPLING_422,  NO_ALPHA, 8, 16, true,  PAIRS(1, 0, 2), WORDS_NONE},
    [DCTILE_LAYOUT_YUYV]        = {DCTILE_SAMPLING_422,  NO_ALPHA, 8, 16, true,  PAIRS(0, 1, 3), WORDS_NONE},
    [DCTILE_LAYOUT_ARGB]        = {DCTILE_SAMPLING_RGB,  ALPHA,    8, 16, false, FOUR(1, 2, 3, 0), WORDS_NONE},
    [DCTILE_LAYOUT_ABGR]        = {DCTILE_SAMPLING_RGB,  ALPHA,    8, 16, false, FOUR(3, 2, 1, 0), WORDS_NONE},
    [DCTILE_LAYOUT_RGBX]        = {DCTILE_SAMPLING_RGB,  FILLER,   8, 16, false, FOUR(0, 1, 2, 3), WORDS_NONE},
    [DCTILE_LAYOUT_BGRX]        = {DCTILE_SAMPLING_RGB,  FILLER,   8, 16, false, FOUR(2, 1, 0, 3), WORDS_NONE},
    [DCTILE_LAYOUT_XRGB]        = {DCTILE_SAMPLING_RGB,  FILLER,   8, 16, false, FOUR(1, 2, 3, 0), WORDS_NONE},
    [DCTILE_LAYOUT_XBGR]        = {DCTILE_SAMPLING_RGB,  FILLER,   8, 16, false, FOUR(3, 2, 1, 0), WORDS_NONE},
    [DCTILE_LAYOUT_X2RGB10]     = {DCTILE_SAMPLING_RGB,  NO_ALPHA, 10, 10, false, THREE(2, 1, 0), WORDS_RGB},
    [DCTILE_LAYOUT_X2BGR10]     = {DCTILE_SAMPLING_RGB,  NO_ALPHA, 10, 10, false, THREE(0, 1, 2), WORDS_RGB},
    [DCTILE_LAYOUT_V210]        = {DCTILE_SAMPLING_422,  NO_ALPHA, 10, 10, false, PAIRS(1, 0, 2), WORDS_V210},
};
// clang-format on

enum {
    LAYOUTS = sizeof layouts / sizeof *layouts
};

dctile_layout dcti_usual_layout(const dctile_shape *shape) {
    int layout = DCTILE_LAYOUT_GRAY;
    while (layouts[layout].sampling != shape->sampling || layouts[layout].last != shape->alpha)
        layout++;
    return (dctile_layout)layout;
}

static bool is_known(dctile_layout layout) {
    return layout >= DCTILE_LAYOUT_GRAY && (unsigned)layout < LAYOUTS;
}

uint32_t dcti_nearest_depth(dctile_layout layout, uint32_t depth) {
    return is_known(layout)
               ? min_u32(max_u32(depth, layouts[layout].min_depth), layouts[layout].max_depth)
               : depth;
}

bool dcti_has_filler(dctile_layout layout) {
    return layouts[layout].last == FILLER;
}

/* In a packed 4:2:2 row of odd width, chroma comes last and makes the pair whole. */
static size_t row_bytes(const layout_entry *entry, uint32_t width, const dctile_component *last) {
    const size_t v210_bytes = 128; /* of V210_ROW_PIXELS */
    return entry->words == WORDS_V210  ? divide_up(width, V210_ROW_PIXELS) * v210_bytes
           : entry->words == WORDS_RGB ? width * sizeof(uint32_t)
                                       : (size_t)last->width * last->step;
}

dctile_status dctile_describe(const dctile_format *format, dctile_geometry *geometry) {
    if (!format || !geometry || !valid_size(format->width, format->height))
        return DCTILE_ERROR_ARGUMENT;
    if (!is_known(format->layout) ||
        format->depth != dcti_nearest_depth(format->layout, format->depth))
        return DCTILE_ERROR_LAYOUT;

    const layout_entry *entry = &layouts[format->layout];
    const dctile_shape shape = {format->width, format->height, format->depth, entry->sampling,
                                entry->last == ALPHA};
    const frame_grid grid = make_grid(&shape);
    const uint32_t bytes = format->depth > 8 && !entry->words ? 2 : 1;
    *geometry = (dctile_geometry){.shape = shape,
                                  .sample_bytes = entry->words ? 4 : bytes,
                                  .shift = entry->high ? 8 * bytes - format->depth : 0,
                                  .components = (uint32_t)grid.planes};
    for (int c = 0; c < grid.planes; c++) {
        const dctile_component component = {
            entry->component[c].plane, entry->component[c].offset * bytes,
            entry->component[c].step * bytes, (uint32_t)grid.plane[c].width,
            (uint32_t)grid.plane[c].height};
        geometry->component[c] = component;
        geometry->planes = max_u32(geometry->planes, component.plane + 1);
        geometry->rows[component.plane] = component.height;
        geometry->row_bytes[component.plane] = row_bytes(entry, format->width, &component);
    }
    for (uint32_t p = 0; p < geometry->planes; p++)
        geometry->bytes += geometry->row_bytes[p] * geometry->rows[p];
    return DCTILE_OK;
}

dctile_pixels dctile_packed_pixels(const dctile_geometry *geometry, void *data) {
    dctile_pixels pixels = {0};
    size_t offset = 0;
    for (uint32_t p = 0; geometry && data && p < geometry->planes; p++) {
        pixels.data[p] = (uint8_t *)data + offset;
        pixels.pitch[p] = geometry->row_bytes[p];
        pixels.stride[p] = geometry->bytes;
        offset += geometry->row_bytes[p] * geometry->rows[p];
    }
    return pixels;
}

static dctile_status check_planes(const dctile_format *format, pixel_planes *planes) {
    const dctile_status status = dctile_describe(format, &planes->geometry);
    planes->layout = format->layout;
    for (uint32_t p = 0; status == DCTILE_OK && p < planes->geometry.planes; p++)
        if (!planes->data[p] || pitch_bytes(planes->pitch[p]) < planes->geometry.row_bytes[p])
            return DCTILE_ERROR_ARGUMENT;
    return status;
}

dctile_status dcti_planes_of_pixels(const dctile_format *format, const dctile_pixels *pixels,
                                    pixel_planes *planes) {
    if (!pixels)
        return DCTILE_ERROR_ARGUMENT;
    for (int p = 0; p < MAX_PLANES; p++) {
        planes->data[p] = pixels->data[p];
        planes->pitch[p] = (ptrdiff_t)pixels->pitch[p];
        planes->stride[p] = pixels->stride[p];
    }
    return check_planes(format, planes);
}

dctile_status dcti_planes_of_picture(const dctile_picture *picture, pixel_planes *planes) {
    for (int p = 0; p < MAX_PLANES; p++) {
        planes->data[p] = picture->output[p];
        planes->pitch[p] = picture->pitch[p];
        planes->stride[p] = 0;
    }
    return check_planes(&picture->format, planes);
}

surface dcti_make_surface(const pixel_planes *planes) {
    const layout_entry *entry = &layouts[planes->layout];
    const dctile_geometry *geometry = &planes->geometry;
    surface made = {.channels = (int)geometry->components + (entry->last == FILLER),
                    .bytes = entry->words ? 1 : (int)geometry->sample_bytes,
                    .shift = (int)geometry->shift,
                    .peak = (1 << geometry->shape.depth) - 1,
                    .filler = entry->last == FILLER,
                    .words = entry->words};
    for (int c = 0; c < made.channels; c++) {
        const int p = entry->component[c].plane, offset = entry->component[c].offset * made.bytes;
        made.channel[c] =
            (channel){planes->data[p] + (entry->words ? 0 : offset), planes->pitch[p],
                      planes->stride[p], entry->component[c].step * made.bytes, offset};
    }
    return made;
}

surface dcti_add_surface(surface_room *room, const frame_grid *grid, span planes) {
    surface made = {.channels = span_length(planes),
                    .bytes = grid->shape.depth > 8 ? 2 : 1,
                    .peak = (1 << grid->shape.depth) - 1};
    for (int c = 0; c < made.channels; c++) {
        const plane_grid *plane = &grid->plane[planes.begin + c];
        const int pitch = plane->columns * TILE * made.bytes;
        made.channel[c] = (channel){room->data ? room->data + room->used : NULL, pitch,
                                    room->stride, made.bytes, 0};
        room->used += (size_t)pitch * (size_t)plane->height;
    }
    return made;
}
