/* The table of stages that the two CPU back ends differ in. The reference's are plain and scalar,
 * and the vector ones must give the same results. */
#ifndef DCTILE_CPU_STAGES_H
#define DCTILE_CPU_STAGES_H

#include "core/convert.h"
#include "core/deliver.h"
#include "core/resize.h"
#include "cpu/units.h"
#include "host/slices.h"

enum {
    CHUNK_NOTE_BYTES = 2
};

/* Behind the longest section, deflate() may note each chunk's length until it writes the index. */
static inline size_t chunk_notes_offset(size_t symbols) {
    return stream_bound(symbols) + BUFFER_SLACK;
}

static inline size_t deflate_room(size_t symbols) {
    return chunk_notes_offset(symbols) + (symbols >> MIN_INDEX_SHIFT) * CHUNK_NOTE_BYTES;
}

/* resize() takes so many rows at a time, and has room for them twice over as source and as output,
 * and for a table of its weights. */
enum {
    RESIZE_ROWS = 8
};

static inline int most_taps(const resize_axis *axis) {
    return min_int((int)(2 * axis->reach) + 2, span_length(axis->from));
}

static inline size_t resize_room(const resizing *job) {
    const size_t columns = (size_t)span_length(job->x.from) + (size_t)job->x.count + 4 * TILE;
    return (2 * RESIZE_ROWS * columns * (size_t)job->channels +
            (size_t)job->x.count * ((size_t)most_taps(&job->x) + 2)) *
           sizeof(float);
}

/* Lists of pairs, and sections that are being written, have BUFFER_SLACK behind them. */
typedef struct cpu_stages {
    /* A row of a layout of words to planes. */
    void (*unpack)(const surface_pair *job, int frame, int y);
    /* Pixels to units. */
    void (*analyse)(const frame_job *job, int slice, const unit_list *units);
    /* Appends the next units, all of one plane, to sections that have room for the most. */
    void (*write_tokens)(const frame_job *job, int plane, const unit_list *units, span next,
                         plain_slice *out);
    /* Symbols to a section of at most stream_bound() bytes, whose size it returns. `out` has
     * deflate_room(). */
    uint32_t (*deflate)(const uint8_t *symbols, uint32_t count, int index_shift, uint8_t *out);

    /* A section to its symbols. */
    inflater *inflate;
    /* Sections to units, with room for a pair a token; false if they contradict each other. */
    bool (*read_tokens)(const frame_job *job, int slice, const plain_slice *in,
                        const unit_list *units);
    /* A unit that has a transform to a tile of centred samples at scale 1 / 2^shift, with a pitch
     * of TILE. Rows in fields stay so. */
    void (*synthesise)(const frame_job *job, int plane, const unit_head *head,
                       const uint32_t *pairs, int shift, float *tile);
    /* Joint units that have none to such tiles, with their rows in order. A tile may lie over its
     * unit's pairs. */
    void (*restore)(const frame_job *job, const joint_units *units, int shift, float *const *tiles);
    /* Adds a slope on luma to a tile of chroma, of which `side` rows and columns are in use. */
    void (*add_slope)(int slope, float mean, int side, const float *luma, float *chroma);
    /* A window with a pitch of WINDOW to a tile. */
    void (*filter)(const float *window, float resistance, float *tile);
    /* A target's tiles, one after another, to the output. Returns what deliver() adds up to. */
    uint64_t (*deliver)(const sink *out, int column, int row, const float *tiles);
    /* The frame's own planes to a row of another format. */
    void (*convert)(const surface_pair *job, const recipe *how, int frame, int y);
    /* Decoded pixels to some of job->y's outputs. `room` has resize_room(). */
    void (*resize)(const resizing *job, span rows, float *room);

    /* A tile of floats to its unnormalised block DCTs, or back, in place. */
    void (*transform)(int size, bool inverse, float *tile);
} cpu_stages;

#endif
