/* The figures here are the library's needs, roughly. They decide how many frames are under way;
 * the library itself keeps each coder within its share. */
#include "budget.h"

#include <math.h>

static const double FRAMES_ALLOWED = 3, BYTES_ALLOWED = 64e6;
static const double PROGRAM_BYTES = 7e6; /* code, stacks, zlib, and the input's buffer */
static const double CODER_BYTES = 6e5;   /* a context's tables */
static const double LANE_BYTES = 2e5;    /* a thread's stack */
static const double SLICE_PIXELS = 4e5;  /* a slice is what the library gives to one thread */
static const double SLICE_ROWS = 64;     /* its height is a multiple of this */
static const double NOISE = 1.25;        /* coded bytes to raw bytes, at worst */
static const double HEADROOM = 1.25;     /* for the next frame's bytes to exceed this one's */
static const double LEAST_CODED = 0.06;  /* of raw bytes, so that a blank frame misleads little */
static const double LEVEL_BYTES = 6.5;   /* what a thread holds for a non-zero level */
static const double LEVELS_A_BYTE = 2;   /* of a coded frame */
static const double FILTER_SLICES = 3;   /* that the filter holds as floats, however few threads */
static const double WORTH_HALVING = 0.9; /* of the time: see count_coders() */

double count_samples(const dctile_shape *shape) {
    static const double per_pixel[] = {[DCTILE_SAMPLING_GRAY] = 1,
                                       [DCTILE_SAMPLING_RGB] = 3,
                                       [DCTILE_SAMPLING_444] = 3,
                                       [DCTILE_SAMPLING_422] = 2,
                                       [DCTILE_SAMPLING_420] = 1.5};
    return (per_pixel[shape->sampling] + shape->alpha) * shape->width * shape->height;
}

frame_load measure_load(const frame_slot *slot) {
    const dctile_shape *shape = slot_shape(slot);
    const double as_coded = count_samples(shape) * (shape->depth > 8 ? 2 : 1);
    return (frame_load){.shape = *shape,
                        .raw_bytes = (uint64_t)fmax(as_coded, (double)slot->pixels.samples.size),
                        .coded_bytes = slot->coded.size,
                        .metadata_bytes = slot->pixels.metadata_bytes.size,
                        .decodes = slot->info.frame_size != 0,
                        .filtered = slot->info.filtered};
}

static double count_slices(const dctile_shape *shape) {
    const double steps = fmax(round(SLICE_PIXELS / shape->width / SLICE_ROWS), 1);
    return ceil(shape->height / (steps * SLICE_ROWS));
}

int threads_per_frame(int threads, const dctile_shape *shape) {
    return (int)fmin(count_slices(shape), threads);
}

int frames_at_once(int threads, const dctile_shape *shape) {
    int frames = threads / threads_per_frame(threads, shape);
    return frames < MAX_CODERS ? frames : MAX_CODERS;
}

/* A frame is read before its size can change the budget, so decoding keeps room for the worst. */
static double spare_bytes(const frame_load *frame, bool more) {
    const double raw = (double)frame->raw_bytes;
    const double arriving = !frame->decodes ? 0 : more ? NOISE * raw : (double)frame->coded_bytes;
    return (FRAMES_ALLOWED - frame->held_frames) * raw + BYTES_ALLOWED - PROGRAM_BYTES - arriving;
}

static budget divide(const frame_load *frame, const settings *chosen, bool more, int lanes,
                     int coders, double coded) {
    const double spare = spare_bytes(frame, more);
    const double metadata = (double)frame->metadata_bytes;
    const double lane = (double)frame->raw_bytes + metadata + coded + LANE_BYTES;
    const double share = (spare - lanes * lane) / coders - CODER_BYTES - 2 * metadata;
    return (budget){.backend = DCTILE_BACKEND_CPU,
                    .lanes = lanes,
                    .coders = coders,
                    .threads = chosen->context.threads / coders,
                    .raw_bytes = frame->raw_bytes,
                    .coded_bytes = (uint64_t)coded,
                    .coder_bytes = (uint64_t)fmax(share, 1)};
}

budget budget_for_one(const frame_load *frame, const settings *chosen, bool more) {
    return divide(frame, chosen, more, 1, 1, 0);
}

/* Enough for noise on one thread, and for a frame like this one on all that it can use. */
static double coder_need(const frame_load *frame, const settings *chosen, int threads) {
    const double slices = count_slices(&frame->shape), samples = count_samples(&frame->shape);
    const double levels = fmin(LEVELS_A_BYTE * (double)frame->coded_bytes, samples);
    const bool measures = chosen->encode.psnr > 0;
    const bool filters = frame->filtered || (measures && chosen->encode.effort == 3);
    const double held = filters ? fmin(FILTER_SLICES, slices) : 1;
    const double each = filters ? sizeof(float) * samples : 0;
    const double busy = threads_per_frame(threads, &frame->shape);
    const double noise = held * (LEVEL_BYTES * samples + each) / slices;
    const double usual = busy * (LEVEL_BYTES * levels + each) / slices;
    /* Converting to RGB holds the chroma planes, which are at most two thirds of the samples. */
    const double raw = (double)frame->raw_bytes;
    if (frame->decodes)
        return fmax(noise, usual) + (frame->shape.sampling > DCTILE_SAMPLING_RGB) * raw * 2 / 3;
    return fmax(noise + NOISE * raw, usual + NOISE * raw * levels / samples) +
           measures * (fmax(noise, usual) + (chosen->encode.sampling != 0) * raw * 2 / 3);
}

/* A frame's last slices can leave most threads idle, as 17 do with 16 threads. Twice the frames, on
 * half the threads each, may then be quicker. */
static int count_coders(int threads, const dctile_shape *shape) {
    const int coders = frames_at_once(threads, shape), half = threads / 2;
    const double slices = count_slices(shape);
    const bool halves =
        coders == 1 && half > 1 && ceil(slices / half) / 2 < WORTH_HALVING * ceil(slices / threads);
    return halves ? 2 : coders;
}

budget budget_for_clip(const frame_load *frame, const settings *chosen) {
    const double coded =
        fmax(HEADROOM * (double)frame->coded_bytes, LEAST_CODED * (double)frame->raw_bytes);
    for (int coders = count_coders(chosen->context.threads, &frame->shape); coders > 0; coders--)
        for (int lanes = coders + IO_LANES; lanes > coders; lanes--) {
            budget plan = divide(frame, chosen, true, lanes, coders, coded);
            if ((double)plan.coder_bytes >= coder_need(frame, chosen, plan.threads))
                return plan;
        }
    return budget_for_one(frame, chosen, true);
}
