/* From a unit to a tile of samples. A strip of rows whose coefficients are all zero is not
 * transformed. */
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
    const destination *table = (const destination *)job->lookup->destination[scan_of(head->mode)];
    const uint32_t sizes = quarter_sizes(partition);

    /* What vectors can do is done first, and leaves little to do for one pair at a time. */
    const size_t count = head->pairs;
    ALIGNED float levels[TILE_AREA];
    ALIGNED uint32_t entries[TILE_AREA];
    for (size_t at = 0; at < count; at += LANES)
        FOR_LANES (i) {
            const uint32_t position = pair_position(pairs[at + i]);
            levels[at + i] = (float)pair_level(pairs[at + i]);
            entries[at + i] = size_at(sizes, position) * TILE_AREA + position;
        }
    uint8_t strips = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const destination *to = table + entries[i];
        const float coefficient = dequantise(levels[i], steps[to->band], to->norm);
        if (shift == 0) {
            coefficients[to->place] = coefficient;
            strips |= to->strip;
            continue;
        }
        const int size = (int)(entries[i] / TILE_AREA);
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
        strips |= (quarter_size(partition, q) == SIZE_8 ? 1U | 1U << CELL / THIN_ROWS : 1U)
                  << q / 2 * (TILE / 2 / THIN_ROWS);
    }
    UNROLL
    for (int i = 0; i < SIDE * SIDE; i++)
        coefficients[(i % SIDE * TILE + i / SIDE) * cell] = corners[i];
    return strips;
}

/* inverse_blocks() for any side, and at full scale for a stretch of them. Returns its length. */
SHARED int inverse_any(int size, int shift, const float *in, bool transposes, float *out) {
    const int side = side_of(size) >> shift;
    if (side == 32)
        inverse_blocks(32, 32, in, transposes, out);
    else if (side == 16)
        inverse_blocks(16, 16, in, transposes, out);
    else if (shift == 0)
        inverse_blocks(8, stretch_of(SIZE_8), in, transposes, out);
    else if (side == 8)
        inverse_blocks(8, 8, in, transposes, out);
    else if (side == 4)
        inverse_blocks(4, 4, in, transposes, out);
    else if (side == 2)
        inverse_blocks(2, 2, in, transposes, out);
    else
        inverse_blocks(1, 1, in, transposes, out);
    return shift == 0 ? stretch_of(size) : side;
}

/* A vector takes the lines of one half of the tile only, since the halves' blocks may differ. At a
 * small scale its spare lanes give rubbish, which the next vector overwrites or which falls outside
 * the samples. */
SHARED void inverse_tile(int partition, int shift, uint32_t strips, const float *coefficients,
                         float *tile) {
    const int length = TILE >> shift, lines = min_int(LANES, length / 2);
    ALIGNED float between[TILE_AREA];
    for (int y = 0; y < length; y += lines) {
        if (shift == 0 && !low_bits(strips >> y / THIN_ROWS, LANES / THIN_ROWS)) {
            clear_vectors(between + y * TILE, LANES * TILE * sizeof(float));
            continue;
        }
        for (int x = 0; x < length;)
            x += inverse_any(quarter_size(partition, quarter_at(x << shift, y << shift)), shift,
                             coefficients + x * TILE + y, true, between + y * TILE + x);
    }
    for (int x = 0; x < length; x += lines)
        for (int y = 0; y < length;)
            y += inverse_any(quarter_size(partition, quarter_at(x << shift, y << shift)), shift,
                             between + y * TILE + x, false, tile + y * TILE + x);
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
