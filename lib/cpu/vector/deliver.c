/* From tiles of samples to the caller's pixels, as deliver() defines it. */
#include "cpu/vector/packing.h"

#include "cpu/vector/vector.h"

typedef enum tile_colour {
    COLOUR_CHANNEL,
    COLOUR_AXES,
    COLOUR_REVERSIBLE,
    COLOUR_YCBCR,
} tile_colour;

enum {
    /* Where a `step` is passed it is a constant: that of words which the target fills, in a tile
     * whose whole width is wanted, or this for any other tile. */
    ANY_STEP = 0
};

/* The wanted part of one tile, and where it goes. */
typedef struct writer {
    const sink *out;
    const surface *pixels;
    int left, top;          /* the tile's corner in its plane */
    span x, y;              /* within the tile */
    int origin_x, origin_y; /* the tile's corner in the pixels */
    int channel, channels;
    packing field[4]; /* the channels, then any alpha that is filled in */
    bool interleaved; /* these share their words */
    uint32_t opaque;  /* in such a word, that alpha */
    uint32_t foreign; /* and the bits that belong to other targets */
} writer;

static span wanted(span samples, int corner, int side) {
    return make_span(max_int(samples.begin - corner, 0), min_int(samples.end - corner, side));
}

static writer make_writer(const sink *out, int column, int row) {
    const target *to = out->to;
    const int side = TILE >> out->see->shift;
    const bool own = to->kind == TARGET_CHROMA;
    const surface *pixels = own ? &out->see->chroma : &out->see->out;
    writer w;
    w.out = out;
    w.pixels = pixels;
    w.left = column * side;
    w.top = row * side;
    w.x = wanted(to->x, w.left, side);
    w.y = wanted(to->y, w.top, side);
    w.origin_x = w.left - (own ? 0 : to->x.begin);
    w.origin_y = w.top - (own ? 0 : to->y.begin);
    w.channel = to->channel;
    w.channels = own || to->kind == TARGET_CHANNEL ? 1 : 3;
    w.interleaved = true;
    w.opaque = 0;
    w.foreign = UINT32_MAX;
    for (int k = 0; k < w.channels + to->fills_alpha; k++) {
        const packing field = w.field[k] =
            packing_of(pixels, k < w.channels ? w.channel + k : pixels->channels - 1, out->frame);
        w.interleaved &= field.corner == w.field[0].corner && field.step <= MAX_WORD_BYTES;
        if (!w.interleaved)
            continue;
        w.foreign &=
            (uint32_t)(UINT64_MAX >> (64 - 8 * field.step)) &
            ~(low_bits(UINT32_MAX, 8 * (uint32_t)pixels->bytes) << (field.shift - pixels->shift));
        w.opaque = k < w.channels ? 0 : (uint32_t)pixels->peak << field.shift;
    }
    return w;
}

static bool measures(const writer *w) {
    return w->out->see->measures && w->out->to->kind != TARGET_CHROMA;
}

static int constant_step(const writer *w) {
    return w->interleaved && !w->foreign && !measures(w) && w->x.end - w->x.begin == TILE
               ? w->field[0].step
               : ANY_STEP;
}

/* ---- Writing a row of any kind ---- */

static uint64_t write_singly(const writer *w, int c, span xs, int y, const int32_t *samples) {
    uint64_t error = 0;
    if (measures(w)) {
        for (int x = xs.begin; x < xs.end; x++)
            error += deliver_sample(w->out, c, w->left + x, w->top + y, samples[x]);
        return error;
    }
    const surface pixels = *w->pixels;
    const int frame = w->out->frame, left = w->origin_x, row = w->origin_y + y;
    for (int x = xs.begin; x < xs.end; x++)
        store_sample(&pixels, c, frame, left + x, row, samples[x]);
    return 0;
}

static uint64_t write_channel(const writer *w, int k, int c, int y, const int32_t *samples) {
    const packing field = w->field[k];
    const uint32_t own = low_bits(UINT32_MAX, 8 * (uint32_t)w->pixels->bytes)
                         << (field.shift - w->pixels->shift) % 32;
    uint64_t error = 0;
    int x = w->x.begin;
    for (; x + LANES <= w->x.end && field.step <= MAX_WORD_BYTES; x += LANES) {
        uint8_t *at = word_address(&field, w->origin_x + x, w->origin_y + y);
        const uints present = load_packed(at, field.step);
        ints values;
        memcpy(&values, samples + x, sizeof values);
        if (!measures(w)) {
            store_packed(at, field.step, (present & ~own) | shifted_up((uints)values, field.shift));
            continue;
        }
        const uints differences =
            (uints)(values - unpack(present, field.shift, w->pixels->bytes, w->pixels));
        const uints squares = differences * differences;
        for (int i = 0; i < LANES; i++)
            error += squares[i];
    }
    return x < w->x.end ? error + write_singly(w, c, make_span(x, w->x.end), y, samples) : error;
}

