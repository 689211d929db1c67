/* The CPU back ends. They share the code that schedules slices, and differ in a table of stages:
 * the reference's are plain and scalar, and define the format. */
#ifndef DCTILE_CPU_CPU_H
#define DCTILE_CPU_CPU_H

#include "base/buffer.h"
#include "plan/backend.h"

/* The units of a slice, in its order. */
typedef struct unit_list {
    unit_head *heads;
    uint32_t *first; /* each unit's first pair */
    uint32_t *pairs;
} unit_list;

/* A slice's sections before entropy coding: symbols in the streams, and bytes in the rest. */
typedef struct plain_slice {
    uint8_t *data[SECTIONS];
    uint32_t size[SECTIONS];
    uint8_t spare[SECTIONS]; /* while raw bits are being written, those left in the last byte */
} plain_slice;

/* The vector stages' own tables. */
typedef struct shortcuts shortcuts;

/* One frame, as the stages see it. */
typedef struct frame_job {
    const tables *rules;
    const shortcuts *lookup;
    const frame_grid *grid;
    frame_header header;
    span sweep; /* the columns of tiles now being decoded, from an even one; all if it is empty */
    /* Encoding only. */
    source input;
    tactics how;
    int finest_step;
    /* forward_weight() by plane and size, at u * TILE + v */
    const float (*weights)[SIZES][TILE_AREA];
    int frame;
} frame_job;

/* The tiles beside a sweep that it draws on: one for upsampling, and the next for that one's
 * filter. */
enum {
    SWEEP_MARGIN = 2
};

/* A plane's columns of tiles within `margin` of the sweep. They may lie outside the plane. */
static inline span swept_columns(const frame_job *job, int p, int margin) {
    const plane_grid *plane = &job->grid->plane[p];
    if (span_length(job->sweep) == 0)
        return make_span(0, plane->columns);
    return make_span((job->sweep.begin >> plane->shift_x) - margin,
                     shift_up(job->sweep.end, plane->shift_x) + margin);
}

/* Whether the sweep needs unit i of those that a plane has in a slice. */
static inline bool is_swept(const frame_job *job, int p, int i) {
    const span columns = swept_columns(job, p, SWEEP_MARGIN);
    const int column = i % job->grid->plane[p].columns;
    return column >= columns.begin && column < columns.end;
}

/* A unit's place in its slice. */
static inline int unit_at(const frame_job *job, int slice, int p, int column, int row) {
    const plane_grid *planes = job->grid->plane;
    const int slice_rows = job->header.slice_rows;
    int unit =
        (row - slice_tile_rows(&planes[p], slice_rows, slice).begin) * planes[p].columns + column;
    for (int before = 0; before < p; before++)
        unit += slice_plane_units(&planes[before], slice_rows, slice);
    return unit;
}

/* The offset that linear light asks of a unit, or 0. */
static inline int linear_offset(const frame_job *job, int p, int column, int row) {
    if (!job->how.linear || !has_offsets(&job->how, job->grid, p))
        return 0;
    int least = INT32_MAX;
    for (int x = column * TILE; x < (column + 1) * TILE; x++)
        least =
            min_int(least, darkest_in_column(&job->input, job->grid, p, job->frame, x, row * TILE));
    return shadow_offset(&job->how, (int)job->header.shape.depth, job->header.step,
                         job->finest_step, least);
}

/* A tile of a plane, sample by sample. */
void dcti_reference_load_tile(const frame_job *job, int p, int column, int row, float *tile);

enum {
    MAX_UNIT_SECTION = 4 * TILE_AREA, /* the most that a unit adds to one: its tokens' raw bits */
    READ_SLACK = MAX_UNIT_SECTION,    /* what read_tokens() may read past a section */
    CHUNK_NOTE_BYTES = 2
};

/* Behind the longest section, deflate() may note each chunk's length until it writes the index. */
static inline size_t chunk_notes_offset(size_t symbols) {
    return stream_bound(symbols) + BUFFER_SLACK;
}

static inline size_t deflate_room(size_t symbols) {
    return chunk_notes_offset(symbols) + (symbols >> MIN_INDEX_SHIFT) * CHUNK_NOTE_BYTES;
}

