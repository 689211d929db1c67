/* Stretches measurements, and converts light to sRGB. */
#include "tone.h"

#include <math.h>
#include <stdbool.h>

enum {
    /* ITU-T H.273's code points. */
    UNSPECIFIED = 2,
    PRIMARIES_BT2020 = 9,
    PRIMARIES_DISPLAY_P3 = 12,
    TRANSFER_LINEAR = 8,
    TRANSFER_PQ = 16,
    TRANSFER_HLG = 18,

    LEVELS = 1 << 16,
    /* Sensors of up to 14 bits fill words from the bottom, and would look black. */
    SENSOR_LEVELS = 1 << 14,
    /* In cd/m^2: HDR's white of paper and captions (ITU-R BT.2408), and the usual display. */
    REFERENCE_WHITE = 203,
    USUAL_PEAK = 1000,
};

/* HDR is shown as it is up to this part of white. The rest of the screen's range takes the
 * highlights. */
static const float KNEE = 0.5F;

/* From linear RGB with other primaries to that of sRGB. */
typedef float matrix[3][3];
static const matrix FROM_SRGB = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
static const matrix FROM_BT2020 = {
    {1.6605F, -0.5876F, -0.0729F}, {-0.1246F, 1.1329F, -0.0083F}, {-0.0181F, -0.1006F, 1.1187F}};
static const matrix FROM_DISPLAY_P3 = {
    {1.2249F, -0.2249F, 0}, {-0.0421F, 1.0421F, 0}, {-0.0196F, -0.0786F, 1.0982F}};

static bool is_stated(uint8_t code) {
    return code != 0 && code != UNSPECIFIED;
}

static bool is_hdr(const dctile_metadata *tags) {
    return tags->transfer == TRANSFER_PQ || tags->transfer == TRANSFER_HLG;
}

static const matrix *matrix_of(const dctile_metadata *tags) {
    if (tags->primaries == PRIMARIES_BT2020 || (is_hdr(tags) && !is_stated(tags->primaries)))
        return &FROM_BT2020;
    return tags->primaries == PRIMARIES_DISPLAY_P3 ? &FROM_DISPLAY_P3 : &FROM_SRGB;
}

tone tone_of(const dctile_info *info) {
    const dctile_metadata *tags = &info->metadata;
    if (info->is_signed)
        return TONE_MEASURED;
    /* No profile makes HDR right in 8 bits. Anything else that has one is left to the viewer,
     * which knows its screen. */
    if (is_hdr(tags))
        return TONE_LIGHT;
    if (tags->icc.size)
        return TONE_PLAIN;
    if (tags->transfer == TRANSFER_LINEAR || matrix_of(tags) != &FROM_SRGB)
        return TONE_LIGHT;
    const bool deep_grey = info->shape.sampling == DCTILE_SAMPLING_GRAY && info->shape.depth == 16;
    return deep_grey && !is_stated(tags->transfer) ? TONE_MEASURED : TONE_PLAIN;
}

/* A pixel's three colours become light, and the light becomes bytes. Both steps are tables. */
typedef struct mapping {
    float light[LEVELS]; /* 1 is the screen's white */
    uint8_t byte[LEVELS];
    const matrix *primaries;
    bool hlg;
    float peak; /* the brightest light to expect */
} mapping;

/* Signed samples are shown from their lowest to their highest, and others from 0. */
static void map_measured(mapping *map, const dctile_picture *deep, int channels) {
    const uint16_t *samples = deep->input[0];
    const size_t count = (size_t)deep->format.width * deep->format.height * channels;
    int low = LEVELS - 1, high = 0;
    for (size_t i = 0; i < count; i += channels)
        for (int c = 0; c < 3; c++) {
            const int sample = GUINT16_FROM_LE(samples[i + c]);
            low = MIN(low, sample);
            high = MAX(high, sample);
        }
    if (!deep->is_signed)
        low = 0;
    if (low >= high || (!deep->is_signed && high >= SENSOR_LEVELS)) {
        low = 0;
        high = LEVELS - 1;
    }
    for (int i = 0; i < LEVELS; i++) {
        map->light[i] = (float)(i - low) / (float)(high - low);
        map->byte[i] = (uint8_t)lround(i * 255.0 / (LEVELS - 1));
    }
}

