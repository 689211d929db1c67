/* From a unit's coefficients to its pairs in the workspace. */
#ifndef DCTILE_CUDA_ENCODE_GATHER_CUH
#define DCTILE_CUDA_ENCODE_GATHER_CUH

#include "cuda/encode/choose.cuh"
#include "cuda/encode/load.cuh"

/* An entry of the list of candidates has its position in the same bits as a pair does. Its low 16
 * bits are the coefficient's byte offset in the tile. */
DEVICE float listed_value(const shared_tile &chosen, uint32_t entry) {
    return *(const float *)((const uint8_t *)chosen.at + (entry & 0xFFFF));
}

/* Finds what to keep in a run of 128 positions, given as two words of a lane's places. Most runs
 * have nothing. */
template <bool COSTLY, typename Keep>
DEVICE int gather_run(uint32_t first, uint32_t low, uint32_t high, float dead_zone,
                      const shared_tile &chosen, int count, Keep keep) {
    const uint32_t bytes[4] = {low & 0xFFFF, low >> 16, high & 0xFFFF, high >> 16};
    float values[4];
    UNROLL
    for (int k = 0; k < 4; k++)
        values[k] = listed_value(chosen, bytes[k]);
    /* Large coefficients come early, so a costly step first asks whether any are left. */
    float largest[4];
    UNROLL
    for (int k = 3; k >= 0; k--)
        largest[k] = k == 3 ? fabsf(values[k]) : fmaxf(fabsf(values[k]), largest[k + 1]);
    UNROLL
    for (int k = 0; k < 4; k++) {
        if (k < (COSTLY ? 3 : 1) && !__any_sync(ALL_LANES, largest[k] >= dead_zone))
            break;
        const bool stays = fabsf(values[k]) >= dead_zone;
        const uint32_t ballot = __ballot_sync(ALL_LANES, stays);
        keep(stays, count + rank_in(ballot), first + WARP * k + lane_index(), bytes[k], values[k]);
        count += count_ones(ballot);
    }
    return count;
}

/* Goes through the coefficients in the scan's order, and returns how many are outside the dead
 * zone. All lanes call keep(is outside, index among those, position, byte, value) together. */
template <bool COSTLY, typename Keep>
DEVICE int gather(const device_tables &rules, int mode, float dead_zone, const shared_tile &chosen,
                  Keep keep) {
    const uint32_t sizes = quarter_sizes(partition_of(mode));
    const uint4 *table = (const uint4 *)rules.gather[scan_of(mode)][0][0][lane_index()];
    const auto places_of = [&](uint32_t quarter) {
        return table[((sizes >> 2 * quarter & 3) * 4 + quarter) * WARP];
    };
    uint4 next = places_of(0);
    int count = 0;
    NO_UNROLL
    for (uint32_t quarter = 0; quarter < 4; quarter++) {
        const uint4 places = next;
        next = places_of((quarter + 1) % 4);
        count =
            gather_run<COSTLY>(256 * quarter, places.x, places.y, dead_zone, chosen, count, keep);
        count = gather_run<COSTLY>(256 * quarter + 128, places.z, places.w, dead_zone, chosen,
                                   count, keep);
    }
    __syncwarp();
    return count;
}

/* One pass along the list. It hands each candidate that survives to keep(index, entry, candidate).
 */
template <typename Keep>
DEVICE int thin(bool thins, int partition, int count, const unit_space &space, Keep keep) {
    const uint32_t *list = (const uint32_t *)space.scratch.at;
    int kept = 0, last = -1;
    for (int first = 0; first < count; first += WARP) {
        const int i = first + lane_index();
        const uint32_t entry = list[min_int(i, count - 1)];
        const int position = (int)pair_position(entry);
        const uint32_t candidate = make_candidate(position, listed_value(space.chosen, entry));
        bool stays = i < count;
        if (thins) {
            const int next = i + 1 < count ? (int)pair_position(list[i + 1]) : (int)TILE_AREA;
            const int previous = __shfl_up_sync(ALL_LANES, position, 1);
            stays &= survives(partition, lane_index() ? previous : last, candidate, next);
            last = __shfl_sync(ALL_LANES, position, WARP - 1);
        }
        const uint32_t ballot = __ballot_sync(ALL_LANES, stays);
        __syncwarp();
        if (stays)
            keep(kept + rank_in(ballot), entry, candidate);
        kept += count_ones(ballot);
    }
    __syncwarp();
    return kept;
}

/* Takes the DC out of the tile, so that it is never listed. */
DEVICE float take_dc(const unit_space &space, bool merge_quarters) {
    float dc = 0;
    __syncwarp();
    if (lane_index() == 0) {
        if (merge_quarters)
            haar(space.chosen.at, PITCH, 16);
        dc = space.chosen.at[0];
        space.chosen.at[0] = 0;
    }
    if (lane_index() < CELLS)
        space.cells[lane_index()] = 0;
    __syncwarp();
    return dc;
}

DEVICE void put_pair(const unit_space &space, uint32_t *pairs, uint32_t index, uint32_t pair) {
    pairs[index] = pair;
    atomicAdd(&space.cells[pair_position(pair) / CELL_AREA], 1);
}

/* Gathers straight to pairs, with magnitude_of(value). Returns their number. */
template <typename Magnitude>
DEVICE int gather_pairs(const encode_args &args, const tile_place &place, int mode, float dead_zone,
                        const unit_space &space, Magnitude magnitude_of) {
    uint32_t *pairs = pairs_of(&args.batch.space, frame_index(), place.unit);
    return gather<true>(*args.batch.tables, mode, dead_zone, space.chosen,
                        [&](bool stays, uint32_t index, uint32_t position, uint32_t, float value) {
                            const uint32_t pair =
                                make_pair(position, magnitude_of(value), value < 0);
                            if (stays) {
                                pairs[index] = pair;
                                atomicAdd(&space.cells[(position - lane_index()) / CELL_AREA], 1);
                            }
                        });
}

/* Only lane 0 need have the DC. */
DEVICE void put_unit(const encode_args &args, const tile_place &place, const unit_space &space,
                     unit_head head) {
    const workspace &work = args.batch.space;
    if (lane_index() < (-head.pairs & 3)) /* to a whole quad */
        pairs_of(&work, frame_index(), place.unit)[head.pairs + lane_index()] = 0;
    if (lane_index() == 0)
        heads_of(&work, frame_index())[place.unit] = head;
    if (lane_index() < CELLS)
        frame_space(&work, frame_index())[work.cells + (size_t)place.unit * CELLS + lane_index()] =
            (uint8_t)space.cells[lane_index()];
}

#endif
