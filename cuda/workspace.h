/* Device memory between the stages: what it holds, and where.
 *
 * Each frame of a batch has a stretch of its own, all laid out alike. The units of a frame are
 * numbered plane by plane, and each has TILE_AREA words for its pairs. */
#ifndef DCTILE_CUDA_WORKSPACE_H
#define DCTILE_CUDA_WORKSPACE_H

#include "core/tables.h"
#include "plan.h"

/* The token stages give a thread block to a group: up to 16 consecutive units of one plane in one
 * slice, a thread for each cell. */
enum {
    GROUP_UNITS = 16,
    GROUP_THREADS = GROUP_UNITS * CELLS
};

typedef struct group {
    int plane;
    int first_unit, units; /* in the frame */
    int unit_in_slice;
    int previous_unit; /* in the slice's order, or -1 */
    bool ends_plane;
} group;

SHARED int slice_groups(const frame_grid *grid, int slice_rows, int slice) {
    int groups = 0;
    for (int p = 0; p < grid->planes; p++)
        groups +=
            (slice_plane_units(&grid->plane[p], slice_rows, slice) + GROUP_UNITS - 1) / GROUP_UNITS;
    return groups;
}

/* Group `index` of a slice. Past the last, it has no units. */
SHARED group find_group(const frame_grid *grid, int slice_rows, int slice, int index) {
    group found = {0, 0, 0, 0, -1, false};
    for (; found.plane < grid->planes; found.plane++) {
        const plane_grid *plane = &grid->plane[found.plane];
        const span rows = slice_tile_rows(plane, slice_rows, slice);
        const int first = plane->first_unit + rows.begin * plane->columns;
        const int units = (rows.end - rows.begin) * plane->columns, skipped = index * GROUP_UNITS;
        if (skipped < units) {
            found.first_unit = first + skipped;
            found.units = min_int(units - skipped, GROUP_UNITS);
            found.unit_in_slice += skipped;
            found.ends_plane = skipped + GROUP_UNITS >= units;
            found.previous_unit = skipped ? found.first_unit - 1 : found.previous_unit;
            break;
        }
        index -= (units + GROUP_UNITS - 1) / GROUP_UNITS;
        found.unit_in_slice += units;
        found.previous_unit = first + units - 1;
    }
    return found;
}

/* The most groups in a slice: rounding up adds one to each plane. */
enum {
    MAX_GROUPS = MAX_PLANES * (MAX_SLICE_PIXELS / TILE_AREA / GROUP_UNITS + 1)
};

/* ---- What the stages leave for each other ---- */

typedef struct frame_state {
    /* For the stages that decode. They idle unless the status is DCTILE_OK. */
    int32_t status;
    frame_header header;
    colour_matrix matrix;
    span slices;      /* those that the view needs */
    int damaged;      /* some slice is */
    uint32_t groups;  /* in a full slice */
    uint32_t tickets; /* groups claimed so far */
    unsigned long long error;
    rate_state rate;
} frame_state;

/* Decoding: the blocks that inflate a slice's streams, and those that check its CRC. */
enum {
    CRC_PARTS = 2,
    SLICE_JOBS = STREAMS + CRC_PARTS
};

typedef struct slice_state {
    section sections[SECTIONS];
    /* Decoding: where each stream's symbols go. Encoding: where its packed bytes wait. In units of
     * 16 bytes, from the start of the frame's workspace. */
    uint32_t places[STREAMS];

    /* Encoding. */
    uint32_t bytes;
    uint32_t crc;      /* the sum of the parts so far */
    uint32_t finished; /* blocks that have written their part */
    uint32_t taken;    /* of the room for packed bytes, in units of 16 */

    /* Decoding. */
    const uint8_t *data;
    int32_t status;              /* from the directory */
    uint32_t faults[SLICE_JOBS]; /* nonzero for a wrong stream; and the shares of the CRC */
} slice_state;

/* Encoding: what one group adds to one section. */
typedef struct piece {
    uint32_t place;  /* as in slice_state */
    uint32_t length; /* in symbols, or in bits */
    uint32_t start;  /* of raw bits, in their section */
} piece;

