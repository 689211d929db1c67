/* From the caller's pixels to tiles of samples, as source_sample() defines them. The three planes
 * that come from RGB are made together, so that each pixel is read once. */
#include "cpu/vector/packing.h"

#include "cpu/reference/reference.h"
#include "cpu/vector/vector.h"

/* Where a `step` is passed it is a constant: that of 8-bit words in a tile that is wholly inside
 * the picture, or this for any other tile. */
enum {
    ANY_STEP = 0
};

/* One channel, or R, G and B. */
typedef struct reader {
    surface pixels;
    packing field[3];
    int channel, frame;
    int width, height;
} reader;

static reader make_reader(const frame_job *job, int plane, int channels) {
    reader in = {.pixels = job->input.pixels,
                 .channel = plane,
                 .frame = job->frame,
                 .width = job->grid->plane[plane].width,
                 .height = job->grid->plane[plane].height};
    for (int k = 0; k < channels; k++)
        in.field[k] = packing_of(&in.pixels, plane + k, job->frame);
    return in;
}

static int constant_step(const reader *in, int left) {
    return in->pixels.bytes == 1 && left + TILE <= in->width ? in->field[0].step : ANY_STEP;
}

static ints read_singly(const reader *in, int k, int x, int y) {
    ints samples;
    UNROLL
    for (int i = 0; i < LANES; i++)
        samples[i] =
            load_sample(&in->pixels, in->channel + k, in->frame, min_int(x + i, in->width - 1), y);
    return samples;
}

/* Centred samples from (x, y) on. Past the right edge, the last repeats. */
SHARED ints read_channel(const reader *in, int step, int k, int x, int y) {
    const packing *field = &in->field[k];
    if (step != ANY_STEP)
        return unpack(load_packed(word_address(&in->field[0], 0, y) + x * step, step),
                      step == 1 ? 0 : field->shift, 1, &in->pixels) -
               mid_grey(&in->pixels);
    if (field->step > MAX_WORD_BYTES || x + LANES > in->width)
        return read_singly(in, k, x, y) - mid_grey(&in->pixels);
    return unpack(load_packed(word_address(field, x, y), field->step), field->shift,
                  in->pixels.bytes, &in->pixels) -
           mid_grey(&in->pixels);
}

/* ---- A plane that is a channel ---- */

SHARED void copy_rows(const reader *in, int step, int left, int top, float *restrict tile) {
    for (int y = 0; y < TILE; y++) {
        const int row = min_int(top + y, in->height - 1);
        prefetch_row(&in->field[0], step ? step : in->field[0].step, left, row);
        UNROLL
        for (int x = 0; x < TILE; x += LANES)
            store_floats(tile + y * TILE + x, to_floats(read_channel(in, step, 0, left + x, row)));
    }
}

static void copy_tile(reader in, int left, int top, float *restrict tile) {
    const int step = constant_step(&in, left);
    if (step == 1)
        copy_rows(&in, 1, left, top, tile);
    else if (step == 2)
        copy_rows(&in, 2, left, top, tile);
    else
        copy_rows(&in, ANY_STEP, left, top, tile);
}

/* ---- Planes from RGB ---- */

typedef struct converter {
    reader in;
    colour_model model;
    colour_matrix matrix;
    float axes[3][3]; /* mix() with these is along_axis(), and exact */
    int shift_x, shift_y;
} converter;

/* Plane p of pixels, or of the mean of several if `share` is less than 1. MODEL_DIRECT gives the
 * channels in the order of a direct tile. */
SHARED floats convert(const converter *from, colour_model model, int p, const ints *rgb,
                      float share) {
    const ints r = rgb[0], g = rgb[1], b = rgb[2];
    const floats red = to_floats(r) * share, green = to_floats(g) * share,
                 blue = to_floats(b) * share;
    floats plane;
    FOR_LANES (i)
        plane[i] = model == MODEL_AXES      ? mix(from->axes[p], red[i], green[i], blue[i])
                   : model == MODEL_YCBCR   ? to_ycbcr(&from->matrix, p, red[i], green[i], blue[i])
                   : direct_channel(p) == 0 ? red[i]
                   : direct_channel(p) == 1 ? green[i]
                                            : blue[i];
    return plane;
}

SHARED void read_rgb(const reader *in, int step, int x, int y, ints *rgb) {
    UNROLL
    for (int k = 0; k < 3; k++)
        rgb[k] = read_channel(in, step, k, x, y);
}

/* The picture's row for row y of the tile at (left, top). */
SHARED int begin_row(const reader *in, int step, int left, int top, int y) {
    const int row = min_int(top + y, in->height - 1);
    for (int k = 0; k < (step == ANY_STEP ? 3 : 1); k++)
        prefetch_row(&in->field[k], step ? step : in->field[k].step, left, row);
    return row;
}

