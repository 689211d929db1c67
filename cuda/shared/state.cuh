/* What the stages tell each other about a frame as a whole. */
#ifndef DCTILE_CUDA_SHARED_STATE_CUH
#define DCTILE_CUDA_SHARED_STATE_CUH

#include "cuda/shared/sums.cuh"

/* Works out what synthesise needs of a header. A warp calls it, after the header is in place. */
DEVICE void prepare_planes(frame_state &state, const frame_header &header, int planes) {
    const int p = lane_index();
    if (p < planes)
        state.planes[p] = {dequantise_dc(&header, p, 1), is_lossless(&header, p)};
}

/* The surveys of all lanes, merged. */
DEVICE survey warp_survey(survey own) {
    for (int apart = WARP / 2; apart > 0; apart /= 2) {
        const auto from_other = [&](uint32_t value) {
            return (uint16_t)__shfl_xor_sync(ALL_LANES, value, apart);
        };
        own = merge_surveys(own, {from_other(own.bits), from_other(own.top), from_other(own.bottom),
                                  from_other(own.inner_top), from_other(own.inner_bottom)});
    }
    return own;
}

DEVICE void mark_damage(const workspace &space, int slice, int32_t status) {
    damage_of(&space, frame_index())[slice] = status;
    state_of(&space, frame_index())->damaged = 1;
}

DEVICE bool sits_out(const encode_args &args) {
    return args.steered && state_of(&args.batch.space, frame_index())->rate.phase != args.phase;
}

/* The later stages add to each slice's state. The first plane has a unit for each, and the block
 * that codes that unit clears it. */
DEVICE void clear_slice(const encode_args &args, int unit) {
    if (unit < args.header.slices)
        FOR_TEAM (i, sizeof(slice_state) / 16)
            ((uint4 *)(slices_of(&args.batch.space, frame_index()) + unit))[i] =
                make_uint4(0, 0, 0, 0);
}

DEVICE int current_step(const encode_args &args) {
    int step = args.header.step;
    if (args.steered) /* volatile, or both cases become one slow generic load */
        step = *(const volatile int *)&state_of(&args.batch.space, frame_index())->rate.step;
    return step;
}

DEVICE int current_climb(const encode_args &args) {
    return args.steered ? state_of(&args.batch.space, frame_index())->rate.climb : 0;
}

DEVICE piece *pieces_of(const encode_args &args, int slice, int section) {
    const workspace &space = args.batch.space;
    return (piece *)(frame_space(&space, frame_index()) + space.pieces) +
           (slice * MAX_SECTIONS + section) * args.groups;
}

/* The size of the frame as last packed, and the bytes before a slice. All lanes call it. */
DEVICE uint64_t frame_bytes(const encode_args &args, int slice, uint64_t &before) {
    uint64_t all = before = args.header.header_size;
    NO_UNROLL
    for (int i = lane_index(); i - lane_index() < args.header.slices; i += WARP) {
        const uint32_t bytes =
            i < args.header.slices ? slices_of(&args.batch.space, frame_index())[i].bytes : 0;
        all += warp_sum(bytes);
        before += warp_sum(i < slice ? bytes : 0);
    }
    return all;
}
static_assert((uint64_t)WARP * MAX_SLICE_BYTES <= UINT32_MAX, "a warp's slices add up in a word");

#endif