/* Lists of pairs, and sections that are being written, have BUFFER_SLACK behind them. */
typedef struct cpu_stages {
    /* Pixels to units. */
    void (*analyse)(const frame_job *job, int slice, const unit_list *units);
    /* Appends the next units, all of one plane, to sections that have room for the most. */
    void (*write_tokens)(const frame_job *job, int plane, const unit_list *units, span next,
                         plain_slice *out);
    /* Symbols to a section of at most stream_bound() bytes, whose size it returns. `out` has
     * deflate_room(). */
    uint32_t (*deflate)(const uint8_t *symbols, uint32_t count, int index_shift, uint8_t *out);

    /* A section to its symbols. */
    dctile_status (*inflate)(const tables *rules, const uint8_t *data, const section *entry,
                             int index_shift, uint8_t *symbols);
    /* Sections to units; false if they contradict each other. There is room for a pair a token,
     * but only the units that are swept keep theirs. */
    bool (*read_tokens)(const frame_job *job, int slice, const plain_slice *in,
                        const unit_list *units);
    /* A unit to a tile of centred samples at scale 1 / 2^shift, with a pitch of TILE. */
    void (*synthesise)(const frame_job *job, int plane, const unit_head *head,
                       const uint32_t *pairs, int shift, float *tile);
    /* A window with a pitch of WINDOW to a tile. */
    void (*filter)(const float *window, float resistance, float *tile);
    /* A target's tiles, one after another, to the output. Returns what deliver() adds up to. */
    uint64_t (*deliver)(const sink *out, int column, int row, const float *tiles);

    /* A tile of floats to its unnormalised block DCTs, or back, in place. */
    void (*transform)(int size, bool inverse, float *tile);
} cpu_stages;

extern const cpu_stages dcti_reference_stages;

void dcti_reference_write_tokens(const frame_job *job, int plane, const unit_list *units, span next,
                                 plain_slice *out);
uint32_t dcti_reference_deflate(const uint8_t *symbols, uint32_t count, int index_shift,
                                uint8_t *out);
dctile_status dcti_reference_inflate(const tables *rules, const uint8_t *data, const section *entry,
                                     int index_shift, uint8_t *symbols);
bool dcti_reference_read_tokens(const frame_job *job, int slice, const plain_slice *in,
                                const unit_list *units);
void dcti_reference_synthesise(const frame_job *job, int plane, const unit_head *head,
                               const uint32_t *pairs, int shift, float *tile);

/* What a thread keeps from slice to slice. */
typedef struct worker {
    byte_buffer units, plain;
    frame_error error;
} worker;

/* The bytes that decoding a slice takes in its worker and in its slot. */
typedef struct slice_needs {
    size_t worker, slot;
} slice_needs;

typedef struct cpu_context {
    const cpu_stages *stages;
    const tables *rules;
    shortcuts *lookup; /* NULL for the reference */
    int threads;
    worker *workers;

    _Alignas(CACHE_LINE) float weights[MAX_PLANES][SIZES][TILE_AREA];
    const uint8_t *header;
    byte_buffer *slices; /* the frame being coded, a slice in each; empty until it is coded */
    int slice_count;
    size_t densest; /* the most levels in a slice of the last pass */

    byte_buffer *slots;           /* slot_count() of them, for slices that are being decoded */
    byte_buffer chroma, unscaled; /* a view's own surfaces */

    /* The threads last used, and the most that one has held since the buffers were discarded. */
    int encoders, decoders;
    size_t most_held; /* levels */
    slice_needs most_needed;
} cpu_context;

/* Runs task(argument, item, thread) for each item below `count`, on up to `threads` threads. */
void dcti_run_tasks(int threads, int count, void (*task)(void *argument, int item, int thread),
                    void *argument);

enum {
    MAX_THREADS = 1024, /* no frame has more slices */
    MAX_PHASES = 3
};

/* Work on a row of items, each of which goes through the same phases and holds a slot meanwhile. */
typedef struct phased_work {
    span items; /* at most MAX_THREADS */
    int phases;
    int waits_from; /* a phase from this on waits for both neighbours to finish the one before */
    bool lends;     /* an item keeps its slot until its neighbours have finished too */
    void (*run)(void *argument, int phase, int item, int slot, int thread);
    void *argument;
} phased_work;

