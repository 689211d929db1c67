/* Between the host code and the kernels: their arguments, and a function that enqueues each stage.
 *
 *   encode  [unpack] -> [survey] -> [begin] -> [ferry] -> [narrow] -> analyse -> direct
 *           -> write_tokens -> deflate -> [steer] -> assemble
 *   decode  [fetch] -> [resync] -> inflate -> locate -> synthesise -> filter -> [shrink]
 *           -> [convert] -> [resize] -> [ferry], with [check_runs] before or beside synthesise
 *
 * Stages meet only in the workspace. The last axis of every grid counts the frames of a batch, if
 * those are alike; merge.h is for others. */
#ifndef DCTILE_CUDA_SHARED_STAGES_H
#define DCTILE_CUDA_SHARED_STAGES_H

#include <cuda_runtime_api.h>

#include "core/predict.h"
#include "cuda/shared/crc.h"
#include "cuda/shared/merge.h"
#include "cuda/shared/workspace.h"
#include "plan/backend.h"

/* Whether the device can repeat a pass by itself: see cuda/host/loop.c. Some of the drivers that a
 * build with CUDA 12 runs on could not link the kernel for that. */
#if CUDART_VERSION >= 13000 && !defined DCTILE_EMULATED
#define HAS_LOOPS 1
#else
#define HAS_LOOPS 0
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum {
    NO_SUCH_SYMBOL = 255
}; /* as a weight */

/* Where a coefficient goes in a tile in shared memory, and what it is multiplied by. */
typedef struct __attribute__((aligned(8))) landing {
    uint32_t bytes; /* into an array of floats by band << 16 | into the tile */
    float norm;     /* 0 for one that a smaller scale leaves out */
} landing;

/* Landings come in sets by position, one for each size. There is such a set for each scan at each
 * scale, and at one more "scale" for units without a transform, whose norms are 1. */
enum {
    NO_TRANSFORM_SCALE = 4,
    LANDING_SCALES
};

SHARED uint32_t first_landing(int scale, int scan, int size) {
    /* Only units without a transform have the raster for a scan. */
    return (uint32_t)((scale * RASTER + scan) * SIZES + size) * TILE_AREA;
}

/* What a token means: token_entry(), in the form that takes the fewest instructions. */
typedef struct __attribute__((aligned(8))) token_meaning {
    uint32_t run;   /* the least run + 1 << 16 | its raw bits << 8 | all the token's raw bits */
    uint32_t level; /* LEVEL_FLOAT | the least magnitude less 1 << 1, as in a pair */
} token_meaning;

/* The bits of the float 2^22, in whose mantissa bit 1 is worth 1. */
enum {
    LEVEL_FLOAT = 0x4A800000
};

/* block_contexts() of lossy planes, by size and by the class of the count. */
typedef uint16_t context_table[SIZES][COUNT_CLASSES + 3];

typedef struct __attribute__((aligned(16))) device_tables {
    /* The byte of a tile in shared memory that position 256 q + 8 lane + k lies at, by
     * [scan][size][q][lane][k]. */
    uint16_t gather[RASTER][SIZES][4][32][8];
    /* The same for narrow colour, which has its two planes side by side: by [plane - 1][lane][k].
     * Frequencies that it lacks lie at the plane's DC. */
    uint16_t gather_narrow[2][32][NARROW_POSITIONS / 32];
    landing landings[(LANDING_SCALES * RASTER + 1) * SIZES * TILE_AREA];
    token_meaning meanings[256];
    /* code_class() of the values below TILE_AREA, as the class | its raw bits << 4. */
    uint8_t classes[TILE_AREA];
    /* What a symbol takes from another section: a mode's blocks, or a class's raw bits. */
    uint8_t weight[MAX_STREAMS][256];
    context_table contexts;
    crc_tables crc;
    tables rules;
} device_tables;

/* Where launches go. After the first error, further ones do nothing. */
typedef struct queue {
    cudaStream_t stream;
    cudaError_t error;
    bool loads_only; /* load the kernels' code, so that no later launch has to, and run nothing */
    bool overlaps;   /* a kernel may start while the one before it drains; loading finds that out */
    int processors;
    merger *merges; /* NULL, or what notes the launches of a frame among others that differ */
} queue;

typedef struct batch_args {
    workspace space;
    const device_tables *tables;
    frame_grid grid;
    int frames; /* that share the device */
} batch_args;

/* The most that a stage with encode_args or decode_args takes as its second argument. */
enum {
    MAX_DETAIL_BYTES = 320
};

enum {
    DEEP_RGB_BYTES = 6
};

/* How analyse reads a plane by whole words. That takes rows that begin on words, and a sample that
 * is a weighted sum of the bytes of one pixel, or of the three channels of a pixel of
 * DEEP_RGB_BYTES, or that is one deep channel of a pixel of up to a word. */
