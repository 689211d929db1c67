/* Lays a map out, draws its scale, and writes it as PNG. */
#include "chart.h"

#include "glyphs.h"
#include "tools/io/spared.h"

#include <inttypes.h>
#include <math.h>

/* The layout, in dots. A dot is as many pixels as keep the scale readable beside the frame. */
enum {
    MARGIN = 6,
    BAR_HEIGHT = 8,
    TICK_HEIGHT = 2,
    BAR_INSET = 3 * GLYPH_PITCH, /* leaves room for half a label at either end */
    SCALE_HEIGHT = MARGIN + BAR_HEIGHT + 2 * TICK_HEIGHT + GLYPH_HEIGHT + MARGIN,
    SCALE_WIDTH = 300,
    PANEL_GAP = 4,
};

static const colour BACKGROUND = {48, 48, 48}, INK = {235, 235, 235};

bool chart_open(chart *map, const settings *chosen, problem *why) {
    const numbered_name name = numbered_parse(chosen->map);
    if (!spare_inputs(chosen->operands, chosen->operand_count, why) ||
        !check_none_spared(&name, why))
        return false;
    map->for_each_frame = name.suffix != NULL;
    map->writer = writer_open(
        &name, (output_rules){.type = type_named("png"), .force = chosen->force}, NULL, why);
    return map->writer != NULL;
}

static uint8_t between(uint8_t from, uint8_t to, double share) {
    return (uint8_t)lround(from + (to - from) * share);
}

colour heat(double place) {
    /* Each is brighter than the last, so that the order survives colour blindness and grey print.
     */
    static const colour stops[] = {{0, 0, 0},      {20, 20, 110},  {110, 30, 150}, {205, 50, 90},
                                   {245, 130, 30}, {250, 215, 60}, {255, 255, 255}};
    const size_t last = sizeof stops / sizeof *stops - 1;
    double at = fmin(fmax(place, 0), 1) * (double)last;
    size_t below = (size_t)fmin(at, (double)last - 1);
    colour from = stops[below], to = stops[below + 1];
    at -= (double)below;
    return (colour){between(from.red, to.red, at), between(from.green, to.green, at),
                    between(from.blue, to.blue, at)};
}

void chart_plot(chart *map, uint32_t panel, uint32_t x, uint32_t y, colour shade) {
    size_t row = (size_t)panel * map->panel_height + y;
    uint8_t *at = map->image.samples.data + row * map->image.pixels.pitch[0] + (size_t)x * 3;
    at[0] = shade.red;
    at[1] = shade.green;
    at[2] = shade.blue;
}

static void fill(chart *map, dctile_region area, colour shade) {
    for (uint32_t y = area.y; y < area.y + area.height; y++)
        for (uint32_t x = area.x; x < area.x + area.width; x++)
            chart_plot(map, 0, x, y, shade);
}

static uint32_t text_width(const char *text, uint32_t dot) {
    return (uint32_t)strlen(text) * GLYPH_PITCH * dot;
}

static void draw_text(chart *map, const char *text, uint32_t left, uint32_t top, uint32_t dot) {
    for (; *text; text++, left += GLYPH_PITCH * dot)
        for (uint32_t y = 0; y < GLYPH_HEIGHT; y++)
            for (uint32_t x = 0; x < GLYPH_PITCH; x++)
                if (glyph_has_dot(*text, x, y))
                    fill(map, (dctile_region){left + x * dot, top + y * dot, dot, dot}, INK);
}

static void draw_scale(chart *map, const colour_scale *scale, uint32_t top, uint32_t dot) {
    const uint32_t left = (MARGIN + BAR_INSET) * dot + text_width(scale->unit, dot);
    const uint32_t length = map->image.format.width - BAR_INSET * dot - left;
    const uint32_t bottom = top + BAR_HEIGHT * dot;
    draw_text(map, scale->unit, MARGIN * dot, top, dot);
    for (uint32_t x = 0; x <= length; x++)
        fill(map, (dctile_region){left + x, top, 1, bottom - top}, heat((double)x / length));
    uint32_t last = 1;
    while (scale->labels[last + 1])
        last++;
    for (uint32_t i = 0; i <= last; i++) {
        const char *label = scale->labels[i];
        uint32_t x = left + length * i / last;
        fill(map, (dctile_region){x - dot / 2, bottom, dot, TICK_HEIGHT * dot}, INK);
        draw_text(map, label, x + dot - text_width(label, dot) / 2, bottom + 2 * TICK_HEIGHT * dot,
                  dot);
    }
}

bool chart_begin(chart *map, const frame_slot *frame, uint32_t panels, const colour_scale *scale,
                 problem *why) {
    const dctile_shape *shape = slot_shape(frame);
    const uint32_t width = shape->width > SCALE_WIDTH ? shape->width : SCALE_WIDTH;
    /* Under a long strip, a scale in proportion would take far more memory than the frame. */
    const uint32_t across = width / SCALE_WIDTH, down = 2 + shape->height / SCALE_HEIGHT / 4;
    const uint32_t dot = across < down ? across : down;
    map->panel_height = shape->height + PANEL_GAP * dot;
    const uint32_t scale_top = panels * map->panel_height - PANEL_GAP * dot;
    const dctile_format format = {width, scale_top + SCALE_HEIGHT * dot, 8, DCTILE_LAYOUT_RGB};
    if (format.height > DCTILE_MAX_SIDE)
        return FAIL(why, "%s: the map of frame %" PRIu64 " would be over the limit of %d rows",
                    frame->name, frame->number, DCTILE_MAX_SIDE);
    if (picture_resize(&map->image, &format) != DCTILE_OK)
        return FAIL(why, "%s: out of memory", frame->name);
    fill(map, (dctile_region){0, 0, format.width, format.height}, BACKGROUND);
    draw_scale(map, scale, scale_top + MARGIN * dot, dot);
    return true;
}

bool chart_write(chart *map, uint64_t number, problem *why) {
    map->written = true;
    return writer_put(map->writer, &map->image, number, why);
}

bool chart_close(chart *map, bool keep, problem *why) {
    picture_free(&map->image);
    return map->writer ? writer_close(map->writer, keep, why) : keep;
}
