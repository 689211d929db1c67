/* Tokens to pixels. A block owns a tile: three warps for RGB, and otherwise one. The warps read the
 * tile's tokens together, and then each owns one plane. A lane owns a row for the first pass of the
 * transform and a column for the second. In a frame with a filter, the samples go to the unit's
 * words for that stage to finish. */
#include "cuda/decode/read_tokens.cuh"
#include "cuda/decode/store.cuh"

#include "core/lossless.h"

/* The coefficients of a block's units, as they are gathered. */
template <int PLANES> struct tile_space {
    shared_tile tiles[PLANES];
    float steps[PLANES][BANDS];
    scan_tails<PLANES> tokens;
};

/* pair_level() as a float, without a conversion instruction. The pair's magnitude, which lies above
 * its sign bit, is put into the mantissa of 2^22, where bit 1 is worth 1. */
DEVICE float level_of(uint32_t pair) {
    const float magnitude = float_of_bits(0x4A800000 | (pair & 0x3FFFFE)) - (0x1p22F - 1);
    return float_of_bits(bits_of_float(magnitude) | pair << 31);
}

/* A lossless tile is restored in full whatever the scale. */
template <bool SCALED>
DEVICE void place_pair(bool real, uint32_t pair, int size, landing at, const float *steps,
                       bool lossless, int shift, shared_tile &tile) {
    const float step = *(const float *)((const uint8_t *)steps + at.band_byte);
    uint32_t byte = at.byte;
    if (SCALED && !lossless) {
        const int x = shrink_coordinate(at.byte / 4 % PITCH, size, shift),
                  y = shrink_coordinate(at.byte / 4 / PITCH, size, shift);
        real &= x >= 0 && y >= 0;
        byte = 4 * (y * PITCH + x);
    }
    const float value = dequantise(level_of(pair), step, lossless ? 1.0F : at.norm);
    if (real)
        *(float *)((uint8_t *)tile.at + byte) = value;
}

/* When rate control measures, the encoder's pairs stand in for tokens. */
DEVICE void place_pairs(const device_tables &tables, unit_head head, const uint32_t *pairs,
                        const float *steps, bool lossless, shared_tile &tile) {
    const uint32_t sizes = quarter_sizes(partition_of(head.mode));
#pragma unroll 2
    for (int i = lane_index(); i < head.pairs; i += WARP) {
        const uint32_t position = pair_position(pairs[i]), size = sizes >> position / 256 * 2 & 3;
        place_pair<false>(true, pairs[i], (int)size,
                          tables.landings[scan_of(head.mode)][size][position], steps, lossless, 0,
                          tile);
    }
}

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
                                   space.steps[k], lossless, args.see.shift, space.tiles[k]);
        });
}

template <int SHIFT> DEVICE void inverse_transform(int partition, shared_tile &tile) {
    constexpr int SIDE = TILE >> SHIFT;
    const int half = (lane_index() << SHIFT) / 16 % 2;
    float line[SIDE];
    /* One copy of the butterflies serves both passes, which keeps the code in the cache. */
    NO_UNROLL
    for (int pass = 0; pass < 2; pass++) {
        __syncwarp();
        if (pass == 0)
            load_row(tile, line, SIDE);
        else
            load_column(tile, line, SIDE);
        const int first = pass == 0 ? 2 * half : half, second = first + 1 + pass;
        inverse_line(SHIFT, quarter_size(partition, first), quarter_size(partition, second), line);
        if (pass == 0)
            store_row(tile, line, {0, SIDE});
        else
            store_column(tile, line, SIDE);
    }
}

template <bool SCALED>
DEVICE void synthesise_lossy(int shift, unit_head head, float dc, shared_tile &tile) {
    const int partition = partition_of(head.mode);
    if (head.pairs == 0 && partition == WHOLE)
        return fill_tile(tile, dc * dct_norm(TILE, 0, 0));
    if (lane_index() == 0) {
        tile.at[0] = dc;
        if (partition != WHOLE)
            haar(tile.at, PITCH, 16 >> shift);
    }
    __syncwarp();
    if (lane_index() < 4)
        spread_dc(tile.at, PITCH, shift, partition, lane_index());
    if (!SCALED)
        inverse_transform<0>(partition, tile);
    else if (shift == 1)
        inverse_transform<1>(partition, tile);
    else if (shift == 2)
        inverse_transform<2>(partition, tile);
    else
        inverse_transform<3>(partition, tile);
}

/* Prediction runs as a diagonal front: each lane goes down its column a row behind its left
 * neighbour. */
DEVICE void synthesise_lossless(int shift, unit_head head, shared_tile &tile) {
    const int x = lane_index();
    if (head.pairs == 0 && abs_int(head.dc) <= LOSSLESS_LIMIT)
        return fill_tile(tile, (float)head.dc);
    if (x == 0)
        tile.at[0] = (float)head.dc;
    for (int y = -x; y < 2 * TILE - 1 - x; y++) {
        __syncwarp();
        if (y >= 0 && y < TILE)
            restore_sample(tile.at, PITCH, x, y);
    }
    for (int y = 0; shift && y < TILE >> shift; y++) {
        __syncwarp();
        const float mean = x < TILE >> shift ? shrink_sample(tile.at, PITCH, shift, x, y) : 0;
        __syncwarp();
        tile.at[y * PITCH + x] = mean;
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
        fill_tile(tile, concealment(&args.batch.grid, own.plane));
    } else {
        const unit_head head = load_whole(heads_of(&work, frame_index()) + own.unit);
        const float step = band_step(&frame.header, own.plane, head.offset, lane_index() % BANDS);
        if (lane_index() < BANDS)
            space.steps[warp][lane_index()] = lossless ? 1 : step;
        const float dc = (float)head.dc * factors.dc_step;
        __syncwarp();
        if (!SCALED && args.see.measures) {
            place_pairs(*args.batch.tables, head, pairs, space.steps[warp], lossless, tile);
        } else if (!place_tokens<PLANES, SCALED>(args, own, lossless, space)) {
            damage_of(&work, frame_index())[slice_of(args, own)] = DCTILE_ERROR_CORRUPT;
            frame.wrong_runs = 1;
        }
        __syncthreads();
        if (lossless)
            synthesise_lossless(shift, head, tile);
        else
            synthesise_lossy<SCALED>(shift, head, dc, tile);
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
