/* The reference: from samples to units. */
#include "cpu/reference/reference.h"

/* Columns first, and then rows. */
void dcti_reference_forward_tile(int size, float *tile) {
    for (int x = 0; x < TILE; x++) {
        float column[TILE];
        for (int y = 0; y < TILE; y++)
            column[y] = tile[y * TILE + x];
        forward_line(size, column);
        for (int y = 0; y < TILE; y++)
            tile[y * TILE + x] = column[y];
    }
    for (int y = 0; y < TILE; y++)
        forward_line(size, tile + y * TILE);
}

static int pick_offset(const tactics *how, float *samples) {
    float least = INFINITY;
    for (int q = 0; q < 4; q++) {
        moments columns[16];
        for (int x = 0; x < 16; x++)
            columns[x] = column_moments(quarter_corner(samples, TILE, 0, q) + x, TILE);
        for (int apart = 8; apart > 0; apart /= 2)
            for (int x = 0; x < apart; x++) {
                columns[x].sum += columns[x + apart].sum;
                columns[x].squares += columns[x + apart].squares;
            }
        least = fminf(least, quarter_variance(columns[0]));
    }
    return choose_offset(how, least);
}

/* A tile of samples to its coefficients in blocks of one size, with one DC for each quarter. */
static void try_size(const frame_job *job, int plane, int size, float *tile,
                     partition_costs *costs) {
    dcti_reference_forward_tile(size, tile);
    for (int i = 0; i < TILE_AREA; i++)
        tile[i] *= job->weights[plane][size][i % TILE * TILE + i / TILE];
    int sums[4] = {0};
    float corners[4];
    for (int q = 0; q < 4; q++) {
        float *corner = quarter_corner(tile, TILE, 0, q);
        if (size == SIZE_8)
            haar(corner, TILE, CELL);
        corners[q] = *corner;
        for (int y = 0; y < 16; y++) {
            float sum = 0;
            for (int x = y == 0 && (q == 0 || size != SIZE_32); x < 16; x++)
                sum = add_cost(sum, corner[y * TILE + x]);
            sums[q] += whole_number_cost(sum);
        }
    }
    record_costs(&job->how, costs, size, sums, corners);
}

/* Returns the sizes to try. */
static int foresee(const tactics *how, const float *samples, float scale, int *scan) {
    int logs = 0, all_across = 0, all_down = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        int own = 0;
        for (int x = 0; x < CELL; x++) {
            const float *column = samples + cell_y(cell) * TILE + cell_x(cell) + x;
            const int down = whole_number_energy(roughness_down(column, TILE), scale);
            const int across =
                x ? whole_number_energy(roughness_across(column, column - 1, TILE), scale) : 0;
            own += down + across;
            all_down += down;
            all_across += across;
        }
        logs += log_roughness(own);
    }
    *scan = foreseen_scan(all_across, all_down);
    return foreseen_sizes(how, all_across + all_down, logs);
}

static int choose_partition(const frame_job *job, int plane, int sizes, const float *samples,
                            float *coefficients) {
    partition_costs costs = no_costs();
    float trials[SIZES][TILE_AREA];
    for (int size = SIZE_32; size >= SIZE_8; size--) {
        memcpy(trials[size], samples, sizeof trials[size]);
        if (worth_trying(&job->how, sizes, &costs, size))
            try_size(job, plane, size, trials[size], &costs);
    }
    const int partition = best_partition(&costs);
    for (int i = 0; i < TILE_AREA; i++)
        coefficients[i] = trials[quarter_size(partition, quarter_at(i % TILE, i / TILE))][i];
    return partition;
}

static int pick_scan(const tactics *how, int partition, const float *coefficients) {
    int sum_u = 0, sum_v = 0;
    for (int i = 0; i < TILE_AREA; i++) {
        const int x = i % TILE, y = i / TILE,
                  side = side_of(quarter_size(partition, quarter_at(x, y)));
        if (fabsf(coefficients[i]) >= how->dead_zone) {
            sum_u += x % side;
            sum_v += y % side;
        }
    }
    return choose_scan(sum_u, sum_v);
}

