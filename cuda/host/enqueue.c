/* Set-ups, and the order in which the stages are enqueued. Nothing but a set-up waits or allocates.
 */
#include <stdlib.h>

#include "cuda/host/host.h"
#include "plan/layout.h"

/* A place counts 16 bytes in 32 bits. */
static const size_t MAX_FRAME_SPACE = (size_t)16 << 32;

static cudaError_t place_batch(const cuda_context *cuda, device_buffer *memory, workspace space,
                               size_t batch, size_t extra, const frame_grid *grid,
                               batch_args *result) {
    const cudaError_t error = space.stride > MAX_FRAME_SPACE
                                  ? cudaErrorMemoryAllocation
                                  : dcti_cuda_reserve(memory, batch * space.stride + extra);
    space.base = memory->data;
    *result = (batch_args){space, (const device_tables *)cuda->tables.data, *grid, (int)batch};
    return error;
}

/* ---- Decoding ---- */

/* Targets go together where they can. A luma target comes last, after the chroma that it reads. */
static void enqueue_targets(cuda_context *cuda, queue *to, decode_args *args, bool may_filter) {
    const view *see = &args->see;
    const workspace *space = &args->batch.space;
    const int last = clamp_int(see->targets, 1, MAX_PLANES) - 1,
              split = see->target[last].kind == TARGET_CHANNEL ? see->targets : last;
    const span rounds[] = {{0, split}, {split, see->targets}};
    dcti_place_chroma(&args->see, &args->batch.grid, space->base + space->chroma, space->stride);
    for (int i = 0; i < 2; i++) {
        if (rounds[i].begin == rounds[i].end)
            continue;
        dcti_synthesise(to, args, rounds[i]);
        if (args->results)
            dcti_cuda_mark(cuda, to, "synthesise");
        if ((may_filter && see->shift == 0) || (args->results && rounds[i].end == see->targets))
            dcti_filter(to, args, rounds[i]);
        dcti_cuda_mark(cuda, to, args->results ? "filter" : "measure");
    }
}

/* synthesise checks the runs of the units that it reads. That will do if it reads them all, and if
 * no pixel depends on what it finds. */
static bool needs_runs_checked(const view *see, const frame_grid *grid) {
    int units = 0;
    for (int t = 0; t < see->targets; t++) {
        const target *to = &see->target[t];
        const plane_grid *plane = &grid->plane[to->plane];
        const span across = covering_tiles(see, to->x, 0, plane->columns),
                   down = covering_tiles(see, to->y, 0, plane->rows);
        units += target_planes(to) * span_length(across) * span_length(down);
    }
    return see->conceal || units < grid->units;
}

static void enqueue_decode(cuda_context *cuda, queue *to, decode_args *args) {
    const workspace *space = &args->batch.space;
    const bool shrinks = weighs_by_alpha(&args->see, &args->batch.grid);
    shrinking shrink;
    if (shrinks)
        dcti_unscale(&args->see, &args->batch.grid, space->base + space->unscaled, space->stride,
                     &shrink);
    dcti_inflate(to, args);
    dcti_cuda_mark(cuda, to, "inflate");
    dcti_locate(to, args);
    if (to->loads_only || needs_runs_checked(&args->see, &args->batch.grid))
        dcti_check_runs(to, args);
    dcti_cuda_mark(cuda, to, "locate");
    enqueue_targets(cuda, to, args, true);
    if (shrinks) {
        dcti_shrink(to, &args->batch, &shrink);
        dcti_cuda_mark(cuda, to, "shrink");
    }
}

dctile_status dcti_cuda_decode_setup(cuda_context *cuda, const frame_grid *grid, size_t batch) {
    queue load = {.loads_only = true};
    load.error = place_batch(cuda, &cuda->decode_memory, dcti_decode_workspace(grid), batch, 0,
                             grid, &cuda->decoder);
    /* Between them, these two scales use every kernel that the shape can. */
    dctile_decode_options options = dctile_decode_options_default();
    options.max_pixels = UINT64_MAX;
    for (; options.scale <= 2 && load.error == cudaSuccess; options.scale++) {
        decode_args args = {.batch = cuda->decoder};
        dctile_format format;
        dctile_geometry geometry;
        dcti_make_view(&grid->shape, &options, &args.see, &format, &geometry);
        enqueue_decode(cuda, &load, &args);
    }
    return dcti_cuda_status(cuda, load.error);
}

