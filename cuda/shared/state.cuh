/* What the stages tell each other about a frame as a whole. */
#ifndef DCTILE_CUDA_SHARED_STATE_CUH
#define DCTILE_CUDA_SHARED_STATE_CUH

#include "cuda/shared/sums.cuh"

/* Works out what synthesise needs of a header. A warp calls it, after the header is in place. */
DEVICE void prepare_planes(frame_state &state, const frame_header &header, int planes) {
    NO_UNROLL
    for (int i = lane_index(); i < planes * BANDS; i += WARP)
        state.weights[i / BANDS][i % BANDS] = band_weight(&header, i / BANDS, i % BANDS);
    const uint32_t filtered = __ballot_sync(ALL_LANES, lane_index() < planes && header.filtered &&
                                                           !is_lossless(&header, lane_index()));
    if (lane_index() == 0)
        state.traits = filtered * TRAIT_FILTERED |
                       (header.features & FEATURE_SLOPES ? TRAIT_SLOPES : 0) |
                       (is_lifted(&header) ? TRAIT_LIFTED : 0);
}

/* Without its counts. */
DEVICE unit_digest digest_head(const frame_header &header, int plane, const unit_head &head) {
    return {dequantise_dc(&header, plane, head.dc), unit_step(header.step, head.offset),
            (uint32_t)partition_of(head.mode) | (way_of(head.mode) ? FORM_OTHER_SCAN : 0) |
                (in_fields(head.mode) ? FORM_FIELDS : 0) |
                (has_transform(&header, plane, head.mode) ? 0 : FORM_NO_TRANSFORM),
            0};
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

/* Damage that is found while tiles are being decoded. Their warps must agree on `damaged`, so it
 * leaves that alone. */
DEVICE void mark_wrong_run(const workspace &space, int slice) {
    damage_of(&space, frame_index())[slice] = DCTILE_ERROR_CORRUPT;
    state_of(&space, frame_index())->wrong_runs = 1;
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

struct pass_steps {
    int step, climb;

    /* Of the tile with this corner. */
    __device__ __forceinline__ int rise_at(int left, int top) const {
        return climb ? ladder_rise(climb, (int)((uint32_t)left / TILE), (int)((uint32_t)top / TILE))
                     : 0;
    }
};

/* Both, behind one branch. */
DEVICE pass_steps current_steps(const encode_args &args) {
    if (!args.steered)
        return {args.header.step, 0};
    const rate_state &rate = state_of(&args.batch.space, frame_index())->rate;
    return {rate.step, rate.climb};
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
    for (int first = 0; first < args.header.slices; first += WARP) {
        const int i = first + lane_index();
        const uint32_t bytes =
            i < args.header.slices ? slices_of(&args.batch.space, frame_index())[i].bytes : 0;
        all += warp_sum(bytes);
        before += warp_sum(i < slice ? bytes : 0);
    }
    return all;
}
static_assert((uint64_t)WARP * MAX_SLICE_BYTES <= UINT32_MAX, "a warp's slices add up in a word");

#endif
