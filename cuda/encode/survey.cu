/* The survey of a frame's samples, ahead of coding. A block owns every so-manyth row, a thread
 * every so-manyth sample of those, and each block leaves its part for `begin` to merge. */
#include "cuda/shared/state.cuh"
#include "cuda/shared/tile.cuh"

constexpr int THREADS = 256;

template <bool ALIGNED> DEVICE survey survey_row(const uint8_t *row, int step, int width) {
    survey found = {};
#pragma unroll 8
    for (int x = (int)threadIdx.x; x < width; x += THREADS) {
        const uint8_t *at = row + x * step;
        found = merge_surveys(
            found, survey_of_word(ALIGNED ? *(const uint16_t *)at : (uint16_t)get_field(at, 2)));
    }
    return found;
}

template <bool MIXED>
static __global__ void __launch_bounds__(THREADS)
    survey_rows(ARGUMENT stage_work<MIXED, encode_args> given, TABLE table) {
    const auto [block, args, none] = find_work(given, table);
    __shared__ survey warps[THREADS / WARP];
    const surface &pixels = args.input.pixels;
    const frame_grid &grid = args.batch.grid;
    const survey_rules &rules = args.constants->goal.watch;
    join_stream();
    survey found = {};
    for (int y = (int)block.x; y < grid.plane[0].height; y += (int)block.columns)
        for (int c = 0; c < grid.planes; c++) {
            /* RGB has no halved channel, whatever it is coded as. */
            const plane_grid &plane = grid.plane[args.input.model == MODEL_DIRECT ? c : 0];
            if (y >= plane.height || !is_surveyed(&rules, c))
                continue;
            const uint8_t *row = sample_address(&pixels, c, frame_index(), 0, y);
            const int step = pixels.channel[c].step;
            const survey own = has_whole_samples(pixels, c)
                                   ? survey_row<true>(row, step, plane.width)
                                   : survey_row<false>(row, step, plane.width);
            found = merge_surveys(found, relevant_part(&rules, c, own));
        }
    found = warp_survey(found);
    if (lane_index() == 0)
        warps[warp_index()] = found;
    __syncthreads();
    found = warp_survey(warps[lane_index() % (THREADS / WARP)]);
    if (threadIdx.x == 0)
        surveys_of(&args.batch.space, frame_index())[block.x] = found;
}

void dcti_survey(queue *to, const encode_args *args) {
    launch_stage(to, KERNEL(survey_rows), dim3(args->surveys, 1, args->batch.frames), THREADS,
                 *args);
}
