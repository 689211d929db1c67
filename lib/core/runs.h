/* Runs of pixels along a row, between a thread's own samples and a surface of any layout.
 *
 * A run holds whole words of v210. It is short on the GPU, where it lies in registers, and long on
 * the CPU, where loops over it become vectors. Its length changes no result. */
#ifndef DCTILE_CORE_RUNS_H
#define DCTILE_CORE_RUNS_H

#include "core/pixels.h"

enum {
    V210_PIXELS = 6,
    V210_WORDS = 4,
    V210_LEAST = 4, /* SDI reserves the codes beyond these two */
    V210_MOST = 1019,
#ifdef DCTILE_KERNEL
    RUN_PIXELS = V210_PIXELS,
#else
    RUN_PIXELS = 2 * V210_ROW_PIXELS,
#endif
};

/* Loops over the first `count` places of a run. */
// NOLINTBEGIN(bugprone-macro-parentheses): i is declared here
#ifdef __CUDACC__
#define FOR_RUN(i, count)                                                                          \
    UNROLL                                                                                         \
    for (int i = 0; i < RUN_PIXELS; i++)                                                           \
        if (i < (count))
#else
#define FOR_RUN(i, count) for (int i = 0; i < (count); i++)
#endif
// NOLINTEND(bugprone-macro-parentheses)

/* The samples of each channel, from the run's first pixel on. Halved chroma fills half its row. */
typedef struct pixel_run {
    int samples[MAX_PLANES][RUN_PIXELS];
} pixel_run;

/* The pixels that the runs of a row cover. */
SHARED int run_width(const surface_pair *job) {
    const uint32_t width = job->to_grid.shape.width;
    return (int)(job->to.words == WORDS_V210 ? round_up(width, V210_ROW_PIXELS) : width);
}

/* The samples that channel c has in the run at (x, y): none on a row that halved chroma skips. */
SHARED int run_length(const frame_grid *grid, int c, int x, int y) {
    const plane_grid *plane = &grid->plane[c < grid->planes ? c : 0];
    return y & plane->shift_y
               ? 0
               : min_int(RUN_PIXELS >> plane->shift_x, plane->width - (x >> plane->shift_x));
}

SHARED uint32_t load_word(const uint8_t *at) {
#ifdef __CUDA_ARCH__
    if ((uintptr_t)at % 4 == 0)
        return *(const uint32_t *)at;
#endif
    return at[0] | at[1] << 8 | at[2] << 16 | (uint32_t)at[3] << 24;
}

SHARED void store_word(uint8_t *at, uint32_t word) {
#ifdef __CUDA_ARCH__
    if ((uintptr_t)at % 4 == 0) {
        *(uint32_t *)at = word;
        return;
    }
#endif
    UNROLL
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(word >> 8 * i);
}

/* Field f of a run of v210 is this channel's sample of this number. */
SHARED int v210_channel(int f) {
    return f % 2 ? 0 : 1 + f / 2 % 2;
}
SHARED int v210_sample(int f) {
    return f % 2 ? f / 2 : f / 4;
}

SHARED uint8_t *first_word(const surface *pixels, int frame, int x, int y) {
    return sample_address(pixels, 0, frame, 0, y) +
           4 * (pixels->words == WORDS_V210 ? x / V210_PIXELS * V210_WORDS : x);
}

/* ---- Storing ---- */

SHARED void store_spaced(uint8_t *at, int step, int bytes, int shift, const int *samples,
                         int count) {
    FOR_RUN (i, count) {
        at[i * step] = (uint8_t)(samples[i] << shift);
        if (bytes == 2)
            at[i * step + 1] = (uint8_t)(samples[i] << shift >> 8);
    }
}

/* Constant steps let a compiler store whole vectors. */
SHARED void store_run_channel(const surface *to, int c, uint8_t *at, const int *samples,
                              int count) {
    const int step = to->channel[c].step;
    if (RUN_PIXELS > V210_PIXELS && step == 1)
        store_spaced(at, 1, 1, 0, samples, count);
    else if (RUN_PIXELS > V210_PIXELS && step == 2 && to->bytes == 2)
        store_spaced(at, 2, 2, to->shift, samples, count);
    else if (to->bytes == 1)
        store_spaced(at, step, 1, 0, samples, count);
    else
        store_spaced(at, step, 2, to->shift, samples, count);
}

