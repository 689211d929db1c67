/* The blocking decode. A lone set runs as frames that are alike. Several run as mixed ones, and so
 * does one for a tensor, which may need more room than a workspace for its shape has. */
#include <stdlib.h>

#include "cuda/host/upload.h"

/* Memory on the host for a group's frames. */
typedef struct group_notes {
    upload *uploads;
    dctile_result *results;
    uint64_t *extents;    /* of a lone set: the frames' offsets, and then their sizes */
    pixel_planes *staged; /* for each set */
} group_notes;

/* The last pair of a packed 4:2:2 row of odd width has a byte that no sample writes. */
static bool has_spare_bytes(const dctile_geometry *geometry) {
    return geometry->planes == 1 && geometry->shape.sampling == DCTILE_SAMPLING_422 &&
           geometry->shape.width % 2;
}

static void stage_pixels(errand *run, const decode_call *call, pixel_planes *staged) {
    const size_t frames = (size_t)call->frames;
    size_t bytes = 0;
    for (int i = 0; i < call->count; i++) {
        staged[i] = call->sets[i].pixels;
        bytes += dcti_plan_staging(run, &staged[i], frames);
    }
    CUDA_STEP(run, dcti_cuda_reserve(&run->cuda->pixels, bytes));
    uint8_t *room = run->cuda->pixels.data;
    for (int i = 0; i < call->count && run->status == DCTILE_OK; i++) {
        dcti_place_staging(&staged[i], frames, &room);
        const bool shows_through =
            has_spare_bytes(&staged[i].geometry) || keeps_pixels(&call->sets[i].plan);
        for (size_t frame = 0; frame < frames && shows_through; frame++)
            dcti_copy_frame(run, &staged[i], &call->sets[i].pixels, frame);
    }
}

/* It takes the workspace of the set-up if that will do, and otherwise one of our own. */
static void enqueue_set(errand *run, const decode_call *call, const group_notes *notes) {
    cuda_context *cuda = run->cuda;
    const size_t count = (size_t)call->frames;
    decode_set staged = *call->sets;
    staged.pixels = *notes->staged;
    staged.results = (dctile_result *)cuda->small.data;
    const batch_args *set_up = &cuda->decoder.batch;
    const bool is_set_up =
        call->frames <= set_up->frames && same_shape(&staged.plan.grid.shape, &set_up->grid.shape);
    if (!is_set_up)
        CUDA_STEP(run, dcti_cuda_place_decoder(cuda, &cuda->own_decoder, &staged.plan.grid, count));
    for (size_t i = 0; i < count; i++) {
        notes->extents[i] = notes->uploads[i].offset;
        notes->extents[count + i] = notes->uploads[i].bytes.size;
    }
    uint64_t *offsets = (uint64_t *)(staged.results + count);
    const frame_batch input = {cuda->bytes.data, cuda->bytes.capacity, offsets};
    dcti_send_uploads(run, notes->uploads, count, NULL, NULL);
    copy(run, offsets, notes->extents, 2 * count * sizeof *offsets);
    STEP(run,
         dcti_cuda_enqueue_decode(cuda, is_set_up ? &cuda->decoder : &cuda->own_decoder, &staged,
                                  call->frames, &input, offsets + count, cuda->stream));
}

typedef struct noting {
    mixing mix;
    const decode_call *call;
    const group_notes *notes;
} noting;

static void note_frames(void *argument) {
    noting *work = argument;
    const cuda_context *cuda = work->mix.cuda;
    for (int i = 0; i < work->call->count; i++) {
        const upload *frame = &work->notes->uploads[i];
        dcti_mix_decode(&work->mix, &work->call->sets[i].plan, &work->notes->staged[i],
                        (dctile_bytes){cuda->bytes.data + frame->offset, frame->bytes.size},
                        (dctile_result *)cuda->small.data + i);
    }
    dcti_end_merging(work->mix.to.merges);
}

static void enqueue_sets(errand *run, const decode_call *call, const group_notes *notes,
                         mixed_room room) {
    cuda_context *cuda = run->cuda;
    CUDA_STEP(run, dcti_reserve_mixer(&cuda->own_mixer, room, 1));
    if (run->status != DCTILE_OK)
        return;
    noting work = {dcti_begin_mixing(cuda, &cuda->own_mixer, cuda->stream, decode_units(call)),
                   call, notes};
    dcti_send_uploads(run, notes->uploads, (size_t)call->count, note_frames, &work);
    STEP(run, dcti_end_mixing(&work.mix));
}

static void decode_noted(errand *run, const decode_call *call, const group_notes *notes,
                         mixed_room room) {
    cuda_context *cuda = run->cuda;
    const size_t frames = (size_t)call->frames, all = (size_t)call->count * frames;
    for (size_t i = 0; i < all; i++) {
        const decode_set *set = &call->sets[i / frames];
        STEP(run,
             dcti_prepare_upload(cuda, &set->plan, set->frames[i % frames], &notes->uploads[i]));
    }
    CUDA_STEP(
        run, dcti_cuda_reserve(&cuda->small, all * (sizeof(dctile_result) + 2 * sizeof(uint64_t))));
    dcti_place_uploads(run, notes->uploads, all);
    stage_pixels(run, call, notes->staged);
    if (run->status == DCTILE_OK && call->count == 1 && !call->sets->plan.resizes)
        enqueue_set(run, call, notes);
    else
        enqueue_sets(run, call, notes, room);
    copy(run, notes->results, cuda->small.data, all * sizeof(dctile_result));
    finish(run);
    for (size_t i = 0; i < all && run->status == DCTILE_OK; i++) {
        const decode_set *set = &call->sets[i / frames];
        dctile_result *result = &set->results[i % frames];
        *result = notes->results[i];
        result->size = result->size ? notes->uploads[i].size : 0;
        if (result->status <= DCTILE_CONCEALED)
            dcti_copy_frame(run, &set->pixels, &notes->staged[i / frames], i % frames);
    }
    finish(run);
}

static dctile_status decode_group(cuda_context *cuda, const void *whole, span sets,
                                  mixed_room room) {
    decode_call call = *(const decode_call *)whole;
    call.sets += sets.begin;
    call.count = span_length(sets);
    const size_t all = (size_t)call.count * (size_t)call.frames;
    const group_notes notes = {calloc(all, sizeof(upload)), malloc(all * sizeof(dctile_result)),
                               malloc(2 * (size_t)call.frames * sizeof(uint64_t)),
                               malloc((size_t)call.count * sizeof(pixel_planes))};
    errand run = new_errand(cuda, notes.uploads && notes.results && notes.extents && notes.staged);
    if (run.status == DCTILE_OK)
        decode_noted(&run, &call, &notes, room);
    for (size_t i = 0; i < all && notes.uploads; i++)
        free(notes.uploads[i].indexed.data);
    free(notes.uploads);
    free(notes.results);
    free(notes.extents);
    free(notes.staged);
    return run.status;
}

static mixed_room room_of(const void *call, int set) {
    return dcti_mixed_decode_room(&((const decode_call *)call)->sets[set].plan);
}

static void fail(const void *whole, int set, dctile_status status) {
    const decode_call *call = whole;
    for (int i = 0; i < call->frames; i++)
        call->sets[set].results[i] = (dctile_result){.status = status};
}

dctile_status dcti_cuda_decode(cuda_context *cuda, const decode_call *call) {
    dcti_run_in_groups(cuda, &(grouping){call, call->count, room_of, decode_group, fail});
    return DCTILE_OK;
}
