/* Squared error and PSNR, by plane and pooled. */
#ifndef DCTILE_IO_COMPARE_H
#define DCTILE_IO_COMPARE_H

#include "pictures.h"

/* ffmpeg's letters for the planes. Grey is y. */
#define PLANE_LETTERS "yuvrgba"
enum {
    PLANE_KINDS = sizeof PLANE_LETTERS - 1,
};

/* Start from {0}. A frame's sums are exact integers; these are in units of the peak squared. */
typedef struct distortion {
    double error[PLANE_KINDS];
    uint64_t samples[PLANE_KINDS];
} distortion;

/* Adds the difference of two pictures of one shape, in any layouts. */
void distortion_measure(distortion *sum, const picture *a, const picture *b);
void distortion_add(distortion *sum, const distortion *part);

/* In dB; infinite where there is no error. */
double plane_psnr(const distortion *sum, int kind);
double average_psnr(const distortion *sum);

#endif
