/* The blocking decode. A lone set runs as frames that are alike. Several run as mixed ones, and so
 * does one for a tensor, which may need more room than a workspace for its shape has. */
#include <stdlib.h>

#include "cuda/host/errand.h"
#include "host/repack.h"

/* ---- The frames' bytes ---- */

/* Each copy to the device costs as much time as some 100 kB take. So frames up to SMALL_FRAME are
 * gathered in pinned memory, by a few threads, and go together. */
enum {
    SMALL_FRAME = 256 << 10,
    MOST_GATHERED = 32 << 20,
    MOST_GATHERERS = 4,
    LEAST_SHARE = 1 << 20, /* that is worth waking a thread for */
};

/* A frame as it goes to the device. */
typedef struct upload {
    dctile_bytes bytes;
    byte_buffer indexed; /* holds them, if zlib packed the original */
    uint64_t size;       /* of the original */
    size_t offset;       /* on the device */
} upload;

static dctile_status prepare_upload(const cuda_context *cuda, const dctile_shape *shape,
                                    dctile_bytes frame, upload *result) {
    frame_header header;
    const dctile_status status = dcti_read_header(frame.data, frame.size, &header);
    /* The device needs no more than this to come to the same conclusion. */
    const bool wanted = status == DCTILE_OK && same_shape(&header.shape, shape);
    const uint64_t enough = wanted ? header.frame_size : MAX_HEADER_BYTES;
    *result = (upload){.bytes = {frame.data, frame.size < enough ? frame.size : enough},
                       .size = header.frame_size};
    if (!wanted || !(header.features & FEATURE_ANY_ZLIB))
        return DCTILE_OK;
    const dctile_status packed = dcti_index_streams(cuda->rules, result->bytes, &result->indexed);
    result->bytes = (dctile_bytes){result->indexed.data, result->indexed.size};
    return packed;
}

static bool is_gathered(const upload *frame, size_t count) {
    return count > 1 && frame->bytes.size <= SMALL_FRAME;
}

/* The gathered frames come first. Returns their bytes, and those of all. */
static size_t place_uploads(upload *uploads, size_t count, size_t *all) {
    size_t gathered = *all = 0;
    for (int small = 1; small >= 0; small--) {
        gathered = *all;
        for (upload *frame = uploads; frame < uploads + count; frame++)
            if (is_gathered(frame, count) == small) {
                frame->offset = *all;
                *all += round_up(frame->bytes.size, 4);
            }
    }
    return gathered;
}

/* A stretch of the device's bytes, as it is gathered. */
typedef struct gathering {
    const upload *uploads;
    size_t count, begin, end, share;
    uint8_t *to;
} gathering;

static void gather_share(void *argument, int item, int phase) {
    const gathering *work = argument;
    const size_t begin = work->begin + (size_t)item * work->share,
                 end = begin + work->share < work->end ? begin + work->share : work->end;
    (void)phase;
    for (const upload *frame = work->uploads; frame < work->uploads + work->count; frame++) {
        const size_t past = frame->offset + frame->bytes.size,
                     from = frame->offset > begin ? frame->offset : begin,
                     to = past < end ? past : end;
        if (from < to)
            memcpy(work->to + (from - work->begin), frame->bytes.data + (from - frame->offset),
                   to - from);
    }
}

static void send_frames(errand *run, upload *uploads, size_t count) {
    cuda_context *cuda = run->cuda;
    size_t all;
    const size_t gathered = place_uploads(uploads, count, &all),
                 stretch = gathered < MOST_GATHERED ? gathered : MOST_GATHERED;
    CUDA_STEP(run, dcti_cuda_reserve(&cuda->bytes, all + 1));
    CUDA_STEP(run, dcti_cuda_reserve_pinned(&cuda->gathered, stretch));
    for (size_t begin = 0; begin < gathered; begin += stretch) {
        if ((begin ? finish(run) : run->status) != DCTILE_OK)
            return;
        const size_t bytes = gathered - begin < stretch ? gathered - begin : stretch;
        const int shares = clamp_int((int)(bytes / LEAST_SHARE), 1, MOST_GATHERERS);
        share_tasks(cuda->pool, shares, gather_share,
                    &(gathering){uploads, count, begin, begin + bytes, bytes / (size_t)shares + 1,
                                 cuda->gathered.data});
        copy(run, cuda->bytes.data + begin, cuda->gathered.data, bytes);
    }
    for (const upload *frame = uploads; frame < uploads + count && run->status == DCTILE_OK;
         frame++)
        if (!is_gathered(frame, count))
            copy(run, cuda->bytes.data + frame->offset, frame->bytes.data, frame->bytes.size);
}

/* ---- A group ---- */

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
        for (size_t frame = 0; frame < frames && has_spare_bytes(&staged[i].geometry); frame++)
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
    copy(run, offsets, notes->extents, 2 * count * sizeof *offsets);
    STEP(run,
         dcti_cuda_enqueue_decode(cuda, is_set_up ? &cuda->decoder : &cuda->own_decoder, &staged,
                                  call->frames, &input, offsets + count, cuda->stream));
}

static void enqueue_sets(errand *run, const decode_call *call, const group_notes *notes,
                         mixed_room room) {
    cuda_context *cuda = run->cuda;
    if (CUDA_STEP(run, dcti_reserve_mixer(&cuda->own_mixer, room, 1)) != DCTILE_OK)
        return;
    mixing mix = dcti_begin_mixing(cuda, &cuda->own_mixer, cuda->stream, decode_units(call));
    for (int i = 0; i < call->count; i++) {
        const upload *frame = &notes->uploads[i];
        dcti_mix_decode(&mix, &call->sets[i].plan, &notes->staged[i],
                        (dctile_bytes){cuda->bytes.data + frame->offset, frame->bytes.size},
                        (dctile_result *)cuda->small.data + i);
    }
    STEP(run, dcti_end_mixing(&mix));
}

static void decode_noted(errand *run, const decode_call *call, const group_notes *notes,
                         mixed_room room) {
    cuda_context *cuda = run->cuda;
    const size_t frames = (size_t)call->frames, all = (size_t)call->count * frames;
    for (size_t i = 0; i < all; i++) {
        const decode_set *set = &call->sets[i / frames];
        STEP(run, prepare_upload(cuda, &set->plan.grid.shape, set->frames[i % frames],
                                 &notes->uploads[i]));
    }
    CUDA_STEP(
        run, dcti_cuda_reserve(&cuda->small, all * (sizeof(dctile_result) + 2 * sizeof(uint64_t))));
    send_frames(run, notes->uploads, all);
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
