/* Decoding on the CPU: a task for each frame, which shares out its slices.
 *
 * A slice is read into units, its first round of targets is produced, and then a luma target that
 * needs the first round's chroma. Filtering and upsampling reach into the neighbouring slices, so
 * those phases wait for the neighbours. Only the slices under way hold memory, which therefore
 * grows with the threads and not with the frame. */
#include <assert.h>
#include <stdatomic.h>

#include "core/filter.h"
#include "core/shrink.h"
#include "cpu/context.h"

enum {
    PHASE_READ,
    PHASE_FIRST_ROUND,
    PHASE_LUMA,
    PHASE_RETURN,
    PHASES
};

static_assert((int)MAX_SLICES <= (int)MAX_PHASED_ITEMS, "a frame's slices are one work");

typedef struct held_slice {
    scratch_buffer *room;
    unit_list units; /* in a frame that is filtered, the units' samples replace their pairs */
} held_slice;

typedef struct decoder {
    cpu_context *cpu;
    frame_job job;
    decode_plan plan;
    colour_matrix matrix;
    recipe conversion;
    int index;
    /* A slice is damaged and is not to be concealed. The others are then only checked, for the
     * report, so that a small wrong file cannot make us fill a vast picture. */
    atomic_bool refused;
    atomic_ullong colour_error, alpha_error;
    const uint8_t *frame; /* NULL when an encoder measures its slices */
    dctile_bytes slices[MAX_SLICES];
    int32_t damage[MAX_SLICES];
    held_slice held[MAX_SLICES];
} decoder;

static bool filters(const view *see, const frame_header *header) {
    return header->filtered && see->shift == 0;
}

static float *tiles_of(const held_slice *held) {
    return (float *)held->units.pairs;
}

/* Of the list of a slice's units. */
static size_t held_bytes(bool filtered, int units, const section *sections) {
    return unit_list_bytes(units, filtered ? (size_t)units * TILE_AREA : token_count(sections));
}

/* ---- A slice ---- */

/* The tiles of a target within a slice, with those that a halo reaches. */
static void target_tiles(const decoder *work, const target *to, int slice, int halo, span *columns,
                         span *rows) {
    const plane_grid *plane = &work->job.grid->plane[to->plane];
    *columns = covering_tiles(&work->plan.see, to->x, halo, plane->columns);
    *rows = span_overlap(slice_tile_rows(plane, work->job.header.slice_rows, slice),
                         covering_tiles(&work->plan.see, to->y, halo, plane->rows));
}

/* A target's tiles, one for each of its planes. Each may lie over the pairs of its unit. */
static void synthesise(const decoder *work, const target *to, int slice, int column, int row,
                       float *const *tiles) {
    const frame_job *job = &work->job;
    const unit_list *list = &work->held[slice].units;
    const int shift = work->plan.see.shift;
    joint_units units = {.planes = target_planes(to)};
    for (int k = 0; k < units.planes; k++) {
        const int unit = unit_at(job, slice, to->plane + k, column, row);
        units.heads[k] = list->heads[unit];
        units.pairs[k] = list->pairs + list->first[unit];
    }
    if (!has_transform(&job->header, to->plane, units.heads[0].mode)) {
        work->cpu->stages->restore(job, &units, shift, tiles);
        return;
    }
    for (int k = 0; k < units.planes; k++) {
        const bool fields = in_fields(units.heads[k].mode);
        _Alignas(CACHE_LINE) uint32_t pairs[TILE_AREA + BUFFER_SLACK / sizeof(uint32_t)];
        if ((const void *)units.pairs[k] == tiles[k])
            units.pairs[k] =
                memcpy(pairs, units.pairs[k], units.heads[k].pairs * sizeof *pairs + BUFFER_SLACK);
        work->cpu->stages->synthesise(job, to->plane + k, &units.heads[k], units.pairs[k],
                                      fields ? 0 : shift, tiles[k]);
        if (fields)
            finish_tile(tiles[k], TILE, true, shift, false);
        if (units.heads[k].slope)
            work->cpu->stages->add_slope(units.heads[k].slope,
                                         tile_mean(&job->header, units.heads[0].dc), TILE >> shift,
                                         tiles[0], tiles[k]);
    }
}

/* A unit has no more pairs than samples. So, going from the last unit to the first, each one's
 * pairs can move to where its tile will lie. */
