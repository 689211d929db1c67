/* From a unit's coefficients to its pairs in the workspace. */
#ifndef DCTILE_CUDA_ENCODE_GATHER_CUH
#define DCTILE_CUDA_ENCODE_GATHER_CUH

#include "cuda/encode/choose.cuh"
#include "cuda/encode/load.cuh"

/* The coefficients of a tile that are outside the dead zone, in the scan's order. An entry is a
 * position << 16 | the coefficient's byte offset in the tile. The list has room for an entry before
 * the first and one after the last. */
struct candidate_list {
    const shared_tile &chosen;
    uint32_t *entries;
    int count;

    __device__ __forceinline__ float value(uint32_t entry) const {
        return *(const float *)((const uint8_t *)chosen.at + (entry & 0xFFFF));
    }
};

constexpr int LANE_POSITIONS = 8, QUARTER_POSITIONS = LANE_POSITIONS * WARP;

/* Adds those among the positions from `first` on. A lane takes eight in a row, and `places` has
 * their byte offsets. */
DEVICE void list_quarter(uint32_t first, uint4 places, float dead_zone, candidate_list &list) {
    const uint32_t words[] = {places.x, places.y, places.z, places.w};
    float values[LANE_POSITIONS], own = 0; /* counting in floats spares the busier integer unit */
    UNROLL
    for (int k = 0; k < LANE_POSITIONS; k++) {
        values[k] = fabsf(list.value(words[k / 2] >> k % 2 * 16));
        own += values[k] >= dead_zone ? 1.0F : 0.0F;
    }
    if (!__any_sync(ALL_LANES, own > 0))
        return;
    const uint32_t count = bits_of_float(own + 0x1p23F) & 0xFF, end = warp_scan(count);
    uint32_t *entry = list.entries + list.count + (end - count);
    const uint32_t position = first + LANE_POSITIONS * lane_index();
    UNROLL
    for (int k = 0; k < LANE_POSITIONS; k++)
        if (values[k] >= dead_zone)
            *entry++ = __byte_perm(words[k / 2], position + k, k % 2 ? 0x5432 : 0x5410);
    list.count += (int)__shfl_sync(ALL_LANES, end, WARP - 1);
}

/* Calls visit(quarter, the lane's places) for each quarter of a unit's positions. */
template <typename Visit>
DEVICE void each_quarter(const device_tables &rules, int scan, uint32_t sizes, Visit visit) {
    const uint4 *table = (const uint4 *)rules.gather[scan] + lane_index();
    uint4 next = table[(sizes & 3) * 4 * WARP];
    NO_UNROLL
    for (uint32_t quarter = 0; quarter < 4; quarter++) {
        const uint4 places = next;
        sizes >>= 2;
        next = table[((sizes & 3) * 4 + quarter + 1) * WARP];
        visit(quarter, places);
    }
    __syncwarp();
}

/* One pass along the list. It hands each candidate that survives to keep(index, entry, value).
 * `sizes` is from quarter_sizes(). Entries may be kept in the same list: the one before a lane's is
 * then overwritten only by itself. */
template <typename Keep> DEVICE void thin(uint32_t sizes, candidate_list &list, Keep keep) {
    const int count = list.count;
    int kept = 0;
    if (lane_index() < 2)
        list.entries[lane_index() ? count : -1] = lane_index() * TILE_AREA << 16;
    __syncwarp();
    NO_UNROLL
    for (int first = 0; first < count; first += WARP) {
        const int i = first + lane_index();
        const uint32_t *own = list.entries + min_int(i, count - 1), entry = *own;
        const float value = list.value(entry);
        const bool stays = (i < count) & survives(sizes, (int)(own[-1] >> 16), (int)(entry >> 16),
                                                  (int)(own[1] >> 16), candidate_magnitude(value));
        const uint32_t ballot = __ballot_sync(ALL_LANES, stays);
        __syncwarp();
        if (stays)
            keep(kept + rank_in(ballot), entry, value);
        __syncwarp();
        kept += count_ones(ballot);
    }
    list.count = kept;
}

/* The last pass, in which all survive unless it `thins`. It hands each pair to keep(index, pair).
 */
template <typename Keep>
DEVICE void round_list(const tactics &how, bool thins, uint32_t sizes, candidate_list &list,
                       Keep keep) {
    const auto round = [&](int index, uint32_t entry, float value) {
        keep(index, make_pair(entry >> 16, round_magnitude(&how, candidate_magnitude(value)),
                              bits_of_float(value) >> 31));
    };
    if (thins)
        return thin(sizes, list, round);
    __syncwarp();
    NO_UNROLL
    for (int first = 0, i = lane_index(); first < list.count; first += WARP, i += WARP)
        if (i < list.count)
            round(i, list.entries[i], list.value(list.entries[i]));
    __syncwarp();
}

/* Takes the DC out of the tile, so that it is never listed. Lane 0 gets it. */
DEVICE float take_dc(float *corner, bool merge_quarters) {
    float dc = 0;
    __syncwarp();
    if (lane_index() == 0) {
        if (merge_quarters)
            haar(corner, PITCH, 16);
        dc = *corner;
        *corner = 0;
    }
    __syncwarp();
    return dc;
}

/* Only lane 0 need have the DC. The first 16 lanes have the pairs in each cell, which need only add
 * up over a block. */
DEVICE void put_unit(const encode_args &args, int unit, uint32_t *pairs, unit_head head,
                     uint32_t in_cell) {
    const workspace &work = args.batch.space;
    if (lane_index() < (-head.pairs & 3)) /* to a whole quad */
        pairs[head.pairs + lane_index()] = 0;
    if (lane_index() == 0)
        heads_of(&work, frame_index())[unit] = head;
    if (lane_index() < CELLS)
        frame_space(&work, frame_index())[work.cells + (uint32_t)(unit * CELLS + lane_index())] =
            (uint8_t)in_cell;
}

#endif