typedef struct byte_source {
    channel first; /* where the pixels begin; its step is 0 for a plane that cannot be read so */
    int factors;   /* a signed byte for each byte or channel */
} byte_source;

typedef struct encode_args {
    batch_args batch;
    const coefficient_weights *weights;
    const encoder_constants *constants;
    frame_header header; /* its step counts if `steered` is not set */
    source input;
    byte_source bytes[MAX_PLANES];
    bool flat_weights; /* every plane has one weight for all bands */
    tactics how;
    int groups, slice_units; /* in a full slice */
    int surveys;             /* the blocks that survey each frame, or 0 */
    bool steered;            /* each frame follows the rate_state in its workspace */
    rate_phase phase;        /* a steered frame that is in another phase sits the pass out */
    int probe_shift;         /* in PHASE_PROBE, and otherwise 0 */
    bool likely_idle;        /* most searches have ended before this pass */
    const dctile_controls *controls;
    uint8_t *output;
    size_t capacity;
    dctile_result *results;
} encode_args;

/* Whether narrow colour has a stage of its own. In a pass that is small or likely to be idle that
 * is not worth a launch, and analyse sees to it. */
SHARED bool narrows_apart(const encode_args *args) {
    return args->how.narrows && !args->likely_idle && !args->probe_shift;
}

typedef struct decode_args {
    batch_args batch;
    view see;
    frame_batch input;
    const uint64_t *sizes;  /* NULL, or the bytes that each frame has */
    dctile_result *results; /* NULL when rate control only measures */
    bool fetches;           /* the frames are in pinned memory */
} decode_args;

/* Rows of bytes between pinned memory and the workspace. They begin on multiples of 16. */
typedef struct ferried_plane {
    uint8_t *from, *to;
    ptrdiff_t from_pitch, to_pitch;
    size_t from_stride, to_stride;
    uint32_t bytes, rows;
} ferried_plane;

typedef enum ferry_condition {
    FERRY_ALWAYS,
    FERRY_IF_SIZING, /* the frame's search is in PHASE_SIZE */
    FERRY_IF_REFUSED /* the frame has not been decoded */
} ferry_condition;

typedef struct ferrying {
    ferried_plane planes[MAX_PLANES];
    int count;
    ferry_condition when;
} ferrying;

void dcti_ferry(queue *to, const batch_args *batch, const ferrying *job);
void dcti_unpack(queue *to, const batch_args *batch, const surface_pair *job);
void dcti_survey(queue *to, const encode_args *args);
void dcti_begin(queue *to, const encode_args *args);
void dcti_narrow(queue *to, const encode_args *args);
void dcti_analyse(queue *to, const encode_args *args);
void dcti_direct(queue *to, const encode_args *args);
void dcti_write_tokens(queue *to, const encode_args *args);
void dcti_deflate(queue *to, const encode_args *args);
void dcti_steer(queue *to, const encode_args *args);
void dcti_assemble(queue *to, const encode_args *args);

#if HAS_LOOPS
/* The arguments of a repeated pass, as in merge.h. It travels as a kernel's own argument. */
typedef struct __attribute__((aligned(TABLE_ALIGNMENT))) loop_table {
    uint8_t bytes[3584];
} loop_table;

/* Copies the table to `place`, and keeps the frames that the batch lacks, up to `most`, idle. */
void dcti_begin_loop(queue *to, const batch_args *batch, int most, const loop_table *table,
                     uint8_t *place);
/* The kernel that sets a while node's condition: whether any frame's search for a size goes on. It
 * takes a workspace, the number of frames and the condition's handle, and runs as one block. */
const void *dcti_search_test(void);
enum {
    LOOP_THREADS = 256
};
#endif

void dcti_fetch(queue *to, const decode_args *args);
void dcti_resync(queue *to, const decode_args *args);
void dcti_inflate(queue *to, const decode_args *args);
void dcti_locate(queue *to, const decode_args *args);
void dcti_check_runs(queue *to, const decode_args *args);
/* These two take some of the view's targets, all with the same number of planes. */
void dcti_synthesise(queue *to, const decode_args *args, span targets);
void dcti_filter(queue *to, const decode_args *args, span targets);
void dcti_shrink(queue *to, const batch_args *batch, const surface_pair *job);
void dcti_convert(queue *to, const batch_args *batch, const surface_pair *job);
void dcti_resize(queue *to, const batch_args *batch, const resizing *job);

/* Writes the result of a frame that the host has refused. */
void dcti_refuse(queue *to, dctile_result *result, dctile_status status);

void dcti_transform(queue *to, const transform_call *call);

#ifdef __cplusplus
}
#endif

#endif