/* The curves of ITU-R BT.2100, and otherwise that of sRGB, which leaves greys as they were. */
static double to_light(uint8_t transfer, double signal) {
    switch (transfer) {
    case TRANSFER_PQ: {
        const double root = pow(signal, 1 / 78.84375);
        const double ratio = fmax(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root);
        return 10000 * pow(ratio, 1 / 0.1593017578125) / REFERENCE_WHITE;
    }
    case TRANSFER_HLG: /* the scene's light, up to 1 */
        return signal <= 0.5 ? signal * signal / 3
                             : (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
    case TRANSFER_LINEAR:
        return signal;
    default:
        return signal <= 0.04045 ? signal / 12.92 : pow((signal + 0.055) / 1.055, 2.4);
    }
}

static double to_srgb(double light) {
    return light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;
}

static void map_light(mapping *map, const dctile_picture *deep) {
    const dctile_metadata *tags = &deep->metadata;
    for (int i = 0; i < LEVELS; i++) {
        map->light[i] = (float)to_light(tags->transfer, i / (LEVELS - 1.0));
        map->byte[i] = (uint8_t)lround(255 * to_srgb(i / (LEVELS - 1.0)));
    }
    map->primaries = matrix_of(tags);
    map->hlg = tags->transfer == TRANSFER_HLG;
    const uint32_t stated = deep->hdr.max_content ? deep->hdr.max_content : deep->hdr.max_luminance;
    const float peak = stated && !map->hlg ? (float)stated / 10000 : USUAL_PEAK;
    map->peak = is_hdr(tags) ? peak / REFERENCE_WHITE : 1;
}

/* The factor that brings a light above the knee into the screen's range. The curve is Reinhard's:
 * it leaves the knee with a slope of 1, and takes the peak to white. */
static float roll_off(float light, float peak) {
    if (light <= KNEE || peak <= 1)
        return 1;
    const float over = (light - KNEE) / (1 - KNEE), most = (peak - KNEE) / (1 - KNEE);
    return (KNEE + (1 - KNEE) * over * (1 + over / (most * most)) / (1 + over)) / light;
}

static void map_pixel(const mapping *map, const uint16_t *from, guchar *to) {
    float given[3], light[3], gain = 1;
    for (int c = 0; c < 3; c++)
        given[c] = map->light[GUINT16_FROM_LE(from[c])];
    /* HLG leaves it to the display to add contrast, which at the usual peak is a power of 1.2. */
    if (map->hlg)
        gain = map->peak * powf(0.2627F * given[0] + 0.6780F * given[1] + 0.0593F * given[2], 0.2F);
    for (int c = 0; c < 3; c++) {
        const float *row = (*map->primaries)[c];
        light[c] = gain * (row[0] * given[0] + row[1] * given[1] + row[2] * given[2]);
    }
    /* One factor for all three keeps the hue. */
    const float brightest = MAX(light[0], light[1]);
    const float factor = roll_off(MAX(brightest, light[2]), map->peak);
    for (int c = 0; c < 3; c++)
        to[c] = map->byte[(int)(CLAMP(factor * light[c], 0, 1) * (LEVELS - 1))];
}

void tone_apply(tone kind, const dctile_picture *deep, GdkPixbuf *pixbuf) {
    const int channels = gdk_pixbuf_get_n_channels(pixbuf);
    mapping *map = g_new0(mapping, 1);
    map->primaries = &FROM_SRGB;
    if (kind == TONE_MEASURED)
        map_measured(map, deep, channels);
    else
        map_light(map, deep);
    const uint16_t *from = deep->input[0];
    for (size_t y = 0; y < deep->format.height; y++) {
        guchar *to = gdk_pixbuf_get_pixels(pixbuf) + y * gdk_pixbuf_get_rowstride(pixbuf);
        for (size_t x = 0; x < deep->format.width; x++, from += channels, to += channels) {
            map_pixel(map, from, to);
            if (channels == 4)
                to[3] = (GUINT16_FROM_LE(from[3]) + 128) / 257;
        }
    }
    g_free(map);
}
