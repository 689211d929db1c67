/* Tokens to pixels. A block owns a tile, with all three planes of RGB. There one warp decodes the
 * first plane, and another the other two, which have far fewer tokens; then they share the rows. In
 * a frame with a filter, the samples go to the unit's words for that stage to finish. */
#include "cuda/decode/read_tokens.cuh"
#include "cuda/decode/store.cuh"
#include "cuda/shared/state.cuh"
#include "cuda/shared/sweep.cuh"

template <int PLANES> constexpr int WARPS = PLANES == 3 ? 2 : 1;
template <int PLANES> constexpr int BLOCKS_PER_PROCESSOR = PLANES == 3 ? 13 : 32;

/* So many positions of scan 0, after the DC, lie on the first 16 diagonals of a block. */
constexpr uint32_t TOP_HALF_POSITIONS = 16 * 17 / 2 - 1;

/* The coefficients of a block's units, as they are gathered. */
template <int PLANES> struct tile_space {
    shared_tile tiles[PLANES];
    float steps[PLANES][BANDS];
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
    constexpr int MAPS_APART = TILE_AREA * sizeof(uint32_t) / sizeof(block_map);
    if (lane_index() < 2)
        prefetch_near(maps + lane_index() * apart * MAPS_APART);
    own.digests[0] = load_whole(&located->digest);
    own.digests[1] = load_whole(&located[apart].digest);
    const token_source from = {load_whole(&located->tokens),
                               located[apart].tokens.first_bit,
                               {own.digests[0].counts, own.two ? own.digests[1].counts : 0},
                               maps,
                               (uint32_t)(apart * MAPS_APART)};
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

/* From coefficients to samples. `low` says that no block has used more than TOP_HALF_POSITIONS. */
template <bool SCALED>
DEVICE void transform_units(const own_units &own, int shift, bool low, shared_tile *tiles) {
    /* The coefficients of colour are often all in the top half of one block. The first pass of one
     * plane then has lanes to spare for the other's. */
    const bool shares =
        !SCALED && own.two && low && (own.digests[0].form | own.digests[1].form) == WHOLE;
    __syncwarp();
    if (shares)
        place_dcs(0, WHOLE, own.digests[1].dc, tiles[1]);
    NO_UNROLL
    for (int k = 0; k <= own.two; k++) {
        const uint32_t form = k ? own.digests[1].form : own.digests[0].form;
        const int partition = (int)(form & FORM_PARTITION),
                  own_shift = form & FORM_FIELDS ? 0 : shift;
        const row_pass rows = !shares ? OWN_ROWS : k ? NO_ROWS : ALSO_NEXT_ROWS;
        if (rows != NO_ROWS)
            place_dcs(own_shift, partition, k ? own.digests[1].dc : own.digests[0].dc, tiles[k]);
        if (((k ? own.digests[1].counts : own.digests[0].counts) | partition) == 0 &&
            rows != ALSO_NEXT_ROWS)
            spread_corner(tiles[k]);
        else
            inverse_transform<SCALED>(own_shift, partition, rows, tiles[k]);
        if (form & FORM_FIELDS)
            finish_tile(tiles[k].at, PITCH, true, shift, false);
    }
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
DEVICE void add_slopes(const frame_header &header, const unit_head *heads, int apart,
                       shared_tile *tiles) {
    const float mean = tile_mean(&header, heads->dc);
    __syncthreads();
    EACH_WARP (k, 2) {
        const float slope = heads[(1 + k) * apart].slope;
        if (slope == 0)
            continue;
        UNROLL
        for (int at = lane_index() * PITCH, x = 0; x < TILE; x += 4) {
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
    frame_state &frame = *state_of(&work, frame_index());
    const int apart = PLANES == 1 ? 0 : args.batch.grid.plane[1].first_unit,
              shift = SCALED ? args.see.shift : 0;
    own_units own = {warp, warp > 0, tile.unit + warp * apart, apart, {}};
    uint32_t reach = TILE_AREA;
    if (!SCALED && args.see.measures)
        place_encoders_pairs(args, tile.plane, own, space);
    else
        reach = place_tokens<PLANES, SCALED>(args, own, frame.weights + tile.plane, space);
    reach = warp_max(reach);
    if (reach == UINT32_MAX) {
        damage_of(&work, frame_index())[slice_of(args, tile)] = DCTILE_ERROR_CORRUPT;
        frame.wrong_runs = 1;
    }
    /* The joint units of a tile all have a transform, or none has. */
    if (own.digests[0].form & FORM_NO_TRANSFORM)
        return restore_units<PLANES>(frame.header, heads_of(&work, frame_index()) + tile.unit,
                                     apart, shift, space.tiles);
    transform_units<SCALED>(own, shift, reach <= TOP_HALF_POSITIONS, space.tiles + warp);
    if (PLANES == 3 && traits & TRAIT_SLOPES)
        add_slopes(frame.header, heads_of(&work, frame_index()) + tile.unit, apart, space.tiles);
}

/* For the filter. */
template <int PLANES>
DEVICE void save_samples(const decode_args &args, int unit, const shared_tile *tiles) {
    __syncthreads();
    NO_UNROLL
    for (int p = 0; p < PLANES; p++, unit += args.batch.grid.plane[1].first_unit) {
        float4 *to = (float4 *)pairs_of(&args.batch.space, frame_index(), unit);
        UNROLL
        for (uint32_t first = 0; first < TILE_AREA / 4; first += WARPS<PLANES> * WARP) {
            const uint32_t i = first + threadIdx.x;
            to[i] = *(const float4 *)&tiles[p].at[i / 8 * PITCH + i % 8 * 4];
        }
    }
}

/* Each warp fills the tiles that it decodes. */
template <int PLANES> DEVICE void fill_tiles(int warp, float value, shared_tile *tiles) {
    fill_tile(tiles[warp], value);
    if (warp > 0)
        fill_tile(tiles[PLANES - 1], value);
}

template <bool MIXED, int PLANES, bool SCALED>
static __global__ void RESIDENT(WARPS<PLANES> *WARP, BLOCKS_PER_PROCESSOR<PLANES>)
    synthesise(ARGUMENT stage_work<MIXED, decode_args, tile_list> given, TABLE table) {
    const auto [block, args, list] = find_work(given, table);
    __shared__ tile_space<PLANES> space;
    const frame_state &frame = *state_of(&args.batch.space, frame_index());
    /* The shuffle shows the compiler that all lanes agree. */
    const int warp = WARPS<PLANES> == 1 ? 0 : __shfl_sync(ALL_LANES, warp_index(), 0);
    const owned_tile tile = find_tile<PLANES>(args, list, (int)block.x, 0);
    fill_tiles<PLANES>(warp, 0, space.tiles);
    join_stream();
    const int32_t status = frame.status, damaged = frame.damaged;
    const uint32_t traits = frame.traits;
    const bool filtered = !SCALED && traits & TRAIT_FILTERED << tile.plane;
    /* The list includes the filter's halo, as only the device knows whether there is a filter. */
    if (status != DCTILE_OK || (list.has_halo && !filtered && window_of(args.see, tile).is_empty()))
        return;

    /* Another block may find a wrong run at any time, and the warps must agree. */
    if (!damaged || !__syncthreads_or(is_damaged(args, tile)))
        decode_tile<PLANES, SCALED>(args, tile, traits, warp, space);
    else if (args.see.keeps)
        return;
    else
        fill_tiles<PLANES>(warp, concealment(&args.batch.grid, tile.plane), space.tiles);
    if (filtered)
        save_samples<PLANES>(args, tile.unit, space.tiles);
    else
        store_tiles<PLANES, WARPS<PLANES>>(args, tile, traits, warp, space.tiles);
}

void dcti_synthesise(queue *to, const decode_args *args, span targets) {
    const bool rgb = target_planes(&args->see.target[targets.begin]) == 3;
    const bool scaled = args->see.shift > 0;
    const tile_list list = list_tiles(*args, targets, scaled ? 0 : FILTER_HALO);
    launch_stage(to,
                 rgb ? (scaled ? KERNEL(synthesise, 3, true) : KERNEL(synthesise, 3, false))
                     : (scaled ? KERNEL(synthesise, 1, true) : KERNEL(synthesise, 1, false)),
                 dim3(list.count, 1, args->batch.frames), (rgb ? WARPS<3> : 1) * WARP, *args, list);
}
