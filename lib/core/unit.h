/* A unit between the transform and the tokens: its blocks, and the list of its non-zero levels.
 *
 * A unit is 16 cells of 8x8 samples in Z order, and a block covers 1, 4 or 16 of them. Positions 0
 * to 1023 run through the blocks in order and through each block along a scan, so a block that
 * begins at cell c begins at position 64 c. Position 0 is the unit's DC, which is kept apart.
 *
 * A direct unit has no transform. Its positions run along the rows, so each of its quarters is a
 * strip of eight rows. core/direct.h says what its levels mean. */
#ifndef DCTILE_CORE_UNIT_H
#define DCTILE_CORE_UNIT_H

#include "format/header.h"

enum {
    CELL = 8,
    CELL_AREA = CELL * CELL,
    CELLS = TILE_AREA / CELL_AREA,
    SIZE_8 = 0,
    SIZE_16 = 1,
    SIZE_32 = 2,
    SIZES = 3,
    /* Partition 0 is one block. Partition 1 + m is four quarters, where bit q of m splits quarter
     * q. */
    WHOLE = 0,
    QUARTERS = 1,
    ALL_CELLS = QUARTERS + 15,
    PARTITIONS = 17,
    DC_BITS = 22, /* DC levels and their differences wrap to so many bits, signed */
};

/* The way that a unit is coded. The first three are the DCT with each of its scans. */
enum {
    WAY_PREDICTED = 3,
    WAY_BOUNDED, /* likewise, with residuals in steps of 2 max_error + 1 */
    WAY_PALETTE,
    WAYS,
    RASTER = WAY_PREDICTED, /* the scan of the direct ways */
    SCANS,
    VERSION_1_MODES = PARTITIONS * WAY_PREDICTED,
    FIELD_MODES = PARTITIONS * WAYS, /* a mode has so much more if the unit's rows are in fields */
    MODES = 2 * FIELD_MODES,
};

/* A block of a direct unit has a style: a predictor in the low bits, and above them 1 more than the
 * stream of all its tokens. In style 0 the streams follow from the count, as with the DCT. */
enum {
    PREDICTOR_BITS = 3,
    PREDICTORS = 1 << PREDICTOR_BITS,
    STRIPS = 4,
    STRIP_ROWS = TILE / STRIPS,
};

typedef struct __attribute__((aligned(16))) unit_head {
    int32_t dc;
    uint16_t pairs;
    uint8_t mode;
    int8_t offset;   /* of the step, in 16ths of an octave */
    uint32_t styles; /* a byte for each quarter in which a block begins */
    uint8_t detail;  /* of a direct unit */
    int8_t slope;    /* in place of the offset: see core/slopes.h */
    uint8_t changes; /* not coded: what the encoder found for looks_drawn() */
} unit_head;

SHARED int make_mode(int partition, int way, bool fields) {
    return partition + PARTITIONS * way + (fields ? FIELD_MODES : 0);
}
SHARED bool in_fields(int mode) {
    return mode >= FIELD_MODES;
}
SHARED int partition_of(int mode) {
    return mode % PARTITIONS;
}
SHARED int way_of(int mode) {
    return mode / PARTITIONS - (in_fields(mode) ? WAYS : 0);
}
SHARED bool is_direct(int mode) {
    return way_of(mode) >= WAY_PREDICTED;
}
SHARED int scan_of(int mode) {
    return min_int(way_of(mode), RASTER);
}
SHARED uint32_t style_at(uint32_t styles, int quarter) {
    return styles >> 8 * quarter & 0xFF;
}

/* Lossless units of version 1 have none either. */
SHARED bool has_transform(const frame_header *header, int plane, int mode) {
    return !is_direct(mode) && !is_lossless(header, plane);
}

/* The three units of a tile of RGB are decoded together if they are direct. */
SHARED int joint_planes(const dctile_shape *shape, int plane) {
    return shape->sampling == DCTILE_SAMPLING_RGB && plane < 3 ? 3 : 1;
}