static void spread_pairs(const unit_list *list, int units) {
    for (int unit = units - 1; unit >= 0; unit--) {
        memmove(list->pairs + unit * TILE_AREA, list->pairs + list->first[unit],
                list->heads[unit].pairs * sizeof *list->pairs);
        list->first[unit] = (uint32_t)unit * TILE_AREA;
    }
}

static void synthesise_for_filter(const decoder *work, const target *to, int slice) {
    span columns, rows;
    target_tiles(work, to, slice, FILTER_HALO, &columns, &rows);
    for (int row = rows.begin; row < rows.end; row++)
        for (int column = columns.begin; column < columns.end; column++) {
            float *tiles[3];
            for (int k = 0; k < 3; k++) {
                const int plane = to->plane + min_int(k, target_planes(to) - 1);
                tiles[k] = tiles_of(&work->held[slice]) +
                           unit_at(&work->job, slice, plane, column, row) * TILE_AREA;
            }
            synthesise(work, to, slice, column, row, tiles);
        }
}

static dctile_status read_units(decoder *work, int slice) {
    cpu_context *cpu = work->cpu;
    const frame_header *header = &work->job.header;
    const int units = slice_units(work->job.grid, header->slice_rows, slice);
    held_slice *held = &work->held[slice];
    section sections[MAX_SECTIONS];
    plain_slice plain;
    dctile_status status =
        dcti_open_slice(header, work->frame, slice, work->slices[slice], units, sections);
    if (status != DCTILE_OK)
        return status;
    scratch_buffer *room = dcti_borrow(&cpu->store, SCRATCH_SECTIONS, plain_room(sections));
    status = room ? dcti_inflate_slice(cpu->stages->inflate, cpu->rules, header,
                                       work->slices[slice].data, sections, room->bytes.data, &plain)
                  : DCTILE_ERROR_MEMORY;
    if (status == DCTILE_OK) {
        const size_t bytes = held_bytes(filters(&work->plan.see, header), units, sections);
        held->room = dcti_borrow(&cpu->store, SCRATCH_UNITS, bytes + CACHE_LINE);
        status = held->room ? DCTILE_OK : DCTILE_ERROR_MEMORY;
    }
    if (status == DCTILE_OK) {
        /* The pairs begin on a cache line, and so do the tiles. */
        uint8_t *start = held->room->bytes.data;
        start += -((uintptr_t)start + unit_list_bytes(units, 0)) % CACHE_LINE;
        held->units = unit_list_at(start, units);
        if (!cpu->stages->read_tokens(&work->job, slice, &plain, &held->units))
            status = DCTILE_ERROR_CORRUPT;
    }
    dcti_return(&cpu->store, room);
    return status;
}

static dctile_status read_slice(decoder *work, int slice) {
    const view *see = &work->plan.see;
    const dctile_status status = read_units(work, slice);
    if (status != DCTILE_OK || work->refused || !filters(see, &work->job.header))
        return status;
    spread_pairs(&work->held[slice].units,
                 slice_units(work->job.grid, work->job.header.slice_rows, slice));
    for (const target *to = see->target; to < see->target + see->targets; to++)
        synthesise_for_filter(work, to, slice);
    return status;
}

static void filter_tile(const decoder *work, const target *to, int slice, int p, int column,
                        int row, float *tile) {
    const frame_header *header = &work->job.header;
    const plane_grid *plane = &work->job.grid->plane[p];
    const held_slice *own = &work->held[slice];
    const int unit = unit_at(&work->job, slice, p, column, row);
    if (header->strength[p] == 0 || is_direct(own->units.heads[unit].mode)) {
        memcpy(tile, tiles_of(own) + unit * TILE_AREA, TILE_AREA * sizeof *tile);
        return;
    }
    span xs, ys;
    float window[WINDOW * WINDOW];
    filter_limits(&work->plan.see, to, plane, header, work->damage, slice, &xs, &ys);
    const int inside = min_int(xs.end - column * TILE, TILE);
    int across[WINDOW]; /* from the start of a row of tiles to each column of the window */
    for (int i = 0; i < WINDOW; i++) {
        const int x = clamp_int(column * TILE + i - FILTER_HALO, xs.begin, xs.end - 1);
        across[i] = x / TILE * TILE_AREA + x % TILE;
    }
    const float *tiles = NULL;
    for (int j = 0, held_row = -1; j < WINDOW; j++) {
        const int y = clamp_int(row * TILE + j - FILTER_HALO, ys.begin, ys.end - 1);
        if (y / TILE != held_row) {
            held_row = y / TILE;
            const int from = slice_of_tile_row(plane, header->slice_rows, held_row);
            tiles =
                tiles_of(&work->held[from]) + unit_at(&work->job, from, p, 0, held_row) * TILE_AREA;
        }
        const float *line = tiles + y % TILE * TILE;
        float *out = window + j * WINDOW;
        /* A slice's samples outgrow the nearer caches. */
        for (int i = 0; i < TILE; i += CACHE_LINE / (int)sizeof(float))
            __builtin_prefetch(line + min_int(column + 2, plane->columns - 1) * TILE_AREA + i);
        memcpy(out + FILTER_HALO, line + column * TILE_AREA, TILE * sizeof *out);
        for (int i = 0; i < FILTER_HALO; i++)
            out[i] = line[across[i]];
        for (int i = FILTER_HALO + inside; i < WINDOW; i++)
            out[i] = line[across[i]];
    }
    work->cpu->stages->filter(window, filter_resistance(header, p, own->units.heads[unit].offset),
                              tile);
}

