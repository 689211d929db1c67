/* Device memory between the stages: what it holds, and where.
 *
 * Each frame of a batch has a stretch of its own, laid out by its shape. The units of a frame are
 * numbered plane by plane. */
#ifndef DCTILE_CUDA_SHARED_WORKSPACE_H
#define DCTILE_CUDA_SHARED_WORKSPACE_H

#include "core/tables.h"
#include "plan/encode_plan.h"

/* A thread block places the tokens of a group: consecutive units of one slice. */
enum {
    GROUP_SHIFT = 5,
    GROUP_UNITS = 1 << GROUP_SHIFT,
    FIRST_GROUP_SHIFT = 3,
};

SHARED int located_groups(const frame_grid *grid, int slice_rows) {
    return (slice_units(grid, slice_rows, 0) + GROUP_UNITS - 1) / GROUP_UNITS;
}

/* The encoder's block also writes the tokens. Its group keeps to one plane, and has 2^shift units:
 * fewer where they usually have more tokens. */
SHARED int group_shift(const frame_grid *grid, int plane) {
    return plane == 0 ? FIRST_GROUP_SHIFT : GROUP_SHIFT - grid->plane[plane].shift_x;
}

typedef struct group {
    int plane;
    int first_unit, units; /* in the frame */
    int unit_in_slice;
    int previous_unit; /* in the slice's order, or -1 */
} group;

SHARED int slice_groups(const frame_grid *grid, int slice_rows, int slice) {
    int groups = 0;
    for (int p = 0; p < grid->planes; p++)
        groups +=
            shift_up(slice_plane_units(&grid->plane[p], slice_rows, slice), group_shift(grid, p));
    return groups;
}

/* Group `index` of a slice. Past the last, it has no units. */
SHARED group find_group(const frame_grid *grid, int slice_rows, int slice, int index) {
    group found = {0, 0, 0, 0, -1};
    for (; found.plane < grid->planes; found.plane++) {
        const plane_grid *plane = &grid->plane[found.plane];
        const span rows = slice_tile_rows(plane, slice_rows, slice);
        const int first = plane->first_unit + rows.begin * plane->columns;
        const int shift = group_shift(grid, found.plane);
        const int units = (rows.end - rows.begin) * plane->columns, skipped = index << shift;
        if (skipped < units) {
            found.first_unit = first + skipped;
            found.units = min_int(units - skipped, 1 << shift);
            found.unit_in_slice += skipped;
            found.previous_unit = skipped ? found.first_unit - 1 : found.previous_unit;
            break;
        }
        index -= shift_up(units, shift);
        found.unit_in_slice += units;
        found.previous_unit = first + units - 1;
    }
    return found;
}

/* The most groups in a slice. */
enum {
    MAX_GROUPS = (MAX_SLICE_PIXELS / TILE_AREA >> FIRST_GROUP_SHIFT) +
                 (MAX_PLANES - 1) * MAX_SLICE_PIXELS / TILE_AREA / GROUP_UNITS
};

/* ---- What the stages leave for each other ---- */

/* The bits of a frame's `traits`, which are what synthesise would otherwise ask of the header. */
enum {
    TRAIT_FILTERED = 1, /* of the first plane; plane p has this << p */
    TRAIT_SLOPES = TRAIT_FILTERED << MAX_PLANES,
    TRAIT_LIFTED = TRAIT_SLOPES << 1,
};

typedef struct frame_state {
    /* For the stages that decode. They idle unless the status is DCTILE_OK. */
    int32_t status;
    int damaged; /* a stage before synthesise has found a damaged slice */
    uint32_t traits;
    float weights[MAX_PLANES][BANDS]; /* band_weight() */
    frame_header header;
    colour_matrix matrix;

    span slices;           /* those that the view needs */
    int wrong_runs;        /* a slice was found damaged while the tiles were being decoded */
    uint32_t groups;       /* in a full slice */
    uint32_t tickets;      /* groups claimed so far */
    uint32_t leftovers[2]; /* see leftover_count() */
    frame_error error;
    frame_guess guess; /* of the probe under way */
    rate_state rate;
} frame_state;

