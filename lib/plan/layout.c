/* The one table of pixel layouts. */
#include "plan/layout.h"

typedef struct layout_entry {
    dctile_sampling sampling;
    uint8_t alpha;
    uint8_t min_depth, max_depth;
    bool high; /* deep samples sit in the top bits */
    struct {
        uint8_t plane, offset, step; /* in samples */
    } component[4];
} layout_entry;

#define PLANAR {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}, {3, 0, 1}}
#define SEMI_PLANAR {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}

// clang-format off
static const layout_entry layouts[] = {
    [DCTILE_LAYOUT_GRAY]        = {DCTILE_SAMPLING_GRAY, 0, 8, 16, false, PLANAR},
    [DCTILE_LAYOUT_GRAY_ALPHA]  = {DCTILE_SAMPLING_GRAY, 1, 8, 16, false, {{0, 0, 2}, {0, 1, 2}}},
    [DCTILE_LAYOUT_RGB]         = {DCTILE_SAMPLING_RGB,  0, 8, 16, false, {{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}},
    [DCTILE_LAYOUT_BGR]         = {DCTILE_SAMPLING_RGB,  0, 8, 16, false, {{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}},
    [DCTILE_LAYOUT_RGBA]        = {DCTILE_SAMPLING_RGB,  1, 8, 16, false, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
    [DCTILE_LAYOUT_BGRA]        = {DCTILE_SAMPLING_RGB,  1, 8, 16, false, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}, {0, 3, 4}}},
    [DCTILE_LAYOUT_RGB_PLANAR]  = {DCTILE_SAMPLING_RGB,  0, 8, 16, false, PLANAR},
    [DCTILE_LAYOUT_RGBA_PLANAR] = {DCTILE_SAMPLING_RGB,  1, 8, 16, false, PLANAR},
    [DCTILE_LAYOUT_YUV420]      = {DCTILE_SAMPLING_420,  0, 8, 16, false, PLANAR},
    [DCTILE_LAYOUT_YUV422]      = {DCTILE_SAMPLING_422,  0, 8, 16, false, PLANAR},
    [DCTILE_LAYOUT_YUV444]      = {DCTILE_SAMPLING_444,  0, 8, 16, false, PLANAR},
    [DCTILE_LAYOUT_YUVA420]     = {DCTILE_SAMPLING_420,  1, 8, 16, false, PLANAR},
    [DCTILE_LAYOUT_YUVA422]     = {DCTILE_SAMPLING_422,  1, 8, 16, false, PLANAR},
    [DCTILE_LAYOUT_YUVA444]     = {DCTILE_SAMPLING_444,  1, 8, 16, false, PLANAR},
    [DCTILE_LAYOUT_NV12]        = {DCTILE_SAMPLING_420,  0, 8,  8, false, SEMI_PLANAR},
    [DCTILE_LAYOUT_NV16]        = {DCTILE_SAMPLING_422,  0, 8,  8, false, SEMI_PLANAR},
    [DCTILE_LAYOUT_P010]        = {DCTILE_SAMPLING_420,  0, 9, 16, true,  SEMI_PLANAR},
    [DCTILE_LAYOUT_P210]        = {DCTILE_SAMPLING_422,  0, 9, 16, true,  SEMI_PLANAR},
    [DCTILE_LAYOUT_UYVY]        = {DCTILE_SAMPLING_422,  0, 8, 16, true,  {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}},
    [DCTILE_LAYOUT_YUYV]        = {DCTILE_SAMPLING_422,  0, 8, 16, true,  {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}},
};
// clang-format on

enum {
    LAYOUTS = sizeof layouts / sizeof *layouts
};

dctile_layout dcti_usual_layout(const dctile_shape *shape) {
    int layout = DCTILE_LAYOUT_GRAY;
    while (layouts[layout].sampling != shape->sampling || layouts[layout].alpha != shape->alpha)
        layout++;
    return (dctile_layout)layout;
}

dctile_status dctile_describe(const dctile_format *format, dctile_geometry *geometry) {
    if (!format || !geometry || !valid_size(format->width, format->height))
        return DCTILE_ERROR_ARGUMENT;
    if (format->layout < DCTILE_LAYOUT_GRAY || (unsigned)format->layout >= LAYOUTS)
        return DCTILE_ERROR_LAYOUT;
    const layout_entry *entry = &layouts[format->layout];
    if (format->depth < entry->min_depth || format->depth > entry->max_depth)
        return DCTILE_ERROR_LAYOUT;

    const dctile_shape shape = {format->width, format->height, format->depth, entry->sampling,
                                entry->alpha};
    const frame_grid grid = make_grid(&shape);
    const uint32_t bytes = format->depth > 8 ? 2 : 1;
    *geometry = (dctile_geometry){.shape = shape,
                                  .sample_bytes = bytes,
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
        /* In a packed 4:2:2 row of odd width, chroma comes last and makes the pair whole. */
        geometry->row_bytes[component.plane] = (size_t)component.width * component.step;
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

dctile_status dcti_make_surface(const dctile_geometry *geometry, const dctile_pixels *pixels,
                                surface *result) {
    *result = (surface){.channels = (int)geometry->components,
                        .bytes = (int)geometry->sample_bytes,
                        .shift = (int)geometry->shift,
                        .peak = (1 << geometry->shape.depth) - 1};
    for (uint32_t c = 0; c < geometry->components; c++) {
        const dctile_component *component = &geometry->component[c];
        const uint32_t p = component->plane;
        if (!pixels || !pixels->data[p] || pixels->pitch[p] < geometry->row_bytes[p])
            return DCTILE_ERROR_ARGUMENT;
        result->channel[c] = (channel){(uint8_t *)pixels->data[p] + component->offset,
                                       pixels->pitch[p], pixels->stride[p], component->step};
    }
    return DCTILE_OK;
}
