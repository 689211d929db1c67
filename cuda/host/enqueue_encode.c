/* Encoding: its set-up, and the order in which its stages are enqueued. Nothing but the set-up
 * waits or allocates. */
#include <stdlib.h>

#include "cuda/host/host.h"

enum {
    USUAL_PASSES = 2,
    SURVEYS_PER_PROCESSOR = 8,
};

static byte_source find_bytes(const source *input, const frame_grid *grid, int plane) {
    const surface *pixels = &input->pixels;
    const bool direct = input->model == MODEL_DIRECT || plane == grid->colour_planes;
    const bool mixed = !direct && input->model == MODEL_AXES;
    channel first = pixels->channel[plane];
    const uintptr_t starts =
        ((uintptr_t)first.data - (uintptr_t)first.offset) | (uintptr_t)first.pitch | first.stride;
    const bool fits = pixels->bytes == 1 ? direct || (mixed && first.step >= 3)
                      : direct           ? first.step <= 4
                                         : mixed && first.step == DEEP_RGB_BYTES;
    if (starts % 4 || !fits)
        return (byte_source){0};
    uint8_t factors[4] = {0};
    if (direct)
        factors[first.offset] = 1;
    for (int c = 0; c < 3 && !direct; c++)
        factors[pixels->channel[c].offset / pixels->bytes] = (uint8_t)input->axes[plane][c];
    first.data -= first.offset;
    return (byte_source){first, (int)get_field(factors, 4)};
}

static void read_from(surface pixels, const encode_plan *plan, encode_args *args) {
    args->input.pixels = pixels;
    for (int p = 0; p < plan->grid.planes && pixels.channels; p++)
        args->bytes[p] = find_bytes(&args->input, &plan->grid, p);
}

/* Gives the arguments the pixels to read, which for a layout of words are a planar copy. */
static void enqueue_input(cuda_context *cuda, queue *to, const encode_plan *plan, surface pixels,
                          encode_args *args) {
    if (plan->unpacks) {
        surface_room room = room_at(&args->batch.space, args->batch.space.unpacked);
        const surface_pair unpacking = dcti_plan_unpacking(plan, pixels, &room);
        dcti_unpack(to, &args->batch, &unpacking);
        dcti_cuda_mark(cuda, to, "unpack");
        pixels = unpacking.to;
    }
    read_from(pixels, plan, args);
}

static void enqueue_probes(cuda_context *cuda, queue *to, const encode_plan *plan,
                           encode_args *args) {
    args->phase = PHASE_PROBE;
    for (int probe = 0; probe < plan->goal.probes; probe++) {
        args->probe_shift = probe_shift(&plan->grid, probe);
        dcti_analyse(to, args);
        dcti_steer(to, args);
        dcti_cuda_mark(cuda, to, "probe");
    }
    args->probe_shift = 0;
}

static void enqueue_error_passes(cuda_context *cuda, queue *to, const encode_plan *plan,
                                 encode_args args) {
    args.phase = PHASE_ERROR;
    for (int pass = 0; pass < MAX_SEARCH_PASSES; pass++) {
        args.likely_idle = pass >= USUAL_PASSES;
        if (narrows_apart(&args))
            dcti_narrow(to, &args);
        dcti_analyse(to, &args);
        dcti_direct(to, &args);
        dcti_cuda_mark(cuda, to, "analyse");
        dcti_enqueue_measuring(cuda, to, plan, &args);
        dcti_steer(to, &args);
        dcti_cuda_mark(cuda, to, "steer");
    }
}

static void enqueue_coding(cuda_context *cuda, queue *to, const encode_args *args) {
    if (narrows_apart(args)) {
        dcti_narrow(to, args);
        dcti_cuda_mark(cuda, to, "narrow");
    }
    dcti_analyse(to, args);
    dcti_cuda_mark(cuda, to, "analyse");
    dcti_direct(to, args);
    dcti_cuda_mark(cuda, to, "direct");
    dcti_write_tokens(to, args);
    dcti_cuda_mark(cuda, to, "tokens");
    dcti_deflate(to, args);
    dcti_cuda_mark(cuda, to, "deflate");
}