SHARED void convert_whole(const converter *from, colour_model model, int step, int left, int top,
                          float *restrict tiles) {
    for (int y = 0; y < TILE; y++) {
        const int row = begin_row(&from->in, step, left, top, y);
        for (int x = 0; x < TILE; x += LANES) {
            ints rgb[3];
            read_rgb(&from->in, step, left + x, row, rgb);
            UNROLL
            for (int p = 0; p < 3; p++)
                store_floats(tiles + p * TILE_AREA + y * TILE + x, convert(from, model, p, rgb, 1));
        }
    }
}

/* Fills the luma tile, and the half or quarter of each chroma tile that lies under it. */
SHARED void convert_subsampled(const converter *from, int rows, int step, int left, int top,
                               float *restrict tiles) {
    float *chroma = tiles + top / rows % TILE * TILE + left / 2 % TILE;
    for (int y = 0; y < TILE; y += rows, chroma += TILE) {
        int row[2];
        ints sums[TILE / LANES][3];
        UNROLL
        for (int j = 0; j < rows; j++)
            row[j] = begin_row(&from->in, step, left, top, y + j);
        for (int x = 0; x < TILE; x += LANES) {
            ints rgb[2][3];
            UNROLL
            for (int j = 0; j < rows; j++) {
                read_rgb(&from->in, step, left + x, row[j], rgb[j]);
                store_floats(tiles + (y + j) * TILE + x, convert(from, MODEL_YCBCR, 0, rgb[j], 1));
            }
            UNROLL
            for (int k = 0; k < 3; k++)
                sums[x / LANES][k] = rows == 2 ? rgb[0][k] + rgb[1][k] : rgb[0][k];
        }
        for (int v = 0; v < TILE / LANES; v += 2) {
            ints rgb[3];
            UNROLL
            for (int k = 0; k < 3; k++)
                rgb[k] = add_neighbours(sums[v][k], sums[v + 1][k]);
            UNROLL
            for (int p = 1; p < 3; p++)
                store_floats(chroma + p * TILE_AREA + v / 2 * LANES,
                             convert(from, MODEL_YCBCR, p, rgb, 0.5F / (float)rows));
        }
    }
}

SHARED void convert_rows(const converter *from, int step, int left, int top,
                         float *restrict tiles) {
    if (from->shift_y)
        convert_subsampled(from, 2, step, left, top, tiles);
    else if (from->shift_x)
        convert_subsampled(from, 1, step, left, top, tiles);
    else if (from->model == MODEL_AXES)
        convert_whole(from, MODEL_AXES, step, left, top, tiles);
    else if (from->model == MODEL_YCBCR)
        convert_whole(from, MODEL_YCBCR, step, left, top, tiles);
    else
        convert_whole(from, MODEL_DIRECT, step, left, top, tiles);
}

static void convert_tile(converter from, int left, int top, float *restrict tiles) {
    const int step = constant_step(&from.in, left);
    if (step == 3)
        convert_rows(&from, 3, left, top, tiles);
    else if (step == 4)
        convert_rows(&from, 4, left, top, tiles);
    else
        convert_rows(&from, ANY_STEP, left, top, tiles);
}

/* Repeats the last of `width` by `height` samples across a tile. */
static void pad_tile(float *tile, int width, int height) {
    for (int y = 0; y < min_int(height, TILE); y++)
        for (int x = width; x < TILE; x++)
            tile[y * TILE + x] = tile[y * TILE + width - 1];
    for (int y = height; y < TILE; y++)
        memcpy(tile + y * TILE, tile + (height - 1) * TILE, TILE * sizeof *tile);
}

/* ---- A slice ---- */

typedef struct slice_job {
    const frame_job *job;
    int slice;
    const unit_list *units;
    int done; /* units */
    uint32_t pairs;
    bool drawn; /* in the planes under way */
} slice_job;

static void add_transformed(slice_job *work, int p, int column, int row, float *samples) {
    const unit_list *units = work->units;
    const int unit = unit_at(work->job, work->slice, p, column, row);
    uint32_t *pairs = units->pairs + work->pairs;
    units->first[unit] = work->pairs;
    if (!work->job->how.narrows || (p != 1 && p != 2) ||
        !dcti_vector_analyse_narrow(work->job, p, column, row, samples, pairs, &units->heads[unit]))
        units->heads[unit] = dcti_vector_analyse_tile(work->job, p, column, row, samples, pairs);
    work->pairs += units->heads[unit].pairs;
}

/* A unit that is on its own in its tile. */
static void add_unit(slice_job *work, int p, int column, int row, float *samples) {
    const frame_job *job = work->job;
    const int unit = unit_at(job, work->slice, p, column, row);
    unit_head *head = &work->units->heads[unit];
    const uint32_t start = work->pairs;
    const bool lossy = !is_lossless(&job->header, p);
    if (lossy)
        add_transformed(work, p, column, row, samples);
    if (needs_trial(job, work->drawn, p, column, row, head, 0)) {
        for (int x = 0; x < TILE && lossy && in_fields(head->mode); x++)
            weave_column(samples, TILE, x);
        work->pairs = dcti_vector_code_directly(job, work->units, p, unit, 0, start, samples);
    }
    watch_pairs(work->units, ++work->done, work->pairs);
}

