/* Calls on frames that differ. Each frame is noted in a table, as cuda/shared/merge.h describes,
 * which is then copied to the device ahead of the merged launches. */
#ifndef DCTILE_CUDA_HOST_MIXED_H
#define DCTILE_CUDA_HOST_MIXED_H

#include "cuda/host/host.h"

/* The bytes that frames take: of the workspace, and of the table. */
typedef struct mixed_room {
    size_t space, table;
} mixed_room;

mixed_room dcti_mixed_encode_room(const encode_plan *plan);
mixed_room dcti_mixed_decode_room(const decode_plan *plan);

/* An encode's table also holds each kind of weights once. The pictures of a call have the same
 * options, so the kinds differ only by sampling, alpha, and for 4:2:0 from RGB by interlacing. */
enum {
    WEIGHT_KINDS = 2 * (DCTILE_SAMPLING_420 + 1)
};

static inline size_t weight_room(size_t pictures) {
    return (pictures < WEIGHT_KINDS ? pictures : WEIGHT_KINDS) * sizeof(coefficient_weights);
}

/* Makes room for calls of which so many may be waiting to begin. Earlier calls have ended. */
cudaError_t dcti_reserve_mixer(cuda_mixer *mixer, mixed_room room, int slots);
void dcti_free_mixer(cuda_mixer *mixer);

/* A call whose frames are being noted. */
typedef struct mixing {
    cuda_context *cuda;
    cuda_mixer *mixer;
    queue to;
    cudaEvent_t copied; /* NULL in a graph */
    size_t space;       /* taken so far */
    uint64_t units;     /* of all its frames */
    int kinds;
    struct {
        const coefficient_weights *host, *device;
    } weights[WEIGHT_KINDS];
} mixing;

static inline uint64_t encode_units(const encode_call *call) {
    uint64_t units = 0;
    for (const encode_set *set = call->sets; set < call->sets + call->count; set++)
        units += set->refusal ? 0 : (uint64_t)set->plan->grid.units;
    return units;
}

static inline uint64_t decode_units(const decode_call *call) {
    uint64_t units = 0;
    for (const decode_set *set = call->sets; set < call->sets + call->count; set++)
        units += set->refusal ? 0 : (uint64_t)set->plan.grid.units;
    return units;
}

mixing dcti_begin_mixing(cuda_context *cuda, cuda_mixer *mixer, void *stream, uint64_t units);
/* Begins a frame, and gives it its stretch of the workspace. False after any failure. */
bool dcti_mix_frame(mixing *mix, const frame_grid *grid, workspace space, batch_args *batch);
/* Enqueues it all. */
dctile_status dcti_end_mixing(mixing *mix);

/* The device reaches what these point to, but for the set's plan, header and controls. */
void dcti_mix_encode(mixing *mix, const encode_set *given);
void dcti_mix_decode(mixing *mix, const decode_plan *plan, const pixel_planes *pixels,
                     dctile_bytes frame, dctile_result *result);

/* The back end's entries, which run inside the context. */
dctile_status dcti_cuda_mixed_encode_setup(cuda_context *cuda, const mixed_limits *limits,
                                           const encode_plan *samples);
dctile_status dcti_cuda_mixed_decode_setup(cuda_context *cuda, const mixed_limits *limits);
dctile_status dcti_cuda_mixed_encode(cuda_context *cuda, const encode_call *call, void *stream);
dctile_status dcti_cuda_mixed_decode(cuda_context *cuda, const decode_call *call, void *stream);

#endif