/* Each candidate is judged among its neighbours as they were before the pass. */
static int thin_candidates(int partition, uint32_t *list, int count) {
    int kept = 0;
    for (int i = 0, previous = 0; i < count; i++) {
        const uint32_t candidate = list[i];
        if (survives(quarter_sizes(partition), previous, (int)pair_position(candidate),
                     i + 1 < count ? (int)pair_position(list[i + 1]) : TILE_AREA,
                     pair_magnitude(candidate)))
            list[kept++] = candidate;
        previous = (int)pair_position(candidate);
    }
    return kept;
}

/* Returns the number of pairs. */
static int choose_levels(const frame_job *job, int mode, float *coefficients, uint32_t *pairs) {
    const tactics *how = &job->how;
    int count = 0;
    for (uint32_t position = 1; position < TILE_AREA; position++) {
        const float coefficient = *place_of(coefficients, entry_at(job, mode, position));
        if (fabsf(coefficient) >= how->dead_zone)
            pairs[count++] = make_candidate(position, coefficient);
    }
    for (int pass = 0; pass < how->thinning; pass++)
        count = thin_candidates(partition_of(mode), pairs, count);
    for (int i = 0; i < count; i++)
        pairs[i] = round_candidate(how, pairs[i]);
    return count;
}

static unit_head analyse_lossy(const frame_job *job, int plane, int column, int row, float *samples,
                               uint32_t *pairs) {
    const tactics *how = &job->how;
    const uint8_t changes = count_changes(samples);
    const bool fields = split_tile(job, samples);
    const int rise = ladder_rise(job->climb, column, row);
    const int offset = rise + (how->adapts && plane == 0 ? pick_offset(how, samples)
                                                         : linear_offset(job, plane, column, row));
    const float scale = 1.0F / unit_step(job->header.step, offset);
    int scan = 0;
    const int sizes =
        foresees(how) ? foresee(how, samples, energy_scale(how, plane, scale), &scan) : how->sizes;
    for (int i = 0; i < TILE_AREA; i++)
        samples[i] *= scale;

    float coefficients[TILE_AREA] = {0};
    const int partition = choose_partition(job, plane, sizes, samples, coefficients);
    if (partition != WHOLE)
        haar(coefficients, TILE, 16);
    const int mode =
        make_mode(partition, how->scans ? pick_scan(how, partition, coefficients) : scan, fields);
    const int count = choose_levels(job, mode, coefficients, pairs);
    return (unit_head){quantise_dc(coefficients[0], job->header.step, offset, rise),
                       (uint16_t)count,
                       (uint8_t)mode,
                       (int8_t)offset,
                       0,
                       0,
                       0,
                       changes};
}

void dcti_reference_load_tile(const frame_job *job, int p, int column, int row, float *tile) {
    for (int i = 0; i < TILE_AREA; i++)
        tile[i] = source_sample(&job->input, job->grid, p, job->frame, column * TILE + i % TILE,
                                row * TILE + i / TILE);
}

