/* From a warp's samples to the coefficients of a unit: its offset, its partition and its scan. */
#ifndef DCTILE_CUDA_ENCODE_CHOOSE_CUH
#define DCTILE_CUDA_ENCODE_CHOOSE_CUH

#include "cuda/shared/sums.cuh"
#include "cuda/shared/tile.cuh"

/* A warp's shared memory. */
struct unit_space {
    shared_tile &scratch; /* transpositions, and then the list of candidates */
    shared_tile &chosen;  /* the coefficients */
    uint32_t *cells;      /* the pairs in each cell */
};

DEVICE int pick_offset(const tactics &how, const float *column) {
    float least = INFINITY;
    UNROLL
    for (int top = 0; top < TILE; top += 16) {
        moments total = column_moments(column + top, 1);
        UNROLL
        for (int apart = 8; apart > 0; apart /= 2) {
            total.sum += __shfl_xor_sync(ALL_LANES, total.sum, apart);
            total.squares += __shfl_xor_sync(ALL_LANES, total.squares, apart);
        }
        least = fminf(least, quarter_variance(total));
    }
    return choose_offset(&how, fminf(least, __shfl_xor_sync(ALL_LANES, least, 16)));
}

/* The changes in the probed rows of a tile. */
DEVICE uint8_t count_changes(const float *column) {
    uint32_t changes = 0;
    UNROLL
    for (int y = FIRST_PROBE; y < TILE; y += PROBE_APART) {
        const float left = __shfl_up_sync(ALL_LANES, column[y], 1),
                    corner = __shfl_up_sync(ALL_LANES, column[y - 1], 1);
        changes += (column[y] != column[y - 1]) &
                   ((lane_index() == 0) | ((column[y] != left) & (column[y] != corner)));
    }
    changes = warp_sum(changes);
    if (changes)
        return (uint8_t)changes;
    bool differs = column[0] != __shfl_sync(ALL_LANES, column[0], 0);
    UNROLL
    for (int y = 1; y < TILE; y++)
        differs |= column[y] != column[0];
    return __any_sync(ALL_LANES, differs) ? 0 : ALL_ALIKE;
}

/* Returns the sizes to try. */
DEVICE int foresee(const tactics &how, const float *column, float scale, int &scan) {
    int strips[4], across = 0;
    UNROLL
    for (int strip = 0; strip < 4; strip++) {
        const float *top = column + strip * CELL;
        float left[CELL] = {}; /* the first column of a cell gets its own */
        UNROLL
        for (int y = 1; y < CELL; y += 2)
            left[y] = __shfl_up_sync(ALL_LANES, top[y], 1, CELL);
        const int own = whole_number_energy(roughness_across(top, left, 1), scale);
        strips[strip] = own + whole_number_energy(roughness_down(top, 1), scale);
        across += own;
    }
    /* Adds up the columns of each cell. Two lanes swap halves of what they hold, so that four sums
     * take four shuffles. In the end, two lanes have each cell. */
    const auto swap_halves = [](int first, int second, int apart) {
        const bool keeps_second = lane_index() & apart;
        return (keeps_second ? second : first) +
               __shfl_xor_sync(ALL_LANES, keeps_second ? first : second, apart);
    };
    int cell =
        swap_halves(swap_halves(strips[0], strips[1], 1), swap_halves(strips[2], strips[3], 1), 2);
    cell += __shfl_xor_sync(ALL_LANES, cell, 4);
    const int roughness = (int)(warp_sum(cell) / 2);
    across = (int)warp_sum(across);
    scan = foreseen_scan(across, roughness - across);
    return foreseen_sizes(&how, roughness, (int)warp_sum(log_roughness(cell)) / 2);
}

/* Puts a tile's rows in fields if that suits them. */
DEVICE bool split_tile(float *column) {
    const bool fields = (int)warp_sum((uint32_t)gain_of_fields(column, 1)) > 0;
    if (fields)
        split_column(column, 1);
    return fields;
}

/* Merges the DCs of a quarter's four cells, which lie in rows 0 and 8 of it. */
DEVICE void merge_cells(float *half_row) {
    float dcs[4] = {half_row[0], half_row[CELL], 0, 0};
    const bool lower = lane_index() & CELL;
    UNROLL
    for (int i = 0; i < 2; i++) {
        const float other = __shfl_xor_sync(ALL_LANES, dcs[i], CELL);
        dcs[2 + i] = lower ? dcs[i] : other;
        dcs[i] = lower ? other : dcs[i];
    }
    haar(dcs, 2, 1);
    if (lane_index() % CELL == 0) {
        half_row[0] = lower ? dcs[2] : dcs[0];
        half_row[CELL] = lower ? dcs[3] : dcs[1];
    }
}

/* Multiplies the first `length` coefficients of a row by their weights. */
DEVICE void weigh_row(const encode_args &args, int plane, int size, int row, float *line,
                      int length) {
    const float *first = args.weights->at[plane][size][0][row];
    UNROLL
    for (int x = 0; x < length; x += 4) {
        float weights[4];
        load_four(first + x * TILE, weights);
        UNROLL
        for (int i = 0; i < 4; i++)
            line[x + i] *= weights[i];
    }
}