dctile_status dcti_cuda_enqueue_decode(cuda_context *cuda, const decode_call *call,
                                       const frame_batch *frames, const uint64_t *sizes,
                                       void *stream) {
    if (!dcti_cuda_reaches_surface(cuda, stream, &call->see.out) ||
        !dcti_cuda_reaches(cuda, stream, frames->input, 1) ||
        !dcti_cuda_reaches(cuda, stream, frames->offsets, sizeof(uint64_t)) ||
        !dcti_cuda_reaches(cuda, stream, call->results, sizeof(uint64_t)))
        return DCTILE_ERROR_POINTER;
    decode_args args = {cuda->decoder, call->see, *frames, sizes, call->results};
    args.batch.frames = (int)call->count;
    queue to = dcti_cuda_start(cuda, stream);
    enqueue_decode(cuda, &to, &args);
    return dcti_cuda_status(cuda, to.error);
}

/* ---- Encoding ---- */

enum {
    USUAL_PASSES = 2,
    SURVEYS_PER_PROCESSOR = 8,
};

/* The host cannot know when a search has ended, so it enqueues every pass that one may take. */
static void enqueue_encode(cuda_context *cuda, queue *to, const encode_plan *plan,
                           encode_args *args) {
    const rate_goal *goal = &plan->goal;
    if (needs_survey(&goal->watch)) {
        const int blocks = SURVEYS_PER_PROCESSOR * cuda->launches.processors / args->batch.frames;
        args->surveys = clamp_int(blocks, 1, min_int(plan->grid.plane[0].height, MAX_SURVEYS));
        dcti_survey(to, args);
        dcti_cuda_mark(cuda, to, "survey");
    }
    if (args->steered) {
        dcti_begin(to, args);
        dcti_cuda_mark(cuda, to, "steer");
    }
    args->phase = PHASE_ERROR;
    for (int pass = 0; pass < MAX_SEARCH_PASSES && goal->wants_psnr; pass++) {
        decode_args check = {.batch = args->batch, .see = plan->check};
        check.see.out = args->input.pixels;
        args->likely_idle = pass >= USUAL_PASSES;
        dcti_analyse(to, args);
        dcti_cuda_mark(cuda, to, "analyse");
        enqueue_targets(cuda, to, &check, plan->header.filtered);
        dcti_steer(to, args);
        dcti_cuda_mark(cuda, to, "steer");
    }
    args->phase = PHASE_SIZE;
    for (int pass = 0; pass < (goal->max_bytes ? MAX_SEARCH_PASSES : 1); pass++) {
        args->likely_idle = pass >= USUAL_PASSES;
        dcti_analyse(to, args);
        dcti_cuda_mark(cuda, to, "analyse");
        dcti_write_tokens(to, args);
        dcti_cuda_mark(cuda, to, "tokens");
        dcti_deflate(to, args);
        dcti_cuda_mark(cuda, to, "deflate");
        if (goal->max_bytes) {
            dcti_steer(to, args);
            dcti_cuda_mark(cuda, to, "steer");
        }
    }
    dcti_assemble(to, args);
    dcti_cuda_mark(cuda, to, "assemble");
}

static cudaError_t upload_constants(const cuda_context *cuda, const encode_plan *plan,
                                    const uint8_t *header, uint8_t *to) {
    encoder_constants *staged = calloc(1, encoder_constants_bytes(plan));
    if (!staged)
        return cudaErrorMemoryAllocation;
    for (int p = 0; p < plan->grid.planes; p++)
        for (int size = 0; size < SIZES; size++)
            for (int u = 0; u < TILE; u++)
                for (int v = 0; v < TILE; v++)
                    staged->weights[p][size][u / 4][v][u % 4] =
                        dcti_coefficient_weight(plan, p, size, u, v);
    staged->goal = plan->goal;
    memcpy(staged + 1, header, slice_table_offset(&plan->header));
    cudaError_t error = cudaMemcpyAsync(to, staged, encoder_constants_bytes(plan),
                                        cudaMemcpyHostToDevice, cuda->stream);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(cuda->stream);
    free(staged);
    return error;
}