/* False if the plane is not narrow. */
static bool analyse_narrow(const frame_job *job, int plane, int column, int row,
                           const float *samples, uint32_t *pairs, unit_head *head) {
    const int rise = ladder_rise(job->climb, column, row);
    const float scale = 1.0F / unit_step(job->header.step, rise);
    float tile[TILE_AREA] = {0};
    int loss = 0;
    for (int y = 0; y < TILE; y += CELL)
        for (int x = 0; x < TILE; x += 2) {
            const float *left = samples + y * TILE + x;
            const float energy =
                halve_columns(left, left + 1, TILE, tile + y / 2 * TILE + x / 2, TILE);
            loss += halving_loss(energy, energy_scale(&job->how, plane, scale));
        }
    if (loss >= NARROW_LOSS)
        return false;
    const bool flat = loss == 0 && sums_are_alike(tile);
    for (int i = 0; i < TILE_AREA; i++)
        tile[i] *= scale;
    dcti_reference_forward_tile(SIZE_16, tile);
    for (int i = 0; i < TILE_AREA; i++) {
        const int u = i % TILE, v = i / TILE;
        tile[i] *= job->weights[plane][NARROW_SIZE][u * TILE + v];
        if (outgrows_narrow(u, v, tile[i]))
            return false;
        tile[i] = is_kept_narrow(u, v) ? tile[i] : 0;
    }
    *head =
        narrow_head(tile[0], job->header.step, rise, choose_levels(job, WHOLE, tile, pairs), flat);
    return true;
}

/* The one or three units of a tile, each `apart` after the one before, with their pairs from `used`
 * on. Returns where those end. */
static uint32_t transform_tile(const frame_job *job, const unit_list *units, int p, int column,
                               int row, int unit, int apart, uint32_t used) {
    float samples[TILE_AREA], luma[TILE_AREA];

    for (int k = 0; k < joint_planes(&job->grid->shape, p); k++) {
        unit_head *head = &units->heads[unit + k * apart];
        uint32_t *pairs = units->pairs + used;
        units->first[unit + k * apart] = used;
        dcti_reference_load_tile(job, p + k, column, row, samples);
        if (k == 0 || !job->how.narrows ||
            !analyse_narrow(job, k, column, row, samples, pairs, head)) {
            const int8_t slope = has_slope(&job->header, p + k)
                                     ? take_slope(job, k, &units->heads[unit], luma, samples)
                                     : 0;
            *head = analyse_lossy(job, p + k, column, row, samples, pairs);
            head->slope = slope;
        }
        if (job->how.slopes && p + k == 0) {
            dcti_reference_synthesise(job, 0, head, pairs, 0, luma);
            finish_tile(luma, TILE, in_fields(head->mode), 0, false);
        }
        used += head->pairs;
    }
    return used;
}

/* What code_directly() takes. */
static void load_directly(const frame_job *job, int p, int column, int row, float *samples) {
    if (joint_planes(&job->grid->shape, p) == 1) {
        dcti_reference_load_tile(job, p, column, row, samples);
        return;
    }
    frame_job channels = *job;
    channels.input.model = MODEL_DIRECT;
    for (int k = 0; k < 3; k++)
        dcti_reference_load_tile(&channels, direct_channel(k), column, row,
                                 samples + k * TILE_AREA);
}

void dcti_reference_analyse(const frame_job *job, int slice, const unit_list *units) {
    uint32_t used = 0;
    for (int p = 0, done = 0, joint; p < job->grid->planes; p += joint) {
        const plane_grid *plane = &job->grid->plane[p];
        const span rows = slice_tile_rows(plane, job->header.slice_rows, slice);
        const int apart = span_length(rows) * plane->columns;
        const bool drawn = is_drawn(job, p, slice);
        joint = joint_planes(&job->grid->shape, p);
        for (int tile = rows.begin * plane->columns; tile < rows.end * plane->columns; tile++) {
            const int column = tile % plane->columns, row = tile / plane->columns;
            const int unit = unit_at(job, slice, p, column, row);
            const uint32_t start = used;
            if (!is_analysed(job, p, column, row))
                continue;
            if (!is_lossless(&job->header, p))
                used = transform_tile(job, units, p, column, row, unit, apart, used);
            if (needs_trial(job, drawn, p, column, row, units->heads + unit, apart)) {
                float samples[3 * TILE_AREA];
                load_directly(job, p, column, row, samples);
                used = dcti_reference_code_directly(job, units, p, unit, apart, start, samples);
            }
            watch_pairs(units, done += joint, used);
        }
    }
}