/* Of a mode below MODES. `first` is the mode of the tile's first joint unit, or this one's. */
SHARED bool valid_mode(const frame_header *header, int plane, int mode, int first) {
    if (header->version == 1)
        return mode < VERSION_1_MODES;
    if (!is_direct(mode))
        return !is_direct(first) && !is_lossless(header, plane);
    return partition_of(mode) <= QUARTERS && mode / PARTITIONS == first / PARTITIONS &&
           (way_of(mode) != WAY_PALETTE || joint_planes(&header->shape, plane) == 3);
}

/* Where a row lies in a tile in fields: the even rows from the top down, and the odd rows from the
 * bottom up. The two halves then meet where they are alike. */
SHARED int row_in_fields(int y) {
    return y % 2 ? TILE - 1 - y / 2 : y / 2;
}

SHARED int side_of(int size) {
    return CELL << size;
}
SHARED int cells_of(int size) {
    return 1 << 2 * size;
}

SHARED int quarter_size(int partition, int quarter) {
    return partition == WHOLE ? SIZE_32 : (partition - QUARTERS) >> quarter & 1 ? SIZE_8 : SIZE_16;
}

/* That of each quarter, in two bits. */
SHARED uint32_t quarter_sizes(int partition) {
    const uint32_t split = (uint32_t)(partition - QUARTERS);
    const uint32_t spread = (split & 1) | (split & 2) << 1 | (split & 4) << 2 | (split & 8) << 3;
    return partition == WHOLE ? 0x55 * SIZE_32 : 0x55 * SIZE_16 - spread;
}

/* That of the block which has a position. `sizes` is from quarter_sizes(). */
SHARED uint32_t size_at(uint32_t sizes, uint32_t position) {
    return sizes >> position / (TILE_AREA / 4) * 2 & 3;
}

SHARED int uniform_partition(int size) {
    return size == SIZE_32 ? WHOLE : size == SIZE_16 ? QUARTERS : ALL_CELLS;
}

SHARED int cell_size(int partition, int cell) {
    return quarter_size(partition, cell / 4);
}
SHARED int quarter_at(int x, int y) {
    return y / 16 * 2 + x / 16;
}
SHARED int cell_x(int cell) {
    return (cell & 1) * 8 + (cell & 4) * 4;
}
SHARED int cell_y(int cell) {
    return (cell & 2) * 4 + (cell & 8) * 2;
}

/* The positions that the block at a cell can list. */
SHARED span block_positions(int cell, int size) {
    return make_span(max_int(cell * CELL_AREA, 1), (cell + cells_of(size)) * CELL_AREA);
}

SHARED int32_t wrap_dc(uint32_t value) {
    const uint32_t sign = 1U << (DC_BITS - 1);
    return (int32_t)(low_bits(value, DC_BITS) ^ sign) - (int32_t)sign;
}

/* A pair is a position, a magnitude of 1 to 2^21 and a sign, in one word that sorts by position. */
SHARED uint32_t make_pair(uint32_t position, uint32_t magnitude, uint32_t negative) {
    return position << 22 | (magnitude - 1) << 1 | negative;
}
SHARED uint32_t pair_position(uint32_t pair) {
    return pair >> 22;
}
SHARED uint32_t pair_magnitude(uint32_t pair) {
    return low_bits(pair >> 1, 21) + 1;
}
SHARED uint32_t pair_negative(uint32_t pair) {
    return pair & 1;
}

SHARED int pair_level(uint32_t pair) {
    return pair_negative(pair) ? -(int)pair_magnitude(pair) : (int)pair_magnitude(pair);
}

/* What a position means, as an entry of tables.scan: its place in the tile, and for its frequency
 * (u, v) the band and how many of u and v are 0. */
SHARED uint16_t scan_entry(int x, int y, int band, int zeros) {
    return (uint16_t)(x | y << 5 | band << 10 | zeros << 14);
}
SHARED int scan_x(uint32_t entry) {
    return (int)(entry & 31);
}
SHARED int scan_y(uint32_t entry) {
    return (int)(entry >> 5 & 31);
}
SHARED int scan_band(uint32_t entry) {
    return (int)(entry >> 10 & 15);
}
SHARED int scan_zeros(uint32_t entry) {
    return (int)(entry >> 14);
}

#endif
