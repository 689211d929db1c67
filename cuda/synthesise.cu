/* Units to pixels. A block owns a tile, and a warp owns one plane of it: three warps for RGB, and
 * otherwise one. A lane owns a row for the first pass of the transform and a column for the second.
 * In a frame with a filter, the samples go back to the unit's words for that stage to finish. */
#include "cuda/store.cuh"

#include "core/lossless.h"

/* Hands each pair to place(real, pair, size, entry of the scan), in a tile of zeros. All lanes make
 * the call together; past the last pair, `real` is false. */
template <typename Place>
DEVICE void scatter(const tables &rules, unit_head head, const uint32_t *pairs, shared_tile &tile,
                    Place place) {
    const int partition = partition_of(head.mode);
    const auto &scan = rules.scan[scan_of(head.mode)];
    constexpr int DEPTH = 4; /* loads in flight */
    const uint32_t sizes = quarter_sizes(partition);
    uint32_t next[DEPTH];
    const auto load = [&](int first) {
        UNROLL
        for (int k = 0, i = first + lane_index(); k < DEPTH; k++, i += WARP)
            next[k] = i < head.pairs ? pairs[i] : 0;
    };
    load(0);
    fill_tile(tile, 0);
    __syncwarp();
    NO_UNROLL
    for (int first = 0; first < head.pairs; first += DEPTH * WARP) {
        uint32_t own[DEPTH], size[DEPTH], entry[DEPTH];
        UNROLL
        for (int k = 0; k < DEPTH; k++) {
            own[k] = next[k];
            size[k] = sizes >> pair_position(own[k]) / 256 * 2 & 3;
            entry[k] = scan[size[k]][pair_position(own[k])];
        }
        if (first + DEPTH * WARP < head.pairs)
            load(first + DEPTH * WARP);
        UNROLL
        for (int k = 0; k < DEPTH; k++)
            if (first + k * WARP < head.pairs)
                place(own[k] != 0, own[k], (int)size[k], entry[k]);
    }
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
DEVICE void synthesise_lossy(const decode_args &args, const frame_header &header, int plane,
                             unit_head head, const uint32_t *pairs, shared_tile &tile) {
    const int partition = partition_of(head.mode), shift = SCALED ? args.see.shift : 0;
    const float dc = dequantise_dc(&header, plane, head.dc);
    if (head.pairs == 0 && partition == WHOLE)
        return fill_tile(tile, dc * dct_norm(TILE, 0, 0));

    /* Two small tables, an entry to a lane. */
    const float norms = inverse_norm(lane_index() / 4, lane_index() % 4);
    const float steps =
        unit_step(header.step, head.offset) * band_weight(&header, plane, lane_index() % BANDS);
    scatter(args.batch.tables->rules, head, pairs, tile,
            [&](bool real, uint32_t pair, int size, uint32_t entry) {
                const float step = __shfl_sync(ALL_LANES, steps, scan_band(entry));
                const float norm = __shfl_sync(ALL_LANES, norms, 4 * size + scan_zeros(entry));
                const int x =
                    SCALED ? shrink_coordinate(scan_x(entry), size, shift) : scan_x(entry);
                const int y =
                    SCALED ? shrink_coordinate(scan_y(entry), size, shift) : scan_y(entry);
                if (real && x >= 0 && y >= 0)
                    tile.at[y * PITCH + x] = dequantise(pair, step, norm);
            });
    __syncwarp();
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
DEVICE void synthesise_lossless(const decode_args &args, unit_head head, const uint32_t *pairs,
                                shared_tile &tile) {
    const int x = lane_index(), shift = args.see.shift;
    if (head.pairs == 0 && abs_int(head.dc) <= LOSSLESS_LIMIT)
        return fill_tile(tile, (float)head.dc);
    scatter(args.batch.tables->rules, head, pairs, tile,
            [&](bool real, uint32_t pair, int, uint32_t entry) {
                if (real)
                    tile.at[scan_y(entry) * PITCH + scan_x(entry)] = (float)pair_level(pair);
            });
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

DEVICE void report(const decode_args &args, const frame_state &frame) {
    const dctile_result refused = {0, frame.status, 0, 0, 0, 0};
    args.results[frame_index()] =
        frame.status != DCTILE_OK
            ? refused
            : report_damage(&args.see, &frame.header, damage_of(&args.batch.space, frame_index()),
                            frame.slices);
}

template <int PLANES, bool SCALED>
static __global__ void RESIDENT(PLANES *WARP, 30 / PLANES)
    synthesise(ARGUMENT decode_args args, ARGUMENT tile_list list) {
    __shared__ shared_tile tiles[PLANES];
    shared_tile &tile = tiles[PLANES == 1 ? 0 : warp_index()];
    const workspace &space = args.batch.space;
    const frame_state &frame = *state_of(&space, frame_index());
    const frame_header &header = frame.header;
    const owned_tile own = find_tile<PLANES>(args, list, (int)blockIdx.x);
    uint32_t *pairs = pairs_of(&space, frame_index(), own.unit);
    join_stream();
    prefetch(heads_of(&space, frame_index()) + own.unit);
    if (args.results && list.targets.begin == 0 && blockIdx.x == 0 && threadIdx.x == 0)
        report(args, frame);
    if (frame.status != DCTILE_OK)
        return;
    /* The list includes the filter's halo, as only the device knows whether there is a filter. */
    const bool filtered = is_filtered(&args.see, &header, own.plane);
    const tile_window window = window_of(args.see, own);
    if (!filtered && (window.x.begin >= window.x.end || window.y.begin >= window.y.end))
        return;

    if (is_damaged(args, own))
        fill_tile(tile, concealment(&args.batch.grid, own.plane));
    else if (is_lossless(&header, own.plane))
        synthesise_lossless(args, heads_of(&space, frame_index())[own.unit], pairs, tile);
    else
        synthesise_lossy<SCALED>(args, header, own.plane, heads_of(&space, frame_index())[own.unit],
                                 pairs, tile);

    if (!filtered)
        return store_tiles<PLANES>(args, own, tiles);
    __syncwarp();
    UNROLL
    for (int i = lane_index(), round = 0; round < TILE / 4; round++, i += WARP)
        ((float4 *)pairs)[i] = *(const float4 *)&tile.at[i / 8 * PITCH + i % 8 * 4];
}

void dcti_synthesise(queue *to, const decode_args *args, span targets) {
    const int planes = target_planes(&args->see.target[targets.begin]);
    const bool scaled = args->see.shift > 0;
    const tile_list list = list_tiles(*args, targets, scaled ? 0 : FILTER_HALO);
    launch(to,
           planes == 3 ? (scaled ? synthesise<3, true> : synthesise<3, false>)
                       : (scaled ? synthesise<1, true> : synthesise<1, false>),
           dim3(list.count, 1, args->batch.frames), planes * WARP, *args, list);
}