static uint64_t produce(const decoder *work, const target *to, int slice) {
    const frame_job *job = &work->job;
    const sink out = make_sink(&work->plan.see, to, job->grid, &job->header, &work->matrix,
                               work->damage, slice, work->index);
    _Alignas(CACHE_LINE) float tiles[3][TILE_AREA];
    span columns, rows;
    uint64_t error = 0;
    target_tiles(work, to, slice, 0, &columns, &rows);
    for (int row = rows.begin; row < rows.end; row++)
        for (int column = columns.begin; column < columns.end; column++) {
            if (work->damage[slice]) {
                for (int k = 0; k < target_planes(to); k++)
                    for (int i = 0; i < TILE_AREA; i++)
                        tiles[k][i] = concealment(job->grid, to->plane + k);
            } else if (filters(&work->plan.see, &job->header)) {
                for (int k = 0; k < target_planes(to); k++)
                    filter_tile(work, to, slice, to->plane + k, column, row, tiles[k]);
            } else {
                synthesise(work, to, slice, column, row, (float *[]){tiles[0], tiles[1], tiles[2]});
            }
            error += work->cpu->stages->deliver(&out, column, row, (const float *)tiles);
        }
    return error;
}

static void run_phase(void *argument, int slice, int phase) {
    decoder *work = argument;
    const view *see = &work->plan.see;
    if (phase == PHASE_READ)
        work->damage[slice] = read_slice(work, slice);
    if (work->damage[slice] && !see->conceal)
        work->refused = true;
    for (const target *to = see->target; to < see->target + see->targets; to++)
        if (phase == (to->kind == TARGET_LUMA ? PHASE_LUMA : PHASE_FIRST_ROUND) && !work->refused &&
            !(see->keeps && work->damage[slice]))
            *(to->plane < work->job.grid->colour_planes ? &work->colour_error
                                                        : &work->alpha_error) +=
                produce(work, to, slice);
    if (phase == PHASE_RETURN)
        dcti_return(&work->cpu->store, work->held[slice].room);
}

/* ---- A frame ---- */

/* The most that one of the slices takes. A slice whose directory is wrong will take nothing. */
static size_t largest_slice(const decoder *work, span slices) {
    const frame_header *header = &work->job.header;
    size_t most = 0;
    assert(slices.begin >= 0);
    for (int slice = slices.begin; slice < slices.end; slice++) {
        const int units = slice_units(work->job.grid, header->slice_rows, slice);
        section sections[MAX_SECTIONS];
        if (!work->slices[slice].data ||
            !list_sections(header, work->slices[slice], units, sections))
            continue;
        const size_t own =
            plain_room(sections) + held_bytes(filters(&work->plan.see, header), units, sections);
        most = own > most ? own : most;
    }
    return most;
}

/* Enough for a slice in each phase, and that one slow slice does not leave other threads idle. */
static int useful_slices(const decoder *work, span slices) {
    const int threads = dcti_pool_threads(work->cpu->pool);
    return min_int(span_length(slices), threads + threads / 2 + PHASES - 1);
}

