/* From a tile's tokens to its samples in shared memory. A block takes all three planes of RGB.
 * There one warp decodes the first plane, and another the other two, which have far fewer tokens.
 */
#ifndef DCTILE_CUDA_DECODE_DECODE_TILE_CUH
#define DCTILE_CUDA_DECODE_DECODE_TILE_CUH

#include "cuda/decode/owned_tile.cuh"
#include "cuda/decode/read_tokens.cuh"
#include "cuda/shared/state.cuh"
#include "cuda/shared/sweep.cuh"

template <int PLANES> constexpr int WARPS = PLANES == 3 ? 2 : 1;
template <int PLANES> constexpr int BLOCKS_PER_PROCESSOR = PLANES == 3 ? 13 : 32;

/* So many positions of scan 0, after the DC, lie on the first 16 diagonals of a block. */
constexpr uint32_t TOP_HALF_POSITIONS = 16 * 17 / 2 - 1;

/* The coefficients of a block's units, as they are gathered. */
template <int PLANES> struct tile_space {
    float steps[PLANES][BANDS];
    float margin[4]; /* for the filter, which keeps two samples to the left of each row */
    shared_tile tiles[PLANES];
};

/* The one or two units of a tile that a warp decodes together. */
struct own_units {
    int plane; /* of the first, in the target */
    bool two;
    int first, apart; /* in the frame */
    unit_digest digests[2];
};

/* Half the lanes take each unit. `weights` are those of the target's first plane. */
template <int PLANES>
DEVICE void find_steps(const own_units &own, const float (*weights)[BANDS],
                       tile_space<PLANES> &space) {
    const bool second = lane_index() >= BANDS;
    const uint32_t at = own.plane * BANDS + lane_index();
    const float step = second ? own.digests[1].step : own.digests[0].step;
    if (own.two || !second)
        ((float *)space.steps)[at] =
            own.digests[0].form & FORM_NO_TRANSFORM ? 1 : step * ((const float *)weights)[at];
    __syncwarp();
}

/* Returns the most positions that a block has used, or UINT32_MAX in some lane if a run is wrong.
 */
template <int PLANES, bool SCALED>
DEVICE uint32_t place_tokens(const decode_args &args, own_units &own, const float (*weights)[BANDS],
                             tile_space<PLANES> &space) {
    const workspace &work = args.batch.space;
    const located_unit *located = located_of(&work, frame_index()) + own.first;
    const block_map *maps = maps_of(work, own.first);
    const int apart = own.two ? own.apart : 0;
    if (lane_index() < 2)
        prefetch_near(maps + lane_index() * apart * CELLS);
    own.digests[0] = load_whole(&located->digest);
    own.digests[1] = load_whole(&located[apart].digest);
    const token_source from = {load_whole(&located->tokens),
                               located[apart].tokens.first_bit,
                               {own.digests[0].counts, own.two ? own.digests[1].counts : 0},
                               maps,
                               (uint32_t)(apart * CELLS)};
    if (lane_index() < 2)
        prefetch_near(from.tokens.raw_words +
                      (lane_index() ? from.second_bit : from.tokens.first_bit) / 32);
    find_steps(own, weights, space);

    /* What leads a landing from one plane to the next. */
    constexpr uint32_t NEXT_PLANE = sizeof space.steps[0] << 16 | sizeof(shared_tile);
    uint32_t reach = 0;
    const bool right = read_tokens<PLANES == 3>(args, from, [&](const token_quad &quad) {
        const uint32_t plane = (own.plane + quad.in_second) * NEXT_PLANE;
        landing at[QUAD];
        UNROLL
        for (int i = 0; i < QUAD; i++)
            at[i] = look_up(args.batch.tables->landings + quad.landings[i]);
        UNROLL
        for (int i = 0; i < QUAD; i++)
            place_level((i < quad.tokens) & (!SCALED || at[i].norm != 0), quad.levels[i],
                        at[i].bytes + plane, at[i].norm, space.steps[0], space.tiles[0]);
        reach = max_u32(reach, quad.reach);
    });
    return right ? reach : UINT32_MAX;
}

template <int PLANES>
DEVICE void place_encoders_pairs(const decode_args &args, int plane, own_units &own,
                                 tile_space<PLANES> &space) {
    const workspace &work = args.batch.space;
    const frame_state &frame = *state_of(&work, frame_index());
    const unit_head *heads = heads_of(&work, frame_index()) + own.first;
    UNROLL
    for (int k = 0; k < 2; k++) {
        const int i = own.two ? k : 0;
        own.digests[k] = digest_head(frame.header, plane + own.plane + i, heads[i * own.apart]);
        own.digests[k].counts = heads[i * own.apart].pairs;
    }
    find_steps(own, frame.weights + plane, space);
    NO_UNROLL
    for (int k = 0; k <= own.two; k++)
        place_pairs(*args.batch.tables, heads[k * own.apart],
                    pairs_of(&work, frame_index(), own.first + k * own.apart),
                    space.steps[own.plane + k], space.tiles[own.plane + k]);
}

/* From coefficients to samples. `low` says that no block has used more than TOP_HALF_POSITIONS. At
 * a smaller scale this takes only units in fields. */