/* The tokens of the pass before have overwritten any copy of the pixels. A loop serves calls with
 * and without one. */
static void enqueue_later_pass(cuda_context *cuda, queue *to, const repeated_pass *pass) {
    if (pass->pixels.count || pass->loops) {
        dcti_ferry(to, &pass->args.batch, &pass->pixels);
        dcti_cuda_mark(cuda, to, "ferry");
    }
    enqueue_coding(cuda, to, &pass->args);
    dcti_steer(to, &pass->args);
    dcti_cuda_mark(cuda, to, "steer");
}

/* After the first pass. The host cannot know when a search has ended, so unless the device can
 * loop, it enqueues every pass that one may take. */
static void enqueue_size_search(cuda_context *cuda, queue *to, const launch_loop *search,
                                ferrying pixels, encode_args args) {
    pixels.when = FERRY_IF_SIZING;
    repeated_pass later = {enqueue_later_pass, args, pixels, false};
    dcti_steer(to, &args);
    dcti_cuda_mark(cuda, to, "steer");
    if (dcti_enqueue_loop(cuda, to, search, &later))
        return;
    for (int pass = 1; pass < MAX_SEARCH_PASSES; pass++) {
        later.args.likely_idle = pass >= USUAL_PASSES;
        enqueue_later_pass(cuda, to, &later);
    }
}

/* `pinned` is NULL, or the same pixels if they are in pinned memory. */
static void enqueue_encode(cuda_context *cuda, queue *to, const encode_plan *plan, surface pixels,
                           const pixel_planes *pinned, const launch_loop *search,
                           encode_args *args) {
    const rate_goal *goal = &plan->goal;
    enqueue_input(cuda, to, plan, pixels, args);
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
    if (goal->wants_psnr)
        enqueue_error_passes(cuda, to, plan, *args);
    ferrying in = {0};
    if (pinned) {
        const workspace *space = &args->batch.space;
        pixel_planes inside = *pinned;
        in = dcti_plan_ferry(&inside, space, space->symbols, space->pairs);
        if (in.count) {
            dcti_bring_pixels(cuda, to, &args->batch, in);
            read_from(dcti_make_surface(&inside), plan, args);
        }
    }
    enqueue_probes(cuda, to, plan, args);
    args->phase = PHASE_SIZE;
    enqueue_coding(cuda, to, args);
    if (goal->max_bytes)
        enqueue_size_search(cuda, to, search, in, *args);
    dcti_assemble(to, args);
    dcti_cuda_mark(cuda, to, "assemble");
}

static encode_args args_of_plan(const encode_plan *plan) {
    encode_args args = {.header = plan->header,
                        .input = plan->input,
                        .how = plan->how,
                        .groups = slice_groups(&plan->grid, plan->header.slice_rows, 0),
                        .slice_units = slice_units(&plan->grid, plan->header.slice_rows, 0)};
    args.header.step = step_of_quality(&plan->goal, plan->goal.quality);
    return args;
}

encode_args dcti_encode_args(const encode_plan *plan, const uint8_t *header) {
    encode_args args = args_of_plan(plan);
    args.flat_weights = header[AT_WEIGHTED] == 0 && !(plan->header.features & FEATURE_USUAL) &&
                        plan->input.model != MODEL_YCBCR;
    return args;
}

void dcti_enqueue_encode_stages(cuda_context *cuda, queue *to, const encode_set *set, bool pinned,
                                const launch_loop *search, encode_args *args) {
    const rate_goal *goal = &set->plan->goal;
    args->steered =
        set->controls || goal->wants_psnr || goal->max_bytes || needs_survey(&goal->watch);
    args->controls = set->controls;
    args->output = set->output;
    args->capacity = set->capacity;
    args->results = set->results;
    enqueue_encode(cuda, to, set->plan, dcti_make_surface(&set->pixels),
                   pinned ? &set->pixels : NULL, search, args);
}

