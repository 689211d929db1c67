/* dctile filter: keeps the low or the high frequencies of each block of a picture. */
#include "tools/pipeline/convert.h"

#include <math.h>

enum {
    MAX_BLOCK = 32,
    BAND_ROWS = 128, /* filtered at a time, in floats; a multiple of every block size */
};

/* A coefficient's frequency is its distance from DC, as a share of the largest such distance. */
static void fill_mask(const settings *chosen, float *weights) {
    uint32_t block = chosen->filter_block;
    for (uint32_t v = 0; v < block; v++)
        for (uint32_t u = 0; u < block; u++) {
            double frequency = sqrt((u * u + v * v) / (2.0 * (block - 1) * (block - 1)));
            bool kept =
                chosen->lowpass >= 0 ? frequency <= chosen->lowpass : frequency >= chosen->highpass;
            weights[v * block + u] = kept ? 1 : 0;
        }
}

typedef struct band {
    dctile_transform_options forward;
    dctile_floats floats;
    uint16_t *row;
} band;

/* Samples are centred, so that a picture which has lost its DC comes out around mid-grey. */
static dctile_status filter_band(dctile_context *context, const band *work, picture *frame,
                                 uint32_t component, uint32_t top) {
    const uint32_t width = work->forward.width, rows = work->forward.height;
    const size_t pitch = work->floats.pitch / sizeof(float);
    const float middle = (float)(1U << (frame->format.depth - 1)), peak = 2 * middle - 1;
    for (uint32_t y = 0; y < rows; y++) {
        picture_get_row(frame, component, top + y, work->row);
        for (uint32_t x = 0; x < width; x++)
            work->floats.data[y * pitch + x] = (float)work->row[x] - middle;
    }
    dctile_transform_options inverse = work->forward;
    inverse.inverse = 1;
    inverse.weights = NULL;
    dctile_status status = dctile_transform(context, &work->forward, &work->floats, &work->floats);
    if (status == DCTILE_OK)
        status = dctile_transform(context, &inverse, &work->floats, &work->floats);
    for (uint32_t y = 0; y < rows && status == DCTILE_OK; y++) {
        for (uint32_t x = 0; x < width; x++) {
            float value = work->floats.data[y * pitch + x] + middle;
            work->row[x] = (uint16_t)lrintf(value < 0 ? 0 : value > peak ? peak : value);
        }
        picture_set_row(frame, component, top + y, work->row);
    }
    return status;
}

static void filter_frame(const coder *worker, frame_slot *slot) {
    picture *frame = &slot->pixels;
    float weights[MAX_BLOCK * MAX_BLOCK];
    fill_mask(worker->chosen, weights);
    size_t pitch = (frame->format.width + MAX_BLOCK - 1) / MAX_BLOCK * MAX_BLOCK * sizeof(float);
    band work = {.forward = dctile_transform_options_default(),
                 .floats = {malloc(BAND_ROWS * pitch), pitch, BAND_ROWS * pitch},
                 .row = malloc(frame->format.width * sizeof *work.row)};
    work.forward.block = worker->chosen->filter_block;
    work.forward.weights = weights;
    dctile_status status = work.floats.data && work.row ? DCTILE_OK : DCTILE_ERROR_MEMORY;
    for (uint32_t c = 0; c < frame->geometry.components - frame->geometry.shape.alpha; c++) {
        const dctile_component *part = &frame->geometry.component[c];
        work.forward.width = part->width;
        for (uint32_t top = 0; top < part->height && status == DCTILE_OK; top += BAND_ROWS) {
            work.forward.height = part->height - top < BAND_ROWS ? part->height - top : BAND_ROWS;
            status = filter_band(worker->context, &work, frame, c, top);
        }
    }
    free(work.floats.data);
    free(work.row);
    coder_settle(worker, slot, status, "");
}

static void filter_frames(const coder *worker, frame_slot *const *slots, int count) {
    for (int i = 0; i < count; i++)
        filter_frame(worker, slots[i]);
}

static const file_type *natural_type(const source *frames, const frame_slot *first) {
    if (frames->type->pixels)
        return frames->type;
    return type_named(first->place.base.numerator                          ? "mkv"
                      : slot_shape(first)->sampling >= DCTILE_SAMPLING_444 ? "y4m"
                                                                           : "png");
}

static exit_status run(const settings *chosen) {
    /* Floats take longer to cross the bus than the CPU takes to transform them. */
    settings adjusted = *chosen;
    if (adjusted.context.backend == DCTILE_BACKEND_AUTO)
        adjusted.context.backend = DCTILE_BACKEND_CPU;
    const conversion filtering = {
        .reads = SOURCE_PICTURES, .natural_type = natural_type, .code = filter_frames};
    return convert_files(&filtering, &adjusted);
}

const command filter_command = {
    .name = "filter",
    .bit = FOR_FILTER,
    .operands = "(--lowpass F | --highpass F) IN... OUT",
    .fewest_operands = 2,
    .most_operands = INT_MAX,
    .summary = "keep the low or the high frequencies of the block DCT",
    .details = "Filters pictures or video in the block DCT. Frequencies run from 0, a block's\n"
               "mean, to 1, its finest checkerboard: --lowpass 1 and --highpass 0 keep all.\n"
               "A high-pass result is centred on mid-grey. Alpha is left as it is.",
    .examples = "  dctile filter --lowpass 0.25 photo.png soft.png\n"
                "  dctile filter --highpass 0.1 --block 32 clip.y4m edges.y4m\n",
    .run = run,
};
