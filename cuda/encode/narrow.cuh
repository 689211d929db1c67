/* Narrow colour, as core/narrow.h defines it. One warp takes both planes: their sums lie side by
 * side in the top half of a tile, and half the lanes transform each. */
#ifndef DCTILE_CUDA_ENCODE_NARROW_CUH
#define DCTILE_CUDA_ENCODE_NARROW_CUH

#include "cuda/encode/gather.cuh"

/* What is left of a lane's patch of one plane. */
struct halved_patch {
    float sums[CELL / 2][PATCH_WIDTH / 2];
    int loss;
};

DEVICE halved_patch halve_patch(const float *samples, int pitch, float scale) {
    halved_patch half = {};
    UNROLL
    for (int x = 0; x < PATCH_WIDTH; x += 2)
        half.loss += halving_loss(halve_columns(samples + x, samples + x + 1, pitch,
                                                &half.sums[0][x / 2], PATCH_WIDTH / 2),
                                  scale);
    return half;
}

/* Of plane 1 + k. */
DEVICE void store_sums(const halved_patch &half, int k, shared_tile &tile) {
    float *corner = &tile.at[patch_top() / 2 * PITCH + patch_left() / 2 + k * NARROW_SIDE];
    UNROLL
    for (int y = 0; y < CELL / 2; y++)
        *(float2 *)&corner[y * PITCH] = make_float2(half.sums[y][0], half.sums[y][1]);
}

/* The loss of a lane's patch of plane 1 + k, in half k of a word. The lanes' add up there, since
 * beyond a limit it does not matter how much it is. */
DEVICE uint32_t pack_loss(const halved_patch &half, int k) {
    static_assert(NARROW_LOSS * WARP <= UINT16_MAX, "each fits its half");
    return min_int(half.loss, NARROW_LOSS) << 16 * k;
}

/* These two leave the sums of both planes in the tile, and return the lane's losses. */
template <int BYTES>
DEVICE uint32_t halve_bytes(const encode_args &args, const tile_place &place, float scale,
                            shared_tile &tile) {
    const pixel_patch<BYTES> patch(args, place);
    uint32_t losses = 0;
    NO_UNROLL
    for (int k = 0; k < 2; k++) {
        float samples[CELL * PATCH_WIDTH];
        UNROLL
        for (int i = 0; i < CELL * PATCH_WIDTH; i++)
            samples[i] = patch.sample(i % PATCH_WIDTH, i / PATCH_WIDTH, args.bytes[1 + k].factors);
        const halved_patch half =
            halve_patch(samples, PATCH_WIDTH, energy_scale(&args.how, 1 + k, scale));
        store_sums(half, k, tile);
        losses += pack_loss(half, k);
    }
    return losses;
}

ASIDE uint32_t halve_other(const encode_args &args, tile_place place, float scale,
                           shared_tile &tile) {
    halved_patch halves[2];
    UNROLL
    for (halved_patch &half : halves) {
        load_other(args, place, tile);
        __syncwarp();
        half = halve_patch(&tile.at[patch_top() * PITCH + patch_left()], PITCH,
                           energy_scale(&args.how, place.plane++, scale));
        __syncwarp();
    }
    store_sums(halves[0], 0, tile);
    store_sums(halves[1], 1, tile);
    return pack_loss(halves[0], 0) + pack_loss(halves[1], 1);
}

DEVICE uint32_t halve_colour(const encode_args &args, const tile_place &place, float scale,
                             shared_tile &tile) {
    const int bytes = word_bytes(args, place);
    const uint32_t losses = bytes == 3   ? halve_bytes<3>(args, place, scale, tile)
                            : bytes == 4 ? halve_bytes<4>(args, place, scale, tile)
                                         : halve_other(args, place, scale, tile);
    __syncwarp();
    return warp_sum(losses);
}

/* A bit for each column of sums in which one differs from the first of its plane. */
DEVICE uint32_t varied_columns(const shared_tile &tile) {
    bool varies = false;
    NO_UNROLL
    for (int y = 0; y < NARROW_SIDE; y++)
        varies |= tile.at[y * PITCH + lane_index()] != tile.at[lane_index() & NARROW_SIDE];
    const uint32_t columns = __ballot_sync(ALL_LANES, varies);
    __syncwarp();
    return columns;
}

/* From sums to coefficients, in place. Returns a bit for each row that outgrows its plane. */
DEVICE uint32_t transform_halves(const encode_args &args, float scale, shared_tile &tile) {
    const int k = lane_index() / NARROW_SIDE, v = lane_index() % NARROW_SIDE;
    float line[NARROW_SIDE], *row = &tile.at[v * PITCH + k * NARROW_SIDE];
    load_column(tile, line, NARROW_SIDE);
    UNROLL
    for (float &sum : line)
        sum *= scale;
    dct(NARROW_SIDE, line);
    store_column(tile, line, NARROW_SIDE);
    __syncwarp();
    load_along(row, line, NARROW_SIDE);
    dct(NARROW_SIDE, line);
    weigh_row(args, 1 + k, NARROW_SIZE, v, line, NARROW_SIDE);
    store_along(row, line, NARROW_SIDE);
    __syncwarp();
    bool outgrown = false;
    UNROLL
    for (int u = 0; u < NARROW_SIDE; u++)
        outgrown |= outgrows_narrow(u, v, line[u]);
    return __ballot_sync(ALL_LANES, outgrown);
}

/* A head's mode while its unit is left to be analysed in full. */
constexpr uint8_t NOT_NARROW = UINT8_MAX;
static_assert(NOT_NARROW >= MODES, "it is no mode");

/* Codes those of a tile's second and third units that are narrow, among the planes that have a bit
 * in `planes`. Returns the bits of those. `place` is that of the second. */
DEVICE uint32_t analyse_narrow(const encode_args &args, const tile_place &place, uint32_t planes,
                               int step, int rise, shared_tile &tile) {
    const tactics &how = args.how;
    const float scale = 1.0F / unit_step(step, rise);
    const uint32_t losses = halve_colour(args, place, scale, tile);
    const int first_loss = (int)(losses & 0xFFFF), second_loss = (int)(losses >> 16);
    planes &= (first_loss < NARROW_LOSS) << 1 | (second_loss < NARROW_LOSS) << 2;
    if (!planes)
        return 0;
    const uint32_t varied = first_loss && second_loss ? ALL_LANES : varied_columns(tile);
    const uint32_t outgrown = transform_halves(args, scale, tile);
    planes &= !(outgrown & 0xFFFF) << 1 | !(outgrown >> 16) << 2;
    NO_UNROLL
    for (int k = planes & 2 ? 0 : 1; planes >> (1 + k); k++) {
        const uint4 places = *(const uint4 *)args.batch.tables->gather_narrow[k][lane_index()];
        const int unit = place.unit + k * args.batch.grid.plane[1].first_unit;
        uint32_t *pairs = pairs_of(&args.batch.space, frame_index(), unit);
        const float dc = take_dc(&tile.at[k * NARROW_SIDE], false);
        candidate_list list = {tile, (uint32_t *)&tile.at[NARROW_SIDE * PITCH + 1], 0};
        list_quarter(0, places, how.dead_zone, list);
        round_list(how, how.thinning, quarter_sizes(WHOLE), list,
                   [&](uint32_t index, uint32_t pair) { pairs[index] = pair; });
        const bool flat = low_bits((varied | losses) >> 16 * k, 16) == 0;
        put_unit(args, unit, pairs, narrow_head(dc, step, rise, list.count, flat), 0);
    }
    return planes;
}

#endif
