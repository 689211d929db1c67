/* The reference: from units to samples. */
#include "cpu/reference/reference.h"

/* Rows first, and then columns. */
void dcti_reference_inverse_tile(int partition, int shift, float *tile) {
    const int side = TILE >> shift;
    for (int y = 0; y < side; y++) {
        const int left = quarter_at(0, y << shift);
        inverse_line(shift, quarter_size(partition, left), quarter_size(partition, left + 1),
                     tile + y * TILE);
    }
    for (int x = 0; x < side; x++) {
        const int top = quarter_at(x << shift, 0);
        float column[TILE] = {0};
        for (int y = 0; y < side; y++)
            column[y] = tile[y * TILE + x];
        inverse_line(shift, quarter_size(partition, top), quarter_size(partition, top + 2), column);
        for (int y = 0; y < side; y++)
            tile[y * TILE + x] = column[y];
    }
}

void dcti_reference_synthesise(const frame_job *job, int plane, const unit_head *head,
                               const uint32_t *pairs, int shift, float *tile) {
    memset(tile, 0, TILE_AREA * sizeof *tile);
    const frame_header *header = &job->header;
    const int partition = partition_of(head->mode);
    tile[0] = dequantise_dc(header, plane, head->dc);
    for (int i = 0; i < head->pairs; i++) {
        const uint32_t position = pair_position(pairs[i]),
                       entry = entry_at(job, head->mode, position);
        const int size = cell_size(partition, (int)position / CELL_AREA);
        const int x = shrink_coordinate(scan_x(entry), size, shift),
                  y = shrink_coordinate(scan_y(entry), size, shift);
        const float step = band_step(header, plane, head->offset, scan_band(entry));
        if (x >= 0 && y >= 0)
            tile[y * TILE + x] = dequantise((float)pair_level(pairs[i]), step,
                                            inverse_norm(size, scan_zeros(entry)));
    }
    if (partition != WHOLE)
        haar(tile, TILE, 16 >> shift);
    for (int quarter = 0; quarter < 4; quarter++)
        spread_dc(tile, TILE, shift, partition, quarter);
    dcti_reference_inverse_tile(partition, shift, tile);
}