static uint64_t write_row(const writer *w, int y, int32_t (*samples)[TILE]) {
    uint64_t error = 0;
    for (int k = 0; k < w->channels; k++)
        error += write_channel(w, k, w->channel + k, y, samples[k]);
    if (w->out->to->fills_alpha) {
        for (int x = 0; x < TILE; x++)
            samples[0][x] = w->pixels->peak;
        write_channel(w, w->channels, w->pixels->channels - 1, y, samples[0]);
    }
    return error;
}

/* ---- Chroma under a tile of luma ---- */

/* Each row of chroma is widened once, for all the rows of pixels that draw on it. */
typedef struct widened_chroma {
    ALIGNED float rows[TILE + 1][2][TILE]; /* as widen() gives them */
    int first;
} widened_chroma;

/* Grey has one row of zeros. */
SHARED chroma_taps taps_of_row(const writer *w, int y) {
    return w->out->grid->colour_planes == 1 ? (chroma_taps){0, 0, TAP_WHOLE}
                                            : taps_down(w->out, w->top + y);
}

/* Widens a vector's width of some rows. The samples under it lie within one shuffle's reach. */
static void widen_columns(const writer *w, int x, span rows, widened_chroma *wide) {
    const view *see = w->out->see;
    const plane_grid *plane = &w->out->grid->plane[1];
    const int bytes = see->chroma.bytes, subsampled = plane->shift_x, left = w->left + x;
    const int first = clamp_int((left >> subsampled) - subsampled, 0,
                                plane->columns * TILE - SHUFFLE_BYTES / bytes);
    /* A pattern picks a sample's one or two bytes, and zeros above them. */
    const uint32_t rest = SHUFFLE_ZERO * 0x01010000U | (bytes == 1 ? SHUFFLE_ZERO : 1) << 8;
    const uint32_t per_sample = bytes == 1 ? 1 : 0x0202;
    uints own, other;
    floats near;
    FOR_LANES (i) {
        const chroma_taps taps = taps_across(w->out, left + i);
        own[i] = (uint32_t)(taps.own - first) % SHUFFLE_BYTES * per_sample + rest;
        other[i] = (uint32_t)(taps.other - first) % SHUFFLE_BYTES * per_sample + rest;
        near[i] = (float)taps.near / TAP_WHOLE / TAP_WHOLE;
    }
    const floats far = 1.0F / TAP_WHOLE - near,
                 centre = spread((float)-mid_grey(&see->chroma) / TAP_WHOLE);
    for (int c = 0; c < 2; c++) {
        const uint8_t *from = sample_address(&see->chroma, c, w->out->frame, first, rows.begin);
        const ptrdiff_t pitch = see->chroma.channel[c].pitch;
        for (int y = 0; y < rows.end - rows.begin; y++) {
            const floats a = to_floats(pick_bytes(from + y * pitch, own));
            const floats b = to_floats(pick_bytes(from + y * pitch, other));
            store_floats(wide->rows[y][c] + x,
                         loose_multiply_add(a, near, loose_multiply_add(b, far, centre)));
        }
    }
}

static void widen_chroma(const writer *w, widened_chroma *wide) {
    /* The outermost two rows at either end, one of each field, reach furthest. */
    span rows = make_span(INT32_MAX, 0);
    for (int i = 0; i < 4; i++) {
        const int y = i < 2 ? w->y.begin + i : w->y.end + 1 - i;
        const chroma_taps taps = taps_of_row(w, clamp_int(y, w->y.begin, w->y.end - 1));
        rows = make_span(min_int(rows.begin, min_int(taps.own, taps.other)),
                         max_int(rows.end, max_int(taps.own, taps.other) + 1));
    }
    wide->first = rows.begin;
    if (w->out->grid->colour_planes == 1)
        memset(wide->rows[0], 0, sizeof wide->rows[0]);
    else
        for (int x = w->x.begin & -LANES; x < w->x.end; x += LANES)
            widen_columns(w, x, rows, wide);
}

/* The two widened rows that a row of pixels lies between. */
typedef struct chroma_row {
    const float *own, *other;
    float near;
} chroma_row;

SHARED chroma_row chroma_under(const writer *w, const widened_chroma *wide, int y) {
    const chroma_taps taps = taps_of_row(w, y);
    return (chroma_row){(const float *)wide->rows[taps.own - wide->first],
                        (const float *)wide->rows[taps.other - wide->first], (float)taps.near};
}

/* ---- A tile ---- */

SHARED ints round_samples(floats values, int peak) {
    ints samples;
    FOR_LANES (i)
        samples[i] = round_sample(values[i], peak);
    return samples;
}

SHARED float unreversed(int c, float first, float second, float third) {
    const float planes[3] = {first, second, third};
    float rgb[3];
    undo_reversible(planes, rgb);
    return rgb[c];
}

/* A row of Y'CbCr as gather_ycbcr() gives it. Done ahead of the mixing, it halves the chain of
 * operations that wait for each other. */