/* A share of the two sums of an Adler-32, each true modulo ADLER_MODULUS. */
typedef struct adler_sums {
    uint32_t sum, weighted;
} adler_sums;

/* Encoding: what a block that packs a part of a stream tells the blocks of the later parts. */
typedef struct packed_part {
    uint32_t bits;     /* published before it writes them */
    uint32_t finished; /* published after the rest */
    uint32_t last_word;
    adler_sums adler;
} packed_part;

enum {
    RUN = 16, /* the symbols that a thread packs or unpacks at a time */
    MAX_PACKING_JOBS = 48
};

/* A place is an offset into a frame's workspace, divided by PLACE_BYTES. Everything that has one is
 * padded to that, and so 32 bits reach 64 GiB. */
enum {
    PLACE_BYTES = 16
};

/* Encoding. Each pass begins with zeros. */
typedef struct __attribute__((aligned(16))) slice_state {
    uint32_t lengths[MAX_SECTIONS], runs[MAX_STREAMS]; /* of all pieces */
    __attribute__((aligned(16))) uint32_t histograms[MAX_STREAMS][256];
    packed_part parts[MAX_PACKING_JOBS];
    section sections[MAX_SECTIONS];
    uint32_t places[MAX_STREAMS]; /* of the packed bytes */
    uint32_t bytes;
    uint32_t crc; /* the sum of the parts so far */
    /* In the first slice, for the frame: the header's CRC without the slices' seals, and the blocks
     * that have added their parts. */
    uint32_t header_crc, finished;
    uint32_t tickets; /* parts of its streams that blocks have claimed */
} slice_state;

/* Decoding: the first jobs of a slice check its CRC, and the others inflate parts of its streams.
 * A warp has a lane for each, and one to spare. */
enum {
    CRC_PARTS = 4,
    MAX_JOBS = 31
};

typedef struct job_result {
    uint32_t fault;  /* a share of the CRC, or nonzero for a part that is wrong */
    uint32_t weight; /* of the part's symbols */
    adler_sums check;
} job_result;

typedef struct slice_contents {
    const uint8_t *data;
    int32_t status; /* from the directory */
    int32_t part_shift;
    section sections[MAX_SECTIONS];
    uint32_t places[MAX_STREAMS]; /* of the symbols */
    uint32_t first_jobs[MAX_STREAMS + 1];
    job_result jobs[MAX_JOBS];
} slice_contents;

/* Decoding: a unit's head as synthesise uses it. A thread of locate works this out for a tenth of
 * what it would cost a warp there. */
typedef struct __attribute__((aligned(16))) unit_digest {
    float dc, step;  /* dequantised, and its unit_step() */
    uint32_t form;   /* the partition, and the bits below */
    uint32_t counts; /* of its blocks that have tokens << 16 | of its quads: see unit_tokens */
} unit_digest;

enum {
    FORM_PARTITION = 0xFF,
    FORM_OTHER_SCAN = 1 << 8,
    FORM_FIELDS = 1 << 9,
    FORM_NO_TRANSFORM = 1 << 10,
};

/* Decoding: where a unit's tokens are. They are read in quads: up to four, all from one block. */
typedef struct __attribute__((aligned(16))) unit_tokens {
    const uint32_t *raw_words; /* of the slice */
    uint32_t first_bit;
    uint32_t place; /* of the slice's symbols, from which the maps count */
} unit_tokens;

typedef struct located_unit {
    unit_digest digest;
    unit_tokens tokens;
} located_unit;

/* Encoding: what one group adds to one section. */
typedef struct __attribute__((aligned(8))) piece {
    uint32_t place;
    uint32_t length; /* in symbols, or in bits */
} piece;

