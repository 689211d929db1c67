/* Decoding: its set-up, and the order in which its stages are enqueued. Nothing but the set-up
 * waits or allocates. */
#include "cuda/host/host.h"

/* synthesise checks the runs of the units that it reads. This says whether it leaves any out. */
static bool skips_units(const view *see, const frame_grid *grid) {
    int units = 0;
    for (int t = 0; t < see->targets; t++) {
        const target *to = &see->target[t];
        const plane_grid *plane = &grid->plane[to->plane];
        const span across = covering_tiles(see, to->x, 0, plane->columns),
                   down = covering_tiles(see, to->y, 0, plane->rows);
        units += target_planes(to) * span_length(across) * span_length(down);
    }
    return units < grid->units;
}

/* Targets go together where they can. A luma target comes last, after the chroma that it reads. */
static void enqueue_targets(cuda_context *cuda, queue *to, decode_args *args, bool may_filter) {
    const view *see = &args->see;
    const int last = clamp_int(see->targets, 1, MAX_PLANES) - 1,
              split = see->target[last].kind == TARGET_CHANNEL ? see->targets : last;
    const span rounds[] = {{0, split}, {split, see->targets}};
    for (int i = 0; i < 2; i++) {
        if (rounds[i].begin == rounds[i].end)
            continue;
        const bool reports = args->results && rounds[i].end == see->targets;
        dcti_synthesise(to, args, rounds[i]);
        if (reports && !see->conceal && skips_units(see, &args->batch.grid))
            dcti_check_runs(to, args);
        if (args->results)
            dcti_cuda_mark(cuda, to, "synthesise");
        if ((may_filter && see->shift == 0) || reports)
            dcti_filter(to, args, rounds[i]);
        dcti_cuda_mark(cuda, to, args->results ? "filter" : "measure");
    }
}

/* Leads a plan to `out` through the workspace, and gives the arguments its view. */
static void place_view(decode_plan *plan, surface out, decode_args *args) {
    const workspace *space = &args->batch.space;
    surface_room room = room_at(space, space->surfaces), later = room_at(space, space->maps);
    dcti_place_surfaces(plan, out, &room, &later);
    args->see = plan->see;
}

void dcti_enqueue_decode_stages(cuda_context *cuda, queue *to, decode_plan plan, surface out,
                                decode_args *args) {
    place_view(&plan, out, args);
    if (args->fetches) {
        dcti_fetch(to, args);
        dcti_cuda_mark(cuda, to, "fetch");
    }
    if (to->loads_only || args->see.conceal)
        dcti_resync(to, args);
    dcti_inflate(to, args);
    dcti_cuda_mark(cuda, to, "inflate");
    dcti_locate(to, args);
    if (to->loads_only || args->see.conceal)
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

void dcti_enqueue_measuring(cuda_context *cuda, queue *to, const encode_plan *plan,
                            const encode_args *args) {
    decode_plan measuring = plan->check;
    decode_args check = {.batch = args->batch};
    place_view(&measuring, args->input.pixels, &check);
    enqueue_targets(cuda, to, &check, plan->header.filtered);
}

void dcti_load_decode_stages(cuda_context *cuda, queue *load, const batch_args *batch) {
    for (int i = 0; i < DEMANDING_PLANS && load->error == cudaSuccess; i++)
        dcti_enqueue_decode_stages(cuda, load, dcti_demanding_plan(&batch->grid.shape, i),
                                   (surface){0}, &(decode_args){.batch = *batch});
}

cudaError_t dcti_cuda_place_decoder(const cuda_context *cuda, cuda_decoder *decoder,
                                    const frame_grid *grid, size_t batch) {
    return dcti_place_batch(cuda, &decoder->memory, any_decode_workspace(grid), batch, 0, grid,
                            &decoder->batch);
}

dctile_status dcti_cuda_decode_setup(cuda_context *cuda, const frame_grid *grid, size_t batch) {
    queue load = {.error = dcti_cuda_place_decoder(cuda, &cuda->decoder, grid, batch),
                  .loads_only = true};
    dcti_load_decode_stages(cuda, &load, &cuda->decoder.batch);
    dcti_fetch(&load, &(decode_args){.batch = cuda->decoder.batch});
    dcti_ferry(&load, &cuda->decoder.batch, &(ferrying){0});
    return dcti_cuda_status(cuda, load.error);
}

dctile_status dcti_cuda_enqueue_decode(cuda_context *cuda, const cuda_decoder *decoder,
                                       const decode_set *set, int frames, const frame_batch *input,
                                       const uint64_t *sizes, void *stream) {
    bool pinned, fetches;
    if (!dcti_cuda_reaches_planes(cuda, stream, &set->pixels, &pinned) ||
        !dcti_cuda_reaches_bytes(cuda, stream, input->input, &fetches) ||
        !dcti_cuda_reaches(cuda, stream, input->offsets, sizeof(uint64_t)) ||
        !dcti_cuda_reaches(cuda, stream, set->results, sizeof(uint64_t)))
        return DCTILE_ERROR_POINTER;
    decode_args args = {.batch = decoder->batch,
                        .input = *input,
                        .sizes = sizes,
                        .results = set->results,
                        .fetches = fetches};
    args.batch.frames = frames;
    /* The room for surfaces is free in a plan that has none. */
    const workspace *space = &args.batch.space;
    pixel_planes pixels = set->pixels;
    ferrying out = {0};
    if (pinned && dcti_surface_bytes(&set->plan) == 0 && !keeps_pixels(&set->plan))
        out = dcti_plan_ferry(&pixels, space, space->surfaces, space->stride);
    queue to = dcti_cuda_start(cuda, stream);
    dcti_enqueue_decode_stages(cuda, &to, set->plan, dcti_make_surface(&pixels), &args);
    if (out.count)
        dcti_send_pixels(cuda, &to, &args.batch, out);
    return dcti_cuda_status(cuda, to.error);
}
