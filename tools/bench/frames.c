/* Makes frames from the mosaic or from noise, and measures how far a decoded one is from them. */
#include "frames.h"

#include <math.h>

#include "mosaic.h"
#include "tools/io/compare.h"

static const frame_kind kinds[] = {
    {"rgb", DCTILE_LAYOUT_RGB, 8, DCTILE_SAMPLING_NATIVE, "rgb", "rgb10"},
    {"rgb420", DCTILE_LAYOUT_RGB, 8, DCTILE_SAMPLING_420, "rgb420", NULL},
    {"yuv420p", DCTILE_LAYOUT_YUV420, 8, DCTILE_SAMPLING_NATIVE, "yuv420p", "yuv420p10"},
    {"nv12", DCTILE_LAYOUT_NV12, 8, DCTILE_SAMPLING_NATIVE, "yuv420p", "p010"},
    {"rgb10", DCTILE_LAYOUT_RGB, 10, DCTILE_SAMPLING_NATIVE, "rgb", NULL},
    {"yuv420p10", DCTILE_LAYOUT_YUV420, 10, DCTILE_SAMPLING_NATIVE, "yuv420p", NULL},
    {"p010", DCTILE_LAYOUT_P010, 10, DCTILE_SAMPLING_NATIVE, "yuv420p", NULL},
};

/* Weights of R, G and B, then an offset, for each component. Y'CbCr is full-range BT.601. */
static const float keep_rgb[3][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}};
static const float to_ycbcr[3][4] = {{0.299F, 0.587F, 0.114F, 0},
                                     {-0.168736F, -0.331264F, 0.5F, 128},
                                     {0.5F, -0.418688F, -0.081312F, 128}};

static frame *mosaics, *noises;

const frame_kind *frame_kind_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(name, kinds[i].name) == 0)
            return &kinds[i];
    return NULL;
}

static frame *find(frame *list, const frame_kind *kind, frame_size size, size_t count) {
    while (list && !(list->kind == kind && list->size.width == size.width &&
                     list->size.height == size.height && list->count == count))
        list = list->next;
    return list;
}

static frame *add(frame **list, const frame_kind *kind, frame_size size, size_t count) {
    frame *made = allocate(1, sizeof *made);
    *made = (frame){.kind = kind,
                    .size = size,
                    .format = {size.width, size.height, kind->depth, kind->layout},
                    .count = count,
                    .pixels = (double)size.width * size.height * count,
                    .next = *list};
    *list = made;
    MUST(dctile_describe(&made->format, &made->geometry));
    made->shape = made->geometry.shape;
    if (kind->sampling != DCTILE_SAMPLING_NATIVE)
        made->shape.sampling = kind->sampling;
    made->bytes = made->geometry.bytes * count;
    made->data = allocate(count, made->geometry.bytes);
    return made;
}

/* Stores the samples of one row of one component. */
static void put_row(const frame *target, size_t index, uint32_t component, uint32_t y,
                    const uint16_t *samples) {
    const dctile_geometry *geometry = &target->geometry;
    const dctile_component place = geometry->component[component];
    const dctile_pixels planes =
        dctile_packed_pixels(geometry, target->data + index * geometry->bytes);
    uint8_t *at =
        (uint8_t *)planes.data[place.plane] + y * planes.pitch[place.plane] + place.offset;
    for (uint32_t x = 0; x < place.width; x++, at += place.step) {
        const unsigned word = (unsigned)samples[x] << geometry->shift;
        at[0] = (uint8_t)word;
        if (geometry->sample_bytes == 2)
            at[1] = (uint8_t)(word >> 8);
    }
}

/* Converts one component of an 8-bit RGB picture. Subsampled chroma is the mean of four pixels. */
static void convert(const frame *target, size_t index, uint32_t component, const uint8_t *rgb) {
    const bool ycbcr = target->geometry.shape.sampling != DCTILE_SAMPLING_RGB;
    const float *weights = (ycbcr ? to_ycbcr : keep_rgb)[component];
    const dctile_component place = target->geometry.component[component];
    const uint32_t span = ycbcr && component > 0 ? 2 : 1;
    const size_t width = target->size.width, height = target->size.height;
    const float gain = (float)(1U << (target->format.depth - 8));
    const unsigned peak = (1U << target->format.depth) - 1;
    uint16_t *samples = allocate(place.width, sizeof *samples);
    for (uint32_t y = 0; y < place.height; y++) {
        const uint8_t *upper = rgb + 3 * width * y * span;
        const uint8_t *lower = span == 2 && y * span + 1 < height ? upper + 3 * width : upper;
        for (uint32_t x = 0; x < place.width; x++) {
            const size_t left = 3 * x * span;
            const size_t right = span == 2 && x * span + 1 < width ? left + 3 : left;
            float sum = 0;
            for (int c = 0; c < 3; c++)
                sum += weights[c] *
                       (upper[left + c] + upper[right + c] + lower[left + c] + lower[right + c]);
            const float unrounded = (sum / 4 + weights[3]) * gain + 0.5F;
            samples[x] = (uint16_t)(unrounded < peak ? unrounded : peak);
        }
        put_row(target, index, component, y, samples);
    }
    free(samples);
}

frame *frame_of_mosaic(const frame_kind *kind, frame_size size, size_t count) {
    frame *made = find(mosaics, kind, size, count);
    if (made)
        return made;
    made = add(&mosaics, kind, size, count);
    const size_t across = (size_t)ceil(sqrt((double)count));
    uint8_t *rgb = allocate(size.height, 3 * size.width);
    for (size_t i = 0; i < count; i++) {
        const dctile_region crop = {i % across * size.width, i / across * size.height, size.width,
                                    size.height};
        mosaic_draw(across * size.width, crop, rgb);
        for (uint32_t component = 0; component < made->geometry.components; component++)
            convert(made, i, component, rgb);
    }
    free(rgb);
    return made;
}

frame *frame_of_noise(const frame_kind *kind, frame_size size) {
    frame *made = find(noises, kind, size, 1);
    if (made)
        return made;
    made = add(&noises, kind, size, 1);
    unsigned short seed[3] = {1, 2, 3};
    uint16_t *samples = allocate(size.width, sizeof *samples);
    for (uint32_t component = 0; component < made->geometry.components; component++) {
        const dctile_component place = made->geometry.component[component];
        for (uint32_t y = 0; y < place.height; y++) {
            for (uint32_t x = 0; x < place.width; x++)
                samples[x] = (uint16_t)((uint32_t)jrand48(seed) >> (32 - kind->depth));
            put_row(made, 0, component, y, samples);
        }
    }
    free(samples);
    return made;
}

bool frame_kind_suits_jpeg(const frame_kind *kind) {
    return frame_kind_named(kind->for_jpeg) == kind;
}

double frame_psnr(const frame *source, const uint8_t *decoded) {
    const size_t bytes = source->geometry.bytes;
    distortion sum = {0};
    for (size_t i = 0; i < source->count; i++) {
        picture pair[2];
        for (int k = 0; k < 2; k++)
            pair[k] = (picture){
                .format = source->format,
                .geometry = source->geometry,
                .pixels = dctile_packed_pixels(
                    &source->geometry, (k ? (uint8_t *)decoded : source->data) + i * bytes)};
        distortion_measure(&sum, &pair[0], &pair[1]);
    }
    return average_psnr(&sum);
}