/* Enough for an item in each phase, and that one slow item does not leave other threads idle. */
static inline int slot_count(int threads) {
    return threads + threads / 2 + MAX_PHASES;
}

void dcti_run_phases(int threads, const phased_work *job);

/* Sets cpu->encoders to as many threads as fit within `limit`, which may be 0 for none, if slices
 * have `expected` levels. Returns the levels that a slice may then have. */
size_t dcti_fit_encoders(cpu_context *cpu, const encode_plan *plan, uint64_t limit,
                         size_t expected);

/* Whether slices of so many levels are too much for `limit` even on one thread. */
bool dcti_encoder_is_cramped(const encode_plan *plan, uint64_t limit, size_t levels);

/* About the bytes that the encoders hold. */
size_t dcti_encoder_scratch(const cpu_context *cpu, const encode_plan *plan);

/* Gives back the pages of the workers and the slots, which are idle. */
void dcti_discard_scratch(const cpu_context *cpu);

/* About the bytes that so many threads hold for the job. */
uint64_t dcti_decoder_bytes(int threads, const phased_work *job, slice_needs each);

/* The threads that can do the job within `limit`, and at least one. */
int dcti_fit_decoders(cpu_context *cpu, const phased_work *job, uint64_t limit, slice_needs needs);

/* What a sample of noise takes in a frame. */
static inline size_t noise_bits(const dctile_shape *shape) {
    return shape->depth + 2;
}

static inline size_t unit_list_bytes(int count, size_t pairs) {
    return (size_t)count * (sizeof(unit_head) + sizeof(uint32_t)) + pairs * sizeof(uint32_t);
}

/* Lays a list out in a buffer, after `skip` bytes. */
bool dcti_reserve_units(byte_buffer *buffer, size_t skip, int count, size_t pairs,
                        unit_list *units);

/* Reads a slice's directory, which no checksum has vouched for yet. */
static inline bool list_sections(const frame_header *header, dctile_bytes slice, int units,
                                 section *sections) {
    return read_directory(slice.data, (uint32_t)slice.size, (uint32_t)units,
                          header->features & FEATURE_ANY_ZLIB, sections);
}

static inline uint32_t plain_size(const section *sections, int i) {
    return i < STREAMS ? sections[i].symbols : sections[i].bytes;
}

static inline size_t plain_bytes(const section *sections) {
    size_t bytes = 0;
    for (int i = 0; i < SECTIONS; i++)
        bytes += plain_size(sections, i);
    return bytes;
}

static inline size_t token_count(const section *sections) {
    size_t tokens = 0;
    for (int i = 0; i < TOKEN_STREAMS; i++)
        tokens += sections[SECTION_TOKENS + i].symbols;
    return tokens;
}

/* The slice at *offset, which moves on to the next. Its data is NULL if the frame ends too soon. */
dctile_bytes dcti_take_slice(dctile_bytes frame, const frame_header *header, int slice,
                             uint64_t *offset);

/* Checks that a slice is there and undamaged, and reads its directory. */
dctile_status dcti_open_slice(const frame_header *header, dctile_bytes bytes, int units,
                              section *sections);

/* Inflates or copies every section of an open slice into `room`. */
dctile_status dcti_inflate_slice(const cpu_stages *stages, const frame_job *job,
                                 const uint8_t *slice, const section *sections, byte_buffer *room,
                                 plain_slice *plain);

/* Writes the directory, the sections and the CRC, and returns their size. */
size_t dcti_write_slice(const section *sections, const uint8_t *const *bodies, uint8_t *out);

dctile_status dcti_cpu_encode_setup(void *self, const encode_plan *plan, const uint8_t *header,
                                    size_t batch);
dctile_status dcti_cpu_encode(void *self, const encode_call *call);
dctile_status dcti_cpu_decode(void *self, const decode_call *call, const dctile_bytes *frames);
dctile_status dcti_cpu_transform(void *self, const transform_call *call);

/* Surveys the job's pixels, if the plan asks for that. */
survey dcti_cpu_survey(const cpu_context *cpu, const frame_job *job, const encode_call *call);

/* Decodes the slices that the context has just coded for a job, by a view that measures, and gives
 * their squared error. False without memory. */
bool dcti_cpu_measure(cpu_context *cpu, const frame_job *job, const view *see, uint64_t max_memory,
                      frame_error *error);

#endif