/* The three units of a tile of an RGB frame. */
static void add_joint_units(slice_job *work, const converter *from, int column, int row) {
    const frame_job *job = work->job;
    const int unit = unit_at(job, work->slice, 0, column, row),
              apart = slice_plane_units(&job->grid->plane[0], job->header.slice_rows, work->slice);
    const uint32_t start = work->pairs;
    unit_head *heads = work->units->heads + unit;
    if (!is_analysed(job, 0, column, row))
        return;
    ALIGNED float tiles[3 * TILE_AREA];
    if (from->model == MODEL_AXES) {
        convert_tile(*from, column * TILE, row * TILE, tiles);
        add_transformed(work, 0, column, row, tiles);
        if (job->how.slopes) {
            dcti_vector_synthesise(job, 0, heads, work->units->pairs + start, 0, tiles);
            finish_tile(tiles, TILE, in_fields(heads->mode), 0, false);
        }
        for (int p = 1; p < 3; p++) {
            const int8_t slope =
                job->how.slopes ? take_slope(job, p, heads, tiles, tiles + p * TILE_AREA) : 0;
            add_transformed(work, p, column, row, tiles + p * TILE_AREA);
            heads[p * apart].slope = slope;
        }
    }
    if (needs_trial(job, work->drawn, 0, column, row, heads, apart)) {
        converter channels = *from;
        channels.model = MODEL_DIRECT;
        convert_tile(channels, column * TILE, row * TILE, tiles);
        work->pairs = dcti_vector_code_directly(job, work->units, 0, unit, apart, start, tiles);
    }
    watch_pairs(work->units, work->done += 3, work->pairs);
}

static void analyse_channel(slice_job *work, int p) {
    const plane_grid *plane = &work->job->grid->plane[p];
    const span rows = slice_tile_rows(plane, work->job->header.slice_rows, work->slice);
    const reader in = make_reader(work->job, p, 1);
    ALIGNED float tile[TILE_AREA];
    for (int row = rows.begin; row < rows.end; row++)
        for (int column = 0; column < plane->columns; column++) {
            if (!is_analysed(work->job, p, column, row))
                continue;
            copy_tile(in, column * TILE, row * TILE, tile);
            add_unit(work, p, column, row, tile);
        }
}

/* A tile of the second and third planes, and the tiles of the first that lie over it. */
static void analyse_stack(slice_job *work, const converter *from, int column, int row) {
    const plane_grid *planes = work->job->grid->plane;
    const int right = min_int((column + 1) << from->shift_x, planes[0].columns);
    const int bottom = min_int((row + 1) << from->shift_y, planes[0].rows);
    ALIGNED float tiles[3 * TILE_AREA];
    const bool has_chroma = is_analysed(work->job, 1, column, row);
    for (int y = row << from->shift_y; y < bottom; y++)
        for (int x = column << from->shift_x; x < right; x++) {
            const bool has_luma = is_analysed(work->job, 0, x, y);
            if (has_luma || has_chroma)
                convert_tile(*from, x * TILE, y * TILE, tiles);
            if (has_luma)
                add_unit(work, 0, x, y, tiles);
        }
    for (int p = 1; p < 3 && has_chroma; p++) {
        if (from->matrix.fields) /* rare enough to do by the definition */
            dcti_reference_load_tile(work->job, p, column, row, tiles + p * TILE_AREA);
        pad_tile(tiles + p * TILE_AREA, planes[p].width - column * TILE,
                 planes[p].height - row * TILE);
        add_unit(work, p, column, row, tiles + p * TILE_AREA);
    }
}

static void analyse_rgb(slice_job *work) {
    const frame_job *job = work->job;
    const plane_grid *chroma = &job->grid->plane[1];
    converter from = {.in = make_reader(job, 0, 3),
                      .model = job->input.model,
                      .matrix = job->input.matrix,
                      .shift_x = chroma->shift_x,
                      .shift_y = chroma->shift_y};
    for (int p = 0; p < 3; p++)
        for (int c = 0; c < 3; c++)
            from.axes[p][c] = job->input.axes[p][c];
    const span rows = slice_tile_rows(chroma, job->header.slice_rows, work->slice);
    for (int row = rows.begin; row < rows.end; row++)
        for (int column = 0; column < chroma->columns; column++)
            (from.model == MODEL_YCBCR ? analyse_stack : add_joint_units)(work, &from, column, row);
}

void dcti_vector_analyse(const frame_job *job, int slice, const unit_list *units) {
    slice_job work = {job, slice, units, 0, 0, is_drawn(job, 0, slice)};
    const bool converts =
        job->input.model == MODEL_YCBCR || job->grid->shape.sampling == DCTILE_SAMPLING_RGB;
    if (converts)
        analyse_rgb(&work);
    for (int p = converts ? job->grid->colour_planes : 0; p < job->grid->planes; p++) {
        if (p == job->grid->colour_planes)
            work.drawn = is_drawn(job, p, slice);
        analyse_channel(&work, p);
    }
}