SHARED void gather_row(const colour_matrix *matrix, int peak, const float *luma, chroma_row chroma,
                       floats (*planes)[3]) {
    UNROLL
    for (int x = 0; x < TILE; x += LANES) {
        floats *own = planes[x / LANES];
        own[0] = to_floats(round_samples(load_floats(luma + x), peak) - (peak + 1) / 2) -
                 matrix->luma_offset;
        UNROLL
        for (int c = 0; c < 2; c++) {
            const floats nearer = load_floats(chroma.own + c * TILE + x),
                         rest =
                             load_floats(chroma.other + c * TILE + x) * (TAP_WHOLE - chroma.near);
            /* Below 16 bits the blend is exact. */
            own[1 + c] = (peak < UINT16_MAX ? loose_multiply_add(nearer, spread(chroma.near), rest)
                                            : LANE_FMA(nearer, chroma.near, rest)) -
                         matrix->chroma_offset;
        }
    }
}

/* The samples of the output's channels for a vector of pixels. */
SHARED void make_samples(tile_colour how, const colour_matrix *matrix, int peak,
                         const float *planes, int apart, ints *samples) {
    const float *first = planes, *second = planes + apart, *third = planes + 2 * apart;
    /* In the loop below this would become a copy in halves, which a whole load must wait for. */
    if (how == COLOUR_CHANNEL) {
        samples[0] = round_samples(load_floats(first), peak);
        return;
    }
    UNROLL
    for (int c = 0; c < 3; c++) {
        ALIGNED float values[LANES];
        IN_PARALLEL
        for (int i = 0; i < LANES; i++)
            values[i] = how == COLOUR_REVERSIBLE
                            ? unreversed(c, first[i], second[i], third[i])
                            : mix(matrix->to_rgb[c], first[i], second[i], third[i]);
        samples[c] = round_samples(load_floats(values), peak);
    }
}

SHARED uint64_t write_rows(const writer *shared, tile_colour how, int step, const float *tiles,
                           const widened_chroma *wide) {
    /* Copies, which stores to the pixels cannot be suspected of changing. */
    colour_matrix matrix = *shared->out->matrix;
    const writer w = *shared;
    const int peak = w.pixels->peak, channels = how == COLOUR_CHANNEL ? 1 : 3;
    const span xs = step == ANY_STEP ? make_span(w.x.begin & -LANES, w.x.end) : make_span(0, TILE);
    uint64_t error = 0;
    for (int y = w.y.begin; y < w.y.end; y++) {
        floats gathered[TILE / LANES][3];
        if (how == COLOUR_YCBCR)
            gather_row(&matrix, peak, tiles + y * TILE, chroma_under(&w, wide, y), gathered);
        ALIGNED int32_t row[3][TILE];
        for (int k = 0; k < (w.interleaved || step ? 1 : channels); k++)
            prefetch_row(&w.field[k], step ? step : w.field[k].step, w.origin_x + w.x.begin,
                         w.origin_y + y);
        uint8_t *start = step ? word_address(&w.field[0], w.origin_x, w.origin_y + y) : NULL;
        for (int x = xs.begin; x < xs.end; x += LANES) {
            ints samples[3];
            if (how == COLOUR_YCBCR)
                make_samples(how, &matrix, peak, (const float *)gathered[x / LANES], LANES,
                             samples);
            else
                make_samples(how, &matrix, peak, tiles + y * TILE + x, TILE_AREA, samples);
            uints packed = (uints){0} + (step > channels ? w.opaque : 0);
            UNROLL
            for (int k = 0; k < channels; k++) {
                if (step == ANY_STEP)
                    memcpy(row[k] + x, &samples[k], sizeof samples[k]);
                else
                    packed |= shifted_up((uints)samples[k], step == 1 ? 0 : w.field[k].shift);
            }
            if (step != ANY_STEP)
                store_packed(start + x * step, step, packed);
        }
        if (step == ANY_STEP)
            error += write_row(shared, y, row);
    }
    return error;
}

/* The two commonest steps get loops of their own. */
SHARED uint64_t write_tile(const writer *w, tile_colour how, const float *tiles,
                           const widened_chroma *wide) {
    const int usual = how == COLOUR_CHANNEL ? 1 : 3, step = constant_step(w);
    return step == usual       ? write_rows(w, how, usual, tiles, wide)
           : step == usual + 1 ? write_rows(w, how, usual + 1, tiles, wide)
                               : write_rows(w, how, ANY_STEP, tiles, wide);
}

uint64_t dcti_vector_deliver(const sink *out, int column, int row, const float *tiles) {
    const writer w = make_writer(out, column, row);
    if (out->to->kind == TARGET_LUMA) {
        widened_chroma wide;
        widen_chroma(&w, &wide);
        return write_tile(&w, COLOUR_YCBCR, tiles, &wide);
    }
    if (out->to->kind != TARGET_RGB)
        return write_tile(&w, COLOUR_CHANNEL, tiles, NULL);
    return out->lifted ? write_tile(&w, COLOUR_REVERSIBLE, tiles, NULL)
                       : write_tile(&w, COLOUR_AXES, tiles, NULL);
}
