/* Decoded pixels to a picture of a tensor. A block owns a patch of the output, WARP wide and ROWS
 * high.
 *
 * First the threads blend the source's rows into one line for each row of the patch, a run of
 * samples each. Then a lane owns a column of the patch, and a warp some of its rows, and they blend
 * along those lines. A patch that draws on more than a line holds takes it a stretch at a time. */
#include "cuda/shared/launch.cuh"
#include "cuda/shared/tile.cuh"

constexpr int THREADS = 128, OWN_ROWS = 4, ROWS = THREADS / WARP * OWN_ROWS;
constexpr int LINE_SAMPLES = 288, RUN_SAMPLES = 8;

struct patch_space {
    alignas(16) float lines[ROWS][LINE_SAMPLES];
    resize_taps down[ROWS];
};

/* blend_column() of a run of bytes, in a picture without alpha. A byte's own bits are the float
 * byte / 2^149, which spares a conversion. The weights and the share undo that power of two between
 * them, and so every rounding is the same. */
DEVICE void blend_run(const resizing &job, const resize_taps down, int first, float *sums) {
    const ptrdiff_t pitch = job.pitch;
    const uint8_t *from = job.from + down.pixels.begin * pitch + first;
    const float slope = job.y.slope;
#pragma unroll 2
    for (int y = down.pixels.begin; y < down.pixels.end; y++, from += pitch) {
        const uint2 words = __ldcg((const uint2 *)from);
        const float weight = tap_weight(slope, down.centre, y) * 0x1p120F;
        UNROLL
        for (int k = 0; k < RUN_SAMPLES; k++)
            sums[k] = fmaf(float_of_bits(__byte_perm(k < 4 ? words.x : words.y, 0, 0x4440 + k % 4)),
                           weight, sums[k]);
    }
    UNROLL
    for (int k = 0; k < RUN_SAMPLES; k++)
        sums[k] *= down.share * 0x1p29F;
}

/* Fills the lines with these samples, which begin on a run. */
template <int CHANNELS>
DEVICE void blend_down(const resizing &job, span samples, int rows, patch_space &space) {
    const uint32_t runs = divide_up(span_length(samples), RUN_SAMPLES);
    const uint32_t reciprocal = (1U << 16) / runs + 1;
    FOR_TEAM (i, rows * runs) {
        const int row = (int)(i * reciprocal >> 16), at = (int)(i - row * runs) * RUN_SAMPLES;
        float *line = &space.lines[row][at];
        if (job.bytes == 1 && !has_alpha(CHANNELS)) {
            float sums[RUN_SAMPLES] = {};
            blend_run(job, space.down[row], samples.begin + at, sums);
            store_four(line, sums);
            store_four(line + 4, sums + 4);
        } else {
            NO_UNROLL
            for (int k = 0; k < RUN_SAMPLES; k++)
                line[k] = blend_column(&job, &space.down[row], samples.begin + at + k);
        }
    }
}
static_assert(ROWS * (LINE_SAMPLES / RUN_SAMPLES) * (LINE_SAMPLES / RUN_SAMPLES) <= 1 << 16,
              "the reciprocal is exact");

template <int CHANNELS, dctile_type TYPE>
DEVICE void store_outputs(const resizing &job, int x, span rows, float share,
                          const float (&sums)[OWN_ROWS][CHANNELS]) {
    uint32_t bits[OWN_ROWS][CHANNELS];
    UNROLL
    for (int i = 0; i < OWN_ROWS * CHANNELS; i++) {
        const int k = i / CHANNELS, c = i % CHANNELS;
        bits[k][c] = bits_in_type(TYPE, output_value(&job, CHANNELS, c, sums[k][c] * share,
                                                     sums[k][CHANNELS - 1] * share));
    }
    const ptrdiff_t down = job.y.step, apart = job.channel_step;
    uint8_t *at = output_address(&job, 0, x, rows.begin);
    UNROLL
    for (int k = 0; k < OWN_ROWS; k++, at += down) {
        if (rows.begin + k >= rows.end)
            return;
        UNROLL
        for (int c = 0; c < CHANNELS; c++)
            store_element(at + c * apart, type_bytes(TYPE), bits[k][c]);
    }
}

