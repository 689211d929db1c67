/* The vector stages, and the tables that they add to the core's. Each stage gives the results of
 * its namesake in the reference, up to the sign of a zero in a tile.
 *
 * Between the two passes of a DCT a tile is transposed, so coefficients lie by columns: the one at
 * (x, y) has the place x * TILE + y. */
#ifndef DCTILE_CPU_VECTOR_VECTOR_H
#define DCTILE_CPU_VECTOR_VECTOR_H

#include "cpu/stages.h"

enum {
    /* Nearly all tokens have a run, and a pair's bits below its position, under this. */
    COMMON_TOKENS = 64,
    QUARTER_AREA = TILE_AREA / 4,
    THIN_ROWS = 4, /* the fewest lanes that a vector has */
    GROUP = 8      /* the items that one byte of marks covers */
};

/* A token as code_token() gives it, where the raw bits are few. */
typedef struct short_token {
    uint16_t bits;
    uint8_t length, symbol;
} short_token;

/* What the decoder needs to know about a position. */
typedef struct destination {
    float norm;
    uint16_t place;
    uint8_t band;
    uint8_t strip; /* a bit for the THIN_ROWS that it lies in */
} destination;

struct shortcuts {
    _Alignas(CACHE_LINE) destination destination[SCANS][SIZES][TILE_AREA];
    uint16_t position[SCANS][SIZES][TILE_AREA]; /* of a place, were all blocks of one size */
    uint8_t marked_lanes[1 << GROUP][GROUP];    /* the numbers of the bits that are set in a byte */
    short_token token[COMMON_TOKENS * COMMON_TOKENS]; /* by run, and then by those bits */
    /* block_contexts(), by whether the plane is lossless. */
    uint16_t contexts[2][SIZES][TILE_AREA + 1];
};

/* The part of their table that decodes to a picture, which is all that WebAssembly has. */
#define VECTOR_DECODING_STAGES                                                                     \
    .inflate = dcti_vector_inflate, .read_tokens = dcti_vector_read_tokens,                        \
    .synthesise = dcti_vector_synthesise, .restore = dcti_vector_restore,                          \
    .add_slope = dcti_vector_add_slope, .filter = dcti_vector_filter,                              \
    .deliver = dcti_vector_deliver, .convert = dcti_vector_convert

extern const cpu_stages dcti_vector_stages;
#ifndef WIDE_STAGES
extern const cpu_stages dcti_wide_stages;
#endif

void dcti_make_shortcuts(const tables *rules, shortcuts *result);

/* A tile of samples to a unit with a transform. Whole vectors of pairs are written, and the rows of
 * the samples may be moved. */
unit_head dcti_vector_analyse_tile(const frame_job *job, int plane, int column, int row,
                                   float *samples, uint32_t *pairs);

/* The same for the second or third plane of RGB. False if it is not narrow. */
bool dcti_vector_analyse_narrow(const frame_job *job, int plane, int column, int row,
                                const float *samples, uint32_t *pairs, unit_head *head);

/* From coefficients that lie by columns to pairs, whose number it returns. Only the first `side`
 * columns and rows are read. */
int dcti_vector_choose_levels(const frame_job *job, int mode, const float *coefficients, int side,
                              uint32_t *pairs);

/* As code_directly() of cpu/direct_tiles.h. */
uint32_t dcti_vector_code_directly(const frame_job *job, const unit_list *list, int plane, int unit,
                                   int apart, uint32_t start, const float *samples);
void dcti_vector_restore(const frame_job *job, const joint_units *units, int shift,
                         float *const *tiles);

void dcti_vector_analyse(const frame_job *job, int slice, const unit_list *units);
void dcti_vector_write_tokens(const frame_job *job, int plane, const unit_list *units, span next,
                              plain_slice *out);
uint32_t dcti_vector_deflate(const uint8_t *symbols, uint32_t count, int index_shift, uint8_t *out);
dctile_status dcti_vector_inflate(const tables *rules, const uint8_t *data, const section *entry,
                                  int index_shift, uint8_t *symbols);
bool dcti_vector_read_tokens(const frame_job *job, int slice, const plain_slice *in,
                             const unit_list *units);
void dcti_vector_synthesise(const frame_job *job, int plane, const unit_head *head,
                            const uint32_t *pairs, int shift, float *tile);
void dcti_vector_add_slope(int slope, float mean, int side, const float *luma, float *chroma);
void dcti_vector_filter(const float *window, float resistance, float *tile);
uint64_t dcti_vector_deliver(const sink *out, int column, int row, const float *tiles);
void dcti_vector_convert(const surface_pair *job, const recipe *how, int frame, int y);
void dcti_vector_resize(const resizing *job, span rows, float *room);

#endif