static dctile_result decode_slices(decoder *work, uint64_t limit) {
    const view *see = &work->plan.see;
    const frame_header *header = &work->job.header;
    const span slices = needed_slices(see, work->job.grid, header);
    assert(slices.begin >= 0);
    const unsigned for_filter = 1 << PHASE_FIRST_ROUND | 1 << PHASE_RETURN;
    dcti_share(
        work->cpu->pool,
        &(shared_work){.items = slices,
                       .phases = PHASES,
                       .waits = (filters(see, header) ? for_filter : 0) |
                                (converts_to_rgb(see) ? 1 << PHASE_LUMA : 0),
                       .most_begun = count_within(limit, limit ? largest_slice(work, slices) : 0,
                                                  useful_slices(work, slices)),
                       .run = run_phase,
                       .argument = work});
    for (int slice = slices.begin; slice < slices.end; slice++)
        if (work->damage[slice] == DCTILE_ERROR_MEMORY)
            return (dctile_result){.status = DCTILE_ERROR_MEMORY};
    return report_damage(see, header, work->damage, slices);
}

/* The stages after the tiles take the rows of their output in bands, about as many as slices. */
static int band_rows(const decoder *work, const surface_pair *pair) {
    return work->job.header.slice_rows >> pair->shift;
}

static void shrink_band(void *argument, int band, int phase) {
    const decoder *work = argument;
    const surface_pair job = work->plan.shrink;
    const int rows = band_rows(work, &job), frame = work->index;
    (void)phase;
    for (int c = 0; c < job.to.channels; c++) {
        const plane_grid *plane = &job.to_grid.plane[c];
        for (int y = band * rows; y < min_int((band + 1) * rows, plane->height); y++)
            for (int x = 0; x < plane->width &&
                            !is_kept(&job, &work->job.header, work->damage, y << plane->shift_y);
                 x++)
                shrink_to_sample(&job, c, frame, x, y);
    }
}

static void convert_band(void *argument, int band, int phase) {
    const decoder *work = argument;
    const surface_pair *job = &work->plan.convert;
    const int rows = band_rows(work, job);
    (void)phase;
    for (int y = band * rows; y < min_int((band + 1) * rows, job->to_grid.plane[0].height); y++)
        if (!is_kept(job, &work->job.header, work->damage, y))
            work->cpu->stages->convert(job, &work->conversion, work->index, y);
}

static void share_bands(decoder *work, const surface_pair *pair,
                        void (*run)(void *argument, int band, int phase)) {
    const uint32_t bands = divide_up(pair->to_grid.shape.height, (uint32_t)band_rows(work, pair));
    share_tasks(work->cpu->pool, (int)bands, run, work);
}

typedef struct resize_work {
    cpu_context *cpu;
    const resizing *job;
    int rows; /* of a band */
    atomic_bool short_of_memory;
} resize_work;

static void resize_band(void *argument, int band, int phase) {
    resize_work *work = argument;
    const span rows = {band * work->rows, min_int((band + 1) * work->rows, work->job->y.count)};
    scratch_buffer *room = dcti_borrow(&work->cpu->store, SCRATCH_RESIZING, resize_room(work->job));
    (void)phase;
    if (room)
        work->cpu->stages->resize(work->job, rows, (float *)room->bytes.data);
    else
        work->short_of_memory = true;
    dcti_return(&work->cpu->store, room);
}

/* A band has about as many pixels as a slice, counting those of the source and of the output. False
 * without memory. */
static bool resize_in_bands(cpu_context *cpu, const resizing *job) {
    const uint64_t pixels =
        (uint64_t)span_length(job->x.from) * (uint64_t)span_length(job->y.from) +
        (uint64_t)job->x.count * (uint64_t)job->y.count;
    const uint32_t outputs = (uint32_t)job->y.count,
                   rows = divide_up(outputs, (uint32_t)(pixels / USUAL_SLICE_PIXELS) + 1);
    resize_work work = {cpu, job, (int)round_up(rows, RESIZE_ROWS), false};
    share_tasks(cpu->pool, (int)divide_up(outputs, (uint32_t)work.rows), resize_band, &work);
    return !work.short_of_memory;
}