template <bool MIXED, int CHANNELS>
static __global__ void __launch_bounds__(THREADS)
    resize(ARGUMENT stage_work<MIXED, workspace, resizing> given, TABLE table) {
    constexpr int STRETCH = LINE_SAMPLES / CHANNELS / RUN_SAMPLES * RUN_SAMPLES; /* in pixels */
    __shared__ patch_space space;
    const auto [block, work, job] = find_work(given, table);
    const int x = (int)block.x * WARP + lane_index(), top = (int)block.y * ROWS,
              rows = min_int(job.y.count - top, ROWS), own_row = warp_index() * OWN_ROWS;
    const resize_taps across = taps_of(&job.x, min_int(x, job.x.count - 1));
    if ((int)threadIdx.x < rows)
        space.down[threadIdx.x] = taps_of(&job.y, top + (int)threadIdx.x);
    const int leftmost = job.x.mirrored ? WARP - 1 : 0;
    const span patch = {__shfl_sync(ALL_LANES, across.pixels.begin, leftmost) & -RUN_SAMPLES,
                        __shfl_sync(ALL_LANES, across.pixels.end, WARP - 1 - leftmost)};
    join_stream();
    if (state_of(&work, frame_index())->status != DCTILE_OK)
        return;

    float sums[OWN_ROWS][CHANNELS] = {};
    NO_UNROLL
    for (int left = patch.begin; left < patch.end; left += STRETCH) {
        const span stretch = {left, min_int(left + STRETCH, patch.end)},
                   taps = span_overlap(across.pixels, stretch);
        __syncthreads();
        blend_down<CHANNELS>(job, {left * CHANNELS, stretch.end * CHANNELS}, rows, space);
        __syncthreads();
        NO_UNROLL
        for (int pixel = taps.begin; pixel < taps.end; pixel++) {
            const float weight = tap_weight(job.x.slope, across.centre, pixel);
            UNROLL
            for (int i = 0; i < OWN_ROWS * CHANNELS; i++) {
                const int k = i / CHANNELS, c = i % CHANNELS;
                sums[k][c] = fmaf(space.lines[own_row + k][(pixel - left) * CHANNELS + c], weight,
                                  sums[k][c]);
            }
        }
    }
    const span own = {top + own_row, x < job.x.count ? top + rows : 0};
    if (job.type == DCTILE_TYPE_UINT8)
        store_outputs<CHANNELS, DCTILE_TYPE_UINT8>(job, x, own, across.share, sums);
    else if (job.type == DCTILE_TYPE_UINT16)
        store_outputs<CHANNELS, DCTILE_TYPE_UINT16>(job, x, own, across.share, sums);
    else if (job.type == DCTILE_TYPE_FLOAT16)
        store_outputs<CHANNELS, DCTILE_TYPE_FLOAT16>(job, x, own, across.share, sums);
    else if (job.type == DCTILE_TYPE_BFLOAT16)
        store_outputs<CHANNELS, DCTILE_TYPE_BFLOAT16>(job, x, own, across.share, sums);
    else
        store_outputs<CHANNELS, DCTILE_TYPE_FLOAT32>(job, x, own, across.share, sums);
}

/* A job is for one frame. */
void dcti_resize(queue *to, const batch_args *batch, const resizing *job) {
    const stage_kernel<workspace, resizing> kernels[] = {KERNEL(resize, 1), KERNEL(resize, 2),
                                                         KERNEL(resize, 3), KERNEL(resize, 4)};
    launch_stage(to, kernels[job->channels - 1],
                 dim3(divide_up(job->x.count, WARP), divide_up(job->y.count, ROWS)), THREADS,
                 batch->space, *job);
}