dctile_status dcti_cuda_encode_setup(cuda_context *cuda, const encode_plan *plan,
                                     const uint8_t *header, size_t batch) {
    encode_args *args = &cuda->encoder;
    *args = (encode_args){.header = plan->header,
                          .input = plan->input,
                          .how = plan->how,
                          .groups = slice_groups(&plan->grid, plan->header.slice_rows, 0),
                          .slice_units = slice_units(&plan->grid, plan->header.slice_rows, 0),
                          .steered = true};
    args->flat_weights = header[AT_WEIGHTED] == 0 && plan->input.model != MODEL_YCBCR;
    args->header.step = step_of_quality(&plan->goal, plan->goal.quality);
    const cudaError_t error =
        place_batch(cuda, &cuda->encode_memory, dcti_encode_workspace(plan), batch,
                    encoder_constants_bytes(plan), &plan->grid, &args->batch);
    if (error != cudaSuccess)
        return dcti_cuda_status(cuda, error);
    uint8_t *constants = frame_space(&args->batch.space, (int)batch);
    args->constants = (const encoder_constants *)constants;
    queue load = {.error = upload_constants(cuda, plan, header, constants), .loads_only = true};
    enqueue_encode(cuda, &load, plan, args);
    return dcti_cuda_status(cuda, load.error);
}

/* How far channel c lies after channel `first`; a great way if it lies before. */
static uintptr_t bytes_after(const surface *pixels, int first, int c) {
    return (uintptr_t)pixels->channel[c].data - (uintptr_t)pixels->channel[first].data;
}

static byte_source find_bytes(const source *input, const frame_grid *grid, int plane) {
    const surface *pixels = &input->pixels;
    const bool direct = input->model == MODEL_DIRECT || plane == grid->colour_planes;
    const size_t bytes = pixels->channel[plane].step;
    const bool mixed = !direct && input->model == MODEL_AXES;
    if (pixels->bytes == 1 ? !direct && !(mixed && bytes >= 3) : !mixed || bytes != DEEP_RGB_BYTES)
        return (byte_source){0};
    int first = plane;
    for (int c = 0; c < pixels->channels; c++)
        if (bytes_after(pixels, c, plane) < bytes &&
            bytes_after(pixels, c, plane) > bytes_after(pixels, first, plane))
            first = c;
    uint8_t factors[4] = {0};
    if (direct)
        factors[bytes_after(pixels, first, plane) % 4] = 1;
    for (int c = 0; c < 3 && !direct; c++)
        factors[bytes_after(pixels, first, c) / pixels->bytes % 4] = (uint8_t)input->axes[plane][c];
    byte_source found = {pixels->channel[first], (int)get_field(factors, 4)};
    found.first.step = bytes;
    const uintptr_t starts = (uintptr_t)found.first.data | found.first.pitch | found.first.stride;
    return starts % 4 ? (byte_source){0} : found;
}

dctile_status dcti_cuda_enqueue_encode(cuda_context *cuda, const encode_call *call, void *stream) {
    if (!dcti_cuda_reaches_surface(cuda, stream, &call->samples) ||
        !dcti_cuda_reaches(cuda, stream, call->output, 1) ||
        !dcti_cuda_reaches(cuda, stream, call->controls, sizeof(uint64_t)) ||
        !dcti_cuda_reaches(cuda, stream, call->results, sizeof(uint64_t)))
        return DCTILE_ERROR_POINTER;
    encode_args args = cuda->encoder;
    args.batch.frames = (int)call->count;
    args.input.pixels = call->samples;
    for (int p = 0; p < call->plan->grid.planes; p++)
        args.bytes[p] = find_bytes(&args.input, &call->plan->grid, p);
    args.steered = call->controls || call->plan->goal.wants_psnr || call->plan->goal.max_bytes ||
                   needs_survey(&call->plan->goal.watch);
    args.controls = call->controls;
    args.output = call->output;
    args.capacity = call->capacity;
    args.results = call->results;
    queue to = dcti_cuda_start(cuda, stream);
    enqueue_encode(cuda, &to, call->plan, &args);
    return dcti_cuda_status(cuda, to.error);
}

/* ---- The transform ---- */

dctile_status dcti_cuda_enqueue_transform(cuda_context *cuda, const transform_call *call,
                                          void *stream) {
    if (!dcti_cuda_reaches(cuda, stream, call->input.data, sizeof(float)) ||
        !dcti_cuda_reaches(cuda, stream, call->output.data, sizeof(float)) ||
        !dcti_cuda_reaches(cuda, stream, call->options.weights, sizeof(float)))
        return DCTILE_ERROR_POINTER;
    queue to = cuda->launches;
    to.stream = stream;
    dcti_transform(&to, call);
    return dcti_cuda_status(cuda, to.error);
}