/* The header has been admitted, and the slices found. */
static dctile_result run_plan(decoder *work, surface out, uint64_t limit) {
    decode_plan *plan = &work->plan;
    const size_t bytes = dcti_surface_bytes(plan);
    scratch_buffer *surfaces =
        bytes ? dcti_borrow(&work->cpu->store, SCRATCH_SURFACES, bytes) : NULL;
    if (bytes && !surfaces)
        return (dctile_result){.status = DCTILE_ERROR_MEMORY};
    surface_room room = {.data = bytes ? surfaces->bytes.data : NULL};
    dcti_place_surfaces(plan, out, &room, &room);
    dctile_result result = decode_slices(work, limit_less(limit, bytes));
    if (plan->shrinks && result.status <= DCTILE_CONCEALED)
        share_bands(work, &plan->shrink, shrink_band);
    if (plan->converts && result.status <= DCTILE_CONCEALED) {
        make_recipe(&plan->convert, &work->job.header, &work->conversion);
        share_bands(work, &plan->convert, convert_band);
    }
    if (plan->resizes && result.status <= DCTILE_CONCEALED &&
        !resize_in_bands(work->cpu, &plan->resize))
        result = (dctile_result){.status = DCTILE_ERROR_MEMORY};
    dcti_return(&work->cpu->store, surfaces);
    return result;
}

bool dcti_cpu_measure(cpu_context *cpu, const frame_job *job, const decode_plan *check,
                      scratch_buffer *const *slices, uint64_t max_memory, frame_error *error) {
    decoder work = {.cpu = cpu, .job = *job, .plan = *check, .index = job->frame};
    make_matrix(&job->header, &work.matrix);
    for (int slice = 0; slice < job->header.slices; slice++)
        work.slices[slice] = (dctile_bytes){slices[slice]->bytes.data, slices[slice]->bytes.size};
    const dctile_result result = run_plan(&work, job->input.pixels, max_memory);
    *error = (frame_error){work.colour_error, work.alpha_error};
    return result.status == DCTILE_OK;
}

/* ---- A call ---- */

typedef struct batch_decoder {
    cpu_context *cpu;
    const decode_call *call;
    uint64_t limit; /* for each frame */
} batch_decoder;

/* Reads the header of a frame of the call, and finds its slices. */
static dctile_status open_frame(const batch_decoder *batch, int item, decoder *work) {
    cpu_context *cpu = batch->cpu;
    const decode_set *set = &batch->call->sets[item / batch->call->frames];
    *work = (decoder){.cpu = cpu,
                      .job = {.rules = cpu->rules, .lookup = cpu->lookup, .grid = &set->plan.grid},
                      .plan = set->plan,
                      .index = item % batch->call->frames};
    const dctile_bytes frame = set->frames[work->index];
    work->frame = frame.data;
    frame_header *header = &work->job.header;
    dctile_status status = dcti_read_header(frame.data, frame.size, header);
    if (status == DCTILE_OK)
        status =
            admit_frame(&set->plan.see, &set->plan.grid.shape, header, frame.size, &work->matrix);
    if (status == DCTILE_OK)
        dcti_find_slices(frame, header, set->plan.see.conceal, work->slices);
    return status;
}

static void decode_frame(void *argument, int item, int phase) {
    const batch_decoder *batch = argument;
    const decode_set *set = &batch->call->sets[item / batch->call->frames];
    decoder work;
    const dctile_status status = open_frame(batch, item, &work);
    (void)phase;
    set->results[work.index] = status == DCTILE_OK
                                   ? run_plan(&work, dcti_make_surface(&set->pixels), batch->limit)
                                   : (dctile_result){.status = status};
}

/* The most that one of the frames takes when nothing holds it back. */
static uint64_t largest_frame(const batch_decoder *batch, int count) {
    uint64_t most = 0;
    for (int item = 0; item < count; item++) {
        decoder work;
        if (open_frame(batch, item, &work) != DCTILE_OK)
            continue;
        const span slices = needed_slices(&work.plan.see, work.job.grid, &work.job.header);
        const uint64_t own = dcti_surface_bytes(&work.plan) +
                             largest_slice(&work, slices) * (uint64_t)useful_slices(&work, slices);
        most = own > most ? own : most;
    }
    return most;
}

dctile_status dcti_cpu_decode(void *self, const decode_call *call) {
    batch_decoder batch = {.cpu = self, .call = call};
    const int count = call->count * call->frames;
    const uint64_t limit = call->max_memory;
    dcti_set_limit(&batch.cpu->store, limit, 0);
    const int at_once = count_within(limit, limit && count > 1 ? largest_frame(&batch, count) : 0,
                                     min_int(count, dcti_pool_threads(batch.cpu->pool)));
    batch.limit = limit / (uint64_t)at_once;
    dcti_share(batch.cpu->pool, &(shared_work){.items = {0, count},
                                               .phases = 1,
                                               .most_begun = at_once,
                                               .outer = true,
                                               .run = decode_frame,
                                               .argument = &batch});
    return DCTILE_OK;
}
