/* Measures how far two pictures differ. */
#include "compare.h"

#include <math.h>

static int plane_kind(const dctile_geometry *geometry, uint32_t component) {
    if (geometry->shape.alpha && component == geometry->components - 1)
        return PLANE_KINDS - 1;
    const char *first = geometry->shape.sampling == DCTILE_SAMPLING_RGB ? "r" : "y";
    return (int)(strcspn(PLANE_LETTERS, first) + component);
}

void distortion_measure(distortion *sum, const picture *a, const picture *b) {
    uint16_t first[DCTILE_MAX_SIDE], second[DCTILE_MAX_SIDE];
    double peak = (1U << a->format.depth) - 1;
    for (uint32_t c = 0; c < a->geometry.components; c++) {
        const dctile_component *part = &a->geometry.component[c];
        uint64_t error = 0; /* fewer than 2^32 squares, each below 2^32 */
        for (uint32_t y = 0; y < part->height; y++) {
            picture_get_row(a, c, y, first);
            picture_get_row(b, c, y, second);
            for (uint32_t x = 0; x < part->width; x++) {
                int64_t difference = first[x] - second[x];
                error += difference * difference;
            }
        }
        int kind = plane_kind(&a->geometry, c);
        sum->error[kind] += (double)error / (peak * peak);
        sum->samples[kind] += (uint64_t)part->width * part->height;
    }
}

void distortion_add(distortion *sum, const distortion *part) {
    for (int kind = 0; kind < PLANE_KINDS; kind++) {
        sum->error[kind] += part->error[kind];
        sum->samples[kind] += part->samples[kind];
    }
}

static double decibels(double error, uint64_t samples) {
    return error > 0 ? 10 * log10((double)samples / error) : INFINITY;
}

double plane_psnr(const distortion *sum, int kind) {
    return decibels(sum->error[kind], sum->samples[kind]);
}

double average_psnr(const distortion *sum) {
    double error = 0;
    uint64_t samples = 0;
    for (int kind = 0; kind < PLANE_KINDS; kind++) {
        error += sum->error[kind];
        samples += sum->samples[kind];
    }
    return decibels(error, samples);
}
