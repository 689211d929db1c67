/* The blocking encode. A lone set runs as frames that are alike, and several as mixed ones. */
#include <stdlib.h>

#include "cuda/host/errand.h"

static void enqueue_set(errand *run, bool is_set_up, encode_set *staged, size_t frames) {
    cuda_context *cuda = run->cuda;
    cuda_encoder *encoder = is_set_up ? &cuda->encoder : &cuda->own_encoder;
    if (!is_set_up)
        CUDA_STEP(run,
                  dcti_cuda_place_encoder(cuda, encoder, staged->plan, staged->header, frames));
    if (staged->controls) {
        copy(run, staged->results + frames, staged->controls, frames * sizeof *staged->controls);
        staged->controls = (const dctile_controls *)(staged->results + frames);
    }
    STEP(run, dcti_cuda_enqueue_encode(cuda, encoder, staged, (int)frames, cuda->stream));
}

static void enqueue_sets(errand *run, const encode_call *staged, mixed_room room) {
    cuda_context *cuda = run->cuda;
    room.table += weight_room((size_t)staged->count);
    CUDA_STEP(run, dcti_reserve_mixer(&cuda->own_mixer, room, 1));
    if (run->status != DCTILE_OK)
        return;
    mixing mix = dcti_begin_mixing(cuda, &cuda->own_mixer, cuda->stream, encode_units(staged));
    for (int i = 0; i < staged->count; i++)
        dcti_mix_encode(&mix, &staged->sets[i]);
    STEP(run, dcti_end_mixing(&mix));
}

/* Leads copies of the sets to the device's memory, and sends their pixels there. */
static void stage_sets(errand *run, const encode_call *given, encode_set *staged) {
    cuda_context *cuda = run->cuda;
    const size_t frames = (size_t)given->frames, count = (size_t)given->count;
    size_t pixel_bytes = 0, coded_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t bound = dcti_frame_bound(given->sets[i].plan);
        staged[i] = given->sets[i];
        staged[i].capacity = staged[i].capacity < bound ? staged[i].capacity : bound;
        pixel_bytes += dcti_plan_staging(run, &staged[i].pixels, frames);
        coded_bytes += frames * staged[i].capacity;
    }
    CUDA_STEP(run, dcti_cuda_reserve(&cuda->pixels, pixel_bytes));
    CUDA_STEP(run, dcti_cuda_reserve(&cuda->bytes, coded_bytes + 1));
    CUDA_STEP(
        run, dcti_cuda_reserve(&cuda->small,
                               count * frames * (sizeof(dctile_result) + sizeof(dctile_controls))));
    uint8_t *pixels = cuda->pixels.data, *coded = cuda->bytes.data;
    for (size_t i = 0; i < count && run->status == DCTILE_OK; i++) {
        dcti_place_staging(&staged[i].pixels, frames, &pixels);
        staged[i].results = (dctile_result *)cuda->small.data + i * frames;
        staged[i].output = coded;
        coded += frames * staged[i].capacity;
        for (size_t frame = 0; frame < frames; frame++)
            dcti_copy_frame(run, &staged[i].pixels, &given->sets[i].pixels, frame);
    }
}

static dctile_status encode_group(cuda_context *cuda, const void *whole, span sets,
                                  mixed_room room) {
    encode_call call = *(const encode_call *)whole;
    call.sets += sets.begin;
    call.count = span_length(sets);
    const size_t frames = (size_t)call.frames, all = (size_t)call.count * frames;
    encode_set *staged = calloc((size_t)call.count, sizeof *staged);
    dctile_result *results = malloc(all * sizeof *results);
    errand run = new_errand(cuda, staged && results);
    if (run.status == DCTILE_OK)
        stage_sets(&run, &call, staged);
    if (run.status == DCTILE_OK && call.count == 1) {
        enqueue_set(&run, call.is_set_up, staged, frames);
    } else if (run.status == DCTILE_OK) {
        enqueue_sets(&run, &(encode_call){.sets = staged, .count = call.count}, room);
    }
    copy(&run, results, cuda->small.data, all * sizeof *results);
    finish(&run);
    for (size_t i = 0; i < all && run.status == DCTILE_OK; i++) {
        const encode_set *set = &call.sets[i / frames], *own = &staged[i / frames];
        const size_t frame = i % frames;
        set->results[frame] = results[i];
        if (results[i].status == DCTILE_OK)
            copy(&run, set->output + frame * set->capacity, own->output + frame * own->capacity,
                 results[i].size);
    }
    free(staged);
    free(results);
    return finish(&run);
}

static mixed_room room_of(const void *call, int set) {
    return dcti_mixed_encode_room(((const encode_call *)call)->sets[set].plan);
}

static void fail(const void *whole, int set, dctile_status status) {
    const encode_call *call = whole;
    for (int i = 0; i < call->frames; i++)
        call->sets[set].results[i] = (dctile_result){.status = status};
}

dctile_status dcti_cuda_encode(cuda_context *cuda, const encode_call *call) {
    dcti_run_in_groups(cuda, &(grouping){call, call->count, room_of, encode_group, fail});
    return DCTILE_OK;
}