/* Decoding: the words in which a group passes its sums to those after it. */
enum {
    GROUP_SUMS = 4
};

/* Encoding: the room for the pieces of so many units in so many groups, but for the raw bits of
 * tokens. A cell's count takes up to 5 raw bits, and every piece is padded to 16 bytes. */
SHARED size_t piece_room(size_t units, size_t groups) {
    const size_t unit_bits = 8 * MAX_UNIT_SYMBOLS + 5 * CELLS + DC_BITS + DETAIL_BITS;
    return units * round_up(unit_bits, 128) / 8 + groups * MAX_SECTIONS * 16;
}

/* Encoding: the most blocks that share the survey of a frame. */
enum {
    MAX_SURVEYS = 1024
};

/* Decoding: what a unit has for the maps of its blocks, and for the samples at its edges. */
enum {
    UNIT_MAP_BYTES = 32 * CELLS,
    RIM_BYTES = sizeof(float) * 4 * FILTER_HALO * TILE,
};

/* Decoding: a frame in pinned memory. Its bytes are a copy in the room of the rims, if they fit. */
typedef struct fetched_frame {
    dctile_bytes bytes;
    uintptr_t way_back; /* from an address in those to the caller's */
} fetched_frame;

/* Offsets of the arrays within a frame's stretch. */
typedef struct workspace {
    uint8_t *base;
    size_t stride;
    size_t slices; /* slice_state or slice_contents for each slice, after one frame_state */
    size_t damage; /* int32_t for each slice */
    size_t heads;  /* unit_head for each unit; a decoder counts quads in place of pairs */
    size_t pairs;  /* encoding: TILE_AREA words for a unit's pairs, and then its group's raw bits */
    size_t maps; /* decoding. Later, with the rims, the pixels between two stages after the tiles */
    size_t rims; /* for the filter; an encoder measures before it packs streams there */
    size_t rims_saved; /* decoding: a byte for each unit */
    size_t leftovers;  /* the numbers in their list of tiles that are still to be filtered */
    size_t symbols;
    size_t surfaces; /* of a decode_plan; an encoder measures before it writes symbols there */
    size_t unpacked; /* encoding: the planes of a layout of words */
    size_t fetched;  /* decoding: a fetched_frame */
    size_t ends;     /* decoding: uint64_t for each slice, from resync */
    size_t tokens;   /* decoding: located_unit for each unit */
    size_t sums;     /* decoding: GROUP_SUMS words for each group of each slice */
    /* Decoding: a word for every 16 symbols. At the start of a chunk it is the weight of the part
     * so far, and elsewhere that of the chunk so far. */
    size_t weights;
    size_t surveys; /* encoding: a survey from each block */
    size_t drawn;   /* encoding: a byte for each slice's colour, and then one for each's alpha */
    size_t cells;   /* encoding: for each unit, a byte for the pairs in each cell */
    size_t pieces;  /* encoding: by slice, section and group */
    size_t packed, packed_stride; /* encoding: the streams of each slice */
} workspace;

SHARED uint8_t *frame_space(const workspace *space, int frame) {
    return space->base + (uint32_t)frame * space->stride;
}

SHARED frame_state *state_of(const workspace *space, int frame) {
    return (frame_state *)frame_space(space, frame);
}

SHARED slice_state *slices_of(const workspace *space, int frame) {
    return (slice_state *)(frame_space(space, frame) + space->slices);
}

SHARED slice_contents *contents_of(const workspace *space, int frame) {
    return (slice_contents *)(frame_space(space, frame) + space->slices);
}

SHARED located_unit *located_of(const workspace *space, int frame) {
    return (located_unit *)(frame_space(space, frame) + space->tokens);
}

SHARED int32_t *damage_of(const workspace *space, int frame) {
    return (int32_t *)(frame_space(space, frame) + space->damage);
}

SHARED fetched_frame *fetched_of(const workspace *space, int frame) {
    return (fetched_frame *)(frame_space(space, frame) + space->fetched);
}