/* Fields past the `width` of the picture are 0. */
SHARED void store_v210(uint8_t *at, const pixel_run *run, int width, int pixels) {
    IN_REGISTERS
    for (int group = 0; group < RUN_PIXELS / V210_PIXELS && group * V210_PIXELS < pixels; group++) {
        uint32_t words[V210_WORDS] = {0};
        UNROLL
        for (int f = 0; f < 3 * V210_WORDS; f++) {
            const int c = v210_channel(f), i = group * (V210_PIXELS >> (c > 0)) + v210_sample(f);
            if (i << (c > 0) < width)
                words[f / 3] |= (uint32_t)clamp_int(run->samples[c][i], V210_LEAST, V210_MOST)
                                << f % 3 * FIELD_BITS;
        }
        UNROLL
        for (int i = 0; i < V210_WORDS; i++)
            store_word(at + 4 * (group * V210_WORDS + i), words[i]);
    }
}

SHARED void store_run(const surface_pair *job, int frame, int x, int y, const pixel_run *run) {
    const surface *to = &job->to;
    const int width = (int)job->to_grid.shape.width - x;
    if (to->words == WORDS_V210) {
        store_v210(first_word(to, frame, x, y), run, width, run_width(job) - x);
    } else if (to->words == WORDS_RGB) {
        uint8_t *at = first_word(to, frame, x, y);
        const int red = to->channel[0].offset * FIELD_BITS,
                  blue = to->channel[2].offset * FIELD_BITS;
        const uint32_t opaque = 3U << 3 * FIELD_BITS;
        FOR_RUN (i, min_int(width, RUN_PIXELS))
            store_word(at + 4 * i, opaque | (uint32_t)(run->samples[0][i] << red |
                                                       run->samples[1][i] << FIELD_BITS |
                                                       run->samples[2][i] << blue));
    } else {
        IN_REGISTERS
        for (int c = 0; c < MAX_PLANES; c++) {
            const plane_grid *plane = &job->to_grid.plane[c];
            if (c < to->channels)
                store_run_channel(
                    to, c, sample_address(to, c, frame, x >> plane->shift_x, y >> plane->shift_y),
                    run->samples[c], run_length(&job->to_grid, c, x, y));
        }
    }
}

/* ---- Unpacking: the encoder reads a layout of words from a planar copy ---- */

SHARED void unpack_run(const surface_pair *job, int frame, int x, int y) {
    const surface *from = &job->from;
    const uint8_t *at = first_word(from, frame, x, y);
    const int width = min_int((int)job->to_grid.shape.width - x, RUN_PIXELS);
    pixel_run run = {{{0}}};
    if (from->words == WORDS_RGB) {
        IN_REGISTERS
        for (int c = 0; c < 3; c++) {
            const int below = from->channel[c].offset * FIELD_BITS;
            FOR_RUN (i, width)
                run.samples[c][i] = (int)low_bits(load_word(at + 4 * i) >> below, FIELD_BITS);
        }
    } else {
        IN_REGISTERS
        for (int group = 0; group < RUN_PIXELS / V210_PIXELS && group * V210_PIXELS < width;
             group++) {
            UNROLL
            for (int f = 0; f < 3 * V210_WORDS; f++) {
                const int c = v210_channel(f);
                const uint32_t word = load_word(at + 4 * (group * V210_WORDS + f / 3));
                run.samples[c][group * (V210_PIXELS >> (c > 0)) + v210_sample(f)] =
                    (int)low_bits(word >> f % 3 * FIELD_BITS, FIELD_BITS);
            }
        }
    }
    store_run(job, frame, x, y, &run);
}

static inline void unpack_row(const surface_pair *job, int frame, int y) {
    for (int x = 0; x < run_width(job); x += RUN_PIXELS)
        unpack_run(job, frame, x, y);
}

#endif
