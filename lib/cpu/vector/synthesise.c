/* From a unit to a tile of samples. A strip is a row of cells, and one whose coefficients are all
 * zero is not transformed. */
#include "cpu/vector/passes.h"

#include "cpu/vector/vector.h"

/* Puts the pairs' coefficients in their places. At full scale, returns the strips that have one. */
SHARED uint32_t place_pairs(const frame_job *job, int plane, const unit_head *head,
                            const uint32_t *pairs, int shift, float *restrict coefficients) {
    const int partition = partition_of(head->mode);
    float steps[BANDS];
    IN_PARALLEL
    for (int band = 0; band < BANDS; band++)
        steps[band] = band_step(&job->header, plane, head->offset, band);
    const destination *by_quarter[4];
    for (int q = 0; q < 4; q++)
        by_quarter[q] = job->lookup->destination[scan_of(head->mode)][quarter_size(partition, q)];

    const size_t count = head->pairs;
    ALIGNED float levels[TILE_AREA];
    for (size_t at = 0; at < count; at += LANES)
        FOR_LANES (i)
            levels[at + i] = (float)pair_level(pairs[at + i]);
    uint8_t strips = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t position = pair_position(pairs[i]), q = position / QUARTER_AREA;
        const destination *to = by_quarter[q] + position;
        const float coefficient = dequantise(levels[i], steps[to->band], to->norm);
        if (shift == 0) {
            coefficients[to->place] = coefficient;
            strips |= to->strip;
            continue;
        }
        const int size = quarter_size(partition, (int)q);
        const int x = shrink_coordinate(to->place / TILE, size, shift);
        const int y = shrink_coordinate(to->place % TILE, size, shift);
        if (x >= 0 && y >= 0)
            coefficients[x * TILE + y] = coefficient;
    }
    return strips;
}

/* Turns the unit's DC and its details into the blocks' DCs, on a copy of the cells' corners. That
 * is a tile at the scale of one sample a cell. Returns the strips that have a DC. */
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
    uint32_t strips = 0;
    UNROLL
    for (int q = 0; q < 4; q++) {
        spread_dc(corners, SIDE, SHIFT, partition, q);
        strips |= (quarter_size(partition, q) == SIZE_8 ? 3U : 1U) << q / 2 * 2;
    }
    UNROLL
    for (int i = 0; i < SIDE * SIDE; i++)
        coefficients[(i % SIDE * TILE + i / SIDE) * cell] = corners[i];
    return strips;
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
SHARED void inverse_tile(int partition, int shift, uint32_t strips, const float *coefficients,
                         float *tile) {
    const int length = TILE >> shift, lines = min_int(LANES, length / 2);
    ALIGNED float between[TILE_AREA];
    for (int y = 0; y < length; y += lines) {
        if (shift == 0 && !(strips >> y / CELL & 1)) {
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
    uint32_t strips = place_pairs(job, plane, head, pairs, shift, coefficients);
    strips |= place_dcs(partition, shift, coefficients);
    inverse_tile(partition, shift, strips, coefficients, tile);
}

void dcti_vector_synthesise(const frame_job *job, int plane, const unit_head *head,
                            const uint32_t *pairs, int shift, float *tile) {
    if (shift == 0)
        synthesise_lossy(job, plane, head, pairs, 0, tile);
    else
        synthesise_lossy(job, plane, head, pairs, shift, tile);
}
