/* Rate control on the device. A warp owns a frame, and moves its search on between passes. */
#include "cuda/shared/state.cuh"

/* An error pass runs the decoder's last stages on the encoder's units, and they read this. */
DEVICE void prepare_pass(const encode_args &args, frame_state &state) {
    if (threadIdx.x == 0) {
        state.header.step = state.rate.step;
        state.status = state.rate.phase == PHASE_ERROR ? DCTILE_OK : DCTILE_ERROR_SETUP;
        state.error = {};
        state.leftovers[0] = state.leftovers[1] = 0;
    }
    __syncwarp();
    prepare_planes(state, state.header, args.batch.grid.planes);
}

template <bool MIXED>
static __global__ void begin(ARGUMENT stage_work<MIXED, encode_args> given, TABLE table) {
    const encode_args &args = find_work(given, table).args;
    frame_state &state = *state_of(&args.batch.space, frame_index());
    const rate_goal &goal = args.constants->goal;
    join_stream();
    survey found = {};
    FOR_TEAM (i, args.surveys)
        found = merge_surveys(found, surveys_of(&args.batch.space, frame_index())[i]);
    if (args.surveys)
        found = warp_survey(found);
    if (threadIdx.x == 0) {
        state.rate =
            begin_rate(&goal, args.controls ? args.controls[frame_index()].quality : -1, found);
        state.guess = {};
    }
    if (!goal.wants_psnr)
        return;
    FOR_TEAM (slice, args.header.slices)
        damage_of(&args.batch.space, frame_index())[slice] = DCTILE_OK;
    if (threadIdx.x == 0) {
        state.header = args.header;
        state.damaged = 0;
        make_matrix(&args.header, &state.matrix);
    }
    prepare_pass(args, state);
}

template <bool MIXED>
static __global__ void steer(ARGUMENT stage_work<MIXED, encode_args> given, TABLE table) {
    const encode_args &args = find_work(given, table).args;
    frame_state &state = *state_of(&args.batch.space, frame_index());
    join_stream();
    if (sits_out(args))
        return;
    uint64_t unused;
    const uint64_t bytes = args.phase == PHASE_SIZE ? frame_bytes(args, 0, unused) : 0;
    __syncwarp();
    if (threadIdx.x == 0 && args.phase == PHASE_SIZE)
        after_size_pass(&state.rate, &args.constants->goal, bytes);
    if (threadIdx.x == 0 && args.phase == PHASE_PROBE) {
        after_probe(&state.rate, &args.constants->goal, state.guess, args.probe_shift);
        state.guess = {};
    }
    if (args.phase != PHASE_ERROR)
        return;
    if (threadIdx.x == 0)
        after_error_pass(&state.rate, &args.constants->goal, state.error);
    prepare_pass(args, state);
}

#if HAS_LOOPS
static __global__ void begin_loop(ARGUMENT workspace space, span absent, ARGUMENT loop_table table,
                                  uint8_t *place) {
    await_stream();
    FOR_TEAM (i, sizeof table / 16)
        ((uint4 *)place)[i] = ((const uint4 *)&table)[i];
    FOR_TEAM (i, span_length(absent))
        state_of(&space, absent.begin + i)->rate.phase = PHASE_DONE;
}

void dcti_begin_loop(queue *to, const batch_args *batch, int most, const loop_table *table,
                     uint8_t *place) {
    launch(to, begin_loop, dim3(1), LOOP_THREADS, batch->space, span{batch->frames, most}, *table,
           place);
}

static __global__ void test_search(ARGUMENT workspace space, int frames,
                                   cudaGraphConditionalHandle condition) {
    bool goes_on = false;
    FOR_TEAM (frame, frames)
        goes_on |= state_of(&space, frame)->rate.phase == PHASE_SIZE;
    goes_on = __syncthreads_or(goes_on);
    if (threadIdx.x == 0)
        cudaGraphSetConditional(condition, goes_on);
}

const void *dcti_search_test(void) {
    return (const void *)test_search;
}
#endif

void dcti_begin(queue *to, const encode_args *args) {
    launch_stage(to, KERNEL(begin), dim3(1, 1, args->batch.frames), WARP, *args);
}

void dcti_steer(queue *to, const encode_args *args) {
    launch_stage(to, KERNEL(steer), dim3(1, 1, args->batch.frames), WARP, *args);
}