void dcti_load_encode_stages(cuda_context *cuda, queue *load, const encode_plan *plan) {
    encode_args args = args_of_plan(plan);
    args.batch = (batch_args){.grid = plan->grid, .frames = 1};
    args.steered = true;
    enqueue_encode(cuda, load, plan, (surface){0}, NULL, NULL, &args);
}

/* The weights stay if they are those of the last plan. A copy from ordinary memory has read it by
 * the time that its call returns. */
static cudaError_t upload_constants(cuda_context *cuda, cuda_encoder *encoder,
                                    const encode_plan *plan, const uint8_t *header) {
    const coefficient_weights *weights = dcti_cuda_weights(cuda, plan);
    const size_t bytes = encoder_constants_bytes(plan) - sizeof *weights;
    uint8_t *to = encoder->memory.data;
    encoder_constants *staged = calloc(1, bytes);
    cudaError_t error = staged && weights ? cudaSuccess : cudaErrorMemoryAllocation;
    if (error == cudaSuccess && weights != encoder->weighed)
        error = cudaMemcpyAsync(to, weights, sizeof *weights, cudaMemcpyHostToDevice, cuda->stream);
    if (error == cudaSuccess) {
        staged->goal = plan->goal;
        memcpy(staged + 1, header, slice_table_offset(&plan->header));
        error = cudaMemcpyAsync(to + sizeof *weights, staged, bytes, cudaMemcpyHostToDevice,
                                cuda->stream);
    }
    encoder->weighed = error == cudaSuccess ? weights : NULL;
    free(staged);
    return error;
}

cudaError_t dcti_cuda_place_encoder(cuda_context *cuda, cuda_encoder *encoder,
                                    const encode_plan *plan, const uint8_t *header, size_t batch) {
    encode_args *args = &encoder->args;
    const size_t capacity = encoder->memory.capacity;
    *args = dcti_encode_args(plan, header);
    const cudaError_t error =
        dcti_place_batch(cuda, &encoder->memory, dcti_encode_workspace(plan), batch,
                         encoder_constants_bytes(plan), &plan->grid, &args->batch);
    if (encoder->memory.capacity != capacity)
        encoder->weighed = NULL;
    if (error != cudaSuccess)
        return error;
    args->weights = (const coefficient_weights *)encoder->memory.data;
    args->constants = (const encoder_constants *)(args->weights + 1);
    return upload_constants(cuda, encoder, plan, header);
}

dctile_status dcti_cuda_encode_setup(cuda_context *cuda, const encode_plan *plan,
                                     const uint8_t *header, size_t batch) {
    cuda_encoder *encoder = &cuda->encoder;
    queue load = {.error = dcti_cuda_place_encoder(cuda, encoder, plan, header, batch),
                  .loads_only = true};
    dcti_free_loop(&encoder->search);
    const repeated_pass later = {.enqueue = enqueue_later_pass, .args = encoder->args};
    if (load.error == cudaSuccess && plan->goal.max_bytes)
        load.error = dcti_make_loop(cuda, &encoder->search, &later);
    if (load.error == cudaSuccess)
        load.error = cudaStreamSynchronize(cuda->stream);
    dcti_load_encode_stages(cuda, &load, plan);
    dcti_ferry(&load, &cuda->encoder.args.batch, &(ferrying){0});
    return dcti_cuda_status(cuda, load.error);
}

dctile_status dcti_cuda_enqueue_encode(cuda_context *cuda, const cuda_encoder *encoder,
                                       const encode_set *set, int frames, void *stream) {
    bool pinned;
    if (!dcti_cuda_reaches_planes(cuda, stream, &set->pixels, &pinned) ||
        !dcti_cuda_reaches(cuda, stream, set->output, 1) ||
        !dcti_cuda_reaches(cuda, stream, set->controls, sizeof(uint64_t)) ||
        !dcti_cuda_reaches(cuda, stream, set->results, sizeof(uint64_t)))
        return DCTILE_ERROR_POINTER;
    encode_args args = encoder->args;
    args.batch.frames = frames;
    queue to = dcti_cuda_start(cuda, stream);
    dcti_enqueue_encode_stages(cuda, &to, set, pinned, &encoder->search, &args);
    return dcti_cuda_status(cuda, to.error);
}
