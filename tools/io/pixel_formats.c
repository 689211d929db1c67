/* ffmpeg's names for the layouts. One table spells them; parsing searches the spellings. */
#include "pictures.h"

#include <strings.h>

typedef struct spelling {
    const char *shallow; /* the whole name at 8 bits, if the layout has that depth */
    const char *deep;    /* what precedes the number of bits at other depths */
    uint32_t samples;    /* the number counts the bits of this many samples; 0 for words of 10 bits,
                            whose one name is `shallow` */
    const char *full_range;
} spelling;

static const spelling spellings[] = {
    [DCTILE_LAYOUT_GRAY] = {"gray", "gray", 1, NULL},
    [DCTILE_LAYOUT_GRAY_ALPHA] = {"ya8", "ya", 1, NULL},
    [DCTILE_LAYOUT_RGB] = {"rgb24", "rgb", 3, NULL},
    [DCTILE_LAYOUT_BGR] = {"bgr24", "bgr", 3, NULL},
    [DCTILE_LAYOUT_RGBA] = {"rgba", "rgba", 4, NULL},
    [DCTILE_LAYOUT_BGRA] = {"bgra", "bgra", 4, NULL},
    [DCTILE_LAYOUT_RGB_PLANAR] = {"gbrp", "gbrp", 1, NULL},
    [DCTILE_LAYOUT_RGBA_PLANAR] = {"gbrap", "gbrap", 1, NULL},
    [DCTILE_LAYOUT_YUV420] = {"yuv420p", "yuv420p", 1, "yuvj420p"},
    [DCTILE_LAYOUT_YUV422] = {"yuv422p", "yuv422p", 1, "yuvj422p"},
    [DCTILE_LAYOUT_YUV444] = {"yuv444p", "yuv444p", 1, "yuvj444p"},
    [DCTILE_LAYOUT_YUVA420] = {"yuva420p", "yuva420p", 1, NULL},
    [DCTILE_LAYOUT_YUVA422] = {"yuva422p", "yuva422p", 1, NULL},
    [DCTILE_LAYOUT_YUVA444] = {"yuva444p", "yuva444p", 1, NULL},
    [DCTILE_LAYOUT_NV12] = {"nv12", NULL, 1, NULL},
    [DCTILE_LAYOUT_NV16] = {"nv16", NULL, 1, NULL},
    [DCTILE_LAYOUT_P010] = {NULL, "p0", 1, NULL},
    [DCTILE_LAYOUT_P210] = {NULL, "p2", 1, NULL},
    [DCTILE_LAYOUT_UYVY] = {"uyvy422", NULL, 1, NULL},
    [DCTILE_LAYOUT_YUYV] = {"yuyv422", "y2", 1, NULL},
    [DCTILE_LAYOUT_ARGB] = {"argb", NULL, 1, NULL},
    [DCTILE_LAYOUT_ABGR] = {"abgr", NULL, 1, NULL},
    [DCTILE_LAYOUT_RGBX] = {"rgb0", NULL, 1, NULL},
    [DCTILE_LAYOUT_BGRX] = {"bgr0", NULL, 1, NULL},
    [DCTILE_LAYOUT_XRGB] = {"0rgb", NULL, 1, NULL},
    [DCTILE_LAYOUT_XBGR] = {"0bgr", NULL, 1, NULL},
    [DCTILE_LAYOUT_X2RGB10] = {"x2rgb10le", NULL, 0, NULL},
    [DCTILE_LAYOUT_X2BGR10] = {"x2bgr10le", NULL, 0, NULL},
    [DCTILE_LAYOUT_V210] = {"v210", NULL, 0, NULL}, /* to ffmpeg a codec, and no pixel format */
};

/* Empty if the format has no name. */
pixel_format_name pixel_format_spell(const pixel_format *format) {
    const spelling *names = &spellings[format->layout];
    const char *shallow = format->full_range ? names->full_range : names->shallow;
    pixel_format_name name = {""};
    if (format->depth == (names->samples ? 8 : 10) && !format->big_endian && shallow)
        snprintf(name.text, sizeof name.text, "%s", shallow);
    else if (format->depth > 8 && names->deep && !format->full_range)
        snprintf(name.text, sizeof name.text, "%s%u%s", names->deep, format->depth * names->samples,
                 format->big_endian ? "be" : "le");
    return name;
}

/* As in ffmpeg, "le" may be left off. */
static bool is_spelled(const pixel_format *format, const char *name) {
    pixel_format_name own = pixel_format_spell(format);
    size_t length = strlen(name);
    return length && !strncasecmp(own.text, name, length) &&
           (!own.text[length] || !strcmp(own.text + length, "le"));
}

bool pixel_format_parse(const char *name, pixel_format *format) {
    for (size_t layout = DCTILE_LAYOUT_GRAY; layout < sizeof spellings / sizeof *spellings;
         layout++)
        for (uint32_t depth = 8; depth <= 16; depth++)
            for (int variant = 0; variant < 2; variant++) {
                pixel_format candidate = {.layout = (dctile_layout)layout,
                                          .depth = depth,
                                          .big_endian = variant && depth > 8,
                                          .full_range = variant && depth == 8};
                if (is_spelled(&candidate, name)) {
                    *format = candidate;
                    return true;
                }
            }
    return false;
}

pixel_format pixel_format_of_shape(const dctile_shape *shape) {
    pixel_format format = {.layout = usual_layout(shape->sampling, shape->alpha),
                           .depth = shape->depth};
    if (shape->sampling == DCTILE_SAMPLING_RGB && shape->depth % 8)
        format.layout = shape->alpha ? DCTILE_LAYOUT_RGBA_PLANAR : DCTILE_LAYOUT_RGB_PLANAR;
    return format;
}