DEVICE void transform_units(const own_units &own, int shift, bool low, shared_tile *tiles) {
    /* The coefficients of colour are often all in the top half of one block. The first pass of one
     * plane then has lanes to spare for the other's. */
    const bool shares =
        !shift && own.two && low && (own.digests[0].form | own.digests[1].form) == WHOLE;
    __syncwarp();
    if (shares)
        place_dcs(WHOLE, own.digests[1].dc, tiles[1]);
    NO_UNROLL
    for (int k = 0; k <= own.two; k++) {
        const uint32_t form = k ? own.digests[1].form : own.digests[0].form;
        if (shift && !(form & FORM_FIELDS))
            continue;
        const int partition = (int)(form & FORM_PARTITION);
        const row_pass rows = !shares ? OWN_ROWS : k ? NO_ROWS : ALSO_NEXT_ROWS;
        if (rows != NO_ROWS)
            place_dcs(partition, k ? own.digests[1].dc : own.digests[0].dc, tiles[k]);
        if (((k ? own.digests[1].counts : own.digests[0].counts) | partition) == 0 &&
            rows != ALSO_NEXT_ROWS)
            spread_corner(tiles[k]);
        else
            inverse_transform(partition, rows, tiles[k]);
        if (form & FORM_FIELDS)
            finish_tile(tiles[k].at, PITCH, true, shift, false);
    }
}

/* The same at a smaller scale, for both units at once. */
DEVICE void transform_scaled_units(const own_units &own, int shift, shared_tile *tiles) {
    const bool second = lane_index() >= WARP / 2;
    const uint32_t form = second ? own.digests[1].form : own.digests[0].form;
    const float dc = second ? own.digests[1].dc : own.digests[0].dc;
    const int partition = (int)(form & FORM_PARTITION);
    float *tile = (second && !own.two) || form & FORM_FIELDS ? nullptr : tiles[second].at;
    __syncwarp();
    if (shift == 1)
        inverse_by_halves<1>(partition, dc, tile);
    else if (shift == 2)
        inverse_by_halves<2>(partition, dc, tile);
    else
        inverse_by_halves<3>(partition, dc, tile);
    if ((own.digests[0].form | own.digests[1].form) & FORM_FIELDS)
        transform_units(own, shift, false, tiles);
}

/* The whole block calls these two. They take the heads of the tile's units, each `apart` after the
 * one before. */
template <int PLANES>
DEVICE void restore_units(const frame_header &header, const unit_head *first, int apart, int shift,
                          shared_tile *tiles) {
    __shared__ unit_head heads[PLANES];
    palette *entries = nullptr;
    if constexpr (PLANES == 3) {
        __shared__ palette colours;
        entries = &colours;
    }
    FOR_TEAM (p, PLANES)
        heads[p] = first[p * apart];
    __syncthreads();
    restore_tile(&header, heads, PLANES, shift, entries, tiles);
}

/* The second and third planes wait for the first, and add their share of it. */
DEVICE void add_slopes(const frame_header &header, const unit_head *heads, int apart, int shift,
                       shared_tile *tiles) {
    const float mean = tile_mean(&header, heads->dc);
    __syncthreads();
    EACH_WARP (k, 2) {
        const float slope = heads[(1 + k) * apart].slope;
        if (slope == 0)
            continue;
        UNROLL
        for (int at = lane_index() * PITCH, x = 0; x < TILE >> shift; x += 4) {
            float luma[4], chroma[4];
            load_four(tiles[0].at + at + x, luma);
            load_four(tiles[1 + k].at + at + x, chroma);
            UNROLL
            for (int i = 0; i < 4; i++)
                chroma[i] = with_slope(chroma[i], slope, luma[i], mean);
            store_four(tiles[1 + k].at + at + x, chroma);
        }
    }
}

/* The whole block takes a tile from its units to its samples. `tile` has the first of those. */
template <int PLANES, bool SCALED>
DEVICE void decode_tile(const decode_args &args, const owned_tile &tile, uint32_t traits, int warp,
                        tile_space<PLANES> &space) {
    const workspace &work = args.batch.space;
    const frame_state &frame = *state_of(&work, frame_index());
    const int apart = PLANES == 1 ? 0 : args.batch.grid.plane[1].first_unit,
              shift = SCALED ? args.see.shift : 0;
    own_units own = {warp, warp > 0, tile.unit + warp * apart, apart, {}};
    if (traits & (TRAIT_SLOPES | TRAIT_FILTERED) && lane_index() < 2)
        prefetch_near(heads_of(&work, frame_index()) + own.first + lane_index() * own.two * apart);
    uint32_t reach = TILE_AREA;
    if (!SCALED && args.see.measures)
        place_encoders_pairs(args, tile.plane, own, space);
    else
        reach = place_tokens<PLANES, SCALED>(args, own, frame.weights + tile.plane, space);
    reach = warp_max(reach);
    if (reach == UINT32_MAX)
        mark_wrong_run(work, slice_of(args, tile));
    /* The joint units of a tile all have a transform, or none has. */
    if (own.digests[0].form & FORM_NO_TRANSFORM)
        return restore_units<PLANES>(frame.header, heads_of(&work, frame_index()) + tile.unit,
                                     apart, shift, space.tiles);
    if (SCALED)
        transform_scaled_units(own, shift, space.tiles + warp);
    else
        transform_units(own, 0, reach <= TOP_HALF_POSITIONS, space.tiles + warp);
    if (PLANES == 3 && traits & TRAIT_SLOPES)
        add_slopes(frame.header, heads_of(&work, frame_index()) + tile.unit, apart, shift,
                   space.tiles);
}

/* Each warp fills the tiles that it decodes. */
template <int PLANES> DEVICE void fill_tiles(int warp, float value, shared_tile *tiles) {
    fill_tile(tiles[warp], value);
    if (warp > 0)
        fill_tile(tiles[PLANES - 1], value);
}

/* The shuffle shows the compiler that all lanes agree. */
template <int PLANES> DEVICE int own_warp() {
    return WARPS<PLANES> == 1 ? 0 : __shfl_sync(ALL_LANES, warp_index(), 0);
}

#endif
