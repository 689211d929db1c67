/* Resizing, LANES rows of the output at a time.
 *
 * In the first pass a vector is neighbouring samples of one row. The rows are then transposed, so
 * that in the second pass a vector is one sample of every row, and all its lanes have the same
 * weight. The finished elements are transposed back. */
#include "cpu/vector/lanes.h"

#include <assert.h>

#include "cpu/vector/vector.h"

static_assert(LANES <= RESIZE_ROWS, "the room is enough");

enum {
    STRIP = 4 * LANES /* the samples that the first pass sums at a time */
};
static_assert(TILE % STRIP == 0, "the source's rows are whole strips");

typedef struct resizer {
    const resizing *job;
    span samples;     /* of the source's rows: whole strips */
    int taps;         /* of each output; those that it lacks weigh 0 */
    int elements;     /* in a row of the output, rounded up to vectors */
    bool planar;      /* they are listed channel by channel */
    float *rows;      /* [row][sample], and later [row][element] */
    floats *columns;  /* [sample] */
    floats *finished; /* [element]: its bits in the output's type */
    float *weights;   /* [output][the share, and then each tap] */
    int32_t *firsts;  /* [output]: its first tap's place in `columns` */
} resizer;

static resizer make_resizer(const resizing *job, float *room) {
    const resize_axis *x = &job->x;
    resizer work = {.job = job,
                    .samples = {x->from.begin * job->channels / STRIP * STRIP,
                                (int)round_up((size_t)x->from.end * (size_t)job->channels, STRIP)},
                    .elements = (int)round_up((size_t)x->count * (size_t)job->channels, LANES),
                    .planar = job->channel_step > type_bytes(job->type),
                    .rows = (float *)((uint8_t *)room + -(uintptr_t)room % VECTOR_BYTES)};
    const int samples = span_length(work.samples);
    work.columns = (floats *)work.rows + max_int(samples, work.elements);
    work.finished = work.columns + samples;
    work.firsts = (int32_t *)(work.finished + work.elements);
    work.weights = (float *)(work.firsts + x->count);
    for (int i = 0; i < x->count; i++)
        work.taps = max_int(work.taps, span_length(taps_of(x, i).pixels));
    float *weight = work.weights;
    for (int i = 0; i < x->count; i++) {
        const resize_taps taps = taps_of(x, i);
        const int first = min_int(taps.pixels.begin, x->from.end - work.taps);
        work.firsts[i] = first * job->channels - work.samples.begin;
        *weight++ = taps.share;
        for (int pixel = first; pixel < first + work.taps; pixel++)
            *weight++ = pixel >= taps.pixels.begin && pixel < taps.pixels.end
                            ? tap_weight(x->slope, taps.centre, pixel)
                            : 0;
    }
    return work;
}

/* ---- Down the columns ---- */

/* blend_column() of a whole row without alpha. It is begun or continued with some of the taps,
 * whose weights stay in registers. */
SHARED void blend_taps(const resizer *work, int bytes, const resize_taps *down, int first, int taps,
                       float *row) {
    const resizing *job = work->job;
    const ptrdiff_t pitch = job->pitch;
    const uint8_t *from = job->from + first * pitch + work->samples.begin * bytes;
    const int samples = span_length(work->samples);
    const bool begins = first == down->pixels.begin;
    const floats share = spread(first + taps == down->pixels.end ? down->share : 1);
    floats weights[4];
    UNROLL
    for (int k = 0; k < taps; k++)
        weights[k] = spread(tap_weight(job->y.slope, down->centre, first + k));
    for (int strip = 0; strip < samples; strip += STRIP) {
        UNROLL
        for (int i = strip, turn = 0; turn < STRIP / LANES; turn++, i += LANES) {
            floats sum = begins ? spread(0) : load_floats(row + i);
            UNROLL
            for (int k = 0; k < taps; k++)
                sum =
                    multiply_add(to_floats((ints)load_packed(from + k * pitch + i * bytes, bytes)),
                                 weights[k], sum);
            store_floats(row + i, sum * share);
        }
    }
}

SHARED void blend_row(const resizer *work, int bytes, const resize_taps *down, float *row) {
    for (int first = down->pixels.begin; first < down->pixels.end; first += 4) {
        UNROLL
        for (int taps = 1; taps <= 4; taps++)
            if (taps == min_int(down->pixels.end - first, 4))
                blend_taps(work, bytes, down, first, taps, row);
    }
}