SHARED uint64_t *ends_of(const workspace *space, int frame) {
    return (uint64_t *)(frame_space(space, frame) + space->ends);
}

SHARED survey *surveys_of(const workspace *space, int frame) {
    return (survey *)(frame_space(space, frame) + space->surveys);
}

/* Whether the tiles of a plane may be direct, by slice. */
SHARED volatile uint8_t *drawn_of(const workspace *space, int frame, const frame_header *header,
                                  int plane) {
    return frame_space(space, frame) + space->drawn +
           (plane == colour_plane_count(&header->shape) ? header->slices : 0);
}

SHARED unit_head *heads_of(const workspace *space, int frame) {
    return (unit_head *)(frame_space(space, frame) + space->heads);
}

SHARED uint32_t *pairs_of(const workspace *space, int frame, int unit) {
    return (uint32_t *)(frame_space(space, frame) + space->pairs) + (size_t)unit * TILE_AREA;
}

SHARED uint8_t *rims_saved_of(const workspace *space, int frame) {
    return frame_space(space, frame) + space->rims_saved;
}

SHARED int32_t *leftovers_of(const workspace *space, int frame) {
    return (int32_t *)(frame_space(space, frame) + space->leftovers);
}

SHARED uint32_t *group_sums_of(const workspace *space, int frame, int groups, int slice) {
    return (uint32_t *)(frame_space(space, frame) + space->sums) + slice * groups * GROUP_SUMS;
}

SHARED uint32_t *weights_at(const workspace *space, int frame, uint32_t place) {
    return (uint32_t *)(frame_space(space, frame) + space->weights) +
           (place - space->symbols / PLACE_BYTES);
}

SHARED uint8_t *at_place(const workspace *space, int frame, uint32_t place) {
    return frame_space(space, frame) + (size_t)place * PLACE_BYTES;
}

/* Decoding: the room for the symbols of a slice. Each stream is padded to 16 bytes. */
SHARED size_t symbol_room(int units) {
    return round_up((size_t)units * MAX_UNIT_SYMBOLS, 16) + MAX_STREAMS * 16;
}

/* Encoding: the room for a stream while it is packed. It ends with two bytes for each chunk. */
SHARED size_t packing_room(size_t symbols) {
    return round_up(stream_bound(symbols) + 2 * (symbols >> MIN_INDEX_SHIFT) + 32, 16);
}

/* Encoding: dcti_coefficient_weight() of (4 i + k, v) is at [plane][size][i][v][k], so a warp reads
 * whole lines. */
typedef struct __attribute__((aligned(16))) coefficient_weights {
    float at[MAX_PLANES][WEIGHED_SIZES][TILE / 4][TILE][4];
} coefficient_weights;

/* Encoding: what else the frames of a plan share on the device. The header's bytes follow it. */
typedef struct __attribute__((aligned(16))) encoder_constants {
    rate_goal goal;
} encoder_constants;

/* Of both, as a set-up leaves them before the frames' stretches. */
SHARED size_t encoder_constants_bytes(const encode_plan *plan) {
    return round_up(
        sizeof(coefficient_weights) + sizeof(encoder_constants) + plan->header.header_size, 128);
}

#ifndef __cplusplus
/* Lay out a frame's stretch, leaving the base NULL. */
workspace dcti_encode_workspace(const encode_plan *plan);
/* Its surfaces take so many bytes while the tiles are decoded, and so many more afterwards. */
workspace dcti_decode_workspace(const frame_grid *grid, size_t early_bytes, size_t later_bytes);

/* The same with room for any plan that does not resize. What such a plan has later is at most of
 * half the size, and fits where the tiles had their maps and rims. */
static inline workspace any_decode_workspace(const frame_grid *grid) {
    return dcti_decode_workspace(grid, dcti_most_surface_bytes(&grid->shape), 0);
}
#endif

#endif
