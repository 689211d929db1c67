/* From a unit to a tile of samples. Rows of coefficients that are all zero are not transformed. */
#include "cpu/vector/passes.h"

#include "core/lossless.h"
#include "cpu/vector/vector.h"

/* Puts the pairs' coefficients in their places. Returns a bit for each row that has one. */
SHARED uint32_t place_pairs(const frame_job *job, int plane, const unit_head *head,
                            const uint32_t *pairs, int shift, float *restrict coefficients) {
    const frame_header *header = &job->header;
    const float step = unit_step(header->step, head->offset);
    float steps[BANDS], norms[4][4];
    IN_PARALLEL
    for (int band = 0; band < BANDS; band++)
        steps[band] = step * band_weight(header, plane, band);
    const uint16_t *scans[4];
    int sizes[4];
    for (int q = 0; q < 4; q++) {
        sizes[q] = quarter_size(partition_of(head->mode), q);
        scans[q] = job->rules->scan[scan_of(head->mode)][sizes[q]];
        UNROLL
        for (int zeros = 0; zeros < 3; zeros++)
            norms[q][zeros] = inverse_norm(sizes[q], zeros);
    }

    const int count = head->pairs;
    ALIGNED float levels[TILE_AREA];
    for (int at = 0; at < count; at += LANES)
        FOR_LANES (i)
            levels[at + i] = biased_level(header, pairs[at + i]);
    uint32_t rows = 0;
    for (int i = 0; i < count; i++) {
        const size_t position = pair_position(pairs[i]), q = position / (TILE_AREA / 4);
        const uint32_t entry = scans[q][position];
        const int x = shift ? shrink_coordinate(scan_x(entry), sizes[q], shift) : scan_x(entry);
        const int y = shift ? shrink_coordinate(scan_y(entry), sizes[q], shift) : scan_y(entry);
        if (x < 0 || y < 0)
            continue;
        coefficients[x * TILE + y] =
            levels[i] * steps[scan_band(entry)] * norms[q][scan_zeros(entry)];
        rows |= 1U << y;
    }
    return rows;
}

/* Turns the unit's DC and its details into the blocks' DCs, on a copy of the cells' corners. That
 * is a tile at the scale of one sample a cell. Returns a bit for each row that has a DC. */
static uint32_t place_dcs(int partition, int shift, float *coefficients) {
    enum {
        SHIFT = 3,
        SIDE = TILE >> SHIFT
    };
    const int cell = CELL >> shift;
    float corners[SIDE * SIDE];
    if (partition == WHOLE) {
        spread_dc(coefficients, TILE, shift, WHOLE, 0);
        return 1;
    }
    UNROLL
    for (int i = 0; i < SIDE * SIDE; i++)
        corners[i] = coefficients[(i % SIDE * TILE + i / SIDE) * cell];
    haar(corners, SIDE, SIDE / 2);
    uint32_t rows = 0;
    UNROLL
    for (int q = 0; q < 4; q++) {
        spread_dc(corners, SIDE, SHIFT, partition, q);
        rows |= (1U | (uint32_t)(quarter_size(partition, q) == SIZE_8) << cell) << q / 2 * 2 * cell;
    }
    UNROLL
    for (int i = 0; i < SIDE * SIDE; i++)
        coefficients[(i % SIDE * TILE + i / SIDE) * cell] = corners[i];
    return rows;
}

/* inverse_block() for any side. */
SHARED void inverse_any(int side, const float *in, bool transposes, float *out) {
    if (side == 32)
        inverse_block(32, in, transposes, out);
    else if (side == 16)
        inverse_block(16, in, transposes, out);
    else if (side == 8)
        inverse_block(8, in, transposes, out);
    else if (side == 4)
        inverse_block(4, in, transposes, out);
    else if (side == 2)
        inverse_block(2, in, transposes, out);
    else
        inverse_block(1, in, transposes, out);
}

/* A vector takes the lines of one half of the tile only, since the halves' blocks may differ. At a
 * small scale its spare lanes give rubbish, which the next vector overwrites or which falls outside
 * the samples. */
SHARED void inverse_tile(int partition, int shift, uint32_t rows, const float *coefficients,
                         float *tile) {
    const int length = TILE >> shift, lines = min_int(LANES, length / 2);
    ALIGNED float between[TILE_AREA];
    for (int y = 0; y < length; y += lines) {
        if (shift == 0 && low_bits(rows >> y, LANES) == 0) {
            clear_vectors(between + y * TILE, LANES * TILE * sizeof(float));
            continue;
        }
        for (int x = 0, side; x < length; x += side) {
            side = side_of(quarter_size(partition, quarter_at(x << shift, y << shift))) >> shift;
            inverse_any(side, coefficients + x * TILE + y, true, between + y * TILE + x);
        }
    }
    for (int x = 0; x < length; x += lines)
        for (int y = 0, side; y < length; y += side) {
            side = side_of(quarter_size(partition, quarter_at(x << shift, y << shift))) >> shift;
            inverse_any(side, between + y * TILE + x, false, tile + y * TILE + x);
        }
}

SHARED void synthesise_lossy(const frame_job *job, int plane, const unit_head *head,
                             const uint32_t *pairs, int shift, float *tile) {
    const int partition = partition_of(head->mode);
    ALIGNED float coefficients[TILE_AREA];
    for (int x = 0; x < TILE >> shift; x += 4)
        clear_vectors(coefficients + x * TILE, 4 * TILE * sizeof(float));
    coefficients[0] = dequantise_dc(&job->header, plane, head->dc);
    uint32_t rows = place_pairs(job, plane, head, pairs, shift, coefficients);
    rows |= place_dcs(partition, shift, coefficients);
    inverse_tile(partition, shift, rows, coefficients, tile);
}

void dcti_vector_synthesise(const frame_job *job, int plane, const unit_head *head,
                            const uint32_t *pairs, int shift, float *tile) {
    if (is_lossless(&job->header, plane))
        dcti_reference_synthesise(job, plane, head, pairs, shift, tile);
    else if (shift == 0)
        synthesise_lossy(job, plane, head, pairs, 0, tile);
    else
        synthesise_lossy(job, plane, head, pairs, shift, tile);
}