/* From a lane's column of samples to its row of coefficients in blocks of one size. Both passes and
 * all sizes go through one copy of the code, or it would not fit the instruction cache. */
DEVICE void transform_size(const encode_args &args, int plane, int size, shared_tile &scratch,
                           float *line) {
    const float *weights = args.weights->at[plane][size][0][lane_index()];
    const float first_weight = weights[0], second_weight = weights[1];
    NO_UNROLL
    for (int pass = 0;; pass++) {
        if (size == SIZE_32)
            forward_line(SIZE_32, line);
        else if (size == SIZE_16)
            forward_line(SIZE_16, line);
        else
            forward_line(SIZE_8, line);
        if (pass == 1)
            break;
        columns_to_rows(scratch, line);
    }
    /* With flat weights, only the first of a block's row differs. Were both branches plain
     * products, the compiler would join them, and copy the weights. */
    if (args.flat_weights) {
        UNROLL
        for (int x = 0; x < TILE; x++)
            line[x] = fmaf(
                line[x],
                x % CELL == 0 && (x & (side_of(size) - 1)) == 0 ? first_weight : second_weight, 0);
    } else {
        weigh_row(args, plane, size, lane_index(), line, TILE);
    }
    if (size == SIZE_8) {
        merge_cells(line);
        merge_cells(line + 16);
    }
}

DEVICE void price_size(const tactics &how, int size, const float *row, partition_costs &costs) {
    int sums[4];
    float corners[4];
    UNROLL
    for (int half = 0; half < 2; half++) {
        const bool corner =
            size == SIZE_32 ? half == 0 && lane_index() == 0 : lane_index() % 16 == 0;
        float sum = corner ? 0 : add_cost(0, row[16 * half]);
        UNROLL
        for (int x = 1; x < 16; x++)
            sum = add_cost(sum, row[16 * half + x]);
        const int cost = whole_number_cost(sum);
        UNROLL
        for (int lower = 0; lower < 2; lower++) {
            sums[2 * lower + half] = (int)warp_sum(lane_index() / 16 == lower ? cost : 0);
            corners[2 * lower + half] = __shfl_sync(ALL_LANES, row[16 * half], 16 * lower);
        }
    }
    if (size == SIZE_32) /* constant sizes keep the costs in registers */
        record_costs(&how, &costs, SIZE_32, sums, corners);
    else if (size == SIZE_16)
        record_costs(&how, &costs, SIZE_16, sums, corners);
    else
        record_costs(&how, &costs, SIZE_8, sums, corners);
}

/* Leaves the coefficients of the best partition in space.chosen, which always holds the best so
 * far. Quarters that lost to the whole block may yet win beside smaller ones, and are then
 * transformed again. */
DEVICE int choose_partition(const encode_args &args, int plane, int sizes, const float *column,
                            float scale, const unit_space &space) {
    const tactics &how = args.how;
    partition_costs costs = no_costs();
    bool prices = sizes & (sizes - 1), dropped_quarters = false;
    for (int size = bit_length(sizes) - 1, best = uniform_partition(size);;) {
        float line[TILE];
        UNROLL
        for (int i = 0; i < TILE; i++)
            line[i] = column[i] * scale;
        transform_size(args, plane, size, space.scratch, line);
        int next = -1;
        if (prices) {
            price_size(how, size, line, costs);
            if (size != SIZE_32)
                best = best_partition(&costs);
            if (size == SIZE_32 && worth_trying(&how, sizes, &costs, SIZE_16))
                next = SIZE_16;
            else if (size != SIZE_8 && worth_trying(&how, sizes, &costs, SIZE_8))
                next = SIZE_8;
        }
        UNROLL
        for (int left = 0; left < TILE; left += 16)
            if (quarter_size(best, quarter_at(left, lane_index())) == size)
                store_row(space.chosen, line, {left, left + 16});
        if (size == SIZE_16)
            dropped_quarters = best == WHOLE;
        if (next < 0 && (!dropped_quarters || best == WHOLE || best == ALL_CELLS))
            return best;
        prices = next >= 0;
        size = prices ? next : (int)SIZE_16;
    }
}

DEVICE int pick_scan(const tactics &how, int partition, const shared_tile &chosen) {
    float row[TILE];
    uint32_t sum_u = 0, sum_v = 0;
    load_row(chosen, row);
    UNROLL
    for (int x = 0; x < TILE; x++) {
        const int last = side_of(quarter_size(partition, quarter_at(x, lane_index()))) - 1;
        if (fabsf(row[x]) >= how.dead_zone) {
            sum_u += x & last;
            sum_v += lane_index() & last;
        }
    }
    return choose_scan((int)warp_sum(sum_u), (int)warp_sum(sum_v));
}

#endif
