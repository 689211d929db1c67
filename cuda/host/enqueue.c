/* Set-ups, and the order in which the stages are enqueued. Nothing but a set-up waits or allocates.
 */
#include <stdlib.h>

#include "cuda/host/host.h"

/* The frames' workspaces follow `skip` bytes. After a failure there is room for no frame. */
static cudaError_t place_batch(const cuda_context *cuda, device_buffer *memory, workspace space,
                               size_t batch, size_t skip, const frame_grid *grid,
                               batch_args *result) {
    const cudaError_t error = space.stride > MAX_FRAME_SPACE
                                  ? cudaErrorMemoryAllocation
                                  : dcti_cuda_reserve(memory, skip + batch * space.stride);
    space.base = error == cudaSuccess ? memory->data + skip : NULL;
    *result = (batch_args){space, (const device_tables *)cuda->tables.data, *grid,
                           space.base ? (int)batch : 0};
    return error;
}

static surface_room room_at(const workspace *space, size_t offset) {
    return (surface_room){space->base ? space->base + offset : NULL, space->stride, 0};
}

/* ---- Decoding ---- */

/* Targets go together where they can. A luma target comes last, after the chroma that it reads. */
static void enqueue_targets(cuda_context *cuda, queue *to, decode_args *args, bool may_filter) {
    const view *see = &args->see;
    const int last = clamp_int(see->targets, 1, MAX_PLANES) - 1,
              split = see->target[last].kind == TARGET_CHANNEL ? see->targets : last;
    const span rounds[] = {{0, split}, {split, see->targets}};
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

/* Leads a plan to `out` through the workspace, and gives the arguments its view. */
static void place_view(decode_plan *plan, surface out, decode_args *args) {
    const workspace *space = &args->batch.space;
    surface_room room = room_at(space, space->surfaces), later = room_at(space, space->pairs);
    dcti_place_surfaces(plan, out, &room, &later);
    args->see = plan->see;
}

void dcti_enqueue_decode_stages(cuda_context *cuda, queue *to, decode_plan plan, surface out,
                                decode_args *args) {
    place_view(&plan, out, args);
    if (to->loads_only || args->see.conceal)
        dcti_resync(to, args);
    dcti_inflate(to, args);
    dcti_cuda_mark(cuda, to, "inflate");
    dcti_locate(to, args);
    if (to->loads_only || needs_runs_checked(&args->see, &args->batch.grid))
        dcti_check_runs(to, args);
    dcti_cuda_mark(cuda, to, "locate");
    enqueue_targets(cuda, to, args, true);
    if (plan.shrinks) {
        dcti_shrink(to, &args->batch, &plan.shrink);
        dcti_cuda_mark(cuda, to, "shrink");
    }
    if (plan.converts) {
        dcti_convert(to, &args->batch, &plan.convert);
        dcti_cuda_mark(cuda, to, "convert");
    }
    if (plan.resizes) {
        dcti_resize(to, &args->batch, &plan.resize);
        dcti_cuda_mark(cuda, to, "resize");
    }
}

void dcti_load_decode_stages(cuda_context *cuda, queue *load, const batch_args *batch) {
    for (int i = 0; i < DEMANDING_PLANS && load->error == cudaSuccess; i++)
        dcti_enqueue_decode_stages(cuda, load, dcti_demanding_plan(&batch->grid.shape, i),
                                   (surface){0}, &(decode_args){.batch = *batch});
}

cudaError_t dcti_cuda_place_decoder(const cuda_context *cuda, cuda_decoder *decoder,
                                    const frame_grid *grid, size_t batch) {
    return place_batch(cuda, &decoder->memory, any_decode_workspace(grid), batch, 0, grid,
                       &decoder->batch);
}

dctile_status dcti_cuda_decode_setup(cuda_context *cuda, const frame_grid *grid, size_t batch) {
    queue load = {.error = dcti_cuda_place_decoder(cuda, &cuda->decoder, grid, batch),
                  .loads_only = true};
    dcti_load_decode_stages(cuda, &load, &cuda->decoder.batch);
    dcti_ferry(&load, &cuda->decoder.batch, &(ferrying){0});
    return dcti_cuda_status(cuda, load.error);
}

dctile_status dcti_cuda_enqueue_decode(cuda_context *cuda, const cuda_decoder *decoder,
                                       const decode_set *set, int frames, const frame_batch *input,
                                       const uint64_t *sizes, void *stream) {
    bool pinned;
    if (!dcti_cuda_reaches_planes(cuda, stream, &set->pixels, &pinned) ||
        !dcti_cuda_reaches(cuda, stream, input->input, 1) ||
        !dcti_cuda_reaches(cuda, stream, input->offsets, sizeof(uint64_t)) ||
        !dcti_cuda_reaches(cuda, stream, set->results, sizeof(uint64_t)))
        return DCTILE_ERROR_POINTER;
    decode_args args = {
        .batch = decoder->batch, .input = *input, .sizes = sizes, .results = set->results};
    args.batch.frames = frames;
    /* The room for surfaces is free in a plan that has none. */
    const workspace *space = &args.batch.space;
    pixel_planes pixels = set->pixels;
    ferrying out = {0};
    if (pinned && dcti_surface_bytes(&set->plan) == 0 && !keeps_pixels(&set->plan))
        out = dcti_plan_ferry(&pixels, space, space->surfaces, space->stride, true);
    out.when = FERRY_IF_DECODED;
    queue to = dcti_cuda_start(cuda, stream);
    dcti_enqueue_decode_stages(cuda, &to, set->plan, dcti_make_surface(&pixels), &args);
    if (out.count) {
        dcti_ferry(&to, &args.batch, &out);
        dcti_cuda_mark(cuda, &to, "ferry");
    }
    return dcti_cuda_status(cuda, to.error);
}

/* ---- Encoding ---- */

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

/* The host cannot know when a search has ended, so it enqueues every pass that one may take.
 * `pinned` is NULL, or the same pixels if they are in pinned memory. */
static void enqueue_encode(cuda_context *cuda, queue *to, const encode_plan *plan, surface pixels,
                           const pixel_planes *pinned, encode_args *args) {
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
    args->phase = PHASE_ERROR;
    for (int pass = 0; pass < MAX_SEARCH_PASSES && goal->wants_psnr; pass++) {
        decode_plan measuring = plan->check;
        decode_args check = {.batch = args->batch};
        place_view(&measuring, args->input.pixels, &check);
        args->likely_idle = pass >= USUAL_PASSES;
        if (narrows_apart(args))
            dcti_narrow(to, args);
        dcti_analyse(to, args);
        dcti_direct(to, args);
        dcti_cuda_mark(cuda, to, "analyse");
        enqueue_targets(cuda, to, &check, plan->header.filtered);
        dcti_steer(to, args);
        dcti_cuda_mark(cuda, to, "steer");
    }
    enqueue_probes(cuda, to, plan, args);
    ferrying in = {0};
    if (pinned) {
        const workspace *space = &args->batch.space;
        pixel_planes inside = *pinned;
        in = dcti_plan_ferry(&inside, space, space->symbols, space->pairs, false);
        in.when = args->steered ? FERRY_IF_SIZING : FERRY_ALWAYS;
        if (in.count)
            read_from(dcti_make_surface(&inside), plan, args);
    }
    args->phase = PHASE_SIZE;
    for (int pass = 0; pass < (goal->max_bytes ? MAX_SEARCH_PASSES : 1); pass++) {
        args->likely_idle = pass >= USUAL_PASSES;
        if (in.count) { /* anew for each pass, whose tokens overwrite them */
            dcti_ferry(to, &args->batch, &in);
            dcti_cuda_mark(cuda, to, "ferry");
        }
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
        if (goal->max_bytes) {
            dcti_steer(to, args);
            dcti_cuda_mark(cuda, to, "steer");
        }
    }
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
                                encode_args *args) {
    const rate_goal *goal = &set->plan->goal;
    args->steered =
        set->controls || goal->wants_psnr || goal->max_bytes || needs_survey(&goal->watch);
    args->controls = set->controls;
    args->output = set->output;
    args->capacity = set->capacity;
    args->results = set->results;
    enqueue_encode(cuda, to, set->plan, dcti_make_surface(&set->pixels),
                   pinned ? &set->pixels : NULL, args);
}

void dcti_load_encode_stages(cuda_context *cuda, queue *load, const encode_plan *plan) {
    encode_args args = args_of_plan(plan);
    args.batch = (batch_args){.grid = plan->grid, .frames = 1};
    args.steered = true;
    enqueue_encode(cuda, load, plan, (surface){0}, NULL, &args);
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
        place_batch(cuda, &encoder->memory, dcti_encode_workspace(plan), batch,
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
    queue load = {.error = dcti_cuda_place_encoder(cuda, &cuda->encoder, plan, header, batch),
                  .loads_only = true};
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
    dcti_enqueue_encode_stages(cuda, &to, set, pinned, &args);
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
