/* Tokens to pixels. A block owns a tile: three warps for RGB, and otherwise one. The warps read the
 * tile's tokens together, and then each owns one plane.  In a frame with a filter, the samples go
 * to the unit's words for that stage to finish. */
#include "cuda/decode/read_tokens.cuh"
#include "cuda/decode/store.cuh"
#include "cuda/shared/inverse.cuh"

/* The coefficients of a block's units, as they are gathered. */
template <int PLANES> struct tile_space {
    shared_tile tiles[PLANES];
    float steps[PLANES][BANDS];
    int shifts[PLANES]; /* 0 for a unit that is decoded in full whatever the scale */
    unit_head heads[PLANES];
    scan_tails<PLANES> tokens;
};

/* False in some thread if a run is wrong. */
template <int PLANES, bool SCALED>
DEVICE bool place_tokens(const decode_args &args, const owned_tile &own, bool lossless,
                         tile_space<PLANES> &space) {
    const int apart = PLANES == 1 ? 0 : args.batch.grid.plane[1].first_unit;
    return read_tokens<PLANES>(
        args, own.unit - apart * own.plane, apart, space.tokens,
        [&](int k, const token_quad &quad) {
            const landing *landings = args.batch.tables->landings[0][0];
            const uint32_t table = (quad.scan * SIZES + quad.size) * TILE_AREA;
            landing at[QUAD];
            UNROLL
            for (int i = 0; i < QUAD; i++)
                at[i] = look_up(landings + (table + pair_position(quad.pairs[i])));
            UNROLL
            for (int i = 0; i < QUAD; i++)
                place_pair<SCALED>(i == 0 || i < quad.tokens, quad.pairs[i], quad.size, at[i],
                                   space.steps[k], lossless, SCALED ? space.shifts[k] : 0,
                                   space.tiles[k]);
        });
}

/* The second and third warps wait for the first plane, and add their share of it. */
DEVICE void add_slope(const frame_header &header, const unit_head *heads, shared_tile *tiles) {
    __syncthreads();
    const float slope = heads[warp_index()].slope, mean = tile_mean(&header, heads[0].dc);
    if (slope == 0)
        return;
    UNROLL
    for (int at = lane_index() * PITCH, x = 0; x < TILE; x += 4) {
        float luma[4], chroma[4];
        load_four(tiles[0].at + at + x, luma);
        load_four(tiles[warp_index()].at + at + x, chroma);
        UNROLL
        for (int i = 0; i < 4; i++)
            chroma[i] = with_slope(chroma[i], slope, luma[i], mean);
        store_four(tiles[warp_index()].at + at + x, chroma);
    }
}

template <bool MIXED, int PLANES, bool SCALED>
static __global__ void RESIDENT(PLANES *WARP, 30 / PLANES)
    synthesise(ARGUMENT stage_work<MIXED, decode_args, tile_list> given, TABLE table) {
    const auto [block, args, list] = find_work(given, table);
    __shared__ tile_space<PLANES> space;
    const int warp = PLANES == 1 ? 0 : warp_index(), shift = SCALED ? args.see.shift : 0;
    shared_tile &tile = space.tiles[warp];
    const workspace &work = args.batch.space;
    frame_state &frame = *state_of(&work, frame_index());
    const owned_tile own = find_tile<PLANES>(args, list, (int)block.x);
    const plane_factors &factors = frame.planes[own.plane];
    uint32_t *pairs = pairs_of(&work, frame_index(), own.unit);
    fill_tile(tile, 0);
    join_stream();
    /* The unit's maps, if its blocks are large, and then where its tokens are. */
    if (lane_index() <= 4)
        prefetch_near(lane_index() < 4
                          ? (const void *)(maps_of(work, own.unit) + 4 * lane_index() + 3)
                          : tokens_of(&work, frame_index()) + own.unit);
    if (frame.status != DCTILE_OK)
        return;
    const bool lossless = factors.lossless,
               filtered = !SCALED && frame.header.filtered && !lossless;
    /* The list includes the filter's halo, as only the device knows whether there is a filter. */
    if (list.has_halo && !filtered && window_of(args.see, own).is_empty())
        return;

    /* Another block may find a wrong run at any time, and the warps must agree. */
    if (frame.damaged && __syncthreads_or(is_damaged(args, own))) {
        if (args.see.keeps)
            return;
        fill_tile(tile, concealment(&args.batch.grid, own.plane));
    } else {
        const unit_head head = load_whole(heads_of(&work, frame_index()) + own.unit);
        const float step = band_step(&frame.header, own.plane, head.offset, lane_index() % BANDS);
        const bool transformed = !lossless && !is_direct(head.mode), fields = in_fields(head.mode);
        const int own_shift = transformed && !fields ? shift : 0;
        if (lane_index() < BANDS)
            space.steps[warp][lane_index()] = transformed ? step : 1;
        const bool sloped = PLANES == 3 && transformed && frame.header.features & FEATURE_SLOPES;
        if (lane_index() == 0 && (!transformed || sloped))
            space.heads[warp] = head;
        if (lane_index() == 0 && SCALED)
            space.shifts[warp] = own_shift;
        const float dc = (float)head.dc * factors.dc_step;
        __syncwarp();
        if (!SCALED && args.see.measures) {
            place_pairs(*args.batch.tables, head, pairs, space.steps[warp], lossless, tile);
        } else if (!place_tokens<PLANES, SCALED>(args, own, lossless, space)) {
            damage_of(&work, frame_index())[slice_of(args, own)] = DCTILE_ERROR_CORRUPT;
            frame.wrong_runs = 1;
        }
        __syncthreads();
        if (transformed)
            synthesise_lossy<SCALED>(own_shift, head, dc, tile);
        else
            restore_tile(&frame.header, space.heads, PLANES, shift,
                         PLANES == 3 ? &room_for_rgb().entries : nullptr, space.tiles);
        if (transformed && fields)
            finish_tile(tile.at, PITCH, true, shift, false);
        if (sloped)
            add_slope(frame.header, space.heads, space.tiles);
    }

    if (!filtered)
        return store_tiles<PLANES>(args, own, space.tiles);
    __syncwarp();
    UNROLL
    for (int i = lane_index(), round = 0; round < TILE / 4; round++, i += WARP)
        ((float4 *)pairs)[i] = *(const float4 *)&tile.at[i / 8 * PITCH + i % 8 * 4];
}

void dcti_synthesise(queue *to, const decode_args *args, span targets) {
    const int planes = target_planes(&args->see.target[targets.begin]);
    const bool scaled = args->see.shift > 0;
    const tile_list list = list_tiles(*args, targets, scaled ? 0 : FILTER_HALO);
    launch_stage(to,
                 planes == 3
                     ? (scaled ? KERNEL(synthesise, 3, true) : KERNEL(synthesise, 3, false))
                     : (scaled ? KERNEL(synthesise, 1, true) : KERNEL(synthesise, 1, false)),
                 dim3(list.count, 1, args->batch.frames), planes * WARP, *args, list);
}