/* Decoding: the sums that a group passes to those after it, each with its top bit set once written.
 */
enum {
    GROUP_SUMS = TOKEN_STREAMS + 1
};

/* Encoding: room for a group's pieces other than its tokens and their raw bits, and for alignment.
 */
enum {
    GROUP_EXTRA_BYTES = 1024
};

/* Offsets of the arrays within a frame's stretch. */
typedef struct workspace {
    uint8_t *base;
    size_t stride;
    size_t slices;  /* slice_state for each slice; a frame_state comes before them */
    size_t damage;  /* int32_t for each slice */
    size_t heads;   /* unit_head for each unit */
    size_t pairs;   /* also a group's raw bits when encoding, and a unit's samples when filtering */
    size_t symbols; /* also the chroma surface, which is needed only once they are spent */
    size_t sums;    /* decoding: GROUP_SUMS words for each group of each slice */
    /* Decoding: a word for every 16 symbols. At the start of a chunk it is the weight of the stream
     * so far, and elsewhere that of the chunk so far. */
    size_t weights;
    size_t cells;                 /* encoding: for each unit, a byte for the pairs in each cell */
    size_t pieces;                /* encoding: by slice, section and group */
    size_t packed, packed_stride; /* encoding: the streams of each slice */
} workspace;

SHARED uint8_t *frame_space(const workspace *space, int frame) {
    return space->base + (size_t)frame * space->stride;
}

SHARED frame_state *state_of(const workspace *space, int frame) {
    return (frame_state *)frame_space(space, frame);
}

SHARED slice_state *slices_of(const workspace *space, int frame) {
    return (slice_state *)(frame_space(space, frame) + space->slices);
}

SHARED int32_t *damage_of(const workspace *space, int frame) {
    return (int32_t *)(frame_space(space, frame) + space->damage);
}

SHARED unit_head *heads_of(const workspace *space, int frame) {
    return (unit_head *)(frame_space(space, frame) + space->heads);
}

SHARED uint32_t *pairs_of(const workspace *space, int frame, int unit) {
    return (uint32_t *)(frame_space(space, frame) + space->pairs) + (size_t)unit * TILE_AREA;
}

SHARED uint32_t *group_sums_of(const workspace *space, int frame, int groups, int slice) {
    return (uint32_t *)(frame_space(space, frame) + space->sums) + slice * groups * GROUP_SUMS;
}

SHARED uint32_t *weights_at(const workspace *space, int frame, uint32_t place) {
    return (uint32_t *)(frame_space(space, frame) + space->weights) + (place - space->symbols / 16);
}

SHARED uint8_t *at_place(const workspace *space, int frame, uint32_t place) {
    return frame_space(space, frame) + (size_t)place * 16;
}

/* Decoding: the room for the symbols of a slice. Each stream is padded to 16 bytes. */
SHARED size_t symbol_room(int units) {
    return round_up((size_t)units * MAX_UNIT_SYMBOLS, 16) + STREAMS * 16;
}

/* Encoding: the room for a stream while it is packed. It ends with two bytes for each chunk. */
SHARED size_t packing_room(size_t symbols) {
    return round_up(stream_bound(symbols) + 2 * (symbols >> MIN_INDEX_SHIFT) + 32, 16);
}

/* Encoding: what a set-up leaves on the device for all frames. The header's bytes follow it. */
typedef struct __attribute__((aligned(16))) encoder_constants {
    /* forward_weight() of (4 i + k, v) is at [plane][size][i][v][k], so a warp reads whole lines.
     */
    float weights[MAX_PLANES][SIZES][TILE / 4][TILE][4];
    rate_goal goal;
} encoder_constants;

SHARED size_t encoder_constants_bytes(const encode_plan *plan) {
    return round_up(sizeof(encoder_constants) + plan->header.header_size, 128);
}

#ifndef __cplusplus
/* Lay out a frame's stretch, leaving the base NULL. */
workspace dcti_encode_workspace(const encode_plan *plan);
workspace dcti_decode_workspace(const frame_grid *grid);
#endif

#endif