/* Lanes past the last row repeat it. */
static void blend_down(const resizer *work, span rows) {
    const resizing *job = work->job;
    const int samples = span_length(work->samples);
    for (int k = 0; k < LANES; k++) {
        const resize_taps down = taps_of(&job->y, min_int(rows.begin + k, rows.end - 1));
        float *row = work->rows + k * samples;
        if (has_alpha(job->channels))
            for (int i = 0; i < samples; i++)
                row[i] = blend_column(job, &down, work->samples.begin + i);
        else if (job->bytes == 1)
            blend_row(work, 1, &down, row);
        else
            blend_row(work, 2, &down, row);
    }
    for (int i = 0; i < samples; i += LANES)
        load_columns(work->rows + i, samples, work->columns + i);
}

/* ---- Along the rows ---- */

SHARED void blend_across(const resizer *work, int channels, dctile_type type) {
    const resizing job = *work->job; /* a copy, which the stores cannot be suspected of changing */
    const int taps = work->taps, to_channel = work->planar ? job.x.count : 1,
              to_output = work->planar ? 1 : channels;
    const float *weight = work->weights;
    floats *finished = work->finished;
    for (int x = 0; x < job.x.count; x++, finished += to_output) {
        const floats *from = work->columns + work->firsts[x];
        const float share = *weight++;
        floats sums[MAX_PLANES] = {0};
        for (int k = 0; k < taps; k++, weight++, from += channels) {
            UNROLL
            for (int c = 0; c < channels; c++)
                sums[c] = LANE_FMA(from[c], *weight, sums[c]);
        }
        const floats last = sums[channels - 1] * share;
        UNROLL
        for (int c = 0; c < channels; c++) {
            const floats levels = sums[c] * share;
            floats values;
            uints bits;
            FOR_LANES (i) {
                values[i] = output_value(&job, channels, c, levels[i], last[i]);
                bits[i] = bits_in_type(type, values[i]);
            }
            bits = type == DCTILE_TYPE_FLOAT16 ? to_halves(values) : bits;
            finished[c * to_channel] = (floats)bits;
        }
    }
}

/* The two types of integer round alike. */
static void blend_across_any(const resizer *work) {
    const dctile_type own =
        work->job->type == DCTILE_TYPE_UINT8 ? DCTILE_TYPE_UINT16 : work->job->type;
    UNROLL
    for (int channels = 1; channels <= MAX_PLANES; channels++) {
        UNROLL
        for (int type = DCTILE_TYPE_UINT16; type <= DCTILE_TYPE_FLOAT32; type++)
            if (channels == work->job->channels && type == (int)own)
                blend_across(work, channels, (dctile_type)type);
    }
}

/* ---- Storing ---- */

SHARED void store_elements(uint8_t *to, int bytes, ptrdiff_t step, const float *bits, int count) {
    int i = 0;
    for (; i + LANES <= count && step == bytes; i += LANES)
        store_packed(to + i * bytes, bytes, (uints)load_floats(bits + i));
    for (; i < count; i++)
        store_element(to + i * step, bytes, bits_of_float(bits[i]));
}

/* A row is one run of elements if its pixels lie side by side, and otherwise one for each channel
 * or, in a picture that is turned, for each pixel. */
SHARED void store_rows(const resizer *work, int bytes, span rows) {
    const resizing *job = work->job;
    const int count = job->x.count, channels = job->channels;
    for (int y = rows.begin; y < rows.end; y++) {
        const float *bits = work->rows + (y - rows.begin) * work->elements;
        if (work->planar)
            for (int c = 0; c < channels; c++)
                store_elements(output_address(job, c, 0, y), bytes, job->x.step, bits + c * count,
                               count);
        else if (job->x.step == channels * bytes)
            store_elements(output_address(job, 0, 0, y), bytes, bytes, bits, count * channels);
        else
            for (int x = 0; x < count; x++)
                store_elements(output_address(job, 0, x, y), bytes, bytes, bits + x * channels,
                               channels);
    }
}

void dcti_vector_resize(const resizing *job, span rows, float *room) {
    const resizer work = make_resizer(job, room);
    for (int y = rows.begin; y < rows.end; y += LANES) {
        const span own = make_span(y, min_int(y + LANES, rows.end));
        blend_down(&work, own);
        blend_across_any(&work);
        for (int i = 0; i < work.elements; i += LANES)
            store_columns(work.rows + i, work.elements, work.finished + i);
        UNROLL
        for (int shift = 0; shift <= 2; shift++)
            if (type_bytes(job->type) == 1 << shift)
                store_rows(&work, 1 << shift, own);
    }
}
